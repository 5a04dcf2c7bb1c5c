//! Gets preprocessed text ready for tree-sitter.
//!
//! System headers and directive lines are left out, and what the grammar misreads or lacks is disguised.
//! Invariant: a disguise keeps every byte offset, so a node's original text can always be read back.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use logos::Logos;

use crate::error::{Error, Location, Result};
use crate::front::preprocess::line_marker;
use crate::ir::Language;

/// How deep brackets may nest.
const DEEPEST_NESTING: usize = 1_000;

const TYPE_WORDS: [&str; 15] = [
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool", "bool", "const",
    "volatile", "sizeof", "__int128",
];

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n\f]+")]
enum Token {
    #[regex(r"[A-Za-z_$][A-Za-z0-9_$]*")]
    Name,
    #[regex(r"\.?[0-9]([0-9A-Za-z_.']|[eEpP][+-])*")]
    Number,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    #[regex(r"'([^'\\\n]|\\[^\n])+'")]
    Quoted,
    #[regex(r"[!-/:-@\[-^`{-~]", priority = 0)]
    Mark,
}

/// A token's text and its offset.
type Word<'a> = (&'a str, usize);

fn words(text: &str, range: Range<usize>) -> impl Iterator<Item = Word<'_>> {
    let start = range.start;
    Token::lexer(&text[range])
        .spanned()
        .map(move |(_, span)| (&text[start + span.start..start + span.end], start + span.start))
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// A translation unit sorted into the user's code, directives and system headers.
#[derive(Default)]
pub(super) struct Layout {
    /// The runs of the user's code.
    pub code: Vec<Range<usize>>,
    /// Each `#pragma` line of the user's.
    pub pragmas: Vec<Range<usize>>,
    /// For each typedef name, the words of its type where they are only words.
    pub typedefs: HashMap<String, Option<Vec<String>>>,
    /// The other names that C++ takes as types.
    class_names: HashSet<String>,
    /// The runs of the system's headers.
    pub system: Vec<Range<usize>>,
    lines: Vec<(usize, Location)>,
}

impl Layout {
    pub fn of(text: &str, language: Language) -> Self {
        let mut layout = Self::default();
        let mut is_system: HashMap<Arc<str>, bool> = HashMap::new();
        let (mut at, mut in_system, mut offset) = (Location::default(), false, 0);
        for line in text.split_inclusive('\n') {
            let range = offset..offset + line.len();
            offset = range.end;
            if let Some((number, file, flags)) = line_marker(line) {
                let file: Arc<str> = file.replace("\\\\", "\\").replace("\\\"", "\"").into();
                in_system = *is_system.entry(file.clone()).or_insert(flags.contains('3') || file.starts_with('<'));
                at = Location::new(file, number);
                continue;
            }
            let is_directive = line.trim_start().starts_with('#');
            if !in_system {
                layout.lines.push((range.start, at.clone()));
            }
            let list = if in_system {
                &mut layout.system
            } else if is_directive {
                &mut layout.pragmas
            } else {
                &mut layout.code
            };
            match list.last_mut() {
                Some(last) if last.end == range.start && (in_system || !is_directive) => last.end = range.end,
                _ => list.push(range),
            }
            at.line = at.line.saturating_add(1);
        }
        let everything: Vec<Word> =
            layout.system.iter().chain(&layout.code).flat_map(|range| words(text, range.clone())).collect();
        for (place, _) in everything.iter().enumerate().filter(|(_, (word, _))| *word == "typedef") {
            layout.note_typedef(&everything[place + 1..]);
        }
        for window in everything.windows(2).filter(|_| language == Language::Cpp) {
            if matches!(window[0].0, "class" | "struct" | "typename" | "using" | "enum") && is_name(window[1].0) {
                layout.class_names.insert(window[1].0.to_owned());
            }
        }
        layout
    }

    /// Where the functions and globals are named that leave their `int` unsaid, as old C may.
    pub fn untyped_names(&self, text: &str) -> Vec<usize> {
        let words: Vec<Word> = self.code.iter().flat_map(|range| words(text, range.clone())).collect();
        let word_at = |place: usize| words.get(place).map_or(";", |(word, _)| word);
        let (mut offsets, mut place) = (Vec::new(), 0);
        while let Some((word, start)) = words.get(place) {
            if is_name(word)
                && !word.starts_with('_')
                && !TYPE_WORDS.contains(word)
                && word_at(place + 1) == "("
                && matches!(word_at(place.wrapping_sub(1)), ";" | "}")
            {
                let after = word_at(closing(&words, place + 1) + 1);
                offsets.extend((after == "{" || is_name(after)).then_some(*start));
            } else if is_name(word)
                && matches!(word_at(place.wrapping_sub(1)), "extern" | "static")
                && matches!(word_at(place + 1), ";" | "," | "=")
            {
                offsets.push(*start);
            }
            place = if *word == "{" { closing(&words, place) } else { place } + 1;
        }
        offsets
    }

