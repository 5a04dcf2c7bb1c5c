//! Runs both arms of a branch and merges what they leave behind.

use super::Interpreter;
use crate::aspen::vocabulary::SELECT;
use crate::error::{Location, Result};
use crate::extract::memory::{Cell, Known, Pointer, Provenance, Slot, Value};
use crate::extract::skeleton::{self, Branch, Node, OpId};
use crate::extract::symbols::{Meaning, Origin, serial};
use crate::ir::{Storage, Type};
use crate::sym::{Cond, Poly};

impl Interpreter<'_> {
    /// Runs `arm` with `true` where `cond` holds and with `false` elsewhere.
    pub(super) fn branch(
        &mut self,
        cond: &Cond,
        test: Option<OpId>,
        at: &Location,
        ty: &Type,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Value>,
    ) -> Result<Value> {
        let site = self.site.take();
        if let Cond::Always(taken) = cond {
            return arm(self, *taken);
        }
        self.offer_for_profile(cond, site);
        let mut run = |this: &mut Self, taken: bool| -> Result<_> {
            let (mark, readings) = (this.memory.mark(), this.readings.len());
            let (value, nodes) = this.capture(|this| arm(this, taken))?;
            let reads_sizes_and_works = this.readings.len() > readings && skeleton::has_loop(&nodes);
            Ok((value, nodes, this.memory.undo(mark), reads_sizes_and_works))
        };
        let (then_value, then, mut then_changes, then_is_the_run) = run(self, true)?;
        let (else_value, otherwise, mut else_changes, else_is_the_run) = run(self, false)?;
        // In `if (argc == 3) { read the sizes; compute } else usage`, the run that matters is the one that computes.
        let cond = &if then_is_the_run != else_is_the_run && self.is_about_arguments(cond) {
            Cond::Always(then_is_the_run)
        } else {
            cond.clone()
        };
        if !then.is_empty() || !otherwise.is_empty() {
            self.nodes.push(Node::Branch(Box::new(Branch {
                site,
                cond: cond.clone(),
                test,
                then,
                otherwise,
                at: at.clone(),
            })));
        }
        let cells: std::collections::BTreeSet<Cell> = then_changes.keys().chain(else_changes.keys()).cloned().collect();
        for cell in cells {
            let before = self.memory.get(&cell).cloned();
            let sides = (
                then_changes.remove(&cell).unwrap_or_else(|| before.clone()),
                else_changes.remove(&cell).unwrap_or(before),
            );
            let merged = match sides {
                (Some(a), Some(b)) => Some(Slot { value: self.choose(cond, test, a.value, b.value, &a.ty, at), ..a }),
                (Some(only), None) | (None, Some(only)) if only.is_element => None,
                (Some(only), None) | (None, Some(only)) if self.starts_unset(&cell) => Some(only),
                (Some(a), None) => Some(self.choose_against_input(&cell, cond, test, a, at)),
                (None, Some(b)) => Some(self.choose_against_input(&cell, &cond.not(), test, b, at)),
                (None, None) => None,
            };
            self.memory.set(cell, merged);
        }
        Ok(self.choose(cond, test, then_value, else_value, ty, at))
    }

    fn choose_against_input(
        &mut self,
        cell: &Cell,
        cond: &Cond,
        test: Option<OpId>,
        written: Slot,
        at: &Location,
    ) -> Slot {
        let name = self.memory.object(cell.0).name.clone();
        let untouched = self.contents(cell, &written.ty, &name);
        Slot { value: self.choose(cond, test, written.value, untouched, &written.ty, at), ..written }
    }

    /// Whether reading the cell before writing it would be the program's own fault.
    pub(super) fn starts_unset(&self, cell: &Cell) -> bool {
        let object = self.memory.object(cell.0);
        let is_fresh = match object.origin {
            Provenance::Variable(id) => self.program.variable(id).storage == Storage::Local,
            Provenance::Supplied(_) => false,
            _ => true,
        };
        is_fresh && !object.is_set_elsewhere && !super::transfer::is_presence(&cell.1)
    }

    pub(super) fn is_about_arguments(&self, cond: &Cond) -> bool {
        cond.any_symbol(&mut |symbol| {
            self.symbols.parameter(symbol).is_some_and(|parameter| parameter.name == super::entry::ARGUMENT_COUNT)
        })
    }

    /// `then` where `cond` holds and `otherwise` elsewhere.
    pub(super) fn choose(
        &mut self,
        cond: &Cond,
        test: Option<OpId>,
        then: Value,
        otherwise: Value,
        ty: &Type,
        at: &Location,
    ) -> Value {
        match cond {
            Cond::Always(taken) => return if *taken { then } else { otherwise },
            _ if then == otherwise => return then,
            _ => {}
        }
        if let Some(option) =
            self.optional_input(cond, &then, &otherwise).or_else(|| self.optional_input(cond, &otherwise, &then))
        {
            return option;
        }
        let known = match (&then.known, &otherwise.known) {
            (a, b) if a == b => a.clone(),
            (Known::Truth(a), Known::Truth(b)) => Known::Truth(Cond::select(cond, a, b)),
            (Known::Pointer(a), Known::Pointer(b)) if a.object == b.object => Known::Pointer(Pointer {
                offset: Poly::select(cond, &a.offset, &b.offset),
                is_element: a.is_element || b.is_element,
                ..a.clone()
            }),
            // Arrays that stand in for each other are alike, so either gives the same counts.
            (kept @ Known::Pointer(_), _) | (_, kept @ Known::Pointer(_)) => kept.clone(),
            (Known::Number(_) | Known::Truth(_), Known::Number(_) | Known::Truth(_)) if !ty.is_floating() => {
                let (a, b) = (self.number(&then), self.number(&otherwise));
                self.bounded(Poly::select(cond, &a, &b))
            }
            (Known::Parts(a), Known::Parts(b)) => {
                Known::Parts(a.iter().filter(|part| b.contains(part)).cloned().collect())
            }
            _ => Known::Nothing,
        };
        Value { known, source: self.arithmetic_op(SELECT, ty, 0, &[then.source, otherwise.source, test], at) }
    }

    /// A size that is read only if the command line gives it is one parameter, with the other value as its default.
    fn optional_input(&mut self, cond: &Cond, read: &Value, fallback: &Value) -> Option<Value> {
        let Known::Number(poly) = &read.known else { return None };
        let symbol = poly.as_symbol().filter(|symbol| {
            self.symbols.parameter(symbol).is_some_and(|parameter| matches!(parameter.origin, Origin::Read(_)))
        })?;
        let is_optional = !cond.any_symbol(&mut |other| other == symbol)
            && (self.is_about_arguments(cond) || cond.any_symbol(&mut |other| self.symbols.is_data(other)));
        let mut default = match &fallback.known {
            Known::Number(default) => Some(default.clone()),
            _ => None,
        };
        while let Some(Meaning::Carried(before)) =
            default.as_ref().and_then(Poly::as_symbol).map(|carried| self.symbols.meaning(carried))
        {
            default = before.clone();
        }
        let is_older = |default: &Poly| {
            !default.any_symbol(&mut |other| {
                serial(other) > serial(symbol)
                    && self.symbols.parameter(other).is_some_and(|later| matches!(later.origin, Origin::Read(_)))
            })
        };
        if !is_optional
            || !self.readings.values().any(|reading| reading == symbol)
            || !default.as_ref().is_none_or(is_older)
        {
            return None;
        }
        // The variable that keeps it is one parameter, not two.
        let name = &self.symbols.parameter(symbol)?.name;
        let twin = default.as_ref().and_then(Poly::as_symbol).and_then(|other| self.symbols.parameter(other));
        if let Some(twin) = twin.filter(|twin| twin.name == *name && matches!(twin.origin, Origin::Initialiser(_))) {
            default = twin.default.clone();
        }
        // A size that starts as 0 or less has no real default.
        let default = default.filter(|default| {
            self.symbols.is_invariant(default)
                && !default.mentions(symbol)
                && default.as_number().is_none_or(|value| value.is_positive())
        });
        let parameter = self.symbols.parameter_mut(symbol)?;
        parameter.default = parameter.default.take().or(default);
        Some(Value::number(poly.clone()))
    }
}
