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
    /// How it repeats along each dimension in which it has gaps.
    pub gaps: [Option<Stripes>; DIMENSIONS],
}

/// Pieces of one thickness, a fixed distance apart.
#[derive(Clone, Copy, Debug)]
pub struct Stripes {
    pub start: f64,
    pub thickness: f64,
    /// 0 if they run along a diagonal.
    pub period: f64,
}

impl Stripes {
    /// The share of them that `other` covers, where the two can be told apart.
    fn share_in(&self, other: &Self) -> f64 {
        if self.period != other.period || self.period == 0.0 {
            return 1.0;
        }
        let ahead = (other.start - self.start).rem_euclid(self.period);
        let common = |start: f64| (self.thickness.min(start + other.thickness) - start.max(0.0)).max(0.0);
        (common(ahead) + common(ahead - self.period)) / self.thickness.min(other.thickness)
    }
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

    /// It `count` times over, in places that nothing else tells apart.
    pub fn repeated(mut self, count: f64) -> Self {
        self.high[DIMENSIONS - 1] += self.extent(DIMENSIONS - 1) * (count - 1.0);
        self
    }

    /// The share of its box that it has in common with `other`, where both boxes overlap.
    fn common_fill(&self, other: &Self) -> f64 {
        let in_phase =
            self.gaps.iter().zip(&other.gaps).filter_map(|(own, other)| Some(own.as_ref()?.share_in(other.as_ref()?)));
        self.fill.min(other.fill) * in_phase.product::<f64>().min(1.0)
    }

    /// Whether it touches all that `other` does.
    fn holds(&self, other: &Self) -> bool {
        self.contains(other) && other.common_fill(self) >= other.fill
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
    for patch in more {
        if kept.iter().any(|other| other.holds(&patch)) {
            continue;
        }
        kept.retain(|other| !patch.holds(other));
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

/// A union of boxes. Where sparse ones overlap, they touch the same lines unless their stripes alternate.
#[derive(Default)]
pub struct Cover(Vec<Patch>);

impl Cover {
    /// Adds boxes, and gives the volume that is new.
    pub fn add_all(&mut self, patches: &[Patch]) -> f64 {
        patches.iter().map(|patch| self.add(patch)).sum()
    }

    fn add(&mut self, patch: &Patch) -> f64 {
        if self.0.iter().any(|known| known.holds(patch)) {
            return 0.0;
        }
        let (mut parts, mut fresh) = (vec![*patch], 0.0);
        let mut known: Vec<&Patch> =
            self.0.iter().filter(|known| known.meets(patch) && patch.common_fill(known) > 0.0).collect();
        known.sort_by(|a, b| patch.common_fill(b).total_cmp(&patch.common_fill(a)));
        for hole in known {
            let mut outside = Vec::new();
            for part in parts {
                if part.meets(hole) && outside.len() < MOST_PIECES * DIMENSIONS {
                    fresh += part.cut(hole, &mut outside).bounds() * (patch.fill - patch.common_fill(hole));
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
        self.0.retain(|other| !patch.holds(other));
        if self.0.len() >= MOST_PIECES {
            let smallest = (0..self.0.len()).min_by(|a, b| self.0[*a].volume().total_cmp(&self.0[*b].volume()));
            self.0.swap_remove(smallest.unwrap_or(0));
        }
        self.0.push(*patch);
        fresh
    }
}
