//! The static call graph of a program.

use std::collections::BTreeSet;

use crate::ir::{ExprKind, library};
use crate::project::Sources;

/// Which function calls which, in Graphviz's language.
pub fn call_graph(sources: &Sources) -> String {
    let mut lines = Vec::new();
    for function in sources.program().functions.values() {
        let mut callees = BTreeSet::new();
        if let Ok(body) = &function.body {
            body.for_each_expr(&mut |expr| {
                callees.extend(if let ExprKind::Function(name) = &expr.kind {
                    Some(library::plain_name(name))
                } else {
                    None
                })
            });
        }
        lines.push(format!("  {:?};\n", function.name));
        lines.extend(callees.into_iter().map(|callee| format!("  {:?} -> {callee:?};\n", function.name)));
    }
    format!("digraph calls {{\n{}}}\n", lines.concat())
}
