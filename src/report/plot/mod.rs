//! Draws plots as SVG and PNG, with an embedded font.

mod bars;
mod canvas;
mod chart;
mod heat;
mod scale;

use std::path::Path;

use plotters::prelude::{BitMapBackend, DrawingBackend, SVGBackend};

pub(super) use self::bars::Bars;
use self::canvas::{Canvas, PAGE, drawing_failed};
pub(super) use self::chart::{Axis, Chart, Look, Series};
pub(super) use self::heat::HeatMap;
pub(super) use self::scale::label;
use crate::error::{Error, Result};
use crate::files;

/// A PNG is drawn at this many pixels a point.
const PNG_ZOOM: f64 = 2.0;

/// A plot that is ready to be drawn.
pub struct Plot(Kind);

enum Kind {
    Chart(Chart),
    Bars(Bars),
    HeatMap(HeatMap),
}

macro_rules! plot_from {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Plot {
            fn from(plot: $kind) -> Self {
                Self(Kind::$kind(plot))
            }
        }
    )*};
}
plot_from!(Chart, Bars, HeatMap);

impl Plot {
    fn pixels(&self, zoom: f64) -> (u32, u32) {
        let height = if let Kind::Bars(bars) = &self.0 { bars.height() } else { PAGE.1 };
        ((PAGE.0 * zoom) as u32, (height * zoom) as u32)
    }

    fn draw<B: DrawingBackend>(&self, backend: B, zoom: f64) -> Result<()> {
        let canvas = Canvas::new(backend, zoom)?;
        match &self.0 {
            Kind::Chart(chart) => chart.draw(&canvas)?,
            Kind::Bars(bars) => bars.draw(&canvas)?,
            Kind::HeatMap(map) => map.draw(&canvas)?,
        }
        canvas.finish()
    }

    /// It as an SVG document.
    pub fn svg(&self) -> Result<String> {
        let mut text = String::new();
        self.draw(SVGBackend::with_string(&mut text, self.pixels(1.0)), 1.0)?;
        Ok(text)
    }

    /// Writes `name.svg` and `name.png` into `folder`.
    pub fn save(&self, folder: &Path, name: &str) -> Result<()> {
        ["svg", "png"].into_iter().try_for_each(|format| self.write(&folder.join(format!("{name}.{format}"))))
    }

    /// Writes it in the format that the extension of `path` names.
    pub fn write(&self, path: &Path) -> Result<()> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "svg" => return files::write(path, self.svg()?),
            "png" => {}
            _ => {
                return Err(Error::new(format!("cannot draw a plot as {}", path.display()))
                    .help("end its name in .svg or .png"));
            }
        }
        let scratch = files::scratch_folder()?;
        let draft = scratch.path().join("plot.png");
        self.draw(BitMapBackend::new(&draft, self.pixels(PNG_ZOOM)), PNG_ZOOM)?;
        files::write(path, std::fs::read(&draft).map_err(drawing_failed)?)
    }
}
