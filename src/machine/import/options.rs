//! The options of a simulator's run, with the lines that set them. GPGPU-Sim's have one spelling for every version.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use pest::Parser;

use super::Derivation;
use crate::error::{Error, Location, Result};
use crate::files::read_text;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/simulator.pest"]
struct Grammar;

/// How deep `-config` files may nest.
const DEEPEST_INCLUDE: usize = 16;

#[derive(Default)]
pub(super) struct Options {
    values: HashMap<String, (String, Location)>,
    sections: Vec<String>,
    /// The lines read since the last derivation.
    lines: RefCell<BTreeSet<Location>>,
    /// Every name that was asked for, set or not.
    asked: RefCell<BTreeSet<String>>,
    derivations: RefCell<Vec<Derivation>>,
}

/// The one name of an option that has had several.
pub(super) fn canonical(name: &str) -> String {
    match name.trim_start_matches('-').trim_start_matches("gpgpu_") {
        "rop_latency" => "l2_rop_latency",
        "dram_sched_queue_size" => "frfcfs_dram_sched_queue_size",
        "dual_bus_interface" => "dram_dual_bus_interface",
        other => other,
    }
    .to_owned()
}

/// The number at the start of `text`, as C's `strtol` and `strtod` read it.
pub(super) fn leading_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let in_radix = |digits: &str, radix: u32| {
        i64::from_str_radix(digits.split(|digit: char| !digit.is_digit(radix)).next()?, radix)
            .ok()
            .map(|value| value as f64)
    };
    match text.strip_prefix("0x") {
        Some(digits) => in_radix(digits, 16),
        None if text.starts_with('0') && text.bytes().all(|digit| digit.is_ascii_digit()) => in_radix(text, 8),
        None => (1..=text.len().min(40))
            .rev()
            .find_map(|end| text.get(..end)?.parse().ok().filter(|value: &f64| value.is_finite())),
    }
}

impl Options {
    /// Adds the options of one file; the last setting of each holds.
    pub fn add_file(&mut self, path: &Path, text: &str, depth: usize) -> Result<()> {
        let file = Location::of_file(path);
        for pair in Grammar::parse(Rule::options, text)
            .map_err(|fault| Error::new(fault.to_string()).at(&file))?
            .filter(|pair| pair.as_rule() == Rule::option)
        {
            let at = Location { line: pair.line_col().0 as u32, ..file.clone() };
            let mut parts = pair.into_inner();
            let name = canonical(parts.next().map_or("", |name| name.as_str()));
            let value = match parts.next() {
                Some(quoted) if quoted.as_rule() == Rule::quoted => {
                    quoted.into_inner().map(|piece| piece.as_str()).collect::<Vec<_>>().join(" ")
                }
                // The simulator reads a switch without a value as off.
                word => word.map_or("0", |word| word.as_str()).to_owned(),
            };
            if name != "config" {
                self.values.insert(name, (value, at));
            } else if depth < DEEPEST_INCLUDE {
                let included = path.with_file_name(value);
                self.add_file(&included, &read_text(&included).map_err(|error| error.at(&at))?, depth + 1)?;
            } else {
                return Err(Error::new("this file includes itself").at(&at).help("remove one `-config` of the cycle"));
            }
        }
        Ok(())
    }

    /// Adds the assignments of a BookSim file, each under `booksim.` and its key.
    pub fn add_network(&mut self, path: &Path, text: &str) {
        for pair in Grammar::parse(Rule::assignments, text)
            .into_iter()
            .flatten()
            .filter(|pair| pair.as_rule() == Rule::assignment)
        {
            let at = Location { line: pair.line_col().0 as u32, ..Location::of_file(path) };
            if let [key, value] = pair.into_inner().map(|part| part.as_str().trim()).collect::<Vec<_>>()[..] {
                self.values.insert(format!("booksim.{key}"), (value.to_owned(), at));
            }
        }
    }

    /// Adds the entries of an INI file, each under its section, a dot and its key.
    pub fn add_ini(&mut self, path: &Path, text: &str) {
        let file = Location::of_file(path);
        for pair in Grammar::parse(Rule::ini, text).into_iter().flatten() {
            let at = Location { line: pair.line_col().0 as u32, ..file.clone() };
            if pair.as_rule() == Rule::section {
                self.sections.push(pair.as_str().trim().to_owned());
            } else if let [key, value] = pair.into_inner().map(|part| part.as_str().trim()).collect::<Vec<_>>()[..] {
                let section = self.sections.last().map_or("", String::as_str);
                self.values.insert(format!("{section}.{key}"), (value.to_owned(), at));
            }
        }
    }

    pub fn sections(&self) -> &[String] {
        &self.sections
    }

    /// A value, without counting as a use.
    pub fn peek(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|(value, _)| value.as_str())
    }

    pub fn location(&self, name: &str) -> Location {
        self.values.get(name).map(|(_, at)| at.clone()).unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.values.insert(canonical(name), (value.trim_matches('"').to_owned(), Location::new("--set", 0)));
    }

    /// Whether the option is set, without counting as a use.
    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Whether the importer has a use for the option.
    pub fn was_asked(&self, name: &str) -> bool {
        self.asked.borrow().contains(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.asked.borrow_mut().insert(name.to_owned());
        let (value, at) = self.values.get(name)?;
        self.lines.borrow_mut().insert(at.clone());
        Some(value)
    }

    /// An error at the line that sets `name`.
    pub fn fault(&self, name: &str, expected: &str) -> Error {
        let (value, at) = self.values.get(name).cloned().unwrap_or_default();
        Error::new(format!("the option `{name}` is `{value}`, which is not {expected}")).at(&at)
    }

    /// The numbers of a value cut at `:` or `,`; those that it lacks come from `defaults`.
    pub fn numbers<const N: usize>(&self, name: &str, defaults: [f64; N]) -> Result<[f64; N]> {
        let mut numbers = defaults;
        for (number, field) in
            numbers.iter_mut().zip(self.text(name).into_iter().flat_map(|text| text.split([':', ','])))
        {
            *number = leading_number(field)
                .filter(|number| (0.0..=u64::MAX as f64).contains(number))
                .ok_or_else(|| self.fault(name, "made of numbers from 0 to 2^64"))?;
        }
        Ok(numbers)
    }

    pub fn number(&self, name: &str, default: f64) -> Result<f64> {
        Ok(self.numbers(name, [default])?[0])
    }

    pub fn positive(&self, name: &str, default: f64) -> Result<f64> {
        Some(self.number(name, default)?).filter(|number| *number > 0.0).ok_or_else(|| self.fault(name, "above 0"))
    }

    pub fn switch(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.number(name, f64::from(default))? != 0.0)
    }

    /// Records how a figure follows from the options read since the last one.
    pub fn derived(&self, figure: &str, arithmetic: String) {
        let lines = self.lines.take().iter().map(|at| at.brief().to_string()).collect();
        self.derivations.borrow_mut().push(Derivation { figure: figure.to_owned(), arithmetic, lines });
    }

    /// Forgets the lines read since the last derivation.
    pub fn start_derivation(&self) {
        self.lines.take();
    }

    pub fn forget_derivations(&mut self) {
        self.derivations.take();
    }

    /// The names that are set or that the importer has a use for.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.asked.borrow().clone().into_iter().chain(self.values.keys().cloned().collect::<Vec<_>>())
    }

    pub fn into_derivations(self) -> Vec<Derivation> {
        self.derivations.into_inner()
    }
}
