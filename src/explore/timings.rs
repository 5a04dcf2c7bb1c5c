//! Reads a CSV of timings, as a script or a spreadsheet saves it.

use std::path::Path;

use crate::error::{Error, Location, Result};
use crate::units::Seconds;

/// What the column of times may be called, in order of preference.
const TIME_HEADINGS: [&str; 6] = ["measured_seconds", "seconds", "time", "runtime", "measured", "elapsed"];
/// The separators that spreadsheets use, which the heading tells apart.
const SEPARATORS: [char; 3] = ['\t', ';', ','];

/// A table with a column of times.
pub struct Timings {
    /// The heading of each column, without its unit.
    pub headings: Vec<String>,
    units: Vec<String>,
    rows: Vec<(Location, csv::StringRecord)>,
    has_decimal_commas: bool,
    time_column: usize,
}

/// Whether `text` could be a whole number with `mark` between its thousands.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.split(mark);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_lead = |group: &str| (1..=3).contains(&group.len()) && is_digits(group) && !group.starts_with('0');
    text.contains(mark)
        && groups.next().is_some_and(is_lead)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

fn name_and_unit(heading: &str) -> (String, String) {
    let (name, unit) = heading
        .split_once(['(', '['])
        .or(heading.rsplit_once('_').filter(|(name, unit)| TIME_HEADINGS.contains(name) && unit.len() <= 2))
        .unwrap_or((heading, ""));
    (name.trim().to_owned(), unit.trim_end_matches([')', ']']).trim().to_owned())
}

fn is_time_heading(cell: &str) -> bool {
    TIME_HEADINGS.contains(&name_and_unit(cell.trim().trim_matches('"')).0.to_lowercase().as_str())
}

impl Timings {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let (text, file) = (crate::files::read_text(path)?, Location::of_file(path));
        // Excel names the separator in a line of its own, which leaves the lines where they are once it is blank.
        let text = text.strip_prefix("sep=").and_then(|rest| rest.get(1..)).unwrap_or(&text);
        let names_times = |line: &&str| !line.starts_with('#') && line.split(SEPARATORS).any(is_time_heading);
        let first = text.lines().find(names_times).unwrap_or_default();
        let separator = SEPARATORS.into_iter().find(|mark| first.contains(*mark)).unwrap_or(',');
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(separator as u8).has_headers(false).flexible(true).comment(Some(b'#')).trim(csv::Trim::All);
        let mut rows = Vec::new();
        for record in reader.from_reader(text.as_bytes()).into_records() {
            let record = record.map_err(|cause| Error::new(cause.to_string()).at(&file))?;
            let (line, start) =
                record.position().map_or((0, 0), |position| (position.line() as u32, position.byte() as usize));
            let at = Location {
                line: line + text[start..].bytes().take_while(|byte| *byte == b'\n').count() as u32,
                ..file.clone()
            };
            rows.extend(record.iter().any(|cell| !cell.is_empty()).then_some((at, record)));
        }
        // A title may stand above the heading.
        rows.drain(..rows.iter().position(|(_, row)| row.iter().any(is_time_heading)).unwrap_or(0));
        if rows.len() < 2 {
            return Err(Error::new("there are no timings here")
                .at(&file)
                .help("write a heading, such as `n,seconds`, and a row for each run"));
        }
        let (at, heading) = rows.remove(0);
        let (headings, units): (Vec<String>, Vec<String>) = heading.iter().map(name_and_unit).unzip();
        let time_column = TIME_HEADINGS
            .iter()
            .find_map(|name| headings.iter().position(|heading| heading.eq_ignore_ascii_case(name)));
        let time_column = time_column.ok_or_else(|| {
            Error::new("no column holds the times")
                .at(&at)
                .help("call it `seconds`, or give its unit as in `time (ms)`")
        })?;
        if let Some((at, _)) = rows.iter().find(|(_, row)| row.iter().skip(headings.len()).any(|cell| !cell.is_empty()))
        {
            return Err(Error::new("this row has more cells than the heading")
                .at(at)
                .help("quote a number that holds a comma"));
        }
        let cells = || rows.iter().flat_map(|(_, row)| row);
        let is_decimal = |cell: &str| {
            cell.contains(',')
                && !is_grouped(cell.split('.').next().unwrap_or(cell), ',')
                && cell.starts_with(|first: char| first.is_ascii_digit())
        };
        let has_decimal_commas = cells().any(is_decimal);
        let is_unclear = |(_, row): &&(Location, csv::StringRecord)| {
            row.get(time_column).is_some_and(|cell| is_grouped(cell, ',') && cell.matches(',').count() == 1)
        };
        if let Some((at, _)) =
            rows.iter().find(is_unclear).filter(|_| !has_decimal_commas && !cells().any(|cell| cell.contains('.')))
        {
            return Err(Error::new("the comma in this time could mark decimals or thousands")
                .at(at)
                .help("write it with a decimal point, or without the comma"));
        }
        Ok(Self { headings, units, rows, has_decimal_commas, time_column })
    }

    /// The numbers of one column, in base units.
    pub fn column(&self, column: usize) -> Result<Vec<f64>> {
        let number = |(at, row): &(Location, csv::StringRecord)| {
            let cell = row.get(column).unwrap_or_default().replace([' ', '\u{a0}', '\u{202f}'], "");
            let plain = match self.has_decimal_commas {
                true if cell.contains(',') || is_grouped(&cell, '.') => cell.replace('.', "").replace(',', "."),
                _ => cell.replace(',', ""),
            };
            let unit = if plain.ends_with(char::is_alphabetic) {
                ""
            } else {
                self.units[column].trim_end_matches("econds").trim_end_matches("ec")
            };
            let value = if column == self.time_column {
                crate::units::parse(&format!("{plain}{unit}"), "s").ok().filter(|time| *time > 0.0)
            } else {
                crate::vary::amount(&format!("{plain}{unit}")).ok()
            };
            let wanted = if column == self.time_column { "a time above 0" } else { "a number" };
            value.ok_or_else(|| {
                Error::new(format!("`{cell}{unit}` under `{}` is not {wanted}", self.headings[column]))
                    .at(at)
                    .help("correct the cell, or remove the row")
            })
        };
        self.rows.iter().map(number).collect()
    }

    /// The times.
    pub fn times(&self) -> Result<Vec<Seconds>> {
        Ok(self.column(self.time_column)?.into_iter().map(Seconds).collect())
    }

    /// The columns beside that of the times.
    pub fn other_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.headings.len()).filter(|column| *column != self.time_column && !self.headings[*column].is_empty())
    }
}
