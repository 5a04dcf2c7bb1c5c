//! Views of a prediction.

use super::plot::Bars;
use super::{Answer, Table, assumption_list, grouped, heading, qualification};
use crate::error::Location;
use crate::predict::{CallProfile, KernelTime, Prediction, Processor, RegionTime, TransferFault};
use crate::units::{Bytes, Seconds, with_prefix};

/// Parts below this share of the time are summed up in one line, beyond the first few.
const NOTABLE_SHARE: f64 = 0.01;
const ALWAYS_LISTED: usize = 5;

pub(super) fn share(part: Seconds, whole: Seconds) -> String {
    if whole.0 > 0.0 { format!("{:.0}%", 100.0 * (part / whole)) } else { String::new() }
}

pub(super) fn name(region: &RegionTime) -> String {
    super::counts::region_name(&Location::new(region.file.as_str(), region.line), region.label.as_deref())
}

pub(super) fn title(prediction: &Prediction) -> String {
    let threads = prediction
        .threads
        .map(|threads| format!(", {threads} thread{}", if threads == 1 { "" } else { "s" }))
        .unwrap_or_default();
    format!(
        "{} on {}{threads}",
        heading(&prediction.model, &prediction.parameters, &prediction.assumptions),
        prediction.machine
    )
}

/// The time, what it rests on and what limits it.
fn verdict(prediction: &Prediction, range: Option<(Seconds, Seconds)>) -> String {
    let spread = range
        .map(|(least, most)| format!(" ({least} to {most}, from branches never taken to always taken)"))
        .unwrap_or_default();
    format!("{}{}{spread}, bound by {}", prediction.seconds, qualification(&prediction.assumptions), prediction.bound)
}

fn parts(prediction: &Prediction) -> Table {
    let total = prediction.seconds;
    let mut parts = Table::new(["", ">", ""]);
    let moved =
        format!("{} to the device, {} back", Bytes(prediction.to_device_bytes), Bytes(prediction.from_device_bytes));
    let other = total - prediction.kernel_seconds - prediction.transfer_seconds - prediction.message_seconds;
    let lines = [
        ("  kernels", prediction.kernel_seconds, String::new()),
        (
            "  transfers",
            prediction.transfer_seconds,
            if prediction.to_device_bytes + prediction.from_device_bytes > 0.0 { moved } else { String::new() },
        ),
        ("  messages", prediction.message_seconds, String::new()),
        if other.0 < 0.0 {
            ("  overlapped", other * -1.0, String::new())
        } else {
            ("  other code", other, String::new())
        },
    ];
    for (label, seconds, detail) in lines
        .into_iter()
        .filter(|(_, seconds, _)| *seconds > total * 1e-3 && (prediction.kernel_seconds / total - 1.0).abs() > 1e-3)
    {
        parts.push([label.to_owned(), seconds.to_string(), detail]);
    }
    parts
}

/// The regions that take time, the longest first.
pub(super) fn by_time(prediction: &Prediction) -> Vec<&RegionTime> {
    let mut regions: Vec<&RegionTime> = prediction.regions.iter().filter(|region| region.seconds.0 > 0.0).collect();
    regions.sort_by(|a, b| b.seconds.0.total_cmp(&a.seconds.0));
    regions
}

/// The prediction for a page or a plot.
pub fn answer(prediction: &Prediction, range: Option<(Seconds, Seconds)>) -> Answer {
    let (regions_by_time, faults) = (by_time(prediction), transfer_faults(&prediction.transfer_faults));
    let likely = prediction.interval.map(|interval| {
        format!(
            "If the machine's figures are right, nine measurements in ten fall between {} and {}.",
            interval.low, interval.high
        )
    });
    let rows = regions_by_time.iter().map(|region| (name(region), vec![region.seconds.0])).collect();
    Answer {
        title: title(prediction),
        findings: [format!("Predicted {}.", verdict(prediction, range))]
            .into_iter()
            .chain(likely)
            .chain(faults.lines().filter_map(|line| line.strip_prefix("  - ")).map(str::to_owned))
            .collect(),
        tables: vec![parts(prediction)],
        plots: vec![
            Bars::of_times(format!("Regions of {} on {}", prediction.model, prediction.machine), Vec::new(), rows)
                .into(),
        ],
        assumptions: prediction.assumptions.clone(),
        ..Answer::default()
    }
}

