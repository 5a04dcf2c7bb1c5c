//! Converts declarations, initialisers and function definitions.

use std::sync::Arc;

use tree_sitter::Node;

use super::types::Declared;
use super::{Converter, Entity, fields, named_children};
use crate::error::{Error, Result};
use crate::front::directive::Pragma;
use crate::ir::{Expr, ExprKind, Function, Hint, Stmt, StmtKind, Storage, Type, VarId, Variable};

impl Converter<'_> {
    pub(super) fn translation_unit(&mut self, root: Node) -> Result<()> {
        if root.is_error() {
            return self.check_syntax(root);
        }
        self.items(&named_children(root))?;
        self.outer_pragmas(usize::MAX).map(drop)
    }

    pub(super) fn items(&mut self, items: &[Node]) -> Result<()> {
        for item in items.iter().copied() {
            let hints = self.outer_pragmas(item.start_byte())?;
            if self.cpp_item(item)? {
                self.skip_pragmas_before(item.end_byte());
                continue;
            } else if item.kind() == "function_definition" {
                self.function(item, hints)?;
                continue;
            }
            self.check_syntax(item)?;
            if matches!(item.kind(), "declaration" | "type_definition") || item.kind().ends_with("_specifier") {
                let earlier = self.linker.program.startup.len();
                let statements = self.declaration(item)?;
                let resident = self.declared_for_target(&self.linker.program.startup[earlier..]);
                self.linker.program.startup.extend(statements.into_iter().chain(resident));
            }
            if let Some(declarator) = item.child_by_field_name("declarator").filter(|_| !hints.is_empty()) {
                let name = self.declarator(Some(declarator), Type::Void)?.name;
                self.function_hints.entry(name).or_default().extend(hints);
            }
            self.skip_pragmas_before(item.end_byte());
        }
        Ok(())
    }

    /// Reads the pragmas before `offset`, outside any function; gives those that govern what follows.
    fn outer_pragmas(&mut self, offset: usize) -> Result<Vec<Hint>> {
        let mut hints = Vec::new();
        while let Some((line, span, at)) = self.pragma_before(offset)? {
            let kind = match line.pragma {
                Pragma::Modelling(hint) if line.governs => {
                    hints.push(hint);
                    continue;
                }
                Pragma::Modelling(hint) => StmtKind::Hinted(Box::new(hint), None),
                Pragma::Parallel(directive) if !line.governs => StmtKind::Directed(directive, None),
                _ => continue,
            };
            self.linker.program.startup.push(Stmt { kind, span, at });
        }
        Ok(hints)
    }

    fn declare_function(&mut self, declaration: Node, name: &str, result: &Type) -> String {
        let linked = match self.look_up(name) {
            Some(Entity::Function(linked, _)) => linked.clone(),
            _ if self.is_qualified(declaration, "static") => format!("{name}@{}", self.unit),
            _ => name.to_owned(),
        };
        self.define(name, Entity::Function(linked.clone(), result.clone()));
        linked
    }

    fn function(&mut self, definition: Node, mut hints: Vec<Hint>) -> Result<()> {
        let declarator = self.field(definition, "declarator")?;
        self.check_syntax(declarator)?;
        let hidden =
            self.text[..declarator.start_byte()].chars().rev().take_while(|mark| *mark == '*' || mark.is_whitespace());
        let base = hidden.filter(|mark| *mark == '*').fold(self.base_type(definition)?, |ty, _| ty.pointer());
        let declared = self.declarator(Some(declarator), base)?;
        let (Type::Function(result), Some(list)) = (&declared.ty, declared.parameters) else {
            return Err(Error::new(format!("syntax error at `{}`", declared.name))
                .at(&self.at(definition))
                .help("this is not C; check the file's extension"));
        };
        let linked = self.declare_function(definition, &declared.name, result);
        self.result = (**result).clone();
        let mut parameters = Vec::new();
        let body = self.scoped(|converter| {
            converter.check_syntax(definition)?;
            parameters = converter.parameters(list, definition)?;
            converter.statement(converter.field(definition, "body")?)
        });
        self.skip_pragmas_before(definition.end_byte());
        hints.extend(self.function_hints.remove(&declared.name).unwrap_or_default());
        let hinted = |body: Stmt, hint: Hint| Stmt {
            span: body.span,
            at: body.at.clone(),
            kind: StmtKind::Hinted(Box::new(hint), Some(Box::new(body))),
        };
        let body = body.map(|body| hints.into_iter().fold(body, hinted));
        let function = Function {
            name: declared.name,
            parameters,
            result: self.result.clone(),
            body,
            span: self.span(definition),
            at: self.at(declarator),
        };
        match self.linker.program.functions.get(&linked) {
            Some(first) if first.at != function.at && function.name == "main" => {
                Err(Error::new(format!("`main` is also defined at {}", first.at))
                    .at(&function.at)
                    .help("give the files of one program"))
            }
            Some(_) => Ok(()),
            None => {
                self.linker.program.functions.insert(linked, function);
                Ok(())
            }
        }
    }

    pub(super) fn parameters(&mut self, list: Node, definition: Node) -> Result<Vec<VarId>> {
        let old_style = named_children(definition).into_iter().filter(|child| child.kind() == "declaration");
        let (mut names, mut declarations) = (Vec::new(), Vec::new());
        for entry in named_children(list).into_iter().filter(|entry| entry.kind() != "variadic_parameter") {
            // In old C, a lone name that is no type is a parameter.
            let is_lone_name =
                self.text_of(entry) == self.word_of(entry) && self.named_type(&[self.word_of(entry)], 0).is_none();
            if entry.kind() == "identifier" || (is_lone_name && !self.is_cpp()) {
                names.push(self.text_of(entry).to_owned())
            } else {
                declarations.push(entry)
            }
        }
        let mut parameters = Vec::new();
        for declaration in declarations.into_iter().chain(old_style) {
            let base = self.base_type(declaration)?;
            let declarators = fields(declaration, "declarator");
            let unnamed = (declarators.is_empty() && !matches!(base, Type::Void)).then_some(None);
            for declarator in declarators.into_iter().map(Some).chain(unnamed) {
                let declared = self.declarator(declarator, base.clone())?;
                let mut variable = self.new_variable(declaration, &declared, Storage::Parameter);
                if let Type::Array(_, length) = &variable.ty {
                    variable.declared_length = length.as_deref().cloned();
                }
                let is_reference = self.passes_address(declaration, &declared);
                variable.ty = if is_reference { variable.ty.pointer() } else { variable.ty.decayed() };
                let (ty, id) = (variable.ty.clone(), self.add_variable(variable));
                if is_reference {
                    self.define(
                        &declared.name,
                        Entity::Constant(Expr::new(ExprKind::Variable(id), ty, &self.at(declaration)).deref()),
                    );
                }
                parameters.push(id);
            }
        }
        if !names.is_empty() {
            let at = self.at(list);
            parameters = names
                .iter()
                .map(|name| match self.scopes.last().and_then(|scope| scope.get(name)) {
                    Some(Entity::Variable(id)) => *id,
                    _ => self.add_variable(Variable::new(name, Type::INT, Storage::Parameter, &at)),
                })
                .collect();
        }
        Ok(parameters)
    }

    pub(super) fn new_variable(&self, declaration: Node, declared: &Declared, storage: Storage) -> Variable {
        Variable {
            is_restrict: declared.is_restrict,
            is_constant: self.is_qualified(declaration, "const"),
            type_name: declaration
                .child_by_field_name("type")
                .map_or("int", |specifier| {
                    if specifier.kind() == "primitive_type" { self.word_of(specifier) } else { self.text_of(specifier) }
                })
                .to_owned(),
            span: self.span(declaration),
            ..Variable::new(&declared.name, declared.ty.clone(), storage, &self.at(declaration))
        }
    }

    pub(super) fn add_variable(&mut self, variable: Variable) -> VarId {
        let id = VarId(self.linker.program.variables.len());
        self.define(&variable.name, Entity::Variable(id));
        self.linker.program.variables.push(variable);
        id
    }

    /// Declares a variable that outlives calls, as the one of the same name where there is one.
    pub(super) fn link_variable(&mut self, variable: Variable, is_shared: bool) -> VarId {
        let key = self.qualified(&variable.name);
        let earlier = match self.scopes[0].get(&key) {
            Some(Entity::Variable(id)) if is_shared || self.scopes.len() == 1 => Some(*id),
            _ => self.linker.globals.get(&key).copied().filter(|_| is_shared),
        };
        let name = variable.name.clone();
        let Some(id) = earlier else {
            let id = self.add_variable(variable);
            self.linker.globals.extend(is_shared.then_some((key, id)));
            return id;
        };
        if variable.storage == Storage::Static {
            self.linker.program.variables[id.0] = variable;
        }
        self.define(&name, Entity::Variable(id));
        id
    }

    /// The statements that a declaration amounts to.
    pub(super) fn declaration(&mut self, node: Node) -> Result<Vec<Stmt>> {
        if node.kind().ends_with("_specifier") {
            return self.tag_declaration(node).map(|()| Vec::new());
        }
        let base = self.base_type(node)?;
        let mut statements = Vec::new();
        for declarator in
            fields(node, "declarator").into_iter().filter(|declarator| declarator.kind() != "gnu_asm_expression")
        {
            let mut declared = self.declarator(Some(declarator), base.clone())?;
            if node.kind() == "type_definition" {
                let ty = self.with_lanes(declared.ty, node);
                self.define(&declared.name, Entity::Type(ty));
                continue;
            } else if let Some(own) = self.cpp_variable(node, &mut declared)? {
                statements.extend(own);
                continue;
            } else if self.is_cpp() && declared.parameters.is_some() {
                self.declare_overload(node, &declared, None)?;
                continue;
            } else if let Type::Function(result) = &declared.ty {
                self.declare_function(node, &declared.name, result);
                continue;
            }
            if let (Type::Array(element, None), Some(list)) =
                (&declared.ty, declared.initialiser.filter(|list| list.kind() == "initializer_list"))
            {
                declared.ty = Type::Array(
                    element.clone(),
                    Some(Arc::new(Expr::integer(list.named_child_count() as i64, &self.at(list)))),
                );
            }
            let (is_static, is_external) = (
                self.is_qualified(node, "static"),
                self.is_qualified(node, "extern") && declared.initialiser.is_none(),
            );
            let storage = if is_external {
                Storage::External
            } else if is_static || self.scopes.len() == 1 {
                Storage::Static
            } else {
                Storage::Local
            };
            let variable = self.new_variable(node, &declared, storage);
            let id = if storage == Storage::Local {
                self.add_variable(variable)
            } else {
                self.link_variable(variable, !is_static)
            };
            let initial = declared
                .initialiser
                .map(|value| Ok((self.initialiser(value, &declared.ty)?, self.span(value))))
                .transpose()?;
            let statement = Stmt { kind: StmtKind::Declare(id, initial), span: self.span(node), at: self.at(node) };
            match storage {
                Storage::Local => statements.push(statement),
                Storage::Static => self.linker.program.startup.push(statement),
                _ => {}
            }
        }
        Ok(statements)
    }

    pub(super) fn initialiser(&mut self, node: Node, ty: &Type) -> Result<Expr> {
        if node.kind() != "initializer_list" {
            return Ok(self.expression(node)?.converted(ty));
        }
        let members = match ty {
            Type::Record(id) => self.linker.program.records[id.0].fields.clone(),
            _ => Vec::new(),
        };
        let (mut parts, mut position) = (Vec::new(), 0);
        for entry in named_children(node) {
            let designators = fields(entry, "designator");
            let value = if entry.kind() == "initializer_pair" { self.field(entry, "value")? } else { entry };
            if let Some(first) = designators.first().map(|designator| designator.named_child(0).unwrap_or(*designator))
            {
                let named = members.iter().position(|member| member.name == self.text_of(first));
                position = named
                    .or_else(|| self.expression(first).ok()?.constant(&|_| None)?.try_into().ok())
                    .unwrap_or(position);
            }
            let member_type = if matches!(ty, Type::Array(..)) {
                ty.target()
            } else {
                members.get(position).map(|member| &member.ty)
            };
            match member_type {
                Some(member_type) if designators.len() <= 1 => {
                    parts.push((position, self.nested(value, |converter| converter.initialiser(value, member_type))?));
                }
                None if members.is_empty() && ty.width().is_some() => {
                    return self.nested(value, |converter| converter.initialiser(value, ty));
                }
                _ => {}
            }
            position += 1;
        }
        Ok(Expr::new(ExprKind::Aggregate(parts), ty.clone(), &self.at(node)))
    }
}
