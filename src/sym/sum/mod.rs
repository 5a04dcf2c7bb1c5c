//! Sums a polynomial over the integer points of a loop nest.
//!
//! The method follows Pugh, "Counting solutions to Presburger formulas: how and why" (PLDI 1994): make the
//! constraints linear, then eliminate one index at a time, in whichever order needs no rounding.
//!
//! Invariant: a result is exact for all integer parameters that satisfy the given facts.

mod eliminate;
mod linearise;
mod power_sums;
mod written;

pub use self::written::sum_or_write;

use super::{Cond, Facts, Poly, Symbol};

/// The iterations of a loop nest, cut by guards.
#[derive(Clone, Debug, Default)]
pub struct Domain {
    loops: Vec<(Symbol, Poly)>,
    guards: Vec<Cond>,
}

/// The sum needs values for its parameters, or more steps than the limit allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoClosedForm;

/// How many pieces a sum may be cut into while it has parameters, and once it has none.
const MOST_SYMBOLIC_STEPS: usize = 600;
const MOST_NUMERIC_STEPS: usize = 3_000_000;

impl Domain {
    /// Adds an inner loop: `index` takes the integers from 0 that are below `trips`.
    pub fn with_loop(&self, index: &Symbol, trips: &Poly) -> Self {
        let mut inner = self.clone();
        inner.loops.push((index.clone(), trips.clone()));
        inner
    }

    /// Keeps only the iterations where `guard` holds.
    pub fn with_guard(&self, guard: &Cond) -> Self {
        let mut inner = self.clone();
        inner.guards.push(guard.clone());
        inner
    }

    /// The sum of `amount` over the domain, given `facts` about the parameters.
    pub fn sum(&self, amount: &Poly, facts: &Facts) -> Result<Poly, NoClosedForm> {
        let mut piece = Piece { indices: Vec::new(), constraints: Vec::new(), body: amount.clone() };
        let mut factor = Poly::int(1);
        let mut guard = Cond::all(self.guards.iter().cloned());
        for (index, trips) in self.loops.iter().rev() {
            let matters = amount.mentions(index) || guard.any_symbol(&mut |symbol| symbol == index);
            if matters || trips.any_symbol(&mut |symbol| self.loops.iter().any(|(other, _)| other == symbol)) {
                let position = Poly::symbol(index);
                guard = Cond::all([Cond::at_least_zero(&position), Cond::above_zero(&(trips - &position)), guard]);
                piece.indices.insert(0, index.clone());
            } else {
                factor = factor * facts.simplify(&trips.ceil().greatest(&Poly::ZERO));
            }
        }
        let is_parameter = &mut |symbol: &Symbol| !piece.indices.contains(symbol);
        let symbolic = guard.any_symbol(is_parameter);
        let steps_left = if symbolic { MOST_SYMBOLIC_STEPS } else { MOST_NUMERIC_STEPS };
        let mut summation = Summation { facts, steps_left, fresh_indices: 0 };
        Ok(if factor.is_zero() { factor } else { factor * summation.where_holds(piece, &guard)? })
    }
}

/// The sum of `body` over the values of `indices` that make every constraint at least 0.
#[derive(Clone, Debug)]
struct Piece {
    indices: Vec<Symbol>,
    constraints: Vec<Poly>,
    body: Poly,
}

impl Piece {
    fn varies(&self, poly: &Poly) -> bool {
        poly.any_symbol(&mut |symbol| self.indices.contains(symbol))
    }

    fn map(&self, change: &mut dyn FnMut(&Poly) -> Poly) -> Self {
        Self {
            indices: self.indices.clone(),
            constraints: self.constraints.iter().map(&mut *change).collect(),
            body: change(&self.body),
        }
    }

    /// With `index` replaced by a value that does not depend on it.
    fn fixing(&self, index: &Symbol, value: &Poly) -> Self {
        let mut fixed = self.map(&mut |poly| poly.substitute(index, value));
        fixed.indices.retain(|other| other != index);
        fixed
    }

    /// Normalises the constraints and keeps the tightest of parallel ones; false if one cannot hold.
    fn tidy(&mut self) -> bool {
        let mut kept: Vec<Poly> = Vec::new();
        for constraint in std::mem::take(&mut self.constraints) {
            let constraint = match Cond::at_least_zero(&constraint) {
                Cond::Always(false) => return false,
                Cond::Always(true) => continue,
                Cond::NotNegative(normal) if !constraint.atoms().any(|atom| matches!(atom, super::Atom::Holds(_))) => {
                    normal
                }
                _ => constraint,
            };
            fn variable_terms(poly: &Poly) -> &[(super::Monomial, super::Number)] {
                &poly.terms()[usize::from(!poly.constant_term().is_zero())..]
            }
            match kept.iter_mut().find(|other| variable_terms(other) == variable_terms(&constraint)) {
                Some(parallel) if constraint.constant_term() < parallel.constant_term() => *parallel = constraint,
                Some(_) => {}
                None => kept.push(constraint),
            }
        }
        self.constraints = kept;
        true
    }

