//! Machine files, and changes to them.

use crate::support::{Folder, assert_close, assert_mentions, number};

const CONFIG: &str = "-gpgpu_n_clusters 4 -gpgpu_n_cores_per_cluster 2  # eight SMs\r
-gpgpu_clock_domains 1000:1000:1000:500\r
-gpgpu_shader_core_pipeline 2048:32 -gpgpu_shader_registers 65536\r
-gpgpu_n_mem 0x4 -gpgpu_dram_buswidth 8 -gpgpu_dram_burst_length 4\r
-gpgpu_dram_timing_opt \"nbk=16:CCD=2:RRD=6:RCD=12:RAS=28:RP=12:RC=40: # GDDR\r
    CL=12:WL=4:CDLR=5:WR=12\"\r
-gpgpu_cache:dl2 S:64:128:8,L:B:m:L:L,A:256:4,4:0,32 -gpgpu_cache:dl2_texture_only 0\r
-option_of_a_fork -3 -inter_config_file gone.icnt\r\n";

#[test]
fn a_config_without_its_interconnect_file_works_and_says_what_it_assumed() {
    let shown = Folder::with("gpgpusim.config", CONFIG).json("machine show gpgpusim.config");
    assert_eq!(
        ["cores", "clock_hz", "peak_dram_bytes_per_s", "last_level_cache_bytes"].map(|key| number(&shown[key])),
        [8.0, 1e9, 32e9, 262144.0]
    );
    assert_mentions(&shown["assumptions"].to_string(), &["gone.icnt", "default host"]);
}

#[test]
fn an_imported_machine_predicts_as_its_config_does() {
    let folder = Folder::with("gpgpusim.config", CONFIG);
    folder.text("machine import gpgpusim.config -o saved.yaml");
    let [config, saved] = ["gpgpusim.config", "saved.yaml"]
        .map(|machine| folder.text(&format!("predict $ROOT/models/stencil.c -p n=700 -m {machine} --json")));
    assert_eq!(config, saved);
}

#[test]
fn keys_take_units_and_the_simulators_own_names() {
    let folder = Folder::with("gpgpusim.config", CONFIG);
    let peak = |change: &str| {
        number(&folder.json(&format!("machine show gpgpusim.config --set {change}"))["peak_dram_bytes_per_s"])
    };
    assert_eq!(
        ["dram.clock=1GHz", "dram.channels=8", "gpgpu_n_mem=8", "tCCD=1", "clock_domains=1:1:1:1000"].map(peak),
        [64e9; 5]
    );
    assert_mentions(&folder.error("machine show gtx480 --set l2.siz=1"), &["did you mean `l2.size`"]);
    assert_mentions(&folder.error("machine show gtx480 --set cores=0"), &["above 0"]);
    assert_mentions(&folder.error("machine show gtx480 --set clock=3KiB"), &["Hz"]);
}

#[test]
fn dram_timing_moves_predictions() {
    let folder = Folder::with(
        "k.c",
        "void k(int n, float *a, float *b) {\n#pragma acc parallel loop present(a, b)\nfor (int i = 0; i < n; i++) b[i] = a[1031 * i]; }",
    );
    let time = |change: &str| folder.seconds(&format!("k.c -p n=1e6 -m gtx480 --set {change}"));
    assert!(time("tRC=400") > 2.0 * time("tRC=40"));
    assert_close(time("dram.clock=231MHz"), 2.0 * time("dram.clock=462MHz"), 0.05);
}

#[test]
fn a_machine_can_extend_another_and_unknown_keys_are_refused() {
    let folder = Folder::with("big.yaml", "extends: gtx480\ngpu:\n  cores: 30\n  l2: {size: 2 MiB}\n")
        .and("typo.yaml", "extends: big.yaml\ngpu:\n  l2:\n    wayz: 4\n");
    let shown = folder.json("machine show big.yaml");
    assert_eq!(
        (&shown["name"], &shown["cores"], number(&shown["last_level_cache_bytes"])),
        (&"big".into(), &30.into(), 2097152.0)
    );
    assert_mentions(&folder.error("machine show typo.yaml"), &["typo.yaml:4", "did you mean `ways`"]);
    assert_mentions(&Folder::with("new.yaml", "format: 99\n").error("machine show new.yaml"), &["upgrade"]);
}

