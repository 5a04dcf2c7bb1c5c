//! Fortran, C++, MPI and compilation databases, on programs whose counts can be worked out by hand.

use crate::support::{Folder, assert_mentions, number};

const KEYS: [&str; 3] = ["flops", "load_bytes", "store_bytes"];

/// Counts at n = 10, which must need no assumption.
#[track_caller]
fn exact<const N: usize>(file: &str, source: &str, keys: [&str; N]) -> [f64; N] {
    let counts = Folder::with(file, source).json(&format!("count {file} --entry k -p n=10"));
    assert_eq!(counts["assumptions"], serde_json::json!([]), "{source}");
    keys.map(|key| number(&counts["total"][key]))
}

fn subroutine(statements: &str) -> String {
    format!(
        "subroutine k(n, a, b, m)\ninteger, parameter :: wp = selected_real_kind(12)\nreal(wp) :: a(n), b(0:n), m(n, n), s\nreal, allocatable :: w(:, :)\n{statements}\nend"
    )
}

#[track_caller]
fn fortran(statements: &str) -> [f64; 3] {
    exact("k.f90", &subroutine(statements), KEYS)
}

#[track_caller]
fn cpp(declarations: &str, statements: &str) -> [f64; 3] {
    let headers = "#include <vector>\n#include <array>\n#include <cmath>\n#include <iostream>";
    exact(
        "k.cpp",
        &format!("{headers}\n{declarations}\nvoid k(int n, double *a) {{ double s = 0;\n{statements}\n}}"),
        KEYS,
    )
}

#[test]
fn fortran_loops_are_counted() {
    assert_eq!(fortran("do i = 1, n\ndo j = i, 1, -1\ns = s + m(j, i)**2\nend do\nend do"), [110.0, 440.0, 0.0]);
    assert_eq!(fortran("do concurrent (i = 1:n, j = 1:n:2, i /= j)\nm(i, j) = 1\nend do"), [0.0, 0.0, 360.0]);
    assert_eq!(fortran("forall (i = 2:n) a(i) = sqrt(b(i))"), [9.0, 72.0, 72.0]);
    assert_eq!(
        fortran("i = 0\ndo while (i < n)\ni = i + 1\nif (mod(i, 2) == 0) cycle\na(i) = 0\nend do"),
        [0.0, 0.0, 40.0]
    );
    assert_eq!(
        fortran("do i = 1, n\nselect case (i)\ncase (:2, 4)\ns = s + 1\ncase (7)\nexit\nend select\nend do")[0],
        3.0
    );
}

#[test]
fn fortran_array_syntax_is_counted() {
    assert_eq!(fortran("a = [(b(i) * 2, i = 1, n)]"), [10.0, 80.0, 80.0]);
    assert_eq!(fortran("a(1:3) = [s * 2, b(1:2)]"), [1.0, 16.0, 24.0]);
    assert_eq!(fortran("w = m\nw = m(1:5, :)\nw = w * 2"), [50.0, 1400.0, 800.0]);
    assert_eq!(fortran("a = a * 2 + b(1:)"), [20.0, 160.0, 80.0]);
    assert_eq!(fortran("m(2:n:2, :) = sum(a)"), [10.0, 80.0, 400.0]);
    assert_eq!(fortran("s = dot_product(a, m(3, :)) + maxval(b)"), [32.0, 248.0, 0.0]);
    assert_eq!(fortran("a = matmul(transpose(m), b(1:n))"), [200.0, 1600.0, 80.0]);
    assert_eq!(fortran("allocate(w(0:n, size(a)))\nw = 1\ndeallocate(w)"), [0.0, 0.0, 440.0]);
}

