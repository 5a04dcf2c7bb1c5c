//! The values that `--vary` gives a parameter or a machine key, and the grid that several make.

use std::str::FromStr;

use crate::error::{Error, Result};
use crate::flow::{Application, OpenKind};
use crate::machine::Machine;
use crate::sym::Number;
use crate::units::UNITS;

const DEFAULT_POINTS: usize = 8;
/// How many values one key, and all keys together, may take.
const MOST_POINTS: usize = 1_000_000_000;

/// One key and its values, in base units.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// A parameter or a machine key.
    pub key: String,
    values: Values,
}

#[derive(Clone, Debug, PartialEq)]
enum Values {
    Listed(Vec<f64>),
    /// Whole ends give whole values.
    Range {
        low: f64,
        high: f64,
        points: usize,
        is_log: bool,
    },
}

/// A number with or without a unit of a machine's figures, in base units.
pub(crate) fn amount(text: &str) -> std::result::Result<f64, String> {
    ["B"]
        .iter()
        .chain(&UNITS)
        .find_map(|unit| crate::units::parse(text, unit).ok())
        .ok_or_else(|| format!("`{text}` is not a number"))
}

impl FromStr for Axis {
    type Err = String;
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (key, spec) = text.split_once('=').ok_or("write KEY=a,b,c or KEY=lo..hi[:points][:log]")?;
        let key = key.trim().to_owned();
        let Some((low, rest)) = spec.split_once("..") else {
            return Ok(Self {
                key,
                values: Values::Listed(spec.split(',').map(amount).collect::<std::result::Result<_, _>>()?),
            });
        };
        let mut parts = rest.split(':');
        let (low, high) = (amount(low)?, amount(parts.next().unwrap_or_default())?);
        let (mut points, mut is_log) = (DEFAULT_POINTS, false);
        for part in parts {
            match Number::parse(part).and_then(|count| usize::try_from(count.to_i64()?).ok()) {
                Some(count @ 1..=MOST_POINTS) => points = count,
                _ if part.eq_ignore_ascii_case("log") => is_log = true,
                _ => return Err(format!("`{part}` is neither `log` nor a number of points from 1 to {MOST_POINTS}")),
            }
        }
        if is_log && low.min(high) <= 0.0 {
            return Err("a logarithmic range must start and end above 0".to_owned());
        }
        Ok(Self { key, values: Values::Range { low, high, points, is_log } })
    }
}

impl Axis {
    /// A key whose values are still to be found.
    pub fn open(key: &str) -> Self {
        Self { key: key.to_owned(), values: Values::Listed(vec![1.0]) }
    }

    /// How many values it has.
    pub fn count(&self) -> usize {
        match &self.values {
            Values::Listed(values) => values.len(),
            Values::Range { points, .. } => *points,
        }
    }

    /// It with no more points than there are whole numbers between whole ends.
    fn without_repeats(mut self) -> Self {
        if let Values::Range { low, high, points, .. } = &mut self.values
            && low.fract() == 0.0
            && high.fract() == 0.0
        {
            *points = (*points).min(((*high - *low).abs() + 1.0) as usize);
        }
        self
    }

    /// One of its values; a range gives whole numbers if the key takes no others.
    pub fn value(&self, place: usize, is_whole: bool) -> f64 {
        match self.values {
            Values::Listed(ref values) => values[place],
            Values::Range { high, points, .. } if place > 0 && place + 1 == points => high,
            Values::Range { low, high, points, is_log } => {
                let share = place as f64 / (points - 1).max(1) as f64;
                let value = if is_log { low * (high / low).powf(share) } else { low + (high - low) * share };
                if is_whole && low.fract() == 0.0 && high.fract() == 0.0 {
                    value.round()
                } else {
                    format!("{value:.12e}").parse().unwrap_or(value)
                }
            }
        }
    }
}

/// A parameter or a machine key.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// What the user calls it.
    pub name: String,
    /// What it sets.
    pub kind: KeyKind,
}

/// What a [`Key`] sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// A parameter of the model or of an Aspen machine.
    Parameter,
    /// The probability of a branch.
    Odds,
    /// A figure of a hardware machine.
    Machine,
}

