//! The Aspen language on hand-written models, and the models that are written for others.

use crate::support::{Folder, assert_close, assert_mentions, number};

/// Two nodes of one socket of four cores, where a unit of anything takes a second.
const MACHINE: &str = "param speed = 1
    machine m { node [2] n }  node n { socket s  static power [10] }
    socket s { core [4] c  memory d }
    core c { resource flops(x) [x / speed] with simd [base / 4], slow(k) [base * k]  dynamic power [3] }
    memory d { resource loads(x) [x]  resource stores(x) [x]  conflict loads, stores }";

fn folder(declarations: &str, main: &str) -> Folder {
    Folder::with("a.aspen", format!("model a {{ param n = 10 {declarations}\nkernel main {{ {main} }} }}"))
        .and("m.aspen", MACHINE)
}

#[track_caller]
fn flops(declarations: &str, main: &str) -> f64 {
    number(&folder(declarations, main).json("count a.aspen")["total"]["flops"])
}

#[track_caller]
fn seconds(main: &str) -> f64 {
    folder("", main).seconds("a.aspen -m m.aspen")
}

#[test]
fn blocks_are_priced_as_the_original_prices_them() {
    assert_eq!(seconds("execute [9] { flops [1] }"), 2.0);
    assert_eq!(seconds("execute [9] { loads [1] }"), 5.0);
    assert_eq!(seconds("execute { flops [8] as simd, slow(3), unknown(nothing)  loads [2]  stores [2] }"), 6.0);
    assert_eq!(seconds("execute { flops [1]  loads [2] of size [4]  stores [2] }"), 10.0);
    assert_eq!(seconds("map [3] { par { execute { flops [1] } execute { flops [1] } } }"), 6.0);
    assert_eq!(folder("", "execute { flops [8] }").seconds("a.aspen -m m.aspen -p speed=4"), 2.0);
}

#[test]
fn what_is_broken_in_the_original_does_what_it_means() {
    assert_eq!(seconds("if (n > 5) { execute { flops [3] } } else { execute { flops [1] } }"), 3.0);
    assert_eq!(flops("param t[] = {1, 20, 300}", "iterate i [3] { execute { flops [t[i]] } }"), 321.0);
    assert_eq!(flops("param xs[] = {0, 10} param ys[] = {0, 50}", "execute { flops [lookup(ys, xs, 4)] }"), 20.0);
    assert_eq!(
        flops("kernel k(param n) { param a = b + 1 param b = 2*n execute { flops [a] } }", "call k(n + 1)"),
        23.0
    );
    assert_eq!(flops("", "execute { flops [ceil(log2(2^29))] }"), 29.0);
    assert_mentions(&folder("", "execute { flops [n % 2] }").error("count a.aspen"), &["a.aspen:2", "floor"]);
}

#[test]
fn indexed_loops_are_summed_in_closed_form() {
    let model = folder("", "iterate i [n] { iterate [i] { execute [i + 1] { flops [3] } } }");
    let counts = model.json("count a.aspen -p n=1e6");
    assert_eq!(
        (&counts["formulas"]["flops"], &counts["total"]["flops"]),
        (&"n^3 - n".into(), &999_999_999_999_000_000_u64.into())
    );
    let by_hand: f64 = (0..1000).map(|i| f64::from(i) * (f64::from(i + 1) / 8.0).ceil() * 3.0).sum();
    assert_eq!(model.seconds("a.aspen -m m.aspen -p n=1000"), by_hand);
}

#[test]
fn alternatives_and_samples_are_weighed() {
    let choice = "switch (mode) { [slow] { execute { flops [1] } } [quick] { probability { [0.25] { execute { flops [8] } } else { execute { flops [4] } } } } }";
    assert_eq!(flops("enum modes {slow, quick} param mode = quick in modes", choice), 5.0);
    let draws = || flops("kernel k { sample x from uniform(1, 3) execute { flops [x] } }", "iterate [1e6] { call k }");
    assert_close(draws(), 2e6, 0.05);
    assert_eq!(draws(), draws());
}

#[test]
fn imports_bind_parameters_and_errors_point_into_includes() {
    let library =
        "model lib { param n = 1 param twice = 2*n kernel k { iterate i [n] { execute { flops [twice] } } } }";
    assert_eq!(
        folder("import lib from \"parts/lib.aspen\" with n = n + 1", "call lib.k")
            .and("parts/lib.aspen", library)
            .json("count a.aspen")["total"]["flops"],
        242
    );
    let broken =
        folder("\ninclude parts/more.aspen\n", "execute { flops [m] }").and("parts/more.aspen", "\n\nparam m = nn");
    assert_mentions(&broken.error("count a.aspen"), &["more.aspen:3", "did you mean `n`"]);
}

#[test]
fn the_questions_of_the_original_tools_are_answered() {
    let model = folder(
        "data x [100] data y as Matrix(n, n, 8) kernel inner { execute [4] { flops [2] as dp, simd  flops [1] as dp  loads [1] from y } }",
        "execute { stores [1] to x } map [5] { call inner }",
    );
    let counts = model.json("count a.aspen --kernels --resource flops:dp,simd --resource flops_dp --resource bytes");
    assert_eq!(["flops:dp,simd", "flops_dp", "bytes"].map(|key| number(&counts["total"][key])), [40.0, 60.0, 21.0]);
    assert_eq!(
        ["exclusive_bytes", "inclusive_bytes", "parallelism"].map(|key| number(&counts["kernels"][0][key])),
        [100.0, 900.0, 20.0]
    );
    let prediction = model.json("predict a.aspen -m m.aspen --kernels");
    assert_eq!(["seconds", "self_seconds"].map(|key| number(&prediction["calls"]["tree"][0][key])), [11.0, 1.0]);
    assert_eq!(
        (&prediction["calls"]["flat"][0]["kernel"], number(&prediction["calls"]["flat"][0]["calls"])),
        (&"inner".into(), 5.0)
    );
    assert_eq!(number(&prediction["joules"]), 30.0 * 3.0 + 11.0 * 20.0);
}

#[test]
fn a_hand_written_model_predicts_on_hardware_and_says_what_it_assumed() {
    let prediction = folder("data x [8*giga]", "execute [giga] { flops [2] as dp, simd, fmad  loads [8] from x }")
        .json("predict a.aspen -m gtx480");
    assert_close(number(&prediction["seconds"]), 8e9 / 177.4e9, 0.05);
    assert_mentions(&prediction["assumptions"].to_string(), &["without addresses", "as if it fitted"]);
}

#[test]
fn a_flat_model_keeps_the_counts_and_the_time_on_an_aspen_machine() {
    let folder = Folder::new();
    folder.text("machine export gtx480 -o gpu.aspen");
    for (source, sizes) in [("stencil", [0, 1, 300]), ("triangular_solve", [0, 1, 77])] {
        folder.text(&format!("model $ROOT/models/{source}.c --flat -o flat.aspen"));
        assert!(!folder.read("flat.aspen").contains("map"));
        for inputs in sizes.map(|n| [format!("$ROOT/models/{source}.c -p n={n}"), format!("flat.aspen -p n={n}")]) {
            let [from_source, flat] =
                inputs.clone().map(|input| folder.json(&format!("count {input}"))["total"].clone());
            assert_eq!(from_source, flat);
            let [from_source, flat] = inputs.map(|input| folder.seconds(&format!("{input} -m gpu.aspen")));
            assert_close(flat, from_source, 1e-12);
        }
    }
}
