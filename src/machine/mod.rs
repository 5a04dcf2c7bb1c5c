//! Machines: one typed hardware description, and the ways to get one.
//!
//! [`Hardware`] is a stored format; `docs/machines.md` describes each key.

mod aspen;
pub mod calibrate;
mod combine;
mod cpu;
mod dram;
mod export;
mod file;
mod gpu;
mod import;
mod plausibility;
mod settings;
mod shipped;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use aspen::{AspenMachine, Server};
pub use cpu::{Cache, CoreMemory, Cpu, Operation, Stall, Tlb, lru_miss_ratio, overlapped};
pub use dram::{Dram, Limit, Pattern, Timing};
pub(crate) use file::SHARES;
pub use gpu::{Ceiling, Gpu, GpuCache, Interconnect, SharedCache, Unit};
pub use import::Derivation;
pub use settings::Change;
pub use shipped::shipped_names;

use crate::error::{Error, Result};
use crate::units::{Bandwidth, Bytes, Hertz, Seconds, Watts};

/// The name of the machine that the tool runs on.
pub const HOST: &str = "host";

/// Whatever can price a model.
#[derive(Clone, Debug)]
pub enum Machine {
    /// A description of processors and memory.
    Hardware(Box<Hardware>),
    /// A machine model in Aspen, which prices blocks by its own formulas.
    Aspen(AspenMachine),
}

/// A CPU, a GPU, or a node with both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hardware {
    /// The version of the file format.
    pub format: u32,
    /// What results call it.
    pub name: String,
    /// A line about what it is.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Where its figures come from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The figures that its source did not give, and what was taken for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// Its processor. A GPU alone gets a default one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Cpu>,
    /// Its accelerator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<Gpu>,
    /// What joins the two. A GPU without one gets a default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
    /// What joins it to other nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Link>,
    /// What it draws under load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<Watts>,
    /// What it costs, in any one currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<f64>,
    /// Whether `cpu` only stands in for the host of a GPU, so that every parallel region is offloaded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub offloads_all: bool,
    /// Which part of `cpu` its source did not give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assumed: Option<Assumed>,
    /// How an importer arrived at its figures. Not stored.
    #[serde(skip)]
    pub derivations: Vec<Derivation>,
}

/// A part of a CPU that takes default figures, and so has no headline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assumed {
    /// All but its memory.
    Processor,
    /// The width of its vectors.
    Arithmetic,
}

/// A path between memories.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// Sustained, in one direction.
    pub bandwidth: Bandwidth,
    /// The time of an empty transfer.
    pub latency: Seconds,
}

/// The headline figures of the main processor: the GPU if there is one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// CPU cores or streaming multiprocessors.
    pub cores: Option<u32>,
    /// Their clock, or that of a memory on its own.
    pub clock: Option<Hertz>,
    /// Single-precision flops per second.
    pub peak_single: Option<f64>,
    /// Double-precision flops per second.
    pub peak_double: Option<f64>,
    /// What the DRAM's interface allows.
    pub peak_dram: Option<Bandwidth>,
    /// The last cache level, all instances together.
    pub last_level_cache: Option<Bytes>,
}

impl Link {
    /// The time of `count` transfers of `bytes` in all.
    pub fn time(&self, count: f64, bytes: Bytes) -> Seconds {
        self.latency * count + bytes / self.bandwidth
    }
}

