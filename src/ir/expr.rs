//! Typed expressions, and the constructors that insert their conversions.

use super::{RecordId, Span, Stmt, Type, VarId};
use crate::error::Location;
use crate::sym::Number;

/// An expression.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// Its type.
    pub ty: Type,
    /// The line that it starts on.
    pub at: Location,
    /// Its text, where it has one of its own.
    pub span: Option<Span>,
}

/// What an [`Expr`] computes. `Variable`, `Deref`, `Element` and `Field` are places: they can be assigned to.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A literal; `None` where its value has no use.
    Literal(Option<Number>),
    /// A size macro, or a parameter that only modelling directives name.
    Size(String),
    /// A variable.
    Variable(VarId),
    /// A function, by the name that [`super::Program::functions`] or the library knows.
    Function(String),
    /// What a pointer points at.
    Deref(Box<Expr>),
    /// An array or pointer with a subscript.
    Element(Box<Expr>, Box<Expr>),
    /// A member of a record, by position.
    Field(Box<Expr>, RecordId, usize),
    /// The address of a place.
    Address(Box<Expr>),
    /// An operation on one value.
    Unary(UnaryOp, Box<Expr>),
    /// An operation on two values.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// Only the chosen arm is evaluated.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Writes a place.
    Assign {
        /// The place.
        target: Box<Expr>,
        /// Combines the old value with `value`.
        operation: Option<BinaryOp>,
        /// The right side.
        value: Box<Expr>,
        /// Whether the result is the old value, as in `i++`.
        yields_old: bool,
    },
    /// A call.
    Call(Box<Expr>, Vec<Expr>),
    /// The operand in the type of this expression.
    Convert(Box<Expr>),
    /// The bytes of a type.
    SizeOf(Type),
    /// Runs statements, then gives a value.
    After(Vec<Stmt>, Box<Expr>),
    /// The leading members or elements of a record or array, by position.
    Aggregate(Vec<(usize, Expr)>),
    /// A value that the model cannot know, after evaluating these operands.
    Unknown(Vec<Expr>),
}

/// An operation on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    /// `-x`
    Negate,
    /// `!x`
    Not,
    /// `~x`
    Complement,
}

/// An operation on two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`, with the sign of the dividend
    Remainder,
    /// `<<`
    ShiftLeft,
    /// `>>`
    ShiftRight,
    /// `&`
    BitAnd,
    /// `|`
    BitOr,
    /// `^`
    BitXor,
    /// A comparison, spelt as in C.
    Compare(&'static str),
    /// `&&`, which skips its right side when the left settles it
    And,
    /// `||`, likewise
    Or,
}

impl BinaryOp {
    const SPELLINGS: [(&'static str, Self); 12] = [
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("*", Self::Multiply),
        ("/", Self::Divide),
        ("%", Self::Remainder),
        ("<<", Self::ShiftLeft),
        (">>", Self::ShiftRight),
        ("&", Self::BitAnd),
        ("|", Self::BitOr),
        ("^", Self::BitXor),
        ("&&", Self::And),
        ("||", Self::Or),
    ];

    /// The operation that C spells so.
    pub fn from_c(spelling: &str) -> Option<Self> {
        let comparison =
            ["<", "<=", ">", ">=", "==", "!="].into_iter().find(|known| *known == spelling).map(Self::Compare);
        comparison
            .or_else(|| Self::SPELLINGS.iter().find(|(known, _)| *known == spelling).map(|(_, operation)| *operation))
    }

    /// How C spells it.
    pub fn in_c(self) -> &'static str {
        match self {
            Self::Compare(relation) => relation,
            other => Self::SPELLINGS.iter().find(|(_, known)| *known == other).map_or("", |(spelling, _)| spelling),
        }
    }

    /// The type of its result.
    pub fn result(self, left: &Type, right: &Type) -> Type {
        match (self, left.target(), right.target()) {
            (Self::Compare(_) | Self::And | Self::Or, ..) => Type::INT,
            (_, Some(_), Some(_)) => Type::LONG,
            (_, Some(_), None) => left.decayed(),
            (_, None, Some(_)) => right.decayed(),
            _ => left.common(right),
        }
    }
}

impl Expr {
    /// An expression from its parts.
    pub fn new(kind: ExprKind, ty: Type, at: &Location) -> Self {
        Self { kind, ty, at: at.clone(), span: None }
    }

    /// An integer literal.
    pub fn integer(value: i64, at: &Location) -> Self {
        Self::new(
            ExprKind::Literal(Some(value.into())),
            if i32::try_from(value).is_ok() { Type::INT } else { Type::LONG },
            at,
        )
    }

    /// A value that the model cannot know.
    pub fn unknown(ty: Type, at: &Location) -> Self {
        Self::new(ExprKind::Unknown(Vec::new()), ty, at)
    }

    /// Wraps it in another expression on the same line.
    pub fn wrap(self, ty: Type, kind: impl FnOnce(Box<Self>) -> ExprKind) -> Self {
        let at = self.at.clone();
        Self { kind: kind(Box::new(self)), ty, at, span: None }
    }

    /// Its value as `ty`, where both are numbers of different types.
    pub fn converted(self, ty: &Type) -> Self {
        let same = std::mem::discriminant(&self.ty) == std::mem::discriminant(ty) && self.ty.width() == ty.width();
        if (same && self.ty.sign() == ty.sign()) || ty.width().is_none() || self.ty.width().is_none() {
            self
        } else {
            Self { span: self.span, ..self.wrap(ty.clone(), ExprKind::Convert) }
        }
    }