    /// The source line of a byte.
    pub fn locate(&self, offset: usize) -> Location {
        let line = self.lines.partition_point(|(start, _)| *start <= offset).saturating_sub(1);
        self.lines.get(line).map(|(_, at)| at.clone()).unwrap_or_default()
    }

    /// Every name that the system's headers mention.
    pub fn system_names<'a>(&self, text: &'a str) -> HashSet<&'a str> {
        self.system
            .iter()
            .flat_map(|range| words(text, range.clone()))
            .map(|(word, _)| word)
            .filter(|word| is_name(word))
            .collect()
    }

    fn note_typedef(&mut self, words: &[Word]) {
        let (mut outer, mut place) = (Vec::new(), 0);
        while let Some((word, _)) = words.get(place).filter(|(word, _)| *word != ";") {
            let opens_declarator = *word == "("
                && words.get(place + 1).is_some_and(|(next, _)| *next == "*")
                && outer.last() != Some(&")");
            match *word {
                "__attribute__" => place = closing(words, place + 1),
                "{" | "[" | "(" if !opens_declarator => (place, ()) = (closing(words, place), outer.push("[")),
                other => outer.push(other),
            }
            place += 1;
        }
        for declarator in outer.split(|word| *word == ",") {
            let Some(name) = declarator.iter().rfind(|word| is_name(word)) else { continue };
            let is_plain = outer.iter().all(|word| is_name(word) || *word == "*");
            let spelling = is_plain.then(|| outer[..outer.len() - 1].iter().map(|word| (*word).to_owned()).collect());
            self.typedefs.entry((*name).to_owned()).or_insert(spelling);
        }
    }

    /// A copy of `text` in which `ranges` hold only what the grammar reads correctly.
    pub fn disguise(&self, text: &str, ranges: &[Range<usize>]) -> Result<Vec<u8>> {
        let mut copy = text.as_bytes().to_vec();
        let words: Vec<Word> = ranges.iter().flat_map(|range| words(text, range.clone())).collect();
        let word_at = |place: usize| words.get(place).map_or("", |(word, _)| word);
        let mut cover = |places: Range<usize>, with: &str| {
            for (word, start) in &words[places.start..places.end.min(words.len())] {
                copy[*start..start + word.len()].fill(b' ');
            }
            copy[words[places.start].1..][..with.len()].copy_from_slice(with.as_bytes());
        };
        let (mut depth, mut place, mut keywords) = (0_usize, 0, Vec::new());
        while let Some((word, start)) = words.get(place) {
            let mut next = place + 1;
            match *word {
                "__attribute__" | "__attribute" | "__declspec" | "_Alignas" | "_Static_assert" => {
                    next = closing(&words, place + 1) + 1;
                    cover(place..next, "");
                }
                "typeof"
                | "__typeof__"
                | "__typeof"
                | "__builtin_va_arg"
                | "__builtin_offsetof"
                | "_Generic"
                | "__builtin_types_compatible_p"
                    if word_at(next) == "(" =>
                {
                    next = closing(&words, place + 1) + 1;
                    cover(place..next, word.trim_start_matches('_').get(..4).unwrap_or("call"));
                }
                // The grammar lacks old-style definitions that return pointers; their stars are read back from the text.
                "*" if depth == 0 && is_old_style_heading(&words, place) => cover(place..next, ""),
                // A pointer to a member is taken as a plain one.
                name if is_name(name) && [1, 2, 3].map(|ahead| word_at(place + ahead)) == [":", ":", "*"] => {
                    next = place + 3;
                    cover(place..next, "");
                }
                // The C++ grammar reads `new T *[n]` as a product; its stars are read back from the text.
                "*" if word_at(next) == "["
                    && words[place.saturating_sub(5)..place].iter().any(|(word, _)| *word == "new") =>
                {
                    cover(place..next, "")
                }
                "__extension__" | "_Noreturn" | "__thread" | "_Thread_local" => cover(place..next, ""),
                "__restrict" | "__restrict__" => cover(place..next, "restrict"),
                "_Complex" | "__complex__" => cover(place..next, "_Atomic"),
                "__real__" | "__imag__" => cover(place..next, "~"),
                // The grammar reads `(T)*p` as a product and `(T)(x)` as a call; a unary operator binds like a cast.
                "(" if word_at(place + 2) == ")"
                    && self.typedefs.contains_key(word_at(next))
                    && matches!(word_at(place + 3), "*" | "&" | "+" | "-" | "(") =>
                {
                    let before = word_at(place.wrapping_sub(1));
                    if !is_name(before) || matches!(before, "return" | "else" | "case" | "do") {
                        next = place + 3;
                        cover(place..next, "~");
                    }
                }
                // And it may read `(a[i]) * b` as a cast; no type starts with a number.
                name if is_name(name)
                    && word_at(place.wrapping_sub(1)) == "("
                    && matches!(word_at(next), ")" | "[" | "*" | "(")
                    && !self.typedefs.contains_key(name)
                    && !self.class_names.contains(name)
                    && name != "this"
                    && !TYPE_WORDS.contains(&name)
                    && !name.ends_with("_t") =>
                {
                    let before = word_at(place.wrapping_sub(2));
                    let is_operand = !is_name(before) || matches!(before, "return" | "else" | "case");
                    if before == "sizeof"
                        || (is_operand
                            && matches!(word_at(closing(&words, place - 1) + 1), "*" | "&" | "+" | "-" | "("))
                    {
                        cover(place..next, "0");
                    }
                }
                // And it reads `T (*p)[n]` as a call; a keyword starts a declaration.
                name if word_at(next) == "("
                    && word_at(place + 2) == "*"
                    && self.typedefs.contains_key(name)
                    && matches!(word_at(place.wrapping_sub(1)), ";" | "{" | "}") =>
                {
                    let room = text[..*start]
                        .bytes()
                        .rev()
                        .take(3_usize.saturating_sub(name.len()))
                        .take_while(|byte| *byte == b' ')
                        .count();
                    if name.len() + room >= 3 {
                        keywords.push(start - room..start + name.len());
                    }
                }
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.saturating_sub(1),
                number
                    if number.starts_with(|first: char| first.is_ascii_digit() || first == '.')
                        && number.contains(['i', 'j']) =>
                {
                    cover(place..next, "1.0")
                }
                _ => {}
            }
            if depth > DEEPEST_NESTING {
                return Err(Error::new(format!("brackets nest deeper than the limit of {DEEPEST_NESTING}"))
                    .at(&self.locate(*start)));
            }
            place = next;
        }
        for range in keywords {
            copy[range.clone()].fill(b' ');
            copy[range.start..][..3].copy_from_slice(b"int");
        }
        Ok(copy)
    }
}

