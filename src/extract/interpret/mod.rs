//! Runs a program on symbols, and writes down its skeleton.
//!
//! Every call is followed with its own arguments. A loop's body runs once, with a symbol for each value that it
//! carries; the symbols are then solved for as functions of the trip number. Both arms of a branch run, and their
//! values are merged. Jumps are conditions under which the statements that follow are skipped.
//!
//! Invariant: what cannot be followed becomes an unknown symbol or a note, never a guess.

mod arithmetic;
mod branch;
mod call;
mod directive;
mod entry;
mod expression;
mod hint;
mod layout;
mod library;
mod memo;
mod messages;
mod place;
mod recurrence;
mod repetition;
mod statement;
mod transfer;
mod trips;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

pub use entry::{Run, run};

use super::Options;
use super::memory::{Cell, Known, Memory, ObjectId, Provenance, Slot, Value};
use super::skeleton::{Event, Node, Op, OpId, OpKind, Sharing, Site};
use super::symbols::{Meaning, Symbols};
use crate::error::{Error, Location, Result};
use crate::ir::{Compute, Function, Program, Type, VarId};
use crate::sym::{Cond, Poly, Symbol};

/// How many statements may be followed; one counts once for each chain of calls that reaches it.
const MOST_STEPS: usize = 20_000_000;
/// A value with more atoms than this is no longer followed.
const LARGEST_VALUE: usize = 200;

/// The cells that say which jump is under way.
#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
    Return,
    Exit,
}

/// A place in the program as reached by one chain of calls, which stays the same when a loop is run again.
type Occasion = (u64, usize);

/// One call that is under way.
struct Frame<'a> {
    function: &'a Function,
    /// Stands for the chain of calls that led here.
    path: u64,
    /// Data directives that last until it returns.
    declared: Vec<transfer::Movement>,
}

/// What the directives on the next loop or branch ask of it.
#[derive(Default)]
struct Pending {
    sharing: Option<Sharing>,
    trips: Option<Poly>,
    label: Option<String>,
    conditions: VecDeque<Cond>,
}

struct Interpreter<'a> {
    program: &'a Program,
    options: &'a Options,
    memory: Memory,
    symbols: Symbols,
    /// The steps of the innermost list that is being written.
    nodes: Vec<Node>,
    frames: Vec<Frame<'a>>,
    /// Holds the cells of [`Jump`], and the result of the running function after them.
    control: ObjectId,
    variables: HashMap<VarId, ObjectId>,
    /// The variables that some statement assigns or takes the address of.
    reassigned: HashSet<VarId>,
    /// Parameters by the name of a macro or of a modelling directive's declaration.
    named: HashMap<String, Symbol>,
    /// Variables that a modelling directive has made parameters.
    pinned: HashMap<ObjectId, Symbol>,
    /// Globals that a modelling directive has read before they were set.
    awaited: HashMap<ObjectId, Symbol>,
    /// What cells held before the program touched them.
    inputs: BTreeMap<Cell, Slot>,
    allocations: HashMap<Occasion, ObjectId>,
    readings: HashMap<Occasion, Symbol>,
    /// The ranges of bytes in each array that data clauses have named.
    mapped_ranges: HashMap<ObjectId, Vec<(Poly, Poly)>>,
    /// For each loop, the cells that its trips are known to change.
    changed_by: HashMap<Occasion, BTreeMap<Cell, Slot>>,
    /// Operations that turned out to be loop control.
    bookkeeping: HashSet<OpId>,
    pending: Pending,
    /// Where a profile would count the next branch.
    site: Option<Site>,
    /// Where a profile would count each comparison by itself.
    comparisons: Vec<(Cond, Site)>,
    /// The kind of the parallel region that is running.
    region: Option<Compute>,
    /// The launch sizes that the region's loops ask for.
    launch: (Option<Poly>, Vec<(Location, Poly)>),
    /// The threads that `omp_set_num_threads` last asked for.
    threads: Option<Poly>,
    /// Whether directives on loops are passed over, as under a false `if` clause.
    is_sequential: bool,
    is_atomic: bool,
    /// The directive that has host and device share their memory.
    unified_memory: Option<Location>,
    /// Whether the test of a loop is being evaluated.
    is_testing_loop: bool,
    is_whole_program: bool,
    /// Whether the code that is running is part of the model.
    is_recording: bool,
    /// Whether an expression of a modelling directive is being evaluated.
    is_modelling: bool,
    /// The function whose arguments are wanted, and the integers that each of its calls saw.
    watched: Option<(&'a Function, Vec<BTreeMap<VarId, Poly>>)>,
    entry_function: Option<&'a Function>,
    /// The `modelregion` that counts, and its label.
    model_region: Option<Location>,
    region_label: Option<String>,
    memos: memo::Memos,
    loop_depth: usize,
    next_op: usize,
    steps: usize,
}

