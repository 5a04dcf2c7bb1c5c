//! Translation: the program, rewritten for another way of running its loops.

mod device;
mod directives;
mod edits;
mod folder;
mod limits;
mod threads;
mod uses;

pub use device::Dialect;
pub(crate) use device::{Choices, Offloaded, offload};
pub(crate) use directives::{Text, directive_lines};
pub(crate) use edits::Edits;
pub(crate) use folder::{build_order, makefile_word};
pub(crate) use limits::check_calls;
pub(crate) use threads::{statements_by_span, to_host_openmp, to_sequential};

use crate::error::{Error, Location, Result};
use crate::extract::Extraction;
use crate::flow::Settings;
use crate::ir::Language;
use crate::predict::Launch;

/// Generated files: each name with its text.
pub type Files = Vec<(String, String)>;

/// What a program is translated to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// OpenMP that offloads.
    OpenMp,
    /// OpenMP for the host's threads.
    HostOpenMp,
    /// OpenACC.
    OpenAcc,
    /// Kernels, with host code and a Makefile.
    Kernels(Dialect),
}

/// The extracted program for `target`: a file for each source, and for kernels whatever else builds them.
pub fn translate(extraction: &Extraction, target: Target, settings: &Settings, launch: Launch) -> Result<Files> {
    if let Some(unit) = extraction.program.units.iter().find(|unit| unit.language == Language::OpenCl) {
        return Err(Error::new("this is already an OpenCL kernel")
            .at(&Location::of_file(&unit.path))
            .help("give loops with directives"));
    }
    match target {
        Target::Kernels(dialect) => folder::write(extraction, dialect, settings, launch),
        _ => directives::convert(extraction, target),
    }
}
