//! Finds which regions of two versions of a program stand for each other.

use crate::predict::{Prediction, RegionTime};

/// A region before and after a rewrite. One that was added or removed lacks a side.
pub type RegionPair<'a> = (Option<&'a RegionTime>, Option<&'a RegionTime>);

/// Any two regions are better paired than both left alone; among pairings, like work and like marking win.
fn likeness(old: &RegionTime, new: &RegionTime) -> f64 {
    let work = (old.flops.min(new.flops) + 1.0) / (old.flops.max(new.flops) + 1.0);
    0.1 + work + 0.25 * f64::from(old.kind == new.kind) + 0.5 * f64::from(old.label.is_some() && old.label == new.label)
}

/// The regions that take time, aligned in the order that they run (Needleman and Wunsch, 1970).
pub fn pair_regions<'a>(old: &'a Prediction, new: &'a Prediction) -> Vec<RegionPair<'a>> {
    let timed = |prediction: &'a Prediction| -> Vec<&RegionTime> {
        prediction.regions.iter().filter(|region| region.seconds.0 > 0.0).collect()
    };
    let (old, new) = (timed(old), timed(new));
    let mut best = vec![vec![0.0_f64; new.len() + 1]; old.len() + 1];
    for (i, j) in (0..old.len()).rev().flat_map(|i| (0..new.len()).rev().map(move |j| (i, j))) {
        best[i][j] = (best[i + 1][j + 1] + likeness(old[i], new[j])).max(best[i + 1][j]).max(best[i][j + 1]);
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while i < old.len() || j < new.len() {
        let pair = match (old.get(i).copied(), new.get(j).copied()) {
            (Some(a), Some(b)) if best[i][j] == best[i + 1][j + 1] + likeness(a, b) => (Some(a), Some(b)),
            (Some(a), _) if best[i][j] == best[i + 1][j] => (Some(a), None),
            (_, b) => (None, b),
        };
        (i, j) = (i + usize::from(pair.0.is_some()), j + usize::from(pair.1.is_some()));
        pairs.push(pair);
    }
    pairs
}
