//! Which figure of a machine matters most.

use serde::Serialize;

use super::{Study, in_parallel};
use crate::error::Result;
use crate::machine::{Machine, SHARES};
use crate::units::{Seconds, as_number};

/// One figure of a machine, changed in the direction that helps.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lever {
    /// The name that `--set` takes, or `-p` for an Aspen machine.
    pub key: String,
    /// The machine's own value.
    pub value: f64,
    /// The better of the two values tried.
    pub better_value: f64,
    /// The time with that.
    #[serde(serialize_with = "as_number")]
    pub seconds: Seconds,
    /// The machine's own time over that.
    pub speedup: f64,
    /// The time with the other value tried, over the machine's own; none if no machine can have that value.
    pub slowdown: Option<f64>,
    /// What limits the program after the change.
    pub bound: String,
}

impl Study<'_> {
    pub(super) fn figures(&self) -> Result<Vec<(String, f64)>> {
        match self.machine {
            Machine::Hardware(hardware) => Ok(hardware.figures()),
            Machine::Aspen(machine) => {
                let joined = self.application.with_machine(&machine.declarations)?;
                let all =
                    crate::flow::Evaluator::new(&joined, self.settings, crate::flow::Symbolic::Unset)?.parameters();
                let own =
                    all.into_iter().filter(|parameter| self.application.parameter_called(&parameter.name).is_err());
                Ok(own.filter_map(|parameter| Some((parameter.name, parameter.value?))).collect())
            }
        }
    }

    /// Each figure of the machine multiplied and divided by `factor`, the greatest gain first.
    pub fn sensitivity(&self, factor: f64) -> Result<Vec<Lever>> {
        let base = self.predict()?.seconds;
        let lever = |(name, value): &(String, f64)| {
            let key = [self.key(name).ok()?];
            let attempt = |changed: f64| {
                let whole = if changed > *value { changed.ceil() } else { changed.floor() };
                [changed, whole]
                    .into_iter()
                    .find_map(|changed| Some((changed, self.predict_at(&key, &[changed]).ok()?)))
            };
            // More than all of a cache is a larger cache, which has a key of its own.
            let most = if SHARES.iter().chain(&["usable"]).any(|share| name.ends_with(share)) {
                value.max(1.0)
            } else {
                f64::INFINITY
            };
            let mut tried: Vec<_> =
                [(value * factor).min(most), value / factor].into_iter().filter_map(attempt).collect();
            tried.sort_by(|a, b| a.1.seconds.0.total_cmp(&b.1.seconds.0));
            let ratio = |a: Seconds, b: Seconds| if b.0 > 0.0 { a / b } else { 1.0 };
            let (better_value, best) = tried.first()?;
            Some(Lever {
                key: name.clone(),
                value: *value,
                better_value: *better_value,
                seconds: best.seconds,
                speedup: ratio(base, best.seconds),
                slowdown: tried.get(1).map(|(_, worse)| ratio(worse.seconds, base)),
                bound: best.bound.clone(),
            })
        };
        let mut levers: Vec<Lever> = in_parallel(&self.figures()?, lever)?.into_iter().flatten().collect();
        levers.sort_by(|a, b| {
            b.speedup.total_cmp(&a.speedup).then(b.slowdown.unwrap_or(1.0).total_cmp(&a.slowdown.unwrap_or(1.0)))
        });
        Ok(levers)
    }
}
