//! Follows a model's statements from its entry kernel, binding arguments and indices.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::definitions::look_up;
use super::evaluate::Local;
use super::{Block, Call, Data, Demand, Evaluator, Flow, Loop, Site, Step};
use crate::aspen::{DeclarationKind, Expr, Formal, Statement, StatementKind, Use, vocabulary};
use crate::error::{Error, Location, Result};
use crate::sym::{Atom, Cond, Function, Number, Poly, Symbol};

/// How many statements may be resolved; a kernel counts once for each set of arguments.
const MOST_STATEMENTS: usize = 2_000_000;
/// How deep kernels may call each other.
const DEEPEST_CALL: usize = 500;
/// A loop whose body draws random numbers is averaged over at most this many of its trips.
const MOST_SAMPLED_TRIPS: usize = 1_000;
/// No size doubles more often than this, and the stages of one loop may have this many statements.
const MOST_STAGES: i64 = 64;
const MOST_STAGED_STATEMENTS: usize = 20_000;

impl Evaluator<'_> {
    /// Resolves the entry kernel. A model without `main` runs each kernel that takes no arguments and that none calls.
    pub fn flow(&mut self) -> Result<Flow> {
        self.partial_flow()?.whole()
    }

    /// As [`Self::flow`], with a step for each trip of a loop that doubles or halves a parallel loop inside it.
    /// Such trips are too unlike to be timed as their mean.
    pub(crate) fn flow_in_stages(&mut self) -> Result<Flow> {
        self.resolve(self.application.is_generated().then(Vec::new))?.whole()
    }

    /// As [`Self::flow`], but an amount without a value is listed as a fault instead of failing.
    pub fn partial_flow(&mut self) -> Result<Flow> {
        self.resolve(None)
    }

    fn resolve(&mut self, exponents: Option<Vec<Symbol>>) -> Result<Flow> {
        let application = self.application;
        let mut resolver = Resolver {
            evaluator: self,
            calls: HashMap::new(),
            stack: Vec::new(),
            statements: 0,
            indices: 0,
            sampling: false,
            exponents,
            faults: Vec::new(),
        };
        let steps = if application.kernels.contains_key(application.entry()) {
            vec![resolver.call(application.entry(), &[]).map_err(|error| error.at(&application.model().source.0))?]
        } else {
            let plain = application.model().kernels.iter().filter(|kernel| kernel.formals.is_empty());
            let mut calls = plain
                .map(|kernel| Ok((kernel.name.as_str(), resolver.call(&kernel.name, &[])?)))
                .collect::<Result<Vec<_>>>()?;
            let mut called = Vec::new();
            for body in calls.iter().flat_map(|(_, step)| step.children()) {
                super::for_each_step(body, &mut |step| {
                    if let Step::Call(call) = step {
                        called.push(call.kernel.clone());
                    }
                });
            }
            calls.retain(|(name, _)| !called.iter().any(|other| other == name));
            calls.into_iter().map(|(_, step)| step).collect()
        };
        let (faults, mut data) = (resolver.faults, Vec::new());
        for (name, definition) in &application.data {
            let DeclarationKind::Data(shape, factors) = &definition.item.kind else { continue };
            self.namespace = &definition.namespace;
            let factors = self.values(factors).ok();
            let element = factors.as_ref().and_then(|factors| factors.last()).filter(|_| shape.is_some());
            data.push(Data {
                name: name.clone(),
                element_bytes: element.cloned().unwrap_or_else(|| Poly::int(1)),
                bytes: factors.map(|factors| factors.into_iter().fold(Poly::int(1), |a, b| a * b)),
            });
        }
        self.namespace = "";
        let flow = Flow { steps, data, faults, facts: self.facts(), is_condensed: false };
        if application.is_generated() { flow.condensed() } else { Ok(flow) }
    }
}

/// A kernel and the locals that it can see.
type CallKey<'a> = (&'a str, Vec<(String, Local)>);

struct Resolver<'a, 'b> {
    evaluator: &'b mut Evaluator<'a>,
    calls: HashMap<CallKey<'a>, Arc<Call>>,
    stack: Vec<&'a str>,
    statements: usize,
    /// How many loop indices are in scope.
    indices: usize,
    /// Whether an enclosing loop is being resolved again for fresh random numbers.
    sampling: bool,
    /// If stages are wanted, the indices that have been seen in an exponent of a parallel loop's trips.
    exponents: Option<Vec<Symbol>>,
    faults: Vec<(String, Error)>,
}

