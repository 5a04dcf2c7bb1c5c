//! What-if questions, each answered by many predictions.
//!
//! Invariant: every time given here is what [`crate::predict::predict`] gives for that point.

mod compare;
mod cost;
mod fit;
mod launches;
mod sensitivity;
mod solve;
mod sweep;
mod timings;

use std::borrow::Cow;
use std::sync::LazyLock;

pub use compare::{RegionPair, pair_regions};
pub use cost::{Cost, Design, Front};
pub use fit::{Estimate, Fit, Residual};
pub use launches::{LaunchRanking, RankedLaunch};
use rayon::prelude::*;
pub use sensitivity::Lever;
pub use solve::{Budget, Crossing, Largest};
pub use sweep::{Row, Sweep};
pub use timings::Timings;

use crate::error::{Error, Result};
use crate::flow::{Application, Settings};
use crate::machine::{Change, Machine};
use crate::predict::{Options, Prediction, predict};
use crate::sym::Number;
use crate::vary::{Key, KeyKind};

/// A program on a machine: the starting point of every question.
#[derive(Clone, Copy)]
pub struct Study<'a> {
    /// The program's model.
    pub application: &'a Application,
    /// The values of its parameters.
    pub settings: &'a Settings,
    /// What it runs on.
    pub machine: &'a Machine,
    /// How it is built and run.
    pub options: &'a Options,
}

impl<'a> Study<'a> {
    /// The prediction with nothing changed.
    pub fn predict(&self) -> Result<Prediction> {
        predict(self.application, self.settings, self.machine, self.options)
    }

    /// The parameter or machine key that the user calls `name`.
    pub fn key(&self, name: &str) -> Result<Key> {
        Key::new(name, self.application, self.machine)
    }

    /// The settings and the machine once each of `keys` has its value.
    pub fn changed(&self, keys: &[Key], values: &[f64]) -> Result<(Settings, Cow<'a, Machine>)> {
        let of_machine = keys.iter().zip(values).filter(|(key, _)| key.kind == KeyKind::Machine);
        let changes: Vec<Change> =
            of_machine.map(|(key, value)| Change { key: key.name.clone(), value: value.to_string() }).collect();
        let machine =
            if changes.is_empty() { Cow::Borrowed(self.machine) } else { Cow::Owned(self.machine.changed(&changes)?) };
        Ok((self.settings_at(keys, values), machine))
    }

    fn settings_at(&self, keys: &[Key], values: &[f64]) -> Settings {
        let mut settings = self.settings.clone();
        for (key, value) in keys.iter().zip(values).filter(|(key, _)| key.kind != KeyKind::Machine) {
            settings.insert(key.name.clone(), Number::from_f64(*value).unwrap_or_default());
        }
        settings
    }

    /// The prediction once each of `keys` has its value.
    pub fn predict_at(&self, keys: &[Key], values: &[f64]) -> Result<Prediction> {
        let (settings, machine) = self.changed(keys, values)?;
        predict(self.application, &settings, &machine, self.options)
    }
}

/// `work` on each of `items`, on all cores. The results keep their order.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Result<Vec<R>> {
    static WORKERS: LazyLock<std::result::Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(crate::STACK_BYTES).build());
    let workers = WORKERS
        .as_ref()
        .map_err(|cause| Error::new(format!("cannot start threads: {cause}")).help("set RAYON_NUM_THREADS=1"))?;
    Ok(workers.install(|| items.par_iter().map(work).collect()))
}
