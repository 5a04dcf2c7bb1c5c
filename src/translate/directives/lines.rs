//! Finds the directive lines of a file as it was written, and replaces them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::error::{Error, Location, Result};
use crate::ir::{Api, Language, Unit};

/// Fortran's fixed form ends at this column; free form is wrapped there too.
const WIDTH: usize = 72;

/// The lines of a source file.
pub(crate) struct Text(Vec<String>);

/// One directive with its continuations.
pub(crate) struct Line {
    pub api: Api,
    /// What follows its sentinel.
    pub text: String,
    pub at: Location,
    pub last_line: u32,
}

fn is_fixed_form(unit: &Unit) -> bool {
    unit.language == Language::Fortran
        && unit.path.extension().is_some_and(|extension| !extension.to_string_lossy().contains(['0', '9']))
}

/// The family of the directive on `line`, and the text after it.
fn sentinel<'t>(line: &'t str, unit: &Unit) -> Option<(Api, &'t str)> {
    let rest = match unit.language {
        Language::Fortran => line
            .strip_prefix(['c', 'C', '*'])
            .filter(|_| is_fixed_form(unit))
            .or(line.trim_start().strip_prefix('!'))?
            .strip_prefix('$')?,
        _ => line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("pragma")?.trim_start(),
    };
    let api = [("acc", Api::OpenAcc), ("omp", Api::OpenMp)]
        .into_iter()
        .find(|(name, _)| rest.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(name)))?
        .1;
    Some((api, &rest[3..]))
}

pub(crate) fn directive_lines(text: &Text, unit: &Unit) -> Vec<Line> {
    let (mut found, mut goes_on): (Vec<Line>, bool) = (Vec::new(), false);
    let (is_fortran, comments) = (
        unit.language == Language::Fortran,
        if unit.language == Language::Fortran { &["!"][..] } else { &["//", "/*"] },
    );
    for (number, line) in (1..).zip(&text.0) {
        let own = sentinel(line, unit);
        let Some(body) = own.map(|(_, body)| body).or((goes_on && !is_fortran).then_some(line.as_str())) else {
            continue;
        };
        let is_marked = is_fixed_form(unit) && body.starts_with(|mark: char| !" 0\t".contains(mark));
        let body = comments
            .iter()
            .fold(body.get(usize::from(is_marked)..).unwrap_or(body), |body, mark| {
                body.split(mark).next().unwrap_or(body)
            })
            .trim();
        let words = body.trim_matches(if is_fortran { '&' } else { '\\' }).trim();
        match (found.last_mut().filter(|_| goes_on || is_marked), own) {
            (Some(last), _) => (last.text, last.last_line) = (format!("{} {words}", last.text), number),
            (None, Some((api, _))) => found.push(Line {
                api,
                text: words.to_owned(),
                at: Location { line: number, ..Location::of_file(&unit.path) },
                last_line: number,
            }),
            (None, None) => {}
        }
        goes_on = body.ends_with(if is_fortran { '&' } else { '\\' });
    }
    found
}

impl Text {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self(crate::files::read_text(path)?.lines().map(str::to_owned).collect()))
    }

    /// It with directives of `family` in place of some lines, and before others.
    pub fn rewritten(
        &self,
        family: &str,
        replaced: &[(&Line, Option<String>)],
        added: &BTreeMap<u32, String>,
        unit: &Unit,
    ) -> Result<String> {
        let mut result = String::new();
        for (number, line) in (1..).zip(&self.0) {
            let indent = &line[..line.len() - line.trim_start().len()];
            let own = replaced.iter().find(|(old, _)| (old.at.line..=old.last_line).contains(&number));
            let is_misplaced = added.get(&number).is_some_and(|new| !new.starts_with("routine"))
                && !line
                    .to_lowercase()
                    .split(|letter: char| !letter.is_alphabetic())
                    .find(|word| !word.is_empty())
                    .is_some_and(|word| word == "for" || word == "do" || unit.language == Language::Fortran);
            if is_misplaced {
                return Err(Error::new("this loop needs a directive, but it does not start its line")
                    .at(&Location { line: number, ..Location::of_file(&unit.path) })
                    .help("break the line before it"));
            }
            for new in own
                .filter(|(old, _)| old.at.line == number)
                .and_then(|(_, new)| new.as_ref())
                .into_iter()
                .chain(added.get(&number))
            {
                result += &match unit.language {
                    Language::Fortran => {
                        wrapped(if is_fixed_form(unit) { "" } else { indent }, family, new, is_fixed_form(unit))
                    }
                    _ => format!("{indent}#pragma {family} {new}\n"),
                };
            }
            result.extend(own.is_none().then(|| format!("{line}\n")));
        }
        Ok(result)
    }
}

/// A Fortran directive, continued where it is too long.
fn wrapped(indent: &str, family: &str, text: &str, is_fixed: bool) -> String {
    let mut lines = vec![format!("{indent}!${family}")];
    for word in text.split(' ') {
        if lines[lines.len() - 1].len() + word.len() + 3 > WIDTH {
            lines.push(format!("{indent}!${family}&"));
        }
        lines.last_mut().into_iter().for_each(|line| *line += &format!(" {word}"));
    }
    lines.join(if is_fixed { "\n" } else { " &\n" }) + "\n"
}
