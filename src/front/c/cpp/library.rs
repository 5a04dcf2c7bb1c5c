//! Stands in for the standard library: vectors, spans and arrays, and the common functions.
//!
//! What a container does unasked, such as copying when it grows, is not counted.

use tree_sitter::Node;

use crate::front::c::{Converter, Entity};
use crate::ir::{
    BinaryOp, Expr, ExprKind, Field, Loop, Record, RecordId, Sign, Stmt, StmtKind, Type, VarId, Variable, library,
};

const SIZE_TYPE: Type = Type::Integer(8, Sign::Unsigned);

impl Converter<'_> {
    pub(super) fn library_type(&mut self, name: &str, arguments: &[Entity]) -> Type {
        match (name, arguments) {
            ("array", [Entity::Type(element), Entity::Constant(length)]) => {
                Type::Array(element.clone().into(), Some(length.clone().into()))
            }
            ("complex", [Entity::Type(part)]) => Type::Complex(part.width().unwrap_or(8)),
            ("unique_ptr" | "shared_ptr", [Entity::Type(target), ..]) => target.element().clone().pointer(),
            ("vector" | "span" | "valarray", [Entity::Type(element), ..]) => {
                // These fields take the name of their variable.
                let fields = [(".", element.clone().pointer()), ("._size", SIZE_TYPE)].map(|(name, ty)| Field {
                    name: name.to_owned(),
                    ty,
                    is_restrict: false,
                });
                let id = RecordId(self.linker.program.records.len());
                self.linker.program.records.push(Record { fields: fields.into(), ..Record::default() });
                self.cpp.class_names.insert(id, format!("{name}<{}>", self.spelling(element)));
                self.cpp.containers.insert(id);
                Type::Record(id)
            }
            _ => Type::Foreign,
        }
    }

    /// The data and the length of an array or container.
    pub(super) fn elements(&self, container: &Expr) -> Option<(Expr, Expr)> {
        match &container.ty {
            Type::Array(_, length) => Some((container.clone(), length.as_deref()?.clone())),
            Type::Record(id) if self.cpp.containers.contains(id) => {
                Some((self.member(container.clone(), ".").ok()?, self.member(container.clone(), "._size").ok()?))
            }
            _ => None,
        }
    }

    pub(super) fn in_order(&self, steps: Vec<Expr>, last: Expr, node: Node) -> Expr {
        last.after(
            steps
                .into_iter()
                .map(|step| Stmt { kind: StmtKind::Evaluate(step), span: self.span(node), at: self.at(node) })
                .collect(),
        )
    }

    pub(super) fn with_caveat(&self, text: &str, value: Expr, node: Node) -> Expr {
        self.in_order(vec![Expr::call(&library::caveat(text), Vec::new(), Type::Void, &self.at(node))], value, node)
    }

    /// `target = source` for containers and arrays that own their elements; `None` for anything else, or a move.
    pub(super) fn copy_elements(&mut self, target: &Expr, source: &Expr, node: Node) -> Option<Expr> {
        let ((data, length), (from, count)) = (self.elements(target)?, self.elements(source)?);
        (source.is_place() && !self.spelling(&target.ty).starts_with("span")).then_some(())?;
        let block = self.allocation(&data.clone().deref().ty, count.clone(), node);
        let steps = if length.is_place() && matches!(target.ty, Type::Record(_)) {
            vec![length.assign(None, count.clone()), data.clone().assign(None, block)]
        } else {
            Vec::new()
        };
        let copy = self.each_index(count, |index| data.element(index.clone()).assign(None, from.element(index)), node);
        Some(self.in_order(steps, copy, node))
    }

    pub(super) fn temporary(&mut self, ty: &Type, node: Node) -> Expr {
        let (id, at) = (VarId(self.linker.program.variables.len()), self.at(node));
        self.linker.program.variables.push(Variable::hidden("element", ty.clone(), &at));
        Expr::new(ExprKind::Variable(id), ty.clone(), &at)
    }

    pub(super) fn allocation(&self, element: &Type, count: Expr, node: Node) -> Expr {
        let bytes = Expr::new(ExprKind::SizeOf(element.clone()), SIZE_TYPE, &self.at(node));
        Expr::call(&library::system_function("calloc"), vec![count, bytes], element.clone().pointer(), &self.at(node))
    }

    /// A loop that runs `step` for each index below `count`.
    fn each_index(&mut self, count: Expr, step: impl FnOnce(Expr) -> Expr, node: Node) -> Expr {
        let (index, at, span) = (self.temporary(&Type::LONG, node), self.at(node), self.span(node));
        let statement = |kind: StmtKind| Stmt { kind, span, at: at.clone() };
        let nest = Loop::counting(index.clone(), count, statement(StmtKind::Evaluate(step(index))));
        Expr::unknown(Type::Void, &at).after(vec![statement(StmtKind::Loop(Box::new(nest)))])
    }

    /// `start` plus `term` of each index below `count`.
    fn sum(&mut self, start: &Expr, count: Expr, term: impl FnOnce(Expr) -> Expr, node: Node) -> Expr {
        let total = self.temporary(&start.ty, node);
        let additions = self.each_index(count, |index| total.clone().assign(Some(BinaryOp::Add), term(index)), node);
        self.in_order(vec![total.clone().assign(None, start.clone()), additions], total, node)
    }

    fn fill(&mut self, data: Expr, count: Expr, value: &Expr, node: Node) -> Expr {
        let kept = self.temporary(&value.ty, node);
        let stores = self.each_index(count, |index| data.element(index).assign(None, kept.clone()), node);
        self.in_order(vec![kept.assign(None, value.clone())], stores, node)
    }

    /// Gives a vector its elements, or a span its data; `None` if `place` is neither.
    pub(super) fn construct_container(
        &mut self,
        place: &Expr,
        arguments: &[Expr],
        is_listed: bool,
        node: Node,
    ) -> Option<Expr> {
        let (data, length) = self.elements(place).filter(|_| matches!(place.ty, Type::Record(_)))?;
        let (element, at) = (data.clone().deref().ty, self.at(node));
        let (count, value) = match arguments {
            [start, count] if start.ty.target().is_some() && count.ty.is_integer() => {
                return Some(self.in_order(
                    vec![length.assign(None, count.clone())],
                    data.assign(None, start.clone()),
                    node,
                ));
            }
            [other]
                if matches!(other.ty, Type::Record(_))
                    && other.is_place()
                    && !self.spelling(&place.ty).starts_with("span") =>
            {
                return self.copy_elements(place, other, node);
            }
            [other] if matches!(other.ty, Type::Record(_)) => return Some(place.clone().assign(None, other.clone())),
            [first, last] if first.ty.target().is_some() => {
                (last.clone().binary(BinaryOp::Subtract, first.clone()), None)
            }
            [count, rest @ ..] if !is_listed => (count.clone(), rest.first()),
            listed => (Expr::integer(listed.len() as i64, &at), None),
        };
        let steps = vec![
            length.clone().assign(None, count),
            data.clone().assign(None, self.allocation(&element, length.clone(), node)),
        ];
        let filled = value.map_or(Expr::unknown(Type::Void, &at), |value| self.fill(data, length, value, node));
        Some(self.in_order(steps, filled, node))
    }

    pub(super) fn container_call(
        &mut self,
        container: &Expr,
        name: &str,
        arguments: &[Expr],
        node: Node,
    ) -> Option<Expr> {
        let ((data, length), at) = (self.elements(container)?, self.at(node));
        let (zero, one) = (Expr::integer(0, &at), Expr::integer(1, &at));
        Some(match (name, arguments) {
            ("size", []) => length,
            ("empty", []) => length.binary(BinaryOp::Compare("=="), zero),
            ("data" | "begin" | "cbegin", []) => data.binary(BinaryOp::Add, zero),
            ("end" | "cend", []) => data.binary(BinaryOp::Add, length),
            ("at" | "operator[]", [index]) => data.element(index.clone()),
            ("front", []) => data.element(zero),
            ("back", []) => data.element(length.binary(BinaryOp::Subtract, one)),
            ("clear", []) => length.assign(None, zero),
            ("pop_back", []) => length.assign(Some(BinaryOp::Subtract), one),
            ("reserve" | "shrink_to_fit", _) => Expr::unknown(Type::Void, &at),
            ("resize" | "assign", _) => self.construct_container(container, arguments, false, node)?,
            ("fill", [value]) => self.fill(data, length, value, node),
            ("push_back" | "emplace_back", [value]) => self.in_order(
                vec![data.element(length.clone()).assign(None, value.clone())],
                length.assign(Some(BinaryOp::Add), one),
                node,
            ),
            ("swap", [other]) => self.library_call("swap", &[container.clone(), other.clone()], node)?,
            _ => return None,
        })
    }

    pub(in crate::front::c) fn library_call(&mut self, name: &str, arguments: &[Expr], node: Node) -> Option<Expr> {
        let at = self.at(node);
        let system = |name: &str, ty: Type| Expr::call(&library::system_function(name), arguments.to_vec(), ty, &at);
        let distance = |first: &Expr, last: &Expr| last.clone().binary(BinaryOp::Subtract, first.clone());
        Some(match (name, arguments) {
            ("min" | "max", [a, b]) => system(name, a.ty.common(&b.ty)),
            ("forward", [value]) => value.clone(),
            // What is moved is no longer a place to copy from.
            ("move", [value]) => value.clone().wrap(value.ty.clone(), ExprKind::Convert),
            ("fill_n", [first, count, value]) => self.fill(first.clone(), count.clone(), value, node),
            ("inner_product", [first, last, other, start]) => {
                let term = |index: Expr| {
                    first.clone().element(index.clone()).binary(BinaryOp::Multiply, other.clone().element(index))
                };
                self.sum(start, distance(first, last), term, node)
            }
            ("stoi" | "stol" | "stoul" | "stoll" | "stoull" | "stod", _) => system(name, library::result_type(name)),
            ("size" | "begin" | "end", [container]) => self.container_call(container, name, &[], node)?,
            ("swap", [a, b]) => {
                let kept = self.temporary(&a.ty, node);
                self.in_order(
                    vec![kept.clone().assign(None, a.clone()), a.clone().assign(None, b.clone())],
                    b.clone().assign(None, kept),
                    node,
                )
            }
            ("fill", [first, last, value]) => self.fill(first.clone(), distance(first, last), value, node),
            ("copy", [first, last, target]) => self.each_index(
                distance(first, last),
                |index| target.clone().element(index.clone()).assign(None, first.clone().element(index)),
                node,
            ),
            ("accumulate", [first, last, start]) => {
                self.sum(start, distance(first, last), |index| first.clone().element(index), node)
            }
            (_, [first, ..]) => {
                let chosen =
                    library::math_for(if name == "abs" && first.ty.is_floating() { "fabs" } else { name }, &first.ty)?;
                system(&chosen, library::result_type(&chosen))
            }
            _ => return None,
        })
    }
}
