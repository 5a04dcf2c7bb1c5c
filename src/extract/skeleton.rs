//! The loop skeleton of a program: what is left of it once its values have been followed.

use crate::error::Location;
use crate::flow::Placement;
use crate::ir::{Independence, Span, Type, VarId};
use crate::sym::{Cond, Poly, Symbol};

use super::memory::ObjectId;

/// The number of an [`Op`], unique in the skeleton.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OpId(pub usize);

/// One step of the skeleton.
#[derive(Clone, Debug)]
pub enum Node {
    Op(Op),
    Loop(Box<Loop>),
    Branch(Box<Branch>),
    Scope(Box<Scope>),
    Event(Event, Location),
}

/// An operation or an access, and the results that it needs.
#[derive(Clone, Debug)]
pub struct Op {
    pub id: OpId,
    pub kind: OpKind,
    pub after: Vec<OpId>,
    pub at: Location,
}

#[derive(Clone, Debug)]
pub enum OpKind {
    /// `flops` is 0 for what takes time but is not counted.
    Arithmetic {
        name: String,
        ty: Type,
        flops: i64,
    },
    Access(Access),
    /// The result that this operation gave in the previous trip of the enclosing loop.
    Carried(Option<OpId>),
}

#[derive(Clone, Debug)]
pub struct Access {
    pub object: ObjectId,
    /// In bytes.
    pub offset: Poly,
    pub bytes: Poly,
    pub is_store: bool,
    pub may_alias: bool,
    pub is_atomic: bool,
    /// A modelling directive states its cost, so it only serves to size its array.
    pub is_replaced: bool,
    /// Traits that a modelling directive adds.
    pub traits: Traits,
}

pub type Traits = Vec<(String, Option<Poly>)>;

#[derive(Clone, Debug)]
pub struct Loop {
    pub site: Option<Site>,
    /// Counts from 0.
    pub index: Symbol,
    /// What the source calls its counter.
    pub name: String,
    /// Not positive for a loop that does not run. It holds an unknown if it depends on data.
    pub trips: Poly,
    /// The result that its test turns on.
    pub test: Option<OpId>,
    pub sharing: Sharing,
    /// The variables that its trips write and that outlive a trip.
    pub scalars: Vec<(VarId, Role)>,
    pub body: Vec<Node>,
    pub label: Option<String>,
    pub span: Span,
    pub at: Location,
}

/// How a loop runs.
#[derive(Clone, Debug)]
pub struct Sharing {
    /// After analysis, only `Asserted` or `Denied`.
    pub independence: Independence,
    /// Only its region asserts that, as for a plain `acc loop`.
    pub is_implied: bool,
    pub lanes: bool,
    pub collapse: usize,
    pub chunk: Option<Poly>,
    pub on_demand: bool,
    /// The trips of a tile along this loop and those collapsed with it, outermost first.
    pub tile: Vec<Poly>,
    /// Arrays and scalars of which each thread has its own copy.
    pub private: Vec<ObjectId>,
    pub reductions: usize,
}

impl Sharing {
    pub const SERIAL: Self = Self {
        independence: Independence::Denied,
        is_implied: false,
        lanes: false,
        collapse: 1,
        chunk: None,
        on_demand: false,
        tile: Vec::new(),
        private: Vec::new(),
        reductions: 0,
    };

    pub fn is_parallel(&self) -> bool {
        self.independence == Independence::Asserted
    }
}

/// What a variable that a loop writes is to that loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The loop steps it.
    Counter,
    /// Each trip writes it before reading it.
    Private,
    /// It only gathers the trips' results, with this operator of C.
    Reduction(&'static str),
    /// A trip reads what an earlier one wrote.
    Carried,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub site: Option<Site>,
    pub cond: Cond,
    /// The result that it turns on.
    pub test: Option<OpId>,
    pub then: Vec<Node>,
    pub otherwise: Vec<Node>,
    pub at: Location,
}

