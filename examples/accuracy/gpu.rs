//! Compares GPU kernel times with GPGPU-Sim's cycle counts, and with timings that others measured on real cards.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tremula::error::{Error, Result};
use tremula::files;
use tremula::flow::{Application, Settings};
use tremula::machine::calibrate::Silent;
use tremula::machine::{Change, Machine};
use tremula::predict::{Launch, Options, predict};
use tremula::project::Input;

use crate::summary::{Case, HELD_OUT, Summary, TUNED};

/// The reference kernels that were kept aside while the model was tuned.
const HELD_OUT_KERNELS: [&str; 3] = ["window_corr", "sfu_mix", "strided"];
const STREAM_KERNELS: [(&str, &str); 4] =
    [("copy", "b[i]"), ("scale", "1.2 * b[i]"), ("triad", "b[i] + 3 * c[i]"), ("fill", "0.23")];
const FULL: &str = "full occupancy";
const LOW: &str = "low occupancy";
/// The benchmark that imposes an occupancy keeps this many blocks on each core.
const BLOCKS_PER_CORE: u32 = 2;

fn rows<Row: DeserializeOwned>(path: &Path) -> Result<Vec<Row>> {
    let reader = csv::ReaderBuilder::new().delimiter(b'\t').quoting(false).from_path(path);
    reader.and_then(|reader| reader.into_deserialize().collect()).map_err(|cause| Error::io("read", path, cause))
}

/// The predicted time of the kernels beside `measured`, as a case that has yet to be named.
fn compared(application: &Application, size: i64, machine: &Machine, launch: Launch, measured: f64) -> Result<Case> {
    let options = Options { cold: true, launch, ..Options::default() };
    let prediction = predict(application, &Settings::from([("n".to_owned(), size.into())]), machine, &options)?;
    let in_all = prediction.seconds * (measured / prediction.kernel_seconds.0);
    Ok(Case {
        predicted: prediction.kernel_seconds.0,
        measured,
        is_within_interval: prediction.interval.map(|interval| (interval.low..=interval.high).contains(&in_all)),
        bound: prediction.regions.first().map(|region| region.bound.clone()).unwrap_or_default(),
        ..Case::default()
    })
}

#[derive(Deserialize)]
struct Simulated {
    kernel: String,
    n: i64,
    config: String,
    overrides: String,
    seconds: f64,
}

pub fn simulator(reference: &Path) -> Result<Summary> {
    let (mut models, mut cases) = (HashMap::new(), Vec::new());
    for row in rows::<Simulated>(&reference.join("cycles.tsv"))? {
        if !models.contains_key(&row.kernel) {
            models.insert(
                row.kernel.clone(),
                Input::new([reference.join(format!("kernels/{}.c", row.kernel))]).application()?,
            );
        }
        let changes: Vec<Change> = row.overrides.split(';').filter_map(|change| change.parse().ok()).collect();
        let machine =
            Machine::load(&[&reference.join("configs").join(&row.config).to_string_lossy()], &changes, &Silent)?;
        let case = compared(&models[&row.kernel], row.n, &machine, Launch::default(), row.seconds)?;
        let is_what_if =
            |change: &&Change| !["memcpy", "launch_latency", "power"].iter().any(|usual| change.key.contains(usual));
        let edits: String = changes.iter().filter(is_what_if).map(|change| format!(", other {}", change.key)).collect();
        cases.push(Case {
            setting: format!("n = {}, {}{edits}", row.n, row.config),
            group: if HELD_OUT_KERNELS.contains(&row.kernel.as_str()) { HELD_OUT } else { TUNED },
            kernel: row.kernel,
            ..case
        });
    }
    Ok(Summary {
        title: "GPU kernel time against GPGPU-Sim".to_owned(),
        method: "These figures come from a simulator, not from hardware: GPGPU-Sim 4.2.0 on four configs and edits of them.\n`cargo run --release --example accuracy gpu FOLDER` predicts `kernel_seconds` with `--cold` from each config file.".to_owned(),
        axes: ["simulated time", "predicted time"],
        unit: "s",
        groups: [HELD_OUT, TUNED],
        cases,
    })
}

#[derive(Deserialize)]
struct Published {
    device: String,
    kernel: String,
    n: i64,
    model: String,
    threads_per_sm: String,
    seconds: f64,
}

pub fn hardware(reference: &Path) -> Result<Summary> {
    let (folder, mut models, mut cases) = (files::scratch_folder()?, HashMap::new(), Vec::new());
    for (name, value) in STREAM_KERNELS {
        let path = folder.path().join(format!("{name}.c"));
        files::write(
            &path,
            format!(
                "void {name}(long n, double *restrict a, double *restrict b, double *restrict c) {{\n#pragma acc parallel loop\nfor (long i = 0; i < n; i++) a[i] = {value};\n}}\n"
            ),
        )?;
        models.insert(name, Input::new([path]).application()?);
    }
    for row in rows::<Published>(&reference.join("hardware.tsv"))?.into_iter().filter(|row| row.model == "CUDA") {
        let Some(name) = ["v100", "a100", "h100"].into_iter().find(|name| row.device.to_lowercase().contains(name))
        else {
            continue;
        };
        let machine = Machine::load(&[name], &[], &Silent)?;
        let Machine::Hardware(card) = &machine else { continue };
        let limited = card
            .gpu
            .as_ref()
            .zip(row.threads_per_sm.parse::<u32>().ok())
            .filter(|(gpu, threads)| *threads < gpu.threads);
        let launch = Launch {
            block: limited.map(|(_, threads)| threads / BLOCKS_PER_CORE),
            blocks: limited.map(|(gpu, _)| BLOCKS_PER_CORE * gpu.cores),
            ..Launch::default()
        };
        let case = compared(&models[row.kernel.as_str()], row.n, &machine, launch, row.seconds)?;
        let occupancy = limited.map(|(_, threads)| format!(", {threads} threads an SM")).unwrap_or_default();
        cases.push(Case {
            kernel: row.kernel,
            setting: format!("n = {}, {name}{occupancy}", row.n),
            group: if limited.is_some() { LOW } else { FULL },
            ..case
        });
    }
    Ok(Summary {
        title: "The shipped GPUs against published timings".to_owned(),
        method: "These are CUDA streaming kernels that others timed on real cards, published in UoB-HPC/performance-portability and\nte42kyfo/gpu-benches. The DRAM efficiency and block turnover of the shipped machines are calibrated from the latter,\nso this is not a held-out test. `cargo run --release --example accuracy gpu FOLDER` makes this page.".to_owned(),
        axes: ["published time", "predicted time"],
        unit: "s",
        groups: [FULL, LOW],
        cases,
    })
}

#[test]
#[ignore = "needs ../shared"]
fn kernels_kept_aside_agree_with_the_simulator() {
    let summary = simulator(&crate::in_checkout("../shared/gpu-reference")).unwrap();
    assert!(summary.error(HELD_OUT, 0.5) <= 0.12 && summary.error(HELD_OUT, 0.9) <= 0.40);
}

#[test]
#[ignore = "needs ../shared"]
fn shipped_gpus_agree_with_published_timings() {
    let summary = hardware(&crate::in_checkout("../shared/gpu-reference")).unwrap();
    assert!(summary.error(FULL, 1.0) <= 0.10 && summary.error(LOW, 0.5) <= 0.25);
}
