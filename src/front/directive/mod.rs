//! Reads OpenACC, OpenMP and Aspen directives, for any source language.

mod aspen;
mod clauses;
mod names;
pub(crate) mod syntax;

use self::syntax::Clause;
use crate::error::{Location, Result};
use crate::ir::{Api, Directive, Expr, Hint, Mapping, Span, VarId};

/// What a directive's reader needs from the language around it.
pub(super) trait Scope {
    /// An expression over the visible names. In a modelling directive, a name that is not visible is a parameter.
    fn expression(&mut self, text: &str, is_modelling: bool, at: &Location) -> Result<Expr>;

    /// The visible variable called `name`.
    fn variable(&self, name: &str) -> Option<VarId>;

    /// The array and the section that a list item names, given the parts of each subscript; `None` for other items.
    fn section(&mut self, designator: &str, subscripts: &[Vec<&str>], at: &Location) -> Result<Option<(Expr, Bounds)>>;
}

/// The bounds of a [`Mapping`].
pub(super) type Bounds = Vec<(Option<Expr>, Option<Expr>)>;

/// A directive that was understood.
pub(super) enum Pragma {
    /// OpenACC or OpenMP.
    Parallel(Box<Directive>),
    /// `#pragma aspen`.
    Modelling(Hint),
    /// `#pragma scop`.
    ScopStart,
    /// `#pragma endscop`.
    ScopEnd,
}

/// A directive, and whether it governs the statement that follows.
pub(super) struct Line {
    pub pragma: Pragma,
    pub governs: bool,
}

/// Reads the text after `#pragma`; `None` if it is of no concern to the model.
pub(super) fn read(text: &str, span: Span, at: &Location, scope: &mut dyn Scope) -> Result<Option<Line>> {
    let (family, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    let alone = |pragma: Pragma| Ok(Some(Line { pragma, governs: false }));
    let line = match family {
        "scop" => alone(Pragma::ScopStart),
        "endscop" => alone(Pragma::ScopEnd),
        "aspen" => syntax::clauses(rest).and_then(|clauses| aspen::read(&clauses, at, scope)).map(Some),
        "acc" | "omp" => {
            let api = if family == "acc" { Api::OpenAcc } else { Api::OpenMp };
            syntax::clauses(rest).and_then(|clauses| parallel(api, &clauses, span, at, scope))
        }
        _ => Ok(None),
    };
    line.map_err(|error| error.at(at))
}

fn parallel(api: Api, words: &[Clause], span: Span, at: &Location, scope: &mut dyn Scope) -> Result<Option<Line>> {
    let Some(named) = names::identify(api, words, span, at)? else { return Ok(None) };
    let mut directive = named.directive;
    for clause in clauses::for_device(api, &named.clauses) {
        clauses::apply(&mut directive, clause, scope)?;
    }
    Ok(Some(Line { pragma: Pragma::Parallel(Box::new(directive)), governs: named.governs }))
}

fn mapping(item: &str, at: &Location, scope: &mut dyn Scope) -> Result<Option<Mapping>> {
    let (designator, subscripts) = syntax::section(item)?;
    let named = scope.section(designator, &subscripts, at)?;
    Ok(named.map(|(data, section)| Mapping {
        data,
        section,
        to_device: false,
        from_device: false,
        always: false,
        is_present: false,
    }))
}
