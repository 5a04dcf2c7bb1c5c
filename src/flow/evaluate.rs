//! Evaluates Aspen expressions to polynomials.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt};

use super::definitions::{Scoped, look_up};
use super::random::{Dice, interpolate};
use super::{Application, OpenKind, Parameter, Settings};
use crate::aspen::{
    Comparison, Condition, Connective, Declaration, DeclarationKind, Expr, Operator, Range, vocabulary,
};
use crate::error::{Error, Result};
use crate::sym::{Atom, Cond, Facts, Function, Number, Poly, Symbol};

/// Which parameters stay symbols. One without a value always does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbolic {
    /// No other.
    Unset,
    /// Those that depend on data and that the user has not set.
    Open,
    /// All that a formula can be written in.
    All,
}

/// How deep parameters may be defined in terms of each other.
const DEEPEST_DEFINITION: usize = 500;
/// How large a value may grow, in bits of a number or atoms of a formula.
const LARGEST_VALUE: usize = 20_000;
const FUNCTIONS: [(&str, usize); 11] = [
    ("log", 1),
    ("log2", 1),
    ("sqrt", 1),
    ("floor", 1),
    ("ceil", 1),
    ("min", 2),
    ("max", 2),
    ("uniform", 2),
    ("normal", 2),
    ("cdf", 1),
    ("lookup", 3),
];

/// What a local name stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Local {
    /// An index, an argument or a local parameter.
    Value(Poly),
    /// A data argument, by the name of the data passed.
    Data(String),
}

/// Gives values to the expressions of one application.
pub struct Evaluator<'a> {
    pub(super) application: &'a Application,
    settings: HashMap<&'a str, Number>,
    symbolic: Symbolic,
    /// Parameters that stay symbols besides.
    kept: Vec<Symbol>,
    open: HashMap<String, OpenKind>,
    /// Innermost last. Scope is dynamic: a kernel sees the locals of its callers.
    pub(super) locals: Vec<(String, Local)>,
    pub(super) namespace: &'a str,
    /// The value of each parameter that read no local, and every name that it did read.
    known: HashMap<&'a str, (Poly, BTreeSet<String>)>,
    names_read: BTreeSet<String>,
    expanding: Vec<&'a str>,
    symbols: BTreeSet<Symbol>,
    pub(super) dice: Dice,
}

impl<'a> Evaluator<'a> {
    /// Checks `settings` against the application's parameters.
    pub fn new(application: &'a Application, settings: &Settings, symbolic: Symbolic) -> Result<Self> {
        let mut open: HashMap<String, OpenKind> =
            application.notes().into_iter().filter_map(|note| note.open).collect();
        let mut checked = HashMap::new();
        for (given_name, value) in settings {
            let name = application.parameter_called(given_name)?;
            let is_mean = open.remove(name).is_some();
            check_setting(application, name, value, is_mean)
                .map_err(|rule| Error::new(format!("`{given_name}` {rule}, but it is set to {}", value.to_f64())))?;
            checked.insert(name, value.clone());
        }
        let (locals, known, names_read, expanding, symbols) = Default::default();
        Ok(Self {
            application,
            settings: checked,
            symbolic,
            kept: Vec::new(),
            open,
            locals,
            namespace: "",
            known,
            names_read,
            expanding,
            symbols,
            dice: Dice::new(0),
        })
    }

    /// Makes the parameters that the user calls `names` stay symbols, and gives those.
    pub fn keep(&mut self, names: &[&str]) -> Result<Vec<Symbol>> {
        self.kept = names
            .iter()
            .map(|name| self.application.parameter_called(name).map(Symbol::from))
            .collect::<Result<_>>()?;
        Ok(self.kept.clone())
    }

    /// Whether the parameter depends on data and has not been set.
    pub fn is_open(&self, name: &str) -> bool {
        self.open.contains_key(name)
    }

    /// Every parameter with its value.
    pub fn parameters(&mut self) -> Vec<Parameter> {
        let application = self.application;
        let parameter = |name: &str| Parameter {
            name: vocabulary::source_name(name).to_owned(),
            value: self.name(name).ok().and_then(|value| value.as_number()).map(|value| value.to_f64()),
        };
        application.parameter_names().map(parameter).collect()
    }

