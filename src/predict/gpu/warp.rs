//! The instructions of a kernel: how busy they keep each unit, and how long one warp takes alone.

use super::coalescing::lanes;
use super::launch::{Kernel, thread_loops, width};
use super::traffic::Traffic;
use crate::aspen::vocabulary::{ADD, COMPARE, CONVERT, DIVIDE, GREATEST, LEAST, MULTIPLY, SELECT};
use crate::machine::{Gpu, Unit};
use crate::predict::nest::{Format, Loop, LoopId, OpKind, Program};
use crate::units::Cycles;

pub(super) const FLOATING: &str = "arithmetic";
/// A thread finds its number and tests it against the bound in this many instructions, of which this many depend on
/// each other.
const PROLOGUE: (f64, f64) = (8.0, 5.0);
/// Loading an array's address from the arguments.
const ARGUMENT: f64 = 2.0;
/// Forming a subscript, scaling it and adding it to a base; in a serial loop, only stepping a pointer is left.
const ADDRESS: f64 = 3.0;
/// Stepping, testing and branching, which a compiler shares among the trips that it unrolls.
const LOOP_CONTROL: f64 = 3.0;
const UNROLLED_TRIPS: f64 = 4.0;
/// A loop of fixed length is unrolled whole if that takes at most this many operations.
const UNROLLED_WHOLE: f64 = 1024.0;
/// The multiply-adds that reduce the range and correct the result around a special instruction, and that a
/// function in double precision, which has none, takes in its place.
const AROUND_SPECIAL: f64 = 7.0;
const DOUBLE_FUNCTION: f64 = 30.0;

/// The instructions of a kernel.
pub(super) struct Work {
    /// The cycles that all warps of all launches keep each unit of one core busy.
    pub units: Vec<(&'static str, Cycles)>,
    /// The cycles of one warp alone, in the core and waiting for what lies beyond it.
    pub in_core: Cycles,
    pub waiting: Cycles,
    /// How many trips of one warp wait for memory.
    pub visits: f64,
}

#[derive(Clone, Copy, Default)]
struct Busy {
    issue: f64,
    single: f64,
    double: f64,
    integer: f64,
    special: f64,
}

struct Costing<'a> {
    gpu: &'a Gpu,
    busy: Busy,
}

impl Costing<'_> {
    /// Adds `count` warp instructions of one operation, and gives the cycles until its result can be used.
    fn operation(&mut self, name: &str, format: Format, count: f64) -> f64 {
        let (gpu, busy) = (self.gpu, &mut self.busy);
        let is_double = format == Format::Double;
        let (unit, cycles, instructions): (&Unit, &mut f64, f64) = match (name, format) {
            (DIVIDE, Format::Integer) => (&gpu.divide_integer, &mut busy.special, 1.0),
            (_, Format::Integer | Format::Opaque) => {
                gpu.integer.as_ref().map_or((&gpu.single, &mut busy.single, 1.0), |unit| (unit, &mut busy.integer, 1.0))
            }
            (DIVIDE | "sqrt", Format::Double) => (&gpu.divide, &mut busy.special, 1.0),
            (DIVIDE, _) => (&gpu.divide_single, &mut busy.special, 1.0),
            ("sqrt" | "rsqrt", _) => (&gpu.special, &mut busy.special, 1.0),
            (
                ADD | MULTIPLY | COMPARE | SELECT | CONVERT | GREATEST | LEAST | "fabs" | "fmin" | "fmax" | "fma"
                | "floor" | "ceil" | "trunc" | "rint" | "copysign",
                _,
            ) => {
                if is_double {
                    (&gpu.double, &mut busy.double, 1.0)
                } else {
                    (&gpu.single, &mut busy.single, 1.0)
                }
            }
            (_, Format::Double) => (&gpu.double, &mut busy.double, DOUBLE_FUNCTION),
            _ => {
                return self.operation("sqrt", format, count)
                    + self.operation(ADD, format, count * AROUND_SPECIAL) * AROUND_SPECIAL;
            }
        };
        *cycles += count * instructions / unit.rate;
        busy.issue += count * instructions / gpu.issue;
        instructions * (unit.latency + gpu.dependent_issue).0
    }
}

