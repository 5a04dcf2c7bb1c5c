//! `translate`: what it writes builds with ordinary tools, and prints what the sequential program prints.

use std::process::Command;

use crate::support::{Folder, assert_mentions};

const OPENACC: [&str; 15] = [
    // Every kind of reduction
    r#"double s = 1, p = 1, hi = -1e9; float lo = 1e9; int all = 1, any = 0; unsigned x = 5; _Bool ok = 1; long long big = 0;
    #pragma acc parallel loop reduction(+:s,big) reduction(*:p) reduction(max:hi) reduction(min:lo) reduction(&&:all,ok) reduction(||:any) reduction(^:x)
    for (int i = 0; i < n; i++) { s += a[i]; p *= i % 50 ? 1 : 2; hi = fmax(hi, a[i]); if (a[i] < lo) lo = a[i]; all = all && k[i] < 9; any = any || k[i] == 3; x ^= i; ok = ok && i < 99; big += 1LL << 33; }
    printf("%g %g %g %g %d %d %u %d %lld\n", s, p, hi, lo, all, any, x, ok, big);"#,
    // Atomics
    r#"int h[7] = {0}, next = 0; double s = 0;
    #pragma acc parallel loop copy(h, next, s)
    for (int i = 0; i < n; i++) { int my;
    #pragma acc atomic
    h[k[i]]++;
    #pragma acc atomic update
    s = s + a[i];
    #pragma acc atomic capture
    my = next++;
    b[my] = 1;
    }
    printf("%d %d %g\n", h[2], next, s);"#,
    // Private arrays and a routine
    r#"double t[4], u[2] = {1, 2};
    #pragma acc parallel loop private(t) firstprivate(u)
    for (int i = 0; i < n; i++) { for (int j = 0; j < 4; j++) t[j] = a[i] + j; b[i] = t[k[i] % 4] + u[i % 2] + twice(a, i); }"#,
    // A vector reduction in a gang
    r#"#pragma acc parallel loop gang
    for (int i = 0; i < 10; i++) { double s = 0;
    #pragma acc loop vector reduction(+:s)
    for (int j = 0; j < 20; j++) s += a[i * 20 + j];
    b[i] = s;
    }"#,
    // A flag that an inner loop sets
    r#"#pragma acc parallel loop gang
    for (int i = 0; i < 10; i++) { int found = 0;
    #pragma acc loop vector
    for (int j = 0; j < 20; j++) if (j == i + 3) found = 1;
    b[i] = found;
    }"#,
    // One array in two clauses
    r#"#pragma acc parallel loop copyin(a) copyout(a)
    for (int i = 0; i < n; i++) a[i] += 1;
    #pragma acc parallel loop copyout(b) copyin(b)
    for (int i = 0; i < n; i++) b[i] += 1;"#,
    // Queues and updates
    r#"#pragma acc enter data copyin(a[0:n]) create(b[0:n])
    #pragma acc parallel loop async(1) present(a, b)
    for (int i = 0; i < n; i++) b[i] = a[i] * 2;
    #pragma acc parallel loop async(2) wait(1)
    for (int i = n - 1; i >= 0; i -= 3) a[i] = b[i] + 1;
    #pragma acc update self(a[10:20]) async(2)
    #pragma acc wait
    printf("%g\n", a[13]); a[13] = 4;
    #pragma acc update device(a[13:1])
    #pragma acc exit data copyout(a[0:n], b[0:n])"#,
    // A jump that data decides
    r#"#pragma acc kernels
    for (int t = 0; t < 9; t++) {
    for (int i = 0; i < n; i++) b[i] += a[i];
    if (b[5] > 12) break;
    }"#,
    // An array of the region
    r#"#pragma acc kernels
    { double w[N];
    for (int i = 0; i < n; i++) w[i] = a[i] * 2;
    for (int i = 0; i < n; i++) b[i] = w[n - 1 - i];
    }"#,
    // Serial work between loops
    r#"double s = 0; 
    #pragma acc parallel reduction(+:s)
    {
    #pragma acc loop
    for (int i = 0; i < n; i++) s += a[i];
    }
    #pragma acc serial copy(s)
    { s += 1; b[0] = s; }
    #pragma acc kernels
    { double t = a[3]; s *= 2;
    for (int i = 0; i < n; i++) a[i] += t + s;
    }
    printf("%g\n", s);"#,
    // The last value of a temporary
    r#"double t = 0; int i;
    #pragma acc kernels
    for (i = 0; i < n; i++) { t = a[i] + 1; b[i] = t; }
    printf("%g\n", t);"#,
    // Pointers that swap
    r#"double *p = a, *q = b;
    #pragma acc data copy(p[0:n], q[0:n])
    for (int t = 0; t < 3; t++) { double e = 0;
    #pragma acc parallel loop reduction(max:e) if(t != 7)
    for (int i = 1; i < n - 1; i++) { q[i] = p[i - 1] + p[i + 1]; e = fmax(e, q[i]); }
    double *r = p; p = q; q = r; printf("%g\n", e);
    }"#,
    // Structures
    r#"struct { double x; float v[2]; } ps[N] = {{0}}; struct { double f; double *d; int m; } o = {2, b, 5}; _Bool on = 1; char c = -3;
    #pragma acc parallel loop copy(o.d[0:n])
    for (size_t i = 0; i < n; i++) { ps[i].v[1] = a[i] * o.f; if (!on || i == 4) continue; o.d[i] = ps[i].v[1] + c + abs(k[i] - o.m) + (i > 3 ? 1.5f : 2); }
    printf("%g\n", ps[9].v[1]);"#,
    // Names that generated code has too
    r#"int min = 2, dot = 3, blockIdx = 1, i_trips = 4, a_offset = 2, step = 1, y1 = 2, atomic_add = 1, float4 = 1, tan = 3;
    #pragma acc parallel loop
    for (int i = 0; i < n; i++) b[i] = a[i] + min + dot + blockIdx + i_trips + a_offset + step + y1 + atomic_add + float4 + tan;"#,
    // Rows and a triangle
    r#"double m[10][20] = {{0}};
    #pragma acc parallel loop collapse(2) copy(m[2:5][0:20])
    for (int i = 2; i < 7; i++)
    for (int j = 0; j < 20; j++) m[i][j] = i + j;
    #pragma acc parallel loop
    for (int i = 0; i < 10; i++) { double *row = m[i];
    #pragma acc loop
    for (int j = 0; j <= i; j++) b[i * 20 + j] = row[j]; }"#,
];

