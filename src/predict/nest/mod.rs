//! A model with its sizes in place, as the hardware models want it: loops with exact trip totals, operations with
//! their dependences, and accesses with a stride for each enclosing loop.

mod address;
mod build;

use crate::flow::{Placement, Site};
use crate::sym::{Poly, Symbol};

/// An index into [`Program::loops`].
pub type LoopId = usize;
/// An index into [`Program::accesses`].
pub type AccessId = usize;

/// A whole model. Loop 0 is the root, which runs once; a loop comes after the loops around it.
#[derive(Debug, Default)]
pub struct Program {
    pub loops: Vec<Loop>,
    pub accesses: Vec<Access>,
    pub arrays: Vec<Array>,
}

#[derive(Debug)]
pub struct Array {
    pub name: String,
    /// 0 if not known.
    pub bytes: f64,
    /// The model allocates it, so its pages are new.
    pub is_fresh: bool,
}

/// A loop, or a region or task as a loop of one trip.
#[derive(Debug, Default)]
pub struct Loop {
    pub site: Site,
    pub parent: Option<LoopId>,
    /// The loop that is the region around it, or itself.
    pub region: Option<LoopId>,
    pub role: Role,
    pub index: Option<Symbol>,
    /// Its trips, where they grow or shrink steadily with an outer index.
    pub sloped_trips: Option<Poly>,
    /// Its trips differ from one entry to the next.
    pub is_uneven: bool,
    /// How often it starts, in all.
    pub entries: f64,
    /// How often its body runs, in all.
    pub trips: f64,
    /// For a task, the element that it writes, if no other of that array is among its dependences.
    pub written_element: Option<Poly>,
    pub is_parallel: bool,
    pub is_simd: bool,
    /// Its length is a constant of the source.
    pub is_fixed: bool,
    /// On a GPU, it and not the innermost parallel loop numbers neighbouring threads.
    pub is_swapped: bool,
    /// How many of its trips a tile holds.
    pub tile: Option<f64>,
    pub collapse: usize,
    pub chunk: Option<f64>,
    pub on_demand: bool,
    pub reductions: f64,
    pub ops: Vec<Op>,
    pub items: Vec<Item>,
    pub bulk: Vec<Bulk>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Loop,
    Region(Region),
    /// A task, with the objects that it reads (false) and writes (true).
    Task(Vec<(i64, bool)>),
    /// One thread at a time.
    Exclusive,
    /// A call of this kernel, outside any region.
    Call(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub placement: Placement,
    pub gangs: Option<f64>,
    pub gang_size: Option<f64>,
    pub queue: Option<i64>,
    pub is_unmapped: bool,
}

/// What a loop's body does, in order.
#[derive(Debug)]
pub enum Item {
    Access(AccessId),
    Loop(LoopId),
    Transfer(Transfer),
    /// For these queues, or for everything; `queue` waits instead of the host.
    Wait {
        queues: Vec<i64>,
        queue: Option<i64>,
    },
    /// A gang keeps this array in its fast memory.
    Staged(usize),
}

/// All the runs of one transfer or message.
#[derive(Debug)]
pub struct Transfer {
    pub direction: Direction,
    /// `None` for one that no directive asks for.
    pub array: Option<usize>,
    pub at: crate::error::Location,
    pub count: f64,
    pub bytes: f64,
    pub queue: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    ToDevice,
    FromDevice,
    BetweenNodes,
}

/// One operation of a loop's body.
#[derive(Clone, Debug)]
pub struct Op {
    pub kind: OpKind,
    /// How often it runs for each trip of its loop.
    pub weight: f64,
    /// The operations of the same body whose results it needs.
    pub inputs: Vec<usize>,
    /// It also needs a result from outside that body.
    pub has_outer_input: bool,
    /// It runs only under a condition.
    pub is_guarded: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OpKind {
    Arithmetic {
        name: String,
        format: Format,
        count: f64,
        flops: f64,
    },
    Access(AccessId),
    /// The previous trip's result of an operation of this body; `None` if of an inner loop or of nothing.
    Carried(Option<usize>),
    /// A branch on data, with the probability of its rarer way.
    Branch {
        rarer: f64,
        exits: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Single,
    Double,
    Integer,
    /// A call whose body is not known.
    Opaque,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub array: usize,
    pub bytes: f64,
    pub is_store: bool,
    pub may_alias: bool,
    pub is_atomic: bool,
    /// The loop that it is directly in.
    pub home: LoopId,
    /// How often it runs, in all.
    pub runs: f64,
    /// Its offset in bytes, as written.
    pub offset: Poly,
    /// Its offset when every index is 0, as a line through the middle of its range.
    pub base: f64,
    /// For each enclosing loop, outermost first.
    pub strides: Vec<Stride>,
    /// Data decides where in its array it falls.
    pub is_random: bool,
    /// Random accesses with the same number here have the same subscript.
    pub draw: usize,
}

/// How far an access moves from one trip of a loop to the next.
#[derive(Clone, Copy, Debug)]
pub struct Stride {
    pub of: LoopId,
    /// In bytes; for a random access, not 0 if it moves at all.
    pub bytes: f64,
}

/// All the runs of a use that says how much, but not where or in what order.
#[derive(Debug)]
pub struct Bulk {
    pub is_flops: bool,
    pub amount: f64,
    /// The parallel tasks of its block.
    pub tasks: f64,
    pub traits: Vec<String>,
    /// The bytes of one element, and those between elements, where given.
    pub element: Option<f64>,
    pub stride: Option<f64>,
}

impl Loop {
    pub fn mean_trips(&self) -> f64 {
        if self.entries > 0.0 { self.trips / self.entries } else { 0.0 }
    }

    pub fn as_region(&self) -> Option<&Region> {
        match &self.role {
            Role::Region(region) => Some(region),
            _ => None,
        }
    }

    pub fn children(&self) -> impl Iterator<Item = LoopId> {
        self.items.iter().filter_map(|item| if let Item::Loop(id) = item { Some(*id) } else { None })
    }

    pub fn accesses(&self) -> impl Iterator<Item = AccessId> {
        self.items.iter().filter_map(|item| if let Item::Access(id) = item { Some(*id) } else { None })
    }

    pub fn flops(&self) -> f64 {
        let each_trip = self
            .ops
            .iter()
            .map(|op| if let OpKind::Arithmetic { flops, .. } = op.kind { flops * op.weight } else { 0.0 });
        each_trip.sum::<f64>() * self.trips
            + self.bulk.iter().filter(|bulk| bulk.is_flops).map(|bulk| bulk.amount).sum::<f64>()
    }
}

impl Access {
    /// How many bytes after `other` it lies, if that is the same in every trip.
    pub fn gap_from(&self, other: &Self) -> Option<f64> {
        self.offset.excess_over(&other.offset).map(|gap| gap.to_f64())
    }

    /// How far it moves with each trip of `id`.
    pub fn stride(&self, id: LoopId) -> f64 {
        self.strides.iter().find(|stride| stride.of == id).map_or(0.0, |stride| stride.bytes)
    }
}

impl Program {
    /// `id` and the loops around it, innermost first.
    pub fn ancestry(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(Some(id), |id| self.loops[*id].parent)
    }

    /// `id` and the loops inside it.
    pub fn subtree(&self, id: LoopId) -> std::ops::Range<LoopId> {
        id..self.loops[id].children().last().map_or(id + 1, |last| self.subtree(last).end)
    }

    pub fn renumber_queues(&mut self, renumbered: &dyn Fn(i64) -> i64) {
        for nest in &mut self.loops {
            let own = if let Role::Region(region) = &mut nest.role { region.queue.as_mut() } else { None };
            let inner = nest.items.iter_mut().flat_map(|item| match item {
                Item::Transfer(transfer) => transfer.queue.iter_mut().collect(),
                Item::Wait { queues, queue } => queues.iter_mut().chain(queue).collect(),
                _ => Vec::new(),
            });
            own.into_iter().chain(inner).for_each(|queue| *queue = renumbered(*queue));
        }
    }

    pub fn region_of(&self, id: LoopId) -> Option<&Region> {
        self.loops[self.loops[id].region?].as_region()
    }
}
