//! `verify`: building, checking and timing. No test here depends on how long anything takes.

use serde_json::Value;

use crate::support::{Folder, assert_mentions, number};

const QUICKLY: &str = "-m default-host --threads 2 --measure-for 1ms";

#[track_caller]
fn point(source: &str, options: &str) -> Value {
    let point = Folder::with("k.c", source).json(&format!("verify k.c {QUICKLY} {options}"))["points"][0].clone();
    assert!(
        point["results_match"] == true
            && number(&point["measured_seconds"]) > 0.0
            && number(&point["values_compared"]) > 0.0,
        "{point}"
    );
    point
}

#[test]
fn one_command_calibrates_models_predicts_runs_and_plots() {
    let folder = Folder::new();
    let points =
        folder.json("verify $ROOT/models/stencil.c --vary n=16..64:3:log --measure-for 1ms --report out")["points"]
            .clone();
    assert_eq!(
        points
            .as_array()
            .unwrap()
            .iter()
            .map(|point| (number(&point["varied"]["n"]), point["results_match"] == true))
            .collect::<Vec<_>>(),
        [(16.0, true), (32.0, true), (64.0, true)]
    );
    assert_eq!(folder.read("out/measurements.csv").lines().count(), 4);
    assert_mentions(&folder.read("out/time-against-size.svg"), &["<svg", "predicted", "measured"]);
    assert!(std::fs::read(folder.path("out/predicted-against-measured.png")).unwrap().starts_with(b"\x89PNG"));
    assert_eq!(folder.seconds("out/model.aspen -m out/machine.yaml -p n=64"), number(&points[2]["predicted_seconds"]));
}

#[test]
fn a_bare_function_gets_its_structures_rows_and_subscripts() {
    let source = "typedef struct { float x, v[2]; int id; } particle;  struct box { int cells; double step; };
        static double k(int n, const struct box *box, particle *all, const int *order, double **rows, double *scattered) {
            double sum = 0, t; int j;
            #pragma acc kernels
            for (int i = 0; i < n; i++) { t = all[i].v[1] * box->step; for (j = 0; j < box->cells; j++) rows[i][j] += t; all[i].x += t; sum += t; }
            #pragma acc parallel loop
            for (int i = 0; i < n; i++) scattered[order[i]] = all[i].x;
            return sum;
        }";
    let point = point(source, "-p n=500 -p cells=7");
    assert_eq!(point["regions"].as_array().unwrap().len(), 2);
    assert!(number(&point["values_compared"]) >= 500.0 * (4.0 + 7.0 + 1.0));
}

#[test]
fn a_whole_program_gets_its_sizes() {
    let source = "#include <stdlib.h>\n#define STEPS 2\nint width = 3;\nint main(int argc, char **argv) {
        int n = atoi(argv[1]); float *a = calloc(n * width, sizeof *a), sum = 0;
        for (int t = 0; t < STEPS; t++) {
            #pragma omp target teams distribute parallel for map(a[0:n*width]) reduction(+:sum)
            for (int i = 0; i < n * width; i++) sum += a[i] += i;
        }
        return !(STEPS == 4 && n == 100 && width == 5); }";
    assert_eq!(point(source, "-p n=100 -p STEPS=4 -p width=5")["values_compared"], 2 * 501);
}

#[test]
fn a_wrong_promise_of_independence_is_caught() {
    let source = "void k(int n, double *a) {\n#pragma acc parallel loop independent\nfor (int i = 0; i < n - 1; i++) { double t = 0; for (int j = 0; j < 50; j++) t += a[i + 1]; a[i] = t; } }";
    let outcome = Folder::with("k.c", source).run(&format!("verify k.c {QUICKLY} -p n=400000"));
    assert_eq!(outcome.status, 1);
    assert_mentions(&outcome.errors, &["results differ", "of `a`"]);
}

#[test]
fn what_cannot_be_run_is_reported() {
    let error =
        |source: &str, options: &str| Folder::with("k.c", source).error(&format!("verify k.c {QUICKLY} {options}"));
    let sparse = "void k(int n, int *row, double *a) { for (int i = 0; i < n; i++) for (int j = row[i]; j < row[i + 1]; j++) a[j] = 0; }";
    assert_mentions(&error(sparse, "-p n=9"), &["`a`", "whole program"]);
    assert_mentions(&error("int main(void) { *(volatile int *)0 = 1; }", ""), &["crashed"]);
    assert_mentions(
        &error("int main(void) { for (volatile double x = 1; x > 0;) x = 2; }", "--time-limit 200ms"),
        &["stopped after"],
    );
    assert_mentions(&error("void gone(void); int main(void) { gone(); }", ""), &["gone", "every source file"]);
}

