//! Views of one program on several machines, and of two versions on one.

use serde_json::json;

use super::answer::{all_assumptions, cell, factor};
use super::plot::Bars;
use super::prediction::{by_time, name};
use super::{Answer, Table, heading, qualification};
use crate::explore::{RegionPair, pair_regions};
use crate::predict::{Prediction, RegionTime};
use crate::units::{Seconds, rounded, with_prefix};

const MOST_REGIONS: usize = 12;

/// A prediction with the price of its machine, if that has one.
pub type Priced = (Prediction, Option<f64>);

/// Time by price: what one run costs, in the same proportion on every machine that is kept equally long.
fn price_seconds((prediction, price): &Priced) -> Option<f64> {
    price.map(|price| price * prediction.seconds.0)
}

/// The machine with the least of `figure`, where at least two have one.
fn best<'a>(all: &[&'a Priced], figure: impl Fn(&Priced) -> Option<f64>) -> Option<&'a Priced> {
    let known: Vec<(&Priced, f64)> = all.iter().filter_map(|one| Some((*one, figure(one)?))).collect();
    known.iter().min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| known.len() > 1).map(|(one, _)| *one)
}

fn region_rows(ranked: &[&Priced]) -> Vec<(String, Vec<f64>)> {
    let time_on = |region: &RegionTime, (prediction, _): &Priced| {
        prediction.regions.iter().find(|other| name(other) == name(region)).map_or(0.0, |other| other.seconds.0)
    };
    by_time(&ranked[0].0)
        .into_iter()
        .map(|region| (name(region), ranked.iter().map(|one| time_on(region, one)).collect()))
        .collect()
}

/// Which of the machines is fastest: in all, for each region, for its energy and for its price. There must be one.
pub fn machines(all: &[Priced]) -> Answer {
    let mut ranked: Vec<&Priced> = all.iter().collect();
    ranked.sort_by(|a, b| a.0.seconds.0.total_cmp(&b.0.seconds.0));
    let (fastest, names) =
        (&ranked[0].0, ranked.iter().map(|(prediction, _)| prediction.machine.clone()).collect::<Vec<_>>());
    let title = heading(&fastest.model, &fastest.parameters, &fastest.assumptions);
    let lead = ranked
        .get(1)
        .map(|(second, _)| format!(", {} as fast as {}", factor(second.seconds / fastest.seconds), second.machine));
    let mut findings = vec![format!(
        "{} is fastest: {}{}{}.",
        fastest.machine,
        fastest.seconds,
        qualification(&fastest.assumptions),
        lead.unwrap_or_default()
    )];
    let (thriftiest, cheapest) = (best(&ranked, |one| one.0.joules), best(&ranked, price_seconds));
    findings.extend(thriftiest.map(|(prediction, _)| {
        format!("{} uses the least energy, of those that give their power.", prediction.machine)
    }));
    findings.extend(
        cheapest.map(|(prediction, _)| {
            format!("{} does the most for its price, of those that give one.", prediction.machine)
        }),
    );

    let column = |title: &'static str, is_known: bool| if is_known { title } else { "" };
    let mut totals = Table::new([
        "Machine",
        ">Time",
        ">Relative",
        ">Kernels",
        ">Transfers",
        "Bound by",
        column(">Energy", all.iter().any(|one| one.0.joules.is_some())),
        column(">Runs an hour per 1000 of price", all.iter().any(|one| one.1.is_some())),
    ]);
    let mut csv = Table::new(["machine", "file", "line", "seconds", "bound", "joules", "price"]);
    for one @ (prediction, price) in &ranked {
        totals.push([
            prediction.machine.clone(),
            prediction.seconds.to_string(),
            factor(prediction.seconds / fastest.seconds),
            prediction.kernel_seconds.to_string(),
            Some(prediction.transfer_seconds)
                .filter(|time| time.0 > 0.0)
                .map(|time| time.to_string())
                .unwrap_or_default(),
            prediction.bound.clone(),
            prediction.joules.map(|joules| with_prefix(joules, "J")).unwrap_or_default(),
            price_seconds(one)
                .filter(|cost| *cost > 0.0)
                .map(|cost| rounded(3600.0 * 1000.0 / cost))
                .unwrap_or_default(),
        ]);
        csv.push([
            prediction.machine.clone(),
            "total".to_owned(),
            String::new(),
            prediction.seconds.0.to_string(),
            prediction.bound.clone(),
            cell(prediction.joules),
            cell(*price),
        ]);
        for region in &prediction.regions {
            csv.push([
                prediction.machine.clone(),
                region.file.clone(),
                region.line.to_string(),
                region.seconds.0.to_string(),
                region.bound.clone(),
                String::new(),
                String::new(),
            ]);
        }
    }
    let rows = region_rows(&ranked);
    let mut regions = Table::new(
        ["Region".to_owned()]
            .into_iter()
            .chain(names.iter().map(|name| format!(">{name}")))
            .chain(["Fastest".to_owned()]),
    );
    for (region, times) in rows.iter().take(MOST_REGIONS) {
        let winner = names.iter().zip(times).min_by(|a, b| a.1.total_cmp(b.1)).map(|(name, _)| name.clone());
        regions.push(
            [region.clone()].into_iter().chain(times.iter().map(|time| Seconds(*time).to_string())).chain(winner),
        );
    }
    let entries: Vec<_> = ranked
        .iter()
        .map(|one| {
            let mut entry = json!(one.0);
            (entry["price"], entry["price_seconds"]) = (json!(one.1), json!(price_seconds(one)));
            entry
        })
        .collect();
    let whole = ranked.iter().map(|(prediction, _)| (prediction.machine.clone(), vec![prediction.seconds.0])).collect();
    let machine = |one: Option<&Priced>| one.map(|(prediction, _)| prediction.machine.clone());
    Answer {
        plots: vec![
            Bars::of_times(title.clone(), Vec::new(), whole).into(),
            Bars::of_times(format!("Regions of {title}"), names, rows.into_iter().take(MOST_REGIONS / 2).collect())
                .into(),
        ],
        title,
        findings,
        tables: vec![totals, regions],
        assumptions: all_assumptions(all.iter().map(|(prediction, _)| prediction)),
        data: json!({ "fastest": fastest.machine, "least_energy": machine(thriftiest), "best_for_price": machine(cheapest), "machines": entries }),
        csv,
    }
}

