//! The options that every command which predicts takes, and what they load.

use clap::Args;
use tremula::error::{Error, Result};
use tremula::explore::Study;
use tremula::flow::{Application, Settings};
use tremula::machine::{HOST, Machine};
use tremula::predict::{Options, Prediction};
use tremula::report::Answer;
use tremula::vary::Axis;

use super::options::{InputOptions, RunOptions};
use super::views::{Subject, Views};

#[derive(Args)]
pub struct Question {
    /// A shipped name, `host`, or the path of a machine YAML, an Aspen machine or a simulator config
    #[arg(short = 'm', long = "machine", value_name = "MACHINE", default_value = HOST)]
    pub machines: Vec<String>,
    #[command(flatten)]
    pub input: InputOptions,
    #[command(flatten)]
    pub run: RunOptions,
    #[command(flatten)]
    pub views: Views,
}

/// The program and its machines.
pub struct Loaded {
    pub application: Application,
    pub settings: Settings,
    pub machines: Vec<Machine>,
    pub options: Options,
}

impl Loaded {
    pub fn studies(&self) -> impl Iterator<Item = Study<'_>> {
        self.machines.iter().map(|machine| Study {
            application: &self.application,
            settings: &self.settings,
            machine,
            options: &self.options,
        })
    }

    /// The study of the first machine.
    pub fn study(&self) -> Study<'_> {
        Study {
            application: &self.application,
            settings: &self.settings,
            machine: &self.machines[0],
            options: &self.options,
        }
    }
}

impl Question {
    /// `axes` are the keys that the command will change.
    pub fn load(&self, axes: &[Axis]) -> Result<Loaded> {
        let (input, options) = self.input.consulting(axes, |conf| self.run.for_prediction(&self.input, conf))?;
        let application = input.application()?;
        let mut machines: Vec<Machine> =
            self.machines.iter().map(|name| self.run.changes.load(&[name])).collect::<Result<_>>()?;
        let names: Vec<String> = machines.iter().map(|machine| machine.name().to_owned()).collect();
        for (machine, given) in machines
            .iter_mut()
            .zip(&self.machines)
            .filter(|(machine, _)| names.iter().filter(|name| *name == machine.name()).count() > 1)
        {
            if let Machine::Hardware(hardware) = machine {
                hardware.name.clone_from(given);
            }
        }
        Ok(Loaded { application, settings: self.input.settings()?, machines, options })
    }

    /// The same, for a command that takes one machine.
    pub fn load_one(&self, axes: &[Axis]) -> Result<Loaded> {
        if self.machines.len() > 1 {
            return Err(Error::new("this command takes one machine")
                .help("`compare`, `sweep` and `pareto` take several; `-m cpu+gpu` joins two into a node"));
        }
        self.load(axes)
    }

    /// Gives `answer` in every form, or with `is_shown` only its plots and its page.
    fn give(&self, answer: &Answer, prediction: &Prediction, loaded: &Loaded, is_shown: bool) -> Result<()> {
        let mut machines: Vec<&Machine> = loaded.machines.iter().collect();
        machines.sort_by_key(|machine| machine.name() != prediction.machine);
        let subject = Subject { input: &self.input, prediction, machines: &machines, compiler: None };
        if is_shown { self.views.draw(answer, &subject) } else { self.views.show(answer, &subject) }
    }

    pub fn show(&self, answer: &Answer, prediction: &Prediction, loaded: &Loaded) -> Result<()> {
        self.give(answer, prediction, loaded, false)
    }

    /// Writes the plots and the page of an answer that has been shown.
    pub fn draw(&self, answer: &Answer, prediction: &Prediction, loaded: &Loaded) -> Result<()> {
        self.give(answer, prediction, loaded, true)
    }
}
