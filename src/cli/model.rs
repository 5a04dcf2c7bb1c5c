//! `model` and `count`.

use std::path::PathBuf;

use clap::Args;
use tremula::count::{Filter, count};
use tremula::error::Result;
use tremula::flow::{Evaluator, Symbolic};
use tremula::report;

use super::options::InputOptions;
use super::output::{Formats, deliver};

#[derive(Args)]
pub struct Model {
    /// Writes the model to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Writes closed forms in place of loops, which ORNL's Aspen tools can evaluate
    #[arg(long)]
    flat: bool,
    #[command(flatten)]
    input: InputOptions,
}

impl Model {
    pub fn run(self) -> Result<()> {
        let (application, settings) = (self.input.input(&[])?.application()?, self.input.settings());
        Evaluator::new(&application, &settings, Symbolic::Unset)?;
        let model = if self.flat { tremula::flatten::flatten(&application, &settings)? } else { application.model_with(&settings)? };
        deliver(self.output.as_deref(), &report::model::text(&model), &self.input.paths)
    }
}

#[derive(Args)]
pub struct Count {
    /// Also counts a resource, or those of its uses that have some traits: bytes, flops:dp,simd
    #[arg(long = "resource", value_name = "NAME[:TRAITS]")]
    resources: Vec<String>,
    /// Also gives the memory in use and the parallelism of each kernel
    #[arg(long)]
    kernels: bool,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    formats: Formats,
}

impl Count {
    pub fn run(self) -> Result<()> {
        let (application, settings) = (self.input.input(&[])?.application()?, self.input.settings());
        let filters: Vec<Filter> = self.resources.iter().map(|text| Filter::parse(text)).collect();
        let counts = count(&application, &settings, &filters)?;
        let kernels = self.kernels.then(|| tremula::kernels::kernels(&application, &settings)).transpose()?;
        let text = || Ok(report::counts::text(&counts) + &kernels.as_deref().map(report::counts::kernels_text).unwrap_or_default());
        let json = || {
            let mut json = report::counts::json(&counts);
            kernels.iter().for_each(|kernels| json["kernels"] = serde_json::json!(kernels));
            json
        };
        self.formats.show(&self.input.paths, text, json, || report::counts::table(&counts))
    }
}
