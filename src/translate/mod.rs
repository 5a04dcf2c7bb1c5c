//! Translation: the program, rewritten for another way of running its loops.

mod edits;
mod openmp;

pub(crate) use edits::Edits;
pub(crate) use openmp::{statements_by_span, to_host_openmp, to_sequential};
