//! Searches over one size. Time has cliffs, so a search samples whole ranges and never only halves one.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::{Study, in_parallel};
use crate::error::{Error, Result};
use crate::flow::{Evaluator, Symbolic};
use crate::units::{Bytes, Seconds};
use crate::vary::{Key, KeyKind};

/// No search goes beyond this size.
pub const LARGEST_SIZE: i64 = 1 << 50;
/// A range of up to this many sizes is tried whole; a longer one is sampled this often and then narrowed.
const SAMPLES: i64 = 192;
/// Once a size costs this many budgets, no cliff brings a larger one back within it.
const DEEPEST_CLIFF: f64 = 16.0;
/// Two machines are compared up to the size at which both take a day.
const LONGEST_COMPARED: Seconds = Seconds(86400.0);
/// How many sizes they are compared at, for each doubling.
const SAMPLES_PER_OCTAVE: f64 = 8.0;

/// What a problem must fit within.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// Its predicted time.
    Time(Seconds),
    /// The most memory that it has in use.
    Memory(Bytes),
}

impl std::str::FromStr for Budget {
    type Err = String;
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let has_unit = text.trim_end().ends_with(char::is_alphabetic);
        let amount = |unit: &str| crate::units::parse(text, unit).ok().filter(|amount| has_unit && *amount > 0.0);
        let is_time = text.trim_end().ends_with(['s', 'h']) || text.trim_end().ends_with("min");
        let budget =
            if is_time { amount("s").map(Seconds).map(Self::Time) } else { amount("B").map(Bytes).map(Self::Memory) };
        budget.ok_or_else(|| "write a time or an amount of memory with its unit, such as 1s, 10min or 16GiB".to_owned())
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Time(time) => time.fmt(f),
            Self::Memory(memory) => memory.fmt(f),
        }
    }
}

/// The largest size within some budgets.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Largest {
    /// The size.
    pub value: i64,
    /// The bytes in use there, if the model sizes all its data.
    pub memory_bytes: Option<f64>,
    /// Smaller sizes that were found to be over the budget.
    pub smaller_but_over: Vec<i64>,
}

/// A size at which the faster of two machines changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Crossing {
    /// The first size on the new side.
    pub value: i64,
    /// Whether the second machine is the faster from there on.
    pub second_is_faster: bool,
}

/// Sizes spread evenly over `range`, with both its ends.
fn spread(range: &RangeInclusive<i64>) -> Vec<i64> {
    let span = range.end() - range.start();
    let steps = span.clamp(1, SAMPLES);
    (0..=span.min(steps))
        .map(|step| range.start() + (i128::from(span) * i128::from(step) / i128::from(steps)) as i64)
        .collect()
}

