//! Whether gcc vectorises a loop, why not, and with how many lanes.

use std::collections::BTreeSet;

use super::{Body, Carry, Compiled, Fate, INSTRUCTIONS, Relation, is_floating, is_named};
use crate::aspen::vocabulary::{ADD, COMPARE, CONVERT, DIVIDE, MULTIPLY, SELECT};
use crate::flow::Placement;
use crate::predict::nest::{Access, Format, OpKind};
use crate::sym::{Monomial, Number};

/// gcc gives up on a loop that needs more run-time tests for overlap (`vect-max-version-for-alias-checks`).
const MOST_OVERLAP_TESTS: usize = 10;
/// It fails to merge a few tests, depending on the order in which a subscript's terms are written.
const UNMERGED_TESTS: usize = 2;

/// Accesses a short, constant distance apart share one address and one test for overlap.
fn segment(access: &Access) -> (usize, &[(Monomial, Number)], i64) {
    (access.array, access.offset.varying_terms(), (access.offset.constant_term().to_f64() / 256.0).round() as i64)
}

impl Body<'_> {
    /// What it does that no vector instruction can, if anything.
    pub(super) fn scalar_operation(&self, compiled: &Compiled) -> Option<String> {
        let (nest, optimisation) = (self.nest, self.optimisation);
        let name = |access: &Access| self.program.arrays[access.array].name.clone();
        let executed = || {
            nest.ops
                .iter()
                .zip(&compiled.fates)
                .filter(|(_, fate)| matches!(fate, Fate::Executed | Fate::Fused))
                .map(|(op, _)| op)
        };
        executed().find_map(|op| match &op.kind {
            OpKind::Branch { exits: true, .. } => Some("data decides when it ends".to_owned()),
            OpKind::Arithmetic { name, format: Format::Opaque, .. } => Some(format!("it calls `{name}`")),
            OpKind::Arithmetic { name, format: Format::Integer, .. } if name == DIVIDE => {
                Some("it divides integers".to_owned())
            }
            OpKind::Arithmetic { name, flops, .. }
                if *flops > 0.0
                    && op.is_guarded
                    && op.weight < 1.0
                    && !optimisation.speculates
                    && optimisation.vector.0 < 64.0 =>
            {
                Some(format!("a conditional `{name}` may trap (see -fno-trapping-math)"))
            }
            OpKind::Arithmetic { name, .. } if name == "sqrt" => {
                (!optimisation.skips_errno).then(|| "`sqrt` may set errno (see -fno-math-errno)".to_owned())
            }
            OpKind::Arithmetic { name, .. }
                if ![ADD, MULTIPLY, DIVIDE, COMPARE, SELECT, CONVERT]
                    .iter()
                    .chain(&INSTRUCTIONS)
                    .any(|plain| plain == name) =>
            {
                (!optimisation.is_fast_math).then(|| format!("it calls `{name}` (see -ffast-math)"))
            }
            OpKind::Access(id) if self.program.accesses[*id].is_atomic => Some("it has an atomic update".to_owned()),
            OpKind::Access(id) if self.program.accesses[*id].is_store && self.program.accesses[*id].is_random => {
                Some(format!("it scatters into `{}`", name(&self.program.accesses[*id])))
            }
            _ => None,
        })
    }

    /// Why the loop stays scalar, if it does.
    pub(super) fn obstacle(&self, compiled: &Compiled) -> Option<String> {
        let (nest, optimisation) = (self.nest, self.optimisation);
        let name = |access: &Access| self.program.arrays[access.array].name.clone();
        let is_collapsed = self
            .program
            .ancestry(self.id)
            .enumerate()
            .any(|(depth, outer)| depth > 0 && self.program.loops[outer].collapse > depth);
        if optimisation.level == 0 || !(optimisation.vectorises || nest.is_simd) {
            return Some("the compiler flags do not ask for it".to_owned());
        } else if is_collapsed
            && self.program.region_of(self.id).is_some_and(|region| region.placement == Placement::Threads)
        {
            return Some("it is collapsed with the loop around it".to_owned());
        }
        let may_reorder = |carry: &Carry| {
            optimisation.reassociates
                || nest.is_simd
                || !is_floating(&nest.ops[carry.from])
                    && !nest.ops[carry.from].inputs.iter().any(|input| is_floating(&nest.ops[*input]))
        };
        let is_sum = |carry: &Carry| {
            let users =
                || nest.ops[carry.to + 1..=carry.from.max(carry.to)].iter().filter(|op| op.inputs.contains(&carry.to));
            users().all(|op| is_named(op, &[ADD, SELECT])) && users().any(|op| is_named(op, &[ADD]))
        };
        let recurrence = compiled.carries.iter().find(|carry| {
            !(carry.is_reduction && (may_reorder(carry) || is_sum(carry))) && (carry.trips as f64) < self.lanes()
        });
        let carried = recurrence.map(|carry| match nest.ops[carry.to].kind {
            OpKind::Access(id)
                if self.program.accesses[id].stride(self.id) == 0.0 && compiled.fates[carry.from] == Fate::Executed =>
            {
                format!("the sum in `{}` may overlap what the loop reads", name(&self.program.accesses[id]))
            }
            OpKind::Access(id) => {
                format!("each trip reads what an earlier one wrote to `{}`", name(&self.program.accesses[id]))
            }
            _ => "each trip needs a value from the last".to_owned(),
        });
        self.scalar_operation(compiled)
            .or(carried)
            .or_else(|| self.overlap_obstacle(compiled).filter(|_| !nest.is_simd))
    }

    /// Overlap that cannot be ruled out is tested for at run time, within limits.
    fn overlap_obstacle(&self, compiled: &Compiled) -> Option<String> {
        let mut tests = BTreeSet::new();
        for (_, store) in self.stores().filter(|(position, _)| compiled.fates[*position] == Fate::Executed) {
            for (_, other) in
                self.accesses.iter().filter(|(_, other)| matches!(self.relation(store, other), Relation::Unknown))
            {
                if other.array == store.array && self.runs_into(store, other) {
                    return Some(format!(
                        "what it reads of `{}` lies within what it writes",
                        self.program.arrays[other.array].name
                    ));
                } else if other.is_random {
                    return Some(format!(
                        "the indirect access to `{}` may overlap a store (see `restrict`)",
                        self.program.arrays[other.array].name
                    ));
                }
                tests.insert((segment(store).min(segment(other)), segment(store).max(segment(other))));
            }
        }
        (tests.len() > MOST_OVERLAP_TESTS).then(|| "too many of its arrays may overlap (see `restrict`)".to_owned())
    }

    /// Whether `other` stays put within the range that `store` sweeps, so that the run-time test fails.
    fn runs_into(&self, store: &Access, other: &Access) -> bool {
        let outer = || self.program.ancestry(self.id).skip(1);
        let sweep = store.stride(self.id) * self.nest.mean_trips();
        let start = |access: &Access, share: f64| {
            access.base
                + outer()
                    .zip(1..)
                    .map(|(id, depth)| {
                        access.stride(id) * (self.program.loops[id].mean_trips() * share / f64::from(depth)).floor()
                    })
                    .sum::<f64>()
        };
        other.stride(self.id) == 0.0
            && [0.3, 0.7]
                .into_iter()
                .all(|share| (0.0..1.0).contains(&((start(other, share) - start(store, share)) / sweep)))
    }

    /// The narrowest type sets how many trips a vector covers.
    pub(super) fn lanes(&self) -> f64 {
        let arithmetic = self.nest.ops.iter().filter_map(|op| match op.kind {
            OpKind::Arithmetic { format: Format::Double, .. } => Some(8.0),
            OpKind::Arithmetic { format: Format::Single, .. } => Some(4.0),
            _ => None,
        });
        (self.optimisation.vector.0
            / self.accesses.iter().map(|(_, access)| access.bytes).chain(arithmetic).fold(8.0, f64::min))
        .max(1.0)
    }

    pub(super) fn vectorise(&self, compiled: &mut Compiled) {
        let is_floating_sum = |carry: &Carry| {
            carry.is_reduction
                && self.nest.ops[carry.to..=carry.from.max(carry.to)]
                    .iter()
                    .any(|op| is_floating(op) && op.inputs.contains(&carry.to))
        };
        compiled.sums_in_order =
            !(self.optimisation.reassociates || self.nest.is_simd) && compiled.carries.iter().any(is_floating_sum);
        (compiled.lanes, compiled.is_branch_free) = (self.lanes(), true);
        let order = if compiled.sums_in_order {
            ", but its sum is kept in order (see -ffast-math or `simd reduction`)"
        } else {
            ""
        };
        compiled.notes.push(format!("vectorised, {} lanes{order}", compiled.lanes));
        let moving = || self.accesses.iter().map(|(_, access)| *access).filter(|access| access.stride(self.id) != 0.0);
        let count =
            |accesses: &mut dyn Iterator<Item = &Access>| accesses.map(segment).collect::<BTreeSet<_>>().len() as f64;
        let (all, written) = (count(&mut moving()), count(&mut moving().filter(|access| access.is_store)));
        // gcc forgets `restrict` in the function that it makes of a parallel region.
        let is_outlined = self.program.region_of(self.id).is_some_and(|region| region.placement.is_parallel());
        let is_tested = !self.nest.is_simd && (is_outlined || moving().any(|access| access.may_alias));
        (compiled.streams, compiled.overlap_tests) =
            (all, if is_tested { written * (all - (written + 1.0) / 2.0) } else { 0.0 });
        if compiled.overlap_tests > (MOST_OVERLAP_TESTS - UNMERGED_TESTS) as f64
            && moving().any(|access| access.may_alias)
        {
            compiled
                .notes
                .push("so many of its arrays may overlap that gcc may give that up (see `restrict`)".to_owned());
        }
        // Once overlap has been tested for, nothing can change what does not move.
        for (position, access) in self
            .accesses
            .iter()
            .filter(|(position, access)| access.stride(self.id) == 0.0 && compiled.fates[*position] == Fate::Executed)
            .collect::<Vec<_>>()
        {
            compiled.fates[*position] = if access.is_store { Fate::Executed } else { Fate::Hoisted };
        }
        for (position, op) in self
            .nest
            .ops
            .iter()
            .enumerate()
            .filter(|(_, op)| matches!(op.kind, OpKind::Arithmetic { .. }) && !op.inputs.is_empty())
        {
            if op.inputs.iter().all(|input| compiled.fates[*input] == Fate::Hoisted) {
                compiled.fates[position] = Fate::Hoisted;
            }
        }
    }
}
