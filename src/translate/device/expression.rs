//! Prints expressions, and the routines that they call.

use super::dialect::Dialect;
use super::printer::{Printer, Routine, element_count, field_name, refusal, size_name};
use crate::error::Result;
use crate::ir::{BinaryOp, Expr, ExprKind, Sign, StmtKind, Storage, Type, UnaryOp, library};
use crate::translate::uses;

/// How tightly the text of an expression binds, as in C.
type Binding = u8;
const ASSIGNMENT: Binding = 1;
const SELECTION: Binding = 2;
const PREFIX: Binding = 13;
const ATOM: Binding = 14;

fn binding(operation: BinaryOp) -> Binding {
    match operation {
        BinaryOp::Multiply | BinaryOp::Divide | BinaryOp::Remainder => 12,
        BinaryOp::Add | BinaryOp::Subtract => 11,
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight => 10,
        BinaryOp::Compare("==" | "!=") => 8,
        BinaryOp::Compare(_) => 9,
        BinaryOp::BitAnd => 7,
        BinaryOp::BitXor => 6,
        BinaryOp::BitOr => 5,
        BinaryOp::And => 4,
        BinaryOp::Or => 3,
    }
}

/// A signed sum as its other terms and the total of its constants.
fn split(expr: &Expr) -> (Option<Expr>, i64) {
    let is_signed = |part: &Expr| matches!(part.ty, Type::Integer(4 | 8, Sign::Signed));
    match (&expr.kind, expr.constant(&|_| None).filter(|value| i32::try_from(*value).is_ok())) {
        _ if !is_signed(expr) => (Some(expr.clone()), 0),
        (ExprKind::Literal(_), Some(value)) => (None, value),
        (ExprKind::Convert(operand), _) if is_signed(operand) && operand.ty.width() <= expr.ty.width() => {
            let (rest, constant) = split(operand);
            (rest.map(|rest| rest.converted(&expr.ty)), constant)
        }
        (ExprKind::Binary(operation @ (BinaryOp::Add | BinaryOp::Subtract), left, right), _)
            if is_signed(left) && is_signed(right) =>
        {
            let ((left, first), (right, second), adds) = (split(left), split(right), *operation == BinaryOp::Add);
            let constant = if adds { first + second } else { first - second };
            match (left, right) {
                (Some(left), Some(right)) => (Some(left.binary(*operation, right).converted(&expr.ty)), constant),
                (None, Some(_)) if !adds => (Some(expr.clone()), 0),
                (left, right) => (left.or(right).map(|rest| rest.converted(&expr.ty)), constant),
            }
        }
        _ => (Some(expr.clone()), 0),
    }
}

/// A sum with its constants gathered into one at its end.
fn folded(expr: &Expr) -> Option<Expr> {
    let ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, ..) = expr.kind else { return None };
    Some(match split(expr) {
        (None, constant) => Expr { ty: expr.ty.clone(), ..Expr::integer(constant, &expr.at) },
        (Some(rest), 0) => rest,
        (Some(rest), constant) => {
            let operation = if constant > 0 { BinaryOp::Add } else { BinaryOp::Subtract };
            rest.binary(operation, Expr::integer(constant.abs(), &expr.at))
        }
    })
}

/// `steps` elements of type `ty` as a number of flat elements.
fn flat_steps(steps: &Expr, ty: &Type) -> Result<Expr> {
    let row = element_count(ty, &steps.at)?;
    Ok(row.map_or(steps.clone(), |row| steps.clone().converted(&Type::LONG).binary(BinaryOp::Multiply, row)))
}

/// The array that an element or a row lies in, and its flat subscript there.
pub(super) fn flattened(expr: &Expr) -> Result<(&Expr, Option<Expr>)> {
    let (base, steps) = match &expr.kind {
        ExprKind::Element(base, index) => (base, Some(flat_steps(index, &expr.ty)?)),
        ExprKind::Deref(base) => (base, None),
        _ => return Ok((expr, None)),
    };
    let (array, outer) = if matches!(base.ty, Type::Array(..)) { flattened(base)? } else { (&**base, None) };
    Ok((array, outer.into_iter().chain(steps).reduce(|a, b| a.binary(BinaryOp::Add, b))))
}

