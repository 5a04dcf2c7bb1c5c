//! Verification: builds and runs the program, checks its results and times it beside the prediction.
//!
//! This is the only part that runs the user's code.

mod build;
mod bundle;
mod compare;
mod device;
mod driver;
mod fortran;
mod instrument;
mod measure;
mod point;
mod profile;
mod recipe;
mod roles;

use std::path::Path;

use self::build::Harness;
pub use self::bundle::{Bundle, MEASUREMENTS, read_measurements};
pub use self::compare::Tolerance;
pub use self::device::calibrate_device;
pub use self::point::{Measurement, Point, RegionPoint, error};
pub use self::profile::{Profile, profile};
use crate::error::{Error, Result};
use crate::extract::Extraction;
use crate::flow::{Application, Settings};
use crate::machine::Machine;
use crate::predict::{self, Prediction};
use crate::translate::Dialect;
use crate::units::Seconds;

/// How the program is run.
#[derive(Clone, Debug)]
pub struct Options {
    /// Threads, compiler flags and the state of the caches, as for the prediction.
    pub predict: predict::Options,
    /// What its regions run as on a device; `None` for OpenMP on the host.
    pub backend: Option<Dialect>,
    /// Which regions go to that device.
    pub kernels: Selection,
    /// The program's arguments; `{n}` stands for the value of the parameter `n`.
    pub arguments: Vec<String>,
    /// The command that starts each run, such as that of a scheduler.
    pub launcher: Vec<String>,
    /// After this long, one run of the program is stopped.
    pub time_limit: Seconds,
    /// About how long each point is measured for.
    pub budget: Seconds,
    /// How far results may differ.
    pub tolerance: Tolerance,
}

/// Some regions, each named by its line, by `FILE:LINE`, by its function, or as OpenARC's `FUNCTION_kernelN`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Selection {
    /// Every region.
    #[default]
    All,
    /// These.
    Only(Vec<String>),
    /// All others.
    Except(Vec<String>),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            predict: Default::default(),
            backend: None,
            kernels: Selection::All,
            arguments: Vec::new(),
            launcher: Vec::new(),
            time_limit: Seconds(120.0),
            budget: Seconds(0.5),
            tolerance: Tolerance::default(),
        }
    }
}

/// One point that is predicted, and ready to be measured here or elsewhere.
pub struct Trial<'a> {
    harness: Harness<'a>,
    prediction: Prediction,
    /// It has no times yet.
    pub point: Measurement,
}

impl<'a> Trial<'a> {
    /// Predicts the extracted program at `settings`.
    pub fn new(
        extraction: &'a Extraction,
        settings: &Settings,
        machine: &Machine,
        options: &'a Options,
    ) -> Result<Self> {
        let application = Application::new(extraction.model.clone())?;
        let prediction = predict::predict(&application, settings, machine, &options.predict)?;
        if let (Machine::Hardware(hardware), None) = (machine, options.backend)
            && hardware.gpu.is_some()
        {
            return Err(Error::new(format!(
                "`{}` is a GPU, and the program would be measured on this CPU",
                hardware.name
            ))
            .help("add --backend opencl or --backend cuda, or verify against `host`"));
        }
        let has_parallel_regions = prediction.regions.iter().any(|region| region.kind.is_parallel());
        let harness = Harness::new(extraction, &application, settings, has_parallel_regions, options)?;
        let regions = harness.regions.iter().map(|at| RegionPoint {
            file: at.file.to_string(),
            line: at.line,
            ..RegionPoint::default()
        });
        let point = Measurement {
            parameters: prediction.parameters.clone(),
            threads: options.predict.threads.or(prediction.threads).unwrap_or(1),
            regions: regions.collect(),
            ..Measurement::default()
        };
        Ok(Self { harness, prediction, point })
    }

    fn flops(&self) -> f64 {
        self.prediction.regions.iter().map(|region| region.flops).sum()
    }

    /// Builds, checks and times it. `tick` is called while it runs.
    pub fn run(&self, tick: &dyn Fn()) -> Result<Point> {
        let (harness, threads) = (&self.harness, self.point.threads);
        harness.check_memory()?;
        harness.build(true)?;
        let mut comparison = compare::Comparison::default();
        if harness.has_parallel_regions() {
            harness.build(false)?;
            measure::checks(harness, threads).iter().try_for_each(|run| run.start(harness, tick).map(drop))?;
            comparison =
                compare::compare(harness.folder.path(), &self.point.regions, &harness.options.tolerance, self.flops())?;
        }
        measure::checks(harness, threads).iter().for_each(|run| run.discard(harness));
        Ok(measure::time(harness, threads, tick)?.fill(self.point.clone(), comparison).beside(self.prediction.clone()))
    }

    /// After [`Self::run`], the least time of another round of the same program.
    pub fn time_again(&self) -> Result<Seconds> {
        let times = measure::time(&self.harness, self.point.threads, &|| {})?;
        Ok(times.fill(self.point.clone(), Default::default()).measured_seconds)
    }

    /// Adds it to the bundle in `folder`.
    pub fn add_to(mut self, bundle: &mut Bundle, folder: &Path) -> Result<()> {
        self.harness.is_portable = true;
        bundle.add(folder, &self.harness, self.point.clone(), self.flops())
    }
}
