//! Sweeps, searches, rankings, fits and the report, each checked against single predictions.

use serde_json::Value;

use crate::support::{Folder, assert_close, assert_mentions, number};

const STENCIL: &str = "$ROOT/models/stencil.c";
const RELAX: &str = "$ROOT/models/relax.c -m default-host";

fn list(value: &Value) -> &Vec<Value> {
    value.as_array().unwrap()
}

#[test]
fn a_sweep_row_is_the_single_prediction() {
    let folder = Folder::new();
    let csv = folder.text(&format!(
        "sweep {STENCIL} -m epyc-9654 -m a100 --vary n=100..5000:3:log --vary l2.size=1MiB,4MiB --csv -"
    ));
    assert_eq!(csv.lines().next(), Some("n,l2.size,seconds,bound,machine"));
    assert_eq!(csv.lines().count(), 13);
    for row in csv.lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>()) {
        let single = folder.seconds(&format!("{STENCIL} -m {} -p n={} --set l2.size={}", row[4], row[0], row[1]));
        assert_eq!(row[2].parse::<f64>().unwrap(), single);
    }
}

#[test]
fn a_range_repeats_no_whole_value_and_rounds_no_share() {
    let values = |axis: &str| {
        let csv = Folder::new().text(&format!("sweep {STENCIL} -m epyc-9654 -p n=100 --vary {axis} --csv -"));
        csv.lines().skip(1).map(|row| row.split(',').next().unwrap().parse().unwrap()).collect::<Vec<f64>>()
    };
    assert_eq!(values("cores=1..2"), [1.0, 2.0]);
    assert_eq!(values("exposed=0..1:3"), [0.0, 0.5, 1.0]);
}

#[test]
fn a_compiled_sweep_on_an_aspen_machine_agrees_with_exact_arithmetic() {
    let model = "model m { param n = 5 param k = 3 kernel main { iterate [k] { execute [n*n/7] { flops [n + 3] as dp\n loads [8*max(n, 40)] } } } }";
    let folder = Folder::with("m.aspen", model);
    folder.text("machine export default-host -o cpu.aspen");
    for input in ["m.aspen", "$ROOT/models/triangular_solve.c"] {
        let sweep = folder.json(&format!("sweep {input} -m cpu.aspen --vary n=2..9000:20:log"));
        for point in list(&sweep["points"]) {
            let single = folder.json(&format!("predict {input} -m cpu.aspen -p n={}", point["n"]));
            assert_close(number(&point["seconds"]), number(&single["seconds"]), 1e-12);
            assert_eq!(point["bound"], single["bound"]);
        }
    }
}

#[test]
fn a_sweep_that_fails_midway_leaves_the_old_file() {
    let folder = Folder::with("out.csv", "mine");
    assert_mentions(
        &folder.error(&format!("sweep {STENCIL} -m default-host -p n=99 --vary cores=2,0,4 --csv out.csv")),
        &["cores = 0"],
    );
    assert_eq!(folder.read("out.csv"), "mine");
}

#[test]
fn the_largest_size_fits_and_the_next_does_not() {
    let folder = Folder::new();
    let size = number(&folder.json(&format!("solve {STENCIL} -m default-host --largest n --within 20ms"))["value"]);
    let time = |n: f64| folder.seconds(&format!("{STENCIL} -m default-host -p n={n}"));
    assert!(time(size) <= 0.02 && time(size + 1.0) > 0.02);
    assert_eq!(folder.json(&format!("solve {STENCIL} -m default-host --largest n --within 16MiB"))["value"], 1024);
    assert_mentions(
        &folder.error(&format!("solve {STENCIL} -m a100 --largest n --within 1ns")),
        &["no value of `n` fits"],
    );
}

#[test]
fn the_largest_size_lies_beyond_a_cliff() {
    let model = "model m { param n = 1 kernel main { execute { flops [n * 1e6] }\n if (n >= 400 and n <= 700) { execute { flops [1e9] } } } }";
    let folder = Folder::with("m.aspen", model);
    folder.text("machine export default-host -o cpu.aspen");
    let budget = folder.seconds("m.aspen -m cpu.aspen -p n=1000.5");
    let found = folder.json(&format!("solve m.aspen -m cpu.aspen --largest n --within {budget}s"));
    assert_eq!(found["value"], 1000);
    assert!(list(&found["smaller_but_over"]).contains(&512.into()));
}

#[test]
fn machines_change_places_at_the_break_even() {
    let folder = Folder::new();
    let size =
        number(&folder.json(&format!("solve {STENCIL} -m default-host -m h100 --threads 1 --break-even n"))["value"]);
    let time = |machine: &str, n: f64| folder.seconds(&format!("{STENCIL} -m {machine} --threads 1 -p n={n}"));
    assert!(
        time("h100", size) < time("default-host", size) && time("h100", size - 1.0) >= time("default-host", size - 1.0)
    );
}

