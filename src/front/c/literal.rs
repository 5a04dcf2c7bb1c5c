//! Reads number and character literals.

use crate::ir::{Sign, Type};
use crate::sym::Number;

/// The value, where it has one that matters, and the type of a number as C writes it.
pub(super) fn number(text: &str) -> (Option<Number>, Type) {
    let lower = text.to_ascii_lowercase().replace('\'', "");
    let (is_negative, digits) = (lower.starts_with('-'), lower.trim_start_matches(['-', '+', ' ']));
    let is_hexadecimal = digits.starts_with("0x");
    let (magnitude, ty) = if digits.contains('.')
        || digits.contains(if is_hexadecimal { 'p' } else { 'e' })
        || digits.contains(['i', 'j'])
    {
        let stem = digits.trim_end_matches(['f', 'l', 'i', 'j']);
        let suffix = &digits[stem.len()..];
        let bytes = if suffix.contains('f') {
            4
        } else if suffix.contains('l') {
            16
        } else {
            8
        };
        if suffix.contains(['i', 'j']) {
            (None, Type::Complex(bytes))
        } else {
            (Number::parse(stem), Type::Real(bytes))
        }
    } else {
        let stem = digits.trim_end_matches(['u', 'l', 'z']);
        let (radix, digits) = match stem.get(..2) {
            Some("0x") => (16, &stem[2..]),
            Some("0b") => (2, &stem[2..]),
            Some(_) if stem.starts_with('0') => (8, stem),
            _ => (10, stem),
        };
        let value = u128::from_str_radix(digits, radix).ok();
        let is_long = lower.contains('l') || value.is_none_or(|value| value > u32::MAX.into());
        let sign = if lower.contains('u') { Sign::Unsigned } else { Sign::Signed };
        (value.and_then(|value| Number::parse(&value.to_string())), Type::Integer(if is_long { 8 } else { 4 }, sign))
    };
    (magnitude.map(|value| if is_negative { -&value } else { value }), ty)
}

/// The code of a character literal, quotes included.
pub(super) fn character(text: &str) -> Option<Number> {
    let code = match text.split_once('\'')?.1.strip_suffix('\'')?.as_bytes() {
        [plain] => *plain,
        b"\\0" => 0,
        b"\\n" => b'\n',
        b"\\t" => b'\t',
        b"\\r" => b'\r',
        [b'\\', mark @ (b'\\' | b'\'' | b'"')] => *mark,
        _ => return None,
    };
    Some(i64::from(code).into())
}
