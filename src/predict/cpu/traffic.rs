//! The time that a loop's misses take at each level of a CPU's memory.

use super::core::Work;
use super::misses::{self, Misses};
use super::threads::Team;
use crate::machine::{Cache, CoreMemory, Cpu, Pattern, Stall, overlapped};
use crate::predict::ResourceTime;
use crate::predict::nest::{Access, AccessId, LoopId, Program};
use crate::units::{Bytes, Cycles, Seconds};

/// The number of streams at which a core's bandwidth is calibrated as `many_streams`.
const MANY_STREAMS: f64 = 4.0;

pub(super) struct Traffic<'a> {
    program: &'a Program,
    cpu: &'a Cpu,
    teams: &'a [Team],
    misses: Vec<Misses>,
    /// The loop that touches each array first.
    first_homes: Vec<Option<LoopId>>,
    /// Of each cache, and then of memory.
    latencies: Vec<Cycles>,
}

/// The traffic of one loop's own statements.
pub(super) struct LoopTraffic {
    pub seconds: Seconds,
    pub page_faults: Seconds,
    /// The wait for memory that its vector loads add.
    pub stalls: Seconds,
    /// The wait at the start of its streams, of which several start together.
    pub ramps: Seconds,
    pub resources: Vec<ResourceTime>,
    pub fills: Vec<f64>,
}

pub(super) fn level_name(cpu: &Cpu, level: usize) -> String {
    if level < cpu.caches().len() { format!("L{}", level + 1) } else { "DRAM".to_owned() }
}

impl<'a> Traffic<'a> {
    pub fn new(program: &'a Program, cpu: &'a Cpu, teams: &'a [Team], is_offloaded: &[bool], cold: bool) -> Self {
        let mut first_homes = vec![None; program.arrays.len()];
        program.accesses.iter().rev().for_each(|access| first_homes[access.array] = Some(access.home));
        let from_dram = cpu.last_cache().latency + cpu.dram.latency(0.0) * cpu.clock;
        let latencies = cpu.caches().iter().map(|cache| cache.latency).chain([from_dram]).collect();
        Self {
            program,
            cpu,
            teams,
            misses: misses::of_accesses(program, cpu, teams, is_offloaded, cold),
            first_homes,
            latencies,
        }
    }

    /// The lines that one run of an access brings into the first cache.
    pub fn misses_per_run(&self, id: AccessId) -> f64 {
        self.misses[id].read[0] / self.program.accesses[id].runs
    }

    /// The mean cycles from the address of a load to its value, where nothing can fetch it early.
    pub fn latency(&self, id: AccessId) -> Cycles {
        let (latencies, runs) = (&self.latencies, self.program.accesses[id].runs);
        let steps = self.misses[id]
            .read
            .iter()
            .zip(latencies.windows(2))
            .map(|(lines, pair)| (pair[1] - pair[0]) * (lines / runs).min(1.0));
        latencies[0] + steps.sum()
    }

    /// The cycles of the lines that an access takes from `level` or writes to it, where its stride crowds them into few sets.
    fn crowded(&self, access: &Access, level: usize, (read, written): (f64, f64), work: &Work) -> Cycles {
        let (cpu, first, nest) = (self.cpu, &self.cpu.l1, &self.program.loops[access.home]);
        let (way, stride) = (first.size.0 / f64::from(first.ways), access.stride(access.home).abs());
        let common = num_integer::gcd(stride as u64, way as u64) as f64;
        if access.is_random || stride == 0.0 || common <= first.line.0 {
            return Cycles(0.0);
        }
        // Where the core runs several short entries ahead, their loads of one line make one miss.
        let returns = nest.parent.is_some_and(|parent| access.stride(parent).abs() < first.line.0);
        let unmerged = if returns { (work.instructions / nest.entries / cpu.reorder).min(1.0) } else { 1.0 };
        let loads = self.latencies[level] * (read * unmerged / cpu.misses_per_set.min(first.ways.into()));
        loads.max(cpu.crowded_store.unwrap_or_default() * written) * (common / way)
    }