/// Whether the stars at `place` are followed by `name(a, b) type`.
fn is_old_style_heading(words: &[Word], place: usize) -> bool {
    let name = place + words[place..].iter().take_while(|(word, _)| *word == "*").count();
    let word_at = |place: usize| words.get(place).map_or("", |(word, _)| word);
    if !is_name(word_at(name))
        || word_at(name + 1) != "("
        || !is_name(word_at(name + 2))
        || !matches!(word_at(name + 3), "," | ")")
    {
        return false;
    }
    let after = word_at(closing(words, name + 1) + 1);
    is_name(after) && !after.starts_with('_') && !matches!(after, "const" | "noexcept" | "override")
}

/// The text in the first pair of brackets of `text`.
pub(super) fn bracketed(text: &str) -> &str {
    let mut depth = 0_usize;
    let open = text.find('(').map_or(0, |open| open + 1);
    let close = words(text, 0..text.len()).find(|(word, _)| {
        depth = depth + usize::from(*word == "(") - usize::from(*word == ")" && depth > 0);
        depth == 0 && *word == ")"
    });
    text.get(open..close.map_or(open, |(_, close)| close)).unwrap_or_default()
}

/// The place of the bracket that closes the one at `open`.
fn closing(words: &[Word], open: usize) -> usize {
    let mut depth = 0_isize;
    let closes = |(word, _): &Word| {
        depth += isize::from(matches!(*word, "(" | "[" | "{")) - isize::from(matches!(*word, ")" | "]" | "}"));
        depth <= 0
    };
    words.iter().skip(open).position(closes).map_or(words.len(), |length| open + length)
}
