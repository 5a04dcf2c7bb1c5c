//! Tests of the product as users run it. They are one binary, which keeps linking quick.

mod aspen_corpus;
mod aspen_language;
mod bad_input;
mod counts;
mod device;
mod directives;
mod fuzz;
mod languages;
mod machines;
mod manual;
mod openarc;
mod predictions;
mod profiles;
mod random_nests;
mod simulators;
mod support;
mod translate;
mod verification;
mod what_if;
