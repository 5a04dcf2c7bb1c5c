//! Writes the user's source with what analysis found added as `#pragma aspen` directives.
//!
//! Each outermost loop or parallel region gets its mean cost per run in closed form; the rest of the work goes on
//! the entry. Invariant: a model made from the directives alone has the same counts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use crate::aspen::vocabulary::{self as word};
use crate::aspen::{Expr, Operator};
use crate::error::{Error, Location, Result};
use crate::extract::Extraction;
use crate::extract::skeleton::{self, Node};
use crate::flow::{Application, Block, Context, Demand, Evaluator, Placement, Settings, Step, Symbolic, Tally, add_to};
use crate::ir::Span;
use crate::sym::{Poly, merge_residues};

/// A clause, and what follows the amount in its entry.
type Entry = (String, String);

/// The cost of one statement over all its runs, and how many those are.
#[derive(Default)]
struct Statement {
    amounts: Tally<Entry>,
    runs: Poly,
    /// The trips of its outermost parallel loop, over all its runs.
    tasks: Poly,
}

struct Annotator<'a> {
    /// The lines of each source, by the name that labels give it.
    lines: HashMap<Location, Vec<&'a str>>,
    /// Lines on which several separate loops start.
    crowded: BTreeSet<Location>,
    statements: BTreeMap<Location, Statement>,
    rest: Tally<Entry>,
}

/// Each source file with its directives added.
pub fn annotated_sources(extraction: &Extraction, settings: &Settings) -> Result<Vec<(PathBuf, String)>> {
    let units = &extraction.program.units;
    if let Some(unit) = units.iter().find(|unit| unit.language == crate::ir::Language::Fortran) {
        return Err(Error::new("mode 1 writes `#pragma` lines, which Fortran lacks")
            .at(&Location::of_file(&unit.path))
            .help("save the model instead, without --mode"));
    }
    let texts = units.iter().map(|unit| crate::files::read_text(&unit.path)).collect::<Result<Vec<_>>>()?;
    let lines = units
        .iter()
        .zip(&texts)
        .map(|(unit, text)| (Location::of_file(&unit.path).brief(), text.lines().collect()))
        .collect();
    let mut annotator =
        Annotator { lines, crowded: crowded_lines(extraction), statements: BTreeMap::new(), rest: Tally::new() };
    let application = Application::new(extraction.model.clone())?;
    let mut gather = |symbolic: Symbolic| {
        (annotator.statements, annotator.rest) = Default::default();
        let flow = Evaluator::new(&application, settings, symbolic)?.flow()?;
        annotator.steps(&flow.steps, &Context::new(&flow.facts))
    };
    // Without a closed form, the amounts are those of the present sizes.
    gather(Symbolic::All).or_else(|_| gather(Symbolic::Unset))?;

    let open: Vec<(String, crate::flow::OpenKind)> =
        application.notes().into_iter().filter_map(|note| note.open).collect();
    let mut added: BTreeMap<Location, Vec<String>> = BTreeMap::new();
    if annotator.rest.values().any(|amount| !amount.is_zero()) {
        let start = extraction.run.model_region.as_ref().map_or(extraction.run.entry.at.clone(), |region| Location {
            line: region.at.line + 1,
            ..region.at.clone()
        });
        if !annotator.lines.contains_key(&Location { line: 0, ..start.brief() }) {
            return Err(Error::new("the entry is in a header, which is not annotated")
                .at(&start)
                .help("give the header as the input"));
        }
        added.entry(start.brief()).or_default().push(control(
            "",
            &Statement { amounts: annotator.rest.clone(), runs: Poly::int(1), tasks: Poly::ZERO },
            &open,
        ));
    }
    for (at, statement) in &annotator.statements {
        added.entry(annotator.above_loop_directives(at)).or_default().push(control(" execute", statement, &open));
    }
    let declared = open.iter().map(|(name, kind)| {
        format!(
            "#pragma aspen declare param(aspen_{name}:{})",
            if *kind == crate::flow::OpenKind::Odds { "0.5" } else { "1" }
        )
    });
    added.entry(Location::new(Location::of_file(&units[0].path).brief().file, 1)).or_default().splice(0..0, declared);
    let annotate = |(unit, text): (&crate::ir::Unit, &String)| {
        let file = Location::of_file(&unit.path).brief().file;
        let with_directives = (1..).zip(text.split_inclusive('\n')).map(|(number, line)| {
            let (indent, ending) = (
                &line[..line.len() - line.trim_start_matches([' ', '\t']).len()],
                if line.ends_with("\r\n") { "\r\n" } else { "\n" },
            );
            added
                .get(&Location::new(file.clone(), number))
                .into_iter()
                .flatten()
                .map(|directive| format!("{indent}{directive}{ending}"))
                .collect::<String>()
                + line
        });
        (unit.path.clone(), with_directives.collect())
    };
    Ok(units.iter().zip(&texts).map(annotate).collect())
}

