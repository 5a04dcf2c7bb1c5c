//! Bounds the offsets at which each array is accessed.
//!
//! Invariant: a bound may be wider than what the loops touch, never narrower.

use std::collections::HashMap;

use super::Run;
use super::memory::ObjectId;
use super::skeleton::{self, Node};
use super::symbols::{Meaning, Symbols};
use crate::sym::{Atom, Cond, Facts, Function, Poly, Symbol, for_large_sizes};

/// How many cases one bound may be split into.
const MOST_CASES: usize = 512;

/// The first byte that is touched, and the one after the last; `None` where data decides.
pub type Reach = Option<(Poly, Poly)>;

/// The reach of each wanted array. `values` may replace parameters; `limit` bounds an unknown that is at least 0.
pub fn reaches(
    nodes: &[Node],
    symbols: &Symbols,
    wanted: &dyn Fn(ObjectId) -> bool,
    values: &dyn Fn(&Symbol) -> Option<Poly>,
    limit: &dyn Fn(&Symbol) -> Option<Poly>,
) -> HashMap<ObjectId, Reach> {
    let sizes = Facts::new(symbols.parameters().map(|(symbol, _)| Poly::symbol(&symbol).plus(-1)));
    let mut walk = Walk {
        symbols,
        sizes,
        wanted,
        values,
        limit,
        indices: Vec::new(),
        constraints: Vec::new(),
        cases: 0,
        found: HashMap::new(),
    };
    walk.nodes(nodes);
    walk.found
}

/// Gives each array without a size the size that its accesses need, and each unknown row length likewise.
pub(super) fn size_arrays(run: &mut Run) {
    let pitches: Vec<(Symbol, ObjectId)> = run
        .symbols
        .all()
        .filter_map(|(symbol, meaning)| if let Meaning::Pitch(rows) = meaning { Some((symbol, *rows)) } else { None })
        .collect();
    for (pitch, rows) in pitches {
        let within_row = reaches(
            &run.nodes,
            &run.symbols,
            &|object| object == rows,
            &|symbol| (*symbol == pitch).then_some(Poly::ZERO),
            &|_| None,
        );
        let length = within_row
            .get(&rows)
            .cloned()
            .flatten()
            .map_or_else(|| run.symbols.value(Meaning::Computed), |(_, end)| for_reading(&end));
        skeleton::for_each_mut(&mut run.nodes, &mut |node| {
            node.map_polys(&mut |poly| poly.substitute(&pitch, &length))
        });
        run.symbols.resolve(&pitch, length);
    }
    for object in &mut run.memory.objects {
        object.bytes = object.bytes.as_ref().map(|bytes| run.symbols.expand(bytes));
    }
    for (object, reach) in
        reaches(&run.nodes, &run.symbols, &|object| run.memory.object(object).bytes.is_none(), &|_| None, &|_| None)
    {
        run.memory.object_mut(object).bytes = reach.map(|(_, end)| for_reading(&end));
    }
}

fn for_reading(size: &Poly) -> Poly {
    for_large_sizes(size, &Facts::default()).0
}

struct Walk<'a> {
    symbols: &'a Symbols,
    sizes: Facts,
    wanted: &'a dyn Fn(ObjectId) -> bool,
    values: &'a dyn Fn(&Symbol) -> Option<Poly>,
    limit: &'a dyn Fn(&Symbol) -> Option<Poly>,
    /// Outermost first.
    indices: Vec<Symbol>,
    /// Each is at least 0.
    constraints: Vec<Poly>,
    cases: usize,
    found: HashMap<ObjectId, Reach>,
}

