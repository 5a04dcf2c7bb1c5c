//! Views of counts.

use serde_json::{Map, Value, json};

use super::{Table, assumption_list, grouped, heading, qualification};
use crate::count::{Amount, Amounts, Counts};
use crate::sym::Number;
use crate::units::{Bytes, with_prefix};

/// A longer formula is left to the JSON, and a longer one still out of the table of regions.
const LONGEST_FORMULA: usize = 300;
const LONGEST_REGION_FORMULA: usize = 36;

/// The formula with the sizes for which it holds.
pub(super) fn formula(amount: &Amount) -> String {
    let validity =
        if amount.valid_for.is_empty() { String::new() } else { format!("   for {}", amount.valid_for.join(", ")) };
    amount.formula.as_ref().map_or("no short closed form".to_owned(), |formula| format!("{formula}{validity}"))
}

/// What the heading says where the figures take even odds without giving a range.
fn even_odds(counts: &Counts) -> &'static str {
    let has_odds = counts
        .assumptions
        .iter()
        .any(|assumption| assumption.parameter.as_ref().is_some_and(|name| name.starts_with("taken_")));
    if has_odds { ", at even odds for branches that depend on data" } else { "" }
}

fn exact(number: &Number) -> String {
    grouped(number.to_f64())
}

fn is_nothing(amount: &Amount) -> bool {
    amount.value.as_ref().is_some_and(Number::is_zero) && amount.formula.as_deref().is_none_or(|formula| formula == "0")
}

/// The counts for a terminal.
pub fn text(counts: &Counts) -> String {
    let mut totals = Table::new(["", ">", ""]);
    let memory = ("memory".to_owned(), counts.memory.clone());
    for (name, amount) in counts
        .total
        .iter()
        .chain([(&memory.0, &memory.1)])
        .enumerate()
        .filter(|(place, (_, amount))| *place < 3 || !is_nothing(amount))
        .map(|(_, entry)| entry)
    {
        let label = match name.as_str() {
            "load_bytes" => "bytes loaded",
            "store_bytes" => "bytes stored",
            "to_device_bytes" => "bytes to device",
            "from_device_bytes" => "bytes from device",
            "memory" if amount.formula.is_none() && amount.value.is_none() => continue,
            "memory" => "bytes of data",
            other => other,
        };
        let value = amount
            .range
            .as_ref()
            .map(|(least, most)| format!("{} to {}", exact(least), exact(most)))
            .or(amount.value.as_ref().map(exact));
        let shown = Some(formula(amount))
            .filter(|formula| formula.len() <= LONGEST_FORMULA)
            .unwrap_or_else(|| "(a long formula; see --json)".to_owned());
        totals.push([
            label.to_owned(),
            value.unwrap_or_default(),
            if shown.parse::<f64>().is_ok() && amount.value.is_some() { String::new() } else { format!(" {shown}") },
        ]);
    }
    if let Some(peak) =
        counts.peak_memory.as_ref().filter(|peak| Some(*peak) != counts.memory.value.as_ref() && !peak.is_zero())
    {
        totals.push(["bytes at once".to_owned(), exact(peak), String::new()]);
    }
    let mut regions = Table::new(["Region", ">Flops", ">Loaded", ">Stored"]);
    for region in counts.regions.iter().filter(|_| counts.regions.len() > 1) {
        let cell = |place: usize, unit: &str| {
            let amount = &region.amounts[place];
            let short = amount.formula.clone().filter(|formula| formula.len() <= LONGEST_REGION_FORMULA);
            amount
                .value
                .as_ref()
                .map(|value| with_prefix(value.to_f64(), unit))
                .or(short)
                .unwrap_or_else(|| "...".to_owned())
        };
        regions.push([region_name(&region.at, region.label.as_deref()), cell(0, ""), cell(1, "B"), cell(2, "B")]);
    }
    let ranges = if counts.total.values().any(|amount| amount.range.is_some()) {
        ", from branches never taken to always taken"
    } else {
        even_odds(counts)
    };
    let unset: Vec<String> = counts
        .parameters
        .iter()
        .filter(|parameter| parameter.value.is_none())
        .map(|parameter| format!("-p {}=VALUE", parameter.name))
        .collect();
    let hint = if counts.total.values().any(|amount| amount.value.is_none()) && !unset.is_empty() {
        format!("\nFor values, give {}\n", unset.join(" "))
    } else {
        String::new()
    };
    let gap = if regions.is_empty() { "" } else { "\n" };
    let title =
        heading(&counts.model, &counts.parameters, &counts.assumptions) + &qualification(&counts.assumptions) + ranges;
    format!("{title}\n{}{gap}{}{}{hint}", totals.to_text(), regions.to_text(), assumption_list(&counts.assumptions))
}

