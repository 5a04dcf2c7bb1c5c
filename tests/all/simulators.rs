//! Machines from real simulator configs.

use crate::support::{Folder, assert_close, assert_mentions, number, rows, shared};

#[test]
#[ignore = "needs ../shared"]
fn derived_figures_agree_with_the_reference() {
    for row in rows(&shared("simulators/expected.tsv")) {
        let shown = Folder::new().json(&format!("machine show $SHARED/simulators/{}", row["file"]));
        for key in ["cores", "clock_hz", "peak_sp_flops", "peak_dram_bytes_per_s", "last_level_cache_bytes"] {
            println!("{} {key}", row["file"]);
            match row[key].parse() {
                Ok(wanted) => assert_close(number(&shown[key]), wanted, 1e-3),
                Err(_) => assert!(shown[key].is_null(), "{}", shown[key]),
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_fermi_draft_shows_all_three_of_its_faults() {
    let shown = Folder::new().text("machine show $SHARED/simulators/gpgpu-sim/fermi-3.0/gpgpusim.config");
    assert_mentions(&shown, &["2129 GB/s", "not plausible", "textures only", "interconnect caps reads at 107.5 GB/s"]);
}

#[test]
#[ignore = "needs ../shared"]
fn configs_of_research_forks_load() {
    for fork in std::fs::read_dir(shared("simulators/forks"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        assert!(
            Folder::new().seconds(&format!("$ROOT/models/stencil.c -p n=500 -m {}/gpgpusim.config", fork.display()))
                > 0.0
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_imported_machine_predicts_as_its_file_does() {
    let folder = Folder::new();
    for row in rows(&shared("simulators/expected.tsv")) {
        let config = format!("$SHARED/simulators/{}", row["file"]);
        folder.text(&format!("machine import {config} -o saved.yaml"));
        let [own, saved] = [&config, "saved.yaml"]
            .map(|machine| folder.text(&format!("predict $ROOT/models/stencil.c -p n=3000 -m {machine} --json")));
        assert_eq!(own, saved, "{config}");
    }
}

/// The table holds what DRAMsim3 (commit 2981759) served in 135,000 cycles with its queues kept full.
#[test]
#[ignore = "needs ../shared"]
fn sustained_bandwidth_is_close_to_that_of_dramsim3() {
    for row in rows(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/dramsim3.tsv")) {
        let folder =
            if row["config"].starts_with("ddr") { "$ROOT/machines/simulators" } else { "$SHARED/simulators/dramsim3" };
        let shown = Folder::new().json(&format!("machine show {folder}/{}", row["config"]));
        for (pattern, tolerance) in [("sustained", 0.1), ("random", 0.1), ("mixed", 0.35), ("random_mixed", 0.2)] {
            let key = format!("{pattern}_dram_bytes_per_s");
            assert_close(number(&shown[&key]), row[&key].parse().unwrap(), tolerance);
        }
    }
}
