//! Predicts every point of a grid, in parallel and in constant memory.

use std::sync::OnceLock;

use super::{Study, in_parallel};
use crate::error::Result;
use crate::machine::Machine;
use crate::predict::{ClosedForm, Prediction};
use crate::units::Seconds;
use crate::vary::{Axis, Grid, KeyKind};

/// Points are taken in batches that grow to this size, so that the first rows come at once.
const LARGEST_BATCH: usize = 8192;
/// A batch grows only while it takes less time than this.
const LONGEST_BATCH: std::time::Duration = std::time::Duration::from_millis(100);
/// Fewer points than this are predicted sooner than a closed form is found.
const WORTH_A_CLOSED_FORM: usize = 16;
/// How far a closed form may lie from the exact time, relative to it.
const ROUNDING: f64 = 1e-11;
/// Changing a machine costs more than a prediction, so up to this many are kept for the points that share them.
const MOST_KEPT_MACHINES: usize = 4096;

/// One point with its time.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Its number in the grid.
    pub place: usize,
    /// The value of each key.
    pub values: Vec<f64>,
    /// The predicted time.
    pub seconds: Seconds,
    /// What limits the largest part of that.
    pub bound: String,
}

/// A study over a grid.
pub struct Sweep<'a> {
    /// What is swept.
    pub study: Study<'a>,
    /// The points.
    pub grid: Grid,
    /// The whole prediction of the last point.
    pub last: Prediction,
    closed_form: Option<ClosedForm>,
    /// One for each combination of the machine's keys, or none.
    machines: Vec<OnceLock<Machine>>,
}

impl<'a> Sweep<'a> {
    /// Checks the axes, and both ends of the grid.
    pub fn new(study: Study<'a>, axes: &[Axis]) -> Result<Self> {
        let grid = Grid::new(axes, study.application, study.machine)?;
        let (first_values, last_values) = (grid.values(0), grid.values(grid.points() - 1));
        let (first, last) =
            (study.predict_at(grid.keys(), &first_values)?, study.predict_at(grid.keys(), &last_values)?);
        let agrees = |form: &ClosedForm| {
            [(&first_values, &first), (&last_values, &last)].into_iter().all(|(values, exact)| {
                form.time(values)
                    .is_some_and(|(seconds, _)| (seconds - exact.seconds).0.abs() <= ROUNDING * exact.seconds.0)
            })
        };
        let closed_form = match study.machine {
            Machine::Aspen(machine)
                if grid.points() >= WORTH_A_CLOSED_FORM && grid.keys().iter().all(|key| key.kind != KeyKind::Odds) =>
            {
                let names: Vec<&str> = grid.keys().iter().map(|key| key.name.as_str()).collect();
                let (settings, _) = study.changed(grid.keys(), &last_values)?;
                ClosedForm::new(study.application, &settings, machine, study.options, &names).filter(agrees)
            }
            _ => None,
        };
        let combinations = grid.machine_of(grid.points() - 1) + 1;
        let is_kept = (2..=MOST_KEPT_MACHINES).contains(&combinations) && combinations < grid.points();
        let machines = vec![OnceLock::new(); if is_kept { combinations } else { 0 }];
        Ok(Self { study, grid, last, closed_form, machines })
    }

    fn predict(&self, place: usize, values: &[f64]) -> Result<Prediction> {
        let (study, keys) = (self.study, self.grid.keys());
        let Some(kept) = self.machines.get(self.grid.machine_of(place)) else { return study.predict_at(keys, values) };
        let machine = match kept.get() {
            Some(machine) => machine,
            None => study.changed(keys, values).map(|(_, machine)| kept.get_or_init(|| machine.into_owned()))?,
        };
        Study { settings: &study.settings_at(keys, values), machine, ..study }.predict()
    }

    fn row(&self, place: usize) -> Result<Row> {
        let values = self.grid.values(place);
        let (seconds, bound) = match self.closed_form.as_ref().and_then(|form| form.time(&values)) {
            Some((seconds, bound)) => (seconds, bound.to_owned()),
            None => {
                let named = || {
                    self.grid
                        .keys()
                        .iter()
                        .zip(&values)
                        .map(|(key, value)| format!("{} = {value}", key.name))
                        .collect::<Vec<_>>()
                };
                let prediction = self
                    .predict(place, &values)
                    .map_err(|error| error.help(format!("this is at {}", named().join(", "))))?;
                (prediction.seconds, prediction.bound)
            }
        };
        Ok(Row { place, values, seconds, bound })
    }

    /// Gives `take` the rows in order, a batch at a time.
    pub fn run(&self, take: &mut dyn FnMut(&[Row]) -> Result<()>) -> Result<()> {
        let (mut done, mut batch) = (0, 16);
        while done < self.grid.points() {
            let (places, start): (Vec<usize>, _) =
                ((done..self.grid.points()).take(batch).collect(), std::time::Instant::now());
            let rows: Vec<Row> = in_parallel(&places, |place| self.row(*place))?.into_iter().collect::<Result<_>>()?;
            batch = if start.elapsed() < LONGEST_BATCH { LARGEST_BATCH.min(2 * batch) } else { batch };
            take(&rows)?;
            done += places.len();
        }
        Ok(())
    }
}
