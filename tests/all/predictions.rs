//! Predictions on described machines, against figures worked out from their descriptions.

use serde_json::Value;

use crate::support::{Folder, assert_close, assert_mentions, number};

/// A prediction on `default-host`: 3 GHz, additions of 4 cycles, caches of 32 KiB, 1 MiB and 32 MiB.
fn predict(statements: &str, options: &str) -> Value {
    let source =
        format!("void k(long n, double *restrict a, double *restrict b) {{ double s = 0;\n{statements}\n*b = s; }}");
    Folder::with("k.c", source).json(&format!("predict k.c -m default-host {options}"))
}

fn fills(prediction: &Value) -> [f64; 3] {
    ["l1", "l2", "l3"].map(|level| number(&prediction["fill_bytes"][level]))
}

#[test]
fn a_sum_waits_for_each_addition_unless_it_may_be_reordered() {
    let sum = "for (long i = 0; i < n; i++) s += a[i];";
    let strict = predict(sum, "-p n=2000");
    assert_close(number(&strict["seconds"]), 2000.0 * 4.0 / 3e9, 0.02);
    assert_eq!(strict["regions"][0]["bound"], "recurrence");
    assert_close(
        number(&predict(sum, "-p n=2000 --cflags '-Ofast -march=native'")["seconds"]),
        500.0 * 4.0 / 3e9,
        0.05,
    );
}

#[test]
fn a_recurrence_through_memory_is_found() {
    let chain = predict("for (long i = 1; i < n; i++) a[i] = a[i - 1] / b[i];", "-p n=1000");
    assert_close(number(&chain["seconds"]), 1000.0 * 14.0 / 3e9, 0.05);
    assert_mentions(&chain["regions"][0]["loops"].to_string(), &["not vectorised", "`a`"]);
}

#[test]
fn each_level_is_filled_with_what_does_not_fit_it() {
    let copy = "for (long i = 0; i < n; i++) b[i] = a[i];";
    assert_eq!(fills(&predict(copy, "-p n=1000")), [0.0; 3]);
    fills(&predict(copy, "-p n=1000 --cold")).into_iter().for_each(|bytes| assert_close(bytes, 16e3, 0.01));
    let [l1, l2, l3] = fills(&predict(copy, "-p n=10000"));
    assert_close(l1, 16e4, 0.01);
    assert_eq!([l2, l3], [0.0; 2]);
    assert_eq!(predict(copy, "-p n=1e8")["bound"], "DRAM");
}

#[test]
fn a_stencil_reloads_its_rows_once_they_outgrow_the_cache() {
    let stencil = "for (long i = 1; i < 99; i++) for (long j = 0; j < n; j++) b[i*n + j] = a[(i-1)*n + j] + a[i*n + j] + a[(i+1)*n + j];";
    assert_close(fills(&predict(stencil, "-p n=500"))[0], 198.0 * 500.0 * 8.0, 0.01);
    assert_close(fills(&predict(stencil, "-p n=5000"))[0], 4.0 * 98.0 * 5000.0 * 8.0, 0.01);
    assert_close(fills(&predict(stencil, "-p n=5000 --set l1.size=256KiB"))[0], 198.0 * 5000.0 * 8.0, 0.01);
}

#[test]
fn a_power_of_two_pitch_crowds_a_column_into_few_sets() {
    let columns = "for (long j = 0; j < n; j++) for (long i = 0; i < n; i++) s += a[i*n + j];";
    assert_close(fills(&predict(columns, "-p n=264"))[0], 264.0 * 264.0 * 8.0, 0.05);
    assert_close(fills(&predict(columns, "-p n=256"))[0], 256.0 * 256.0 * 64.0, 0.05);
}

#[test]
fn the_busiest_thread_sets_the_time() {
    let time = |schedule: &str, threads: u32| {
        let nest = format!(
            "#pragma omp parallel for {schedule}\nfor (long i = 0; i < n; i++) {{ double t = 1; for (long j = 0; j < i; j++) t = t / 3 + 1; a[i] = t; }}"
        );
        number(&predict(&nest, &format!("-p n=20000 --threads {threads}"))["seconds"])
    };
    assert_close(time("", 2) / time("", 1), 0.75, 0.02);
    assert_close(time("schedule(dynamic, 8)", 2) / time("", 1), 0.5, 0.02);
}

