//! Results to standard output or files; messages and progress to standard error.

use std::cell::OnceCell;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tremula::error::{Error, Result};
use tremula::machine::calibrate::Progress;
use tremula::report::Table;

/// Files that no result is ever written over.
const SOURCE_EXTENSIONS: [&str; 16] =
    ["c", "h", "cc", "cpp", "cxx", "hpp", "cl", "f", "for", "f77", "f90", "f95", "f03", "f08", "config", "ini"];

/// Lists the files of a generated folder with a checksum each, so that only unchanged ones are replaced.
const WRITTEN_LIST: &str = ".tremula";

/// A reader that has gone away wants no more, which is no fault.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().lock().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        other => other.map_err(|cause| Error::new(format!("cannot write the result: {cause}"))),
    }
}

pub fn message(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

fn without_directives(text: &str) -> Vec<&str> {
    let is_directive = |line: &str| ["#pragma ", "!$"].iter().any(|start| line.trim_start().starts_with(start));
    text.lines().filter(|line| !is_directive(line)).collect()
}

pub fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|source| extension.eq_ignore_ascii_case(source)))
}

/// Refuses an output path that is an input, a machine unless `text` is one, or source code other than an earlier copy of `text`.
pub fn check_target(path: &Path, text: &str, inputs: &[PathBuf]) -> Result<()> {
    let Ok(existing) = path.canonicalize() else { return Ok(()) };
    let is_annotated =
        || tremula::files::read_text(path).is_ok_and(|old| without_directives(&old) == without_directives(text));
    let is_machine = path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
    if (is_source(path) && !is_annotated())
        || (is_machine && !text.starts_with("format: "))
        || inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing))
    {
        return Err(Error::new(format!("writing the result would overwrite {}", path.display()))
            .help("choose another name for the output"));
    }
    Ok(())
}

/// Writes to `path`, or prints if there is none or it is `-`.
pub fn deliver(path: Option<&Path>, text: &str, inputs: &[PathBuf]) -> Result<()> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => check_target(path, text, inputs).and_then(|()| tremula::files::write(path, text)),
        None => print(text),
    }
}

/// Writes one file to `path`, or several into that folder, once none of them would overwrite the user's own.
pub fn deliver_files(path: Option<&Path>, files: &[(String, String)], inputs: &[PathBuf]) -> Result<()> {
    let folder = match (path, files) {
        (_, [(_, text)]) if !path.is_some_and(Path::is_dir) => return deliver(path, text, inputs),
        (Some(folder), _) if folder != Path::new("-") => folder,
        _ => {
            return Err(Error::new("several files cannot go to standard output").help("name a folder for them with -o"));
        }
    };
    let is_earlier_output = folder.join(WRITTEN_LIST).is_file();
    let earlier =
        if is_earlier_output { tremula::files::read_text(&folder.join(WRITTEN_LIST))? } else { String::new() };
    let entry = |name: &str, text: &str| {
        format!("{name} {}\n", text.bytes().fold(0_u64, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())))
    };
    for (name, text) in files {
        let is_ours = |old: String| old == *text || earlier.contains(&entry(name, &old));
        if folder.join(name).exists() && !tremula::files::read_text(&folder.join(name)).is_ok_and(is_ours) {
            return Err(Error::new(format!("writing the result would overwrite {}", folder.join(name).display()))
                .help("choose another folder"));
        }
    }
    files.iter().try_for_each(|(name, text)| tremula::files::write(&folder.join(name), text))?;
    message(&format!("wrote {} files to {}", files.len(), folder.display()));
    tremula::files::write(
        &folder.join(WRITTEN_LIST),
        files.iter().map(|(name, text)| entry(name, text)).collect::<String>(),
    )
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Formats {
    /// Prints the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Also writes the result as CSV; `-` is standard output
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
}

impl Formats {
    /// Whether standard output is for a person.
    pub fn is_text(&self) -> bool {
        !self.json && self.csv.as_deref() != Some(Path::new("-"))
    }

    pub fn show(
        &self,
        inputs: &[PathBuf],
        text: impl FnOnce() -> Result<String>,
        json: impl FnOnce() -> Value,
        table: impl FnOnce() -> Table,
    ) -> Result<()> {
        if let Some(path) = &self.csv {
            deliver(Some(path), &table().to_csv(), inputs)?;
        }
        match self.json {
            true => print(&format!("{:#}\n", json())),
            false if self.is_text() => print(&text()?),
            false => Ok(()),
        }
    }
}

/// A progress bar that appears on the first update. Without a terminal, the task is named once.
#[derive(Default)]
pub struct Bar(OnceCell<ProgressBar>);

impl Progress for Bar {
    fn update(&self, task: &str, done: u64, total: u64) {
        let bar = self.0.get_or_init(|| {
            if !std::io::stderr().is_terminal() && total > 1 {
                message(&format!("{task}..."));
            }
            let style = ProgressStyle::with_template("{msg} [{bar:32}] {percent}% {elapsed}")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(total)
                .with_style(style.progress_chars("=> "))
                .with_message(task.to_owned())
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_position(done);
        bar.tick();
    }

    fn finish(&self) {
        self.0.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }
}
