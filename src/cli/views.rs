//! Gives an answer in the forms that were asked for: text, JSON, CSV, a plot and a page.

use std::path::{Path, PathBuf};

use clap::Args;
use tremula::error::Result;
use tremula::files;
use tremula::machine::Machine;
use tremula::predict::Prediction;
use tremula::report::Answer;
use tremula::report::page::Page;

use super::options::InputOptions;
use super::output::{Formats, check_target, is_source, message};

const PAGE: &str = "index.html";

fn plot_path(text: &str) -> std::result::Result<PathBuf, String> {
    let is_image = [".svg", ".png"].iter().any(|ending| text.to_lowercase().ends_with(ending));
    is_image.then(|| text.into()).ok_or_else(|| "end its name in .svg or .png".to_owned())
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Views {
    #[command(flatten)]
    pub formats: Formats,
    /// Draws the result, as .svg or .png; further plots are numbered from 2
    #[arg(long, value_name = "FILE", value_parser = plot_path)]
    plot: Option<PathBuf>,
    /// Writes one self-contained page, index.html, into this folder
    #[arg(long, value_name = "DIR")]
    pub report: Option<PathBuf>,
}

/// What an answer is about.
pub struct Subject<'a> {
    pub input: &'a InputOptions,
    /// The prediction, on the first of the machines, that a page shows in detail.
    pub prediction: &'a Prediction,
    pub machines: &'a [&'a Machine],
    /// What built the program, if it was built.
    pub compiler: Option<&'a str>,
}

impl Subject<'_> {
    /// The source file that a prediction calls `name`: an input, or a file in a folder that was named.
    fn source(&self, name: &str) -> Option<String> {
        let paths = self.input.paths.iter().filter(|path| path.ends_with(name)).cloned();
        let folders = self
            .input
            .paths
            .iter()
            .filter_map(|path| path.parent())
            .chain(self.input.include_folders.iter().map(PathBuf::as_path));
        let beside = folders.chain([Path::new("")]).map(|folder| folder.join(name)).filter(|path| is_source(path));
        paths.chain(beside).find_map(|path| files::read_text(&path).ok())
    }
}

impl Views {
    pub fn are_drawn(&self) -> bool {
        self.plot.is_some() || self.report.is_some()
    }

    pub fn show(&self, answer: &Answer, subject: &Subject) -> Result<()> {
        self.formats.show(&subject.input.paths, || Ok(answer.text()), || answer.json(), || answer.csv.clone())?;
        self.draw(answer, subject)
    }

    /// Writes the plots and the page.
    pub fn draw(&self, answer: &Answer, subject: &Subject) -> Result<()> {
        for (first, (place, plot)) in
            self.plot.iter().flat_map(|path| std::iter::repeat(path).zip(answer.plots.iter().enumerate()))
        {
            let part = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
            let numbered =
                first.with_file_name(format!("{}-{}.{}", part(first.file_stem()), place + 1, part(first.extension())));
            let path = if place == 0 { first } else { &numbered };
            plot.write(path)?;
            message(&format!("wrote {}", path.display()));
        }
        let Some(path) = self.report.as_ref().map(|folder| folder.join(PAGE)) else { return Ok(()) };
        let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let page = Page {
            answer,
            prediction: subject.prediction,
            machines: subject.machines,
            source: &|name| subject.source(name),
            compiler: subject
                .compiler
                .map_or(format!("for code compiled with {} -fopenmp", subject.input.cflags), str::to_owned),
            command: format!("tremula {}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()),
        };
        let html = page.html()?;
        check_target(&path, &html, &subject.input.paths)?;
        if files::read_text(&path).is_ok_and(|old| !old.contains(tremula::report::page::GENERATOR)) {
            return Err(tremula::error::Error::new(format!(
                "the report would overwrite {}, which is not a report",
                path.display()
            ))
            .help("choose another folder"));
        }
        files::write(&path, html)?;
        message(&format!("wrote {}", path.display()));
        Ok(())
    }
}
