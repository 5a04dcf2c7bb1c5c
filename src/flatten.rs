//! Rewrites a model, Aspen to Aspen, into closed forms that every original tool evaluates.
//!
//! Each region becomes `iterate [runs] { execute [tasks] { ... } }`, with amounts for each task.
//! Invariant: every count is unchanged.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::aspen::vocabulary::{self as word};
use crate::aspen::{Declaration, DeclarationKind, Expr, Kernel, Model, Operator, Statement, StatementKind, Use};
use crate::error::{Error, Result};
use crate::flow::{
    self, Application, Block, Context, Demand, Evaluator, Flow, Placement, Settings, Site, Step, Symbolic,
};
use crate::sym::{Poly, merge_residues};

/// Starts the name of a param that only records the size at which a model without closed forms was flattened.
pub const FIXED: &str = "fixed_";

/// Traits that describe the loops and dependences that flattening removes.
const STRUCTURAL: [&str; 9] = [
    word::ID,
    word::AFTER,
    word::CARRIED,
    word::AT,
    word::MAY_ALIAS,
    word::INDIRECT,
    word::ADD,
    word::MULTIPLY,
    word::QUEUE,
];

/// `application` in closed forms of its parameters. Where there is none, the parameters' values go in their place.
/// With `keeps_maps`, tasks are the trips of a `map`, which the original runs serially.
pub fn flatten(application: &Application, settings: &Settings, keeps_maps: bool) -> Result<Model> {
    flattened(application, settings, Symbolic::All, keeps_maps).or_else(|_| {
        let mut model = flattened(application, settings, Symbolic::Unset, keeps_maps)?;
        // The sizes are no longer in the amounts, so changing them must not seem to work.
        let is_size = |declaration: &Declaration| matches!(&declaration.kind, DeclarationKind::Param(value, _) if *value != Expr::Name(word::REQUIRED.to_owned()));
        let valued = Application::new(model.clone())?;
 let mut values = Evaluator::new(&valued, &Settings::new(), Symbolic::Unset)?;
 for size in model.declarations.iter_mut().filter(|declaration| is_size(declaration) && !declaration.name.starts_with("tremula_")) {
 size.kind = DeclarationKind::Param((&values.value(&Expr::Name(size.name.clone()))?).into(), None);
 size.name.insert_str(0, FIXED);
 }
        model.kernels.retain(|kernel| kernel.name != word::NOTES);
        Ok(model)
    })
}

fn runs_maps_serially(application: &Application, settings: &Settings, symbolic: Symbolic) -> Result<Application> {
    if application.is_generated() && application.flag(word::FLAT).is_none() {
        Application::new(flattened(application, settings, symbolic, false)?)
    } else {
        Ok(application.clone())
    }
}

/// What an Aspen machine prices, for all values of the parameters. It runs `map` serially, so a generated model is
/// flattened first.
pub(crate) fn in_closed_form(application: &Application, settings: &Settings) -> Result<Application> {
    runs_maps_serially(application, settings, Symbolic::All)
}

/// The same, or else for the values in `settings` alone.
pub(crate) fn for_aspen_machine(application: &Application, settings: &Settings) -> Result<Application> {
    in_closed_form(application, settings).or_else(|_| runs_maps_serially(application, settings, Symbolic::Unset))
}

fn flattened(application: &Application, settings: &Settings, symbolic: Symbolic, keeps_maps: bool) -> Result<Model> {
    let flow = Evaluator::new(application, settings, symbolic)?.flow()?;
    flow.regions(application.is_generated())?;
    let mut flattener = Flattener { generated: application.is_generated(), keeps_maps, statements: Vec::new() };
    flattener.steps(&flow.steps, &Context::new(&flow.facts))?;
    let source = application.model_with(settings)?;
    let mut declarations = parameters(application, &source)?;
    if application.is_generated() && application.flag(word::FLAT).is_none() {
        declarations.insert(1, Declaration::new(word::FLAT, DeclarationKind::Param(1.into(), None)));
    }
    declarations.extend(data(&flow));
    let nothing = Statement::new(StatementKind::Execute(None, vec![Use::new(word::FLOPS, 0.into())]), None);
    let main =
        Kernel::new(word::MAIN, if flattener.statements.is_empty() { vec![nothing] } else { flattener.statements });
    let notes = source.kernels.iter().filter(|kernel| kernel.name == word::NOTES).cloned();
    Ok(Model { kernels: [main].into_iter().chain(notes).collect(), declarations, ..source })
}

