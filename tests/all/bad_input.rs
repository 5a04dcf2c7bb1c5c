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