impl Interpreter<'_> {
    fn emit(&mut self, node: Node) {
        if self.is_recording {
            self.nodes.push(node);
        }
    }

    fn event(&mut self, event: Event, at: &Location) {
        self.emit(Node::Event(event, at.clone()));
    }

    fn note(&mut self, at: &Location, message: String) {
        self.event(Event::Note(message), at);
    }

    fn op(&mut self, kind: OpKind, inputs: &[Option<OpId>], at: &Location) -> OpId {
        self.next_op += 1;
        let id = OpId(self.next_op);
        self.emit(Node::Op(Op { id, kind, after: inputs.iter().flatten().copied().collect(), at: at.clone() }));
        id
    }

    fn arithmetic_op(
        &mut self,
        name: &str,
        ty: &Type,
        flops: i64,
        inputs: &[Option<OpId>],
        at: &Location,
    ) -> Option<OpId> {
        let matters = flops > 0 || inputs.iter().any(Option::is_some);
        matters.then(|| self.op(OpKind::Arithmetic { name: name.to_owned(), ty: ty.clone(), flops }, inputs, at))
    }

    /// Runs `action`, and takes the steps that it writes instead of keeping them.
    fn capture<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Vec<Node>)> {
        let outer = std::mem::take(&mut self.nodes);
        let result = action(self);
        let captured = std::mem::replace(&mut self.nodes, outer);
        Ok((result?, captured))
    }

    fn count_step(&mut self, at: &Location) -> Result<()> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            let error =
                Error::new(format!("following every call takes more than the limit of {MOST_STEPS} statements"));
            return Err(error.at(at).help("start lower in the call tree with --entry"));
        }
        Ok(())
    }

    fn occasion<T>(&self, place: &T) -> Occasion {
        (self.frames.last().map_or(0, |frame| frame.path), std::ptr::from_ref(place).addr())
    }

    fn object_of(&mut self, id: VarId) -> ObjectId {
        let variable = self.program.variable(id);
        *self
            .variables
            .entry(id)
            .or_insert_with(|| self.memory.create(&variable.name, Provenance::Variable(id), &variable.at))
    }

    fn control_cell(&self, position: i64) -> Cell {
        (self.control, Poly::int(position))
    }

    fn result_cell(&self) -> Cell {
        self.control_cell(Jump::Exit as i64 + 1)
    }

    /// When `jump` is under way.
    fn jumping(&self, jump: Jump) -> Cond {
        match self.memory.get(&self.control_cell(jump as i64)).map(|slot| &slot.value.known) {
            Some(Known::Truth(cond)) => cond.clone(),
            _ => Cond::Always(false),
        }
    }

    fn set_jumping(&mut self, jump: Jump, cond: Cond) {
        self.memory.set(self.control_cell(jump as i64), Some(Slot::scalar(Known::Truth(cond).into(), Type::INT)));
    }

    /// The value as a polynomial, with a new unknown if nothing is known of it.
    fn number(&mut self, value: &Value) -> Poly {
        match &value.known {
            Known::Number(poly) => poly.clone(),
            Known::Truth(cond) => cond.indicator(),
            _ => self.symbols.value(Meaning::Computed),
        }
    }

    /// When the value is not zero.
    fn truth(&mut self, value: &Value, at: &Location) -> Cond {
        match &value.known {
            Known::Truth(cond) => cond.clone(),
            Known::Number(poly) => Cond::equals_zero(&self.without_selectors(poly)).not(),
            Known::Pointer(_) | Known::Function(_) => Cond::Always(true),
            Known::Parts(_) | Known::Nothing => self.symbols.outcome(at),
        }
    }

    /// Remembers that `site` shows how often `cond` holds, if that is one comparison which data may decide.
    fn offer_for_profile(&mut self, cond: &Cond, site: Option<Site>) {
        if let Some(site) = site.filter(|_| cond.operand().is_some_and(|poly| self.symbols.has_unknown(poly))) {
            self.comparisons.push((cond.clone(), site));
        }
    }

    /// A number, unless it has grown too large to follow.
    fn bounded(&mut self, poly: Poly) -> Known {
        let is_huge = (poly.is_larger_than(LARGEST_VALUE) && !self.is_modelling)
            || poly
                .terms()
                .iter()
                .any(|(factors, value)| value.bits() > 256 || factors.iter().any(|(_, power)| *power > 16));
        if is_huge { Known::Nothing } else { Known::Number(poly) }
    }
}
