//! Simplifies the skeleton once every loop is solved: decided branches, dead code and loop control go.

use std::collections::HashSet;

use super::skeleton::{self, Event, Node, Op, OpId, OpKind};
use super::symbols::{Meaning, Symbols};
use super::{Options, Run};
use crate::aspen::vocabulary;
use crate::ir::{Independence, Type};
use crate::sym::{Atom, Cond, Facts, Function, Poly};

pub(super) fn settle(run: &mut Run, options: &Options) {
    let known =
        run.symbols.parameters().filter_map(|(symbol, parameter)| Some(Poly::symbol(&symbol).plus(-parameter.least?)));
    let facts = Facts::new(known);
    let mut settler = Settler { symbols: &mut run.symbols, options, in_region: false };
    run.nodes = settler.nodes(std::mem::take(&mut run.nodes), &facts);
    drop_bookkeeping(&mut run.nodes, &mut run.bookkeeping);
    while drop_unused(&mut run.nodes) {}
}

/// Removes the accesses that directives replace, or with `all` everything that was inferred.
pub(super) fn drop_replaced(nodes: &mut Vec<Node>, all: bool) {
    skeleton::retain(nodes, &mut |node| {
        !(all && matches!(node, Node::Op(_))) && node.as_access().is_none_or(|access| !access.is_replaced)
    });
    while drop_unused(nodes) {}
}

struct Settler<'a> {
    symbols: &'a mut Symbols,
    options: &'a Options,
    in_region: bool,
}

fn has_quotient(poly: &Poly) -> bool {
    let mut found = false;
    poly.rewrite(&mut |atom| {
        found |= matches!(atom, Atom::Apply(Function::Quotient, _));
        None
    });
    found
}

impl Settler<'_> {
    fn nodes(&mut self, nodes: Vec<Node>, facts: &Facts) -> Vec<Node> {
        let mut kept = Vec::with_capacity(nodes.len());
        for mut node in nodes {
            let is_split_by_hand = matches!(&node, Node::Loop(nest) if self.in_region && self.symbols.expand(&nest.trips).any_symbol(&mut |symbol| matches!(self.symbols.meaning(symbol), Meaning::Thread(_))));
            let is_count = matches!(node, Node::Loop(_) | Node::Branch(_));
            let is_address = matches!(node, Node::Op(_));
            node.map_polys(&mut |poly| self.simplify(poly, facts, is_count, is_address));
            match node {
                Node::Loop(mut nest) => {
                    if is_split_by_hand {
                        nest.sharing.independence = Independence::Asserted;
                    }
                    let position = Poly::symbol(&nest.index);
                    let inside =
                        facts.given(&Cond::at_least_zero(&position).and(&Cond::above_zero(&(&nest.trips - &position))));
                    let never_runs = nest.trips.as_number().is_some_and(|trips| !trips.is_positive());
                    nest.body = if never_runs { Vec::new() } else { self.nodes(nest.body, &inside) };
                    kept.push(Node::Loop(nest));
                }
                Node::Branch(mut branch) => match facts.decide(&branch.cond) {
                    Cond::Always(taken) => {
                        kept.extend(self.nodes(if taken { branch.then } else { branch.otherwise }, facts))
                    }
                    cond => {
                        (branch.then, branch.otherwise) = (
                            self.nodes(branch.then, &facts.given(&cond)),
                            self.nodes(branch.otherwise, &facts.given(&cond.not())),
                        );
                        branch.cond = cond;
                        kept.push(Node::Branch(branch));
                    }
                },
                Node::Scope(_) => {
                    let was_in_region = self.in_region;
                    self.in_region |= node.as_region().is_some_and(|region| region.placement.is_parallel());
                    node.children_mut().into_iter().for_each(|body| *body = self.nodes(std::mem::take(body), facts));
                    self.in_region = was_in_region;
                    kept.push(node);
                }
                other => kept.push(other),
            }
        }
        kept
    }

    /// Takes sizes not to be negative only where that removes a rounding towards zero from a count, or shortens
    /// something else, and then has the model say so. An address need only be right for sizes that are not.
    fn simplify(&mut self, poly: &Poly, facts: &Facts, is_count: bool, is_address: bool) -> Poly {
        // Counts are those of one thread that does all the work.
        let expanded = self.symbols.expand(poly).bind(&mut |symbol| match self.symbols.meaning(symbol) {
            Meaning::Thread(is_total) => Some(Poly::int(i64::from(*is_total))),
            _ => None,
        });
        if expanded.atoms().all(|atom| matches!(atom, Atom::Symbol(_))) {
            return expanded;
        }
        let plain = facts.simplify(&expanded);
        if is_count && !has_quotient(&plain) {
            return plain;
        }
        let may_be_negative = |symbol: &_| {
            self.symbols.parameter(symbol).is_none_or(|parameter| {
                self.options.negative.contains(&parameter.name)
                    || parameter
                        .default
                        .as_ref()
                        .is_some_and(|value| value.constant_term().is_negative() && value.as_number().is_some())
            })
        };
        let sizes: Vec<_> = plain.symbols().into_iter().filter(|symbol| !may_be_negative(symbol)).collect();
        let shorter =
            facts.given(&Cond::all(sizes.iter().map(|size| Cond::at_least_zero(&Poly::symbol(size))))).simplify(&plain);
        if is_address {
            fn floored(poly: &Poly) -> Poly {
                poly.rewrite(&mut |atom| match atom {
                    Atom::Apply(Function::Quotient, parts) => Some(floored(&parts[0]).floor_div(&floored(&parts[1]))),
                    _ => None,
                })
            }
            return floored(&shorter);
        } else if shorter != plain {
            sizes.iter().for_each(|size| self.symbols.require_at_least(size, 0));
            shorter.rewrite(&mut |atom| {
                if let Atom::Apply(Function::Floor, parts) = atom {
                    parts[1].as_symbol().into_iter().for_each(|divisor| self.symbols.require_at_least(divisor, 1));
                }
                None
            });
        }
        shorter
    }
}

