//! Reads a `compile_commands.json`. Only its macros and header folders are used; no command in it is run.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::Options;
use crate::error::{Error, Location, Result};

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// Each file of the database, once, with `options` added to its own.
pub(super) fn read(path: &Path, options: &Options) -> Result<IndexMap<PathBuf, Options>> {
    let entries: Vec<Entry> = serde_json::from_str(&crate::files::read_text(path)?).map_err(|cause| {
        let at = Location { line: cause.line() as u32, ..Location::of_file(path) };
        Error::new(format!("this is not a compilation database: {cause}"))
            .at(&at)
            .help("give the compile_commands.json that the build writes")
    })?;
    let mut files = IndexMap::new();
    for entry in entries {
        let folder = path.with_file_name("").join(&entry.directory);
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?)).unwrap_or_default();
        let values = |option: &'static str| {
            let value = |(place, word): (usize, &String)| match word.strip_prefix(option)? {
                "" => words.get(place + 1).cloned(),
                joined => Some(joined.to_owned()),
            };
            words.iter().enumerate().filter_map(value).collect::<Vec<_>>()
        };
        let mut own = options.clone();
        own.defines.splice(0..0, values("-D"));
        own.include_folders
            .extend(["-I", "-iquote", "-isystem"].into_iter().flat_map(values).map(|name| folder.join(name)));
        files.entry(folder.join(&entry.file)).or_insert(own);
    }
    Ok(files)
}
