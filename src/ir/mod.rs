//! The program IR: typed, structured and the same for every source language.
//!
//! Front ends end here; extraction and translation start here. Conversions between number types are explicit,
//! and an expression of array type stands for the address of its first element.

mod directive;
mod expr;
mod hint;
pub mod library;
mod types;
mod visit;

use std::ops::Range;
use std::path::PathBuf;

use indexmap::IndexMap;

pub use directive::{
    Api, Compute, Construct, DataAction, Directive, Independence, Mapping, Privacy, Reduction, Sharing,
};
pub use expr::{BinaryOp, Expr, ExprKind, UnaryOp};
pub use hint::{Control, DataHint, Hint, ResourceHint};
pub use types::{Field, Record, RecordId, Sign, Type};

use crate::error::{Error, Location, Result};

/// A whole program, linked from its source files.
#[derive(Debug, Default)]
pub struct Program {
    /// The source files.
    pub units: Vec<Unit>,
    /// Functions with a body, by the name that calls use.
    pub functions: IndexMap<String, Function>,
    /// Every variable, of any scope.
    pub variables: Vec<Variable>,
    /// Every structure and union.
    pub records: Vec<Record>,
    /// What happens before the entry runs: initialisers and directives outside functions.
    pub startup: Vec<Stmt>,
    /// The size macros that the code uses.
    pub sizes: IndexMap<String, Size>,
    /// For each Fortran procedure that C can call, by its text, the source of an [`ADAPTER`] that calls it.
    pub adapters: std::collections::HashMap<Span, String>,
}

/// The name under which C calls a Fortran procedure, with the parameters of its [`Function`].
pub const ADAPTER: &str = "tremula_entry";

/// One source file after preprocessing.
#[derive(Debug)]
pub struct Unit {
    /// The file as the user named it.
    pub path: PathBuf,
    /// What it is written in. Only translation may care.
    pub language: Language,
    /// Text that compiles by itself once its size markers are defined. Spans point into it.
    pub text: String,
    /// The macros that stand for a change in a size, each with that size's name if the code uses it.
    pub size_markers: IndexMap<String, Option<String>>,
    /// The text of the system's headers, which in C++ only stands in for them.
    pub stand_ins: StandIns,
    /// Every OpenMP and OpenACC directive line.
    pub directive_lines: Vec<Range<usize>>,
}

/// Text of a [`Unit`] that a build can leave out.
#[derive(Clone, Debug, Default)]
pub struct StandIns {
    /// Where it is.
    pub text: Vec<Range<usize>>,
    /// The headers that the build needs in its place.
    pub headers: Vec<String>,
}

/// A source language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C.
    C,
    /// C++.
    Cpp,
    /// OpenCL C.
    OpenCl,
    /// Fortran, in either form.
    Fortran,
}

/// A piece of the text of a [`Unit`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// Which unit.
    pub unit: usize,
    /// The offset of its first byte.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
}

/// A macro that stays symbolic.
#[derive(Clone, Debug)]
pub struct Size {
    /// The value that the source gives it.
    pub value: Option<i64>,
    /// For a named constant, the text of that value in each place that declares it.
    pub initialisers: Vec<Span>,
}

/// An index into [`Program::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub usize);

/// A named piece of storage.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name in the source.
    pub name: String,
    /// Its type; a parameter declared as an array is a pointer.
    pub ty: Type,
    /// How long it lives.
    pub storage: Storage,
    /// For a pointer, that nothing else reaches its data.
    pub is_restrict: bool,
    /// That it, or what it points at, is not written.
    pub is_constant: bool,
    /// That a front end made it up, so the source has no such name.
    pub is_hidden: bool,
    /// For a parameter declared as an array, its outermost length.
    pub declared_length: Option<Expr>,
    /// Its type as the source names it, without pointers or bounds.
    pub type_name: String,
    /// Its declaration.
    pub span: Span,
    /// Where it is declared.
    pub at: Location,
}

/// How long a [`Variable`] lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The whole run; it starts as zero unless initialised.
    Static,
    /// The whole run, but no file that was read defines it.
    External,
    /// One call, set by the caller.
    Parameter,
    /// One run of its block.
    Local,
}

/// A function with a body.
#[derive(Debug)]
pub struct Function {
    /// Its name in the source.
    pub name: String,
    /// Its parameters.
    pub parameters: Vec<VarId>,
    /// What it returns.
    pub result: Type,
    /// What it does, or why that could not be read. Only a function that runs needs a body.
    pub body: Result<Stmt>,
    /// Its whole definition.
    pub span: Span,
    /// Where it starts.
    pub at: Location,
}

