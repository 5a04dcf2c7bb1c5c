//! Ranks the ways to launch each region on a GPU.

use serde::Serialize;

use super::{Study, in_parallel};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::predict::{DEFAULT_BLOCK, Depth, Launch, Options, Order, Processor, RegionTime};
use crate::units::{Seconds, as_number};

/// The most threads that CUDA, HIP and OpenACC compilers allow in a block.
const LARGEST_BLOCK: u32 = 1024;
/// Fixed numbers of gangs that are tried, for each core.
const GANGS_PER_CORE: [u32; 3] = [2, 8, 32];

/// Times within this share of each other tie, and the more usual launch comes first.
const TIE: f64 = 0.005;

/// One way to launch a region.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RankedLaunch {
    /// Threads in a gang.
    pub vector_length: u32,
    /// The number of gangs; none for one gang for each `vector_length` trips.
    pub num_gangs: Option<u32>,
    /// Whether all its nested parallel loops get threads, or only the outermost.
    pub collapsed: bool,
    /// Whether neighbouring threads follow the outermost loop.
    pub swapped: bool,
    /// The region's time.
    #[serde(serialize_with = "as_number")]
    pub seconds: Seconds,
    /// What limits it.
    pub bound: String,
}

/// The launches of one region, the fastest first.
#[derive(Clone, Debug, PartialEq)]
pub struct LaunchRanking {
    /// The region as it is written.
    pub region: RegionTime,
    /// Of those that differ only in loops and take the same time, the plainest stands for all.
    pub launches: Vec<RankedLaunch>,
}

impl Study<'_> {
    /// A ranking for each offloaded region, the longest region first.
    pub fn launches(&self) -> Result<Vec<LaunchRanking>> {
        let gpu = if let Machine::Hardware(hardware) = self.machine { hardware.gpu.as_ref() } else { None };
        let gpu = gpu.ok_or_else(|| {
            Error::new(format!("`{}` has no GPU", self.machine.name())).help("name one, such as -m a100")
        })?;
        let blocks = std::iter::successors(Some(gpu.warp), |block| Some(2 * block))
            .take_while(|block| *block <= LARGEST_BLOCK.min(gpu.threads));
        let mut choices = Vec::new();
        for (depth, order) in
            [(Depth::All, Order::AsWritten), (Depth::All, Order::Swapped), (Depth::Outermost, Order::AsWritten)]
        {
            for gangs in [u32::MAX].into_iter().chain(GANGS_PER_CORE.map(|each| each.saturating_mul(gpu.cores))) {
                choices.extend(blocks.clone().map(|block| Launch {
                    block: Some(block),
                    blocks: Some(gangs),
                    depth,
                    order,
                    ..self.options.launch
                }));
            }
        }
        let predicted = |launch: &Launch| {
            Study { options: &Options { launch: *launch, ..self.options.clone() }, ..*self }.predict()
        };
        let predictions = in_parallel(&choices, predicted)?.into_iter().collect::<Result<Vec<_>>>()?;
        let mut rankings = Vec::new();
        for (place, region) in self
            .predict()?
            .regions
            .into_iter()
            .enumerate()
            .filter(|(_, region)| region.runs_on == Processor::Gpu && region.seconds.0 > 0.0)
        {
            let mut launches: Vec<RankedLaunch> = Vec::new();
            for (launch, prediction) in choices.iter().zip(&predictions) {
                let (RegionTime { seconds, bound, .. }, vector_length) =
                    (&prediction.regions[place], launch.block.unwrap_or_default());
                if !launches.iter().any(|other| other.vector_length == vector_length && other.seconds == *seconds) {
                    launches.push(RankedLaunch {
                        vector_length,
                        num_gangs: launch.blocks.filter(|gangs| *gangs < u32::MAX),
                        collapsed: launch.depth == Depth::All,
                        swapped: launch.order == Order::Swapped,
                        seconds: *seconds,
                        bound: bound.clone(),
                    });
                }
            }
            let best = launches.iter().map(|launch| launch.seconds).fold(Seconds(f64::INFINITY), Seconds::min);
            launches.sort_by_key(|launch| {
                let is_plain = launch.collapsed && !launch.swapped && launch.num_gangs.is_none();
                (
                    ((launch.seconds / best).ln() / TIE) as i64,
                    !is_plain,
                    launch.vector_length.ilog2().abs_diff(DEFAULT_BLOCK.ilog2()),
                )
            });
            rankings.push(LaunchRanking { region, launches });
        }
        rankings.sort_by(|a, b| b.region.seconds.0.total_cmp(&a.region.seconds.0));
        if rankings.is_empty() {
            return Err(Error::new("no region runs on the GPU").help("mark loops with OpenACC or OpenMP `target`"));
        }
        Ok(rankings)
    }
}
