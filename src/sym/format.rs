//! Writes polynomials as people would: factored where that is shorter.

use std::cmp::Reverse;
use std::fmt;

use super::{Atom, Cond, Function, Monomial, Number, Poly};

/// Factors `x + c` and `2*x + c` are tried for `|c|` up to this.
const LARGEST_ROOT: i64 = 16;
const MOST_TERMS_TO_FACTOR: usize = 64;
const ANY_VALUE: f64 = std::f64::consts::E;
const ROUNDING: f64 = 1e-9;

/// The shorter of the factored and the expanded form, such as `n*(n+1)`.
pub fn formula(poly: &Poly) -> String {
    let expanded = poly.to_string();
    if poly.terms().len() < 2 || poly.terms().len() > MOST_TERMS_TO_FACTOR {
        return expanded;
    }
    let factors = factorise(poly);
    let product = factors.iter().fold(Poly::int(1), |product, (factor, power)| product * factor.pow(*power));
    let coefficient = poly.divide_exactly(&product).and_then(|ratio| ratio.as_number()).unwrap_or(Number::ONE);
    let factored = product_text(&coefficient, factors.iter().map(|(factor, power)| (operand(factor), *power)));
    if (factors.len() > 1 || factors[0].1 > 1 || coefficient.abs() != Number::ONE) && factored.len() <= expanded.len() {
        factored
    } else {
        expanded
    }
}

/// A quick test of a linear `factor`: `poly` is 0 at its root, whatever values the other atoms have.
fn may_divide(factor: &Poly, poly: &Poly) -> bool {
    let Some(([(pivot, _)], slope)) = factor.terms().last().map(|(monomial, slope)| (monomial.as_slice(), slope))
    else {
        return true;
    };
    let root = -factor.constant_term().to_f64() / slope.to_f64();
    let value_of = |(atom, power): &(Atom, u32)| if atom == pivot { root } else { ANY_VALUE }.powi(*power as i32);
    let terms = poly
        .terms()
        .iter()
        .map(|(monomial, coefficient)| coefficient.to_f64() * monomial.iter().map(value_of).product::<f64>());
    let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
    !size.is_finite() || sum.abs() <= ROUNDING * size
}

fn factorise(poly: &Poly) -> Vec<(Poly, u32)> {
    let mut atoms: Vec<Poly> = poly.atoms().cloned().map(Poly::from).collect();
    atoms.sort();
    atoms.dedup();
    let mut candidates = atoms.clone();
    for atom in atoms.iter().filter(|atom| atom.as_symbol().is_some()) {
        candidates.extend((-LARGEST_ROOT..=LARGEST_ROOT).filter(|root| *root != 0).map(|root| atom.plus(root)));
        candidates.extend([-3, -1, 1, 3].map(|root| (atom + atom).plus(root)));
    }
    let mut rest = poly.scale(&(&Number::ONE / &poly.content()));
    let mut factors = Vec::new();
    for candidate in candidates {
        let mut power = 0;
        while let Some(quotient) = may_divide(&candidate, &rest).then(|| rest.divide_exactly(&candidate)).flatten() {
            (rest, power) = (quotient, power + 1);
        }
        factors.extend((power > 0).then_some((candidate, power)));
    }
    factors.extend(rest.as_number().is_none().then_some((rest, 1)));
    factors
}

fn product_text(coefficient: &Number, factors: impl Iterator<Item = (String, u32)>) -> String {
    let powers = factors.map(|(factor, power)| if power == 1 { factor } else { format!("{factor}^{power}") });
    let (mut above, mut below): (Vec<String>, Vec<String>) = powers.partition(|factor| !factor.starts_with('/'));
    let magnitude = coefficient.abs();
    // A measured or decimal figure reads better as a decimal than as a long fraction.
    let (top, bottom) = match magnitude.denominator().to_i64() {
        Some(bottom) if bottom < 1000 => (magnitude.numerator().to_string(), bottom),
        _ => (format!("{:?}", magnitude.to_f64()), 1),
    };
    if top != "1" || above.is_empty() {
        above.insert(0, top);
    }
    below.extend((bottom != 1).then(|| format!("/{bottom}")));
    format!("{}{}{}", if coefficient.is_negative() { "-" } else { "" }, above.join("*"), below.concat())
}