/// The params of a generated model as they are; of another, those that are plain numbers, imported ones included.
fn parameters(application: &Application, source: &Model) -> Result<Vec<Declaration>> {
    let own = source.declarations.iter().filter(|declaration| matches!(declaration.kind, DeclarationKind::Param(..)));
    if application.is_generated() {
        return Ok(own.cloned().collect());
    }
    let with_values = Application::new(source.clone())?;
    let (mut symbolic, mut numeric) = (
        Evaluator::new(&with_values, &Settings::new(), Symbolic::All)?,
        Evaluator::new(&with_values, &Settings::new(), Symbolic::Unset)?,
    );
    let kept = with_values.parameter_names().filter_map(|name| {
        let itself = Expr::Name(name.to_owned());
        symbolic.value(&itself).ok()?.as_symbol().filter(|symbol| ***symbol == *name)?;
        let value = numeric
            .value(&itself)
            .ok()?
            .as_number()
            .map_or(Expr::Name(word::REQUIRED.to_owned()), |value| (&Poly::from(value)).into());
        Some(Declaration::new(name, DeclarationKind::Param(value, None)))
    });
    let mut kept: Vec<Declaration> = kept.collect();
    kept.extend(kept.is_empty().then(|| Declaration::new(word::FLAT, DeclarationKind::Param(1.into(), None))));
    Ok(kept)
}

fn data(flow: &Flow) -> impl Iterator<Item = Declaration> {
    flow.data.iter().filter_map(|data| {
        Some(Declaration::new(&data.name, DeclarationKind::Data(None, vec![data.bytes.as_ref()?.into()])))
    })
}

/// A resource, its data and its traits.
type Kind = (String, Option<String>, Vec<(String, Option<Poly>)>);

/// The work of one region or block, over all its runs.
#[derive(Default)]
struct Work {
    amounts: IndexMap<Kind, Poly>,
    /// The trips of its parallel loops, or the tasks of its blocks.
    tasks: Option<Poly>,
}

/// The loops around a block, as far as they decide its traits.
#[derive(Clone, Copy, Default)]
struct Surroundings<'a> {
    innermost: Option<&'a flow::Loop>,
    is_parallel: bool,
}

struct Flattener {
    generated: bool,
    keeps_maps: bool,
    statements: Vec<Statement>,
}

impl Flattener {
    fn steps(&mut self, steps: &[Step], context: &Context) -> Result<()> {
        for step in steps {
            let placement = Placement::of(step, self.generated).filter(|_| self.generated);
            match (step, step.site()) {
                (_, Some(site)) if placement.is_some() || matches!(step, Step::Block(_)) => {
                    let mut work = Work::default();
                    self.gather(std::slice::from_ref(step), context, Surroundings::default(), &mut work)?;
                    let marker = step.children().first().and_then(|body| flow::marker(body));
                    self.statements.extend(statement(site, marker, &context.runs()?, work, self.keeps_maps)?);
                }
                _ => context.inside(step).iter().try_for_each(|(body, inner)| self.steps(body, inner))?,
            }
        }
        Ok(())
    }

    fn gather<'a>(
        &self,
        steps: &'a [Step],
        context: &Context,
        around: Surroundings<'a>,
        work: &mut Work,
    ) -> Result<()> {
        for step in steps {
            let mut inside = around;
            match step {
                Step::Block(block) => {
                    for demand in block.demands.iter().filter(|demand| !demand.amount.is_zero()) {
                        let total = work.amounts.entry(self.kind(demand, block, around)).or_default();
                        *total = &*total + &context.sum(&(&demand.amount * &block.tasks))?;
                    }
                    if block.tasks != Poly::int(1) {
                        work.tasks = Some(context.sum(&block.tasks)?);
                    }
                }
                Step::Loop(nest) => {
                    inside = Surroundings { innermost: Some(nest), is_parallel: around.is_parallel || nest.parallel };
                    // The parallel loops of a nest, as far as nothing serial comes between them.
                    if nest.parallel && around.innermost.is_none_or(|outer| outer.parallel || !around.is_parallel) {
                        work.tasks = Some(context.in_loop(nest).runs()?);
                    }
                }
                _ => {}
            }
            context.inside(step).iter().try_for_each(|(body, inner)| self.gather(body, inner, inside, work))?;
        }
        Ok(())
    }

    fn kind(&self, demand: &Demand, block: &Block, around: Surroundings) -> Kind {
        let is_kept = |(name, argument): &&(String, Option<Poly>)| {
            let is_structural = self.generated && STRUCTURAL.contains(&name.as_str());
            !is_structural
                && argument.as_ref().is_none_or(|argument| !argument.any_symbol(&mut |symbol| symbol.contains('#')))
        };
        let mut traits: Vec<_> = demand.traits.iter().filter(is_kept).cloned().collect();
        let mut add = |name: &str, argument: Option<Poly>| traits.push((name.to_owned(), argument));
        if let Some(nest) = around.innermost.filter(|_| self.generated) {
            let stride = demand
                .argument(word::AT)
                .zip(nest.index.as_ref())
                .and_then(|(position, index)| position.linear_in(index))
                .map(|(stride, _)| stride);
            match stride {
                _ if demand.resource == word::FLOPS && !demand.has(word::SIMD) => {
                    let mut carries = false;
                    flow::for_each_step(
                        &nest.body,
                        &mut |step| carries |= matches!(step, Step::Block(block) if block.demands.iter().any(|demand| demand.has(word::CARRIED))),
                    );
                    let marks = [(word::SIMD, around.is_parallel || !carries), (word::FUSED, is_fused(demand, block))];
                    marks.into_iter().filter(|(_, applies)| *applies).for_each(|(name, _)| add(name, None));
                }
                _ if demand.has(word::INDIRECT) && stride.as_ref().is_none_or(Poly::is_zero) => add(word::RANDOM, None),
                Some(stride)
                    if stride.as_i64().is_none_or(|stride| stride.abs() > 1)
                        && !stride.any_symbol(&mut |symbol| symbol.contains('#')) =>
                {
                    add(word::STRIDE, Some(stride))
                }
                _ => {}
            }
        }
        (demand.resource.clone(), demand.data.clone(), traits)
    }
}

