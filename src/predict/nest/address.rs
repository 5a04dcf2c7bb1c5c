//! Finds the strides of an access.

use super::{Access, LoopId, OpKind, Program, Stride};
use crate::sym::Symbol;

/// A subscript that is not linear is measured over this many trips, at these points of the loop.
const SPAN: f64 = 12.0;
const PROBES: [f64; 3] = [0.21, 0.47, 0.73];

/// `access` with its base and strides. `subscript` is given if it is indirect: the operation that yields the subscript.
pub(super) fn located(program: &Program, mut access: Access, subscript: Option<Option<(LoopId, usize)>>) -> Access {
    let mut loops: Vec<LoopId> = program.ancestry(access.home).collect();
    loops.reverse();
    let middle = |id: LoopId| (program.loops[id].mean_trips() / 2.0).floor();
    let offset_at = |moved: LoopId, trip: f64| {
        let position = |symbol: &Symbol| {
            loops
                .iter()
                .find(|id| program.loops[**id].index.as_ref() == Some(symbol))
                .map_or(0.0, |id| if *id == moved { trip } else { middle(*id) })
        };
        access.offset.approximate(&position)
    };
    let stride = |id: LoopId| {
        let (nest, trips) = (&program.loops[id], program.loops[id].mean_trips());
        let Some(index) = &nest.index else { return 0.0 };
        if let Some(slope) = access.offset.slope(index) {
            return slope.to_f64();
        }
        let span = (trips / 4.0).floor().clamp(1.0, SPAN);
        let mut slopes = PROBES
            .map(|share| (share * trips).floor())
            .map(|from| (offset_at(id, from + span) - offset_at(id, from)) / span);
        slopes.sort_by(f64::total_cmp);
        if slopes[1].is_finite() { slopes[1] } else { 0.0 }
    };
    let strides: Vec<Stride> = loops.iter().map(|id| Stride { of: *id, bytes: stride(*id) }).collect();
    let base = offset_at(0, 0.0) - strides.iter().map(|stride| stride.bytes * middle(stride.of)).sum::<f64>();
    (access.base, access.strides) = (if base.is_finite() { base } else { 0.0 }, strides);
    if let Some(subscript) = subscript {
        make_indirect(program, &mut access, subscript);
    }
    access
}

/// An access that walks on from a loaded start takes consecutive segments, as the rows of a sparse matrix do.
/// Any other falls at random.
fn make_indirect(program: &Program, access: &mut Access, subscript: Option<(LoopId, usize)>) {
    let (owner, mut position) = subscript.map_or((access.home, None), |(owner, position)| (owner, Some(position)));
    let mut index_load = None;
    while let Some(op) = position.map(|position| &program.loops[owner].ops[position]) {
        if let OpKind::Access(id) = op.kind {
            index_load = Some(&program.accesses[id]);
        }
        position = op.inputs.last().copied().filter(|_| index_load.is_none());
    }
    let is_same_load = |id: &usize| {
        let other = &program.accesses[*id];
        index_load.is_some_and(|load| other.array == load.array && other.offset == load.offset)
    };
    let known = program.loops[owner].accesses().filter(|id| *id < program.accesses.len()).find(is_same_load);
    access.draw = known.unwrap_or_else(|| subscript.map_or(0, |(_, position)| position));
    let is_counter = index_load.is_none()
        && subscript
            .is_some_and(|(owner, position)| matches!(program.loops[owner].ops[position].kind, OpKind::Carried(_)));
    let depth =
        access.strides.iter().position(|stride| stride.of == owner).map_or(access.strides.len(), |place| place + 1);
    let extent = |strides: &[Stride]| {
        strides.iter().map(|stride| stride.bytes.abs() * program.loops[stride.of].mean_trips()).fold(0.0, f64::max)
    };
    let walk = extent(&access.strides[depth..]);
    // A counter that data steps, as in packing a list, moves on by one element each time that it is used.
    let mut segment =
        if is_counter && walk == 0.0 { access.bytes * access.runs / program.loops[owner].trips } else { walk };
    access.is_random = segment == 0.0;
    for stride in access.strides[..depth].iter_mut().rev().filter(|stride| program.loops[stride.of].index.is_some()) {
        if index_load.is_none_or(|load| load.stride(stride.of) != 0.0) {
            stride.bytes = if access.is_random { access.bytes } else { stride.bytes + segment };
            segment *= program.loops[stride.of].mean_trips();
        }
    }
}
