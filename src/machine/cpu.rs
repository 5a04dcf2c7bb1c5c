//! What the CPU model needs to know of a processor. Cycles are core cycles, and rates are for one core.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Ceiling, Dram, Pattern, Summary};
use crate::units::{Bandwidth, Bytes, Cycles, Hertz, Seconds};

/// A multicore processor with its memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cpu {
    /// Cores of all sockets.
    pub cores: u32,
    /// The clock under load.
    pub clock: Hertz,
    /// The width of its vectors.
    pub vector: Bytes,
    /// The width that a compiler uses unless told otherwise, if that is less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preferred_vector: Option<Bytes>,
    /// Instructions per cycle.
    pub issue: f64,
    /// How many instructions can wait for their operands.
    pub window: f64,
    /// How many instructions can pass a load that has missed.
    #[serde(default = "typical_reorder")]
    pub reorder: f64,
    /// Floating addition.
    pub add: Operation,
    /// Floating multiplication.
    pub multiply: Operation,
    /// Fused multiply-add, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fma: Option<Operation>,
    /// The latency of a floating minimum or maximum, if not that of an addition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maximum: Option<Cycles>,
    /// Between independent shuffles of two vectors.
    #[serde(default = "one_cycle")]
    pub shuffle: Cycles,
    /// Floating instructions of any kind per cycle.
    pub floating_issue: f64,
    /// Division in double precision.
    pub divide: Operation,
    /// Division in single precision.
    pub divide_single: Operation,
    /// Square root in double precision.
    pub sqrt: Operation,
    /// Square root in single precision.
    pub sqrt_single: Operation,
    /// Integer division.
    pub divide_integer: Operation,
    /// Calls of the math library, by C name. Others cost as much as `exp`.
    pub functions: BTreeMap<String, Operation>,
    /// Scalar loads per cycle.
    pub loads: f64,
    /// Vector loads per cycle, at no particular alignment.
    pub vector_loads: f64,
    /// Scalar stores per cycle.
    pub stores: f64,
    /// Vector stores per cycle, at no particular alignment.
    pub vector_stores: f64,
    /// The same for loads and stores together, if they compete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vector_accesses: Option<f64>,
    /// How many misses to one set of the first cache can be under way.
    #[serde(default = "two")]
    pub misses_per_set: f64,
    /// Each of a run of stores that miss in one such set, if that costs more than loads do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crowded_store: Option<Cycles>,
    /// From a store to the use of a load of the same address.
    pub forwarding: Cycles,
    /// What a mispredicted branch costs.
    pub misprediction: Cycles,
    /// An atomic update of a line that the core holds.
    pub atomic: Cycles,
    /// The share of the shorter of core time and memory time that the longer does not hide.
    pub exposed: f64,
    /// The first cache level.
    pub l1: Cache,
    /// The second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2: Option<Cache>,
    /// The third.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l3: Option<Cache>,
    /// Address translation.
    pub tlb: Tlb,
    /// Main memory, for all cores together.
    pub dram: Dram,
    /// The NUMA domains among which the cores and that memory are divided.
    #[serde(default = "one")]
    pub domains: u32,
    /// The most that passes between memory and one instance of the last cache, in each direction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bus: Option<Bandwidth>,
    /// Main memory, as one core can use it.
    pub core_dram: CoreMemory,
    /// Starting and joining a parallel loop on one thread.
    pub fork: Seconds,
    /// What each doubling of the threads adds to that.
    pub fork_per_doubling: Seconds,
    /// Moving a written line from one core to another.
    pub core_to_core: Seconds,
    /// The first touch of a new page.
    pub page_fault: Seconds,
}

/// One kind of instruction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    /// Until its result can be used.
    pub latency: Cycles,
    /// Between independent ones.
    pub interval: Cycles,
}

/// One level of cache.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cache {
    /// Of one instance.
    pub size: Bytes,
    /// Its associativity.
    pub ways: u32,
    /// Its line.
    pub line: Bytes,
    /// How many cores share an instance.
    pub shared_by: u32,
    /// From a load to its use.
    pub latency: Cycles,
    /// Per line that a core streams from it.
    pub stream: Cycles,
    /// The least for each line that one instance serves to all its cores.
    #[serde(default)]
    pub together: Cycles,
    /// What a line that is written back to it adds.
    pub write: Cycles,
    /// The least for each line that is written back, which shows where all are.
    #[serde(default)]
    pub rewrite: Cycles,
    /// Per line that a core takes from it out of sequence, with others under way.
    pub scatter: Cycles,
    /// The share of its size at which half of the reuses miss.
    #[serde(default = "whole")]
    pub usable: f64,
    /// How gradually misses set in, as the standard deviation of the logarithm of the capacity; 0 is ideal LRU.
    #[serde(default)]
    pub spread: f64,
    /// The span of addresses within which a stride can crowd lines into few sets, if a hash makes that less than a way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub period: Option<Bytes>,
    /// Whether it holds only what the level above has evicted, so that their capacities add.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_victim: bool,
}

