//! Front ends: source files to the program IR.

mod c;
mod directive;
mod preprocess;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use crate::error::{Error, Location, Result};
use crate::ir::{Program, VarId};
use crate::toolchain::Flags;

/// How sources are preprocessed.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `NAME` or `NAME=VALUE`, as after `-D`.
    pub defines: Vec<String>,
    /// Folders to search for headers, as after `-I`.
    pub include_folders: Vec<PathBuf>,
    /// The compiler flags; those that bear on preprocessing are used.
    pub flags: Flags,
    /// Macros that stay symbolic even where their value is 0 or 1, as a switch's would be.
    pub symbolic: BTreeSet<String>,
    /// Macros that are sizes without a value.
    pub unset_sizes: BTreeSet<String>,
}

/// A program while its files are being added.
#[derive(Default)]
struct Linker {
    program: Program,
    /// The variables that every file shares.
    globals: HashMap<String, VarId>,
}

/// Reads and links source files.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Program> {
    let mut linker = Linker::default();
    for path in paths {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            "c" | "h" | "i" => c::read(path, options, &mut linker)?,
            _ => {
                std::fs::metadata(path).map_err(|cause| Error::io("read", path, cause))?;
                let error =
                    Error::new("cannot tell what kind of input this is from its name").at(&Location::of_file(path));
                return Err(error.help("give C sources (.c) or one Aspen model (.aspen)"));
            }
        }
    }
    Ok(linker.program)
}
