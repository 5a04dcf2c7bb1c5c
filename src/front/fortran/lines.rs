//! Turns free or fixed form into one statement a line, without comments or continuations.
//!
//! An executable directive becomes a call, so that the grammar keeps its place among the statements.

use std::path::{Path, PathBuf};

use crate::error::{Error, Location, Result};
use crate::front::preprocess::line_marker;

/// The subroutine whose call stands for the directive on its line.
pub(super) const DIRECTIVE_CALL: &str = "tremula_directive";
/// Fixed form ignores what follows this column.
const LAST_COLUMN: usize = 72;
const DEEPEST_INCLUDE: usize = 32;
/// Directives that stand among declarations.
const DECLARATIVE: [&str; 7] =
    ["routine", "declare", "threadprivate", "requires", "groupprivate", "assumes", "allocate"];

/// One statement or directive.
pub(super) struct Line {
    /// What the grammar reads.
    pub code: String,
    /// What a compiler needs in its place, of the same length, where that differs.
    pub for_compiler: Option<String>,
    /// The directive from its family on, as in `acc loop gang`.
    pub directive: Option<String>,
    pub at: Location,
}

pub(super) struct Reader<'a> {
    pub is_fixed: bool,
    /// Preprocessing has moved the columns of long lines.
    pub is_preprocessed: bool,
    pub include_folders: &'a [PathBuf],
}

/// `text` without its comment; `quote` is the string that is open at its start and end.
fn without_comment<'t>(text: &'t str, quote: &mut Option<char>) -> &'t str {
    for (place, mark) in text.char_indices() {
        match (mark, *quote) {
            ('!', None) => return text[..place].trim_end(),
            ('"' | '\'', None) => *quote = Some(mark),
            (_, Some(open)) if open == mark => *quote = None,
            _ => {}
        }
    }
    text.trim_end()
}

/// The family of a directive and the text after it, from the text after the comment mark.
fn sentinel(comment: &str) -> Option<(&'static str, &str)> {
    let rest = comment.strip_prefix('$')?;
    let family = ["acc", "omp", "aspen", "pragma"]
        .into_iter()
        .find(|family| rest.get(..family.len()).is_some_and(|start| start.eq_ignore_ascii_case(family)))?;
    let rest = &rest[family.len()..];
    (!rest.starts_with(char::is_alphabetic)).then_some((if family == "pragma" { "" } else { family }, rest))
}

impl Reader<'_> {
    pub fn read(&self, path: &Path, text: &str, depth: usize) -> Result<Vec<Line>> {
        let mut lines: Vec<Line> = Vec::new();
        let (mut at, mut quote, mut goes_on) = (Location::of_file(path), None, false);
        for raw in text.lines() {
            at.line = at.line.saturating_add(1);
            if let Some((number, file, _)) = line_marker(raw) {
                at = Location::new(file, number.saturating_sub(1));
                continue;
            }
            let Some((family, body, continues)) = self.parts(raw) else { continue };
            let continues = continues || goes_on;
            quote = quote.filter(|_| continues);
            let mut body = without_comment(body, &mut quote);
            goes_on = !self.is_fixed && body.ends_with('&');
            body = body.strip_suffix('&').unwrap_or(body);
            match lines.last_mut().filter(|_| continues) {
                Some(last) => last
                    .directive
                    .as_mut()
                    .unwrap_or(&mut last.code)
                    .push_str(body.trim_start().strip_prefix('&').unwrap_or(body)),
                None => lines.push(Line {
                    for_compiler: None,
                    code: if family.is_some() { String::new() } else { body.trim_start().to_owned() },
                    directive: family.map(|family| format!("{family} {}", body.trim_start()).trim_start().to_owned()),
                    at: at.clone(),
                }),
            }
        }
        let mut whole = Vec::new();
        for line in lines {
            match self.included(&line, path)? {
                Some(_) if depth >= DEEPEST_INCLUDE => return Err(Error::new("this file includes itself").at(&line.at)),
                Some(file) => whole.extend(self.read(&file, &crate::files::read_text(&file)?, depth + 1)?),
                None => whole.push(line),
            }
        }
        Ok(if depth == 0 { with_closed_loops(whole) } else { whole })
    }

    /// A line's directive family, its text, and whether it continues the last; `None` if it is blank or a comment.
    fn parts<'t>(&self, raw: &'t str) -> Option<(Option<&'static str>, &'t str, bool)> {
        let is_cut = self.is_fixed && !self.is_preprocessed && !raw.starts_with('\t');
        let raw = raw.get(..LAST_COLUMN).filter(|_| is_cut).unwrap_or(raw);
        let comment = raw.strip_prefix(['c', 'C', '*']).filter(|_| self.is_fixed);
        let is_marked = |text: &str, column: usize| {
            self.is_fixed
                && text.chars().take(column).all(|mark| mark == ' ')
                && text.chars().nth(column).is_some_and(|mark| !" 0\t".contains(mark))
        };
        let comment = comment.or_else(|| raw.trim_start().strip_prefix('!').filter(|_| !is_marked(raw, 5)));
        let (family, text, column) = match comment {
            Some(comment) => match (sentinel(comment), comment.strip_prefix('$')) {
                (Some((family, rest)), _) => (Some(family), rest, 0),
                // A line for OpenMP builds only.
                (None, Some(code)) if code.starts_with([' ', '\t', '&']) => (None, code, 3),
                _ => return None,
            },
            None if raw.trim_start().starts_with('#') && !is_marked(raw, 5) => return None,
            None => (None, raw, 5),
        };
        let after_tab =
            text.strip_prefix('\t').and_then(|rest| rest.strip_prefix(|digit: char| ('1'..='9').contains(&digit)));
        let continuation =
            after_tab.filter(|_| self.is_fixed).or(text.get(column + 1..).filter(|_| is_marked(text, column)));
        (!text.trim().is_empty()).then_some((family, continuation.unwrap_or(text), continuation.is_some()))
    }

    /// The file that an `include` line names. One of a library that is not installed is left to the parser.
    fn included(&self, line: &Line, includer: &Path) -> Result<Option<PathBuf>> {
        let rest =
            line.code.get(..7).filter(|word| word.eq_ignore_ascii_case("include")).map(|_| line.code[7..].trim());
        let Some(name) = rest.and_then(|rest| rest.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])) else {
            return Ok(None);
        };
        let found = [includer.with_file_name(name)]
            .into_iter()
            .chain(self.include_folders.iter().map(|folder| folder.join(name)))
            .find(|file| file.is_file());
        if found.is_none() && !["mpif.h", "omp_lib.h", "openacc_lib.h"].contains(&name) {
            return Err(Error::new(format!("cannot find `{name}`")).at(&line.at).help("name its folder with -I"));
        }
        Ok(found)
    }
}