fn change(old: Seconds, new: Seconds) -> String {
    match old / new {
        ratio if ratio.is_nan() || (ratio - 1.0).abs() < 0.005 => "the same".to_owned(),
        ratio if ratio > 1.0 => format!("{} faster", factor(ratio)),
        ratio => format!("{} slower", factor(1.0 / ratio)),
    }
}

/// Whether `new` is faster than `old`, region by region.
pub fn versions(old: &Prediction, new: &Prediction) -> Answer {
    let mut pairs = pair_regions(old, new);
    let time = |region: Option<&RegionTime>| region.map_or(0.0, |region| region.seconds.0);
    let place = |region: Option<&RegionTime>| region.map(name).unwrap_or_default();
    let bound = |region: Option<&RegionTime>| region.map(|region| region.bound.clone()).unwrap_or_default();
    let weight = |(a, b): &RegionPair| ((time(*a) - time(*b)).abs(), time(*a));
    pairs.sort_by(|a, b| weight(b).partial_cmp(&weight(a)).unwrap_or(std::cmp::Ordering::Equal));
    let mut table = Table::new(["Old region", "New region", ">Old time", ">New time", "Change", "Bound by"]);
    let mut csv = Table::new(["old_region", "new_region", "old_seconds", "new_seconds", "old_bound", "new_bound"]);
    for (row, (a, b)) in pairs.iter().copied().enumerate() {
        let (verdict, limit) = match (a, b) {
            (Some(a), Some(b)) if a.bound != b.bound => {
                (change(a.seconds, b.seconds), format!("{}, then {}", a.bound, b.bound))
            }
            (Some(a), Some(b)) => (change(a.seconds, b.seconds), b.bound.clone()),
            _ => (if a.is_some() { "removed" } else { "added" }.to_owned(), bound(a.or(b))),
        };
        let shown = |region: Option<&RegionTime>| region.map(|region| region.seconds.to_string()).unwrap_or_default();
        if row < 2 * MOST_REGIONS {
            table.push([place(a), place(b), shown(a), shown(b), verdict, limit]);
        }
        csv.push([place(a), place(b), time(a).to_string(), time(b).to_string(), bound(a), bound(b)]);
    }
    csv.push([
        "total".to_owned(),
        "total".to_owned(),
        old.seconds.0.to_string(),
        new.seconds.0.to_string(),
        old.bound.clone(),
        new.bound.clone(),
    ]);
    let mut findings = vec![format!(
        "The new version is {}: {} against {}{}.",
        change(old.seconds, new.seconds),
        new.seconds,
        old.seconds,
        qualification(&new.assumptions)
    )];
    findings.extend(
        (old.transfer_seconds != new.transfer_seconds)
            .then(|| format!("Its transfers take {} against {}.", new.transfer_seconds, old.transfer_seconds)),
    );
    let title = super::prediction::title(new);
    let rows = pairs.iter().take(MOST_REGIONS).map(|(a, b)| (place(b.or(*a)), vec![time(*a), time(*b)]));
    let rows = [("whole program".to_owned(), vec![old.seconds.0, new.seconds.0])].into_iter().chain(rows).collect();
    let regions: Vec<_> = pairs.iter().map(|(a, b)| json!({ "old": a, "new": b })).collect();
    Answer {
        plots: vec![Bars::of_times(title.clone(), vec!["old".to_owned(), "new".to_owned()], rows).into()],
        title,
        findings,
        tables: vec![table],
        assumptions: all_assumptions([old, new]),
        data: json!({ "old_seconds": old.seconds.0, "new_seconds": new.seconds.0, "speedup": old.seconds / new.seconds, "regions": regions }),
        csv,
    }
}
