//! Machine YAML: reading, extending another machine, checking and writing.

use std::path::{Path, PathBuf};

use serde_yaml::Value;

use super::calibrate::Progress;
use super::{Dram, Hardware, Machine};
use crate::error::{Error, Location, Result};

/// The format that this release writes, and the newest that it reads.
pub(super) const FORMAT_VERSION: u32 = 1;
/// How long a chain of `extends` may be.
const LONGEST_CHAIN: usize = 32;

/// Figures that may be 0; every other must be above it.
const MAY_BE_ZERO: &[&str] = &[
    "ramp",
    "ramp_in_chain",
    "block_turnover",
    "latency",
    "spread",
    "write",
    "together",
    "rewrite",
    "exposed",
    "fork",
    "fork_per_doubling",
    "page_fault",
    "miss",
    "launch",
    "launch_cycles",
    "block_launch",
    "controller",
    "dependent_issue",
    "core_to_core",
    "misprediction",
    "price",
    "power",
];

/// Figures that are shares of a whole.
pub(crate) const SHARES: [&str; 3] = ["efficiency", "exposed", "turnaround"];
/// A clock in hertz or a bandwidth in bytes per second below this was meant to have a unit.
const LEAST_RATE: f64 = 1e4;

impl Hardware {
    /// Reads machine YAML; `path` names it in messages and locates what it extends.
    pub fn from_yaml(text: &str, path: &Path, progress: &dyn Progress) -> Result<Self> {
        let whole_file = Location::of_file(path);
        let tree = with_base(text, path, progress, &mut Vec::new())?;
        let hardware = Self::from_tree(tree)
            .map_err(|(key, error)| error.at(&Location { line: line_of(text, &key), ..whole_file }))?;
        Ok(hardware)
    }

    /// It as machine YAML.
    pub fn to_yaml(&self) -> String {
        serde_yaml::to_string(self).unwrap_or_default()
    }

    pub(super) fn to_tree(&self) -> Value {
        serde_yaml::to_value(self).unwrap_or_default()
    }

    /// Checks and converts a tree; an error comes with the key at fault.
    pub(super) fn from_tree(tree: Value) -> std::result::Result<Self, (String, Error)> {
        let hardware: Self = serde_path_to_error::deserialize(tree).map_err(|fault| {
            let (key, cause) = (fault.path().to_string(), fault.inner().to_string());
            let mut quoted = cause.split('`').skip(1).step_by(2);
            let error = match quoted.next() {
                Some(name) if cause.starts_with("unknown field") => Error::unknown("machine key", name, quoted),
                _ if key == "." => Error::new(cause),
                _ => Error::new(format!("{key}: {cause}")),
            };
            (key, error)
        })?;
        hardware.check().map(|()| hardware)
    }

    fn check(&self) -> std::result::Result<(), (String, Error)> {
        for (key, value) in figures(&self.to_tree(), "") {
            let name = key.rsplit('.').next().unwrap_or_default();
            let number = value.as_f64().or_else(|| value.as_str()?.split(' ').next()?.parse().ok());
            let may_be_zero = MAY_BE_ZERO.contains(&name) || (key.contains(".timing.t") && name != "tREFI");
            if SHARES.contains(&name) && number.is_some_and(|number| number > 1.0) {
                return Err((key.clone(), Error::new(format!("`{key}` is a share, so it must be at most 1"))));
            } else if (key.contains('.') || ["power", "price"].contains(&name))
                && number.is_some_and(|number| !number.is_finite() || number < 0.0 || (number == 0.0 && !may_be_zero))
            {
                let error = Error::new(format!(
                    "`{key}` is {}, but it must be {} 0",
                    number.unwrap_or_default(),
                    if may_be_zero { "at least" } else { "above" }
                ));
                return Err((key, error));
            }
        }
        let rates = [
            ("cpu.clock", self.cpu.as_ref().map(|cpu| cpu.clock.0)),
            ("cpu.dram.clock", self.cpu.as_ref().and_then(|cpu| Some(cpu.dram.clock?.0))),
            ("cpu.dram.bandwidth", self.cpu.as_ref().and_then(|cpu| Some(cpu.dram.bandwidth?.0))),
            ("gpu.clock", self.gpu.as_ref().map(|gpu| gpu.clock.0)),
            ("gpu.dram.clock", self.gpu.as_ref().and_then(|gpu| Some(gpu.dram.clock?.0))),
            ("link.bandwidth", self.link.map(|link| link.bandwidth.0)),
        ];
        if let Some((key, _)) = rates.into_iter().find(|(_, rate)| rate.is_some_and(|rate| rate < LEAST_RATE)) {
            let error = Error::new(format!("`{key}` is too low for any hardware"));
            return Err((key.to_owned(), error.help("give it a unit, such as `2.4GHz` or `64GB/s`")));
        }
        let is_described = |dram: &Dram| dram.peak().is_some() || dram.bandwidth.is_some();
        let small_cache = self.cpu.iter().flat_map(|cpu| cpu.caches()).position(|cache| cache.size < cache.line);
        match small_cache {
            _ if self.cpu.is_none() && self.gpu.is_none() => Err((
                String::new(),
                Error::new("this machine has no processor").help("give it a `cpu` or a `gpu`, or `extends`"),
            )),
            _ if !self
                .cpu
                .iter()
                .map(|cpu| &cpu.dram)
                .chain(self.gpu.iter().map(|gpu| &gpu.dram))
                .all(is_described) =>
            {
                Err((
                    "dram".to_owned(),
                    Error::new("this memory has no bandwidth")
                        .help("give `bandwidth`, or `channels`, `clock` and `atom`"),
                ))
            }
            Some(level) => Err((
                format!("cpu.l{}.size", level + 1),
                Error::new(format!("the L{} cache is smaller than its line", level + 1))
                    .help("give the size a unit, such as `32KiB`"),
            )),
            None => Ok(()),
        }
    }
}

