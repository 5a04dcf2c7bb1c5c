//! Views of a sweep: rows as they come, and plots of an even sample of them.

use std::fmt::Write;

use serde_json::json;

use super::answer::all_assumptions;
use super::plot::{Axis, Chart, HeatMap, Look, Plot, Series};
use super::table::inert;
use super::{Answer, Table, assumption_list, qualification};
use crate::explore::{Row, Sweep};
use crate::units::Bytes;

/// How many values of a key a line and a heat map show.
const LINE_POINTS: usize = 2000;
const MAP_CELLS: usize = 64;
const MOST_PAGE_ROWS: usize = 100;
const MOST_CLIFFS: usize = 8;
const COLUMN: usize = 10;

/// How rows are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Aligned columns.
    Text,
    /// One document.
    Json,
    /// A header and a row for each point.
    Csv,
}

/// A value of a key for a person.
pub(super) fn shown(value: f64, unit: &str) -> String {
    match unit {
        "" => value.to_string(),
        "B" if value % 1024.0 == 0.0 => Bytes(value).exact(),
        _ => crate::units::with_prefix(value, unit),
    }
}

pub(super) fn heading_without(sweep: &Sweep) -> String {
    super::heading_without(&sweep.last, &sweep.grid.keys().iter().map(|key| key.name.as_str()).collect::<Vec<_>>())
}

/// The same grid on one or more machines.
pub struct View<'a> {
    sweeps: &'a [Sweep<'a>],
    units: Vec<&'static str>,
    /// For each machine, the rows that are plotted.
    samples: Vec<Vec<Row>>,
}