impl Printer<'_, '_> {
    pub fn expression(&mut self, expr: &Expr) -> Result<String> {
        self.operand(expr, ASSIGNMENT)
    }

    /// The same, in brackets unless it is a single thing.
    pub fn atom(&mut self, expr: &Expr) -> Result<String> {
        self.operand(expr, ATOM)
    }

    fn operand(&mut self, expr: &Expr, least: Binding) -> Result<String> {
        let folded = folded(expr);
        let expr = folded.as_ref().unwrap_or(expr);
        let (text, own) = self.leaf(expr).map_or_else(|| self.compound(expr), |name| Ok((name, ATOM)))?;
        Ok(match () {
            _ if self.updated.as_ref() == Some(&text) => "now".to_owned(),
            _ if own < least => format!("({text})"),
            _ => text,
        })
    }

    fn compound(&mut self, expr: &Expr) -> Result<(String, Binding)> {
        let at = &expr.at;
        Ok(match &expr.kind {
            ExprKind::Literal(Some(value)) => {
                (literal(value, &expr.ty), if value.is_negative() { PREFIX - 1 } else { ATOM })
            }
            ExprKind::Literal(None) if expr.span.is_some() && expr.ty.is_floating() => {
                (self.program.text(expr.span.unwrap_or_default()).to_owned(), PREFIX - 1)
            }
            ExprKind::Size(name) => {
                self.file.sizes.insert(name.clone());
                (size_name(name), ATOM)
            }
            ExprKind::Element(..) | ExprKind::Deref(_)
                if matches!(expr.ty, Type::Pointer(_)) && self.file.dialect.is_some() =>
            {
                return Err(refusal("an array of pointers", at));
            }
            ExprKind::Element(..) | ExprKind::Deref(_) => {
                let (array, index) = flattened(expr)?;
                let (array, index) =
                    (self.atom(array)?, index.map_or(Ok("0".to_owned()), |index| self.expression(&index))?);
                if matches!(expr.ty, Type::Array(..)) {
                    (format!("&{array}[{index}]"), PREFIX)
                } else {
                    (format!("{array}[{index}]"), ATOM)
                }
            }
            ExprKind::Field(..) if matches!(expr.ty, Type::Pointer(_)) => {
                return Err(refusal("a pointer inside an element or an argument", at));
            }
            ExprKind::Field(record, id, position) => {
                (format!("{}.{}", self.atom(record)?, field_name(self.program, *id, *position)), ATOM)
            }
            ExprKind::Address(place) if matches!(place.ty, Type::Array(..)) => (self.atom(place)?, ATOM),
            ExprKind::Address(place) if !place.is_place() => {
                return Err(refusal("an expression that is passed by reference", at));
            }
            ExprKind::Address(place) => (format!("&{}", self.atom(place)?), PREFIX),
            ExprKind::Unary(operation, operand) => {
                let sign = match operation {
                    UnaryOp::Negate => '-',
                    UnaryOp::Not => '!',
                    UnaryOp::Complement => '~',
                };
                (format!("{sign}{}", self.atom(operand)?), PREFIX)
            }
            ExprKind::Binary(operation, left, right) => {
                let steps = |pointer: &Expr, count: &Expr| {
                    pointer
                        .ty
                        .target()
                        .filter(|_| count.ty.is_integer())
                        .map_or(Ok(count.clone()), |target| flat_steps(count, target))
                };
                let (first, second, own) = (steps(right, left)?, steps(left, right)?, binding(*operation));
                (
                    format!("{} {} {}", self.operand(&first, own)?, operation.in_c(), self.operand(&second, own + 1)?),
                    own,
                )
            }
            ExprKind::Select(test, then, otherwise) => {
                // OpenCL takes no floating test.
                let test = if test.ty.is_floating() {
                    format!("{} != 0", self.atom(test)?)
                } else {
                    self.operand(test, SELECTION + 1)?
                };
                (format!("{test} ? {} : {}", self.expression(then)?, self.operand(otherwise, SELECTION)?), SELECTION)
            }
            ExprKind::Assign { target, operation, value, yields_old } => {
                let (place, sign) = (self.atom(target)?, operation.map_or("", BinaryOp::in_c));
                let value = target
                    .ty
                    .target()
                    .filter(|_| operation.is_some())
                    .map_or(Ok((**value).clone()), |row| flat_steps(value, row))?;
                match self.expression(&value)? {
                    one if *yields_old && one == "1" => (format!("{place}{sign}{sign}"), ATOM),
                    value => (format!("{place} {sign}= {value}"), ASSIGNMENT),
                }
            }
            ExprKind::Call(callee, arguments) => (self.call(expr, callee, arguments)?, ATOM),
            ExprKind::Convert(operand) => match (&operand.kind, &expr.ty) {
                (ExprKind::Literal(Some(value)), Type::Real(_)) if value.is_integer() && !value.is_negative() => {
                    (literal(value, &expr.ty), ATOM)
                }
                (_, Type::Integer(_, Sign::Boolean)) => (format!("{} != 0", self.atom(operand)?), SELECTION),
                _ => {
                    let ty = self.declaration("", &expr.ty, self.is_far(operand), at)?;
                    (format!("({}){}", ty.trim_end(), self.operand(operand, PREFIX)?), PREFIX)
                }
            },
            ExprKind::SizeOf(ty) => {
                let count = element_count(ty, at)?
                    .map_or(Ok(String::new()), |count| self.atom(&count).map(|count| count + " * "))?;
                (format!("({count}sizeof({}))", self.type_name(ty.element(), at)?), ATOM)
            }
            ExprKind::After(statements, value) => {
                let outer = std::mem::take(&mut self.text);
                statements.iter().try_for_each(|statement| self.statement(statement))?;
                let steps = std::mem::replace(&mut self.text, outer).split_whitespace().collect::<Vec<_>>().join(" ");
                match statements.iter().all(|statement| matches!(statement.kind, StmtKind::Evaluate(_))) {
                    true => (format!("({} {})", steps.replace(';', ","), self.expression(value)?), ATOM),
                    false => (format!("({{ {steps} {}; }})", self.expression(value)?), ATOM),
                }
            }
            _ => return Err(refusal("this expression", at)),
        })
    }

