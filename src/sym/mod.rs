//! Exact symbolic arithmetic: piecewise quasi-polynomials over the rationals, and their sums over loop nests.
//!
//! Invariant: nothing here rounds, except the functions whose values are irrational.

mod atom;
mod cond;
mod facts;
mod format;
mod number;
mod poly;
mod simplify;
mod sum;
mod tape;

pub use atom::{Atom, Function};
pub use cond::Cond;
pub use facts::Facts;
pub use format::formula;
pub use number::Number;
pub use poly::{Monomial, Poly};
pub use simplify::{for_large_sizes, merge_residues};
pub use sum::{Domain, NoClosedForm, sum_or_write};
pub use tape::Tape;

/// The name of a parameter or a loop index.
pub type Symbol = std::sync::Arc<str>;
