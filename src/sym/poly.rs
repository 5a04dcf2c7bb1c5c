//! Polynomials over atoms, in a normal form, so that equal formulas compare equal.

use std::collections::BTreeSet;
use std::ops::{Add, Mul, Neg, Sub};

use super::{Atom, Number, Symbol};

/// A product of atoms with their powers, sorted.
pub type Monomial = Vec<(Atom, u32)>;

/// A sum of monomials with rational coefficients: sorted, with no zero and no repeat.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(Vec<(Monomial, Number)>);

impl Poly {
    /// 0.
    pub const ZERO: Self = Self(Vec::new());

    /// An integer.
    pub fn int(value: i64) -> Self {
        Number::from(value).into()
    }

    /// A parameter or an index.
    pub fn symbol(name: &Symbol) -> Self {
        Atom::Symbol(name.clone()).into()
    }

    /// One monomial times a coefficient.
    pub fn term(monomial: Monomial, coefficient: Number) -> Self {
        if coefficient.is_zero() { Self::ZERO } else { Self(vec![(monomial, coefficient)]) }
    }

    /// The sum of terms given in any order.
    pub fn from_terms(mut terms: Vec<(Monomial, Number)>) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                kept.1 = &kept.1 + &later.1;
            }
            same
        });
        terms.retain(|(_, coefficient)| !coefficient.is_zero());
        Self(terms)
    }

    /// It plus `other`, whose coefficients are `signed` first.
    fn merged(&self, other: &Self, signed: impl Fn(&Number) -> Number) -> Self {
        let (mut terms, mut own) = (Vec::with_capacity(self.0.len() + other.0.len()), self.0.iter().peekable());
        for (monomial, coefficient) in &other.0 {
            terms.extend(std::iter::from_fn(|| own.next_if(|(earlier, _)| earlier < monomial)).cloned());
            let coefficient = signed(coefficient);
            let sum =
                own.next_if(|(same, _)| same == monomial).map(|(_, known)| known + &coefficient).unwrap_or(coefficient);
            terms.extend((!sum.is_zero()).then(|| (monomial.clone(), sum)));
        }
        terms.extend(own.cloned());
        Self(terms)
    }

    /// Its terms; a constant one comes first.
    pub fn terms(&self) -> &[(Monomial, Number)] {
        &self.0
    }

    /// Whether it is 0.
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The value, if it has no atoms.
    pub fn as_number(&self) -> Option<Number> {
        self.0.iter().all(|(monomial, _)| monomial.is_empty()).then(|| self.constant_term())
    }

    /// The value, if it is an integer that fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.to_i64()
    }

    /// The atom, if it is nothing more.
    pub fn as_atom(&self) -> Option<&Atom> {
        match self.0.as_slice() {
            [(monomial, coefficient)] if *coefficient == Number::ONE && monomial.len() == 1 && monomial[0].1 == 1 => {
                Some(&monomial[0].0)
            }
            _ => None,
        }
    }

    /// The symbol, if it is nothing more.
    pub fn as_symbol(&self) -> Option<&Symbol> {
        match self.as_atom()? {
            Atom::Symbol(name) => Some(name),
            _ => None,
        }
    }

    /// The term without atoms.
    pub fn constant_term(&self) -> Number {
        self.0.first().filter(|(monomial, _)| monomial.is_empty()).map_or(Number::ZERO, |(_, value)| value.clone())
    }

    /// The terms that have atoms.
    pub fn varying_terms(&self) -> &[(Monomial, Number)] {
        &self.0[usize::from(self.0.first().is_some_and(|(monomial, _)| monomial.is_empty()))..]
    }

    /// It less `other`, if that is a number.
    pub fn excess_over(&self, other: &Self) -> Option<Number> {
        (self.varying_terms() == other.varying_terms()).then(|| &self.constant_term() - &other.constant_term())
    }

    /// The terms for which `keep` holds.
    pub fn filter(&self, mut keep: impl FnMut(&Monomial) -> bool) -> Self {
        Self(self.0.iter().filter(|(monomial, _)| keep(monomial)).cloned().collect())
    }

    /// The greatest common divisor of the coefficients; 0 for 0.
    pub fn content(&self) -> Number {
        self.0.iter().fold(Number::ZERO, |divisor, (_, coefficient)| divisor.gcd(coefficient))
    }

    /// It times a number.
    pub fn scale(&self, factor: &Number) -> Self {
        if factor.is_zero() {
            return Self::ZERO;
        }
        Self(self.0.iter().map(|(monomial, coefficient)| (monomial.clone(), coefficient * factor)).collect())
    }

    /// It plus an integer.
    pub fn plus(&self, offset: i64) -> Self {
        self + &Self::int(offset)
    }

    /// A whole power.
    pub fn pow(&self, exponent: u32) -> Self {
        (0..exponent).fold(Self::int(1), |product, _| &product * self)
    }

    /// The atoms of its monomials, not those nested inside them.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.iter().flat_map(|(monomial, _)| monomial.iter().map(|(atom, _)| atom))
    }

    /// Whether `test` holds for some symbol, at any depth.
    pub fn any_symbol(&self, test: &mut dyn FnMut(&Symbol) -> bool) -> bool {
        self.atoms().any(|atom| atom.any_symbol(test))
    }

    /// Whether `symbol` occurs, at any depth.
    pub fn mentions(&self, symbol: &Symbol) -> bool {
        self.any_symbol(&mut |other| other == symbol)
    }

    /// Every symbol that occurs.
    pub fn symbols(&self) -> BTreeSet<Symbol> {
        let mut found = BTreeSet::new();
        self.any_symbol(&mut |symbol| {
            found.insert(symbol.clone());
            false
        });
        found
    }

    /// Whether it has more than `limit` atoms, nested ones included.
    pub fn is_larger_than(&self, limit: usize) -> bool {
        let mut seen = 0;
        self.any_symbol(&mut |_| {
            seen += 1;
            seen > limit
        })
    }

    /// Whether it is an integer whenever its symbols are.
    pub fn is_integral(&self) -> bool {
        self.0.iter().all(|(_, coefficient)| coefficient.is_integer()) && self.atoms().all(Atom::is_integral)
    }

    /// The coefficients of `atom` to the powers 0, 1, 2 and so on. Occurrences nested in other atoms stay there.
    pub fn powers_of(&self, atom: &Atom) -> Vec<Self> {
        let mut groups = vec![Vec::new()];
        for (monomial, coefficient) in &self.0 {
            let power = monomial.iter().find(|(other, _)| other == atom).map_or(0, |(_, power)| *power as usize);
            if groups.len() <= power {
                groups.resize(power + 1, Vec::new());
            }
            groups[power]
                .push((monomial.iter().filter(|(other, _)| other != atom).cloned().collect(), coefficient.clone()));
        }
        groups.into_iter().map(Self::from_terms).collect()
    }

    /// The coefficients of the powers of `symbol`, unless it also occurs inside another atom.
    pub fn polynomial_in(&self, symbol: &Symbol) -> Option<Vec<Self>> {
        let powers = self.powers_of(&Atom::Symbol(symbol.clone()));
        powers.iter().all(|coefficient| !coefficient.mentions(symbol)).then_some(powers)
    }

    /// The factor of `symbol`, if it occurs only times a number.
    pub fn slope(&self, symbol: &Symbol) -> Option<Number> {
        let mut terms = self
            .0
            .iter()
            .filter(|(monomial, _)| monomial.iter().any(|(atom, _)| atom.any_symbol(&mut |other| other == symbol)));
        match (terms.next().map(|(monomial, coefficient)| (monomial.as_slice(), coefficient)), terms.next()) {
            (None, _) => Some(Number::ZERO),
            (Some(([(Atom::Symbol(_), 1)], coefficient)), None) => Some(coefficient.clone()),
            _ => None,
        }
    }

    /// `(slope, rest)` such that it equals `slope * symbol + rest`.
    pub fn linear_in(&self, symbol: &Symbol) -> Option<(Self, Self)> {
        let mut powers = self.polynomial_in(symbol).filter(|powers| powers.len() <= 2)?.into_iter();
        let rest = powers.next()?;
        Some((powers.next().unwrap_or_default(), rest))
    }

    /// Replaces each atom for which `replace` answers; the others are searched inside.
    pub fn rewrite(&self, replace: &mut dyn FnMut(&Atom) -> Option<Self>) -> Self {
        self.rewritten(replace).unwrap_or_else(|| self.clone())
    }

    /// As [`Self::rewrite`], but `None` when nothing changes.
    pub(super) fn rewritten(&self, replace: &mut dyn FnMut(&Atom) -> Option<Self>) -> Option<Self> {
        let replacements: Vec<Option<Self>> =
            self.atoms().map(|atom| replace(atom).or_else(|| atom.rewritten(replace))).collect();
        if replacements.iter().all(Option::is_none) {
            return None;
        }
        let mut replacements = replacements.into_iter();
        let mut terms = Vec::new();
        for (monomial, coefficient) in &self.0 {
            let mut kept = Monomial::new();
            let mut product = Self::from(coefficient.clone());
            for ((atom, power), replacement) in monomial.iter().zip(&mut replacements) {
                match replacement {
                    Some(value) => (0..*power).for_each(|_| product = &product * &value),
                    None => kept.push((atom.clone(), *power)),
                }
            }
            terms.extend(product.0.into_iter().map(|(factors, coefficient)| (multiply(&kept, &factors), coefficient)));
        }
        Some(Self::from_terms(terms))
    }

    /// Replaces each symbol for which `value_of` answers.
    pub fn bind(&self, value_of: &mut dyn FnMut(&Symbol) -> Option<Self>) -> Self {
        self.rewrite(&mut |atom| match atom {
            Atom::Symbol(name) => value_of(name),
            _ => None,
        })
    }

    /// Replaces one symbol.
    pub fn substitute(&self, symbol: &Symbol, value: &Self) -> Self {
        self.bind(&mut |other| (other == symbol).then(|| value.clone()))
    }

    /// Its value in floating point.
    pub fn approximate(&self, value_of: &dyn Fn(&Symbol) -> f64) -> f64 {
        let product = |monomial: &Monomial| -> f64 {
            monomial.iter().map(|(atom, power)| atom.approximate(value_of).powi(*power as i32)).product()
        };
        self.0.iter().fold(0.0, |sum, (monomial, coefficient)| sum + coefficient.to_f64() * product(monomial))
    }

    /// The quotient, if `divisor` divides it with no remainder as polynomials.
    pub fn divide_exactly(&self, divisor: &Self) -> Option<Self> {
        if let Some(number) = divisor.as_number() {
            return (!number.is_zero()).then(|| self.scale(&(&Number::ONE / &number)));
        }
        let pivot = divisor.atoms().next()?;
        let divisor_powers = divisor.powers_of(pivot);
        let (mut quotient, mut rest) = (Self::ZERO, self.clone());
        while !rest.is_zero() {
            let rest_powers = rest.powers_of(pivot);
            let gap = rest_powers.len().checked_sub(divisor_powers.len())?;
            let step =
                rest_powers.last()?.divide_exactly(divisor_powers.last()?)? * Self::from(pivot.clone()).pow(gap as u32);
            rest = rest - &step * divisor;
            quotient = quotient + step;
        }
        Some(quotient)
    }
}

