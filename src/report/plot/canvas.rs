//! A page that is drawn on in points, with what all plots share: colours, a title and a frame.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::{
    Circle, Color, DrawingArea, DrawingBackend, FontStyle, IntoDrawingArea, IntoFont, PathElement, Polygon, RGBColor,
    Rectangle, Text, WHITE,
};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, TextStyle};

use crate::error::{Error, Result};

/// The palette of Okabe and Ito, which readers with any common colour blindness can tell apart.
pub const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
pub const INK: RGBColor = RGBColor(40, 40, 40);
const GRID: RGBColor = RGBColor(228, 228, 228);
pub const BAND: RGBColor = RGBColor(222, 234, 243);
const FONT: &str = "sans-serif";
/// The page, and the margins around the plot, in points. The legend goes between the title and the plot.
pub const PAGE: (f64, f64) = (720.0, 500.0);
pub const LEFT: f64 = 96.0;
const RIGHT: f64 = 30.0;
const BOTTOM: f64 = 58.0;
pub const LINE_HEIGHT: f64 = 20.0;
/// The mean width of a letter of the legend.
pub const LETTER: f64 = 7.4;

pub type Spot = (f64, f64);
/// An axis's name, and each tick's place from 0 to 1 with its label.
type Labelled<'a> = (&'a str, Vec<(f64, String)>);

pub struct Canvas<B: DrawingBackend> {
    area: DrawingArea<B, Shift>,
    zoom: f64,
}

/// The rectangle that holds the data.
pub struct Frame {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Frame {
    pub const USUAL: Self = Self { left: LEFT, top: 50.0, right: PAGE.0 - RIGHT, bottom: PAGE.1 - BOTTOM };

    pub fn spot(&self, across: f64, up: f64) -> Spot {
        (self.left + across * (self.right - self.left), self.bottom - up * (self.bottom - self.top))
    }
}

pub fn drawing_failed(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot draw a plot: {cause}"))
}

impl<B: DrawingBackend> Canvas<B> {
    pub fn new(backend: B, zoom: f64) -> Result<Self> {
        static FONT_REGISTERED: Once = Once::new();
        FONT_REGISTERED
            .call_once(|| drop(plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())));
        let area = backend.into_drawing_area();
        area.fill(&WHITE).map_err(drawing_failed)?;
        Ok(Self { area, zoom })
    }

    pub fn finish(self) -> Result<()> {
        self.area.present().map_err(drawing_failed)
    }

    fn pixel(&self, (x, y): Spot) -> (i32, i32) {
        ((x * self.zoom).round() as i32, (y * self.zoom).round() as i32)
    }

    pub fn line(&self, spots: &[Spot], colour: RGBColor, width: f64) -> Result<()> {
        let pixels: Vec<_> = spots.iter().map(|spot| self.pixel(*spot)).collect();
        self.area
            .draw(&PathElement::new(pixels, colour.stroke_width((width * self.zoom) as u32)))
            .map_err(drawing_failed)
    }

    pub fn shade(&self, spots: &[Spot], colour: RGBColor) -> Result<()> {
        self.area
            .draw(&Polygon::new(spots.iter().map(|spot| self.pixel(*spot)).collect::<Vec<_>>(), colour.filled()))
            .map_err(drawing_failed)
    }

    fn turned_text(&self, text: &str, spot: Spot, size: f64, across: HPos, turn: FontTransform) -> Result<()> {
        let style = TextStyle::from((FONT, size * self.zoom).into_font().transform(turn))
            .color(&INK)
            .pos(Pos::new(across, VPos::Center));
        self.area.draw(&Text::new(text.replace(char::is_control, " "), self.pixel(spot), style)).map_err(drawing_failed)
    }

    pub fn text(&self, text: &str, spot: Spot, size: f64, across: HPos) -> Result<()> {
        self.turned_text(text, spot, size, across, FontTransform::None)
    }

    pub fn dot(&self, spot: Spot, radius: f64, colour: RGBColor) -> Result<()> {
        self.area
            .draw(&Circle::new(self.pixel(spot), (radius * self.zoom) as i32, colour.filled()))
            .map_err(drawing_failed)
    }

    pub fn rectangle(&self, from: Spot, to: Spot, colour: RGBColor) -> Result<()> {
        let (from, to) = (self.pixel(from), self.pixel(to));
        let corners = [(from.0.min(to.0), from.1.min(to.1)), (from.0.max(to.0), from.1.max(to.1))];
        self.area.draw(&Rectangle::new(corners, colour.filled())).map_err(drawing_failed)
    }

    pub fn title(&self, title: &str) -> Result<()> {
        self.text(
            title,
            (PAGE.0 / 2.0, 22.0),
            (1.75 * PAGE.0 / title.chars().count().max(1) as f64).min(19.0),
            HPos::Center,
        )
    }

    pub fn axes(&self, frame: &Frame, x: Labelled, y: Labelled, has_grid: bool) -> Result<()> {
        let reach = if has_grid { (GRID, 1.0) } else { (INK, 0.01) };
        for (across, label) in &x.1 {
            self.line(&[frame.spot(*across, 0.0), frame.spot(*across, reach.1)], reach.0, 1.0)?;
            self.text(label, (frame.spot(*across, 0.0).0, frame.bottom + 14.0), 15.0, HPos::Center)?;
        }
        for (up, label) in &y.1 {
            self.line(&[frame.spot(0.0, *up), frame.spot(reach.1, *up)], reach.0, 1.0)?;
            self.text(label, (frame.left - 7.0, frame.spot(0.0, *up).1), 15.0, HPos::Right)?;
        }
        let corners = [self.pixel((frame.left, frame.top)), self.pixel((frame.right, frame.bottom))];
        self.area.draw(&Rectangle::new(corners, INK.stroke_width(self.zoom as u32))).map_err(drawing_failed)?;
        self.text(x.0, ((frame.left + frame.right) / 2.0, frame.bottom + 40.0), 17.0, HPos::Center)?;
        self.turned_text(y.0, (14.0, (frame.top + frame.bottom) / 2.0), 17.0, HPos::Center, FontTransform::Rotate270)
    }
}