#[test]
#[ignore = "needs gfortran"]
fn a_fortran_program_is_translated_run_and_checked() {
    let program = |update: &str| {
        format!(
            "program p\nuse sizes\nreal(8), allocatable :: a(:, :)\nreal(8) s, t\nallocate(a(n, n))\na = 1\nt = 0\ns = 0
            !$acc parallel loop reduction(+:s)\ndo 10 j = 2, n\ndo 10 i = 1, n\nt = {update}\na(i, j) = t\ns = s + t\n10 continue\n!$acc end parallel loop
            write(*, 20) s\n20 format(f20.1)\nend"
        )
    };
    let verify = |update: &str| {
        let folder = Folder::with("p.f90", program(update))
            .and("sizes.f90", "module sizes\ninteger, parameter :: n = 10\nend module");
        (folder, "verify p.f90 sizes.f90 -p n=300 -m default-host --threads 2 --measure-for 1ms")
    };
    let (folder, command) = verify("a(i, j) * j");
    let point = &folder.json(command)["points"][0];
    assert_eq!((&point["results_match"], &point["values_compared"]), (&true.into(), &90_001.into()));
    let (folder, command) = verify("t / 2 + j");
    assert_mentions(&folder.error(command), &["differ"]);
}

#[test]
#[ignore = "needs gfortran and a C++ compiler"]
fn bare_functions_run_in_fortran_and_cpp() {
    let body = "!$acc parallel loop reduction(+:s)\ndo j = 1, n\nb(j) = 2 * a(j, j)\ns = s + b(j)\nend do\n";
    let programs = [
        ("k.f90", format!("subroutine k(n, a, b, s)\nreal(8) a(n, n), b(n), s\n{body}end")),
        ("k.f90", format!("module m\ncontains\nfunction k(n, a, b) result(s)\nreal a(n, n), b(:)\ns = 0\n{body}end function\nend module")),
        ("k.cpp", "#include <algorithm>\nvoid k(int n, double *b) {\n#pragma acc parallel loop\nfor (int j = 0; j < n; j++) b[j] = std::max(b[j], 1.0); }".to_owned()),
    ];
    for (file, source) in programs {
        let sizes = if source.contains("b(:)") { "-p n=50 -p b_size1=50" } else { "-p n=50" };
        let point = Folder::with(file, &source).json(&format!("verify {file} {QUICKLY} {sizes}"))["points"][0].clone();
        assert!(point["results_match"] == true && number(&point["values_compared"]) >= 50.0, "{source}\n{point}");
    }
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_vectors_of_a_cpp_program_are_compared() {
    let folder = |update: &str| {
        let start = "#include <vector>\nstruct Grid { std::vector<double> cells; Grid(int n) : cells(n, 1.0) {} };\nint main() { int n = 1000; Grid g(n); std::vector<double> y(n, 2.0);";
        Folder::with(
            "k.cpp",
            format!(
                "{start}\n#pragma omp parallel for\nfor (int i = 1; i < n; i++) y[i] = {update} + g.cells[i];\nreturn y[9] < 0; }}"
            ),
        )
    };
    let command = format!("verify k.cpp {QUICKLY}");
    assert_eq!(folder("y[i]").json(&command)["points"][0]["values_compared"], 2000);
    assert_mentions(&folder("y[i - 1]").error(&command), &["differ"]);
}

#[test]
fn what_may_differ_in_a_correct_program_is_not_compared() {
    let source = "#include <omp.h>\n#include <unistd.h>\ndouble a[1000], parts[64];\nint main(void) { a[0] = getpid();\n#pragma omp parallel\n{ int own = omp_get_thread_num();\n#pragma omp for\nfor (int i = 1; i < 1000; i++) parts[own] += a[i] = i; } }";
    assert_eq!(Folder::with("k.c", source).json(&format!("verify k.c {QUICKLY}"))["points"][0]["results_match"], true);
}

#[test]
#[ignore = "needs gfortran"]
fn a_fortran_procedure_that_declares_device_data_runs_on_the_host() {
    let source = "subroutine s(x)\nreal(8) x(99)\n!$acc declare copy(x)\n!$acc parallel loop\ndo i = 1, 99\nx(i) = i\nend do\nend\nprogram p\nreal(8) a(99)\ncall s(a)\nprint *, sum(a)\nend";
    assert_eq!(
        Folder::with("p.f90", source).json(&format!("verify p.f90 {QUICKLY}"))["points"][0]["values_compared"],
        99
    );
}
