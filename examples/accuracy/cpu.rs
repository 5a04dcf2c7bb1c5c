//! Times the kernels at sizes from the L2 cache to memory, on one thread and on all.

use std::path::Path;

use tremula::error::{Error, Result};
use tremula::explore::Study;
use tremula::extract::Extraction;
use tremula::files;
use tremula::flow::{Application, Settings};
use tremula::machine::calibrate::{Silent, calibrate};
use tremula::machine::{Cpu, HOST, Machine};
use tremula::project::Input;
use tremula::units::Seconds;
use tremula::verify::{Measurement, Options, Trial};

use crate::summary::{Case, HELD_OUT, Summary, TUNED};
use crate::{Kernel, in_checkout, kernels, size_within};

const FOLDER: &str = "reports/cpu";
const MACHINE: &str = "machine.yaml";
const MEASUREMENTS: &str = "measurements.csv";
/// A size is lowered until one call is predicted to take no longer.
const LONGEST_CALL: Seconds = Seconds(0.25);
const BUDGET: Seconds = Seconds(0.08);
/// The least time of this many passes counts, as other tenants of a machine come and go.
const PASSES: usize = 4;

/// Data of half the L2, a power of two near an eighth of the last cache, and five times that cache.
fn sizes(study: &Study, cpu: &Cpu) -> Result<Vec<i64>> {
    let (second, last) = (cpu.l2.as_ref().unwrap_or(&cpu.l1).size.0, cpu.last_cache().size.0);
    let longest = study.largest("n", &[tremula::explore::Budget::Time(LONGEST_CALL)], None)?.value;
    let within = |bytes: f64| size_within(study, bytes).map(|size| size.min(longest));
    Ok(vec![within(second / 2.0)?, 1 << within(last / 6.0)?.ilog2(), within(5.0 * last)?])
}

/// A trial for each size and, if the kernel is parallel, each of `options`.
fn trials<'a>(
    extraction: &'a Extraction,
    machine: &Machine,
    cpu: &Cpu,
    options: &'a [Options],
) -> Result<Vec<(i64, Trial<'a>)>> {
    let application = Application::new(extraction.model.clone())?;
    let study = Study { application: &application, settings: &Settings::new(), machine, options: &options[0].predict };
    let mut trials = Vec::new();
    for size in sizes(&study, cpu)? {
        let settings = Settings::from([("n".to_owned(), size.into())]);
        let is_parallel = Study { settings: &settings, ..study }.predict()?.threads.is_some();
        for options in &options[..if is_parallel { options.len() } else { 1 }] {
            trials.push((size, Trial::new(extraction, &settings, machine, options)?));
        }
    }
    Ok(trials)
}

fn measure_all(kernels: &[Kernel], folder: &Path) -> Result<()> {
    calibrate(&Silent)?;
    let machine = Machine::load(&[HOST], &[], &Silent)?;
    let Machine::Hardware(host) = &machine else { return Err(Error::new("the host is not hardware")) };
    let cpu = host.cpu.as_ref().ok_or_else(|| Error::new("the host has no CPU"))?;
    let options = [1, cpu.cores].map(|threads| Options {
        predict: tremula::predict::Options { threads: Some(threads), ..Default::default() },
        budget: BUDGET,
        ..Options::default()
    });
    let sources = kernels.iter().map(|kernel| Input::new([&kernel.path]).sources()).collect::<Result<Vec<_>>>()?;
    let extractions = sources.iter().map(|sources| sources.extract()).collect::<Result<Vec<_>>>()?;
    let mut times: Vec<(&str, i64, Trial, Seconds)> = Vec::new();
    for (kernel, extraction) in kernels.iter().zip(&extractions) {
        eprintln!("measuring {}", kernel.name);
        for (size, trial) in trials(extraction, &machine, cpu, &options)? {
            let measurement = trial.run(&|| {})?.measurement;
            if let Some(mismatch) = measurement.mismatch {
                return Err(Error::new(format!("{}: {mismatch}", kernel.name)));
            }
            times.push((&kernel.name, size, trial, measurement.measured_seconds));
        }
    }
    for pass in 2..=PASSES {
        eprintln!("pass {pass} of {PASSES}");
        for (_, _, trial, least) in &mut times {
            *least = least.min(trial.time_again()?);
        }
    }
    let rows: String = times
        .iter()
        .map(|(kernel, size, trial, seconds)| format!("{kernel},{size},{},{:.4e}\n", trial.point.threads, seconds.0))
        .collect();
    files::write(&folder.join(MACHINE), host.to_yaml())?;
    files::write(&folder.join(MEASUREMENTS), format!("kernel,n,threads,seconds\n{rows}"))
}

pub fn summary(is_saved: bool) -> Result<Summary> {
    let (kernels, folder) = (kernels()?, in_checkout(FOLDER));
    if !is_saved {
        measure_all(&kernels, &folder)?;
    }
    let (machine, path) =
        (Machine::load(&[&folder.join(MACHINE).to_string_lossy()], &[], &Silent)?, folder.join(MEASUREMENTS));
    let rows = csv::Reader::from_path(&path).and_then(|reader| reader.into_deserialize().collect());
    let rows: Vec<(String, i64, u32, f64)> = rows.map_err(|cause| Error::io("read", &path, cause))?;
    let mut cases = Vec::new();
    for kernel in &kernels {
        let application = Input::new([&kernel.path]).application()?;
        for (_, size, threads, seconds) in rows.iter().filter(|row| row.0 == kernel.name) {
            let options = tremula::predict::Options { threads: Some(*threads), ..Default::default() };
            let prediction = tremula::predict::predict(
                &application,
                &Settings::from([("n".to_owned(), (*size).into())]),
                &machine,
                &options,
            )?;
            let point =
                Measurement { measured_seconds: Seconds(*seconds), ..Measurement::default() }.beside(prediction);
            cases.push(Case {
                kernel: kernel.name.clone(),
                setting: format!("n = {size}, {threads} thread{}", if *threads == 1 { "" } else { "s" }),
                group: if kernel.is_held_out { HELD_OUT } else { TUNED },
                part: Some(if *threads == 1 { "one thread" } else { "all threads" }),
                predicted: point.predicted_seconds.0,
                measured: *seconds,
                is_within_interval: point.is_within_interval,
                bound: point.bound,
            });
        }
    }
    Ok(Summary {
        title: "CPU time against timed runs".to_owned(),
        method: format!(
            "`cargo run --release --example accuracy` times the {} kernels of `models/suite` and `models/held-out` on the\nmachine in [machine.yaml](machine.yaml), with `-O3 -march=native -fopenmp`, on one thread and on all. The data takes half\nthe L2, up to a sixth of the last cache with `n` a power of two, and five times that cache; `n` is lowered where one call\nwould take over {LONGEST_CALL}. A time is the least of all calls in {PASSES} passes.",
            kernels.len()
        ),
        axes: ["measured time", "predicted time"],
        unit: "s",
        groups: [HELD_OUT, TUNED],
        cases,
    })
}

#[test]
fn saved_measurements_are_predicted_within_the_target() {
    let summary = summary(true).unwrap();
    assert!(summary.error(HELD_OUT, 0.5) <= 0.10 && summary.error(HELD_OUT, 0.9) <= 0.35);
}
