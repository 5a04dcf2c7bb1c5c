//! Lines and marks on two axes.

use plotters::prelude::{DrawingBackend, RGBColor, WHITE};
use plotters::style::text_anchor::HPos;

use super::canvas::{BAND, COLOURS, Canvas, Frame, INK, LEFT, LETTER, LINE_HEIGHT, PAGE, Spot};
use super::scale::Scale;
use crate::error::Result;

/// Series on two axes.
pub(in crate::report) struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// Draws the line of equality with a band this wide, on equal logarithmic axes.
    pub band: Option<f64>,
}

pub(in crate::report) struct Axis {
    pub name: String,
    pub unit: &'static str,
    pub is_log: bool,
}

pub(in crate::report) struct Series {
    name: String,
    points: Vec<(f64, f64)>,
    look: Look,
    colour: usize,
    /// Short texts beside some of the points.
    tags: Vec<((f64, f64), String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::report) enum Look {
    Line,
    Marks,
    Rings,
}

impl Axis {
    pub fn new(name: &str, unit: &'static str) -> Self {
        Self { name: name.to_owned(), unit, is_log: false }
    }

    pub fn log(name: &str, unit: &'static str) -> Self {
        Self { is_log: true, ..Self::new(name, unit) }
    }
}

impl Series {
    pub fn new(name: String, mut points: Vec<(f64, f64)>, look: Look, colour: usize) -> Self {
        points.retain(|(x, y)| x.is_finite() && y.is_finite() && *y > 0.0);
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { name, points, look, colour, tags: Vec::new() }
    }

    pub fn tagged(self, tags: Vec<((f64, f64), String)>) -> Self {
        Self { tags, ..self }
    }
}

fn draw_series<B: DrawingBackend>(canvas: &Canvas<B>, spots: &[Spot], look: Look, colour: RGBColor) -> Result<()> {
    match look {
        Look::Line if spots.len() > 1 => canvas.line(spots, colour, 2.0),
        Look::Marks => spots
            .iter()
            .try_for_each(|spot| canvas.dot(*spot, 5.0, WHITE).and_then(|()| canvas.dot(*spot, 4.0, colour))),
        Look::Line | Look::Rings => spots
            .iter()
            .try_for_each(|spot| canvas.dot(*spot, 4.0, colour).and_then(|()| canvas.dot(*spot, 2.0, WHITE))),
    }
}

impl Chart {
    fn scales(&self) -> (Scale, Scale) {
        let points = || self.series.iter().flat_map(|series| &series.points);
        if self.band.is_some() {
            let both = Scale::around(points().flat_map(|(x, y)| [*x, *y]).filter(|value| *value > 0.0), true, false);
            return (both, both);
        }
        let x = Scale::around(points().map(|(x, _)| *x), self.x.is_log, false);
        (x, Scale::around(points().map(|(_, y)| *y), self.y.is_log || x.is_log, true))
    }

    pub(super) fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Result<()> {
        canvas.title(&self.title)?;
        let frame = Frame { top: self.legend(canvas)? + LINE_HEIGHT, ..Frame::USUAL };
        let (x, y) = self.scales();
        let spot = |across: f64, up: f64| frame.spot(across, up);
        if let Some(width) = self.band {
            let gap = x.position(x.value(0.0) * (1.0 + width));
            canvas.shade(
                &[
                    spot(0.0, 0.0),
                    spot(gap, 0.0),
                    spot(1.0, 1.0 - gap),
                    spot(1.0, 1.0),
                    spot(1.0 - gap, 1.0),
                    spot(0.0, gap),
                ],
                BAND,
            )?;
            canvas.line(&[spot(0.0, 0.0), spot(1.0, 1.0)], INK, 1.0)?;
        }
        canvas.axes(&frame, (&self.x.name, x.labels(self.x.unit)), (&self.y.name, y.labels(self.y.unit)), true)?;
        for series in &self.series {
            let spots: Vec<Spot> = series
                .points
                .iter()
                .map(|point| spot(x.position(point.0), y.position(point.1)))
                .filter(|spot| spot.0.is_finite())
                .collect();
            draw_series(canvas, &spots, series.look, COLOURS[series.colour % COLOURS.len()])?;
            for (point, tag) in &series.tags {
                let (across, down) = spot(x.position(point.0), y.position(point.1));
                canvas.text(tag, (across + 6.0, down + 8.0), 13.0, HPos::Left)?;
            }
        }
        Ok(())
    }

    /// Draws the legend in rows above the plot, and gives the height of its last row.
    fn legend<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Result<f64> {
        let band = self.band.map(|width| format!("within {:.0}%", width * 100.0));
        let drawn = self
            .series
            .iter()
            .filter(|series| !series.points.is_empty() && !series.name.is_empty())
            .map(|series| (&series.name, Some(series)));
        let (mut x, mut y) = (LEFT, 50.0);
        for (name, series) in drawn.chain(band.iter().map(|name| (name, None))) {
            let width = 48.0 + LETTER * name.chars().count() as f64;
            if x > LEFT && x + width > PAGE.0 {
                (x, y) = (LEFT, y + LINE_HEIGHT);
            }
            match series {
                Some(series) if series.look == Look::Line && series.points.len() > 1 => {
                    canvas.line(&[(x, y), (x + 22.0, y)], COLOURS[series.colour % COLOURS.len()], 2.0)?
                }
                Some(series) => {
                    draw_series(canvas, &[(x + 11.0, y)], series.look, COLOURS[series.colour % COLOURS.len()])?
                }
                None => canvas.shade(&[(x, y - 6.0), (x + 22.0, y - 6.0), (x + 22.0, y + 6.0), (x, y + 6.0)], BAND)?,
            }
            canvas.text(name, (x + 28.0, y), 15.0, HPos::Left)?;
            x += width;
        }
        Ok(y)
    }
}