/// The prediction for a terminal. `range` is the time with every branch on data never and always taken.
pub fn text(prediction: &Prediction, range: Option<(Seconds, Seconds)>) -> String {
    let total = prediction.seconds;
    let mut text =
        format!("{}\n  Predicted  {}\n{}", title(prediction), verdict(prediction, range), parts(prediction).to_text());
    text.extend(prediction.interval.map(|interval| {
        format!(
            "  Likely     {} to {}, nine times in ten if the machine's figures are right\n",
            interval.low, interval.high
        )
    }));
    text += &prediction.joules.map(|joules| format!("  Energy     {}\n", with_prefix(joules, "J"))).unwrap_or_default();

    let by_time = by_time(prediction);
    if !by_time.is_empty() {
        text += &format!("\n{}\n{}", regions(&by_time, total).to_text(), resources(by_time[0]).to_text());
    }
    text + &prediction.calls.as_ref().map(|calls| profile(calls, total)).unwrap_or_default()
        + &transfer_faults(&prediction.transfer_faults)
        + &assumption_list(&prediction.assumptions)
}

pub(super) fn transfer_faults(faults: &[TransferFault]) -> String {
    let line = |fault: &TransferFault| {
        let waste =
            if fault.wasted_seconds.0 > 0.0 { format!(" (wastes {})", fault.wasted_seconds) } else { String::new() };
        format!("  - {}:{}: {}: {}{waste}\n", fault.file, fault.line, fault.kind, fault.message)
    };
    if faults.is_empty() {
        String::new()
    } else {
        format!("\nTransfers\n{}", faults.iter().map(line).collect::<String>())
    }
}

fn regions(by_time: &[&RegionTime], total: Seconds) -> Table {
    let mut table = Table::new(["Region", ">Time", ">Share", "Bound by", ""]);
    let listed = by_time
        .iter()
        .enumerate()
        .take_while(|(place, region)| *place < ALWAYS_LISTED || region.seconds > total * NOTABLE_SHARE)
        .count();
    for region in &by_time[..listed] {
        let mut loops: Vec<_> = region.loops.iter().filter(|nest| nest.seconds > total * NOTABLE_SHARE).collect();
        let own_notes = loops
            .pop_if(|only| only.line == region.line && only.seconds > region.seconds * 0.99)
            .map(|only| only.notes.clone());
        let runs = (region.runs != 1.0).then(|| format!("{} runs", grouped(region.runs)));
        let place = (region.runs_on == Processor::Gpu).then(|| "on the GPU".to_owned());
        let notes: Vec<String> = place.into_iter().chain(runs).chain(own_notes.into_iter().flatten()).collect();
        table.push([
            name(region),
            region.seconds.to_string(),
            share(region.seconds, total),
            region.bound.clone(),
            notes.join("; "),
        ]);
        for nest in loops {
            let place = if nest.file == region.file {
                format!("line {}", nest.line)
            } else {
                format!("{}:{}", nest.file, nest.line)
            };
            table.push([
                format!("  {place}"),
                nest.seconds.to_string(),
                share(nest.seconds, total),
                nest.bound.clone(),
                nest.notes.join("; "),
            ]);
        }
    }
    if listed < by_time.len() {
        let rest = by_time[listed..].iter().map(|region| region.seconds).sum();
        table.push([
            format!("{} more", by_time.len() - listed),
            format!("{rest}"),
            share(rest, total),
            String::new(),
            String::new(),
        ]);
    }
    table
}

pub(super) fn resources(region: &RegionTime) -> Table {
    let mut table = Table::new([
        format!("Resource of {}", name(region)),
        ">Demand".to_owned(),
        ">Time alone".to_owned(),
        String::new(),
    ]);
    for resource in region.resources.iter().filter(|resource| resource.seconds > region.seconds * NOTABLE_SHARE) {
        let flops =
            (resource.name == "floating point" || resource.name == "flops").then(|| with_prefix(region.flops, "flop"));
        let demand = resource.bytes.map(|bytes| Bytes(bytes).to_string()).or(flops).unwrap_or_default();
        table.push([
            resource.name.clone(),
            demand,
            resource.seconds.to_string(),
            if resource.name == region.bound { "<- limit" } else { "" }.to_owned(),
        ]);
    }
    table
}

fn profile(calls: &CallProfile, total: Seconds) -> String {
    let table = |title: &str, entries: &[KernelTime]| {
        let mut table = Table::new([title, ">Calls", ">Own time", ">Share", ">With callees"]);
        for entry in entries {
            table.push([
                format!("{}{}", "  ".repeat(entry.depth), entry.kernel),
                grouped(entry.calls),
                entry.self_seconds.to_string(),
                share(entry.self_seconds, total),
                entry.seconds.to_string(),
            ]);
        }
        table.to_text()
    };
    format!("\n{}\n{}", table("Flat profile", &calls.flat), table("Call tree", &calls.tree))
}

/// A row for each region, then one for the total.
pub fn table(prediction: &Prediction) -> Table {
    let mut table = Table::new(["file", "line", "seconds", "bound"]);
    prediction.regions.iter().for_each(|region| {
        table.push([region.file.clone(), region.line.to_string(), region.seconds.0.to_string(), region.bound.clone()])
    });
    table.push(["total".to_owned(), String::new(), prediction.seconds.0.to_string(), prediction.bound.clone()]);
    table
}