#[test]
fn fortran_values_are_followed_through_modules_and_calls() {
    let source =
        "subroutine k(n)\n use grids\n type(grid) :: g\n call make(g, rows=n)\n call scale(g%v(2:, :), g%v(1, 1))\nend
        module grids\n type grid\n integer :: columns = 3\n real(8), allocatable :: v(:, :)\n end type\ncontains
        subroutine make(g, columns, rows)\n type(grid) :: g\n integer, optional :: columns\n integer :: rows
        if (present(columns)) g%columns = columns\n allocate(g%v(rows, g%columns))\n end subroutine
        subroutine scale(x, by)\n real(8) :: x(:, :), by\n x = x * by\n end subroutine\nend module";
    assert_eq!(exact("k.f90", source, KEYS), [27.0, 224.0, 216.0]);
}

#[test]
fn fixed_form_is_read() {
    let source = "C a comment\r\n      SUBROUTINE K(N, A)\r\n      IMPLICIT REAL*8 (A-H,O-Z)\r\n      COMMON /C/ B(100)\r\n      DIMENSION A(N,*)\r\nC$OMP PARALLEL DO\r\nC$OMP& PRIVATE(J)\r\n      DO 10 I = 1, N\r\n      DO 10 J = 1, I\r\n         A(J,I) = A(J,I)\r\n     1      + B(J)\r\n   10 CONTINUE\r\n      END\r\n";
    assert_eq!(exact("k.f", source, KEYS), [55.0, 880.0, 440.0]);
    assert_mentions(&Folder::with("k.f", source).text("model k.f"), &["map i [n]"]);
}

#[test]
fn fortran_directives_move_sections() {
    let transfers =
        |statements: &str| exact("k.f90", &subroutine(statements), ["to_device_bytes", "from_device_bytes"]);
    let nested = "!$ACC DATA COPYIN(b) &\n!$acc& copyout(m(:, 2:3))\n!$acc kernels\nm(:, 2) = b(1:)\n!$acc end kernels\n!$acc end data";
    assert_eq!(transfers(nested), [88.0, 160.0]);
    assert_eq!(transfers("!$omp target teams distribute\ndo i = 1, n\na(i) = 0\nend do"), [80.0, 80.0]);
}

#[test]
fn fortran_faults_name_their_line() {
    let error = Folder::with("k.f90", "subroutine k(a)\n! note\nreal a(3, 3)\na(1) = &\n 2\nend").error("count k.f90");
    assert_mentions(&error, &["k.f90:4", "2 dimensions"]);
}

#[test]
fn cpp_containers_and_references_are_counted() {
    assert_eq!(cpp("", "std::vector<double> u(n), v(u), w = std::move(v); w = u;"), [0.0, 160.0, 160.0]);
    assert_eq!(
        cpp("", "std::vector<double> v(n, 1.0); for (auto &x : v) x *= 2; for (auto x : v) s += x;"),
        [20.0, 160.0, 160.0]
    );
    assert_eq!(
        cpp("", "std::array<float, 4> v; for (size_t i = 0; i < v.size(); ++i) v[i] = std::sqrt(v.at(i));"),
        [4.0, 16.0, 16.0]
    );
    assert_eq!(
        cpp("", "double *v = new double[n]; for (int i = 0; i < std::min(n, 4); i++) std::cout << v[i] << std::endl;"),
        [0.0, 32.0, 0.0]
    );
}

#[test]
fn cpp_functions_are_chosen_and_instantiated() {
    let derived = "struct B { virtual double f(double x) { return x; } }; struct D : B { double f(double x) override { return x * x; } };";
    assert_eq!(cpp(derived, "D d; s = d.f(s);")[0], 1.0);
    let dispatched =
        Folder::with("k.cpp", format!("{derived} void k(B &b) {{ b.f(1); }}")).json("count k.cpp --entry k");
    assert_mentions(&dispatched["assumptions"].to_string(), &["virtual"]);
    let overloads = "namespace m { void f(int &k) { k *= 2; } void f(double &x, double by = 2) { x *= by; } }";
    assert_eq!(cpp(overloads, "m::f(n); for (int i = 0; i < n; i++) m::f(a[i]);"), [20.0, 160.0, 160.0]);
    let template = "template <typename T> T total(const T *v, int n) { T t = T(0); for (int i = 0; i < n; i++) t += v[i]; return t; }";
    assert_eq!(cpp(template, "int k[3]; total(a, n); total<int>(k, 3);"), [10.0, 92.0, 0.0]);
    let class = "template <class T> class Grid { std::vector<T> v; int side; public: Grid(int n) : v(n * n), side(n) {}
        T &operator()(int i, int j) { return v[i * side + j]; } int rows() const { return side; } };";
    assert_eq!(cpp(class, "Grid<float> g(n); for (int i = 0; i < g.rows(); i++) g(i, i) += 1;"), [10.0, 40.0, 40.0]);
}

