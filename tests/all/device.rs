//! `verify` on a device, in a bundle and through a launcher. No test here depends on how long anything takes.

use crate::support::{Folder, assert_mentions, number};
use crate::translate::make;

const ON_DEVICE: &str = "-m v100 --backend opencl --measure-for 1ms";
const EACH: &str = "for (int i = 1; i < n; i++)";

fn function(body: &str) -> Folder {
    Folder::with("k.c", format!("void k(int n, float *a, float *b, float *out) {{\n{body}\n}}"))
}

#[test]
#[ignore = "needs OpenCL"]
fn scratch_data_and_reordered_sums_pass() {
    let point = &Folder::new().json(&format!("verify $ROOT/models/stencil.c -p n=20 {ON_DEVICE}"))["points"][0];
    assert!(point["results_match"] == true && number(&point["values_compared"]) > 300.0, "{point}");
    let sum = format!("float s = 0;\n#pragma acc parallel loop reduction(+:s)\n{EACH} s += a[i];\n*out = s;");
    function(&sum).text(&format!("verify k.c -p n=100000 {ON_DEVICE}"));
}

#[test]
#[ignore = "needs OpenCL"]
fn wrong_programs_fail() {
    let cases = [
        (format!("#pragma acc parallel loop independent\n{EACH} a[i] += a[i - 1];"), "`a`"),
        (format!("#pragma acc parallel loop create(b[0:n])\n{EACH} {{ b[i] = a[i]; b[i] += 1; }}"), "`b`"),
        (format!("#pragma acc parallel loop copyout(b[0:n])\n{EACH} b[i] += a[i];"), "NaN"),
        (format!("#pragma acc parallel loop\n{EACH} b[i] = __builtin_sqrtf(-a[i]);"), "NaN"),
    ];
    for (body, word) in cases {
        assert_mentions(&function(&body).error(&format!("verify k.c -p n=30 {ON_DEVICE}")), &["results differ", word]);
    }
}

fn whole_program(clauses: &str) -> Folder {
    let source = format!(
        "#include <stdio.h>\nfloat a[64], b[64];\nint main(void) {{ int n = 64; float s = 0; {EACH} a[i] = i;
        #pragma acc data {clauses}\n{{\n#pragma acc parallel loop\n{EACH} b[i] = 2 * a[i];\n}}
        {EACH} s += b[i];\nprintf(\"%g\", s); }}"
    );
    Folder::with("p.c", source)
}

#[test]
#[ignore = "needs OpenCL"]
fn a_whole_program_fails_if_its_result_stays_on_the_device() {
    let command = format!("verify p.c {ON_DEVICE}");
    whole_program("copyin(a) copy(b)").text(&command);
    assert_mentions(&whole_program("copyin(a) create(b)").error(&command), &["the host copy of `b`"]);
}

#[test]
fn missing_and_redundant_transfers_are_reported_at_their_lines() {
    let faults = |clauses: &str| -> Vec<String> {
        let faults = whole_program(clauses).json("predict p.c -m v100")["transfer_faults"].clone();
        let brief = |fault: &serde_json::Value| format!("{} {} {}", fault["kind"], fault["array"], fault["line"]);
        faults.as_array().unwrap().iter().map(|fault| brief(fault).replace('"', "")).collect()
    };
    assert_eq!(faults("copyin(a) copy(b)"), [""; 0]);
    assert_eq!(faults("copyin(a) create(b)"), ["missing b 9"]);
    assert_eq!(faults("create(a) copy(b)"), ["missing a 6"]);
    assert_eq!(faults("copy(a, b)"), ["redundant a 4"]);
}

#[track_caller]
fn check_bundle(backend: &str, machine: &str) {
    let folder = function(&format!("#pragma acc parallel loop\n{EACH} b[i] = 2 * a[i];"));
    folder.text(&format!("verify k.c --vary n=10,20 -m {machine} --backend {backend} --measure-for 1ms --bundle away"));
    let read = format!("verify --results away -m {machine}");
    assert_mentions(&folder.error(&read), &["has not been run", "make"]);
    make(&folder, "away");
    let point = &folder.json(&read)["points"][1];
    assert!(point["results_match"] == true && point["varied"]["n"] == 20.0, "{point}");
}

#[test]
#[ignore = "needs make and OpenCL"]
fn a_bundle_is_run_by_make_and_read_back() {
    check_bundle("openmp", "default-host");
    check_bundle("opencl", "v100");
}

#[test]
fn a_launcher_starts_every_run() {
    let folder = function(&format!("#pragma acc parallel loop\n{EACH} b[i] = 2 * a[i];"))
        .and("launch.sh", "echo \"$1\" >>launched; exec \"$@\"");
    let command = "verify k.c -p n=10 -m default-host --measure-for 1ms --launcher";
    folder.text(&format!("{command} 'sh launch.sh'"));
    assert_mentions(&folder.read("launched"), &["sequential", "parallel"]);
    assert_mentions(&folder.error(&format!("{command} no-such-launcher")), &["no-such-launcher"]);
}

#[test]
#[ignore = "needs OpenCL"]
fn only_the_chosen_regions_go_to_the_device() {
    let folder = function(&format!(
        "#pragma acc parallel loop\n{EACH} b[i] = 1;\n#pragma acc parallel loop\n{EACH} a[i] += a[i - 1];"
    ));
    let command = format!("verify k.c -p n=30 {ON_DEVICE} --kernels");
    folder.text(&format!("{command} k.c:2"));
    assert_mentions(&folder.error(&format!("{command} k_kernel1")), &["results differ"]);
    assert_mentions(&folder.error(&format!("{command} 2,3")), &["no parallel region named `3`"]);
}

#[test]
#[ignore = "needs OpenCL and ../shared"]
fn every_parallel_kernel_of_the_suites_matches() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders =
        [root.join("models/suite"), root.join("models/held-out"), crate::support::shared("gpu-reference/kernels")];
    for path in folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path()) {
        if std::fs::read_to_string(&path).unwrap().contains("parallel") {
            let options = "-p n=96 -m v100 --backend opencl --measure-for 1ms";
            let verified = Folder::new().json(&format!("verify '{}' {options}", path.display()));
            assert_eq!(verified["points"][0]["results_match"], true, "{}", path.display());
        }
    }
}