/// Whether it is one of a multiplication and the addition that takes its result.
fn is_fused(demand: &Demand, block: &Block) -> bool {
    let products: HashMap<_, _> = block
        .demands
        .iter()
        .filter(|other| other.has(word::MULTIPLY))
        .filter_map(|product| Some((product.argument(word::ID)?, product)))
        .collect();
    let mut pairs = block
        .demands
        .iter()
        .filter(|sum| sum.has(word::ADD))
        .filter_map(|sum| Some((sum, *sum.arguments(word::AFTER).find_map(|id| products.get(id))?)));
    pairs.any(|(sum, product)| std::ptr::eq(sum, demand) || std::ptr::eq(product, demand))
}

fn statement(
    site: &Site,
    marker: Option<&Demand>,
    runs: &Poly,
    work: Work,
    keeps_maps: bool,
) -> Result<Option<Statement>> {
    if work.amounts.values().all(Poly::is_zero) {
        return Ok(None);
    } else if work.amounts.values().chain([runs]).any(|amount| amount.is_larger_than(10_000)) {
        return Err(Error::new("this region's closed form is too long to write").at(&site.at));
    }
    // A divisor is never 0, and the amounts above it are 0 whenever it would be.
    let divisor = |count: &Poly| match count.as_number() {
        Some(number) if number.is_positive() => count.clone(),
        _ => count.greatest(&Poly::int(1)),
    };
    let ratio = |total: &Poly, parts: &Poly| match merge_residues(total).divide_exactly(parts) {
        Some(exact) => Expr::from(&exact),
        None => Expr::binary(Operator::Divide, (&merge_residues(total)).into(), parts.into()),
    };
    let (runs, all_tasks) = (divisor(runs), divisor(work.tasks.as_ref().unwrap_or(runs)));
    let uses = work.amounts.iter().filter(|(_, total)| !total.is_zero()).map(|((resource, data, traits), total)| {
        let usage = Use { data: data.clone(), ..Use::new(resource, ratio(total, &all_tasks)) };
        traits.iter().fold(usage, |usage, (name, argument)| usage.with(name, argument.as_ref().map(Expr::from)))
    });
    let tasks = Some(ratio(&all_tasks, &runs)).filter(|_| all_tasks != runs);
    let mut result = Statement::new(
        StatementKind::Execute(tasks.clone().filter(|_| !keeps_maps), uses.collect()),
        site.label.clone(),
    );
    if let Some(trips) = tasks.filter(|_| keeps_maps) {
        result = Statement::new(StatementKind::Loop { parallel: true, index: None, trips, body: vec![result] }, None);
    }
    if let Some(marker) = marker {
        let marks = marker
            .traits
            .iter()
            .filter(|(_, argument)| argument.is_none())
            .fold(Use::new(word::FLOPS, 0.into()), |marks, (name, _)| marks.with(name, None));
        let body = vec![Statement::new(StatementKind::Execute(None, vec![marks]), None), result];
        result = Statement::new(StatementKind::Group { parallel: false, body }, site.label.clone());
    }
    let repeated = |once: Statement| {
        Statement::new(
            StatementKind::Loop { parallel: false, index: None, trips: (&runs).into(), body: vec![once] },
            None,
        )
    };
    Ok(Some(if runs == Poly::int(1) { result } else { repeated(result) }))
}