#[test]
fn every_shipped_machine_is_plausible() {
    for entry in Folder::new().json("machine list")["machines"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["name"] != "host")
    {
        let shown = Folder::new().json(&format!("machine show {}", entry["name"].as_str().unwrap()));
        assert_eq!(shown["warnings"], serde_json::json!([]), "{entry}");
        assert!(!shown["sources"].as_array().unwrap().is_empty());
    }
}

const EXAMPLES: &str = "$ROOT/machines/simulators";

#[test]
fn a_gem5_config_says_what_it_lacks_and_takes_its_own_names() {
    let show = |options: &str| Folder::new().json(&format!("machine show {EXAMPLES}/gem5.ini {options}"));
    let shown = show("");
    assert_eq!(
        ["cores", "clock_hz", "peak_dram_bytes_per_s", "last_level_cache_bytes"].map(|key| number(&shown[key]).round()),
        [2.0, 2e9, 25.6e9, 1048576.0]
    );
    assert!(shown["peak_dp_flops"].is_null());
    assert_mentions(&shown["assumptions"].to_string(), &["--set cpu.vector"]);
    assert_close(number(&show("--set vector=32B")["peak_dp_flops"]), 2.0 * 2e9 * 4.0 * 4.0, 1e-9);
    assert_eq!(number(&show("--set system.l2.size=2MB")["last_level_cache_bytes"]), 2097152.0);
}

#[test]
fn a_memory_from_one_file_serves_a_processor_from_another() {
    let folder = Folder::new();
    let memory = format!("{EXAMPLES}/ddr4-2933.ini");
    assert!(folder.json(&format!("machine show {memory}"))["cores"].is_null());
    for processor in [&format!("{EXAMPLES}/gem5.ini"), "epyc-9654", "v100"] {
        let [alone, both] = [processor.to_owned(), format!("{memory} {processor}")]
            .map(|names| folder.json(&format!("machine show {names}")));
        assert_eq!(both["cores"], alone["cores"]);
        assert_close(number(&both["peak_dram_bytes_per_s"]), 2.0 * 64.0 / 4.0 / 0.682e-9, 1e-9);
    }
    let time =
        |change: &str| folder.seconds(&format!("$ROOT/models/stencil.c -p n=20000 -m epyc-9654+{memory} {change}"));
    assert_close(time("--set tCK=1.364"), 2.0 * time(""), 0.05);
    assert!(time("--set tRC=50000") > 1.2 * time(""));
}

#[test]
fn a_node_prices_host_code_kernels_and_transfers() {
    let source = "void k(int n, double *a) {\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) a[i] = i;
        #pragma acc parallel loop copy(a[0:n])\nfor (int i = 0; i < n; i++) a[i] *= 2; }";
    for machine in ["gpu-node".to_owned(), format!("xeon-8480+{EXAMPLES}/gpgpusim.config")] {
        let predicted = Folder::with("k.c", source).json(&format!("predict k.c -p n=1e8 -m {machine}"));
        assert_eq!([&predicted["regions"][0]["runs_on"], &predicted["regions"][1]["runs_on"]], ["cpu", "gpu"]);
        assert!(number(&predicted["transfer_seconds"]) > 1.6e9 / 64e9);
    }
}

#[test]
fn a_roofline_is_drawn() {
    let folder = Folder::new();
    folder.text("machine show a100 --plot roof.svg");
    assert_mentions(&folder.read("roof.svg"), &["DRAM 1.50 TB/s", "double 9.75 Tflop/s"]);
}