fn multiply(a: &Monomial, b: &Monomial) -> Monomial {
    let mut product = a.clone();
    for (atom, power) in b {
        match product.binary_search_by(|(other, _)| other.cmp(atom)) {
            // An indicator is its own square.
            Ok(_) if matches!(atom, Atom::Holds(_)) => {}
            Ok(place) => product[place].1 = product[place].1.saturating_add(*power),
            Err(place) => product.insert(place, (atom.clone(), *power)),
        }
    }
    product
}

impl From<Number> for Poly {
    fn from(value: Number) -> Self {
        Self::term(Vec::new(), value)
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self::term(vec![(atom, 1)], Number::ONE)
    }
}

impl Add for &Poly {
    type Output = Poly;
    fn add(self, other: Self) -> Poly {
        self.merged(other, Number::clone)
    }
}

impl Neg for &Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        self.scale(&Number::from(-1))
    }
}

impl Sub for &Poly {
    type Output = Poly;
    fn sub(self, other: Self) -> Poly {
        self.merged(other, |coefficient| -coefficient)
    }
}

impl Mul for &Poly {
    type Output = Poly;
    fn mul(self, other: Self) -> Poly {
        if let Some((factor, rest)) = other.as_number().zip(Some(self)).or_else(|| self.as_number().zip(Some(other))) {
            return rest.scale(&factor);
        }
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (multiply(&a.0, &b.0), &a.1 * &b.1)));
        Poly::from_terms(pairs.collect())
    }
}

macro_rules! by_value {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Poly {
            type Output = Poly;
            fn $method(self, other: Poly) -> Poly {
                (&self).$method(&other)
            }
        }
    )*};
}
by_value!(Add add, Sub sub, Mul mul);

impl std::iter::Sum for Poly {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        Self::from_terms(parts.flat_map(|part| part.0).collect())
    }
}
