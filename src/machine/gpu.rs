//! What the GPU model needs to know of a device. A core is a streaming multiprocessor; cycles are its cycles.

use serde::{Deserialize, Serialize};

use super::{Dram, Pattern, Summary};
use crate::units::{Bandwidth, Bytes, Cycles, Hertz, Seconds};

/// A GPU with its memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    /// Streaming multiprocessors or compute units.
    pub cores: u32,
    /// Their clock.
    pub clock: Hertz,
    /// Threads in a warp.
    pub warp: u32,
    /// Threads that a core holds.
    pub threads: u32,
    /// Blocks that a core holds.
    pub blocks: u32,
    /// 32-bit registers of a core.
    pub registers: u32,
    /// Shared memory of a core.
    pub shared_memory: Bytes,
    /// Warp instructions that a core issues per cycle.
    pub issue: f64,
    /// From the end of an instruction's latency to the issue of one that needs its result.
    pub dependent_issue: Cycles,
    /// Multiply-add in single precision.
    pub single: Unit,
    /// Multiply-add in double precision.
    pub double: Unit,
    /// Integer arithmetic, if it has units of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integer: Option<Unit>,
    /// Special functions.
    pub special: Unit,
    /// Division in single precision, on the special units.
    pub divide_single: Unit,
    /// Division in double precision.
    pub divide: Unit,
    /// Integer division, on the special units.
    pub divide_integer: Unit,
    /// The first cache level, unless global accesses skip it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l1: Option<GpuCache>,
    /// The second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2: Option<SharedCache>,
    /// What joins the cores to the memory partitions.
    pub interconnect: Interconnect,
    /// Its memory.
    pub dram: Dram,
    /// Core cycles that a miss of the last cache spends in the memory controller.
    pub controller: Cycles,
    /// The time of an empty kernel.
    pub launch: Seconds,
    /// Core cycles before the first block starts.
    pub launch_cycles: Cycles,
    /// What each block adds to that.
    pub block_launch: Cycles,
    /// From the end of a block until the next has started in its place.
    #[serde(default)]
    pub block_turnover: Cycles,
    /// Whether a block ends only once its stores have been answered.
    #[serde(default)]
    pub waits_for_stores: bool,
    /// How many trips of a loop have their loads in flight together; with 1, even one trip's keep their order.
    pub overlapped_trips: u32,
    /// Whether a kernel's time includes writing back what it leaves in the cache.
    pub flushes: bool,
}

/// One kind of execution unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    /// Warp instructions per cycle of a core.
    pub rate: f64,
    /// Until a result can be used.
    pub latency: Cycles,
}

/// The cache of one core.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuCache {
    /// Its size when shared memory takes none of it.
    pub size: Bytes,
    /// Its associativity.
    pub ways: u32,
    /// Its line.
    pub line: Bytes,
    /// What a miss fetches.
    pub sector: Bytes,
    /// What it delivers per cycle.
    pub width: Bytes,
    /// From a load to its use.
    pub latency: Cycles,
    /// How many misses it can have under way.
    pub misses: u32,
    /// If given, it serves a sector from each of this many banks a cycle, and otherwise one line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub banks: Option<u32>,
    /// Whether the low bits of an address choose its set, without a hash.
    #[serde(default)]
    pub is_linear: bool,
}

/// The cache that all cores share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedCache {
    /// Of all slices together.
    pub size: Bytes,
    /// Its associativity.
    pub ways: u32,
    /// Its line.
    pub line: Bytes,
    /// What a miss fetches.
    pub sector: Bytes,
    /// What a slice delivers per cycle of its own clock.
    pub width: Bytes,
    /// That clock.
    pub clock: Hertz,
    /// Whether global memory is cached, and not only textures.
    pub caches_global: bool,
    /// Whether a write that misses reads its sector first.
    pub fetches_on_write: bool,
}

