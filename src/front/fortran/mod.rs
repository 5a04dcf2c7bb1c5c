//! The Fortran front end.
//!
//! All files are declared before any body is converted, since a call depends on the dummies of its procedure.
//! Arrays become flat and column-major, array syntax becomes loops, and a scalar dummy that is only read is a value.

mod adapter;
mod call;
mod data;
mod declaration;
mod designator;
mod directive;
mod expression;
mod intrinsic;
mod lines;
mod procedure;
mod statement;
mod storage;

use std::collections::HashMap;
use std::path::Path;

use tree_sitter::{Node, Parser, Tree};

use self::lines::{Line, Reader};
use super::{Linker, Options, preprocess};
use crate::error::{Error, Location, Result};
use crate::ir::{Expr, ExprKind, Language, RecordId, Span, Stmt, StmtKind, Type, Unit, VarId, Variable, library};

/// How deep statements and expressions may nest, chains of operators included.
const DEEPEST_NESTING: usize = 5_000;

/// A parsed file.
struct Source {
    text: String,
    lines: Vec<Line>,
    tree: Tree,
    unit: usize,
}

/// A node with the file that it is in.
#[derive(Clone, Copy)]
struct Syntax<'a> {
    node: Node<'a>,
    source: &'a Source,
}

/// The bounds of a variable or component.
#[derive(Clone)]
enum Shape {
    /// The lower and upper bound of each dimension; none for a scalar.
    Explicit(Vec<(Expr, Option<Expr>)>),
    /// A pointer or allocatable of this rank: a record of its address, then each lower and upper bound.
    Described(usize),
}

/// Something that holds data.
#[derive(Clone)]
struct Object {
    place: Expr,
    shape: Shape,
}

/// What a name stands for.
#[derive(Clone)]
enum Entity {
    Object(Object),
    Constant(Expr),
    Type(RecordId),
    Namelist(Vec<Object>),
    /// Positions in [`Converter::procedures`]; a generic name has several.
    Procedures(Vec<usize>),
    /// A generic name, by the names of its procedures and the scope that they are visible in.
    Generic(Vec<String>, usize),
}

/// A module, procedure or block.
#[derive(Default)]
struct Scope {
    parent: Option<usize>,
    names: HashMap<String, Entity>,
    /// The type of undeclared names, by first letter.
    implicit: HashMap<char, Type>,
    /// The names that a module keeps to itself.
    private: Vec<String>,
    /// The members of each common block.
    commons: HashMap<String, Vec<String>>,
    /// It uses a module or header that is not among the files.
    has_foreign_names: bool,
    /// What its declarations do each time that it is entered.
    prologue: Vec<Stmt>,
}

struct Converter<'a> {
    linker: &'a mut Linker,
    options: &'a Options,
    scopes: Vec<Scope>,
    scope: usize,
    /// Modules that wait to be declared, and the scopes of those that are.
    waiting_modules: HashMap<String, Syntax<'a>>,
    modules: HashMap<String, usize>,
    procedures: Vec<procedure::Procedure<'a>>,
    components: HashMap<(RecordId, usize), Shape>,
    /// The initial value of each derived type that has one.
    defaults: HashMap<RecordId, Expr>,
    /// The allocatables that a directive keeps on the device.
    resident: Vec<VarId>,
    /// What must run before the statement that is being converted.
    hoisted: Vec<Stmt>,
    /// The counters of array syntax in the current procedure, and which of them each dimension takes.
    counters: Vec<VarId>,
    axes: Vec<usize>,
    /// The names of the loops around the current statement.
    loop_names: Vec<Option<String>>,
    result: Option<Expr>,
    is_modelling: bool,
    depth: usize,
}

