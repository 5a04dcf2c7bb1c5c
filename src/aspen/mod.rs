//! The Aspen language: its syntax tree, a reader and a printer.
//!
//! Invariant: printing a document and reading it again gives the same document.

mod algebra;
mod include;
mod parse;
mod print;
mod syntax;
pub mod vocabulary;

pub use parse::{parse, read};
pub use syntax::{
    Comparison, Component, Condition, Connective, Declaration, DeclarationKind, Document, Expr, Formal, Kernel, Member,
    Model, Modifier, Operator, Range, Resource, Source, Statement, StatementKind, Trait, Use,
};
