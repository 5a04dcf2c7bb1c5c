//! Conditions on polynomials, with negation pushed to the comparisons.

use super::{Atom, Number, Poly, Symbol};

/// A condition. Build one with the constructors, which normalise it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cond {
    /// Known either way.
    Always(bool),
    /// `p >= 0`.
    NotNegative(Poly),
    /// `p > 0`, only where `p` need not be an integer.
    Positive(Poly),
    /// `p == 0`.
    Zero(Poly),
    /// `p != 0`.
    NotZero(Poly),
    /// Every one holds.
    All(Vec<Cond>),
    /// Some one holds.
    Any(Vec<Cond>),
}

/// Divides by the content of the variable terms, if those are all integers.
fn primitive(poly: &Poly) -> Option<Poly> {
    let content = poly.filter(|monomial| !monomial.is_empty()).content();
    poly.atoms()
        .all(Atom::is_integral)
        .then(|| if content == Number::ONE { poly.clone() } else { poly.scale(&(&Number::ONE / &content)) })
}

/// Decides a comparison of `a + b * [c]` by trying both values of the indicator.
fn by_cases(poly: &Poly, compare: fn(&Poly) -> Cond) -> Option<Cond> {
    let variable = poly.filter(|monomial| !monomial.is_empty());
    let [(monomial, step)] = variable.terms() else { return None };
    let [(Atom::Holds(cond), _)] = monomial.as_slice() else { return None };
    let base = poly.constant_term();
    Some(Cond::select(cond, &compare(&(&base + step).into()), &compare(&base.into())))
}

impl Cond {
    /// `poly >= 0`.
    pub fn at_least_zero(poly: &Poly) -> Self {
        if let Some(number) = poly.as_number() {
            return Self::Always(!number.is_negative());
        }
        by_cases(poly, Self::at_least_zero).unwrap_or_else(|| {
            Self::NotNegative(primitive(poly).map_or_else(
                || poly.clone(),
                |poly| {
                    let constant = poly.constant_term();
                    if constant.is_integer() { poly } else { poly + (&constant.floor() - &constant).into() }
                },
            ))
        })
    }

    /// `poly > 0`.
    pub fn above_zero(poly: &Poly) -> Self {
        Self::at_least_zero(&-poly).not()
    }

    /// `poly == 0`.
    pub fn equals_zero(poly: &Poly) -> Self {
        if let Some(number) = poly.as_number() {
            return Self::Always(number.is_zero());
        }
        by_cases(poly, Self::equals_zero).unwrap_or_else(|| match primitive(poly) {
            Some(poly) if !poly.constant_term().is_integer() => Self::Always(false),
            reduced => {
                let poly = reduced.unwrap_or_else(|| poly.clone());
                let leads_negative = poly
                    .terms()
                    .iter()
                    .find(|(monomial, _)| !monomial.is_empty())
                    .is_some_and(|(_, lead)| lead.is_negative());
                Self::Zero(if leads_negative { -&poly } else { poly })
            }
        })
    }

    /// `left relation right`, where the relation is written as in C.
    pub fn compare(left: &Poly, relation: &str, right: &Poly) -> Self {
        let gap = left - right;
        match relation {
            "==" => Self::equals_zero(&gap),
            "!=" => Self::equals_zero(&gap).not(),
            ">=" => Self::at_least_zero(&gap),
            ">" => Self::above_zero(&gap),
            "<=" => Self::at_least_zero(&-&gap),
            _ => Self::above_zero(&-&gap),
        }
    }

    /// The opposite.
    pub fn not(&self) -> Self {
        match self {
            Self::Always(value) => Self::Always(!value),
            Self::NotNegative(poly) if poly.is_integral() => Self::NotNegative((-poly).plus(-1)),
            Self::NotNegative(poly) => Self::Positive(-poly),
            Self::Positive(poly) => Self::NotNegative(-poly),
            Self::Zero(poly) => Self::NotZero(poly.clone()),
            Self::NotZero(poly) => Self::Zero(poly.clone()),
            Self::All(parts) => Self::Any(parts.iter().map(Self::not).collect()),
            Self::Any(parts) => Self::All(parts.iter().map(Self::not).collect()),
        }
    }

