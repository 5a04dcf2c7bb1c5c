//! Views of predictions beside measurements.

use std::path::Path;

use serde_json::{Value, json};

use super::agreement::{self, percent, quantile};
use super::plot::{Axis, Chart, Look, Plot, Series};
use super::{Answer, Table, assumption_list, heading};
use crate::error::Result;
use crate::units::Seconds;
use crate::verify::{Point, error};

/// Timings whose median lies this far above their least were taken on a busy machine.
const NOISY_SPREAD: f64 = 0.15;

/// The points of one run of `verify`, with what is needed to repeat it.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    /// The model's name.
    pub model: String,
    /// The machine's name.
    pub machine: String,
    /// The compiler and its flags.
    pub compiler: String,
    /// In the order measured.
    pub points: Vec<Point>,
}

impl Verification {
    fn keys(&self) -> Vec<&String> {
        self.points.iter().take(1).flat_map(|point| point.measurement.varied.keys()).collect()
    }

    fn title(&self) -> String {
        let Some(first) = self.points.first() else { return self.model.clone() };
        let fixed: Vec<_> = first
            .measurement
            .parameters
            .iter()
            .filter(|parameter| {
                self.points.iter().all(|point| point.measurement.parameters.contains(parameter))
                    && !first.measurement.varied.contains_key(&parameter.name)
            })
            .cloned()
            .collect();
        format!(
            "{} on {}, {} thread{}",
            heading(&self.model, &fixed, &first.assumptions),
            self.machine,
            first.measurement.threads,
            if first.measurement.threads == 1 { "" } else { "s" }
        )
    }

    fn rows(&self) -> Table {
        let keys = self.keys();
        let first_column = keys.iter().map(|key| format!(">{key}")).chain(keys.is_empty().then(String::new));
        let mut table = Table::new(
            first_column
                .chain([">Predicted", ">Measured", ">Spread", ">Error", "Bound by", "Results"].map(str::to_owned)),
        );
        for point in &self.points {
            let results = if !point.measurement.results_match {
                "DIFFER"
            } else if point.measurement.values_compared == 0 {
                "not compared"
            } else {
                "match"
            };
            let values = point
                .measurement
                .varied
                .values()
                .map(f64::to_string)
                .chain(keys.is_empty().then(|| "total".to_owned()));
            let times = [
                point.predicted_seconds.to_string(),
                point.measurement.measured_seconds.to_string(),
                format!("{:.1}%", 100.0 * point.measurement.spread),
                percent(point.error),
            ];
            table.push(values.chain(times).chain([point.bound.clone(), results.to_owned()]));
            for region in point.measurement.regions.iter().filter(|_| {
                keys.is_empty()
                    && (point.measurement.regions.len() > 1
                        || point.measurement.regions[0].predicted_seconds < point.predicted_seconds * 0.99)
            }) {
                let (predicted, measured) = (region.predicted_seconds, region.measured_seconds);
                table.push([
                    format!("  {}:{}", region.file, region.line),
                    predicted.to_string(),
                    measured.to_string(),
                    String::new(),
                    if measured.0 > 0.0 { percent(error(predicted, measured)) } else { "did not run".to_owned() },
                    region.bound.clone(),
                    String::new(),
                ]);
            }
        }
        table
    }

    /// What the rows come to, a sentence to a line.
    fn findings(&self) -> String {
        let mut text = String::new();
        let errors = || self.points.iter().map(|point| point.error);
        if self.points.len() > 1 {
            text += &format!(
                "\nError is {:.1}% at the median and {:.1}% at worst.\n",
                100.0 * quantile(errors(), 0.5),
                100.0 * quantile(errors(), 1.0)
            );
        }
        if self.points.iter().all(|point| point.measurement.values_compared == 0) {
            text += "No results were compared: no region is parallel, or none names the arrays that it writes.\n";
        }
        if quantile(self.points.iter().map(|point| point.measurement.spread), 0.5) > NOISY_SPREAD {
            text += "The timings vary a lot; the machine may be busy with other work.\n";
        }
        text.extend(
            self.points
                .iter()
                .find_map(|point| point.measurement.mismatch.as_ref())
                .map(|mismatch| format!("\nResults differ: {mismatch}.\n")),
        );
        if let Some(point) = self.points.last() {
            let measured = point.measurement.measured_transfer_seconds.filter(|seconds| seconds.0 > 0.0);
            text.extend(measured.map(|seconds| {
                format!("Transfers took {seconds}, and are predicted to take {}.\n", point.prediction.transfer_seconds)
            }));
            text += &super::prediction::transfer_faults(&point.transfer_faults);
        }
        text
    }