/// The label at the start of `text`, and the rest.
fn split_label(text: &str) -> Option<(u32, &str)> {
    let end = text.find(|mark: char| !mark.is_ascii_digit())?;
    Some((text[..end].parse().ok()?, text[end..].trim_start_matches([' ', '\t', ','])))
}

/// Gives each `do 10` an `end do`, drops formats, and writes the calls that stand for directives.
fn with_closed_loops(lines: Vec<Line>) -> Vec<Line> {
    let (mut closed, mut open) = (Vec::new(), Vec::new());
    for mut line in lines {
        let (label, statement) =
            split_label(&line.code).map_or((None, line.code.clone()), |(label, rest)| (Some(label), rest.to_owned()));
        let original = statement.clone();
        let squeezed = statement.to_lowercase().replace(' ', "");
        line.code = match statement.get(2..).and_then(|rest| split_label(rest.trim_start())) {
            Some((end, control))
                if squeezed.starts_with("do")
                    && (control.contains(',') || control.to_lowercase().starts_with("while")) =>
            {
                open.push(end);
                format!("do {control}")
            }
            _ if label.is_some()
                && (squeezed.starts_with("format(") || (squeezed == "enddo" && open.last() == label.as_ref())) =>
            {
                String::new()
            }
            _ => statement,
        };
        if let Some(label) = label.filter(|_| squeezed != "enddo" || !line.code.is_empty()) {
            let prefix = format!("{label} ");
            line.for_compiler = Some(prefix.clone() + if line.code.is_empty() { &original } else { &line.code });
            line.code.insert_str(0, &" ".repeat(prefix.len()));
        }
        if let Some(directive) = &line.directive {
            // The end of a loop directive is optional, and would outlive a start that is translated away.
            let is_optional = name_of_end(directive).is_some_and(|name| is_loop_end(&name));
            line.for_compiler = (!is_optional).then(|| format!("!${directive}"));
            let name = directive
                .split([' ', '\t', '('])
                .filter(|word| !word.is_empty())
                .nth(1)
                .unwrap_or_default()
                .to_lowercase();
            if !DECLARATIVE.contains(&name.as_str()) || directive.starts_with("aspen") {
                line.code = format!("call {DIRECTIVE_CALL}");
            }
        }
        if let Some(text) = &mut line.for_compiler {
            let length = text.len().max(line.code.len());
            [text, &mut line.code].into_iter().for_each(|text| text.push_str(&" ".repeat(length - text.len())));
        }
        let at = line.at.clone();
        closed.push(line);
        while open.pop_if(|end| Some(*end) == label).is_some() {
            closed.push(Line { code: "end do".to_owned(), for_compiler: None, directive: None, at: at.clone() });
        }
    }
    closed
}

/// A directive's family and words, in lower case and without spaces.
pub(super) fn squeezed(text: &str) -> String {
    text.to_lowercase().split_whitespace().collect()
}

/// For an `end` directive, the start of the directive that it ends.
pub(super) fn name_of_end(text: &str) -> Option<String> {
    let text = squeezed(text);
    let (family, name) = text.split_once("end").filter(|(family, _)| matches!(*family, "acc" | "omp" | ""))?;
    Some(format!(
        "{family}{}",
        name.split('(').next().unwrap_or_default().trim_end_matches("nowait").trim_end_matches("copyprivate")
    ))
}

pub(super) fn is_loop_end(name: &str) -> bool {
    ["do", "loop", "simd", "distribute"].iter().any(|last| name.ends_with(last))
}