    /// Splits off the indices that no constraint ties to the rest, if the body does not depend on them.
    fn split_independent(&mut self) -> Option<Self> {
        self.indices.clone().into_iter().find_map(|seed| {
            let mut group = vec![seed];
            let touches = |poly: &Poly, group: &[Symbol]| poly.any_symbol(&mut |symbol| group.contains(symbol));
            while let Some(linked) = self.indices.iter().find(|index| {
                !group.contains(index)
                    && self
                        .constraints
                        .iter()
                        .any(|constraint| constraint.mentions(index) && touches(constraint, &group))
            }) {
                group.push(linked.clone());
            }
            (group.len() < self.indices.len() && !touches(&self.body, &group)).then(|| Self {
                constraints: self.constraints.extract_if(.., |constraint| touches(constraint, &group)).collect(),
                indices: self.indices.extract_if(.., |index| group.contains(index)).collect(),
                body: Poly::int(1),
            })
        })
    }
}

struct Summation<'a> {
    facts: &'a Facts,
    steps_left: usize,
    fresh_indices: usize,
}

type Sum = Result<Poly, NoClosedForm>;

impl Summation<'_> {
    fn facts_with(&self, constraints: &[Poly]) -> Facts {
        Facts::new(constraints.iter().chain(self.facts.as_slice()).cloned())
    }

    /// The sum over the part of `piece` where `cond` holds.
    fn where_holds(&mut self, mut piece: Piece, cond: &Cond) -> Sum {
        let mut choices = Vec::new();
        for conjunct in cond.conjuncts() {
            match conjunct {
                Cond::Always(_) => return Ok(Poly::ZERO),
                _ if !conjunct.any_symbol(&mut |symbol| piece.indices.contains(symbol)) => {
                    piece.body = &piece.body * &self.facts.decide(conjunct).indicator();
                }
                Cond::NotNegative(poly) => piece.constraints.push(poly.clone()),
                Cond::Positive(poly) => piece.constraints.push(poly.ceil().plus(-1)),
                Cond::Zero(poly) => piece.constraints.extend([poly.clone(), -poly]),
                choice => choices.push(choice.clone()),
            }
        }
        if choices.len() > 1 {
            // Each choice doubles the cases, and those of an `else if` chain mostly decide each other.
            let (known, open) = (self.facts_with(&piece.constraints), Cond::all(choices.iter().cloned()));
            if known.are_contradictory() {
                return Ok(Poly::ZERO);
            }
            let simple = Cond::all(cond.conjuncts().iter().filter(|part| part.operand().is_some()).cloned());
            let narrowed = Cond::all(choices.iter().map(|choice| match choice {
                Cond::Any(_) => choice.assuming(&simple),
                _ => choice.clone(),
            }));
            if narrowed != open {
                return self.where_holds(piece, &narrowed);
            }
        }
        let Some(choice) = choices.pop() else { return self.sum(piece) };
        let rest = Cond::all(choices);
        match &choice {
            Cond::Any(options) => {
                let (mut total, mut earlier_fail) = (Poly::ZERO, rest);
                for option in options {
                    total = total + self.where_holds(piece.clone(), &earlier_fail.and(option))?;
                    earlier_fail = earlier_fail.and(&option.not());
                }
                Ok(total)
            }
            _ => Ok(self.where_holds(piece.clone(), &rest)? - self.where_holds(piece, &rest.and(&choice.not()))?),
        }
    }

    fn sum(&mut self, mut piece: Piece) -> Sum {
        self.steps_left = self.steps_left.checked_sub(1 + piece.body.terms().len() / 4).ok_or(NoClosedForm)?;
        if piece.body.is_zero() || !piece.tidy() {
            return Ok(Poly::ZERO);
        }
        if piece.indices.is_empty() {
            return Ok(self.guarded(piece));
        }
        if let Some(independent) = piece.split_independent() {
            let factor = self.sum(independent)?;
            return Ok(if factor.is_zero() { factor } else { factor * self.sum(piece)? });
        }
        match self.linearise(&piece) {
            Some(sum) => sum,
            None if self.facts_with(&piece.constraints).are_contradictory() => Ok(Poly::ZERO),
            None => self.eliminate(piece),
        }
    }

    /// The body times the indicators of the constraints that are left, all of them on parameters.
    fn guarded(&self, mut piece: Piece) -> Poly {
        if !piece.constraints.is_empty() && self.facts_with(&piece.constraints).are_contradictory() {
            return Poly::ZERO;
        }
        self.drop_implied(&mut piece, |_| true);
        piece
            .constraints
            .iter()
            .fold(piece.body, |product, constraint| product * Cond::at_least_zero(constraint).indicator())
    }

    /// Removes the constraints among `candidates` that the others imply.
    fn drop_implied(&self, piece: &mut Piece, candidates: impl Fn(&Poly) -> bool) {
        for place in (0..piece.constraints.len()).rev() {
            if candidates(&piece.constraints[place]) {
                let constraint = piece.constraints.remove(place);
                if !self.facts_with(&piece.constraints).prove(&constraint) {
                    piece.constraints.insert(place, constraint);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
