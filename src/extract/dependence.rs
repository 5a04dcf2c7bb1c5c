//! Decides whether the trips of a loop are independent, where no directive says.
//!
//! Invariant: a loop is called independent only if that is proved, taking subscripts to stay within their rows
//! and different arrays not to overlap.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::memory::{ObjectId, Provenance};
use super::skeleton::{self, Access, Event, Loop, Node, Op, OpId, OpKind, Role};
use super::symbols::{Meaning, Symbols};
use crate::aspen::vocabulary::{ADD, CONVERT, GREATEST, LEAST, MULTIPLY, SELECT};
use crate::ir::{Independence, VarId};
use crate::sym::{Cond, Facts, Monomial, Poly, Symbol};

/// What a variable is to a loop, given the operations that stand for it at the start and the end of a trip.
pub(super) fn role(body: &[Node], first: OpId, last: Option<OpId>) -> Role {
    let mut carriers = HashSet::from([first]);
    let (mut names, mut escapes) = (HashSet::new(), false);
    skeleton::for_each(body, &mut |node| {
        let reads = node.inputs().iter().filter(|input| carriers.contains(input)).count();
        match node {
            _ if reads == 0 => {}
            Node::Op(Op { id, kind: OpKind::Carried(_), .. }) => drop(carriers.insert(*id)),
            Node::Op(Op { id, kind: OpKind::Arithmetic { name, .. }, .. }) if reads == 1 || name == SELECT => {
                carriers.insert(*id);
                names.extend((name != SELECT && name != CONVERT).then_some(name.as_str()));
            }
            _ => escapes = true,
        }
    });
    let operator = match names.into_iter().collect::<Vec<_>>().as_slice() {
        [] if !escapes => return Role::Private,
        [ADD] => "+",
        [MULTIPLY] => "*",
        ["fmax" | GREATEST] => "max",
        ["fmin" | LEAST] => "min",
        _ => return Role::Carried,
    };
    if escapes || !last.is_some_and(|last| carriers.contains(&last)) {
        Role::Carried
    } else {
        Role::Reduction(operator)
    }
}

/// Settles every loop whose independence was left to analysis, and spreads `collapse` to the loops that it covers.
pub(super) fn decide_automatic_loops(nodes: &mut [Node], symbols: &Symbols, context: &Context) {
    decide(nodes, symbols, context, false, (0, false));
}

/// `collapse` is how many loops an outer directive still covers, and whether it lets them use vector lanes.
fn decide(nodes: &mut [Node], symbols: &Symbols, context: &Context, is_nested: bool, collapse: (usize, bool)) {
    for node in nodes {
        let (mut is_nested, (mut collapsed, mut lanes)) = (is_nested, collapse);
        if let Node::Loop(nest) = node {
            let gathers = nest.scalars.iter().filter(|(_, role)| matches!(role, Role::Reduction(_))).count();
            if collapsed > 0 {
                (nest.sharing.independence, nest.sharing.lanes) = (Independence::Asserted, nest.sharing.lanes || lanes);
            } else if nest.sharing.independence == Independence::Automatic {
                // A sum inside a parallel loop stays with its thread unless a clause says otherwise.
                let obstacle = obstacle(nest, symbols, context).or_else(|| {
                    (is_nested && gathers > nest.sharing.reductions).then(|| "its sum stays with one thread".to_owned())
                });
                let is_free = obstacle.is_none();
                nest.label = nest.label.take().or(obstacle.map(|why| format!("serial because {why}")));
                nest.sharing.independence = if is_free { Independence::Asserted } else { Independence::Denied };
                nest.sharing.lanes &= is_free;
            } else if let Some(object) =
                (is_nested && nest.sharing.is_implied).then(|| common_target(nest, symbols)).flatten()
            {
                let name = &context.memory.object(object).name;
                nest.label.get_or_insert(format!("serial because its trips all write one element of {name}"));
                (nest.sharing.independence, nest.sharing.lanes) = (Independence::Denied, false);
            }
            let inner_tile = nest.sharing.tile.split_off(nest.sharing.tile.len().min(1));
            if let Some(Node::Loop(inner)) =
                nest.body.iter_mut().find(|node| matches!(node, Node::Loop(_))).filter(|_| !inner_tile.is_empty())
            {
                inner.sharing.tile = inner_tile;
            }
            if nest.sharing.is_parallel() {
                nest.sharing.reductions = nest.sharing.reductions.max(gathers);
                (is_nested, collapsed, lanes) = (true, collapsed.max(nest.sharing.collapse) - 1, nest.sharing.lanes);
            }
        }
        node.children_mut().into_iter().for_each(|body| decide(body, symbols, context, is_nested, (collapsed, lanes)));
    }
}