#[test]
fn a_gpu_alone_takes_host_regions_with_their_arrays() {
    let folder = Folder::with(
        "k.c",
        "void k(int n, float *a, float *b) {\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) b[i] = a[i]; }",
    );
    let prediction = folder.json("predict k.c -m gtx480 -p n=1e8");
    assert_eq!(["to_device_bytes", "from_device_bytes"].map(|key| number(&prediction[key])), [4e8; 2]);
    assert_close(number(&prediction["seconds"]) - number(&prediction["kernel_seconds"]), 8e8 / 12e9, 0.01);
    assert_close(number(&prediction["kernel_seconds"]), 8e8 / 150e9, 0.2);
}

#[test]
fn queued_work_overlaps() {
    let time = |first: &str, second: &str| {
        let region = |name: &str, queue: &str| {
            format!(
                "#pragma acc parallel loop copy({name}[0:n]) {queue}\nfor (int i = 0; i < n; i++) {name}[i] *= 2;\n"
            )
        };
        Folder::with(
            "k.c",
            format!(
                "void k(int n, float *a, float *b) {{\n{}{}#pragma acc wait\n}}",
                region("a", first),
                region("b", second)
            ),
        )
        .seconds("k.c -m gtx480 -p n=1e8")
    };
    assert_close(time("async(1)", "async(1)"), time("", ""), 1e-9);
    assert_close(time("async(1)", "async(2)"), 0.75 * time("", ""), 0.05);
}

#[test]
fn a_saved_model_gives_what_its_source_gives() {
    let folder = Folder::new();
    for source in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/models")).unwrap().map(|entry| entry.unwrap().path())
    {
        if source.extension().is_some_and(|extension| extension == "c") {
            let saved = source.with_extension("aspen");
            let model = folder.text(&format!("model {}", source.display()));
            assert!(
                !saved.exists() || std::fs::read_to_string(&saved).unwrap() == model,
                "{} is out of date",
                saved.display()
            );
            std::fs::write(folder.path("saved.aspen"), model).unwrap();
            for command in ["count", "predict -m default-host", "predict -m gtx480"] {
                let [from_source, from_model] = [source.to_str().unwrap(), "saved.aspen"]
                    .map(|input| folder.text(&format!("{command} {input} -p n=192 --json")));
                assert_eq!(from_source, from_model);
            }
        }
    }
}

#[test]
fn an_array_lies_in_the_numa_domains_that_touch_it_first() {
    let time = |initialisation: &str| {
        let source = format!(
            "#include <stdlib.h>\nint main(void) {{ long n = 1 << 28; double *a = malloc(8 * n);\n{initialisation}\nfor (long i = 0; i < n; i++) a[i] = i;\n#pragma omp parallel for\nfor (long i = 0; i < n; i++) a[i] *= 2; }}"
        );
        let prediction = Folder::with("k.c", source).json("predict k.c -m epyc-9654 --set domains=4");
        crate::support::number(&prediction["regions"][1]["seconds"])
    };
    crate::support::assert_close(time("") / time("#pragma omp parallel for"), 4.0, 0.1);
}

#[test]
fn gathers_through_different_subscripts_each_miss() {
    let filled = |second: &str| {
        let source = format!(
            "void k(int n, int *p, int *q, double x[n], double *restrict y) {{ for (int i = 0; i < n; i++) y[i] = x[p[i]] - x[{second}[i]]; }}"
        );
        fills(&Folder::with("k.c", source).json("predict k.c -m default-host -p n=1e6"))[0]
    };
    assert_close(filled("p"), (4.0 + 64.0 + 8.0) * 1e6, 0.02);
    assert_close(filled("q"), (8.0 + 128.0 + 8.0) * 1e6, 0.02);
}

#[test]
fn a_short_fixed_loop_is_unrolled_and_the_loop_around_it_vectorised() {
    let steps = "for (long i = 0; i < n; i++) { double x = a[i]; for (int k = 0; k < 5; k++) x = a[i] / x; b[i] = x; }";
    // Five divisions of four lanes, one every 5 cycles, hide the traffic from memory.
    assert_close(number(&predict(steps, "-p n=1e8 --set exposed=0")["seconds"]), 1e8 / 4.0 * 5.0 * 5.0 / 3e9, 0.1);
}

