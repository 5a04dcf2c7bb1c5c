//! Directives and options that change where data lives and which loops are parallel.

use crate::support::{Folder, assert_mentions, number};

fn copied_in(declarations: &str) -> f64 {
    let source = format!(
        "double a[100];\n{declarations}\nvoid k(void) {{\n#pragma omp target teams loop map(to: a)\nfor (int i = 0; i < 100; i++) a[i] += 1; }}"
    );
    number(&Folder::with("k.c", source).json("count k.c")["total"]["to_device_bytes"])
}

#[test]
fn declarations_decide_what_is_already_on_the_device() {
    assert_eq!(copied_in("#pragma omp declare target enter(a)"), 0.0);
    assert_eq!(copied_in("#pragma omp declare target enter(automap: a)"), 0.0);
    assert_eq!(copied_in("#pragma omp declare target link(a)"), 800.0);
    assert_eq!(copied_in("#pragma omp declare target to(a) device_type(host)"), 800.0);
    assert_eq!(copied_in("#pragma omp requires unified_shared_memory"), 0.0);
}

#[test]
fn clauses_for_other_devices_are_passed_over() {
    let source = "void k(int n, double *a) {\n#pragma acc parallel loop vector_length(32) device_type(host) vector_length(4) \
        device_type(nvidia) vector_length(64)\nfor (int i = 0; i < n; i++) a[i] = 1; }";
    assert_mentions(&Folder::with("k.c", source).text("model k.c"), &["(64)"]);
}

#[test]
fn the_version_of_openmp_can_be_chosen() {
    let folder = Folder::with("k.c", "double k(double x) {\n#if _OPENMP >= 202111\nx *= 2;\n#endif\nreturn x; }");
    let flops = |options: &str| number(&folder.json(&format!("count k.c {options}"))["total"]["flops"]);
    assert_eq!([flops(""), flops("-D_OPENMP=202111")], [0.0, 1.0]);
}

#[test]
fn a_configuration_switches_off_steps_of_the_analysis() {
    let source = "double k(int n, double *a) { double s = 0, t;\n#pragma acc kernels\nfor (int i = 0; i < n; i++) { t = a[i]; s += t * t; } return s; }";
    let model = |conf: &str| Folder::with("k.c", source).and("conf", conf).text("model k.c --conf conf");
    assert!(!model("AccReduction=1").contains("serial because"));
    assert_mentions(&model("AccParallelization=0"), &["no directive calls it independent"]);
    assert_mentions(&model("AccPrivatization=0"), &["t has no clause"]);
    assert_mentions(&model("AccReduction=0"), &["s has no clause"]);
}

#[test]
fn an_inner_plain_loop_that_adds_into_one_element_is_predicted_in_order() {
    let seconds = |directive: &str, target: &str| {
        let source = format!(
            "void k(int n, double a[restrict n][n], double y[restrict n][n]) {{\n#pragma acc parallel loop\nfor (int i = 0; i < n; i++) {{\n{directive}\nfor (int j = 0; j < n; j++) {target} += a[i][j]; }} }}"
        );
        Folder::with("k.c", source).seconds("k.c -p n=4096 -m v100")
    };
    assert_eq!(seconds("#pragma acc loop", "y[i][0]"), seconds("#pragma acc loop seq", "y[i][0]"));
    assert!(seconds("#pragma acc loop", "y[i][j]") < seconds("#pragma acc loop seq", "y[i][j]"));
}

#[test]
fn buffers_chosen_by_parity_are_present_if_both_are() {
    let source = "#include <stdlib.h>\nint main(void) { int n = 500; double *p = calloc(n, 8), *q = calloc(n, 8), *both[2] = {p, q};\n#pragma acc data copy(p[0:n], q[0:n])\nfor (int t = 0; t < 9; t++) { double *from = both[t % 2], *to = both[(t + 1) % 2];\n#pragma acc parallel loop copyin(from[0:n]) copy(to[0:n])\nfor (int i = 0; i < n; i++) to[i] += from[i]; } }";
    let folder = Folder::with("k.c", source);
    let total = &folder.json("count k.c")["total"];
    assert_eq!([&total["to_device_bytes"], &total["from_device_bytes"]], [8000, 8000]);
    assert_eq!(folder.json("predict k.c -m v100")["transfer_faults"], serde_json::json!([]));
}

#[test]
fn an_array_of_each_thread_stays_private_in_openacc_or_is_refused() {
    let folder = |after: &str| {
        let source = format!(
            "void k(int n, double *a) {{\n#pragma omp parallel\n{{ double own[2];\n#pragma omp for\nfor (int i = 0; i < n; i++) {{ own[0] = a[i]; a[i] = 2 * own[0]; }}\n{after} }} }}"
        );
        Folder::with("k.c", source)
    };
    assert_mentions(&folder("").text("translate k.c --to openacc"), &["independent private(own)"]);
    assert_mentions(&folder("a[0] = own[0];").error("translate k.c --to openacc"), &["k.c:4", "`own`"]);
}