impl Walk<'_> {
    fn bound(&self, poly: &Poly) -> Poly {
        poly.bind(&mut |symbol| (self.values)(symbol))
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Loop(nest) => {
                    let position = Poly::symbol(&nest.index);
                    self.indices.push(nest.index.clone());
                    self.under(
                        &Cond::at_least_zero(&position).and(&Cond::above_zero(&(&nest.trips - &position))),
                        &nest.body,
                    );
                    self.indices.pop();
                }
                Node::Branch(branch) => {
                    self.under(&branch.cond, &branch.then);
                    self.under(&branch.cond.not(), &branch.otherwise);
                }
                Node::Scope(scope) => self.nodes(&scope.body),
                _ => {
                    let Some(access) = node.as_access().filter(|access| (self.wanted)(access.object)) else { continue };
                    let offset = self.bound(&access.offset);
                    self.cases = 0;
                    let reach = self
                        .highest(&-&offset)
                        .zip(self.highest(&(&offset + &self.bound(&access.bytes))))
                        .map(|(low, high)| (-&low.floor(), high.floor()));
                    let widened = match self.found.remove(&access.object) {
                        Some(earlier) => earlier.zip(reach).map(|(a, b)| {
                            (self.sizes.simplify(&a.0.least(&b.0)), self.sizes.simplify(&a.1.greatest(&b.1)))
                        }),
                        None => reach,
                    };
                    self.found.insert(access.object, widened.filter(|(_, end)| !end.is_larger_than(MOST_CASES)));
                }
            }
        }
    }

    fn under(&mut self, cond: &Cond, body: &[Node]) {
        let (outer, cond) = (self.constraints.len(), cond.map(&mut |poly| self.bound(poly)));
        if cond != Cond::Always(false) {
            let known = Facts::default().given(&cond);
            self.constraints
                .extend(known.as_slice().iter().filter(|constraint| !self.symbols.has_unknown(constraint)).cloned());
            self.nodes(body);
            self.constraints.truncate(outer);
        }
    }

    /// An upper bound of `poly` that holds no index and no unknown.
    fn highest(&mut self, poly: &Poly) -> Option<Poly> {
        self.cases += 1;
        (self.cases <= MOST_CASES).then_some(())?;
        let varies = |atom: &&Atom| {
            atom.any_symbol(&mut |symbol| self.indices.contains(symbol) || self.symbols.is_unknown(symbol))
        };
        let compound =
            poly.atoms().filter(varies).find(|atom| !matches!(atom, Atom::Symbol(_) | Atom::Apply(Function::Power, _)));
        let unknown = || poly.symbols().into_iter().find(|symbol| self.symbols.is_unknown(symbol));
        let innermost = || self.indices.iter().rev().find(|index| poly.mentions(index)).cloned();
        let Some(atom) = compound.cloned().or_else(|| unknown().or_else(innermost).map(Atom::Symbol)) else {
            return Some(poly.clone());
        };
        let rises = self.direction(poly, &atom);
        let with = |value: &Poly| poly.rewrite(&mut |other| (*other == atom).then(|| value.clone()));
        let (low, high) = match &atom {
            Atom::Holds(_) => (Some(Poly::ZERO), Some(Poly::int(1))),
            Atom::Apply(Function::Floor | Function::Quotient, parts) => {
                (Some((&parts[0] - &parts[1]).plus(1).over(&parts[1])), Some(parts[0].over(&parts[1])))
            }
            Atom::Apply(function @ (Function::Min | Function::Max), parts) => {
                let (a, b) = (self.highest(&with(&parts[0])), self.highest(&with(&parts[1])));
                return match (rises == Some(*function == Function::Min), a, b) {
                    (is_either, Some(a), Some(b)) => {
                        Some(self.sizes.simplify(&if is_either { a.least(&b) } else { a.greatest(&b) }))
                    }
                    (true, a, b) => a.or(b),
                    _ => None,
                };
            }
            Atom::Symbol(symbol) if self.symbols.is_unknown(symbol) => {
                (self.limit)(symbol).map(|limit| (Some(Poly::ZERO), Some(limit)))?
            }
            Atom::Symbol(index) => self.range(index),
            Atom::Apply(..) => return None,
        };
        match rises {
            Some(rises) => self.highest(&with(&if rises { high } else { low }?)),
            None => {
                let (a, b) = (self.highest(&with(&low?))?, self.highest(&with(&high?))?);
                Some(self.sizes.simplify(&a.greatest(&b)))
            }
        }
    }

    /// Whether `poly` rises or falls with `atom`, if that is sure.
    fn direction(&self, poly: &Poly, atom: &Atom) -> Option<bool> {
        let powers = poly.powers_of(atom);
        let [rest, slope] = powers.as_slice() else { return None };
        if matches!(atom, Atom::Symbol(symbol) if rest.mentions(symbol)) {
            return None;
        }
        let facts = || Facts::new(self.constraints.iter().chain(self.sizes.as_slice()).cloned());
        slope.as_number().map(|slope| slope.is_positive()).or_else(|| {
            [true, false].into_iter().find(|rises| facts().prove(&if *rises { slope.clone() } else { -slope }))
        })
    }

    /// The tightest bounds that the constraints put on `index`, in terms of outer indices.
    fn range(&self, index: &Symbol) -> (Option<Poly>, Option<Poly>) {
        let inner = &self.indices[self.indices.iter().position(|other| other == index).map_or(0, |place| place + 1)..];
        let usable =
            self.constraints.iter().filter(|constraint| !constraint.any_symbol(&mut |symbol| inner.contains(symbol)));
        let linear: Vec<(Option<i64>, Poly)> = usable
            .filter_map(|constraint| constraint.linear_in(index))
            .map(|(slope, rest)| (slope.as_i64(), rest))
            .collect();
        let margins = |sign: i64| {
            linear
                .iter()
                .filter(|(slope, _)| *slope == Some(sign))
                .map(|(_, rest)| rest.clone())
                .reduce(|a, b| a.least(&b))
        };
        (margins(1).map(|margin| -&margin), margins(-1))
    }
}
