//! Cuts a directive into clauses, list items and subscripts.

use pest::Parser;
use pest::iterators::Pairs;

use crate::error::{Error, Result};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/directive.pest"]
struct Grammar;

/// How deep brackets and `?:` may nest in a directive.
const DEEPEST_NESTING: usize = 64;

/// A word of a directive, in lower case, and the text in its parentheses.
#[derive(Clone, Debug)]
pub(crate) struct Clause<'a> {
    pub name: String,
    pub argument: Option<&'a str>,
}

fn parse(rule: Rule, text: &str) -> Result<Pairs<'_, Rule>> {
    Grammar::parse(rule, text).map_err(|error| {
        let (pest::error::InputLocation::Pos(offset) | pest::error::InputLocation::Span((offset, _))) = error.location;
        let place = if offset < text.len() { format!("at `{}`", &text[offset..]) } else { "at its end".to_owned() };
        Error::new(format!("cannot read this directive {place}"))
            .help("a directive is a list of words, each with an optional (argument)")
    })
}

pub(crate) fn clauses(text: &str) -> Result<Vec<Clause<'_>>> {
    let depths = text.chars().scan(0_isize, |depth, character| {
        *depth += isize::from("([{".contains(character)) - isize::from(")]}".contains(character));
        Some(*depth)
    });
    if depths.clone().any(|depth| depth > DEEPEST_NESTING as isize) || text.matches('?').count() > DEEPEST_NESTING {
        return Err(Error::new(format!("this directive nests deeper than the limit of {DEEPEST_NESTING}")));
    } else if depths.last().unwrap_or(0) != 0 {
        return Err(Error::new("the brackets of this directive do not match").help("close each `(` and `[`"));
    }
    let clause = |pair: pest::iterators::Pair<'_, Rule>| {
        let span = |pair: pest::iterators::Pair<Rule>| text[pair.as_span().start()..pair.as_span().end()].trim();
        let mut parts = pair.into_inner().map(span);
        Some(Clause { name: parts.next()?.to_lowercase(), argument: parts.next() })
    };
    Ok(parse(Rule::directive, text.trim_end().trim_end_matches(';'))?.filter_map(clause).collect())
}

fn pieces(rule: Rule, text: &str) -> Result<Vec<&str>> {
    Ok(parse(rule, text)?.filter(|pair| pair.as_rule() != Rule::EOI).map(|pair| pair.as_str().trim()).collect())
}

/// `text` cut at its outermost commas, without empty items.
pub(crate) fn items(text: &str) -> Result<Vec<&str>> {
    Ok(pieces(Rule::items, text)?.into_iter().filter(|item| !item.is_empty()).collect())
}

/// `text` cut at its outermost colons.
pub(super) fn parts(text: &str) -> Result<Vec<&str>> {
    pieces(Rule::parts, text)
}

/// The modifiers before the last outermost colon of an argument, and the text after it.
pub(crate) fn modified(text: &str) -> Result<(Vec<String>, &str)> {
    let mut parts = parts(text)?;
    let list = parts.pop().unwrap_or_default();
    let modifiers = parts.iter().flat_map(|part| part.split([',', ' '])).filter(|word| !word.is_empty());
    Ok((modifiers.map(str::to_lowercase).collect(), list))
}

/// What a list item names, and the parts of each of its trailing subscripts.
pub(super) fn section(item: &str) -> Result<(&str, Vec<Vec<&str>>)> {
    let mut pairs = parse(Rule::section, item)?;
    let designator = pairs.next().map_or("", |pair| pair.as_str().trim());
    let mut subscripts = Vec::new();
    for inside in pairs.flat_map(pest::iterators::Pair::into_inner) {
        subscripts.extend(items(inside.as_str())?.into_iter().map(parts).collect::<Result<Vec<_>>>()?);
    }
    Ok((designator, subscripts))
}