    /// What formulas may assume of their symbols: sizes are not negative.
    pub(super) fn facts(&self) -> Facts {
        let lowest = |symbol: &Symbol| match self.application.values.get(&**symbol).map(|value| &value.item.kind) {
            Some(DeclarationKind::Param(_, Some(Range::Between(Expr::Number(low), _))))
                if self.application.is_generated() =>
            {
                Some(low.clone())
            }
            Some(DeclarationKind::Param(Expr::Negate(_), _)) => None,
            _ => (self.symbolic == Symbolic::All && !self.settings.get(&**symbol).is_some_and(Number::is_negative)
                || self.is_open(symbol))
            .then_some(Number::ZERO),
        };
        Facts::new(self.symbols.iter().filter_map(|symbol| Some(Poly::symbol(symbol) - lowest(symbol)?.into())))
    }

    /// The value of `expr` with some names bound for the occasion.
    pub fn value_with(&mut self, bindings: &[(&str, &Poly)], expr: &Expr) -> Result<Poly> {
        let outer = self.locals.len();
        self.locals.extend(bindings.iter().map(|(name, value)| ((*name).to_owned(), Local::Value((*value).clone()))));
        let value = self.value(expr);
        self.locals.truncate(outer);
        value
    }

    /// The value of `expr`.
    pub fn value(&mut self, expr: &Expr) -> Result<Poly> {
        let value = match expr {
            Expr::Number(number) => return Ok(number.clone().into()),
            Expr::Name(name) => return self.name(name),
            Expr::Subscript(name, places) => self.subscript(name, places)?,
            Expr::Call(name, arguments) => self.call(name, arguments)?,
            Expr::Negate(operand) => -&self.value(operand)?,
            Expr::Binary(operator, left, right) => {
                let (a, b) = (self.value(left)?, self.value(right)?);
                match operator {
                    Operator::Add => a + b,
                    Operator::Subtract => a - b,
                    Operator::Multiply if a.terms().len() * b.terms().len() > LARGEST_VALUE => {
                        return Err(too_large(expr));
                    }
                    Operator::Multiply => a * b,
                    Operator::Divide if b.is_zero() => {
                        return Err(Error::new(format!("`{expr}` divides by zero"))
                            .help(format!("give `{right}` another value")));
                    }
                    Operator::Divide => a.over(&b),
                    Operator::Raise => a.raised_to(&b),
                }
            }
        };
        let is_undefined =
            |atom: &Atom| matches!(atom, Atom::Apply(_, parts) if parts.iter().all(|part| part.as_number().is_some()));
        if value.atoms().any(is_undefined) {
            return Err(Error::new(format!("`{expr}` has no finite value: it is {value}"))
                .help("check the parameters that it reads"));
        }
        match value.as_number() {
            Some(number) if number.bits() > LARGEST_VALUE / 8 => {
                Number::from_f64(number.to_f64()).map(Poly::from).ok_or_else(|| too_large(expr))
            }
            None if value.is_larger_than(LARGEST_VALUE) => Err(too_large(expr)),
            _ => Ok(value),
        }
    }

    pub(super) fn condition(&mut self, condition: &Condition) -> Result<Cond> {
        condition.1.iter().try_fold(self.comparison(&condition.0)?, |so_far, (connective, comparison)| {
            let next = self.comparison(comparison)?;
            Ok(if *connective == Connective::And { so_far.and(&next) } else { so_far.or(&next) })
        })
    }

    fn comparison(&mut self, Comparison(left, relation, right): &Comparison) -> Result<Cond> {
        Ok(Cond::compare(&self.value(left)?, relation, &self.value(right)?))
    }

    pub(super) fn local(&self, name: &str) -> Option<&Local> {
        self.locals.iter().rev().find(|(other, _)| other == name).map(|(_, local)| local)
    }

    pub(super) fn name(&mut self, name: &str) -> Result<Poly> {
        if !self.expanding.is_empty() {
            self.names_read.insert(name.to_owned());
        }
        if let Some(Local::Value(value)) = self.local(name) {
            return Ok(value.clone());
        }
        let Some((full_name, definition)) = look_up(&self.application.values, self.namespace, name) else {
            return vocabulary::constant(name).map(Poly::from).ok_or_else(|| {
                let locals = self.locals.iter().map(|(name, _)| name.as_str());
                Error::unknown("parameter", name, self.application.parameter_names().chain(locals))
            });
        };
        let is_shadowed =
            |read: &BTreeSet<String>, locals: &[(String, Local)]| locals.iter().any(|(local, _)| read.contains(local));
        if let Some((value, read)) =
            self.known.get(full_name.as_str()).filter(|(_, read)| !is_shadowed(read, &self.locals))
        {
            if !self.expanding.is_empty() {
                self.names_read.extend(read.iter().cloned());
            }
            return Ok(value.clone());
        }
        let outer_names = std::mem::take(&mut self.names_read);
        let value = self.parameter(full_name, definition).map_err(|error| error.at(&definition.item.source.0));
        if let (Ok(value), false) = (&value, is_shadowed(&self.names_read, &self.locals)) {
            self.known.insert(full_name, (value.clone(), self.names_read.clone()));
        }
        self.names_read = if self.expanding.is_empty() { BTreeSet::new() } else { &outer_names | &self.names_read };
        value
    }

