//! Draws charts as SVG and PNG, with an embedded font.

mod scale;

use std::path::Path;
use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::{
    BitMapBackend, Circle, Color, DrawingArea, DrawingBackend, FontStyle, IntoDrawingArea, IntoFont, PathElement,
    Polygon, RGBColor, Rectangle, SVGBackend, Text, WHITE,
};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, TextStyle};

use self::scale::Scale;
use crate::error::{Error, Result};
use crate::files;

/// The palette of Okabe and Ito, which readers with any common colour blindness can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const INK: RGBColor = RGBColor(40, 40, 40);
const GRID: RGBColor = RGBColor(228, 228, 228);
const BAND: RGBColor = RGBColor(222, 234, 243);
const FONT: &str = "sans-serif";
/// The page, and the margins around the plot, in points. The legend goes between the title and the plot.
const PAGE: (f64, f64) = (720.0, 500.0);
const LEFT: f64 = 96.0;
const RIGHT: f64 = 30.0;
const BOTTOM: f64 = 58.0;
const LINE_HEIGHT: f64 = 20.0;
/// The mean width of a letter of the legend.
const LETTER: f64 = 7.4;
/// A PNG is drawn at this many pixels a point.
const PNG_ZOOM: f64 = 2.0;

/// A plot that is ready to be drawn.
pub struct Chart {
    pub(super) title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<Series>,
    /// Draws the line of equality with a band this wide, on equal logarithmic axes.
    pub(super) band: Option<f64>,
}

pub(super) struct Axis {
    name: String,
    unit: &'static str,
    pub is_log: bool,
}

pub(super) struct Series {
    name: String,
    points: Vec<(f64, f64)>,
    look: Look,
    colour: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Look {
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
        Self { name, points, look, colour }
    }
}

/// A page that is drawn on in points.
struct Canvas<B: DrawingBackend> {
    area: DrawingArea<B, Shift>,
    zoom: f64,
}

type Spot = (f64, f64);

fn drawing_failed(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot draw a plot: {cause}"))
}

impl<B: DrawingBackend> Canvas<B> {
    fn pixel(&self, (x, y): Spot) -> (i32, i32) {
        ((x * self.zoom).round() as i32, (y * self.zoom).round() as i32)
    }

    fn line(&self, spots: &[Spot], colour: RGBColor, width: f64) -> Result<()> {
        let pixels: Vec<_> = spots.iter().map(|spot| self.pixel(*spot)).collect();
        self.area
            .draw(&PathElement::new(pixels, colour.stroke_width((width * self.zoom) as u32)))
            .map_err(drawing_failed)
    }

    fn shade(&self, spots: &[Spot], colour: RGBColor) -> Result<()> {
        self.area
            .draw(&Polygon::new(spots.iter().map(|spot| self.pixel(*spot)).collect::<Vec<_>>(), colour.filled()))
            .map_err(drawing_failed)
    }

    fn text(&self, text: &str, spot: Spot, size: f64, across: HPos, turn: FontTransform) -> Result<()> {
        let style = TextStyle::from((FONT, size * self.zoom).into_font().transform(turn))
            .color(&INK)
            .pos(Pos::new(across, VPos::Center));
        self.area.draw(&Text::new(text.replace(char::is_control, " "), self.pixel(spot), style)).map_err(drawing_failed)
    }

    fn series(&self, spots: &[Spot], look: Look, colour: RGBColor) -> Result<()> {
        let dot = |spot: &Spot, radius: f64, colour: RGBColor| {
            self.area
                .draw(&Circle::new(self.pixel(*spot), (radius * self.zoom) as i32, colour.filled()))
                .map_err(drawing_failed)
        };
        match look {
            Look::Line if spots.len() > 1 => self.line(spots, colour, 2.0),
            Look::Marks => {
                spots.iter().try_for_each(|spot| dot(spot, 5.0, WHITE).and_then(|()| dot(spot, 4.0, colour)))
            }
            Look::Line | Look::Rings => {
                spots.iter().try_for_each(|spot| dot(spot, 4.0, colour).and_then(|()| dot(spot, 2.0, WHITE)))
            }
        }
    }
}

