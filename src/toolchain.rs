//! The compiler and its flags.

use std::process::{Command, Output, Stdio};

use crate::error::{Error, Location, Result};

/// How code is compiled unless the user says otherwise.
pub const DEFAULT_FLAGS: &str = "-O3 -march=native";

/// Compiler flags, split as a shell would split them.
#[derive(Clone, Debug, PartialEq)]
pub struct Flags(Vec<String>);

impl Flags {
    /// Splits `text`; nothing in it is run or expanded.
    pub fn parse(text: &str) -> Result<Self> {
        shlex::split(text)
            .map(Self)
            .ok_or_else(|| Error::new(format!("the compiler flags `{text}` have an unclosed quote")))
    }

    /// Each flag.
    pub fn as_slice(&self) -> &[String] {
        &self.0
    }
}

impl Default for Flags {
    fn default() -> Self {
        Self(DEFAULT_FLAGS.split(' ').map(str::to_owned).collect())
    }
}

impl std::fmt::Display for Flags {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

/// A compiler, named by an environment variable or else by its usual name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compiler {
    variable: &'static str,
    usual_name: &'static str,
}

impl Compiler {
    /// The C compiler.
    pub const C: Self = Self { variable: "CC", usual_name: "cc" };

    /// The C++ compiler.
    pub const CPP: Self = Self { variable: "CXX", usual_name: "c++" };

    /// The Fortran compiler.
    pub const FORTRAN: Self = Self { variable: "FC", usual_name: "gfortran" };

    /// NVIDIA's compiler.
    pub const CUDA: Self = Self { variable: "NVCC", usual_name: "nvcc" };

    /// The environment variable that names it.
    pub fn variable(self) -> &'static str {
        self.variable
    }

    /// The program and its leading arguments.
    pub fn words(self) -> Vec<String> {
        let given = std::env::var(self.variable).ok().and_then(|text| shlex::split(&text));
        given.filter(|words| !words.is_empty()).unwrap_or_else(|| vec![self.usual_name.to_owned()])
    }

    /// Runs it with the arguments that `configure` adds, whatever its exit status.
    pub fn run(self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Output> {
        let words = self.words();
        configure(Command::new(&words[0]).args(&words[1..]).env("LC_ALL", "C").stdin(Stdio::null())).output().map_err(
            |cause| {
                Error::new(format!("cannot start the compiler `{}`: {cause}", words[0]))
                    .help(format!("install it, or name another in {}", self.variable))
            },
        )
    }

    /// The first line of its `--version`.
    pub fn version(self) -> Result<String> {
        let output = self.run(|command| command.arg("--version"))?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
    }
}

/// The first error in a compiler's or linker's messages, at its line where it gives one.
pub fn first_error(output: &Output) -> Error {
    let messages = String::from_utf8_lossy(&output.stderr);
    let is_fault =
        |line: &&str| line.contains("error: ") || line.contains("Error: ") || line.contains("undefined reference");
    let line =
        messages.lines().find(is_fault).or(messages.lines().next()).unwrap_or("the compiler failed without a message");
    match (line.split_once("error: "), line.find("undefined reference")) {
        (_, Some(start)) => {
            Error::new(&line[start..]).help("name every source file of the program, or add its library with --cflags")
        }
        _ if line.starts_with("Error: ") => {
            Error::new(format!("the program does not build: {}", &line["Error: ".len()..]))
        }
        (Some((place, message)), _) => {
            Location::from_label(place).map_or_else(|| Error::new(message), |at| Error::new(message).at(&at))
        }
        _ => Error::new(line),
    }
}
