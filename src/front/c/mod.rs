//! The C front end: preprocesses a file, parses it with tree-sitter and converts the tree to the IR.

mod attributes;
mod cpp;
mod declaration;
mod expression;
mod literal;
mod pragma;
mod prepare;
mod statement;
mod types;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use tree_sitter::{Node, Parser, Point, Tree};

use self::prepare::Layout;
use super::{Linker, Options, preprocess};
use crate::error::{Error, Location, Result};
use crate::ir::{Expr, Hint, Language, Span, Type, Unit, VarId};

/// How deep statements and expressions may nest, chains of operators included.
const DEEPEST_NESTING: usize = 5_000;

/// Adds one C file to the program.
pub(super) fn read(path: &Path, options: &Options, language: Language, linker: &mut Linker) -> Result<()> {
    let preprocessed = preprocess::run(path, options, language)?;
    let mut text = preprocessed.text;
    let mut layout = Layout::of(&text, language);
    if let offsets @ [_, ..] = &layout.untyped_names(&text)[..]
        && language == Language::C
    {
        offsets.iter().rev().for_each(|offset| text.insert_str(*offset, "int "));
        layout = Layout::of(&text, language);
    }
    let mut converter = Converter {
        unit: linker.program.units.len(),
        linker,
        options,
        text: &text,
        layout: &layout,
        system_names: OnceCell::new(),
        parser: Parser::new(),
        scopes: vec![HashMap::new()],
        snippet: None,
        next_pragma: 0,
        markers: preprocessed.markers.into_iter().map(|marker| (marker, None)).collect(),
        function_hints: HashMap::new(),
        result: Type::Void,
        language,
        cpp: Default::default(),
        depth: 0,
    };
    let grammar = if language == Language::Cpp { tree_sitter_cpp::LANGUAGE } else { tree_sitter_c::LANGUAGE };
    converter.parser.set_language(&grammar.into()).map_err(|cause| Error::new(cause.to_string()))?;
    if !layout.code.is_empty() {
        let tree = converter.parse(&text, &layout.code)?;
        converter.cpp.tree = Some(tree.clone());
        converter.translation_unit(tree.root_node())?;
    }
    let size_markers = converter.markers;
    let stand_ins = crate::ir::StandIns { text: layout.system.clone(), headers: preprocessed.system_headers };
    let is_parallel =
        |line: &&Range<usize>| matches!(text[(*line).clone()].split_whitespace().nth(1), Some("acc" | "omp"));
    let directive_lines = layout.pragmas.iter().filter(is_parallel).cloned().collect();
    linker.program.units.push(Unit { path: path.to_owned(), language, text, size_markers, stand_ins, directive_lines });
    Ok(())
}

/// What a name stands for.
#[derive(Clone)]
enum Entity {
    Variable(VarId),
    /// A typedef, or a tag under the name `struct tag`.
    Type(Type),
    /// An enumerator.
    Constant(Expr),
    /// A function, by the name that it is linked under, with its result.
    Function(String, Type),
}

/// An expression of a directive or a `typeof`, parsed apart from the unit.
struct Snippet {
    text: String,
    at: Location,
    /// Whether a name that is not declared is a parameter.
    is_modelling: bool,
}

struct Converter<'a> {
    linker: &'a mut Linker,
    options: &'a Options,
    unit: usize,
    text: &'a str,
    layout: &'a Layout,
    system_names: OnceCell<HashSet<&'a str>>,
    parser: Parser,
    scopes: Vec<HashMap<String, Entity>>,
    snippet: Option<Snippet>,
    /// The first pragma that has not been attached.
    next_pragma: usize,
    markers: IndexMap<String, Option<String>>,
    /// Modelling directives on prototypes, waiting for the definition.
    function_hints: HashMap<String, Vec<Hint>>,
    /// What the current function returns.
    result: Type,
    language: Language,
    cpp: cpp::State,
    depth: usize,
}

/// The parser searches its list of ranges at every word, so shorter gaps between them are blanked instead.
const LONGEST_BLANKED: usize = 1024;

