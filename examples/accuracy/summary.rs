//! One report: its cases, their errors, and the files that show them.

use std::collections::BTreeSet;

use tremula::error::Result;
use tremula::files;
use tremula::report::Table;
use tremula::report::agreement::{self, percent, quantile};
use tremula::units::{Seconds, with_prefix};

const WORST_LISTED: usize = 12;

#[derive(Default)]
pub struct Case {
    pub kernel: String,
    /// The size, the threads, the machine or the cache.
    pub setting: String,
    /// The cases of one group are summed up together.
    pub group: &'static str,
    /// A group's cases with the same part are also summed up by themselves.
    pub part: Option<&'static str>,
    pub predicted: f64,
    pub measured: f64,
    pub is_within_interval: Option<bool>,
    pub bound: String,
}

pub const HELD_OUT: &str = "kept aside";
pub const TUNED: &str = "used in tuning";

impl Case {
    pub fn error(&self) -> f64 {
        tremula::verify::error(Seconds(self.predicted), Seconds(self.measured))
    }
}

pub struct Summary {
    pub title: String,
    /// How the cases were measured.
    pub method: String,
    pub axes: [&'static str; 2],
    pub unit: &'static str,
    /// The one that matters most comes first.
    pub groups: [&'static str; 2],
    pub cases: Vec<Case>,
}

impl Summary {
    pub fn of(&self, group: &str) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(move |case| case.group == group)
    }

    /// The size of the error that `share` of a group's cases stay within.
    #[cfg(test)]
    pub fn error(&self, group: &str, share: f64) -> f64 {
        quantile(self.of(group).map(Case::error), share)
    }

    fn totals(&self) -> Table {
        let mut table =
            Table::new(["Cases", "Number", "Median error", "90th percentile", "Worst", "Within the interval"]);
        let parts: BTreeSet<Option<&str>> = self.cases.iter().map(|case| case.part).chain([None]).collect();
        for (group, part) in self.groups.into_iter().flat_map(|group| parts.iter().map(move |part| (group, *part))) {
            let cases = || self.of(group).filter(|case| part.is_none() || case.part == part);
            let held: Vec<bool> = cases().filter_map(|case| case.is_within_interval).collect();
            let share = |share: f64| format!("{:.1}%", 100.0 * share);
            let within =
                (!held.is_empty()).then(|| share(held.iter().filter(|held| **held).count() as f64 / held.len() as f64));
            let errors = [0.5, 0.9, 1.0].map(|rank| share(quantile(cases().map(Case::error), rank)));
            let name = part.map_or(group.to_owned(), |part| format!("{group}, {part}"));
            table.push(
                [name, cases().count().to_string()].into_iter().chain(errors).chain([within.unwrap_or_default()]),
            );
        }
        table
    }

    /// Writes the page, the table of all cases and the plot into the folder `name` of `reports/`.
    pub fn write(&self, name: &str) -> Result<()> {
        let folder = crate::in_checkout("reports").join(name);
        let mut all = Table::new(["kernel", "setting", "group", "predicted", "measured", "error", "bound"]);
        for case in &self.cases {
            let numbers =
                [format!("{:.4e}", case.predicted), format!("{:.4e}", case.measured), format!("{:.4}", case.error())];
            all.push(
                [case.kernel.clone(), case.setting.clone(), case.group.to_owned()]
                    .into_iter()
                    .chain(numbers)
                    .chain([case.bound.clone()]),
            );
        }
        let mut by_error: Vec<&Case> = self.cases.iter().collect();
        by_error.sort_by(|a, b| b.error().abs().total_cmp(&a.error().abs()));
        let mut worst = Table::new(["Kernel", "Setting", "Cases", "Predicted", "Measured", "Error"]);
        for case in by_error.into_iter().take(WORST_LISTED) {
            worst.push([
                case.kernel.clone(),
                case.setting.clone(),
                case.group.to_owned(),
                with_prefix(case.predicted, self.unit),
                with_prefix(case.measured, self.unit),
                percent(case.error()),
            ]);
        }
        let groups =
            self.groups.map(|group| (group, self.of(group).map(|case| (case.measured, case.predicted)).collect()));
        agreement::plot(self.title.clone(), self.axes, self.unit, groups.into())
            .write(&folder.join("agreement.svg"))?;
        files::write(&folder.join("cases.csv"), all.to_csv())?;
        let page = format!(
            "# {}\n\n{}\n\nError is the greater of the two figures over the lesser, less 1. [cases.csv](cases.csv) has every case.\n\n{}\n![{} against {}](agreement.svg)\n\n## The worst cases\n\n{}",
            self.title,
            self.method,
            self.totals().to_markdown(),
            self.axes[1],
            self.axes[0],
            worst.to_markdown()
        );
        println!("{}\n{}", self.title, self.totals().to_text());
        files::write(&folder.join("README.md"), page)
    }
}
