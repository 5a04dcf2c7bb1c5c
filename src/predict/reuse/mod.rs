//! An analytical model of reuse: for each access, how many lines it touches again after how much other data.
//!
//! The lines that a piece of code touches are kept as boxes in the coordinates of each array. Going outwards
//! through the loops, what one trip touches beyond what the whole loop does is reuse between trips, at the
//! distance of one trip's footprint; what a statement shares with those before it is reuse in sequence.
//! A loop whose inner loops change length is cut into a few strata, each analysed at its middle.
//!
//! Invariant: the result knows a line size but no capacity, and its cost does not depend on trip counts.

mod cover;
mod grid;

use foldhash::{HashMap, HashMapExt};

use self::cover::{Cover, Patch, Patches};
use self::grid::Grid;
use super::nest::{AccessId, Item, LoopId, Program};
use crate::sym::Symbol;

type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::FixedState>;

/// How many strata the outermost loop that needs them is cut into, then the next, and so on.
const STRATA: [f64; 4] = [8.0, 4.0, 2.0, 1.0];

/// Lines touched again at one distance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reuse {
    pub lines: f64,
    /// The bytes touched in between.
    pub distance: f64,
    /// How many of those bytes are its own, in rows of `width` bytes that lie `pitch` apart.
    pub own: f64,
    pub width: f64,
    pub pitch: f64,
    /// The loop whose trips, or whose body's statements, it lies between.
    pub within: LoopId,
    pub is_between_trips: bool,
    /// The time in between varies, as with random accesses.
    pub is_random: bool,
}

/// What one access brings in. Lines touched for the first time have an infinite distance when caches start cold.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub touched: Vec<Reuse>,
    /// For a store, the same over written lines alone: each of these that misses was written back.
    pub dirtied: Vec<Reuse>,
}

/// How the trips of one loop are dealt out, as one cache sees them.
#[derive(Clone, Debug)]
pub struct Dealing {
    /// How many neighbouring trips run at once.
    pub together: f64,
    /// How many such groups do, so far apart that they share only what does not move with this loop.
    pub copies: f64,
    /// Trips from one step to the next.
    pub advance: f64,
    /// The share of the trips that its steps cover.
    pub share: f64,
}

/// Whose accesses a cache sees.
#[derive(Default)]
pub struct View {
    pub dealings: HashMap<LoopId, Dealing>,
    /// Loops whose accesses go elsewhere.
    pub hidden: Vec<bool>,
    /// Loops before each run of which the cache is emptied.
    pub flushed: Vec<LoopId>,
}

/// The profile of every access, for lines of `line` bytes. Unless `cold`, the program has just run before.
pub fn analyse(program: &Program, line: f64, view: &View, cold: bool) -> Vec<Profile> {
    let mut slopes = vec![false; program.loops.len()];
    for (id, trips) in program.loops.iter().enumerate().filter_map(|(id, nest)| Some((id, nest.sloped_trips.as_ref()?)))
    {
        program.ancestry(id).for_each(|outer| {
            slopes[outer] |= program.loops[outer].index.as_ref().is_some_and(|index| trips.mentions(index))
        });
    }
    let (profiles, sampled) = (vec![Profile::default(); program.accesses.len()], vec![0.0; program.accesses.len()]);
    let mut analysis = Analysis {
        program,
        view,
        line,
        grids: grid::grids(program, line),
        slopes,
        trips: vec![0.0; program.loops.len()],
        profiles,
        sampled,
    };
    let touches = analysis.body(0, 1.0, 0);
    let everything = if cold { f64::INFINITY } else { volume(&touches) };
    touches.iter().for_each(|touch| analysis.record(touch, touch.first, everything, 0, true));
    // The exact number of runs corrects for guards, last tiles and the coarseness of the strata.
    for ((profile, sampled), access) in analysis.profiles.iter_mut().zip(analysis.sampled).zip(&program.accesses) {
        let dealt: f64 = access
            .strides
            .iter()
            .filter_map(|stride| view.dealings.get(&stride.of))
            .map(|dealing| dealing.share / dealing.advance)
            .product();
        let ratio = if sampled > 0.0 { access.runs * dealt / sampled } else { 0.0 };
        let is_first = |reuse: &Reuse| reuse.within == 0 && reuse.is_between_trips;
        profile
            .touched
            .iter_mut()
            .chain(&mut profile.dirtied)
            .filter(|reuse| !is_first(reuse))
            .for_each(|reuse| reuse.lines *= ratio);
    }
    analysis.profiles
}

/// What one access touches in a piece of code.
#[derive(Clone)]
struct Touch {
    access: AccessId,
    /// It stands for the lines that the access writes, which are followed apart.
    is_dirty: bool,
    patches: Patches,
    /// The bytes that nothing before it in that piece has touched.
    first: f64,
}

/// The bytes that `touches` cover.
fn volume(touches: &[Touch]) -> f64 {
    touches.iter().filter(|touch| !touch.is_dirty).map(|touch| touch.first).sum()
}