impl Converter<'_> {
    fn parse(&mut self, text: &str, ranges: &[Range<usize>]) -> Result<Tree> {
        let (mut copy, mut joined) = (self.layout.disguise(text, ranges)?, Vec::<Range<usize>>::new());
        for range in ranges {
            match joined.last_mut().filter(|last| range.start - last.end <= LONGEST_BLANKED) {
                Some(last) => copy[std::mem::replace(&mut last.end, range.end)..range.start].fill(b' '),
                None => joined.push(range.clone()),
            }
        }
        let included = joined.iter().enumerate().map(|(row, range)| tree_sitter::Range {
            start_byte: range.start,
            end_byte: range.end,
            start_point: Point::new(row, 0),
            end_point: Point::new(row, range.len()),
        });
        self.parser
            .set_included_ranges(&included.collect::<Vec<_>>())
            .map_err(|cause| Error::new(cause.to_string()))?;
        self.parser.parse(copy, None).ok_or_else(|| Error::new("the parser stopped"))
    }

    /// The text from the start of `node` on, as it was before any disguise.
    fn text_from(&self, node: Node) -> &str {
        self.snippet.as_ref().map_or(self.text, |snippet| &snippet.text).get(node.start_byte()..).unwrap_or_default()
    }

    fn text_of(&self, node: Node) -> &str {
        self.text_from(node).get(..node.byte_range().len()).unwrap_or_default()
    }

    /// The identifier that starts where `node` does, even if a disguise has shortened it.
    fn word_of(&self, node: Node) -> &str {
        self.text_from(node)
            .trim_start()
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .next()
            .unwrap_or_default()
    }

    fn at(&self, node: Node) -> Location {
        self.snippet.as_ref().map_or_else(|| self.layout.locate(node.start_byte()), |snippet| snippet.at.clone())
    }

    fn span(&self, node: Node) -> Span {
        Span { unit: self.unit, start: node.start_byte(), end: node.end_byte() }
    }

    fn field<'t>(&self, node: Node<'t>, name: &str) -> Result<Node<'t>> {
        node.child_by_field_name(name).ok_or_else(|| self.unsupported(node))
    }

    fn unsupported(&self, node: Node) -> Error {
        let what = node.kind().replace('_', " ");
        Error::new(format!("cannot model this {what}"))
            .at(&self.at(node))
            .help("write it in standard C, or leave it out with `#pragma aspen control ignore`")
    }

    /// Fails at the first place in `node` that did not parse.
    fn check_syntax(&self, mut node: Node) -> Result<()> {
        if !node.has_error() {
            return Ok(());
        }
        while let Some(inner) = children(node).into_iter().find(Node::has_error) {
            node = inner;
        }
        let (message, at) = if node.is_missing() {
            (
                format!("syntax error: `{}` is missing", node.kind()),
                self.snippet.as_ref().map_or_else(
                    || self.layout.locate(node.start_byte().saturating_sub(1)),
                    |snippet| snippet.at.clone(),
                ),
            )
        } else {
            let start: String = self.text_of(node).lines().next().unwrap_or_default().chars().take(30).collect();
            (format!("syntax error at `{}`", start.trim()), self.at(node))
        };
        Err(Error::new(message).at(&at).help("check that the file compiles with the same -D and -I options"))
    }

    /// Runs `convert` one level deeper, within the limit on nesting.
    fn nested<T>(&mut self, node: Node, convert: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= DEEPEST_NESTING {
            return Err(
                Error::new(format!("this code nests deeper than the limit of {DEEPEST_NESTING}")).at(&self.at(node))
            );
        }
        self.depth += 1;
        let converted = convert(self);
        self.depth -= 1;
        converted
    }

    fn scoped<T>(&mut self, convert: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(HashMap::new());
        let converted = convert(self);
        self.scopes.pop();
        converted
    }

    fn look_up(&self, name: &str) -> Option<&Entity> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    fn define(&mut self, name: &str, entity: Entity) {
        let qualified = self.qualified(name);
        if let Some(scope) = self.scopes.last_mut() {
            if qualified != name && !matches!(entity, Entity::Function(..)) {
                scope.insert(qualified, entity.clone());
            }
            scope.insert(name.to_owned(), entity);
        }
    }
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}
