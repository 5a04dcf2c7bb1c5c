//! What an optimising compiler makes of one loop's body: what leaves the loop, what it carries, what is fused.

mod vectorising;

use super::flags::Optimisation;
use super::unrolling::{is_jammed, unrolls};
use crate::aspen::vocabulary::{ADD, COMPARE, CONVERT, GREATEST, LEAST, MULTIPLY, SELECT};
use crate::predict::nest::{Access, Format, Loop, LoopId, Op, OpKind, Program};

/// Math functions that are one instruction, also on vectors.
pub(super) const INSTRUCTIONS: [&str; 6] = [GREATEST, LEAST, "fabs", "copysign", "fma", "nextafter"];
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
    /// It only accumulates; a reduction also stays out of memory meanwhile.
    pub accumulates: bool,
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
    /// It runs for two trips of the loop around it at once.
    pub is_jammed: bool,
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
        is_jammed: is_jammed(program, id, optimisation),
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
                let accumulates = self.accumulates(to, from);
                Some(Carry { from, to, trips: 1, through_memory, accumulates, is_reduction: accumulates })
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
            let accumulates = self.accumulates(to, from);
            carries.push(Carry {
                from,
                to,
                trips,
                through_memory: !is_kept,
                accumulates,
                is_reduction: is_sunk && accumulates,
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
        let kinds: [&[&str]; 4] =
            [&[ADD, SELECT], &[MULTIPLY, SELECT], &["fmax", "fmin", GREATEST, LEAST], &[COMPARE, SELECT]];
        let forks = |carrier: &usize| {
            steps().filter(|op| op.inputs.contains(carrier) && !is_named(op, &[SELECT])).nth(1).is_some()
        };
        carriers.contains(&last)
            && !carriers.iter().any(forks)
            && kinds.iter().any(|kind| steps().all(|op| is_named(op, kind)))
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
}
