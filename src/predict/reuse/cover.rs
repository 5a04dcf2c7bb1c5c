//! Boxes of lines, and how much a new one adds to a union of them.

/// How many dimensions an array is seen to have, at most.
pub const DIMENSIONS: usize = 4;
/// A union keeps at most this many pieces, and an access this many boxes.
const MOST_PIECES: usize = 48;
const MOST_PATCHES: usize = 16;
/// Differences smaller than this share are rounding.
const NEGLIGIBLE: f64 = 1e-9;

/// A box in an array: bytes along the first dimension, rows and planes along the others.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    pub low: [f64; DIMENSIONS],
    pub high: [f64; DIMENSIONS],
    /// The share of the box that is touched.
    pub fill: f64,
    /// The dimensions along which it has gaps.
    pub gaps: [bool; DIMENSIONS],
}

impl Patch {
    pub fn extent(&self, dimension: usize) -> f64 {
        self.high[dimension] - self.low[dimension]
    }

    pub fn bounds(&self) -> f64 {
        (0..DIMENSIONS).map(|dimension| self.extent(dimension)).product()
    }

    pub fn volume(&self) -> f64 {
        self.bounds() * self.fill
    }

    /// It with a volume of at most `limit`.
    pub fn thinned(self, limit: f64) -> Self {
        Self { fill: self.fill.min(limit / self.bounds()), ..self }
    }

    fn meets(&self, other: &Self) -> bool {
        (0..DIMENSIONS)
            .all(|dimension| self.low[dimension] < other.high[dimension] && other.low[dimension] < self.high[dimension])
    }

    fn contains(&self, other: &Self) -> bool {
        (0..DIMENSIONS).all(|dimension| {
            self.low[dimension] <= other.low[dimension] && other.high[dimension] <= self.high[dimension]
        })
    }

    /// The least box around both, with the volume of both.
    fn joined(&self, other: &Self) -> Self {
        let (low, high) = (
            std::array::from_fn(|d| self.low[d].min(other.low[d])),
            std::array::from_fn(|d| self.high[d].max(other.high[d])),
        );
        Self { low, high, fill: 1.0, gaps: self.gaps }.thinned(self.volume() + other.volume())
    }

    /// Adds to `outside` the parts of it that lie outside `hole`, and gives the part inside.
    fn cut(mut self, hole: &Self, outside: &mut Vec<Self>) -> Self {
        for dimension in (0..DIMENSIONS).rev() {
            if self.low[dimension] < hole.low[dimension] {
                let mut part = self;
                (part.high[dimension], self.low[dimension]) = (hole.low[dimension], hole.low[dimension]);
                outside.push(part);
            }
            if self.high[dimension] > hole.high[dimension] {
                let mut part = self;
                (part.low[dimension], self.high[dimension]) = (hole.high[dimension], hole.high[dimension]);
                outside.push(part);
            }
        }
        self
    }
}

/// Adds boxes to those of one access, dropping any that another holds.
pub fn gather(kept: &mut Vec<Patch>, more: Vec<Patch>) {
    let holds = |outer: &Patch, inner: &Patch| outer.fill >= inner.fill && outer.contains(inner);
    for patch in more {
        if kept.iter().any(|other| holds(other, &patch)) {
            continue;
        }
        kept.retain(|other| !holds(&patch, other));
        let waste = |other: &Patch| other.joined(&patch).bounds() - other.bounds();
        match (0..kept.len())
            .min_by(|a, b| waste(&kept[*a]).total_cmp(&waste(&kept[*b])))
            .filter(|_| kept.len() >= MOST_PATCHES)
        {
            Some(nearest) => kept[nearest] = kept[nearest].joined(&patch),
            None => kept.push(patch),
        }
    }
}

/// A union of boxes. Where sparse ones overlap, they are taken to touch the same lines.
#[derive(Default)]
pub struct Cover(Vec<Patch>);

impl Cover {
    /// Adds boxes, and gives the volume that is new.
    pub fn add_all(&mut self, patches: &[Patch]) -> f64 {
        patches.iter().map(|patch| self.add(patch)).sum()
    }

    fn add(&mut self, patch: &Patch) -> f64 {
        let (mut parts, mut fresh) = (vec![*patch], 0.0);
        let mut known: Vec<&Patch> = self.0.iter().filter(|known| known.meets(patch)).collect();
        known.sort_by(|a, b| b.fill.total_cmp(&a.fill));
        for hole in known {
            let mut outside = Vec::new();
            for part in parts {
                if part.meets(hole) && outside.len() < MOST_PIECES * DIMENSIONS {
                    fresh += part.cut(hole, &mut outside).bounds() * (patch.fill - hole.fill).max(0.0);
                } else {
                    outside.push(part);
                }
            }
            parts = outside;
        }
        fresh += parts.iter().map(Patch::volume).sum::<f64>();
        if fresh <= patch.volume() * NEGLIGIBLE {
            return 0.0;
        }
        self.0.retain(|other| !(patch.fill >= other.fill && patch.contains(other)));
        if self.0.len() >= MOST_PIECES {
            let smallest = (0..self.0.len()).min_by(|a, b| self.0[*a].volume().total_cmp(&self.0[*b].volume()));
            self.0.swap_remove(smallest.unwrap_or(0));
        }
        self.0.push(*patch);
        fresh
    }
}
