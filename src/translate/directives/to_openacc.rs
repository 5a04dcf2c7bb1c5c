//! OpenMP to OpenACC. A region that is one loop becomes `parallel loop`; any other becomes `kernels`, which keeps
//! the order of its loops as OpenMP's barriers do.

use indexmap::IndexSet;

use super::lines::Line;
use super::{Conversion, Site, refusal};
use crate::error::Result;
use crate::front::directive::syntax::{self, Clause};
use crate::ir::{Construct, Directive, Expr, ExprKind, Privacy, Stmt, StmtKind, Type, VarId, library};
use crate::translate::uses;

/// The words of a name, and clauses that change no result.
const PASSED_OVER: [&str; 22] = [
    "target",
    "teams",
    "distribute",
    "parallel",
    "for",
    "do",
    "loop",
    "simd",
    "data",
    "enter",
    "exit",
    "update",
    "shared",
    "default",
    "schedule",
    "dist_schedule",
    "nowait",
    "proc_bind",
    "simdlen",
    "aligned",
    "bind",
    "order",
];

impl Conversion<'_> {
    fn openacc_clauses(&self, line: &Line, clauses: &[Clause], name: &str) -> Result<String> {
        let mut text = name.to_owned();
        let (is_loop, is_region) = (name.contains("loop"), name.starts_with("parallel") || name == "kernels");
        for clause in clauses {
            let (modifiers, list) = syntax::modified(clause.argument.unwrap_or_default())?;
            let has = |word: &str| modifiers.iter().any(|other| other == word);
            let own = match clause.name.as_str() {
                "map" if has("always") || has("iterator") || has("mapper") => {
                    return Err(refusal("a `map` with this modifier", &line.at));
                }
                "map" if has("delete") => "finalize delete",
                "map" if has("release") => "delete",
                "map" if has("alloc") => "create",
                "map" if has("to") => "copyin",
                "map" if has("from") => "copyout",
                "map" => "copy",
                "to" => "device",
                "from" => "self",
                "is_device_ptr" => "deviceptr",
                "num_teams" if is_region => "num_gangs",
                "thread_limit" if is_region => "vector_length",
                "if" if !name.starts_with("loop") => "if",
                "collapse" | "private" if is_loop => &clause.name,
                "firstprivate" if name == "parallel loop" => "firstprivate",
                "reduction" if is_loop => {
                    text += &format!(" reduction({})", clause.argument.unwrap_or_default());
                    continue;
                }
                "num_teams" | "thread_limit" | "num_threads" | "if" | "private" | "firstprivate" | "reduction"
                | "depend" | "defaultmap" => continue,
                other if PASSED_OVER.contains(&other) => continue,
                other => return Err(refusal(&format!("the clause `{other}`"), &line.at)),
            };
            text += &format!(" {own}({list})");
        }
        Ok(text)
    }

    /// The private variables and the reductions of the directives around a loop, which `kernels` cannot hold itself.
    fn inherited(&self, around: &[&Directive], own: &Directive, statement: &Stmt) -> String {
        let is_used = |id: &VarId| {
            uses::undeclared(statement).contains(id)
                && own.private.iter().all(|(other, _)| other != id)
                && own.reductions.iter().all(|sum| sum.variable != *id)
        };
        let private = around
            .iter()
            .flat_map(|outer| &outer.private)
            .filter(|(id, privacy)| *privacy == Privacy::Plain && is_used(id));
        let sums = around.iter().flat_map(|outer| &outer.reductions).filter(|sum| is_used(&sum.variable));
        let clauses = private
            .map(|(id, _)| format!(" private({})", self.program.variable(*id).name))
            .chain(sums.map(|sum| format!(" reduction({}:{})", sum.operator, sum.text)));
        clauses.collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Clauses for the arrays that each thread declares around the loop at `site`. OpenACC has no copy that outlives a loop.
    fn own_arrays(&self, site: &Site) -> Result<String> {
        let is_team = |outer: &&&Directive| self.program.text(outer.span).to_lowercase().contains("parallel");
        let Some(team) = site.around.iter().rfind(is_team).and_then(|outer| self.sites.get(&outer.at.line)) else {
            return Ok(String::new());
        };
        let (declared, outer) = (uses::declared(team.statement), uses::undeclared(site.statement));
        let mentions = |statement: &Stmt, id: VarId| {
            let mut count = 0;
            statement.for_each_expr(&mut |expr| {
                count += usize::from(matches!(expr.kind, ExprKind::Variable(other) if other == id))
            });
            count
        };
        let written: IndexSet<VarId> =
            uses::targets(site.statement).into_iter().filter_map(Expr::root_variable).collect();
        let mut clauses = String::new();
        for id in written.into_iter().filter(|id| declared.contains(id) && outer.contains(id)) {
            let variable = self.program.variable(id);
            let (mut starts_set, mut is_allocated) = (false, false);
            let allocates = |name: &str| library::allocation(library::plain_name(name)).is_some();
            team.statement.for_each(&mut |part| match &part.kind {
                StmtKind::Declare(own, Some((value, _))) if *own == id => {
                    starts_set = true;
                    is_allocated |=
                        value.any(&|expr| matches!(&expr.kind, ExprKind::Function(name) if allocates(name)));
                }
                _ => {}
            });
            let is_scratch = !starts_set && mentions(team.statement, id) == mentions(site.statement, id);
            match variable.ty {
                Type::Array(..) if is_scratch => clauses += &format!(" private({})", variable.name),
                Type::Pointer(_) if !is_allocated => {}
                Type::Array(..) | Type::Pointer(_) => {
                    let error = refusal(
                        &format!("`{}`, which each thread keeps beyond this loop", variable.name),
                        &site.directive.at,
                    );
                    return Err(error.help("declare it inside the loop, or use a `reduction`"));
                }
                _ => {}
            }
        }
        Ok(clauses)
    }

    /// A clause for the scalars that the host's threads share, of which `parallel` would give each gang a copy.
    fn shared_scalars(&self, own: &Directive, statement: &Stmt) -> String {
        let mut listed = own.private.iter().map(|(id, _)| *id).collect::<Vec<_>>();
        listed.extend(own.reductions.iter().map(|sum| sum.variable));
        let shared = uses::shared_results(self.program, statement).into_iter().filter(|key| !listed.contains(&key.0));
        shared.map(|key| format!(" copy({})", key.1.trim_start_matches('*'))).collect()
    }

    /// Marks the functions that `statement` calls as routines.
    fn routines(&self, statement: &Stmt, found: &mut Vec<u32>) -> Result<()> {
        let mut calls = Vec::new();
        statement.for_each_expr(&mut |expr| {
            calls.extend(if let ExprKind::Function(name) = &expr.kind { Some((name, &expr.at)) } else { None })
        });
        for (name, at) in calls {
            match self.program.functions.get(name).filter(|function| function.at.file == statement.at.file) {
                None if library::plain_name(name).starts_with("omp_get_") && !name.contains("wtime") => {
                    return Err(refusal(&format!("`{}` in a region", library::plain_name(name)), at));
                }
                Some(function) => {
                    let heading = self.program.text(function.span).split('(').next().unwrap_or_default();
                    let line = if self.is_fortran {
                        function.at.line + 1
                    } else {
                        function.at.line - heading.matches('\n').count() as u32
                    };
                    if !found.contains(&line) {
                        found.push(line);
                        function.body.iter().try_for_each(|body| self.routines(body, found))?;
                    }
                }
                None => {}
            }
        }
        Ok(())
    }

    pub(super) fn in_openacc(&mut self, line: &Line, clauses: &[Clause]) -> Result<Option<String>> {
        let words: Vec<&str> = clauses.iter().map(|word| word.name.as_str()).collect();
        let Some(site) = self.site(line) else {
            return match words[..] {
                ["declare" | "begin" | "end" | "flush" | "requires", ..] if !words.contains(&"reduction") => Ok(None),
                _ => Err(refusal("this directive", &line.at)),
            };
        };
        let is_inside = site.around.iter().any(|outer| matches!(outer.construct, Construct::Compute(_)));
        let (threads, lanes) =
            site.directive.sharing.as_ref().map_or((false, false), |sharing| (sharing.threads, sharing.lanes));
        let name = match (site.directive.construct, &words[..]) {
            (Construct::Data(_), ["declare", ..]) | (Construct::Wait | Construct::Single, _) => None,
            (Construct::Data(_), [_, "data", ..]) => Some("data"),
            (Construct::Data(_), [_, "enter", ..]) => Some("enter data"),
            (Construct::Data(_), [_, "exit", ..]) => Some("exit data"),
            (Construct::Data(_), _) => Some("update"),
            (Construct::Atomic, _) => {
                let kind = words
                    .iter()
                    .find(|word| ["read", "write", "update", "capture"].contains(word))
                    .copied()
                    .unwrap_or("update");
                self.opened(clauses, Some("atomic"));
                return Ok(Some(format!("atomic {kind}")));
            }
            (Construct::Compute(_), _) if !is_inside => {
                Some(if threads || lanes { "parallel loop" } else { "kernels" })
            }
            (Construct::Compute(_) | Construct::Plain, _)
                if !words.contains(&"taskloop") && !words.contains(&"sections") =>
            {
                ((threads || lanes) && is_inside).then_some("loop independent")
            }
            _ => return Err(refusal(&format!("`{}`, which OpenACC lacks", words[0]), &line.at)),
        };
        let inherited = if name == Some("loop independent") {
            self.inherited(&site.around, site.directive, site.statement) + &self.own_arrays(site)?
        } else if name == Some("parallel loop") && words[0] != "target" {
            self.shared_scalars(site.directive, site.statement)
        } else {
            String::new()
        };
        let mut routines = Vec::new();
        if matches!(name, Some("parallel loop" | "kernels")) {
            self.routines(site.statement, &mut routines)?;
        }
        let text = name.map(|name| self.openacc_clauses(line, clauses, name)).transpose()?;
        self.added.extend(routines.into_iter().map(|line| (line, "routine seq".to_owned())));
        if !(threads || lanes) {
            self.opened(clauses, name);
        }
        Ok(text.map(|text| text + &inherited))
    }
}
