//! Runs a program once with counters, for the values of the parameters that data decides.

mod counters;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::counters::Counters;
use super::build::Harness;
use super::{Options, measure};
use crate::error::{Error, Location, Result};
use crate::extract::Extraction;
use crate::extract::skeleton::Probe;
use crate::files;
use crate::flow::{Application, Settings};
use crate::sym::{Number, Poly, Symbol};

/// The version of the file format.
const FORMAT: u32 = 1;

/// The values that one run gave to the parameters that depend on data. A stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The version of the file format.
    pub format: u32,
    /// The name of the model.
    pub model: String,
    /// The mean trips of each loop and the odds of each test. Those that the run never reached are absent.
    pub parameters: BTreeMap<String, f64>,
}

impl Profile {
    /// Reads a saved profile.
    pub fn read(path: &Path) -> Result<Self> {
        let fault = |line: usize, cause: String| {
            Error::new(format!("cannot read this profile: {cause}"))
                .at(&Location { line: line as u32, ..Location::of_file(path) })
                .help("make it with `tremula profile`")
        };
        let profile: Self =
            serde_json::from_str(&files::read_text(path)?).map_err(|cause| fault(cause.line(), cause.to_string()))?;
        if profile.format > FORMAT {
            Err(fault(0, format!("its format {} is newer than this release", profile.format)))
        } else {
            Ok(profile)
        }
    }

    /// Its values as parameters.
    pub fn settings(&self) -> Settings {
        self.parameters.iter().filter_map(|(name, value)| Some((name.clone(), Number::from_f64(*value)?))).collect()
    }
}

/// Builds and runs the whole program sequentially at `settings`. `tick` is called while it runs.
pub fn profile(extraction: &Extraction, settings: &Settings, options: &Options, tick: &dyn Fn()) -> Result<Profile> {
    let harness = Harness::new(extraction, &Application::new(extraction.model.clone())?, settings, false, options)?;

    if !harness.is_whole() {
        return Err(Error::new("a profile needs the program's own data")
            .at(&extraction.run.entry.at)
            .help("give a whole program, with its `main`, and leave out --entry"));
    }
    let counters =
        Counters::new(extraction.program, extraction.ratios.iter().flat_map(|(site, _)| [site.reached, site.taken]));
    harness.check_memory()?;
    harness.build_counting(counters.edits(), counters.count())?;
    let output = files::read_text(&measure::Run::counting().start(&harness, tick)?)?;
    let counts: Vec<f64> = output.lines().filter_map(|line| line.parse().ok()).collect();
    let count = |probe: &Probe| counters.runs(*probe, &counts);
    let mut values = BTreeMap::new();
    for (site, ratio) in extraction.ratios.iter().filter(|(site, _)| count(&site.reached) > 0.0) {
        solve(ratio, count(&site.taken) / count(&site.reached), &mut values);
    }
    let parameters = values.into_iter().map(|(name, value)| (name.to_string(), value)).collect();
    Ok(Profile { format: FORMAT, model: extraction.model.name.clone(), parameters })
}

/// Gives values to the parameters of `ratio` that have none, so that it equals `measured`. It is linear in each.
fn solve(ratio: &Poly, measured: f64, values: &mut BTreeMap<Symbol, f64>) {
    let open: Vec<Symbol> = ratio.symbols().into_iter().filter(|name| !values.contains_key(name)).collect();
    let Some((last, others)) = open.split_last() else { return };
    // Only the combination of the others was measured, so they are set to let the last one decide.
    for other in [1.0, 0.0] {
        let at = |own: f64| {
            ratio.approximate(&|name| values.get(name).copied().unwrap_or(if name == last { own } else { other }))
        };
        let (base, slope) = (at(0.0), at(1.0) - at(0.0));
        if slope != 0.0 {
            let highest = if last.starts_with("taken") { 1.0 } else { f64::INFINITY };
            values.extend(
                others
                    .iter()
                    .map(|name| (name.clone(), other))
                    .chain([(last.clone(), ((measured - base) / slope).clamp(0.0, highest))]),
            );
            return;
        }
    }
}
