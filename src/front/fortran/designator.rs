//! Names, components, elements and sections. An array value is its element at the counters of array syntax.

use super::{Converter, Entity, Object, Shape, Syntax};
use crate::error::{Error, Location, Result};
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, Record, Stmt, StmtKind, Type, Variable};

pub(super) type Bounds = Vec<(Expr, Option<Expr>)>;

/// A scalar, or one element of an array value with the extent of each dimension.
#[derive(Clone)]
pub(super) struct Value {
    pub element: Expr,
    pub extents: Vec<Expr>,
}

impl From<Expr> for Value {
    fn from(element: Expr) -> Self {
        Self { element, extents: Vec::new() }
    }
}

/// The start, end and step of `a:b:c`, where they are given.
pub(super) fn split_range(range: Syntax) -> [Option<Syntax>; 3] {
    let (mut parts, mut position) = ([None; 3], 0);
    for node in range.node.children(&mut range.node.walk()) {
        if node.is_named() {
            parts[position.min(2)] = Some(Syntax { node, ..range });
        } else {
            position += node.kind().matches(':').count();
        }
    }
    parts
}

/// How many of `first`, `first + step`, ... lie up to `last`.
pub(super) fn extent(first: Expr, last: Expr, step: Option<Expr>) -> Expr {
    let (one, gap) = (Expr::integer(1, &first.at), last.binary(BinaryOp::Subtract, first));
    match step {
        Some(step) => gap.binary(BinaryOp::Add, step.clone()).binary(BinaryOp::Divide, step),
        None => gap.binary(BinaryOp::Add, one),
    }
}

pub(super) fn product(factors: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    factors.into_iter().reduce(|a, b| a.binary(BinaryOp::Multiply, b))
}

pub(super) fn element_count(bounds: &Bounds) -> Option<Expr> {
    product(
        bounds
            .iter()
            .map(|(lower, upper)| Some(extent(lower.clone(), upper.clone()?, None)))
            .collect::<Option<Vec<_>>>()?,
    )
}

pub(super) fn member(records: &[Record], record: &Expr, position: usize) -> Expr {
    match record.ty {
        Type::Record(id) if position < records[id.0].fields.len() => record
            .clone()
            .wrap(records[id.0].fields[position].ty.clone(), |record| ExprKind::Field(record, id, position)),
        _ => Expr::unknown(Type::LONG, &record.at),
    }
}

/// A scalar's place or an array's data, and the bounds.
pub(super) fn bounds_of(records: &[Record], object: &Object) -> (Expr, Bounds) {
    let part = |position: usize| member(records, &object.place, position);
    match &object.shape {
        Shape::Explicit(bounds) => (object.place.clone(), bounds.clone()),
        Shape::Described(0) => (part(0).deref(), Vec::new()),
        Shape::Described(rank) => {
            (part(0), (0..*rank).map(|axis| (part(1 + 2 * axis), Some(part(2 + 2 * axis)))).collect())
        }
    }
}

/// The distance of an element from the first, in column-major order.
pub(super) fn offset(bounds: &Bounds, subscripts: Vec<Expr>) -> Option<Expr> {
    bounds.iter().zip(subscripts).rev().fold(None, |outer: Option<Expr>, ((lower, upper), subscript)| {
        let own = subscript.binary(BinaryOp::Subtract, lower.clone());
        Some(match outer.zip(upper.clone()) {
            Some((outer, upper)) => {
                outer.binary(BinaryOp::Multiply, extent(lower.clone(), upper, None)).binary(BinaryOp::Add, own)
            }
            None => own,
        })
    })
}

