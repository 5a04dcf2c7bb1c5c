//! Turns polynomials and conditions into Aspen expressions, using only what every original tool evaluates.

use super::{Comparison, Condition, Connective, Expr, Operator};
use crate::sym::{Atom, Cond, Function, Monomial, Number, Poly};

fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::Call(name.to_owned(), arguments.into_iter().collect())
}

impl From<i64> for Expr {
    fn from(value: i64) -> Self {
        Self::from(&Poly::int(value))
    }
}

impl From<&Poly> for Expr {
    /// Integer numerators with one division keep the result exact in doubles.
    fn from(poly: &Poly) -> Self {
        if let Some(number) =
            poly.as_number().filter(|number| Number::from_f64(number.to_f64()).as_ref() == Some(number))
        {
            let magnitude = Self::Number(number.abs());
            return if number.is_negative() { Self::Negate(Box::new(magnitude)) } else { magnitude };
        }
        let denominator = poly.content().denominator();
        let numerator = poly.scale(&denominator);
        let mut terms = numerator
            .terms_for_reading()
            .into_iter()
            .map(|(monomial, value)| (value.is_negative(), product(monomial, value.abs())));
        let first =
            terms.next().map_or(
                Self::Number(Number::ZERO),
                |(negative, term)| if negative { Self::Negate(Box::new(term)) } else { term },
            );
        let sum = terms.fold(first, |sum, (negative, term)| {
            Self::binary(if negative { Operator::Subtract } else { Operator::Add }, sum, term)
        });
        if denominator == Number::ONE { sum } else { Self::binary(Operator::Divide, sum, Self::Number(denominator)) }
    }
}

fn product(monomial: &Monomial, coefficient: Number) -> Expr {
    let (divisors, factors): (Vec<_>, Vec<_>) =
        monomial.iter().partition(|(atom, _)| matches!(atom, Atom::Apply(Function::Reciprocal, _)));
    let raised = |(atom, power): &(Atom, u32)| match power {
        1 => factor(atom),
        _ => Expr::binary(Operator::Raise, factor(atom), i64::from(*power).into()),
    };
    let leading = (coefficient != Number::ONE).then_some(Expr::Number(coefficient));
    let above = leading
        .into_iter()
        .chain(factors.into_iter().map(raised))
        .reduce(|a, b| Expr::binary(Operator::Multiply, a, b));
    divisors
        .into_iter()
        .map(raised)
        .fold(above.unwrap_or(Expr::Number(Number::ONE)), |a, b| Expr::binary(Operator::Divide, a, b))
}

/// The expression for an atom; for a reciprocal, the divisor.
fn factor(atom: &Atom) -> Expr {
    let (function, a, b) = match atom {
        Atom::Symbol(name) => return Expr::Name(name.to_string()),
        Atom::Holds(cond) => return Expr::from(&arithmetic(cond)),
        Atom::Apply(function, parts) => (function, &parts[0], &parts[parts.len() - 1]),
    };
    let ratio = |top: &Poly| {
        if b.as_i64() == Some(1) { top.into() } else { Expr::binary(Operator::Divide, top.into(), b.into()) }
    };
    match function {
        Function::Floor
            if a.is_integral()
                && b.as_number().is_some_and(|b| b != Number::ONE && b == &a.constant_term() + &Number::ONE) =>
        {
            call("ceil", [ratio(&(a - b).plus(1))])
        }
        Function::Floor => call("floor", [ratio(a)]),
        Function::Quotient => {
            let rounded = |side: &str, rounding: &str| call(side, [0.into(), call(rounding, [ratio(a)])]);
            Expr::binary(Operator::Add, rounded("max", "floor"), rounded("min", "ceil"))
        }
        Function::Min => call("min", [a.into(), b.into()]),
        Function::Max => call("max", [a.into(), b.into()]),
        Function::Reciprocal => a.into(),
        Function::Power => Expr::binary(Operator::Raise, a.into(), b.into()),
        Function::Log => call("log", [a.into()]),
        Function::Log2 => call("log2", [a.into()]),
    }
}

/// The indicator of `cond` made of minima and maxima.
fn arithmetic(cond: &Cond) -> Poly {
    let clamped = |poly: Poly| poly.greatest(&Poly::ZERO).least(&Poly::int(1));
    match cond {
        Cond::Always(_) => cond.indicator(),
        Cond::NotNegative(poly) => clamped(poly.floor().plus(1)),
        Cond::Positive(poly) => clamped(poly.ceil()),
        Cond::NotZero(poly) => poly.greatest(&-poly).ceil().least(&Poly::int(1)),
        Cond::Zero(_) => (-&arithmetic(&cond.not())).plus(1),
        Cond::All(parts) => parts.iter().map(arithmetic).reduce(|a, b| a.least(&b)).unwrap_or_default(),
        Cond::Any(parts) => parts.iter().map(arithmetic).reduce(|a, b| a.greatest(&b)).unwrap_or_default(),
    }
}

impl From<&Cond> for Condition {
    /// Aspen has no parentheses in conditions, so only the first part of a chain can be compound.
    fn from(cond: &Cond) -> Self {
        let comparison = |cond: &Cond| match cond.as_comparison() {
            Some((left, relation, right)) => Comparison((&left).into(), relation.to_owned(), (&right).into()),
            None => Comparison((&arithmetic(cond)).into(), ">".to_owned(), 0.into()),
        };
        let (connective, parts) = match cond {
            Cond::All(parts) => (Connective::And, parts),
            Cond::Any(parts) => (Connective::Or, parts),
            single => return Self(comparison(single), Vec::new()),
        };
        let first = parts.iter().position(|part| part.operand().is_none()).unwrap_or(0);
        let mut chain = Self::from(&parts[first]);
        chain.1.extend(
            parts
                .iter()
                .enumerate()
                .filter(|(place, _)| *place != first)
                .map(|(_, part)| (connective, comparison(part))),
        );
        chain
    }
}
