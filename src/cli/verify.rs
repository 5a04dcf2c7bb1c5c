//! `verify`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tremula::error::{Error, Result};
use tremula::flow::Application;
use tremula::machine::calibrate::Progress;
use tremula::machine::{HOST, Machine};
use tremula::report::verification::Verification;
use tremula::toolchain::Compiler;
use tremula::units::Seconds;
use tremula::vary::{Axis, Grid};
use tremula::verify::{Options, verify};
use tremula::{files, process, report};

use super::options::{InputOptions, RunOptions};
use super::output::{Bar, Formats, message};

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    /// OpenMP on this machine's cores
    Openmp,
}

fn percentage(text: &str) -> std::result::Result<f64, String> {
    text.trim_end_matches('%')
        .trim()
        .parse()
        .ok()
        .filter(|percent| *percent >= 0.0)
        .map(|percent: f64| percent / 100.0)
        .ok_or_else(|| "write a percentage, such as 20%".to_owned())
}

#[derive(Args)]
pub struct Verify {
    /// The machine to predict for
    #[arg(short, long, default_value = HOST)]
    machine: String,
    /// What the loops are translated to
    #[arg(long, value_enum, default_value = "openmp")]
    backend: Backend,
    /// Covers several values of a parameter or machine key: KEY=a,b,c or KEY=lo..hi[:points][:log]
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<Axis>,
    /// Writes the data, the model, the machine and the plots into this folder
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Fails if a prediction is further than this from its measurement, such as 20%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// Stops a run of the program after this long
    #[arg(long, value_name = "TIME", default_value = "120s")]
    time_limit: Seconds,
    /// Measures each point for about this long
    #[arg(long, value_name = "TIME", default_value = "0.5s")]
    measure_for: Seconds,
    /// The relative difference at which results no longer match [default: 1e-6 in double precision, 1e-3 in single]
    #[arg(long, value_name = "RATIO")]
    margin: Option<f64>,
    /// Results smaller in size than this are not compared
    #[arg(long, value_name = "VALUE")]
    smallest: Option<f64>,
    #[command(flatten)]
    input: InputOptions,
    /// The program's arguments; {size} stands for the value of the parameter size
    #[arg(last = true, value_name = "ARGUMENTS")]
    arguments: Vec<String>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    formats: Formats,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let _ = ctrlc::set_handler(process::interrupt);
        let mut options = self.options();
        let (input, _) = self.input.configured(&self.vary, |conf| {
            options.tolerance.margin = self.margin.or(conf.number("defaultMarginOfError")?);
            options.tolerance.smallest = self.smallest.or(conf.number("minValueToCheck")?).unwrap_or(0.0);
            Ok(())
        })?;
        let sources = input.sources()?;
        let extraction = sources.extract()?;
        let machine = self.run.changes.load(&[&self.machine])?;
        let grid = Grid::new(&self.vary, &Application::new(extraction.model.clone())?, &machine)?;
        let is_fortran = sources.program().units.iter().any(|unit| unit.language == tremula::ir::Language::Fortran);
        let compiler = format!(
            "{} {} -fopenmp",
            if is_fortran { Compiler::FORTRAN } else { Compiler::C }.version()?,
            self.input.cflags
        );
        let mut verification = Verification {
            model: extraction.model.name.clone(),
            machine: machine.name().to_owned(),
            compiler,
            points: Vec::new(),
        };
        let bar = Bar::default();
        let outcome = (0..grid.points()).try_for_each(|place| {
            let point = grid.point(place, &self.input.settings()?);
            let mut measured =
                verify(&extraction, &point.settings, &machine.changed(&point.changes)?, &options, &|| {
                    bar.update("measuring", place as u64, grid.points() as u64)
                })?;
            measured.varied = grid.keys().into_iter().map(str::to_owned).zip(point.values).collect();
            verification.points.push(measured);
            Ok(())
        });
        bar.finish();
        // What was measured before a failure is kept.
        if !verification.points.is_empty() {
            self.formats.show(
                &self.input.paths,
                || Ok(verification.text()),
                || verification.json(),
                || verification.table(),
            )?;
            if let Some(folder) = &self.report {
                verification.write_report(folder)?;
                files::write(&folder.join("model.aspen"), report::model::text(&extraction.model))?;
                if let Machine::Hardware(hardware) = &machine {
                    files::write(&folder.join("machine.yaml"), hardware.to_yaml())?;
                }
                message(&format!("wrote the data and the plots to {}", folder.display()));
            }
        }
        outcome.and_then(|()| self.judge(&verification))
    }

    fn options(&self) -> Options {
        let Backend::Openmp = self.backend;
        Options {
            predict: self.run.for_prediction(&self.input),
            arguments: self.arguments.clone(),
            time_limit: self.time_limit,
            budget: self.measure_for,
            ..Options::default()
        }
    }

    fn judge(&self, verification: &Verification) -> Result<()> {
        let worst = verification.points.iter().map(|point| point.error.abs()).fold(0.0, f64::max);
        match (verification.points.iter().find_map(|point| point.mismatch.as_ref()), self.fail_above) {
            (Some(mismatch), _) => Err(Error::new(format!("the results differ: {mismatch}")).help(
                "look for a race: a loop marked parallel whose trips depend on each other, or a missing `reduction`",
            )),
            (None, Some(limit)) if worst > limit => Err(Error::new(format!(
                "a prediction is off by {:.1}%, more than the {}% allowed",
                100.0 * worst,
                100.0 * limit
            ))),
            _ => Ok(()),
        }
    }
}