/// Adds the symbols of `poly` that stand in an exponent to `found`.
fn find_exponents(poly: &Poly, is_exponent: bool, found: &mut Vec<Symbol>) {
    for atom in poly.atoms() {
        match atom {
            Atom::Symbol(symbol) if is_exponent && !found.contains(symbol) => found.push(symbol.clone()),
            Atom::Apply(function, parts) => parts.iter().enumerate().for_each(|(place, part)| {
                find_exponents(part, is_exponent || (*function == Function::Power && place == 1), found)
            }),
            _ => {}
        }
    }
}

impl<'a> Resolver<'a, '_> {
    fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Step> {
        let application = self.evaluator.application;
        let (full_name, scoped) = look_up(&application.kernels, self.evaluator.namespace, name)
            .ok_or_else(|| Error::unknown("kernel", name, application.kernel_names()))?;
        let kernel = &scoped.item;
        if let Some(start) = self.stack.iter().position(|other| other == full_name) {
            let message = format!("kernel `{name}` calls itself: {} -> {name}", self.stack[start..].join(" -> "));
            return Err(Error::new(message).help("Aspen has no recursion; write the repetition with `iterate`"));
        } else if self.stack.len() >= DEEPEST_CALL {
            return Err(Error::new(format!("kernels call each other more than {DEEPEST_CALL} deep")));
        } else if arguments.len() != kernel.formals.len() {
            return Err(Error::new(format!(
                "kernel `{name}` takes {} arguments, but it is given {}",
                kernel.formals.len(),
                arguments.len()
            )));
        }
        let mut bound = Vec::new();
        for (formal, argument) in kernel.formals.iter().zip(arguments) {
            bound.push(match (formal, argument) {
                (Formal::Param(name), _) => (name.clone(), Local::Value(self.evaluator.value(argument)?)),
                (Formal::Data(name), _) => (name.clone(), Local::Data(self.data_name(&argument.to_string()))),
            });
        }
        // The kernels of a generated model read no local of their callers.
        let hidden = if application.is_generated() { std::mem::take(&mut self.evaluator.locals) } else { Vec::new() };
        let outer_locals = self.evaluator.locals.len();
        self.evaluator.locals.extend(bound);
        let key = (full_name.as_str(), self.evaluator.locals.clone());
        let call = match self.calls.get(&key) {
            Some(call) => call.clone(),
            None => {
                let draws = self.evaluator.dice.draws;
                let is_closed = !key
                    .1
                    .iter()
                    .any(|(_, local)| matches!(local, Local::Value(value) if value.any_symbol(&mut is_index)));
                let outer_namespace = std::mem::replace(&mut self.evaluator.namespace, &scoped.namespace);
                self.stack.push(full_name);
                self.local_parameters(&kernel.declarations)?;
                let body = self.steps(&kernel.body)?;
                self.stack.pop();
                self.evaluator.namespace = outer_namespace;
                let call = Arc::new(Call { kernel: full_name.clone(), at: kernel.source.0.clone(), is_closed, body });
                if draws == self.evaluator.dice.draws {
                    self.calls.insert(key, call.clone());
                }
                call
            }
        };
        self.evaluator.locals.truncate(outer_locals);
        self.evaluator.locals.extend(hidden);
        Ok(Step::Call(call))
    }

    /// Binds a kernel's own params, each after the others that it reads.
    fn local_parameters(&mut self, declarations: &[crate::aspen::Declaration]) -> Result<()> {
        let params = declarations.iter().filter_map(|declaration| match &declaration.kind {
            DeclarationKind::Param(value, _) => Some((declaration, value)),
            _ => None,
        });
        let mut waiting: Vec<_> = params.collect();
        while !waiting.is_empty() {
            let waits = |own: &str, value: &Expr| {
                value.any_name(&mut |name| name != own && waiting.iter().any(|(other, _)| other.name == name))
            };
            let (declaration, value) = waiting
                .remove(waiting.iter().position(|(declaration, value)| !waits(&declaration.name, value)).unwrap_or(0));
            // As with a global one, a fault is harmless until the param is used.
            if let Ok(value) = self.evaluator.value(value) {
                self.evaluator.locals.push((declaration.name.clone(), Local::Value(value)));
            }
        }
        Ok(())
    }

    fn data_name(&self, name: &str) -> String {
        match self.evaluator.local(name) {
            Some(Local::Data(passed)) => passed.clone(),
            _ => name.to_owned(),
        }
    }

    fn steps(&mut self, body: &[Statement]) -> Result<Vec<Step>> {
        let outer_locals = self.evaluator.locals.len();
        let mut steps = Vec::new();
        for statement in body {
            steps.extend(self.statement(statement).map_err(|error| error.at(&statement.source.0))?);
        }
        self.evaluator.locals.truncate(outer_locals);
        Ok(steps)
    }

    fn statement(&mut self, statement: &Statement) -> Result<Vec<Step>> {
        self.statements += 1;
        if self.statements > MOST_STATEMENTS {
            return Err(Error::new(format!(
                "the model expands to more than the limit of {MOST_STATEMENTS} statements"
            )));
        }
        let named = statement.label.as_deref().and_then(Location::from_label);
        let site = Site { label: statement.label.clone(), at: named.unwrap_or_else(|| statement.source.0.clone()) };
        Ok(vec![match &statement.kind {
            StatementKind::Execute(tasks, uses) => Step::Block(Block {
                site,
                tasks: tasks.as_ref().map_or(Ok(Poly::int(1)), |tasks| self.evaluator.value(tasks))?,
                demands: uses.iter().map(|usage| self.demand(usage, &statement.source.0)).collect::<Result<_>>()?,
            }),
            StatementKind::Call(name, arguments) => self.call(name, arguments)?,
            StatementKind::Group { body, .. } => Step::Group(site, self.steps(body)?),
            StatementKind::Loop { parallel, index, trips, body } => {
                return self.repetition(site, *parallel, index.as_deref(), trips, body);
            }
            StatementKind::If(arms, otherwise) => {
                let arms = arms
                    .iter()
                    .map(|(condition, body)| Ok((self.evaluator.condition(condition)?, body)))
                    .collect::<Result<Vec<_>>>()?;
                return self.first_that_holds(&arms, otherwise);
            }
            StatementKind::Switch(subject, cases, otherwise) => {
                let subject = self.evaluator.name(subject)?;
                let arms = cases
                    .iter()
                    .map(|(value, body)| Ok((Cond::equals_zero(&(&subject - &self.evaluator.value(value)?)), body)));
                let arms = arms.collect::<Result<Vec<_>>>()?;
                return self.first_that_holds(&arms, otherwise);
            }
            StatementKind::Probability(cases, otherwise) => {
                let mut arms = cases
                    .iter()
                    .map(|(odds, body)| Ok((self.evaluator.value(odds)?, self.steps(body)?)))
                    .collect::<Result<Vec<_>>>()?;
                if !otherwise.is_empty() {
                    arms.push((Poly::int(1) - arms.iter().map(|(odds, _)| odds.clone()).sum(), self.steps(otherwise)?));
                }
                Step::Chance(arms)
            }
            StatementKind::Sample(name, distribution, arguments) => {
                let drawn = self.evaluator.call(distribution, arguments)?;
                self.evaluator.locals.push((name.clone(), Local::Value(drawn)));
                return Ok(Vec::new());
            }
        }])
    }

    fn first_that_holds(&mut self, arms: &[(Cond, &Vec<Statement>)], otherwise: &[Statement]) -> Result<Vec<Step>> {
        let certain = arms.iter().position(|(cond, _)| *cond == Cond::Always(true));
        let mut steps = self.steps(certain.map_or(otherwise, |place| arms[place].1))?;
        for (cond, body) in
            arms[..certain.unwrap_or(arms.len())].iter().rev().filter(|(cond, _)| *cond != Cond::Always(false))
        {
            steps = vec![Step::Guard(cond.clone(), self.steps(body)?, steps)];
        }
        Ok(steps)
    }

    fn repetition(
        &mut self,
        site: Site,
        parallel: bool,
        index: Option<&str>,
        trips: &Expr,
        body: &[Statement],
    ) -> Result<Vec<Step>> {
        let (is_fixed, trips) = (!trips.any_name(&mut |_| true), self.evaluator.value(trips)?);
        let count = trips.as_number();
        if index.is_some()
            && count.as_ref().is_some_and(|count| !count.is_positive())
            && !self.evaluator.application.is_generated()
        {
            return Ok(Vec::new());
        }
        let symbol = index.map(|name| Symbol::from(format!("{name}#{}", self.indices)));
        self.evaluator.locals.extend(
            index.zip(symbol.as_ref()).map(|(name, symbol)| (name.to_owned(), Local::Value(Poly::symbol(symbol)))),
        );
        self.indices += 1;
        let (draws, earlier) = (self.evaluator.dice.draws, self.statements);
        self.exponents.iter_mut().filter(|_| parallel).for_each(|found| find_exponents(&trips, false, found));
        let mut steps = self.steps(body)?;
        if draws != self.evaluator.dice.draws && !self.sampling {
            self.sampling = true;
            let wanted = count.as_ref().map_or(f64::MAX, Number::to_f64).ceil();
            let samples = (wanted as usize).clamp(1, (MOST_SAMPLED_TRIPS / (self.evaluator.dice.draws - draws)).max(1));
            let share = Poly::int(1).over(&Poly::int(samples as i64));
            let more = (1..samples).map(|_| self.steps(body)).collect::<Result<Vec<_>>>()?;
            steps = vec![Step::Chance([steps].into_iter().chain(more).map(|steps| (share.clone(), steps)).collect())];
            self.sampling = false;
        }
        self.indices -= 1;
        self.evaluator.locals.truncate(self.evaluator.locals.len() - usize::from(index.is_some()));
        let is_exponent = self.exponents.iter().flatten().any(|found| Some(found) == symbol.as_ref());
        let stages = trips.as_i64().filter(|stages| {
            (2..=MOST_STAGES).contains(stages)
                && *stages as usize * (self.statements - earlier) <= MOST_STAGED_STATEMENTS
        });
        if let Some((name, stages)) = index.zip(stages).filter(|_| is_exponent && !parallel) {
            return (0..stages).map(|stage| self.stage(&site, name, stage, body)).collect();
        }
        // In a generated model a count that is not whole is the mean of a loop that depends on data.
        let mean = count.filter(|count| {
            !count.is_integer() && count.is_positive() && index.is_some() && self.evaluator.application.is_generated()
        });
        let looped =
            vec![Step::Loop(Loop { site, index: symbol, trips: trips.clone(), is_fixed, parallel, body: steps })];
        Ok(if mean.is_some() { vec![Step::Chance(vec![(trips.over(&trips.ceil()), looped)])] } else { looped })
    }

    /// The trip of a loop in which its index `name` is `number`, as a loop by itself.
    fn stage(&mut self, site: &Site, name: &str, number: i64, body: &[Statement]) -> Result<Step> {
        self.evaluator.locals.push((name.to_owned(), Local::Value(Poly::int(number))));
        let body = self.steps(body)?;
        self.evaluator.locals.pop();
        Ok(Step::Loop(Loop {
            site: site.clone(),
            index: None,
            trips: Poly::int(1),
            is_fixed: false,
            parallel: false,
            body,
        }))
    }

    fn demand(&mut self, usage: &Use, at: &Location) -> Result<Demand> {
        let mut amount = |expr: &Expr| {
            self.evaluator.value(expr).unwrap_or_else(|fault| {
                self.faults.push((usage.resource.clone(), fault.at(at)));
                Poly::ZERO
            })
        };
        let (count, element) = (amount(&usage.count), usage.element.as_ref().map(amount));
        // An array section that ends before it starts is empty.
        let is_empty =
            self.evaluator.application.is_generated() && count.as_number().is_some_and(|count| count.is_negative());
        let count = if is_empty { Poly::ZERO } else { count };
        let mut traits = Vec::with_capacity(usage.traits.len());
        for item in &usage.traits {
            let argument = item.argument.as_ref().map(|argument| self.evaluator.value(argument));
            // The original ignores an argument that no machine asks for, even a faulty one.
            let argument =
                if item.name == vocabulary::ID { argument.transpose()? } else { argument.and_then(Result::ok) };
            traits.push((item.name.clone(), argument));
        }
        Ok(Demand {
            resource: usage.resource.clone(),
            amount: element.as_ref().map_or_else(|| count.clone(), |element| &count * element),
            element,
            data: usage.data.as_deref().map(|name| self.data_name(name)),
            traits,
        })
    }
}

/// Whether `symbol` is a loop index and not a parameter.
pub(super) fn is_index(symbol: &Symbol) -> bool {
    symbol.contains('#')
}