/// Steps that belong together.
#[derive(Clone, Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    pub body: Vec<Node>,
    pub span: Span,
    pub at: Location,
}

#[derive(Clone, Debug)]
pub enum ScopeKind {
    /// One call of the function with this name.
    Call(String),
    /// The steps that each [`Event::Repeats`] of this number stands for, and their function. They do not run here.
    Shared(usize, String),
    Region(Region),
    /// A task, with what it reads (false) and writes (true).
    Task(Vec<((ObjectId, Poly), bool)>),
    /// One thread at a time.
    Exclusive,
    /// A statement that a modelling directive names.
    Labelled(String),
}

#[derive(Clone, Debug)]
pub struct Region {
    pub placement: Placement,
    pub gangs: Option<Poly>,
    pub gang_size: Option<Poly>,
    pub queue: Option<Poly>,
    /// No directive says how its data reaches a device.
    pub is_unmapped: bool,
}

impl Region {
    pub fn new(placement: Placement) -> Self {
        Self { placement, gangs: None, gang_size: None, queue: None, is_unmapped: false }
    }
}

/// Something that happens at one point.
#[derive(Clone, Debug)]
pub enum Event {
    /// Without `bytes`, the whole object moves.
    Transfer {
        object: ObjectId,
        bytes: Option<Poly>,
        to_device: bool,
        queue: Option<Poly>,
    },
    /// With the size if a directive gives it.
    Allocates(ObjectId, Option<Poly>),
    Frees(ObjectId),
    Staged(ObjectId),
    /// For these queues, or all; `queue` waits instead of the host.
    Wait {
        queues: Vec<Poly>,
        queue: Option<Poly>,
    },
    /// Demands that were stated, not inferred.
    Given {
        label: Option<String>,
        tasks: Option<Poly>,
        demands: Vec<Given>,
    },
    /// A call whose steps are those of a [`ScopeKind::Shared`].
    Repeats(usize),
    /// Something could not be followed.
    Note(String),
}

/// Text whose runs a profile can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    Expression(Span),
    /// An operand of a logical operator, when it is true.
    Holds(Span),
    /// A number of bytes, once for each element of this size in it.
    Elements(Span, i64),
    /// A statement where only one may stand.
    Alone(Span),
    /// The start of a statement among others.
    Before(Span),
    /// Its end.
    After(Span),
    /// The subject of a `switch`, when it selects this section (true) or none before it (false).
    Case(Span, (usize, bool)),
}

/// Where a loop's trips, or the odds of a branch's first arm, show as the ratio of two counts.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub reached: Probe,
    pub taken: Probe,
}

impl Site {
    /// That of `taken`, which runs or not after `test`.
    pub fn after(test: &crate::ir::Expr, taken: Option<Probe>) -> Option<Self> {
        Some(Self { reached: Probe::Expression(test.span?), taken: taken? })
    }
}

#[derive(Clone, Debug)]
pub struct Given {
    pub resource: String,
    pub amount: Poly,
    pub object: Option<ObjectId>,
    pub traits: Traits,
}

