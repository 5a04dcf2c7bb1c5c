//! Tables, as aligned text or as CSV.

use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Padding, Style};

/// Rows under a header.
#[derive(Clone, Debug, Default)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

/// A spreadsheet would run text that starts like a formula.
pub(crate) fn inert(cell: &str) -> String {
    let is_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

impl Table {
    /// A heading that starts with `>` marks a column of numbers, which is aligned to the right.
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = impl Into<String>>) {
        self.rows.push(row.into_iter().map(Into::into).collect());
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn headings(&self) -> Vec<String> {
        self.header.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect()
    }

    /// Indented columns; an empty header is left out, and so is an empty table.
    pub fn to_text(&self) -> String {
        let headings = Some(self.headings())
            .filter(|headings| headings.iter().any(|heading| !heading.is_empty()) && !self.is_empty());
        let printable = |row: Vec<String>| row.into_iter().map(|cell| cell.replace(char::is_control, " "));
        let mut table =
            Builder::from_iter(headings.into_iter().chain(self.rows.iter().cloned()).map(printable)).build();
        table.with(Style::empty()).with(Padding::new(2, 0, 0, 0));
        for (column, _) in self.header.iter().enumerate().filter(|(_, heading)| heading.starts_with('>')) {
            table.modify(Columns::one(column), Alignment::right());
        }
        table.to_string().lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    /// It as a Markdown table.
    pub fn to_markdown(&self) -> String {
        let rows = [self.headings()].into_iter().chain(self.rows.iter().cloned());
        format!("{}\n", Builder::from_iter(rows).build().with(Style::markdown()))
    }

    /// It as an HTML table.
    pub(super) fn to_html(&self) -> maud::Markup {
        let is_number = |column: usize| self.header.get(column).is_some_and(|heading| heading.starts_with('>'));
        maud::html! {
            @if !self.is_empty() {
                div.scroll { table {
                    @if self.header.iter().any(|heading| heading.len() > 1) {
                        tr { @for (column, heading) in self.headings().iter().enumerate() { th.number[is_number(column)] { (heading) } } }
                    }
                    @for row in &self.rows {
                        tr { @for (column, cell) in row.iter().enumerate() { td.number[is_number(column)] { (cell) } } }
                    }
                } }
            }
        }
    }

    /// The header and the rows as CSV.
    pub fn to_csv(&self) -> String {
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        for row in [&self.headings()].into_iter().chain(&self.rows) {
            let _ = writer.write_record(row.iter().map(|cell| inert(cell)));
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}
