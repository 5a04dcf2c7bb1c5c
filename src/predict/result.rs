//! What a prediction says. Field names are the JSON keys.

use indexmap::IndexMap;
use serde::Serialize;

use crate::error::Assumption;
use crate::flow::{Parameter, Placement};
use crate::units::{Seconds, as_number};

/// The time of a model on a machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Prediction {
    /// The model's name.
    pub model: String,
    /// The machine's name.
    pub machine: String,
    /// The parameters, with the values used.
    pub parameters: Vec<Parameter>,
    /// The CPU threads that parallel regions run on, if any do.
    pub threads: Option<u32>,
    /// Everything.
    #[serde(serialize_with = "as_number")]
    pub seconds: Seconds,
    /// Where a measurement falls about nine times in ten, if the machine's figures are right. `None` for a hand-written
    /// model, on an Aspen machine, or while a quantity that depends on data has no value.
    pub interval: Option<Interval>,
    /// The compute regions with their launches. Where directives mark regions, only those count.
    #[serde(serialize_with = "as_number")]
    pub kernel_seconds: Seconds,
    /// Transfers between host and device, whether or not they overlap other work.
    #[serde(serialize_with = "as_number")]
    pub transfer_seconds: Seconds,
    /// Messages between nodes.
    #[serde(serialize_with = "as_number")]
    pub message_seconds: Seconds,
    /// What limits the largest part of the time.
    pub bound: String,
    /// Bytes moved to the device.
    pub to_device_bytes: f64,
    /// Bytes moved from the device.
    pub from_device_bytes: f64,
    /// Bytes brought into each cache level of the main processor, by loads and by stores.
    pub fill_bytes: IndexMap<String, f64>,
    /// The energy, where the machine gives its power.
    pub joules: Option<f64>,
    /// The regions, in the order that they first run.
    pub regions: Vec<RegionTime>,
    /// The time of each kernel, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<super::CallProfile>,
    /// Transfers that are missing or not needed.
    pub transfer_faults: Vec<super::TransferFault>,
    /// What the figures rest on that the input does not settle.
    pub assumptions: Vec<Assumption>,
}

/// A range of times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The shortest.
    #[serde(rename = "low_seconds", serialize_with = "as_number")]
    pub low: Seconds,
    /// The longest.
    #[serde(rename = "high_seconds", serialize_with = "as_number")]
    pub high: Seconds,
}

/// Where a region runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Processor {
    /// On one or more CPU cores.
    Cpu,
    /// On the GPU.
    Gpu,
    /// On the chosen socket of an Aspen machine.
    Socket,
}

/// The time of one region, over all its runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RegionTime {
    /// The file that it is in.
    pub file: String,
    /// Its first line.
    pub line: u32,
    /// Its name, if it has one besides its line.
    pub label: Option<String>,
    /// How it was marked.
    pub kind: Placement,
    /// Where it runs.
    pub runs_on: Processor,
    /// How often it runs.
    pub runs: f64,
    /// Its time.
    #[serde(serialize_with = "as_number")]
    pub seconds: Seconds,
    /// What limits the largest part of that.
    pub bound: String,
    /// Its floating-point operations.
    pub flops: f64,
    /// Bytes brought into each cache level.
    pub fill_bytes: IndexMap<String, f64>,
    /// The time that each resource would take alone.
    pub resources: Vec<ResourceTime>,
    /// Its loops, each with the time of its own statements.
    pub loops: Vec<LoopTime>,
}

/// The load on one resource.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ResourceTime {
    /// Its name, as `bound` gives it.
    pub name: String,
    /// The bytes that it moves, if it moves any.
    pub bytes: Option<f64>,
    /// The time that it would take alone.
    #[serde(serialize_with = "as_number")]
    pub seconds: Seconds,
}

/// The time of the statements directly inside one loop.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoopTime {
    /// The file that it is in.
    pub file: String,
    /// Its first line.
    pub line: u32,
    /// Its trips in all.
    pub trips: f64,
    /// Its time.
    #[serde(serialize_with = "as_number")]
    pub seconds: Seconds,
    /// What limits it.
    pub bound: String,
    /// How it is executed, such as why it is not vectorised.
    pub notes: Vec<String>,
}

impl ResourceTime {
    pub(super) fn new(name: &str, seconds: Seconds) -> Self {
        Self { name: name.to_owned(), bytes: None, seconds }
    }

    pub(super) fn moving(name: &str, bytes: f64, seconds: Seconds) -> Self {
        Self { bytes: Some(bytes), ..Self::new(name, seconds) }
    }
}

/// The name under which the most time falls.
pub(super) fn heaviest<'a>(parts: impl IntoIterator<Item = (&'a str, Seconds)>) -> String {
    let mut totals: IndexMap<&str, Seconds> = IndexMap::new();
    parts.into_iter().for_each(|(name, seconds)| *totals.entry(name).or_default() += seconds);
    totals
        .into_iter()
        .rev()
        .filter(|(_, seconds)| seconds.0 > 0.0)
        .max_by(|a, b| a.1.0.total_cmp(&b.1.0))
        .map_or("nothing", |(name, _)| name)
        .to_owned()
}

/// The cost of the statements directly inside one loop, on any processor.
#[derive(Clone, Debug, Default)]
pub(super) struct Cost {
    pub seconds: Seconds,
    pub bound: String,
    pub resources: Vec<ResourceTime>,
    /// By cache level, nearest first.
    pub fills: Vec<f64>,
    pub notes: Vec<String>,
}

impl Cost {
    /// Adds work that nothing overlaps.
    pub fn add(&mut self, resource: ResourceTime) {
        if resource.seconds > self.seconds {
            self.bound.clone_from(&resource.name);
        }
        self.seconds += resource.seconds;
        self.resources.push(resource);
    }
}