/// Adds Fortran files to the program.
pub(super) fn read(files: &[(&Path, &Options)], options: &Options, linker: &mut Linker) -> Result<()> {
    let mut sources = Vec::new();
    for (path, options) in files {
        let source = parse_file(path, options, linker.program.units.len())?;
        linker.program.units.push(source.as_unit(path));
        sources.push(source);
    }
    let mut converter = Converter {
        linker,
        options,
        scopes: vec![Scope::default()],
        scope: 0,
        waiting_modules: HashMap::new(),
        modules: HashMap::new(),
        procedures: Vec::new(),
        components: HashMap::new(),
        defaults: HashMap::new(),
        resident: Vec::new(),
        hoisted: Vec::new(),
        counters: Vec::new(),
        axes: Vec::new(),
        loop_names: Vec::new(),
        result: None,
        is_modelling: false,
        depth: 0,
    };
    converter.program_units(&sources.iter().flat_map(|source| source.root().children()).collect::<Vec<_>>())
}

fn parse_file(path: &Path, options: &Options, unit: usize) -> Result<Source> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let original = crate::files::read_text(path)?;
    let is_preprocessed = original.lines().any(|line| line.starts_with('#')) || !options.defines.is_empty();
    let reader = Reader {
        is_fixed: matches!(extension.as_str(), "f" | "for" | "f77" | "ftn" | "fpp"),
        is_preprocessed,
        include_folders: &options.include_folders,
    };
    let parsed = |text: &str| Source::parse(reader.read(path, text, 0)?, unit);
    if !is_preprocessed {
        return parsed(&original);
    }
    // A marker breaks a macro that is part of a literal or a type.
    let attempt = |marks_sizes: bool| parsed(&preprocess::attempt(path, options, Language::Fortran, marks_sizes)?.text);
    attempt(true).or_else(|_| attempt(false))
}

impl Source {
    fn parse(lines: Vec<Line>, unit: usize) -> Result<Self> {
        let text: String = lines.iter().flat_map(|line| [line.code.as_str(), "\n"]).collect();
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_fortran::LANGUAGE.into()).map_err(|cause| Error::new(cause.to_string()))?;
        let tree = parser.parse(&text, None).ok_or_else(|| Error::new("the parser stopped"))?;
        let source = Self { text, lines, tree, unit };
        let mut faulty = source.root();
        if !faulty.node.has_error() {
            return Ok(source);
        }
        while let Some(inner) = faulty.node.children(&mut faulty.node.walk()).find(Node::has_error) {
            faulty.node = inner;
        }
        let start: String = faulty.text().trim().lines().next().unwrap_or_default().chars().take(30).collect();
        Err(Error::new(format!("syntax error at `{start}`"))
            .at(&faulty.at())
            .help("check that the file compiles with the same -D and -I options"))
    }

    fn as_unit(&self, path: &Path) -> Unit {
        let (mut text, mut directive_lines) = (String::new(), Vec::new());
        for line in &self.lines {
            let shown = line.for_compiler.clone().unwrap_or_else(|| {
                if line.directive.is_some() { " ".repeat(line.code.len()) } else { line.code.clone() }
            });
            directive_lines.extend(shown.starts_with("!$").then(|| text.len()..text.len() + shown.len()));
            text.extend([&shown, "\n"]);
        }
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let size_markers = words
            .filter_map(|word| Some((word.to_owned(), Some(preprocess::marked_macro(word)?.to_owned()))))
            .collect();
        Unit {
            path: path.to_owned(),
            language: Language::Fortran,
            text,
            size_markers,
            stand_ins: Default::default(),
            directive_lines,
        }
    }

    fn root(&self) -> Syntax<'_> {
        Syntax { node: self.tree.root_node(), source: self }
    }
}