    fn call(&mut self, call: &Expr, callee: &Expr, arguments: &[Expr]) -> Result<String> {
        let ExprKind::Function(linked) = &callee.kind else {
            return Err(refusal("a call through a pointer", &call.at));
        };
        if self.program.functions.contains_key(linked) {
            return self.routine_call(linked, arguments, call);
        }
        let (name, math) = (library::plain_name(linked).trim_start_matches("__builtin_"), library::math(linked));
        let argument = |argument: &Expr| match &math {
            Some((stem, ty)) if !["ldexp", "scalbn"].contains(stem) => self.expression(&argument.clone().converted(ty)),
            _ => self.atom(argument),
        };
        let texts = arguments.iter().map(argument).collect::<Result<Vec<_>>>()?;
        let is_written_as =
            |word: &str| call.span.is_some_and(|span| self.program.text(span).to_lowercase().starts_with(word));
        let (ty, bits) =
            (call.ty.in_c().unwrap_or_default(), if call.ty.width() == Some(8) { "unsigned long" } else { "unsigned" });
        Ok(match (name, &texts[..], math) {
            (_, [a, b], Some(("fmod", _))) if is_written_as("modulo") => {
                format!("(({a}) - floor(({a}) / ({b})) * ({b}))")
            }
            (_, _, Some((stem, ty @ Type::Real(4 | 8)))) => {
                let suffix = if ty.width() == Some(4) && self.file.dialect != Some(Dialect::OpenCl) { "f" } else { "" };
                format!("{stem}{suffix}({})", texts.join(", "))
            }
            ("inf" | "inff" | "huge_val" | "huge_valf", ..) => "INFINITY".to_owned(),
            ("isnan", [a], _) => format!("isnan({a})"),
            ("min", [a, b], _) => format!("LESSER({a}, {b})"),
            ("max", [a, b], _) => format!("GREATER({a}, {b})"),
            ("abs" | "labs" | "llabs", [a], _) => format!("GREATER({a}, -{a})"),
            ("modulo", [a, b], _) => format!("(({a} % {b} + {b}) % {b})"),
            ("sign", [a, b], _) => format!("({b} < 0 ? LESSER({a}, -{a}) : GREATER({a}, -{a}))"),
            ("ishft", [a, b], _) if call.ty.width() >= Some(4) => {
                format!("(({ty})({b} < 0 ? ({bits}){a} >> -{b} : ({bits}){a} << {b}))")
            }
            ("not", [a], _) => format!("(~{a})"),
            ("btest", [a, b], _) => format!("({a} >> {b} & 1)"),
            ("ibset", [a, b], _) => format!("({a} | ({ty})1 << {b})"),
            ("ibclr", [a, b], _) => format!("({a} & ~(({ty})1 << {b}))"),
            ("expect", [a, _], _) => a.clone(),
            _ => return Err(refusal(&format!("a call of `{name}`"), &call.at)),
        })
    }

