//! How parallel loops are shared among threads, and what the sharing costs.

use crate::machine::Cpu;
use crate::predict::ResourceTime;
use crate::predict::nest::{Item, LoopId, Program, Role};
use crate::sym::Symbol;
use crate::units::rounded;

/// At how many trips the work of an uneven loop is sampled.
const SAMPLES: usize = 64;
/// The share of a line's updates that move it to another core, as where two threads update it at random.
const HANDOVERS: f64 = 0.5;

/// The threads that run one loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Team {
    /// The loop whose trips the threads share: this one, or one around it.
    pub shared: Option<LoopId>,
    /// How many threads have work.
    pub threads: f64,
    /// How many could have.
    pub available: f64,
    /// The part of the work that falls to the busiest.
    pub share: f64,
}

impl Team {
    pub fn note(&self, id: LoopId) -> Option<String> {
        let excess = self.share * self.available - 1.0;
        (self.shared.is_some_and(|shared| shared <= id) && excess > 0.1)
            .then(|| format!("the busiest thread has {} times an even share", rounded(1.0 + excess)))
    }
}

/// The team of each loop. Only the outermost parallel loop of a nest is shared out.
pub(super) fn teams(program: &Program, available: f64) -> Vec<Team> {
    let mut teams: Vec<Team> = Vec::new();
    for (id, nest) in program.loops.iter().enumerate() {
        let outer =
            nest.parent.map_or(Team { shared: None, threads: 1.0, available, share: 1.0 }, |parent| teams[parent]);
        let region = program.region_of(id).filter(|region| region.placement.is_parallel());
        teams.push(match (&nest.role, region) {
            (Role::Region(_), Some(region)) if region.placement == crate::flow::Placement::Threads => {
                Team { available: region.gangs.map_or(available, |asked| asked.min(available)), ..outer }
            }
            (Role::Exclusive, _) => Team { share: 1.0, ..outer },
            (Role::Task(_), Some(_)) if outer.shared.is_none() => {
                let threads = concurrent_tasks(program, id).min(outer.available);
                Team { threads, share: 1.0 / threads, ..outer }
            }
            (Role::Loop, Some(_)) if nest.is_parallel && outer.shared.is_none() && outer.threads == 1.0 => {
                let pieces = program
                    .subtree(id)
                    .take(nest.collapse)
                    .map(|inner| program.loops[inner].mean_trips())
                    .product::<f64>()
                    .max(1.0);
                Team {
                    shared: Some(id),
                    threads: outer.available.min(pieces.ceil()),
                    share: busiest_share(program, id, pieces, outer.available),
                    ..outer
                }
            }
            _ => outer,
        });
    }
    teams
}

/// How many tasks of a region can run at once: its tasks over the longest chain of dependences among them.
fn concurrent_tasks(program: &Program, id: LoopId) -> f64 {
    let Some(region) = program.loops[id].region else { return 1.0 };
    let tasks = program.subtree(region).filter_map(|task| {
        if let Role::Task(depends) = &program.loops[task].role { Some((task, depends.as_slice())) } else { None }
    });
    let conflict = |a: &[(i64, bool)], b: &[(i64, bool)]| {
        a.iter().any(|(object, writes)| b.iter().any(|(other, also)| object == other && (*writes || *also)))
    };
    let mut finished: Vec<(&[(i64, bool)], f64)> = Vec::new();
    let mut total = 0.0;
    for (task, depends) in tasks {
        // Only the runs between two waits overlap, and of those that depend on each other only ones on other elements.
        let waits = |outer: &LoopId| {
            *outer == region || program.loops[*outer].items.iter().any(|item| matches!(item, Item::Wait { .. }))
        };
        let between_waits = program.ancestry(task).skip(1).take_while(|outer| !waits(outer));
        let is_apart = |outer: &LoopId| {
            let (index, element) = (program.loops[*outer].index.as_ref(), program.loops[task].written_element.as_ref());
            !conflict(depends, depends) || index.zip(element).is_some_and(|(index, element)| element.mentions(index))
        };
        let runs: f64 = between_waits.filter(is_apart).map(|outer| program.loops[outer].mean_trips()).product();
        let work: f64 = program
            .subtree(task)
            .map(|inner| program.loops[inner].trips * program.loops[inner].ops.len() as f64)
            .sum::<f64>()
            .max(1.0);
        let start =
            finished.iter().filter(|(earlier, _)| conflict(earlier, depends)).map(|(_, end)| *end).fold(0.0, f64::max);
        finished.push((depends, start + work / runs.max(1.0)));
        total += work;
    }
    (total / finished.iter().map(|(_, end)| *end).fold(0.0, f64::max)).max(1.0)
}

