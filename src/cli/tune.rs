//! `sensitivity`, `launches` and `fit`.

use std::path::PathBuf;

use clap::Args;
use tremula::error::Result;
use tremula::explore::Timings;
use tremula::report;
use tremula::vary::Axis;

use super::question::Question;

fn factor(text: &str) -> std::result::Result<f64, String> {
    let factor = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| 1.0 + percent / 100.0),
        None => text.trim_end_matches('x').parse(),
    };
    factor
        .ok()
        .filter(|factor| *factor > 1.0 && factor.is_finite())
        .ok_or_else(|| "write a factor above 1 or a percentage, such as 2 or 10%".to_owned())
}

#[derive(Args)]
pub struct Sensitivity {
    /// Each key is multiplied and divided by this, such as 2 or 10%
    #[arg(long, value_name = "FACTOR", default_value = "2", value_parser = factor)]
    by: f64,
    #[command(flatten)]
    question: Question,
}

impl Sensitivity {
    pub fn run(self) -> Result<()> {
        let loaded = self.question.load_one(&[])?;
        let (base, levers) = (loaded.study().predict()?, loaded.study().sensitivity(self.by)?);
        self.question.show(&report::designs::sensitivity(&base, &loaded.machines[0], &levers), &base, &loaded)
    }
}

pub fn launches(question: &Question) -> Result<()> {
    let loaded = question.load_one(&[])?;
    let (base, rankings) = (loaded.study().predict()?, loaded.study().launches()?);
    question.show(&report::designs::launches(&base, &rankings), &base, &loaded)
}

#[derive(Args)]
pub struct Fit {
    /// A CSV with a column of times, and one for each parameter or machine key that differs between the runs
    #[arg(long, value_name = "FILE")]
    timings: PathBuf,
    /// The parameters or machine keys to fit [default: those that depend on data]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    unknown: Vec<String>,
    #[command(flatten)]
    question: Question,
}

impl Fit {
    pub fn run(mut self) -> Result<()> {
        let timings = Timings::read(&self.timings)?;
        let names = timings
            .other_columns()
            .map(|column| &timings.headings[column])
            .filter(|name| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'));
        let loaded =
            self.question.load_one(&names.chain(&self.unknown).map(|name| Axis::open(name)).collect::<Vec<_>>())?;
        let (fit, first) = loaded.study().fit(&timings, &self.unknown)?;
        let title = format!("{} on {}, fitted to {}", first.model, first.machine, self.timings.display());
        self.question.input.paths.push(self.timings);
        self.question.show(&report::fit::answer(title, &fit), &first, &loaded)
    }
}
