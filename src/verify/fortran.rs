//! Adds timers and result records to a whole Fortran program, as calls of `runtime.c`.

use std::collections::BTreeSet;

use super::build::Harness;
use super::instrument::{regions, with_directives};
use super::roles::{Stranded, indexed_by_thread, label};
use crate::ir::{Expr, ExprKind, Language, Program, Stmt, StmtKind, Type};
use crate::translate::{Edits, statements_by_span};

/// The call that records the variable which `target` is an element of, if its size can be asked for.
fn array_record(program: &Program, region: usize, target: &Expr, stranded: &Stranded) -> Option<String> {
    let ExprKind::Element(data, _) = &target.kind else { return None };
    let variable = program.variable(data.root_variable()?);
    let is_whole = match &data.kind {
        ExprKind::Field(record, id, _) => {
            !matches!(record.kind, ExprKind::Field(..) | ExprKind::Element(..))
                && program.records[id.0].fields[0].name == variable.name
        }
        _ => matches!(variable.ty, Type::Array(_, Some(_))) || variable.declared_length.is_some(),
    };
    let (name, is_stranded) = (&variable.name, stranded.holds(program, target));
    record(region, name, &format!("size({name}, kind=8)"), &target.ty, is_stranded).filter(|_| is_whole)
}

fn record(region: usize, name: &str, count: &str, ty: &Type, is_stranded: bool) -> Option<String> {
    let kind = match ty {
        Type::Real(bytes @ (4 | 8)) => i32::from(*bytes),
        Type::Integer(bytes @ ..=8, _) => -i32::from(*bytes),
        _ => return None,
    };
    Some(format!("call tremula_record({region}, {name}, {count}, {kind}, '{}')\n", label(name, is_stranded)))
}

/// The calls that record the arrays that a region assigns and the sums that it gathers.
fn results(program: &Program, region: usize, statement: &Stmt, stranded: &Stranded) -> String {
    let (mut own, mut calls) = (indexed_by_thread(statement), BTreeSet::new());
    statement.for_each(&mut |inner| {
        if let StmtKind::Directed(directive, _) = &inner.kind {
            own.extend(directive.private.iter().map(|(id, _)| *id));
            let sums = directive
                .reductions
                .iter()
                .filter(|_| std::ptr::eq(inner, statement))
                .map(|sum| program.variable(sum.variable));
            calls.extend(sums.filter_map(|sum| record(region, &sum.name, "1_8", &sum.ty, false)));
        }
    });
    statement.for_each_expr(&mut |expr| match &expr.kind {
        ExprKind::Assign { target, .. } if target.root_variable().is_some_and(|id| !own.contains(&id)) => {
            calls.extend(array_record(program, region, target, stranded))
        }
        _ => {}
    });
    calls.into_iter().collect()
}

pub(super) fn add_probes(harness: &Harness, edits: &mut Edits) {
    let program = harness.extraction.program;
    let (statements, stranded) = (statements_by_span(program), Stranded::new(&harness.extraction.run));
    for (timer, (span, _, placement)) in (1..).zip(regions(harness.extraction)) {
        let unit = &program.units[span.unit];
        // Nothing fits between a label or a one-line `if` and its statement.
        if unit.language != Language::Fortran || !unit.text[..span.start].trim_end_matches(' ').ends_with(['\n', ';']) {
            continue;
        }
        let recorded = statements
            .get(&span)
            .filter(|_| placement.is_parallel())
            .map(|statement| results(program, timer, statement, &stranded))
            .unwrap_or_default();
        let span = if placement.is_parallel() { span } else { with_directives(program, span, "!$omp simd") };
        edits.surround(
            span,
            format!("\ncall tremula_prepare({timer})\n{recorded}call tremula_open({timer})\n"),
            format!("\ncall tremula_close({timer})\n{recorded}"),
        );
    }
}
