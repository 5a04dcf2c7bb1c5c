//! Views of parameters fitted to timings.

use serde_json::json;

use super::agreement::{self, BAND, percent, quantile};
use super::{Answer, Table};
use crate::explore::{Estimate, Fit};

fn digits(value: f64, count: usize) -> String {
    let rounded = format!("{value:.*e}", count - 1).parse().unwrap_or(value);
    if rounded != 0.0 && !(1e-4..1e9).contains(&rounded) { format!("{rounded:e}") } else { rounded.to_string() }
}

fn finding(estimate: &Estimate) -> String {
    let Estimate { name, value, standard_error, .. } = estimate;
    let shown = if value.fract() == 0.0 && *value < 1e9 { value.to_string() } else { digits(*value, 4) };
    if estimate.is_determined {
        format!(
            "{name} = {shown}{}",
            standard_error.map(|error| format!(" ± {}", digits(error, 2))).unwrap_or_default()
        )
    } else {
        format!("{name} is not determined by these timings; {shown} is one of many values that fit")
    }
}

/// The values found, and each timing beside the model with them.
pub fn answer(title: String, fit: &Fit) -> Answer {
    let keys = || fit.residuals.iter().take(1).flat_map(|residual| residual.values.keys().cloned());
    let mut table = Table::new(
        keys().chain(["Measured", "Fitted", "Residual"].map(str::to_owned)).map(|heading| format!(">{heading}")),
    );
    let mut csv = Table::new(keys().chain(["measured_seconds", "predicted_seconds", "error"].map(str::to_owned)));
    for residual in &fit.residuals {
        let values = || residual.values.values().map(f64::to_string);
        table.push(values().chain([
            residual.measured_seconds.to_string(),
            residual.predicted_seconds.to_string(),
            percent(residual.error),
        ]));
        csv.push(
            values().chain(
                [residual.measured_seconds.0, residual.predicted_seconds.0, residual.error]
                    .map(|number| number.to_string()),
            ),
        );
    }
    let error = |share: f64| quantile(fit.residuals.iter().map(|residual| residual.error), share);
    let mut findings: Vec<String> = fit.estimates.iter().map(finding).collect();
    findings.push(format!(
        "Residuals are {:.1}% at the median and {:.1}% at worst.",
        100.0 * error(0.5),
        100.0 * error(1.0)
    ));
    findings.extend(
        (error(0.5) > BAND).then(|| "The model does not explain these timings, so do not trust the values.".to_owned()),
    );
    findings.extend(
        (!fit.ignored_columns.is_empty())
            .then(|| format!("These columns name no parameter and are ignored: {}.", fit.ignored_columns.join(", "))),
    );
    let points =
        fit.residuals.iter().map(|residual| (residual.measured_seconds.0, residual.predicted_seconds.0)).collect();
    let plot = agreement::plot(title.clone(), ["measured time", "fitted time"], "s", vec![("timings", points)]);
    Answer {
        title,
        findings,
        tables: vec![table],
        plots: vec![plot],
        assumptions: fit.assumptions.clone(),
        data: json!(fit),
        csv,
    }
}
