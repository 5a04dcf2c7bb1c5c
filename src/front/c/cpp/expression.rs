//! Converts the expressions that C lacks, and those that mean more in C++.

use tree_sitter::Node;

use super::unqualified;
use crate::error::Result;
use crate::front::c::{Converter, Entity, named_children};
use crate::ir::{Expr, ExprKind, Type, library};

/// Functions of the library that only format or tell the time.
const QUIET_FUNCTIONS: [&str; 10] =
    ["now", "duration_cast", "duration", "setw", "setprecision", "setfill", "to_string", "string", "max", "min"];

impl Converter<'_> {
    pub(super) fn arguments(&mut self, list: Node) -> Result<Vec<Expr>> {
        let (is_misread, at) = (list.kind() == "parameter_list", self.at(list));
        let mut convert = |argument: Node| {
            if is_misread {
                let text = self.text_of(argument).to_owned();
                self.snippet_expression(&text, false, &at)
            } else {
                self.expression(argument)
            }
        };
        named_children(list).into_iter().map(&mut convert).collect()
    }

    /// `None` for an expression that is as in C.
    pub(in crate::front::c) fn cpp_expression(&mut self, node: Node) -> Result<Option<Expr>> {
        let at = self.at(node);
        let system = |name: &str, arguments: Vec<Expr>| {
            Expr::call(&library::system_function(name), arguments, Type::Foreign, &at)
        };
        Ok(Some(match node.kind() {
            _ if !self.is_cpp() => return Ok(None),
            "this" => self.cpp.this.clone().ok_or_else(|| self.unsupported(node))?,
            "condition_clause" => self.expression(self.field(node, "value")?)?,
            "raw_string_literal" | "user_defined_literal" => Expr::unknown(Type::Foreign, &at),
            "qualified_identifier" if self.text_of(node).rfind("::") == Some(0) => {
                let name = unqualified(self.text_of(node)).to_owned();
                let (inner, this) = (self.scopes.split_off(1), self.cpp.this.take());
                let global = self.identifier_named(&name, &at);
                self.scopes.extend(inner);
                self.cpp.this = this;
                global?
            }
            "qualified_identifier" => {
                let qualified = super::last_qualified(self.text_of(node));
                let name =
                    if self.look_up(qualified).is_some() { qualified } else { unqualified(qualified) }.to_owned();
                self.identifier_named(&name, &at)
                    .ok()
                    .filter(|_| !self.text_of(node).starts_with("std"))
                    .unwrap_or(Expr::unknown(Type::Foreign, &at))
            }
            "subscript_expression" => {
                let (base, indices) =
                    (self.expression(self.field(node, "argument")?)?, self.arguments(self.field(node, "indices")?)?);
                let own = self
                    .member_call(&base, "operator[]", &indices, node)
                    .or_else(|| self.container_call(&base, "at", &indices, node));
                own.unwrap_or_else(|| indices.into_iter().fold(base, Expr::element))
            }
            "new_expression" => self.new_object(node)?,
            "delete_expression" => system("free", self.arguments(node)?),
            "call_expression" => self.cpp_call(node)?,
            _ => return Ok(None),
        }))
    }

    /// A binary operation on a stream or an object; `None` for one on numbers and pointers.
    pub(in crate::front::c) fn operator_call(
        &mut self,
        operator: &str,
        left: &Expr,
        right: &Expr,
        node: Node,
    ) -> Option<Expr> {
        let (name, at) = (format!("operator{operator}"), self.at(node));
        let stream = |name: &str, item: Expr| {
            Expr::call(&library::system_function(name), vec![left.clone(), item], Type::Foreign, &at)
        };
        let both = || vec![left.clone(), right.clone()];
        match (&left.ty, &right.ty, operator) {
            _ if !self.is_cpp() => None,
            (Type::Record(_) | Type::Array(..), _, "=") if self.elements(left).is_some() => {
                self.copy_elements(left, right, node)
            }
            (Type::Foreign, _, "<<") => Some(stream("printf", right.clone())),
            (Type::Foreign, _, ">>") => Some(stream("scanf", right.clone().address())),
            (Type::Record(_), ..) | (_, Type::Record(_), _) => {
                let defined = self
                    .member_call(left, &name, std::slice::from_ref(right), node)
                    .or_else(|| self.overloaded_call((None, name.clone()), None, &both(), node));
                if operator == "=" && defined.is_none() && right.is_place() && self.holds_container(&left.ty) {
                    let copy = left.clone().assign(None, right.clone());
                    return Some(self.with_caveat("the copying of this object's vectors is left out", copy, node));
                }
                defined.or_else(|| (operator != "=").then(|| Expr::call(&name, both(), left.ty.clone(), &at)))
            }
            _ => None,
        }
    }

    fn holds_container(&self, ty: &Type) -> bool {
        let Type::Record(id) = ty.element() else { return false };
        self.cpp.containers.contains(id)
            || self.linker.program.records[id.0].fields.iter().any(|field| self.holds_container(&field.ty))
    }

    fn new_object(&mut self, node: Node) -> Result<Expr> {
        let (mut ty, at) = (self.base_type(node)?, self.at(node));
        let stars = self.text_from(self.field(node, "type")?)[self.field(node, "type")?.byte_range().len()..]
            .chars()
            .take_while(|mark| " *".contains(*mark));
        ty = stars.filter(|mark| *mark == '*').fold(ty, |ty, _| ty.pointer());
        let mut lengths = Vec::new();
        for declarator in std::iter::successors(node.child_by_field_name("declarator"), |outer| {
            named_children(*outer).into_iter().find(|inner| inner.kind() == "new_declarator")
        }) {
            lengths.push(self.expression(self.field(declarator, "length")?)?);
        }
        if let Some((count, rows)) = lengths.split_first() {
            let row =
                rows.iter().rev().fold(ty, |inner, length| Type::Array(inner.into(), Some(length.clone().into())));
            return Ok(self.allocation(&row, count.clone(), node));
        }
        let arguments = node.child_by_field_name("arguments").map_or(Ok(Vec::new()), |list| self.arguments(list))?;
        let pointer = self.temporary(&ty.clone().pointer(), node);
        let steps = vec![
            pointer.clone().assign(None, self.allocation(&ty, Expr::integer(1, &at), node)),
            self.construct(pointer.clone().deref(), arguments, false, node)?,
        ];
        Ok(self.in_order(steps, pointer, node))
    }

    fn cpp_call(&mut self, node: Node) -> Result<Expr> {
        let (mut callee, at) = (self.field(node, "function")?, self.at(node));
        let mut arguments = self.arguments(self.field(node, "arguments")?)?;
        if callee.kind() == "field_expression" {
            let base = self.expression(self.field(callee, "argument")?)?;
            let object = if base.ty.target().is_some() && self.field(callee, "operator")?.kind() == "->" {
                base.deref()
            } else {
                base
            };
            let name = self.word_of(self.field(callee, "field")?).to_owned();
            let known = self
                .member_call(&object, &name, &arguments, node)
                .or_else(|| self.container_call(&object, &name, &arguments, node));
            return match (known, &object.ty) {
                (Some(call), _) => Ok(call),
                (_, Type::Foreign) => Ok(Expr::new(ExprKind::Unknown(arguments), Type::Foreign, &at)),
                (_, Type::Pointer(_)) if name == "get" => Ok(object),
                (_, Type::Complex(bytes)) => Ok(object.clone().converted(&Type::Real(*bytes))),
                _ if self.member(object.clone(), &name).is_ok() => self.indirect_call(callee, arguments),
                _ => {
                    Ok(Expr::call(&name, [object.address()].into_iter().chain(arguments).collect(), Type::Foreign, &at))
                }
            };
        }
        let is_standard = self.text_of(callee).starts_with("std::");
        let mut class = None;
        while callee.kind() == "qualified_identifier" {
            class = self.scope_type(callee)?;
            callee = self.field(callee, "name")?;
        }
        let (name, given) = (
            self.word_of(callee).to_owned(),
            if callee.kind() == "template_function" { self.template_arguments(callee)? } else { Vec::new() },
        );
        if !(self.is_identifier(callee) || matches!(callee.kind(), "template_function" | "primitive_type"))
            || matches!(self.look_up(&name), Some(Entity::Variable(_) | Entity::Constant(_)))
            || self.own_field(&name).is_some()
        {
            return self.indirect_call(callee, arguments);
        }
        let this = self.cpp.this.clone().unwrap_or(Expr::integer(0, &at));
        if let Some(Type::Record(id)) = class
            && let Some(call) = self.overloaded_call((Some(id), name.clone()), Some(this), &arguments, node)
        {
            return Ok(call);
        } else if let ("make_unique", [Entity::Type(Type::Array(element, _))], [count]) =
            (name.as_str(), &given[..], &arguments[..])
        {
            return Ok(self.allocation(element, count.clone(), node));
        }
        let named_type = match (given.first(), self.library_type(&name, &given)) {
            (Some(Entity::Type(ty)), _) if name.ends_with("_cast") && name != "duration_cast" => Some(ty.clone()),
            (_, Type::Foreign) => self.named_type(&[&name], 0),
            (_, ty) => Some(ty),
        };
        match named_type {
            Some(ty @ Type::Record(_)) => {
                let object = self.temporary(&ty, node);
                let construction = self.construct(object.clone(), arguments, false, node)?;
                return Ok(self.in_order(vec![construction], object, node));
            }
            Some(ty) if arguments.len() > 1 => {
                return Ok(Expr::call(&library::system_function("complex"), arguments, ty, &at));
            }
            Some(ty) => return Ok(arguments.pop().unwrap_or(Expr::integer(0, &at)).wrap(ty, ExprKind::Convert)),
            None => {}
        }
        if !is_standard {
            let member =
                self.cpp.this.clone().and_then(|this| self.member_call(&this.deref(), &name, &arguments, node));
            let own = member.or_else(|| {
                self.overloaded_call((None, name.clone()), None, &arguments, node).filter(|_| given.is_empty())
            });
            if let Some(call) =
                own.map_or_else(|| self.template_call(&name, &given, &arguments, node), |call| Ok(Some(call)))?
            {
                return Ok(call);
            }
        }
        Ok(match self.library_call(&name, &arguments, node) {
            Some(call) => call,
            None if QUIET_FUNCTIONS.contains(&name.as_str()) => {
                Expr::new(ExprKind::Unknown(arguments), Type::Foreign, &at)
            }
            None => self.undeclared_call(&name, arguments, &at),
        })
    }

    /// A call through a pointer, or of an object's `operator()`.
    fn indirect_call(&mut self, callee: Node, arguments: Vec<Expr>) -> Result<Expr> {
        let target = self.expression(callee)?;
        Ok(self.member_call(&target, "operator()", &arguments, callee).unwrap_or_else(|| target.called(arguments)))
    }
}
