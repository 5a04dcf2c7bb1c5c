//! Faulty input gets an error with its line and a fix; untidy input gets the tidy file's result.

use crate::support::{Folder, assert_mentions};

#[track_caller]
fn refuses(name: &str, text: impl AsRef<[u8]>, parts: &[&str]) {
    assert_mentions(&Folder::with(name, text).error(&format!("count {name}")), parts);
}

#[test]
fn faults_in_source_name_their_line() {
    refuses("k.c", "void k(int n) {\nint i = 1\nn = 2; }", &["k.c:2", "syntax error"]);
    refuses("k.c", "void k(int count) {\nfor (int i = 0; i < cuont; i++); }", &["k.c:2", "did you mean `count`"]);
    refuses("k.c", "\n#include \"gone.h\"\n", &["k.c:2", "-I"]);
    refuses("k.c", "void k(int n) {\n#pragma acc paralel\n{} }", &["k.c:2", "did you mean `parallel`"]);
    refuses(
        "k.c",
        "void k(int n, int *a) {\n#pragma acc parallel loop copy(a[0:n)\nfor (;;); }",
        &["k.c:2", "brackets"],
    );
    refuses("k.c", "void f(void) {} void g(void) {}", &["--entry", "f, g"]);
    refuses("k.c", "", &["no function"]);
    refuses("k.c", b"\x7fELF\0\0", &["binary"]);
}

#[test]
fn cycles_and_depths_are_refused() {
    let model = |declarations: &str, main: &str| format!("model a {{ {declarations}\nkernel main {{ {main} }} }}");
    refuses("a.aspen", model("param x = y param y = x", "execute { flops [x] }"), &["x -> y -> x"]);
    refuses("a.aspen", model("param x = 1", "call main"), &["calls itself"]);
    refuses("a.aspen", "include a.aspen\n", &["includes itself"]);
    refuses("a.aspen", model("import a from \"a.aspen\"", "call a.main"), &["imports itself"]);
    refuses("a.aspen", model("param x = 0", "execute { flops [1/x] }"), &["a.aspen:2", "divides by zero"]);
    refuses("a.aspen", model("param x = 9^9^9", "execute { flops [x] }"), &["no finite value"]);
    let deep = format!("{}1{}", "(".repeat(200_000), ")".repeat(200_000));
    refuses("a.aspen", model(&format!("param x = {deep}"), ""), &["limit"]);
    refuses("k.c", format!("int k(void) {{ return {deep}; }}"), &["limit"]);
    refuses("k.c", "#include \"k.c\"\n#include \"k.c\"\n", &["k.c:1", "nested"]);
    let machine = Folder::with("m.yaml", format!("format: 1\ncpu: {}", "[".repeat(200_000)));
    assert_mentions(&machine.error("machine show m.yaml"), &["m.yaml:2", "limit"]);
}

#[test]
fn a_simulator_option_beyond_any_hardware_is_refused() {
    let error = Folder::new().error("machine show $ROOT/machines/simulators/ddr4-2933.ini --set BL=1e300");
    assert_mentions(&error, &["1e300", "2^64"]);
    let error = Folder::new()
        .error("machine show $ROOT/machines/simulators/gpgpusim.config --set gpgpu_shader_core_pipeline=1536:0");
    assert_mentions(&error, &["at least one warp"]);
}

#[test]
fn figures_that_no_machine_has_are_refused() {
    for (change, cause) in [("dram.efficiency=3", "at most 1"), ("power=-5W", "at least 0"), ("clock=2.4", "unit")] {
        assert_mentions(&Folder::new().error(&format!("machine show epyc-9654 --set {change}")), &[cause]);
    }
}

#[test]
fn a_machine_file_is_not_overwritten_by_a_result() {
    let own = "format: 1\nextends: default-host\n";
    let folder = Folder::with("machine.yaml", own);
    for command in ["predict --csv machine.yaml", "verify --report ."] {
        assert_mentions(
            &folder.error(&format!("{command} $ROOT/models/stencil.c -p n=9 -m default-host")),
            &["overwrite"],
        );
    }
    assert_eq!(folder.read("machine.yaml"), own);
}

#[test]
fn names_that_do_not_exist_suggest_the_nearest() {
    let error = |arguments: &str| Folder::new().error(&format!("predict $ROOT/models/stencil.c {arguments}"));
    assert_mentions(&error("-m gtx48 -p n=9"), &["did you mean `gtx480`"]);
    assert_mentions(&error("-m gtx480 -p N=9"), &["did you mean `n`"]);
    assert_mentions(&error("-m gtx480 --entry stensil"), &["did you mean `stencil`"]);
    assert_mentions(&error("-m gtx480"), &["-p n="]);
    assert_eq!(Folder::new().run("predict $ROOT/models/stencil.c -p n=many").status, 2);
}

#[test]
fn files_as_people_save_them_give_the_same_counts() {
    let tidy = "#define N 100 // cells\nvoid k(double *a) {\n#pragma acc parallel loop \\\n copy(a[0:N]) /* all */\nfor (int i = 0; i < N; i++) a[i] *= 2;\n}";
    let untidy = [b"\xef\xbb\xbf/* caf\xe9 */ ", tidy.replace('\n', "\r\n").as_bytes()].concat();
    let counts = Folder::with("k.c", tidy).json("count k.c");
    assert_eq!(
        (&counts["total"]["to_device_bytes"], &counts),
        (&800.into(), &Folder::with("k.c", untidy).json("count k.c"))
    );
}

#[test]
fn a_source_file_is_never_overwritten() {
    let folder = Folder::with("k.c", "void k(void) {}").and("other.c", "precious");
    for target in ["k.c", "other.c"] {
        assert_mentions(&folder.error(&format!("model k.c -o {target}")), &["overwrite"]);
    }
    assert_eq!(folder.read("other.c"), "precious");
}
