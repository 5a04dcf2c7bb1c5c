//! The options that several commands share.

use std::path::PathBuf;

use clap::Args;
use tremula::error::Result;
use tremula::flow::Settings;
use tremula::machine::{Change, Machine};
use tremula::openarc::{Conf, Generation};
use tremula::project::Input;
use tremula::sym::Number;
use tremula::toolchain::{DEFAULT_FLAGS, Flags};
use tremula::vary::Axis;

use super::output::{Bar, message};

fn parameter(text: &str) -> std::result::Result<(String, Number), String> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as n=1000")?;
    let number = Number::parse(value.trim())
        .ok_or_else(|| format!("`{value}` is not a number; write it like 1000000 or 1e6"))?;
    Ok((name.trim().to_owned(), number))
}

fn flags(text: &str) -> std::result::Result<Flags, String> {
    Flags::parse(text).map_err(|error| error.to_string())
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputOptions {
    /// Source files, or one .aspen file
    #[arg(value_name = "INPUT", required = true)]
    pub paths: Vec<PathBuf>,
    /// The function to model [default: the modelregion, else main, else the only function that nothing calls]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Sets a parameter: an integer argument, a size macro or a size that the program reads
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, Number)>,
    /// Defines a macro, as for a compiler
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Adds a folder of headers, as for a compiler
    #[arg(short = 'I', value_name = "FOLDER")]
    pub include_folders: Vec<PathBuf>,
    /// How the code is compiled, for predicting and for running; -fopenmp is always implied
    #[arg(long, value_name = "FLAGS", default_value = DEFAULT_FLAGS, allow_hyphen_values = true, value_parser = flags)]
    pub cflags: Flags,
    /// Leaves out the work of these functions
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    skip: Vec<String>,
    /// Leaves out the work of all functions but these and the entry
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// 3 models by analysis and 2 from `#pragma aspen` alone; for `model`, 1 writes annotated source, 4 source that decides where to run, and 0 nothing [default: 3]
    #[arg(long, value_name = "0..4", value_parser = clap::value_parser!(u8).range(0..=4))]
    mode: Option<u8>,
    /// The launch size of an OpenCL kernel, such as 4096/256 or 1024x1024/16x16
    #[arg(long, value_name = "GLOBAL/LOCAL")]
    launch: Option<tremula::front::Launch>,
    /// Takes the quantities that depend on data from this file of `tremula profile`
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// An OpenARC configuration file; other options hold over it
    #[arg(long, value_name = "FILE")]
    conf: Option<PathBuf>,
}

impl InputOptions {
    pub fn settings(&self) -> Result<Settings> {
        let profile = self.profile.as_deref().map(tremula::verify::Profile::read).transpose()?;
        Ok(profile.iter().flat_map(|profile| profile.settings()).chain(self.parameters.iter().cloned()).collect())
    }

    /// The input, with the parameters that are set or varied kept symbolic.
    pub fn input(&self, axes: &[Axis]) -> Result<Input> {
        self.consulting(axes, |_| Ok(())).map(|(input, ())| input)
    }

    /// The same, with what `consult` takes from the configuration file.
    pub fn consulting<T>(&self, axes: &[Axis], consult: impl FnOnce(&mut Conf) -> Result<T>) -> Result<(Input, T)> {
        self.configured(axes, consult).map(|(input, _, own)| (input, own))
    }

    /// The same, with what is to be generated. `consult` takes the command's own options from the configuration file.
    pub fn configured<T>(
        &self,
        axes: &[Axis],
        consult: impl FnOnce(&mut Conf) -> Result<T>,
    ) -> Result<(Input, Generation, T)> {
        let mut input = Input::new(&self.paths);
        (input.front.defines, input.front.include_folders, input.front.flags) =
            (self.defines.clone(), self.include_folders.clone(), self.cflags.clone());
        input.extract.entry.clone_from(&self.entry);
        input.front.launch.clone_from(&self.launch);
        (input.extract.skipped, input.extract.kept) =
            (self.skip.iter().cloned().collect(), (!self.only.is_empty()).then(|| self.only.iter().cloned().collect()));
        let mut conf = self.conf.as_deref().map(Conf::read).transpose()?.unwrap_or_default();
        let mut generation = conf.apply(&mut input, &self.settings()?)?;
        generation.mode = self.mode.or(generation.mode);
        input.extract.only_directives = generation.mode == Some(2);
        let own = consult(&mut conf)?;
        if let (Some(path), unused @ [_, ..]) = (&self.conf, conf.without_effect().as_slice()) {
            message(&format!("note: these options of {} have no effect here: {}", path.display(), unused.join(", ")));
        }
        let lowest = |axis: &Axis| {
            Number::from_f64(axis.value(0, false).min(axis.value(axis.count() - 1, false))).unwrap_or_default()
        };
        Ok((
            input
                .varying(&self.settings()?)
                .varying(&axes.iter().map(|axis| (axis.key.clone(), lowest(axis))).collect()),
            generation,
            own,
        ))
    }
}

#[derive(Args)]
pub struct Changes {
    /// Changes the machine, such as cores=64, l2.size=512KiB or dram.clock=1.6GHz
    #[arg(long = "set", value_name = "KEY=VALUE", allow_hyphen_values = true)]
    changes: Vec<Change>,
}

impl Changes {
    pub fn load(&self, names: &[&str]) -> Result<Machine> {
        Machine::load(names, &self.changes, &Bar::default())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Machine")]
pub struct RunOptions {
    #[command(flatten)]
    pub changes: Changes,
    /// Threads of a CPU [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    threads: Option<u32>,
    /// Starts with empty caches [default: only a whole program does]
    #[arg(long)]
    cold: bool,
    /// Which socket of an Aspen machine runs the model
    #[arg(long, value_name = "NAME")]
    socket: Option<String>,
}

impl RunOptions {
    pub fn for_prediction(&self, input: &InputOptions, conf: &mut Conf) -> Result<tremula::predict::Options> {
        Ok(tremula::predict::Options {
            launch: conf.launch()?,
            threads: self.threads,
            flags: input.cflags.clone(),
            cold: self.cold,
            socket: self.socket.clone(),
            by_kernel: false,
        })
    }
}
