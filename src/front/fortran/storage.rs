//! Allocation and association: what sets the records of allocatables and pointers.

use super::call::argument;
use super::designator::{Bounds, Value, element_count, extent, member};
use super::statement::system_call;
use super::{Converter, Object, Shape, Syntax};
use crate::error::Result;
use crate::ir::{BinaryOp, Expr, ExprKind, StmtKind, Type, library};

impl Converter<'_> {
    /// Gives an allocatable that is assigned as a whole the extents of its new value.
    pub(super) fn reshape(&mut self, target: Syntax, extents: &[Expr]) -> Result<()> {
        let Some((object, _)) = self.object(target)? else { return Ok(()) };
        let is_allocatable = matches!(object.place.ty, Type::Record(id) if self.linker.program.records[id.0].fields.first().is_some_and(|data| data.is_restrict));
        if !is_allocatable
            || extents.is_empty()
            || !matches!(object.shape, Shape::Described(rank) if rank == extents.len())
        {
            return Ok(());
        }
        let ((data, bounds), at) = (self.parts(&object), target.at());
        let sizes = bounds.into_iter().filter_map(|(lower, upper)| Some(extent(lower, upper?, None)));
        let is_absent = data.binary(BinaryOp::Compare("=="), Expr::integer(0, &at));
        let differs = sizes.zip(extents).fold(is_absent, |any, (own, new)| {
            any.binary(BinaryOp::Or, own.binary(BinaryOp::Compare("!="), new.clone()))
        });
        let earlier = self.hoisted.len();
        self.allocate(
            &object,
            extents.iter().map(|extent| (Expr::integer(1, &at), Some(extent.clone()))).collect(),
            target,
        );
        let steps = target.statement(StmtKind::Block(self.hoisted.split_off(earlier)));
        self.hoisted.push(target.statement(StmtKind::If(differs, Box::new(steps), None)));
        Ok(())
    }

    fn allocate(&mut self, object: &Object, bounds: Bounds, syntax: Syntax) {
        let element = Expr::new(
            ExprKind::SizeOf(member(&self.linker.program.records, &object.place, 0).deref().ty),
            Type::LONG,
            &syntax.at(),
        );
        let size = element.clone();
        let block = |this: &Self| {
            system_call(
                "calloc",
                vec![element_count(&this.parts(object).1).unwrap_or(Expr::integer(1, &syntax.at())), element],
                syntax,
            )
        };
        self.describe(object, bounds, block, syntax);
        if object.place.root_variable().is_some_and(|id| self.resident.contains(&id)) {
            let (data, bounds) = self.parts(object);
            let bytes = element_count(&bounds).map(|count| count.binary(BinaryOp::Multiply, size));
            let arguments = [data].into_iter().chain(bytes).collect();
            self.hoisted.push(syntax.evaluation(Expr::call(
                library::IMPLIED_CREATE,
                arguments,
                Type::Void,
                &syntax.at(),
            )));
        }
    }

    /// Whether a value of type `ty` has allocatable parts, at any depth.
    pub(super) fn owns_arrays(&self, ty: &Type) -> bool {
        let Type::Record(id) = ty.element() else { return false };
        self.linker.program.records[id.0].fields.iter().any(|field| field.is_restrict || self.owns_arrays(&field.ty))
    }

    pub(super) fn move_allocation(&mut self, call: Syntax) -> Result<()> {
        let arguments = call.find("argument_list").map(Syntax::children).unwrap_or_default();
        let mut object = |position: usize, keyword: &str| {
            let named = argument(&arguments, position, keyword).ok_or_else(|| call.unsupported())?;
            self.object(named)?.map(|(object, _)| object).ok_or_else(|| call.unsupported())
        };
        let (from, to) = (object(0, "from")?, object(1, "to")?);
        let [old, new] = [&to, &from].map(|own| member(&self.linker.program.records, &own.place, 0));
        self.hoisted.push(call.evaluation(system_call("free", vec![old], call)));
        self.describe(&to, self.parts(&from).1, |_| new, call);
        self.describe(&from, Vec::new(), |_| Expr::integer(0, &call.at()), call);
        Ok(())
    }

    /// A section as an array of its own, or a scalar kept in a variable.
    pub(super) fn as_object(&mut self, value: Value, syntax: Syntax) -> Object {
        let bounds: Vec<_> =
            value.extents.iter().map(|extent| (Expr::integer(1, &syntax.at()), Some(extent.clone()))).collect();
        if bounds.is_empty() && value.element.is_place() {
            return Object { place: value.element, shape: Shape::Explicit(bounds) };
        }
        let kept = if bounds.is_empty() { value.element } else { self.first_address(value, syntax) };
        let place = self.temporary(&kept.ty, &syntax.at());
        self.hoisted.push(syntax.evaluation(place.clone().assign(None, kept)));
        Object { place, shape: Shape::Explicit(bounds) }
    }

    /// Sets the bounds in the record of a pointer or allocatable, and then its address.
    fn describe(&mut self, object: &Object, bounds: Bounds, address: impl FnOnce(&Self) -> Expr, syntax: Syntax) {
        let ends = bounds
            .into_iter()
            .flat_map(|(lower, upper)| [lower, upper.unwrap_or(Expr::unknown(Type::LONG, &syntax.at()))]);
        for (position, value) in (1..).zip(ends).chain([(0, address(self))]) {
            let part = member(&self.linker.program.records, &object.place, position);
            self.hoisted.push(syntax.evaluation(part.assign(None, value)));
        }
    }

    pub(super) fn association(&mut self, syntax: Syntax) -> Result<()> {
        let (left, right) = (syntax.child(0)?, syntax.child(1)?);
        let Some((pointer, _)) = self.object(if left.kind() == "call_expression" { left.child(0)? } else { left })?
        else {
            return Ok(());
        };
        let target = match self.object(right)? {
            Some((object, _)) => object,
            None => self.value(right).map(|value| self.as_object(value, right))?,
        };
        let (data, bounds) = self.parts(&target);
        let address = if right.kind() == "null_literal" {
            Expr::integer(0, &data.at)
        } else if bounds.is_empty() {
            data.address()
        } else {
            data
        };
        if matches!(pointer.shape, Shape::Described(_)) {
            self.describe(&pointer, bounds, |_| address, syntax);
        }
        Ok(())
    }

    pub(super) fn allocation(&mut self, syntax: Syntax) -> Result<()> {
        let (items, at) = (syntax.children(), syntax.at());
        let source = argument(&items, usize::MAX, "source");
        for item in items.iter().filter(|item| item.kind() != "keyword_argument") {
            let named = if item.kind() == "sized_allocation" { item.child(0)? } else { *item };
            let Some((object, _)) =
                self.object(named)?.filter(|(object, _)| matches!(object.shape, Shape::Described(_)))
            else {
                continue;
            };
            let data = member(&self.linker.program.records, &object.place, 0);
            if syntax.kind() == "deallocate_statement" {
                self.hoisted.push(syntax.evaluation(system_call("free", vec![data], syntax)));
                self.describe(&object, Vec::new(), |_| Expr::integer(0, &at), syntax);
                continue;
            }
            let like = source.or(argument(&items, usize::MAX, "mold")).map(|like| self.value(like)).transpose()?;
            let bounds = match item.find("size") {
                Some(size) => self.bounds(&size.children())?,
                None => like
                    .iter()
                    .flat_map(|like| &like.extents)
                    .map(|extent| (Expr::integer(1, &at), Some(extent.clone())))
                    .collect(),
            };
            self.allocate(&object, bounds, syntax);
            if let Some(like) = like.filter(|_| source.is_some()) {
                let whole = self.subscripted(&object, &[], syntax)?;
                let copy = self.for_each_element(
                    &whole.extents,
                    syntax.evaluation(whole.element.assign(None, like.element)),
                    syntax,
                );
                self.hoisted.push(copy);
            }
        }
        if let Some(status) = argument(&items, usize::MAX, "stat") {
            let success = self.scalar(status)?.assign(None, Expr::integer(0, &at));
            self.hoisted.push(syntax.evaluation(success));
        }
        Ok(())
    }
}