pub(super) fn work(program: &Program, gpu: &Gpu, kernel: &Kernel, traffic: &Traffic) -> Work {
    let (mut costing, all_warps) = (Costing { gpu, busy: Busy::default() }, kernel.all_warps());
    let accesses = || kernel.loops.iter().flat_map(|id| program.loops[*id].accesses()).map(|id| &program.accesses[id]);
    let arrays = accesses().map(|access| access.array).collect::<std::collections::HashSet<_>>().len() as f64;
    let step = costing.operation(ADD, Format::Integer, all_warps * (PROLOGUE.0 + ARGUMENT * arrays));
    let (mut in_core, mut waiting, mut visits) = (step * (PROLOGUE.1 + arrays) + gpu.block_turnover.0, 0.0, 0.0);
    for _ in 1..kernel.loops.iter().map(|id| thread_loops(program, *id).len()).max().unwrap_or(0) {
        // Each further index is a quotient and a remainder of the thread's number.
        in_core += costing.operation(DIVIDE, Format::Integer, all_warps)
            + 3.0 * costing.operation(ADD, Format::Integer, all_warps * 4.0);
    }
    for id in &kernel.loops {
        let (nest, warp_trips) = (&program.loops[*id], program.loops[*id].trips / lanes(program, gpu, *id));
        let own_trips = (warp_trips / all_warps).max(nest.trips / kernel.launches / width(program, *id));
        let instructions = instructions(program, *id, warp_trips, &mut costing, traffic);
        let [busy, whole] = [false, true].map(|waits| trip_cycles(nest, gpu, &instructions, waits) * own_trips);
        (in_core, waiting) = (in_core + busy, waiting + whole - busy);
        visits += own_trips * f64::from(whole > busy);
        // A tree of shuffles combines the threads' sums.
        let shuffles = nest.reductions * 2.0;
        in_core += shuffles
            * kernel.block.log2()
            * costing.operation(ADD, Format::Single, all_warps * shuffles * f64::from(gpu.warp).log2());
    }
    if gpu.waits_for_stores && accesses().any(|access| access.is_store) {
        waiting += (gpu.l1.as_ref().map_or(Cycles(0.0), |cache| cache.latency) + gpu.interconnect.latency).0;
    }
    let Busy { issue, single, double, integer, special } = costing.busy;
    let units = [
        ("instruction issue", issue),
        (FLOATING, single.max(double)),
        ("integer", integer),
        ("special functions", special),
    ];
    Work {
        units: units.map(|(name, cycles)| (name, Cycles(cycles))).to_vec(),
        in_core: Cycles(in_core),
        waiting: Cycles(waiting),
        visits,
    }
}

/// What one operation is to a warp, in cycles.
#[derive(Clone, Copy, Default)]
struct Instruction {
    /// Until the next can be issued.
    issue: f64,
    /// Until its result can be used, if it comes from the core.
    latency: f64,
    /// What a load that goes beyond the core adds.
    wait: f64,
}

/// Adds `warp_trips` trips of a loop's own statements, and gives each operation, then the loop's control.
fn instructions(
    program: &Program,
    id: LoopId,
    warp_trips: f64,
    costing: &mut Costing,
    traffic: &Traffic,
) -> Vec<Instruction> {
    let (nest, gpu) = (&program.loops[id], costing.gpu);
    let is_serial = nest.index.is_some() && !nest.is_parallel;
    let is_flat = nest.is_fixed
        && nest.children().next().is_none()
        && nest.mean_trips() * nest.ops.len() as f64 <= UNROLLED_WHOLE;
    let per_trip = match () {
        _ if !is_serial || is_flat => 0.0,
        _ if nest.children().any(|inner| !program.loops[inner].is_fixed) => 1.0,
        _ => 1.0 / UNROLLED_TRIPS,
    };
    let diverges = nest.ops.iter().any(|op| matches!(op.kind, OpKind::Branch { .. }));
    let mut found = Vec::new();
    for (position, op) in nest.ops.iter().enumerate() {
        // A warp runs an arm that any of its threads takes.
        let weight =
            if diverges && op.weight < 1.0 { 1.0 - (1.0 - op.weight).powf(gpu.warp.into()) } else { op.weight };
        let own = match &op.kind {
            OpKind::Arithmetic { .. } if is_fused(nest, position) => Instruction::default(),
            OpKind::Arithmetic { name, format, count, .. } => Instruction {
                issue: *count,
                latency: costing.operation(name, *format, warp_trips * weight * count),
                wait: 0.0,
            },
            OpKind::Access(access) if is_serial && is_hoisted(program, nest, id, *access) => Instruction::default(),
            OpKind::Access(access) => {
                let own = &program.accesses[*access];
                let earlier = nest.accesses().take_while(|other| other != access).map(|other| &program.accesses[other]);
                let is_near = |other: &crate::predict::nest::Access| {
                    other.array == own.array
                        && other.strides.iter().all(|stride| own.stride(stride.of) == stride.bytes)
                        && (other.base - own.base).abs() <= 16.0 * own.bytes
                };
                let steps = match () {
                    _ if earlier.into_iter().any(is_near) => 0.0,
                    // A stride that is known only at run time is added on every trip.
                    _ if is_serial && !is_flat && own.stride(id).abs() > 16.0 * own.bytes => 1.0,
                    _ if is_serial && !own.is_random => per_trip,
                    _ => ADDRESS,
                };
                let step = costing.operation(ADD, Format::Integer, warp_trips * weight * steps);
                costing.busy.issue += warp_trips * weight / gpu.issue;
                let (hit, beyond) = if own.is_store { Default::default() } else { traffic.latency(*access) };
                Instruction {
                    issue: 1.0 + steps * step * (2.0 / ADDRESS),
                    latency: (hit + gpu.dependent_issue).0,
                    wait: beyond.0,
                }
            }
            OpKind::Branch { .. } => Instruction {
                issue: costing.operation(ADD, Format::Integer, warp_trips * weight),
                ..Instruction::default()
            },
            OpKind::Carried(_) => Instruction::default(),
        };
        found.push(Instruction {
            issue: own.issue * weight,
            latency: own.latency * weight.min(1.0),
            wait: own.wait * weight.min(1.0),
        });
    }
    let control = LOOP_CONTROL * per_trip;
    found.push(Instruction {
        issue: control * costing.operation(ADD, Format::Integer, warp_trips * control),
        ..Instruction::default()
    });
    found
}

