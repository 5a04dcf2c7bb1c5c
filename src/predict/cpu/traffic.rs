//! The lines that each access takes from each level of a CPU's memory, and the time that they take.

use foldhash::{HashMap, HashMapExt};

use super::core::Work;
use super::threads::Team;
use crate::machine::{Cache, CoreMemory, Cpu, Pattern, Stall, Tlb, overlapped};
use crate::predict::ResourceTime;
use crate::predict::nest::{Access, AccessId, LoopId, Program};
use crate::predict::reuse::{self, Dealing, Profile, Reuse, View};
use crate::units::{Bytes, Cycles, Seconds};

/// Prefetchers follow strides of up to this many lines.
const LONGEST_PREFETCHED_STRIDE: f64 = 2.0;
/// The number of streams at which a core's bandwidth is calibrated as `many_streams`.
const MANY_STREAMS: f64 = 4.0;

/// The misses of one access, for all threads together.
#[derive(Clone, Default)]
struct Misses {
    /// Lines that miss each level.
    read: Vec<f64>,
    /// Lines that each level writes back.
    written: Vec<f64>,
    /// Pages that miss the last level of the TLB, and the first.
    pages: f64,
    near_pages: f64,
    /// Pages and lines that the program has just allocated.
    fresh_pages: f64,
    fresh_lines: f64,
}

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

fn first_touches(reuses: &[Reuse]) -> f64 {
    reuses.iter().filter(|reuse| reuse.distance.is_infinite()).map(|reuse| reuse.lines).sum()
}

/// The lines that an access takes in sequence before it jumps.
fn stream_length(program: &Program, cpu: &Cpu, access: &Access) -> f64 {
    let line = cpu.l1.line.0;
    let mut run = access.bytes;
    for stride in access.strides.iter().rev().filter(|stride| stride.bytes != 0.0) {
        if access.is_random || stride.bytes.abs() > run + LONGEST_PREFETCHED_STRIDE * line {
            return run / line;
        }
        run += stride.bytes.abs() * (program.loops[stride.of].mean_trips() - 1.0).max(0.0);
    }
    f64::INFINITY
}

/// The share of an access's lines that no prefetcher brings in.
fn scattered(program: &Program, cpu: &Cpu, access: &Access) -> f64 {
    (CoreMemory::LINES_TO_TRAIN / stream_length(program, cpu, access)).min(1.0)
}

impl<'a> Traffic<'a> {
    pub fn new(program: &'a Program, cpu: &'a Cpu, teams: &'a [Team], is_offloaded: &[bool], cold: bool) -> Self {
        let shared = teams.iter().enumerate().filter(|(id, team)| team.shared == Some(*id) && team.threads > 1.0);
        let dealings: HashMap<LoopId, Dealing> = shared
            .map(|(id, team)| (id, Dealing { together: 1.0, copies: 1.0, advance: 1.0, share: 1.0 / team.threads }))
            .collect();
        let all_threads = View { hidden: is_offloaded.to_vec(), ..View::default() };
        let one_thread = View { dealings, hidden: is_offloaded.to_vec(), ..View::default() };
        let mut analysed: HashMap<(u64, bool), Vec<Profile>> = HashMap::new();
        let key = |line: Bytes, is_private: bool| (line.0 as u64, is_private && !one_thread.dealings.is_empty());
        let caches = cpu.caches();
        // Pages cost time only where they are new or are not streamed through.
        let counts_pages = program
            .accesses
            .iter()
            .any(|access| program.arrays[access.array].is_fresh || scattered(program, cpu, access) > 0.0);
        let pages = counts_pages.then(|| key(cpu.tlb.page, true));
        for (line, is_private) in caches.iter().map(|cache| key(cache.line, cache.shared_by == 1)).chain(pages) {
            analysed.entry((line, is_private)).or_insert_with(|| {
                reuse::analyse(program, line as f64, if is_private { &one_thread } else { &all_threads }, cold)
            });
        }
        let mut first_homes = vec![None; program.arrays.len()];
        program.accesses.iter().rev().for_each(|access| first_homes[access.array] = Some(access.home));
        let from_dram = cpu.last_cache().latency + cpu.dram.latency(0.0) * cpu.clock;
        let latencies = caches.iter().map(|cache| cache.latency).chain([from_dram]).collect();
        let mut traffic = Self { program, cpu, teams, misses: Vec::new(), first_homes, latencies };
        traffic.misses = program
            .accesses
            .iter()
            .enumerate()
            .map(|(id, access)| {
                let threads = teams[access.home].shared.map_or(1.0, |shared| teams[shared].threads);
                let mut misses = Misses::default();
                for (level, cache) in caches.iter().enumerate() {
                    let profile = &analysed[&key(cache.line, cache.shared_by == 1)][id];
                    let missing = |reuses: &[Reuse]| {
                        reuses.iter().map(|reuse| traffic.missing(reuse, level, cache, access)).sum::<f64>()
                            * if cache.shared_by == 1 { threads } else { 1.0 }
                    };
                    let within = |lines: f64, above: Option<&f64>| lines.min(above.copied().unwrap_or(f64::INFINITY));
                    misses.read.push(within(missing(&profile.touched), misses.read.last()));
                    misses.written.push(within(missing(&profile.dirtied), misses.written.last()));
                    misses.fresh_lines = first_touches(&profile.touched).min(misses.read[level])
                        * f64::from(program.arrays[access.array].is_fresh);
                }
                let pages = pages.map_or(&[][..], |key| &analysed[&key][id].touched);
                let missing = |tlb: Tlb| -> f64 {
                    pages.iter().map(|reuse| threads * reuse.lines * tlb.miss_ratio(reuse.distance / tlb.page.0)).sum()
                };
                (misses.pages, misses.near_pages) = (missing(cpu.tlb), missing(cpu.tlb.first_level()));
                misses.fresh_pages = (threads * first_touches(pages))
                    .min(program.arrays[access.array].bytes / cpu.tlb.page.0)
                    * f64::from(program.arrays[access.array].is_fresh);
                misses
            })
            .collect();
        traffic
    }

