//! Compares the bytes filled into two levels of cache with those that cachegrind simulates.

use std::path::Path;
use std::process::Command;

use tremula::error::{Error, Result};
use tremula::explore::{Budget, Study};
use tremula::flow::Settings;
use tremula::machine::calibrate::Silent;
use tremula::machine::{Change, Machine};
use tremula::predict::Options;
use tremula::project::Input;
use tremula::units::{Bytes, Seconds};
use tremula::{files, process};

use crate::summary::{Case, HELD_OUT, Summary, TUNED};
use crate::{Kernel, in_checkout, size_within};

const LINE: u64 = 64;
/// The KiB and the ways of the first level, then of the second.
const GEOMETRIES: [[(u64, u32); 2]; 3] = [[(8, 4), (128, 8)], [(32, 8), (256, 4)], [(64, 16), (1024, 16)]];
const DATA_BYTES: f64 = 3e6;
/// Simulation is slow, so a size is lowered until one call is predicted to take no longer.
const LONGEST_CALL: Seconds = Seconds(0.01);
const PATIENCE: Seconds = Seconds(120.0);

/// The misses of each level in the function `kernel`.
fn simulated(folder: &Path, kernel: &str, size: i64, geometry: [(u64, u32); 2]) -> Result<[f64; 2]> {
    let [first, second] = geometry.map(|(kib, ways)| format!("{},{ways},{LINE}", kib << 10));
    let options = [
        "--tool=cachegrind".to_owned(),
        "--cache-sim=yes".to_owned(),
        "--cachegrind-out-file=counts".to_owned(),
        format!("--D1={first}"),
        format!("--LL={second}"),
    ];
    process::run(
        Command::new("valgrind").current_dir(folder).args(options).args(["./driver", &size.to_string()]),
        folder,
        PATIENCE,
        &|| {},
    )?;
    let text = files::read_text(&folder.join("counts"))?;
    let events: Vec<&str> =
        text.lines().find_map(|line| line.strip_prefix("events:")).unwrap_or_default().split_whitespace().collect();
    let (mut function, mut misses) = ("", [0.0; 2]);
    for line in text.lines() {
        function = line.strip_prefix("fn=").unwrap_or(function);
        for (event, count) in events
            .iter()
            .zip(line.split(' ').skip(1))
            .filter(|_| function == kernel && line.starts_with(|first: char| first.is_ascii_digit()))
        {
            for (level, prefix) in misses.iter_mut().zip(["D1m", "DLm"]) {
                *level += if event.starts_with(prefix) { count.parse().unwrap_or(0.0) } else { 0.0 };
            }
        }
    }
    Ok(misses)
}

fn machine(geometry: [(u64, u32); 2]) -> Result<Machine> {
    let level = |(name, (kib, ways)): (&str, (u64, u32))| {
        [("size", kib << 10), ("ways", ways.into()), ("usable", 1), ("spread", 0)]
            .map(|(key, value)| Change { key: format!("{name}.{key}"), value: value.to_string() })
    };
    Machine::load(
        &["default-host"],
        &["l1", "l2"].into_iter().zip(geometry).flat_map(level).collect::<Vec<_>>(),
        &Silent,
    )
}

fn cases(kernel: &Kernel) -> Result<Vec<Case>> {
    let (folder, source) = (files::scratch_folder()?, files::read_text(&kernel.path)?);
    let arguments = source
        .split_once("(int n,")
        .and_then(|(_, rest)| rest.split_once(')'))
        .ok_or_else(|| Error::new(format!("{} does not start with `int n`", kernel.name)))?
        .0;
    let indices: u32 = arguments
        .split(',')
        .enumerate()
        .map(|(place, argument)| u32::from(argument.contains("const int *")) << place)
        .sum();
    let mut compiler = Command::new("cc");
    compiler.args([
        "-O2",
        "-fno-builtin",
        "-fno-tree-loop-distribute-patterns",
        "-w",
        &format!("-DKERNEL={}", kernel.name),
        &format!("-DINDICES={indices}"),
        "-o",
    ]);
    compiler
        .args([folder.path().join("driver"), in_checkout("examples/accuracy/driver.c"), kernel.path.clone()])
        .arg("-lm");
    process::run(&mut compiler, folder.path(), PATIENCE, &|| {})?;
    let (application, options) =
        (Input::new([&kernel.path]).application()?, Options { threads: Some(1), cold: true, ..Options::default() });
    let mut cases = Vec::new();
    for (place, geometry) in GEOMETRIES.into_iter().enumerate() {
        let study = Study {
            application: &application,
            settings: &Settings::new(),
            machine: &machine(geometry)?,
            options: &options,
        };
        let largest =
            study.largest("n", &[Budget::Time(LONGEST_CALL)], None)?.value.min(size_within(&study, DATA_BYTES)?);
        let size = if place == 1 { 1 << largest.ilog2() } else { largest };
        let prediction = study.predict_at(&[study.key("n")?], &[size as f64])?;
        for (((kib, ways), misses), predicted) in geometry
            .into_iter()
            .zip(simulated(folder.path(), &kernel.name, size, geometry)?)
            .zip(prediction.fill_bytes.values())
        {
            cases.push(Case {
                kernel: kernel.name.clone(),
                setting: format!("n = {size}, {kib} KiB, {ways} ways"),
                group: if kernel.is_held_out { HELD_OUT } else { TUNED },
                predicted: *predicted,
                measured: misses * LINE as f64,
                ..Case::default()
            });
        }
    }
    Ok(cases)
}

pub fn summary(kernels: &[Kernel]) -> Result<Summary> {
    Ok(Summary {
        title: "Bytes filled into a cache against cachegrind".to_owned(),
        method: format!(
            "`cargo run --release --example accuracy caches` calls each kernel of `models/suite` and `models/held-out` once, on one\nthread and empty LRU caches of 8 KiB to 1 MiB and 4 to 16 ways, with up to {} of data. A third of the sizes are powers of\ntwo. Arrays start in different sets.",
            Bytes(DATA_BYTES)
        ),
        axes: ["bytes by cachegrind", "predicted bytes"],
        unit: "B",
        groups: [HELD_OUT, TUNED],
        cases: kernels.iter().map(cases).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect(),
    })
}

#[test]
#[ignore = "needs valgrind"]
fn fills_agree_with_cachegrind() {
    let held_out: Vec<Kernel> = crate::kernels().unwrap().into_iter().filter(|kernel| kernel.is_held_out).collect();
    let summary = summary(&held_out).unwrap();
    assert!(summary.error(HELD_OUT, 0.5) <= 0.02 && summary.error(HELD_OUT, 0.9) <= 0.15);
}
