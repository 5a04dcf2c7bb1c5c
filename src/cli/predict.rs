//! `predict`.

use clap::Args;
use tremula::error::Result;
use tremula::machine::HOST;
use tremula::predict::{self, Options};
use tremula::report;

use super::options::{InputOptions, RunOptions};
use super::output::Formats;

#[derive(Args)]
pub struct Predict {
    /// A shipped name, `host`, or the path of a machine YAML, an Aspen machine or a simulator config
    #[arg(short, long, default_value = HOST)]
    machine: String,
    /// Also gives the time of each kernel, as a flat profile and a call tree
    #[arg(long)]
    kernels: bool,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    formats: Formats,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let (input, options) = self.input.consulting(&[], |conf| self.run.for_prediction(&self.input, conf))?;
        let (application, settings) = (input.application()?, self.input.settings()?);
        let machine = self.run.changes.load(&[&self.machine])?;
        let prediction = predict::predict(
            &application,
            &settings,
            &machine,
            &Options { by_kernel: self.kernels, ..options.clone() },
        )?;
        let text =
            || Ok(report::prediction::text(&prediction, predict::range(&application, &settings, &machine, &options)?));
        self.formats.show(
            &self.input.paths,
            text,
            || serde_json::json!(prediction),
            || report::prediction::table(&prediction),
        )
    }
}