impl Converter<'_> {
    pub(super) fn parts(&self, object: &Object) -> (Expr, Bounds) {
        bounds_of(&self.linker.program.records, object)
    }

    /// The counter, from 0, of a dimension of array syntax.
    pub(super) fn counter(&mut self, axis: usize, at: &Location) -> Expr {
        let position = self.axes.get(axis).copied().unwrap_or(axis);
        while self.counters.len() <= position {
            let (id, _) = self.add_variable(Variable::hidden(&format!("i{}", self.counters.len() + 1), Type::LONG, at));
            self.counters.push(id);
        }
        Expr::new(ExprKind::Variable(self.counters[position]), Type::LONG, at)
    }

    /// `body` for each element of an array with these extents.
    pub(super) fn for_each_element(&mut self, extents: &[Expr], body: Stmt, syntax: Syntax) -> Stmt {
        extents.iter().enumerate().fold(body, |body, (axis, extent)| {
            let counter = self.counter(axis, &syntax.at());
            let has_work = extent.any(&|part| matches!(part.kind, ExprKind::Element(..)));
            let end = if has_work { self.temporary(&Type::LONG, &syntax.at()) } else { extent.clone() };
            let mut nest = Loop::counting(counter, end.clone(), body);
            if has_work {
                let once = syntax.evaluation(end.assign(None, extent.clone()));
                nest.start = Some(syntax.statement(StmtKind::Block([once].into_iter().chain(nest.start).collect())));
            }
            syntax.statement(StmtKind::Loop(Box::new(nest)))
        })
    }

    /// The variable or component that `syntax` names as a whole, with the extents of the arrays that it is part of.
    pub(super) fn object(&mut self, syntax: Syntax) -> Result<Option<(Object, Vec<Expr>)>> {
        match syntax.kind() {
            "identifier" => Ok(match self.look_up(&syntax.name()) {
                Some(Entity::Object(object)) => {
                    Some((Object { place: Expr { at: syntax.at(), ..object.place }, ..object }, Vec::new()))
                }
                _ => None,
            }),
            "derived_type_member_expression" => {
                let (base, name) = (self.value(syntax.child(0)?)?, syntax.child(1)?.name());
                let Type::Record(id) = base.element.ty else { return Ok(None) };
                let records = &self.linker.program.records;
                let position = records[id.0].fields.iter().position(|field| field.name == name);
                Ok(position.and_then(|position| {
                    let shape = self.components.get(&(id, position))?.clone();
                    Some((Object { place: member(records, &base.element, position), shape }, base.extents))
                }))
            }
            _ => Ok(None),
        }
    }

    /// An element or section of `object`; without subscripts, all of it.
    pub(super) fn subscripted(&mut self, object: &Object, subscripts: &[Syntax], syntax: Syntax) -> Result<Value> {
        let ((data, bounds), at) = (self.parts(object), syntax.at());
        if !subscripts.is_empty() && !bounds.is_empty() && subscripts.len() != bounds.len() {
            return Err(
                Error::new(format!("this array has {} dimensions, not {}", bounds.len(), subscripts.len())).at(&at)
            );
        }
        let (mut positions, mut extents) = (Vec::new(), Vec::new());
        for (axis, (lower, upper)) in bounds.iter().enumerate() {
            let range = match subscripts.get(axis) {
                Some(index) if index.kind() != "extent_specifier" => {
                    let value = self.value(*index)?;
                    extents.extend(value.extents);
                    positions.push(value.element);
                    continue;
                }
                range => range.map_or([None; 3], |range| split_range(*range)),
            };
            let [first, last, step] = range.map(|part| part.map(|part| self.scalar(part)).transpose());
            let (first, step) = (first?.unwrap_or(lower.clone()), step?);
            let last = last?.or(upper.clone()).unwrap_or(Expr::unknown(Type::LONG, &at));
            let distance = product([self.counter(extents.len(), &at)].into_iter().chain(step.clone()));
            positions.extend(distance.map(|distance| first.clone().binary(BinaryOp::Add, distance)));
            extents.push(extent(first, last, step));
        }
        let element = offset(&bounds, positions).map_or(data.clone(), |offset| data.element(offset));
        Ok(Value { element: Expr { at, ..element }, extents })
    }

    /// The address of the first element of an array value that is a place.
    pub(super) fn first_address(&mut self, value: Value, syntax: Syntax) -> Expr {
        let at = syntax.at();
        let starts: Vec<Stmt> = (0..value.extents.len())
            .map(|axis| syntax.evaluation(self.counter(axis, &at).assign(None, Expr::integer(0, &at))))
            .collect();
        value.element.address().after(starts)
    }
}