const OPENMP: [&str; 4] = [
    // Offloading
    r#"double s = 0, f = 2;
    #pragma omp target data map(to: a) map(tofrom: b[0:n])
    {
    #pragma omp target teams distribute parallel for reduction(+:s) nowait depend(out: b)
    for (int i = 0; i < n; i++) { b[i] = f * a[i]; s += b[i]; }
    #pragma omp taskwait
    #pragma omp target
    #pragma omp teams distribute
    for (int i = 0; i < 10; i++) {
    #pragma omp parallel for
    for (int j = 0; j < 20; j++) b[i * 20 + j] += j;
    }
    }
    printf("%g\n", s);"#,
    // The host's threads
    r#"double s = 0, t; int i;
    #pragma omp parallel private(t)
    {
    #pragma omp for
    for (i = 0; i < n; i++) { t = a[i]; b[i] = t * t; }
    #pragma omp single
    b[0] = 7;
    #pragma omp for reduction(+:s)
    for (i = 0; i < n; i++) s += b[n - 1 - i];
    }
    printf("%g\n", s);"#,
    // A shared flag
    r#"int changed = 0;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) if (k[i] == 3) changed = 1;
    printf("%d\n", changed);"#,
    // A sum by hand
    r#"double s = 0;
    #pragma omp parallel
    { double mine = 0;
    #pragma omp for
    for (int i = 0; i < n; i++) mine += a[i];
    #pragma omp atomic
    s += mine;
    }
    printf("%g\n", s);"#,
];