impl Study<'_> {
    /// The values of `name` to search. Those of a machine have no natural range.
    fn limits(&self, name: &str, range: Option<RangeInclusive<i64>>) -> Result<RangeInclusive<i64>> {
        if range.is_none() && self.key(name)?.kind == KeyKind::Machine {
            return Err(Error::new(format!("`{name}` is a figure of the machine, not a size"))
                .help("give the values to search with --between, such as 1..256"));
        }
        Ok(range.unwrap_or(1..=LARGEST_SIZE))
    }

    fn time_at(&self, key: &Key, size: i64) -> Result<Seconds> {
        Ok(self.predict_at(std::slice::from_ref(key), &[size as f64])?.seconds)
    }

    fn memory_at(&self, key: &Key, size: i64) -> Result<Option<Bytes>> {
        let settings = self.application.with_own_settings(&self.changed(std::slice::from_ref(key), &[size as f64])?.0);
        let flow = Evaluator::new(self.application, &settings, Symbolic::Unset)?.flow()?;
        Ok(crate::memory::peak(&flow).map(|bytes| Bytes(bytes.to_f64())))
    }

    /// The share of the tightest budget that a size takes.
    fn share_at(&self, key: &Key, size: i64, budgets: &[Budget]) -> Result<f64> {
        budgets.iter().try_fold(0.0, |most: f64, budget| {
            let unknown = || Error::new("the size of some data is not known").help("give the other sizes with -p");
            Ok(most.max(match budget {
                Budget::Time(time) => self.time_at(key, size)? / *time,
                Budget::Memory(memory) => self.memory_at(key, size)?.ok_or_else(unknown)? / *memory,
            }))
        })
    }

    /// The largest value of `name`, within `range` if there is one, that fits every budget.
    pub fn largest(&self, name: &str, budgets: &[Budget], range: Option<RangeInclusive<i64>>) -> Result<Largest> {
        let (key, limits) = (self.key(name)?, self.limits(name, range)?);
        let wanted = budgets.iter().map(Budget::to_string).collect::<Vec<_>>().join(" and ");
        let (mut low, mut high, mut is_valid) = (None, *limits.start(), false);
        let mut smaller_but_over = Vec::new();
        loop {
            // A model may have no value at the smallest sizes.
            let share = match self.share_at(&key, high, budgets) {
                Err(_) if !is_valid && high < 64.min(*limits.end()) => f64::NAN,
                other => other?,
            };
            is_valid |= !share.is_nan();
            low = if share <= 1.0 { Some(high) } else { low };
            smaller_but_over.extend((share > 1.0).then_some(high));
            if share > DEEPEST_CLIFF || high == *limits.end() {
                break;
            }
            high = (2 * high).clamp(high + 1, *limits.end());
        }
        let Some(mut low) = low else {
            return Err(Error::new(format!("no value of `{name}` fits within {wanted}"))
                .help("allow more, or make the other sizes smaller"));
        };
        if low == LARGEST_SIZE {
            return Err(Error::new(format!("every value of `{name}` up to 2^50 fits within {wanted}"))
                .help("name a size that the work or the data grows with"));
        }
        loop {
            let sizes = spread(&(low..=high));
            let shares = in_parallel(&sizes, |size| self.share_at(&key, *size, budgets))?
                .into_iter()
                .collect::<Result<Vec<_>>>()?;
            let last = shares.iter().rposition(|share| *share <= 1.0).unwrap_or(0);
            smaller_but_over.extend((0..last).filter(|place| shares[*place] > 1.0).map(|place| sizes[place]));
            let is_whole = high - low <= SAMPLES;
            // The next few samples may only have hit slow sizes.
            (low, high) = (sizes[last], sizes[(last + 8).min(sizes.len() - 1)]);
            if is_whole {
                break;
            }
        }
        smaller_but_over.retain(|size| *size < low);
        smaller_but_over.sort_unstable();
        smaller_but_over.dedup();
        Ok(Largest { value: low, memory_bytes: self.memory_at(&key, low)?.map(|bytes| bytes.0), smaller_but_over })
    }

    /// Which of it and `second` is faster at the smallest value of `name`, then each value at which that changes.
    pub fn crossings(&self, second: &Study, name: &str, range: Option<RangeInclusive<i64>>) -> Result<Vec<Crossing>> {
        let keys = (self.key(name)?, second.key(name)?);
        let times = |size: i64| Ok::<_, Error>((self.time_at(&keys.0, size)?, second.time_at(&keys.1, size)?));
        let side = |size: i64| times(size).map(|(first, second)| second < first);
        let limits = self.limits(name, range.clone())?;
        let doublings = || {
            std::iter::successors(Some(*limits.start()), |size| {
                (size < limits.end()).then(|| (2 * size).clamp(size + 1, *limits.end()))
            })
        };
        let low = doublings().take(7).find(|size| side(*size).is_ok()).unwrap_or(*limits.start());
        let is_long = |size: &i64| {
            *size >= low && !times(*size).is_ok_and(|(first, second)| first.min(second) < LONGEST_COMPARED)
        };
        let high = doublings().filter(|_| range.is_none()).find(is_long).unwrap_or(*limits.end());
        let growth = 2_f64.powf(1.0 / SAMPLES_PER_OCTAVE);
        let sizes: Vec<i64> = std::iter::successors(Some(low), |size| {
            (*size < high).then(|| ((*size as f64 * growth) as i64).clamp(size + 1, high))
        })
        .collect();
        let sides = in_parallel(&sizes, |size| side(*size))?.into_iter().collect::<Result<Vec<_>>>()?;
        let mut crossings = vec![Crossing { value: low, second_is_faster: sides[0] }];
        for place in (1..sizes.len()).filter(|place| sides[*place] != sides[place - 1]) {
            let (mut before, mut after) = (sizes[place - 1], sizes[place]);
            while after - before > 1 {
                let near = spread(&(before..=after));
                let held = in_parallel(&near, |size| side(*size))?.into_iter().collect::<Result<Vec<_>>>()?;
                let last = held.iter().rposition(|held| *held != sides[place]).unwrap_or(0);
                (before, after) = (near[last], near[last + 1]);
            }
            crossings.push(Crossing { value: after, second_is_faster: sides[place] });
        }
        Ok(crossings)
    }
}