fn one() -> u32 {
    1
}

fn one_cycle() -> Cycles {
    Cycles(1.0)
}

/// As calibration finds on an AMD EPYC of family 26.
fn two() -> f64 {
    2.0
}

/// The reorder buffer of Intel's Skylake and AMD's Zen 2.
fn typical_reorder() -> f64 {
    224.0
}

/// As in Intel's Skylake and AMD's Zen 2 and 3.
fn typical_first_entries() -> u32 {
    64
}

fn whole() -> f64 {
    1.0
}

/// The last level of the translation cache.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tlb {
    /// The size of a page.
    pub page: Bytes,
    /// How many pages it holds.
    pub entries: u32,
    /// What a miss adds, with others under way.
    pub miss: Cycles,
    /// How many pages the first level holds. A miss there takes as long as `scatter` of the first cache.
    #[serde(default = "typical_first_entries")]
    pub first_entries: u32,
}

/// What one core alone gets from main memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CoreMemory {
    /// Reading one stream.
    pub one_stream: Bandwidth,
    /// Reading several at once.
    pub many_streams: Bandwidth,
    /// What a line that is written back adds.
    pub write: Seconds,
    /// The least for each line that is written back, which shows where all are.
    #[serde(default)]
    pub rewrite: Seconds,
    /// Per line out of sequence, with others under way.
    pub scatter: Seconds,
    /// What a loop's other vector loads add while it streams.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stall: Option<Stall>,
    /// What each step by which a prefetcher gets further ahead of a new stream costs.
    #[serde(default)]
    pub ramp: Seconds,
    /// The same in a loop that a recurrence keeps from running ahead by itself.
    #[serde(default)]
    pub ramp_in_chain: Seconds,
}

impl CoreMemory {
    /// Prefetchers need this many lines to pick up a stream.
    pub const LINES_TO_TRAIN: f64 = 2.0;

    /// The steps in a stream of `lines` lines. Each lasts longer than the last, so they grow with the square root.
    pub fn ramp_steps(lines: f64) -> f64 {
        (lines.sqrt() - Self::LINES_TO_TRAIN.sqrt()).max(0.0)
    }
}

/// Vector loads that hit the cache fill the core's queues, so that it asks for lines from memory later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stall {
    /// The delay over the time that those loads take.
    pub factor: f64,
    /// The greatest delay for one line.
    pub most: Seconds,
}

impl Stall {
    /// This many loads for each line delay nothing.
    pub const FREE_LOADS: f64 = 2.0;

    /// The delay to `lines` lines from loads that take `loads`.
    pub fn time(&self, loads: Seconds, lines: f64) -> Seconds {
        (loads.max(Seconds(0.0)) * self.factor).min(self.most * lines)
    }
}

impl Cpu {
    /// Its cache levels, nearest first.
    pub fn caches(&self) -> Vec<&Cache> {
        [Some(&self.l1), self.l2.as_ref(), self.l3.as_ref()].into_iter().flatten().collect()
    }

    /// Flops per second of all cores, on elements of `bytes`.
    pub fn peak_flops(&self, bytes: f64) -> f64 {
        let separate = (1.0 / self.add.interval.0 + 1.0 / self.multiply.interval.0).min(self.floating_issue);
        let per_cycle = self.fma.map_or(separate, |fma| 2.0 / fma.interval.0);
        f64::from(self.cores) * self.clock.0 * (self.vector.0 / bytes).max(1.0) * per_cycle
    }

