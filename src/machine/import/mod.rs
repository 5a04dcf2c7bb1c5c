//! Builds hardware descriptions from the files that people have, each modelled as its simulator would behave.

mod gpgpu_sim;
mod options;

use std::path::{Path, PathBuf};

use super::calibrate::Progress;
use super::{Change, Hardware};
use crate::error::{Error, Location, Result};
use crate::files::read_text;

/// How one figure follows from a file.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Derivation {
    /// What was derived.
    pub figure: String,
    /// The arithmetic, ending in the result.
    pub arithmetic: String,
    /// The lines that it reads, as `file:line`.
    pub lines: Vec<String>,
}

/// Whether `text` is a machine file of ours.
pub(super) fn is_machine_yaml(text: &str) -> bool {
    text.lines().any(|line| ["format:", "extends:", "cpu:", "gpu:"].iter().any(|key| line.starts_with(key)))
}

/// The machine that `paths` describe together, and the changes that are not options of a simulator.
pub(super) fn read(paths: &[&Path], changes: &[Change], progress: &dyn Progress) -> Result<(Hardware, Vec<Change>)> {
    let in_folder = |path: &&Path| if path.is_dir() { path.join("gpgpusim.config") } else { path.to_path_buf() };
    let files: Vec<(PathBuf, String)> =
        paths.iter().map(in_folder).map(|path| read_text(&path).map(|text| (path, text))).collect::<Result<_>>()?;
    match files.as_slice() {
        [(path, text)] if is_machine_yaml(text) => Ok((Hardware::from_yaml(text, path, progress)?, changes.to_vec())),
        _ if files.iter().any(|(_, text)| gpgpu_sim::recognises(text)) => gpgpu_sim::read(&files, changes),
        _ => Err(Error::new("cannot tell what kind of machine this file describes")
            .at(&files.first().map(|(path, _)| Location::of_file(path)).unwrap_or_default())
            .help("give a machine YAML, an Aspen machine or a GPGPU-Sim config")),
    }
}
