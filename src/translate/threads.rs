//! Rewrites OpenACC and `target` regions as OpenMP for the host, as the CPU model takes them to run:
//! the outermost parallel loop of a nest on the threads, and an innermost one on the vector lanes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{Edits, uses};
use crate::error::{Error, Result};
use crate::extract::Extraction;
use crate::extract::skeleton::{self, Loop, Node, Role};
use crate::flow::Placement;
use crate::ir::{
    Api, Compute, Construct, Directive, ExprKind, Language, Privacy, Program, Span, Stmt, StmtKind, Type, VarId,
};

/// Every statement of the program by its text; of those that share one, the outermost.
pub fn statements_by_span(program: &Program) -> HashMap<Span, &Stmt> {
    let mut found = HashMap::new();
    for body in program.bodies() {
        body.for_each(&mut |statement| {
            found.entry(statement.span).or_insert(statement);
        });
    }
    found
}

fn directive_lines(program: &Program) -> impl Iterator<Item = Span> {
    program.units.iter().enumerate().flat_map(|(unit, source)| {
        source.directive_lines.iter().map(move |line| Span { unit, start: line.start, end: line.end })
    })
}

/// The edits that leave the program without any directive.
pub fn to_sequential(program: &Program) -> Edits {
    let mut edits = Edits::default();
    directive_lines(program).for_each(|line| edits.replace(line, "\n"));
    edits
}

/// The edits that leave it with OpenMP for the host alone.
pub fn to_host_openmp(extraction: &Extraction) -> Result<Edits> {
    let program = extraction.program;
    let mut edits = Edits::default();
    let is_for_host = |line: &Span| {
        let words: Vec<&str> = program
            .text(*line)
            .split(|character: char| !character.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(5)
            .collect();
        words.iter().take(2).any(|word| word.eq_ignore_ascii_case("omp"))
            && !words.iter().any(|word| matches!(word.to_lowercase().as_str(), "target" | "requires"))
    };
    directive_lines(program).filter(|line| !is_for_host(line)).for_each(|line| edits.replace(line, "\n"));
    program
        .bodies()
        .for_each(|body| strip_device_code(program, body, &mut Vec::new(), &mut HashMap::new(), &mut edits));
    for (span, directive) in plans(extraction)? {
        match program.units[span.unit].language {
            Language::Fortran => {
                edits.surround(span, format!("\n!$omp {}\n", directive.replacen("parallel for", "parallel do", 1)), "")
            }
            _ => edits.surround(span, format!("\n#pragma omp {directive}\n"), ""),
        }
    }
    Ok(edits)
}

/// The OpenMP directive for each loop that gets one, by its text.
pub(super) type Plans = BTreeMap<Span, String>;

/// Those of the loops in device regions.
pub(super) fn plans(extraction: &Extraction) -> Result<Plans> {
    let (program, mut governing) = (extraction.program, HashMap::new());
    program
        .bodies()
        .for_each(|body| strip_device_code(program, body, &mut Vec::new(), &mut governing, &mut Edits::default()));
    let mut planner = Planner { program, statements: statements_by_span(program), governing, plans: BTreeMap::new() };
    let mut failure = Ok(());
    skeleton::for_each(&extraction.run.nodes, &mut |node| {
        if node.as_region().is_some_and(|region| region.placement == Placement::Device) && failure.is_ok() {
            failure = planner.nodes(node.children()[0], false);
        }
    });
    let is_governable =
        |span: &Span| program.units[span.unit].language != Language::Fortran || is_do_loop(program.text(*span));
    failure.map(|()| {
        planner
            .plans
            .into_iter()
            .filter_map(|(span, plan)| Some((span, plan.filter(|_| is_governable(&span))?)))
            .collect()
    })
}

/// Drops the directives of device regions but for atomics, and notes which govern each loop.
fn strip_device_code<'a>(
    program: &Program,
    statement: &'a Stmt,
    around: &mut Vec<&'a Directive>,
    governing: &mut HashMap<Span, Vec<&'a Directive>>,
    edits: &mut Edits,
) {
    let depth = around.len();
    match &statement.kind {
        StmtKind::Directed(directive, _) => {
            around.push(directive);
            let on_device = directive.api == Api::OpenAcc
                || around
                    .iter()
                    .any(|outer| matches!(outer.construct, Construct::Compute(kind) if kind != Compute::Threads));
            match directive.construct {
                Construct::Atomic => edits.replace(
                    directive.span,
                    program.text(directive.span).replacen("acc", "omp", usize::from(directive.api == Api::OpenAcc)),
                ),
                Construct::Critical => {}
                _ if on_device => edits.replace(directive.span, "\n"),
                _ => {}
            }
        }
        StmtKind::Loop(_) => drop(governing.insert(statement.span, around.clone())),
        _ => {}
    }
    statement.children().into_iter().for_each(|child| strip_device_code(program, child, around, governing, edits));
    around.truncate(depth);
}

