//! Changes to the text of a program's units, applied all at once.

use std::ops::Range;

use crate::ir::{Program, Span};

/// Replacements by unit and offset. At one offset, closing text comes before opening text; within each, the order of nesting.
#[derive(Clone, Default)]
pub struct Edits(Vec<Edit>);

#[derive(Clone)]
struct Edit {
    unit: usize,
    range: Range<usize>,
    rank: (u8, isize),
    text: String,
}

impl Edits {
    /// A later replacement of the same text wins.
    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.0.retain(|edit| edit.unit != span.unit || edit.range != (span.start..span.end) || edit.range.is_empty());
        self.0.push(Edit { unit: span.unit, range: span.start..span.end, rank: (2, 0), text: text.into() });
    }

    /// The same, dropping the edits that were made inside `span`.
    pub fn replace_whole(&mut self, span: Span, text: impl Into<String>) {
        self.0.retain(|edit| {
            edit.unit != span.unit
                || edit.range.is_empty()
                || edit.range.start < span.start
                || edit.range.end > span.end
        });
        self.replace(span, text);
    }

    /// Puts text on both sides of `span`. Of two that start together, the longer is outside, then the later.
    pub fn surround(&mut self, span: Span, before: impl Into<String>, after: impl Into<String>) {
        let depth = -((span.end - span.start) as isize * 1024 + (self.0.len() % 1024) as isize);
        self.0.push(Edit { unit: span.unit, range: span.start..span.start, rank: (1, depth), text: before.into() });
        self.0.push(Edit { unit: span.unit, range: span.end..span.end, rank: (0, -depth), text: after.into() });
    }

    /// The text of one unit with its edits.
    pub fn apply(&self, program: &Program, unit: usize) -> String {
        let mut own: Vec<&Edit> = self.0.iter().filter(|edit| edit.unit == unit).collect();
        own.sort_by_key(|edit| (edit.range.start, edit.rank));
        let (source, mut result, mut done) = (&program.units[unit].text, String::new(), 0);
        for edit in own {
            // What lies inside text that was replaced is gone with it.
            let Some(kept) = source.get(done..edit.range.start) else { continue };
            result += kept;
            result += &edit.text;
            done = done.max(edit.range.end);
        }
        result + &source[done..]
    }
}
