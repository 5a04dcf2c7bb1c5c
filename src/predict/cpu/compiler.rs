//! What an optimising compiler makes of one loop's body: what leaves the loop, what is fused, what is vectorised.

use std::collections::BTreeSet;

use super::flags::Optimisation;
use super::unrolling::unrolls;
use crate::aspen::vocabulary::{ADD, COMPARE, CONVERT, DIVIDE, MULTIPLY, SELECT};
use crate::flow::Placement;
use crate::predict::nest::{Access, Format, Loop, LoopId, Op, OpKind, Program};
use crate::sym::{Monomial, Number};

/// gcc gives up on a loop that needs more run-time tests for overlap (`vect-max-version-for-alias-checks`).
const MOST_OVERLAP_TESTS: usize = 10;
/// Math functions that are one instruction, also on vectors.
pub(super) const INSTRUCTIONS: [&str; 4] = ["fabs", "copysign", "fma", "nextafter"];
/// Those that are one instruction when NaN and inexact results need no care.
pub(super) const ROUNDINGS: [&str; 7] = ["floor", "ceil", "trunc", "rint", "nearbyint", "fmin", "fmax"];

/// What becomes of one operation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Executed,
    /// It is done once, outside the loop.
    Hoisted,
    /// Its result is already in a register, as that of this operation.
    Reused(usize),
    /// A multiplication that is part of the addition after it.
    Fused,
    /// A load whose value the last trip left in a register.
    Forwarded,
}

/// A value that one trip passes to a later one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carry {
    pub from: usize,
    pub to: usize,
    pub trips: usize,
    pub through_memory: bool,
    /// It only accumulates.
    pub is_reduction: bool,
}

pub(super) struct Compiled {
    pub fates: Vec<Fate>,
    pub carries: Vec<Carry>,
    /// Trips that one vector instruction covers; 1 if the loop is not vectorised.
    pub lanes: f64,
    /// The bytes of a vector.
    pub vector: f64,
    /// How many addresses a vectorised loop follows, and how many tests for overlap come before it.
    pub streams: f64,
    pub overlap_tests: f64,
    /// Its sums are kept in order, one element after another.
    pub sums_in_order: bool,
    /// Its trips are written out, one after another.
    pub is_unrolled: bool,
    /// The loop whose trips the lanes of a vector are: this one, or if it is unrolled, one around it.
    pub along: LoopId,
    /// Whether each of its operations has a vector form, and how many lanes those would have.
    pub has_vector_forms: bool,
    pub widest_lanes: f64,
    /// Its branches become selections.
    pub is_branch_free: bool,
    pub is_unoptimised: bool,
    pub is_fast_math: bool,
    pub notes: Vec<String>,
}

struct Body<'a> {
    program: &'a Program,
    id: LoopId,
    nest: &'a Loop,
    optimisation: &'a Optimisation,
    /// The position and the access of each load and store.
    accesses: Vec<(usize, &'a Access)>,
}

/// How a store in one trip bears on another access.
enum Relation {
    Apart,
    /// The other access touches the same element this many trips later.
    Same(i64),
    /// The compiler cannot tell.
    Unknown,
}

pub(super) fn compile(program: &Program, id: LoopId, optimisation: &Optimisation) -> Compiled {
    let nest = &program.loops[id];
    let accesses = nest.ops.iter().enumerate().filter_map(|(position, op)| {
        if let OpKind::Access(access) = op.kind { Some((position, &program.accesses[access])) } else { None }
    });
    let body = Body { program, id, nest, optimisation, accesses: accesses.collect() };
    let mut compiled = Compiled {
        fates: vec![Fate::Executed; nest.ops.len()],
        carries: Vec::new(),
        lanes: 1.0,
        vector: optimisation.vector.0,
        streams: 0.0,
        overlap_tests: 0.0,
        sums_in_order: false,
        is_unrolled: unrolls(program, id, optimisation),
        along: id,
        has_vector_forms: false,
        widest_lanes: 1.0,
        is_branch_free: false,
        is_unoptimised: optimisation.level == 0,
        is_fast_math: optimisation.is_fast_math,
        notes: Vec::new(),
    };
    if optimisation.level > 0 {
        body.reuse_values(&mut compiled.fates);
    }
    compiled.carries = body.carries(&mut compiled.fates);
    if optimisation.fuses {
        body.fuse(&mut compiled);
    }
    compiled.has_vector_forms = body.scalar_operation(&compiled).is_none();
    compiled.widest_lanes = body.lanes();
    compiled.is_branch_free = optimisation.level > 0
        && !nest
            .ops
            .iter()
            .zip(&compiled.fates)
            .any(|(op, fate)| op.is_guarded && *fate == Fate::Executed && !is_named(op, &[COMPARE, SELECT]));
    if nest.index.is_some() && !nest.ops.is_empty() && nest.children().next().is_none() {
        match body.obstacle(&compiled) {
            _ if compiled.is_unrolled && nest.mean_trips() < body.lanes() => {
                compiled.notes.push("unrolled completely".to_owned())
            }
            Some(reason) => compiled.notes.push(format!("not vectorised: {reason}")),
            None => body.vectorise(&mut compiled),
        }
    }
    compiled
}