impl Machine {
    /// The machine that the user names, with `changes` applied: `host`, a shipped one or a file. Several make up one
    /// machine, and so does a name such as `epyc-9654+a100`.
    pub fn load(names: &[&str], changes: &[Change], progress: &dyn calibrate::Progress) -> Result<Self> {
        let is_aspen =
            |name: &&str| Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("aspen"));
        let names: Vec<&str> = names
            .iter()
            .flat_map(|name| if Path::new(name).exists() { vec![*name] } else { name.split('+').collect() })
            .collect();
        match (names.iter().any(is_aspen), &names[..], changes.first()) {
            (false, ..) => {}
            (_, [name], None) => return AspenMachine::read(Path::new(name)).map(Self::Aspen),
            (_, [_], Some(change)) => {
                return Err(
                    Error::new(format!("an Aspen machine has no key `{}`", change.key)).help("set its params with -p")
                );
            }
            _ => return Err(Error::new("an Aspen machine cannot be combined with another").help("name it alone")),
        }
        let is_named = |name: &str| name == HOST || shipped_names().any(|known| known.eq_ignore_ascii_case(name));
        let (mut parts, mut changes) = (Vec::new(), changes.to_vec());
        for group in names.chunk_by(|a, b| !is_named(a) && !is_named(b)) {
            match group {
                [HOST] => parts.push(calibrate::host(progress)?),
                [name] if is_named(name) => parts.push(shipped::load(&name.to_lowercase())?),
                [name] if !Path::new(name).exists() && !name.contains(['/', '.']) => {
                    return Err(Error::unknown("machine", name, shipped_names().chain([HOST])));
                }
                _ => parts.extend(import::read(
                    &group.iter().map(Path::new).collect::<Vec<_>>(),
                    &mut changes,
                    progress,
                )?),
            }
        }
        let mut hardware = parts.into_iter().reduce(Hardware::with).ok_or_else(|| Error::new("no machine is named"))?;
        hardware.complete()?;
        Self::Hardware(Box::new(hardware)).changed(&changes)
    }

    /// It with `changes` made.
    pub fn changed(&self, changes: &[Change]) -> Result<Self> {
        match self {
            Self::Hardware(hardware) if !changes.is_empty() => Ok(Self::Hardware(Box::new(hardware.changed(changes)?))),
            other => Ok(other.clone()),
        }
    }

    /// Its host alone, which then runs the regions that it would offload.
    pub fn without_gpu(&self) -> Result<Self> {
        match self {
            Self::Hardware(node) if node.gpu.is_some() => {
                let name = format!("the CPU of {}", node.name);
                Ok(Self::Hardware(Box::new(Hardware {
                    name,
                    gpu: None,
                    link: None,
                    offloads_all: false,
                    ..(**node).clone()
                })))
            }
            _ => Err(Error::new(format!("`{}` has no GPU to offload to", self.name()))
                .help("name a node, such as -m epyc-9654+a100")),
        }
    }

    /// What results call it.
    pub fn name(&self) -> &str {
        match self {
            Self::Hardware(hardware) => &hardware.name,
            Self::Aspen(machine) => machine.name(),
        }
    }
}

impl Hardware {
    /// Gives a GPU the host and the link that it lacks, and says so.
    fn complete(&mut self) -> Result<()> {
        if self.gpu.is_some() && (self.cpu.is_none() || self.link.is_none()) {
            let default = shipped::default_host()?;
            if self.cpu.is_none() {
                self.assumptions.push(format!(
                    "code outside parallel regions runs on a default host: {}; change it with --set cpu.KEY=VALUE",
                    default.description
                ));
                (self.cpu, self.offloads_all) = (default.cpu, true);
            }
            if let (None, Some(link)) = (self.link, default.link) {
                self.assumptions.push(format!(
                    "transfers cross a default link of {} and {}; change it with --set link.bandwidth=VALUE",
                    link.bandwidth, link.latency
                ));
                self.link = Some(link);
            }
        }
        Ok(())
    }

    /// The memory of its main processor, and the bytes of one request to it.
    pub fn main_memory(&self) -> Option<(&Dram, Bytes)> {
        self.gpu.as_ref().map(|gpu| (&gpu.dram, gpu.request())).or(self.cpu.as_ref().map(|cpu| {
            // A memory on its own is asked for whole bursts.
            let burst = cpu.dram.atom.filter(|_| self.assumed == Some(Assumed::Processor));
            (&cpu.dram, burst.unwrap_or(cpu.l1.line))
        }))
    }

    /// Every limit on a stream of reads by all cores of its main processor, from the cores outwards.
    pub fn ceilings(&self) -> Vec<Ceiling> {
        if let Some((dram, request)) = self.main_memory().filter(|_| self.assumed == Some(Assumed::Processor)) {
            return vec![Ceiling { name: "DRAM", bandwidth: dram.sustained(Pattern::stream(request)).bandwidth }];
        }
        self.gpu.as_ref().map(Gpu::ceilings).or(self.cpu.as_ref().map(Cpu::ceilings)).unwrap_or_default()
    }

    /// Its headline figures.
    pub fn summary(&self) -> Summary {
        let own = self.cpu.as_ref().map(Cpu::summary).unwrap_or_default();
        match (&self.gpu, self.assumed) {
            (Some(gpu), _) => gpu.summary(),
            (None, Some(Assumed::Processor)) => Summary {
                clock: self.cpu.as_ref().and_then(|cpu| cpu.dram.clock),
                peak_dram: own.peak_dram,
                ..Summary::default()
            },
            (None, Some(Assumed::Arithmetic)) => Summary { peak_single: None, peak_double: None, ..own },
            (None, None) => own,
        }
    }
}