/// What is allowed, and where the names in a reason come from.
pub(super) struct Context<'a> {
    pub program: &'a crate::ir::Program,
    pub memory: &'a super::memory::Memory,
    pub forbidden: super::Forbidden,
}

/// An access, and the loops between it and the loop in question.
type Reference<'a> = (&'a Access, Vec<&'a Loop>);

/// Why the trips of `nest` may not run at once, if they may not.
fn obstacle(nest: &Loop, symbols: &Symbols, context: &Context) -> Option<String> {
    let is_opaque = |node: &Node| {
        matches!(node, Node::Event(Event::Note(_) | Event::Repeats(_), _))
            || matches!(node, Node::Op(Op { kind: OpKind::Arithmetic { ty: crate::ir::Type::Void, .. }, .. }))
    };
    let needs_clause = |(id, role): &&(VarId, Role)| {
        let variable = context.program.variable(*id);
        let has_clause =
            nest.sharing.private.iter().any(|own| context.memory.object(*own).origin == Provenance::Variable(*id));
        let is_inner = variable.is_hidden || (nest.span.start..nest.span.end).contains(&variable.span.start);
        match role {
            _ if has_clause || is_inner => false,
            Role::Private => context.forbidden.privatising && !variable.ty.is_integer(),
            Role::Reduction(_) => context.forbidden.reducing,
            _ => false,
        }
    };
    if context.forbidden.parallelising {
        return Some("no directive calls it independent".to_owned());
    } else if let Some((id, _)) = nest.scalars.iter().find(needs_clause) {
        return Some(format!("{} has no clause", context.program.variable(*id).name));
    } else if let Some((id, _)) =
        nest.scalars.iter().filter(|(_, role)| *role == Role::Carried).nth(nest.sharing.reductions)
    {
        return Some(format!("each trip needs the last one's {}", context.program.variable(*id).name));
    } else if symbols.has_unknown(&nest.trips) && nest.test.is_some() {
        return Some("data decides when it ends".to_owned());
    } else if skeleton::any(&nest.body, &is_opaque) {
        return Some("it does something that could not be followed".to_owned());
    }
    let conflicts = |references: &Vec<Reference>| {
        let mut stores = references.iter().filter(|(access, _)| access.is_store && !access.is_atomic);
        stores.any(|store| {
            references
                .iter()
                .any(|other| !never_meet(nest, store, other, symbols) || !never_meet(nest, other, store, symbols))
        })
    };
    shared_object(nest, conflicts)
        .map(|object| format!("its trips may share an element of {}", context.memory.object(object).name))
}

/// An array of which every trip of `nest` writes the same element, without `atomic`.
fn common_target(nest: &Loop, symbols: &Symbols) -> Option<ObjectId> {
    shared_object(nest, |references| {
        references.iter().any(|(access, loops)| {
            let is_fixed = [nest].iter().chain(loops).all(|own| !access.offset.mentions(&own.index));
            access.is_store && !access.is_atomic && is_fixed && !symbols.has_unknown(&access.offset)
        })
    })
}

/// The first array that is not private to a trip of `nest` and whose references pass `test`.
fn shared_object<'a>(nest: &'a Loop, test: impl Fn(&Vec<Reference<'a>>) -> bool) -> Option<ObjectId> {
    let mut references: HashMap<ObjectId, Vec<Reference>> = HashMap::new();
    let mut own = nest.sharing.private.clone();
    collect(&nest.body, &mut Vec::new(), &mut references, &mut own);
    references
        .iter()
        .filter(|(object, references)| !own.contains(object) && test(references))
        .map(|(object, _)| *object)
        .min()
}

