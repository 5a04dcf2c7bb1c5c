//! The user's input, source files or an Aspen model, loaded and turned into a model.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::extract::{self, Extraction};
use crate::flow::{Application, Settings};
use crate::front;
use crate::ir::Program;

/// What to load, and how.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// Source files, or one `.aspen` file.
    pub paths: Vec<PathBuf>,
    /// How sources are preprocessed.
    pub front: front::Options,
    /// What is extracted from them; `entry` also names the kernel that an Aspen model starts from.
    pub extract: extract::Options,
}

/// Source files that have been read, with the options under which they are modelled.
pub struct Sources {
    program: Program,
    options: extract::Options,
}

fn is_aspen(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("aspen"))
}

impl Input {
    /// Files with default options.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Makes sure that each name in `settings` stays a parameter, even one that would be taken as a constant.
    pub fn varying(mut self, settings: &Settings) -> Self {
        for (name, value) in settings {
            self.front.symbolic.insert(name.clone());
            self.extract.varied.insert(name.clone());
            self.extract.negative.extend(value.is_negative().then(|| name.clone()));
        }
        self
    }

    /// Reads the source files.
    pub fn sources(&self) -> Result<Sources> {
        if let Some(model) = self.paths.iter().find(|path| is_aspen(path)) {
            let help = if self.paths.len() == 1 {
                "give the source files that it was made from"
            } else {
                "give either source files or one Aspen model"
            };
            return Err(
                Error::new(format!("{} is a model, and source code is needed here", model.display())).help(help)
            );
        }
        Ok(Sources { program: front::read(&self.paths, &self.front)?, options: self.extract.clone() })
    }

    /// The model: read from its file, or extracted from the sources.
    pub fn application(&self) -> Result<Application> {
        match (self.paths.as_slice(), &self.extract.entry) {
            ([path], Some(kernel)) if is_aspen(path) => {
                let application = Application::read(path)?;
                // The options that made a model also work on it.
                let is_own_entry = application.is_generated()
                    && application.model().name == crate::aspen::vocabulary::model_name(kernel);
                if is_own_entry { Ok(application) } else { application.with_entry(kernel) }
            }
            ([path], None) if is_aspen(path) => Application::read(path),
            _ => Application::new(self.sources()?.extract()?.model),
        }
    }
}

impl Sources {
    /// The program that they make up.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The model, with the analysis behind it.
    pub fn extract(&self) -> Result<Extraction<'_>> {
        extract::extract(&self.program, &self.options)
    }
}