    fn parameter(&mut self, name: &'a str, definition: &'a Scoped<Declaration>) -> Result<Poly> {
        let DeclarationKind::Param(expr, _) = &definition.item.kind else {
            return Err(Error::new(format!("`{name}` is an array, not a number"))
                .help(format!("give it a subscript, such as `{name}[0]`")));
        };
        let setting = self.settings.get(name).cloned();
        let is_required = matches!(expr, Expr::Name(word) if word == vocabulary::REQUIRED && !self.application.values.contains_key(word));
        let generated = self.application.is_generated();
        let stays = match self.symbolic {
            Symbolic::Unset => false,
            Symbolic::Open => self.is_open(name),
            // A formula for every count of arguments would only hide the one that matters.
            Symbolic::All => generated && name != "argc",
        };
        let value = match setting {
            _ if stays || self.kept.iter().any(|kept| **kept == *name) => None,
            Some(number) => Some(number.into()),
            None if is_required => None,
            None => Some(self.in_definition(name, definition, |evaluator| evaluator.value(expr))?),
        };
        let is_leaf =
            self.settings.contains_key(name) || !expr.any_name(&mut |name| vocabulary::constant(name).is_none());
        let is_size = |value: &Poly| {
            self.symbolic == Symbolic::All
                && !generated
                && is_leaf
                && value.as_number().is_some_and(|value| value.is_integer() && value.is_positive())
        };
        Ok(value.filter(|value| !is_size(value)).unwrap_or_else(|| {
            let symbol = Symbol::from(name);
            self.symbols.insert(symbol.clone());
            Poly::symbol(&symbol)
        }))
    }

