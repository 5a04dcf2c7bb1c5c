//! Follows calls into the program's own functions.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::place::Place;
use super::{Frame, Interpreter, Jump};
use crate::error::{Error, Result};
use crate::extract::memory::{Known, ObjectId, Pointer, Provenance, Value};
use crate::extract::skeleton::ScopeKind;
use crate::ir::{Expr, Function, Language, Storage, library};
use crate::sym::{Cond, Poly};

/// How deep calls may nest.
const DEEPEST_CALL: usize = 400;

impl<'a> Interpreter<'a> {
    pub(super) fn call(&mut self, call: &Expr, callee: &Expr, arguments: &[Expr]) -> Result<Value> {
        let target = self.evaluate(callee)?;
        let mut values = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Result<Vec<_>>>()?;
        let Known::Function(linked) = target.known else {
            self.note(&call.at, "the function behind this pointer is not known, so its work is left out".to_owned());
            return Ok(self.unseen_call(call, "function", arguments, &values));
        };
        let (name, functions) = (library::plain_name(&linked), &self.program.functions);
        let Some(function) =
            functions.get(&linked).or_else(|| functions.get(name)).or_else(|| self.called_from_fortran(name))
        else {
            return self.library_call(call, &linked, arguments, &values);
        };
        if self.options.skips(name) {
            return Ok(self.capture(|this| Ok(this.unseen_call(call, name, &[], &[])))?.0);
        } else if self.frames.iter().any(|frame| std::ptr::eq(frame.function, function)) {
            self.note(&call.at, format!("the work of this recursive call of `{name}` is left out"));
            return Ok(self.unseen_call(call, name, arguments, &values));
        } else if self.frames.len() >= DEEPEST_CALL {
            return Err(Error::new(format!("calls nest deeper than the limit of {DEEPEST_CALL}")).at(&call.at));
        }
        for ((value, argument), id) in values.iter_mut().zip(arguments).zip(&function.parameters) {
            *value = self.convert(
                value.clone(),
                &argument.ty,
                &Expr::unknown(self.program.variable(*id).ty.clone(), &argument.at),
            );
        }
        let mut hasher = DefaultHasher::new();
        self.occasion(call).hash(&mut hasher);
        let pending = std::mem::take(&mut self.pending);
        let result = self.once(function, &values, &call.at, |this| {
            this.scope(ScopeKind::Call(function.name.clone()), function.span, &call.at, |this| {
                this.invoke(function, hasher.finish(), values.clone())
            })
        });
        self.pending = pending;
        result
    }

    /// The C function that Fortran reaches by `name`, to which its compiler adds an underscore.
    fn called_from_fortran(&self, name: &str) -> Option<&'a Function> {
        let is_fortran = |function: &Function| self.program.units[function.span.unit].language == Language::Fortran;
        let function = self.program.functions.get(&format!("{name}_"))?;
        (is_fortran(self.frames.last()?.function) && !is_fortran(function)).then_some(function)
    }

    /// Runs `function`. Parameters beyond `arguments` are inputs.
    pub(super) fn invoke(&mut self, function: &'a Function, path: u64, arguments: Vec<Value>) -> Result<Value> {
        let body = function.body.as_ref().map_err(Clone::clone)?;
        self.frames.push(Frame { function, path, declared: Vec::new() });
        for (id, value) in function.parameters.iter().zip(arguments) {
            let place = Place { pointer: Pointer::to(self.object_of(*id)), source: None };
            self.write(&place, value, &self.program.variable(*id).ty, &function.at)?;
        }
        self.declared_sizes(function)?;
        self.watch(function);
        let outer_result = self.memory.get(&self.result_cell()).cloned();
        self.memory.set(self.result_cell(), None);
        self.execute(body)?;
        self.set_jumping(Jump::Return, Cond::Always(false));
        for leaving in self.frames.pop().into_iter().flat_map(|frame| frame.declared).rev() {
            self.leave(&leaving);
        }
        for id in &function.parameters {
            let object = self.object_of(*id);
            self.memory.forget(object, |_, _| true);
        }
        let result = self.memory.get(&self.result_cell()).map_or(Value::NOTHING, |slot| slot.value.clone());
        self.memory.set(self.result_cell(), outer_result);
        Ok(result)
    }

    /// Gives an array of unknown size the size that its parameter is declared with.
    fn declared_sizes(&mut self, function: &Function) -> Result<()> {
        for id in &function.parameters {
            let variable = self.program.variable(*id);
            let (Some(length), Some(row)) = (&variable.declared_length, variable.ty.target()) else { continue };
            let cell = (self.object_of(*id), Poly::ZERO);
            if let Known::Pointer(pointer) = self.contents(&cell, &variable.ty, &variable.name).known {
                let bytes = self.quiet_number(length)? * self.size_of(row)?;
                if pointer.offset.is_zero() && self.symbols.is_invariant(&bytes) {
                    self.memory.object_mut(pointer.object).bytes.get_or_insert(bytes);
                }
            }
        }
        Ok(())
    }

    /// Notes the integer arguments and globals with which the watched function is called.
    fn watch(&mut self, function: &Function) {
        let Some((_, calls)) = self.watched.as_mut().filter(|(watched, _)| std::ptr::eq(*watched, function)) else {
            return;
        };
        let visible = self.variables.iter().filter(|(id, _)| {
            function.parameters.contains(id) || self.program.variable(**id).storage == Storage::Static
        });
        let numbers = visible.filter_map(|(id, object)| match &self.memory.get(&(*object, Poly::ZERO))?.value.known {
            Known::Number(poly) if self.program.variable(*id).ty.is_integer() && self.symbols.is_invariant(poly) => {
                Some((*id, poly.clone()))
            }
            _ => None,
        });
        calls.push(numbers.collect::<BTreeMap<_, _>>());
    }

    pub(super) fn leave_to_unseen_code(&mut self, id: ObjectId) {
        let object = self.memory.object_mut(id);
        object.is_set_elsewhere = true;
        // A loop over the command line fills a variable with sizes.
        object.is_set_repeatedly |=
            self.loop_depth > 0 && !matches!(object.origin, Provenance::Variable(_) | Provenance::Supplied(_));
    }

    /// The effects of a call whose body is not followed: what it can reach is no longer known.
    pub(super) fn unseen_call(&mut self, call: &Expr, name: &str, arguments: &[Expr], values: &[Value]) -> Value {
        for (argument, value) in arguments.iter().zip(values) {
            let is_constant = argument.root_variable().is_some_and(|id| self.program.variable(id).is_constant);
            if let (Known::Pointer(pointer), false) = (&value.known, is_constant) {
                self.memory.forget(pointer.object, |offset, _| !super::transfer::is_presence(offset));
                self.leave_to_unseen_code(pointer.object);
            }
        }
        let source = self.opaque_op(call, name, values);
        if call.ty.target().is_none() {
            return Value::from_source(source);
        }
        let object = self.occasional_object(call, name, Provenance::Heap);
        self.leave_to_unseen_code(object);
        self.event(crate::extract::skeleton::Event::Allocates(object, None), &call.at);
        Known::Pointer(Pointer { is_distinct: false, ..Pointer::to(object) }).into()
    }
}
