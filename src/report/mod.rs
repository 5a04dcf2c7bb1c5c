//! Views of results: text for people, JSON and CSV for programs, and plots.
//!
//! Invariant: a view computes nothing that a result does not already say.

pub mod agreement;
mod answer;
pub mod comparison;
pub mod counts;
pub mod designs;
pub mod fit;
pub mod machine;
pub mod model;
pub mod page;
pub mod plot;
pub mod prediction;
pub mod roofline;
pub mod solution;
pub mod sweep;
mod table;
pub mod verification;

pub use answer::Answer;
pub use table::Table;

use crate::error::Assumption;
use crate::flow::Parameter;

/// A count with its digits in groups, or to three digits once it is too long to read.
pub(crate) fn grouped(value: f64) -> String {
    if value.fract() != 0.0 || value.abs() >= 1e15 {
        return crate::units::rounded(value);
    }
    let digits = format!("{:.0}", value.abs());
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
}

/// How many parameters a heading names.
const MOST_NAMED_PARAMETERS: usize = 8;

/// A model's name with the values of its parameters, those that depend on data left out.
fn heading(model: &str, parameters: &[Parameter], assumptions: &[Assumption]) -> String {
    let is_size = |parameter: &&Parameter| {
        parameter.name != "argc"
            && !assumptions.iter().any(|assumption| assumption.parameter.as_ref() == Some(&parameter.name))
    };
    let number = |value: f64| {
        if value.abs() >= 1e15 || (value != 0.0 && value.abs() < 1e-4) {
            format!("{value:e}")
        } else {
            value.to_string()
        }
    };
    let mut named: Vec<String> = parameters
        .iter()
        .filter(is_size)
        .filter_map(|parameter| Some(format!("{} = {}", parameter.name, number(parameter.value?))))
        .collect();
    if named.len() > MOST_NAMED_PARAMETERS {
        let more = named.split_off(MOST_NAMED_PARAMETERS).len();
        named.push(format!("and {more} more"));
    }
    if named.is_empty() { model.to_owned() } else { format!("{model} ({})", named.join(", ")) }
}

/// The heading of `prediction` without the parameters that are varied.
fn heading_without(prediction: &crate::predict::Prediction, varied: &[&str]) -> String {
    let fixed: Vec<Parameter> =
        prediction.parameters.iter().filter(|parameter| !varied.contains(&parameter.name.as_str())).cloned().collect();
    heading(&prediction.model, &fixed, &prediction.assumptions)
}

/// What a headline figure is per, where loops depend on data.
fn qualification(assumptions: &[Assumption]) -> String {
    let of_kind = |prefix: &str| -> Vec<String> {
        let open = assumptions
            .iter()
            .filter(|assumption| assumption.parameter.as_ref().is_some_and(|name| name.starts_with(prefix)));
        open.map(|assumption| {
            format!("{}:{}", assumption.file.as_deref().unwrap_or_default(), assumption.line.unwrap_or(0))
        })
        .collect()
    };
    match of_kind("trips_").as_slice() {
        [] => String::new(),
        [only] => format!(", per trip of the loop at {only}"),
        several if several.len() <= 3 => format!(", per trip of the loops at {}", several.join(", ")),
        several => format!(", per trip of {} loops that depend on data", several.len()),
    }
}

fn assumption_list(assumptions: &[Assumption]) -> String {
    let lines: String = assumptions.iter().map(|assumption| format!("  - {assumption}\n")).collect();
    let setting = assumptions
        .iter()
        .find_map(|assumption| assumption.parameter.as_ref())
        .map(|name| format!("  Set a quantity that depends on data with -p, such as -p {name}=VALUE.\n"));
    if lines.is_empty() { lines } else { format!("\nAssumptions\n{lines}{}", setting.unwrap_or_default()) }
}