fn crowded_lines(extraction: &Extraction) -> BTreeSet<Location> {
    let mut first: HashMap<Location, Span> = HashMap::new();
    let mut crowded = BTreeSet::new();
    skeleton::for_each(&extraction.run.nodes, &mut |node| {
        if let Node::Loop(nest) = node {
            let outer = first.entry(nest.at.brief()).or_insert(nest.span);
            crowded.extend((nest.span.start < outer.start || nest.span.end > outer.end).then(|| nest.at.brief()));
        }
    });
    crowded
}

/// What a block demands, for a directive; with `only_inferred`, without what directives already state.
fn entries(block: &Block, only_inferred: bool) -> Result<Vec<(Entry, Poly)>> {
    let entry = |demand: &Demand| {
        let is_inferred = demand.has(word::AT)
            || demand
                .traits
                .get(1)
                .is_some_and(|(name, _)| demand.resource == word::FLOPS && name != word::SIMD && name != word::FUSED);
        let detail = match (demand.resource.as_str(), &demand.data) {
            (word::INTRACOMM, _) => return None,
            (word::FLOPS, _) => demand.traits.first().map(|(precision, _)| format!(":traits({precision})")),
            (resource, data) => data.as_ref().map(|name| {
                format!(":{}({})", if resource == word::LOADS { "from" } else { "to" }, word::source_name(name))
            }),
        };
        (is_inferred || !only_inferred)
            .then(|| ((demand.resource.clone(), detail.unwrap_or_default()), &demand.amount * &block.tasks))
    };
    Ok(block.demands.iter().filter(|demand| !demand.amount.is_zero()).filter_map(entry).collect())
}

impl Annotator<'_> {
    fn line(&self, at: &Location) -> Option<&str> {
        Some(self.lines.get(&Location { line: 0, ..at.clone() })?.get(at.line.checked_sub(1)? as usize)?.trim())
    }

    /// Whether a directive on the line before would govern just the statement at `at`.
    fn starts_its_line(&self, at: &Location) -> bool {
        let first_word = self.line(at).and_then(|line| {
            line.trim_start_matches(['#', ' ']).split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()
        });
        matches!(first_word, Some("for" | "while" | "do" | "pragma")) && !self.crowded.contains(at)
    }

    fn above_loop_directives(&self, at: &Location) -> Location {
        let governs = |line: &str| {
            line.starts_with('#')
                && ["aspen control", "omp simd", "omp for", "acc loop", "GCC", "ivdep", "unroll"]
                    .iter()
                    .any(|kind| line.contains(kind))
        };
        let above = (1..at.line)
            .rev()
            .take_while(|line| self.line(&Location { line: *line, ..at.clone() }).is_some_and(governs))
            .last();
        Location { line: above.unwrap_or(at.line), ..at.clone() }
    }

    fn steps(&mut self, steps: &[Step], context: &Context) -> Result<()> {
        for step in steps {
            let is_statement = match Placement::of(step, true) {
                Some(placement) => placement.is_parallel(),
                None => matches!(step, Step::Loop(_)) && !holds_region(step),
            };
            match (step, step.site().filter(|site| is_statement && self.starts_its_line(&site.at))) {
                (_, Some(site)) => {
                    let statement = self.statements.entry(site.at.clone()).or_default();
                    add_to(
                        &mut statement.amounts,
                        context.tally(std::slice::from_ref(step), &mut |block| entries(block, false))?,
                    );
                    statement.runs = &statement.runs + &context.runs()?;
                    statement.tasks = &statement.tasks + &parallel_trips(step, context)?;
                }
                _ if is_statement || matches!(step, Step::Block(_)) => add_to(
                    &mut self.rest,
                    context.tally(std::slice::from_ref(step), &mut |block| entries(block, true))?,
                ),
                _ => context.inside(step).iter().try_for_each(|(body, inner)| self.steps(body, inner))?,
            }
        }
        Ok(())
    }
}

