//! Converts expressions.

use tree_sitter::Node;

use super::prepare::bracketed;
use super::{Converter, Entity, literal, named_children};
use crate::error::{Error, Location, Result};
use crate::front::preprocess::marked_macro;
use crate::ir::{BinaryOp, Expr, ExprKind, RecordId, Stmt, StmtKind, Type, UnaryOp, library};

impl Converter<'_> {
    pub(super) fn expression(&mut self, node: Node) -> Result<Expr> {
        let converted = self.nested(node, |converter| converter.convert_expression(node))?;
        // A disguise may have hidden the end of a name.
        let end = node.end_byte()
            + self.text.get(node.end_byte()..).map_or(0, |rest| {
                rest.chars().take_while(|letter| letter.is_ascii_alphanumeric() || *letter == '_').count()
            });
        Ok(Expr { span: self.snippet.is_none().then(|| crate::ir::Span { end, ..self.span(node) }), ..converted })
    }

    fn operand(&mut self, node: Node, field: &str) -> Result<Expr> {
        self.expression(self.field(node, field)?)
    }

    fn convert_expression(&mut self, node: Node) -> Result<Expr> {
        let at = self.at(node);
        let operator = node.child_by_field_name("operator").map_or("", |operator| operator.kind());
        if let Some(converted) = self.cpp_expression(node)? {
            return Ok(converted);
        }
        Ok(match node.kind() {
            _ if self.is_identifier(node) => self.identifier(node, &at)?,
            "number_literal" => {
                let sign = self.text_from(node).len() - self.text_from(node).trim_start_matches(['-', '+']).len();
                let disguised_rest = self.text_from(node)[node.byte_range().len().max(sign)..]
                    .chars()
                    .take_while(char::is_ascii_alphanumeric)
                    .count();
                let (value, ty) = literal::number(&self.text_from(node)[..node.byte_range().len() + disguised_rest]);
                Expr::new(ExprKind::Literal(value), ty, &at)
            }
            "char_literal" => Expr::new(ExprKind::Literal(literal::character(self.text_of(node))), Type::INT, &at),
            "string_literal" | "concatenated_string" => Expr::new(ExprKind::Literal(None), Type::CHAR.pointer(), &at),
            "true" | "false" | "null" if self.look_up(self.text_of(node)).is_some() => self.identifier(node, &at)?,
            "true" | "false" | "null" => Expr::integer(i64::from(node.kind() == "true"), &at),
            "parenthesized_expression" | "extension_expression" => match named_children(node).first() {
                Some(inner) if inner.kind() == "compound_statement" => self.statement_expression(*inner)?,
                Some(inner) => self.expression(*inner)?,
                None => return Err(self.unsupported(node)),
            },
            "comma_expression" => {
                let first = Stmt { kind: StmtKind::Evaluate(self.operand(node, "left")?), span: self.span(node), at };
                self.operand(node, "right")?.after(vec![first])
            }
            "binary_expression" => self.binary(node, operator)?,
            "assignment_expression" => {
                let (target, value) = (self.operand(node, "left")?, self.operand(node, "right")?);
                self.operator_call(operator, &target, &value, node)
                    .unwrap_or_else(|| target.assign(BinaryOp::from_c(&operator[..operator.len() - 1]), value))
            }
            "update_expression" => {
                let (target, yields_old) =
                    (self.operand(node, "argument")?, node.child(0).is_some_and(|first| first.is_named()));
                let (ty, value) = (target.ty.clone(), Box::new(Expr::integer(1, &at)));
                target.wrap(ty, |target| ExprKind::Assign {
                    target,
                    operation: BinaryOp::from_c(&operator[..1]),
                    value,
                    yields_old,
                })
            }
            "unary_expression" => self.unary(node, operator)?,
            "pointer_expression" if operator == "&" => self.operand(node, "argument")?.address(),
            "pointer_expression" => self.operand(node, "argument")?.deref(),
            "subscript_expression" => {
                let (base, index) = (self.operand(node, "argument")?, self.operand(node, "index")?);
                match (&base.ty, index.ty.target()) {
                    (Type::Integer(..), Some(_)) => index.element(base),
                    (Type::Real(_) | Type::Complex(_), _) => {
                        let error = Error::new(format!(
                            "`{}` is a number, so it takes no subscript",
                            self.text_of(self.field(node, "argument")?)
                        ));
                        return Err(error.at(&at).help("declare the array with all its dimensions"));
                    }
                    _ => base.element(index),
                }
            }
            "field_expression" => {
                let base = self.operand(node, "argument")?;
                self.member(
                    if operator == "->" { base.deref() } else { base },
                    self.text_of(self.field(node, "field")?),
                )?
            }
            "conditional_expression" => {
                let test = self.operand(node, "condition")?;
                let then = node
                    .child_by_field_name("consequence")
                    .map_or_else(|| Ok(test.clone()), |then| self.expression(then))?;
                test.select(then, self.operand(node, "alternative")?)
            }
            "call_expression" => self.call(node, &at)?,
            "cast_expression" => {
                let ty = self.type_descriptor(self.field(node, "type")?)?;
                self.operand(node, "value")?.wrap(ty, ExprKind::Convert)
            }
            "sizeof_expression" => {
                Expr::new(ExprKind::SizeOf(self.measured_type(node)?), Type::Integer(8, crate::ir::Sign::Unsigned), &at)
            }
            "compound_literal_expression" => {
                let ty = self.type_descriptor(self.field(node, "type")?)?;
                self.initialiser(self.field(node, "value")?, &ty)?
            }
            "alignof_expression" | "offsetof_expression" | "gnu_asm_expression" => Expr::unknown(Type::LONG, &at),
            _ => return Err(self.unsupported(node)),
        })
    }

    /// Whether it is a name, disguised or not.
    pub(super) fn is_identifier(&self, node: Node) -> bool {
        node.kind() == "identifier"
            || (node.kind() == "number_literal"
                && self.text_from(node).starts_with(|first: char| first.is_alphabetic() || first == '_'))
    }

    pub(super) fn identifier(&mut self, node: Node, at: &Location) -> Result<Expr> {
        let name = self.word_of(node).to_owned();
        self.identifier_named(&name, at)
    }

    pub(super) fn identifier_named(&mut self, name: &str, at: &Location) -> Result<Expr> {
        if let Some(found) = self.cpp_name(name, at) {
            return Ok(found);
        }
        let name = name.to_owned();
        Ok(match self.look_up(&name) {
            Some(Entity::Variable(id)) => {
                Expr::new(ExprKind::Variable(*id), self.linker.program.variable(*id).ty.clone(), at)
            }
            Some(Entity::Constant(value)) => Expr { at: at.clone(), ..value.clone() },
            Some(Entity::Function(linked, result)) => {
                Expr::new(ExprKind::Function(linked.clone()), Type::Function(result.clone().into()), at)
            }
            _ if self.snippet.as_ref().is_some_and(|snippet| snippet.is_modelling) => {
                Expr::new(ExprKind::Size(name), Type::LONG, at)
            }
            _ if name == "optarg" => Expr::unknown(Type::CHAR.pointer(), at),
            _ if name.starts_with("__") || name == "_Generic" || self.is_system_name(&name) => {
                Expr::unknown(Type::Foreign, at)
            }
            // A name in capitals is a size that the build supplies with -D.
            _ if name == name.to_uppercase() || self.options.symbolic.contains(&name) => {
                self.linker.size(&name, None, at)
            }
            _ => {
                let visible = self.scopes.iter().flat_map(|scope| scope.keys());
                let nearest = visible.max_by(|a, b| {
                    strsim::jaro_winkler(&name, a).total_cmp(&strsim::jaro_winkler(&name, b)).then(b.cmp(a))
                });
                let help = nearest.map(|nearest| format!("did you mean `{nearest}`? ")).unwrap_or_default()
                    + "A macro can be defined with -D";
                return Err(Error::new(format!("`{name}` is not declared")).at(at).help(help));
            }
        })
    }

    fn is_system_name(&self, name: &str) -> bool {
        self.system_names.get_or_init(|| self.layout.system_names(self.text)).contains(name)
    }

    fn binary(&mut self, node: Node, operator: &str) -> Result<Expr> {
        let left = self.field(node, "left")?;
        if let Some(name) = marked_macro(self.text_of(left)).filter(|_| left.kind() == "identifier").map(str::to_owned)
        {
            let (marker, value) = (self.text_of(left).to_owned(), self.operand(node, "right")?);
            let Some(constant) = value.constant(&|_| None) else { return Ok(value) };
            let size = self.linker.size(
                &name,
                Some(constant).filter(|_| !self.options.unset_sizes.contains(&name)),
                &value.at,
            );
            if let ExprKind::Size(name) = &size.kind {
                self.markers.insert(marker, Some(name.clone()));
            }
            return Ok(Expr { ty: value.ty, ..size });
        }
        let operation = BinaryOp::from_c(operator).ok_or_else(|| self.unsupported(node))?;
        let (left, right) = (self.expression(left)?, self.operand(node, "right")?);
        Ok(self.operator_call(operator, &left, &right, node).unwrap_or_else(|| left.binary(operation, right)))
    }

    fn unary(&mut self, node: Node, operator: &str) -> Result<Expr> {
        let operand = self.operand(node, "argument")?;
        let promoted = operand.ty.common(&Type::INT);
        Ok(match (operator, self.text_from(node).chars().next()) {
            ("~", Some('(')) => {
                let ty = self.named_type(&[bracketed(self.text_from(node)).trim()], 0).unwrap_or(Type::Foreign);
                operand.wrap(ty, ExprKind::Convert)
            }
            ("~", Some('_')) => {
                let part = Type::Real(operand.ty.width().unwrap_or(8));
                operand.wrap(part, ExprKind::Convert)
            }
            ("~", _) => operand.wrap(promoted, |operand| ExprKind::Unary(UnaryOp::Complement, operand)),
            ("!", _) => operand.wrap(Type::INT, |operand| ExprKind::Unary(UnaryOp::Not, operand)),
            ("-", _) => operand.wrap(promoted, |operand| ExprKind::Unary(UnaryOp::Negate, operand)),
            _ => operand,
        })
    }

    fn measured_type(&mut self, node: Node) -> Result<Type> {
        let operand = node.child_by_field_name("type").map_or_else(|| self.field(node, "value"), Ok)?;
        let inside = self.text_of(operand).trim_matches(['(', ')', ' ']);
        match self.named_type(&[inside], 0).filter(|_| !matches!(self.look_up(inside), Some(Entity::Variable(_)))) {
            Some(ty) => Ok(ty),
            None if operand.kind() == "type_descriptor" => self.type_descriptor(operand),
            None => Ok(self.expression(operand)?.ty),
        }
    }

    pub(super) fn member(&self, base: Expr, name: &str) -> Result<Expr> {
        let (at, records) = (base.at.clone(), &self.linker.program.records);
        let id = match base.ty {
            Type::Record(id) if !records[id.0].fields.is_empty() => id,
            Type::Record(_) | Type::Foreign => return Ok(Expr::new(ExprKind::Unknown(vec![base]), Type::Foreign, &at)),
            _ => return Err(Error::new(format!("this value is not a structure, so it has no field `{name}`")).at(&at)),
        };
        let path = self.path_to_field(id, name).ok_or_else(|| {
            Error::unknown("field", name, records[id.0].fields.iter().map(|field| &field.name)).at(&at)
        })?;
        Ok(path.into_iter().rev().fold(base, |base, (id, position)| {
            base.wrap(records[id.0].fields[position].ty.clone(), |base| ExprKind::Field(base, id, position))
        }))
    }

    /// The field and the unnamed members that hold it, innermost first.
    fn path_to_field(&self, id: RecordId, name: &str) -> Option<Vec<(RecordId, usize)>> {
        self.linker.program.records[id.0].fields.iter().enumerate().find_map(|(position, field)| {
            let mut path = match field.ty {
                _ if field.name == name => Vec::new(),
                Type::Record(inner) if field.name.is_empty() => self.path_to_field(inner, name)?,
                _ => return None,
            };
            path.push((id, position));
            Some(path)
        })
    }

    fn call(&mut self, node: Node, at: &Location) -> Result<Expr> {
        let callee = self.field(node, "function")?;
        if self.word_of(callee) == "__builtin_tgmath" {
            return self.generic_math(node, at);
        }
        let arguments = named_children(self.field(node, "arguments")?)
            .into_iter()
            .map(|argument| self.expression(argument))
            .collect::<Result<Vec<_>>>()?;
        let name = self.word_of(callee);
        if self.is_identifier(callee) && self.look_up(name).is_none() {
            let name = name.to_owned();
            let overloaded =
                (self.language == crate::ir::Language::OpenCl).then(|| self.library_call(&name, &arguments, node));
            return Ok(overloaded.flatten().unwrap_or_else(|| self.undeclared_call(&name, arguments, at)));
        }
        Ok(self.expression(callee)?.called(arguments))
    }

    pub(super) fn undeclared_call(&self, name: &str, arguments: Vec<Expr>, at: &Location) -> Expr {
        let is_known = self.is_system_name(name) || name.starts_with("__builtin_");
        let linked = if is_known { library::system_function(name) } else { name.to_owned() };
        Expr::call(&linked, arguments, library::result_type(name), at)
    }

    /// What <tgmath.h> expands to: the candidate functions, then the arguments that choose between them.
    fn generic_math(&mut self, node: Node, at: &Location) -> Result<Expr> {
        let (candidates, arguments): (Vec<Node>, Vec<Node>) = named_children(self.field(node, "arguments")?)
            .into_iter()
            .partition(|part| part.kind() == "identifier" && self.look_up(self.word_of(*part)).is_none());
        let arguments = arguments.into_iter().map(|argument| self.expression(argument)).collect::<Result<Vec<_>>>()?;
        let floating =
            arguments.iter().map(|argument| if argument.ty.is_floating() { argument.ty.clone() } else { Type::DOUBLE });
        let wanted = floating.reduce(|a, b| a.common(&b)).unwrap_or(Type::DOUBLE);
        let mut fitting = candidates
            .iter()
            .map(|name| self.word_of(*name))
            .filter(|name| library::result_type(name).width() == wanted.width());
        let name = if matches!(wanted, Type::Complex(_)) { fitting.next_back() } else { fitting.next() };
        let name = name.or(candidates.first().map(|name| self.word_of(*name))).unwrap_or_default();
        Ok(Expr::call(&library::system_function(name), arguments, library::result_type(name), at))
    }

    /// GNU's `({ statements; value; })`.
    fn statement_expression(&mut self, node: Node) -> Result<Expr> {
        let mut statements = self.scoped(|converter| converter.statements(&named_children(node), node.end_byte()))?;
        let value = match statements.pop_if(|last| matches!(last.kind, StmtKind::Evaluate(_))).map(|last| last.kind) {
            Some(StmtKind::Evaluate(value)) => value,
            _ => Expr::unknown(Type::Void, &self.at(node)),
        };
        let ty = value.ty.decayed();
        Ok(value.wrap(ty, |value| ExprKind::After(statements, value)))
    }
}
