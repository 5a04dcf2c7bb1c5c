//! Recovers the rows and planes of an array from the strides of its accesses, and places boxes in them.

use super::cover::{DIMENSIONS, Patch, Stripes};
use crate::predict::nest::{Access, Program};

/// Strides within this ratio are the same row, walked straight or along a diagonal.
const SAME_ROW: f64 = 1.3;

/// The coordinates of one array.
pub struct Grid {
    /// The bytes in a step along each dimension; the first is 1.
    pitches: Vec<f64>,
    /// The size over which random accesses fall, and beyond which no box reaches.
    bytes: f64,
}

/// The grid of each array.
pub fn grids(program: &Program, line: f64) -> Vec<Grid> {
    let mut candidates = vec![Vec::new(); program.arrays.len()];
    for access in program.accesses.iter().filter(|access| !access.is_random) {
        let mut inner: Vec<(f64, f64)> = Vec::new();
        for stride in access.strides.iter().rev().filter(|stride| stride.bytes != 0.0) {
            let (step, trips) = (stride.bytes.abs(), program.loops[stride.of].mean_trips());
            // A stride that carries on where an inner one ends starts no new dimension.
            let carries_on = inner.iter().any(|(smaller, reach)| {
                *smaller <= step
                    && step <= reach + line
                    && step <= reach * (1.0 + 1e-9) + if *smaller <= line { line } else { 0.0 }
            });
            if step > line.max(access.bytes) && !carries_on {
                candidates[access.array].push(step);
            }
            inner.push((step, step * trips));
        }
    }
    let mut accesses = vec![Vec::new(); program.arrays.len()];
    program.accesses.iter().for_each(|access| accesses[access.array].push(access));
    let largest = program.arrays.iter().map(|array| array.bytes).fold(0.0, f64::max);
    let grid = |(array, mut steps): (usize, Vec<f64>)| {
        let known = program.arrays[array].bytes;
        steps.sort_by(f64::total_cmp);
        let mut pitches = vec![1.0];
        for alike in steps.chunk_by(|a, b| b / a < SAME_ROW) {
            let merit = |step: &&f64| (known % **step == 0.0, alike.iter().filter(|other| other == step).count());
            let (best, last) = (alike.iter().rev().max_by_key(merit).unwrap_or(&alike[0]), pitches[pitches.len() - 1]);
            pitches.extend((best / last >= 1.5 && pitches.len() < DIMENSIONS).then(|| (best / last).round() * last));
        }
        let own: &Vec<&Access> = &accesses[array];
        let is_unsized = known == 0.0
            || own.iter().any(|access| {
                !access.is_random
                    && reach(program, access) > known * 2.0
                    && access.offset.atoms().all(|atom| matches!(atom, crate::sym::Atom::Symbol(_)))
            });
        let is_random = own.iter().any(|access| access.is_random);
        Grid {
            pitches,
            bytes: if !is_unsized {
                known
            } else if is_random && largest > 0.0 {
                largest
            } else {
                f64::INFINITY
            },
        }
    };
    candidates.into_iter().enumerate().map(grid).collect()
}

/// About how far an access ranges.
fn reach(program: &Program, access: &Access) -> f64 {
    access.strides.iter().map(|stride| stride.bytes.abs() * (program.loops[stride.of].mean_trips() - 1.0)).sum()
}

impl Grid {
    /// A step in bytes as the nearest steps along each dimension.
    fn steps(&self, mut bytes: f64) -> [f64; DIMENSIONS] {
        let mut steps = [0.0; DIMENSIONS];
        for (dimension, pitch) in self.pitches.iter().enumerate().skip(1).rev() {
            steps[dimension] = if bytes.abs() * SAME_ROW < *pitch { 0.0 } else { (bytes / pitch).round() };
            bytes -= steps[dimension] * pitch;
        }
        steps[0] = bytes;
        steps
    }

    /// How many steps along `dimension` make one along the next, or the whole array.
    fn length(&self, dimension: usize) -> f64 {
        self.pitches
            .get(dimension + 1)
            .map_or((self.bytes / self.pitches[dimension]).ceil(), |next| next / self.pitches[dimension])
    }