#[test]
fn mpi_calls_are_messages_of_one_rank() {
    let source = "#include <mpi.h>\nvoid k(int n, double *a) { int rank, size; MPI_Comm_rank(MPI_COMM_WORLD, &rank); MPI_Comm_size(MPI_COMM_WORLD, &size);
        for (int i = rank; i < n; i += size) a[i]++;
        if (rank > 0) MPI_Send(a, n, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, a, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }";
    let counts = Folder::with("k.c", source)
        .json("count k.c -p n=10 -p mpi_size=4 -p mpi_rank=1 --resource messages --resource flops");
    assert_eq!(["flops", "messages"].map(|key| number(&counts["total"][key])), [3.0, 112.0]);
}

#[test]
fn a_compilation_database_gives_each_file_its_options() {
    let database = r#"[{"directory": "src", "file": "a.c", "command": "false -DN=5 -I ../include -c a.c"},
        {"directory": "src", "file": "b.c", "arguments": ["false", "-D", "TWICE", "b.c"]}]"#;
    let folder = Folder::with("compile_commands.json", database)
        .and("include/b.h", "void b(int);")
        .and("src/a.c", "#include <b.h>\nint main(void) { b(N); }")
        .and("src/b.c", "void b(int n) { double s = 0;\n#ifdef TWICE\nn *= 2;\n#endif\nwhile (n--) s++; }");
    assert_eq!(number(&folder.json("count compile_commands.json")["total"]["flops"]), 10.0);
}

#[test]
fn an_opencl_kernel_is_counted_for_its_launch() {
    let source = "__kernel void k(int n, __global float *a) { int i = get_global_id(0), j = get_global_id(1);
        if (i >= n) return;\n barrier(CLK_LOCAL_MEM_FENCE);\n a[j * n + i] = sqrt(a[j * n + i]); }";
    let folder = Folder::with("k.cl", source);
    let counts = folder.json("count k.cl -p n=10 --launch 16x6/8x2");
    assert_eq!(KEYS.map(|key| number(&counts["total"][key])), [60.0, 240.0, 240.0]);
    assert_mentions(&folder.error("count k.cl"), &["k.cl:1", "--launch"]);
}

#[test]
fn old_style_definitions_are_read() {
    assert_eq!(exact("k.c", "void k(n) { double s = 0; while (n--) s++; }", KEYS)[0], 10.0);
    let pointer = "double **rows(a)\ndouble **a;\n{ return a; }\nvoid k(double **a) { rows(a)[1][2]++; }";
    assert_eq!(exact("k.c", &pointer.replace("k(", "k(int n, "), KEYS), [1.0, 16.0, 8.0]);
    assert_eq!(exact("k.c", "extern size;\nk(n, a)\nfloat *a;\n{ while (n--) a[n]++; }", KEYS), [10.0, 40.0, 40.0]);
}

#[test]
fn the_model_says_why_a_loop_stays_serial() {
    let source = "void k(int n, double *a, double s) {\n#pragma acc kernels\n{ for (int i = 1; i < n; i++) a[i] = a[i - 1];\nfor (int i = 0; i < n; i++) a[i] = s = s / 2; } }";
    assert_mentions(&Folder::with("k.c", source).text("model k.c"), &["share an element of a", "the last one's s"]);
}

