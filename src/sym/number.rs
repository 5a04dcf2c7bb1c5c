//! Exact rational numbers of any size.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

use dashu_base::{Abs, Gcd, UnsignedAbs};
use dashu_int::IBig;
use dashu_ratio::RBig;

/// An exact rational number.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(RBig);

/// Decimal exponents beyond this cannot be doubles either.
const LARGEST_EXPONENT: i32 = 308;

impl Number {
    /// 0.
    pub const ZERO: Self = Self(RBig::ZERO);
    /// 1.
    pub const ONE: Self = Self(RBig::ONE);

    /// Reads a decimal such as `12`, `-.5` or `1e6`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent: i32 =
            exponent.parse().ok().filter(|exponent: &i32| exponent.unsigned_abs() <= LARGEST_EXPONENT as u32)?;
        if mantissa.len() > LARGEST_EXPONENT as usize * 2 || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits: IBig = format!("{whole}{fraction}").parse().ok()?;
        Some(&Self(digits.into()) * &Self::from(10).pow(exponent - fraction.len() as i32))
    }

    /// The value that a double prints as; `None` if it is not finite.
    pub fn from_f64(value: f64) -> Option<Self> {
        let is_small_integer = value.fract() == 0.0 && value.abs() < 1e15;
        if is_small_integer { Some(Self::from(value as i64)) } else { Self::parse(&format!("{value:e}")) }
    }

    /// The nearest double.
    pub fn to_f64(&self) -> f64 {
        match self.to_i64() {
            Some(integer) => integer as f64,
            None => self.0.to_f64().value(),
        }
    }

    /// The value, if it is an integer that fits.
    pub fn to_i64(&self) -> Option<i64> {
        self.is_integer().then(|| self.0.numerator().try_into().ok()).flatten()
    }

    /// How many bits its numerator and denominator take together.
    pub fn bits(&self) -> usize {
        use dashu_base::BitTest;
        self.0.numerator().bit_len() + self.0.denominator().bit_len()
    }

    /// Whether it has no fractional part.
    pub fn is_integer(&self) -> bool {
        self.0.is_int()
    }

    /// Whether it is 0.
    pub fn is_zero(&self) -> bool {
        self.0.is_zero()
    }

    /// Whether it is below 0.
    pub fn is_negative(&self) -> bool {
        *self.0.numerator() < IBig::ZERO
    }

    /// Whether it is above 0.
    pub fn is_positive(&self) -> bool {
        *self.0.numerator() > IBig::ZERO
    }

    /// Rounds towards minus infinity.
    pub fn floor(&self) -> Self {
        Self(self.0.floor().into())
    }

    /// Rounds towards zero.
    pub fn trunc(&self) -> Self {
        Self(self.0.trunc().into())
    }

    /// The magnitude.
    pub fn abs(&self) -> Self {
        Self(self.0.clone().abs())
    }

    /// The numerator in lowest terms, with the sign.
    pub fn numerator(&self) -> Self {
        Self(self.0.numerator().clone().into())
    }

    /// The denominator in lowest terms.
    pub fn denominator(&self) -> Self {
        Self(self.0.denominator().clone().into())
    }

    /// The largest number of which both are whole multiples.
    pub fn gcd(&self, other: &Self) -> Self {
        if self.is_zero() || other.is_zero() {
            return (self + other).abs();
        }
        let (a, b) = (&self.0, &other.0);
        let top = a.numerator().unsigned_abs().gcd(b.numerator().unsigned_abs());
        let bottom = a.denominator() / a.denominator().gcd(b.denominator()) * b.denominator();
        Self(RBig::from_parts(top.into(), bottom))
    }

    /// An integer power; the base of a negative one must not be 0.
    pub fn pow(&self, exponent: i32) -> Self {
        let power = Self(self.0.pow(exponent.unsigned_abs() as _));
        if exponent < 0 { &Self::ONE / &power } else { power }
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(value.into())
    }
}

macro_rules! forward {
    ($($operator:ident $method:ident $checked:expr),*) => {$(
        impl $operator for &Number {
            type Output = Number;
            fn $method(self, other: Self) -> Number {
                // Most numbers are small integers, which need no reducing.
                let small = self.to_i64().zip(other.to_i64()).and_then(|(a, b)| $checked(a, b));
                small.map_or_else(|| Number((&self.0).$method(&other.0)), Number::from)
            }
        }
    )*};
}
forward!(Add add i64::checked_add, Sub sub i64::checked_sub, Mul mul i64::checked_mul, Div div whole_quotient);

fn whole_quotient(a: i64, b: i64) -> Option<i64> {
    (a.checked_rem(b)? == 0).then(|| a / b)
}

impl Neg for &Number {
    type Output = Number;
    fn neg(self) -> Number {
        Number(-&self.0)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_read_exactly() {
        for (text, value) in [("1e6", "1000000"), (".5", "1/2"), ("-1.25e-1", "-1/8"), ("3.", "3"), ("-.5", "-1/2")] {
            assert_eq!(Number::parse(text).unwrap().to_string(), value);
        }
        for text in ["", ".", "1e", "1e999", "nan", "inf", "1.2.3", "1,5"] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
    }
}
