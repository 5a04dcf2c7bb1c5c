//! A measurement, and the prediction beside it. Field names are the JSON keys of a stored format.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::error::{Assumption, Result};
use crate::flow::{Application, Parameter, Settings};
use crate::machine::{Change, Machine};
use crate::predict::{self, Prediction, TransferFault};
use crate::sym::Number;
use crate::units::{Seconds, as_number, as_optional_number};

/// What the runs at one set of sizes gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    /// The values of the keys that vary.
    pub varied: IndexMap<String, f64>,
    /// Every parameter.
    pub parameters: Vec<Parameter>,
    /// The threads that it ran on.
    pub threads: u32,
    /// The least of the measured times of all that is modelled.
    #[serde(serialize_with = "as_number")]
    pub measured_seconds: Seconds,
    /// The least time of its transfers, by the timers of a device.
    #[serde(serialize_with = "as_optional_number")]
    pub measured_transfer_seconds: Option<Seconds>,
    /// How far the median lies above the least, as a share of it.
    pub spread: f64,
    /// How many times were measured.
    pub samples: usize,
    /// Whether the parallel program's results are those of the sequential one.
    pub results_match: bool,
    /// The first result that differs.
    pub mismatch: Option<String>,
    /// How many values were compared.
    pub values_compared: usize,
    /// The times of each region.
    pub regions: Vec<RegionPoint>,
}

/// Prediction and measurement of one region.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RegionPoint {
    /// The file that it is in.
    pub file: String,
    /// Its first line.
    pub line: u32,
    /// Its predicted time.
    #[serde(serialize_with = "as_number")]
    pub predicted_seconds: Seconds,
    /// The least of its measured times; on a device, that of its kernels.
    #[serde(serialize_with = "as_number")]
    pub measured_seconds: Seconds,
    /// What the prediction says limits it.
    pub bound: String,
}

/// Prediction and measurement at one set of sizes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    /// What was measured.
    #[serde(flatten)]
    pub measurement: Measurement,
    /// The predicted time of all that is modelled.
    #[serde(serialize_with = "as_number")]
    pub predicted_seconds: Seconds,
    /// The greater of the two times over the lesser, less 1; negative if the prediction is the lesser.
    pub error: f64,
    /// Whether the measurement lies within the prediction's interval.
    pub is_within_interval: Option<bool>,
    /// What the prediction says limits it.
    pub bound: String,
    /// Transfers that are missing or not needed.
    pub transfer_faults: Vec<TransferFault>,
    /// What the prediction rests on.
    pub assumptions: Vec<Assumption>,
    /// The whole prediction.
    #[serde(skip)]
    pub prediction: Prediction,
}

/// The greater of two times over the lesser, less 1, so that half and double are both 1 in size.
pub fn error(predicted: Seconds, measured: Seconds) -> f64 {
    let (predicted, measured) = (predicted.0.max(1e-12), measured.0.max(1e-12));
    if predicted >= measured { predicted / measured - 1.0 } else { 1.0 - measured / predicted }
}

impl Measurement {
    /// It beside `prediction`.
    pub fn beside(mut self, prediction: Prediction) -> Point {
        self.regions.retain_mut(|own| {
            let predicted =
                prediction.regions.iter().filter(|region| region.file == own.file && region.line == own.line);
            (own.predicted_seconds, own.bound) = (
                predicted.clone().map(|region| region.seconds).sum(),
                predicted.map(|region| region.bound.clone()).next().unwrap_or_default(),
            );
            !own.bound.is_empty()
        });
        Point {
            predicted_seconds: prediction.seconds,
            error: error(prediction.seconds, self.measured_seconds),
            is_within_interval: prediction
                .interval
                .map(|interval| (interval.low..=interval.high).contains(&self.measured_seconds)),
            bound: prediction.bound.clone(),
            transfer_faults: prediction.transfer_faults.clone(),
            assumptions: prediction.assumptions.clone(),
            measurement: self,
            prediction,
        }
    }

    /// It beside a new prediction for the sizes and threads that it ran with. `settings` gives what data decides.
    pub fn predicted_anew(
        self,
        application: &Application,
        settings: &Settings,
        machine: &Machine,
        options: &predict::Options,
    ) -> Result<Point> {
        let is_size = |name: &str| {
            application.parameter_called(name).is_ok_and(|own| {
                application.notes().iter().all(|note| note.open.as_ref().is_none_or(|(open, _)| open != own))
            })
        };
        let sizes = self.parameters.iter().filter(|parameter| is_size(&parameter.name));
        let sizes = sizes.filter_map(|parameter| Some((parameter.name.clone(), Number::from_f64(parameter.value?)?)));
        let keys = self.varied.iter().filter(|(key, _)| application.parameter_called(key).is_err());
        let changes: Vec<Change> =
            keys.map(|(key, value)| Change { key: key.clone(), value: value.to_string() }).collect();
        let options =
            predict::Options { threads: Some(self.threads).filter(|threads| *threads > 0), ..options.clone() };
        let prediction = predict::predict(
            application,
            &settings.clone().into_iter().chain(sizes).collect(),
            &machine.changed(&changes)?,
            &options,
        )?;
        Ok(self.beside(prediction))
    }
}
