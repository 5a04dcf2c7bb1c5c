//! Counts with a profile, against the program's own tally of its flops.

use crate::support::{Folder, assert_close, assert_mentions, number};

const PROGRAM: &str = r#"#include <stdio.h>
#include <stdlib.h>
#define N 300
int row[N + 1], mask[N];
double a[N], s;
long flops;
int main(void) {
    for (int i = 0; i < N; i++) {
        row[i + 1] = row[i] + i * i % 7;
        mask[i] = i * i % 5;
        a[i] = i * i % 11;
    }
    for (double error = 1; error > 1e-3; error /= 2, flops++) {
        #pragma omp parallel for reduction(+:s, flops)
        for (int i = 0; i < N; i++) {
            if (mask[i] == 1) { s += 1, flops++; continue; }
            s -= 1, flops++;
        }
        for (int i = 0; i < N; i++)
            for (int k = row[i]; k < row[i + 1]; k++) s += 2 * a[k % N], flops += 2;
        for (int i = 0; i < N; i++)
            if (a[i] > 2 && a[i] < 9) s *= 0.5, flops++;
    }
    printf("%ld", flops);
}"#;

#[test]
fn a_profile_makes_counts_that_depend_on_data_equal_those_of_the_run() {
    let folder = Folder::with("k.c", PROGRAM);
    folder.text("profile k.c -o k.json");
    let counts = folder.json("count k.c --profile k.json");
    assert_close(number(&counts["total"]["flops"]), folder.compile_and_run("cc", &["k.c"]).parse().unwrap(), 1e-9);
    assert_eq!(counts["assumptions"], serde_json::json!([]));
}

