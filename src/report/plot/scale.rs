//! Chooses the range and the ticks of an axis.

use crate::units::with_prefix;

/// Data that spans more than this ratio is drawn on a logarithmic axis.
const LOG_RATIO: f64 = 12.0;
/// The room left beyond the data, as a share of its span.
const MARGIN: f64 = 0.06;

/// An axis, as positions from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    low: f64,
    high: f64,
    pub is_log: bool,
}

impl Scale {
    /// `from_zero` starts a linear axis at 0, as times and rates should.
    pub fn around(values: impl Iterator<Item = f64> + Clone, wants_log: bool, from_zero: bool) -> Self {
        let (least, most) = values
            .filter(|value| value.is_finite())
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), value| (least.min(value), most.max(value)));
        let (least, most) = if least <= most { (least, most) } else { (1.0, 1.0) };
        let is_log = least > 0.0 && (wants_log || most / least > LOG_RATIO);
        let (low, high) =
            if is_log { (least.log10(), most.log10()) } else { (if from_zero { least.min(0.0) } else { least }, most) };
        let margin = ((high - low) * MARGIN).max(if is_log {
            (0.7 - (high - low)) / 2.0
        } else if high == low {
            high.abs().max(1e-300) / 2.0
        } else {
            0.0
        });
        Self { low: if from_zero && low == 0.0 && !is_log { 0.0 } else { low - margin }, high: high + margin, is_log }
    }

    pub fn position(&self, value: f64) -> f64 {
        (if self.is_log { value.log10() } else { value } - self.low) / (self.high - self.low)
    }

    pub fn value(&self, position: f64) -> f64 {
        let along = self.low + position * (self.high - self.low);
        if self.is_log { 10_f64.powf(along) } else { along }
    }

    /// Round values within it: powers of ten, with 2 and 5 times them where there is room.
    pub fn ticks(&self) -> Vec<f64> {
        let span = self.high - self.low;
        let candidates: Vec<f64> = if self.is_log {
            let factors: &[f64] = if span < 2.6 { &[1.0, 2.0, 5.0] } else { &[1.0] };
            let decades = (self.low.floor() as i32..=self.high.ceil() as i32)
                .filter(|decade| decade % (span / 9.0).ceil() as i32 == 0);
            decades.flat_map(|decade| factors.iter().map(move |factor| factor * 10_f64.powi(decade))).collect()
        } else {
            let decade = 10_f64.powf((span / 8.0).log10().floor());
            let step = [1.0, 2.0, 5.0, 10.0]
                .map(|factor| factor * decade)
                .into_iter()
                .find(|step| span / step <= 8.0)
                .unwrap_or(decade);
            (0..10).map(|place| ((self.low / step).ceil() + f64::from(place)) * step).collect()
        };
        candidates.into_iter().filter(|value| (0.0..=1.0).contains(&self.position(*value))).collect()
    }

    /// The place and the label of each tick.
    pub fn labels(&self, unit: &str) -> Vec<(f64, String)> {
        self.ticks().into_iter().map(|tick| (self.position(tick), label(tick, unit))).collect()
    }
}

/// A tick's value, without trailing zeros.
pub(in crate::report) fn label(value: f64, unit: &str) -> String {
    if unit.is_empty() && value.abs() < 1e4 && (value == 0.0 || value.abs() >= 1e-4) {
        return format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    let is_binary = unit == "B" && value % 1024.0 == 0.0 && value % 1000.0 != 0.0;
    let text = if is_binary { crate::units::Bytes(value).exact() } else { with_prefix(value, unit) };
    let (number, rest) = text.split_once(' ').unwrap_or((&text, ""));
    let number = if number.contains('.') && !number.contains('e') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    };
    format!("{number} {rest}").trim_end().to_owned()
}
