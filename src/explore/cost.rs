//! The cost of a design by the user's formula, and the designs that no other beats in both cost and time.

use std::path::Path;

use super::{Row, Sweep};
use crate::aspen::{Document, parse};
use crate::error::{Error, Result};
use crate::flow::{Application, Evaluator, Settings, Symbolic};
use crate::machine::Machine;
use crate::sym::{Symbol, Tape};
use crate::units::Seconds;

/// Where the value of a name in a formula comes from.
enum Term {
    Varied(usize),
    Fixed(f64),
    Time,
}

/// A formula of machine keys, varied keys and `seconds`, in the arithmetic of Aspen.
pub struct Cost {
    tape: Tape,
    terms: Vec<Term>,
}

/// The word that starts `text`: a name, or a number with its unit.
fn word(text: &str) -> &str {
    let is_number = text.starts_with(|first: char| first.is_ascii_digit() || first == '.');
    let is_inside = |(place, letter): &(usize, char)| {
        letter.is_alphanumeric()
            || "._".contains(*letter)
            || (is_number && "+-".contains(*letter) && text[..*place].ends_with(['e', 'E']))
    };
    &text[..text.char_indices().find(|pair| !is_inside(pair)).map_or(text.len(), |(place, _)| place)]
}

fn term(name: &str, sweep: &Sweep) -> Result<Term> {
    let full = |name: &str| match sweep.study.machine {
        Machine::Hardware(hardware) => hardware.full_key(name),
        Machine::Aspen(_) => Err(Error::unknown("varied key", name, sweep.grid.keys().iter().map(|key| &key.name))),
    };
    let is_same =
        |other: &str| other == name || full(name).is_ok_and(|key| full(other).is_ok_and(|other| other == key));
    match (sweep.grid.keys().iter().position(|key| is_same(&key.name)), sweep.study.machine) {
        (Some(place), _) => Ok(Term::Varied(place)),
        _ if name == "seconds" => Ok(Term::Time),
        (None, machine) => {
            let key = full(name)?;
            let figures = if let Machine::Hardware(hardware) = machine { hardware.figures() } else { Vec::new() };
            let lacking = || {
                Error::new(format!("{} has no `{name}`", machine.name()))
                    .help(format!("give it one with --set {name}=VALUE"))
            };
            figures
                .into_iter()
                .find(|(known, _)| *known == key)
                .map(|(_, value)| Term::Fixed(value))
                .ok_or_else(lacking)
        }
    }
}

impl Cost {
    /// Reads `formula`, such as `40 * cores + l2.size / 1MiB`, for the rows of `sweep`.
    pub fn new(formula: &str, sweep: &Sweep) -> Result<Self> {
        let unreadable = || {
            Error::new(format!("the cost `{formula}` is not a formula"))
                .help("write it like `40 * cores + l2.size / 1MiB`")
        };
        let (mut rest, mut plain, mut terms) = (formula, String::new(), Vec::new());
        while let Some(first) = rest.chars().next() {
            let found = word(rest);
            rest = &rest[found.len().max(first.len_utf8())..];
            if found.is_empty() {
                plain.push(Some(first).filter(|mark| "+-*/^(), \t".contains(*mark)).ok_or_else(unreadable)?);
            } else if !first.is_alphabetic() {
                plain += &format!("{:e}", crate::vary::amount(found).map_err(Error::new)?);
            } else if rest.trim_start().starts_with('(') {
                plain += found;
            } else {
                // A quotient, as the symbols of a formula are whole numbers and these need not be.
                plain += &format!("(term{} / unit)", terms.len());
                terms.push(term(found, sweep)?);
            }
        }
        let inputs: Vec<Symbol> =
            (0..terms.len()).map(|place| format!("term{place}").into()).chain(["unit".into()]).collect();
        let declared: String =
            inputs.iter().map(|name| format!("param {name} = {}\n", crate::aspen::vocabulary::REQUIRED)).collect();
        let text = format!("model cost {{\n{declared}param total = {plain}\nkernel main {{}}\n}}");
        let Ok(Document::Model(model)) = parse(&text, Path::new("--cost")) else { return Err(unreadable()) };
        let application = Application::new(model)?;
        let total = Evaluator::new(&application, &Settings::new(), Symbolic::Unset)?
            .value(&crate::aspen::Expr::Name("total".to_owned()))
            .map_err(|error| Error::new(format!("the cost `{formula}` has no value: {}", error.message())))?;
        Ok(Self { tape: Tape::new(&[total], &inputs).ok_or_else(unreadable)?, terms })
    }

    /// Its value for one row.
    pub fn of(&self, row: &Row) -> Result<f64> {
        let value = |term: &Term| match term {
            Term::Varied(place) => row.values[*place],
            Term::Fixed(value) => *value,
            Term::Time => row.seconds.0,
        };
        let cost = self.tape.run(&self.terms.iter().map(value).chain([1.0]).collect::<Vec<_>>())[0];
        Some(cost)
            .filter(|cost| cost.is_finite())
            .ok_or_else(|| Error::new(format!("the cost has no finite value at {:?}", row.values)))
    }
}

/// A machine with the values of its varied keys.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// The machine's name.
    pub machine: String,
    /// The values, and the time that they give.
    pub row: Row,
    /// What the formula gives.
    pub cost: f64,
}

/// The Pareto front: designs by rising cost and falling time.
#[derive(Clone, Debug, Default)]
pub struct Front(pub Vec<Design>);

impl Front {
    /// Adds a design unless another is as cheap and as fast, and drops those that it beats.
    pub fn offer(&mut self, design: Design) {
        let time = |design: &Design| -> Seconds { design.row.seconds };
        let dearer = self.0.partition_point(|other| other.cost <= design.cost);
        if dearer == 0 || time(&self.0[dearer - 1]) > time(&design) {
            let start = self.0.partition_point(|other| other.cost < design.cost);
            let beaten = self.0[start..].partition_point(|other| time(other) >= time(&design));
            self.0.splice(start..start + beaten, [design]);
        }
    }
}
