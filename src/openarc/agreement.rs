//! Refuses a program whose directives could decide differently while its data is on the device.

use crate::error::{Error, Location, Result};
use crate::ir::{Compute, Construct, DataAction, Expr, ExprKind, Function, Program, Stmt, StmtKind, Storage};

/// Where `body` has directives of which `test` holds.
fn directives(body: &Stmt, test: fn(Construct) -> bool) -> Vec<&Location> {
    let mut found = Vec::new();
    body.for_each(&mut |statement| match &statement.kind {
        StmtKind::Directed(directive, _) if test(directive.construct) => found.push(&directive.at),
        _ => {}
    });
    found
}

fn decides(construct: Construct) -> bool {
    matches!(construct, Construct::Data(_) | Construct::Compute(_)) && construct != Construct::Compute(Compute::Threads)
}

fn keeps_data(construct: Construct) -> bool {
    matches!(construct, Construct::Data(_))
}

fn outlives_its_function(construct: Construct) -> bool {
    keeps_data(construct) && construct != Construct::Data(DataAction::Around)
}

/// Whether `expr` is the size itself, by value or by reference.
fn is_size(program: &Program, expr: &Expr, size: &str) -> bool {
    match &expr.kind {
        ExprKind::Convert(inner) | ExprKind::Address(inner) | ExprKind::Deref(inner) => is_size(program, inner, size),
        ExprKind::Variable(id) => program.variable(*id).name.eq_ignore_ascii_case(size),
        ExprKind::Size(name) => name.eq_ignore_ascii_case(size),
        _ => false,
    }
}

/// Whether `function`, or one that it calls and that is not among those `seen`, has a directive that decides.
fn reaches_directive<'p>(program: &'p Program, function: &'p Function, seen: &mut Vec<&'p str>) -> bool {
    let Ok(body) = &function.body else { return false };
    let mut is_reached = !directives(body, decides).is_empty();
    body.for_each_expr(&mut |expr| match &expr.kind {
        ExprKind::Function(name) if !is_reached && !seen.contains(&name.as_str()) => {
            seen.push(name);
            is_reached = program.functions.get(name).is_some_and(|callee| reaches_directive(program, callee, seen));
        }
        _ => {}
    });
    is_reached
}

/// Fails where `size` may take another value between two directives that share data.
pub(super) fn check(program: &Program, size: &str) -> Result<()> {
    let bodies: Vec<(&Function, &Stmt)> = program.definitions().collect();
    let holders: Vec<&(&Function, &Stmt)> =
        bodies.iter().filter(|(_, body)| !directives(body, keeps_data).is_empty()).collect();
    let is_lasting = holders.iter().any(|(_, body)| !directives(body, outlives_its_function).is_empty());
    let differs_in = |callee: &Function, arguments: &[Expr]| {
        let is_held_around = is_lasting || holders.iter().any(|(holder, _)| holder.span != callee.span);
        let is_named = |name: &str| name.eq_ignore_ascii_case(size);
        let mut passed = callee.parameters.iter().zip(arguments);
        let has_its_own = callee.body.as_ref().is_ok_and(|body| {
            let is_local = |id| program.variable(id).storage == Storage::Local && is_named(&program.variable(id).name);
            !directives(body, decides).is_empty()
                && body.any(&|statement| matches!(statement.kind, StmtKind::Declare(id, _) if is_local(id)))
        });
        is_held_around
            && reaches_directive(program, callee, &mut Vec::new())
            && (has_its_own
                || passed.any(|(id, value)| is_named(&program.variable(*id).name) && !is_size(program, value, size)))
    };
    let mut change = None;
    for (_, body) in &bodies {
        let first = directives(body, keeps_data).first().map(|at| at.line);
        let is_between = |at: &Location| first.is_some_and(|first| first <= at.line);
        body.for_each_expr(&mut |expr| {
            let is_change = match &expr.kind {
                ExprKind::Assign { target, .. } => is_size(program, target, size) && is_between(&expr.at),
                ExprKind::Call(callee, arguments) => matches!(&callee.kind, ExprKind::Function(name)
                    if program.functions.get(name).is_some_and(|callee| differs_in(callee, arguments))),
                _ => false,
            };
            change = change.or(is_change.then_some(&expr.at));
        });
    }
    change.map_or(Ok(()), |at| {
        Err(Error::new(format!("`{size}` may take another value here, while data is on the device"))
            .at(at)
            .help("all directives must decide alike; keep the deciding size in a variable that does not change"))
    })
}