    fn assumptions(&self) -> &[crate::error::Assumption] {
        self.points.last().map_or(&[], |point| &point.assumptions)
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        format!("{}\n{}{}{}", self.title(), self.rows().to_text(), self.findings(), assumption_list(self.assumptions()))
    }

    /// For a page.
    pub fn answer(&self) -> Answer {
        let only = self.points.first().filter(|_| self.points.len() == 1).map(|point| {
            format!(
                "Predicted {}, measured {}: {}.",
                point.predicted_seconds,
                point.measurement.measured_seconds,
                percent(point.error)
            )
        });
        Answer {
            title: self.title(),
            findings: only
                .into_iter()
                .chain(self.findings().lines().filter(|line| !line.is_empty()).map(str::to_owned))
                .collect(),
            tables: vec![self.rows()],
            plots: vec![self.agreement_chart(), self.time_chart().into()],
            assumptions: self.assumptions().to_vec(),
            ..Answer::default()
        }
    }

    /// For a program.
    pub fn json(&self) -> Value {
        json!({ "format": 1, "model": self.model, "machine": self.machine, "compiler": self.compiler, "points": self.points })
    }

    /// A row for each point.
    pub fn table(&self) -> Table {
        let mut table = Table::new(self.keys().into_iter().map(String::as_str).chain([
            "predicted_seconds",
            "measured_seconds",
            "spread",
            "error",
            "bound",
            "results_match",
        ]));
        for point in &self.points {
            let numbers = point.measurement.varied.values().copied().chain([
                point.predicted_seconds.0,
                point.measurement.measured_seconds.0,
                point.measurement.spread,
                point.error,
            ]);
            table.push(
                numbers
                    .map(|number| number.to_string())
                    .chain([point.bound.clone(), point.measurement.results_match.to_string()]),
            );
        }
        table
    }

    /// Time against the first varied key, with a pair of series for each combination of the others.
    fn time_chart(&self) -> Chart {
        let first = self.points.first();
        let size = first.and_then(|point| {
            point
                .measurement
                .parameters
                .iter()
                .filter_map(|parameter| Some((&parameter.name, parameter.value?)))
                .max_by(|a, b| a.1.total_cmp(&b.1))
        });
        let mut groups: indexmap::IndexMap<String, Vec<&Point>> = indexmap::IndexMap::new();
        for point in &self.points {
            groups
                .entry(
                    point.measurement.varied.iter().skip(1).map(|(key, value)| format!(", {key} = {value}")).collect(),
                )
                .or_default()
                .push(point);
        }
        let series = groups.iter().enumerate().flat_map(|(group, (suffix, points))| {
            let along = |time: fn(&Point) -> Seconds| {
                points
                    .iter()
                    .map(|point| {
                        (
                            point
                                .measurement
                                .varied
                                .values()
                                .next()
                                .copied()
                                .or(size.map(|(_, value)| value))
                                .unwrap_or(1.0),
                            time(point).0,
                        )
                    })
                    .collect()
            };
            let colours = if groups.len() == 1 { (0, 1) } else { (group, group) };
            [
                Series::new(
                    format!("predicted{suffix}"),
                    along(|point| point.predicted_seconds),
                    Look::Line,
                    colours.0,
                ),
                Series::new(
                    format!("measured{suffix}"),
                    along(|point| point.measurement.measured_seconds),
                    Look::Marks,
                    colours.1,
                ),
            ]
        });
        let key = self.keys().first().copied().or(size.map(|(name, _)| name)).map_or("size", String::as_str).to_owned();
        Chart {
            title: self.title(),
            x: Axis::new(&key, ""),
            y: Axis::new("time", "s"),
            series: series.collect(),
            band: None,
        }
    }

    fn agreement_chart(&self) -> Plot {
        let totals = self.points.iter().map(|point| (point.measurement.measured_seconds.0, point.predicted_seconds.0));
        let regions = self
            .points
            .iter()
            .filter(|point| point.measurement.regions.len() > 1)
            .flat_map(|point| &point.measurement.regions)
            .map(|region| (region.measured_seconds.0, region.predicted_seconds.0));
        agreement::plot(
            self.title(),
            ["measured time", "predicted time"],
            "s",
            vec![("whole", totals.collect()), ("one region", regions.collect())],
        )
    }

    /// Writes the data and the plots into `folder`.
    pub fn write_files(&self, folder: &Path) -> Result<()> {
        crate::files::write(&folder.join(crate::verify::MEASUREMENTS), format!("{:#}\n", self.json()))?;
        crate::files::write(&folder.join("measurements.csv"), self.table().to_csv())?;
        Plot::from(self.time_chart()).save(folder, "time-against-size")?;
        self.agreement_chart().save(folder, "predicted-against-measured")
    }
}
