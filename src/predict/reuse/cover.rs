//! Boxes of lines, and how much a new one adds to a union of them.

use smallvec::SmallVec;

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

/// The boxes of one access, which mostly has one.
pub type Patches = SmallVec<[Patch; 1]>;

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
        if self.gaps.iter().all(Option::is_none) {
            return self.fill.min(other.fill);
        }
        let in_phase =
            self.gaps.iter().zip(&other.gaps).filter_map(|(own, other)| Some(own.as_ref()?.share_in(other.as_ref()?)));
        self.fill.min(other.fill) * in_phase.product::<f64>().min(1.0)
    }

    /// Whether it touches all that `other` does.
    fn holds(&self, other: &Self) -> bool {
        self.contains(other) && other.common_fill(self) >= other.fill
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
}

/// The corners of a box.
#[derive(Clone, Copy)]
struct Corners([f64; DIMENSIONS], [f64; DIMENSIONS]);

impl Corners {
    fn bounds(&self) -> f64 {
        (0..DIMENSIONS).map(|dimension| self.1[dimension] - self.0[dimension]).product()
    }

    fn meets(&self, other: &Patch) -> bool {
        (0..DIMENSIONS)
            .all(|dimension| self.0[dimension] < other.high[dimension] && other.low[dimension] < self.1[dimension])
    }

    /// Gives `outside` the parts of it that lie outside `hole`, and returns the part inside.
    fn cut(mut self, hole: &Patch, outside: &mut impl Extend<Self>) -> Self {
        for dimension in (0..DIMENSIONS).rev() {
            if self.0[dimension] < hole.low[dimension] {
                let mut part = self;
                (part.1[dimension], self.0[dimension]) = (hole.low[dimension], hole.low[dimension]);
                outside.extend([part]);
            }
            if self.1[dimension] > hole.high[dimension] {
                let mut part = self;
                (part.0[dimension], self.1[dimension]) = (hole.high[dimension], hole.high[dimension]);
                outside.extend([part]);
            }
        }
        self
    }
}

/// Adds boxes to those of one access, dropping any that another holds.
pub fn gather(kept: &mut Patches, more: Patches) {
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
        let whole = Corners(patch.low, patch.high);
        let (mut parts, mut fresh) = (SmallVec::<[Corners; 8]>::from_slice(&[whole]), 0.0);
        let meeting = self.0.iter().filter(|known| whole.meets(known)).map(|known| (known, patch.common_fill(known)));
        let mut holes: SmallVec<[(&Patch, f64); 16]> = meeting.filter(|(_, common)| *common > 0.0).collect();
        holes.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (hole, common) in holes {
            // Going backwards, the parts that a cut leaves are not looked at again.
            for place in (0..parts.len()).rev() {
                if parts[place].meets(hole) && parts.len() < MOST_PIECES * DIMENSIONS {
                    fresh += parts.swap_remove(place).cut(hole, &mut parts).bounds() * (patch.fill - common);
                }
            }
        }
        fresh += parts.iter().map(Corners::bounds).sum::<f64>() * patch.fill;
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
