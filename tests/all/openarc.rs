//! `#pragma aspen` and OpenARC's configuration files.

use crate::support::{Folder, assert_mentions, number};

fn totals(folder: &Folder, arguments: &str) -> [f64; 5] {
    let counts = folder.json(&format!("count {arguments}"));
    ["flops", "load_bytes", "store_bytes", "to_device_bytes", "from_device_bytes"]
        .map(|key| number(&counts["total"][key]))
}

#[track_caller]
fn controlled(clauses: &str, statement: &str) -> [f64; 5] {
    let source = format!(
        "void k(int n, double *a, double *b, double r) {{\n#pragma aspen declare param(aspen_odds:0.25)\n#pragma aspen control {clauses}\n{statement}\n}}"
    );
    totals(&Folder::with("k.c", source), "k.c -p n=10")
}

#[test]
fn every_control_clause_has_its_effect() {
    let nest = "for (int i = 0; i < n; i++) a[i] = b[i] * r;";
    assert_eq!(controlled("ignore", nest), [0.0; 5]);
    assert_eq!(controlled("execute flops(n/4:traits(dp)) stores(8:to(a))", nest), [2.5, 0.0, 8.0, 0.0, 0.0]);
    assert_eq!(controlled("execute parallelism(n) flops(3)", nest), [30.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(controlled("flops(5) loads(16:from(b))", nest), [15.0, 16.0, 80.0, 0.0, 0.0]);
    assert_eq!(controlled("loads(0:from(b):traits(random))", nest), [10.0, 80.0, 80.0, 0.0, 0.0]);
    assert_eq!(controlled("loop(2*n)", "while (r > 1) r /= 2;")[0], 20.0);
    assert_eq!(controlled("intracomm(8*n:to(a):traits(copy), 4:traits(copyin))", nest)[3..], [84.0, 80.0]);
    let arms = "if (r > 1) r *= 2; else if (r > 0) a[0] = 0; else r = b[0];";
    assert_eq!(controlled("probability(aspen_odds, 0.5)", arms)[..3], [0.25, 2.0, 4.0]);
    assert_eq!(controlled("if(n > 20, n > 5)", arms)[..3], [0.0, 0.0, 8.0]);
}

#[test]
fn only_the_model_region_counts() {
    let source = "double a[100];\nint main(void) {\nint n = 30; for (int i = 0; i < 100; i++) a[i] = 1;\n#pragma aspen enter modelregion label(core)\n\
        for (int i = 0; i < n; i++) a[i] *= 2;\n#pragma aspen exit modelregion\na[0] += 1;\n}";
    let counts = Folder::with("k.c", source).json("count k.c");
    assert_eq!(
        (&counts["model"], &counts["total"]["flops"], &counts["total"]["store_bytes"]),
        (&"core".into(), &30.into(), &240.into())
    );
}

#[test]
fn allocations_feed_peak_memory() {
    let steps = [
        "allocates(a:capacity(100))",
        "resizes(a:capacity(8*n))",
        "allocates(b:capacity(5))",
        "frees(a:capacity(8*n))",
        "resizes(b:capacity(70))",
    ];
    let source = format!(
        "void k(int n, char *a, char *b) {{\n{}}}",
        steps.map(|clause| format!("#pragma aspen control {clause}\nn + 1;\n")).concat()
    );
    assert_eq!(Folder::with("k.c", source).json("count k.c -p n=20")["memory"]["peak_bytes"], 165);
}

const PROGRAM: &str = "#include \"limits_of.h\"
double a[SIZE], b[SIZE];
void prepare(void) { for (int i = 0; i < SIZE; i++) b[i] = i * 0.5; }
void sweep(int n) {
    #pragma acc parallel loop copyin(b[0:n]) copyout(a[0:n])
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j += STEP)
            if (b[j] > 1) a[i] += b[j];
}
int main(void) {
    prepare();
    for (int t = 0; t < NITER; t++) {
        sweep(SIZE);
        sweep(t);
        a[0] = a[1] / 2;
    }
}";

fn configured(options: &str) -> Folder {
    let conf = format!(
        "# a template\r\nmacro=SIZE=50,NITER=__NITER__,__mode__\r\naddIncludePath=__openarcrt__\r\naddIncludePath=inc\r\nuseMallocPitch\r\n{options}\r\n"
    );
    Folder::with("k.c", PROGRAM).and("inc/limits_of.h", "#define STEP 3").and("conf.txt", conf)
}

#[test]
fn a_template_configuration_works_as_it_is() {
    let folder = configured("ASPENModelGen=mode=3:modelname=demo:functions=prepare\noutdir=out\ncallgraph");
    let outcome = folder.run("model k.c --conf conf.txt");
    assert_eq!(outcome.errors.matches("useMallocPitch").count(), 1);
    assert_mentions(&outcome.output, &["\"main\" -> \"sweep\""]);
    assert_mentions(&folder.read("out/demo.aspen"), &["model demo", "param NITER = required"]);
    assert_mentions(&folder.error("predict k.c --conf conf.txt -m gtx480"), &["-p NITER="]);
    assert_eq!(totals(&folder, "out/demo.aspen -p NITER=0"), [0.0; 5]);
    assert_eq!(
        totals(&configured("ASPENModelGen=functions=prepare:complement=1"), "k.c --conf conf.txt -p NITER=2")[0],
        52.0
    );
    assert_eq!(totals(&configured("SetAccEntryFunction=prepare"), "k.c --conf conf.txt")[0], 50.0);
}

#[test]
fn mode_2_on_the_output_of_mode_1_equals_mode_3() {
    let folder = configured("");
    folder.text("model k.c --conf conf.txt --mode 1 -o annotated.c");
    assert_eq!(totals(&folder, "k.c --conf conf.txt --mode 2 -p NITER=4")[..3], [0.0; 3]);
    for sizes in ["-p NITER=4", "-p NITER=9 -p SIZE=13"] {
        assert_eq!(
            totals(&folder, &format!("annotated.c --conf conf.txt --mode 2 {sizes}")),
            totals(&folder, &format!("k.c --conf conf.txt {sizes}"))
        );
    }
}
