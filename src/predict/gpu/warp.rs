//! The instructions of a kernel: how busy they keep each unit, and how long one warp takes alone.

use super::launch::{Kernel, thread_loops};
use super::traffic::Traffic;
use crate::aspen::vocabulary::{ADD, COMPARE, CONVERT, DIVIDE, MULTIPLY, SELECT};
use crate::machine::{Gpu, Unit};
use crate::predict::nest::{Format, Loop, LoopId, OpKind, Program};
use crate::units::Cycles;

pub(super) const FLOATING: &str = "arithmetic";
/// A thread finds its number, tests it against the bound and loads its arguments in this many instructions, of
/// which this many depend on each other.
const PROLOGUE: (f64, f64) = (8.0, 5.0);
/// Scaling a subscript and adding it to a base; in a serial loop, only stepping a pointer is left.
const ADDRESS: f64 = 3.0;
/// Stepping, testing and branching, which a compiler shares among four trips.
const LOOP_CONTROL: f64 = 3.0 / 4.0;
/// The multiply-adds that reduce the range and correct the result around a special instruction, and that a
/// function in double precision, which has none, takes in its place.
const AROUND_SPECIAL: f64 = 7.0;
const DOUBLE_FUNCTION: f64 = 30.0;

/// The cycles that all warps of all launches keep each unit of one core busy, and the cycles of one warp alone.
pub(super) struct Work {
    pub units: Vec<(&'static str, Cycles)>,
    pub latency: Cycles,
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
                ADD | MULTIPLY | COMPARE | SELECT | CONVERT | "fabs" | "fmin" | "fmax" | "fma" | "floor" | "ceil"
                | "trunc" | "rint" | "copysign",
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
    let mut costing = Costing { gpu, busy: Busy::default() };
    let all_warps = kernel.warps * kernel.launches;
    let dimensions = kernel.loops.iter().map(|id| thread_loops(program, *id).len()).max().unwrap_or(0) as f64;
    let mut latency = costing.operation(ADD, Format::Integer, all_warps * PROLOGUE.0) * PROLOGUE.1;
    if dimensions > 1.0 {
        // Each further index is a quotient and a remainder of the thread's number.
        latency += (costing.operation(DIVIDE, Format::Integer, all_warps * (dimensions - 1.0))
            + 2.0 * costing.operation(ADD, Format::Integer, all_warps * 2.0 * (dimensions - 1.0)))
            * (dimensions - 1.0);
    }
    for id in &kernel.loops {
        let (nest, warp_trips) = (&program.loops[*id], program.loops[*id].trips / traffic.lanes(*id));
        latency += trip(program, *id, warp_trips, &mut costing, traffic)
            * (warp_trips / all_warps).max(nest.trips / kernel.launches / super::launch::width(program, *id));
        // A tree of shuffles combines the threads' sums.
        latency += nest.reductions
            * kernel.block.log2()
            * 2.0
            * costing.operation(ADD, Format::Single, all_warps * nest.reductions * 2.0 * f64::from(gpu.warp).log2());
    }
    let Busy { issue, single, double, integer, special } = costing.busy;
    let units = [
        ("instruction issue", issue),
        (FLOATING, single.max(double)),
        ("integer", integer),
        ("special functions", special),
    ];
    Work { units: units.map(|(name, cycles)| (name, Cycles(cycles))).to_vec(), latency: Cycles(latency) }
}

/// Adds the instructions of `warp_trips` trips of a loop's own statements, and gives the cycles of one trip for a warp alone.
fn trip(program: &Program, id: LoopId, warp_trips: f64, costing: &mut Costing, traffic: &Traffic) -> f64 {
    let (nest, gpu) = (&program.loops[id], costing.gpu);
    let is_serial = nest.index.is_some() && !nest.is_parallel;
    let (mut issued, mut ready) = (0.0_f64, vec![0.0; nest.ops.len()]);
    // The same without the waits for loads, which unrolling lets several trips share.
    let (mut issued_unrolled, mut ready_unrolled) = (0.0_f64, vec![0.0; nest.ops.len()]);
    let diverges = nest.ops.iter().any(|op| matches!(op.kind, OpKind::Branch { .. }));
    for (position, op) in nest.ops.iter().enumerate() {
        // A warp runs an arm that any of its threads takes.
        let weight =
            if diverges && op.weight < 1.0 { 1.0 - (1.0 - op.weight).powf(gpu.warp.into()) } else { op.weight };
        let (slots, latency, wait) = match &op.kind {
            OpKind::Arithmetic { .. } if is_fused(nest, position) => (0.0, 0.0, 0.0),
            OpKind::Arithmetic { name, format, count, .. } => {
                (*count, costing.operation(name, *format, warp_trips * weight * count), 0.0)
            }
            OpKind::Access(access) if is_serial && is_hoisted(program, nest, id, *access) => (0.0, 0.0, 0.0),
            OpKind::Access(access) => {
                let shares_base = nest
                    .accesses()
                    .take_while(|other| other != access)
                    .any(|other| program.accesses[other].array == program.accesses[*access].array);
                let steps = if is_serial {
                    LOOP_CONTROL / 3.0
                } else if shares_base {
                    1.0
                } else {
                    ADDRESS
                };
                let step = costing.operation(ADD, Format::Integer, warp_trips * weight * steps);
                costing.busy.issue += warp_trips * weight / gpu.issue;
                let wait = if program.accesses[*access].is_store {
                    0.0
                } else {
                    (traffic.latency(*access) + gpu.dependent_issue).0
                };
                (1.0 + if is_serial { steps } else { steps * step / 2.0 }, 0.0, wait)
            }
            OpKind::Branch { .. } => (1.0, costing.operation(ADD, Format::Integer, warp_trips * weight), 0.0),
            OpKind::Carried(_) => (0.0, 0.0, 0.0),
        };
        // A warp issues in order, so an instruction that waits holds up the ones behind it.
        for (issued, ready, latency) in
            [(&mut issued, &mut ready, latency + wait), (&mut issued_unrolled, &mut ready_unrolled, latency)]
        {
            let needed = op.inputs.iter().map(|input| ready[*input]).fold(0.0, f64::max);
            *issued = if slots > 0.0 { issued.max(needed) + slots * weight } else { *issued };
            ready[position] = issued.max(needed) + (latency - slots.min(1.0)).max(0.0) * weight.min(1.0);
        }
    }
    let carried = nest
        .ops
        .iter()
        .filter_map(|op| if let OpKind::Carried(Some(from)) = op.kind { Some(ready_unrolled[from]) } else { None })
        .fold(0.0, f64::max);
    let control =
        if is_serial { LOOP_CONTROL * costing.operation(ADD, Format::Integer, warp_trips * LOOP_CONTROL) } else { 0.0 };
    let together = if is_serial { f64::from(gpu.overlapped_trips).min(nest.mean_trips()).max(1.0) } else { 1.0 };
    (issued_unrolled + (issued - issued_unrolled) / together + control).max(carried)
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