/// One touch for each access, from those of several strata.
fn merged(touches: Vec<Touch>) -> Vec<Touch> {
    let mut by_access: IndexMap<(AccessId, bool), Touch> = IndexMap::default();
    for touch in touches {
        let whole = by_access.entry((touch.access, touch.is_dirty)).or_insert(Touch {
            patches: Patches::new(),
            first: 0.0,
            ..touch
        });
        whole.first += touch.first;
        cover::gather(&mut whole.patches, touch.patches);
    }
    by_access.into_values().collect()
}

struct Analysis<'a> {
    program: &'a Program,
    view: &'a View,
    line: f64,
    grids: Vec<Grid>,
    /// Whether the length of some inner loop follows each loop's index.
    slopes: Vec<bool>,
    /// The trip at which each enclosing loop is being analysed.
    trips: Vec<f64>,
    profiles: Vec<Profile>,
    /// How many runs of each access the strata stand for.
    sampled: Vec<f64>,
}

impl Analysis<'_> {
    fn key(&self, touch: &Touch) -> (usize, bool) {
        (self.program.accesses[touch.access].array, touch.is_dirty)
    }

    /// A reuse of no lines, with the size and the rows of `touch`.
    fn shape(&self, touch: &Touch) -> Reuse {
        let access = &self.program.accesses[touch.access];
        let (width, pitch) =
            touch.patches.last().map(|last| self.grids[access.array].rows_of(last, self.line)).unwrap_or_default();
        Reuse {
            own: touch.patches.iter().map(Patch::volume).sum(),
            width,
            pitch,
            is_random: access.is_random,
            ..Reuse::default()
        }
    }

    fn keep(&mut self, touch: &Touch, reuse: Reuse) {
        let profile = &mut self.profiles[touch.access];
        let reuses = if touch.is_dirty { &mut profile.dirtied } else { &mut profile.touched };
        reuses.extend((reuse.lines > 0.0).then_some(Reuse { own: reuse.own.min(reuse.distance), ..reuse }));
    }

    fn record(&mut self, touch: &Touch, bytes: f64, distance: f64, within: LoopId, is_between_trips: bool) {
        self.keep(touch, Reuse { lines: bytes / self.line, distance, within, is_between_trips, ..self.shape(touch) });
    }

    /// One run of an access, by all the trips that run at once.
    fn access(&mut self, id: AccessId, weight: f64, touches: &mut Vec<Touch>) {
        let access = &self.program.accesses[id];
        let grid = &self.grids[access.array];
        let mut patch = grid.element(self.program, access, &self.trips, self.line);
        for stride in access.strides.iter().rev() {
            if let Some(dealing) = self.view.dealings.get(&stride.of) {
                patch = grid.swept(&patch, access, stride.bytes, 0.0, dealing.together);
                patch = patch.repeated(if stride.bytes == 0.0 || access.is_random { 1.0 } else { dealing.copies });
            }
        }
        self.sampled[id] += weight;
        let touch = Touch { access: id, is_dirty: false, first: patch.volume(), patches: Patches::from_buf([patch]) };
        let dirty = access.is_store.then(|| Touch { is_dirty: true, ..touch.clone() });
        touches.extend([touch].into_iter().chain(dirty));
    }

    /// One trip of a loop, which stands for `weight` trips of the whole run.
    fn body(&mut self, id: LoopId, weight: f64, depth: usize) -> Vec<Touch> {
        let nest = &self.program.loops[id];
        let is_hidden = self.view.hidden.get(id) == Some(&true);
        let items = || {
            nest.items
                .iter()
                .filter(|item| matches!(item, Item::Loop(_)) || matches!(item, Item::Access(_) if !is_hidden))
        };
        if let (Some(Item::Loop(only)), 1) = (items().next(), items().count()) {
            return self.whole(*only, weight, depth);
        }
        let mut covers: HashMap<(usize, bool), Cover> = HashMap::new();
        // For each array, the last item that touched it and how much of it that was.
        let mut latest: IndexMap<usize, (usize, f64)> = IndexMap::default();
        let (mut all, mut sizes, mut total) =
            (Vec::with_capacity(nest.items.len() + 1), Vec::with_capacity(nest.items.len()), 0.0);
        let (mut touches, mut before_sharing) = (Vec::new(), Vec::new());
        for item in items() {
            match item {
                Item::Access(access) => self.access(*access, weight, &mut touches),
                Item::Loop(inner) => touches = self.whole(*inner, weight, depth),
                _ => {}
            }
            let size = volume(&touches);
            before_sharing.clear();
            for touch in &mut touches {
                before_sharing.push(touch.first);
                touch.first = covers.entry(self.key(touch)).or_default().add_all(&touch.patches).min(touch.first);
            }
            total += volume(&touches);
            for (touch, first) in touches.iter().zip(&before_sharing).filter(|(touch, first)| **first > touch.first) {
                // Two sweeps in the same order meet a line half of each apart.
                let before = latest.get(&self.key(touch).0).map_or(0, |(item, _)| *item);
                let between: f64 = latest.values().filter(|(item, _)| *item > before).map(|(_, bytes)| bytes).sum();
                let distance = (between + (sizes.get(before).unwrap_or(&size) + size) / 2.0).min(total);
                self.record(touch, (first - touch.first) * weight, distance, id, false);
            }
            for (touch, first) in touches.iter().zip(&before_sharing) {
                let (item, bytes) = latest.entry(self.key(touch).0).or_default();
                *bytes = if *item == sizes.len() { *bytes } else { 0.0 } + if touch.is_dirty { 0.0 } else { *first };
                *item = sizes.len();
            }
            sizes.push(size);
            all.extend(touches.drain(..).filter(|touch| touch.first > 0.0));
        }
        all
    }

    /// One entry of a loop, from each of `weight` trips of the loop around it.
    fn whole(&mut self, id: LoopId, weight: f64, depth: usize) -> Vec<Touch> {
        let (program, dealing) = (self.program, self.view.dealings.get(&id));
        let nest = &program.loops[id];
        let position = |symbol: &Symbol| {
            program
                .ancestry(id)
                .find(|outer| program.loops[*outer].index.as_ref() == Some(symbol))
                .map_or(0.0, |outer| self.trips[outer])
        };
        let odds = (nest.entries / nest.parent.map_or(1.0, |parent| program.loops[parent].trips)).min(1.0);
        let length = nest.sloped_trips.as_ref().map_or(nest.mean_trips(), |trips| trips.approximate(&position));
        let (advance, share) = dealing.map_or((1.0, 1.0), |dealing| (dealing.advance, dealing.share));
        let steps = (length * share / advance).max(1.0);
        if length.is_nan() || length <= 0.0 || odds <= 0.0 {
            return Vec::new();
        }
        let strata = if self.slopes[id] { STRATA[depth.min(STRATA.len() - 1)].min(steps.floor()) } else { 1.0 };
        let mut covers: HashMap<(usize, bool), Cover> = HashMap::new();
        let (mut touches, count) = (Vec::new(), steps / strata);
        for stratum in 0..strata as usize {
            // A thread's share of a loop that changes is spread over all of it, as the mean of the threads.
            let (middle, behind) = (((stratum as f64 + 0.5) * count - 0.5).max(0.0).floor(), stratum as f64 * count);
            self.trips[id] = if self.slopes[id] { (middle * advance / share).floor() } else { middle * advance };
            let mut own = self.body(id, weight * odds * count, depth + usize::from(self.slopes[id]));
            let one_trip = volume(&own);
            for touch in own.iter_mut().filter(|_| steps > 1.0) {
                let (access, shape) = (&program.accesses[touch.access], self.shape(touch));
                let taken = count * if access.home == id { (access.runs / nest.trips).min(1.0) } else { 1.0 };
                let (grid, stride) = (&self.grids[access.array], access.stride(id) * advance);
                for patch in &mut touch.patches {
                    *patch = grid
                        .swept(patch, access, stride, middle - behind, count)
                        .thinned(patch.volume() * taken.max(1.0));
                }
                let in_all_trips = touch.first * count;
                touch.first = covers.entry(self.key(touch)).or_default().add_all(&touch.patches).min(in_all_trips);
                let lines = (in_all_trips - touch.first) * weight * odds / self.line;
                let distance = if access.is_random {
                    one_trip.max(touch.patches.iter().map(Patch::volume).sum())
                } else {
                    one_trip
                };
                self.keep(touch, Reuse { lines, distance, within: id, is_between_trips: true, ..shape });
            }
            if stratum == 0 { touches = own } else { touches.append(&mut own) }
        }
        if strata > 1.0 {
            touches = merged(touches);
        }
        touches.retain(|touch| touch.first > 0.0);
        if self.view.flushed.contains(&id) {
            touches.iter().for_each(|touch| self.record(touch, touch.first * weight * odds, f64::INFINITY, id, false));
            return Vec::new();
        }
        touches
    }
}

impl Reuse {
    /// How many times over the data in between fills the sets that this reuse falls in. A pitch that shares a
    /// power of two with `period`, the span over which addresses choose the set, crowds its rows into few sets.
    pub fn load(&self, capacity: f64, period: f64) -> f64 {
        if self.pitch == 0.0 || self.width >= period {
            return self.distance / capacity;
        }
        let common =
            if self.pitch.fract() == 0.0 { num_integer::gcd(self.pitch as u64, period as u64) as f64 } else { 1.0 };
        let sets_used = (self.width / common).min(1.0);
        (self.distance + self.own * (1.0 / sets_used - 1.0)) / capacity
    }

    /// The lines that miss a cache, given the miss ratio for regular reuse at a load.
    pub fn misses(&self, load: f64, miss_ratio: impl Fn(f64) -> f64) -> f64 {
        self.lines
            * if self.distance.is_infinite() {
                1.0
            } else if self.is_random {
                (1.0 - 1.0 / load).max(0.0)
            } else {
                miss_ratio(load)
            }
    }
}