/// The trips of the parallel loops with which a region starts.
fn parallel_trips(step: &Step, context: &Context) -> Result<Poly> {
    let inner = step
        .children()
        .into_iter()
        .flatten()
        .find_map(|inner| if let Step::Loop(nest) = inner { nest.parallel.then_some((inner, nest)) } else { None });
    match (inner, step) {
        (Some((inner, nest)), _) => parallel_trips(inner, &context.in_loop(nest)),
        (None, Step::Loop(nest)) if nest.parallel => context.runs(),
        _ => Ok(Poly::ZERO),
    }
}

fn holds_region(step: &Step) -> bool {
    step.children().into_iter().flatten().any(|inner| Placement::of(inner, true).is_some() || holds_region(inner))
}

fn control(kind: &str, statement: &Statement, open: &[(String, crate::flow::OpenKind)]) -> String {
    // A prefix keeps a parameter apart from a variable of the same name in another function.
    let renamed = |poly: &Poly| {
        merge_residues(poly).bind(&mut |name| {
            let prefix = if open.iter().any(|(open, _)| **open == **name) { "aspen_" } else { "aspen_param_" };
            Some(Poly::symbol(&format!("{prefix}{}", word::source_name(name)).into()))
        })
    };
    // A divisor is only 0 where its dividend is, and a mean number of runs can be far below 1.
    let mean = |total: &Poly, parts: &Poly| {
        in_c(match total.divide_exactly(parts) {
            Some(each) => Expr::from(&renamed(&each)),
            None => Expr::binary(
                Operator::Divide,
                (&renamed(total)).into(),
                (&renamed(&parts.greatest(&crate::sym::Number::from(10).pow(-15).into()))).into(),
            ),
        })
    };
    let mut clauses: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for ((clause, detail), total) in statement.amounts.iter().filter(|(_, total)| !total.is_zero()) {
        clauses.entry(clause).or_default().push(format!(
            "{}{detail}",
            mean(total, if statement.tasks.is_zero() { &statement.runs } else { &statement.tasks })
        ));
    }
    clauses.extend(
        (!statement.tasks.is_zero())
            .then(|| ("parallelism", vec![mean(&statement.tasks, &statement.runs).to_string()])),
    );
    format!(
        "#pragma aspen control{kind}{}",
        clauses.iter().map(|(clause, entries)| format!(" {clause}({})", entries.join(", "))).collect::<String>()
    )
}

/// C has no `^`.
fn in_c(expr: Expr) -> Expr {
    match expr {
        Expr::Binary(Operator::Raise, base, exponent) => {
            Expr::Call("pow".to_owned(), vec![in_c(*base), in_c(*exponent)])
        }
        Expr::Binary(operator, left, right) => Expr::binary(operator, in_c(*left), in_c(*right)),
        Expr::Negate(operand) => Expr::Negate(Box::new(in_c(*operand))),
        Expr::Call(name, arguments) => Expr::Call(name, arguments.into_iter().map(in_c).collect()),
        other => other,
    }
}