/// The network between cores and memory partitions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interconnect {
    /// Its clock.
    pub clock: Hertz,
    /// The data that a port moves per cycle, in each direction.
    pub width: Bytes,
    /// Cores that share a port.
    pub cores_per_port: u32,
    /// Ports, and slices of the shared cache, for each DRAM channel.
    pub slices_per_channel: u32,
    /// Core cycles that a miss of the first cache adds until the shared cache answers.
    pub latency: Cycles,
    /// Addresses go round the channels in pieces of this size, unless they are hashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interleave: Option<Bytes>,
    /// Whether a packet that waits for its port holds up those behind it.
    #[serde(default)]
    pub blocks_in_line: bool,
}

/// One limit on the path from the cores to memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Ceiling {
    /// What imposes it.
    pub name: &'static str,
    /// The most that can pass.
    pub bandwidth: Bandwidth,
}

/// What a warp's access is split into where no cache says otherwise.
const UNCACHED_REQUEST: Bytes = Bytes(128.0);

impl Gpu {
    /// The shared cache, if global accesses use it.
    pub fn global_cache(&self) -> Option<&SharedCache> {
        self.l2.as_ref().filter(|cache| cache.caches_global)
    }

    /// The bytes of one request to DRAM.
    pub fn request(&self) -> Bytes {
        self.global_cache().map_or(UNCACHED_REQUEST, |cache| cache.sector)
    }

    /// The bytes that a load which misses every cache brings in.
    pub fn fetch(&self) -> Bytes {
        self.l1.as_ref().map_or(self.request(), |cache| cache.sector.max(self.request()))
    }

    /// Memory partitions on the interconnect.
    pub fn slices(&self) -> f64 {
        f64::from(self.dram.channels.unwrap_or(1)) * f64::from(self.interconnect.slices_per_channel)
    }

    /// What the interconnect carries in each direction while `cores` cores are busy.
    pub fn network_bandwidth(&self, cores: f64) -> Bandwidth {
        let network = &self.interconnect;
        let ports = (cores / f64::from(network.cores_per_port)).max(1.0);
        (network.width * network.clock * ports.min(self.slices())).min(self.request() * self.clock * ports)
    }

    /// What it sustains between `cores` cores and `slices` partitions. Packets that block each other in line lose what
    /// Karol, Hluchyj and Morgan found for input queues (IEEE Transactions on Communications, 1987).
    pub fn network_throughput(&self, cores: f64, slices: f64) -> Bandwidth {
        let network = &self.interconnect;
        let ports = (cores / f64::from(network.cores_per_port)).max(1.0);
        let passing = if network.blocks_in_line { ports + slices - ports.hypot(slices) } else { ports.min(slices) };
        (network.width * network.clock * passing.max(1.0)).min(self.network_bandwidth(cores))
    }

    /// What all slices of the shared cache deliver.
    pub fn cache_bandwidth(&self) -> Option<Bandwidth> {
        self.global_cache().map(|cache| cache.width.min(cache.sector) * cache.clock * self.slices())
    }

    /// Every limit on a stream of reads from memory, from the cores outwards.
    pub fn ceilings(&self) -> Vec<Ceiling> {
        let cores = f64::from(self.cores);
        let rates = [
            ("L1", self.l1.as_ref().map(|cache| cache.width * self.clock * cores)),
            ("interconnect", Some(self.network_bandwidth(cores))),
            ("L2", self.cache_bandwidth()),
            ("DRAM", Some(self.dram.sustained(Pattern::stream(self.request())).bandwidth)),
        ];
        rates.into_iter().filter_map(|(name, bandwidth)| Some(Ceiling { name, bandwidth: bandwidth? })).collect()
    }

    /// Flops per second of all cores on `unit`.
    pub fn peak_flops(&self, unit: &Unit) -> f64 {
        f64::from(self.cores) * self.clock.0 * f64::from(self.warp) * 2.0 * unit.rate
    }

    pub(super) fn summary(&self) -> Summary {
        Summary {
            cores: Some(self.cores),
            clock: Some(self.clock),
            peak_single: Some(self.peak_flops(&self.single)),
            peak_double: Some(self.peak_flops(&self.double)),
            peak_dram: self.dram.peak(),
            last_level_cache: self.l2.as_ref().map(|cache| cache.size),
        }
    }
}