impl Key {
    /// Finds `name` in `application`, or else in `machine`.
    pub fn new(name: &str, application: &Application, machine: &Machine) -> Result<Self> {
        let is_odds =
            |own: &str| application.notes().iter().any(|note| note.open == Some((own.to_owned(), OpenKind::Odds)));
        let kind = match (application.parameter_called(name), machine) {
            (Ok(own), _) if is_odds(own) => KeyKind::Odds,
            (Ok(_), _) => KeyKind::Parameter,
            (Err(_), Machine::Aspen(aspen)) => {
                application.with_machine(&aspen.declarations)?.parameter_called(name).map(|_| KeyKind::Parameter)?
            }
            (Err(unknown), Machine::Hardware(hardware)) => {
                hardware.full_key(name).map(|_| KeyKind::Machine).map_err(|other| match name {
                    "threads" | "core" => Error::new(unknown.message()).help("the machine's key for that is `cores`"),
                    _ if name.contains('.') => other,
                    _ => unknown,
                })?
            }
        };
        Ok(Self { name: name.to_owned(), kind })
    }

    /// The unit of its values on `machine`, if they have one.
    pub fn unit(&self, machine: &Machine) -> &'static str {
        match machine {
            Machine::Hardware(hardware) if self.kind == KeyKind::Machine => hardware.unit_of(&self.name),
            _ => "",
        }
    }
}

/// Every combination of the values of some axes; the last changes fastest.
#[derive(Clone, Debug)]
pub struct Grid {
    keys: Vec<Key>,
    /// Each axis, and whether its values are whole.
    axes: Vec<(Axis, bool)>,
    points: usize,
}

impl Grid {
    /// Sorts the axes into parameters of `application` and keys of `machine`.
    pub fn new(axes: &[Axis], application: &Application, machine: &Machine) -> Result<Self> {
        if let Some(twice) =
            (0..axes.len()).find(|place| axes[..*place].iter().any(|earlier| earlier.key == axes[*place].key))
        {
            return Err(
                Error::new(format!("`{}` is varied twice", axes[twice].key)).help("give all its values in one --vary")
            );
        }
        let keys: Vec<Key> =
            axes.iter().map(|axis| Key::new(&axis.key, application, machine)).collect::<Result<_>>()?;
        let settled = |(axis, key): (&Axis, &Key)| {
            let is_share = [0, axis.count() - 1].iter().all(|end| axis.value(*end, false).abs() <= 1.0);
            let is_whole = match key.kind {
                KeyKind::Parameter => application.is_generated() || !is_share,
                kind => kind == KeyKind::Machine && !is_share,
            };
            (if is_whole { axis.clone().without_repeats() } else { axis.clone() }, is_whole)
        };
        let axes: Vec<(Axis, bool)> = axes.iter().zip(&keys).map(settled).collect();
        let points = axes
            .iter()
            .try_fold(1_usize, |points, (axis, _)| points.checked_mul(axis.count()))
            .filter(|points| *points <= MOST_POINTS);
        let points =
            points.ok_or_else(|| Error::new(format!("the grid has more than the limit of {MOST_POINTS} points")))?;
        Ok(Self { keys, axes, points })
    }

    /// How many points it has; 1 without any axis.
    pub fn points(&self) -> usize {
        self.points
    }

    /// The keys, in order.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// How many values each key takes.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|(axis, _)| axis.count()).collect()
    }

    /// Which combination of the machine's keys point number `place` has, counted as points are.
    pub(crate) fn machine_of(&self, mut place: usize) -> usize {
        let (mut number, mut combinations) = (0, 1);
        for (key, (axis, _)) in self.keys.iter().zip(&self.axes).rev() {
            if key.kind == KeyKind::Machine {
                (number, combinations) = (number + place % axis.count() * combinations, combinations * axis.count());
            }
            place /= axis.count();
        }
        number
    }

    /// The value of each key at point number `place`.
    pub fn values(&self, mut place: usize) -> Vec<f64> {
        let mut values = vec![0.0; self.axes.len()];
        for (slot, (axis, is_whole)) in values.iter_mut().zip(&self.axes).rev() {
            *slot = axis.value(place % axis.count(), *is_whole);
            place /= axis.count();
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<f64> {
        let axis = text.parse::<Axis>().unwrap().without_repeats();
        (0..axis.count()).map(|place| axis.value(place, true)).collect()
    }

    #[test]
    fn ranges_include_both_ends() {
        assert_eq!(values("n=1e3..1e6:4:log"), [1e3, 1e4, 1e5, 1e6]);
        assert_eq!(values("n=10..20:3"), [10.0, 15.0, 20.0]);
        assert_eq!(values("cores=1..4"), [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(values("l2.size=256KiB,1MiB"), [262144.0, 1048576.0]);
        assert!("n=0..8:log".parse::<Axis>().is_err() && "n".parse::<Axis>().is_err());
    }
}