    /// Every limit on a stream of reads by all cores, from the cores outwards.
    pub fn ceilings(&self) -> Vec<Ceiling> {
        let cores = f64::from(self.cores);
        let caches = ["L1", "L2", "L3"]
            .into_iter()
            .zip(self.caches())
            .map(|(name, cache)| (name, cache.line * self.clock * (cores / cache.stream.0)));
        let memory = [
            Some(("misses in flight", self.core_dram.many_streams * cores)),
            self.bus_bandwidth(cores).map(|bandwidth| ("memory bus", bandwidth)),
            Some(("DRAM", self.dram.sustained(Pattern::stream(self.l1.line)).bandwidth)),
        ];
        caches.chain(memory.into_iter().flatten()).map(|(name, bandwidth)| Ceiling { name, bandwidth }).collect()
    }

    /// Its last cache level.
    pub fn last_cache(&self) -> &Cache {
        self.l3.as_ref().or(self.l2.as_ref()).unwrap_or(&self.l1)
    }

    /// What the buses carry that `threads` neighbouring cores use.
    pub fn bus_bandwidth(&self, threads: f64) -> Option<Bandwidth> {
        self.bus.map(|bus| bus * (threads / f64::from(self.last_cache().shared_by)).ceil())
    }

    /// It with another memory behind the same controller.
    pub(super) fn with_dram(self, mut dram: Dram) -> Self {
        // Without timing, the latency holds the access as well as the way there.
        let access = if self.dram.timing.is_none() { dram.latency(0.0) - dram.latency } else { Seconds(0.0) };
        dram.latency = (self.dram.latency - access).max(Seconds(0.0));
        Self { core_dram: self.core_memory_with(&dram), dram, ..self }
    }

    /// A core keeps as many lines under way, so its bandwidth follows the latency of `dram`.
    pub(super) fn core_memory_with(&self, dram: &Dram) -> CoreMemory {
        let whole = |dram: &Dram| self.last_cache().latency / self.clock + dram.latency(0.0);
        let (slowing, own) = (whole(dram) / whole(&self.dram), self.core_dram);
        CoreMemory {
            one_stream: own.one_stream / slowing,
            many_streams: own.many_streams / slowing,
            scatter: own.scatter * slowing,
            rewrite: own.rewrite * slowing,
            ramp: own.ramp * slowing,
            ramp_in_chain: own.ramp_in_chain * slowing,
            ..own
        }
    }

    pub(super) fn summary(&self) -> Summary {
        let last = self.last_cache();
        Summary {
            cores: Some(self.cores),
            clock: Some(self.clock),
            peak_single: Some(self.peak_flops(4.0)),
            peak_double: Some(self.peak_flops(8.0)),
            peak_dram: self.dram.peak(),
            last_level_cache: Some(last.size * f64::from(self.cores.div_ceil(last.shared_by))),
        }
    }
}

/// The time of core work and memory traffic together, where `exposed` of the shorter shows when they are equal.
pub fn overlapped(core: Seconds, memory: Seconds, exposed: f64) -> Seconds {
    let (longer, shorter) = (core.max(memory), core.min(memory));
    if longer.0 > 0.0 { longer + shorter * (exposed * (shorter / longer)) } else { longer }
}

/// The normal distribution function, by its logistic approximation.
fn normal_below(deviations: f64) -> f64 {
    1.0 / (1.0 + (-1.702 * deviations).exp())
}

/// The share of reuses that miss an LRU cache of `ways` ways, when the data in between fills `load` times their sets.
/// Sets hold whole lines, so misses rise from none to all as the sets gain one line too many.
pub fn lru_miss_ratio(load: f64, ways: u32) -> f64 {
    let ways = f64::from(ways);
    let overfull_sets = ((load - 1.0) * ways).clamp(0.0, 1.0);
    if overfull_sets > 0.0 { (overfull_sets * (ways + 1.0) / (load * ways).min(ways + 1.0)).min(1.0) } else { 0.0 }
}

impl Cache {
    /// The share of reuses that miss when the data in between fills `load` times their sets.
    pub fn miss_ratio(&self, load: f64) -> f64 {
        match load / self.usable {
            load if self.spread == 0.0 => lru_miss_ratio(load, self.ways),
            load if load < (-3.0 * self.spread).exp() => 0.0,
            load => normal_below(load.ln() / self.spread),
        }
    }
}

impl Tlb {
    /// Its first level alone.
    pub fn first_level(self) -> Self {
        Self { entries: self.first_entries, ..self }
    }

    /// The share of reuses that miss when `pages` pages are touched in between; replacement is close to random.
    pub fn miss_ratio(&self, pages: f64) -> f64 {
        (1.0 - (f64::from(self.entries) / pages).powi(2)).max(0.0)
    }
}