    fn missing(&self, reuse: &Reuse, level: usize, cache: &Cache, access: &Access) -> f64 {
        let (caches, team) = (self.cpu.caches(), &self.teams[access.home]);
        let capacity = cache.size
            + if cache.is_victim {
                caches[level.saturating_sub(1)].size * f64::from(cache.shared_by).min(team.threads)
            } else {
                Bytes(0.0)
            };
        // Beyond a page, the system's placement of pages spreads addresses over the sets, if the cache is a real one.
        let way = cache.size / f64::from(cache.ways);
        let period = cache.period.unwrap_or(if cache.spread > 0.0 { way.min(self.cpu.tlb.page) } else { way });
        let mut load = reuse.load(capacity.0, period.0);
        if let Some(shared) = team.shared.filter(|_| cache.shared_by > 1) {
            let sharers = team.threads.min(cache.shared_by.into());
            match self.program.ancestry(reuse.within).position(|outer| outer == shared) {
                Some(0) if reuse.is_between_trips => {}
                Some(_) => load *= sharers,
                None => load /= (team.threads / sharers).ceil(),
            }
        }
        reuse.misses(load, |load| cache.miss_ratio(load))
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
        let loads = self.latencies[level] * (read * unmerged / cpu.misses_per_set);
        loads.max(cpu.crowded_store.unwrap_or_default() * written) * (common / way)
    }

