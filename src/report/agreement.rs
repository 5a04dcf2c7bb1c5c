//! How well predictions agree with what was measured.

use super::plot::{Axis, Chart, Look, Plot, Series};

/// The band drawn around perfect agreement.
pub(super) const BAND: f64 = 0.25;

/// An error as a percentage, or from a factor of two on as that factor.
pub fn percent(share: f64) -> String {
    if share.abs() < 1.0 {
        format!("{:+.1}%", 100.0 * share)
    } else {
        format!("{:.1}x too {}", 1.0 + share.abs(), if share > 0.0 { "high" } else { "low" })
    }
}

/// The size of the error that a share of `errors` stay within.
pub fn quantile(errors: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut sizes: Vec<f64> = errors.map(f64::abs).collect();
    sizes.sort_by(f64::total_cmp);
    let place = share * sizes.len().saturating_sub(1) as f64;
    sizes
        .get(place as usize)
        .zip(sizes.get(place.ceil() as usize))
        .map_or(0.0, |(low, high)| low + (high - low) * place.fract())
}

/// Named groups of measured and predicted values, around the line of equality. The first group stands out.
pub fn plot(title: String, axes: [&str; 2], unit: &'static str, groups: Vec<(&str, Vec<(f64, f64)>)>) -> Plot {
    let series = |(place, (name, points)): (usize, (&str, _))| {
        Series::new(name.to_owned(), points, if place == 0 { Look::Marks } else { Look::Rings }, place ^ 1)
    };
    let series = groups.into_iter().enumerate().map(series).rev().collect();
    Chart { title, x: Axis::new(axes[0], unit), y: Axis::new(axes[1], unit), series, band: Some(BAND) }.into()
}
