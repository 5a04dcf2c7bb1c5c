//! The time of a loop's body inside the core: throughput per unit, recurrences and branches.

use super::compiler::{Compiled, Fate, INSTRUCTIONS, ROUNDINGS, is_named};
use super::moves::Moves;
use super::traffic::Traffic;
use super::unrolling;
use crate::aspen::vocabulary::{ADD, COMPARE, CONVERT, DIVIDE, GREATEST, LEAST, MULTIPLY, SELECT};
use crate::machine::{Cpu, Operation};
use crate::predict::nest::{Access, Format, Loop, LoopId, Op, OpKind, Program};
use crate::units::{Cycles, rounded};

pub(super) const FLOATING: &str = "floating point";
const DIVISION: &str = "division";
const RECURRENCE: &str = "recurrence";
pub(in crate::predict) const ARITHMETIC_LIMITS: [&str; 3] = [FLOATING, DIVISION, RECURRENCE];
/// The instructions that step and test a loop's counter, once compare and branch are fused.
const LOOP_CONTROL: f64 = 2.0;
/// Those that set up the counter, bounds and pointers of an inner loop, and test for a vector's worth of trips.
const SCALAR_ENTRY: f64 = 4.0;
const VECTOR_ENTRY: f64 = 14.0;
/// Those that gcc adds to a vectorised loop for each address that it follows, and for each test for overlap.
const STREAM_ENTRY: f64 = 4.0;
const OVERLAP_TEST: f64 = 7.0;
/// gcc keeps a multiplication out of a chain of sums up to this width (`avoid-fma-max-bits`).
const WIDEST_UNFUSED_SUM: f64 = 32.0;
/// A branch predictor remembers about this many outcomes, so it foresees the end of no longer loop.
const BRANCH_HISTORY: f64 = 64.0;
/// How many trips are laid out to find the slowest cycle of dependences.
const TRIPS_TRACED: usize = 12;

/// The cycles of all the trips of one loop.
pub(super) struct Work {
    /// What each limit would take alone.
    pub limits: Vec<(&'static str, Cycles)>,
    pub mispredictions: Cycles,
    pub instructions: f64,
    /// A recurrence is the tightest limit.
    pub waits_for_chain: bool,
    /// All the limits together.
    pub total: Cycles,
    /// The time of its loads of whole vectors.
    pub vector_loads: Cycles,
    pub notes: Vec<String>,
}

/// What one trip asks of each unit, in cycles or instructions.
#[derive(Clone, Copy, Default)]
struct Demand {
    adder: f64,
    multiplier: f64,
    floating: f64,
    divider: f64,
    calls: f64,
    loads: f64,
    stores: f64,
    vector_loads: f64,
    accesses: f64,
    shuffles: f64,
    instructions: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Adder,
    Multiplier,
    /// Any vector or floating unit.
    Floating,
    Divider,
    Call,
    Integer,
}

struct Core<'a> {
    program: &'a Program,
    id: LoopId,
    nest: &'a Loop,
    all: &'a [Compiled],
    compiled: &'a Compiled,
    cpu: &'a Cpu,
    traffic: &'a Traffic<'a>,
}

