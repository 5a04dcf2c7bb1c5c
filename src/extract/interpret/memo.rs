//! Follows a call only once where a large function is called again and again in the same state, so that the work on
//! a deep call tree grows with its functions and not with its calls.
//!
//! A call is shared only if it leaves everything outside its own locals as it found it. Another stands for it while
//! the arguments and every object that it read are the same.

use std::collections::{BTreeSet, HashMap};

use super::Interpreter;
use crate::error::{Location, Result};
use crate::extract::memory::{Known, ObjectId, Provenance, Value};
use crate::extract::skeleton::{Event, Node, Scope, ScopeKind};
use crate::ir::{Function, Storage};
use crate::sym::Poly;

/// A function is followed in place this often first, and always if a call of it is shorter than this many statements.
const CALLS_IN_PLACE: usize = 16;
const SHORTEST_SHARED: usize = 500;
/// How many states of one function are remembered.
const MOST_STATES: usize = 64;

type Contents = Vec<(Poly, Known)>;

/// A call that can stand for later ones.
struct Memo {
    arguments: Vec<Known>,
    is_recorded: bool,
    read: Vec<(ObjectId, Contents)>,
    result: Known,
    /// The number of its steps among the shared ones, if it has any.
    steps: Option<usize>,
    statements: usize,
}

#[derive(Default)]
pub(super) struct Memos {
    /// For each function, how often it has been followed, and its shared calls.
    functions: HashMap<*const Function, (usize, Vec<Memo>)>,
    /// The steps of each shared call, callees first.
    pub bodies: Vec<Node>,
    /// The statements that shared calls have stood for.
    spared: usize,
}

impl Interpreter<'_> {
    fn contents_of(&self, object: ObjectId) -> Contents {
        self.memory.cells_of(object).map(|(offset, slot)| (offset.clone(), slot.value.known.clone())).collect()
    }

    /// Whether it means the same at every place in the program.
    fn is_timeless(&self, known: &Known) -> bool {
        match known {
            Known::Number(poly) => self.symbols.is_invariant(poly),
            Known::Truth(cond) => self.symbols.is_invariant(&cond.indicator()),
            Known::Pointer(pointer) => self.symbols.is_invariant(&pointer.offset),
            Known::Function(_) | Known::Nothing => true,
            Known::Parts(_) => false,
        }
    }

    /// Whether it is a local of a function that has returned.
    fn is_gone(&self, object: ObjectId) -> bool {
        let Provenance::Variable(id) = self.memory.object(object).origin else { return false };
        let (variable, own) = (self.program.variable(id), self.program.variable(id).span);
        let holds_it = |function: &Function| {
            function.span.unit == own.unit && (function.span.start..function.span.end).contains(&own.start)
        };
        matches!(variable.storage, Storage::Local | Storage::Parameter)
            && own.start < own.end
            && !self.frames.iter().any(|frame| holds_it(frame.function))
    }

    /// Runs `follow`, which is a call of `function` with `arguments`, unless an earlier call stands for it.
    pub(super) fn once(
        &mut self,
        function: &Function,
        arguments: &[Value],
        at: &Location,
        follow: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let key = std::ptr::from_ref(function);
        let (calls, _) = self.memos.functions.entry(key).or_default();
        *calls += 1;
        if *calls <= CALLS_IN_PLACE
            || self.region.is_some()
            || self.is_modelling
            || !arguments.iter().all(|value| self.is_timeless(&value.known))
        {
            return follow(self);
        }
        let arguments: Vec<Known> = arguments.iter().map(|value| value.known.clone()).collect();
        let fits = |memo: &&Memo| {
            memo.arguments == arguments
                && memo.is_recorded == self.is_recording
                && memo.read.iter().all(|(object, contents)| self.contents_of(*object) == *contents)
        };
        if let Some(memo) = self.memos.functions[&key].1.iter().find(fits) {
            let (result, steps) = (memo.result.clone(), memo.steps);
            self.memos.spared = self.memos.spared.saturating_add(memo.statements);
            steps.into_iter().for_each(|number| self.event(Event::Repeats(number), at));
            return Ok(result.into());
        }
        let (mark, readings, statements) = (self.memory.mark(), self.readings.len(), self.steps + self.memos.spared);
        self.memory.start_noting_reads();
        let followed = self.capture(follow);
        let read: BTreeSet<ObjectId> = self.memory.finish_noting_reads();
        let (result, nodes) = followed?;
        let statements = (self.steps + self.memos.spared - statements).min(SHORTEST_SHARED);
        let is_neutral = statements == SHORTEST_SHARED
            && self.memos.functions[&key].1.len() < MOST_STATES
            && self.readings.len() == readings
            && !matches!(result.known, Known::Pointer(_) | Known::Parts(_))
            && self.memory.changed_since(mark).all(|object| self.is_gone(object));
        let outside = read.into_iter().filter(|object| is_neutral && !self.is_gone(*object));
        let read: Vec<_> = outside.map(|object| (object, self.contents_of(object))).collect();
        if !is_neutral
            || !read
                .iter()
                .flat_map(|(_, contents)| contents)
                .all(|(offset, known)| self.symbols.is_invariant(offset) && self.is_timeless(known))
        {
            self.nodes.extend(nodes);
            return Ok(result);
        }
        let steps = (!nodes.is_empty()).then_some(self.memos.bodies.len());
        if let Some(number) = steps {
            let kind = ScopeKind::Shared(number, function.name.clone());
            self.memos.bodies.push(Node::Scope(Box::new(Scope {
                kind,
                body: nodes,
                span: function.span,
                at: at.clone(),
            })));
            self.event(Event::Repeats(number), at);
        }
        let result = Some(result.known).filter(|known| self.is_timeless(known)).unwrap_or(Known::Nothing);
        let memo = Memo { arguments, is_recorded: self.is_recording, read, result: result.clone(), steps, statements };
        self.memos.functions.entry(key).or_default().1.push(memo);
        Ok(result.into())
    }
}