impl Chart {
    /// The chart as an SVG document.
    pub fn svg(&self) -> Result<String> {
        let mut text = String::new();
        self.draw(SVGBackend::with_string(&mut text, (PAGE.0 as u32, PAGE.1 as u32)), 1.0)?;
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
        self.draw(BitMapBackend::new(&draft, ((PAGE.0 * PNG_ZOOM) as u32, (PAGE.1 * PNG_ZOOM) as u32)), PNG_ZOOM)?;
        files::write(path, std::fs::read(&draft).map_err(drawing_failed)?)
    }

    fn scales(&self) -> (Scale, Scale) {
        let points = || self.series.iter().flat_map(|series| &series.points);
        if self.band.is_some() {
            let both = Scale::around(points().flat_map(|(x, y)| [*x, *y]).filter(|value| *value > 0.0), true, false);
            return (both, both);
        }
        let x = Scale::around(points().map(|(x, _)| *x), self.x.is_log, false);
        (x, Scale::around(points().map(|(_, y)| *y), self.y.is_log || x.is_log, true))
    }

    fn draw<B: DrawingBackend>(&self, backend: B, zoom: f64) -> Result<()> {
        static FONT_REGISTERED: Once = Once::new();
        FONT_REGISTERED
            .call_once(|| drop(plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())));
        let canvas = Canvas { area: backend.into_drawing_area(), zoom };
        canvas.area.fill(&WHITE).map_err(drawing_failed)?;
        let title_size = (1.75 * PAGE.0 / self.title.chars().count().max(1) as f64).min(19.0);
        canvas.text(&self.title, (PAGE.0 / 2.0, 22.0), title_size, HPos::Center, FontTransform::None)?;
        let (top, bottom, right) = (self.legend(&canvas)? + LINE_HEIGHT, PAGE.1 - BOTTOM, PAGE.0 - RIGHT);
        let (x, y) = self.scales();
        let spot = |across: f64, up: f64| (LEFT + across * (right - LEFT), bottom - up * (bottom - top));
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
        for tick in x.ticks() {
            let across = x.position(tick);
            canvas.line(&[spot(across, 0.0), spot(across, 1.0)], GRID, 1.0)?;
            canvas.text(
                &scale::label(tick, self.x.unit),
                (spot(across, 0.0).0, bottom + 14.0),
                15.0,
                HPos::Center,
                FontTransform::None,
            )?;
        }
        for tick in y.ticks() {
            let up = y.position(tick);
            canvas.line(&[spot(0.0, up), spot(1.0, up)], GRID, 1.0)?;
            canvas.text(
                &scale::label(tick, self.y.unit),
                (LEFT - 7.0, spot(0.0, up).1),
                15.0,
                HPos::Right,
                FontTransform::None,
            )?;
        }
        canvas
            .area
            .draw(&Rectangle::new(
                [canvas.pixel((LEFT, top)), canvas.pixel((right, bottom))],
                INK.stroke_width(zoom as u32),
            ))
            .map_err(drawing_failed)?;
        canvas.text(&self.x.name, ((LEFT + right) / 2.0, PAGE.1 - 18.0), 17.0, HPos::Center, FontTransform::None)?;
        canvas.text(&self.y.name, (14.0, (top + bottom) / 2.0), 17.0, HPos::Center, FontTransform::Rotate270)?;
        for series in &self.series {
            let spots: Vec<Spot> = series
                .points
                .iter()
                .map(|point| spot(x.position(point.0), y.position(point.1)))
                .filter(|spot| spot.0.is_finite())
                .collect();
            canvas.series(&spots, series.look, COLOURS[series.colour % COLOURS.len()])?;
        }
        canvas.area.present().map_err(drawing_failed)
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
                Some(series) => canvas.series(&[(x + 11.0, y)], series.look, COLOURS[series.colour % COLOURS.len()])?,
                None => canvas.shade(&[(x, y - 6.0), (x + 22.0, y - 6.0), (x + 22.0, y + 6.0), (x, y + 6.0)], BAND)?,
            }
            canvas.text(name, (x + 28.0, y), 15.0, HPos::Left, FontTransform::None)?;
            x += width;
        }
        Ok(y)
    }
}
