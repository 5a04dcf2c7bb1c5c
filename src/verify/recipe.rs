//! The files and the compiler commands that make one program, for here or for a Makefile.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files;
use crate::toolchain::{Compiler, first_error};
use crate::translate::{Dialect, Files};

const WRAPPED: [&str; 16] = [
    "srand",
    "srandom",
    "srand48",
    "malloc",
    "calloc",
    "realloc",
    "aligned_alloc",
    "posix_memalign",
    "free",
    "_Znwm",
    "_Znam",
    "_ZdlPv",
    "_ZdaPv",
    "_ZdlPvm",
    "_ZdaPvm",
    "GOMP_parallel",
];

pub(super) struct Recipe {
    /// The name of the program.
    pub name: &'static str,
    pub compiler: Compiler,
    /// The user's files, in the order in which they are compiled, and the flags for them.
    pub sources: Files,
    pub flags: Vec<String>,
    /// The C file that measures; without it, the sources are only checked.
    pub runtime: Option<String>,
    /// The kernels and what launches them.
    pub device: Option<(Dialect, Files)>,
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

impl Recipe {
    pub fn write(&self, folder: &Path) -> Result<()> {
        let runtime = self.runtime.iter().map(|text| ("runtime.c".to_owned(), text.clone())).collect::<Files>();
        let mut all = self.sources.iter().chain(&runtime).chain(self.device.iter().flat_map(|(_, files)| files));
        all.try_for_each(|(name, text)| files::write(&folder.join(name), text))
    }

    /// Each command, for files in `folder`.
    pub fn commands(&self, folder: &Path) -> Vec<(Compiler, Vec<String>)> {
        let path = |name: &str| folder.join(name).to_string_lossy().into_owned();
        let modules = (self.compiler == Compiler::FORTRAN).then(|| format!("-J{}", folder.display()));
        let own: Vec<String> = self
            .sources
            .iter()
            .map(|(name, _)| path(name))
            .chain(self.flags.clone())
            .chain(words(["-fopenmp", "-w"]))
            .chain(modules)
            .collect();
        if self.runtime.is_none() {
            return vec![(self.compiler, [own, words(["-fsyntax-only"])].concat())];
        }
        let object = |compiler: Compiler, file: &str, flags: Vec<String>| {
            (compiler, [flags, words(["-w", "-c", &path(file), "-o", &path(&format!("{file}.o"))])].concat())
        };
        let mut commands = vec![object(Compiler::C, "runtime.c", words(["-O2", "-fopenmp"]))];
        let dialect = self.device.as_ref().map(|(dialect, _)| *dialect);
        commands.extend(
            dialect
                .into_iter()
                .flat_map(|_| ["regions.c", "offload.c"])
                .map(|file| object(Compiler::C, file, words(["-O2"]))),
        );
        commands.extend(match dialect {
            Some(Dialect::OpenCl) => vec![object(
                Compiler::C,
                "device.c",
                words(["-O2", "-I", &path(""), "-Xassembler", &format!("-I{}", path(""))]),
            )],
            Some(Dialect::Cuda) => vec![
                object(Compiler::CUDA, "device.c", Vec::new()),
                object(Compiler::CUDA, "kernels.cu", words(["-O3", "-arch=native"])),
            ],
            None => Vec::new(),
        });
        let objects: Vec<String> = commands.iter().filter_map(|(_, arguments)| arguments.last().cloned()).collect();
        let wraps = WRAPPED
            .map(|name| format!("--wrap={name}"))
            .into_iter()
            .chain(["--gc-sections".to_owned()])
            .flat_map(|option| ["-Xlinker".to_owned(), option]);
        let linking = [objects, wraps.collect(), words(["-o", &path(self.name), "-lm"])].concat();
        if dialect == Some(Dialect::Cuda) {
            let libraries = words(["-lgomp", if self.compiler == Compiler::FORTRAN { "-lgfortran" } else { "-lm" }]);
            commands.push((
                self.compiler,
                [own, words(["-ffunction-sections", "-r", "-nostdlib", "-o", &path("own.o")])].concat(),
            ));
            commands.push((Compiler::CUDA, [words(["-arch=native", &path("own.o")]), linking, libraries].concat()));
        } else {
            commands.push((
                self.compiler,
                [
                    own,
                    words(["-ffunction-sections"]),
                    linking,
                    dialect.map(|_| "-lOpenCL".to_owned()).into_iter().collect(),
                ]
                .concat(),
            ));
        }
        commands
    }

    /// Builds it in `folder`, and gives the program.
    pub fn build(&self, folder: &Path) -> Result<PathBuf> {
        self.write(folder)?;
        for (compiler, arguments) in self.commands(folder) {
            // The programs of one folder share their runtime.
            if arguments.last().is_some_and(|output| output.ends_with("runtime.c.o") && Path::new(output).exists()) {
                continue;
            }
            let output = compiler.run(|command| command.args(&arguments))?;
            if !output.status.success() {
                let error = first_error(&output);
                let lacks_opencl = error.message().contains("CL/cl.h") || error.message().contains("-lOpenCL");
                return Err(if lacks_opencl {
                    crate::error::Error::new("OpenCL is not installed")
                        .help("install its headers and loader, such as ocl-icd-opencl-dev, and a driver")
                } else {
                    error
                });
            }
        }
        Ok(folder.join(self.name))
    }
}