    /// The lines of one run of `access` at the given trips. An element stands for a whole line from its address:
    /// over all alignments, a union of those has the right volume.
    pub fn element(&self, program: &Program, access: &Access, trips: &[f64], line: f64) -> Patch {
        let width = line + (access.bytes - line.min(8.0)).max(0.0);
        let mut patch = Patch { low: [0.0; DIMENSIONS], high: [1.0; DIMENSIONS], fill: 1.0, gaps: [None; DIMENSIONS] };
        if access.is_random {
            let bytes = if self.bytes.is_finite() { self.bytes } else { access.runs * access.bytes }.max(width);
            (0..self.pitches.len())
                .for_each(|dimension| patch.high[dimension] = self.length(dimension).min(bytes).max(1.0));
            // Within one trip, different draws lie in different stripes, and so share nothing.
            patch.gaps[DIMENSIONS - 1] =
                Some(Stripes { start: access.draw as f64, thickness: 1.0, period: u32::MAX.into() });
            return patch.thinned(width);
        }
        // The constant offset is split so that the middle of the access's range lies inside its rows.
        let (mut middle, mut here) = ([0.0; DIMENSIONS], [0.0; DIMENSIONS]);
        for stride in access.strides.iter().filter(|stride| stride.bytes != 0.0) {
            let halfway = ((program.loops[stride.of].mean_trips() - 1.0) / 2.0).max(0.0).floor();
            for (dimension, step) in self.steps(stride.bytes).into_iter().enumerate() {
                middle[dimension] += step * halfway;
                here[dimension] += step * trips[stride.of];
            }
        }
        let mut rest = access.base + middle.iter().zip(&self.pitches).map(|(steps, pitch)| steps * pitch).sum::<f64>();
        for (dimension, pitch) in self.pitches.iter().enumerate().rev() {
            let coordinate = if dimension == 0 { rest } else { (rest / pitch).floor() };
            rest -= coordinate * pitch;
            patch.low[dimension] = coordinate - middle[dimension] + here[dimension];
            patch.high[dimension] = patch.low[dimension] + if dimension == 0 { width } else { 1.0 };
        }
        patch
    }

    /// `count` copies of `patch`, `stride` bytes apart, of which `behind` come before it.
    pub fn swept(&self, patch: &Patch, access: &Access, stride: f64, behind: f64, count: f64) -> Patch {
        if stride == 0.0 || count <= 1.0 {
            return *patch;
        } else if access.is_random {
            return Patch { fill: -((-patch.fill).ln_1p() * count).exp_m1(), gaps: [None; DIMENSIONS], ..*patch };
        }
        let (steps, mut swept) = (self.steps(stride), *patch);
        let fills_gaps = (0..DIMENSIONS).any(|dimension| {
            steps[dimension] != 0.0
                && patch.gaps[dimension].is_some_and(|gaps| gaps.period == 0.0 || steps[dimension] % gaps.period != 0.0)
        });
        let is_diagonal = steps.iter().filter(|step| **step != 0.0).count() > 1;
        for (dimension, step) in steps.into_iter().enumerate().filter(|(_, step)| *step != 0.0) {
            let ends = [-behind * step, (count - 1.0 - behind) * step];
            swept.low[dimension] += ends[0].min(ends[1]);
            swept.high[dimension] += ends[0].max(ends[1]);
            let has_gaps = step.abs() * if is_diagonal { count } else { 1.0 } > patch.extent(dimension);
            let period = if is_diagonal { 0.0 } else { step.abs() };
            let stripes =
                has_gaps.then_some(Stripes { start: patch.low[dimension], thickness: patch.extent(dimension), period });
            swept.gaps[dimension] = patch.gaps[dimension].filter(|_| !fills_gaps).or(stripes);
        }
        // What runs over the end of a row goes on in the next.
        for dimension in 0..self.pitches.len() {
            let (length, extent) = (self.length(dimension).max(1.0), swept.extent(dimension));
            if extent > length && (dimension > 0 || length >= patch.extent(0) || self.pitches.len() > 1) {
                let wraps = dimension + 1 < self.pitches.len() && extent > length * 1.5 && !is_diagonal;
                (swept.low[dimension], swept.high[dimension]) = (0.0, length);
                swept.high[(dimension + 1) % DIMENSIONS] += if wraps { extent / length - 1.0 } else { 0.0 };
            }
        }
        Patch { fill: if fills_gaps { 1.0 } else { patch.fill }, ..swept }.thinned(patch.volume() * count)
    }

    /// The width of a box's rows and the bytes between them; a pitch of 0 for one row.
    pub fn rows_of(&self, patch: &Patch, line: f64) -> (f64, f64) {
        if let Some(stripes) = patch.gaps[0].filter(|stripes| stripes.period > 0.0) {
            return (stripes.thickness.max(line), stripes.period);
        }
        let rows = (1..self.pitches.len()).find(|dimension| patch.extent(*dimension) > 1.0);
        (
            patch.extent(0).max(line),
            rows.filter(|_| patch.fill > 0.01 || patch.gaps[0].is_none())
                .map_or(0.0, |dimension| self.pitches[dimension]),
        )
    }
}