impl<'a> Syntax<'a> {
    fn kind(self) -> &'static str {
        self.node.kind()
    }

    fn text(self) -> &'a str {
        self.source.text.get(self.node.byte_range()).unwrap_or_default()
    }

    /// Its text in lower case.
    fn name(self) -> String {
        self.text().trim().to_lowercase()
    }

    /// Its first word in lower case.
    fn keyword(self) -> String {
        self.text()
            .trim_start()
            .chars()
            .take_while(|letter| letter.is_alphanumeric() || *letter == '_')
            .collect::<String>()
            .to_lowercase()
    }

    fn line(self) -> Option<&'a Line> {
        self.source.lines.get(self.node.start_position().row).or(self.source.lines.last())
    }

    fn at(self) -> Location {
        self.line().map(|line| line.at.clone()).unwrap_or_default()
    }

    fn span(self) -> Span {
        Span { unit: self.source.unit, start: self.node.start_byte(), end: self.node.end_byte() }
    }

    /// The whole line that it starts.
    fn line_span(self) -> Span {
        Span { end: self.node.start_byte() + self.line().map_or(0, |line| line.code.len()), ..self.span() }
    }

    fn children(self) -> Vec<Self> {
        self.node.named_children(&mut self.node.walk()).map(|node| Self { node, ..self }).collect()
    }

    fn all(self, kind: &str) -> Vec<Self> {
        self.children().into_iter().filter(|child| child.kind() == kind).collect()
    }

    fn find(self, kind: &str) -> Option<Self> {
        self.all(kind).first().copied()
    }

    fn child(self, position: usize) -> Result<Self> {
        self.children().get(position).copied().ok_or_else(|| self.unsupported())
    }

    fn fields(self, name: &str) -> Vec<Self> {
        self.node.children_by_field_name(name, &mut self.node.walk()).map(|node| Self { node, ..self }).collect()
    }

    fn field(self, name: &str) -> Result<Self> {
        self.fields(name).first().copied().ok_or_else(|| self.unsupported())
    }

    fn unsupported(self) -> Error {
        let start: String = self.text().trim().lines().next().unwrap_or_default().chars().take(40).collect();
        Error::new(format!("cannot model `{start}`")).at(&self.at()).help("leave its procedure out with --skip")
    }

    fn statement(self, kind: StmtKind) -> Stmt {
        Stmt { kind, span: self.span(), at: self.at() }
    }

    /// A statement that tells the user of `text`.
    fn caveat(self, text: &str) -> Stmt {
        self.evaluation(Expr::call(&library::caveat(text), Vec::new(), Type::Void, &self.at()))
    }

    fn evaluation(self, expr: Expr) -> Stmt {
        self.statement(StmtKind::Evaluate(expr))
    }
}

impl Converter<'_> {
    /// The current scope and those around it.
    fn visible(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self.scopes[self.scope]), |scope| Some(&self.scopes[scope.parent?]))
    }

    fn look_up(&self, name: &str) -> Option<Entity> {
        self.visible().find_map(|scope| scope.names.get(name)).cloned()
    }

    fn define(&mut self, name: &str, entity: Entity) {
        self.scopes[self.scope].names.insert(name.to_owned(), entity);
    }

    fn new_scope(&mut self, parent: usize) -> usize {
        self.scopes.push(Scope { parent: Some(parent), ..Scope::default() });
        self.scopes.len() - 1
    }

    fn within<T>(&mut self, scope: usize, convert: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let converted = convert(self);
        self.scope = outer;
        converted
    }

    /// Runs `convert` one level deeper, within the limit on nesting.
    fn nested<T>(&mut self, syntax: Syntax, convert: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= DEEPEST_NESTING {
            return Err(
                Error::new(format!("this code nests deeper than the limit of {DEEPEST_NESTING}")).at(&syntax.at())
            );
        }
        self.depth += 1;
        let converted = convert(self);
        self.depth -= 1;
        converted
    }

    fn add_variable(&mut self, variable: Variable) -> (VarId, Expr) {
        let id = VarId(self.linker.program.variables.len());
        let expr = Expr::new(ExprKind::Variable(id), variable.ty.clone(), &variable.at);
        self.linker.program.variables.push(variable);
        (id, expr)
    }

    fn temporary(&mut self, ty: &Type, at: &Location) -> Expr {
        self.add_variable(Variable::hidden("value", ty.clone(), at)).1
    }

    fn constant(&self, expr: &Expr) -> Option<i64> {
        expr.constant(&|name| self.linker.program.sizes.get(name)?.value)
    }
}
