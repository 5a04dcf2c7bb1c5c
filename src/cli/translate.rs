//! `translate`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use tremula::error::{Error, Result};
use tremula::translate::{Dialect, Target, translate};

use super::options::InputOptions;
use super::output::deliver_files;

#[derive(Clone, Copy, ValueEnum)]
enum To {
    /// OpenMP that offloads; a compiler without a device runs it on the host
    Openmp,
    /// OpenMP for the host's threads alone
    HostOpenmp,
    /// OpenACC
    Openacc,
    /// OpenCL kernels, with host code and a Makefile
    Opencl,
    /// CUDA kernels, with host code and a Makefile
    Cuda,
}

#[derive(Args)]
pub struct Translate {
    /// What the program becomes [default: what --conf says]
    #[arg(long, value_enum, ignore_case = true, required_unless_present = "conf")]
    to: Option<To>,
    /// The file to write, or the folder for several [default: standard output; for kernels, the folder NAME-opencl or NAME-cuda]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputOptions,
}

impl Translate {
    pub fn run(self) -> Result<()> {
        let (input, (configured, launch)) = self.input.consulting(&[], |conf| Ok((conf.target()?, conf.launch()?)))?;
        let target = match self.to {
            Some(To::Openmp) => Target::OpenMp,
            Some(To::HostOpenmp) => Target::HostOpenMp,
            Some(To::Openacc) => Target::OpenAcc,
            Some(To::Opencl) => Target::Kernels(Dialect::OpenCl),
            Some(To::Cuda) => Target::Kernels(Dialect::Cuda),
            None => configured.ok_or_else(|| {
                Error::new("the configuration names no target").help("add --to, or `targetArch` or `ompaccInter`")
            })?,
        };
        let sources = input.sources()?;
        let files = translate(&sources.extract()?, target, &self.input.settings()?, launch)?;
        let named = |dialect: Dialect| {
            format!("{}-{dialect:?}", self.input.paths[0].file_stem().unwrap_or_default().to_string_lossy())
                .replace("OpenCl", "opencl")
                .replace("Cuda", "cuda")
                .into()
        };
        let output = self.output.or(if let Target::Kernels(dialect) = target { Some(named(dialect)) } else { None });
        deliver_files(output.as_deref(), &files, &self.input.paths)
    }
}