/// Every scalar of a tree with its dotted key.
pub(super) fn figures(tree: &Value, prefix: &str) -> Vec<(String, Value)> {
    match tree.as_mapping() {
        Some(mapping) => mapping
            .iter()
            .flat_map(|(key, inner)| figures(inner, &format!("{prefix}{}.", key.as_str().unwrap_or_default())))
            .collect(),
        None if tree.is_sequence() => Vec::new(),
        None => vec![(prefix.trim_end_matches('.').to_owned(), tree.clone())],
    }
}

/// The line on which a dotted key stands, or as much of it as is there.
fn line_of(text: &str, key: &str) -> u32 {
    key.split('.').fold(0, |line, name| {
        let names_it = |text: &str| text.split(['{', ',', ' ']).any(|word| word.strip_suffix(':') == Some(name));
        (1..)
            .zip(text.lines())
            .skip((line as usize).saturating_sub(1))
            .find(|(_, text)| names_it(text))
            .map_or(line, |(number, _)| number)
    })
}

pub(super) fn parse_yaml(text: &str, path: &Path) -> Result<Value> {
    // The parser has the same limit, but takes quadratic time to find that it is passed.
    const DEEPEST_NESTING: usize = 128;
    let mut depth = 0;
    for (line, content) in (1..).zip(text.lines()) {
        depth = content
            .bytes()
            .try_fold(depth, |depth: usize, byte| match byte {
                b'[' | b'{' => (depth < DEEPEST_NESTING).then_some(depth + 1),
                b']' | b'}' => Some(depth.saturating_sub(1)),
                _ => Some(depth),
            })
            .ok_or_else(|| {
                Error::new(format!("brackets nest deeper than the limit of {DEEPEST_NESTING}"))
                    .at(&Location { line, ..Location::of_file(path) })
            })?;
    }
    serde_yaml::from_str(text).map_err(|fault| {
        let line = fault.location().map_or(0, |place| place.line() as u32);
        Error::new(format!("this is not valid YAML: {fault}")).at(&Location { line, ..Location::of_file(path) })
    })
}

fn with_base(text: &str, path: &Path, progress: &dyn Progress, chain: &mut Vec<PathBuf>) -> Result<Value> {
    let at = |key: &str| Location { line: line_of(text, key), ..Location::of_file(path) };
    let mut tree = parse_yaml(text, path)?;
    match tree.get("format").and_then(Value::as_u64) {
        Some(version) if version > FORMAT_VERSION.into() => {
            return Err(Error::new(format!(
                "this machine has format {version}, and this release reads up to {FORMAT_VERSION}"
            ))
            .at(&at("format"))
            .help("upgrade tremula"));
        }
        None if tree.get("extends").is_none() => {
            return Err(Error::new("this machine file has no format version")
                .at(&at("format"))
                .help(format!("start it with `format: {FORMAT_VERSION}`")));
        }
        _ => {}
    }
    let Some(bases) = tree.as_mapping_mut().and_then(|mapping| mapping.shift_remove("extends")) else {
        return Ok(tree);
    };
    chain.push(path.to_owned());
    let mut merged = Value::Null;
    for name in bases.as_sequence().cloned().unwrap_or_else(|| vec![bases.clone()]) {
        let name = name
            .as_str()
            .ok_or_else(|| Error::new("`extends` takes the name or the path of a machine").at(&at("extends")))?;
        let beside = path.with_file_name(name);
        let own_text = beside
            .is_file()
            .then(|| crate::files::read_text(&beside))
            .transpose()?
            .or(super::shipped::text(name).map(str::to_owned));
        let base = match own_text.filter(|text| super::import::is_machine_yaml(text)) {
            _ if chain.len() > LONGEST_CHAIN => {
                Err(Error::new(format!("`{name}` extends itself")).help("remove one `extends` of the cycle"))
            }
            Some(text) => with_base(&text, &beside, progress, chain),
            None => match Machine::load(
                &[if beside.exists() { beside.to_str().unwrap_or(name) } else { name }],
                &[],
                progress,
            ) {
                Ok(Machine::Hardware(hardware)) => Ok(hardware.to_tree()),
                Ok(Machine::Aspen(_)) => Err(Error::new("an Aspen machine cannot be extended")),
                Err(error) => Err(error),
            },
        };
        merge(&mut merged, base.map_err(|error| error.at(&at("extends")))?);
    }
    chain.pop();
    merge(
        &mut merged,
        serde_yaml::to_value(
            [("name", path.file_stem().unwrap_or_default().to_string_lossy())]
                .into_iter()
                .collect::<std::collections::BTreeMap<_, _>>(),
        )
        .unwrap_or_default(),
    );
    merge(&mut merged, tree);
    Ok(merged)
}

/// Lays `changes` over `base`: mappings merge, lists join, the newer entries first, and other values replace.
pub(super) fn merge(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Mapping(base), Value::Mapping(changes)) => {
            changes.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value))
        }
        (Value::Sequence(base), Value::Sequence(mut more)) => {
            more.append(base);
            *base = more;
        }
        (base, replacement) => *base = replacement,
    }
}