struct Planner<'a> {
    program: &'a Program,
    statements: HashMap<Span, &'a Stmt>,
    /// The directives around each loop, outermost first.
    governing: HashMap<Span, Vec<&'a Directive>>,
    /// The directive for each loop; none for a loop that some call must run serially.
    plans: BTreeMap<Span, Option<String>>,
}

impl Planner<'_> {
    fn nodes(&mut self, nodes: &[Node], is_shared: bool) -> Result<()> {
        for node in nodes {
            let Node::Loop(nest) = node else {
                node.children().into_iter().try_for_each(|body| self.nodes(body, is_shared))?;
                continue;
            };
            let shares = nest.sharing.is_parallel() && !is_shared;
            let covered = if shares { collapsible(nest) } else { vec![&**nest] };
            let plan = self.directive(&covered, shares)?;
            let known = self.plans.entry(nest.span).or_insert(plan.clone());
            *known = plan.filter(|_| known.is_some());
            self.nodes(&covered[covered.len() - 1].body, is_shared || shares)?;
        }
        Ok(())
    }

    /// The directive for `loops`, which are nested and shared out as one.
    fn directive(&self, loops: &[&Loop], shares: bool) -> Result<Option<String>> {
        let nest = loops[0];
        let Some(statement) = self.statements.get(&nest.span).filter(|statement| is_counted(statement)) else {
            return Ok(None);
        };
        let mut named = HashSet::new();
        statement.for_each_expr(&mut |expr| {
            named.extend(if let ExprKind::Variable(id) = expr.kind { Some(id) } else { None })
        });
        let is_outer = |id: &VarId| {
            let declared = self.program.variable(*id).span;
            named.contains(id)
                && !(declared.unit == nest.span.unit && (nest.span.start..nest.span.end).contains(&declared.start))
        };
        let mut within = Vec::new();
        statement.for_each(&mut |inner| {
            within.extend(if let StmtKind::Directed(directive, _) = &inner.kind { Some(&**directive) } else { None })
        });
        let around = self.governing.get(&nest.span).map_or(&[][..], Vec::as_slice);
        let own = around.iter().rev().take(if shares { usize::MAX } else { 1 }).copied();

        let mut clauses: BTreeMap<VarId, String> = BTreeMap::new();
        let name = |id: VarId| &self.program.variable(id).name;
        let atomic = uses::updated_atomically(self.program, statement);
        let copies_scalars = around.iter().any(|outer| outer.construct == Construct::Compute(Compute::Kernels));
        let roles: BTreeSet<(VarId, u8, &str)> = nest
            .scalars
            .iter()
            .filter_map(|(id, role)| match role {
                Role::Counter => None,
                _ if atomic.iter().any(|key| key.0 == *id) => None,
                Role::Private if uses::is_only_written(self.program, statement, &(*id, name(*id).clone())) => None,
                Role::Private if copies_scalars && uses::wants_last_value(self.program, statement, *id) => {
                    Some((*id, 3, ""))
                }
                Role::Private => Some((*id, 0, "")),
                Role::Reduction(operator) => Some((*id, 1, *operator)),
                Role::Carried => Some((*id, 2, "")),
            })
            .collect();
        for (id, rank, operator) in roles {
            clauses.insert(
                id,
                [
                    format!("private({})", name(id)),
                    format!("reduction({operator}:{})", name(id)),
                    format!("firstprivate({})", name(id)),
                    format!("lastprivate({})", name(id)),
                ][usize::from(rank)]
                .clone(),
            );
        }
        for directive in own.clone().chain(within.iter().copied()).filter(|_| shares) {
            for (id, privacy) in directive.private.iter().filter(|(id, _)| is_outer(id)) {
                if matches!(self.program.variable(*id).ty, Type::Pointer(_))
                    && directive.api == Api::OpenAcc
                    && self.program.text(directive.span).contains(&format!("{}[", name(*id)))
                {
                    let error =
                        Error::new(format!("cannot translate a private section of the pointer `{}`", name(*id)))
                            .at(&directive.at);
                    return Err(error.help("declare it as an array inside the loop"));
                }
                let kind = if *privacy == Privacy::Last {
                    "lastprivate"
                } else if directive.sharing.is_none() || *privacy == Privacy::First {
                    "firstprivate"
                } else {
                    "private"
                };
                clauses.insert(*id, format!("{kind}({})", name(*id)));
            }
        }
        for reduction in own.flat_map(|directive| &directive.reductions) {
            clauses.insert(reduction.variable, format!("reduction({}:{})", reduction.operator, reduction.text));
        }
        let counters: Vec<VarId> = loops
            .iter()
            .flat_map(|nest| &nest.scalars)
            .filter(|(_, role)| *role == Role::Counter)
            .map(|(id, _)| *id)
            .collect();
        clauses.retain(|id, _| !self.program.variable(*id).is_hidden && is_outer(id) && !counters.contains(id));

        let uses_lanes = nest.sharing.lanes
            && !statement.children().iter().any(|child| child.has_loop())
            && within.is_empty()
            && !super::device::accumulates(self.program, statement)
            && !clauses.values().any(|clause| clause.starts_with("first"));
        let construct = match (shares, uses_lanes) {
            (true, true) => "parallel for simd",
            (true, false) => "parallel for",
            (false, true) => "simd",
            (false, false) => return Ok(None),
        };
        let collapse = (loops.len() > 1).then(|| format!("collapse({})", loops.len()));
        let schedule = (shares && nest.sharing.on_demand).then(|| "schedule(dynamic)".to_owned());
        Ok(Some(
            [construct.to_owned()]
                .into_iter()
                .chain(collapse)
                .chain(schedule)
                .chain(clauses.into_values())
                .collect::<Vec<_>>()
                .join(" "),
        ))
    }
}

