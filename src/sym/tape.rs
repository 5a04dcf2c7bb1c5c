//! Formulas compiled once, for evaluating in floating point at many points.

use std::collections::HashMap;

use super::{Atom, Cond, Function, Poly, Symbol};

/// A value this close to a whole number, relative to its size, is one that rounding errors have moved.
const ROUNDING_ERROR: f64 = 1e-14;

/// The place of a value: an input or the result of an operation.
type Slot = usize;

enum Operation {
    Product(Slot, Slot),
    /// A constant plus weighted values.
    Sum(f64, Vec<(f64, Slot)>),
    Apply(Function, Slot, Slot),
    Test(fn(f64) -> bool, Slot),
}

/// Several formulas of the same inputs. What they share is computed once.
pub struct Tape {
    operations: Vec<Operation>,
    results: Vec<Slot>,
}

struct Recorder<'a> {
    inputs: &'a [Symbol],
    operations: Vec<Operation>,
    polys: HashMap<&'a Poly, Slot>,
    atoms: HashMap<&'a Atom, Slot>,
    products: HashMap<(Slot, Slot), Slot>,
}

impl<'a> Recorder<'a> {
    fn record(&mut self, operation: Operation) -> Slot {
        self.operations.push(operation);
        self.inputs.len() + self.operations.len() - 1
    }

    fn product(&mut self, a: Slot, b: Slot) -> Slot {
        let slot = self.products.get(&(a, b)).copied().unwrap_or_else(|| self.record(Operation::Product(a, b)));
        *self.products.entry((a, b)).or_insert(slot)
    }

    fn poly(&mut self, poly: &'a Poly) -> Option<Slot> {
        if let Some(slot) = self.polys.get(poly) {
            return Some(*slot);
        }
        let mut terms = Vec::new();
        for (monomial, coefficient) in poly.terms() {
            let factors = monomial.iter().flat_map(|(atom, power)| std::iter::repeat_n(atom, *power as usize));
            let slots: Vec<Slot> = factors.map(|atom| self.atom(atom)).collect::<Option<_>>()?;
            terms.extend(slots.into_iter().reduce(|a, b| self.product(a, b)).map(|slot| (coefficient.to_f64(), slot)));
        }
        let slot = self.record(Operation::Sum(poly.constant_term().to_f64(), terms));
        Some(*self.polys.entry(poly).or_insert(slot))
    }

    fn atom(&mut self, atom: &'a Atom) -> Option<Slot> {
        if let Some(slot) = self.atoms.get(atom) {
            return Some(*slot);
        }
        let slot = match atom {
            Atom::Symbol(name) => self.inputs.iter().position(|input| input == name)?,
            Atom::Holds(cond) => self.cond(cond)?,
            Atom::Apply(function, arguments) => {
                let (a, b) = (self.poly(arguments.first()?)?, self.poly(arguments.last()?)?);
                self.record(Operation::Apply(*function, a, b))
            }
        };
        Some(*self.atoms.entry(atom).or_insert(slot))
    }

    fn cond(&mut self, cond: &'a Cond) -> Option<Slot> {
        let operation = match cond {
            Cond::Always(holds) => Operation::Sum(f64::from(*holds), Vec::new()),
            Cond::NotNegative(poly) => Operation::Test(|value| value >= 0.0, self.poly(poly)?),
            Cond::Positive(poly) => Operation::Test(|value| value > 0.0, self.poly(poly)?),
            Cond::Zero(poly) => Operation::Test(|value| value == 0.0, self.poly(poly)?),
            Cond::NotZero(poly) => Operation::Test(|value| value != 0.0, self.poly(poly)?),
            Cond::All(parts) | Cond::Any(parts) => {
                let needed = if matches!(cond, Cond::All(_)) { parts.len() } else { 1 };
                let held = parts.iter().map(|part| Some((1.0, self.cond(part)?))).collect::<Option<_>>()?;
                Operation::Test(|surplus| surplus >= 0.0, self.record(Operation::Sum(-(needed as f64), held)))
            }
        };
        Some(self.record(operation))
    }
}

fn whole_if_near(value: f64) -> f64 {
    if (value - value.round()).abs() <= ROUNDING_ERROR * value.abs() { value.round() } else { value }
}

impl Tape {
    /// `None` if a formula has a symbol that is not among `inputs`.
    pub fn new(formulas: &[Poly], inputs: &[Symbol]) -> Option<Self> {
        let (operations, polys, atoms, products) = Default::default();
        let mut recorder = Recorder { inputs, operations, polys, atoms, products };
        let results = formulas.iter().map(|formula| recorder.poly(formula)).collect::<Option<_>>()?;
        Some(Self { operations: recorder.operations, results })
    }

    /// The value of each formula.
    pub fn run(&self, inputs: &[f64]) -> Vec<f64> {
        let mut values = Vec::with_capacity(inputs.len() + self.operations.len());
        values.extend_from_slice(inputs);
        for operation in &self.operations {
            values.push(match *operation {
                Operation::Product(a, b) => values[a] * values[b],
                Operation::Sum(constant, ref terms) => {
                    terms.iter().fold(constant, |sum, (weight, slot)| sum + weight * values[*slot])
                }
                Operation::Apply(Function::Floor, a, b) => whole_if_near(values[a] / values[b]).floor(),
                Operation::Apply(Function::Quotient, a, b) => whole_if_near(values[a] / values[b]).trunc(),
                Operation::Apply(function, a, b) => function.approximate(values[a], values[b]),
                Operation::Test(test, slot) => f64::from(test(values[slot])),
            });
        }
        self.results.iter().map(|slot| values[*slot]).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn it_agrees_with_exact_arithmetic(n in -50_i64..5000, a in 1_i64..40, b in 1_i64..40) {
            let name = Symbol::from("n");
            let x = Poly::symbol(&name);
            let inside = Cond::compare(&x, ">", &Poly::int(a)).and(&Cond::compare(&x, "<", &Poly::int(99 * b)));
            let formula = x.pow(2).over(&Poly::int(a)).ceil() * x.quotient(&Poly::int(b)).greatest(&Poly::int(3)) + inside.indicator();
            let exact = formula.substitute(&name, &Poly::int(n)).as_number().unwrap().to_f64();
            prop_assert_eq!(Tape::new(&[formula], &[name]).unwrap().run(&[n as f64]), [exact]);
        }
    }
}
