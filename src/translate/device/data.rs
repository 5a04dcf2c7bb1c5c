//! Prints what the host does for data clauses, and for the arrays that have none.

use super::extent;
use super::printer::{Input, Printer, element_count, refusal};
use crate::error::Result;
use crate::ir::{BinaryOp, Expr, ExprKind, Mapping, Program, Stmt, Type};
use crate::translate::uses;
use crate::translate::uses::{Key, key_of};

/// The flat length of a whole array, where its declaration gives one.
fn declared_count(program: &Program, data: &Expr) -> Option<Expr> {
    match (&data.kind, &data.ty) {
        (_, Type::Array(..)) => element_count(&data.ty, &data.at).ok()?,
        (ExprKind::Variable(id), Type::Pointer(row)) => element_count(
            &Type::Array(row.clone(), Some(program.variable(*id).declared_length.clone()?.into())),
            &data.at,
        )
        .ok()?,
        (ExprKind::Field(record, id, 0), _) => {
            let bound =
                |position: usize| (**record).clone().wrap(Type::LONG, |record| ExprKind::Field(record, *id, position));
            let extents = (0..program.records[id.0].rank()?).map(|axis| {
                bound(2 + 2 * axis)
                    .binary(BinaryOp::Subtract, bound(1 + 2 * axis))
                    .binary(BinaryOp::Add, Expr::integer(1, &data.at))
            });
            extents.reduce(|a, b| a.binary(BinaryOp::Multiply, b))
        }
        _ => None,
    }
}

fn flags(switches: &[(bool, &str)]) -> String {
    let set: Vec<String> =
        switches.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| format!("OFFLOAD_{name}")).collect();
    if set.is_empty() { "0".to_owned() } else { set.join(" | ") }
}

/// Whether `statement` may change what `array` holds: by assigning to it, or through a pointer that it takes from it.
fn may_write(program: &Program, array: &Key, statement: &Stmt) -> bool {
    let mut found = uses::targets(statement).iter().any(|place| place.root_variable() == Some(array.0));
    let is_taken = |expr: &Expr| expr.ty.target().is_some() && expr.root_variable() == Some(array.0);
    statement.for_each(&mut |inner| {
        found |= matches!(&inner.kind, crate::ir::StmtKind::Declare(_, Some((value, _))) if is_taken(value))
    });
    statement.for_each_expr(&mut |expr| match &expr.kind {
        ExprKind::Assign { value, .. } => found |= is_taken(value),
        ExprKind::Call(callee, arguments) => {
            let is_routine = matches!(&callee.kind, ExprKind::Function(name) if program.functions.contains_key(name));
            found |= arguments.iter().any(is_taken) || (is_routine && !uses::undeclared(statement).contains(&array.0));
        }
        _ => {}
    });
    found && !program.variable(array.0).is_constant
}

impl Printer<'_, '_> {
    /// Calls `function` of the runtime for one item of a data clause. Scalars stay on the host, and go with each launch.
    pub fn clause(&mut self, function: &str, mapping: &Mapping, finalizes: bool) -> Result<()> {
        let Mapping { data, section, .. } = mapping;
        let Some(row) = data.ty.target() else { return Ok(()) };
        if matches!(row.element(), Type::Pointer(_)) || key_of(self.program, data).is_none() {
            return Err(refusal("an array of pointers", &data.at));
        }
        // A section is contiguous, so it reaches from its first element to its last.
        let (mut first, mut last, mut inner) = (Vec::new(), Some(Vec::new()), &data.ty);
        let whole = declared_count(self.program, data);
        for (start, length) in section {
            let Some(target) = inner.target() else { break };
            let scaled = |count: Expr| {
                Ok(element_count(target, &data.at)?
                    .into_iter()
                    .fold(count.converted(&Type::LONG), |count, row| count.binary(BinaryOp::Multiply, row)))
            };
            let start = start.clone().filter(|start| start.constant(&|_| None) != Some(0));
            let is_outermost = std::ptr::eq(inner, &data.ty);
            first.extend(start.clone().map(scaled).transpose()? as Option<Expr>);
            match length {
                Some(length) if is_outermost => last = Some(vec![scaled(length.clone())?]),
                // A shorter inner section leaves out the end of the last row.
                Some(length) if start.is_some() || element_count(inner, &data.at)?.is_some() => {
                    let unused = element_count(inner, &data.at)?
                        .map(|row| scaled(length.clone()).map(|used: Expr| used.binary(BinaryOp::Subtract, row)))
                        .transpose()?;
                    last.iter_mut().for_each(|terms| terms.extend(unused.clone()));
                }
                None if is_outermost => last = None,
                _ => {}
            }
            inner = target;
        }
        let sum = |terms: Vec<Expr>| terms.into_iter().reduce(|a, b| a.binary(BinaryOp::Add, b));
        let first = sum(first);
        let count =
            last.and_then(sum).or(whole
                .map(|whole| first.iter().fold(whole, |whole, first| whole.binary(BinaryOp::Subtract, first.clone()))));
        let name = self.expression(data)?;
        let bytes = match count {
            Some(count) => format!("{} * sizeof *{name}", self.atom(&count)?),
            None if function == "map" => return Ok(()),
            None => format!("offload_present_bytes({name})"),
        };
        let start =
            first.map_or(Ok(name.clone()), |first| self.atom(&first).map(|first| format!("{name} + {first}")))?;
        let comes_back = mapping.from_device
            || (mapping.is_present && data.root_variable().is_some_and(|id| !self.program.variable(id).is_constant));
        let switches = [
            (mapping.to_device, "TO"),
            (comes_back, "FROM"),
            (mapping.always, "ALWAYS"),
            (mapping.is_present, "PRESENT"),
            (finalizes, "FINALIZE"),
        ];
        self.line(format!("offload_{function}({name}, {start}, {bytes}, {});", flags(&switches)));
        Ok(())
    }

    /// Puts an array that `statement` uses on the device, unless it is there. `is_promised` if a clause says that it is.
    pub fn map_if_absent(&mut self, array: &Input, statement: &Stmt, is_promised: bool) -> Result<()> {
        let Some(key) = key_of(self.program, &array.expr) else { return Ok(()) };
        let flags =
            flags(&[(true, "TO"), (may_write(self.program, &key, statement), "FROM"), (is_promised, "PRESENT")]);
        let name = self.expression(&array.expr)?;
        let lines = match declared_count(self.program, &array.expr) {
            Some(count) => {
                Some(vec![format!("offload_map({name}, {name}, {} * sizeof *{name}, {flags});", self.atom(&count)?)])
            }
            None => extent::subscripts(self, &key, statement).map(|lines| {
                [lines, vec![format!("offload_map_range({name}, used, sizeof *{name}, {flags});")]].concat()
            }),
        };
        if let Some(lines) = lines {
            self.line(format!("if (!offload_is_present({name})) {{"));
            lines.into_iter().for_each(|line| self.line(line));
            self.line("}");
        }
        Ok(())
    }
}