impl Node {
    pub fn children(&self) -> Vec<&Vec<Self>> {
        match self {
            Self::Loop(nest) => vec![&nest.body],
            Self::Branch(branch) => vec![&branch.then, &branch.otherwise],
            Self::Scope(scope) => vec![&scope.body],
            Self::Op(_) | Self::Event(..) => Vec::new(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Vec<Self>> {
        match self {
            Self::Loop(nest) => vec![&mut nest.body],
            Self::Branch(branch) => vec![&mut branch.then, &mut branch.otherwise],
            Self::Scope(scope) => vec![&mut scope.body],
            Self::Op(_) | Self::Event(..) => Vec::new(),
        }
    }

    pub fn as_access(&self) -> Option<&Access> {
        match self {
            Self::Op(Op { kind: OpKind::Access(access), .. }) => Some(access),
            _ => None,
        }
    }

    pub fn as_region(&self) -> Option<&Region> {
        match self {
            Self::Scope(scope) => match &scope.kind {
                ScopeKind::Region(region) => Some(region),
                _ => None,
            },
            _ => None,
        }
    }

    /// The results that it needs itself.
    pub fn inputs(&self) -> Vec<OpId> {
        match self {
            Self::Op(Op { kind: OpKind::Carried(from), after, .. }) => after.iter().chain(from).copied().collect(),
            Self::Op(op) => op.after.clone(),
            Self::Loop(nest) => nest.test.into_iter().collect(),
            Self::Branch(branch) => branch.test.into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Replaces each polynomial of its own.
    pub fn map_polys(&mut self, change: &mut dyn FnMut(&Poly) -> Poly) {
        fn arguments(traits: &mut Traits) -> impl Iterator<Item = &mut Poly> {
            traits.iter_mut().filter_map(|(_, argument)| argument.as_mut())
        }
        let polys: Vec<&mut Poly> = match self {
            Self::Op(Op { kind: OpKind::Access(access), .. }) => {
                [&mut access.offset, &mut access.bytes].into_iter().chain(arguments(&mut access.traits)).collect()
            }
            Self::Loop(nest) => [&mut nest.trips].into_iter().chain(&mut nest.sharing.chunk).collect(),
            Self::Branch(branch) => return branch.cond = branch.cond.map(change),
            Self::Scope(scope) => match &mut scope.kind {
                ScopeKind::Region(region) => {
                    [&mut region.gangs, &mut region.gang_size, &mut region.queue].into_iter().flatten().collect()
                }
                ScopeKind::Task(depends) => depends.iter_mut().map(|((_, offset), _)| offset).collect(),
                _ => Vec::new(),
            },
            Self::Event(Event::Transfer { bytes, queue, .. }, _) => bytes.iter_mut().chain(queue).collect(),
            Self::Event(Event::Allocates(_, bytes), _) => bytes.iter_mut().collect(),
            Self::Event(Event::Wait { queues, queue }, _) => queues.iter_mut().chain(queue).collect(),
            Self::Event(Event::Given { tasks, demands, .. }, _) => tasks
                .iter_mut()
                .chain(
                    demands
                        .iter_mut()
                        .flat_map(|given| [&mut given.amount].into_iter().chain(arguments(&mut given.traits))),
                )
                .collect(),
            Self::Op(_) | Self::Event(..) => Vec::new(),
        };
        polys.into_iter().for_each(|poly| *poly = change(poly));
    }
}

/// Calls `visit` on every node, outer ones first.
pub fn for_each<'a>(nodes: &'a [Node], visit: &mut dyn FnMut(&'a Node)) {
    for node in nodes {
        visit(node);
        node.children().into_iter().for_each(|body| for_each(body, visit));
    }
}

/// As [`for_each`], with leave to change them.
pub fn for_each_mut(nodes: &mut [Node], visit: &mut dyn FnMut(&mut Node)) {
    for node in nodes {
        visit(node);
        node.children_mut().into_iter().for_each(|body| for_each_mut(body, visit));
    }
}

/// Whether `test` holds for some node.
pub fn any(nodes: &[Node], test: &dyn Fn(&Node) -> bool) -> bool {
    nodes.iter().any(|node| test(node) || node.children().into_iter().any(|body| any(body, test)))
}

pub fn has_loop(nodes: &[Node]) -> bool {
    any(nodes, &|node| matches!(node, Node::Loop(_) | Node::Event(Event::Repeats(_), _)))
}

/// Removes, at any depth, the nodes for which `keep` fails; inner ones go first.
pub fn retain(nodes: &mut Vec<Node>, keep: &mut dyn FnMut(&mut Node) -> bool) {
    nodes.retain_mut(|node| {
        node.children_mut().into_iter().for_each(|body| retain(body, keep));
        keep(node)
    });
}
