//! Expands `include` lines, remembering where each line of the result came from.

use std::path::{Path, PathBuf};

use crate::error::{Error, Location, Result};
use crate::files::{LARGEST_INPUT, read_text};

/// How deep brackets may nest.
const DEEPEST_NESTING: usize = 200;
/// How many files one document may include, repeats counted.
const MOST_INCLUDES: usize = 10_000;

/// A document with its includes in place.
#[derive(Default)]
pub(super) struct Expanded {
    pub text: String,
    /// The offset at which each line starts, and where it was read.
    lines: Vec<(usize, Location)>,
    open_files: Vec<PathBuf>,
    includes: usize,
    depth: usize,
}

impl Expanded {
    /// Includes are found beside `path`, also the nested ones.
    pub fn new(text: &str, path: &Path) -> Result<Self> {
        let mut expanded = Self::default();
        expanded.append(text, path, path.parent().unwrap_or(Path::new("")))?;
        Ok(expanded)
    }

    /// The line that holds `offset`, and the column in it.
    pub fn locate(&self, offset: usize) -> (Location, usize) {
        let line = self.lines.partition_point(|(start, _)| *start <= offset).saturating_sub(1);
        self.lines.get(line).map_or_else(Default::default, |(start, at)| (at.clone(), offset - start + 1))
    }

    fn append(&mut self, text: &str, path: &Path, top_folder: &Path) -> Result<()> {
        self.open_files.push(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let file = Location::of_file(path).file;
        for (number, mut line) in (1..).zip(text.split('\n')) {
            let at = Location::new(file.clone(), number);
            loop {
                let keyword = self.scan(line).map_err(|error| error.at(&at))?;
                self.lines.push((self.text.len(), at.clone()));
                self.text.extend([&line[..keyword.unwrap_or(line.len())], "\n"]);
                let Some(keyword) = keyword else { break };
                let rest = line[keyword + "include".len()..].trim_start();
                let (name, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                self.include(name.trim_matches('"'), path, top_folder).map_err(|error| error.at(&at))?;
                line = after;
            }
        }
        self.open_files.pop();
        Ok(())
    }

    fn include(&mut self, name: &str, includer: &Path, top_folder: &Path) -> Result<()> {
        // A fragment read by itself still finds its neighbours.
        let places = [top_folder.join(name), includer.with_file_name(name), top_folder.join("..").join(name)];
        let path = places.iter().find(|place| place.is_file()).ok_or_else(|| {
            Error::new(format!("cannot find the included file {}", places[0].display()))
                .help("an include path is relative to the folder of the top-level file")
        })?;
        if path.canonicalize().is_ok_and(|path| self.open_files.contains(&path)) {
            return Err(Error::new(format!("{name} includes itself")).help("remove one `include` of the cycle"));
        }
        self.includes += 1;
        if self.includes > MOST_INCLUDES || self.text.len() as u64 > LARGEST_INPUT {
            return Err(Error::new(format!(
                "the includes exceed the limit of {MOST_INCLUDES} files or {} MiB",
                LARGEST_INPUT >> 20
            )));
        }
        self.append(&read_text(path)?, path, top_folder)
    }

    /// Tracks the nesting of brackets as far as the first `include` of the line, whose offset it gives.
    fn scan(&mut self, line: &str) -> Result<Option<usize>> {
        let (bytes, mut in_string) = (line.as_bytes(), false);
        for (offset, byte) in bytes.iter().enumerate() {
            match byte {
                b'"' if !bytes[..offset].ends_with(b"\\") => in_string = !in_string,
                _ if in_string => {}
                b'/' if bytes[offset..].starts_with(b"//") => break,
                b'(' | b'[' | b'{' => self.depth += 1,
                b')' | b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b'i' if bytes[offset..].starts_with(b"include") => {
                    let starts_word = !bytes[..offset]
                        .last()
                        .is_some_and(|before| before.is_ascii_alphanumeric() || b"_.".contains(before));
                    if starts_word && bytes.get(offset + "include".len()).is_some_and(u8::is_ascii_whitespace) {
                        return Ok(Some(offset));
                    }
                }
                _ => {}
            }
            if self.depth > DEEPEST_NESTING {
                return Err(Error::new(format!("brackets nest deeper than the limit of {DEEPEST_NESTING}"))
                    .help("move the inner part into a kernel or a param"));
            }
        }
        Ok(None)
    }
}
