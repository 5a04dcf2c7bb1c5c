//! The types of values, with the sizes of a 64-bit Unix.

use std::sync::Arc;

use super::Expr;
use crate::error::Location;

/// An index into [`super::Program::records`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(pub usize);

/// The type of a value.
#[derive(Clone, Debug)]
pub enum Type {
    /// No value.
    Void,
    /// An integer of this many bytes.
    Integer(u8, Sign),
    /// A floating-point number of this many bytes.
    Real(u8),
    /// Two floating-point numbers of this many bytes each.
    Complex(u8),
    /// An address.
    Pointer(Arc<Type>),
    /// Elements side by side, and how many if that is declared.
    Array(Arc<Type>, Option<Arc<Expr>>),
    /// A structure or union.
    Record(RecordId),
    /// A function, by its result.
    Function(Arc<Type>),
    /// A type of the system's headers that the model has no use for.
    Foreign,
}

/// Which values an integer type holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// Negative ones too.
    Signed,
    /// None below 0.
    Unsigned,
    /// Only 0 and 1.
    Boolean,
}

/// A structure or union.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Its members, in order.
    pub fields: Vec<Field>,
    /// Whether they share their storage.
    pub is_union: bool,
    /// The most that a member is aligned to, if it is packed.
    pub packing: Option<i64>,
    /// The least that the whole is aligned to, if that is declared.
    pub alignment: Option<i64>,
    /// What the model gets wrong about it, and where it is declared.
    pub caveat: Option<(&'static str, Location)>,
}

/// A member of a [`Record`].
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name; empty for a member that lends its own fields to the record. A leading `.` stands for the record's name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// For a pointer, that nothing else reaches its data.
    pub is_restrict: bool,
}

impl Record {
    /// If it describes a Fortran array, its rank. It then holds the address, and each lower and upper bound.
    pub fn rank(&self) -> Option<usize> {
        let [data, lower, ..] = &self.fields[..] else { return None };
        (lower.name == format!("{}_lower1", data.name)).then_some(self.fields.len() / 2)
    }
}

impl Type {
    /// C's `char`.
    pub const CHAR: Self = Self::Integer(1, Sign::Signed);
    /// C's `int`.
    pub const INT: Self = Self::Integer(4, Sign::Signed);
    /// C's `long`.
    pub const LONG: Self = Self::Integer(8, Sign::Signed);
    /// C's `float`.
    pub const FLOAT: Self = Self::Real(4);
    /// C's `double`.
    pub const DOUBLE: Self = Self::Real(8);

    /// A pointer to this type.
    pub fn pointer(self) -> Self {
        Self::Pointer(Arc::new(self))
    }

    /// What a pointer points at, or an array's element.
    pub fn target(&self) -> Option<&Self> {
        match self {
            Self::Pointer(target) | Self::Array(target, _) => Some(target),
            _ => None,
        }
    }

    /// The type with every array bound taken off.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(element, _) => element.element(),
            other => other,
        }
    }

    /// The type of the value that an expression of this type gives.
    pub fn decayed(&self) -> Self {
        match self {
            Self::Array(element, _) => Self::Pointer(element.clone()),
            Self::Function(_) => self.clone().pointer(),
            other => other.clone(),
        }
    }

    /// Whether arithmetic on it counts as flops.
    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Real(_) | Self::Complex(_))
    }

    /// Whether it is an integer.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Integer(..))
    }

    /// Which values it holds, if it is an integer.
    pub fn sign(&self) -> Option<Sign> {
        if let Self::Integer(_, sign) = self { Some(*sign) } else { None }
    }

    /// The bytes of an integer, of a real or of one part of a complex number.
    pub fn width(&self) -> Option<u8> {
        match self {
            Self::Integer(bytes, _) | Self::Real(bytes) | Self::Complex(bytes) => Some(*bytes),
            _ => None,
        }
    }

    /// How C spells it, if it is a number.
    pub fn in_c(&self) -> Option<&'static str> {
        let by_width = |names: [&'static str; 4], bytes: &u8| names[(bytes.max(&1).ilog2() as usize).min(3)];
        Some(match self {
            Self::Integer(bytes, Sign::Signed) => by_width(["signed char", "short", "int", "long"], bytes),
            Self::Integer(bytes, _) => {
                by_width(["unsigned char", "unsigned short", "unsigned", "unsigned long"], bytes)
            }
            Self::Real(bytes) => by_width(["_Float16", "float", "double", "long double"], &(bytes / 2)),
            Self::Complex(bytes) => {
                by_width(["float _Complex", "float _Complex", "double _Complex", "long double _Complex"], &(bytes / 2))
            }
            _ => return None,
        })
    }

    /// The type in which two numbers are combined.
    pub fn common(&self, other: &Self) -> Self {
        let floating_width = [self, other].into_iter().filter(|ty| ty.is_floating()).filter_map(Self::width).max();
        match (self, other, floating_width) {
            (Self::Complex(_), _, Some(bytes)) | (_, Self::Complex(_), Some(bytes)) => Self::Complex(bytes),
            (_, _, Some(bytes)) => Self::Real(bytes),
            _ => {
                let bytes = self.width().max(other.width()).unwrap_or(8).max(4);
                let is_unsigned =
                    [self, other].iter().any(|ty| ty.width() == Some(bytes) && ty.sign() == Some(Sign::Unsigned));
                Self::Integer(bytes, if is_unsigned { Sign::Unsigned } else { Sign::Signed })
            }
        }
    }
}
