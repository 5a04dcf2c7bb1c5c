//! Runs a loop's body once for all its trips.

use std::collections::BTreeMap;

use super::recurrence::{self, Carried};
use super::{Interpreter, Jump};
use crate::error::Result;
use crate::extract::dependence;
use crate::extract::memory::{Cell, Changes, Known, Pointer, Provenance, Slot, Value};
use crate::extract::skeleton::{self, Branch, Node, Op, OpId, OpKind, Probe, Role, Sharing, Site};
use crate::extract::symbols::{Meaning, Origin};
use crate::ir::{self, Compute, ExprKind, Independence, Stmt, Type, VarId};
use crate::sym::{Atom, Cond, Poly, Symbol};

/// One run of a loop's body, from symbolic values.
struct Trip {
    carried: Vec<Carried>,
    body: Vec<Node>,
    /// When the loop's own test lets it go on, and the operation that the test turns on.
    test: (Cond, Option<OpId>),
    /// When the body leaves the loop.
    leaves: Cond,
    returns: bool,
    exits: bool,
    /// The serial of the first symbol made during the trip.
    first_symbol: usize,
}

impl Interpreter<'_> {
    pub(super) fn repetition(&mut self, nest: &ir::Loop, statement: &Stmt) -> Result<()> {
        let (given_trips, label) = (self.pending.trips.take(), self.pending.label.take());
        let sharing = self.pending.sharing.take().unwrap_or_else(|| match self.region {
            Some(Compute::Kernels) if !self.is_sequential => {
                Sharing { independence: Independence::Automatic, lanes: true, ..Sharing::SERIAL }
            }
            _ => Sharing::SERIAL,
        });
        let starts: Vec<&Stmt> = nest
            .start
            .iter()
            .flat_map(|start| if start.children().is_empty() { vec![start] } else { start.children() })
            .collect();
        starts.iter().try_for_each(|start| self.execute(start))?;

        let mut trip = self.settled_trip(nest)?;
        let index = self.symbols.create(Meaning::Index);
        let stays = trip.leaves.not();
        recurrence::solve(&mut self.symbols, &mut trip.carried, &index, &stays, trip.first_symbol);
        let found = self.trip_count(&trip.test.0, &stays, nest.tests_last, &index, &trip.carried, trip.first_symbol);
        let is_stated = given_trips.is_some();
        let (entered, trips) = match (given_trips, found) {
            (Some(given), _) => (Cond::Always(true), given),
            (None, Some(found)) => found,
            (None, None) => (Cond::Always(true), self.symbols.value(Meaning::Computed)),
        };
        let counters = self.counters(nest, &trip);
        let scalars = if sharing.independence == Independence::Denied && !sharing.lanes {
            Vec::new()
        } else {
            self.roles(&trip, &counters)
        };
        self.finish_carried(&mut trip, &index, &(trips.greatest(&Poly::ZERO) * entered.indicator()), statement);
        if trips.any_symbol(&mut |symbol| self.symbols.is_data(symbol)) || is_stated {
            Self::assume_stays(&mut trip.body, &stays);
        }
        if trip.exits {
            let exited = self.symbols.outcome(&nest.body.at);
            self.set_jumping(Jump::Exit, exited);
        }
        if trip.returns {
            let returned = self.symbols.outcome(&statement.at);
            self.set_jumping(Jump::Return, returned);
            self.memory.set(self.result_cell(), Some(Slot::scalar(Value::NOTHING, Type::INT)));
        }

        let name = counters.first().map_or("trip", |id| &self.program.variable(*id).name).to_owned();
        let (span, at) = (statement.span, statement.at.clone());
        let node = Node::Loop(Box::new(skeleton::Loop {
            // A loop that a front end made up has no text of its own.
            site: (nest.body.span != span)
                .then_some(Site { reached: Probe::Alone(span), taken: Probe::Alone(nest.body.span) }),
            index,
            name,
            trips,
            test: trip.test.1,
            sharing,
            scalars,
            body: trip.body,
            label,
            span,
            at: at.clone(),
        }));
        self.nodes.push(Node::Branch(Box::new(Branch {
            site: None,
            cond: entered,
            test: None,
            then: vec![node],
            otherwise: Vec::new(),
            at,
        })));
        // The test that ends the loop reads and writes as the others did.
        if let Some(test) = nest.test.as_ref().filter(|_| !nest.tests_last && stays == Cond::Always(true)) {
            self.evaluate(test)?;
        }
        for start in starts {
            if let ir::StmtKind::Declare(id, _) = start.kind {
                let object = self.object_of(id);
                self.memory.forget(object, |_, _| true);
            }
        }
        Ok(())
    }

    /// Runs the body until it changes no cell that was taken to be constant.
    fn settled_trip(&mut self, nest: &ir::Loop) -> Result<Trip> {
        let occasion = self.occasion(nest);
        let was_recording = self.is_recording;
        loop {
            let changing = self.changed_by.get(&occasion).cloned().unwrap_or_default();
            self.is_recording = was_recording;
            self.loop_depth += 1;
            let outcome = self.trip(nest, &changing);
            self.loop_depth -= 1;
            let (mut trip, mut changes) = outcome?;
            for carried in &mut trip.carried {
                carried.after_trip = changes
                    .remove(&carried.cell)
                    .unwrap_or_else(|| self.memory.get(&carried.cell).cloned())
                    .map(|slot| slot.value);
            }
            let with_types = changes
                .into_iter()
                .filter(|(cell, _)| cell.0 != self.control)
                .filter_map(|(cell, slot)| Some((cell.clone(), slot.or_else(|| self.memory.get(&cell).cloned())?)));
            // A cell that a moving pointer names is gone by the next trip.
            let news: BTreeMap<Cell, Slot> = with_types
                .filter(|(cell, _)| {
                    !cell.1.any_symbol(&mut |symbol| crate::extract::symbols::serial(symbol) >= trip.first_symbol)
                })
                .collect();
            if news.is_empty() {
                return Ok(trip);
            }
            self.changed_by.entry(occasion).or_default().extend(news);
        }
    }

    fn trip(&mut self, nest: &ir::Loop, changing: &BTreeMap<Cell, Slot>) -> Result<(Trip, Changes)> {
        let befores: Vec<Option<Value>> = changing.iter().map(|(cell, like)| self.value_before(cell, like)).collect();
        let (mark, first_symbol) = (self.memory.mark(), self.symbols.count());
        let (mut trip, body) = self.capture(|this| {
            let carried = changing
                .iter()
                .zip(befores)
                .map(|((cell, like), before)| this.carry(cell, like, before, &nest.body))
                .collect();
            let test_now = |this: &mut Self| -> Result<(Cond, Option<OpId>)> {
                let Some(test) = &nest.test else { return Ok((Cond::Always(true), None)) };
                let was_testing = std::mem::replace(&mut this.is_testing_loop, true);
                let tested = this.evaluate(test)?;
                this.is_testing_loop = was_testing;
                Ok((this.truth(&tested, &test.at), tested.source))
            };
            let early_test = (!nest.tests_last).then(|| test_now(this)).transpose()?;
            this.execute(&nest.body)?;
            let (returns, exit) = (this.jumping(Jump::Return) != Cond::Always(false), this.jumping(Jump::Exit));
            // A run that succeeds is not ended by its options or by what a library returns.
            let exits = exit != Cond::Always(false) && !this.is_about_arguments(&exit) && !this.is_about_status(&exit);
            let leaves = this.jumping(Jump::Break).or(&this.jumping(Jump::Return)).or(&this.jumping(Jump::Exit));
            [Jump::Break, Jump::Continue, Jump::Return, Jump::Exit]
                .into_iter()
                .for_each(|jump| this.set_jumping(jump, Cond::Always(false)));
            let (test, ending) = this.capture(|this| {
                nest.step.iter().try_for_each(|step| this.evaluate(step).map(drop))?;
                early_test.map_or_else(|| test_now(this), Ok)
            })?;
            this.nodes.push(Node::Branch(Box::new(Branch {
                site: None,
                cond: leaves.not(),
                test: None,
                then: ending,
                otherwise: Vec::new(),
                at: nest.body.at.clone(),
            })));
            Ok(Trip { carried, body: Vec::new(), test, leaves, returns, exits, first_symbol })
        })?;
        trip.body = body;
        Ok((trip, self.memory.undo(mark)))
    }

    fn value_before(&mut self, cell: &Cell, like: &Slot) -> Option<Value> {
        let is_absent = self.memory.get(cell).is_none() && (like.is_element || self.starts_unset(cell));
        let is_unread_input = self.memory.get(cell).is_none()
            && !self.inputs.contains_key(cell)
            && !super::transfer::is_presence(&cell.1)
            && !self.is_whole_program;
        let name = self.memory.object(cell.0).name.clone();
        (!is_absent && !is_unread_input).then(|| self.contents(cell, &like.ty, &name))
    }

    /// Puts a symbol in a cell that trips change.
    fn carry(&mut self, cell: &Cell, like: &Slot, before: Option<Value>, body: &Stmt) -> Carried {
        let number = match before.as_ref().map(|value| &value.known) {
            Some(Known::Pointer(pointer)) => Some(pointer.offset.clone()),
            Some(Known::Number(poly)) => Some(poly.clone()),
            Some(Known::Truth(cond)) => Some(cond.indicator()),
            _ => None,
        };
        let symbol = self.symbols.create(Meaning::Carried(number.clone()));
        let op = self.op(OpKind::Carried(None), &[before.as_ref().and_then(|value| value.source)], &body.at);
        let known = match before.as_ref().map(|value| &value.known) {
            Some(Known::Pointer(pointer)) => {
                Known::Pointer(Pointer { offset: Poly::symbol(&symbol), is_element: true, ..pointer.clone() })
            }
            _ if like.ty.is_integer() => Known::Number(Poly::symbol(&symbol)),
            _ => Known::Nothing,
        };
        self.memory.set(cell.clone(), Some(Slot { value: Value { known, source: Some(op) }, ..like.clone() }));
        let start = number.filter(|_| !like.ty.is_floating());
        Carried { cell: cell.clone(), like: like.clone(), symbol, op, before, start, after_trip: None }
    }

    /// The variables that the loop steps, or else those that it tests and changes.
    fn counters(&self, nest: &ir::Loop, trip: &Trip) -> Vec<VarId> {
        let mut found = Vec::new();
        for part in nest.step.iter().chain(&nest.test) {
            part.for_each(&mut |expr| match &expr.kind {
                ExprKind::Variable(id)
                    if trip
                        .carried
                        .iter()
                        .any(|carried| self.memory.object(carried.cell.0).origin == Provenance::Variable(*id)) =>
                {
                    found.push(*id)
                }
                _ => {}
            });
            if !found.is_empty() {
                break;
            }
        }
        found
    }

    fn roles(&self, trip: &Trip, counters: &[VarId]) -> Vec<(VarId, Role)> {
        let role = |carried: &Carried| {
            let object = self.memory.object(carried.cell.0);
            let gathered =
                || dependence::role(&trip.body, carried.op, carried.after_trip.as_ref().and_then(|value| value.source));
            match object.origin {
                _ if carried.like.is_element || super::transfer::is_presence(&carried.cell.1) => None,
                Provenance::Variable(id) if counters.first() == Some(&id) => Some((id, Role::Counter)),
                Provenance::Variable(id) => Some((id, gathered())),
                // A scalar behind a pointer has no name that a clause could use.
                _ => counters.first().filter(|_| gathered() != Role::Private).map(|id| (*id, Role::Carried)),
            }
        };
        trip.carried.iter().filter_map(role).collect()
    }

    /// Closes the cycles of carried values, and leaves in each cell what the last trip did.
    fn finish_carried(&mut self, trip: &mut Trip, index: &Symbol, trips: &Poly, statement: &Stmt) {
        for carried in &trip.carried {
            // An option that the loop reads keeps its value however many trips there are.
            let after = carried.after_trip.as_ref().and_then(recurrence::position);
            let is_option = after
                .as_ref()
                .and_then(Poly::as_symbol)
                .and_then(|symbol| self.symbols.parameter(symbol))
                .is_some_and(|parameter| matches!(parameter.origin, Origin::Read(_)));
            let is_solved = self.symbols.is_resolved(&carried.symbol) && !is_option;
            let last_source = carried.after_trip.as_ref().and_then(|value| value.source);
            if is_solved {
                self.bookkeeping.insert(carried.op);
            }
            if let Some(Node::Op(Op { kind, .. })) =
                trip.body.iter_mut().find(|node| matches!(node, Node::Op(op) if op.id == carried.op))
            {
                *kind = OpKind::Carried(last_source.filter(|source| *source != carried.op));
            }
            let left = match (&carried.before, &carried.after_trip) {
                (before, Some(after))
                    if after.source == Some(carried.op)
                        && before.as_ref().is_none_or(|before| same_target(before, after)) =>
                {
                    before.clone()
                }
                (before, _) if trips.is_zero() => before.clone(),
                (_, None) => None,
                (before, Some(after)) => {
                    let at_trip = |poly: &Poly, trip: &Poly| self.symbols.expand(poly).substitute(index, trip);
                    let is_whole = trip.leaves == Cond::Always(false);
                    let last = match (is_solved, recurrence::position(after)) {
                        (true, _) if is_whole => Some(at_trip(&Poly::symbol(&carried.symbol), trips)),
                        (false, Some(last))
                            if !carried.like.ty.is_floating() && (is_whole || self.symbols.is_invariant(&last)) =>
                        {
                            Some(at_trip(&last, &trips.plus(-1)))
                        }
                        _ => None,
                    };
                    let last = last.filter(|last| !trip.carried.iter().any(|other| last.mentions(&other.symbol)));
                    let known = match (&after.known, last) {
                        (Known::Pointer(pointer), last) => {
                            // Swapped arrays are alike, so the one that it started with will do.
                            let kept = before
                                .as_ref()
                                .and_then(
                                    |before| if let Known::Pointer(first) = &before.known { Some(first) } else { None },
                                )
                                .unwrap_or(pointer);
                            let offset = last.unwrap_or_else(|| {
                                if kept.object == pointer.object {
                                    self.symbols.value(Meaning::Computed)
                                } else {
                                    kept.offset.clone()
                                }
                            });
                            Known::Pointer(Pointer { offset, ..kept.clone() })
                        }
                        (_, Some(last)) => self.bounded(last),
                        _ => Known::Nothing,
                    };
                    let value = Value {
                        known,
                        source: if is_solved { before.as_ref().and_then(|before| before.source) } else { last_source },
                    };
                    Some(match before.clone().filter(|_| !is_solved && matches!(value.known, Known::Number(_))) {
                        Some(before) => {
                            self.choose(&Cond::above_zero(trips), None, value, before, &carried.like.ty, &statement.at)
                        }
                        None => value,
                    })
                }
            };
            self.memory.set(carried.cell.clone(), left.map(|value| Slot { value, ..carried.like.clone() }));
        }
    }

    /// When data or a directive decides the number of trips, that number covers the exit: each counted trip runs whole.
    fn assume_stays(body: &mut [Node], stays: &Cond) {
        skeleton::for_each_mut(body, &mut |node| {
            if let Node::Branch(branch) = node {
                branch.cond = branch.cond.assuming(stays);
            }
        });
    }
}

fn same_target(before: &Value, after: &Value) -> bool {
    match (&before.known, &after.known) {
        (Known::Pointer(a), Known::Pointer(b)) => a.object == b.object,
        (_, Known::Number(poly)) => matches!(poly.as_atom(), Some(Atom::Symbol(_))),
        _ => true,
    }
}
