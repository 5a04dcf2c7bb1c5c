//! Machines from real simulator configs.

use crate::support::{Folder, assert_close, assert_mentions, number, rows, shared};

#[test]
#[ignore = "needs ../shared"]
fn derived_figures_agree_with_the_reference() {
    for row in rows(&shared("simulators/expected.tsv")).iter().filter(|row| row["file"].starts_with("gpgpu-sim")) {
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
