//! Extraction: from the program IR to an Aspen model.
//!
//! The program is interpreted on symbols into a loop skeleton, which is simplified, analysed for parallel loops
//! and written as Aspen. Invariant: nothing here knows the source language or a machine.

mod dependence;
mod interpret;
mod lower;
pub(crate) mod memory;
pub(crate) mod reach;
mod regions;
mod settle;
pub(crate) mod skeleton;
pub(crate) mod symbols;

use std::collections::{BTreeSet, HashMap};

use crate::aspen::Model;
use crate::error::Result;
use crate::ir::Program;
use crate::sym::Symbol;

pub(crate) use interpret::Run;

/// What to extract.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The function to model, instead of the `modelregion`, `main` or the only function that nothing calls.
    pub entry: Option<String>,
    /// The name of the model.
    pub name: Option<String>,
    /// Names that the user gives values to, which therefore stay parameters.
    pub varied: BTreeSet<String>,
    /// Those of them that take a negative value.
    pub negative: BTreeSet<String>,
    /// Functions whose work is left out.
    pub skipped: BTreeSet<String>,
    /// If given, the only functions whose work is kept, besides the entry.
    pub kept: Option<BTreeSet<String>>,
    /// Takes flops and bytes only from `#pragma aspen`.
    pub only_directives: bool,
    /// What dependence analysis may not do.
    pub forbidden: Forbidden,
}

/// The steps of dependence analysis that are switched off.
#[derive(Clone, Copy, Debug, Default)]
pub struct Forbidden {
    /// Making a loop parallel that no directive calls independent.
    pub parallelising: bool,
    /// Giving each thread its own copy of a scalar without a clause.
    pub privatising: bool,
    /// Finding a reduction without a clause.
    pub reducing: bool,
}

impl Options {
    fn skips(&self, function: &str) -> bool {
        self.skipped.contains(function) || self.kept.as_ref().is_some_and(|kept| !kept.contains(function))
    }
}

/// What a profile can measure, each with its value in the parameters that data decides.
pub(crate) type Ratios = Vec<(skeleton::Site, crate::sym::Poly)>;

/// A model, with the analysis that translation needs.
pub struct Extraction<'a> {
    /// The Aspen model.
    pub model: Model,
    pub(crate) program: &'a Program,
    pub(crate) run: Run<'a>,
    /// What the model calls each parameter.
    pub(crate) names: HashMap<Symbol, String>,
    pub(crate) ratios: Ratios,
}

/// Extracts the model of `program`.
pub fn extract<'a>(program: &'a Program, options: &'a Options) -> Result<Extraction<'a>> {
    let mut run = interpret::run(program, options)?;
    settle::settle(&mut run, options);
    dependence::decide_automatic_loops(
        &mut run.nodes,
        &run.symbols,
        &dependence::Context { program, memory: &run.memory, forbidden: options.forbidden },
    );
    reach::size_arrays(&mut run);
    settle::drop_replaced(&mut run.nodes, options.only_directives);
    regions::mark(&mut run.nodes);
    let (model, names, ratios) = lower::lower(&run, options);
    Ok(Extraction { model, program, run, names, ratios })
}