impl<'a> View<'a> {
    /// There must be a sweep.
    pub fn new(sweeps: &'a [Sweep<'a>]) -> Self {
        let units = sweeps[0].grid.keys().iter().map(|key| key.unit(sweeps[0].study.machine)).collect();
        Self { sweeps, units, samples: vec![Vec::new(); sweeps.len()] }
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.sweeps[0].grid.keys().iter().map(|key| key.name.as_str())
    }

    fn machines(&self) -> impl Iterator<Item = &'a str> {
        self.sweeps.iter().map(|sweep| sweep.study.machine.name())
    }

    fn title(&self) -> String {
        let per_trip = qualification(&self.sweeps[0].last.assumptions);
        format!("{} on {}{per_trip}", heading_without(&self.sweeps[0]), self.machines().collect::<Vec<_>>().join(", "))
    }

    fn text_row(&self, machine: &str, values: impl Iterator<Item = String>, time: &str, bound: &str) -> String {
        let width = self.machines().chain(["Machine"]).map(|name| name.chars().count()).max().unwrap_or(0);
        let machine = if self.sweeps.len() > 1 { format!("  {machine:width$}") } else { String::new() };
        let values: String = values
            .zip(self.keys())
            .map(|(value, key)| format!("  {value:>width$}", width = key.len().max(COLUMN)))
            .collect();
        format!("{machine}{values}  {time:>COLUMN$}  {bound}\n")
    }

    /// What comes before the rows.
    pub fn opening(&self, format: Format) -> String {
        match format {
            Format::Text => format!(
                "{}\n{}",
                self.title(),
                self.text_row("Machine", self.keys().map(str::to_owned), "Time", "Bound by")
            ),
            Format::Json => format!("{{\n  \"model\": {},\n  \"points\": [", json!(self.sweeps[0].last.model)),
            Format::Csv => Table::new(self.keys().chain(["seconds", "bound", "machine"])).to_csv(),
        }
    }

    /// Some rows of sweep number `sweep`.
    pub fn rows(&self, format: Format, sweep: usize, rows: &[Row]) -> String {
        let (machine, mut text) = (self.sweeps[sweep].study.machine.name(), String::new());
        match format {
            Format::Text => text.extend(rows.iter().map(|row| {
                let values = row.values.iter().zip(&self.units).map(|(value, unit)| shown(*value, unit));
                self.text_row(machine, values, &row.seconds.to_string(), &row.bound)
            })),
            Format::Json => text.extend(rows.iter().map(|row| {
                let mut point: serde_json::Map<_, _> =
                    self.keys().map(str::to_owned).zip(row.values.iter().map(|value| json!(value))).collect();
                point.extend(
                    [("seconds", json!(row.seconds.0)), ("bound", json!(row.bound)), ("machine", json!(machine))]
                        .map(|(key, value)| (key.to_owned(), value)),
                );
                format!("{}\n    {}", if sweep + row.place > 0 { "," } else { "" }, serde_json::Value::Object(point))
            })),
            Format::Csv => {
                let (mut writer, machine) = (csv::Writer::from_writer(Vec::new()), inert(machine));
                for row in rows {
                    for number in row.values.iter().chain([&row.seconds.0]) {
                        text.clear();
                        let _ = write!(text, "{number}");
                        let _ = writer.write_field(&text);
                    }
                    let _ = writer.write_record([&inert(&row.bound), &machine]);
                }
                text = String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned();
            }
        }
        text
    }

    /// What comes after the rows.
    pub fn closing(&self, format: Format) -> String {
        let assumptions = all_assumptions(self.sweeps.iter().map(|sweep| &sweep.last));
        match format {
            Format::Text => {
                let cliffs: String = self.cliffs().iter().map(|cliff| format!("{cliff}\n")).collect();
                format!("{}{cliffs}{}", if cliffs.is_empty() { "" } else { "\n" }, assumption_list(&assumptions))
            }
            Format::Json => format!("\n  ],\n  \"assumptions\": {}\n}}\n", json!(assumptions)),
            Format::Csv => String::new(),
        }
    }

    /// The keys that take more than one value; the first two are plotted.
    fn spanned(&self) -> Vec<usize> {
        let shape = self.sweeps[0].grid.shape();
        (0..shape.len()).filter(|key| shape[*key] > 1).collect()
    }

    /// Keeps those of `rows` that are plotted. Keys beyond the first two stay at their first values.
    pub fn sample(&mut self, sweep: usize, rows: &[Row]) {
        let (shape, spanned) = (self.sweeps[sweep].grid.shape(), self.spanned());
        let most = if spanned.len() > 1 { MAP_CELLS } else { LINE_POINTS };
        let is_kept = |row: &&Row| {
            let mut rest = row.place;
            shape.iter().enumerate().rev().all(|(key, count)| {
                let place = rest % count;
                rest /= count;
                if spanned.iter().take(2).any(|plotted| *plotted == key) {
                    place.is_multiple_of(count.div_ceil(most))
                } else {
                    place == 0
                }
            })
        };
        self.samples[sweep].extend(rows.iter().filter(is_kept).cloned());
    }

    /// Where the limit changes along a single key.
    fn cliffs(&self) -> Vec<String> {
        let &[key] = self.spanned().as_slice() else { return Vec::new() };
        let name = &self.sweeps[0].grid.keys()[key].name;
        let of_machine = |(machine, rows): (&str, &Vec<Row>)| {
            let changes: Vec<&Row> = rows.chunk_by(|a, b| a.bound == b.bound).map(|run| &run[0]).collect();
            let steps: Vec<String> = changes
                .iter()
                .skip(1)
                .take(MOST_CLIFFS)
                .map(|row| format!("{} from {name} = {}", row.bound, shown(row.values[key], self.units[key])))
                .collect();
            let more = if changes.len() > MOST_CLIFFS + 1 { ", and so on" } else { "" };
            (!steps.is_empty()).then(|| {
                format!("On {machine} the limit is {} at first, then {}{more}.", changes[0].bound, steps.join(", "))
            })
        };
        self.machines().zip(&self.samples).filter_map(of_machine).collect()
    }

    fn plots(&self) -> Vec<Plot> {
        let axis = |key: usize| Axis::new(&self.sweeps[0].grid.keys()[key].name, self.units[key]);
        match self.spanned().as_slice() {
            [] => {
                let rows = self
                    .machines()
                    .zip(&self.samples)
                    .map(|(name, rows)| (name.to_owned(), rows.iter().map(|row| row.seconds.0).collect()));
                vec![super::plot::Bars::of_times(self.title(), Vec::new(), rows.collect()).into()]
            }
            &[key] => {
                let points = |rows: &[Row]| rows.iter().map(|row| (row.values[key], row.seconds.0)).collect();
                let mut series: Vec<Series> = self
                    .machines()
                    .zip(&self.samples)
                    .enumerate()
                    .map(|(colour, (name, rows))| Series::new(name.to_owned(), points(rows), Look::Line, colour))
                    .collect();
                if let [rows] = self.samples.as_slice() {
                    let mut by_bound: indexmap::IndexMap<&str, Vec<Row>> = indexmap::IndexMap::new();
                    rows.iter()
                        .step_by(rows.len().div_ceil(MAP_CELLS).max(1))
                        .for_each(|row| by_bound.entry(&row.bound).or_default().push(row.clone()));
                    series = vec![Series::new(String::new(), points(rows), Look::Line, 6)];
                    series.extend(by_bound.iter().enumerate().map(|(colour, (bound, rows))| {
                        Series::new(format!("bound by {bound}"), points(rows), Look::Marks, colour)
                    }));
                }
                vec![
                    Chart {
                        title: self.title(),
                        x: axis(key),
                        y: Axis::new("predicted time", "s"),
                        series,
                        band: None,
                    }
                    .into(),
                ]
            }
            &[x, y, ref held @ ..] => {
                let map = |(machine, rows): (&str, &Vec<Row>)| {
                    let height = self.sweeps[0].grid.shape()[y];
                    let height = height.div_ceil(height.div_ceil(MAP_CELLS));
                    let held: String = held
                        .iter()
                        .map(|key| format!(", {} = {}", axis(*key).name, shown(rows[0].values[*key], self.units[*key])))
                        .collect();
                    Plot::from(HeatMap {
                        title: format!("{} on {machine}{held}", heading_without(&self.sweeps[0])),
                        x: (axis(x), rows.iter().step_by(height).map(|row| row.values[x]).collect()),
                        y: (axis(y), rows.iter().take(height).map(|row| row.values[y]).collect()),
                        times: rows.iter().map(|row| row.seconds.0).collect(),
                    })
                };
                self.machines().zip(&self.samples).map(map).collect()
            }
        }
    }

    /// The sampled rows, for a page or a plot.
    pub fn answer(&self) -> Answer {
        let rows = || {
            self.machines().zip(&self.samples).flat_map(|(machine, rows)| rows.iter().map(move |row| (machine, row)))
        };
        let mut table = Table::new(
            ["Machine".to_owned()]
                .into_iter()
                .chain(self.keys().map(|key| format!(">{key}")))
                .chain([">Time", "Bound by"].map(str::to_owned)),
        );
        for (machine, row) in rows().step_by(rows().count().div_ceil(MOST_PAGE_ROWS).max(1)) {
            let values = row.values.iter().zip(&self.units).map(|(value, unit)| shown(*value, unit));
            table.push(
                [machine.to_owned()].into_iter().chain(values).chain([row.seconds.to_string(), row.bound.clone()]),
            );
        }
        let times = || rows().map(|(_, row)| row.seconds);
        let span = times().reduce(|a, b| a.min(b)).zip(times().reduce(|a, b| a.max(b)));
        Answer {
            title: self.title(),
            findings: span
                .map(|(least, most)| format!("The points drawn take from {least} to {most}."))
                .into_iter()
                .chain(self.cliffs())
                .collect(),
            tables: vec![table],
            plots: self.plots(),
            assumptions: all_assumptions(self.sweeps.iter().map(|sweep| &sweep.last)),
            ..Answer::default()
        }
    }
}
