//! Measuring elsewhere: a folder that needs only `make` and the compiler, and reading what it leaves.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::build::Harness;
use super::measure::{self, Times};
use super::{Measurement, Tolerance, compare};
use crate::error::{Error, Location, Result};
use crate::files;
use crate::translate::makefile_word;

const FORMAT: u64 = 1;
const MANIFEST: &str = "bundle.json";
/// The file of a report that holds its points.
pub const MEASUREMENTS: &str = "measurements.json";

/// One point of a bundle, which has the folder `point-N`.
#[derive(Serialize, Deserialize)]
struct Entry {
    /// With every timed region, in the order of the timers, and no times yet.
    #[serde(flatten)]
    point: Measurement,
    /// The flops of a run, if its results are compared.
    compared_flops: Option<f64>,
}

/// A bundle that is being written.
#[derive(Default)]
pub struct Bundle {
    entries: Vec<Entry>,
    rules: String,
}

impl Bundle {
    pub(super) fn add(&mut self, folder: &Path, harness: &Harness, point: Measurement, flops: f64) -> Result<()> {
        let name = format!("point-{}", self.entries.len() + 1);
        let line = |words: &[String]| {
            words.iter().map(|word| makefile_word(word)).collect::<Result<Vec<_>>>().map(|words| words.join(" "))
        };
        files::write(&folder.join(&name).join("input"), &harness.standard_input)?;
        let mut steps = Vec::new();
        for is_parallel in
            [false, true].into_iter().filter(|is_parallel| *is_parallel || harness.has_parallel_regions())
        {
            let recipe = harness.recipe(is_parallel)?;
            recipe.write(&folder.join(&name))?;
            for (compiler, arguments) in recipe.commands(Path::new(&name)) {
                steps.push(format!("$({}) {}", compiler.variable(), line(&arguments)?));
            }
        }
        for run in measure::runs(harness, point.threads) {
            let variables: String =
                run.environment(Path::new(&name)).into_iter().map(|(key, value)| format!("{key}={value} ")).collect();
            steps.push(format!(
                "ulimit -s hard; {variables}$(LAUNCHER) {name}/{} {} <{name}/input >/dev/null",
                run.program,
                line(&harness.arguments)?
            ));
        }
        self.rules += &format!(
            "\n{name}/done:\n{}\ttouch $@\n",
            steps.iter().map(|step| format!("\t{step}\n")).collect::<String>()
        );
        self.entries.push(Entry { point, compared_flops: harness.has_parallel_regions().then_some(flops) });
        Ok(())
    }

    /// Writes its Makefile and its list of points. `model` is the text of the Aspen model.
    pub fn finish(self, folder: &Path, model: &str) -> Result<()> {
        let goals: String = (1..=self.entries.len()).map(|number| format!(" point-{number}/done")).collect();
        let heading = "# Builds and measures each point, one at a time. Then give this folder to `tremula verify --results`.\n\
            # LAUNCHER may name a command that starts each run, such as srun.\nSHELL = bash\nFC = gfortran\nNVCC ?= nvcc\nLAUNCHER =\n.NOTPARALLEL:\n";
        files::write(&folder.join("Makefile"), format!("{heading}\nall:{goals}\n{}", self.rules))?;
        files::write(&folder.join("model.aspen"), model)?;
        files::write(
            &folder.join(MANIFEST),
            format!("{:#}\n", serde_json::json!({ "format": FORMAT, "points": self.entries })),
        )
    }
}

#[derive(Deserialize)]
struct Stored<T> {
    format: u64,
    points: Vec<T>,
}

fn points<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let at = |line: usize| Location { line: line as u32, ..Location::of_file(path) };
    let stored: Stored<T> = serde_json::from_str(&files::read_text(path)?).map_err(|cause| {
        Error::new(format!("cannot read these measurements: {cause}"))
            .at(&at(cause.line()))
            .help("give what `verify` wrote with --report, --json or --bundle")
    })?;
    if stored.format > FORMAT {
        return Err(Error::new(format!(
            "these measurements have format {}, which is newer than this release",
            stored.format
        ))
        .at(&at(0))
        .help("upgrade tremula"));
    }
    Ok(stored.points)
}

/// The measurements in a bundle that has been run, in a report, or in a file of `verify --json`.
pub fn read_measurements(path: &Path, tolerance: &Tolerance) -> Result<Vec<Measurement>> {
    if !path.join(MANIFEST).exists() {
        return points(&if path.is_dir() { path.join(MEASUREMENTS) } else { path.to_owned() });
    }
    let mut measured = Vec::new();
    for (number, Entry { point, compared_flops }) in (1..).zip(points(&path.join(MANIFEST))?) {
        let folder = path.join(format!("point-{number}"));
        if !folder.join("done").exists() {
            return Err(Error::new(format!("{} has not been run", folder.display()))
                .help("run `make` in the bundle on the machine to measure, and bring the folder back"));
        }
        let comparison =
            compared_flops.map(|flops| compare::compare(&folder, &point.regions, tolerance, flops)).transpose()?;
        measured.push(Times::read(&folder)?.fill(point, comparison.unwrap_or_default()));
    }
    Ok(measured)
}
