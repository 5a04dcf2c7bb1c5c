//! Time over two keys, as colour.

use plotters::prelude::{DrawingBackend, RGBColor};
use plotters::style::text_anchor::HPos;

use super::Axis;
use super::canvas::{Canvas, Frame, PAGE};
use super::scale::{Scale, label};
use crate::error::Result;

const MOST_TICKS: usize = 7;
const KEY_SHADES: u32 = 64;

pub(in crate::report) struct HeatMap {
    pub title: String,
    /// Each axis with its values; a cell is as wide as any other.
    pub x: (Axis, Vec<f64>),
    pub y: (Axis, Vec<f64>),
    /// In seconds, `y` changing fastest.
    pub times: Vec<f64>,
}

/// Viridis, which keeps its order in grey and for colour-blind readers.
fn colour(position: f64) -> RGBColor {
    let colour = colorous::VIRIDIS.eval_continuous(position.clamp(0.0, 1.0));
    RGBColor(colour.r, colour.g, colour.b)
}

fn ticks((axis, values): &(Axis, Vec<f64>)) -> (&str, Vec<(f64, String)>) {
    let tick = |(place, value): (usize, &f64)| ((place as f64 + 0.5) / values.len() as f64, label(*value, axis.unit));
    (&axis.name, values.iter().enumerate().step_by(values.len().div_ceil(MOST_TICKS)).map(tick).collect())
}

impl HeatMap {
    pub(super) fn draw<B: DrawingBackend>(&self, canvas: &Canvas<B>) -> Result<()> {
        canvas.title(&self.title)?;
        let frame = Frame { top: 62.0, right: PAGE.0 - 125.0, ..Frame::USUAL };
        let scale = Scale::around(self.times.iter().copied(), false, false);
        let (columns, rows) = (self.x.1.len(), self.y.1.len());
        for (place, time) in self.times.iter().enumerate() {
            let corner = |beyond: usize| {
                frame
                    .spot((place / rows + beyond) as f64 / columns as f64, (place % rows + beyond) as f64 / rows as f64)
            };
            canvas.rectangle(corner(0), corner(1), colour(scale.position(*time)))?;
        }
        canvas.axes(&frame, ticks(&self.x), ticks(&self.y), false)?;
        let key = Frame { left: frame.right + 18.0, right: frame.right + 38.0, ..frame };
        for shade in 0..KEY_SHADES {
            let up = |shade: u32| f64::from(shade) / f64::from(KEY_SHADES);
            canvas.rectangle(key.spot(0.0, up(shade)), key.spot(1.0, up(shade + 1)), colour(up(shade)))?;
        }
        canvas.text("time", (key.left, key.top - 14.0), 17.0, HPos::Left)?;
        scale
            .labels("s")
            .iter()
            .try_for_each(|(up, text)| canvas.text(text, (key.right + 6.0, key.spot(0.0, *up).1), 15.0, HPos::Left))
    }
}
