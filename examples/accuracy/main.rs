//! Regenerates `reports/`: predictions beside timed runs, cachegrind, a GPU simulator and published GPU timings.
//!
//! `cargo run --release --example accuracy` makes the CPU report; `--help` lists the others.

mod caches;
mod cpu;
mod gpu;
mod summary;

use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand};
use tremula::error::{Error, Result};
use tremula::explore::{Budget, Study};
use tremula::units::Bytes;

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    report: Option<Report>,
}

#[derive(Subcommand)]
enum Report {
    /// Times the kernels of models/ on this machine, which should be idle
    Cpu {
        /// Runs nothing, and compares the saved measurements with new predictions for the saved machine
        #[arg(long)]
        saved: bool,
    },
    /// Compares the bytes filled into caches with cachegrind's
    Caches,
    /// Compares with a folder that holds cycles.tsv, hardware.tsv, kernels/ and configs/
    Gpu { reference: PathBuf },
}

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// One source file of `models/`.
struct Kernel {
    name: String,
    path: PathBuf,
    /// It was kept aside while the model was tuned.
    is_held_out: bool,
}

fn kernels() -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for (folder, is_held_out) in [(in_checkout("models/held-out"), true), (in_checkout("models/suite"), false)] {
        for entry in folder.read_dir().map_err(|cause| Error::io("read", &folder, cause))?.flatten() {
            let name = entry.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
            kernels.push(Kernel { name, path: entry.path(), is_held_out });
        }
    }
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(kernels)
}

/// The largest `n` whose data fits in `bytes`.
fn size_within(study: &Study, bytes: f64) -> Result<i64> {
    Ok(study.largest("n", &[Budget::Memory(Bytes(bytes))], None)?.value)
}

fn main() -> Result<()> {
    match Cli::parse().report.unwrap_or(Report::Cpu { saved: false }) {
        Report::Cpu { saved } => cpu::summary(saved)?.write("cpu"),
        Report::Caches => caches::summary(&kernels()?)?.write("caches"),
        Report::Gpu { reference } => {
            gpu::simulator(&reference)?.write("gpu-simulator")?;
            gpu::hardware(&reference)?.write("gpu-hardware")
        }
    }
}
