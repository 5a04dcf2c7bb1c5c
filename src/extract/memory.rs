//! The abstract memory: objects, the values known to be in them, and a journal to undo writes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::skeleton::OpId;
use crate::error::Location;
use crate::ir::{Type, VarId};
use crate::sym::{Cond, Poly};

/// An index into [`Memory::objects`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub usize);

/// A piece of storage.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub origin: Provenance,
    /// Its size, where a declaration, an allocation or a directive gives it.
    pub bytes: Option<Poly>,
    /// The type of what is read from it or written to it by subscript.
    pub element: Option<Type>,
    /// Where the pointers in it lead, and how many bytes further for each byte of its own.
    pub rows: Option<(ObjectId, Poly)>,
    /// How many calls deep it was named; a shallower name replaces it.
    pub named_at_depth: usize,
    /// Code that the model cannot see has written it, so its fields are inputs.
    pub is_set_elsewhere: bool,
    /// Whether that happens in a loop, so that what it holds is data and not a size.
    pub is_set_repeatedly: bool,
    pub at: Location,
}

/// Where an [`Object`] comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Provenance {
    Variable(VarId),
    /// The program allocates it.
    Heap,
    /// The caller of the entry function supplies it, through the pointer in this cell.
    Supplied(Cell),
    /// The pointers in this array lead to it.
    Rows(ObjectId),
    /// A pointer that could not be followed leads to it, or it is a value in transit.
    Unknown,
}

/// An object and an offset in bytes.
pub type Cell = (ObjectId, Poly);

/// What is known of a value, and which operation produced it.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub known: Known,
    pub source: Option<OpId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Known {
    /// Any integer, or a real whose exact value is known.
    Number(Poly),
    Truth(Cond),
    Pointer(Pointer),
    Function(String),
    /// The known parts of a record or array, by offset.
    Parts(Vec<(Poly, Slot)>),
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub object: ObjectId,
    pub offset: Poly,
    /// It points into an array, so what it reaches is counted.
    pub is_element: bool,
    /// A compiler can tell its data from other data.
    pub is_distinct: bool,
}

/// The contents of a [`Cell`].
#[derive(Clone, Debug)]
pub struct Slot {
    pub value: Value,
    pub ty: Type,
    /// It is an array element, which a write with an unknown subscript may change.
    pub is_element: bool,
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Value {
    pub const NOTHING: Self = Self { known: Known::Nothing, source: None };

    pub fn number(poly: Poly) -> Self {
        Known::Number(poly).into()
    }

    pub fn from_source(source: Option<OpId>) -> Self {
        Self { known: Known::Nothing, source }
    }
}

impl From<Known> for Value {
    fn from(known: Known) -> Self {
        Self { known, source: None }
    }
}

impl Slot {
    pub fn scalar(value: Value, ty: Type) -> Self {
        Self { value, ty, is_element: false }
    }
}

impl Pointer {
    pub fn to(object: ObjectId) -> Self {
        Self { object, offset: Poly::ZERO, is_element: false, is_distinct: true }
    }

    pub fn cell(&self) -> Cell {
        (self.object, self.offset.clone())
    }

    pub fn advanced(&self, bytes: &Poly) -> Self {
        Self { offset: &self.offset + bytes, ..self.clone() }
    }
}

/// The cells that differ from a point in the journal, with what they now hold.
pub type Changes = BTreeMap<Cell, Option<Slot>>;

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
    cells: BTreeMap<Cell, Slot>,
    journal: Vec<(Cell, Option<Slot>)>,
    /// The objects that have been read since each start of noting them, innermost last.
    reads: RefCell<Vec<BTreeSet<ObjectId>>>,
}

impl Memory {
    pub fn create(&mut self, name: &str, origin: Provenance, at: &Location) -> ObjectId {
        let (bytes, element, rows) = Default::default();
        self.objects.push(Object {
            name: name.to_owned(),
            origin,
            bytes,
            element,
            rows,
            named_at_depth: 0,
            is_set_elsewhere: false,
            is_set_repeatedly: false,
            at: at.clone(),
        });
        ObjectId(self.objects.len() - 1)
    }

    pub fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0]
    }

    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0]
    }

    pub fn get(&self, cell: &Cell) -> Option<&Slot> {
        self.note_read(cell.0);
        self.cells.get(cell)
    }

    fn note_read(&self, object: ObjectId) {
        self.reads.borrow_mut().last_mut().into_iter().for_each(|read| read.extend([object]));
    }

    pub fn start_noting_reads(&mut self) {
        self.reads.get_mut().push(BTreeSet::new());
    }

    pub fn finish_noting_reads(&mut self) -> BTreeSet<ObjectId> {
        let read = self.reads.get_mut().pop().unwrap_or_default();
        read.iter().for_each(|object| self.note_read(*object));
        read
    }

    pub fn set(&mut self, cell: Cell, slot: Option<Slot>) {
        // What is overwritten counts as read: a write that changes nothing now may change something later.
        self.note_read(cell.0);
        let old = self.put(cell.clone(), slot);
        self.journal.push((cell, old));
    }

    fn put(&mut self, cell: Cell, slot: Option<Slot>) -> Option<Slot> {
        match slot {
            Some(slot) => self.cells.insert(cell, slot),
            None => self.cells.remove(&cell),
        }
    }

    /// The known cells of `object`, by offset.
    pub fn cells_of(&self, object: ObjectId) -> impl Iterator<Item = (&Poly, &Slot)> {
        self.note_read(object);
        self.cells
            .range((object, Poly::ZERO)..(ObjectId(object.0 + 1), Poly::ZERO))
            .map(|((_, offset), slot)| (offset, slot))
    }

    /// Drops what is known of the cells of `object` for which `affected` holds.
    pub fn forget(&mut self, object: ObjectId, affected: impl Fn(&Poly, &Slot) -> bool) {
        let offsets: Vec<Poly> = self
            .cells_of(object)
            .filter(|(offset, slot)| affected(offset, slot))
            .map(|(offset, _)| offset.clone())
            .collect();
        offsets.into_iter().for_each(|offset| self.set((object, offset), None));
    }

    /// The present point in the journal.
    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    /// The objects of which something else is known than at `mark`.
    pub fn changed_since(&self, mark: usize) -> impl Iterator<Item = ObjectId> {
        let before: BTreeMap<&Cell, &Option<Slot>> =
            self.journal[mark..].iter().rev().map(|(cell, old)| (cell, old)).collect();
        fn known(slot: Option<&Slot>) -> Option<&Known> {
            slot.map(|slot| &slot.value.known)
        }
        before
            .into_iter()
            .filter(|(cell, old)| known(self.cells.get(cell)) != known(old.as_ref()))
            .map(|(cell, _)| cell.0)
    }

    /// Returns to `mark`, and tells what had changed since.
    pub fn undo(&mut self, mark: usize) -> Changes {
        let mut latest = Changes::new();
        for (cell, old) in self.journal.split_off(mark).into_iter().rev() {
            let new = self.put(cell.clone(), old);
            latest.entry(cell).or_insert(new);
        }
        latest.retain(|cell, slot| self.cells.get(cell) != slot.as_ref());
        latest
    }
}
