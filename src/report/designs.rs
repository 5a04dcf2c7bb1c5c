//! Views of changes to the hardware or the launch: sensitivity, the Pareto front and launch rankings.

use serde_json::json;

use super::answer::{all_assumptions, cell, factor};
use super::plot::{Axis, Bars, Chart, Look, Series, label};
use super::prediction::{name, title};
use super::sweep::{heading_without, shown};
use super::{Answer, Table};
use crate::explore::{Front, LaunchRanking, Lever, RankedLaunch, Sweep};
use crate::machine::Machine;
use crate::predict::Prediction;
use crate::units::rounded;

/// A change of time below this share is none.
const NOTABLE: f64 = 0.005;
const LISTED_LAUNCHES: usize = 5;
const LISTED_REGIONS: usize = 8;

/// Which change to `machine` pays most; `base` is the prediction without any.
pub fn sensitivity(base: &Prediction, machine: &Machine, levers: &[Lever]) -> Answer {
    let unit =
        |lever: &Lever| if let Machine::Hardware(hardware) = machine { hardware.unit_of(&lever.key) } else { "" };
    let step =
        |lever: &Lever| format!("{} to {}", label(lever.value, unit(lever)), label(lever.better_value, unit(lever)));
    let notable: Vec<&Lever> =
        levers.iter().filter(|lever| lever.speedup.max(lever.slowdown.unwrap_or(1.0)) > 1.0 + NOTABLE).collect();
    let mut table = Table::new(["Key", "Change", ">Time", ">Speedup", "Then bound by", ">Slowdown the other way"]);
    for lever in &notable {
        table.push([
            lever.key.clone(),
            step(lever),
            lever.seconds.to_string(),
            factor(lever.speedup),
            lever.bound.clone(),
            lever.slowdown.map(factor).unwrap_or_default(),
        ]);
    }
    let mut csv = Table::new(["key", "value", "better_value", "seconds", "speedup", "slowdown", "bound"]);
    for lever in levers {
        let numbers = [lever.value, lever.better_value, lever.seconds.0, lever.speedup]
            .map(Some)
            .into_iter()
            .chain([lever.slowdown]);
        csv.push([lever.key.clone()].into_iter().chain(numbers.map(cell)).chain([lever.bound.clone()]));
    }
    let paying = || levers.iter().filter(|lever| lever.speedup > 1.0 + NOTABLE);
    let verdict = paying().next().map_or("No single change makes it faster.".to_owned(), |best| {
        format!("Changing {} from {} pays most: {} as fast.", best.key, step(best), factor(best.speedup))
    });
    let rest = format!(
        "As it is, it takes {}, bound by {}. {} of the {} keys have no effect.",
        base.seconds,
        base.bound,
        levers.len() - notable.len(),
        levers.len()
    );
    let rows = paying()
        .map(|lever| (format!("{}, {}", lever.key, step(lever)), vec![100.0 * (1.0 - 1.0 / lever.speedup)]))
        .collect();
    Answer {
        title: title(base),
        findings: vec![verdict, rest],
        tables: vec![table],
        plots: vec![
            Bars { title: title(base), axis: Axis::new("time saved (%)", ""), legend: Vec::new(), rows }.into(),
        ],
        assumptions: base.assumptions.clone(),
        data: json!({ "seconds": base.seconds.0, "keys": levers }),
        csv,
    }
}

