//! Finds, reads and writes places, and counts the accesses that are to arrays.

use super::Interpreter;
use crate::error::{Location, Result};
use crate::extract::memory::{Cell, Known, ObjectId, Pointer, Provenance, Slot, Value};
use crate::extract::skeleton::{Access, OpId, OpKind};
use crate::extract::symbols::{Meaning, Origin, Parameter};
use crate::ir::{Expr, ExprKind, Storage, Type};
use crate::sym::Poly;

/// A macro up to this size that picks an element or a case is taken as the constant that it is.
const LARGEST_SELECTOR: i64 = 16;

/// An address, and the operation that computed it.
pub(super) struct Place {
    pub pointer: Pointer,
    pub source: Option<OpId>,
}

impl Interpreter<'_> {
    pub(super) fn place(&mut self, expr: &Expr) -> Result<Place> {
        Ok(match &expr.kind {
            ExprKind::Variable(id) => Place { pointer: Pointer::to(self.object_of(*id)), source: None },
            ExprKind::Deref(pointer) => self.pointee(pointer)?,
            ExprKind::Element(base, index) => {
                let (base, index) = (self.pointee(base)?, self.evaluate(index)?);
                let bytes = self.number(&index) * self.size_of(&expr.ty)?;
                let source = match (base.source, index.source) {
                    (Some(_), Some(_)) => self.arithmetic_op(
                        crate::aspen::vocabulary::SELECT,
                        &Type::LONG,
                        0,
                        &[base.source, index.source],
                        &expr.at,
                    ),
                    (first, second) => first.or(second),
                };
                Place { pointer: Pointer { is_element: true, ..base.pointer.advanced(&bytes) }, source }
            }
            ExprKind::Field(record, id, position) => {
                let base = self.place(record)?;
                Place { pointer: base.pointer.advanced(&self.offset_of(*id, *position)?), ..base }
            }
            _ => {
                let value = self.evaluate(expr)?;
                let place = Place {
                    pointer: Pointer::to(self.occasional_object(expr, "temporary", Provenance::Unknown)),
                    source: None,
                };
                self.write(&place, value, &expr.ty, &expr.at)?;
                place
            }
        })
    }

    /// Where a pointer leads; one that cannot be followed leads to an array of its own.
    pub(super) fn pointee(&mut self, pointer: &Expr) -> Result<Place> {
        let value = self.evaluate(pointer)?;
        if let Known::Pointer(pointer) = value.known {
            return Ok(Place { pointer, source: value.source });
        }
        let name = self.name_of(pointer);
        let known =
            self.memory.objects.iter().position(|object| {
                object.origin == Provenance::Unknown && object.name == name && object.is_set_elsewhere
            });
        let object = known.map_or_else(|| self.memory.create(&name, Provenance::Unknown, &pointer.at), ObjectId);
        self.leave_to_unseen_code(object);
        let offset = if value.source.is_some() { self.symbols.value(Meaning::Computed) } else { Poly::ZERO };
        Ok(Place { pointer: Pointer { object, offset, is_element: false, is_distinct: false }, source: value.source })
    }

    /// The object that `expr` makes when reached by the present chain of calls.
    pub(super) fn occasional_object(&mut self, expr: &Expr, name: &str, origin: Provenance) -> ObjectId {
        let occasion = self.occasion(expr);
        *self.allocations.entry(occasion).or_insert_with(|| {
            let object = self.memory.create(name, origin, &expr.at);
            self.memory.object_mut(object).named_at_depth = usize::MAX;
            object
        })
    }

    /// What the source calls the variable or field that `expr` is about.
    pub(super) fn name_of(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Variable(id) => self.program.variable(*id).name.clone(),
            ExprKind::Field(record, id, position) => {
                let name = &self.program.records[id.0].fields[*position].name;
                name.strip_prefix('.').map_or_else(|| name.clone(), |ending| self.name_of(record) + ending)
            }
            _ => expr.operands().first().map_or_else(|| "data".to_owned(), |inner| self.name_of(inner)),
        }
    }

    /// The same, but for a plain variable reached through a pointer its own name.
    pub(super) fn name_of_place(&self, pointer: &Pointer, expr: &Expr) -> String {
        match self.memory.object(pointer.object).origin {
            Provenance::Variable(id) if !matches!(self.program.variable(id).ty, Type::Record(_) | Type::Array(..)) => {
                self.program.variable(id).name.clone()
            }
            _ => self.name_of(expr),
        }
    }

    /// `poly` with its macros made constants, if it has nothing but small macros that the user has not asked to vary.
    pub(super) fn without_selectors(&mut self, poly: &Poly) -> Poly {
        let value_of = |symbol: &_| {
            let parameter = self.symbols.parameter(symbol).filter(|parameter| {
                parameter.origin == Origin::Macro && !self.options.varied.contains(&parameter.name)
            })?;
            parameter
                .default
                .clone()
                .filter(|value| value.as_i64().is_some_and(|value| value.abs() <= LARGEST_SELECTOR))
        };
        let is_plain =
            poly.atoms().all(|atom| matches!(atom, crate::sym::Atom::Symbol(symbol) if value_of(symbol).is_some()));
        let values: Vec<_> = poly
            .symbols()
            .into_iter()
            .filter(|_| is_plain)
            .filter_map(|symbol| Some((value_of(&symbol)?, symbol)))
            .collect();
        values.into_iter().fold(poly.clone(), |poly, (value, symbol)| {
            self.symbols.resolve(&symbol, value.clone());
            poly.substitute(&symbol, &value)
        })
    }

    /// The cell that a place is, if its contents are followed.
    fn followed_cell(&mut self, pointer: &Pointer, ty: &Type) -> Option<Cell> {
        let is_followed = !pointer.is_element || (!ty.is_floating() && self.symbols.is_invariant(&pointer.offset));
        is_followed.then(|| pointer.cell())
    }

    fn access(&mut self, place: &Place, ty: &Type, stored: Option<&Value>, at: &Location) -> Result<Option<OpId>> {
        if !place.pointer.is_element {
            return Ok(None);
        }
        let Pointer { object, offset, is_distinct, .. } = place.pointer.clone();
        self.memory.object_mut(object).element.get_or_insert_with(|| ty.clone());
        let access = Access {
            object,
            offset,
            bytes: self.size_of(ty)?,
            is_store: stored.is_some(),
            may_alias: !is_distinct,
            is_atomic: self.is_atomic,
            is_replaced: false,
            traits: Vec::new(),
        };
        Ok(Some(self.op(OpKind::Access(access), &[stored.and_then(|value| value.source), place.source], at)))
    }

    /// The value in `place`, which `expr` names.
    pub(super) fn read(&mut self, place: &Place, expr: &Expr) -> Result<Value> {
        let pointer = &place.pointer;
        match &expr.ty {
            Type::Array(..) => {
                return Ok(Value {
                    known: Known::Pointer(Pointer { is_element: true, ..pointer.clone() }),
                    source: place.source,
                });
            }
            _ if self.pinned.contains_key(&pointer.object) => {
                return Ok(Value::number(Poly::symbol(&self.pinned[&pointer.object])));
            }
            _ => {}
        }
        let loaded = self.access(place, &expr.ty, None, &expr.at)?;
        let mut value = match self.followed_cell(pointer, &expr.ty) {
            Some(_) if matches!(expr.ty, Type::Record(_)) => self.record_value(pointer, &expr.ty)?,
            Some(cell) if !pointer.is_element || self.memory.get(&cell).is_some() => {
                self.contents(&cell, &expr.ty, &self.name_of(expr))
            }
            _ => self.unknown_element(pointer, expr).into(),
        };
        // A pointer or a size that is known needs no waiting for.
        if !matches!(&value.known, Known::Number(poly) if self.symbols.is_invariant(poly)) {
            value.source = loaded.or(value.source);
        }
        if let Known::Pointer(target) = &mut value.known {
            target.is_distinct = match &expr.kind {
                ExprKind::Variable(id) if self.program.variable(*id).storage == Storage::Local => {
                    target.is_distinct || self.program.variable(*id).is_restrict
                }
                ExprKind::Variable(id) => self.program.variable(*id).is_restrict,
                ExprKind::Field(_, id, position) => self.program.records[id.0].fields[*position].is_restrict,
                _ => false,
            };
        }
        Ok(value)
    }

    /// The parts of a record that are known, after making inputs of those that nothing has set.
    fn record_value(&mut self, pointer: &Pointer, ty: &Type) -> Result<Value> {
        let mut parts = Vec::new();
        let Type::Record(id) = ty else { return Ok(Value::NOTHING) };
        for (position, field) in self.program.records[id.0].fields.iter().enumerate() {
            let offset = self.offset_of(*id, position)?;
            let inner = pointer.advanced(&offset);
            match &field.ty {
                Type::Record(_) => {
                    if let Known::Parts(nested) = self.record_value(&inner, &field.ty)?.known {
                        parts.extend(nested.into_iter().map(|(place, slot)| (&offset + &place, slot)));
                    }
                }
                Type::Array(..) => {
                    let size = self.size_of(&field.ty)?.as_number();
                    let within = |(place, slot): (&Poly, &Slot)| {
                        let gap = (place - &inner.offset)
                            .as_number()
                            .filter(|gap| !gap.is_negative() && size.as_ref().is_some_and(|size| gap < size))?;
                        Some((&offset + &gap.into(), slot.clone()))
                    };
                    parts.extend(self.memory.cells_of(pointer.object).filter_map(within));
                }
                _ if pointer.is_element && self.memory.get(&inner.cell()).is_none() => {}
                other => {
                    parts.push((offset, Slot::scalar(self.contents(&inner.cell(), other, &field.name), other.clone())))
                }
            }
        }
        Ok(Known::Parts(parts).into())
    }

    /// What a cell holds. One that the program has not written is zero, an input, or unknown.
    pub(super) fn contents(&mut self, cell: &Cell, ty: &Type, name: &str) -> Value {
        if let Some(slot) = self.memory.get(cell).or_else(|| self.inputs.get(cell)) {
            let is_reinterpreted = slot.ty.is_floating() != ty.is_floating();
            return if is_reinterpreted { Value::from_source(slot.value.source) } else { slot.value.clone() };
        }
        let object = self.memory.object(cell.0);
        let storage = match object.origin {
            Provenance::Variable(id) => Some(self.program.variable(id).storage),
            _ => None,
        };
        let is_entry_argument = |id: &_| self.entry_function.is_some_and(|entry| entry.parameters.contains(id));
        let from_caller = matches!(&object.origin, Provenance::Supplied(_))
            || matches!(&object.origin, Provenance::Variable(id) if is_entry_argument(id));
        let origin = match storage {
            _ if super::transfer::is_presence(&cell.1) => return Value::number(Poly::ZERO),
            _ if object.is_set_repeatedly && ty.is_integer() => return Value::NOTHING,
            _ if object.is_set_elsewhere || storage == Some(Storage::External) => Origin::Read(None),
            Some(Storage::Static) if self.is_whole_program => {
                return if ty.is_floating() { Value::NOTHING } else { Value::number(Poly::ZERO) };
            }
            Some(Storage::Static) => Origin::Caller,
            _ if from_caller => Origin::Caller,
            _ => {
                return Value::from_source(
                    self.memory.get(&self.source_cell(cell.0)).and_then(|slot| slot.value.source),
                );
            }
        };
        let (at, is_set_repeatedly) = (object.at.clone(), object.is_set_repeatedly);
        let known = match ty {
            _ if !self.symbols.is_invariant(&cell.1) => return Value::NOTHING,
            Type::Integer(..) => {
                Known::Number(self.symbols.value(Meaning::Parameter(Parameter::new(name, None, origin))))
            }
            Type::Pointer(target) if !matches!(**target, Type::Function(_)) => {
                let target = self.memory.create(name, Provenance::Supplied(cell.clone()), &at);
                self.memory.object_mut(target).is_set_repeatedly = is_set_repeatedly;
                Known::Pointer(Pointer::to(target))
            }
            _ => Known::Nothing,
        };
        self.inputs.insert(cell.clone(), Slot::scalar(known.clone().into(), ty.clone()));
        known.into()
    }

    /// The cell that remembers which operation last wrote a whole record.
    fn source_cell(&self, object: ObjectId) -> Cell {
        (object, Poly::int(i64::MIN + 1))
    }

    fn unknown_element(&mut self, pointer: &Pointer, expr: &Expr) -> Known {
        match &expr.ty {
            Type::Integer(..) => Known::Number(self.symbols.value(Meaning::Loaded(pointer.object))),
            Type::Pointer(target) if !matches!(**target, Type::Function(_)) => {
                // In an array of records each pointer field leads to rows of its own.
                let holder = match &expr.kind {
                    ExprKind::Field(..) => self.field_holder(pointer.object, expr),
                    _ => pointer.object,
                };
                let (object, scale) = self.memory.object(holder).rows.clone().unwrap_or_else(|| {
                    let rows = self.memory.create(
                        &format!("{}_rows", self.memory.object(holder).name),
                        Provenance::Rows(pointer.object),
                        &expr.at,
                    );
                    (rows, self.symbols.value(Meaning::Pitch(rows)).over(&Poly::int(8)))
                });
                self.memory.object_mut(holder).rows = Some((object, scale.clone()));
                Known::Pointer(Pointer {
                    object,
                    offset: &pointer.offset * &scale,
                    is_element: false,
                    is_distinct: false,
                })
            }
            _ => Known::Nothing,
        }
    }

    /// An object that only remembers where one pointer field of an array of records leads.
    fn field_holder(&mut self, array: ObjectId, field: &Expr) -> ObjectId {
        let name = format!("{}_{}", self.memory.object(array).name, self.name_of(field));
        let known =
            self.memory.objects.iter().position(|object| object.origin == Provenance::Unknown && object.name == name);
        known.map_or_else(|| self.memory.create(&name, Provenance::Unknown, &field.at), ObjectId)
    }

    pub(super) fn write(&mut self, place: &Place, value: Value, ty: &Type, at: &Location) -> Result<()> {
        let pointer = &place.pointer;
        self.access(place, ty, Some(&value), at)?;
        if let (Some(symbol), Known::Number(poly)) =
            (self.pinned.get(&pointer.object).or(self.awaited.get(&pointer.object)), &value.known)
        {
            let default = self.symbols.is_invariant(poly) && !poly.mentions(symbol);
            if let Some(parameter) = self.symbols.parameter_mut(symbol).filter(|_| default) {
                parameter.default.get_or_insert_with(|| poly.clone());
            }
        }
        match (self.followed_cell(pointer, ty), value.known) {
            (Some(_), known) if matches!(ty, Type::Record(_) | Type::Array(..)) => {
                let size = self.size_of(ty)?.as_number();
                let is_covered = |offset: &Poly, _: &Slot| {
                    (offset - &pointer.offset)
                        .as_number()
                        .is_some_and(|gap| !gap.is_negative() && size.as_ref().is_none_or(|size| gap < *size))
                };
                self.memory.forget(pointer.object, is_covered);
                if let Known::Parts(parts) = known {
                    for (offset, slot) in parts {
                        self.memory.set(
                            pointer.advanced(&offset).cell(),
                            Some(Slot { is_element: slot.is_element || pointer.is_element, ..slot }),
                        );
                    }
                }
                self.memory.set(
                    self.source_cell(pointer.object),
                    value.source.map(|source| Slot::scalar(Value::from_source(Some(source)), Type::DOUBLE)),
                );
            }
            (Some(cell), known) => self.memory.set(
                cell,
                Some(Slot { value: Value { known, ..value }, ty: ty.clone(), is_element: pointer.is_element }),
            ),
            (None, known) => {
                if !ty.is_floating() {
                    self.memory.forget(pointer.object, |_, slot| slot.is_element);
                }
                if let Known::Pointer(row) = known {
                    self.note_rows(pointer, &row);
                }
            }
        }
        Ok(())
    }

    /// Learns where an array of pointers leads from a store into it.
    fn note_rows(&mut self, slot: &Pointer, row: &Pointer) {
        let varying = |offset: &Poly| {
            offset.filter(|monomial| {
                monomial.iter().any(|(atom, _)| atom.any_symbol(&mut |symbol| self.symbols.parameter(symbol).is_none()))
            })
        };
        let (target, holder) = (self.memory.object(row.object), self.memory.object(slot.object));
        let is_one_row = varying(&row.offset).is_zero() && target.origin == Provenance::Heap;
        let scale = match &target.bytes {
            _ if holder.rows.is_some() || !matches!(holder.element, Some(Type::Pointer(_))) => None,
            Some(bytes) if is_one_row => Some(bytes.over(&Poly::int(8))),
            _ => varying(&row.offset).divide_exactly(&varying(&slot.offset)).filter(|scale| !scale.is_zero()),
        };
        let Some(scale) = scale.filter(|scale| self.symbols.is_invariant(scale)) else { return };
        let (name, total) = (format!("{}_rows", holder.name), holder.bytes.as_ref().map(|bytes| bytes * &scale));
        self.memory.object_mut(slot.object).rows = Some((row.object, scale));
        if is_one_row {
            let rows = self.memory.object_mut(row.object);
            (rows.name, rows.bytes, rows.origin, rows.named_at_depth) = (name, total, Provenance::Rows(slot.object), 0);
        }
    }

    /// Gives an allocation or an input the name of the variable that keeps it.
    pub(super) fn christen(&mut self, value: &Value, name: impl FnOnce(&Self) -> String) {
        let depth = self.frames.len();
        match &value.known {
            Known::Pointer(pointer) if self.memory.object(pointer.object).named_at_depth > depth => {
                let name = name(self);
                let object = self.memory.object_mut(pointer.object);
                (object.name, object.named_at_depth) = (name, depth);
            }
            Known::Number(poly) => {
                let Some(symbol) = poly.as_symbol().filter(|symbol| {
                    self.symbols.parameter(symbol).is_some_and(|parameter| parameter.named_at_depth > depth)
                }) else {
                    return;
                };
                let name = name(self);
                if let Some(parameter) = self.symbols.parameter_mut(symbol) {
                    (parameter.name, parameter.named_at_depth) = (name, depth);
                }
            }
            _ => {}
        }
    }
}
