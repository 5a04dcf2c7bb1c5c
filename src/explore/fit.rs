//! Finds the values of unknown parameters that best explain measured times.
//!
//! It minimises the squared logarithms of predicted over measured, so that short and long runs weigh alike. Time is
//! not smooth in its parameters, so the search (Nelder and Mead, 1965) uses no derivatives.

use argmin::core::{CostFunction, Executor};
use argmin::solver::neldermead::NelderMead;
use indexmap::IndexMap;
use serde::Serialize;

use super::{Study, Timings, in_parallel};
use crate::error::{Assumption, Error, Result};
use crate::predict::Prediction;
use crate::units::{Seconds, as_number};
use crate::vary::{Key, KeyKind};

/// Each unknown is first tried at e to these powers of its value.
const FIRST_GUESSES: std::ops::RangeInclusive<i32> = -10..=20;
const STEPS_PER_UNKNOWN: u64 = 120;
/// The relative change by which the effect of an unknown is measured.
const NUDGE: f64 = 0.05;
/// An unknown whose own effect on the times is below this, for a relative change of 1, is not determined by them.
const LEAST_EFFECT: f64 = 2e-3;
/// The misfit of values at which the model has no time.
const NO_FIT: f64 = 1e12;

/// The value found for one unknown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// Its name.
    pub name: String,
    /// The best value, in base units.
    pub value: f64,
    /// Whether the timings tell it apart from the other unknowns. If not, other values fit as well.
    pub is_determined: bool,
    /// Its standard error, if there are more timings than unknowns.
    pub standard_error: Option<f64>,
}

/// One timing beside the fitted model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Residual {
    /// The row's sizes and machine keys.
    pub values: IndexMap<String, f64>,
    /// The row's time.
    #[serde(serialize_with = "as_number")]
    pub measured_seconds: Seconds,
    /// The model's.
    #[serde(serialize_with = "as_number")]
    pub predicted_seconds: Seconds,
    /// The greater over the lesser, less 1; negative where the prediction is too low.
    pub error: f64,
}

/// The outcome of a fit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fit {
    /// One for each unknown.
    pub estimates: Vec<Estimate>,
    /// One for each timing.
    pub residuals: Vec<Residual>,
    /// Columns that name no parameter and no machine key.
    pub ignored_columns: Vec<String>,
    /// What the fitted predictions still rest on.
    pub assumptions: Vec<Assumption>,
}

struct Problem<'a> {
    study: Study<'a>,
    /// Those of the columns, then the unknowns.
    keys: Vec<Key>,
    /// Each unknown with its starting value, and whether it takes only whole numbers.
    unknowns: Vec<(Key, f64, bool)>,
    rows: Vec<(Vec<f64>, Seconds)>,
}

