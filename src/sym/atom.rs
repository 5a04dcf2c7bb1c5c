//! The factors that polynomials are made of, and the constructors that keep them in normal form.

use std::sync::Arc;

use super::{Cond, Number, Poly, Symbol};

/// A factor that polynomial arithmetic does not look inside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A parameter or a loop index.
    Symbol(Symbol),
    /// A function of one or two polynomials.
    Apply(Function, Arc<[Poly]>),
    /// 1 where the condition holds, 0 elsewhere.
    Holds(Arc<Cond>),
}

/// What [`Atom::Apply`] applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Function {
    /// `floor(a / b)`.
    Floor,
    /// `a / b` rounded towards zero, as C and Fortran divide.
    Quotient,
    /// The lesser of two.
    Min,
    /// The greater of two.
    Max,
    /// `1 / a`.
    Reciprocal,
    /// `a` to the power `b`.
    Power,
    /// The natural logarithm.
    Log,
    /// The logarithm to base 2, exact at powers of two.
    Log2,
}

/// Powers are multiplied out only while the result stays this small.
const LARGEST_EXPANDED_POWER: i64 = 16;
const LARGEST_EXACT_POWER_BITS: usize = 4096;

impl Function {
    pub(super) fn approximate(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Floor => (a / b).floor(),
            Self::Quotient => (a / b).trunc(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Reciprocal => 1.0 / a,
            Self::Power => a.powf(b),
            Self::Log => a.ln(),
            Self::Log2 => a.log2(),
        }
    }

    /// Applies it and simplifies. An undefined value, such as `1/0`, stays an atom.
    pub fn of(self, arguments: &[Poly]) -> Poly {
        let (a, b) = (&arguments[0], &arguments[arguments.len() - 1]);
        match self {
            Self::Floor => a.floor_div(b),
            Self::Quotient => a.quotient(b),
            Self::Min => a.least(b),
            Self::Max => a.greatest(b),
            Self::Reciprocal => Poly::int(1).over(a),
            Self::Power => a.raised_to(b),
            Self::Log | Self::Log2 => self.rounded_or_kept(arguments),
        }
    }

    fn rounded_or_kept(self, arguments: &[Poly]) -> Poly {
        let value = || {
            let (a, b) = (arguments.first()?.as_number()?, arguments.last()?.as_number()?);
            Number::from_f64(self.approximate(a.to_f64(), b.to_f64()))
        };
        value().map_or_else(|| self.kept(arguments), Poly::from)
    }

    fn kept(self, arguments: &[Poly]) -> Poly {
        Atom::Apply(self, arguments.into()).into()
    }
}

impl Atom {
    /// Whether `test` holds for some symbol in it.
    pub fn any_symbol(&self, test: &mut dyn FnMut(&Symbol) -> bool) -> bool {
        match self {
            Self::Symbol(name) => test(name),
            Self::Apply(_, arguments) => arguments.iter().any(|argument| argument.any_symbol(test)),
            Self::Holds(cond) => cond.any_symbol(test),
        }
    }

    pub(super) fn is_integral(&self) -> bool {
        match self {
            Self::Symbol(_) | Self::Holds(_) | Self::Apply(Function::Floor | Function::Quotient, _) => true,
            Self::Apply(Function::Min | Function::Max | Function::Power, arguments) => {
                arguments.iter().all(Poly::is_integral)
            }
            Self::Apply(..) => false,
        }
    }

    pub(super) fn rewritten(&self, replace: &mut dyn FnMut(&Atom) -> Option<Poly>) -> Option<Poly> {
        match self {
            Self::Symbol(_) => None,
            Self::Holds(cond) => {
                let changed = cond.map(&mut |poly| poly.rewrite(replace));
                (changed != **cond).then(|| changed.indicator())
            }
            Self::Apply(function, arguments) => {
                let changed: Vec<_> = arguments.iter().map(|argument| argument.rewritten(replace)).collect();
                changed.iter().any(Option::is_some).then(|| {
                    let merged =
                        changed.into_iter().zip(arguments.iter()).map(|(new, old)| new.unwrap_or_else(|| old.clone()));
                    function.of(&merged.collect::<Vec<_>>())
                })
            }
        }
    }

    pub(super) fn approximate(&self, value_of: &dyn Fn(&Symbol) -> f64) -> f64 {
        match self {
            Self::Symbol(name) => value_of(name),
            Self::Holds(cond) => f64::from(cond.holds_at(value_of)),
            Self::Apply(function, arguments) => function.approximate(
                arguments[0].approximate(value_of),
                arguments.get(1).map_or(0.0, |b| b.approximate(value_of)),
            ),
        }
    }
}

impl Poly {
    /// `floor(self / divisor)`.
    pub fn floor_div(&self, divisor: &Self) -> Self {
        let Some(number) = divisor.as_number() else {
            if divisor.terms().iter().all(|(_, coefficient)| coefficient.is_negative()) {
                return (-self).floor_div(&-divisor);
            }
            let multiples = match divisor.terms() {
                [_] => self.filter(|monomial| {
                    divisor.terms()[0].0.iter().all(|(atom, _)| monomial.iter().any(|(other, _)| other == atom))
                }),
                _ => self.clone(),
            };
            let whole = multiples.divide_exactly(divisor).filter(Self::is_integral).unwrap_or_default();
            let rest = self - &(&whole * divisor);
            return if rest.is_zero() { whole } else { whole + Function::Floor.kept(&[rest, divisor.clone()]) };
        };
        if number.is_zero() {
            return Function::Floor.kept(&[self.clone(), divisor.clone()]);
        }
        self.scale(&(&Number::ONE / &number)).floor()
    }

