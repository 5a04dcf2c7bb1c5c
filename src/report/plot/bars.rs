//! Named rows of horizontal bars.

use plotters::prelude::DrawingBackend;
use plotters::style::text_anchor::HPos;

use super::Axis;
use super::canvas::{COLOURS, Canvas, Frame, LETTER, LINE_HEIGHT, PAGE};
use super::scale::{Scale, label};
use crate::error::Result;

const MOST_ROWS: usize = 14;
const LONGEST_NAME: usize = 42;
/// The height of one bar, and the gap between rows, in points.
const BAR: f64 = 16.0;
const GAP: f64 = 10.0;

pub(in crate::report) struct Bars {
    pub title: String,
    pub axis: Axis,
    /// What each bar of a row stands for, if a row has several.
    pub legend: Vec<String>,
    /// The first are drawn.
    pub rows: Vec<(String, Vec<f64>)>,
}

impl Bars {
    pub fn of_times(title: String, legend: Vec<String>, rows: Vec<(String, Vec<f64>)>) -> Self {
        Self { title, axis: Axis::new("predicted time", "s"), legend, rows }
    }

    fn drawn(&self) -> &[(String, Vec<f64>)] {
        &self.rows[..self.rows.len().min(MOST_ROWS)]
    }

    fn top(&self) -> f64 {
        48.0 + LINE_HEIGHT * self.legend.len() as f64
    }

    fn pitch(&self) -> f64 {
        GAP + BAR * self.legend.len().max(1) as f64
    }

    pub(super) fn height(&self) -> f64 {
        self.top() + self.pitch() * self.drawn().len() as f64 + GAP + PAGE.1 - Frame::USUAL.bottom
    }

    pub(super) fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Result<()> {
        canvas.title(&self.title)?;
        let short = |name: &str| {
            if name.chars().count() > LONGEST_NAME {
                name.chars().take(LONGEST_NAME - 1).chain(['…']).collect()
            } else {
                name.to_owned()
            }
        };
        let left =
            24.0 + LETTER * self.drawn().iter().map(|(name, _)| short(name).chars().count()).max().unwrap_or(0) as f64;
        let frame =
            Frame { left, top: self.top(), bottom: self.height() - (PAGE.1 - Frame::USUAL.bottom), ..Frame::USUAL };
        let longest =
            self.drawn().iter().flat_map(|(_, values)| values).fold(0.0, |longest: f64, value| longest.max(*value));
        let scale = Scale::around([0.0, 1.16 * longest].into_iter(), false, true);
        let mut ticks = scale.labels(self.axis.unit);
        let every = (ticks.len() as f64 * 72.0 / (frame.right - frame.left)).ceil() as usize;
        ticks = ticks.into_iter().step_by(every.max(1)).collect();
        canvas.axes(&frame, (&self.axis.name, ticks), ("", Vec::new()), true)?;
        for (place, name) in self.legend.iter().enumerate() {
            let y = 48.0 + LINE_HEIGHT * place as f64;
            canvas.rectangle((left, y - 6.0), (left + 22.0, y + 6.0), COLOURS[place % COLOURS.len()])?;
            canvas.text(name, (left + 28.0, y), 15.0, HPos::Left)?;
        }
        for (row, (name, values)) in self.drawn().iter().enumerate() {
            let top = frame.top + GAP + self.pitch() * row as f64;
            canvas.text(&short(name), (left - 7.0, top + (self.pitch() - GAP) / 2.0), 15.0, HPos::Right)?;
            for (place, value) in values.iter().enumerate().filter(|(_, value)| **value > 0.0) {
                let (y, end) = (top + BAR * place as f64, frame.spot(scale.position(*value), 0.0).0);
                canvas.rectangle((left, y), (end.max(left + 1.0), y + BAR - 2.0), COLOURS[place % COLOURS.len()])?;
                let rounded = format!("{value:.2e}").parse().unwrap_or(*value);
                canvas.text(&label(rounded, self.axis.unit), (end + 5.0, y + BAR / 2.0), 13.0, HPos::Left)?;
            }
        }
        Ok(())
    }
}