/// Whether Fortran text is a loop that OpenMP can govern, as array syntax and `do concurrent` are not.
fn is_do_loop(text: &str) -> bool {
    let heading = text.lines().next().unwrap_or_default().to_lowercase();
    heading.split([' ', ':']).any(|word| word == "do") && !heading.contains("concurrent")
}

/// Whether a loop has the form that OpenMP requires.
fn is_counted(statement: &Stmt) -> bool {
    let StmtKind::Loop(nest) = &statement.kind else { return false };
    nest.start.is_some()
        && nest.step.as_ref().is_some_and(|step| matches!(step.kind, ExprKind::Assign { .. }))
        && nest
            .test
            .as_ref()
            .is_some_and(|test| matches!(test.kind, ExprKind::Binary(crate::ir::BinaryOp::Compare(_), ..)))
}

/// `nest` and the loops collapsed with it, as far as they are rectangular. An innermost loop is left for the lanes.
fn collapsible(nest: &Loop) -> Vec<&Loop> {
    let mut loops = vec![nest];
    while let [Node::Loop(inner)] = loops[loops.len() - 1].body.as_slice()
        && loops.len() < nest.sharing.collapse
        && skeleton::has_loop(&inner.body)
        && !loops.iter().any(|outer| inner.trips.mentions(&outer.index))
    {
        loops.push(inner);
    }
    loops
}