/// Removes the integer work that follows only from loop counters.
fn drop_bookkeeping(nodes: &mut Vec<Node>, gone: &mut HashSet<OpId>) {
    skeleton::retain(nodes, &mut |node| {
        let Node::Op(op) = node else { return true };
        op.after.retain(|input| !gone.contains(input));
        let takes_time = |name: &str, ty: &Type| {
            name == vocabulary::DIVIDE || (name == vocabulary::CONVERT && ty.is_floating()) || matches!(ty, Type::Void)
        };
        let is_control = matches!(&op.kind, OpKind::Arithmetic { flops: 0, ty, name } if !takes_time(name, ty) && op.after.is_empty());
        if is_control {
            gone.insert(op.id);
        }
        !gone.contains(&op.id)
    });
    skeleton::for_each_mut(nodes, &mut |node| match node {
        Node::Op(Op { kind: OpKind::Carried(input), .. }) => drop(input.take_if(|input| gone.contains(input))),
        Node::Loop(nest) => drop(nest.test.take_if(|test| gone.contains(test))),
        Node::Branch(branch) => drop(branch.test.take_if(|test| gone.contains(test))),
        _ => {}
    });
}

/// Removes empty structures, and the merges of values that nothing reads; true if it removed any.
fn drop_unused(nodes: &mut Vec<Node>) -> bool {
    let is_merge = |op: &Op| {
        matches!(&op.kind, OpKind::Carried(_))
            || matches!(&op.kind, OpKind::Arithmetic { name, .. } if name == vocabulary::SELECT)
    };
    let mut used = HashSet::new();
    skeleton::for_each(nodes, &mut |node| used.extend(node.inputs()));
    let mut removed = false;
    skeleton::retain(nodes, &mut |node| {
        let keep = match &*node {
            Node::Op(op) => !is_merge(op) || used.contains(&op.id),
            Node::Event(Event::Given { demands, .. }, _) => !demands.is_empty(),
            Node::Event(..) => true,
            // Its threads start even if only its counters change.
            Node::Loop(nest) if nest.sharing.independence == Independence::Asserted => {
                nest.trips.as_number().is_none_or(|trips| trips.is_positive())
            }
            structure => structure.children().iter().any(|body| !body.is_empty()),
        };
        removed |= !keep;
        keep
    });
    removed
}