    /// `self operation right`. A real operand of a complex operation stays real.
    pub fn binary(self, operation: BinaryOp, right: Self) -> Self {
        let (ty, common) = (operation.result(&self.ty, &right.ty), self.ty.common(&right.ty));
        let operand = |operand: Self| match (&operand.ty, &common) {
            _ if matches!(operation, BinaryOp::And | BinaryOp::Or) || !common.is_floating() => operand,
            (Type::Integer(..) | Type::Real(_), Type::Complex(bytes)) => operand.converted(&Type::Real(*bytes)),
            _ => operand.converted(&common),
        };
        let right = Box::new(operand(right));
        operand(self).wrap(ty, |left| ExprKind::Binary(operation, left, right))
    }

    /// `self ? then : otherwise`.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        let ty = match (then.ty.width(), otherwise.ty.width()) {
            (Some(_), Some(_)) => then.ty.common(&otherwise.ty),
            (Some(_), None) => otherwise.ty.decayed(),
            _ => then.ty.decayed(),
        };
        let (then, otherwise) = (Box::new(then.converted(&ty)), Box::new(otherwise.converted(&ty)));
        self.wrap(ty, |test| ExprKind::Select(test, then, otherwise))
    }

    /// `self = value`, or with an operation `self += value`.
    pub fn assign(self, operation: Option<BinaryOp>, value: Self) -> Self {
        let ty = self.ty.clone();
        let value = Box::new(if operation.is_none() { value.converted(&ty) } else { value });
        self.wrap(ty, |target| ExprKind::Assign { target, operation, value, yields_old: false })
    }

    /// Its value after running `statements`.
    pub fn after(self, statements: Vec<Stmt>) -> Self {
        let ty = self.ty.decayed();
        if statements.is_empty() { self } else { self.wrap(ty, |value| ExprKind::After(statements, value)) }
    }

    /// `&self`.
    pub fn address(self) -> Self {
        let ty = self.ty.clone().pointer();
        self.wrap(ty, ExprKind::Address)
    }

    /// `*self`.
    pub fn deref(self) -> Self {
        let ty = self.ty.target().cloned().unwrap_or(Type::Foreign);
        self.wrap(ty, ExprKind::Deref)
    }

    /// `self[index]`.
    pub fn element(self, index: Self) -> Self {
        let ty = self.ty.target().cloned().unwrap_or(Type::Foreign);
        self.wrap(ty, |base| ExprKind::Element(base, Box::new(index)))
    }

    /// A call of the function `name`.
    pub fn call(name: &str, arguments: Vec<Self>, result: Type, at: &Location) -> Self {
        let callee = Self::new(ExprKind::Function(name.to_owned()), Type::Function(result.clone().into()), at);
        callee.wrap(result, |callee| ExprKind::Call(callee, arguments))
    }

    /// A call of the function that it is or points at.
    pub fn called(self, arguments: Vec<Self>) -> Self {
        let result = match self.ty.target().unwrap_or(&self.ty) {
            Type::Function(result) => (**result).clone(),
            _ => Type::Foreign,
        };
        self.wrap(result, |callee| ExprKind::Call(callee, arguments))
    }

    /// Whether it can be assigned to.
    pub fn is_place(&self) -> bool {
        matches!(self.kind, ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Element(..) | ExprKind::Field(..))
    }

    /// Whether it is made of literals alone, so that a compiler computes it.
    pub fn is_literal(&self) -> bool {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Size(_) | ExprKind::SizeOf(_) => true,
            ExprKind::Unary(_, operand) | ExprKind::Convert(operand) => operand.is_literal(),
            ExprKind::Binary(_, left, right) => right.is_literal() && left.is_literal(),
            ExprKind::Select(test, then, otherwise) => test.is_literal() && then.is_literal() && otherwise.is_literal(),
            ExprKind::Call(callee, arguments) => {
                matches!(&callee.kind, ExprKind::Function(name) if super::library::math(name).is_some())
                    && arguments.iter().all(Self::is_literal)
            }
            _ => false,
        }
    }

    /// The value of an integer expression of literals, given the values of size macros.
    pub fn constant(&self, size_of: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
        match &self.kind {
            ExprKind::Literal(value) => value.as_ref()?.to_i64(),
            ExprKind::Size(name) => size_of(name),
            ExprKind::Convert(operand) => operand.constant(size_of),
            ExprKind::Unary(UnaryOp::Negate, operand) => operand.constant(size_of)?.checked_neg(),
            ExprKind::Binary(operation, left, right) => {
                let (a, b) = (left.constant(size_of)?, right.constant(size_of)?);
                match operation {
                    BinaryOp::Add => a.checked_add(b),
                    BinaryOp::Subtract => a.checked_sub(b),
                    BinaryOp::Multiply => a.checked_mul(b),
                    BinaryOp::Divide => a.checked_div(b),
                    BinaryOp::ShiftLeft => a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The variable that a place is a part of, or that a pointer is read from.
    pub fn root_variable(&self) -> Option<VarId> {
        match &self.kind {
            ExprKind::Variable(id) => Some(*id),
            ExprKind::Deref(inner)
            | ExprKind::Element(inner, _)
            | ExprKind::Field(inner, ..)
            | ExprKind::Address(inner)
            | ExprKind::Convert(inner) => inner.root_variable(),
            ExprKind::Binary(_, left, right) => if right.ty.target().is_some() { right } else { left }.root_variable(),
            ExprKind::Assign { target, .. } => target.root_variable(),
            _ => None,
        }
    }
}