#[test]
fn a_cpp_call_that_opens_a_bracket_like_a_cast_is_followed() {
    let source = "#include <cstdlib>\ntemplate <class T> T twice(T x) { return 2 * x; }
        double k(double x) { return (twice(x) / (float)3) * x + ((lrand48() % (7 - 2)) + 1); }";
    let counts = Folder::with("k.cpp", source).json("count k.cpp --entry k");
    assert_eq!(counts["total"]["flops"], 4);
    assert_eq!(counts["assumptions"], serde_json::json!([]));
}

#[test]
fn fortran_calls_a_c_function_by_its_name_with_an_underscore() {
    let fortran = "subroutine k(n, a)\ninteger :: n\nreal(8) :: a(n)\ncall halve(a, n)\nend";
    let c = "void halve_(double *a, int *n) { for (int i = 0; i < *n; i++) a[i] /= 2; }";
    let counts = Folder::with("k.f90", fortran).and("halve.c", c).json("count k.f90 halve.c --entry k -p n=7");
    assert_eq!(counts["total"]["flops"], 7);
}

/// Flops, bytes loaded and bytes copied to a device of a whole program, which must need no assumption.
#[track_caller]
fn whole(file: &str, source: &str, options: &str) -> [f64; 3] {
    let counts = Folder::with(file, source).json(&format!("count {file} {options}"));
    assert_eq!(counts["assumptions"], serde_json::json!([]), "{source}");
    ["flops", "load_bytes", "to_device_bytes"].map(|key| number(&counts["total"][key]))
}

#[test]
fn fortran_sizes_come_from_data_namelists_and_broadcasts() {
    let program = |declarations: &str, statements: &str| {
        format!(
            "program p\nuse iso_fortran_env, only: wp => real64\nuse mpi\nreal(wp) a(99)\n{declarations}\n{statements}\na(:n) = a(:n) + 1\nend\n"
        )
    };
    let broadcast = "call mpi_comm_rank(mpi_comm_world, me, ie)\nn = 0\nif (me == 0) n = 10\ncall mpi_bcast(n, 1, mpi_integer, 0, mpi_comm_world, ie)";
    for (source, options) in [
        (program("data k, m, n /2*3, 10/", ""), ""),
        (program("common /c/ n", "") + "block data\ncommon /c/ n\ndata n /10/\nend\n", ""),
        (program("namelist /input/ n", "n = 4\nread(5, nml=input)"), "-p n=10"),
        (program("namelist /input/ n", "read(5, input)"), "-p n=10"),
        (program("", broadcast), "-p mpi_size=4 -p mpi_rank=1"),
    ] {
        assert_eq!(whole("p.f90", &source, options), [10.0, 80.0, 0.0], "{source}");
    }
}

#[test]
fn fortran_allocations_move_and_stay_on_the_device() {
    let moved = "program p\ncomplex(8), allocatable :: a(:), b(:)\nallocate(a(10))\ncall move_alloc(a, b)\nb%re = 2 * b%im\nend";
    assert_eq!(whole("p.f90", moved, ""), [10.0, 80.0, 0.0]);
    for (declaration, allocation) in [("allocatable :: a(:)", "allocate(a(10))"), ("target :: a(10)", "")] {
        let resident = format!(
            "module m\nreal(8), {declaration}\n!$acc declare create(a)\nend module\nprogram p\nuse m\n{allocation}\n!$acc update device(a)\n!$acc parallel loop\ndo i = 1, 10\na(i) = a(i) + 1\nend do\nend"
        );
        assert_eq!(whole("p.f90", &resident, ""), [10.0, 80.0, 80.0]);
    }
}

