//! What `count` counts, on small programs whose counts can be worked out by hand.

use crate::support::{Folder, assert_mentions, number};

/// Flops, load bytes and store bytes, which must need no assumption.
#[track_caller]
fn exact(source: &str, options: &str) -> [f64; 3] {
    let counts = Folder::with("k.c", source).json(&format!("count k.c {options}"));
    assert_eq!(counts["assumptions"], serde_json::json!([]), "{source}");
    ["flops", "load_bytes", "store_bytes"].map(|key| number(&counts["total"][key]))
}

/// The same for the body of a function of `n`, `a` and `b`, at n = 10.
#[track_caller]
fn body(statements: &str) -> [f64; 3] {
    exact(
        &format!(
            "#include <math.h>\n#include <string.h>\nvoid k(int n, double *a, double *b) {{ double s = 0; int i, j;\n{statements}\n}}"
        ),
        "-p n=10",
    )
}

#[track_caller]
fn formula(statements: &str) -> String {
    let source = format!(
        "#define MIN(a, b) ((a) < (b) ? (a) : (b))\nvoid k(int n, int t, double *a) {{ double s = 0; {statements} }}"
    );
    Folder::with("k.c", source).json("count k.c")["formulas"]["flops"].as_str().unwrap().to_owned()
}

#[track_caller]
fn transfers(source: &str) -> [f64; 2] {
    let counts = Folder::with("k.c", source).json("count k.c -p n=10");
    ["to_device_bytes", "from_device_bytes"].map(|key| number(&counts["total"][key]))
}

#[test]
fn formulas_are_simplified() {
    assert_eq!(formula("for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) s += 2 * a[j];"), "n*(n+1)");
    assert_eq!(formula("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (j < i) s++;"), "n*(n-1)/2");
    assert_eq!(formula("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (j != i) s++;"), "n*(n-1)");
    assert_eq!(
        formula("for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) for (int k = 0; k < j; k++) s++;"),
        "n*(n-2)*(n-1)/6"
    );
    assert_eq!(formula("for (int i = n - 1; i >= 0; i -= 2) s++;"), "ceil(n/2)");
    assert_eq!(formula("for (int i = 0; i < n; i++) if (i % 3 == 0) s++;"), "ceil(n/3)");
    assert_eq!(formula("for (int b = 0; b < n; b += 32) for (int i = b; i < MIN(b + 32, n); i++) s++;"), "n");
    assert_eq!(formula("for (int b = 0; b < n; b += t) for (int i = b; i < MIN(b + t, n); i++) s++;"), "n");
    assert_eq!(
        formula(
            "for (int b = 0; b < n; b += t) for (int c = 0; c < n; c += t) for (int i = b; i < b + t && i < n; i++) for (int j = c; j < MIN(n, c + t); j++) s++;"
        ),
        "n^2"
    );
}

#[test]
fn the_counting_rules_hold() {
    assert_eq!(body("for (i = 0; i < n; i++) a[i] += -b[i] * (2.0 * 3.0);"), [20.0, 160.0, 80.0]);
    assert_eq!(body("for (i = 0; i < n; i++) s = sqrt(a[i]) > fabs(s) + sqrt(2.0);"), [30.0, 80.0, 0.0]);
    assert_eq!(body("for (i = 0; i < n; i++) a[i] = (double)(i * i + 1);"), [0.0, 0.0, 80.0]);
    assert_eq!(body("for (i = 0; i < n; i++) *b += a[i];"), [10.0, 80.0, 0.0]);
    assert_eq!(body("for (i = 0; i < n; i++) b[0] += a[i];"), [10.0, 160.0, 80.0]);
    assert_eq!(body("memcpy(a, b, n * sizeof *a); memset(b, 0, 3 * sizeof(double));"), [0.0, 80.0, 104.0]);
    let complex = "#include <complex.h>\nvoid k(int n, double complex *z, double r) { for (int i = 0; i < n; i++) z[i] = z[i] * z[i] + r * I; }";
    assert_eq!(exact(complex, "-p n=10"), [100.0, 320.0, 160.0]);
}

