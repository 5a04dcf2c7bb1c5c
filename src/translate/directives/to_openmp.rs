//! OpenACC to OpenMP. Each outermost parallel loop becomes one combined construct. Queued work runs in order.

use super::lines::Line;
use super::{Conversion, Site, refusal};
use crate::error::Result;
use crate::front::directive::syntax::{self, Clause};
use crate::ir::{Construct, Stmt};
use crate::translate::threads::Plans;
use crate::translate::uses;

/// Clauses that the directives of the loops say anew, or that change no result.
const PASSED_OVER: [&str; 25] = [
    "parallel",
    "kernels",
    "serial",
    "loop",
    "data",
    "enter",
    "exit",
    "update",
    "gang",
    "worker",
    "vector",
    "seq",
    "auto",
    "independent",
    "collapse",
    "tile",
    "private",
    "firstprivate",
    "reduction",
    "async",
    "wait",
    "default",
    "num_workers",
    "if_present",
    "host_data",
];

impl Conversion<'_> {
    /// The data and launch clauses of a directive in OpenMP: those for a region, and those for a launch.
    fn openmp_clauses(&self, line: &Line, clauses: &[Clause]) -> Result<(Vec<String>, Vec<String>)> {
        let (mut data, mut launch) = (Vec::new(), Vec::new());
        let (is_update, is_exit) = (clauses[0].name == "update", clauses[0].name == "exit");
        let (inputs, outputs) = (items_of(clauses, "copyin")?, items_of(clauses, "copyout")?);
        // OpenMP names an item once.
        let both: Vec<&str> = inputs.into_iter().filter(|item| outputs.contains(item)).collect();
        if !both.is_empty() {
            data.push(format!("map(tofrom: {})", self.sections(&both.join(", "), self.site(line))?));
        }
        for clause in clauses.iter().take_while(|clause| clause.name != "device_type") {
            let list = syntax::modified(clause.argument.unwrap_or_default())?.1;
            let mapped = |kind: &str| {
                let others: Vec<&str> = syntax::items(list)?.into_iter().filter(|item| !both.contains(item)).collect();
                self.sections(&others.join(", "), self.site(line)).map(|items| format!("{kind}{items})"))
            };
            let name =
                clause.name.trim_start_matches("present_or_").replace("pcopy", "copy").replace("pcreate", "create");
            match name.as_str() {
                "copy" => data.push(mapped("map(tofrom: ")?),
                "copyin" => data.push(mapped("map(to: ")?),
                "copyout" => data.push(mapped("map(from: ")?),
                "create" | "present" | "no_create" => data.push(mapped("map(alloc: ")?),
                "delete" => data.push(mapped(if clauses.iter().any(|other| other.name == "finalize") {
                    "map(delete: "
                } else {
                    "map(release: "
                })?),
                "device" if is_update => data.push(mapped("to(")?),
                "self" | "host" if is_update => data.push(mapped("from(")?),
                "use_device" => data.push(format!("use_device_ptr({list})")),
                "if" => data.push(format!("if({list})")),
                "deviceptr" => launch.push(format!("is_device_ptr({list})")),
                "num_gangs" => launch.push(format!("num_teams({})", syntax::items(list)?.join(" * "))),
                "vector_length" => launch.push(format!("thread_limit({list})")),
                "finalize" if is_exit && clauses.iter().all(|other| other.name != "copyout") => {}
                other if PASSED_OVER.contains(&other) => {}
                other => return Err(refusal(&format!("the clause `{other}`"), &line.at)),
            }
        }
        data.retain(|clause| !clause.ends_with(": )"));
        launch.dedup_by(|later, first| later.split('(').next() == first.split('(').next());
        Ok((data, launch))
    }

    pub(super) fn in_openmp(
        &mut self,
        line: &Line,
        clauses: &[Clause],
        plans: &Plans,
        offloads: bool,
    ) -> Result<Option<String>> {
        let joined = |name: &str, clauses: &[String]| {
            [name.to_owned()].iter().chain(clauses).cloned().collect::<Vec<_>>().join(" ")
        };
        let name = match clauses.first().map_or("", |first| first.name.as_str()) {
            "parallel" | "kernels" | "serial" => return self.region(line, clauses, plans, offloads),
            "atomic" => {
                self.opened(clauses, Some("atomic"));
                return Ok(Some(line.text.clone()));
            }
            "loop" | "cache" | "wait" | "init" | "shutdown" | "set" => return Ok(None),
            "routine" => return Ok((self.is_fortran && offloads).then(|| "declare target".to_owned())),
            _ if !offloads => return Ok(None),
            "data" | "host_data" => "target data",
            "enter" => "target enter data",
            "exit" => "target exit data",
            "update" => "target update",
            other => return Err(refusal(&format!("`{other}`"), &line.at).help("use a `data` region, or `enter data`")),
        };
        let (data, _) = self.openmp_clauses(line, clauses)?;
        let moves = data.iter().any(|clause| !clause.starts_with("if("));
        self.opened(clauses, moves.then_some(name));
        Ok(moves.then(|| joined(name, &data)))
    }

    fn region(&mut self, line: &Line, clauses: &[Clause], plans: &Plans, offloads: bool) -> Result<Option<String>> {
        let Some(Site { statement, directive, around }) =
            self.site(line).filter(|site| matches!(site.directive.construct, Construct::Compute(_)))
        else {
            return Err(refusal("a region that these -D options leave out", &line.at)
                .help("translate with the macros that keep it"));
        };
        let (program, (mut data, launch)) = (self.program, self.openmp_clauses(line, clauses)?);
        // OpenACC copies an array parameter that has no clause, and OpenMP does not.
        for variable in uses::undeclared(statement)
            .into_iter()
            .filter(|id| directive.mappings.iter().all(|mapping| mapping.data.root_variable() != Some(*id)))
            .map(|id| program.variable(id))
        {
            if let Some(length) = variable.declared_length.as_ref().filter(|_| !self.is_fortran) {
                let way = if variable.is_constant { "to" } else { "tofrom" };
                data.push(format!(
                    "map({way}: {}[0:{}])",
                    variable.name,
                    crate::translate::device::host_text(program, length)?
                ));
            }
        }
        let is_shared = |part: &Stmt| plans.get(&part.span).is_some_and(|plan| plan.starts_with("parallel"));
        let has_serial_work = is_serial_work(program, statement, &is_shared);
        let is_one_loop = is_shared(statement.bare());
        let mut added = Vec::new();
        statement.for_each(&mut |part| {
            let Some(plan) = plans.get(&part.span).filter(|_| matches!(part.kind, crate::ir::StmtKind::Loop(_))) else {
                return;
            };
            let plan = if self.is_fortran { plan.replacen("parallel for", "parallel do", 1) } else { plan.clone() };
            // OpenMP gives a region its own copy of any scalar that no clause of its own names.
            let lists = |clause: &str, name: &str| {
                clause.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name)
            };
            let mapped = around.iter().chain([directive]).flat_map(|outer| &outer.mappings);
            let resident = mapped
                .filter(|mapping| mapping.data.ty.width().is_some())
                .filter_map(|mapping| uses::key_of(program, &mapping.data));
            let resident = resident.filter(|key| uses::undeclared(part).contains(&key.0));
            let scalars: indexmap::IndexSet<String> = uses::shared_results(program, part)
                .into_iter()
                .chain(resident)
                .map(|key| key.1.trim_start_matches('*').to_owned())
                .collect();
            let is_listed = |name: &str| {
                plan.split(' ').any(|clause| clause.contains('(') && !clause.starts_with("last") && lists(clause, name))
                    || (is_one_loop
                        && directive
                            .mappings
                            .iter()
                            .any(|own| own.data.root_variable().is_some_and(|id| program.variable(id).name == name)))
            };
            let flags: Vec<String> =
                scalars.iter().filter(|name| !is_listed(name)).map(|name| format!("map(tofrom: {name})")).collect();
            let own = data
                .iter()
                .filter(|clause| is_one_loop || clause.starts_with("if("))
                .chain(&launch)
                .cloned()
                .chain(flags);
            let is_launched = offloads && !has_serial_work && is_shared(part);
            added.push((
                part.at.line,
                if is_launched {
                    own.fold(format!("target teams distribute {plan}"), |text, clause| format!("{text} {clause}"))
                } else {
                    plan
                },
            ));
        });
        let results = uses::written(program, statement).into_keys().filter(|key| {
            !program.variable(key.0).is_hidden
                && uses::sets_first(statement, key.0) != Some(true)
                && directive.mappings.iter().all(|mapping| mapping.data.root_variable() != Some(key.0))
        });
        let name = match () {
            _ if !offloads || is_one_loop => None,
            _ if has_serial_work => {
                data.extend(results.map(|key| format!("map(tofrom: {})", key.1.trim_start_matches('*'))));
                Some("target")
            }
            _ => data.iter().any(|clause| clause.starts_with("map")).then_some("target data"),
        };
        if name.is_some() && self.is_fortran && clauses.get(1).is_some_and(|word| word.name == "loop") {
            return Err(refusal("a combined construct whose loop stays serial", &line.at)
                .help("give the region and its loop a directive each"));
        }
        self.added.extend(added);
        self.opened(clauses, name);
        Ok(name.map(|name| data.iter().fold(name.to_owned(), |text, clause| format!("{text} {clause}"))))
    }
}

/// Whether `statement` reaches an array outside its shared loops.
fn is_serial_work(program: &crate::ir::Program, statement: &Stmt, is_shared: &dyn Fn(&Stmt) -> bool) -> bool {
    !(is_shared(statement) && matches!(statement.kind, crate::ir::StmtKind::Loop(_)))
        && (statement.expressions().into_iter().any(|expr| uses::reaches_memory(program, expr))
            || statement.children().into_iter().any(|child| is_serial_work(program, child, is_shared)))
}

/// The items of the clauses whose names end in `name`.
fn items_of<'c>(clauses: &[Clause<'c>], name: &str) -> Result<Vec<&'c str>> {
    let lists = clauses.iter().filter(|clause| clause.name.ends_with(name)).filter_map(|clause| clause.argument);
    Ok(lists.map(|list| syntax::items(syntax::modified(list)?.1)).collect::<Result<Vec<_>>>()?.concat())
}