    /// Runs `evaluate` in the namespace of a definition, refusing cycles.
    pub(super) fn in_definition<T>(
        &mut self,
        name: &'a str,
        definition: &'a Scoped<Declaration>,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if let Some(start) = self.expanding.iter().position(|other| *other == name) {
            let cycle = self.expanding[start..].join(" -> ");
            return Err(Error::new(format!("`{name}` is defined in terms of itself: {cycle} -> {name}"))
                .help("give one of them a number"));
        } else if self.expanding.len() >= DEEPEST_DEFINITION {
            return Err(Error::new(format!("parameters depend on each other more than {DEEPEST_DEFINITION} deep")));
        }
        self.expanding.push(name);
        let outer = std::mem::replace(&mut self.namespace, &definition.namespace);
        let result = evaluate(self);
        self.namespace = outer;
        self.expanding.pop();
        result
    }

    /// The rows of a table; an array is one row.
    fn rows(&mut self, name: &str) -> Result<(usize, Vec<Vec<Poly>>)> {
        let (full_name, definition) = look_up(&self.application.values, self.namespace, name)
            .ok_or_else(|| Error::unknown("array", name, self.application.values.keys()))?;
        self.in_definition(full_name, definition, |evaluator| match &definition.item.kind {
            DeclarationKind::Array(items) => Ok((1, vec![evaluator.values(items)?])),
            DeclarationKind::Table(rows) => {
                Ok((2, rows.iter().map(|row| evaluator.values(row)).collect::<Result<_>>()?))
            }
            DeclarationKind::GeneratedArray(function, _) => {
                Err(Error::new(format!("Aspen has no function `{function}` that makes an array"))
                    .at(&definition.item.source.0)
                    .help("list the elements in braces"))
            }
            _ => Err(Error::new(format!("`{name}` is a number, not an array"))),
        })
    }

    pub(super) fn values(&mut self, items: &[Expr]) -> Result<Vec<Poly>> {
        items.iter().map(|item| self.value(item)).collect()
    }

    fn subscript(&mut self, name: &str, places: &[Expr]) -> Result<Poly> {
        let (rank, rows) = self.rows(name)?;
        if rank != places.len() {
            return Err(Error::new(format!("`{name}` takes {rank} subscripts, not {}", places.len())));
        }
        let choose = |place: Poly, items: Vec<Poly>| match place.as_number() {
            Some(number) => {
                let item = number.trunc().to_i64().and_then(|place| items.get(usize::try_from(place).ok()?));
                item.cloned().ok_or_else(|| {
                    Error::new(format!("subscript {number} is outside `{name}`"))
                        .help(format!("it has {} elements, counted from 0", items.len()))
                })
            }
            None => Ok((0..)
                .zip(items)
                .map(|(at, item)| item * Cond::equals_zero(&place.floor().plus(-at)).indicator())
                .sum()),
        };
        let last = self.value(&places[rank - 1])?;
        let row = if rank == 2 { self.value(&places[0])? } else { Poly::ZERO };
        let chosen = row.as_number().map(|row| row.trunc());
        let is_read = |place: i64| chosen.as_ref().is_none_or(|chosen| *chosen == place.into());
        let column = (0..)
            .zip(rows)
            .map(|(place, items)| if is_read(place) { choose(last.clone(), items) } else { Ok(Poly::ZERO) });
        choose(row, column.collect::<Result<_>>()?)
    }

    pub(super) fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Poly> {
        let (_, arity) = FUNCTIONS
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| Error::unknown("function", name, FUNCTIONS.map(|(name, _)| name)))?;
        let is_extreme = matches!(name, "min" | "max");
        if arguments.len() != *arity && !(is_extreme && arguments.len() > 2) {
            return Err(Error::new(format!("`{name}` takes {arity} arguments, not {}", arguments.len())));
        }
        let drawn = match name {
            "uniform" | "normal" | "cdf" | "lookup" => {
                let parts = arguments.iter().map(|argument| self.numbers(argument)).collect::<Result<Vec<_>>>()?;
                match (name, parts.iter().map(Vec::as_slice).collect::<Vec<_>>().as_slice()) {
                    ("uniform", [[low], [high]]) => Some(self.dice.uniform(*low, *high)),
                    ("normal", [[mean], [deviation]]) => Some(self.dice.normal(*mean, *deviation)),
                    ("cdf", [cumulative]) => self.dice.by_cumulative(cumulative),
                    ("lookup", [ys, xs, [x]]) => interpolate(ys, xs, *x),
                    _ => None,
                }
            }
            _ => {
                let values = self.values(arguments)?;
                return Ok(match name {
                    "log" => Function::Log.of(&values),
                    "log2" => Function::Log2.of(&values),
                    "sqrt" => values[0].raised_to(&Poly::int(1).over(&Poly::int(2))),
                    "floor" => values[0].floor(),
                    "ceil" => values[0].ceil(),
                    "min" => values[1..].iter().fold(values[0].clone(), |a, b| a.least(b)),
                    _ => values[1..].iter().fold(values[0].clone(), |a, b| a.greatest(b)),
                });
            }
        };
        let help = "write uniform(low, high), normal(mean, deviation), cdf(array) or lookup(ys, xs, x) with arrays of one length";
        drawn
            .and_then(Number::from_f64)
            .map(Poly::from)
            .ok_or_else(|| Error::new(format!("`{name}` has no value for these arguments")).help(help))
    }

    /// The elements of the array that `argument` names, or its one value.
    fn numbers(&mut self, argument: &Expr) -> Result<Vec<f64>> {
        let is_array = |name: &str| {
            look_up(&self.application.values, self.namespace, name)
                .is_some_and(|(_, found)| matches!(found.item.kind, DeclarationKind::Array(_)))
        };
        let values = match argument {
            Expr::Name(name) if is_array(name) => self.rows(name)?.1.concat(),
            _ => vec![self.value(argument)?],
        };
        let number = |value: &Poly| {
            value
                .as_number()
                .map(|number| number.to_f64())
                .ok_or_else(|| Error::new(format!("`{argument}` must be a number here, but it is {value}")))
        };
        values.iter().map(number).collect()
    }
}

fn too_large(expr: &Expr) -> Error {
    Error::new(format!("the value of `{expr}` is too large to represent"))
}

/// Enforces what a generated model declares of a parameter; the error is the rule that is broken.
fn check_setting(
    application: &Application,
    name: &str,
    value: &Number,
    is_mean: bool,
) -> std::result::Result<(), String> {
    match &application.values[name].item.kind {
        _ if !application.is_generated() => Ok(()),
        DeclarationKind::Param(_, Some(Range::Between(Expr::Number(low), _))) if value < low => {
            Err(format!("must be at least {low}"))
        }
        DeclarationKind::Param(_, Some(Range::Between(_, Expr::Number(high)))) if value > high => {
            Err(format!("must be at most {high}"))
        }
        DeclarationKind::Param(_, Some(Range::Between(_, high))) if *high != Expr::Name("exa".to_owned()) => Ok(()),
        _ if is_mean || value.is_integer() => Ok(()),
        _ => Err("must be a whole number".to_owned()),
    }
}
