//! What OpenACC and OpenMP directives mean, in terms that belong to neither.

use super::{Expr, Span, VarId};
use crate::error::Location;

/// One directive line.
#[derive(Clone, Debug)]
pub struct Directive {
    /// The standard that it is written in. Only translation may care.
    pub api: Api,
    /// What it does besides sharing out a loop.
    pub construct: Construct,
    /// How it shares out the loop that follows.
    pub sharing: Option<Sharing>,
    /// Its data clauses.
    pub mappings: Vec<Mapping>,
    /// Whether a device region copies, without a clause, even the arrays that it reaches through pointers.
    pub maps_all_arrays: bool,
    /// Variables of which each thread has its own copy.
    pub private: Vec<(VarId, Privacy)>,
    /// Variables whose copies are combined at the end.
    pub reductions: Vec<Reduction>,
    /// How many gangs, teams or host threads are asked for.
    pub gangs: Option<Expr>,
    /// The factors of the number of threads in a gang.
    pub gang_size: Vec<Expr>,
    /// It takes effect only if this holds.
    pub condition: Option<Expr>,
    /// The queue that it joins, if the host does not wait for it.
    pub queue: Option<Expr>,
    /// The queues that must finish first; an empty list means all.
    pub waits: Option<Vec<Expr>>,
    /// What it reads (false) and writes (true), for ordering tasks.
    pub depends: Vec<(Expr, bool)>,
    /// Its line in the unit.
    pub span: Span,
    /// Where it is.
    pub at: Location,
}

/// A standard for directives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenACC.
    OpenAcc,
    /// OpenMP.
    OpenMp,
}

/// What a [`Directive`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// Starts a parallel region.
    Compute(Compute),
    /// Moves data or keeps it on the device.
    Data(DataAction),
    /// Makes the statement's update indivisible.
    Atomic,
    /// Lets one thread at a time run the statement.
    Critical,
    /// Has one thread of the team run the statement.
    Single,
    /// Runs the statement beside its siblings: a task or a section.
    Task,
    /// Waits for the statement's tasks at its end.
    TaskGroup,
    /// Waits for other threads, tasks or queues.
    Wait,
    /// Keeps the mapped sections in a gang's fast memory.
    Cache,
    /// Says that host and device share their memory, so that nothing is copied.
    UnifiedMemory,
    /// Nothing that the model needs.
    Plain,
}

/// A kind of parallel region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compute {
    /// On the host's threads.
    Threads,
    /// On the device, where only marked loops are parallel.
    Device,
    /// On the device, where every loop that can be parallel is.
    Kernels,
    /// On one thread of the device.
    DeviceSerial,
}

/// When a data directive moves its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataAction {
    /// Before and after its statement.
    Around,
    /// Now, and the data stays on the device.
    Enter,
    /// Now, if nothing else keeps the data there; or with `true`, whatever else does.
    Exit(bool),
    /// Now, and what is on the device stays there.
    Update,
}

/// One array or section in a data clause.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// The array, or a pointer to it.
    pub data: Expr,
    /// The first element and the length along each dimension, outermost first, where given.
    pub section: Vec<(Option<Expr>, Option<Expr>)>,
    /// Whether it is copied to the device.
    pub to_device: bool,
    /// Whether it is copied back.
    pub from_device: bool,
    /// Whether it moves even when it is already there.
    pub always: bool,
    /// Whether the program promises that it is already there.
    pub is_present: bool,
}

/// How a loop is shared out.
#[derive(Clone, Debug)]
pub struct Sharing {
    /// Whether its trips may run at once.
    pub independence: Independence,
    /// Whether threads share it.
    pub threads: bool,
    /// Whether vector lanes share it.
    pub lanes: bool,
    /// How many nested loops it covers.
    pub collapse: usize,
    /// The trips in a chunk.
    pub chunk: Option<Expr>,
    /// Whether chunks go to whichever thread is free.
    pub on_demand: bool,
    /// The tile sizes, innermost loop first.
    pub tile: Vec<Expr>,
}

/// Whether the trips of a loop may run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Independence {
    /// The directive says so.
    Asserted,
    /// Analysis decides.
    Automatic,
    /// As the enclosing region has it: by analysis under `kernels`, asserted elsewhere.
    OfRegion,
    /// The directive says that they may not.
    Denied,
}

/// How a private copy relates to the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privacy {
    /// Not at all.
    Plain,
    /// It starts with the original's value.
    First,
    /// The original gets the last trip's value.
    Last,
}

/// A variable whose copies are combined.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// The operator, spelt as in C.
    pub operator: String,
    /// The variable.
    pub variable: VarId,
    /// The list item as written, with its section if it has one.
    pub text: String,
}

impl Directive {
    /// A directive without clauses.
    pub fn new(api: Api, construct: Construct, span: Span, at: &Location) -> Self {
        let (mappings, private, reductions, gang_size, depends) = Default::default();
        let (sharing, gangs, condition, queue, waits) = Default::default();
        Self {
            api,
            maps_all_arrays: api == Api::OpenAcc,
            construct,
            sharing,
            mappings,
            private,
            reductions,
            gangs,
            gang_size,
            condition,
            queue,
            waits,
            depends,
            span,
            at: at.clone(),
        }
    }
}