    /// The traffic of a loop that runs `instructions` in all.
    pub fn of_loop(&self, id: LoopId, work: &Work) -> LoopTraffic {
        let (cpu, team, caches) = (self.cpu, &self.teams[id], self.cpu.caches());
        let own =
            || self.program.loops[id].accesses().map(|access| (&self.program.accesses[access], &self.misses[access]));
        let (mut resources, mut seconds, mut on_core) = (Vec::new(), Seconds(0.0), Seconds(0.0));
        for level in 1..=caches.len() {
            let served = |misses: &[f64]| misses[level - 1] - misses.get(level).unwrap_or(&0.0);
            // The system has just zeroed a new page, so its lines are near.
            let read = |misses: &Misses| {
                served(&misses.read) + misses.fresh_lines * (f64::from(level == 1) - f64::from(level == caches.len()))
            };
            let apart: f64 = own().map(|(access, misses)| read(misses) * scattered(self.program, cpu, access)).sum();
            let (streamed, written) = (
                own().map(|(_, misses)| read(misses)).sum::<f64>() - apart,
                own().map(|(_, misses)| served(&misses.written)).sum::<f64>(),
            );
            let line = caches[level - 1].line;
            let time = match caches.get(level) {
                Some(cache) => {
                    (cache.stream * streamed + cache.scatter * apart + cache.write * written) * team.share / cpu.clock
                }
                None => {
                    let widest = own().map(|(_, misses)| read(misses)).fold(f64::MIN_POSITIVE, f64::max);
                    let alone = (MANY_STREAMS / ((streamed + apart) / widest).clamp(1.0, MANY_STREAMS) - 1.0)
                        / (MANY_STREAMS - 1.0);
                    let per_line =
                        line / cpu.core_dram.many_streams * (1.0 - alone) + line / cpu.core_dram.one_stream * alone;
                    on_core = (per_line * streamed + cpu.core_dram.scatter * apart + cpu.core_dram.write * written)
                        * team.share;
                    let on_bus = cpu
                        .bus_bandwidth(team.threads)
                        .map_or(Seconds(0.0), |bus| line * (streamed + apart).max(written) / bus);
                    let crowded: f64 = own()
                        .map(|(access, misses)| read(misses) * f64::from(cpu.domains) / self.domains_of(access))
                        .sum();
                    let crowding = (crowded / (streamed + apart)).max(1.0).min(cpu.domains.into());
                    on_core.max(on_bus).max(self.shared_dram_time(line, streamed, apart, written) * crowding)
                }
            };
            // Lines that no prefetcher brings overlap only as far as the core runs ahead, and as their sets allow.
            let ahead = self.latencies[level] * apart.min(work.instructions / cpu.reorder);
            let in_sets: Cycles = own()
                .map(|(access, misses)| self.crowded(access, level, (read(misses), served(&misses.written)), work))
                .sum();
            let time = time.max(ahead.max(in_sets) * team.share / cpu.clock);
            let crossing: f64 = own().map(|(_, misses)| misses.read[level - 1] + misses.written[level - 1]).sum();
            resources.push(ResourceTime::moving(&level_name(cpu, level), crossing * line.0, time));
            seconds += time;
        }
        // A stream's own page misses are part of its calibrated bandwidth.
        let walks = cpu.tlb.miss
            * own().map(|(access, misses)| misses.pages * scattered(self.program, cpu, access)).sum::<f64>()
            * team.share
            / cpu.clock;
        resources.push(ResourceTime::new("TLB", walks));
        let near_misses: f64 =
            own().map(|(access, misses)| misses.near_pages * scattered(self.program, cpu, access)).sum();
        let translation = cpu.l1.scatter * near_misses * team.share / cpu.clock;
        resources.push(ResourceTime::new("first-level TLB", translation));
        let streamed: f64 = own()
            .map(|(access, misses)| misses.read[caches.len() - 1] * (1.0 - scattered(self.program, cpu, access)))
            .sum();
        // The loads that bring those lines are part of the stream's own time, and other waits hide the rest.
        let others = (work.vector_loads - cpu.l1.stream * (Stall::FREE_LOADS * streamed)) / cpu.clock;
        let ramp_steps = own().map(|(access, misses)| {
            let length = stream_length(self.program, cpu, access);
            let lines = misses.read[caches.len() - 1] - misses.fresh_lines;
            if length.is_finite() { lines / length * CoreMemory::ramp_steps(length) } else { 0.0 }
        });
        let step = if work.waits_for_chain { cpu.core_dram.ramp_in_chain } else { cpu.core_dram.ramp };
        LoopTraffic {
            ramps: step * ramp_steps.fold(0.0, f64::max) * team.share,
            seconds: overlapped(seconds + walks, translation, cpu.exposed),
            stalls: cpu.core_dram.stall.map_or(Seconds(0.0), |stall| {
                (stall.time(others, streamed) * team.share - (seconds - on_core)).max(Seconds(0.0))
            }),
            page_faults: cpu.page_fault * (own().map(|(_, misses)| misses.fresh_pages).sum::<f64>() * team.share),
            resources,
            fills: caches
                .iter()
                .enumerate()
                .map(|(level, cache)| own().fold(0.0, |sum, (_, misses)| sum + misses.read[level]) * cache.line.0)
                .collect(),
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
