//! Reads the `config.ini` that gem5 writes. Objects are found by their type and by following references.

mod core;
mod dram;
mod hierarchy;

use std::path::Path;

use super::options::{Options, leading_number};
use crate::error::{Error, Location, Result};
use crate::machine::{Assumed, Change, Cpu, Hardware, shipped};
use crate::units::{Hertz, Seconds};

/// A tick, unless the run changed it; the dump does not say.
const TICK: Seconds = Seconds(1e-12);
/// How many references are followed before they are taken to form a cycle.
const LONGEST_CHAIN: usize = 32;

/// One section of the dump.
#[derive(Clone, Copy)]
struct Object<'a> {
    options: &'a Options,
    path: &'a str,
}

pub(super) fn recognises(text: &str) -> bool {
    text.lines().any(|line| ["type=System", "type=Root"].contains(&line.replace(' ', "").as_str()))
}

pub(super) fn read(path: &Path, text: &str, changes: &mut Vec<Change>) -> Result<Hardware> {
    let mut options = Options::default();
    options.add_ini(path, text);
    for change in changes.extract_if(.., |change| change.key.starts_with("system.")).collect::<Vec<_>>() {
        if !options.has(&change.key) {
            return Err(Error::unknown("gem5 parameter", &change.key, options.names()));
        }
        // Its own values are bare, and `64kB` would be read as 64.
        let bytes = crate::units::parse(&change.value.replace("kB", "KiB").replace("MB", "MiB"), "B").ok();
        options.set(&change.key, &bytes.map_or(change.value, |bytes| bytes.to_string()));
    }
    let objects: Vec<Object> = options.sections().iter().map(|path| Object { options: &options, path }).collect();
    let is_core = |object: &&Object| object.kind().ends_with("CPU") && object.text("switched_out") != Some("true");
    let cores: Vec<Object> = objects.iter().filter(is_core).copied().collect();
    let first = *cores.first().ok_or_else(|| {
        Error::new("this gem5 config has no running CPU")
            .at(&Location::of_file(path))
            .help("give the config.ini that a run wrote")
    })?;
    options.start_derivation();
    let clock = first.clock()?;
    options.derived(
        "cores",
        format!(
            "{} of {} at 1 / {} ticks of 1 ps = {clock}",
            cores.len(),
            first.kind(),
            (1.0 / clock.0 / TICK.0).round()
        ),
    );
    let mut assumptions = Vec::new();
    if cores.iter().any(|core| core.kind() != first.kind()) {
        assumptions.push(format!("the cores differ, and all are taken to be like {}", first.path));
    }
    let cpu = Cpu { cores: cores.len() as u32, clock, ..shipped::typical_cpu()?.0 };
    let cpu = core::with_units(cpu, first, &objects, &mut assumptions)?;
    let cpu = hierarchy::with_memory(cpu, &cores, &objects, &mut assumptions)
        .map_err(|error| error.at(&Location::of_file(path)))?;
    assumptions.push("math functions, page walks and threading cost what they do on default-host".to_owned());
    Ok(Hardware {
        cpu: Some(cpu),
        assumed: Some(Assumed::Arithmetic),
        assumptions,
        derivations: options.into_derivations(),
        ..super::described(path, "a CPU as gem5 simulates it")
    })
}

impl<'a> Object<'a> {
    fn key(self, name: &str) -> String {
        format!("{}.{name}", self.path)
    }

    /// A value that no derivation cites.
    fn text(self, name: &str) -> Option<&'a str> {
        self.options.peek(&self.key(name)).filter(|text| !text.is_empty() && *text != "Null")
    }

    fn kind(self) -> &'a str {
        self.text("type").unwrap_or_default()
    }

    fn number(self, name: &str, default: f64) -> Result<f64> {
        self.options.number(&self.key(name), default)
    }

    fn positive(self, name: &str) -> Result<f64> {
        match self.text(name) {
            Some(_) => self.options.positive(&self.key(name), 0.0),
            None => Err(Error::new(format!("`{}` has no `{name}`", self.path))
                .at(&self.options.location(&self.key("type")))
                .help("give the whole config.ini that a run wrote")),
        }
    }

    /// The objects that a parameter names.
    fn all(self, name: &str) -> Vec<Self> {
        self.text(name).unwrap_or_default().split_whitespace().map(|path| Self { path, ..self }).collect()
    }

    /// The objects at the other ends of the first of these ports that it has.
    fn peers(self, ports: &[&str]) -> Vec<Self> {
        let ends = ports.iter().map(|port| self.all(port)).find(|ends| !ends.is_empty()).unwrap_or_default();
        ends.into_iter().filter_map(|end| Some(Self { path: end.path.rsplit_once('.')?.0, ..self })).collect()
    }

    fn clock(self) -> Result<Hertz> {
        let mut divider = 1.0;
        for domain in std::iter::successors(Some(self), |inner| inner.all("clk_domain").pop()).take(LONGEST_CHAIN) {
            if domain.text("clock").and_then(leading_number).is_some() {
                return Ok(Hertz(1.0 / (domain.positive("clock")? * divider * TICK.0)));
            }
            divider *= domain.number("clk_divider", 1.0)?.max(1.0);
        }
        Err(Error::new(format!("`{}` has no clock", self.path)).at(&self.options.location(&self.key("type"))))
    }
}
