//! Tests of the product as users run it. They are one binary, which keeps linking quick.

mod aspen_corpus;
mod counts;
mod random_nests;
mod simulators;
mod support;
