//! What a statement reads and writes.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use crate::ir::{Construct, Directive, Expr, ExprKind, Language, Program, Stmt, StmtKind, Type, VarId};

/// A variable, or a chain of its fields, as C writes it.
pub(super) type Key = (VarId, String);

/// The key of `expr`, if it is a variable or a chain of fields. Fortran's scalar dummies are reached through an address.
pub(super) fn key_of(program: &Program, expr: &Expr) -> Option<Key> {
    let root = expr.root_variable()?;
    let is_fortran = || program.units.iter().any(|unit| unit.language == Language::Fortran);
    match &expr.kind {
        ExprKind::Deref(pointer) if is_fortran() => Some((root, format!("*{}", program.designator(pointer)?))),
        _ => Some((root, program.designator(expr)?)),
    }
}

/// Whether it writes the scalar `key` and never reads it, as with a flag.
pub(super) fn is_only_written(program: &Program, statement: &Stmt, key: &Key) -> bool {
    let is_it = |expr: &Expr| usize::from(key_of(program, expr).as_ref() == Some(key));
    let (mut mentions, mut writes) = (0, 0);
    statement.for_each_expr(&mut |expr| match &expr.kind {
        ExprKind::Assign { target, operation: None, .. } => writes += is_it(target),
        _ => mentions += is_it(expr),
    });
    writes > 0 && mentions == writes
}

/// The variables that it names and does not declare.
pub(super) fn undeclared(statement: &Stmt) -> IndexSet<VarId> {
    let mut named = IndexSet::new();
    statement
        .for_each_expr(&mut |expr| named.extend(if let ExprKind::Variable(id) = expr.kind { Some(id) } else { None }));
    let declared = declared(statement);
    named.retain(|id| !declared.contains(id));
    named
}

pub(super) fn declared(statement: &Stmt) -> HashSet<VarId> {
    let mut found = HashSet::new();
    let mut note = |inner: &Stmt| found.extend(if let StmtKind::Declare(id, _) = inner.kind { Some(id) } else { None });
    statement.for_each(&mut note);
    statement.for_each_expr(&mut |expr| {
        if let ExprKind::After(steps, _) = &expr.kind {
            steps.iter().for_each(|step| step.for_each(&mut note));
        }
    });
    found
}

/// The places that it assigns or passes by address.
pub(super) fn targets(statement: &Stmt) -> Vec<&Expr> {
    let mut found = Vec::new();
    statement.for_each_expr(&mut |expr| {
        if let ExprKind::Assign { target, .. } | ExprKind::Address(target) = &expr.kind {
            found.push(&**target);
        }
    });
    found
}

/// The scalars from outside it among those.
pub(super) fn written<'s>(program: &Program, statement: &'s Stmt) -> IndexMap<Key, &'s Expr> {
    let declared = declared(statement);
    let scalars = targets(statement).into_iter().filter(|place| !matches!(place.ty, Type::Array(..)));
    scalars
        .filter_map(|place| Some((key_of(program, place).filter(|key| !declared.contains(&key.0))?, place)))
        .collect()
}

/// Whether `expr` reaches into an array, or calls a routine that may.
pub(super) fn reaches_memory(program: &Program, expr: &Expr) -> bool {
    expr.any(&|inner| match &inner.kind {
        ExprKind::Element(..) => true,
        ExprKind::Deref(_) => key_of(program, inner).is_none() && !matches!(inner.ty, Type::Record(_)),
        ExprKind::Function(name) => program.functions.contains_key(name),
        _ => false,
    })
}

pub(super) fn mentions(expr: &Expr, id: VarId) -> bool {
    expr.any(&|inner| matches!(inner.kind, ExprKind::Variable(other) if other == id))
}

/// Whether `statement` sets `id` before anything can read it; `None` if it does not name it.
pub(super) fn sets_first(statement: &Stmt, id: VarId) -> Option<bool> {
    let is_named = |part: &Stmt| undeclared(part).contains(&id);
    match &statement.kind {
        StmtKind::Evaluate(Expr { kind: ExprKind::Assign { target, operation: None, value, .. }, .. }) if matches!(target.kind, ExprKind::Variable(other) if other == id) => {
            Some(!mentions(value, id))
        }
        StmtKind::Loop(nest) if nest.start.as_ref().is_some_and(is_named) => sets_first(nest.start.as_ref()?, id),
        _ if statement.expressions().into_iter().any(|expr| mentions(expr, id)) => Some(false),
        StmtKind::If(..) | StmtKind::Switch(..) => is_named(statement).then_some(false),
        _ => statement.children().into_iter().find_map(|child| sets_first(child, id)),
    }
}

/// The directives on it and inside it.
pub(super) fn directives(statement: &Stmt) -> Vec<&Directive> {
    let mut found = Vec::new();
    statement.for_each(&mut |inner| {
        found.extend(if let StmtKind::Directed(directive, _) = &inner.kind { Some(&**directive) } else { None })
    });
    found
}

/// The scalars that it updates under `atomic`, without those that only capture a value.
pub(super) fn updated_atomically(program: &Program, statement: &Stmt) -> Vec<Key> {
    let mut found = Vec::new();
    statement.for_each(&mut |inner| match &inner.kind {
        StmtKind::Directed(directive, Some(body)) if directive.construct == Construct::Atomic => {
            let mut read = Vec::new();
            body.for_each_expr(&mut |expr| match &expr.kind {
                ExprKind::Assign { target, operation: Some(_), .. } => read.extend([key_of(program, target)]),
                _ => read.push(key_of(program, expr)),
            });
            let is_capture = |key: &Key| {
                targets(body).len() > 1 && read.iter().filter(|other| other.as_ref() == Some(key)).count() == 1
            };
            found.extend(written(program, body).into_keys().filter(|key| !is_capture(key)));
        }
        _ => {}
    });
    found
}

/// The scalars from outside it that its threads write together: flags, and what is updated atomically.
pub(super) fn shared_results(program: &Program, statement: &Stmt) -> Vec<Key> {
    let atomic = updated_atomically(program, statement);
    let is_result = |key: &Key| atomic.contains(key) || is_only_written(program, statement, key);
    written(program, statement).into_keys().filter(|key| !program.variable(key.0).is_hidden && is_result(key)).collect()
}

/// Whether `id` is a temporary of the loop `statement` that its function reads next after that loop.
pub(super) fn wants_last_value(program: &Program, statement: &Stmt, id: VarId) -> bool {
    let (span, variable) = (statement.span, program.variable(id));
    if variable.is_hidden || is_only_written(program, statement, &(id, variable.name.clone())) {
        return false;
    }
    let mut next = None;
    for body in program.bodies() {
        if body.any(&|inner| inner.span == span) {
            body.for_each(&mut |later| {
                let is_next = next.is_none() && later.span.start >= span.end;
                if is_next && later.expressions().into_iter().any(|expr| mentions(expr, id)) {
                    next = sets_first(later, id);
                }
            });
        }
    }
    next == Some(false)
}

/// Whether it has a `break` or a `continue` of a loop around it.
pub(super) fn jumps_out(statement: &Stmt) -> bool {
    match statement.kind {
        StmtKind::Break | StmtKind::Continue => true,
        StmtKind::Loop(_) => false,
        StmtKind::Switch(..) => statement.any(&|inner| matches!(inner.kind, StmtKind::Continue)),
        _ => statement.children().into_iter().any(jumps_out),
    }
}