impl Problem<'_> {
    /// The search runs over logarithms, or for odds over log odds, so that every point of it is allowed.
    fn values(&self, position: &[f64]) -> Vec<f64> {
        let value = |((key, start, is_whole), along): (&(Key, f64, bool), &f64)| match key.kind {
            KeyKind::Odds => 1.0 / (1.0 + (-along).exp()),
            _ if *is_whole => (start * along.exp()).round(),
            _ => format!("{:.8e}", start * along.exp()).parse().unwrap_or(*start),
        };
        self.unknowns.iter().zip(position).map(value).collect()
    }

    fn times(&self, values: &[f64]) -> Result<Vec<Seconds>> {
        let time = |(known, _): &(Vec<f64>, Seconds)| {
            Ok(self.study.predict_at(&self.keys, &[known, values].concat())?.seconds)
        };
        in_parallel(&self.rows, time)?.into_iter().collect()
    }

    fn misfits(&self, values: &[f64]) -> Result<Vec<f64>> {
        Ok(self
            .times(values)?
            .into_iter()
            .zip(&self.rows)
            .map(|(time, (_, measured))| (time / *measured).ln())
            .collect())
    }

    fn misfit(&self, position: &[f64]) -> f64 {
        self.misfits(&self.values(position)).map_or(NO_FIT, |misfits| dot(&misfits, &misfits).min(NO_FIT))
    }

    fn search(&self) -> Result<Vec<f64>> {
        let mut best = vec![0.0; self.unknowns.len()];
        for unknown in 0..best.len() {
            let mut guesses: Vec<Vec<f64>> = FIRST_GUESSES.map(|guess| moved(&best, unknown, guess.into())).collect();
            guesses.sort_by(|a, b| a[unknown].abs().total_cmp(&b[unknown].abs()));
            let scored = guesses.into_iter().map(|guess| (self.misfit(&guess), guess));
            best = scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(best, |(_, guess)| guess);
        }
        let failed = |cause: argmin::core::Error| Error::new(format!("the fit failed: {cause}"));
        // A simplex can collapse early, so it starts again from its own result.
        for reach in [1.0, -2.0, 0.2] {
            let simplex = (0..best.len()).map(|unknown| moved(&best, unknown, reach)).chain([best.clone()]).collect();
            let solver = NelderMead::new(simplex).with_sd_tolerance(1e-13).map_err(failed)?;
            let steps = STEPS_PER_UNKNOWN * best.len() as u64;
            best = Executor::new(self, solver)
                .configure(|state| state.max_iters(steps))
                .run()
                .map_err(failed)?
                .state
                .best_param
                .unwrap_or(best);
        }
        Ok(self.values(&best))
    }

    /// How the misfits change with the logarithm of each unknown.
    fn effects(&self, values: &[f64], misfits: &[f64]) -> Vec<Vec<f64>> {
        let effect = |(unknown, (_, _, is_whole)): (usize, &(Key, f64, bool))| {
            let step = if *is_whole { (values[unknown] * NUDGE).ceil().max(1.0) } else { values[unknown] * NUDGE };
            let nudged = [step, -step]
                .into_iter()
                .find_map(|step| Some((step, self.misfits(&moved(values, unknown, step)).ok()?)));
            let slopes = |(step, after): (f64, Vec<f64>)| {
                after
                    .iter()
                    .zip(misfits)
                    .map(|(after, before)| (after - before) / (step / values[unknown]).ln_1p())
                    .collect()
            };
            nudged.map_or(vec![0.0; misfits.len()], slopes)
        };
        self.unknowns.iter().enumerate().map(effect).collect()
    }
}

impl CostFunction for &Problem<'_> {
    type Param = Vec<f64>;
    type Output = f64;
    fn cost(&self, position: &Vec<f64>) -> std::result::Result<f64, argmin::core::Error> {
        Ok(self.misfit(position))
    }
}