    /// The sum of `amount` over the accesses directly in loop `id`.
    fn total(&self, id: LoopId, amount: impl Fn(&Misses) -> f64) -> f64 {
        self.own(id).fold(0.0, |sum, (_, misses)| sum + amount(misses))
    }

    fn own(&self, id: LoopId) -> impl Iterator<Item = (&Access, &Misses)> {
        self.program.loops[id].accesses().map(|access| (&self.program.accesses[access], &self.misses[access]))
    }

    /// The time of the lines that `level` serves to loop `id`: on its busiest core alone, and under every limit.
    fn level_time(&self, id: LoopId, level: usize, work: &Work) -> (Seconds, Seconds) {
        let (cpu, team, caches) = (self.cpu, &self.teams[id], self.cpu.caches());
        let served = |misses: &[f64]| match misses.get(level) {
            Some(missed) => misses[level - 1] * misses::lines_per_request(&caches, level) - missed,
            None => misses[level - 1],
        };
        // The system has just zeroed a new page, so its lines are near.
        let read = |misses: &Misses| {
            served(&misses.read) + misses.fresh_lines * (f64::from(level == 1) - f64::from(level == caches.len()))
        };
        let apart = self.total(id, |misses| read(misses) * misses.scattered());
        let (streamed, written) = (self.total(id, read) - apart, self.total(id, |misses| served(&misses.written)));
        let (line, memory) = (caches[level - 1].line, &cpu.core_dram);
        let (on_core, shared) = match caches.get(level) {
            Some(cache) => {
                let cycles = cache.stream * streamed + cache.scatter * apart + cache.write * written;
                let instances = (team.threads / f64::from(cache.shared_by)).ceil();
                (
                    cycles.max(cache.rewrite * written) / cpu.clock,
                    cache.together * ((streamed + apart) / instances) / cpu.clock,
                )
            }
            None => {
                let widest = self.own(id).map(|(_, misses)| read(misses)).fold(f64::MIN_POSITIVE, f64::max);
                let alone = (MANY_STREAMS / ((streamed + apart) / widest).clamp(1.0, MANY_STREAMS) - 1.0)
                    / (MANY_STREAMS - 1.0);
                let per_line = line / memory.many_streams * (1.0 - alone) + line / memory.one_stream * alone;
                let on_core = per_line * streamed + memory.scatter * apart + memory.write * written;
                let on_bus = cpu
                    .bus_bandwidth(team.threads)
                    .map_or(Seconds(0.0), |bus| line * (streamed + apart).max(written) / bus);
                let crowded: f64 = self
                    .own(id)
                    .map(|(access, misses)| read(misses) * f64::from(cpu.domains) / self.domains_of(access))
                    .sum();
                let crowding = (crowded / (streamed + apart)).max(1.0).min(cpu.domains.into());
                (
                    on_core.max(memory.rewrite * written),
                    on_bus.max(self.shared_dram_time(line, streamed, apart, written) * crowding),
                )
            }
        };
        // Lines that no prefetcher brings overlap only as far as the core runs ahead, and as their sets allow.
        let ahead = self.latencies[level] * apart.min(work.instructions / cpu.reorder);
        let in_sets: Cycles = self
            .own(id)
            .map(|(access, misses)| self.crowded(access, level, (read(misses), served(&misses.written)), work))
            .sum();
        (on_core * team.share, shared.max(on_core.max(ahead.max(in_sets) / cpu.clock) * team.share))
    }