fn collect<'a>(
    nodes: &'a [Node],
    loops: &mut Vec<&'a Loop>,
    found: &mut HashMap<ObjectId, Vec<Reference<'a>>>,
    own: &mut Vec<ObjectId>,
) {
    for node in nodes {
        let depth = loops.len();
        match node {
            Node::Loop(nest) => loops.push(nest),
            Node::Event(Event::Allocates(object, _), _) => own.push(*object),
            _ => node
                .as_access()
                .into_iter()
                .for_each(|access| found.entry(access.object).or_default().push((access, loops.clone()))),
        }
        node.children().into_iter().for_each(|body| collect(body, loops, found, own));
        loops.truncate(depth);
    }
}

/// Whether `later`, in any later trip, touches nothing that `earlier` does.
fn never_meet(nest: &Loop, earlier: &Reference, later: &Reference, symbols: &Symbols) -> bool {
    if symbols.has_unknown(&earlier.0.offset) || symbols.has_unknown(&later.0.offset) {
        return false;
    }
    let twin = |index: &Symbol| Poly::symbol(&format!("{index}'").into());
    let moved = |poly: &Poly| {
        poly.bind(&mut |symbol| [nest].iter().chain(&later.1).any(|inner| inner.index == *symbol).then(|| twin(symbol)))
    };
    let ranges = |loops: &[&Loop]| -> Vec<Poly> {
        [nest]
            .iter()
            .chain(loops)
            .flat_map(|inner| [Poly::symbol(&inner.index), (&inner.trips - &Poly::symbol(&inner.index)).plus(-1)])
            .collect()
    };
    let order = (twin(&nest.index) - Poly::symbol(&nest.index)).plus(-1);
    let facts = Facts::new(ranges(&earlier.1).into_iter().chain(ranges(&later.1).iter().map(moved)).chain([order]));
    let gap = &earlier.0.offset - &moved(&later.0.offset);
    let overlap = || {
        [(&gap + &earlier.0.bytes).plus(-1), (&later.0.bytes - &gap).plus(-1)]
            .map(|margin| Cond::at_least_zero(&margin))
    };
    let meeting = match dimensions(&gap, &[&earlier.0.offset, &later.0.offset], symbols) {
        subscripts if subscripts.len() > 1 && earlier.0.bytes == later.0.bytes => {
            Cond::all(subscripts.iter().map(Cond::equals_zero))
        }
        _ => Cond::all(overlap()),
    };
    meeting == Cond::Always(false) || facts.given(&meeting).are_contradictory()
}

/// Splits a difference of offsets into one difference for each symbolic row length.
fn dimensions(gap: &Poly, offsets: &[&Poly], symbols: &Symbols) -> Vec<Poly> {
    let split = |monomial: &Monomial| -> (Monomial, Monomial) {
        monomial
            .iter()
            .cloned()
            .partition(|(atom, _)| !atom.any_symbol(&mut |symbol| matches!(symbols.meaning(symbol), Meaning::Index)))
    };
    let pitches: Vec<Monomial> = offsets
        .iter()
        .flat_map(|offset| offset.terms())
        .map(|(monomial, _)| split(monomial))
        .filter(|(_, indices)| !indices.is_empty())
        .map(|(pitch, _)| pitch)
        .collect();
    let mut by_pitch: BTreeMap<Monomial, Vec<_>> = BTreeMap::new();
    for (monomial, coefficient) in gap.terms() {
        let (pitch, indices) = split(monomial);
        let (key, rest) = if pitches.contains(&pitch) { (pitch, indices) } else { (Monomial::new(), monomial.clone()) };
        by_pitch.entry(key).or_default().push((rest, coefficient.clone()));
    }
    // An offset of whole rows, as in `a[i + k][j]`, belongs to no one dimension.
    let is_mixed = gap.terms().iter().map(|(monomial, _)| split(monomial).0).any(|sizes| {
        !pitches.contains(&sizes)
            && pitches.iter().flatten().any(|factor| sizes.iter().any(|(atom, _)| *atom == factor.0))
    });
    if is_mixed { Vec::new() } else { by_pitch.into_values().map(Poly::from_terms).collect() }
}