fn moved(position: &[f64], axis: usize, by: f64) -> Vec<f64> {
    position.iter().enumerate().map(|(place, along)| if place == axis { along + by } else { *along }).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The size of the part of one effect that the others cannot imitate.
fn own_effect(effects: &[Vec<f64>], own: usize) -> f64 {
    let mut rest: Vec<Vec<f64>> = effects.to_vec();
    rest.swap(0, own);
    while let Some(other) = rest.pop() {
        let size = dot(&other, &other);
        if rest.is_empty() {
            return size.sqrt();
        }
        for effect in rest.iter_mut().filter(|_| size.sqrt() > LEAST_EFFECT) {
            let share = dot(effect, &other) / size;
            effect.iter_mut().zip(&other).for_each(|(slope, other)| *slope -= share * other);
        }
    }
    0.0
}

impl Study<'_> {
    /// Fits the parameters or machine keys `unknowns`. Without any, it fits all that depend on data and have no value.
    /// With the fit comes the prediction of the first timing.
    pub fn fit(&self, timings: &Timings, unknowns: &[String]) -> Result<(Fit, Prediction)> {
        let (mut keys, mut columns, mut ignored_columns) = (Vec::new(), Vec::new(), Vec::new());
        for column in timings.other_columns() {
            let heading = &timings.headings[column];
            match self
                .key(heading)
                .or_else(|_| self.key(&heading.to_lowercase()))
                .or_else(|_| self.key(&heading.to_uppercase()))
            {
                Ok(key) => {
                    keys.push(key);
                    columns.push(timings.column(column)?);
                }
                Err(_) => ignored_columns.push(heading.clone()),
            }
        }
        let rows: Vec<(Vec<f64>, Seconds)> = timings
            .times()?
            .into_iter()
            .enumerate()
            .map(|(row, time)| (columns.iter().map(|column| column[row]).collect(), time))
            .collect();
        let names: Vec<String> = keys.iter().map(|key| key.name.clone()).collect();
        if let Some(name) = unknowns.iter().find(|name| names.contains(name)) {
            return Err(Error::new(format!("`{name}` is both unknown and a column of the timings"))
                .help("remove one of the two"));
        }
        let open = || {
            Ok::<_, Error>(
                self.predict_at(&keys, &rows[0].0)?
                    .assumptions
                    .into_iter()
                    .filter_map(|assumption| assumption.parameter)
                    .collect(),
            )
        };
        let unknowns: Vec<String> = if unknowns.is_empty() { open()? } else { unknowns.to_vec() };
        if unknowns.is_empty() || unknowns.len() > rows.len() {
            let message = format!("there are {} unknowns for {} timings", unknowns.len(), rows.len());
            return Err(Error::new(message)
                .help("name from one to as many as there are timings with --unknown, and set the others with -p"));
        }
        let found = unknowns
            .iter()
            .map(|name| Ok((self.key(name)?, self.value_of(name)?.filter(|value| *value > 0.0).unwrap_or(1.0), false)))
            .collect::<Result<Vec<_>>>()?;
        keys.extend(found.iter().map(|(key, ..)| key.clone()));
        let mut problem = Problem { study: *self, keys, unknowns: found, rows };
        let start = problem.values(&vec![0.0; unknowns.len()]);
        problem.times(&start)?;
        for unknown in 0..unknowns.len() {
            problem.unknowns[unknown].2 =
                start[unknown].fract() == 0.0 && problem.times(&moved(&start, unknown, 0.25)).is_err();
        }
        let values = problem.search()?;
        let misfits = problem.misfits(&values)?;
        let (effects, freedom) = (problem.effects(&values, &misfits), misfits.len() - values.len());
        let scatter = (freedom > 0).then(|| (dot(&misfits, &misfits) / freedom as f64).sqrt());
        let estimate = |(unknown, name): (usize, &String)| {
            let effect =
                Some(own_effect(&effects, unknown)).filter(|effect| *effect > LEAST_EFFECT.max(scatter.unwrap_or(0.0)));
            let standard_error = scatter.zip(effect).map(|(scatter, effect)| values[unknown] * scatter / effect);
            Estimate { name: name.clone(), value: values[unknown], is_determined: effect.is_some(), standard_error }
        };
        let residual = |((known, measured), predicted): (&(Vec<f64>, Seconds), Seconds)| Residual {
            values: names.iter().cloned().zip(known.iter().copied()).collect(),
            measured_seconds: *measured,
            predicted_seconds: predicted,
            error: crate::verify::error(predicted, *measured),
        };
        let first = self.predict_at(&problem.keys, &[&problem.rows[0].0[..], &values].concat())?;
        let fit = Fit {
            estimates: unknowns.iter().enumerate().map(estimate).collect(),
            residuals: problem.rows.iter().zip(problem.times(&values)?).map(residual).collect(),
            ignored_columns,
            assumptions: first.assumptions.clone(),
        };
        Ok((fit, first))
    }

    /// The present value of a parameter or a machine key.
    fn value_of(&self, name: &str) -> Result<Option<f64>> {
        let own = self.application.with_own_settings(self.settings);
        let parameters =
            crate::flow::Evaluator::new(self.application, &own, crate::flow::Symbolic::Unset)?.parameters();
        let full = if let crate::machine::Machine::Hardware(hardware) = self.machine {
            hardware.full_key(name).ok()
        } else {
            None
        };
        let figure =
            self.figures()?.into_iter().find(|(key, _)| key == full.as_deref().unwrap_or(name)).map(|(_, value)| value);
        Ok(parameters.into_iter().find(|parameter| parameter.name == name).map_or(figure, |parameter| parameter.value))
    }
}
