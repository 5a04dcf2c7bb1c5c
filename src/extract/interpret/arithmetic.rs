//! Binary operations: their values, and the flops that they count as.

use super::Interpreter;
use crate::aspen::vocabulary::{ADD, COMPARE, DIVIDE, MULTIPLY};
use crate::error::Result;
use crate::extract::memory::{Known, Pointer, Value};
use crate::extract::skeleton::OpId;
use crate::extract::symbols::{Meaning, Origin, Symbols};
use crate::ir::{BinaryOp, Expr, Sign, Type};
use crate::sym::{Cond, Number, Poly};

impl Interpreter<'_> {
    /// `a operation b`, where `whole` gives the type and the line of the result.
    pub(super) fn binary(
        &mut self,
        operation: BinaryOp,
        (a, a_type): (Value, &Type),
        (b, b_type): (Value, &Type),
        whole: &Expr,
    ) -> Result<Value> {
        let is_floating = a_type.is_floating() || b_type.is_floating();
        let inputs = [a.source, b.source];
        let source = match operation {
            BinaryOp::Compare(_) => self.arithmetic_op(COMPARE, &a_type.common(b_type), 0, &inputs, &whole.at),
            _ if is_floating && !whole.is_literal() => self.flops(operation, a_type, b_type, inputs, whole),
            BinaryOp::Multiply => self.arithmetic_op(MULTIPLY, &whole.ty, 0, &inputs, &whole.at),
            // A compiler multiplies instead of dividing by a constant.
            BinaryOp::Divide | BinaryOp::Remainder => {
                let is_constant = matches!(&b.known, Known::Number(poly) if !poly.any_symbol(&mut |symbol| self.symbols.parameter(symbol).is_none_or(|size| matches!(size.origin, Origin::Caller | Origin::Read(_)))));
                self.arithmetic_op(if is_constant { MULTIPLY } else { DIVIDE }, &whole.ty, 0, &inputs, &whole.at)
            }
            _ => self.arithmetic_op(ADD, &whole.ty, 0, &inputs, &whole.at),
        };
        let is_known = |value: &Value| matches!(value.known, Known::Number(_) | Known::Truth(_));
        let is_status = [&a, &b].iter().any(|value| matches!(&value.known, Known::Number(poly) if poly.any_symbol(&mut |symbol| matches!(self.symbols.meaning(symbol), Meaning::Status))));
        let known = match (operation, &a.known, &b.known) {
            (_, Known::Pointer(_), _) | (_, _, Known::Pointer(_)) => {
                self.on_pointers(operation, (&a, a_type), (&b, b_type), whole)?
            }
            (BinaryOp::BitAnd, Known::Truth(a), Known::Truth(b)) => Known::Truth(a.and(b)),
            (BinaryOp::BitOr, Known::Truth(a), Known::Truth(b)) => Known::Truth(a.or(b)),
            (BinaryOp::Compare(_), ..) if (!is_known(&a) || !is_known(&b)) && (is_floating || !is_status) => {
                Known::Truth(self.symbols.outcome(&whole.at))
            }
            _ if is_floating && (!is_known(&a) || !is_known(&b)) => Known::Nothing,
            _ => {
                let (a, b) = (self.number(&a), self.number(&b));
                match operation {
                    BinaryOp::Compare(relation @ ("<" | "<=" | ">" | ">="))
                        if a_type.common(b_type).sign() == Some(Sign::Unsigned) =>
                    {
                        Known::Truth(self.unsigned_order(&a, relation, &b))
                    }
                    _ => self.on_numbers(operation, &a, &b, is_floating || self.is_modelling, whole),
                }
            }
        };
        Ok(Value { known, source })
    }

    /// An ordering of unsigned values, where an index that has gone below 0 is larger than any other.
    fn unsigned_order(&self, a: &Poly, relation: &str, b: &Poly) -> Cond {
        fn follows_data(symbols: &Symbols, poly: &Poly) -> bool {
            poly.any_symbol(&mut |symbol| match symbols.meaning(symbol) {
                Meaning::Carried(start) => start.as_ref().is_none_or(|start| follows_data(symbols, start)),
                _ => symbols.is_data(symbol),
            })
        }
        let wraps = |value: &Poly| {
            let is_size = self.symbols.is_invariant(value) && value.as_number().is_none();
            if is_size || follows_data(&self.symbols, value) {
                Cond::Always(false)
            } else {
                Cond::at_least_zero(value).not()
            }
        };
        let (lesser, greater) = if relation.starts_with('<') { (a, b) } else { (b, a) };
        // A loop whose greater side wrapped would not end.
        let is_huge =
            if self.is_testing_loop && greater.as_number().is_none() { Cond::Always(false) } else { wraps(greater) };
        let (plain, lesser_wraps) = (Cond::compare(a, relation, b), wraps(lesser));
        lesser_wraps.not().and(&is_huge.or(&plain)).or(&Cond::all([lesser_wraps, is_huge, plain]))
    }

    /// Writes the real operations of a floating one, and gives the last.
    fn flops(
        &mut self,
        operation: BinaryOp,
        a: &Type,
        b: &Type,
        inputs: [Option<OpId>; 2],
        whole: &Expr,
    ) -> Option<OpId> {
        let stages: &[(&str, i64)] = match (operation, matches!(a, Type::Complex(_)), matches!(b, Type::Complex(_))) {
            (BinaryOp::Multiply, true, true) => &[(MULTIPLY, 4), (ADD, 2)],
            (BinaryOp::Multiply, false, false) => &[(MULTIPLY, 1)],
            (BinaryOp::Multiply, ..) => &[(MULTIPLY, 2)],
            (BinaryOp::Divide, true, true) => &[(MULTIPLY, 6), (ADD, 3), (DIVIDE, 2)],
            (BinaryOp::Divide, false, true) => &[(MULTIPLY, 4), (ADD, 1), (DIVIDE, 2)],
            (BinaryOp::Divide, true, false) => &[(DIVIDE, 2)],
            (BinaryOp::Divide, false, false) => &[(DIVIDE, 1)],
            (_, true, true) => &[(ADD, 2)],
            _ => &[(ADD, 1)],
        };
        let last = stages.iter().fold(inputs, |inputs, (name, count)| {
            [self.arithmetic_op(name, &whole.ty, *count, &inputs, &whole.at), None]
        });
        last[0]
    }

    fn on_numbers(&mut self, operation: BinaryOp, a: &Poly, b: &Poly, is_real: bool, whole: &Expr) -> Known {
        let power_of_two = |exponent: &Poly| Poly::int(2).raised_to(exponent);
        let low_bits = |value: &Poly, mask: &Poly| {
            let modulus = Poly::int(mask.as_i64()?.checked_add(1).filter(|modulus| modulus.count_ones() == 1)?);
            Some(value - &(&modulus * &value.floor_div(&modulus)))
        };
        let cleared = |value: &Poly, mask: &Poly| Some(value - &low_bits(value, &(-mask).plus(-1))?);
        let bitwise = |combine: fn(i64, i64) -> i64| Some(Poly::int(combine(a.as_i64()?, b.as_i64()?)));
        let result = match operation {
            // An index against a real size, such as a square root, is compared with the next integer.
            BinaryOp::Compare(relation @ ("<" | "<=" | ">" | ">="))
                if a.is_integral()
                    && !b.is_integral()
                    && !self.symbols.is_invariant(a)
                    && self.symbols.is_invariant(b) =>
            {
                return Known::Truth(Cond::compare(
                    a,
                    relation,
                    &if matches!(relation, "<" | ">=") { b.ceil() } else { b.floor() },
                ));
            }
            BinaryOp::Compare(relation) => {
                let gap = if matches!(relation, "==" | "!=") { self.without_selectors(&(a - b)) } else { a - b };
                // A real that a loop computes is too sensitive to rounding to compare exactly.
                let is_exact = !is_real || gap.is_integral() || self.symbols.is_invariant(&gap);
                return Known::Truth(if is_exact {
                    Cond::compare(&gap, relation, &Poly::ZERO)
                } else {
                    self.symbols.outcome(&whole.at)
                });
            }
            BinaryOp::Add => Some(a + b),
            BinaryOp::Subtract => Some(a - b),
            BinaryOp::Multiply => Some(a * b),
            BinaryOp::Divide | BinaryOp::Remainder if b.is_zero() => None,
            BinaryOp::Divide if is_real => Some(a.over(b)),
            BinaryOp::Divide => Some(a.quotient(b)),
            BinaryOp::Remainder => Some(a - &(b * &a.quotient(b))),
            BinaryOp::ShiftLeft => Some(a * &power_of_two(b)),
            BinaryOp::ShiftRight => Some(a.floor_div(&power_of_two(b))),
            BinaryOp::BitAnd => {
                bitwise(|a, b| a & b).or_else(|| low_bits(a, b)).or_else(|| low_bits(b, a)).or_else(|| cleared(a, b))
            }
            BinaryOp::BitOr => bitwise(|a, b| a | b),
            BinaryOp::BitXor => bitwise(|a, b| a ^ b),
            BinaryOp::And | BinaryOp::Or => None,
        };
        // Arithmetic on constants that overflows is a hash or a random number, not a size.
        let wraps =
            |poly: &Poly| !is_real && poly.as_number().is_some_and(|number| number.abs() > Number::from(i64::MAX));
        result.filter(|poly| !wraps(poly)).map_or(Known::Nothing, |poly| self.bounded(poly))
    }

    fn on_pointers(
        &mut self,
        operation: BinaryOp,
        (a, a_type): (&Value, &Type),
        (b, b_type): (&Value, &Type),
        whole: &Expr,
    ) -> Result<Known> {
        let element = self.size_of(a_type.target().or(b_type.target()).unwrap_or(&Type::Void))?;
        let moved = |pointer: &Pointer, steps: Poly| {
            Known::Pointer(Pointer { is_element: true, ..pointer.advanced(&(&steps * &element)) })
        };
        Ok(match (operation, &a.known, &b.known) {
            (BinaryOp::Compare(relation), Known::Pointer(p), Known::Pointer(q)) if p.object == q.object => {
                Known::Truth(Cond::compare(&p.offset, relation, &q.offset))
            }
            (BinaryOp::Compare(relation @ ("==" | "!=")), ..)
                if !matches!((&a.known, &b.known), (Known::Nothing, _) | (_, Known::Nothing)) =>
            {
                // A pointer that was loaded, as in a list, may be null.
                Known::Truth(if a.source.or(b.source).is_some() {
                    self.symbols.outcome(&whole.at)
                } else {
                    Cond::Always(relation == "!=")
                })
            }
            (BinaryOp::Compare(_), ..) => Known::Truth(self.symbols.outcome(&whole.at)),
            (BinaryOp::Subtract, Known::Pointer(p), Known::Pointer(q)) if p.object == q.object => {
                Known::Number((&p.offset - &q.offset).quotient(&element))
            }
            (_, Known::Pointer(_), Known::Pointer(_)) => Known::Nothing,
            (BinaryOp::Add, Known::Pointer(pointer), _) => moved(pointer, self.number(b)),
            (BinaryOp::Add, _, Known::Pointer(pointer)) => moved(pointer, self.number(a)),
            (BinaryOp::Subtract, Known::Pointer(pointer), _) => moved(pointer, -&self.number(b)),
            // Masking an address aligns it.
            (BinaryOp::BitAnd, Known::Pointer(pointer), Known::Number(mask)) if mask.constant_term().is_negative() => {
                Known::Pointer(pointer.clone())
            }
            _ => Known::Nothing,
        })
    }
}