#[test]
fn fortran_names_and_bounds_mean_what_they_do_to_a_compiler() {
    let modules = "module a\ninteger :: n = 10\nend module\nmodule b\nprivate\ninteger :: n = 99\nend module\nmodule c\ninteger :: n = 99\nend module\n";
    let program = |uses: &str, declarations: &str, statements: &str| {
        whole("p.f90", &format!("{modules}program p\n{uses}\nreal(8) x(99)\n{declarations}\n{statements}\nend"), "")
    };
    let double = "x(:n) = 2 * x(:n)";
    assert_eq!(program("use a\nuse b\nuse c, other => n", "", double), [10.0, 80.0, 0.0]);
    assert_eq!(program("", "enum, bind(c)\nenumerator :: m = 9, n\nend enum", double), [10.0, 80.0, 0.0]);
    assert_eq!(program("", "integer :: ends(1) = [10]", "x(:ends(1)) = 2 * x(:10)"), [10.0, 84.0, 0.0]);
    assert_eq!(program("", "common /Block/ x", "!$acc enter data copyin(/BLOCK/)"), [0.0, 0.0, 792.0]);
}

#[test]
fn storage_that_is_not_followed_is_listed() {
    for (file, source, words) in [
        ("p.f90", "program p\nequivalence (n, m)\nn = 3\nend", "equivalent"),
        ("p.f90", "program p\nuse missing\nreal(precise) a(9)\na = 1\nend", "this kind"),
        (
            "p.f90",
            "program p\ntype t\nreal, allocatable :: u(:)\nend type\ntype(t) a, b\nb = a\nend",
            "allocatable parts",
        ),
        ("p.cpp", "#include <vector>\nstruct F { std::vector<double> u; };\nint main() { F a, b; b = a; }", "vectors"),
    ] {
        assert_mentions(&Folder::with(file, source).text(&format!("count {file}")), &[words]);
    }
}

#[test]
fn cpp_sizes_come_from_defaults_deduction_and_the_right_scope() {
    let each = |bound: &str| format!("for (int i = 0; i < {bound}; i++) d[i] *= 2;");
    for (declarations, statements) in [
        (
            format!("template <class T = double, int N = 10> struct A {{ T d[99]; void f() {{ {} }} }};", each("N")),
            "A<> a; a.f();".to_owned(),
        ),
        (format!("template <class T, int N> void f(T (&d)[N]) {{ {} }}", each("N")), "double e[10]; f(e);".to_owned()),
        (
            format!("struct A {{ static constexpr int n = 10; void f() {{ {} }} }};", each("n")),
            "A a; a.f();".to_owned(),
        ),
        ("struct A { static const int n = 10; }; struct B { static const int n = 99; };".to_owned(), each("A::n")),
        ("namespace a { const int n = 10; } namespace b { const int n = 99; }".to_owned(), each("a::n")),
        (
            format!("struct A {{ static int n; void f() {{ {} }} }}; int A::n = 10;", each("n")),
            "A a; a.f();".to_owned(),
        ),
        (
            format!("struct A {{ static void f() {{}} }}; struct B {{ static void f() {{ {} }} }};", each("10")),
            "A::f(); B::f();".to_owned(),
        ),
        (
            format!("struct B {{ void f() {{ {} }} }}; struct D : B {{ void f() {{ B::f(); }} }};", each("10")),
            "D x; x.f();".to_owned(),
        ),
        ("int n = 10;".to_owned(), format!("int n = 99; {}", each("::n"))),
        (
            "namespace a { typedef double T; } namespace b { typedef float T; }".to_owned(),
            format!("a::T d[99]; {}", each("10")),
        ),
        (
            "#include <vector>".to_owned(),
            "std::vector<double> v(10); for (std::vector<double>::iterator p = v.begin(); p != v.end(); ++p) *p *= 2;"
                .to_owned(),
        ),
        (
            "struct V { double x; V &operator*=(double s) { x *= s; return *this; } };".to_owned(),
            format!("V d[99]; {}", each("10")),
        ),
        ("int n = 10; namespace b { int n = 99; }".to_owned(), each("n")),
        ("struct A { int n = 10; }; A global;".to_owned(), each("global.n")),
        ("struct A { int m = 4, n{9}; A(int k) : n(k) {} };".to_owned(), format!("A a(6); {}", each("a.m + a.n"))),
    ] {
        let source = format!("double d[99];\n{declarations}\nint main() {{ {statements} }}");
        assert_eq!(whole("p.cpp", &source, ""), [10.0, 80.0, 0.0], "{source}");
    }
}
