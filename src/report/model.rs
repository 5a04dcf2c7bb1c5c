//! The text of a model file.

use crate::aspen::Model;
use crate::count::count;
use crate::flow::{Application, Settings};

/// Longer formulas are left out of the comment.
const LONGEST_FORMULA: usize = 400;

/// The model, under a comment with its totals in closed form.
pub fn text(model: &Model) -> String {
    let counts = Application::new(model.clone()).and_then(|application| count(&application, &Settings::new(), &[]));
    let totals = counts.iter().flat_map(|counts| &counts.total).filter_map(|(name, amount)| {
        let formula = super::counts::formula(amount);
        (amount.formula.is_some() && formula != "0" && formula.len() <= LONGEST_FORMULA)
            .then(|| format!("// {name:<17} {formula}\n"))
    });
    format!("{}{model}", totals.collect::<String>())
}
