//! Converts expressions.

use super::designator::{Value, extent, product};
use super::{Converter, Entity, Object, Shape, Syntax};
use crate::error::Result;
use crate::front::preprocess::marked_macro;
use crate::ir::{BinaryOp, Expr, ExprKind, Sign, Storage, Type, UnaryOp, Variable, library};
use crate::sym::Number;

/// The largest constant power of an integer that is followed.
const HIGHEST_POWER: i64 = 8;

/// The bytes of the kinds that the standard modules name.
pub(super) fn standard_kind(name: &str) -> Option<i64> {
    Some(match name {
        "int8" | "c_bool" | "c_char" | "c_int8_t" => 1,
        "int16" | "c_short" | "c_int16_t" => 2,
        "real32" | "int32" | "c_int" | "c_float" | "c_int32_t" | "c_float_complex" => 4,
        "real64" | "int64" | "c_double" | "c_long" | "c_long_long" | "c_size_t" | "c_intptr_t" | "c_int64_t"
        | "c_double_complex" => 8,
        "real128" => 16,
        _ => return None,
    })
}

/// A call of the C library's math function `stem` in the precision of its first argument.
pub(super) fn math(stem: &str, arguments: Vec<Expr>) -> Expr {
    let Some(first) = arguments.first() else { return Expr::unknown(Type::FLOAT, &Default::default()) };
    let at = first.at.clone();
    let ty = arguments.iter().fold(first.ty.clone(), |ty, argument| ty.common(&argument.ty));
    let name = library::math_for(stem, &ty).unwrap_or_default();
    let is_inline =
        matches!(stem, "fmax" | "fmin") || (stem == "pow" && arguments.iter().any(|argument| argument.ty.is_integer()));
    let linked = if is_inline { library::inline_function(&name) } else { library::system_function(&name) };
    Expr::call(&linked, arguments, library::result_type(&name), &at)
}

