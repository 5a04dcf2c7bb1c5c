//! Short loops that a compiler writes out, and what that lets it do with the loop around them.

use super::compiler::Compiled;
use super::flags::Optimisation;
use crate::predict::nest::{Access, LoopId, OpKind, Program};

/// gcc unrolls completely up to this many trips and instructions (`max-completely-peel-times`, `-peeled-insns`).
const MOST_TRIPS: f64 = 16.0;
const MOST_OPERATIONS: f64 = 200.0;
/// What `-floop-unroll-and-jam` chooses where an access does not move with the outer loop.
const JAMMED_TRIPS: f64 = 2.0;

/// Whether loop `id` is short and small enough to be written out.
pub(super) fn unrolls(program: &Program, id: LoopId, optimisation: &Optimisation) -> bool {
    let nest = &program.loops[id];
    let operations =
        || program.loops[program.subtree(id)].iter().map(|inner| inner.ops.len() as f64 * inner.trips).sum::<f64>();
    optimisation.level == 3
        && nest.index.is_some()
        && nest.is_fixed
        && !nest.is_parallel
        && nest.mean_trips() <= MOST_TRIPS
        && nest.children().all(|inner| unrolls(program, inner, optimisation))
        && operations() <= MOST_OPERATIONS * nest.entries
}

/// Whether pairs of trips of the loop around `id` run as one, because both update the same elements (unroll and jam).
pub(super) fn is_jammed(program: &Program, id: LoopId, optimisation: &Optimisation) -> bool {
    let nest = &program.loops[id];
    let Some(parent) = nest.parent else { return false };
    let (outer, accesses) = (&program.loops[parent], || nest.accesses().map(|access| &program.accesses[access]));
    let is_updated_in_place = |store: &Access| {
        store.stride(parent) == 0.0
            && store.stride(id) != 0.0
            && accesses().filter(|other| other.array == store.array).all(|other| other.gap_from(store) == Some(0.0))
    };
    optimisation.level == 3
        && program.subtree(parent).len() == 2
        && [outer, nest].iter().all(|own| own.index.is_some() && !own.is_uneven)
        && outer.ops.is_empty()
        // gcc forgets `restrict` in the function that it makes of a parallel region.
        && program.region_of(id).is_none_or(|region| !region.placement.is_parallel())
        && accesses().all(|access| !access.may_alias && !access.is_random)
        && accesses().any(|access| access.is_store)
        && accesses().filter(|access| access.is_store).all(is_updated_in_place)
}

/// How often an access appears with the same address once loops are unrolled; it is made once.
pub(super) fn repeats(program: &Program, access: &Access, compiled: &[Compiled]) -> f64 {
    let is_merged = |id: &LoopId| compiled[*id].is_unrolled && !access.may_alias && !access.is_store;
    let unrolled = program.ancestry(access.home).take_while(is_merged).filter(|id| access.stride(*id) == 0.0);
    let is_common = program.loops[access.home].parent.is_some_and(|parent| access.stride(parent) == 0.0);
    unrolled.map(|id| program.loops[id].mean_trips()).product::<f64>()
        * if compiled[access.home].is_jammed && is_common { JAMMED_TRIPS } else { 1.0 }
}

/// A loop whose inner loops are all unrolled is vectorised as one body, if its trips are apart and adjacent in memory.
pub(super) fn vectorise_around(program: &Program, compiled: &mut [Compiled], optimisation: &Optimisation) {
    for (id, nest) in program.loops.iter().enumerate() {
        let is_flat = nest.children().next().is_some() && nest.children().all(|inner| compiled[inner].is_unrolled);
        if !is_flat || nest.index.is_none() || compiled[id].is_unrolled || !optimisation.vectorises {
            continue;
        }
        let inside = program.subtree(id);
        let accesses = || {
            program.loops[inside.clone()]
                .iter()
                .flat_map(|inner| inner.accesses())
                .map(|access| &program.accesses[access])
        };
        let is_adjacent = |access: &Access| !access.is_random && access.stride(id).abs() <= access.bytes;
        let is_apart = |store: &Access| {
            store.stride(id) != 0.0
                && accesses().filter(|other| other.array == store.array).all(|other| other.gap_from(store) == Some(0.0))
        };
        if compiled[inside.clone()].iter().all(|body| body.has_vector_forms)
            && !nest.ops.iter().any(|op| matches!(op.kind, OpKind::Carried(_)))
            && accesses().all(|access| is_adjacent(access) && (!access.is_store || is_apart(access)))
        {
            let lanes = compiled[inside.clone()].iter().map(|body| body.widest_lanes).fold(1.0, f64::max);
            for body in &mut compiled[inside] {
                (body.lanes, body.along, body.sums_in_order, body.is_branch_free) = (lanes, id, false, true);
                body.notes = vec![format!("vectorised with its inner loops unrolled, {lanes} lanes")];
            }
        }
    }
}
