//! Physical quantities as types, and how they are read and written.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::sym::Number;

const DECIMAL: [(&str, f64); 11] = [
    ("E", 1e18),
    ("P", 1e15),
    ("T", 1e12),
    ("G", 1e9),
    ("M", 1e6),
    ("k", 1e3),
    ("", 1.0),
    ("m", 1e-3),
    ("µ", 1e-6),
    ("n", 1e-9),
    ("p", 1e-12),
];
const BINARY: [(&str, f64); 5] =
    [("Ti", (1_u64 << 40) as f64), ("Gi", (1 << 30) as f64), ("Mi", (1 << 20) as f64), ("Ki", 1024.0), ("", 1.0)];

/// `value` to three significant digits, without an exponent where that is readable.
pub fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-3..1e6).contains(&size) => format!("{value:.2e}"),
        _ if value.fract() == 0.0 => value.to_string(),
        size => format!("{value:.*}", (2.0 - (size * 1.0005).log10().floor()).max(0.0) as usize),
    }
}

/// `value` with the decimal prefix that suits it, such as `1.50 Gflop`.
pub fn with_prefix(value: f64, unit: &str) -> String {
    let fitting = DECIMAL
        .iter()
        .filter(|(_, scale)| *scale >= 1.0 || unit == "s")
        .find(|(_, scale)| value.abs() * 1.0005 >= *scale);
    let (prefix, scale) = fitting.filter(|(_, scale)| unit != "s" || *scale < 1.0).unwrap_or(&("", 1.0));
    format!("{} {prefix}{unit}", rounded(value / scale)).trim_end().to_owned()
}

/// The shortest text with a prefix that reads back as exactly `value`.
fn exactly(value: f64, unit: &str, prefixes: &[(&str, f64)]) -> String {
    let mut texts: Vec<String> = prefixes
        .iter()
        .filter(|(_, scale)| value >= *scale)
        .flat_map(|(prefix, scale)| {
            [value / scale, (value / scale * 1e9).round() / 1e9].map(|scaled| format!("{scaled} {prefix}{unit}"))
        })
        .collect();
    texts.sort_by_key(String::len);
    texts.into_iter().find(|text| parse(text, unit) == Ok(value)).unwrap_or_else(|| format!("{value} {unit}"))
}

/// The units that a machine's figures have.
pub const UNITS: [&str; 6] = ["B/s", "B", "Hz", "cycles", "s", "W"];

/// Reads a number with an optional prefix and `unit`, such as `2.4GHz` or `512 KiB`.
pub fn parse(text: &str, unit: &str) -> Result<f64, String> {
    let text = text.trim();
    if let Some(value) =
        text.strip_suffix(unit).unwrap_or(text).trim_end().parse().ok().filter(|value: &f64| value.is_finite())
    {
        return Ok(value + 0.0);
    }
    let split = (1..=text.len()).rev().find_map(|end| Some((Number::parse(text.get(..end)?)?, text[end..].trim())));
    let fault =
        || format!("`{text}` is not an amount of {unit}; write a number with or without its unit, such as `1 {unit}`");
    let (number, suffix) = split.ok_or_else(fault)?;
    let prefix = match suffix.len().checked_sub(unit.len()).and_then(|cut| suffix.split_at_checked(cut)) {
        Some((prefix, named)) if named.eq_ignore_ascii_case(unit) => prefix.to_owned(),
        // A bare `32K` of memory is binary, as in cache listings.
        _ if unit == "B" && suffix.len() == 1 => format!("{suffix}i"),
        _ => suffix.to_owned(),
    };
    let scale = match (unit, prefix.as_str(), suffix) {
        ("s", _, "min") => 60.0,
        ("s", _, "h") => 3600.0,
        ("s", "u", _) => 1e-6,
        ("s", ..) => DECIMAL.iter().find(|(known, _)| *known == prefix).ok_or_else(fault)?.1,
        _ => {
            DECIMAL
                .iter()
                .chain(&BINARY)
                .find(|(known, _)| known.eq_ignore_ascii_case(&prefix))
                .filter(|(_, scale)| *scale >= 1.0)
                .ok_or_else(fault)?
                .1
        }
    };
    Some((&number * &Number::from_f64(scale).ok_or_else(fault)?).to_f64())
        .filter(|value| value.is_finite())
        .ok_or_else(fault)
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, with or without its unit")]
enum Written {
    Number(f64),
    Text(String),
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident, $unit:literal, $prefixes:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
        pub struct $name(pub f64);

        impl $name {
            /// The greater of the two.
            pub fn max(self, other: Self) -> Self {
                Self(self.0.max(other.0))
            }

            /// The lesser of the two.
            pub fn min(self, other: Self) -> Self {
                Self(self.0.min(other.0))
            }

            /// Its exact value with a prefix, as machine files hold it.
            pub fn exact(self) -> String {
                exactly(self.0, $unit, $prefixes)
            }
        }

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                self.0 += other.0;
            }
        }

        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0 - other.0)
            }
        }

        impl Mul<f64> for $name {
            type Output = Self;
            fn mul(self, factor: f64) -> Self {
                Self(self.0 * factor)
            }
        }

        impl Div<f64> for $name {
            type Output = Self;
            fn div(self, divisor: f64) -> Self {
                Self(self.0 / divisor)
            }
        }

        impl Div for $name {
            type Output = f64;
            fn div(self, other: Self) -> f64 {
                self.0 / other.0
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self(0.0), Add::add)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&with_prefix(self.0, $unit))
            }
        }

        impl FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                parse(text, $unit).map(Self)
            }
        }

        /// Machine files hold a quantity with its unit.
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.exact())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match Written::deserialize(deserializer)? {
                    Written::Number(value) => Ok(Self(value)),
                    Written::Text(text) => text.parse().map_err(serde::de::Error::custom),
                }
            }
        }

        impl From<$name> for f64 {
            fn from(quantity: $name) -> f64 {
                quantity.0
            }
        }
    };
}