const FORTRAN: &str = "module m
contains
real(8) function twice(x)
!$acc routine seq
real(8), intent(in) :: x
twice = 2 * x
end function
end module
program p
use m
integer, parameter :: n = 200, trip = 7
real(8) :: a(n), b(n), s, hi, t(3); integer :: k(n), h(0:6), i, j; logical :: ok
real(8), allocatable :: g(:, :)
do i = 1, n
a(i) = mod(i, 13); b(i) = 1; k(i) = mod(i, 7)
end do
s = 1; hi = -1; ok = .true.; h = 0
!$acc data copyin(a, k) copy(b)
!$acc parallel loop reduction(+:s) reduction(max:hi) reduction(.and.:ok) private(t) copy(h)
do i = 1, n
do j = 1, 3
t(j) = a(i)**j
end do
b(i) = t(2) + twice(a(i)) + mod(i, 3) + sign(1d0, a(i) - 4) + abs(a(i) - 3) + merge(1, 2, i > 3) &
+ nint(a(i) / 3) + real(i, 8)**0.5d0
s = s + a(i); hi = max(hi, a(i)); ok = ok .and. k(i) < 5
!$acc atomic
h(k(i)) = h(k(i)) + 1
end do
!$acc update self(b(2:5))
print '(f12.3)', b(3)
!$acc end data
print '(2f12.3, l2, i5)', s, hi, ok, h(2)
allocate(g(0:9, 20))
!$acc kernels
g = 2
b(2:n) = a(1:n-1) + 1
s = sum(b)
!$acc end kernels
!$acc parallel loop gang private(s)
do j = 20, 1, -2
s = 0
!$acc loop vector reduction(+:s)
do i = 0, 9
s = s + g(i, j) * j
end do
a(j) = s
end do
!$acc parallel loop private(t)
do i = 1, n - 2
t = a(i:i+2) + 2 - trip
b(i) = b(i) + maxval(t) + minval(k(i:i+2)) + product(t) + dot_product(t, t) + modulo(t(1), 3d0) + mod(t(1), 3d0)
if (all(t > 0) .neqv. any(t > 0)) b(i) = b(i) + sign(i, k(i) - 3) + ishft(-i, -28) + shiftr(-i, 27) + ibset(i, 3)
if (btest(i, 1)) b(i) = min(b(i), huge(s))
end do
print '(f16.2)', sum([((a(i) + 3 * b(i)) * i, i = 1, n)])
end program
";