impl Converter<'_> {
    /// A scalar expression, with all that must run before it.
    pub(super) fn scalar(&mut self, syntax: Syntax) -> Result<Expr> {
        let outer = std::mem::take(&mut self.hoisted);
        let value = self.value(syntax);
        let before = std::mem::replace(&mut self.hoisted, outer);
        Ok(value?.element.after(before))
    }

    pub(super) fn value(&mut self, syntax: Syntax) -> Result<Value> {
        self.nested(syntax, |this| this.convert_value(syntax))
    }

    fn convert_value(&mut self, syntax: Syntax) -> Result<Value> {
        let at = syntax.at();
        if let Some((object, outer)) = self.object(syntax)? {
            let whole = self.subscripted(&object, &[], syntax)?;
            return Ok(Value { extents: [whole.extents, outer].concat(), ..whole });
        }
        Ok(match syntax.kind() {
            "identifier" => self.name_without_data(syntax).into(),
            "number_literal" => self.number(syntax)?.into(),
            "boolean_literal" => Expr::integer(i64::from(syntax.name().contains(".true.")), &at).into(),
            "complex_literal" => Expr::new(
                ExprKind::Literal(None),
                Type::Complex(self.scalar(syntax.child(0)?)?.ty.width().unwrap_or(4)),
                &at,
            )
            .into(),
            "null_literal" => Expr::integer(0, &at).into(),
            "parenthesized_expression" => self.value(syntax.child(0)?)?,
            "call_expression" => self.reference(syntax)?,
            "unary_expression" | "logical_expression" if syntax.field("argument").is_ok() => {
                let Value { element, extents } = self.value(syntax.field("argument")?)?;
                let (ty, operator) = (element.ty.clone(), syntax.field("operator")?.name());
                let element = match operator.as_str() {
                    "-" => element.wrap(ty, |operand| ExprKind::Unary(UnaryOp::Negate, operand)),
                    ".not." => element.wrap(Type::INT, |operand| ExprKind::Unary(UnaryOp::Not, operand)),
                    _ => element,
                };
                Value { element, extents }
            }
            "math_expression" | "relational_expression" | "logical_expression" => self.operation(syntax)?,
            "array_literal" => self.constructor(syntax)?,
            "derived_type_member_expression" if ["re", "im"].contains(&syntax.child(1)?.name().as_str()) => {
                let Value { element: whole, extents } = self.value(syntax.child(0)?)?;
                let Type::Complex(bytes) = whole.ty else { return Ok(Expr::unknown(Type::Foreign, &at).into()) };
                let (part, position) = (Type::Real(bytes), syntax.child(1)?.name() == "im");
                let element = match whole.kind {
                    ExprKind::Element(..) => whole
                        .address()
                        .wrap(part.pointer(), ExprKind::Convert)
                        .element(Expr::integer(position.into(), &at)),
                    _ => whole.converted(&part),
                };
                Value { element, extents }
            }
            _ => Expr::unknown(Type::Foreign, &at).into(),
        })
    }

    /// An array constructor. Its items are computed first, unless it is one implied loop of one item.
    fn constructor(&mut self, syntax: Syntax) -> Result<Value> {
        let (items, at) = (syntax.children(), syntax.at());
        if let [only] = items[..]
            && let [item, control] = only.children()[..]
            && control.kind() == "loop_control_expression"
        {
            let parts = control.children().into_iter().map(|part| self.scalar(part)).collect::<Result<Vec<_>>>()?;
            let [index, first, last] = parts.first_chunk().cloned().ok_or_else(|| control.unsupported())?;
            let distance = product([self.counter(0, &at)].into_iter().chain(parts.get(3).cloned()));
            let step = distance
                .map(|distance| syntax.evaluation(index.assign(None, first.clone().binary(BinaryOp::Add, distance))));
            return Ok(Value {
                element: self.scalar(item)?.after(Vec::from_iter(step)),
                extents: vec![extent(first, last, parts.get(3).cloned())],
            });
        }
        let (mut ty, mut length) = (Type::Foreign, Expr::integer(0, &at));
        for item in items.into_iter().filter(|item| !item.kind().ends_with("_type")) {
            let Value { element, extents } = match item.kind() {
                "implied_do_loop_expression" => Value {
                    element: Expr::call(
                        &library::caveat("the work of this implied loop is left out"),
                        Vec::new(),
                        Type::Foreign,
                        &at,
                    ),
                    extents: vec![Expr::unknown(Type::LONG, &at)],
                },
                _ => self.value(item)?,
            };
            (ty, length) = (
                element.ty.clone(),
                length.binary(BinaryOp::Add, product(extents.clone()).unwrap_or(Expr::integer(1, &at))),
            );
            let work = self.for_each_element(&extents, syntax.evaluation(element), syntax);
            self.hoisted.push(work);
        }
        Ok(Value { element: self.temporary(&ty, &at), extents: vec![length] })
    }

    /// A constant, a procedure, a name of a missing module, or a variable that is declared by being used.
    fn name_without_data(&mut self, syntax: Syntax) -> Expr {
        let (name, at) = (syntax.name(), syntax.at());
        match (self.look_up(&name), standard_kind(&name)) {
            (Some(Entity::Constant(value)), _) => Expr { at, ..value },
            (Some(Entity::Procedures(found)), _) => Expr::new(
                ExprKind::Function(self.procedures[found[0]].linked.clone()),
                Type::Function(Type::Void.into()),
                &at,
            ),
            _ if self.is_modelling => Expr::new(ExprKind::Size(syntax.text().to_owned()), Type::LONG, &at),
            (None, Some(bytes)) => Expr::integer(bytes, &at),
            _ if name.len() > 3 && self.visible().any(|scope| scope.has_foreign_names) => Expr::unknown(Type::INT, &at),
            _ => {
                let (_, place) =
                    self.add_variable(Variable::new(&name, self.implicit_type(&name), Storage::Local, &at));
                self.define(&name, Entity::Object(Object { place: place.clone(), shape: Shape::Explicit(Vec::new()) }));
                place
            }
        }
    }

    fn number(&mut self, syntax: Syntax) -> Result<Expr> {
        let text = syntax.name();
        let digits = text.split('_').next().unwrap_or_default();
        let kind = syntax.field("kind").ok().map(|kind| self.kind_value(kind)).transpose()?.flatten();
        let ty = if digits.contains(['.', 'e', 'd']) && !digits.contains(['\'', '"']) {
            Type::Real(kind.unwrap_or(if digits.contains('d') { 8 } else { 4 }))
        } else {
            Type::Integer(kind.unwrap_or(4), Sign::Signed)
        };
        Ok(Expr::new(ExprKind::Literal(Number::parse(&digits.replace('d', "e"))), ty, &syntax.at()))
    }

    /// The elements of `values`, and their common extents. A scalar beside an array is computed once.
    pub(super) fn conformed(&mut self, values: Vec<Value>, syntax: Syntax) -> (Vec<Expr>, Vec<Expr>) {
        let extents =
            values.iter().map(|value| value.extents.clone()).find(|extents| !extents.is_empty()).unwrap_or_default();
        let element = |Value { element, extents: own }: Value| {
            if extents.is_empty()
                || !own.is_empty()
                || element.is_literal()
                || matches!(element.kind, ExprKind::Variable(_))
            {
                return element;
            }
            let kept = self.temporary(&element.ty, &element.at);
            self.hoisted.push(syntax.evaluation(kept.clone().assign(None, element)));
            kept
        };
        (values.into_iter().map(element).collect(), extents)
    }

    fn operation(&mut self, syntax: Syntax) -> Result<Value> {
        let (left, right) = (syntax.field("left")?, syntax.field("right")?);
        if let Some(name) = marked_macro(left.text()).filter(|_| left.kind() == "identifier") {
            let value = self.scalar(right)?;
            return Ok(value
                .constant(&|_| None)
                .map_or(value, |number| self.linker.size(name, Some(number), &syntax.at()))
                .into());
        }
        let operands = vec![self.value(left)?, self.value(right)?];
        let (elements, extents) = self.conformed(operands, syntax);
        let [a, b] = <[Expr; 2]>::try_from(elements).map_err(|_| syntax.unsupported())?;
        let operator = syntax.field("operator")?.name();
        let in_c = match operator.as_str() {
            "**" => return Ok(Value { element: self.power(a, b, syntax), extents }),
            ".eq." | ".eqv." => "==",
            ".ne." | "/=" | ".neqv." => "!=",
            ".lt." => "<",
            ".le." => "<=",
            ".gt." => ">",
            ".ge." => ">=",
            ".and." => "&&",
            ".or." => "||",
            other => other,
        };
        let is_defined = matches!(a.ty, Type::Record(_)) || matches!(b.ty, Type::Record(_));
        let element = match BinaryOp::from_c(in_c).filter(|_| !is_defined) {
            Some(operation @ (BinaryOp::And | BinaryOp::Or)) if extents.is_empty() => {
                Expr { span: Some(left.span()), ..a }.binary(operation, Expr { span: Some(right.span()), ..b })
            }
            Some(operation) => a.binary(operation, b),
            None => Expr::call(&format!("operator({operator})"), vec![a.clone(), b], a.ty, &syntax.at()),
        };
        Ok(Value { element, extents })
    }

    /// A floating square is one multiplication, and any other floating power one call.
    pub(super) fn power(&mut self, base: Expr, exponent: Expr, syntax: Syntax) -> Expr {
        let is_floating = base.ty.is_floating() || exponent.ty.is_floating();
        let highest = if is_floating { 2 } else { HIGHEST_POWER };
        match exponent.constant(&|_| None).filter(|times| (1..=highest).contains(times)) {
            Some(times) => {
                let factor = if base.is_literal() { base.clone() } else { self.temporary(&base.ty, &base.at) };
                let before =
                    Vec::from_iter(factor.is_place().then(|| syntax.evaluation(factor.clone().assign(None, base))));
                (1..times)
                    .fold(factor.clone(), |power, _| power.binary(BinaryOp::Multiply, factor.clone()))
                    .after(before)
            }
            None if is_floating => math("pow", vec![base, exponent]),
            None if base.constant(&|_| None) == Some(2) => {
                Expr::integer(1, &base.at).binary(BinaryOp::ShiftLeft, exponent)
            }
            None => Expr::new(ExprKind::Unknown(vec![base.binary(BinaryOp::Add, exponent)]), Type::INT, &syntax.at()),
        }
    }
}
