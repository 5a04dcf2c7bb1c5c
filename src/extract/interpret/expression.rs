//! Evaluates expressions.

use super::Interpreter;
use crate::aspen::vocabulary;
use crate::error::Result;
use crate::extract::memory::{Known, Pointer, Slot, Value};
use crate::extract::skeleton::{Probe, Site};
use crate::extract::symbols::{Meaning, Origin, Parameter};
use crate::ir::{BinaryOp, Expr, ExprKind, Sign, Type, UnaryOp};
use crate::sym::{Poly, Symbol};

/// The elements of an initialiser are followed only up to this many.
const LONGEST_FOLLOWED_ARRAY: usize = 256;

impl Interpreter<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        Ok(match &expr.kind {
            ExprKind::Literal(Some(number)) => Value::number(number.clone().into()),
            ExprKind::Literal(None) if expr.ty.target().is_some() => Known::Pointer(Pointer::to(
                self.occasional_object(expr, "text", crate::extract::memory::Provenance::Unknown),
            ))
            .into(),
            ExprKind::Literal(None) => Value::NOTHING,
            ExprKind::Size(name)
                if self.is_modelling && !self.named.contains_key(name) && super::hint::built_in(name).is_some() =>
            {
                super::hint::built_in(name).map_or(Value::NOTHING, |bytes| Value::number(Poly::int(bytes)))
            }
            ExprKind::Variable(id) if self.is_modelling && self.is_yet_to_be_set(*id) => {
                Value::number(self.value_to_come(*id))
            }
            ExprKind::Size(name) => {
                let symbol = self.named_parameter(name);
                Value::number(self.symbols.expand(&Poly::symbol(&symbol)))
            }
            ExprKind::Function(name) => Known::Function(name.clone()).into(),
            ExprKind::Deref(pointer) if matches!(expr.ty, Type::Function(_)) => self.evaluate(pointer)?,
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Element(..) | ExprKind::Field(..) => {
                let place = self.place(expr)?;
                self.read(&place, expr)?
            }
            ExprKind::Address(function) if matches!(function.ty, Type::Function(_)) => self.evaluate(function)?,
            ExprKind::Address(target) => {
                let place = self.place(target)?;
                Value { known: Known::Pointer(place.pointer), source: place.source }
            }
            ExprKind::Unary(operation, operand) => {
                let value = self.evaluate(operand)?;
                let known = match (operation, &value.known) {
                    (UnaryOp::Not, _) => Known::Truth(self.truth(&value, &expr.at).not()),
                    (UnaryOp::Negate, Known::Number(_) | Known::Truth(_)) => Known::Number(-&self.number(&value)),
                    (UnaryOp::Complement, Known::Number(poly)) => Known::Number((-poly).plus(-1)),
                    _ => Known::Nothing,
                };
                Value { known, ..value }
            }
            ExprKind::Binary(operation @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.logical(*operation == BinaryOp::And, left, right)?
            }
            ExprKind::Binary(operation, left, right) => {
                let (a, b) = (self.evaluate(left)?, self.evaluate(right)?);
                self.binary(*operation, (a, &left.ty), (b, &right.ty), expr)?
            }
            ExprKind::Select(test, then, otherwise) => {
                let tested = self.evaluate(test)?;
                let cond = self.truth(&tested, &test.at);
                self.site = Site::after(test, then.span.map(Probe::Expression));
                self.branch(&cond, tested.source, &expr.at, &expr.ty, |this, taken| {
                    this.evaluate(if taken { then } else { otherwise })
                })?
            }
            ExprKind::Assign { target, operation, value, yields_old } => {
                self.assign(target, *operation, value, *yields_old, expr)?
            }
            ExprKind::Call(callee, arguments) => self.call(expr, callee, arguments)?,
            ExprKind::Convert(operand) => {
                let value = self.evaluate(operand)?;
                let value = self.convert(value, &operand.ty, expr);
                self.narrowed(value, &operand.ty, &expr.ty)
            }
            ExprKind::SizeOf(ty) => Value::number(self.size_of(ty)?),
            ExprKind::After(statements, value) => {
                self.sequence(statements)?;
                self.evaluate(value)?
            }
            ExprKind::Aggregate(parts) => self.aggregate(parts, &expr.ty)?,
            ExprKind::Unknown(operands) => {
                for operand in operands.iter().filter(|operand| !operand.is_place()) {
                    self.evaluate(operand)?;
                }
                Value::number(self.symbols.value(Meaning::Status))
            }
        })
    }

    /// The value of an integer expression that the running program does not evaluate, such as an array bound.
    pub(super) fn quiet_number(&mut self, expr: &Expr) -> Result<Poly> {
        let (value, _) = self.capture(|this| this.evaluate(expr))?;
        Ok(self.number(&value))
    }

    pub(super) fn named_parameter(&mut self, name: &str) -> Symbol {
        if let Some(symbol) = self.named.get(name) {
            return symbol.clone();
        }
        let parameter = match self.program.sizes.get(name) {
            Some(size) => Parameter::new(name, size.value.map(Poly::int), Origin::Macro),
            None => Parameter::new(name, None, Origin::Declared),
        };
        let symbol = self.symbols.create(Meaning::Parameter(parameter));
        self.named.insert(name.to_owned(), symbol.clone());
        symbol
    }

    fn logical(&mut self, is_and: bool, left: &Expr, right: &Expr) -> Result<Value> {
        let first = self.evaluate(left)?;
        let first_holds = self.truth(&first, &left.at);
        let goes_on = if is_and { first_holds } else { first_holds.not() };
        self.site = Site::after(left, right.span.map(Probe::Expression));
        self.branch(&goes_on, first.source, &left.at, &Type::INT, |this, taken| {
            if !taken {
                return Ok(Known::Truth(crate::sym::Cond::Always(!is_and)).into());
            }
            let second = this.evaluate(right)?;
            let second_holds = this.truth(&second, &right.at);
            this.offer_for_profile(&second_holds, Site::after(right, right.span.map(Probe::Holds)));
            Ok(Value { known: Known::Truth(second_holds), ..second })
        })
    }

    fn assign(
        &mut self,
        target: &Expr,
        operation: Option<BinaryOp>,
        value: &Expr,
        yields_old: bool,
        whole: &Expr,
    ) -> Result<Value> {
        let mut new = self.evaluate(value)?;
        let place = self.place(target)?;
        let mut old = None;
        if let Some(operation) = operation {
            let before = self.read(&place, target)?;
            let combined = Expr::unknown(operation.result(&target.ty, &value.ty), &whole.at);
            let result = self.binary(operation, (before.clone(), &target.ty), (new, &value.ty), &combined)?;
            new = self.convert(result, &combined.ty, target);
            old = Some(before).filter(|_| yields_old);
        }
        if !place.pointer.is_element {
            self.christen(&new, |this| this.name_of_place(&place.pointer, target));
        }
        self.write(&place, new.clone(), &target.ty, &whole.at)?;
        Ok(old.unwrap_or(new))
    }

    /// `value`, of type `from`, in the type of `to`.
    pub(super) fn convert(&mut self, value: Value, from: &Type, to: &Expr) -> Value {
        if to.ty.sign() == Some(Sign::Boolean) && from.sign() != Some(Sign::Boolean) {
            return Value { known: Known::Truth(self.truth(&value, &to.at)), ..value };
        }
        let changes_format = (from.is_floating() || to.ty.is_floating())
            && (from.is_floating() != to.ty.is_floating() || from.width() != to.ty.width());
        if !changes_format || from.width().is_none() || to.ty.width().is_none() {
            return value;
        }
        let known = match &value.known {
            Known::Number(poly) if to.ty.is_integer() => self.truncated(poly),
            Known::Number(_) | Known::Truth(_) => Known::Number(self.number(&value)),
            _ => Known::Nothing,
        };
        let precision = if to.ty.is_floating() { &to.ty } else { from };
        Value { known, source: self.arithmetic_op(vocabulary::CONVERT, precision, 0, &[value.source], &to.at) }
    }

    /// What is left of `value` in an unsigned type narrower than `int`.
    fn narrowed(&mut self, value: Value, from: &Type, to: &Type) -> Value {
        match (&value.known, to) {
            (Known::Number(poly), Type::Integer(bytes @ ..4, Sign::Unsigned)) if from.width() > to.width() => {
                let modulus = Poly::int(1 << (8 * bytes));
                Value { known: self.bounded(poly - &(&modulus * &poly.floor_div(&modulus))), ..value }
            }
            _ => value,
        }
    }

    /// Rounds a size towards zero; a real that loops compute is too sensitive to rounding to follow.
    fn truncated(&mut self, poly: &Poly) -> Known {
        match poly.as_number() {
            Some(number) => Known::Number(number.trunc().into()),
            None if poly.is_integral() => Known::Number(poly.clone()),
            None if self.symbols.is_invariant(poly) => {
                poly.symbols().iter().for_each(|symbol| self.symbols.require_at_least(symbol, 0));
                Known::Number(poly.floor())
            }
            None => Known::Nothing,
        }
    }

    fn aggregate(&mut self, parts: &[(usize, Expr)], ty: &Type) -> Result<Value> {
        let mut known = Vec::new();
        for (position, part) in parts {
            let value = self.evaluate(part)?;
            let (offset, is_element) = match ty {
                Type::Record(id) => (self.offset_of(*id, *position)?, false),
                _ if part.ty.is_floating() || parts.len() > LONGEST_FOLLOWED_ARRAY => continue,
                _ => (self.size_of(ty.target().unwrap_or(&part.ty))?.scale(&(*position as i64).into()), true),
            };
            match value.known {
                Known::Parts(inner) => known.extend(inner.into_iter().map(|(place, slot)| {
                    (&offset + &place, Slot { is_element: slot.is_element || is_element, ..slot })
                })),
                _ => known.push((offset, Slot { value, ty: part.ty.decayed(), is_element })),
            }
        }
        Ok(Known::Parts(known).into())
    }
}
