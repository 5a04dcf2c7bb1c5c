//! Compares the results that two runs have recorded.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::error::{Error, Result};

/// How far a result may be from the sequential program's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// The relative margin. By default 1e-6 in double and 1e-3 in single precision, widened for long sums.
    pub margin: Option<f64>,
    /// Values smaller in size than this are not compared.
    pub smallest: f64,
    /// Whether a NaN passes where the sequential program has one too.
    pub allows_nan: bool,
}

const DOUBLE_MARGIN: f64 = 1e-6;
const SINGLE_MARGIN: f64 = 1e-3;
/// No sum is excused an error of more than this, however long it is.
const WIDEST_MARGIN: f64 = 0.25;

#[derive(Default)]
pub(super) struct Comparison {
    pub values: usize,
    pub mismatch: Option<String>,
}

/// The values of one array at one moment.
#[derive(PartialEq)]
struct Record {
    region: usize,
    /// Elements between values.
    step: usize,
    /// The size of a number in bytes, negated for an integer; 0 for scratch data, which is not compared.
    kind: i32,
    name: String,
    values: Vec<f64>,
    /// Which of them its region left as they were, if that is known.
    is_untouched: Vec<bool>,
}

/// The records that one run made after its regions.
struct Results {
    file: BufReader<File>,
    /// What arrays held before the region that is being read, by their names.
    before: HashMap<String, VecDeque<Vec<f64>>>,
}

impl Iterator for Results {
    type Item = Record;
    fn next(&mut self) -> Option<Record> {
        let mut is_new_region = true;
        loop {
            let mut record = next_record(&mut self.file)?;
            let Some(name) = record.name.strip_prefix('<') else {
                let before = self.before.get_mut(&record.name).and_then(VecDeque::pop_front).unwrap_or_default();
                record.is_untouched =
                    before.iter().zip(&record.values).map(|(old, new)| old.to_bits() == new.to_bits()).collect();
                return Some(record);
            };
            std::mem::take(&mut is_new_region).then(|| self.before.clear());
            self.before.entry(name.to_owned()).or_default().push_back(record.values);
        }
    }
}

fn next_record(file: &mut BufReader<File>) -> Option<Record> {
    let mut header = String::new();
    file.read_line(&mut header).ok()?;
    let [region, count, step, kind, name] = header.trim_end().splitn(5, ' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let mut bytes = vec![0; count.parse::<usize>().ok()? * 8];
    file.read_exact(&mut bytes).ok()?;
    let values = bytes.as_chunks().0.iter().map(|chunk| f64::from_ne_bytes(*chunk)).collect();
    Some(Record {
        region: region.parse().ok()?,
        step: step.parse().ok()?,
        kind: kind.parse().ok()?,
        name: name.to_owned(),
        values,
        is_untouched: Vec::new(),
    })
}

/// `operations` is how many flops the program does, which bounds the length of its sums.
pub(super) fn compare(
    folder: &Path,
    regions: &[super::RegionPoint],
    tolerance: &Tolerance,
    operations: f64,
) -> Result<Comparison> {
    let open = |path: &Path| File::open(path).map(BufReader::new).map_err(|cause| Error::io("read", path, cause));
    let [mut expected, mut actual] = [open(&folder.join("sequential.values"))?, open(&folder.join("parallel.values"))?]
        .map(|file| Results { file, before: HashMap::new() });
    let mut values = 0;
    loop {
        let mismatch = match (expected.next(), actual.next()) {
            (None, None) => return Ok(Comparison { values, mismatch: None }),
            (Some(_), Some(Record { kind: 0, .. })) => None,
            (Some(wanted), Some(found)) if wanted.name == found.name && wanted.values.len() == found.values.len() => {
                values += wanted.values.iter().filter(|value| !value.is_nan()).count();
                let place = wanted
                    .region
                    .checked_sub(1)
                    .and_then(|region| regions.get(region))
                    .map_or("after the call".to_owned(), |region| {
                        format!("after the region at {}:{}", region.file, region.line)
                    });
                first_difference(&wanted, &found, tolerance, operations)
                    .map(|difference| format!("{place}, {difference}"))
            }
            _ => Some("the parallel program runs its regions a different number of times".to_owned()),
        };
        if mismatch.is_some() {
            return Ok(Comparison { values, mismatch });
        }
    }
}

fn first_difference(wanted: &Record, found: &Record, tolerance: &Tolerance, operations: f64) -> Option<String> {
    let count = wanted.values.len() as f64;
    // Each addition of a sum can lose half a unit in the last place, and a reordered sum loses others.
    let rounding = |epsilon: f64, least: f64| {
        (operations / (count * wanted.step as f64) * epsilon / 4.0).clamp(least, WIDEST_MARGIN)
    };
    let margin = match wanted.kind {
        ..0 => 0.0,
        4 => tolerance.margin.unwrap_or(rounding(f32::EPSILON.into(), SINGLE_MARGIN)),
        _ => tolerance.margin.unwrap_or(rounding(f64::EPSILON, DOUBLE_MARGIN)),
    };
    // What neither run has written may never have been set.
    let is_written = |place: &usize| [wanted, found].iter().any(|run| run.is_untouched.get(*place) != Some(&true));
    let set = || (0..wanted.values.len()).filter(is_written);
    // An element that nearly cancels is judged by the size of the others.
    let typical = set().map(|place| wanted.values[place].abs() / count).filter(|size| size.is_finite()).sum::<f64>();
    let agrees = |a: f64, b: f64| {
        a == b
            || (a.is_nan() && b.is_nan() && tolerance.allows_nan)
            || a.abs().max(b.abs()) < tolerance.smallest && !(a + b).is_nan()
            || (a - b).abs() <= margin * a.abs().max(typical) && a.is_finite()
    };
    let place = set().find(|place| !agrees(wanted.values[*place], found.values[*place]))?;
    let element = if wanted.values.len() > 1 { format!("element {} of ", place * wanted.step) } else { String::new() };
    let name = if wanted.name.contains(' ') { wanted.name.clone() } else { format!("`{}`", wanted.name) };
    if wanted.values[place].is_nan() && found.values[place].is_nan() {
        return Some(format!(
            "{element}{name} is NaN, as in the sequential program, so it shows nothing (see --allow-nan)"
        ));
    }
    Some(format!(
        "{element}{name} is {:?}, and the sequential program has {:?}",
        found.values[place], wanted.values[place]
    ))
}