#[test]
fn loops_are_counted_in_any_form() {
    assert_eq!(body("i = 0; while (i < n) { s += a[i]; i += 3; }"), [4.0, 32.0, 0.0]);
    assert_eq!(body("i = n; do { s++; } while (++i < 5);"), [1.0, 0.0, 0.0]);
    assert_eq!(body("i = n; while (i--) s++;"), [10.0, 0.0, 0.0]);
    assert_eq!(body("for (double *p = a, *end = a + n; p != end; p++) *b++ = *p;"), [0.0, 80.0, 80.0]);
    assert_eq!(body("for (i = 1; i < n; i *= 2) for (j = 0; j < n; j += 2 * i) s++;"), [11.0, 0.0, 0.0]);
    assert_eq!(body("for (i = n; i > 0; i >>= 1) s++;"), [4.0, 0.0, 0.0]);
    assert_eq!(body("for (i = 0; i * i < n; i++) s++;"), [4.0, 0.0, 0.0]);
    assert_eq!(body("for (i = 0; i < n; i++) { if (i % 2) continue; s++; }"), [5.0, 0.0, 0.0]);
    assert_eq!(
        body("for (i = 0; i < n; i++) for (j = 0; j < n; j++) { a[j] = 0; if (j == i) break; s++; }"),
        [45.0, 0.0, 440.0]
    );
    assert_eq!(body("i = 0; for (;;) { if (i >= n) break; s++; i++; }"), [10.0, 0.0, 0.0]);
    assert_eq!(body("if (n > 5) return; s++;"), [0.0, 0.0, 0.0]);
    assert_eq!(
        body("for (i = 0; i < n; i++) switch (i % 3) { case 0: s++; case 1: s++; break; default: a[i] = 0; }"),
        [11.0, 0.0, 24.0]
    );
    assert_eq!(
        body(
            "for (i = 0; i < n; i++) { int lo = i - 2, hi; if (lo < 0) lo = 0; if (i + 2 > n) hi = n; else hi = i + 2; for (j = lo; j < hi; j++) s++; }"
        ),
        [36.0, 0.0, 0.0]
    );
    assert_eq!(
        body("int m = 0; for (i = 0; i < n; i++) for (j = 0; j <= i; j++) m++; for (i = 0; i < m; i++) s++;"),
        [55.0, 0.0, 0.0]
    );
    assert_eq!(body("for (i = 0; i < n; i++) for (j = 0; j < n; j++) if (i * j < n) s++;"), [42.0, 0.0, 0.0]);
}

#[test]
fn values_are_followed_through_the_program() {
    let source = "#include <stdlib.h>
        #define N 12
        typedef float real;
        typedef struct { int rows, columns; real *cells; } grid;
        enum { HALO = 2 };
        static const int widths[2] = {3, 4};
        static void *checked(size_t bytes) { void *p = malloc(bytes); if (!p) exit(1); return p; }
        static void set_up(grid *g, int rows) { g->rows = rows + HALO; g->columns = widths[1]; g->cells = checked(g->rows * g->columns * sizeof(real)); }
        static real twice(real x) { return (real)(x) * (real)-2; }
        static void scale(grid g) { for (int i = 0; i < g.rows * g.columns; i++) g.cells[i] = twice((real)*(g.cells + i)); }
        int main(void) { grid small, large; set_up(&small, 1); set_up(&large, N); scale(small); scale(large); return 0; }";
    assert_eq!(exact(source, ""), [68.0, 280.0, 272.0]);
    assert_eq!(exact(source, "-p N=100")[0], 420.0);
    assert_eq!(Folder::with("k.c", source).json("count k.c")["formulas"]["flops"], "4*(N+5)");
}

