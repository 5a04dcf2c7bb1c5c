//! Converts intrinsic procedures.

use super::call::argument;
use super::designator::{Value, product};
use super::expression::math;
use super::{Converter, Entity, Syntax};
use crate::error::Result;
use crate::ir::{BinaryOp, Expr, ExprKind, Sign, StmtKind, Type, library};

/// The counter that a matrix product sums over, beyond those of any array's dimensions.
const INNER_AXIS: usize = 15;

/// The generic name of an intrinsic that has older names for particular types.
fn generic_name(name: &str) -> &str {
    match name {
        "alog" => "log",
        "alog10" => "log10",
        "amax1" | "dmax1" | "max0" => "max",
        "amin1" | "dmin1" | "min0" => "min",
        "iabs" | "dabs" | "cabs" | "cdabs" => "abs",
        "amod" | "dmod" => "mod",
        "dsign" | "isign" => "sign",
        "float" | "sngl" => "real",
        "dfloat" | "dreal" => "dble",
        "ifix" | "idint" => "int",
        "idnint" => "nint",
        "dconjg" => "conjg",
        "dimag" | "imag" => "aimag",
        "gamma" => "tgamma",
        "log_gamma" => "lgamma",
        "aint" => "trunc",
        "anint" => "round",
        _ => name.strip_prefix('d').filter(|stem| library::math(stem).is_some()).unwrap_or(name),
    }
}

fn system(name: &str, arguments: Vec<Expr>, ty: Type, syntax: Syntax) -> Expr {
    Expr::call(&library::system_function(name), arguments, ty, &syntax.at())
}

/// `huge`, `tiny` or `epsilon` of a type, times `sign`. That of an integer has no value, so that it bounds no loop.
fn limit(name: &str, sign: f64, ty: Type, at: &crate::error::Location) -> Expr {
    let [huge, tiny, epsilon] = match ty {
        Type::Real(4) => [f32::MAX, f32::MIN_POSITIVE, f32::EPSILON].map(f64::from),
        Type::Real(8) => [f64::MAX, f64::MIN_POSITIVE, f64::EPSILON],
        _ => [f64::NAN; 3],
    };
    let value = match name {
        "huge" => huge,
        "tiny" => tiny,
        _ => epsilon,
    };
    Expr::new(ExprKind::Literal(crate::sym::Number::from_f64(sign * value)), ty, at)
}

/// The lesser (`min`) or the greater (`max`) of two numbers.
fn extreme(name: &str, a: Expr, b: Expr, syntax: Syntax) -> Expr {
    let ty = a.ty.common(&b.ty);
    if ty.is_floating() { math(&format!("f{name}"), vec![a, b]) } else { system(name, vec![a, b], ty, syntax) }
}

