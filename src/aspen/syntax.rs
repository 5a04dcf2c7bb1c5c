//! The syntax tree of Aspen applications and machines.

use crate::error::Location;
use crate::sym::Number;

/// Where a construct was read from. It takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub struct Source(pub Location);

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The contents of one `.aspen` file, with its includes.
#[derive(Clone, Debug, PartialEq)]
pub enum Document {
    /// An application model.
    Model(Model),
    /// A machine model, or a part of one.
    Machine {
        /// Its parameters.
        declarations: Vec<Declaration>,
        /// Its components, in order.
        components: Vec<Component>,
    },
}

/// An application: parameters, data and kernels.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The name after `model`.
    pub name: String,
    /// Everything declared outside the kernels.
    pub declarations: Vec<Declaration>,
    /// The kernels; `main` is the entry.
    pub kernels: Vec<Kernel>,
    /// Where it starts.
    pub source: Source,
}

/// A named definition.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// The name that it defines.
    pub name: String,
    /// What the name stands for.
    pub kind: DeclarationKind,
    /// Where it is.
    pub source: Source,
}

/// What a [`Declaration`] defines.
#[derive(Clone, Debug, PartialEq)]
pub enum DeclarationKind {
    /// `param n = value in range`
    Param(Expr, Option<Range>),
    /// `param a[] = {items}`
    Array(Vec<Expr>),
    /// `param a[] = function(arguments)`
    GeneratedArray(String, Vec<Expr>),
    /// `param t[][] = {{row}, {row}}`
    Table(Vec<Vec<Expr>>),
    /// `enum e {members}`
    Enum(Vec<String>),
    /// `data a [bytes]`, or with a shape `data a as Shape(factors)`
    Data(Option<String>, Vec<Expr>),
    /// `import m from "path" with bindings`
    Import(String, Vec<(String, Expr)>),
}

/// The values that a parameter is meant to take.
#[derive(Clone, Debug, PartialEq)]
pub enum Range {
    /// `low .. high`
    Between(Expr, Expr),
    /// The members of an enum.
    Enum(String),
}

/// A named piece of control flow.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// Its arguments.
    pub formals: Vec<Formal>,
    /// Its local declarations.
    pub declarations: Vec<Declaration>,
    /// What it does.
    pub body: Vec<Statement>,
    /// Where it starts.
    pub source: Source,
}

/// An argument of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub enum Formal {
    /// `param name`
    Param(String),
    /// `data name`
    Data(String),
}

/// One step of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// The string that names a block, a group or a loop.
    pub label: Option<String>,
    /// Where it is.
    pub source: Source,
}

/// What a [`Statement`] does.
#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// `execute [tasks] { uses }`
    Execute(Option<Expr>, Vec<Use>),
    /// `call kernel(arguments)`
    Call(String, Vec<Expr>),
    /// `seq` or `par`
    Group {
        /// Whether it is `par`.
        parallel: bool,
        /// Its statements.
        body: Vec<Statement>,
    },
    /// `iterate` or `map`
    Loop {
        /// Whether it is `map`.
        parallel: bool,
        /// The index, which counts from 0.
        index: Option<String>,
        /// How often it runs.
        trips: Expr,
        /// Its statements.
        body: Vec<Statement>,
    },
    /// The arms of an `if`, and its `else`.
    If(Vec<(Condition, Vec<Statement>)>, Vec<Statement>),
    /// The arms of a `probability`, and its `else`.
    Probability(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    /// The subject of a `switch`, its cases and its `else`.
    Switch(String, Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    /// `sample name from distribution(arguments)`
    Sample(String, String, Vec<Expr>),
}

/// A demand on one resource by each task of a block.
#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    /// `flops`, `loads` and so on.
    pub resource: String,
    /// How many.
    pub count: Expr,
    /// The size of each, after `of size`.
    pub element: Option<Expr>,
    /// The data after `to` or `from`.
    pub data: Option<String>,
    /// The traits after `as`, in order.
    pub traits: Vec<Trait>,
}