/// The cycles of one trip for a warp alone, with or without its waits for memory.
fn trip_cycles(nest: &Loop, gpu: &Gpu, instructions: &[Instruction], waits: bool) -> f64 {
    let is_serial = nest.index.is_some() && !nest.is_parallel;
    // A scheduler moves loads up, also those of the next unrolled trips. Without one, a wait holds up all behind it.
    let is_scheduled = gpu.overlapped_trips > 1;
    let together = if is_serial { f64::from(gpu.overlapped_trips).min(nest.mean_trips()).max(1.0) } else { 1.0 };
    let (mut issued, mut ready) = (0.0_f64, vec![0.0; nest.ops.len()]);
    for (position, (op, instruction)) in nest.ops.iter().zip(instructions).enumerate() {
        let needed = op.inputs.iter().map(|input| ready[*input]).fold(0.0, f64::max);
        let is_load = matches!(op.kind, OpKind::Access(_));
        let delay =
            (instruction.latency + if waits { instruction.wait } else { 0.0 }) / if is_load { together } else { 1.0 };
        let start = if is_scheduled || instruction.issue == 0.0 { needed } else { issued.max(needed) };
        issued = if is_scheduled || instruction.issue == 0.0 {
            issued + instruction.issue
        } else {
            start + instruction.issue
        };
        ready[position] = start + (instruction.issue - 1.0).max(0.0) * f64::from(is_load) + delay;
    }
    let carried = nest
        .ops
        .iter()
        .filter_map(|op| if let OpKind::Carried(Some(from)) = op.kind { Some(ready[from]) } else { None });
    let last = if is_scheduled || !is_serial { ready.iter().copied().fold(0.0, f64::max) } else { 0.0 };
    let chain = if is_scheduled { 0.0 } else { carried.fold(0.0, f64::max) };
    (issued + instructions[nest.ops.len()].issue).max(chain).max(last)
}

/// Whether a multiplication is part of the one addition that uses it.
fn is_fused(nest: &Loop, position: usize) -> bool {
    let is = |position: usize, wanted: &str| matches!(&nest.ops[position].kind, OpKind::Arithmetic { name, .. } if name == wanted);
    let users: Vec<usize> =
        (position + 1..nest.ops.len()).filter(|user| nest.ops[*user].inputs.contains(&position)).take(2).collect();
    is(position, MULTIPLY)
        && matches!(users[..], [user] if is(user, ADD) && nest.ops[user].inputs.iter().find(|input| is(**input, MULTIPLY)) == Some(&position))
}

/// Whether an access that does not move is done once, outside the loop.
fn is_hoisted(program: &Program, nest: &Loop, id: LoopId, access: usize) -> bool {
    let access = &program.accesses[access];
    let may_change = nest.accesses().map(|other| &program.accesses[other]).any(|other| {
        (other.is_store || access.is_store) && other.may_alias && access.may_alias && other.array != access.array
    });
    access.stride(id) == 0.0 && !access.is_atomic && !may_change
}
