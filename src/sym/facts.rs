//! Proves inequalities from others by Fourier-Motzkin elimination, each monomial standing for an integer unknown.
//!
//! Invariant: a "yes" is always right. A "no" may only mean that no proof was found.

use super::{Atom, Cond, Function, Monomial, Number, Poly};

/// Polynomials known to be at least 0.
#[derive(Clone, Debug, Default)]
pub struct Facts(Vec<Poly>);

/// The constant, then a coefficient for each unknown.
type Row = Vec<i64>;

/// Elimination gives up beyond this many inequalities.
const MOST_ROWS: usize = 400;

impl Facts {
    /// From polynomials that are each at least 0.
    pub fn new(not_negative: impl IntoIterator<Item = Poly>) -> Self {
        Self(not_negative.into_iter().collect())
    }

    /// The polynomials known to be at least 0.
    pub fn as_slice(&self) -> &[Poly] {
        &self.0
    }

    /// These facts and whatever `cond` plainly adds.
    pub fn given(&self, cond: &Cond) -> Self {
        let mut known = self.0.clone();
        for conjunct in cond.conjuncts() {
            match conjunct {
                Cond::NotNegative(poly) => known.push(poly.clone()),
                Cond::Zero(poly) => known.extend([poly.clone(), -poly]),
                _ => {}
            }
        }
        Self(known)
    }

    /// Whether `poly >= 0` follows.
    pub fn prove(&self, poly: &Poly) -> bool {
        match Cond::at_least_zero(poly).not() {
            Cond::Always(violated) => !violated,
            Cond::NotNegative(violation) => contradictory(related(&violation, &self.0)),
            _ => false,
        }
    }

    /// Whether no integers satisfy them all.
    pub fn are_contradictory(&self) -> bool {
        contradictory(self.0.clone())
    }

    /// Settles each comparison in `cond` that these facts decide.
    pub fn decide(&self, cond: &Cond) -> Cond {
        cond.map(&mut |poly| self.simplify(poly)).map_comparisons(&mut |comparison| match comparison {
            Cond::NotNegative(poly) if self.prove(poly) => Cond::Always(true),
            Cond::NotNegative(poly) if self.prove(&(-poly).plus(-1)) && poly.is_integral() => Cond::Always(false),
            Cond::Zero(poly) | Cond::NotZero(poly) if self.prove(&poly.plus(-1)) || self.prove(&(-poly).plus(-1)) => {
                Cond::Always(matches!(comparison, Cond::NotZero(_)))
            }
            other => other.clone(),
        })
    }

    /// Removes each minimum, maximum, indicator and rounding that these facts decide.
    pub fn simplify(&self, poly: &Poly) -> Poly {
        poly.rewrite(&mut |atom| match atom {
            Atom::Symbol(_) => None,
            Atom::Holds(cond) => Some(self.decide(cond).indicator()),
            Atom::Apply(function, arguments) => {
                let arguments: Vec<Poly> = arguments.iter().map(|argument| self.simplify(argument)).collect();
                Some(self.apply(*function, &arguments))
            }
        })
    }

    fn apply(&self, function: Function, arguments: &[Poly]) -> Poly {
        match (function, arguments) {
            (Function::Min, [a, b]) | (Function::Max, [b, a]) if self.prove(&(b - a)) => arguments[0].clone(),
            (Function::Min, [a, b]) | (Function::Max, [b, a]) if self.prove(&(a - b)) => arguments[1].clone(),
            (Function::Floor, [a, b]) if self.prove(a) && self.prove(&(b - a).plus(-1)) => Poly::ZERO,
            (Function::Quotient, [a, b]) if b.as_number().is_some_and(|b| b.is_negative()) => {
                -&self.apply(function, &[a.clone(), -b])
            }
            (Function::Quotient, [a, b]) if !b.is_zero() && self.prove(b) => {
                // A program that divides by it has made sure that it is not 0.
                let dividing = self.given(&Cond::above_zero(b));
                if dividing.prove(a) {
                    a.floor_div(b)
                } else if dividing.prove(&-a) {
                    -&(-a).floor_div(b)
                } else if dividing.prove(&(a + b).plus(-1)) {
                    a.floor_div(b).greatest(&Poly::ZERO)
                } else {
                    function.of(arguments)
                }
            }
            _ => function.of(arguments),
        }
    }
}

/// `seed` and the facts that are linked to it through shared symbols.
fn related(seed: &Poly, facts: &[Poly]) -> Vec<Poly> {
    let mut symbols = seed.symbols();
    let mut chosen = vec![seed.clone()];
    let mut others: Vec<&Poly> = facts.iter().collect();
    while let Some(place) = others.iter().position(|fact| fact.any_symbol(&mut |symbol| symbols.contains(symbol))) {
        let fact = others.swap_remove(place);
        symbols.extend(fact.symbols());
        chosen.push(fact.clone());
    }
    chosen
}

