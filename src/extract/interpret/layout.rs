//! Sizes and offsets of types, which may depend on parameters.

use super::Interpreter;
use crate::error::Result;
use crate::ir::{Record, RecordId, Type};
use crate::sym::Poly;

const POINTER_BYTES: i64 = 8;

impl Interpreter<'_> {
    pub(super) fn size_of(&mut self, ty: &Type) -> Result<Poly> {
        Ok(match ty {
            Type::Void | Type::Function(_) => Poly::int(1),
            Type::Integer(bytes, _) | Type::Real(bytes) => Poly::int((*bytes).into()),
            Type::Complex(bytes) => Poly::int(2 * i64::from(*bytes)),
            Type::Pointer(_) | Type::Foreign => Poly::int(POINTER_BYTES),
            Type::Array(_, None) => Poly::ZERO,
            Type::Array(element, Some(length)) => self.quiet_number(length)? * self.size_of(element)?,
            Type::Record(id) => {
                let record = &self.program.records[id.0];
                if let Some((caveat, at)) = &record.caveat {
                    self.note(at, (*caveat).to_owned());
                }
                self.offset_of(*id, record.fields.len())?
            }
        })
    }

    fn alignment(&self, ty: &Type) -> i64 {
        match ty.element() {
            Type::Record(id) => {
                let record = &self.program.records[id.0];
                record
                    .fields
                    .iter()
                    .map(|field| self.member_alignment(record, &field.ty))
                    .chain(record.alignment)
                    .max()
                    .unwrap_or(1)
            }
            other => other.width().map_or(POINTER_BYTES, i64::from).max(1),
        }
    }

    fn member_alignment(&self, record: &Record, ty: &Type) -> i64 {
        self.alignment(ty).min(record.packing.unwrap_or(i64::MAX))
    }

    /// The offset of a field; past the last field, the size of the record.
    pub(super) fn offset_of(&mut self, id: RecordId, position: usize) -> Result<Poly> {
        let record = &self.program.records[id.0];
        let aligned = |offset: &Poly, alignment: i64| {
            offset.plus(alignment - 1).floor_div(&Poly::int(alignment)).scale(&alignment.into())
        };
        let mut end = Poly::ZERO;
        for field in &record.fields[..position] {
            let size = self.size_of(&field.ty)?;
            end = if record.is_union {
                end.greatest(&size)
            } else {
                aligned(&end, self.member_alignment(record, &field.ty)) + size
            };
        }
        Ok(match record.fields.get(position) {
            Some(_) if record.is_union => Poly::ZERO,
            Some(field) => aligned(&end, self.member_alignment(record, &field.ty)),
            None => aligned(&end, self.alignment(&Type::Record(id))),
        })
    }
}
