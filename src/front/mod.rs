//! Front ends: source files to the program IR.

mod c;
mod database;
pub(crate) mod directive;
mod fortran;
mod opencl;
mod preprocess;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub use opencl::Launch;

use crate::error::{Error, Location, Result};
use crate::ir::{Expr, ExprKind, Language, Program, Size, Type, VarId};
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
    /// The launch size of OpenCL kernels.
    pub launch: Option<Launch>,
}

/// A program while its files are being added.
#[derive(Default)]
struct Linker {
    program: Program,
    /// The variables that every file shares.
    globals: HashMap<String, VarId>,
}

impl Linker {
    /// A size macro or constant. A second of the same name and another value gets a number after its name.
    fn size(&mut self, name: &str, value: Option<i64>, at: &Location) -> Expr {
        let sizes = &mut self.program.sizes;
        let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        let name = names.find(|name| sizes.get(name).is_none_or(|size| size.value == value)).unwrap_or_default();
        sizes.entry(name.clone()).or_insert(Size { value, initialisers: Vec::new() });
        Expr::new(ExprKind::Size(name), Type::INT, at)
    }
}

fn language_of(path: &Path) -> Result<Language> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "c" | "h" | "i" => Ok(Language::C),
        "cpp" | "cc" | "cxx" | "c++" | "hpp" => Ok(Language::Cpp),
        "cl" => Ok(Language::OpenCl),
        "f" | "for" | "f77" | "ftn" | "fpp" | "f90" | "f95" | "f03" | "f08" => Ok(Language::Fortran),
        _ => {
            std::fs::metadata(path).map_err(|cause| Error::io("read", path, cause))?;
            let error = Error::new("cannot tell what kind of input this is from its name").at(&Location::of_file(path));
            Err(error.help(
                "give C (.c), C++ (.cpp), OpenCL C (.cl) or Fortran (.f90, .f) sources, a compile_commands.json, or one Aspen model (.aspen)",
            ))
        }
    }
}

/// Reads and links source files, and those that a `compile_commands.json` lists.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Program> {
    let mut files = Vec::new();
    for path in paths {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            files.extend(database::read(path, options)?);
        } else {
            files.push((path.clone(), options.clone()));
        }
    }
    let (mut linker, mut fortran_files) = (Linker::default(), Vec::new());
    for (path, options) in &files {
        match language_of(path)? {
            Language::Fortran => fortran_files.push((path.as_path(), options)),
            Language::OpenCl => {
                c::read(path, options, Language::OpenCl, &mut linker)?;
                linker.launch_kernels(linker.program.units.len() - 1, options.launch.as_ref())?;
            }
            language => c::read(path, options, language, &mut linker)?,
        }
    }
    fortran::read(&fortran_files, options, &mut linker)?;
    Ok(linker.program)
}
