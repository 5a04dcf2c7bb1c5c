//! Writes operations, accesses and events as uses of resources.

use super::{Lowering, block, label, marker};
use crate::aspen::{Expr, Statement, StatementKind, Use, vocabulary};
use crate::error::Location;
use crate::extract::memory::ObjectId;
use crate::extract::skeleton::{Access, Event, Given, Op, OpId, OpKind, Traits};
use crate::flow::OpenKind;
use crate::ir::Type;
use crate::sym::Poly;

impl Lowering<'_> {
    fn number(&mut self, id: OpId) -> Expr {
        let next = self.numbers.len() as i64 + 1;
        (*self.numbers.entry(id).or_insert(next)).into()
    }

    /// Outside loops nothing repeats, so only what is counted is written, and without its dependences.
    pub(super) fn operation(&mut self, op: &Op) -> Option<Use> {
        let mut usage = match &op.kind {
            OpKind::Access(access) => self.access(access),
            OpKind::Arithmetic { flops: 0, .. } | OpKind::Carried(_) if self.loops == 0 => return None,
            OpKind::Carried(_) => marker(),
            OpKind::Arithmetic { name, ty, flops } => {
                let precision = match ty {
                    Type::Void => vocabulary::OPAQUE,
                    Type::Real(..=4) | Type::Complex(..=4) => vocabulary::SINGLE,
                    Type::Real(_) | Type::Complex(_) => vocabulary::DOUBLE,
                    _ => vocabulary::INTEGER,
                };
                Use::new(vocabulary::FLOPS, (*flops).into())
                    .with(precision, None)
                    .with(&vocabulary::model_name(name), None)
            }
        };
        if self.loops > 0 {
            let inputs: Vec<OpId> = op.after.iter().copied().filter(|input| self.numbers.contains_key(input)).collect();
            if self.referenced.contains(&op.id) {
                usage = usage.with(vocabulary::ID, Some(self.number(op.id)));
            }
            if let OpKind::Carried(Some(from)) = op.kind {
                usage = usage.with(vocabulary::CARRIED, Some(self.number(from)));
            }
            usage =
                inputs.into_iter().fold(usage, |usage, input| usage.with(vocabulary::AFTER, Some(self.number(input))));
        }
        Some(usage)
    }

    pub(super) fn branch_marker(&mut self, test: Option<OpId>) -> Option<Use> {
        let number = *self.numbers.get(&test?).filter(|_| self.loops > 0)?;
        Some(marker().with(vocabulary::BRANCH, None).with(vocabulary::AFTER, Some(number.into())))
    }

    fn on_array(&mut self, resource: &str, amount: &Poly, object: ObjectId) -> Use {
        Use { data: Some(self.array(object)), ..Use::new(resource, self.names.expr(amount)) }
    }

    fn with_traits(&mut self, usage: Use, traits: &Traits) -> Use {
        traits.iter().fold(usage, |usage, (name, argument)| {
            usage.with(&vocabulary::model_name(name), argument.as_ref().map(|argument| self.names.expr(argument)))
        })
    }

    fn access(&mut self, access: &Access) -> Use {
        let symbols = &self.run.symbols;
        let known = access.offset.filter(|monomial| {
            !monomial.iter().any(|(atom, _)| atom.any_symbol(&mut |symbol| symbols.is_unknown(symbol)))
        });
        let position = self.names.expr(&known.over(&self.element_bytes(access.object)));
        let usage = self.on_array(
            if access.is_store { vocabulary::STORES } else { vocabulary::LOADS },
            &access.bytes,
            access.object,
        );
        let switches = [
            (vocabulary::INDIRECT, known != access.offset),
            (vocabulary::MAY_ALIAS, access.may_alias && self.loops > 0),
            (vocabulary::ATOMIC, access.is_atomic),
        ];
        let usage = switches
            .into_iter()
            .filter(|(_, is_on)| *is_on)
            .fold(usage.with(vocabulary::AT, Some(position)), |usage, (name, _)| usage.with(name, None));
        self.with_traits(usage, &access.traits)
    }

    /// `amount`, or a parameter in its place if data decides it.
    fn stated(&mut self, amount: &Poly, at: &Location) -> Poly {
        if self.run.symbols.has_unknown(amount) { self.open_quantity(at, OpenKind::Amount, 0) } else { amount.clone() }
    }

    pub(super) fn event(&mut self, event: &Event, at: &Location) -> Option<Statement> {
        let in_queue = |this: &mut Self, usage: Use, queue: &Option<Poly>| {
            queue.iter().fold(usage, |usage, queue| usage.with(vocabulary::QUEUE, Some(this.names.expr(queue))))
        };
        let is_array = |object: &ObjectId| {
            self.run.memory.object(*object).element.is_some() || self.run.memory.object(*object).bytes.is_some()
        };
        let usage = match event {
            Event::Repeats(number) => return self.shared.get(number).cloned(),
            Event::Note(message) => {
                self.note(at, message, vocabulary::NOTE, None);
                return None;
            }
            Event::Transfer { object, bytes, to_device, queue } => {
                let bytes = match bytes.as_ref().or(self.run.memory.object(*object).bytes.as_ref()) {
                    Some(bytes) => self.stated(bytes, at),
                    None => self.open_quantity(at, OpenKind::Amount, object.0),
                };
                let usage = self
                    .on_array(vocabulary::INTRACOMM, &bytes, *object)
                    .with(if *to_device { vocabulary::COPYIN } else { vocabulary::COPYOUT }, None);
                in_queue(self, usage, queue)
            }
            Event::Allocates(object, _) | Event::Frees(object) if !is_array(object) => return None,
            Event::Allocates(object, bytes) => {
                let bytes = bytes.as_ref().map(|bytes| self.names.expr(bytes));
                self.on_array(vocabulary::FLOPS, &Poly::ZERO, *object).with(vocabulary::ALLOCATES, bytes)
            }
            Event::Frees(object) => {
                self.on_array(vocabulary::FLOPS, &Poly::ZERO, *object).with(vocabulary::FREES, None)
            }
            Event::Staged(object) => {
                self.on_array(vocabulary::FLOPS, &Poly::ZERO, *object).with(vocabulary::STAGED, None)
            }
            Event::Wait { queues, queue } => {
                let waits = queues
                    .iter()
                    .fold(marker(), |usage, queue| usage.with(vocabulary::WAIT, Some(self.names.expr(queue))));
                in_queue(self, if queues.is_empty() { waits.with(vocabulary::WAIT, None) } else { waits }, queue)
            }
            Event::Given { label: text, tasks, demands } => {
                let uses = demands.iter().map(|demand| self.given(demand, at)).collect();
                let tasks = tasks.as_ref().map(|tasks| self.stated(tasks, at)).map(|tasks| self.names.expr(&tasks));
                return Some(Statement::new(StatementKind::Execute(tasks, uses), Some(label(at, text.as_deref()))));
            }
        };
        Some(block(Some(label(at, None)), vec![usage]))
    }

    fn given(&mut self, demand: &Given, at: &Location) -> Use {
        let amount = self.stated(&demand.amount, at);
        let usage = Use {
            data: demand.object.map(|object| self.array(object)),
            ..Use::new(&demand.resource, self.names.expr(&amount))
        };
        self.with_traits(usage, &demand.traits)
    }
}
