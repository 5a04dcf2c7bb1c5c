//! `predict`, `compare` and `diff`.

use std::path::PathBuf;

use clap::Args;
use tremula::error::{Error, Result};
use tremula::machine::Machine;
use tremula::{predict, report};

use super::question::{Loaded, Question};

#[derive(Args)]
pub struct Predict {
    /// Also gives the time of each kernel, as a flat profile and a call tree
    #[arg(long)]
    kernels: bool,
    #[command(flatten)]
    question: Question,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let (question, loaded) = (&self.question, self.question.load_one(&[])?);
        let Loaded { application, settings, machines, options } = &loaded;
        let prediction = predict::predict(
            application,
            settings,
            &machines[0],
            &predict::Options { by_kernel: self.kernels, ..options.clone() },
        )?;
        let range = || predict::range(application, settings, &machines[0], options);
        question.views.formats.show(
            &question.input.paths,
            || Ok(report::prediction::text(&prediction, range()?)),
            || serde_json::json!(prediction),
            || report::prediction::table(&prediction),
        )?;
        if question.views.are_drawn() {
            question.draw(&report::prediction::answer(&prediction, range()?), &prediction, &loaded)?;
        }
        Ok(())
    }
}

pub fn compare(question: &Question) -> Result<()> {
    let loaded = question.load(&[])?;
    let price = |machine: &Machine| if let Machine::Hardware(hardware) = machine { hardware.price } else { None };
    let all = loaded.studies().map(|study| Ok((study.predict()?, price(study.machine)))).collect::<Result<Vec<_>>>()?;
    question.show(&report::comparison::machines(&all), &all[0].0, &loaded)
}

#[derive(Args)]
pub struct Diff {
    /// The files of the new version [default: the second of two inputs]
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    with: Vec<PathBuf>,
    #[command(flatten)]
    question: Question,
}

impl Diff {
    pub fn run(mut self) -> Result<()> {
        if self.with.is_empty() && self.question.input.paths.len() != 2 {
            return Err(Error::new("it is not clear which files are the new version")
                .help("give two files, or name the new ones after --with"));
        }
        if self.with.is_empty() {
            self.with = self.question.input.paths.split_off(1);
        }
        let old = self.question.load_one(&[])?;
        std::mem::swap(&mut self.with, &mut self.question.input.paths);
        let new = self.question.load_one(&[])?;
        self.question.input.paths.append(&mut self.with);
        // A parameter need only be in one of the two.
        let predicted = |own: &Loaded, other: &Loaded| {
            let mut settings = own.settings.clone();
            settings.retain(|name, _| {
                own.application.parameter_called(name).is_ok() || other.application.parameter_called(name).is_err()
            });
            predict::predict(&own.application, &settings, &own.machines[0], &own.options)
        };
        let (before, after) = (predicted(&old, &new)?, predicted(&new, &old)?);
        self.question.show(&report::comparison::versions(&before, &after), &after, &new)
    }
}