    /// The conditions that must all hold for it to.
    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::All(parts) => parts,
            Self::Always(true) => &[],
            other => std::slice::from_ref(other),
        }
    }

    /// Every one of `parts`.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept: Vec<Self> = Vec::new();
        for part in parts {
            for conjunct in part.conjuncts() {
                if *conjunct == Self::Always(false) || (!kept.is_empty() && kept.contains(&conjunct.not())) {
                    return Self::Always(false);
                }
                if !kept.contains(conjunct) {
                    kept.push(conjunct.clone());
                }
            }
        }
        match kept.len() {
            0 => Self::Always(true),
            1 => kept.remove(0),
            _ => Self::All(kept),
        }
    }

    /// Both.
    pub fn and(&self, other: &Self) -> Self {
        Self::all([self.clone(), other.clone()])
    }

    /// Either.
    pub fn or(&self, other: &Self) -> Self {
        self.not().and(&other.not()).not()
    }

    /// `then` where `cond` holds and `otherwise` elsewhere.
    pub fn select(cond: &Self, then: &Self, otherwise: &Self) -> Self {
        match () {
            _ if then == otherwise => then.clone(),
            _ if *then == Self::Always(true) || then == cond => cond.or(otherwise),
            _ if *otherwise == Self::Always(true) || *otherwise == cond.not() => cond.not().or(then),
            _ => cond.and(then).or(&cond.not().and(otherwise)),
        }
    }

    /// 1 where it holds and 0 elsewhere.
    pub fn indicator(&self) -> Poly {
        match self {
            Self::Always(value) => Poly::int(i64::from(*value)),
            other => Atom::Holds(other.clone().into()).into(),
        }
    }

    /// What a single comparison compares with 0.
    pub fn operand(&self) -> Option<&Poly> {
        match self {
            Self::NotNegative(poly) | Self::Positive(poly) | Self::Zero(poly) | Self::NotZero(poly) => Some(poly),
            _ => None,
        }
    }

    /// Replaces each single comparison.
    pub fn map_comparisons(&self, change: &mut dyn FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Always(_) => self.clone(),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map_comparisons(change)).collect::<Vec<_>>()),
            Self::Any(parts) => {
                Self::all(parts.iter().map(|part| part.map_comparisons(change).not()).collect::<Vec<_>>()).not()
            }
            comparison => change(comparison),
        }
    }

    /// It where `known` holds, as far as their comparisons are the same.
    pub fn assuming(&self, known: &Self) -> Self {
        self.map_comparisons(&mut |comparison| match () {
            _ if known.conjuncts().contains(comparison) => Self::Always(true),
            _ if known.conjuncts().contains(&comparison.not()) => Self::Always(false),
            _ => comparison.clone(),
        })
    }

    /// Replaces each compared polynomial.
    pub fn map(&self, change: &mut dyn FnMut(&Poly) -> Poly) -> Self {
        self.map_comparisons(&mut |comparison| match comparison {
            Self::NotNegative(poly) => Self::at_least_zero(&change(poly)),
            Self::Positive(poly) => Self::above_zero(&change(poly)),
            Self::Zero(poly) => Self::equals_zero(&change(poly)),
            Self::NotZero(poly) => Self::equals_zero(&change(poly)).not(),
            other => other.clone(),
        })
    }

    /// Whether `test` holds for some symbol in it.
    pub fn any_symbol(&self, test: &mut dyn FnMut(&Symbol) -> bool) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.any_symbol(test)),
            other => other.operand().is_some_and(|poly| poly.any_symbol(test)),
        }
    }

    /// Whether it holds at these values, in floating point.
    pub fn holds_at(&self, value_of: &dyn Fn(&Symbol) -> f64) -> bool {
        match self {
            Self::Always(value) => *value,
            Self::NotNegative(poly) => poly.approximate(value_of) >= 0.0,
            Self::Positive(poly) => poly.approximate(value_of) > 0.0,
            Self::Zero(poly) => poly.approximate(value_of) == 0.0,
            Self::NotZero(poly) => poly.approximate(value_of) != 0.0,
            Self::All(parts) => parts.iter().all(|part| part.holds_at(value_of)),
            Self::Any(parts) => parts.iter().any(|part| part.holds_at(value_of)),
        }
    }
}