/// The part of a loop's work that its busiest thread gets.
fn busiest_share(program: &Program, id: LoopId, pieces: f64, threads: f64) -> f64 {
    let nest = &program.loops[id];
    let chunk = nest.chunk.unwrap_or(1.0).min(pieces);
    let by_count = (((pieces / chunk).ceil() / threads).ceil() * chunk / pieces).min(1.0);
    let is_sloped = program.subtree(id).any(|inner| {
        program.loops[inner]
            .sloped_trips
            .as_ref()
            .zip(nest.index.as_ref())
            .is_some_and(|(trips, index)| trips.mentions(index))
    });
    if !is_sloped
        || nest.on_demand
        || nest.collapse > 1
        || nest.chunk.is_some_and(|chunk| chunk * threads * 4.0 < pieces)
    {
        return by_count;
    }
    let work: Vec<f64> = (0..SAMPLES)
        .map(|sample| work_of_trip(program, id, &mut vec![(id, (sample as f64 + 0.5) / SAMPLES as f64 * pieces)]))
        .collect();
    let block = (by_count * SAMPLES as f64).round().max(1.0) as usize;
    let heaviest =
        work.windows(block.min(SAMPLES)).map(|window| window.iter().sum::<f64>() / block as f64).fold(0.0, f64::max);
    (by_count * heaviest / (work.iter().sum::<f64>() / SAMPLES as f64).max(f64::MIN_POSITIVE)).min(1.0)
}

/// The operations of one trip, with the loops in `at` at those trips and any other halfway through.
fn work_of_trip(program: &Program, id: LoopId, at: &mut Vec<(LoopId, f64)>) -> f64 {
    let inner_work = |inner: LoopId| {
        let nest = &program.loops[inner];
        let position = |symbol: &Symbol| {
            let owner = program.ancestry(inner).find(|outer| program.loops[*outer].index.as_ref() == Some(symbol));
            owner.map_or(0.0, |owner| {
                at.iter()
                    .find(|(known, _)| *known == owner)
                    .map_or(program.loops[owner].mean_trips() / 2.0, |(_, trip)| *trip)
            })
        };
        let trips = nest.sloped_trips.as_ref().map_or(nest.mean_trips(), |trips| trips.approximate(&position)).max(0.0);
        at.push((inner, trips / 2.0));
        let work = trips * work_of_trip(program, inner, at);
        at.pop();
        work
    };
    program.loops[id].ops.len() as f64 + program.loops[id].children().map(inner_work).sum::<f64>()
}

/// Forking and joining, dealing out chunks, combining sums and passing contended lines between cores.
pub(super) fn overheads(program: &Program, id: LoopId, team: &Team, cpu: &Cpu) -> Vec<ResourceTime> {
    let nest = &program.loops[id];
    let handover = if team.threads > 1.0 { cpu.core_to_core } else { cpu.atomic / cpu.clock };
    let mut overheads = Vec::new();
    if team.shared == Some(id) {
        let fork = cpu.fork + cpu.fork_per_doubling * team.available.log2();
        let chunks = if nest.on_demand { nest.trips / nest.chunk.unwrap_or(1.0) } else { 0.0 };
        overheads.push(ResourceTime::new(
            "fork and join",
            (fork + handover * (nest.reductions * team.threads)) * nest.entries
                + handover * (chunks * HANDOVERS.max(1.0 / team.threads)),
        ));
    }
    // Threads take turns at a lock or at one atomic line, however many they are; over many lines they meet only by chance.
    let contended = nest
        .accesses()
        .map(|id| &program.accesses[id])
        .filter(|access| access.is_atomic && access.is_store && team.threads > 1.0)
        .map(|access| {
            let is_common = team.shared.is_some_and(|shared| access.stride(shared) == 0.0);
            access.runs
                * if access.is_random {
                    let bytes = program.arrays[access.array].bytes;
                    let on_each_line = if bytes > 0.0 { HANDOVERS / (bytes / cpu.l1.line.0).ceil() } else { 0.0 };
                    on_each_line.max((team.threads - 1.0) / team.threads.powi(2))
                } else {
                    f64::from(is_common) * HANDOVERS
                }
        });
    overheads.push(ResourceTime::new(
        "contention",
        handover * (contended.sum::<f64>() + if nest.role == Role::Exclusive { nest.trips } else { 0.0 }),
    ));
    overheads
}
