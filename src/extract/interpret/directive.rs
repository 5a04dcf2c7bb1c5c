//! Runs the statements that OpenACC and OpenMP directives govern.

use indexmap::IndexMap;

use super::Interpreter;
use super::transfer::{Movement, Section};
use crate::error::Result;
use crate::extract::memory::{ObjectId, Provenance, Value};
use crate::extract::skeleton::{self, Event, Node, Region, Scope, ScopeKind, Sharing};
use crate::flow::Placement;
use crate::ir::{Api, Compute, Construct, DataAction, Directive, Expr, Independence, Privacy, Stmt, Type};
use crate::sym::{Cond, Poly};

impl Interpreter<'_> {
    pub(super) fn directed(&mut self, directive: &Directive, body: Option<&Stmt>, statement: &Stmt) -> Result<()> {
        let at = &directive.at;
        let (tested, _) =
            self.capture(|this| directive.condition.as_ref().map(|test| this.evaluate(test)).transpose())?;
        let condition = tested.map_or(Cond::Always(true), |tested| self.truth(&tested, at));
        if let Some(queues) = &directive.waits {
            let (queues, queue) = (self.quiet_numbers(queues)?, self.quiet_numbers(directive.queue.as_slice())?.pop());
            self.event(Event::Wait { queues, queue }, at);
        }
        let run_body = |this: &mut Self| this.governed(directive, body);
        match (directive.construct, body) {
            (Construct::Compute(kind), _) if self.region.is_none() => {
                let arm = |this: &mut Self, offloaded: bool| {
                    let was_sequential = std::mem::replace(&mut this.is_sequential, !offloaded);
                    let result =
                        if offloaded { this.compute(kind, directive, body, statement) } else { run_body(this) };
                    this.is_sequential = was_sequential;
                    result.map(|()| Value::NOTHING)
                };
                self.branch(&condition, None, at, &Type::Void, arm)?;
            }
            (Construct::Data(action), _) => {
                let movement = self.movement(directive, condition)?;
                match (action, body, self.frames.last_mut()) {
                    (DataAction::Around, None, frame) => {
                        frame.into_iter().for_each(|frame| frame.declared.push(movement.clone()));
                        self.enter(&movement, false);
                    }
                    (DataAction::Around, ..) => {
                        self.enter(&movement, false);
                        run_body(self)?;
                        self.leave(&movement);
                    }
                    (DataAction::Enter, ..) => self.enter(&movement, true),
                    (DataAction::Exit(finally), ..) => self.release(&movement, finally, true),
                    (DataAction::Update, ..) => self.update(&movement),
                }
            }
            (Construct::Atomic, _) => {
                let was_atomic = std::mem::replace(&mut self.is_atomic, true);
                let ((), nodes) = self.capture(run_body)?;
                self.is_atomic = was_atomic;
                let is_on_scalar = !skeleton::any(&nodes, &|node| node.as_access().is_some());
                self.nodes.extend(nodes);
                if is_on_scalar && self.region.is_some() {
                    self.opaque_op(&Expr::unknown(Type::Void, at), "atomic_scalar", &[]);
                }
            }
            (Construct::Critical, _) => self.scope(ScopeKind::Exclusive, statement.span, at, run_body)?,
            (Construct::Task, _) => {
                let places = directive
                    .depends
                    .iter()
                    .map(|(place, writes)| Ok((self.capture(|this| this.place(place))?.0.pointer.cell(), *writes)));
                let depends = places.collect::<Result<_>>()?;
                self.scope(ScopeKind::Task(depends), statement.span, at, run_body)?;
            }
            (Construct::TaskGroup, _) => {
                run_body(self)?;
                self.event(Event::Wait { queues: Vec::new(), queue: None }, at);
            }
            (Construct::UnifiedMemory, _) => self.unified_memory = Some(at.clone()),
            (Construct::Cache, _) => self
                .movement(directive, condition)?
                .sections
                .iter()
                .for_each(|section| self.event(Event::Staged(section.object), at)),
            _ => run_body(self)?,
        }
        Ok(())
    }

    fn quiet_numbers(&mut self, exprs: &[Expr]) -> Result<Vec<Poly>> {
        exprs.iter().map(|expr| self.quiet_number(expr)).collect()
    }

    /// Runs the statement under a directive, telling its loop how it is shared out.
    fn governed(&mut self, directive: &Directive, body: Option<&Stmt>) -> Result<()> {
        if self.region.is_some() {
            let (gangs, factors) =
                (self.quiet_numbers(directive.gangs.as_slice())?.pop(), self.quiet_numbers(&directive.gang_size)?);
            self.launch.0 = self.launch.0.take().or(gangs);
            if !self.launch.1.iter().any(|(at, _)| *at == directive.at) {
                self.launch.1.extend(factors.into_iter().map(|factor| (directive.at.clone(), factor)));
            }
        }
        if let Some(asked) = directive.sharing.as_ref().filter(|_| !self.is_sequential) {
            let independence = match (asked.independence, self.region) {
                (_, None | Some(Compute::DeviceSerial)) => Independence::Denied,
                _ if !asked.threads => Independence::Denied,
                (Independence::OfRegion, Some(Compute::Kernels)) => Independence::Automatic,
                (Independence::OfRegion, _) => Independence::Asserted,
                (stated, _) => stated,
            };
            let own_copies = directive
                .private
                .iter()
                .map(|(id, _)| *id)
                .chain(directive.reductions.iter().map(|reduction| reduction.variable));
            self.pending.sharing = Some(Sharing {
                independence,
                is_implied: asked.independence == Independence::OfRegion && independence == Independence::Asserted,
                lanes: asked.lanes && (directive.api == Api::OpenMp || independence != Independence::Denied),
                collapse: asked.collapse,
                chunk: self.quiet_numbers(asked.chunk.as_slice())?.pop(),
                on_demand: asked.on_demand,
                tile: self
                    .quiet_numbers(&asked.tile)?
                    .into_iter()
                    .rev()
                    .filter(|_| asked.tile.len() == asked.collapse)
                    .collect(),
                private: own_copies.map(|id| self.object_of(id)).collect(),
                reductions: directive.reductions.len(),
            });
        }
        body.map_or(Ok(()), |body| self.execute(body))
    }

    fn compute(&mut self, kind: Compute, directive: &Directive, body: Option<&Stmt>, statement: &Stmt) -> Result<()> {
        if let Some(at) = self.unified_memory.clone().filter(|_| kind != Compute::Threads) {
            self.note(
                &at,
                "memory is shared with the device, so nothing is copied; moving pages is taken as free".to_owned(),
            );
        }
        let stated = self.movement(directive, Cond::Always(true))?;
        self.enter(&stated, false);
        (self.region, self.launch) = (Some(kind), Default::default());
        let captured = self.capture(|this| this.governed(directive, body));
        self.region = None;
        let ((), nodes) = captured?;
        let (gangs, factors) = std::mem::take(&mut self.launch);
        let (implied, is_unmapped) =
            if kind == Compute::Threads { (Vec::new(), true) } else { self.implied_sections(&nodes, directive) };
        let implied = Movement { sections: implied, ..stated.clone() };
        let region = Region {
            placement: if kind == Compute::Threads { Placement::Threads } else { Placement::Device },
            gangs: gangs.or(self.threads.clone().filter(|_| kind == Compute::Threads)),
            gang_size: factors.into_iter().map(|(_, factor)| factor).reduce(|a, b| a * b),
            queue: stated.queue.clone(),
            is_unmapped,
        };
        self.enter(&implied, false);
        if !nodes.is_empty() {
            self.nodes.push(Node::Scope(Box::new(Scope {
                kind: ScopeKind::Region(region),
                body: nodes,
                span: statement.span,
                at: directive.at.clone(),
            })));
        }
        self.leave(&implied);
        self.leave(&stated);
        Ok(())
    }

    /// The arrays that a device region copies without a clause, and whether nothing at all puts its arrays there.
    fn implied_sections(&mut self, body: &[Node], directive: &Directive) -> (Vec<Section>, bool) {
        let mut own: Vec<ObjectId> = directive.private.iter().map(|(id, _)| self.object_of(*id)).collect();
        let mut used: IndexMap<ObjectId, bool> = IndexMap::new();
        skeleton::for_each(body, &mut |node| match node {
            Node::Event(Event::Allocates(object, _), _) => own.push(*object),
            Node::Loop(nest) => own.extend(&nest.sharing.private),
            _ => node
                .as_access()
                .into_iter()
                .for_each(|access| *used.entry(access.object).or_default() |= access.is_store),
        });
        let (mut sections, mut is_mapped) = (Vec::new(), !directive.mappings.is_empty());
        for (id, _) in directive.private.iter().filter(|(_, privacy)| *privacy == Privacy::First) {
            if matches!(self.program.variable(*id).ty, Type::Array(..)) {
                sections.push(Section { always: true, ..Section::whole(self.object_of(*id), true, false) });
            }
        }
        for (object, is_written) in used.into_iter().filter(|(object, _)| !own.contains(object)) {
            let array = self.memory.object(object).clone();
            let variable = match &array.origin {
                Provenance::Variable(id) => Some(*id),
                Provenance::Supplied((holder, _)) => {
                    if let Provenance::Variable(id) = self.memory.object(*holder).origin { Some(id) } else { None }
                }
                _ => None,
            };
            let rows_are_mapped = array.rows.is_some_and(|(rows, _)| !self.references(rows).is_zero());
            let is_alias = self.stands_for_present_arrays(object);
            is_mapped |= is_alias || !self.references(object).is_zero();
            if (directive.maps_all_arrays || matches!(array.origin, Provenance::Variable(_)))
                && !rows_are_mapped
                && !is_alias
            {
                let is_constant = !is_written && variable.is_some_and(|id| self.program.variable(id).is_constant);
                sections
                    .push(Section { part: self.part_of(object, None), ..Section::whole(object, true, !is_constant) });
            }
        }
        let is_unmapped = !is_mapped && sections.is_empty() && self.unified_memory.is_none();
        (sections, is_unmapped)
    }
}
