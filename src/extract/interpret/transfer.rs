//! The present table: which data directives really move data.
//!
//! The reference count of each separately mapped part of an object is a cell like any other, so branches and loops are followed for it too.

use super::Interpreter;
use crate::error::{Location, Result};
use crate::extract::memory::{Cell, Known, ObjectId, Provenance, Slot, Value};
use crate::extract::skeleton::{Branch, Event, Node};
use crate::ir::{Api, Directive, Expr, ExprKind, Mapping, Type};
use crate::sym::{Cond, Facts, Poly};

/// The offset of the first reference count, far from any that a program uses.
const FIRST_COUNT: i64 = i64::MIN / 2;

/// An array in a data clause.
#[derive(Clone)]
pub(super) struct Section {
    pub object: ObjectId,
    /// Which of the array's reference counts is its own; 0 is the whole array's.
    pub part: usize,
    /// `None` for the whole array.
    pub bytes: Option<Poly>,
    /// A loop moves it along its array, so each one is new to the device.
    pub moves: bool,
    pub to_device: bool,
    pub from_device: bool,
    pub always: bool,
    pub is_present: bool,
}

/// The sections of one directive, and how they travel.
#[derive(Clone)]
pub(super) struct Movement {
    pub sections: Vec<Section>,
    pub queue: Option<Poly>,
    pub condition: Cond,
    pub at: Location,
}

/// Whether a cell with this offset is one of its object's reference counts.
pub(super) fn is_presence(offset: &Poly) -> bool {
    offset.as_i64().is_some_and(|offset| (FIRST_COUNT..FIRST_COUNT / 2).contains(&offset))
}

fn presence(object: ObjectId, part: usize) -> Cell {
    (object, Poly::int(FIRST_COUNT + part as i64))
}

impl Section {
    pub fn whole(object: ObjectId, to_device: bool, from_device: bool) -> Self {
        Self { object, part: 0, bytes: None, moves: false, to_device, from_device, always: false, is_present: false }
    }
}

