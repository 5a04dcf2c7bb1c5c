//! Short loops that a compiler writes out, and what that lets it do with the loop around them.

use super::compiler::Compiled;
use super::flags::Optimisation;
use crate::predict::nest::{Access, LoopId, OpKind, Program};

/// gcc unrolls completely up to this many trips and instructions (`max-completely-peel-times`, `-peeled-insns`).
const MOST_TRIPS: f64 = 16.0;
const MOST_OPERATIONS: f64 = 200.0;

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

/// How often a load appears with the same address once loops are unrolled; it is made once.
pub(super) fn repeats(program: &Program, load: &Access, compiled: &[Compiled]) -> f64 {
    let unrolled = program.ancestry(load.home).take_while(|id| compiled[*id].is_unrolled && !load.may_alias);
    unrolled.filter(|id| load.stride(*id) == 0.0).map(|id| program.loops[id].mean_trips()).product()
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