#[test]
fn elements_of_structures_and_rows_are_counted() {
    let particles = "struct p { double x, v; int id; }; void k(int n, struct p *all, struct p *one) { for (int i = 0; i < n; i++) { struct p *q = &all[i]; q->x += q->v * one->v; } }";
    assert_eq!(exact(particles, "-p n=10"), [20.0, 160.0, 80.0]);
    let rows = "void k(int n, float **a) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i][j] = 0; }";
    assert_eq!(exact(rows, "-p n=10"), [0.0, 800.0, 400.0]);
}

#[test]
fn sizes_that_the_program_reads_are_parameters() {
    let source = |reading: &str| {
        format!(
            "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {{ {reading} double s = 0; for (int i = 0; i < n; i++) s++; }}"
        )
    };
    assert_eq!(exact(&source("if (argc < 2) { puts(\"usage\"); return 1; } int n = atoi(argv[1]);"), "-p n=7")[0], 7.0);
    assert_eq!(exact(&source("int n = argc > 1 ? atoi(argv[1]) : 50;"), "")[0], 50.0);
    assert_eq!(exact(&source("int n = 50; if (argc > 1) n = atoi(argv[1]);"), "-p n=7")[0], 7.0);
    assert_eq!(exact(&source("int n; if (scanf(\"%d\", &n) != 1) return 1;"), "-p n=7")[0], 7.0);
}

#[test]
fn negative_sizes_round_as_c_does() {
    let source = "void k(int lo, int n) { double s; for (int i = lo / 2; i < n; i++) if (i % 2 == -1) s++; }";
    assert_eq!(exact(source, "-p lo=-7 -p n=3")[0], 2.0);
}

#[test]
fn counts_stay_exact_at_sizes_that_could_never_run() {
    let folder = Folder::with(
        "k.c",
        "void k(long n) { double s; for (long i = 0; i < n; i++) for (long j = i; j < n; j += 3) if ((i + j) % 2) s++; }",
    );
    assert_eq!(folder.json("count k.c -p n=6e9")["total"]["flops"], 3_000_000_000_000_000_000_u64);
}

#[test]
fn what_depends_on_data_is_a_named_parameter() {
    let folder = Folder::with(
        "cg.c",
        "void k(int n, double *a, double r) {\nwhile (r > 1e-9)\nfor (int i = 0; i < n; i++)\nif (a[i] > 0) r *= a[i];\n}",
    );
    assert_mentions(&folder.text("count cg.c -p n=10"), &["per trip of the loop at cg.c:2", "0 to 10", "taken_cg_4"]);
    let counts = folder.json("count cg.c -p n=10");
    assert_eq!((number(&counts["total"]["flops"]), counts["assumptions"].as_array().unwrap().len()), (5.0, 2));
    let counts = folder.json("count cg.c -p n=10 -p trips_cg_2=2.5 -p taken_cg_4=0.2");
    assert_eq!((number(&counts["total"]["flops"]), counts["assumptions"].as_array().unwrap().len()), (5.0, 0));
    assert_eq!(body("for (i = 0; i < n; i++) s = a[i] > b[i] ? a[i] : b[i];"), [0.0, 240.0, 0.0]);
}

#[test]
fn what_cannot_be_followed_is_listed_and_the_rest_counted() {
    let folder = Folder::with(
        "k.c",
        "void other(void);\nvoid k(int n, double *a) {\nother();\nfor (int i = 0; i < n; i++) a[i] *= 2;\nif (n > 1) k(n - 1, a);\n}",
    );
    let counts = folder.json("count k.c -p n=10");
    assert_eq!(counts["total"]["flops"], 10);
    assert_eq!(
        counts["assumptions"].as_array().unwrap().iter().map(|note| number(&note["line"])).collect::<Vec<_>>(),
        [3.0, 5.0]
    );
}