impl Converter<'_> {
    /// `None` if `name` is not an intrinsic that is understood.
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[Syntax], syntax: Syntax) -> Result<Option<Value>> {
        let (name, at) = (generic_name(name), syntax.at());
        let Some(first) = arguments.first().map(|first| first.field("value").unwrap_or(*first)) else {
            let is_known = matches!(name, "iargc" | "command_argument_count" | "rand" | "irand");
            return Ok(is_known.then(|| {
                system(name, Vec::new(), if name == "rand" { Type::FLOAT } else { Type::INT }, syntax).into()
            }));
        };
        match name {
            "sum" | "product" | "maxval" | "minval" | "count" | "any" | "all" | "dot_product" | "norm2" => {
                self.reduction(name, first, arguments, syntax)
            }
            "transpose" => {
                let Value { element, mut extents } = self.along(&[self.axis(1), self.axis(0)], first)?;
                extents.reverse();
                Ok(Some(Value { element, extents }))
            }
            "matmul" => {
                argument(arguments, 1, "matrix_b").map(|second| self.matrix_product(first, second, syntax)).transpose()
            }
            "random_number" => {
                let Value { element, extents } = self.value(first)?;
                let drawn = system("rand", Vec::new(), element.ty.clone(), syntax);
                Ok(Some(Value { element: element.assign(None, drawn), extents }))
            }
            "len" | "len_trim" | "index" | "scan" | "verify" | "ichar" | "iachar" | "isnan" | "ieee_is_nan" => {
                Ok(Some(Expr::unknown(Type::INT, &at).into()))
            }
            "trim" | "adjustl" | "adjustr" | "char" | "achar" | "repeat" | "new_line" | "c_loc" => {
                Ok(Some(Expr::unknown(Type::Foreign, &at).into()))
            }
            _ => match self.inquiry(name, first, arguments)? {
                Some(answer) => Ok(Some(answer.into())),
                None => self.elemental(name, arguments, syntax),
            },
        }
    }

    /// An intrinsic that asks about its argument without reading it.
    fn inquiry(&mut self, name: &str, first: Syntax, arguments: &[Syntax]) -> Result<Option<Expr>> {
        let at = first.at();
        let integer = |value: i64| Expr::integer(value, &at);
        Ok(match name {
            "size" | "lbound" | "ubound" => {
                let axis = argument(arguments, 1, "dim").map(|axis| self.scalar(axis)).transpose()?;
                let position = axis.as_ref().and_then(|axis| usize::try_from(self.constant(axis)? - 1).ok());
                let extents = self.value(first)?.extents;
                let bounds = self.object(first)?.map(|(object, _)| self.parts(&object).1);
                let bounds =
                    bounds.unwrap_or_else(|| extents.iter().map(|extent| (integer(1), Some(extent.clone()))).collect());
                let answer = match (name, position) {
                    ("size", None) if axis.is_none() => product(extents),
                    ("size", Some(position)) => extents.get(position).cloned(),
                    ("lbound", Some(position)) => bounds.get(position).map(|(lower, _)| lower.clone()),
                    (_, position) => position.and_then(|position| bounds.get(position)?.1.clone()),
                };
                Some(answer.unwrap_or(Expr::unknown(Type::LONG, &at)))
            }
            "kind" => Some(integer(self.value(first)?.element.ty.width().unwrap_or(1).into())),
            "selected_real_kind" | "selected_int_kind" => {
                let digits = self.scalar(first).map(|digits| self.constant(&digits))?.unwrap_or(0);
                let kinds: &[(i64, i64)] =
                    if name == "selected_int_kind" { &[(2, 1), (4, 2), (9, 4), (18, 8)] } else { &[(6, 4), (15, 8)] };
                Some(integer(kinds.iter().find(|(most, _)| digits <= *most).map_or(16, |(_, bytes)| *bytes)))
            }
            "huge" | "tiny" | "epsilon" => Some(limit(name, 1.0, self.value(first)?.element.ty, &at)),
            "present" => self
                .look_up(&format!("present({})", first.name()))
                .and_then(|flag| if let Entity::Constant(flag) = flag { Some(flag) } else { None }),
            "allocated" | "associated" => self.object(first)?.map(|(object, _)| {
                super::designator::member(&self.linker.program.records, &object.place, 0)
                    .binary(BinaryOp::Compare("!="), integer(0))
            }),
            _ => None,
        })
    }

    fn elemental(&mut self, name: &str, arguments: &[Syntax], syntax: Syntax) -> Result<Option<Value>> {
        let hoisted = self.hoisted.len();
        let kind_position = if name == "cmplx" {
            2
        } else if matches!(name, "real" | "int" | "nint" | "floor" | "ceiling") {
            1
        } else {
            usize::MAX
        };
        let kind = argument(arguments, kind_position, "kind").map(|kind| self.kind_value(kind)).transpose()?.flatten();
        let operands = arguments
            .iter()
            .take(kind_position)
            .filter(|given| given.kind() != "keyword_argument" || given.keyword() != "kind");
        let values = operands.map(|given| self.value(given.field("value").unwrap_or(*given))).collect::<Result<_>>()?;
        let (all, extents) = self.conformed(values, syntax);
        let (Some(a), b) = (all.first().cloned(), all.get(1).cloned()) else { return Ok(None) };
        let (is_floating, ty, integer) =
            (a.ty.is_floating(), a.ty.clone(), Type::Integer(kind.unwrap_or(4), Sign::Signed));
        let element = match (name, b) {
            ("real", _) if matches!(ty, Type::Complex(_)) => a.converted(&Type::Real(kind.or(ty.width()).unwrap_or(4))),
            ("real", _) => a.converted(&Type::Real(kind.unwrap_or(4))),
            ("dble", _) => a.converted(&Type::DOUBLE),
            ("int", _) => a.converted(&integer),
            ("nint", _) => math("round", all).converted(&integer),
            ("floor", _) => math("floor", all).converted(&integer),
            ("ceiling", _) => math("ceil", all).converted(&integer),
            ("cmplx" | "dcmplx", _) => {
                system("complex", all, Type::Complex(kind.unwrap_or(if name == "cmplx" { 4 } else { 8 })), syntax)
            }
            ("conjg", _) => system("conj", all, ty, syntax),
            ("aimag", _) => system("cimag", all, Type::Real(ty.width().unwrap_or(4)), syntax),
            ("abs", _) if is_floating => math("fabs", all),
            ("abs", _) => system("abs", all, ty, syntax),
            ("min" | "max", _) => all.into_iter().skip(1).fold(a, |a, b| extreme(name, a, b, syntax)),
            // They cost the same, and only the text tells them apart.
            ("mod" | "modulo", _) if is_floating => Expr { span: Some(syntax.span()), ..math("fmod", all) },
            ("sign", _) if is_floating => math("copysign", all),
            ("mod", Some(b)) => a.binary(BinaryOp::Remainder, b),
            ("modulo" | "sign", Some(_)) => system(name, all, ty, syntax),
            ("iand", Some(b)) => a.binary(BinaryOp::BitAnd, b),
            ("ior", Some(b)) => a.binary(BinaryOp::BitOr, b),
            ("ieor" | "xor", Some(b)) => a.binary(BinaryOp::BitXor, b),
            ("shiftl" | "lshift", Some(b)) => a.binary(BinaryOp::ShiftLeft, b),
            ("shiftr", Some(b)) => {
                let unsigned = Type::Integer(ty.width().unwrap_or(4), Sign::Unsigned);
                a.converted(&unsigned).binary(BinaryOp::ShiftRight, b).converted(&ty)
            }
            ("shifta" | "rshift", Some(b)) => a.binary(BinaryOp::ShiftRight, b),
            ("ishft" | "not" | "btest" | "ibset" | "ibclr", _) => system(name, all, ty, syntax),
            ("merge", Some(b)) if all.len() == 3 => all[2].clone().select(a, b),
            _ if library::math(name).is_some_and(|(stem, _)| stem == name) => math(name, all),
            _ => {
                self.hoisted.truncate(hoisted);
                return Ok(None);
            }
        };
        Ok(Some(Value { element, extents }))
    }

    fn axis(&self, position: usize) -> usize {
        self.axes.get(position).copied().unwrap_or(position)
    }

    fn with_axes<T>(&mut self, axes: &[usize], convert: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.axes, axes.to_vec());
        let converted = convert(self);
        self.axes = outer;
        converted
    }

    /// An array value whose dimensions take these counters.
    fn along(&mut self, axes: &[usize], array: Syntax) -> Result<Value> {
        self.with_axes(axes, |this| this.value(array))
    }

    pub(super) fn rank(&mut self, array: Syntax) -> Result<usize> {
        let hoisted = self.hoisted.len();
        let rank = self.value(array)?.extents.len();
        self.hoisted.truncate(hoisted);
        Ok(rank)
    }

    fn reduction(&mut self, name: &str, array: Syntax, arguments: &[Syntax], syntax: Syntax) -> Result<Option<Value>> {
        let second = argument(arguments, 1, "mask").map(|second| self.value(second)).transpose()?;
        if argument(arguments, usize::MAX, "dim").is_some()
            || second.as_ref().is_some_and(|second| second.extents.is_empty())
        {
            return Ok(None);
        }
        let Value { element: mut term, extents } = self.value(array)?;
        let (mut mask, at) = (second.map(|second| second.element), syntax.at());
        if let Some(other) = mask.take_if(|_| name == "dot_product") {
            term = term.binary(BinaryOp::Multiply, other);
        } else if name == "norm2" {
            term = self.power(term, Expr::integer(2, &at), syntax);
        }
        let total = self.temporary(&term.ty.common(&Type::INT), &at);
        let combined = match name {
            "maxval" | "minval" => extreme(&name[..3], total.clone(), term, syntax),
            "product" => total.clone().binary(BinaryOp::Multiply, term),
            "any" => total.clone().binary(BinaryOp::BitOr, term),
            "all" => total.clone().binary(BinaryOp::BitAnd, term),
            _ => total.clone().binary(BinaryOp::Add, term),
        };
        let mut step = syntax.evaluation(total.clone().assign(None, combined));
        if let Some(mask) = mask {
            step = syntax.statement(StmtKind::If(mask, Box::new(step), None));
        }
        let start = match (name, &total.ty) {
            ("maxval", Type::Integer(bytes @ ..=8, _)) => Expr::integer(-(i64::MAX >> (64 - 8 * bytes)), &at),
            ("minval", Type::Integer(bytes @ ..=8, _)) => Expr::integer(i64::MAX >> (64 - 8 * bytes), &at),
            ("maxval", ty) => limit("huge", -1.0, ty.clone(), &at),
            ("minval", ty) => limit("huge", 1.0, ty.clone(), &at),
            _ => Expr::integer(i64::from(matches!(name, "product" | "all")), &at),
        };
        let statements =
            [syntax.evaluation(total.clone().assign(None, start)), self.for_each_element(&extents, step, syntax)];
        self.hoisted.extend(statements);
        Ok(Some(if name == "norm2" { math("sqrt", vec![total]) } else { total }.into()))
    }

    fn matrix_product(&mut self, left: Syntax, right: Syntax, syntax: Syntax) -> Result<Value> {
        let (rows, at) = (self.rank(left)?.saturating_sub(1).min(1), syntax.at());
        let a = self.along(&[self.axis(0), INNER_AXIS][1 - rows..], left)?;
        let b = self.along(&[INNER_AXIS, self.axis(rows)], right)?;
        let term = a.element.binary(BinaryOp::Multiply, b.element);
        let total = self.temporary(&term.ty, &at);
        let step = syntax.evaluation(total.clone().assign(Some(BinaryOp::Add), term));
        let sum = self
            .with_axes(&[INNER_AXIS], |this| this.for_each_element(&b.extents[..b.extents.len().min(1)], step, syntax));
        let start = syntax.evaluation(total.clone().assign(None, Expr::integer(0, &at)));
        Ok(Value {
            element: total.after(vec![start, sum]),
            extents: a.extents.into_iter().take(rows).chain(b.extents.into_iter().skip(1)).collect(),
        })
    }
}
