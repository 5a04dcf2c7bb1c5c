//! Applies `#pragma aspen` directives.

use super::Interpreter;
use crate::aspen::vocabulary::{COPY, COPYIN, COPYOUT, INTRACOMM, LOADS, STORES};
use crate::error::{Location, Result};
use crate::extract::memory::{Known, ObjectId, Provenance};
use crate::extract::skeleton::{self, Event, Given, Node, Op, OpKind, ScopeKind, Sharing};
use crate::extract::symbols::{Meaning, Origin, Parameter};
use crate::ir::{Control, DataHint, Expr, Hint, Independence, Stmt, StmtKind, Storage, VarId};
use crate::sym::{Cond, Poly};

/// The parameters that OpenARC's models have without declaring them.
pub(super) fn built_in(name: &str) -> Option<i64> {
    Some(match name.strip_prefix("aspen_param_")?.trim_start_matches("sizeof_") {
        "default" | "char" => 1,
        "short" => 2,
        "int" | "float" => 4,
        "long" | "double" => 8,
        _ => return None,
    })
}

impl Interpreter<'_> {
    pub(super) fn hinted(&mut self, hint: &Hint, body: Option<&Stmt>, statement: &Stmt) -> Result<()> {
        match hint {
            Hint::Region(label) | Hint::Enter(label) => {
                let is_first = self.model_region.as_ref().is_some_and(|first| *first == statement.at);
                self.is_recording |= is_first;
                self.region_label = self.region_label.take().or(label.clone().filter(|_| is_first));
                if let Some(body) = body {
                    self.execute(body)?;
                    self.is_recording &= !is_first;
                }
            }
            Hint::Exit => self.is_recording &= self.model_region.is_none(),
            Hint::Declare(parameters, arrays) => {
                for (name, variable, value) in parameters {
                    self.declare_parameter(name, *variable, value.as_ref())?;
                }
                for array in arrays {
                    let (object, bytes) = self.hinted_array(array, &statement.at)?;
                    // What the program itself says of a size holds over what a directive says.
                    let known = &mut self.memory.object_mut(object).bytes;
                    *known = known.take().or(bytes);
                }
            }
            Hint::Control(control) => body.map_or(Ok(()), |body| self.controlled(control, body))?,
        }
        Ok(())
    }

    /// `aspen_param_n` stands for the parameter `n`, unless it is declared itself.
    pub(super) fn resolve_prefixed_parameters(&mut self) {
        for (name, symbol) in self.named.clone() {
            let Some(plain) = name
                .strip_prefix("aspen_param_")
                .filter(|_| self.symbols.parameter(&symbol).is_some_and(|own| own.default.is_none()))
            else {
                continue;
            };
            let found = self.symbols.parameters().find(|(_, other)| other.name == plain).map(|(other, _)| other);
            if let Some(other) =
                found.or_else(|| self.program.sizes.contains_key(plain).then(|| self.named_parameter(plain)))
            {
                self.symbols.resolve(&symbol, Poly::symbol(&other));
            }
        }
    }

    /// Whether a directive names a global before the program has given it a value.
    pub(super) fn is_yet_to_be_set(&mut self, id: VarId) -> bool {
        let (variable, object) = (self.program.variable(id), self.object_of(id));
        self.is_whole_program
            && variable.storage == Storage::Static
            && variable.ty.is_integer()
            && !self.pinned.contains_key(&object)
            && self.memory.get(&(object, Poly::ZERO)).is_none()
    }

    /// A parameter that takes the first value that the variable is given.
    pub(super) fn value_to_come(&mut self, id: VarId) -> Poly {
        let (parameter, object) =
            (Parameter::new(&self.program.variable(id).name, None, Origin::Declared), self.object_of(id));
        Poly::symbol(self.awaited.entry(object).or_insert_with(|| self.symbols.create(Meaning::Parameter(parameter))))
    }

    /// The value of a directive's expression, in which `/` does not round.
    fn hinted_number(&mut self, expr: &Expr) -> Result<Poly> {
        self.is_modelling = true;
        let value = self.quiet_number(expr);
        self.is_modelling = false;
        value
    }

    fn declare_parameter(&mut self, name: &str, variable: Option<VarId>, value: Option<&Expr>) -> Result<()> {
        let given =
            value.map(|value| self.hinted_number(value)).transpose()?.filter(|value| self.symbols.is_invariant(value));
        let object = variable.filter(|id| self.program.variable(*id).ty.width().is_some()).map(|id| self.object_of(id));
        let current = object.and_then(|object| {
            self.memory.get(&(object, Poly::ZERO)).or_else(|| self.inputs.get(&(object, Poly::ZERO)))
        });
        let current = match current.map(|slot| &slot.value.known) {
            Some(Known::Number(poly)) if self.symbols.is_invariant(poly) => Some(poly.clone()),
            _ => None,
        };
        let is_own = |symbol: &&crate::sym::Symbol| {
            self.symbols.parameter(symbol).is_some_and(|parameter| parameter.name == name)
        };
        let symbol = match (object, current.as_ref().and_then(Poly::as_symbol).filter(is_own)) {
            (_, Some(own)) => own.clone(),
            (Some(object), None) if self.pinned.contains_key(&object) => self.pinned[&object].clone(),
            (Some(object), None) if self.awaited.contains_key(&object) => self.awaited[&object].clone(),
            (Some(_), None) => self.symbols.create(Meaning::Parameter(Parameter::new(name, None, Origin::Declared))),
            (None, None) => self.named_parameter(name),
        };
        let default = given.or(current).filter(|default| !default.mentions(&symbol));
        if let Some(parameter) = self.symbols.parameter_mut(&symbol) {
            parameter.default = default.or(parameter.default.take());
        }
        self.pinned.extend(object.map(|object| (object, symbol)));
        Ok(())
    }

    /// The object that a directive names, and the size that it gives it.
    fn hinted_array(&mut self, array: &DataHint, at: &Location) -> Result<(ObjectId, Option<Poly>)> {
        let object = match &array.data {
            Some(data) => self.capture(|this| this.pointee(data))?.0.pointer.object,
            None => {
                let known = self.memory.objects.iter().position(|object| object.name == array.name);
                known.map_or_else(|| self.memory.create(&array.name, Provenance::Unknown, at), ObjectId)
            }
        };
        let factors = array.factors.iter().map(|factor| self.hinted_number(factor)).collect::<Result<Vec<_>>>()?;
        Ok((object, factors.into_iter().reduce(|a, b| a * b).filter(|bytes| self.symbols.is_invariant(bytes))))
    }

    fn controlled(&mut self, control: &Control, body: &Stmt) -> Result<()> {
        let at = &body.at;
        let is_loop = matches!(body.bare().kind, StmtKind::Loop(_));
        let tasks = control.parallelism.as_ref().map(|tasks| self.hinted_number(tasks)).transpose()?;
        let trips = control.trips.as_ref().map(|trips| self.hinted_number(trips)).transpose()?;
        let mut given = self.given(control, at)?;
        for condition in &control.conditions {
            let holds = self.hinted_number(condition)?;
            self.pending.conditions.push_back(Cond::equals_zero(&holds).not());
        }
        for odds in &control.probabilities {
            self.hinted_odds(odds)?;
        }
        if is_loop {
            (self.pending.trips, self.pending.label) = (tasks.clone().or(trips.clone()), control.label.clone());
            if tasks.is_some() {
                self.pending.sharing.get_or_insert(Sharing::SERIAL).independence = Independence::Asserted;
            }
        }
        let ((), mut inferred) = self.capture(|this| this.execute(body))?;
        self.pending = Default::default();
        if control.ignore {
            return Ok(());
        }
        for array in &control.allocates {
            let (object, bytes) = self.hinted_array(array, at)?;
            let known = &mut self.memory.object_mut(object).bytes;
            *known = known.take().or(bytes.clone());
            self.event(Event::Allocates(object, bytes), at);
        }
        let travels = |demand: &Given, way: &str| {
            demand.resource == INTRACOMM && demand.traits.iter().any(|(name, _)| name == way || name == COPY)
        };
        let transfers = |way: &str| {
            let moved = given
                .iter()
                .filter(|demand| travels(demand, way))
                .map(|demand| Given { traits: vec![(way.to_owned(), None)], ..demand.clone() });
            Node::Event(Event::Given { label: None, tasks: None, demands: moved.collect() }, at.clone())
        };
        let (before, after) = (transfers(COPYIN), transfers(COPYOUT));
        given.retain(|demand| demand.resource != INTRACOMM);
        if control.execute {
            // Data directives still move their data, unless the transfers are stated too.
            let states_transfers = control.resources.iter().any(|hint| hint.resource == INTRACOMM);
            skeleton::retain(&mut inferred, &mut |node| match node {
                Node::Op(Op { kind: OpKind::Access(access), .. }) => {
                    access.is_replaced = true;
                    true
                }
                Node::Op(_) | Node::Event(Event::Given { .. } | Event::Note(_) | Event::Repeats(_), _) => false,
                Node::Event(Event::Transfer { .. }, _) => !states_transfers,
                _ => true,
            });
        }
        merge_accesses(&mut inferred, &mut given);
        let block_tasks = tasks.clone().filter(|_| control.execute || !is_loop && inferred.is_empty());
        let stated = Node::Event(
            Event::Given {
                label: control.label.clone().filter(|_| !is_loop || control.execute),
                tasks: block_tasks.clone(),
                demands: given,
            },
            at.clone(),
        );
        match inferred.iter().position(|node| control.execute && node.as_region().is_some()) {
            Some(region) => inferred[region].children_mut()[0].push(stated),
            None => inferred.insert(0, stated),
        }
        let repeats = if block_tasks.is_some() { None } else { tasks.clone().or(trips) };
        if let Some(trips) = repeats.filter(|_| control.execute || !is_loop) {
            let sharing = Sharing {
                independence: if tasks.is_some() { Independence::Asserted } else { Independence::Denied },
                ..Sharing::SERIAL
            };
            let (index, name, label) = (self.symbols.create(Meaning::Index), "trip".to_owned(), None);
            inferred = vec![Node::Loop(Box::new(skeleton::Loop {
                site: None,
                index,
                name,
                trips,
                test: None,
                sharing,
                scalars: Vec::new(),
                body: inferred,
                label,
                span: body.span,
                at: at.clone(),
            }))];
        }
        self.emit(before);
        let keep = |this: &mut Self| {
            inferred.into_iter().for_each(|node| this.emit(node));
            Ok(())
        };
        match control.label.clone().filter(|_| !is_loop && !control.execute) {
            Some(label) => self.scope(ScopeKind::Labelled(label), body.span, at, keep)?,
            None => keep(self)?,
        }
        self.emit(after);
        for array in &control.frees {
            let (object, _) = self.hinted_array(array, at)?;
            self.event(Event::Frees(object), at);
        }
        Ok(())
    }

    /// Queues the condition of the next arm. Each probability is of the whole, so it is divided by what is left.
    fn hinted_odds(&mut self, odds: &Expr) -> Result<()> {
        let earlier = self.pending.conditions.iter().filter_map(|cond| {
            match self.symbols.meaning(cond.operand()?.as_symbol()?) {
                Meaning::Odds(odds) => Some((-odds).plus(1)),
                _ => None,
            }
        });
        let left = earlier.fold(Poly::int(1), |a, b| a * b);
        let odds = self.hinted_number(odds)?;
        let cond = match odds.as_i64() {
            Some(certain @ (0 | 1)) => Cond::Always(certain == 1),
            _ => Cond::at_least_zero(&self.symbols.value(Meaning::Odds(if left.is_zero() {
                odds
            } else {
                odds.over(&left)
            }))),
        };
        self.pending.conditions.push_back(cond);
        Ok(())
    }

    fn given(&mut self, control: &Control, at: &Location) -> Result<Vec<Given>> {
        let mut demands = Vec::new();
        for hint in &control.resources {
            let traits = hint.traits.iter().map(|(name, argument)| {
                Ok((name.clone(), argument.as_ref().map(|argument| self.hinted_number(argument)).transpose()?))
            });
            let traits = traits.collect::<Result<_>>()?;
            let object =
                hint.data.as_ref().map(|array| self.hinted_array(array, at)).transpose()?.map(|(object, _)| object);
            demands.push(Given {
                resource: hint.resource.clone(),
                amount: self.hinted_number(&hint.amount)?,
                object,
                traits,
            });
        }
        Ok(demands)
    }
}

/// A stated access replaces the inferred ones of its array; with amount 0 it only gives them its traits.
fn merge_accesses(inferred: &mut [Node], given: &mut Vec<Given>) {
    skeleton::for_each_mut(inferred, &mut |node| {
        let Node::Op(Op { kind: OpKind::Access(access), .. }) = node else { return };
        if let Some(stated) = given.iter().find(|demand| {
            demand.object == Some(access.object) && demand.resource == if access.is_store { STORES } else { LOADS }
        }) {
            access.traits.clone_from(&stated.traits);
            access.is_replaced |= !stated.amount.is_zero();
        }
    });
    given.retain(|demand| !demand.amount.is_zero());
}
