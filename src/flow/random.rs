//! Aspen's random functions, from a fixed seed so that the same input gives the same answer.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub(super) struct Dice {
    generator: StdRng,
    /// How many numbers have been drawn.
    pub draws: usize,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { generator: StdRng::seed_from_u64(seed), draws: 0 }
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        self.draws += 1;
        low + (high - low) * self.generator.random::<f64>()
    }

    pub fn normal(&mut self, mean: f64, deviation: f64) -> f64 {
        self.draws += 1;
        mean + deviation * self.generator.sample::<f64, _>(StandardNormal)
    }

    /// The position of an outcome, given the cumulative probabilities of all outcomes.
    pub fn by_cumulative(&mut self, cumulative: &[f64]) -> Option<f64> {
        let drawn = self.uniform(0.0, 1.0);
        Some(cumulative.iter().position(|reached| drawn <= *reached).unwrap_or(cumulative.len().checked_sub(1)?) as f64)
    }
}

/// The piecewise linear function through the points, with its end segments extended.
pub(super) fn interpolate(ys: &[f64], xs: &[f64], x: f64) -> Option<f64> {
    if xs.len() != ys.len() || xs.len() < 2 {
        return ys.first().copied().filter(|_| xs.len() == ys.len());
    }
    let right = xs.partition_point(|knot| *knot < x).clamp(1, xs.len() - 1);
    Some(ys[right - 1] + (ys[right] - ys[right - 1]) * (x - xs[right - 1]) / (xs[right] - xs[right - 1]))
}
