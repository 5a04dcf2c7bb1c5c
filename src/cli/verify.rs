//! `verify`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use tremula::error::{Error, Result};
use tremula::explore::Study;
use tremula::flow::Application;
use tremula::machine::calibrate::Progress;
use tremula::machine::{HOST, Hardware, Machine};
use tremula::project::Input;
use tremula::report::verification::Verification;
use tremula::toolchain::Compiler;
use tremula::translate::{Dialect, Target};
use tremula::units::Seconds;
use tremula::vary::{Axis, Grid};
use tremula::verify::{Bundle, MEASUREMENTS, Options, Selection, Tolerance, Trial, read_measurements};
use tremula::{files, process, report};

use super::options::{InputOptions, RunOptions};
use super::output::{Bar, message};
use super::views::{Subject, Views};

const MACHINE_FILE: &str = "machine.yaml";
const MODEL_FILE: &str = "model.aspen";

#[derive(Clone, Copy, ValueEnum)]
pub enum Backend {
    /// OpenMP on this machine's cores
    Openmp,
    /// The first OpenCL GPU, or else any OpenCL device
    Opencl,
    /// The first CUDA device
    Cuda,
}

impl Backend {
    pub fn dialect(self) -> Option<Dialect> {
        match self {
            Self::Openmp => None,
            Self::Opencl => Some(Dialect::OpenCl),
            Self::Cuda => Some(Dialect::Cuda),
        }
    }
}

fn percentage(text: &str) -> std::result::Result<f64, String> {
    let percent = text.trim_end_matches('%').trim().parse().ok().filter(|percent: &f64| *percent >= 0.0);
    percent.map(|percent| percent / 100.0).ok_or_else(|| "write a percentage, such as 20%".to_owned())
}

#[derive(Args)]
#[command(mut_args(|arg| if arg.get_id() == "paths" { arg.required(false).required_unless_present("results") } else { arg }))]
pub struct Verify {
    /// The machine to predict for
    #[arg(short, long, default_value = HOST)]
    machine: String,
    /// What the loops are translated to [default: openmp]
    #[arg(long, value_enum, ignore_case = true)]
    backend: Option<Backend>,
    /// Covers several values of a parameter or machine key: KEY=a,b,c or KEY=lo..hi[:points][:log]
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<Axis>,