#[test]
fn misses_in_one_set_wait_for_each_other() {
    let columns = "for (long j = 0; j < 512; j++) for (long i = 0; i < 128; i++) b[i] = a[i*n + j];";
    // Two misses of 14 cycles are under way.
    assert_close(number(&predict(columns, "-p n=512")["seconds"]), 512.0 * 128.0 * 7.0 / 3e9, 0.15);
    assert!(number(&predict(columns, "-p n=520")["seconds"]) < 512.0 * 128.0 * 2.0 / 3e9);
}

#[test]
fn the_interval_holds_the_time_and_waits_for_what_data_decides() {
    let known = predict("for (long i = 0; i < n; i++) b[i] = a[i];", "-p n=1e6");
    assert!(number(&known["interval"]["low_seconds"]) < number(&known["seconds"]));
    assert!(number(&known["interval"]["high_seconds"]) > number(&known["seconds"]));
    assert!(predict("while (s < 1) for (long i = 0; i < n; i++) s += a[i];", "-p n=1e6")["interval"].is_null());
}

#[test]
fn a_promise_of_enough_teams_is_held_against_num_teams() {
    let source = "void k(int n, float *a) {\n#pragma omp target teams distribute parallel for num_teams(4) map(a[0:n])\nfor (int i = 0; i < n; i++) a[i] *= 2; }";
    let text = |flags: &str| {
        Folder::with("k.c", source).text(&format!("predict k.c -m a100 -p n=1048576 --cflags '-O3 {flags}'"))
    };
    assert_mentions(&text(""), &["4 blocks"]);
    assert_mentions(&text("-fopenmp-assume-teams-oversubscription"), &["fewer teams"]);
}

#[test]
fn two_trips_that_update_the_same_row_store_it_once() {
    let stores = |flags: &str| {
        let sums = "for (long i = 0; i < 8 * n; i++) for (long j = 0; j < n; j++) b[j] += a[i*n + j];";
        let prediction = predict(sums, &format!("-p n=256 --cflags '{flags} -march=native'"));
        let resources = prediction["regions"][0]["resources"].as_array().unwrap();
        number(&resources.iter().find(|resource| resource["name"] == "stores").unwrap()["seconds"])
    };
    assert_close(stores("-O2 -ftree-vectorize") / stores("-O3"), 2.0, 0.05);
}

#[test]
fn a_product_is_fused_into_a_recurrence_that_is_not_a_plain_sum() {
    let compensated =
        "double c = 0; for (long i = 0; i < n; i++) { double y = a[i] * b[i] - c, t = s + y; c = t - s - y; s = t; }";
    let cycles = number(&predict(compensated, "-p n=1000 --set add.latency=2 --set fma.latency=4")["seconds"]) * 3e9;
    assert_close(cycles, 1000.0 * (4.0 + 3.0 * 2.0), 0.05);
}

#[test]
fn a_loop_near_the_limit_of_overlap_tests_is_marked() {
    let text = |rows: usize| {
        let sum: Vec<String> = (0..rows).map(|row| format!("a[i + {row} * n]")).collect();
        let source = format!(
            "void k(long n, double *a, double *b) {{ for (long i = 0; i < n; i++) b[i] = {}; }}",
            sum.join(" + ")
        );
        Folder::with("k.c", source).json("predict k.c -m default-host -p n=1000").to_string()
    };
    assert!(text(4).contains("lanes") && !text(4).contains("may overlap"));
    assert_mentions(&text(9), &["lanes", "may give that up"]);
    assert_mentions(&text(11), &["not vectorised"]);
}

#[test]
fn the_line_of_one_level_does_not_change_the_bytes_of_a_stream() {
    for change in ["l1.line=128", "l2.line=128", "l2.line=32", "l3.line=32"] {
        let prediction = predict("for (long i = 0; i < n; i++) b[i] = a[i];", &format!("-p n=1e8 --set {change}"));
        fills(&prediction).into_iter().for_each(|bytes| assert_close(bytes, 16e8, 0.01));
    }
}

#[test]
fn setting_the_threads_by_a_call_is_the_same_as_by_a_clause() {
    let time = |call: &str, clause: &str| {
        let statements =
            format!("{call}\n#pragma omp parallel for {clause}\nfor (long i = 0; i < n; i++) b[i] = 1 / a[i];");
        number(&predict(&statements, "-p n=1e5")["seconds"])
    };
    assert_eq!(time("omp_set_num_threads(2);", ""), time("", "num_threads(2)"));
    assert!(time("omp_set_num_threads(2);", "") > 2.0 * time("", ""));
}

