//! Refuses what the IR does not hold, and what a translation would therefore leave out.

use super::device::host_text;
use super::uses;
use crate::error::{Error, Result};
use crate::ir::{Api, Directive, Expr, ExprKind, Loop, Program, Stmt, StmtKind, VarId, library};

/// What the library routines that reach a device's data or queues have in their names.
const DEVICE_ROUTINES: [&str; 15] = [
    "copy",
    "create",
    "delete",
    "update",
    "memcpy",
    "alloc",
    "free",
    "map_data",
    "ptr",
    "attach",
    "detach",
    "wait",
    "async",
    "is_present",
    "stream",
];

/// Fails at the first call of such a routine of one of `apis`.
pub(crate) fn check_calls(program: &Program, apis: &[Api]) -> Result<()> {
    let prefixes: Vec<&str> =
        apis.iter().map(|api| if *api == Api::OpenAcc { "acc_" } else { "omp_target_" }).collect();
    let mut found = Ok(());
    for body in program.bodies() {
        body.for_each_expr(&mut |expr| {
            let ExprKind::Function(linked) = &expr.kind else { return };
            let name = library::plain_name(linked);
            let is_library = linked != library::IMPLIED_CREATE
                && program.functions.get(linked).is_none_or(|own| own.at.file.ends_with("openacc.h"));
            let action = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).filter(|_| is_library);
            if found.is_ok() && action.is_some_and(|action| DEVICE_ROUTINES.iter().any(|word| action.contains(word))) {
                found = Err(Error::new(format!("cannot translate a call of `{name}`"))
                    .at(&expr.at)
                    .help("use the directive that does the same"));
            }
        });
    }
    found
}

/// Fails at the first of `directives` with a word that kernels cannot honour.
pub(super) fn check_words(program: &Program, directives: &[&Directive]) -> Result<()> {
    for directive in directives {
        let text: String = program.text(directive.span).to_lowercase().replace(" (", "(").replace("( ", "(");
        let words =
            [("linear(", "linear"), ("(inscan", "inscan"), ("ordered(", "ordered"), ("use_device", "use_device")];
        if let Some((_, word)) = words.iter().find(|(written, _)| text.contains(written)) {
            return Err(Error::new(format!("cannot translate `{word}`"))
                .at(&directive.at)
                .help("rewrite it, or take the directive off its region"));
        }
    }
    Ok(())
}

/// Fortran reads all of an array expression or a `forall` before it assigns any of it, and the loop that stands for it
/// does not. Fails if that may matter in `nest`, and `applies` holds for its counter.
pub(super) fn check_overlap(program: &Program, nest: &Loop, applies: &dyn Fn(VarId) -> bool) -> Result<()> {
    let Some(index) = nest.step.as_ref().and_then(Expr::root_variable).filter(|id| applies(*id)) else { return Ok(()) };
    let moving_subscripts = |mut place: &Expr| {
        let mut found = Vec::new();
        while let ExprKind::Element(base, subscript) = &place.kind {
            found.push(host_text(program, subscript).ok().filter(|_| uses::mentions(subscript, index)));
            place = base;
        }
        found
    };
    for target in uses::targets(&nest.body).into_iter().filter(|target| uses::mentions(target, index)) {
        let mut overlaps = false;
        nest.body.for_each_expr(&mut |expr| {
            overlaps |= matches!(expr.kind, ExprKind::Element(..))
                && expr.ty.width().is_some()
                && expr.root_variable() == target.root_variable()
                && moving_subscripts(expr) != moving_subscripts(target)
        });
        if overlaps {
            return Err(Error::new("cannot translate an array assignment that may read what it overwrites")
                .at(&target.at)
                .help("write it as a loop, or go through another array"));
        }
    }
    Ok(())
}

/// The same for each `forall` in `statement`.
pub(super) fn check_foralls(program: &Program, statement: &Stmt) -> Result<()> {
    if let StmtKind::Loop(nest) = &statement.kind {
        check_overlap(program, nest, &|_| program.text(statement.span).to_lowercase().starts_with("forall"))?;
    }
    statement.children().into_iter().try_for_each(|child| check_foralls(program, child))
}