#[test]
fn a_program_that_decides_for_itself_builds_and_runs() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n int n = argc > 1 ? atoi(argv[1]) : 50; double *a = calloc(n, 8);\n\
        #pragma acc data copy(a[0:n])\n for (int t = 0; t < 100; t++) {\n#pragma acc parallel loop \\\n if(t >= 0)\n for (int i = 0; i < n; i++) a[i] = a[i] + i;\n }\n printf(\"%g\", a[7]); }";
    let folder = Folder::with("k.c", source);
    folder.text("model k.c --mode 4 -m gpu-node --decide-by n -o decides.c");
    let size = &folder.json("solve k.c -m gpu-node --threads 1 --break-even n")["value"];
    assert_mentions(
        &folder.read("decides.c"),
        &[
            &format!("size >= {size}"),
            "if((t >= 0) && (tremula_offload_pays(n)))",
            "copy(a[0:n]) if(tremula_offload_pays(n))",
        ],
    );
    assert_eq!(folder.compile_and_run("cc", &["-fopenacc", "decides.c"]), "700");
    let hidden = "void inner(int m, double *a) {\n#pragma acc parallel loop copy(a[0:m])\nfor (int i = 0; i < m; i++) a[i] *= 2; }\nvoid outer(int n, double *a) { inner(n, a); }";
    assert_mentions(&Folder::with("k.c", hidden).error("model k.c --mode 4"), &["k.c:2", "`n` cannot be named"]);
}

#[test]
fn directives_that_could_decide_differently_are_refused() {
    let step = "#include <math.h>\nvoid step(int n, double *a) {\n#pragma acc parallel loop copy(a[0:n])\nfor (int i = 0; i < n; i++) a[i] = sin(a[i]); }\n";
    let folder = |body: &str| Folder::with("k.c", format!("{step}void k(int n, double *a) {{\n{body} }}"));
    let data = "#pragma acc data copy(a[0:n])\n";
    for (body, cause) in [
        (format!("{data}{{ step(n, a); step(n / 2, a); }}"), "another value"),
        (format!("{data}{{ step(n, a); n /= 2; step(n, a); }}"), "another value"),
        ("acc_copyin(a, 8 * n); step(n, a); acc_copyout(a, 8 * n);".to_owned(), "acc_copyin"),
    ] {
        assert_mentions(&folder(&body).error("model k.c --mode 4"), &[cause]);
    }
    folder("step(n, a); step(n / 2, a);").text("model k.c --mode 4");
    let alike = folder(&format!("{data}{{ step(n, a); step(n, a); }}"));
    alike.text("model k.c --mode 4 -o decides.c");
    assert_eq!(alike.json("count decides.c -p n=1")["total"]["to_device_bytes"], 0);
    assert_mentions(&alike.error("model decides.c --mode 4"), &["already decides"]);
}

#[test]
fn machines_are_ranked_by_time_energy_and_price() {
    let folder = Folder::with(
        "cheap.yaml",
        "format: 1\nname: cheap\nextends: epyc-9654\nprice: 10\npower: 1 W\ncpu: {cores: 8}",
    );
    let ranking = folder.json(&format!("compare {STENCIL} -p n=8000 -m cheap.yaml -m epyc-9654 -m h100"));
    assert_eq!([&ranking["fastest"], &ranking["least_energy"], &ranking["best_for_price"]], ["h100", "cheap", "cheap"]);
    assert_eq!(
        number(&ranking["machines"][1]["seconds"]),
        folder.seconds(&format!("{STENCIL} -p n=8000 -m epyc-9654"))
    );
}

#[test]
fn the_best_change_gives_the_time_that_it_claims() {
    let folder = Folder::new();
    let best = &folder.json(&format!("sensitivity {STENCIL} -p n=8000 -m v100"))["keys"][0];
    assert_eq!(best["key"], "link.bandwidth");
    assert_eq!(
        number(&best["seconds"]),
        folder.seconds(&format!("{STENCIL} -p n=8000 -m v100 --set link.bandwidth={}", best["better_value"]))
    );
}

#[test]
fn the_front_is_every_design_that_no_other_beats() {
    let (folder, grid) = (
        Folder::new(),
        format!("{STENCIL} -m epyc-9654 -p n=3000 --vary cores=4..64:5 --vary l3.size=8MiB,32MiB,128MiB"),
    );
    let sweep = folder.json(&format!("sweep {grid}"));
    let cost = |point: &Value| 2.5 * number(&point["cores"]) + number(&point["l3.size"]) / 1048576.0 + 360.0;
    let all: Vec<(f64, f64)> =
        list(&sweep["points"]).iter().map(|point| (cost(point), number(&point["seconds"]))).collect();
    let mut unbeaten: Vec<(f64, f64)> = all
        .iter()
        .copied()
        .filter(|own| !all.iter().any(|other| other != own && other.0 <= own.0 && other.1 <= own.1))
        .collect();
    unbeaten.sort_by(|a, b| a.0.total_cmp(&b.0));
    let front = folder.json(&format!("pareto {grid} --cost '2.5*cpu.cores + l3.size/1MiB + power'"));
    assert_eq!(
        list(&front["front"])
            .iter()
            .map(|design| (number(&design["cost"]), number(&design["seconds"])))
            .collect::<Vec<_>>(),
        unbeaten
    );
    assert_mentions(&folder.error(&format!("pareto {grid} --cost '3 * corse'")), &["`cores`"]);
}

