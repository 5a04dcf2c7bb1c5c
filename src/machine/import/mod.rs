//! Builds hardware descriptions from the files that people have, each modelled as its simulator would behave.

mod dramsim3;
mod gem5;
mod gpgpu_sim;
mod kerncraft;
mod options;

use std::path::{Path, PathBuf};

use super::calibrate::Progress;
use super::file::FORMAT_VERSION;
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

/// The machines that `paths` describe, in order; the files of one GPGPU-Sim run make one. Changes that are
/// options of a simulator are applied, and taken out of `changes`.
pub(super) fn read(paths: &[&Path], changes: &mut Vec<Change>, progress: &dyn Progress) -> Result<Vec<Hardware>> {
    let (mut parts, mut of_gpu, mut gpu_place) = (Vec::new(), Vec::new(), 0);
    for path in paths.iter().map(|path| config_at(path)) {
        let text = read_text(&path)?;
        match () {
            _ if kerncraft::recognises(&text) => parts.push(kerncraft::read(&path, &text)?),
            _ if is_machine_yaml(&text) => parts.push(Hardware::from_yaml(&text, &path, progress)?),
            _ if gem5::recognises(&text) => parts.push(gem5::read(&path, &text, changes)?),
            _ if dramsim3::recognises(&text) => parts.push(dramsim3::read(&path, &text, changes)?),
            _ => {
                gpu_place = parts.len();
                of_gpu.push((path, text));
            }
        }
    }
    match of_gpu.iter().find(|(_, text)| !gpgpu_sim::is_companion(text)).or(of_gpu.first()) {
        Some((path, text)) if !gpgpu_sim::recognises(text) => {
            return Err(Error::new("cannot tell what kind of machine this file describes")
                .at(&Location::of_file(path))
                .help("give a machine YAML, an Aspen machine, or a config of GPGPU-Sim, gem5, DRAMsim3 or Kerncraft"));
        }
        Some(_) => parts.insert(gpu_place, gpgpu_sim::read(&of_gpu, changes)?),
        None => {}
    }
    Ok(parts)
}

/// A folder stands for the config in it.
fn config_at(path: &Path) -> PathBuf {
    let inside = ["gpgpusim.config", "config.ini"].map(|name| path.join(name));
    inside.into_iter().find(|file| file.is_file()).unwrap_or_else(|| path.to_owned())
}

/// A machine with only its name and source. Most configs have the same file name, so then the folder names it.
fn described(path: &Path, description: &str) -> Hardware {
    let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let stem = path.file_stem().filter(|stem| *stem != "gpgpusim" && *stem != "config");
    Hardware {
        format: FORMAT_VERSION,
        name: stem.or_else(|| whole.parent()?.file_name()).unwrap_or_default().to_string_lossy().into_owned(),
        description: description.to_owned(),
        sources: vec![path.file_name().unwrap_or_default().to_string_lossy().into_owned()],
        ..Hardware::default()
    }
}
