//! Bounds the subscripts of an array whose size nothing gives, as a C expression that the host evaluates.

use std::collections::HashMap;

use super::expression::flattened;
use super::loops::Counted;
use super::printer::Printer;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, Type, UnaryOp, VarId, library};
use crate::translate::uses;
use crate::translate::uses::{Key, key_of};

struct Walk<'w, 'f, 'a> {
    host: &'w mut Printer<'f, 'a>,
    array: &'w Key,
    /// The range of each variable that the statement sets; `None` where it is not known.
    ranges: HashMap<VarId, Option<String>>,
    settings: HashMap<VarId, usize>,
    /// The ranges that have been given names, in order.
    named: Vec<(String, String)>,
    found: Vec<String>,
}

/// Lines that set `used` to the range of the flat subscripts at which `statement` uses `array`, if all can be bounded.
pub(super) fn subscripts(host: &mut Printer, array: &Key, statement: &Stmt) -> Option<Vec<String>> {
    let mut settings: HashMap<VarId, usize> = HashMap::new();
    for id in uses::targets(statement)
        .into_iter()
        .filter_map(|place| if let ExprKind::Variable(id) = place.kind { Some(id) } else { None })
    {
        *settings.entry(id).or_default() += 1;
    }
    let ranges = settings.keys().copied().chain(uses::declared(statement)).map(|id| (id, None)).collect();
    let mut walk = Walk { host, array, ranges, settings, named: Vec::new(), found: Vec::new() };
    walk.statement(statement)?;
    let (first, others) = walk.found.split_first()?;
    let mut lines = vec![format!("range used = {first};")];
    lines.extend(others.iter().map(|range| format!("used = range_union(used, {range});")));
    for (name, range) in walk.named.iter().rev() {
        if lines
            .iter()
            .any(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name))
        {
            lines.insert(0, format!("const range {name} = {range};"));
        }
    }
    Some(lines)
}