#[test]
fn a_column_order_is_best_launched_swapped() {
    let source = |order: &str| {
        format!(
            "void k(int n, float a[n][n]) {{\n#pragma acc parallel loop collapse(2) present(a)\nfor (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a{order} *= 2; }}"
        )
    };
    let folder = Folder::with("columns.c", source("[j][i]")).and("rows.c", source("[i][j]"));
    let best = &folder.json("launches columns.c -m v100 -p n=4000")["regions"][0]["launches"][0];
    assert_eq!(best["swapped"], true);
    assert_close(
        number(&best["seconds"]),
        number(&folder.json("predict rows.c -m v100 -p n=4000")["kernel_seconds"]),
        0.05,
    );
}

#[test]
fn a_rewrite_is_compared_region_by_region() {
    let (light, heavy) =
        ("for (int i = 0; i < n; i++) a[i] = 0;\n", "for (int i = 0; i < n; i++) a[i] = a[i] * a[i] / 3;\n");
    let source = |loops: &[&str]| {
        format!(
            "void k(int n, double *a) {{\n{}}}",
            loops.iter().map(|text| format!("#pragma omp parallel for\n{text}")).collect::<String>()
        )
    };
    let folder = Folder::with("old.c", source(&[light, heavy])).and("new.c", source(&[heavy]));
    let change = folder.json("diff old.c new.c -m default-host -p n=1e6");
    let mut lines: Vec<_> = list(&change["regions"])
        .iter()
        .map(|pair| (pair["old"]["line"].as_u64(), pair["new"]["line"].as_u64()))
        .collect();
    lines.sort_unstable();
    assert_eq!(lines, [(Some(2), None), (Some(4), Some(2))]);
    assert_eq!(number(&change["new_seconds"]), folder.seconds("new.c -m default-host -p n=1e6"));
}

#[test]
fn a_fit_recovers_hidden_values_from_a_spreadsheet() {
    let folder = Folder::new();
    let trips =
        folder.json(&format!("predict {RELAX} -p n=9"))["assumptions"][0]["parameter"].as_str().unwrap().to_owned();
    let times = [100, 400, 1500, 4000]
        .map(|n| (n, folder.seconds(&format!("{RELAX} -p n={n} -p {trips}=37.5 --set fork=9us"))));
    let plain: String = times.iter().map(|(n, time)| format!("{n},{time}\n")).collect();
    let german: String = times
        .iter()
        .map(|(n, time)| {
            format!("{};{};ok\r\n", n.to_string().replace("500", ".500"), (time * 1e3).to_string().replace('.', ","))
        })
        .collect();
    let folder = folder
        .and("plain.csv", format!("n,seconds\n{plain}"))
        .and("german.csv", format!("\u{feff}sep=;\r\nRuns, in May;;\r\nN;Time (ms);Note\r\n\r\n{german};;\r\n"));
    for file in ["plain.csv", "german.csv"] {
        let fit = folder.json(&format!("fit {RELAX} --timings {file} --unknown {trips},fork"));
        assert_close(number(&fit["estimates"][0]["value"]), 37.5, 1e-3);
        assert_close(number(&fit["estimates"][1]["value"]), 9e-6, 1e-2);
    }
    let idle = folder.json(&format!("fit {RELAX} --timings plain.csv --unknown {trips},atomic"));
    assert_eq!([&idle["estimates"][0]["is_determined"], &idle["estimates"][1]["is_determined"]], [true, false]);
    for (text, words) in [
        ("n,seconds\n\n5,fast\n", ["bad.csv:3", "`fast`"]),
        ("n;time\n5;1,250\n", ["bad.csv:2", "decimals or thousands"]),
        ("n,t\n5,1\n", ["bad.csv:1", "no column"]),
    ] {
        assert_mentions(&Folder::with("bad.csv", text).error(&format!("fit {RELAX} --timings bad.csv")), &words);
    }
}

#[test]
fn a_report_is_one_page_in_which_source_stays_text() {
    let source =
        "void k(int n, double *a) {\nfor (int i = 0; i < n; i++) /* </td><script>alert(1)</script> */\n  a[i] *= 2;\n}";
    let folder = Folder::with("k.c", source)
        .and("m.yaml", "format: 1\nname: <script>\nextends: default-host")
        .and("site/index.html", "mine");
    for command in [
        "predict k.c -p n=1e6",
        "sweep k.c --vary n=10..1e6:5:log --vary cores=1,2",
        "solve k.c --largest n --within 1ms",
    ] {
        folder.text(&format!("{command} -m m.yaml --report out"));
        let page = folder.read("out/index.html");
        assert_mentions(
            &page,
            &["<svg", "&lt;script&gt;alert(1)", "bound by", "Roofline", &format!("tremula {}", &command[..5])],
        );
        assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href="));
    }
    assert_mentions(&folder.error("predict k.c -p n=9 -m m.yaml --report site"), &["overwrite"]);
}
