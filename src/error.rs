//! The one error type: what is wrong, where, and what to do about it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// The result of any fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// A line of an input file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// The path as the user or an include named it.
    pub file: Arc<str>,
    /// Counted from 1; 0 stands for the whole file.
    pub line: u32,
}

impl Location {
    /// Line `line` of `file`.
    pub fn new(file: impl Into<Arc<str>>, line: u32) -> Self {
        Self { file: file.into(), line }
    }

    /// A whole file.
    pub fn of_file(path: &Path) -> Self {
        Self::new(path.to_string_lossy(), 0)
    }

    /// The same line with the folders left off the path, as labels show it.
    pub fn brief(&self) -> Self {
        Self::new(self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }

    /// Reads the `file:line` at the start of a label.
    pub fn from_label(label: &str) -> Option<Self> {
        label.match_indices(':').find_map(|(colon, _)| {
            let line = label[colon + 1..].split([':', ' ']).next()?.parse().ok()?;
            Some(Self::new(&label[..colon], line))
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// A fault in the input or the environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq)]
struct Details {
    message: String,
    at: Option<Location>,
    column: Option<usize>,
    help: Option<String>,
}

/// Longer lines are not quoted under a message.
const LONGEST_QUOTED_LINE: usize = 400;

impl Error {
    /// An error that names its cause.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), at: None, column: None, help: None }))
    }

    /// A failure to read or write `path`.
    pub fn io(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// `name` is none of `known`; suggests the nearest.
    pub fn unknown<S: AsRef<str>>(what: &str, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let mut known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        known.sort();
        known.dedup();
        let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
        let nearest = known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let error = Self::new(format!("there is no {what} named `{name}`"));
        match nearest {
            None => error,
            Some(nearest) if known.len() == 1 || known.len() > 16 => error.help(format!("did you mean `{nearest}`?")),
            Some(nearest) => error.help(format!("did you mean `{nearest}`? The choices are {}", known.join(", "))),
        }
    }

    /// Points at a line, unless the error already does.
    pub fn at(mut self, location: &Location) -> Self {
        self.0.at.get_or_insert_with(|| location.clone());
        self
    }

    /// Narrows the location to a character, counted from 1.
    pub fn column(mut self, column: usize) -> Self {
        self.0.column = Some(column);
        self
    }

    /// Says what would mend it.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line at fault, if there is one.
    pub fn location(&self) -> Option<&Location> {
        self.0.at.as_ref()
    }

    /// The error as a terminal shows it, with the offending line quoted.
    pub fn render(&self, colour: bool) -> String {
        let quoted = self.0.at.as_ref().and_then(quoted_line);
        let mut group = Group::with_title(Level::ERROR.secondary_title(&self.0.message));
        match (&self.0.at, &quoted) {
            (Some(at), Some(text)) => {
                let span = match self.0.column.and_then(|column| text.char_indices().nth(column.saturating_sub(1))) {
                    Some((start, character)) => start..start + character.len_utf8(),
                    None => text.len() - text.trim_start().len()..text.len(),
                };
                let snippet = Snippet::source(text).line_start(at.line as usize).path(&*at.file);
                group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
            }
            (Some(at), None) => group = group.element(Origin::path(at.to_string())),
            (None, _) => {}
        }
        if let Some(help) = &self.0.help {
            group = group.element(Level::HELP.message(help));
        }
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

fn quoted_line(at: &Location) -> Option<String> {
    let file =
        Some(Path::new(&*at.file)).filter(|path| path.is_file()).and_then(|path| std::fs::File::open(path).ok())?;
    let bytes =
        std::io::BufRead::split(std::io::BufReader::new(file), b'\n').nth(at.line.checked_sub(1)? as usize)?.ok()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let line = text.trim_end();
    (!line.is_empty() && line.len() <= LONGEST_QUOTED_LINE).then(|| line.to_owned())
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(at) = &self.0.at {
            write!(f, "{at}: ")?;
        }
        write!(f, "{}", self.0.message)?;
        self.0.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

impl std::error::Error for Error {}

/// Something that a result rests on and that the input does not settle.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Assumption {
    /// What was assumed, as a sentence.
    pub message: String,
    /// The file that it concerns.
    pub file: Option<String>,
    /// The line that it concerns.
    pub line: Option<u32>,
    /// The parameter that `-p` can set to settle it.
    pub parameter: Option<String>,
    /// The value used for that parameter.
    pub value: Option<f64>,
}

impl Assumption {
    /// An assumption with no line and no parameter.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), file: None, line: None, parameter: None, value: None }
    }

    /// Ties it to a line.
    pub fn at(self, location: &Location) -> Self {
        Self { file: Some(location.file.to_string()), line: Some(location.line), ..self }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, "{}: ", Location::new(file.as_str(), line))?;
        }
        write!(f, "{}", self.message)
    }
}