#[test]
fn more_cores_share_a_cache_that_all_shared_before() {
    let bytes =
        |machine: &str| number(&Folder::new().json(&format!("machine show {machine}"))["last_level_cache_bytes"]);
    assert_eq!(bytes("graviton3 --set cores=128"), bytes("graviton3"));
    assert_eq!(bytes("epyc-9654 --set cores=192"), 2.0 * bytes("epyc-9654"));
}

#[test]
fn stages_that_halve_a_parallel_loop_cost_what_they_do_one_by_one() {
    let stage = |length: &str| {
        format!(
            "\n#pragma omp parallel for\nfor (long p = 0; p < n; p += {length}) for (long k = 0; k < {length}; k++) a[p + k] = 1 / a[p + k];\n"
        )
    };
    let time = |statements: &str| number(&predict(statements, "-p n=1048576")["seconds"]);
    let written_out: String = ["(n / 8)", "(n / 4)", "(n / 2)", "n"].map(stage).concat();
    assert_close(
        time(&format!("for (long len = 131072; len <= n; len *= 2) {{ {} }}", stage("len"))),
        time(&written_out),
        0.01,
    );
}

#[test]
fn atomic_updates_of_one_line_do_not_speed_up_with_threads() {
    let source = "void k(int n, int *p, int h[16]) {\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) {\n#pragma omp atomic\nh[p[i]]++; } }";
    let time =
        |threads: u32| Folder::with("k.c", source).seconds(&format!("k.c -p n=1e7 -m epyc-9654 --threads {threads}"));
    assert!(time(96) > time(1) && time(96) > 0.8 * time(2));
}

#[test]
fn squares_and_the_powers_and_maxima_of_fortran_are_not_calls() {
    let bound = |file: &str, source: String| {
        Folder::with(file, source).json(&format!("predict {file} -m default-host -p n=1e8"))["bound"].clone()
    };
    for (value, limit) in [("a(i)**5", "DRAM"), ("max(a(i), 2d0)", "DRAM"), ("a(i)**2.5d0", "math calls")] {
        assert_eq!(
            bound("k.f90", format!("subroutine k(n, a)\nreal(8) a(n)\ndo i = 1, n\na(i) = {value}\nend do\nend")),
            limit
        );
    }
    for (value, limit) in [("pow(a[i], 2)", "DRAM"), ("pow(a[i], 3)", "math calls")] {
        assert_eq!(
            bound(
                "k.c",
                format!(
                    "#include <math.h>\nvoid k(int n, double *a) {{ for (int i = 0; i < n; i++) a[i] = {value}; }}"
                )
            ),
            limit
        );
    }
}

#[test]
fn tasks_overlap_only_between_waits_and_on_other_elements() {
    let speedup = |clause: &str, after: &str| {
        let task =
            format!("#pragma omp task {clause}\nfor (long i = 0; i < n; i++) a[t*n + i] = 1 / (1 / (1 / a[t*n + i]));");
        let statements =
            format!("\n#pragma omp parallel\n#pragma omp single\nfor (int t = 1; t < 9; t++) {{\n{task}\n{after}\n}}");
        let time = |threads: u32| number(&predict(&statements, &format!("-p n=2e4 --threads {threads}"))["seconds"]);
        (time(1) / time(4)).round()
    };
    assert_eq!([speedup("", ""), speedup("depend(inout: a[t*n:n])", "")], [4.0; 2]);
    assert_eq!([speedup("", "#pragma omp taskwait"), speedup("depend(inout: a[0])", "")], [1.0; 2]);
    assert_eq!(speedup("depend(in: a[(t-1)*n]) depend(out: a[t*n])", ""), 1.0);
}

#[test]
fn a_conditional_sum_is_vectorised_where_vectors_have_masks() {
    let sum = "for (long i = 0; i < n; i++) if (a[i] < 1) s += a[i] * a[i];";
    assert_eq!(predict(sum, "-p n=2000")["bound"], "branches");
    assert_eq!(predict(sum, "-p n=2000 --set vector=64B")["bound"], "recurrence");
}