#[test]
fn transfers_follow_the_present_table() {
    let program = |before: &str, region: &str, after: &str| {
        format!(
            "void k(int n, double *a, double *b) {{\n{before}\nfor (int t = 0; t < 3; t++) {{\n#pragma {region}\nfor (int i = 0; i < n; i++) a[i] = b[i];\n}}\n{after}\n}}"
        )
    };
    assert_eq!(transfers(&program("", "acc parallel loop copyin(b[0:n]) copyout(a[:n])", "")), [240.0, 240.0]);
    assert_eq!(
        transfers(&program(
            "#pragma acc data copyin(b[0:n]) copy(a[0:n])",
            "acc parallel loop copy(a[0:n], b[0:n])",
            ""
        )),
        [160.0, 80.0]
    );
    assert_eq!(transfers(&program("", "acc kernels loop present(a, b)", "")), [0.0, 0.0]);
    assert_eq!(
        transfers(&program(
            "#pragma acc enter data copyin(b[0:n]) create(a[0:n])",
            "acc parallel loop",
            "#pragma acc update self(a[2:3])\n#pragma acc exit data copyout(a[0:n])"
        )),
        [80.0, 104.0]
    );
    assert_eq!(
        transfers(&program(
            "#pragma omp target data map(to: b[0:n])",
            "omp target teams distribute parallel for map(to: b[0:n]) map(from: a[0:n])",
            ""
        )),
        [80.0, 240.0]
    );
    assert_eq!(
        transfers(&program(
            "#pragma omp target data map(alloc: b[0:n])",
            "omp target map(always, to: b[0:n]) map(a[0:n])",
            ""
        )),
        [480.0, 240.0]
    );
    assert_eq!(transfers(&program("", "omp parallel for", "")), [0.0, 0.0]);
}

#[test]
fn a_reserved_name_still_works_on_the_saved_model() {
    let folder = Folder::with(
        "k.c",
        "void k(int size, int unused, float *data) { for (int in = 0; in < size; in++) data[in] *= 2; }",
    );
    folder.text("model k.c -o k.aspen");
    let counts = folder.json("count k.aspen -p size=5 -p unused=1");
    assert_eq!((&counts["total"]["flops"], &counts["formulas"]["flops"]), (&5.into(), &"size".into()));
}

#[test]
fn integer_types_keep_their_ranges() {
    let flops = |statements: &str| body(statements)[0];
    assert_eq!(flops("for (unsigned k = 0; k < n; k++) if (k - 3 < n) s++;"), 7.0);
    assert_eq!(flops("for (unsigned k = 0; k < n; k++) if (k - 5 >= n) s++;"), 5.0);
    assert_eq!(flops("for (i = 0; i < n; i++) if ((unsigned)(i - 2) < 4) s++;"), 4.0);
    assert_eq!(flops("for (size_t k = n - 1; k < n; k--) s++;"), 10.0);
    assert_eq!(flops("for (size_t k = n; k > 0; k--) s++;"), 10.0);
    assert_eq!(flops("for (size_t k = n; k-- > 0;) s++;"), 10.0);
    assert_eq!(flops("_Bool any = n; for (i = 0; i < any; i++) s++;"), 1.0);
    assert_eq!(flops("unsigned char m = n * 30; for (i = 0; i < m; i++) s++;"), 44.0);
    assert_eq!(
        formula("for (unsigned long i = 0; i < n; i++) for (unsigned long j = i + 1; j < n; j++) s++;"),
        "n*(n-1)/2"
    );
}

#[test]
fn a_successful_exit_ends_the_count() {
    let source = "#include <stdlib.h>\nvoid k(int n, double *a) { for (int i = 0; i < n; i++) { if (i == 3) exit(0); a[i]++; } }";
    assert_eq!(exact(source, "-p n=10")[0], 3.0);
}

#[test]
fn generic_math_counts_as_math() {
    let source = "#include <tgmath.h>\nvoid k(int n, float *a) { for (int i = 0; i < n; i++) a[i] = sqrt(a[i]); }";
    assert_eq!(exact(source, "-p n=10"), [10.0, 40.0, 40.0]);
}

