//! An Aspen model with its names resolved: the control flow that counting and every kind of prediction walk.
//!
//! Invariant: a flow knows no machine, and its polynomials hold only parameters and loop indices.

mod condense;
mod definitions;
mod evaluate;
mod random;
mod region;
mod resolve;
mod tally;

use std::sync::Arc;

pub use definitions::{Application, Note, OpenKind, Parameter, Settings};
pub use evaluate::{Evaluator, Symbolic};
pub use region::{Placement, Region};
pub use tally::{Context, Tally, add_to};

use crate::aspen::vocabulary;
use crate::error::Location;
use crate::sym::{Cond, Facts, Poly, Symbol};

/// A resolved application.
#[derive(Clone, Debug)]
pub struct Flow {
    /// What the entry kernel does.
    pub steps: Vec<Step>,
    /// The declared data, in order.
    pub data: Vec<Data>,
    /// Amounts that have no value, by resource. They count as 0 in `steps`, and spoil only their own resource.
    pub faults: Vec<(String, crate::error::Error)>,
    /// What is known of the parameters that were left symbolic.
    pub facts: Facts,
    /// Whether each kernel of a very large call tree stands once, for all its calls, so that their order is lost.
    pub is_condensed: bool,
}

/// An array.
#[derive(Clone, Debug)]
pub struct Data {
    /// Its name in the model.
    pub name: String,
    /// Its size, if that evaluates.
    pub bytes: Option<Poly>,
    /// The unit of its offsets: the last factor of its shape, or 1.
    pub element_bytes: Poly,
}

/// One step of control flow.
#[derive(Clone, Debug)]
pub enum Step {
    /// Work.
    Block(Block),
    /// Repetition.
    Loop(Loop),
    /// Steps for when a condition holds, and for when it does not.
    Guard(Cond, Vec<Step>, Vec<Step>),
    /// Alternatives with their probabilities.
    Chance(Vec<(Poly, Vec<Step>)>),
    /// A `seq` or `par`.
    Group(Site, Vec<Step>),
    /// A kernel; calls that resolve alike share it.
    Call(Arc<Call>),
}

/// What a step is called and where it comes from.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Its label in the model.
    pub label: Option<String>,
    /// The line of source that the label names, or else the line of the model.
    pub at: Location,
}

/// An `execute` block.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its label and line.
    pub site: Site,
    /// How many parallel tasks make each demand.
    pub tasks: Poly,
    /// What each task needs.
    pub demands: Vec<Demand>,
}

/// What one task needs of one resource.
#[derive(Clone, Debug)]
pub struct Demand {
    /// `flops`, `loads` and so on.
    pub resource: String,
    /// The count times the element size.
    pub amount: Poly,
    /// The size after `of size`.
    pub element: Option<Poly>,
    /// The data that it names.
    pub data: Option<String>,
    /// Its traits in order, each with its argument if it has one that evaluates.
    pub traits: Vec<(String, Option<Poly>)>,
}

/// An `iterate` or `map`.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Its label and line.
    pub site: Site,
    /// Counts from 0 while it is below `trips`. A loop without one multiplies by `trips`, unrounded.
    pub index: Option<Symbol>,
    /// How often it runs.
    pub trips: Poly,
    /// Whether that is written as a plain number.
    pub is_fixed: bool,
    /// Whether its trips are independent.
    pub parallel: bool,
    /// What each trip does.
    pub body: Vec<Step>,
}

/// A resolved kernel.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its name.
    pub kernel: String,
    /// Where it is defined.
    pub at: Location,
    /// Whether it depends on no index of its caller.
    pub is_closed: bool,
    /// What it does.
    pub body: Vec<Step>,
}

impl Demand {
    /// Whether it has the trait `name`.
    pub fn has(&self, name: &str) -> bool {
        self.traits.iter().any(|(other, _)| other == name)
    }

    /// The argument of each trait called `name`.
    pub fn arguments<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Poly> {
        self.traits.iter().filter(move |(other, _)| other == name).filter_map(|(_, argument)| argument.as_ref())
    }

    /// The argument of the first trait called `name`.
    pub fn argument<'a>(&'a self, name: &'a str) -> Option<&'a Poly> {
        self.arguments(name).next()
    }
}

/// The marker with which `steps` open: a block of one `flops [0]` whose traits describe the enclosing group or loop.
pub fn marker(steps: &[Step]) -> Option<&Demand> {
    let Some(Step::Block(block)) = steps.first() else { return None };
    match block.demands.as_slice() {
        [only]
            if only.resource == vocabulary::FLOPS
                && only.amount.is_zero()
                && only.data.is_none()
                && !only.has(vocabulary::ID) =>
        {
            Some(only)
        }
        _ => None,
    }
}

impl Flow {
    /// It, if every amount has a value.
    pub fn whole(self) -> crate::error::Result<Self> {
        self.faults.first().map(|(_, fault)| fault.clone()).map_or(Ok(self), Err)
    }
}

impl Step {
    /// The lists of steps directly inside it.
    pub fn children(&self) -> Vec<&[Self]> {
        match self {
            Self::Block(_) => Vec::new(),
            Self::Loop(Loop { body, .. }) | Self::Group(_, body) => vec![body],
            Self::Call(call) => vec![&call.body],
            Self::Guard(_, then, otherwise) => vec![then, otherwise],
            Self::Chance(arms) => arms.iter().map(|(_, body)| body.as_slice()).collect(),
        }
    }
}

/// Calls `visit` on each step, outer ones first. A kernel that several calls share is entered once.
pub fn for_each_step<'a>(steps: &'a [Step], visit: &mut dyn FnMut(&'a Step)) {
    let mut entered = std::collections::HashSet::new();
    let mut pending: Vec<&Step> = steps.iter().rev().collect();
    while let Some(step) = pending.pop() {
        visit(step);
        if !matches!(step, Step::Call(call) if !entered.insert(Arc::as_ptr(call))) {
            pending.extend(step.children().into_iter().flatten().rev());
        }
    }
}