quantity!(/** A length of time. */ Seconds, "s", &DECIMAL[6..]);
quantity!(/** An amount of data. */ Bytes, "B", &BINARY);
quantity!(/** A clock rate. */ Hertz, "Hz", &DECIMAL[..7]);
quantity!(/** A rate of data. */ Bandwidth, "B/s", &DECIMAL[..7]);
quantity!(/** Ticks of some clock. */ Cycles, "cycles", &DECIMAL[6..7]);
quantity!(/** Power. */ Watts, "W", &DECIMAL[6..7]);

macro_rules! relation {
    ($($left:ident $operator:ident $method:ident $right:ident = $output:ident;)*) => {$(
        impl $operator<$right> for $left {
            type Output = $output;
            fn $method(self, other: $right) -> $output {
                $output(self.0.$method(other.0))
            }
        }
    )*};
}

relation! {
    Cycles Div div Hertz = Seconds;
    Seconds Mul mul Hertz = Cycles;
    Bytes Div div Bandwidth = Seconds;
    Bytes Div div Seconds = Bandwidth;
    Bytes Mul mul Hertz = Bandwidth;
}

/// For `#[serde(serialize_with)]`: results hold a quantity as a plain number in base units.
pub fn as_number<Q: Copy + Into<f64>, S: Serializer>(quantity: &Q, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((*quantity).into())
}

/// The same for one that may be absent.
pub fn as_optional_number<Q: Copy + Into<f64>, S: Serializer>(
    quantity: &Option<Q>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    quantity.map(Into::<f64>::into).serialize(serializer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_read_as_people_write_them() {
        for (text, bytes) in [
            ("524288", 524288.0),
            ("512KiB", 524288.0),
            ("512 kib", 524288.0),
            ("32K", 32768.0),
            ("1.5 MB", 1.5e6),
            ("1e3", 1e3),
        ] {
            assert_eq!(text.parse(), Ok(Bytes(bytes)), "{text}");
        }
        assert_eq!("2.4GHz".parse(), Ok(Hertz(2.4e9)));
        assert_eq!("700 mhz".parse(), Ok(Hertz(7e8)));
        assert_eq!("5ms".parse(), Ok(Seconds(5e-3)));
        assert_eq!("2 min".parse(), Ok(Seconds(120.0)));
        assert!("2.4GHz".parse::<Bytes>().is_err() && "fast".parse::<Hertz>().is_err());
    }

    #[test]
    fn exact_text_reads_back() {
        for value in [0.0, 1e-7 / 3.0, 2.4e9, 786432.0, 1234.5678] {
            assert_eq!(Seconds(value).exact().parse(), Ok(Seconds(value)));
            assert_eq!(Bytes(value).exact().parse(), Ok(Bytes(value)));
        }
        assert_eq!(Bytes(786432.0).exact(), "768 KiB");
    }
}
