//! Views of a search over one size.

use serde_json::json;

use super::answer::{all_assumptions, cell};
use super::plot::{Axis, Chart, Look, Series};
use super::{Answer, Table, grouped, qualification};
use crate::explore::{Budget, Crossing, Largest};
use crate::predict::Prediction;
use crate::units::Bytes;

/// Sizes around an answer, each with its time in seconds.
pub type Curve = Vec<(f64, f64)>;

const NAMED_SIZES: usize = 4;

fn chart(title: &str, name: &str, series: Vec<Series>) -> Vec<super::plot::Plot> {
    vec![
        Chart {
            title: title.to_owned(),
            x: Axis::log(name, ""),
            y: Axis::log("predicted time", "s"),
            series,
            band: None,
        }
        .into(),
    ]
}

/// The largest value of `name` within `budgets`; `at` is the prediction there.
pub fn largest(name: &str, budgets: &[Budget], found: &Largest, at: &Prediction, curve: Curve) -> Answer {
    let within = budgets.iter().map(Budget::to_string).collect::<Vec<_>>().join(" and ");
    let memory = found
        .memory_bytes
        .filter(|bytes| *bytes > 0.0)
        .map(|bytes| format!(", and uses {}", Bytes(bytes)))
        .unwrap_or_default();
    let mut findings = vec![
        format!(
            "The largest {name} within {within} is {}{}.",
            grouped(found.value as f64),
            qualification(&at.assumptions)
        ),
        format!("It takes {}, bound by {}{memory}.", at.seconds, at.bound),
    ];
    let over: Vec<String> = found.smaller_but_over.iter().rev().take(NAMED_SIZES).map(i64::to_string).collect();
    findings.extend((!over.is_empty()).then(|| format!("Some smaller sizes do not fit, such as {}.", over.join(", "))));
    let ends: Vec<f64> = curve.first().into_iter().chain(curve.last()).map(|(size, _)| *size).collect();
    let limits = budgets.iter().filter_map(|budget| if let Budget::Time(time) = budget { Some(time) } else { None });
    let mut series = vec![Series::new(at.machine.clone(), curve, Look::Line, 0)];
    series.extend(limits.map(|time| {
        Series::new(format!("budget of {time}"), ends.iter().map(|size| (*size, time.0)).collect(), Look::Line, 6)
    }));
    series.push(Series::new(
        format!("{name} = {}", found.value),
        vec![(found.value as f64, at.seconds.0)],
        Look::Marks,
        1,
    ));
    let mut csv = Table::new([name, "seconds", "memory_bytes", "bound"]);
    csv.push([found.value.to_string(), at.seconds.0.to_string(), cell(found.memory_bytes), at.bound.clone()]);
    let mut data = json!(found);
    (data["name"], data["seconds"], data["bound"]) = (json!(name), json!(at.seconds.0), json!(at.bound));
    let title = format!("{} on {}", super::heading_without(at, &[name]), at.machine);
    Answer {
        plots: chart(&title, name, series),
        title,
        findings,
        assumptions: at.assumptions.clone(),
        data,
        csv,
        tables: Vec::new(),
    }
}

/// Where the faster of two machines changes. `sides` names each, with its prediction at the last crossing.
pub fn break_even(name: &str, crossings: &[Crossing], sides: [(String, Prediction, Curve); 2]) -> Answer {
    let winner = |crossing: &Crossing| &sides[usize::from(crossing.second_is_faster)];
    let last = &crossings[crossings.len() - 1];
    let value = (crossings.len() > 1).then_some(last.value);
    let (fast, slow) = (winner(last), &sides[usize::from(!last.second_is_faster)]);
    let verdict = match value {
        Some(value) => format!(
            "From {name} = {} on, {} is faster than {}; there they take {} and {}{}.",
            grouped(value as f64),
            fast.0,
            slow.0,
            fast.1.seconds,
            slow.1.seconds,
            qualification(&fast.1.assumptions)
        ),
        None => format!("There is no break-even: {} is faster than {} at every {name} tried.", fast.0, slow.0),
    };
    let (mut table, mut csv) =
        (Table::new([format!(">From {name}"), "Faster".to_owned()]), Table::new([name, "faster"]));
    for crossing in crossings {
        csv.push([crossing.value.to_string(), winner(crossing).0.clone()]);
        if crossings.len() > 2 {
            table.push([grouped(crossing.value as f64), winner(crossing).0.clone()]);
        }
    }
    let mut series: Vec<Series> = sides
        .iter()
        .enumerate()
        .map(|(colour, side)| Series::new(side.0.clone(), side.2.clone(), Look::Line, colour))
        .collect();
    series.extend(
        value.map(|value| {
            Series::new(format!("{name} = {value}"), vec![(value as f64, fast.1.seconds.0)], Look::Marks, 6)
        }),
    );
    let title = super::heading_without(&fast.1, &[name]);
    let ranges: Vec<_> =
        crossings.iter().map(|crossing| json!({ "from": crossing.value, "faster": winner(crossing).0 })).collect();
    Answer {
        plots: chart(&title, name, series),
        title,
        findings: vec![verdict],
        tables: vec![table],
        assumptions: all_assumptions(sides.iter().map(|side| &side.1)),
        data: json!({ "name": name, "value": value, "faster": fast.0, "ranges": ranges }),
        csv,
    }
}