pub(super) fn is_named(op: &Op, names: &[&str]) -> bool {
    matches!(&op.kind, OpKind::Arithmetic { name, .. } if names.contains(&name.as_str()))
}

fn is_floating(op: &Op) -> bool {
    matches!(op.kind, OpKind::Arithmetic { format: Format::Single | Format::Double, .. })
}

/// Accesses a short, constant distance apart share one address and one test for overlap.
fn segment(access: &Access) -> (usize, &[(Monomial, Number)], i64) {
    (access.array, access.offset.varying_terms(), (access.offset.constant_term().to_f64() / 256.0).round() as i64)
}

impl Body<'_> {
    fn relation(&self, store: &Access, other: &Access) -> Relation {
        if store.array != other.array {
            // Arrays of different types cannot overlap, and `simd` promises that none do.
            let may_overlap = store.may_alias && other.may_alias && store.bytes == other.bytes;
            return if may_overlap { Relation::Unknown } else { Relation::Apart };
        }
        let stride = store.stride(self.id);
        match store.gap_from(other) {
            _ if store.is_random || other.is_random => Relation::Unknown,
            Some(0.0) => Relation::Same(0),
            Some(gap) if stride == 0.0 || gap % stride != 0.0 => Relation::Apart,
            // Rows lie a run-time distance apart unless their length is a constant, which the model no longer knows.
            Some(gap) if (gap / stride).abs() < self.nest.mean_trips() => Relation::Same((gap / stride) as i64),
            Some(_) => Relation::Apart,
            None => Relation::Unknown,
        }
    }

    fn stores(&self) -> impl Iterator<Item = (usize, &Access)> {
        self.accesses.iter().copied().filter(|(_, access)| access.is_store)
    }

    /// Hoists what no trip changes, and drops loads of what is already in a register.
    fn reuse_values(&self, fates: &mut [Fate]) {
        let is_loop = self.nest.index.is_some();
        for (position, op) in self.nest.ops.iter().enumerate() {
            let has_fixed_inputs = op.inputs.iter().all(|input| fates[*input] == Fate::Hoisted);
            fates[position] = match &op.kind {
                OpKind::Access(id) if !self.program.accesses[*id].is_store => {
                    let load = &self.program.accesses[*id];
                    let earlier = self.accesses.iter().rev().filter(|(other, _)| *other < position);
                    let mut known = earlier
                        .filter(|(_, other)| other.is_store || other.array == load.array)
                        .map(|(other, access)| (*other, access, self.relation(access, load)));
                    let source = known.find(|(_, access, relation)| {
                        matches!(relation, Relation::Same(0))
                            || (access.is_store && matches!(relation, Relation::Unknown))
                    });
                    let is_fixed = is_loop
                        && load.stride(self.id) == 0.0
                        && has_fixed_inputs
                        && self.stores().all(|(_, store)| matches!(self.relation(store, load), Relation::Apart));
                    match source {
                        _ if is_fixed => Fate::Hoisted,
                        Some((other, _, Relation::Same(0))) if !self.nest.ops[other].is_guarded && !load.is_atomic => {
                            Fate::Reused(other)
                        }
                        _ => Fate::Executed,
                    }
                }
                // A conversion or an integer division without inputs is of the loop's index.
                OpKind::Arithmetic { name, format, .. } if is_loop && has_fixed_inputs && *format != Format::Opaque => {
                    let is_of_index =
                        op.inputs.is_empty() && !op.has_outer_input && (name == CONVERT || *format == Format::Integer);
                    if is_of_index { Fate::Executed } else { Fate::Hoisted }
                }
                OpKind::Branch { .. } if has_fixed_inputs => Fate::Hoisted,
                OpKind::Arithmetic { .. } if op.inputs.len() == 2 => {
                    let originals = |op: &Op| {
                        op.inputs
                            .iter()
                            .map(|input| if let Fate::Reused(first) = fates[*input] { first } else { *input })
                            .collect::<Vec<_>>()
                    };
                    let is_same = |other: &Op| {
                        other.kind == op.kind && !other.is_guarded && op.is_guarded && originals(other) == originals(op)
                    };
                    self.nest.ops[..position].iter().position(is_same).map_or(Fate::Executed, Fate::Reused)
                }
                _ => Fate::Executed,
            };
        }
    }

    fn carries(&self, fates: &mut [Fate]) -> Vec<Carry> {
        let through_memory = self.optimisation.level == 0;
        let in_registers = self.nest.ops.iter().enumerate().filter_map(|(to, op)| match op.kind {
            OpKind::Carried(Some(from)) => {
                Some(Carry { from, to, trips: 1, through_memory, is_reduction: self.accumulates(to, from) })
            }
            _ => None,
        });
        let mut carries: Vec<Carry> = in_registers.collect();
        for (to, load) in self
            .accesses
            .iter()
            .filter(|(position, access)| {
                !access.is_store && fates[*position] == Fate::Executed && self.nest.index.is_some()
            })
            .copied()
            .collect::<Vec<_>>()
        {
            let distance = |store: &Access| match self.relation(store, load) {
                Relation::Same(0) if store.stride(self.id) == 0.0 => Some(1),
                Relation::Same(trips @ 1..) => Some(trips as usize),
                _ => None,
            };
            let Some((from, store, trips)) = self
                .stores()
                .filter_map(|(from, store)| Some((from, store, distance(store)?)))
                .min_by_key(|(from, _, trips)| (*trips, usize::MAX - from))
            else {
                continue;
            };
            // The value stays in a register unless another store may come between.
            let intervenes = |(between, other): (usize, &Access)| {
                (between > from || between < to) && matches!(self.relation(other, load), Relation::Unknown)
            };
            let is_kept = !through_memory
                && trips == 1
                && !load.is_atomic
                && !self.stores().any(intervenes)
                && (store.stride(self.id) == 0.0 || self.optimisation.level == 3);
            let is_sunk = is_kept
                && store.stride(self.id) == 0.0
                && self.accesses.iter().all(|(_, other)| !matches!(self.relation(store, other), Relation::Unknown));
            (fates[to], fates[from]) =
                (if is_kept { Fate::Forwarded } else { fates[to] }, if is_sunk { Fate::Hoisted } else { fates[from] });
            carries.push(Carry {
                from,
                to,
                trips,
                through_memory: !is_kept,
                is_reduction: is_sunk && self.accumulates(to, from),
            });
        }
        carries
    }

    /// Whether the value that enters at `first` only has things added to it, or the like, on its way to `last`.
    fn accumulates(&self, first: usize, last: usize) -> bool {
        let ops = &self.nest.ops;
        let mut carriers = vec![first];
        for (position, op) in
            ops.iter().enumerate().skip(first + 1).filter(|(_, op)| !matches!(op.kind, OpKind::Branch { .. }))
        {
            if op.inputs.iter().any(|input| carriers.contains(input)) {
                carriers.push(position);
            }
        }
        let steps = || {
            carriers[1..]
                .iter()
                .filter(|position| **position != last || !matches!(ops[last].kind, OpKind::Access(_)))
                .map(|position| &ops[*position])
        };
        let kinds: [&[&str]; 4] = [&[ADD, SELECT], &[MULTIPLY, SELECT], &["fmax", "fmin"], &[COMPARE, SELECT]];
        carriers.contains(&last) && kinds.iter().any(|kind| steps().all(|op| is_named(op, kind)))
    }

    fn fuse(&self, compiled: &mut Compiled) {
        let ops = &self.nest.ops;
        let mut uses = vec![0; ops.len()];
        ops.iter().flat_map(|op| &op.inputs).for_each(|input| uses[*input] += 1);
        for (_, sum) in ops
            .iter()
            .enumerate()
            .filter(|(position, op)| {
                is_named(op, &[ADD]) && is_floating(op) && compiled.fates[*position] == Fate::Executed
            })
            .collect::<Vec<_>>()
        {
            let product = sum.inputs.iter().find(|input| {
                is_named(&ops[**input], &[MULTIPLY]) && uses[**input] == 1 && compiled.fates[**input] == Fate::Executed
            });
            product.copied().into_iter().for_each(|product| compiled.fates[product] = Fate::Fused);
        }
    }

    /// What it does that no vector instruction can, if anything.
    fn scalar_operation(&self, compiled: &Compiled) -> Option<String> {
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
    fn obstacle(&self, compiled: &Compiled) -> Option<String> {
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
            nest.ops[carry.to + 1..=carry.from.max(carry.to)]
                .iter()
                .filter(|op| op.inputs.contains(&carry.to))
                .all(|op| is_named(op, &[ADD]))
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
    fn lanes(&self) -> f64 {
        let arithmetic = self.nest.ops.iter().filter_map(|op| match op.kind {
            OpKind::Arithmetic { format: Format::Double, .. } => Some(8.0),
            OpKind::Arithmetic { format: Format::Single, .. } => Some(4.0),
            _ => None,
        });
        (self.optimisation.vector.0
            / self.accesses.iter().map(|(_, access)| access.bytes).chain(arithmetic).fold(8.0, f64::min))
        .max(1.0)
    }

    fn vectorise(&self, compiled: &mut Compiled) {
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