/// The designs worth considering. `others` holds the cost and the time of a sample of all designs.
pub fn front(sweeps: &[Sweep], front: &Front, others: Vec<(f64, f64)>, formula: &str) -> Answer {
    let (first, all) = (&sweeps[0], sweeps.iter().map(|sweep| sweep.grid.points()).sum::<usize>());
    let keys = || first.grid.keys().iter().map(|key| key.name.clone());
    let mut table = Table::new(
        ["Machine".to_owned()]
            .into_iter()
            .chain(keys().map(|key| format!(">{key}")))
            .chain([">Cost", ">Time", "Bound by"].map(str::to_owned)),
    );
    let mut csv = Table::new(
        ["machine".to_owned()].into_iter().chain(keys()).chain(["cost", "seconds", "bound"].map(str::to_owned)),
    );
    let (units, mut designs): (Vec<&str>, _) =
        (first.grid.keys().iter().map(|key| key.unit(first.study.machine)).collect(), Vec::new());
    for design in &front.0 {
        let (machine, row) = ([design.machine.clone()], &design.row);
        let values = row.values.iter().zip(&units).map(|(value, unit)| shown(*value, unit));
        table.push(machine.clone().into_iter().chain(values).chain([
            rounded(design.cost),
            row.seconds.to_string(),
            row.bound.clone(),
        ]));
        csv.push(
            machine
                .into_iter()
                .chain(row.values.iter().chain([&design.cost, &row.seconds.0]).map(f64::to_string))
                .chain([row.bound.clone()]),
        );
        let values: serde_json::Map<_, _> = keys().zip(row.values.iter().map(|value| json!(value))).collect();
        designs.push(json!({ "machine": design.machine, "values": values, "cost": design.cost, "seconds": row.seconds.0, "bound": row.bound }));
    }
    let best: Vec<(f64, f64)> = front.0.iter().map(|design| (design.cost, design.row.seconds.0)).collect();
    let stairs = best.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]).collect();
    let series = vec![
        Series::new("beaten by another".to_owned(), others, Look::Rings, 5),
        Series::new(String::new(), stairs, Look::Line, 1),
        Series::new("Pareto front".to_owned(), best, Look::Marks, 1),
    ];
    let title = heading_without(first);
    Answer {
        findings: vec![format!(
            "{} of {all} designs are worth considering: no other is both as cheap and as fast.",
            front.0.len()
        )],
        tables: vec![table],
        plots: vec![
            Chart {
                title: title.clone(),
                x: Axis::new(&format!("cost: {formula}"), ""),
                y: Axis::new("predicted time", "s"),
                series,
                band: None,
            }
            .into(),
        ],
        title,
        assumptions: all_assumptions(sweeps.iter().map(|sweep| &sweep.last)),
        data: json!({ "cost": formula, "designs": all, "front": designs }),
        csv,
    }
}

fn clauses(launch: &RankedLaunch) -> String {
    let gangs = launch.num_gangs.map(|gangs| format!(" num_gangs({gangs})")).unwrap_or_default();
    let loops = match (launch.collapsed, launch.swapped) {
        (true, true) => ", loops swapped",
        (true, false) => "",
        (false, _) => ", outer loop only",
    };
    format!("vector_length({}){gangs}{loops}", launch.vector_length)
}

/// The best launches of each region; `base` is the program as it is written. There must be a region.
pub fn launches(base: &Prediction, rankings: &[LaunchRanking]) -> Answer {
    let mut csv =
        Table::new(["file", "line", "vector_length", "num_gangs", "collapsed", "swapped", "seconds", "bound"]);
    let (mut tables, mut plots, mut regions) = (Vec::new(), Vec::new(), Vec::new());
    for LaunchRanking { region, launches } in rankings {
        let mut table = Table::new([
            format!("Launch of {}", name(region)),
            ">Time".to_owned(),
            ">Speedup".to_owned(),
            "Bound by".to_owned(),
        ]);
        let listed = || {
            launches
                .iter()
                .take(LISTED_LAUNCHES)
                .map(|launch| (clauses(launch), launch.seconds, &launch.bound))
                .chain([("as written".to_owned(), region.seconds, &region.bound)])
        };
        listed().for_each(|(text, seconds, bound)| {
            table.push([text, seconds.to_string(), factor(region.seconds / seconds), bound.clone()])
        });
        if tables.len() < LISTED_REGIONS {
            tables.push(table);
            plots.push(
                Bars::of_times(
                    format!("Launches of {} on {}", name(region), base.machine),
                    Vec::new(),
                    listed().map(|(text, seconds, _)| (text, vec![seconds.0])).collect(),
                )
                .into(),
            );
        }
        for launch in launches {
            csv.push([
                region.file.clone(),
                region.line.to_string(),
                launch.vector_length.to_string(),
                cell(launch.num_gangs.map(f64::from)),
                launch.collapsed.to_string(),
                launch.swapped.to_string(),
                launch.seconds.0.to_string(),
                launch.bound.clone(),
            ]);
        }
        regions.push(
            json!({ "file": region.file, "line": region.line, "seconds": region.seconds.0, "launches": launches }),
        );
    }
    let written: f64 = rankings.iter().map(|ranking| ranking.region.seconds.0).sum();
    let best: f64 = rankings
        .iter()
        .map(|ranking| {
            ranking
                .launches
                .first()
                .map_or(ranking.region.seconds, |launch| launch.seconds.min(ranking.region.seconds))
                .0
        })
        .sum();
    let verdict = if written / best > 1.0 + NOTABLE {
        format!("The best launches make the kernels {} as fast.", factor(written / best))
    } else {
        "No launch is faster than those that are written.".to_owned()
    };
    Answer {
        title: title(base),
        findings: vec![verdict],
        tables,
        plots,
        assumptions: base.assumptions.clone(),
        data: json!({ "regions": regions }),
        csv,
    }
}