/// What a monomial's own form says about it.
fn inherent_facts(monomial: &Monomial, known: &[Poly]) -> Vec<Poly> {
    let itself = Poly::term(monomial.clone(), Number::ONE);
    let lower_bound = |poly: &Poly| -> Option<Number> {
        poly.as_number().or_else(|| known.iter().filter_map(|fact| (poly - fact).as_number()).max())
    };
    let is_not_negative = |poly: &Poly| lower_bound(poly).is_some_and(|bound| !bound.is_negative());
    match monomial.as_slice() {
        [(Atom::Symbol(_), 1)] => Vec::new(),
        [(Atom::Holds(_), 1)] => vec![(-&itself).plus(1), itself],
        [(Atom::Apply(function, arguments), 1)] => match (function, &**arguments) {
            (Function::Floor, [a, b]) if is_not_negative(b) && a.is_integral() => {
                let remainder = a - &(b * &itself);
                let mut facts = vec![(b - &remainder).plus(-1), remainder];
                if b.as_number().is_none() && is_not_negative(a) {
                    facts.push(itself);
                }
                facts
            }
            (Function::Min, [a, b]) => {
                let floor = lower_bound(a).zip(lower_bound(b)).map(|(a, b)| &itself - &a.min(b).into());
                [a - &itself, b - &itself].into_iter().chain(floor).collect()
            }
            (Function::Max, [a, b]) => vec![&itself - a, &itself - b],
            (Function::Power, [a, _]) if a.as_number().is_some_and(|base| base.is_positive()) => vec![itself.plus(-1)],
            _ => Vec::new(),
        },
        factors => {
            let bounds: Option<Vec<Number>> = factors
                .iter()
                .map(|(atom, power)| match atom {
                    Atom::Holds(_) => Some(Number::ZERO),
                    _ => lower_bound(&atom.clone().into())
                        .filter(|bound| !bound.is_negative())
                        .or((power % 2 == 0).then_some(Number::ZERO)),
                })
                .collect();
            let least = bounds.map(|bounds| itself - bounds.iter().fold(Number::ONE, |a, b| &a * b).into());
            // A rounded quotient is mostly met multiplied by its divisor.
            let roundings = factors.iter().filter(|(atom, _)| matches!(atom, Atom::Apply(Function::Floor, _)));
            least
                .into_iter()
                .chain(roundings.flat_map(|(atom, _)| inherent_facts(&vec![(atom.clone(), 1)], known)))
                .collect()
        }
    }
}

fn contradictory(mut facts: Vec<Poly>) -> bool {
    facts.retain(Poly::is_integral);
    let mut unknowns: Vec<Monomial> = Vec::new();
    let mut rows: Vec<Row> = Vec::new();
    let mut next = 0;
    while let Some(fact) = facts.get(next).cloned() {
        next += 1;
        let mut row = vec![0; unknowns.len() + fact.terms().len() + 1];
        let mut fits = fact.is_integral();
        for (monomial, coefficient) in fact.terms() {
            let column = match unknowns.iter().position(|known| known == monomial) {
                _ if monomial.is_empty() => 0,
                Some(place) => place + 1,
                None => {
                    let inherent = inherent_facts(monomial, &facts);
                    facts.extend(inherent);
                    unknowns.push(monomial.clone());
                    unknowns.len()
                }
            };
            match coefficient.to_i64().filter(|value| *value != i64::MIN) {
                Some(value) => row[column] = value,
                None => fits = false,
            }
        }
        if fits {
            rows.push(row);
        }
    }
    rows.iter_mut().for_each(|row| row.resize(unknowns.len() + 1, 0));
    eliminate(rows, unknowns.len())
}

fn eliminate(mut rows: Vec<Row>, unknowns: usize) -> bool {
    loop {
        rows.iter_mut().for_each(tighten);
        if rows.iter().any(|row| row[0] < 0 && row[1..].iter().all(|&value| value == 0)) {
            return true;
        }
        rows.sort_unstable_by(|a, b| a[1..].cmp(&b[1..]).then(a[0].cmp(&b[0])));
        rows.dedup_by(|looser, kept| looser[1..] == kept[1..]);
        let with_sign = |column: usize, sign: i64| rows.iter().filter(move |row| row[column].signum() == sign);
        let used = (1..=unknowns).filter(|&column| rows.iter().any(|row| row[column] != 0));
        let cost = |&column: &usize| {
            (rows.iter().any(|row| row[column].abs() > 1), with_sign(column, 1).count() * with_sign(column, -1).count())
        };
        let Some(column) = used.min_by_key(cost).filter(|_| rows.len() <= MOST_ROWS) else { return false };
        let combined = with_sign(column, 1).flat_map(|lower| {
            with_sign(column, -1).filter_map(move |upper| {
                let cancel = |(a, b): (&i64, &i64)| {
                    a.checked_mul(-upper[column])?
                        .checked_add(b.checked_mul(lower[column])?)
                        .filter(|sum| *sum != i64::MIN)
                };
                lower.iter().zip(upper).map(cancel).collect::<Option<Row>>()
            })
        });
        rows = combined.chain(with_sign(column, 0).cloned()).collect();
    }
}

/// Divides by the common factor of the coefficients, rounding the constant down.
fn tighten(row: &mut Row) {
    let divisor = row[1..].iter().fold(0, |divisor, value| num_integer::gcd(divisor, *value));
    if divisor > 1 {
        row.iter_mut().for_each(|value| *value = value.div_euclid(divisor));
    }
}