#[test]
fn structures_are_packed_and_aligned_as_declared() {
    let loads = |declaration: &str| {
        let source =
            format!("{declaration}\nvoid k(struct s *a, struct s *b) {{ for (int i = 0; i < 10; i++) a[i] = b[i]; }}");
        exact(&source, "")[1]
    };
    assert_eq!(loads("struct s { char c; int i; };"), 80.0);
    assert_eq!(loads("struct __attribute__((packed)) s { char c; int i; };"), 50.0);
    assert_eq!(loads("struct s { char packed; int i; } __attribute__((__aligned__(64)));"), 640.0);
    assert_eq!(loads("#pragma pack(push, 2)\nstruct s { char c; int i; };\n#pragma pack(pop)"), 60.0);
}

#[test]
fn work_that_is_left_out_is_named() {
    for (source, cause) in [
        (
            "#include <stdlib.h>\nint by(const void *a, const void *b) { return 0; }\nvoid k(int *a) { qsort(a, 9, 4, by); }",
            "`qsort`",
        ),
        ("typedef double v __attribute__((vector_size(16)));\nvoid k(v *a) { a[0] = a[1] + a[2]; }", "vector type"),
        ("struct s { int a : 3, b : 5; };\nvoid k(struct s *a) { a[0] = a[1]; }", "bit-fields"),
    ] {
        assert_mentions(&Folder::with("k.c", source).json("count k.c")["assumptions"].to_string(), &[cause]);
    }
}

#[test]
fn separate_parts_of_an_array_move_separately() {
    let program = |second: &str| {
        format!(
            "void k(int n, double *a) {{\n#pragma acc data copy(a[0:2*n])\n#pragma acc parallel loop copy({second})\nfor (int i = 0; i < n; i++) a[i]++;\n}}"
        )
    };
    assert_eq!(transfers(&program("a[2*n:n]")), [240.0, 240.0]);
    assert_eq!(transfers(&program("a[n:n]")), [160.0, 160.0]);
}

#[test]
fn declared_and_private_arrays_move_as_the_standards_say() {
    let resident = "#pragma omp declare target\ndouble a[100];\n#pragma omp end declare target\ndouble b[50];\nvoid k(int n) {\n#pragma omp target teams loop\nfor (int i = 0; i < n; i++) a[i] += b[i];\n}";
    assert_eq!(transfers(resident), [400.0, 400.0]);
    let private = "void k(int n, double *a) { double w[4] = {1, 2, 3, 4};\n#pragma acc parallel loop copy(a[0:n]) firstprivate(w)\nfor (int i = 0; i < n; i++) a[i] += w[i % 4];\n}";
    assert_eq!(transfers(private), [112.0, 80.0]);
}

#[test]
fn sizes_from_the_command_line_have_their_source_names() {
    let program = |reading: &str| {
        format!(
            "#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\nvoid get(int *x, char *s) {{ *x = atoi(s); }}\nint main(int argc, char **argv) {{ int n = 100, o; double s = 0; {reading}\nfor (int i = 0; i < n; i++) s++; }}"
        )
    };
    for reading in [
        "for (int k = 1; k < argc; k++) if (!strcmp(argv[k], \"-n\")) n = atoi(argv[++k]);",
        "while ((o = getopt(argc, argv, \"n:\")) != -1) switch (o) { case 'n': n = atoi(optarg); break; default: exit(1); }",
        "if (argc > 1) n = atoi(argv[1]);",
        "get(&n, argv[1]);",
    ] {
        let counts = Folder::with("k.c", program(reading)).json("count k.c -p n=500");
        assert_eq!(number(&counts["total"]["flops"]), 500.0, "{reading}");
        assert_eq!(counts["formulas"]["flops"], "n", "{reading}");
    }
}

#[test]
fn loops_on_one_line_have_their_own_trips() {
    let source =
        "void k(double *a, int *p) { for (int i = 0; i < p[0]; i++) a[i]++; for (int i = 0; i < p[1]; i++) a[i]++; }";
    assert_eq!(Folder::with("k.c", source).json("count k.c")["formulas"]["flops"], "trips_k_1 + trips_k_1_2");
}