    fn routine_call(&mut self, linked: &str, arguments: &[Expr], call: &Expr) -> Result<String> {
        let spaces = arguments
            .iter()
            .map(|argument| argument.ty.target().is_some() && self.is_far(argument) && !self.global().is_empty());
        let key = (linked.to_owned(), spaces.collect::<Vec<_>>());
        if !self.file.routines.contains_key(&key) {
            self.file.routines.insert(key.clone(), None);
            let routine = Printer::new(self.file).routine(linked, &key.1)?;
            // A routine follows those that it calls.
            self.file.routines.shift_remove(&key);
            self.file.routines.insert(key.clone(), Some(routine));
        }
        let routine = self.file.routines[&key].as_ref().ok_or_else(|| refusal("a recursive call", &call.at))?;
        let (name, globals) = (routine.name.clone(), routine.inputs.clone());
        let passed =
            arguments.iter().chain(globals.iter().map(|global| &global.expr)).map(|argument| self.expression(argument));
        Ok(format!("{name}({})", passed.collect::<Result<Vec<_>>>()?.join(", ")))
    }

    fn routine(mut self, linked: &str, spaces: &[bool]) -> Result<Routine> {
        let function = &self.program.functions[linked];
        let body = function.body.as_ref().map_err(Clone::clone)?;
        let is_far = function.parameters.iter().zip(spaces).filter(|(_, is_far)| **is_far || self.global().is_empty());
        self.far_pointers = is_far.map(|(id, _)| *id).collect();
        let mut parameters = function.parameters.iter().map(|id| self.declare(*id)).collect::<Result<Vec<_>>>()?;
        let is_static =
            |id: &crate::ir::VarId| matches!(self.program.variable(*id).storage, Storage::Static | Storage::External);
        if let Some(place) = uses::written(self.program, body)
            .values()
            .find(|place| place.root_variable().is_some_and(|id| is_static(&id)))
        {
            return Err(refusal("a routine that writes a global scalar", &place.at));
        }
        let implicit: Vec<_> =
            uses::undeclared(body).into_iter().filter(|id| !is_static(id) && !self.own.contains(id)).collect();
        self.with_locals(&implicit, body, |printer| printer.contents(body))?;
        let inputs: Vec<_> = self.inputs.values().cloned().collect();
        for input in &inputs {
            parameters.push(self.declaration(&input.name, &input.expr.ty.decayed(), true, &input.expr.at)?);
        }
        let stem: String =
            function.name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
        let name = format!("{stem}_{}", self.file.routines.values().flatten().count() + 1);
        let (heading, qualifier) = (
            self.declaration(&name, &function.result, true, &function.at)?,
            self.file.dialect.map_or("static ", |dialect| dialect.spelling().routine),
        );
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        Ok(Routine { text: format!("\n{qualifier}{heading}({parameters})\n{{\n{}}}\n", self.text), name, inputs })
    }
}

fn literal(value: &crate::sym::Number, ty: &Type) -> String {
    match ty {
        Type::Real(4) => format!("{:?}f", value.to_f64() as f32),
        Type::Real(_) => format!("{:?}", value.to_f64()),
        _ => format!(
            "{value}{}{}",
            if ty.sign() == Some(Sign::Unsigned) { "U" } else { "" },
            if ty.width() == Some(8) { "L" } else { "" }
        ),
    }
}
