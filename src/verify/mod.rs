//! Verification: builds and runs the program, checks its results and times it beside the prediction.
//!
//! This is the only part that runs the user's code.

mod build;
mod compare;
mod driver;
mod fortran;
mod instrument;
mod measure;
mod profile;

use serde::Serialize;

pub use compare::Tolerance;

use self::build::Harness;
pub use self::profile::{Profile, profile};
use crate::error::{Assumption, Error, Result};
use crate::extract::Extraction;
use crate::flow::{Application, Parameter, Settings};
use crate::machine::Machine;
use crate::predict::{self, Prediction};
use crate::units::{Seconds, as_number};

/// How the program is run.
#[derive(Clone, Debug)]
pub struct Options {
    /// Threads, compiler flags and the state of the caches, as for the prediction.
    pub predict: predict::Options,
    /// The program's arguments; `{n}` stands for the value of the parameter `n`.
    pub arguments: Vec<String>,
    /// After this long, one run of the program is stopped.
    pub time_limit: Seconds,
    /// About how long each point is measured for.
    pub budget: Seconds,
    /// How far results may differ.
    pub tolerance: Tolerance,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            predict: Default::default(),
            arguments: Vec::new(),
            time_limit: Seconds(120.0),
            budget: Seconds(0.5),
            tolerance: Tolerance::default(),
        }
    }
}

/// Prediction and measurement at one set of sizes. Field names are the JSON keys.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    /// The values of the keys that vary.
    pub varied: indexmap::IndexMap<String, f64>,
    /// Every parameter.
    pub parameters: Vec<Parameter>,
    /// The threads that it ran on.
    pub threads: u32,
    /// The predicted time of all that is modelled.
    #[serde(serialize_with = "as_number")]
    pub predicted_seconds: Seconds,
    /// The least of its measured times.
    #[serde(serialize_with = "as_number")]
    pub measured_seconds: Seconds,
    /// How far the median lies above that, as a share of it.
    pub spread: f64,
    /// How many times were measured.
    pub samples: usize,
    /// The greater of the two over the lesser, less 1; negative if the prediction is the lesser.
    pub error: f64,
    /// What the prediction says limits it.
    pub bound: String,
    /// Whether the parallel program's results are those of the sequential one.
    pub results_match: bool,
    /// The first result that differs.
    pub mismatch: Option<String>,
    /// How many values were compared.
    pub values_compared: usize,
    /// The same for each region.
    pub regions: Vec<RegionPoint>,
    /// What the prediction rests on.
    pub assumptions: Vec<Assumption>,
}

/// Prediction and measurement of one region.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RegionPoint {
    /// The file that it is in.
    pub file: String,
    /// Its first line.
    pub line: u32,
    /// Its predicted time.
    #[serde(serialize_with = "as_number")]
    pub predicted_seconds: Seconds,
    /// The least of its measured times.
    #[serde(serialize_with = "as_number")]
    pub measured_seconds: Seconds,
    /// What the prediction says limits it.
    pub bound: String,
}

/// The greater of two times over the lesser, less 1, so that half and double are both 1 in size.
pub fn error(predicted: Seconds, measured: Seconds) -> f64 {
    let (predicted, measured) = (predicted.0.max(1e-12), measured.0.max(1e-12));
    if predicted >= measured { predicted / measured - 1.0 } else { 1.0 - measured / predicted }
}

/// Predicts and measures the extracted program at `settings`. `tick` is called while it runs.
pub fn verify(
    extraction: &Extraction,
    settings: &Settings,
    machine: &Machine,
    options: &Options,
    tick: &dyn Fn(),
) -> Result<Point> {
    let application = Application::new(extraction.model.clone())?;
    let prediction: Prediction = predict::predict(&application, settings, machine, &options.predict)?;
    let threads = match machine {
        Machine::Hardware(hardware) if hardware.gpu.is_some() => {
            return Err(Error::new(format!(
                "`{}` is a GPU, and the program would be measured on this CPU",
                hardware.name
            ))
            .help("verify against `host`, or use `predict` for the GPU"));
        }
        _ => options.predict.threads.or(prediction.threads).unwrap_or(1),
    };
    let has_parallel_regions = prediction.regions.iter().any(|region| region.kind.is_parallel());
    let harness = Harness::new(extraction, &application, settings, has_parallel_regions, options)?;

    let parallel = harness.build(true)?;
    let comparison = if harness.has_parallel_regions() {
        let (expected, actual) = (
            measure::record(&harness, &harness.build(false)?, 1, tick)?,
            measure::record(&harness, &parallel, threads.max(2), tick)?,
        );
        compare::compare(
            &expected,
            &actual,
            &harness.regions,
            &options.tolerance,
            prediction.regions.iter().map(|region| region.flops).sum(),
        )?
    } else {
        Default::default()
    };
    let times = measure::time(&harness, &parallel, threads, tick)?;
    let regions = prediction.regions.iter().filter_map(|region| {
        let timers =
            harness.regions.iter().enumerate().filter(|(_, at)| *at.file == region.file && at.line == region.line);
        let measured_seconds = timers.map(|(place, _)| times.least(place + 1)).reduce(|a, b| a + b)?;
        Some(RegionPoint {
            file: region.file.clone(),
            line: region.line,
            predicted_seconds: region.seconds,
            measured_seconds,
            bound: region.bound.clone(),
        })
    });
    Ok(Point {
        varied: Default::default(),
        threads,
        predicted_seconds: prediction.seconds,
        measured_seconds: times.least(0),
        spread: times.spread(),
        samples: times.samples(),
        error: error(prediction.seconds, times.least(0)),
        results_match: comparison.mismatch.is_none(),
        mismatch: comparison.mismatch,
        values_compared: comparison.values,
        regions: regions.collect(),
        parameters: prediction.parameters,
        bound: prediction.bound,
        assumptions: prediction.assumptions,
    })
}