impl Walk<'_, '_, '_> {
    /// Gives `id` this range from here on, under a name.
    fn set(&mut self, id: VarId, range: Option<String>) {
        let name = range.map(|range| {
            let stem = self.host.variable_name(id);
            let mut names = (0..).map(|repeat| format!("{stem}{}_range", "_next".repeat(repeat)));
            let name = names
                .find(|name| self.named.iter().all(|(other, own)| other != name || *own == range))
                .unwrap_or_default();
            if self.named.iter().all(|(other, _)| *other != name) {
                self.named.push((name.clone(), range));
            }
            name
        });
        self.ranges.insert(id, name);
    }

    /// The text of `expr`, if the statement does not change its value.
    fn fixed(&mut self, expr: &Expr) -> Option<String> {
        let varies =
            self.ranges.keys().any(|id| uses::mentions(expr, *id)) || uses::reaches_memory(self.host.program, expr);
        if varies { None } else { self.host.expression(expr).ok() }
    }

    fn statement(&mut self, statement: &Stmt) -> Option<()> {
        if let Some(nest) = Counted::of(statement) {
            [&nest.first, &nest.last].into_iter().try_for_each(|bound| self.uses(bound))?;
            let (low, high) = if nest.descends { (&nest.last, &nest.first) } else { (&nest.first, &nest.last) };
            let range = match self.fixed(low).zip(self.fixed(high)) {
                Some((low, high)) => Some(format!("range_of({low}, {high})")),
                None => {
                    self.range(low).zip(self.range(high)).map(|(low, high)| format!("range_between({low}, {high})"))
                }
            };
            self.set(nest.index, range);
            return self.statement(nest.body).map(|()| drop(self.ranges.insert(nest.index, None)));
        }
        statement.expressions().into_iter().try_for_each(|expr| self.uses(expr))?;
        let setting = match &statement.kind {
            StmtKind::Declare(id, Some((value, _))) if !self.settings.contains_key(id) => Some((*id, value)),
            StmtKind::Evaluate(Expr { kind: ExprKind::Assign { target, operation: None, value, .. }, .. }) => target
                .root_variable()
                .filter(|id| matches!(target.kind, ExprKind::Variable(_)) && self.settings[id] == 1)
                .map(|id| (id, &**value)),
            _ => None,
        };
        if let Some((id, value)) = setting {
            let range = self.range(value);
            self.set(id, range);
        }
        statement.children().into_iter().try_for_each(|child| self.statement(child))
    }

    fn uses(&mut self, expr: &Expr) -> Option<()> {
        let program = self.host.program;
        match (&expr.kind, flattened(expr).ok()?) {
            (ExprKind::Element(..) | ExprKind::Deref(_), (array, index))
                if key_of(program, array).as_ref() == Some(self.array) =>
            {
                let index = index.unwrap_or(Expr::integer(0, &expr.at));
                let range = self.range(&index).filter(|_| !matches!(expr.ty, Type::Array(..)))?;
                self.found.extend((!self.found.contains(&range)).then_some(range));
                self.uses(&index)
            }
            (ExprKind::Address(place), _) if place.root_variable() == Some(self.array.0) => None,
            _ if key_of(program, expr).as_ref() == Some(self.array) => None,
            (ExprKind::After(steps, value), _) => {
                steps.iter().try_for_each(|step| self.statement(step)).and_then(|()| self.uses(value))
            }
            _ => expr.operands().into_iter().try_for_each(|operand| self.uses(operand)),
        }
    }

    fn range(&mut self, expr: &Expr) -> Option<String> {
        let fixed = if expr.ty.is_integer() { self.fixed(expr) } else { None };
        let mut of =
            |name: &str, a: &Expr, b: &Expr| Some(format!("range_{name}({}, {})", self.range(a)?, self.range(b)?));
        match &expr.kind {
            _ if !expr.ty.is_integer() => None,
            _ if fixed.is_some() => fixed.map(|value| format!("range_at({value})")),
            ExprKind::Variable(id) => self.ranges.get(id)?.clone(),
            ExprKind::Convert(operand) => self.range(operand),
            ExprKind::Unary(UnaryOp::Negate, operand) => of("difference", &Expr::integer(0, &expr.at), operand),
            ExprKind::Binary(BinaryOp::Add, a, b) => of("sum", a, b),
            ExprKind::Binary(BinaryOp::Subtract, a, b) => of("difference", a, b),
            ExprKind::Binary(BinaryOp::Multiply, a, b) => of("product", a, b),
            ExprKind::Binary(BinaryOp::Divide, a, b) => of("quotient", a, b),
            ExprKind::Binary(BinaryOp::BitAnd, _, mask) => of("between", &Expr::integer(0, &expr.at), mask),
            ExprKind::Binary(BinaryOp::Remainder, _, divisor) => of(
                "between",
                &Expr::integer(0, &expr.at),
                &(**divisor).clone().binary(BinaryOp::Subtract, Expr::integer(1, &expr.at)),
            ),
            ExprKind::Call(callee, arguments) => match (&callee.kind, &arguments[..]) {
                (ExprKind::Function(name), [a, b]) if *name == library::system_function("min") => of("lesser", a, b),
                (ExprKind::Function(name), [a, b]) if *name == library::system_function("max") => of("greater", a, b),
                _ => None,
            },
            ExprKind::Select(test, then, otherwise) => {
                let arms = [self.range(then)?, self.range(otherwise)?];
                let name = match &test.kind {
                    ExprKind::Binary(BinaryOp::Compare(relation), a, b) if !["==", "!="].contains(relation) => {
                        match [self.range(a), self.range(b)] {
                            [Some(a), Some(b)] if arms.contains(&a) && arms.contains(&b) => {
                                if relation.starts_with('<') == (arms[0] == a) { "lesser" } else { "greater" }
                            }
                            _ => "union",
                        }
                    }
                    _ => "union",
                };
                Some(format!("range_{name}({})", arms.join(", ")))
            }
            ExprKind::Element(..) => {
                let (array, index) = flattened(expr).ok()?;
                key_of(self.host.program, array).filter(|key| !self.ranges.contains_key(&key.0))?;
                Some(format!(
                    "range_loaded({}, {}, {})",
                    self.host.expression(array).ok()?,
                    self.range(&index?)?,
                    expr.ty.width()?
                ))
            }
            _ => None,
        }
    }
}
