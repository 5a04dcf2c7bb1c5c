//! Refuses what the IR does not hold, and what a translation would therefore leave out.

use crate::error::{Error, Result};
use crate::ir::{Api, Directive, ExprKind, Program, Stmt, library};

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

fn bodies(program: &Program) -> impl Iterator<Item = &Stmt> {
    program.functions.values().filter_map(|function| function.body.as_ref().ok())
}

/// Fails at the first call of such a routine of one of `apis`.
pub(super) fn check_calls(program: &Program, apis: &[Api]) -> Result<()> {
    let prefixes: Vec<&str> =
        apis.iter().map(|api| if *api == Api::OpenAcc { "acc_" } else { "omp_target_" }).collect();
    let mut found = Ok(());
    for body in bodies(program) {
        body.for_each_expr(&mut |expr| {
            let ExprKind::Function(linked) = &expr.kind else { return };
            let name = library::plain_name(linked);
            let is_library = program.functions.get(linked).is_none_or(|own| own.at.file.ends_with("openacc.h"));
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
