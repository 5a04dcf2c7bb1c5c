//! One HTML page that holds a whole result and needs no network.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::plot::Plot;
use super::prediction::{by_time, name, resources, share, title};
use super::{Answer, roofline};
use crate::error::Result;
use crate::machine::Machine;
use crate::predict::{Prediction, RegionTime};
use crate::units::Seconds;

/// What every page says made it.
pub const GENERATOR: &str = r#"<meta name="generator" content="tremula">"#;
const MOST_REGIONS: usize = 40;
const OPEN_REGIONS: usize = 3;
/// A longer excerpt shows only the lines near its loops.
const LONGEST_EXCERPT: usize = 40;
const LINES_AFTER_A_LOOP: usize = 5;
/// More assumptions than this are folded away.
const OPEN_ASSUMPTIONS: usize = 10;

/// An answer with the prediction behind it, and the way to repeat it.
pub struct Page<'a> {
    /// What comes first.
    pub answer: &'a Answer,
    /// The prediction that is shown in the source and on the roofline of the first machine.
    pub prediction: &'a Prediction,
    /// The machines.
    pub machines: &'a [&'a Machine],
    /// The text of a source file, by the name that the prediction gives it.
    pub source: &'a dyn Fn(&str) -> Option<String>,
    /// The compiler with its flags.
    pub compiler: String,
    /// The command that made it.
    pub command: String,
}

fn figure(plot: &Plot) -> Result<Markup> {
    Ok(html! { figure { (PreEscaped(plot.svg()?)) } })
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|letter| letter.is_whitespace()).map(|letter| if letter == '\t' { 4 } else { 1 }).sum()
}

/// The numbers of the lines of `region` that are shown: up to where the indentation closes its last loop.
fn excerpt(region: &RegionTime, lines: &[&str]) -> Vec<usize> {
    let mut marked: Vec<usize> = region
        .loops
        .iter()
        .filter(|nest| nest.file == region.file)
        .map(|nest| nest.line as usize)
        .chain([region.line as usize])
        .collect();
    marked.retain(|line| (1..=lines.len()).contains(line));
    let is_code = |number: &usize| lines[number - 1].trim_start().starts_with(|first: char| !"#!{".contains(first));
    let extent = |start: usize| {
        let head = (start..=lines.len()).find(is_code).unwrap_or(start);
        let closing = (head + 1..=lines.len())
            .filter(is_code)
            .find(|number| indent(lines[number - 1]) <= indent(lines[head - 1]));
        let is_closer = |number: usize| {
            ["}", "end"].iter().any(|word| lines[number - 1].trim_start().to_lowercase().starts_with(word))
                && indent(lines[number - 1]) == indent(lines[head - 1])
        };
        let end = closing.map_or(lines.len(), |number| {
            if is_closer(number) { number } else { (head..number).rfind(is_code).unwrap_or(head) }
        });
        start..=if end - start < LONGEST_EXCERPT { end } else { (start + LINES_AFTER_A_LOOP).min(end) }
    };
    let shown: std::collections::BTreeSet<usize> = marked.into_iter().flat_map(extent).collect();
    shown.into_iter().collect()
}

fn annotated(region: &RegionTime, text: &str, total: Seconds) -> Markup {
    let lines: Vec<&str> = text.lines().collect();
    let numbers = excerpt(region, &lines);
    let spaces = |number: &usize| {
        lines[number - 1].find(|letter: char| letter != ' ').filter(|_| !lines[number - 1].starts_with('#'))
    };
    let margin = " ".repeat(numbers.iter().filter_map(spaces).min().unwrap_or(0));
    let nest = |number: usize| {
        region.loops.iter().find(|nest| {
            nest.file == region.file && nest.line as usize == number && nest.seconds > region.seconds * 1e-3
        })
    };
    html! {
        div.scroll { table.source {
            @for (place, number) in numbers.iter().enumerate() {
                @if place > 0 && numbers[place - 1] + 1 < *number { tr { td.line { "⋮" } td {} } }
                tr.hot[nest(*number).is_some()] { td.line { (number) } td { code { (lines[number - 1].strip_prefix(&margin).unwrap_or(lines[number - 1])) } } }
                @if let Some(nest) = nest(*number) {
                    tr.hot { td {} td.note { span {
                        b { (nest.seconds) " (" (share(nest.seconds, total)) "), bound by " (nest.bound) }
                        @for note in &nest.notes { "; " (note) }
                    } } }
                }
            }
        } }
    }
}

impl Page<'_> {
    fn regions(&self) -> Markup {
        let (total, regions) = (self.prediction.seconds, by_time(self.prediction));
        html! {
            @for (place, region) in regions.iter().take(MOST_REGIONS).enumerate() {
                details open[place < OPEN_REGIONS] {
                    summary { (place + 1) ". " b { (name(region)) } " " (region.seconds) " (" (share(region.seconds, total)) "), bound by " (region.bound) }
                    @if let Some(text) = (self.source)(&region.file) { (annotated(region, &text, total)) }
                    (resources(region).to_html())
                }
            }
            @if regions.len() > MOST_REGIONS { p { (regions.len() - MOST_REGIONS) " shorter regions are left out." } }
        }
    }

    fn repetition(&self) -> Markup {
        html! {
            pre { (self.command) }
            p { "tremula " (env!("CARGO_PKG_VERSION")) "; " (self.compiler) }
            @for machine in self.machines {
                @match machine {
                    Machine::Hardware(hardware) => details { summary { "Machine " b { (hardware.name) } " " (hardware.description) } pre { (hardware.to_yaml()) } },
                    Machine::Aspen(_) => p { "Aspen machine " b { (machine.name()) } },
                }
            }
        }
    }

    /// The page.
    pub fn html(&self) -> Result<String> {
        let answer = self.answer;
        let figures: Vec<Markup> = answer.plots.iter().map(figure).collect::<Result<_>>()?;
        let roofline = self.machines.first().and_then(|machine| roofline::chart(machine, Some(self.prediction)).ok());
        let assumptions = html! { ul { @for assumption in &answer.assumptions { li { (assumption) } } } };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    (PreEscaped(GENERATOR))
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (answer.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (answer.title) }
                    @for (place, finding) in answer.findings.iter().enumerate() { p.answer[place == 0] { (finding) } }
                    div.figures { @for figure in &figures { (figure) } }
                    @for table in &answer.tables { (table.to_html()) }
                    h2 { "Where the time goes" }
                    @if title(self.prediction) != answer.title { p { "For " (title(self.prediction)) ": " (self.prediction.seconds) "." } }
                    (self.regions())
                    @if let Some(roofline) = &roofline {
                        h2 { "Roofline" }
                        p { "A region has a mark for each level of memory that serves it, in the colour of that level's roof. The longest regions carry their numbers from above." }
                        div.figures { (figure(roofline)?) }
                    }
                    h2 { "Assumptions" }
                    @match answer.assumptions.len() {
                        0 => p { "None beyond the machine's figures." },
                        1..=OPEN_ASSUMPTIONS => (assumptions),
                        many => details { summary { (many) " assumptions" } (assumptions) },
                    }
                    h2 { "To repeat it" }
                    (self.repetition())
                }
            }
        };
        Ok(page.into_string())
    }
}
