//! `solve`.

use std::ops::RangeInclusive;

use clap::{ArgGroup, Args};
use tremula::error::{Error, Result};
use tremula::explore::{Budget, Study};
use tremula::predict::Prediction;
use tremula::report::solution::{self, Curve};
use tremula::sym::Number;
use tremula::vary::Axis;

use super::question::Question;

/// A plot spans the sizes within this factor of the answer.
const PLOTTED_REACH: f64 = 8.0;
const PLOTTED_SIZES: i32 = 48;

fn whole_range(text: &str) -> std::result::Result<RangeInclusive<i64>, String> {
    let end = |text: &str| Number::parse(text.trim())?.to_i64().filter(|end| (0..=1 << 50).contains(end));
    let range = text.split_once("..").and_then(|(low, high)| Some(end(low)?..=end(high)?));
    range
        .filter(|range| !range.is_empty())
        .ok_or_else(|| "write two whole numbers from 0 to 2^50, the lesser first, such as 16..1e6".to_owned())
}

#[derive(Args)]
#[command(group(ArgGroup::new("sought").args(["largest", "break_even"]).required(true)))]
pub struct Solve {
    /// Finds the largest value of this size that fits the budget
    #[arg(long, value_name = "NAME", requires = "within")]
    largest: Option<String>,
    /// The budget: a time such as 1s, or memory such as 16GiB; both may be given
    #[arg(long, value_name = "BUDGET", conflicts_with = "break_even")]
    within: Vec<Budget>,
    /// Finds the value of this size from which one of two machines stays faster; with one, from which offloading pays
    #[arg(long, value_name = "NAME")]
    break_even: Option<String>,
    /// Searches only these values
    #[arg(long, value_name = "LO..HI", value_parser = whole_range)]
    between: Option<RangeInclusive<i64>>,
    #[command(flatten)]
    question: Question,
}

fn predicted(study: &Study, name: &str, size: f64) -> Result<Prediction> {
    study.predict_at(&[study.key(name)?], &[size])
}

impl Solve {
    fn curve(&self, study: &Study, name: &str, around: f64, reach: f64) -> Curve {
        let sizes = (-PLOTTED_SIZES..=PLOTTED_SIZES)
            .map(|step| (around * reach.powf(f64::from(step) / f64::from(PLOTTED_SIZES))).ceil());
        sizes
            .filter(|_| self.question.views.are_drawn())
            .filter_map(|size| Some((size, predicted(study, name, size).ok()?.seconds.0)))
            .collect()
    }

    pub fn run(self) -> Result<()> {
        let name = self.largest.as_ref().or(self.break_even.as_ref()).map_or("", String::as_str);
        if self.largest.is_some() {
            let loaded = self.question.load_one(&[Axis::open(name)])?;
            let found = loaded.study().largest(name, &self.within, self.between.clone())?;
            let (at, curve) = (
                predicted(&loaded.study(), name, found.value as f64)?,
                self.curve(&loaded.study(), name, found.value as f64, PLOTTED_REACH),
            );
            return self.question.show(&solution::largest(name, &self.within, &found, &at, curve), &at, &loaded);
        }
        let mut loaded = self.question.load(&[Axis::open(name)])?;
        match loaded.machines.as_slice() {
            [node] => loaded.machines.insert(0, node.without_gpu()?),
            [_, _] => {}
            _ => {
                return Err(Error::new("a break-even lies between two machines")
                    .help("name two with -m, or one that has a GPU"));
            }
        }
        let studies: Vec<Study> = loaded.studies().collect();
        let crossings = studies[0].crossings(&studies[1], name, self.between.clone())?;
        let (around, reach) = match crossings.as_slice() {
            [_, .., last] => (last.value as f64, PLOTTED_REACH),
            _ => (PLOTTED_REACH.powi(3), PLOTTED_REACH.powi(3)),
        };
        let side = |study: &Study| {
            Ok::<_, Error>((
                study.machine.name().to_owned(),
                predicted(study, name, around)?,
                self.curve(study, name, around, reach),
            ))
        };
        let sides = [side(&studies[0])?, side(&studies[1])?];
        let shown = sides[1].1.clone();
        self.question.show(&solution::break_even(name, &crossings, sides), &shown, &loaded)
    }
}
