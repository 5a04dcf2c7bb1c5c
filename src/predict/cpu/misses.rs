//! The lines and pages of each access that miss each level of a CPU's caches.

use foldhash::{HashMap, HashMapExt};

use super::threads::Team;
use crate::machine::{Cache, CoreMemory, Cpu, Tlb};
use crate::predict::nest::{Access, LoopId, Program};
use crate::predict::reuse::{self, Dealing, Profile, Reuse, View};
use crate::units::Bytes;

/// Prefetchers follow strides of up to this many lines.
const LONGEST_PREFETCHED_STRIDE: f64 = 2.0;

/// The misses of one access, for all threads together.
#[derive(Clone, Default)]
pub(super) struct Misses {
    /// Lines that miss each level.
    pub read: Vec<f64>,
    /// Lines that each level writes back.
    pub written: Vec<f64>,
    /// Pages that miss the last level of the TLB, and the first.
    pub pages: f64,
    pub near_pages: f64,
    /// Pages and lines that the program has just allocated.
    pub fresh_pages: f64,
    pub fresh_lines: f64,
    /// The lines that it takes in sequence before it jumps.
    pub stream_length: f64,
}

impl Misses {
    /// The share of its lines that no prefetcher brings in.
    pub fn scattered(&self) -> f64 {
        (CoreMemory::LINES_TO_TRAIN / self.stream_length).min(1.0)
    }
}

/// How many lines of the cache at `level` one miss in the level above asks for.
pub(super) fn lines_per_request(caches: &[&Cache], level: usize) -> f64 {
    (caches[level - 1].line / caches[level].line).max(1.0)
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

pub(super) fn of_accesses(
    program: &Program,
    cpu: &Cpu,
    teams: &[Team],
    is_offloaded: &[bool],
    cold: bool,
) -> Vec<Misses> {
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
        .any(|access| program.arrays[access.array].is_fresh || stream_length(program, cpu, access).is_finite());
    let pages = counts_pages.then(|| key(cpu.tlb.page, true));
    for (line, is_private) in caches.iter().map(|cache| key(cache.line, cache.shared_by == 1)).chain(pages) {
        analysed.entry((line, is_private)).or_insert_with(|| {
            reuse::analyse(program, line as f64, if is_private { &one_thread } else { &all_threads }, cold)
        });
    }
    program
        .accesses
        .iter()
        .enumerate()
        .map(|(id, access)| {
            let threads = teams[access.home].shared.map_or(1.0, |shared| teams[shared].threads);
            let mut misses = Misses { stream_length: stream_length(program, cpu, access), ..Misses::default() };
            for (level, cache) in caches.iter().enumerate() {
                let profile = &analysed[&key(cache.line, cache.shared_by == 1)][id];
                let missing = |reuses: &[Reuse]| {
                    reuses
                        .iter()
                        .map(|reuse| missing_lines(program, cpu, &teams[access.home], reuse, level))
                        .sum::<f64>()
                        * if cache.shared_by == 1 { threads } else { 1.0 }
                };
                let within = |lines: f64, above: Option<&f64>| {
                    above.map_or(lines, |above| lines.min(above * lines_per_request(&caches, level)))
                };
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
        .collect()
}

/// The lines of `reuse` that miss the cache at `level`.
fn missing_lines(program: &Program, cpu: &Cpu, team: &Team, reuse: &Reuse, level: usize) -> f64 {
    let caches = cpu.caches();
    let cache = caches[level];
    let capacity = cache.size
        + if cache.is_victim {
            caches[level.saturating_sub(1)].size * f64::from(cache.shared_by).min(team.threads)
        } else {
            Bytes(0.0)
        };
    // Beyond a page, the system's placement of pages spreads addresses over the sets, if the cache is a real one.
    let way = cache.size / f64::from(cache.ways);
    let period = cache.period.unwrap_or(if cache.spread > 0.0 { way.min(cpu.tlb.page) } else { way });
    let mut load = reuse.load(capacity.0, period.0);
    if let Some(shared) = team.shared.filter(|_| cache.shared_by > 1) {
        let sharers = team.threads.min(cache.shared_by.into());
        match program.ancestry(reuse.within).position(|outer| outer == shared) {
            Some(0) if reuse.is_between_trips => {}
            Some(_) => load *= sharers,
            None => load /= (team.threads / sharers).ceil(),
        }
    }
    reuse.misses(load, |load| cache.miss_ratio(load))
}