pub(super) fn region_name(at: &crate::error::Location, label: Option<&str>) -> String {
    match label.filter(|label| !label.starts_with(&at.to_string())) {
        Some(label) => format!("{} {label}", at.brief()),
        None => label.map_or_else(|| at.brief().to_string(), str::to_owned),
    }
}

/// A whole number stays exact as far as JSON allows.
fn number(value: Option<&Number>) -> Value {
    value.map_or(Value::Null, |value| value.to_i64().map_or_else(|| json!(value.to_f64()), Value::from))
}

fn values(amounts: &Amounts) -> Map<String, Value> {
    amounts.iter().map(|(name, amount)| (name.clone(), number(amount.value.as_ref()))).collect()
}

fn formulas(amounts: &Amounts) -> Map<String, Value> {
    amounts.iter().map(|(name, amount)| (name.clone(), json!(amount.formula))).collect()
}

/// The counts for a program.
pub fn json(counts: &Counts) -> Value {
    let regions = counts.regions.iter().map(|region| {
        let mut entry = Map::from_iter(
            [
                ("file", json!(&*region.at.file)),
                ("line", json!(region.at.line)),
                ("label", json!(region.label)),
                ("kind", json!(region.placement)),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        entry.extend(values(&region.amounts));
        entry.insert("formulas".to_owned(), formulas(&region.amounts).into());
        entry
    });
    let ranges = counts.total.iter().filter_map(|(name, amount)| {
        amount.range.as_ref().map(|(least, most)| (name.clone(), json!([number(Some(least)), number(Some(most))])))
    });
    let validity = counts
        .total
        .iter()
        .filter(|(_, amount)| !amount.valid_for.is_empty())
        .map(|(name, amount)| (name.clone(), json!(amount.valid_for)));
    json!({
        "model": counts.model,
        "parameters": counts.parameters,
        "total": values(&counts.total),
        "formulas": formulas(&counts.total),
        "valid_for": validity.collect::<Map<_, _>>(),
        "ranges": ranges.collect::<Map<_, _>>(),
        "flops_by_trait": counts.flops_by_trait.iter().map(|(name, count)| (name.clone(), number(count.as_ref()))).collect::<Map<_, _>>(),
        "memory": { "bytes": number(counts.memory.value.as_ref()), "formula": counts.memory.formula, "peak_bytes": number(counts.peak_memory.as_ref()) },
        "regions": regions.collect::<Vec<_>>(),
        "assumptions": counts.assumptions,
    })
}

/// A row for each region, then one for the total.
pub fn table(counts: &Counts) -> Table {
    let mut table = Table::new(["file", "line"].into_iter().chain(counts.total.keys().map(String::as_str)));
    let cells = |amounts: &Amounts| {
        amounts
            .values()
            .map(|amount| amount.value.as_ref().map(|value| number(Some(value)).to_string()).unwrap_or_default())
            .collect::<Vec<_>>()
    };
    counts.regions.iter().for_each(|region| {
        table.push([vec![region.at.file.to_string(), region.at.line.to_string()], cells(&region.amounts)].concat())
    });
    table.push([vec!["total".to_owned(), String::new()], cells(&counts.total)].concat());
    table
}

/// The memory and the parallelism of each kernel, for a terminal.
pub fn kernels_text(kernels: &[crate::kernels::KernelFacts]) -> String {
    let mut table = Table::new(["Kernel", ">Own data", ">With callees", ">Parallelism"]);
    let bytes = |value: Option<f64>| value.map(|bytes| Bytes(bytes).to_string()).unwrap_or_default();
    for kernel in kernels {
        table.push([
            kernel.kernel.clone(),
            bytes(kernel.exclusive_bytes),
            bytes(kernel.inclusive_bytes),
            kernel.parallelism.map(grouped).unwrap_or_default(),
        ]);
    }
    format!("\n{}", table.to_text())
}
