//! Uses that say how much but not where, as hand-written models and directives do, priced by peak rates.

use super::nest::Bulk;
use crate::aspen::vocabulary as word;

/// The size of an element where a use does not give it.
const DEFAULT_ELEMENT: f64 = 8.0;

/// What the pricing of such uses rests on.
pub const ASSUMPTION: &str = "uses without addresses are priced by peak rates: flops are scalar unless `simd` and unfused unless `fmad`, \
    and bytes come from the nearest level that holds all the data, a whole line for each `random` or widely strided element";

impl Bulk {
    pub fn has(&self, name: &str) -> bool {
        self.traits.iter().any(|other| other == name)
    }

    /// Its instructions, each of `lanes` elements if it is vectorised.
    pub fn instructions(&self, lanes: f64, can_fuse: bool) -> f64 {
        self.amount
            / if self.has(word::SIMD) { lanes } else { 1.0 }
            / if self.has(word::FUSED) && can_fuse { 2.0 } else { 1.0 }
    }

    /// The bytes that it moves, when memory moves `line` bytes at a time.
    pub fn traffic(&self, line: f64) -> f64 {
        let element = self.element.unwrap_or(DEFAULT_ELEMENT).max(1.0);
        // OpenARC gives strides in elements, and hand-written models in bytes.
        let apart =
            self.stride.map(|stride| if self.element.is_some() { stride.abs() } else { stride.abs() * element });
        let spacing = if self.has(word::RANDOM) { line } else { apart.unwrap_or(element) };
        self.amount * (spacing.min(line) / element).max(1.0)
    }
}