    /// Fails if a prediction is further than this from its measurement, such as 20%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// Runs nothing, and writes sources and a Makefile that measure on another machine
    #[arg(long, value_name = "DIR", conflicts_with_all = ["results", "report", "launcher"])]
    bundle: Option<PathBuf>,
    /// Runs nothing, and takes the measurements from a bundle that has been run or from an earlier report
    #[arg(long, value_name = "DIR", conflicts_with = "launcher")]
    results: Option<PathBuf>,
    /// Starts each run with this command, such as "srun -N 1"
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// Puts only these regions on the device, each named by its line or its function
    #[arg(long, value_name = "REGION,...", value_delimiter = ',')]
    kernels: Vec<String>,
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
    /// Lets a NaN pass where the sequential program has one too
    #[arg(long)]
    allow_nan: bool,
    #[command(flatten)]
    input: InputOptions,
    /// The program's arguments; {size} stands for the value of the parameter size
    #[arg(last = true, value_name = "ARGUMENTS")]
    arguments: Vec<String>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    views: Views,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let _ = ctrlc::set_handler(process::interrupt);
        let (input, options) = self.options()?;
        // Nothing is predicted for a bundle, so the host need not be calibrated for it.
        let name = if self.bundle.is_some() && self.machine == HOST { "default-host" } else { &self.machine };
        let machine = self.run.changes.load(&[name])?;
        self.check_report_folder(&machine)?;
        let mut verification = Verification { machine: machine.name().to_owned(), ..Verification::default() };
        let (application, outcome) = match &self.results {
            Some(path) => {
                let beside = if path.is_dir() { path.join(MODEL_FILE) } else { path.with_file_name(MODEL_FILE) };
                let application =
                    if input.paths.is_empty() { Application::read(&beside)? } else { input.application()? };
                let anew = |measurement: tremula::verify::Measurement| {
                    measurement.predicted_anew(&application, &self.input.settings()?, &machine, &options.predict)
                };
                verification.points =
                    read_measurements(path, &options.tolerance)?.into_iter().map(anew).collect::<Result<_>>()?;
                (application, Ok(()))
            }
            None => self.measure(&input, &options, &machine, &mut verification)?,
        };
        verification.model.clone_from(&application.model().name);
        // What was measured before a failure is kept.
        if let Some(last) = verification.points.last() {
            self.views.formats.show(
                &self.input.paths,
                || Ok(verification.text()),
                || verification.json(),
                || verification.table(),
            )?;
            if let Some(folder) = &self.views.report {
                verification.write_files(folder)?;
                files::write(&folder.join(MODEL_FILE), report::model::text(application.model()))?;
                if let Machine::Hardware(hardware) = &machine {
                    files::write(&folder.join(MACHINE_FILE), hardware.to_yaml())?;
                }
                message(&format!("wrote the data and the plots to {}", folder.display()));
            }
            let compiler = Some(verification.compiler.as_str()).filter(|text| !text.is_empty());
            self.views.draw(
                &verification.answer(),
                &Subject { input: &self.input, prediction: &last.prediction, machines: &[&machine], compiler },
            )?;
        }
        outcome.and_then(|()| self.judge(&verification))
    }

    /// A report replaces only the files of an earlier report, and never changes the machine that it was given.
    fn check_report_folder(&self, machine: &Machine) -> Result<()> {
        let Some(folder) = &self.views.report else { return Ok(()) };
        let is_earlier = folder.join(MEASUREMENTS).exists() || self.results.as_ref() == Some(folder);
        let is_changed_input = |path: &PathBuf| {
            let is_given = path.canonicalize().ok() == Path::new(&self.machine).canonicalize().ok();
            let is_saved = |hardware: &Hardware| files::read_text(path).is_ok_and(|old| old == hardware.to_yaml());
            is_given && matches!(machine, Machine::Hardware(hardware) if !is_saved(hardware))
        };
        let mut taken = [MACHINE_FILE, MODEL_FILE, "measurements.csv"].map(|name| folder.join(name)).into_iter();
        taken.find(|path| path.exists() && (!is_earlier || is_changed_input(path))).map_or(Ok(()), |path| {
            Err(Error::new(format!("the report would overwrite {}", path.display())).help("choose another folder"))
        })
    }

    /// Measures each point, or bundles it. A failure of one point is given beside the model.
    fn measure(
        &self,
        input: &Input,
        options: &Options,
        machine: &Machine,
        verification: &mut Verification,
    ) -> Result<(Application, Result<()>)> {
        let sources = input.sources()?;
        let extraction = sources.extract()?;
        let application = Application::new(extraction.model.clone())?;
        let grid = Grid::new(&self.vary, &application, machine)?;
        let fixed = self.input.settings()?;
        let trial = |place: usize| {
            let values = grid.values(place);
            let (settings, machine) =
                Study { application: &application, settings: &fixed, machine, options: &options.predict }
                    .changed(grid.keys(), &values)?;
            let mut trial = Trial::new(&extraction, &settings, &machine, options)?;
            trial.point.varied = grid.keys().iter().map(|key| key.name.clone()).zip(values).collect();
            Ok(trial)
        };
        if let Some(folder) = &self.bundle {
            if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                return Err(
                    Error::new(format!("{} is not empty", folder.display())).help("name a new folder for the bundle")
                );
            }
            let mut bundle = Bundle::default();
            (0..grid.points())
                .try_for_each(|place| trial(place).and_then(|trial: Trial| trial.add_to(&mut bundle, folder)))?;
            bundle.finish(folder, &report::model::text(&extraction.model))?;
            message(&format!(
                "wrote {0}; run `make` there on the machine to measure, then `tremula verify --results {0}`",
                folder.display()
            ));
            return Ok((application, Ok(())));
        }
        let is_fortran = sources.program().units.iter().any(|unit| unit.language == tremula::ir::Language::Fortran);
        verification.compiler = format!(
            "{} {} -fopenmp",
            if is_fortran { Compiler::FORTRAN } else { Compiler::C }.version()?,
            self.input.cflags
        );
        let bar = Bar::default();
        let outcome = (0..grid.points()).try_for_each(|place| {
            let tick = || bar.update("measuring", place as u64, grid.points() as u64);
            trial(place)?.run(&tick).map(|point| verification.points.push(point))
        });
        bar.finish();
        Ok((application, outcome))
    }

    fn options(&self) -> Result<(Input, Options)> {
        let words = |text: &String| {
            shlex::split(text).ok_or_else(|| Error::new(format!("the launcher `{text}` has an unclosed quote")))
        };
        self.input.consulting(&self.vary, |conf| {
            let configured = conf
                .target()?
                .and_then(|target| if let Target::Kernels(dialect) = target { Some(dialect) } else { None });
            let (selection, backend) = (conf.verified_kernels(), self.backend.map_or(configured, Backend::dialect));
            if backend.is_none() && !self.kernels.is_empty() {
                return Err(Error::new("--kernels chooses what goes to a device")
                    .help("add --backend opencl or --backend cuda"));
            }
            Ok(Options {
                predict: self.run.for_prediction(&self.input, conf)?,
                backend,
                kernels: if self.kernels.is_empty() { selection } else { Selection::Only(self.kernels.clone()) },
                arguments: self.arguments.clone(),
                launcher: self.launcher.as_ref().map(words).transpose()?.unwrap_or_default(),
                time_limit: self.time_limit,
                budget: self.measure_for,
                tolerance: Tolerance {
                    margin: self.margin.or(conf.number("defaultMarginOfError")?),
                    smallest: self.smallest.or(conf.number("minValueToCheck")?).unwrap_or(0.0),
                    allows_nan: self.allow_nan,
                },
            })
        })
    }

    fn judge(&self, verification: &Verification) -> Result<()> {
        let worst = verification.points.iter().map(|point| point.error.abs()).fold(0.0, f64::max);
        match (verification.points.iter().find_map(|point| point.measurement.mismatch.as_ref()), self.fail_above) {
            (Some(mismatch), _) => Err(Error::new(format!("the results differ: {mismatch}")).help(
                "look for a missing transfer or `reduction`, or a loop marked parallel whose trips depend on each other",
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
