//! The answer to a question, in every form that a command gives.

use super::plot::Plot;
use super::{Table, assumption_list};
use crate::error::Assumption;

/// One result, for a terminal, a page, a plot and a program.
#[derive(Default)]
pub struct Answer {
    /// What was asked.
    pub title: String,
    /// Sentences; the first is the answer.
    pub findings: Vec<String>,
    /// The figures behind it.
    pub tables: Vec<Table>,
    /// The first is the main one.
    pub plots: Vec<Plot>,
    /// What it rests on.
    pub assumptions: Vec<Assumption>,
    /// The figures for a program, without the assumptions.
    pub data: serde_json::Value,
    /// The figures for a spreadsheet.
    pub csv: Table,
}

impl Answer {
    /// For a terminal.
    pub fn text(&self) -> String {
        let findings: String = self.findings.iter().map(|finding| format!("  {finding}\n")).collect();
        let tables: String = self
            .tables
            .iter()
            .filter(|table| !table.is_empty())
            .map(|table| format!("\n{}", table.to_text()))
            .collect();
        format!("{}\n{findings}{tables}{}", self.title, assumption_list(&self.assumptions))
    }

    /// For a program.
    pub fn json(&self) -> serde_json::Value {
        let mut json = self.data.clone();
        json["assumptions"] = serde_json::json!(self.assumptions);
        json
    }
}

/// The assumptions of several predictions, each once.
pub(super) fn all_assumptions<'a>(
    predictions: impl IntoIterator<Item = &'a crate::predict::Prediction>,
) -> Vec<Assumption> {
    let mut all: Vec<Assumption> = Vec::new();
    for assumption in predictions.into_iter().flat_map(|prediction| &prediction.assumptions) {
        all.extend((!all.contains(assumption)).then(|| assumption.clone()));
    }
    all
}

/// A ratio of times, such as `2.50x`.
pub(super) fn factor(ratio: f64) -> String {
    match ratio {
        0.1..10.0 => format!("{ratio:.2}x"),
        _ if ratio.is_finite() => format!("{}x", crate::units::rounded(ratio)),
        _ => String::new(),
    }
}

/// A number for a spreadsheet; one that is not known leaves its cell empty.
pub(super) fn cell(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