fn sum_text(poly: &Poly, plus: &str, minus: &str) -> String {
    let mut text = String::new();
    for (monomial, coefficient) in poly.terms_for_reading() {
        let shown = if text.is_empty() { coefficient.clone() } else { coefficient.abs() };
        if !text.is_empty() {
            text += if coefficient.is_negative() { minus } else { plus };
        }
        text += &product_text(&shown, monomial.iter().map(|(atom, power)| (atom.to_string(), *power)));
    }
    if text.is_empty() { "0".to_owned() } else { text }
}

fn compact(poly: &Poly) -> String {
    sum_text(poly, "+", "-")
}

/// The text of `poly`, in parentheses unless it is one atom or a natural number.
fn operand(poly: &Poly) -> String {
    let is_plain = poly.as_atom().is_some_and(|atom| !matches!(atom, Atom::Apply(Function::Reciprocal, _)))
        || poly.as_i64().is_some_and(|value| value >= 0);
    if is_plain { compact(poly) } else { format!("({})", compact(poly)) }
}

impl Poly {
    /// Its terms from the highest degree down, led by a positive one where there is one.
    pub fn terms_for_reading(&self) -> Vec<&(Monomial, Number)> {
        let mut terms: Vec<_> = self.terms().iter().collect();
        terms.sort_by_key(|(monomial, _)| Reverse(monomial.iter().map(|(_, power)| u64::from(*power)).sum::<u64>()));
        if let Some(first_positive) = terms.iter().position(|(_, coefficient)| coefficient.is_positive()) {
            terms[..=first_positive].rotate_right(1);
        }
        terms
    }

    /// `(left, right)` with `left - right` equal to it, the constant on the right and no other negative term.
    pub fn as_sides(&self) -> (Self, Self) {
        let left = Self::from_terms(
            self.terms()
                .iter()
                .filter(|(monomial, value)| !monomial.is_empty() && value.is_positive())
                .cloned()
                .collect(),
        );
        let right = &left - self;
        (left, right)
    }
}

impl Cond {
    /// A single comparison as `(left, operator, right)`, with the operators of C.
    pub fn as_comparison(&self) -> Option<(Poly, &'static str, Poly)> {
        let (operator, mirrored) = match self {
            Self::NotNegative(_) => (">=", "<="),
            Self::Positive(_) => (">", "<"),
            Self::Zero(_) => ("==", "=="),
            _ => ("!=", "!="),
        };
        let (left, right) = self.operand()?.as_sides();
        Some(if left.is_zero() {
            let (left, right) = right.as_sides();
            (left, mirrored, right)
        } else {
            (left, operator, right)
        })
    }
}

impl fmt::Display for Poly {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&sum_text(self, " + ", " - "))
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (function, a, b) = match self {
            Self::Symbol(name) => return f.write_str(name),
            Self::Holds(cond) => return write!(f, "[{cond}]"),
            Self::Apply(function, parts) => (function, &parts[0], &parts[parts.len() - 1]),
        };
        match function {
            Function::Floor if b.as_i64() == Some(1) => write!(f, "floor({})", compact(a)),
            Function::Floor if b.as_number().is_some_and(|b| b == &a.constant_term() + &Number::ONE) => {
                write!(f, "ceil({}/{})", operand(&(a - b).plus(1)), operand(b))
            }
            Function::Floor => write!(f, "floor({}/{})", operand(a), operand(b)),
            Function::Quotient => write!(f, "trunc({}/{})", operand(a), operand(b)),
            Function::Min => write!(f, "min({}, {})", compact(a), compact(b)),
            Function::Max => write!(f, "max({}, {})", compact(a), compact(b)),
            Function::Reciprocal => write!(f, "/{}", operand(a)),
            Function::Power if b.scale(&2.into()).as_i64() == Some(1) => write!(f, "sqrt({})", compact(a)),
            Function::Power => write!(f, "({}^{})", operand(a), operand(b)),
            Function::Log => write!(f, "log({})", compact(a)),
            Function::Log2 => write!(f, "log2({})", compact(a)),
        }
    }
}

impl fmt::Display for Cond {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let joined = |parts: &[Self], word: &str| {
            let texts =
                parts.iter().map(|part| if part.operand().is_some() { part.to_string() } else { format!("({part})") });
            texts.collect::<Vec<_>>().join(word)
        };
        match (self, self.as_comparison()) {
            (_, Some((left, operator, right))) => write!(f, "{} {operator} {}", compact(&left), compact(&right)),
            (Self::All(parts), _) => f.write_str(&joined(parts, " and ")),
            (Self::Any(parts), _) => f.write_str(&joined(parts, " or ")),
            _ => write!(f, "{}", *self == Self::Always(true)),
        }
    }
}
