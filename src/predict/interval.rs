//! How far a measurement may lie from a prediction.
//!
//! The spreads are the 5th and 95th percentiles of measured over predicted time for the kernels used in tuning, by what
//! limits them (`reports/cpu` and `reports/gpu-simulator`).

use super::Interval;
use super::cpu::ARITHMETIC_LIMITS;
use super::result::Cost;
use crate::units::Seconds;

const IN_ARITHMETIC: (f64, f64) = (0.85, 1.25);
const ELSEWHERE_ON_A_CPU: (f64, f64) = (0.75, 1.45);
const ON_A_GPU: (f64, f64) = (0.8, 1.35);

/// The interval around `seconds`, of which `costs` are the loops. Each loop widens it by its share of their time.
pub(super) fn around(seconds: Seconds, costs: &[Cost], is_offloaded: &[bool]) -> Option<Interval> {
    let total: Seconds = costs.iter().map(|cost| cost.seconds).sum();
    let (mut low, mut high) = (Seconds(0.0), Seconds(0.0));
    for (cost, is_offloaded) in costs.iter().zip(is_offloaded) {
        let (least, most) = match (is_offloaded, ARITHMETIC_LIMITS.contains(&cost.bound.as_str())) {
            (true, _) => ON_A_GPU,
            (false, true) => IN_ARITHMETIC,
            (false, false) => ELSEWHERE_ON_A_CPU,
        };
        low += cost.seconds * least;
        high += cost.seconds * most;
    }
    (total.0 > 0.0).then(|| Interval { low: seconds * (low / total), high: seconds * (high / total) })
}