pub(super) fn work(program: &Program, id: LoopId, all: &[Compiled], cpu: &Cpu, traffic: &Traffic) -> Work {
    let (nest, compiled) = (&program.loops[id], &all[id]);
    let core = Core { program, id, nest, all, compiled, cpu, traffic };
    let lanes = compiled.lanes;
    // Where the lanes are trips of an outer loop, that many entries run as one.
    let joined = if compiled.along == id { 1.0 } else { lanes };
    let (length, entries) = (nest.mean_trips() * joined, nest.entries / joined);
    // What is left over after whole vectors takes one half vector, then single trips.
    let leftover = if nest.is_uneven { (lanes - 1.0) / 2.0 } else { length % lanes }.min(length);
    let scalar_trips = if lanes > 1.0 { leftover.min(leftover % (lanes / 2.0) + 1.0) } else { length };
    let vector_steps = if lanes > 1.0 { (length - leftover) / lanes } else { 0.0 };
    let (scalar, vector) = (core.demand(1.0), core.demand(lanes));
    let is_loop = nest.index.is_some() && !compiled.is_unrolled;
    let entry = if !is_loop {
        0.0
    } else if lanes > 1.0 {
        VECTOR_ENTRY + STREAM_ENTRY * compiled.streams + OVERLAP_TEST * compiled.overlap_tests
    } else {
        SCALAR_ENTRY
    } + compiled.fates.iter().filter(|fate| **fate == Fate::Hoisted).count() as f64;
    let per_entry = |of: fn(&Demand) -> f64| of(&scalar) * scalar_trips + of(&vector) * vector_steps;
    let issue = (per_entry(|demand| demand.instructions) / cpu.issue).max(if is_loop {
        scalar_trips + vector_steps
    } else {
        0.0
    });
    let floating = per_entry(|demand| demand.adder)
        .max(per_entry(|demand| demand.multiplier))
        .max(per_entry(|demand| demand.floating) / cpu.floating_issue);
    let calls = per_entry(|demand| demand.calls);
    let units = [
        (FLOATING, floating),
        (DIVISION, per_entry(|demand| demand.divider)),
        ("shuffles", per_entry(|demand| demand.shuffles)),
    ];
    let ports = [
        ("loads", per_entry(|demand| demand.loads)),
        ("stores", per_entry(|demand| demand.stores)),
        ("loads and stores", per_entry(|demand| demand.accesses)),
    ];
    // A call runs on the same units as the code around it.
    let front = [("math calls", if calls > 0.0 { calls + issue } else { 0.0 }), ("instruction issue", issue)];
    let groups: [&[(&'static str, f64)]; 3] = [&units, &ports, &front];
    let throughput =
        together(groups.map(|group| group.iter().map(|(_, cycles)| *cycles).fold(0.0, f64::max)), cpu.exposed)
            + entry / cpu.issue;
    let mut limits = groups.concat();
    limits.push(("loop starts", entry / cpu.issue));

    let chain = core.recurrence();
    let links = if compiled.sums_in_order || lanes == 1.0 { length } else { vector_steps + scalar_trips };
    // The next entry's chain starts while the window still holds the end of this one.
    let in_window = cpu.window / ((per_entry(|demand| demand.instructions) + entry) / links.max(1.0));
    let overlap =
        if core.entries_are_independent() { (1.0 + in_window / links.max(1.0)).min(entries.max(1.0)) } else { 1.0 };
    limits.push((RECURRENCE, chain * links / overlap));
    let notes = (chain * links / overlap > throughput)
        .then(|| format!("each trip waits {} cycles for the last", rounded(chain * links / length)));

    let unforeseen = nest
        .ops
        .iter()
        .zip(&compiled.fates)
        .filter(|(_, fate)| **fate == Fate::Executed && !compiled.is_branch_free)
        .map(|(op, _)| match op.kind {
            OpKind::Branch { rarer, .. } => rarer * op.weight * nest.trips,
            _ => 0.0,
        });
    // The end of a loop that waits on its data is known long before the data arrives.
    let changes = nest.sloped_trips.as_ref().zip(nest.parent.and_then(|parent| program.loops[parent].index.as_ref()));
    let is_surprise = is_loop
        && (changes.is_some_and(|(trips, outer)| trips.mentions(outer))
            || scalar_trips + vector_steps > BRANCH_HISTORY)
        && notes.is_none();
    Work {
        waits_for_chain: notes.is_some(),
        total: Cycles(throughput.max(chain * links / overlap) * entries),
        vector_loads: Cycles(per_entry(|demand| demand.vector_loads) * entries),
        limits: limits.into_iter().map(|(name, cycles)| (name, Cycles(cycles * entries))).collect(),
        mispredictions: cpu.misprediction * (unforeseen.sum::<f64>() + if is_surprise { entries } else { 0.0 }),
        instructions: (per_entry(|demand| demand.instructions) + entry) * entries,
        notes: notes.into_iter().collect(),
    }
}

/// The time of work on separate parts of the core. Those nearly as busy as the busiest get in its way.
fn together(parts: [f64; 3], exposed: f64) -> f64 {
    let busiest = parts.into_iter().fold(0.0, f64::max);
    let crowding: f64 = parts.iter().map(|cycles| (cycles / busiest).powi(2)).sum();
    if busiest > 0.0 { busiest * (1.0 + exposed * (crowding - 1.0)) } else { 0.0 }
}

impl Core<'_> {
    /// The unit that runs an operation, and what it costs there.
    fn instruction(&self, position: usize, name: &str, format: Format) -> (Unit, Operation) {
        let (cpu, op) = (self.cpu, &self.nest.ops[position]);
        let quick = Operation { latency: Cycles(1.0), interval: Cycles(0.0) };
        let is_single = format == Format::Single;
        let divides_by_invariant = || {
            op.inputs.len() < 2 && op.inputs.iter().all(|input| self.compiled.fates[*input] != Fate::Hoisted)
                || op.inputs.last().is_some_and(|input| self.compiled.fates[*input] == Fate::Hoisted)
        };
        let function = |name: &str| {
            cpu.functions.get(&format!("{name}f")).filter(|_| is_single).or(cpu.functions.get(name)).copied()
        };
        match (name, format) {
            (_, Format::Opaque) => (Unit::Call, function(name).unwrap_or(quick)),
            (DIVIDE, Format::Integer) => (Unit::Divider, cpu.divide_integer),
            (MULTIPLY, Format::Integer) => (Unit::Integer, Operation { latency: cpu.multiply.latency, ..quick }),
            (_, Format::Integer) => (Unit::Integer, quick),
            (ADD, _) => {
                match cpu.fma.filter(|_| op.inputs.iter().any(|input| self.compiled.fates[*input] == Fate::Fused)) {
                    Some(fused) => (Unit::Multiplier, fused),
                    None => (Unit::Adder, cpu.add),
                }
            }
            (MULTIPLY | "fma", _) => (Unit::Multiplier, cpu.multiply),
            (DIVIDE, _) if self.compiled.is_fast_math && divides_by_invariant() => (Unit::Multiplier, cpu.multiply),
            (DIVIDE, _) => (Unit::Divider, if is_single { cpu.divide_single } else { cpu.divide }),
            ("sqrt", _) => (Unit::Divider, if is_single { cpu.sqrt_single } else { cpu.sqrt }),
            (CONVERT, _) => (Unit::Adder, cpu.add),
            (COMPARE, _) if self.chooses_extreme(position) => {
                (Unit::Integer, Operation { latency: Cycles(0.0), ..quick })
            }
            (GREATEST | LEAST | SELECT, _)
                if name != SELECT || op.inputs.iter().any(|input| self.chooses_extreme(*input)) =>
            {
                (Unit::Floating, Operation { latency: cpu.maximum.unwrap_or(cpu.add.latency), ..quick })
            }
            (COMPARE | SELECT, _) => (Unit::Floating, quick),
            _ if INSTRUCTIONS.contains(&name) => (Unit::Floating, quick),
            _ if ROUNDINGS.contains(&name) && (self.compiled.is_fast_math || !name.starts_with("fm")) => {
                (Unit::Adder, cpu.add)
            }
            ("fmin", _) => (Unit::Call, function("fmax").unwrap_or(cpu.add)),
            _ => (Unit::Call, function(name).or_else(|| function("exp")).unwrap_or(cpu.divide)),
        }
    }

    /// Whether `test` compares two values of which a selection then takes one: together, a minimum or a maximum.
    fn chooses_extreme(&self, test: usize) -> bool {
        let ops = &self.nest.ops;
        let takes_operand = |op: &Op| {
            op.inputs.contains(&test)
                && op.inputs.iter().all(|input| *input == test || ops[test].inputs.contains(input))
        };
        is_named(&ops[test], &[COMPARE]) && ops[test..].iter().any(|op| is_named(op, &[SELECT]) && takes_operand(op))
    }

    /// What one step of `lanes` trips needs.
    fn demand(&self, lanes: f64) -> Demand {
        let (cpu, compiled) = (self.cpu, self.compiled);
        let mut demand = Demand {
            instructions: if self.nest.index.is_some() && !compiled.is_unrolled { LOOP_CONTROL } else { 0.0 },
            ..Demand::default()
        };
        let vectors = |bytes: f64| if lanes > 1.0 { (lanes * bytes / compiled.vector).max(1.0) } else { 1.0 };
        let mut strides: Vec<f64> = Vec::new();
        for (position, op) in
            self.nest.ops.iter().enumerate().filter(|(position, _)| compiled.fates[*position] == Fate::Executed)
        {
            // A vector does the work of every lane, wanted or not.
            let weight = if lanes > 1.0 && op.weight > 1.0 / lanes { op.weight.ceil() } else { op.weight };
            match &op.kind {
                OpKind::Arithmetic { name, format, count, .. } => {
                    let (unit, operation) = self.instruction(position, name, *format);
                    let is_serial_sum =
                        compiled.sums_in_order && compiled.carries.iter().any(|carry| op.inputs.contains(&carry.to));
                    let issued = weight
                        * count
                        * if is_serial_sum {
                            lanes
                        } else {
                            vectors(if *format == Format::Double { 8.0 } else { 4.0 })
                        };
                    let busy = issued * operation.interval.0;
                    match unit {
                        Unit::Adder => demand.adder += busy,
                        Unit::Multiplier => demand.multiplier += busy,
                        Unit::Divider => demand.divider += busy,
                        Unit::Call => demand.calls += busy,
                        Unit::Floating | Unit::Integer => {}
                    }
                    demand.floating +=
                        if unit != Unit::Call && (unit != Unit::Integer || lanes > 1.0) { issued } else { 0.0 };
                    demand.instructions += issued;
                }
                OpKind::Access(id) => {
                    let access = &self.program.accesses[*id];
                    let stride = if compiled.is_unrolled { 0.0 } else { access.stride(self.id).abs() };
                    let weight = weight / unrolling::repeats(self.program, access, self.all);
                    let moves = Moves::new(
                        self.program,
                        access,
                        compiled,
                        cpu,
                        lanes,
                        lanes * self.traffic.misses_per_run(*id),
                    );
                    let port = if access.is_store { &mut demand.stores } else { &mut demand.loads };
                    *port += weight * if access.is_atomic && access.is_store { cpu.atomic } else { moves.port }.0;
                    demand.vector_loads += if access.is_store { 0.0 } else { weight * moves.as_hits.0 };
                    demand.accesses += weight * moves.shared_ports.0;
                    demand.shuffles += weight * moves.shuffler.0;
                    demand.floating += weight * moves.shuffles;
                    demand.instructions += weight * moves.instructions;
                    if !strides.contains(&stride) && stride > access.bytes {
                        strides.push(stride);
                        demand.instructions += 1.0;
                    }
                }
                OpKind::Branch { .. } => demand.instructions += weight,
                OpKind::Carried(_) => {}
            }
        }
        if compiled.is_unoptimised {
            // Without optimisation every operand is fetched from the stack, and every address computed afresh.
            let operands = 3.0 * demand.instructions;
            (demand.loads, demand.instructions) =
                (demand.loads + operands / cpu.loads, demand.instructions + 2.0 * operands);
        }
        demand
    }

    fn latency(&self, position: usize, op: &Op, input: usize) -> f64 {
        let cpu = self.cpu;
        match (&op.kind, self.compiled.fates[position]) {
            (OpKind::Arithmetic { name, format, .. }, Fate::Executed) => {
                let (_, operation) = self.instruction(position, name, *format);
                // A compiler keeps the multiplication out of a chain of sums where that makes the chain shorter.
                let is_addend = name == ADD
                    && (self.compiled.lanes == 1.0
                        || self.compiled.sums_in_order
                        || self.compiled.vector <= WIDEST_UNFUSED_SUM)
                    && self.compiled.fates[input] != Fate::Fused
                    && self
                        .compiled
                        .carries
                        .iter()
                        .any(|carry| carry.to == input && carry.trips == 1 && carry.accumulates);
                op.weight.min(1.0)
                    * if is_addend { operation.latency.min(cpu.add.latency) } else { operation.latency }.0
            }
            (OpKind::Access(id), Fate::Executed) if !self.program.accesses[*id].is_store => self.traffic.latency(*id).0,
            _ => 0.0,
        }
    }

    /// The cycles per trip of the slowest cycle of dependences.
    fn recurrence(&self) -> f64 {
        let (ops, compiled) = (&self.nest.ops, self.compiled);
        let from_stack =
            if compiled.is_unoptimised && self.nest.index.is_some() { self.cpu.forwarding.0 + 1.0 } else { 0.0 };
        if compiled.carries.is_empty() {
            return from_stack;
        }
        let mut finished: Vec<Vec<f64>> = Vec::new();
        for trip in 0..2 * TRIPS_TRACED {
            let mut times = vec![0.0; ops.len()];
            for (position, op) in ops.iter().enumerate() {
                let reused = if let Fate::Reused(source) = compiled.fates[position] { Some(source) } else { None };
                // A predicted branch does not wait for its test; a selection does.
                let waited_for = op.inputs.iter().copied().filter(|input| {
                    compiled.is_branch_free
                        || !matches!(&ops[*input].kind, OpKind::Arithmetic { name, .. } if name == COMPARE)
                });
                let own = waited_for.chain(reused).map(|input| times[input] + self.latency(position, op, input));
                let carried = compiled.carries.iter().filter(|carry| carry.to == position && carry.trips <= trip);
                let passed = carried.map(|carry| {
                    finished[trip - carry.trips][carry.from]
                        + if carry.through_memory { self.cpu.forwarding.0 } else { 0.0 }
                });
                times[position] = own.chain(passed).fold(0.0, f64::max);
            }
            finished.push(times);
        }
        let end = |trip: usize| finished[trip].iter().copied().fold(0.0, f64::max);
        ((end(2 * TRIPS_TRACED - 1) - end(TRIPS_TRACED - 1)) / TRIPS_TRACED as f64).max(from_stack)
    }

    /// Whether one entry of the loop can start before the last has finished: its chain does not go on through the outer loop.
    fn entries_are_independent(&self) -> bool {
        let Some(parent) = self.nest.parent else { return false };
        let outer = &self.program.loops[parent];
        let starts_afresh = |to: usize| match self.nest.ops[to].kind {
            OpKind::Access(id) => self.program.accesses[id].stride(parent) != 0.0,
            _ => !(self.nest.ops[to].has_outer_input && outer.ops.iter().any(|op| op.kind == OpKind::Carried(None))),
        };
        let accesses = |nest: &'_ Loop| nest.accesses().map(|id| &self.program.accesses[id]).collect::<Vec<_>>();
        let feeds = |store: &Access, load: &Access| {
            store.is_store
                && !load.is_store
                && store.array == load.array
                && load.stride(self.id) != 0.0
                && store.stride(parent) == load.stride(parent)
                && load.base + load.stride(parent) == store.base
        };
        let starts_from_last =
            accesses(outer).into_iter().any(|store| accesses(self.nest).into_iter().any(|load| feeds(store, load)));
        outer.index.is_some() && !starts_from_last && self.compiled.carries.iter().all(|carry| starts_afresh(carry.to))
    }
}