#[test]
fn a_profile_needs_a_whole_program_and_a_sound_file() {
    let folder = Folder::with("k.c", "void k(int *a) { while (*a) a++; }").and("k.json", "{\n\"format\": }");
    assert_mentions(&folder.error("profile k.c"), &["`main`"]);
    assert_mentions(&folder.error("count k.c --profile k.json"), &["k.json:2", "tremula profile"]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_cpp_program_is_profiled() {
    let source = "#include <vector>\n#include <iostream>\n#include <cstdlib>\nint main() { std::vector<int> v(12); double s = 0; int *none = NULL;
        for (int i = 0; i < 12; i++) v[i] = i * i % 4;
        for (int k : v) if (k > 0) s += 1;\nstd::cout << s << none; }";
    let folder = Folder::with("k.cpp", source);
    folder.text("profile k.cpp -o k.json");
    assert_eq!(number(&folder.json("count k.cpp --profile k.json")["total"]["flops"]), 6.0);
}

#[test]
fn the_cases_of_a_switch_are_profiled() {
    let source = "#include <stdio.h>\nint kind[90]; double s; long flops;\nint main(void) { for (int i = 0; i < 90; i++) kind[i] = i * i % 7;
        for (int i = 0; i < 90; i++) switch (kind[i]) {
            case 0: s += 1, flops++;
            case 1: case 3: s = s * 2 + 1, flops += 2; break;
            default: s = s * s * s * s, flops += 3; break;
            case 4: break; }
        printf(\"%ld\", flops); }";
    let folder = Folder::with("k.c", source);
    folder.text("profile k.c -o k.json");
    let counts = folder.json("count k.c --profile k.json");
    assert_close(number(&counts["total"]["flops"]), folder.compile_and_run("cc", &["k.c"]).parse().unwrap(), 1e-9);
}

#[test]
#[ignore = "needs gfortran"]
fn a_fortran_program_is_profiled() {
    let source = "program p\nimplicit none\ninteger :: i, j, k(90), flops\nreal(8) :: s, e\ns = 0; e = 1; flops = 0
        do i = 1, 90\nk(i) = mod(i * i, 7)\nend do
        do while (e > 1d-3)\ne = e / 2; flops = flops + 1\nend do
        do 10 i = 1, 90
          if (k(i) == 0) s = twice(s)
          if (k(i) == 0) flops = flops + 1
          if (k(i) == 1) then\ns = s + 1; flops = flops + 1
          else if (k(i) == 2) then\ns = s * 2 + 1; flops = flops + 2\ncycle
          else\ndo j = 1, k(i)\ns = s + 1; flops = flops + 1\nend do
          end if
          select case (k(i) + i)\ncase (:9)\ncase (20, 30:40)\ns = s + 1; flops = flops + 1\nend select
        10 continue
        print *, flops\ncontains\npure real(8) function twice(x)\nreal(8), intent(in) :: x\ntwice = 0\nif (x > -1) twice = 2 * x\nend function\nend";
    let folder = Folder::with("k.f90", source);
    folder.text("profile k.f90 -o k.json");
    let counts = folder.json("count k.f90 --profile k.json");
    let tally = folder.compile_and_run("gfortran", &["k.f90"]);
    assert_close(number(&counts["total"]["flops"]), tally.trim().parse().unwrap(), 1e-9);
    assert_eq!(counts["assumptions"], serde_json::json!([]));
}

/// The flops that `file` counts with a profile, which must leave nothing assumed, and those that it tallies itself.
fn profiled_and_tallied(file: &str, compiler: &str, source: &str) -> (f64, f64) {
    let folder = Folder::with(file, source);
    folder.text(&format!("profile {file} -o k.json"));
    let counts = folder.json(&format!("count {file} --profile k.json"));
    assert_eq!(counts["assumptions"], serde_json::json!([]));
    (number(&counts["total"]["flops"]), folder.compile_and_run(compiler, &[file]).trim().parse().unwrap())
}

#[test]
fn tests_of_both_an_index_and_data_are_profiled() {
    let source = "#include <stdio.h>\n#define N 40\ndouble a[N], s; int k[N]; long flops;\nint main(void) {
        for (int i = 0; i < N; i++) a[i] = k[i] = i * i % 7;
        for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) {
            if (j > i && a[j] > 1) s += 1, flops++;
            if (k[j] == 2 && j != i) s += 1, flops++; else s = s * s + 1, flops += 2;
            if (i < 3 || !(k[j] > 3)) s += 1, flops++;
            if (j == i || a[i] < 1) continue;
            s += 1, flops++;
        }
        printf(\"%ld\", flops); }";
    let (counted, tallied) = profiled_and_tallied("k.c", "cc", source);
    assert_close(counted, tallied, 1e-9);
}

#[test]
#[ignore = "needs gfortran"]
fn tests_of_both_an_index_and_data_are_profiled_in_fortran() {
    let source =
        "#define LIMIT 3\nprogram p\nimplicit none\ninteger :: i, j, k(40), flops\nreal(8) :: s\ns = 0; flops = 0
        do i = 1, 40\nk(i) = mod(i * i, 7)\nend do
        do i = 1, 40\ndo j = 1, 40
          if (j > i .and. &\n k(j) > LIMIT) then\ns = s + 1; flops = flops + 1\nend if
          if (i == 1) then\ns = 0
          else if (j < 9 .or. abs(k(j)) == 2) then\ns = s / 2 + 1; flops = flops + 2\nend if
          if (k(j) == 1 .and. j /= i) cycle
          s = s + 1; flops = flops + 1
        end do\nend do\nprint *, flops\nend";
    let (counted, tallied) = profiled_and_tallied("k.F90", "gfortran", source);
    assert_close(counted, tallied, 1e-9);
}

#[test]
fn the_length_of_a_copy_is_profiled() {
    let source = "#include <string.h>\ndouble a[9], b[9]; volatile int n[2] = {3, 8};
        int main(void) { for (int i = 0; i < 2; i++) memcpy(a, b, n[i] * sizeof(double)); }";
    let folder = Folder::with("k.c", source);
    folder.text("profile k.c -o k.json");
    assert_eq!(number(&folder.json("count k.c --profile k.json")["total"]["store_bytes"]), 88.0);
}