    /// Rounds towards minus infinity.
    pub fn floor(&self) -> Self {
        if let Some(number) = self.as_number() {
            return number.floor().into();
        }
        if let Some((top, bottom)) = self.as_fraction() {
            return top.floor_div(&bottom);
        }
        if !self.atoms().all(Atom::is_integral) {
            return Function::Floor.kept(&[self.clone(), Self::int(1)]);
        }
        let whole_part = |(monomial, coefficient): &(super::Monomial, Number)| {
            (monomial.clone(), if monomial.is_empty() { coefficient.floor() } else { coefficient.trunc() })
        };
        let whole = Self::from_terms(self.terms().iter().map(whole_part).collect());
        let fraction = self - &whole;
        let variable = fraction.filter(|monomial| !monomial.is_empty());
        if variable.is_zero() {
            return whole;
        }
        let modulus = variable.content().denominator();
        let top = variable.scale(&modulus) + (&fraction.constant_term() * &modulus).floor().into();
        let nested = variable.scale(&modulus).as_atom().and_then(|atom| match atom {
            // floor((floor(a/b) + c) / m) = floor((a + b*c) / (b*m))
            Atom::Apply(Function::Floor, inner) if inner[1].as_i64().is_some_and(|b| b > 1) => {
                Some((&inner[0] + &inner[1].scale(&top.constant_term())).floor_div(&inner[1].scale(&modulus)))
            }
            _ => None,
        });
        whole + nested.unwrap_or_else(|| Function::Floor.kept(&[top, modulus.into()]))
    }

    /// `(a, b)` such that it equals `a / b`, if it holds a reciprocal to the first power.
    fn as_fraction(&self) -> Option<(Self, Self)> {
        self.atoms().find_map(|atom| match (atom, self.powers_of(atom).as_slice()) {
            (Atom::Apply(Function::Reciprocal, bottom), [rest, top]) if !bottom[0].is_zero() => {
                Some((top + &(rest * &bottom[0]), bottom[0].clone()))
            }
            _ => None,
        })
    }

    /// Rounds towards plus infinity.
    pub fn ceil(&self) -> Self {
        if !self.atoms().all(Atom::is_integral) {
            return -&(-self).floor();
        }
        let grain = self.content().denominator();
        (self + &(&(&grain - &Number::ONE) / &grain).into()).floor()
    }

    /// `self / divisor` rounded towards zero.
    pub fn quotient(&self, divisor: &Self) -> Self {
        match (self.as_number(), divisor.as_number()) {
            (Some(a), Some(b)) if !b.is_zero() => (&a / &b).trunc().into(),
            _ => self
                .divide_exactly(divisor)
                .filter(Self::is_integral)
                .unwrap_or_else(|| Function::Quotient.kept(&[self.clone(), divisor.clone()])),
        }
    }

    /// `self / divisor`, not rounded.
    pub fn over(&self, divisor: &Self) -> Self {
        self.divide_exactly(divisor).unwrap_or_else(|| self * &Function::Reciprocal.kept(std::slice::from_ref(divisor)))
    }

    /// The lesser of the two.
    pub fn least(&self, other: &Self) -> Self {
        self.extreme(other, Function::Min)
    }

    /// The greater of the two.
    pub fn greatest(&self, other: &Self) -> Self {
        self.extreme(other, Function::Max)
    }

    fn extreme(&self, other: &Self, function: Function) -> Self {
        if let Some(gap) = (self - other).as_number() {
            return if gap.is_negative() == (function == Function::Min) { self.clone() } else { other.clone() };
        }
        function.kept(&[self.min(other).clone(), self.max(other).clone()])
    }

    /// It to any power.
    pub fn raised_to(&self, exponent: &Self) -> Self {
        let arguments = [self.clone(), exponent.clone()];
        match (self.as_number(), exponent.as_i64()) {
            (Some(base), Some(power))
                if base.bits().saturating_mul(power.unsigned_abs() as usize) <= LARGEST_EXACT_POWER_BITS
                    && !base.is_zero() =>
            {
                base.pow(power as i32).into()
            }
            (None, Some(power))
                if power.unsigned_abs() as usize * self.terms().len().min(8) <= LARGEST_EXPANDED_POWER as usize =>
            {
                if power < 0 {
                    Self::int(1).over(&self.pow(-power as u32))
                } else {
                    self.pow(power as u32)
                }
            }
            _ => Function::Power.rounded_or_kept(&arguments),
        }
    }

    /// `then` where `cond` holds and `otherwise` elsewhere; a choice of the lesser or greater becomes one.
    pub fn select(cond: &Cond, then: &Self, otherwise: &Self) -> Self {
        let gap = then - otherwise;
        let is_test_of = |gap: &Self| *cond == Cond::at_least_zero(gap) || *cond == Cond::above_zero(gap);
        match cond {
            Cond::Always(true) => then.clone(),
            Cond::Always(false) => otherwise.clone(),
            _ if gap.is_zero() => then.clone(),
            _ if is_test_of(&gap) => then.greatest(otherwise),
            _ if is_test_of(&-&gap) => then.least(otherwise),
            _ => otherwise + &(gap * cond.indicator()),
        }
    }
}