#[test]
fn a_sum_without_a_closed_form_is_written_out_until_it_has_sizes() {
    let source = "void k(int n, int m, double *a) {
        for (int t = 0; t < m; t++) for (int i = 1; i < n; i++) if (n % i == 0) a[i] *= 2; }";
    let folder = Folder::with("k.c", source);
    let counts = folder.json("count k.c");
    assert!(counts["total"]["flops"].is_null());
    assert_eq!(counts["formulas"]["flops"], "m*sum(i=0..n-2, [i*floor(n/(i+1))+floor(n/(i+1)) == n])");
    assert_eq!(folder.json("count k.c -p n=12 -p m=2")["total"]["flops"], 10);
}

#[test]
fn a_chain_of_tests_for_the_edges_of_tiles_is_added_up() {
    let source = "void k(int n, double *a) { for (int tile = 0; tile < n * n / 64; tile++) {
        int top = 8 * (tile / (n / 8)), left = 8 * (tile % (n / 8));
        if (top == 0 || left == 0 || top + 8 == n || left + 8 == n)
            for (int r = top; r < top + 8; r++) for (int c = left; c < left + 8; c++)
                if (r == 0 && c == 0) a[0] = 0; else if (r == 0 && c == n - 1) a[1] = 0;
                else if (r == n - 1 && c == n - 1) a[2] = 0; else if (r == n - 1 && c == 0) a[3] = 0;
                else if (r == 0) a[4] += 1; else if (c == n - 1) a[5] += 1;
                else if (r == n - 1) a[6] += 1; else if (c == 0) a[7] += 1; } }";
    assert_eq!(Folder::with("k.c", source).json("count k.c -p n=64")["total"]["flops"], 4 * 62);
}

#[test]
fn a_field_that_unseen_code_sets_in_a_loop_is_data_and_not_a_size() {
    let source = "struct node { int keys; }; struct node *next(void);
        void k(double *a) { for (int i = 0; i < 5; i++) { int n = next()->keys; for (int j = 0; j < n; j++) a[j] += 1; } }";
    assert_eq!(Folder::with("k.c", source).json("count k.c -p trips_k_2=3")["total"]["flops"], 15);
}

/// `depth` functions, each of which calls the one below twice.
fn call_tree(leaf: &str, calls: &str, depth: usize) -> String {
    let level = |k: usize| {
        format!("void f{k}(int n, double *a, double *b) {{ {} }}\n", calls.replace("g(", &format!("f{}(", k - 1)))
    };
    format!(
        "int width = 1;\nvoid f0(int n, double *a, double *b) {{\n{leaf}\n}}\n{}",
        (1..=depth).map(level).collect::<String>()
    )
}

#[test]
fn a_deep_call_tree_is_counted_exactly_and_predicted() {
    let leaf = "#pragma omp parallel for\nfor (int i = 0; i < n; i++) a[i] += b[i];";
    let flops = |source: String| {
        crate::support::number(&Folder::with("k.c", source).json("count k.c -p n=100")["total"]["flops"])
    };
    for calls in ["g(n, a, b); g(n, a, b);", "g(n, a, b); g(n, b, a);"] {
        assert_eq!(flops(call_tree(leaf, calls, 40)), 100.0 * 2_f64.powi(40));
    }
    assert_eq!(
        flops(call_tree("a[0] += 1;", "for (int t = 0; t < 2; t++) g(n, a, b); g(n, a, b);", 20)),
        3_f64.powi(20)
    );
    assert_eq!(flops(call_tree(leaf, "g(n, a, b); g(n + 1, a, b);", 20)), 110.0 * 2_f64.powi(20));
    // Calls that change what later ones read are not alike.
    let growing = "for (int i = 0; i < width; i++) a[i] += 1;\nwidth++;";
    assert_eq!(flops(call_tree(growing, "g(n, a, b); g(n, a, b);", 11)), 2048.0 * 2049.0 / 2.0);
    let time = |depth: usize| {
        Folder::with("k.c", call_tree(leaf, "g(n, a, b); g(n, a, b);", depth)).seconds("k.c -p n=1e7 -m default-host")
    };
    crate::support::assert_close(time(40) / time(4), 2_f64.powi(36), 0.01);
}