/// A program that runs each of `bodies` on fresh arrays, and prints a sum of them.
fn program(bodies: &[&str]) -> String {
    let each = |body: &&str| {
        format!(
            "for (int i = 0; i < n; i++) a[i] = i % 13, b[i] = 1, k[i] = i % 7;\n{{\n{body}\n}}
            for (int i = 0; i < n; i++) sum += (a[i] + 3 * b[i]) * (i + 1);\nprintf(\"%.2f\\n\", sum);\n"
        )
    };
    format!(
        "#ifdef NEVER\n#include <absent.h>\n#endif\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#define N 200\n#pragma acc routine seq
        static double twice(const double *x, int i) {{ return 2 * x[i]; }}
        int main(void) {{\nint n = N, k[N]; double a[N], b[N], sum = 0;\n{}}}\n",
        bodies.iter().map(each).collect::<String>()
    )
}

#[track_caller]
pub fn make(folder: &Folder, name: &str) {
    let made = Command::new("make").arg("-C").arg(folder.path(name)).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
}

/// Translates `source` for each target, and compares the output.
#[track_caller]
fn check(file: &str, source: &str, targets: &[&str]) {
    let (folder, compiler) = (Folder::with(file, source), if file.ends_with(".c") { "cc" } else { "gfortran" });
    let wanted = folder.compile_and_run(compiler, &[file]);
    for target in targets {
        let found = if ["opencl", "cuda"].contains(target) {
            folder.text(&format!("translate {file} --to {target} -o {target}"));
            make(&folder, target);
            let ran = Command::new(folder.path(target).join("program")).output().unwrap();
            let errors = String::from_utf8_lossy(&ran.stderr);
            if errors.contains("there is no CUDA device") {
                continue;
            }
            assert!(ran.status.success(), "{errors}");
            String::from_utf8(ran.stdout).unwrap()
        } else {
            let new = format!("{target}-{file}");
            folder.text(&format!("translate {file} --to {target} -o {new}"));
            folder.compile_and_run(compiler, &[&new, if *target == "openacc" { "-fopenacc" } else { "-fopenmp" }])
        };
        assert_eq!(found, wanted, "--to {target}");
    }
}

#[test]
fn directives_convert_both_ways() {
    check("p.c", &program(&OPENACC), &["openmp", "host-openmp"]);
    check("p.c", &program(&OPENMP), &["openacc"]);
}

#[test]
#[ignore = "needs OpenCL"]
fn opencl_prints_the_same() {
    check("p.c", &program(&OPENACC), &["opencl"]);
    check("p.c", &program(&OPENMP[..1]), &["opencl"]);
    check("p.c", &program(&OPENMP[1..]), &["opencl"]);
}

#[test]
#[ignore = "needs gfortran and OpenCL"]
fn fortran_prints_the_same() {
    check("p.f90", FORTRAN, &["opencl", "openmp", "host-openmp"]);
}

#[test]
#[ignore = "needs gfortran and nvcc"]
fn cuda_builds_and_with_a_gpu_prints_the_same() {
    check("p.c", &program(&OPENACC), &["cuda"]);
    check("p.f90", FORTRAN, &["cuda"]);
}

#[test]
fn what_cannot_be_translated_is_refused_at_its_line() {
    let each = "for (int i = 0; i < n; i++)";
    let cases = [
        ("opencl", format!("\n#pragma omp parallel for linear(j)\n{each} a[j++] = 1;"), "`linear`"),
        ("cuda", format!("\n#pragma omp parallel for reduction(inscan, +:j)\n{each} j += i;"), "`inscan`"),
        ("opencl", format!("#pragma omp parallel\n#pragma omp critical\n{each} a[i] = 1;"), "critical"),
        ("opencl", format!("\nacc_update_self(a, 8);\n#pragma acc kernels\n{each} a[i] = 1;"), "acc_update_self"),
        ("openmp", format!("\nacc_update_self(a, 8);\n#pragma acc kernels\n{each} a[i] = 1;"), "acc_update_self"),
        (
            "opencl",
            format!("#pragma acc parallel private(t)\n{{ t[0] = 2;\n#pragma acc loop\n{each} a[i] = t[0]; }}"),
            "`t`",
        ),
    ];
    for (target, body, word) in cases {
        let source =
            format!("void acc_update_self(void *, long); void k(int n, int j, double *a) {{ double t[2];\n{body}\n}}");
        assert_mentions(&Folder::with("k.c", source).error(&format!("translate k.c --to {target}")), &["k.c:3", word]);
    }
    let shift = "subroutine k(n, a)\nreal a(n)\n!$acc kernels\na(2:n) = a(1:n-1)\n!$acc end kernels\nend";
    assert_mentions(&Folder::with("k.f90", shift).error("translate k.f90 --to cuda"), &["k.f90:4", "overwrites"]);
    let forall = shift.replace("a(2:n) = a(1:n-1)", "forall (i = 2:n) a(i) = a(i - 1)");
    assert_mentions(&Folder::with("k.f90", forall).error("translate k.f90 --to cuda"), &["k.f90:4", "overwrites"]);
}

#[test]
fn generated_code_has_short_lines_and_folded_bounds() {
    let source = "void k(int n, double *a, const double *b) {\n    #pragma acc parallel loop collapse(2)
    for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) a[i * n + j] = b[(i - 1) * n + j] + b[i * n + j + 1];\n}";
    let folder = Folder::with("k.c", source);
    folder.text("translate k.c --to opencl");
    assert_mentions(&folder.read("k-opencl/kernels.cl"), &["i_trips = GREATER((long)n - 2, 0);"]);
    assert_mentions(&folder.read("k-opencl/k.c"), &["\n    at_k_2("]);
    assert!(folder.read("k-opencl/regions.c").lines().all(|line| line.len() <= 140));
}
