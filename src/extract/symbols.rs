//! What each symbol of the skeleton stands for.

use std::collections::HashMap;

use super::memory::ObjectId;
use crate::error::Location;
use crate::ir::Span;
use crate::sym::{Cond, Poly, Symbol};

/// The meaning of a symbol.
#[derive(Clone, Debug)]
pub enum Meaning {
    Parameter(Parameter),
    /// The trip number of a loop.
    Index,
    /// A variable's value at the start of a trip, with its value before the loop. Unless resolved, it depends on data.
    Carried(Option<Poly>),
    /// An integer read from this array.
    Loaded(ObjectId),
    /// What a library function returned.
    Status,
    /// Any other value that depends on data.
    Computed,
    /// At least 0 when a test holds: the one at this line with this number among the line's tests.
    Outcome(Location, usize),
    /// At least 0 with this probability.
    Odds(Poly),
    /// The bytes between the rows that an array of pointers leads to.
    Pitch(ObjectId),
    /// The number of the running thread (false) or of all threads (true).
    Thread(bool),
}

/// A parameter of the model.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub default: Option<Poly>,
    pub origin: Origin,
    /// The least value that the model is right for.
    pub least: Option<i64>,
    /// How many calls deep it was named; a shallower name replaces it.
    pub named_at_depth: usize,
}

/// Where a [`Parameter`] gets its value in the real program.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A size macro.
    Macro,
    /// The caller of the entry function sets it.
    Caller,
    /// The initialiser with this text.
    Initialiser(Span),
    /// The program reads it, from this command-line argument if that is known.
    Read(Option<usize>),
    /// A modelling directive declares it.
    Declared,
}

#[derive(Default)]
pub struct Symbols {
    meanings: Vec<Meaning>,
    /// The values found for carried symbols and pitches.
    resolved: HashMap<Symbol, Poly>,
    /// The addresses of the tests on each line, in the order met.
    tests: HashMap<Location, indexmap::IndexSet<usize>>,
}

/// The position of a symbol in the order of creation.
pub fn serial(symbol: &Symbol) -> usize {
    symbol[1..].parse().unwrap_or(usize::MAX)
}

impl Parameter {
    pub fn new(name: &str, default: Option<Poly>, origin: Origin) -> Self {
        Self { name: name.to_owned(), default, origin, least: None, named_at_depth: 0 }
    }
}

impl Symbols {
    pub fn create(&mut self, meaning: Meaning) -> Symbol {
        self.meanings.push(meaning);
        format!("${}", self.meanings.len() - 1).into()
    }

    pub fn value(&mut self, meaning: Meaning) -> Poly {
        Poly::symbol(&self.create(meaning))
    }

    /// A condition that depends on data, where `at` is the location inside the expression or statement that tests it.
    pub fn outcome(&mut self, at: &Location) -> Cond {
        let on_line = self.tests.entry(at.clone()).or_default();
        let ordinal = on_line.insert_full(std::ptr::from_ref(at).addr()).0;
        Cond::at_least_zero(&self.value(Meaning::Outcome(at.clone(), ordinal)))
    }

    /// How many symbols there are; later ones have serials from this on.
    pub fn count(&self) -> usize {
        self.meanings.len()
    }

    pub fn meaning(&self, symbol: &Symbol) -> &Meaning {
        self.meanings.get(serial(symbol)).unwrap_or(&Meaning::Index)
    }

    pub fn all(&self) -> impl Iterator<Item = (Symbol, &Meaning)> {
        self.meanings.iter().enumerate().map(|(serial, meaning)| (format!("${serial}").into(), meaning))
    }

    pub fn parameters(&self) -> impl Iterator<Item = (Symbol, &Parameter)> {
        self.meanings.iter().enumerate().filter_map(|(serial, meaning)| match meaning {
            Meaning::Parameter(parameter) => Some((format!("${serial}").into(), parameter)),
            _ => None,
        })
    }

    pub fn parameter(&self, symbol: &Symbol) -> Option<&Parameter> {
        match self.meaning(symbol) {
            Meaning::Parameter(parameter) => Some(parameter),
            _ => None,
        }
    }

    pub fn parameter_mut(&mut self, symbol: &Symbol) -> Option<&mut Parameter> {
        match self.meanings.get_mut(serial(symbol))? {
            Meaning::Parameter(parameter) => Some(parameter),
            _ => None,
        }
    }

    /// Records that the model holds only while `symbol`, if it is a parameter, is at least `least`.
    pub fn require_at_least(&mut self, symbol: &Symbol, least: i64) {
        if let Some(parameter) = self.parameter_mut(symbol) {
            parameter.least = parameter.least.max(Some(least));
        }
    }

    /// Whether it holds only parameters.
    pub fn is_invariant(&self, poly: &Poly) -> bool {
        !poly.any_symbol(&mut |symbol| self.parameter(symbol).is_none())
    }

    /// Whether it is certain to depend on data, whatever the carried symbols turn out to be.
    pub fn is_data(&self, symbol: &Symbol) -> bool {
        matches!(
            self.meaning(symbol),
            Meaning::Loaded(_) | Meaning::Status | Meaning::Computed | Meaning::Outcome(..) | Meaning::Odds(_)
        )
    }

    /// Whether it depends on data, once everything that can be resolved has been.
    pub fn is_unknown(&self, symbol: &Symbol) -> bool {
        self.is_data(symbol) || matches!(self.meaning(symbol), Meaning::Carried(_))
    }

    pub fn has_unknown(&self, poly: &Poly) -> bool {
        poly.any_symbol(&mut |symbol| self.is_unknown(symbol))
    }

    pub fn resolve(&mut self, symbol: &Symbol, value: Poly) {
        self.resolved.insert(symbol.clone(), value);
    }

    pub fn is_resolved(&self, symbol: &Symbol) -> bool {
        self.resolved.contains_key(symbol)
    }

    /// `poly` with every resolved symbol replaced.
    pub fn expand(&self, poly: &Poly) -> Poly {
        poly.bind(&mut |symbol| self.resolved.get(symbol).map(|value| self.expand(value)))
    }
}