/// A statement.
#[derive(Clone, Debug)]
pub struct Stmt {
    /// What it does.
    pub kind: StmtKind,
    /// Its text.
    pub span: Span,
    /// Where it starts.
    pub at: Location,
}

/// What a [`Stmt`] does.
#[derive(Clone, Debug)]
pub enum StmtKind {
    /// Evaluates an expression for its effects.
    Evaluate(Expr),
    /// Brings a variable into being, with its initial value and the text of that.
    Declare(VarId, Option<(Expr, Span)>),
    /// Statements in order.
    Block(Vec<Stmt>),
    /// A test and two arms.
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    /// Any loop.
    Loop(Box<Loop>),
    /// Enters the first section whose test holds of the subject, or else the default one, and falls through.
    Switch(Expr, Vec<Section>),
    /// Leaves the innermost loop or switch.
    Break,
    /// Goes on to the next trip of the innermost loop.
    Continue,
    /// Leaves the function.
    Return(Option<Expr>),
    /// A jump that has no structured form.
    Goto,
    /// A parallel or data directive, and the statement that it governs.
    Directed(Box<Directive>, Option<Box<Stmt>>),
    /// A modelling directive, and the statement that it governs.
    Hinted(Box<Hint>, Option<Box<Stmt>>),
    /// The statements between `#pragma scop` and `#pragma endscop`.
    Scop(Vec<Stmt>),
}

/// A `for`, `while` or `do` loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Runs once, first.
    pub start: Option<Stmt>,
    /// The loop goes on while this holds.
    pub test: Option<Expr>,
    /// Whether the test follows the body instead of preceding it.
    pub tests_last: bool,
    /// One trip.
    pub body: Stmt,
    /// Runs after each trip, also after `continue`.
    pub step: Option<Expr>,
}

/// One labelled part of a `switch`.
#[derive(Clone, Debug)]
pub struct Section {
    /// The ranges of values that enter here, ends included; `None` is the default.
    pub values: Option<Vec<(Option<Expr>, Option<Expr>)>>,
    /// Its statements.
    pub body: Vec<Stmt>,
}

impl Program {
    /// The variable that `id` stands for.
    pub fn variable(&self, id: VarId) -> &Variable {
        &self.variables[id.0]
    }

    /// Each function whose body could be read, with that body.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = (&Function, &Stmt)> {
        self.functions.values().filter_map(|function| Some((function, function.body.as_ref().ok()?)))
    }

    /// Those bodies alone.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = &Stmt> {
        self.definitions().map(|(_, body)| body)
    }

    /// The text that `span` covers.
    pub fn text(&self, span: Span) -> &str {
        &self.units[span.unit].text[span.start..span.end]
    }

    /// A variable or a chain of fields as C writes it, if `expr` is no more than that.
    pub fn designator(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::Variable(id) => Some(self.variable(*id).name.clone()),
            ExprKind::Field(record, id, position) => {
                let holder = match &record.kind {
                    ExprKind::Deref(pointer) => self.designator(pointer)? + "->",
                    _ => self.designator(record)? + ".",
                };
                Some(holder + &self.records[id.0].fields[*position].name).filter(|text| !text.ends_with(['.', '>']))
            }
            _ => None,
        }
    }

    /// The function that the user calls `name`.
    pub fn function_called(&self, name: &str) -> Result<&Function> {
        let exact = self.functions.values().find(|function| function.name == name);
        exact.ok_or_else(|| Error::unknown("function", name, self.functions.values().map(|function| &function.name)))
    }
}

impl Loop {
    /// Runs `body` with `index` going from 0 to just below `count`. Its start is placed where the body is.
    pub fn counting(index: Expr, count: Expr, body: Stmt) -> Self {
        let at = body.at.clone();
        let start = StmtKind::Evaluate(index.clone().assign(None, Expr::integer(0, &at)));
        Self {
            test: Some(index.clone().binary(BinaryOp::Compare("<"), count)),
            step: Some(index.assign(Some(BinaryOp::Add), Expr::integer(1, &at))),
            start: Some(Stmt { kind: start, span: body.span, at }),
            tests_last: false,
            body,
        }
    }
}

impl Variable {
    /// A local variable that the source does not have.
    pub fn hidden(name: &str, ty: Type, at: &Location) -> Self {
        Self { is_hidden: true, ..Self::new(name, ty, Storage::Local, at) }
    }

    /// A variable with no qualifiers.
    pub fn new(name: &str, ty: Type, storage: Storage, at: &Location) -> Self {
        let (type_name, span) = Default::default();
        Self {
            name: name.to_owned(),
            ty,
            storage,
            is_restrict: false,
            is_constant: false,
            is_hidden: false,
            declared_length: None,
            type_name,
            span,
            at: at.clone(),
        }
    }
}