impl Interpreter<'_> {
    /// How many directives keep `object` on the device.
    pub(super) fn references(&mut self, object: ObjectId) -> Poly {
        let part = self.part_of(object, None);
        self.references_to(object, part)
    }

    /// Whether `object` is what an array of pointers leads to, and each array that those are known to point at is on the device.
    pub(super) fn stands_for_present_arrays(&mut self, object: ObjectId) -> bool {
        let Provenance::Rows(holder) = self.memory.object(object).origin else { return false };
        let target = |(_, slot): (&Poly, &Slot)| match &slot.value.known {
            Known::Pointer(pointer) if pointer.object != object => Some(pointer.object),
            _ => None,
        };
        let targets: Vec<ObjectId> = self.memory.cells_of(holder).filter_map(target).collect();
        !targets.is_empty() && targets.into_iter().all(|target| !self.references(target).is_zero())
    }

    fn references_to(&mut self, object: ObjectId, part: usize) -> Poly {
        let count = self.contents(&presence(object, part), &Type::INT, "");
        self.number(&count)
    }

    /// The part that a range of bytes belongs to: one on the device that it may overlap, else its own.
    pub(super) fn part_of(&mut self, object: ObjectId, range: Option<(Poly, Poly)>) -> usize {
        let known = self.mapped_ranges.get(&object).cloned().unwrap_or_default();
        let is_at_least = |a: &Poly, b: &Poly| {
            let gap = a - b;
            Facts::new(gap.symbols().iter().map(Poly::symbol)).prove(&gap)
        };
        let may_overlap = |part: usize| {
            let other = part.checked_sub(1).map(|place| &known[place]);
            range
                .as_ref()
                .zip(other)
                .is_none_or(|(own, other)| !is_at_least(&own.0, &other.1) && !is_at_least(&other.0, &own.1))
        };
        let present = (0..=known.len()).find(|part| may_overlap(*part) && !self.references_to(object, *part).is_zero());
        present
            .or_else(|| {
                let range = range?;
                Some(
                    1 + known.iter().position(|other| *other == range).unwrap_or_else(|| {
                        self.mapped_ranges.entry(object).or_default().push(range);
                        known.len()
                    }),
                )
            })
            .unwrap_or(0)
    }

    fn set_references(&mut self, section: &Section, count: Poly) {
        self.memory.set(presence(section.object, section.part), Some(Slot::scalar(Value::number(count), Type::INT)));
    }

    pub(super) fn movement(&mut self, directive: &Directive, condition: Cond) -> Result<Movement> {
        let mut sections: Vec<Section> = Vec::new();
        for mapping in &directive.mappings {
            let (Some(section), _) = self.capture(|this| this.section(mapping, directive.api))? else { continue };
            // `copyin(a) copyout(a)` is one `copy`.
            match sections.iter_mut().find(|other| {
                (other.object, other.part) == (section.object, section.part)
                    && other.bytes == section.bytes
                    && other.to_device != section.to_device
            }) {
                Some(other) => (other.to_device, other.from_device) = (true, other.from_device || section.from_device),
                None => sections.push(section),
            }
        }
        let queue = directive.queue.as_ref().map(|queue| self.quiet_number(queue)).transpose()?;
        Ok(Movement { sections, queue, condition, at: directive.at.clone() })
    }

    fn section(&mut self, mapping: &Mapping, api: Api) -> Result<Option<Section>> {
        let Mapping { data, section, to_device, from_device, always, is_present } = mapping;
        let declared_length = match (&data.ty, &data.kind) {
            (Type::Array(_, length), _) => length.as_deref(),
            (Type::Pointer(_), ExprKind::Variable(id)) => self.program.variable(*id).declared_length.as_ref(),
            (Type::Pointer(_), _) => None,
            _ => return Ok(None),
        };
        // OpenMP maps a bare pointer as the scalar that it is.
        if section.is_empty() && declared_length.is_none() && api == Api::OpenMp && !is_present {
            return Ok(None);
        }
        let whole = [(None, None)];
        let (mut place, mut count, mut length) = (data.clone(), Some(Poly::int(1)), declared_length.cloned());
        let (mut object, mut moves, mut offset) = (None, false, Poly::ZERO);
        for (first, given_length) in if section.is_empty() { &whole[..] } else { section } {
            if place.ty.target().is_none() {
                break;
            } else if object.is_none() || matches!(place.ty, Type::Pointer(_)) {
                let start = self.pointee(&place)?.pointer;
                moves |= !self.symbols.is_invariant(&start.offset);
                (object, offset) = (Some(start.object), start.offset);
            }
            let start = first.as_ref().map_or(Ok(Poly::ZERO), |first| self.quiet_number(first))?;
            moves |= !self.symbols.is_invariant(&start);
            if !start.is_zero() {
                offset = offset + &start * &self.size_of(place.ty.target().unwrap_or(&Type::Void))?;
            }
            let extent = match (given_length, &length) {
                (Some(given), _) => Some(self.quiet_number(given)?),
                (None, Some(declared)) => Some(self.quiet_number(declared)? - start),
                (None, None) => None,
            };
            count = count.zip(extent).map(|(count, extent)| count * extent);
            place = place.element(Expr::integer(0, &data.at));
            length = if let Type::Array(_, inner) = &place.ty { inner.as_deref().cloned() } else { None };
        }
        let element = self.size_of(&place.ty)?;
        // A section may not have a negative length.
        let (bytes, to_device, from_device, always, is_present) =
            (count.map(|count| count * element), *to_device, *from_device, *always, *is_present);
        let Some(object) = object else { return Ok(None) };
        let is_present = is_present || self.stands_for_present_arrays(object);
        let array = self.memory.object_mut(object);
        if matches!(array.origin, Provenance::Supplied(_))
            && array.bytes.is_none()
            && !moves
            && section.iter().all(|(first, _)| first.as_ref().is_none_or(|first| first.constant(&|_| None) == Some(0)))
        {
            array.bytes = bytes.clone().filter(|bytes| self.symbols.is_invariant(bytes));
        }
        let part =
            self.part_of(object, bytes.as_ref().filter(|_| !moves).map(|bytes| (offset.clone(), &offset + bytes)));
        Ok(Some(Section { object, part, bytes, moves, to_device, from_device, always, is_present }))
    }

    fn transfer(&mut self, movement: &Movement, section: &Section, to_device: bool, when: Cond) {
        let event = Event::Transfer {
            object: section.object,
            bytes: section.bytes.clone(),
            to_device,
            queue: movement.queue.clone(),
        };
        let (then, at) = (vec![Node::Event(event, movement.at.clone())], movement.at.clone());
        self.emit(Node::Branch(Box::new(Branch {
            site: None,
            cond: when.and(&movement.condition).and(&Cond::Always(self.unified_memory.is_none())),
            test: None,
            then,
            otherwise: Vec::new(),
            at,
        })));
    }

    /// Raises the counts, and copies in what was not there. `lasts` is for data that outlives its directive.
    pub(super) fn enter(&mut self, movement: &Movement, lasts: bool) {
        let counts: Vec<Poly> =
            movement.sections.iter().map(|section| self.references_to(section.object, section.part)).collect();
        for (section, count) in movement.sections.iter().zip(counts) {
            let is_new = section.moves && lasts;
            if section.to_device && !section.is_present {
                self.transfer(
                    movement,
                    section,
                    true,
                    if section.always || is_new { Cond::Always(true) } else { Cond::equals_zero(&count) },
                );
            }
            self.set_references(section, if is_new { Poly::int(1) } else { count + movement.condition.indicator() });
        }
    }

    /// Ends a structured directive.
    pub(super) fn leave(&mut self, movement: &Movement) {
        self.release(movement, false, false);
    }

    /// Lowers the counts, to 0 if `finally`, and copies out what then leaves.
    pub(super) fn release(&mut self, movement: &Movement, finally: bool, lasted: bool) {
        let counts: Vec<Poly> =
            movement.sections.iter().map(|section| self.references_to(section.object, section.part)).collect();
        for (section, count) in movement.sections.iter().zip(counts) {
            let is_own = section.moves && lasted;
            let leaves = match () {
                _ if section.always || is_own || finally => Cond::Always(true),
                // Data that an entry function sends back was put there by its caller.
                _ if lasted && !self.is_whole_program => Cond::at_least_zero(&(-&count).plus(1)),
                _ => Cond::equals_zero(&count.plus(-1)),
            };
            if section.from_device && !section.is_present {
                self.transfer(movement, section, false, leaves);
            }
            let lowered = &count - &movement.condition.indicator();
            let left = if finally || is_own || lowered.as_number().is_some_and(|count| count.is_negative()) {
                Poly::ZERO
            } else {
                lowered
            };
            self.set_references(section, left);
        }
    }

    pub(super) fn update(&mut self, movement: &Movement) {
        for section in &movement.sections {
            for (wanted, to_device) in [(section.to_device, true), (section.from_device, false)] {
                self.transfer(movement, section, to_device, Cond::Always(wanted));
            }
        }
    }

    /// Runs a data routine of OpenACC's library; false if `name` is not one.
    pub(super) fn runtime_transfer(&mut self, call: &Expr, name: &str, values: &[Value]) -> Result<bool> {
        let Some(action) =
            name.strip_prefix("acc_").map(|action| action.trim_end_matches("_async").trim_start_matches("present_or_"))
        else {
            return Ok(false);
        };
        if action == "wait" || action == "wait_all" {
            let queues = values.iter().take(usize::from(action == "wait")).map(|queue| self.number(queue)).collect();
            let queue = values.last().filter(|_| name.ends_with("_async")).map(|queue| self.number(queue));
            self.event(Event::Wait { queues, queue }, &call.at);
            return Ok(true);
        }
        let is_raw = action.starts_with("memcpy_");
        let host = usize::from(action == "memcpy_to_device");
        let (Some(Known::Pointer(pointer)), Some(bytes)) =
            (values.get(host).map(|value| &value.known), values.get(1 + usize::from(is_raw)))
        else {
            return Ok(false);
        };
        let to_device = matches!(action, "copyin" | "pcopyin" | "update_device" | "memcpy_to_device");
        let from_device = matches!(action, "copyout" | "copyout_finalize" | "update_self" | "memcpy_from_device");
        let (bytes, moves) = (self.number(bytes), !self.symbols.is_invariant(&pointer.offset));
        let section = Section {
            part: self.part_of(pointer.object, (!moves).then(|| (pointer.offset.clone(), &pointer.offset + &bytes))),
            bytes: Some(bytes),
            moves,
            ..Section::whole(pointer.object, to_device, from_device)
        };
        let queue = values.last().filter(|_| name.ends_with("_async")).map(|queue| self.number(queue));
        let movement = Movement { sections: vec![section], queue, condition: Cond::Always(true), at: call.at.clone() };
        match action {
            "copyin" | "pcopyin" | "create" | "pcreate" => self.enter(&movement, true),
            "copyout" | "delete" | "copyout_finalize" | "delete_finalize" => {
                self.release(&movement, action.ends_with("_finalize"), true)
            }
            _ if to_device || from_device => self.update(&movement),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