/// A qualifier of a [`Use`].
#[derive(Clone, Debug, PartialEq)]
pub struct Trait {
    /// Its name.
    pub name: String,
    /// Its one argument.
    pub argument: Option<Expr>,
}

/// Comparisons joined from left to right, with no precedence.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition(pub Comparison, pub Vec<(Connective, Comparison)>);

/// Two values and one of `==`, `!=`, `<`, `<=`, `>`, `>=`.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison(pub Expr, pub String, pub Expr);

/// What joins comparisons.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Connective {
    /// `and`
    And,
    /// `or`
    Or,
}

/// An arithmetic expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A decimal that is not negative.
    Number(Number),
    /// A parameter, index, enum member or constant such as `giga`.
    Name(String),
    /// An element of an array or table.
    Subscript(String, Vec<Expr>),
    /// A built-in function.
    Call(String, Vec<Expr>),
    /// Unary minus.
    Negate(Box<Expr>),
    /// A binary operation.
    Binary(Operator, Box<Expr>, Box<Expr>),
}

/// A binary operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `^`
    Raise,
}

/// A part of a machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// `machine`, `socket` or any other word.
    pub kind: String,
    /// Its name, unique in the machine.
    pub name: String,
    /// What it holds.
    pub members: Vec<Member>,
    /// Where it starts.
    pub source: Source,
}

/// What a [`Component`] holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Member {
    /// The kind, multiplicity and name of a subcomponent.
    Part(String, Option<Expr>, String),
    /// A figure that does not affect time.
    Property(String, Option<Expr>),
    /// Something that it serves.
    Resource(Resource),
    /// Two resources that do not overlap.
    Conflict(String, String),
    /// Watts, always drawn.
    StaticPower(Expr),
    /// Watts, drawn while busy.
    DynamicPower(Expr),
}

/// How long one component takes to serve an amount.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// `flops`, `loads` and so on.
    pub name: String,
    /// What the formula calls the amount.
    pub formal: String,
    /// The time in seconds.
    pub seconds: Expr,
    /// How traits change it.
    pub modifiers: Vec<Modifier>,
}

/// The effect of a trait on the time of a [`Resource`].
#[derive(Clone, Debug, PartialEq)]
pub struct Modifier {
    /// The trait.
    pub name: String,
    /// What the formula calls the trait's argument.
    pub formal: Option<String>,
    /// The new time, where `base` is the time so far.
    pub seconds: Expr,
}

impl Declaration {
    /// A declaration that was not read from a file.
    pub fn new(name: impl Into<String>, kind: DeclarationKind) -> Self {
        Self { name: name.into(), kind, source: Source::default() }
    }
}

impl Kernel {
    /// A kernel without arguments that was not read from a file.
    pub fn new(name: impl Into<String>, body: Vec<Statement>) -> Self {
        Self { name: name.into(), formals: Vec::new(), declarations: Vec::new(), body, source: Source::default() }
    }
}

impl Statement {
    /// A statement that was not read from a file.
    pub fn new(kind: StatementKind, label: Option<String>) -> Self {
        Self { kind, label, source: Source::default() }
    }
}

impl Use {
    /// A use with no data and no traits.
    pub fn new(resource: &str, count: Expr) -> Self {
        Self { resource: resource.to_owned(), count, element: None, data: None, traits: Vec::new() }
    }

    /// With one more trait.
    pub fn with(mut self, name: &str, argument: Option<Expr>) -> Self {
        self.traits.push(Trait { name: name.to_owned(), argument });
        self
    }
}

impl Expr {
    /// `left operator right`.
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new(left), Box::new(right))
    }

    /// Whether `test` holds for some name that it reads.
    pub fn any_name(&self, test: &mut dyn FnMut(&str) -> bool) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Name(name) => test(name),
            Self::Subscript(name, parts) => test(name) || parts.iter().any(|part| part.any_name(test)),
            Self::Call(_, parts) => parts.iter().any(|part| part.any_name(test)),
            Self::Negate(inner) => inner.any_name(test),
            Self::Binary(_, left, right) => left.any_name(test) || right.any_name(test),
        }
    }
}
