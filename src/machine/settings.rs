//! Changes to a machine by key, as `--set` and `--vary` make them.

use serde_yaml::{Mapping, Value};

use super::Hardware;
use super::file::{figures, merge};
use crate::error::{Error, Result};

/// Keys that can be set although the machine does not have them yet.
const OPTIONAL: [&str; 7] =
    ["power", "price", "cpu.bus", "cpu.dram.capacity", "gpu.dram.capacity", "network.bandwidth", "network.latency"];

/// A new value for one key of a machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// A dotted key. `cpu.` or `gpu.` may be left off for the main processor, and so may any other start that is unambiguous.
    pub key: String,
    /// A number, with or without its unit.
    pub value: String,
}

impl std::str::FromStr for Change {
    type Err = String;
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, such as l2.size=512KiB")?;
        Ok(Self { key: key.trim().to_owned(), value: value.trim().to_owned() })
    }
}

fn unit(value: &Value) -> Option<&'static str> {
    crate::units::UNITS.into_iter().find(|unit| value.as_str().is_some_and(|text| text.ends_with(unit)))
}

impl Hardware {
    /// The unit of the figure that the user calls `key`; empty for a plain number.
    pub fn unit_of(&self, key: &str) -> &'static str {
        let full = self.full_key(key).unwrap_or_default();
        figures(&self.to_tree(), "")
            .iter()
            .find(|(known, _)| *known == full)
            .and_then(|(_, value)| unit(value))
            .unwrap_or_default()
    }

    fn main_prefix(&self) -> &'static str {
        if self.gpu.is_some() { "gpu." } else { "cpu." }
    }

    /// Every figure that can be set, by its full key, with its value in base units.
    pub fn figures(&self) -> Vec<(String, f64)> {
        let number = |value: &Value| value.as_f64().or_else(|| crate::units::parse(value.as_str()?, unit(value)?).ok());
        let settable = figures(&self.to_tree(), "")
            .into_iter()
            .filter(|(key, _)| key.contains('.') || OPTIONAL.contains(&key.as_str()));
        settable.filter_map(|(key, value)| Some((key, number(&value)?))).collect()
    }

    /// The full key that the user's `key` stands for.
    pub fn full_key(&self, key: &str) -> Result<String> {
        self.full_key_in(&self.to_tree(), key)
    }

    fn full_key_in(&self, tree: &Value, key: &str) -> Result<String> {
        let at = |full: &&str| {
            full.contains('.')
                && full
                    .split('.')
                    .try_fold(tree, |inner, name| inner.get(name))
                    .is_some_and(|found| !found.is_mapping() && !found.is_sequence())
        };
        if let Some(full) = [format!("{}{key}", self.main_prefix()).as_str(), key].into_iter().find(at) {
            return Ok(full.to_owned());
        }
        let own = figures(tree, "").into_iter().map(|(key, _)| key).filter(|key| key.contains('.'));
        let keys: Vec<String> = own.chain(OPTIONAL.map(str::to_owned)).collect();
        let (wanted, main) = (key.to_lowercase().replace("host.", "cpu."), self.main_prefix());
        let whole = [format!("{main}{wanted}"), wanted.clone()]
            .into_iter()
            .find_map(|full| keys.iter().find(|known| known.to_lowercase() == full));
        let ends_so = |known: &&String| {
            known.starts_with(main) && known.to_lowercase().replace(".timing.", ".").ends_with(&format!(".{wanted}"))
        };
        match (whole, keys.iter().filter(ends_so).collect::<Vec<_>>().as_slice()) {
            (Some(full), _) | (None, &[full]) => Ok(full.clone()),
            _ if wanted.starts_with("dram.")
                && keys.contains(&format!("{main}dram.bandwidth"))
                && ["dram.clock", "dram.channels"].contains(&wanted.as_str()) =>
            {
                Err(Error::new(format!("`{key}` is not known for {}, whose memory was only measured", self.name))
                    .help("set `dram.bandwidth` instead"))
            }
            _ => Err(Error::unknown("machine key", key, keys.iter().map(|known| known.trim_start_matches(main)))),
        }
    }

    /// It with `changes` made.
    pub fn changed(&self, changes: &[Change]) -> Result<Self> {
        let mut tree = self.to_tree();
        let keys: Vec<String> =
            changes.iter().map(|change| self.full_key_in(&tree, &change.key)).collect::<Result<_>>()?;
        for (key, change) in keys.iter().zip(changes) {
            let value = match (change.value.parse::<f64>(), change.value.parse::<bool>()) {
                (Ok(number), _) if number.fract() == 0.0 && number.abs() < 1e15 => Value::from(number as i64),
                (Ok(number), _) => Value::from(number),
                (_, Ok(switch)) => Value::from(switch),
                _ => Value::from(change.value.as_str()),
            };
            merge(
                &mut tree,
                key.rsplit('.').fold(value, |inner, name| Value::Mapping(Mapping::from_iter([(name.into(), inner)]))),
            );
        }
        let mut changed = Self::from_tree(tree).map_err(|(_, error)| error)?;
        // One core keeps its share of a memory that is known only by its bandwidth.
        if let (Some(before), Some(after)) = (&self.cpu, &mut changed.cpu) {
            // A last cache that all cores share stays one cache.
            if let Some(last) = after.l3.as_mut().or(after.l2.as_mut().filter(|_| before.cores > 1))
                && [last.shared_by, before.last_cache().shared_by] == [before.cores; 2]
            {
                last.shared_by = after.cores;
            }
            let pattern = super::Pattern::stream(before.l1.line);
            let ratio = after.dram.sustained(pattern).bandwidth / before.dram.sustained(pattern).bandwidth;
            if after.core_dram == before.core_dram && before.dram.latency(0.0) != after.dram.latency(0.0) {
                after.core_dram = before.core_memory_with(&after.dram);
            } else if after.core_dram == before.core_dram && before.dram.peak().is_none() {
                (after.core_dram.one_stream, after.core_dram.many_streams) =
                    (before.core_dram.one_stream * ratio, before.core_dram.many_streams * ratio);
                after.core_dram.write = before.core_dram.write / ratio;
                after.core_dram.rewrite = before.core_dram.rewrite / ratio;
            }
        }
        for key in keys {
            changed.assumptions.retain(|text| !text.contains(&format!("--set {key}=")));
            changed.cpu.iter_mut().filter(|_| key == "cpu.vector").for_each(|cpu| cpu.preferred_vector = None);
            changed.assumed.take_if(|assumed| *assumed == super::Assumed::Arithmetic && key == "cpu.vector");
        }
        changed.derivations = if changes.is_empty() { self.derivations.clone() } else { Vec::new() };
        Ok(changed)
    }
}