    /// The traffic of loop `id`, whose core has `work` to do.
    pub fn of_loop(&self, id: LoopId, work: &Work) -> LoopTraffic {
        let (cpu, share, caches) = (self.cpu, self.teams[id].share, self.cpu.caches());
        let (mut resources, mut seconds, mut from_memory) = (Vec::new(), Seconds(0.0), Seconds(0.0));
        for (above, cache) in caches.iter().enumerate() {
            let (on_core, time) = self.level_time(id, above + 1, work);
            let crossing = self.total(id, |misses| misses.read[above] + misses.written[above]);
            resources.push(ResourceTime::moving(&level_name(cpu, above + 1), crossing * cache.line.0, time));
            (seconds, from_memory) = (seconds + time, on_core);
        }
        // A stream's own page misses are part of its calibrated bandwidth.
        let walks = cpu.tlb.miss * self.total(id, |misses| misses.pages * misses.scattered()) * share / cpu.clock;
        let near = cpu.l1.scatter * self.total(id, |misses| misses.near_pages * misses.scattered()) * share / cpu.clock;
        resources.extend([ResourceTime::new("TLB", walks), ResourceTime::new("first-level TLB", near)]);

        let streamed = self.total(id, |misses| misses.read[caches.len() - 1] * (1.0 - misses.scattered()));
        // The loads that bring those lines are part of the stream's own time, and other waits hide the rest.
        let others = (work.vector_loads - cpu.l1.stream * (Stall::FREE_LOADS * streamed)) / cpu.clock;
        let stalls = cpu.core_dram.stall.map_or(Seconds(0.0), |stall| stall.time(others, streamed) * share);
        let ramp_steps = self.own(id).filter(|(_, misses)| misses.stream_length.is_finite()).map(|(_, misses)| {
            let streams = (misses.read[caches.len() - 1] - misses.fresh_lines) / misses.stream_length;
            streams * CoreMemory::ramp_steps(misses.stream_length)
        });
        let step = if work.waits_for_chain { cpu.core_dram.ramp_in_chain } else { cpu.core_dram.ramp };
        let filled = |(level, cache): (usize, &&Cache)| self.total(id, |misses| misses.read[level]) * cache.line.0;
        LoopTraffic {
            seconds: overlapped(seconds + walks, near, cpu.exposed),
            stalls: (stalls - (seconds - from_memory)).max(Seconds(0.0)),
            ramps: step * ramp_steps.fold(0.0, f64::max) * share,
            page_faults: cpu.page_fault * self.total(id, |misses| misses.fresh_pages) * share,
            resources,
            fills: caches.iter().enumerate().map(filled).collect(),
        }
    }

    /// The NUMA domains that hold an access's array: those of the threads that touch it first. Threads fill one domain
    /// after another, and a caller is taken to have placed its arrays as they are used.
    fn domains_of(&self, access: &Access) -> f64 {
        let first = self.first_homes[access.array]
            .filter(|_| self.program.arrays[access.array].is_fresh)
            .unwrap_or(access.home);
        (self.teams[first].threads * f64::from(self.cpu.domains) / f64::from(self.cpu.cores)).ceil()
    }

    /// What a reader should know of where the arrays of loop `id` lie.
    pub fn placement(&self, id: LoopId) -> Option<String> {
        let used = (self.teams[id].threads * f64::from(self.cpu.domains) / f64::from(self.cpu.cores)).ceil();
        let access = self.program.loops[id]
            .accesses()
            .map(|access| &self.program.accesses[access])
            .find(|access| self.domains_of(access) < used)?;
        let name = &self.program.arrays[access.array].name;
        Some(format!(
            "`{name}` lies in {} of {} NUMA domains, where it was first touched",
            self.domains_of(access),
            self.cpu.domains
        ))
    }

    /// The time that all threads' lines keep the memory itself busy.
    fn shared_dram_time(&self, line: Bytes, streamed: f64, scattered: f64, written: f64) -> Seconds {
        let (dram, lines) = (&self.cpu.dram, (streamed + scattered + written).max(f64::MIN_POSITIVE));
        let rate = |pattern: Pattern| dram.sustained(Pattern { written: written / lines, ..pattern }).bandwidth;
        line * (streamed + written) / rate(Pattern::stream(line)) + line * scattered / rate(Pattern::random(line))
    }
}
