//! What `#pragma aspen` directives tell the model.

use super::{Expr, VarId};

/// One modelling directive.
#[derive(Clone, Debug)]
pub enum Hint {
    /// Only the statement that follows is modelled; the label names the model.
    Region(Option<String>),
    /// Modelling starts here.
    Enter(Option<String>),
    /// Modelling stops here.
    Exit,
    /// Parameters, each with its variable if it names one and its value if given; and arrays.
    Declare(Vec<(String, Option<VarId>, Option<Expr>)>, Vec<DataHint>),
    /// Facts about the statement that follows.
    Control(Box<Control>),
}

/// The size of an array.
#[derive(Clone, Debug)]
pub struct DataHint {
    /// The name given.
    pub name: String,
    /// The array, if the name is one of the program's.
    pub data: Option<Expr>,
    /// The factors of its size in bytes.
    pub factors: Vec<Expr>,
}

/// The clauses of `#pragma aspen control`.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// The statement is left out.
    pub ignore: bool,
    /// The resources given are the statement's whole cost.
    pub execute: bool,
    /// The name of its block.
    pub label: Option<String>,
    /// Whether it is to count as a loop.
    pub is_loop: bool,
    /// Its trip count.
    pub trips: Option<Expr>,
    /// How many parallel tasks it is.
    pub parallelism: Option<Expr>,
    /// The conditions of an `if` and its `else if` arms, in terms of parameters.
    pub conditions: Vec<Expr>,
    /// The probabilities of those arms.
    pub probabilities: Vec<Expr>,
    /// What it needs.
    pub resources: Vec<ResourceHint>,
    /// Arrays that get a size here.
    pub allocates: Vec<DataHint>,
    /// Arrays that are released here.
    pub frees: Vec<DataHint>,
}

/// One entry of a `flops`, `loads`, `stores`, `messages` or `intracomm` clause.
#[derive(Clone, Debug)]
pub struct ResourceHint {
    /// The clause's name.
    pub resource: String,
    /// Operations or bytes.
    pub amount: Expr,
    /// The array named by `from` or `to`.
    pub data: Option<DataHint>,
    /// Its traits.
    pub traits: Vec<(String, Option<Expr>)>,
}
