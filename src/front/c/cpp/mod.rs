//! What C++ adds to C, as loop code uses it.
//!
//! A reference is a pointer, a member function takes `this` first, and a template is converted once for each set of
//! arguments. Namespaces tell variables and types apart, but not functions. The standard library's headers are not
//! read: [`library`] stands in for them.

mod expression;
mod function;
mod library;
mod template;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::types::Declared;
use super::{Converter, Entity, fields, named_children};
use crate::error::Result;
use crate::ir::{Expr, ExprKind, Language, Loop, RecordId, Stmt, StmtKind, Storage, Type, Variable};

/// What is known of the C++ declarations so far.
#[derive(Default)]
pub(super) struct State {
    pub tree: Option<Tree>,
    /// Functions by their class, if they have one, and their name.
    overloads: HashMap<(Option<RecordId>, String), Vec<function::Overload>>,
    templates: HashMap<String, Vec<Range<usize>>>,
    /// The arguments of the template that is being converted, as they end the names of its functions and classes.
    pub instance: String,
    class_names: HashMap<RecordId, String>,
    /// The records that stand for vectors and spans.
    containers: HashSet<RecordId>,
    /// The numbers that the members of each class start with.
    member_defaults: HashMap<RecordId, Vec<(String, Expr)>>,
    /// The innermost namespace that is open.
    namespace: Option<String>,
    this: Option<Expr>,
    pub returns_reference: bool,
}

/// The last part of `a::b::c`.
pub(super) fn unqualified(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name).trim()
}

/// The last two parts of `a::b::c`, under which a namespace's or a class's variable is also kept.
fn last_qualified(name: &str) -> &str {
    name.rmatch_indices("::").nth(1).map_or(name, |(place, _)| &name[place + 2..]).trim()
}

fn declares_function(declarator: Node) -> bool {
    let inner = declarator.child_by_field_name("declarator").or(named_children(declarator).pop());
    match declarator.kind() {
        "function_declarator" => inner.is_some_and(|inner| inner.kind() != "parenthesized_declarator"),
        "pointer_declarator" | "reference_declarator" => inner.is_some_and(declares_function),
        _ => false,
    }
}

impl Converter<'_> {
    pub(super) fn is_cpp(&self) -> bool {
        self.language == Language::Cpp
    }

    /// Handles a declaration that C lacks; false if `item` is not one.
    pub(super) fn cpp_item(&mut self, item: Node) -> Result<bool> {
        match item.kind() {
            "namespace_definition" | "linkage_specification" => {
                let body = self.field(item, "body")?;
                let items = if body.kind() == "declaration_list" { named_children(body) } else { vec![body] };
                let name =
                    item.child_by_field_name("name").map_or("", |name| unqualified(self.text_of(name))).to_owned();
                self.in_namespace(name, |converter| converter.nested(item, |converter| converter.items(&items)))?;
            }
            "alias_declaration" => {
                let (name, ty) = (
                    self.text_of(self.field(item, "name")?).to_owned(),
                    self.type_descriptor(self.field(item, "type")?)?,
                );
                self.define(&name, Entity::Type(ty));
            }
            "template_declaration" => self.note_template(item)?,
            "function_definition" if self.is_cpp() => self.cpp_function(item, None)?,
            "using_declaration" => {
                let words = self.text_of(item).trim_end_matches(';').split_whitespace().collect::<Vec<_>>().join(" ");
                let named = words.trim_start_matches("using ");
                match named.strip_prefix("namespace ") {
                    Some(space) => self.use_scope(space),
                    None => self.use_names(&|key| key == last_qualified(named)),
                }
            }
            "namespace_alias_definition" | "static_assert_declaration" | "template_instantiation" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Lets short names stand for what a namespace or a class holds.
    fn use_scope(&mut self, scope: &str) {
        let prefix = format!("{}::", unqualified(scope));
        self.use_names(&|key| key.starts_with(&prefix));
    }

    /// The same for each qualified name that passes `is_named`.
    fn use_names(&mut self, is_named: &dyn Fn(&str) -> bool) {
        let found = self.scopes[0].iter().filter(|(key, _)| is_named(key));
        for (name, entity) in
            found.map(|(key, entity)| (unqualified(key).to_owned(), entity.clone())).collect::<Vec<_>>()
        {
            self.define(&name, entity);
        }
    }

    /// Its names stay visible afterwards, unless they hid others.
    fn in_namespace(&mut self, name: String, convert: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if name.is_empty() {
            return convert(self);
        }
        let is_scoped = |(_, entity): &(&String, &Entity)| !matches!(entity, Entity::Function(..));
        let hidden: Vec<_> =
            self.scopes[0].iter().filter(is_scoped).map(|(key, entity)| (key.clone(), entity.clone())).collect();
        self.use_scope(&name);
        let outer = self.cpp.namespace.replace(name);
        convert(self)?;
        self.cpp.namespace = outer;
        self.scopes[0].extend(hidden);
        Ok(())
    }

    /// `name` with the namespace that is open, for a variable outside functions.
    pub(super) fn qualified(&self, name: &str) -> String {
        match self.cpp.namespace.as_ref().filter(|_| self.scopes.len() == 1 && !name.contains("::")) {
            Some(space) => format!("{space}::{name}"),
            None => name.to_owned(),
        }
    }

    /// Whether `member` takes room in its class. Types and constants among the members are declared here.
    pub(super) fn is_data_member(&mut self, member: Node) -> Result<bool> {
        let class = member.parent().and_then(|body| body.parent()?.child_by_field_name("name"));
        let class = class.map_or("", |class| self.text_of(class)).to_owned();
        let in_class = |name: &str| format!("{class}::{name}");
        match (member.kind(), member.child_by_field_name("declarator"), member.child_by_field_name("default_value")) {
            ("type_definition" | "alias_declaration", declarator, _) => {
                if !self.cpp_item(member)? {
                    self.declaration(member)?;
                }
                let name = declarator.or(member.child_by_field_name("name")).map_or("", |name| self.word_of(name));
                let alias = self.look_up(name).cloned().map(|entity| (in_class(name), entity));
                self.scopes[0].extend(alias);
            }
            ("field_declaration", Some(name), Some(value)) if self.is_qualified(member, "static") => {
                let (name, value) = (self.text_of(name).to_owned(), self.expression(value)?);
                self.scopes[0].insert(in_class(&name), Entity::Constant(value.clone()));
                self.define(&name, Entity::Constant(value));
            }
            ("field_declaration", Some(first), None)
                if self.is_qualified(member, "static") && !declares_function(first) =>
            {
                let base = self.base_type(member)?;
                for declarator in fields(member, "declarator") {
                    let declared = self.declarator(Some(declarator), base.clone())?;
                    let variable =
                        Variable::new(&in_class(&declared.name), declared.ty, Storage::External, &self.at(member));
                    let id = self.link_variable(variable, true);
                    self.scopes[0].insert(in_class(&declared.name), Entity::Variable(id));
                    self.scopes[0].entry(declared.name).or_insert(Entity::Variable(id));
                }
            }
            ("field_declaration", declarator, _) => {
                return Ok(!self.is_qualified(member, "static") && !declarator.is_some_and(declares_function));
            }
            _ => {}
        }
        Ok(false)
    }

    pub(super) fn base_class(&mut self, specifier: Node) -> Option<RecordId> {
        let clause = named_children(specifier).into_iter().find(|part| part.kind() == "base_class_clause")?;
        let base = named_children(clause).into_iter().find(|part| part.kind() != "access_specifier")?;
        if let Ok(Some(Type::Record(id))) = self.cpp_type(base) { Some(id) } else { None }
    }

    /// Declares the member functions of a complete class, then converts those that it defines.
    pub(super) fn member_functions(&mut self, class: RecordId, specifier: Node) -> Result<()> {
        let name = specifier.child_by_field_name("name").map_or("", |name| self.text_of(name)).to_owned();
        self.cpp.class_names.insert(class, self.qualified(&name) + &self.cpp.instance);
        let bases = named_children(specifier)
            .into_iter()
            .filter(|part| part.kind() == "base_class_clause")
            .flat_map(named_children);
        if let Some(second) = bases.filter(|part| !part.kind().ends_with("_specifier")).nth(1) {
            self.linker.program.records[class.0].caveat =
                Some(("only the first base of this class is followed", self.at(second)));
        }
        let members = specifier.child_by_field_name("body").map(named_children).unwrap_or_default();
        self.note_member_defaults(class, specifier, &members);
        for member in &members {
            for declarator in
                fields(*member, "declarator").into_iter().filter(|declarator| declares_function(*declarator))
            {
                let base = self.base_type(*member)?;
                let declared = self.declarator(Some(declarator), base)?;
                self.declare_overload(*member, &declared, Some(class))?;
                if declared.name.starts_with('~')
                    && ["for", "while", "pragma"].iter().any(|word| self.text_of(*member).contains(word))
                {
                    self.linker.program.records[class.0].caveat =
                        Some(("the work of this destructor is left out", self.at(*member)));
                }
            }
        }
        let base = self.base_class(specifier);
        let inherited = self.cpp.overloads.iter().filter(|((owner, _), _)| owner.is_some() && *owner == base);
        for (name, overloads) in
            inherited.map(|((_, name), overloads)| (name.clone(), overloads.clone())).collect::<Vec<_>>()
        {
            self.cpp.overloads.entry((Some(class), name)).or_insert(overloads);
        }
        members
            .into_iter()
            .filter(|member| member.kind() == "function_definition")
            .try_for_each(|member| self.cpp_function(member, Some(class)))
    }

    /// The type of a specifier that C lacks, or that names a type of the standard library.
    pub(super) fn cpp_type(&mut self, specifier: Node) -> Result<Option<Type>> {
        Ok(match specifier.kind() {
            _ if !self.is_cpp() => None,
            "qualified_identifier" => match self.member_type(specifier)? {
                None => self.cpp_type(self.field(specifier, "name")?)?.or(Some(Type::Foreign)),
                member => member,
            },
            "dependent_type" => self.cpp_type(named_children(specifier)[0])?.or(Some(Type::Foreign)),
            "template_type" => Some(self.template_type(specifier)?),
            "type_identifier" => Some(self.named_type(&[self.word_of(specifier)], 0).unwrap_or(Type::Foreign)),
            "placeholder_type_specifier" => Some(Type::Foreign),
            "decltype" => Some(self.expression(named_children(specifier)[0])?.ty),
            _ => None,
        })
    }

    /// The type that the `a` of `a::b` names, if it names one.
    fn scope_type(&mut self, qualified: Node) -> Result<Option<Type>> {
        Ok(match qualified.child_by_field_name("scope") {
            Some(scope) if scope.kind() == "template_type" => Some(self.template_type(scope)?),
            scope => scope.and_then(|scope| self.named_type(&[self.word_of(scope)], 0)),
        })
    }

    /// The type that `a::b` names in a container, a class or a namespace.
    fn member_type(&mut self, qualified: Node) -> Result<Option<Type>> {
        if let Some(Entity::Type(ty)) = self.look_up(last_qualified(self.text_of(qualified))) {
            return Ok(Some(ty.clone()));
        }
        let holder = self.scope_type(qualified)?.map(|ty| Expr::unknown(ty, &self.at(qualified)));
        let element = holder.and_then(|holder| self.elements(&holder)?.0.ty.target().cloned());
        Ok(element.and_then(|element| match self.text_of(qualified.child_by_field_name("name")?) {
            "iterator" | "const_iterator" | "pointer" | "const_pointer" => Some(element.pointer()),
            "value_type" => Some(element),
            "size_type" | "difference_type" => Some(Type::LONG),
            _ => None,
        }))
    }

    /// The statements of a declaration with `auto`, a reference or a constructor; `None` for one as in C.
    pub(super) fn cpp_variable(&mut self, node: Node, declared: &mut Declared) -> Result<Option<Vec<Stmt>>> {
        let (span, at) = (self.span(node), self.at(node));
        let statement = |kind: StmtKind| Stmt { kind, span, at: at.clone() };
        let is_list = |list: &Node| matches!(list.kind(), "argument_list" | "initializer_list");
        // The grammar reads `T x(n)` as a prototype.
        let list = declared.initialiser.filter(is_list).or(declared.parameters.take_if(|list| self.are_values(*list)));
        if let (Type::Function(result), None) = (&declared.ty, declared.parameters) {
            declared.ty = (**result).clone();
        }
        let is_constructed = matches!(declared.ty, Type::Record(id) if self.has_constructor(id))
            && (list.is_some() || declared.initialiser.is_none())
            || matches!(declared.ty, Type::Record(id) if self.cpp.member_defaults.contains_key(&id))
                && list.is_none_or(|list| list.named_child_count() == 0)
                && declared.initialiser.is_none_or(|value| is_list(&value));
        let copied = declared.initialiser.filter(|_| {
            !declared.is_reference
                && list.is_none()
                && matches!(declared.ty, Type::Record(id) if self.cpp.containers.contains(&id))
        });
        if !self.is_cpp() || declared.parameters.is_some() || self.is_qualified(node, "extern") {
            return Ok(None);
        } else if is_constructed || copied.is_some() || list.is_some_and(|list| list.kind() != "initializer_list") {
            let mut arguments = list.map_or(Ok(Vec::new()), |list| self.arguments(list))?;
            arguments.extend(copied.map(|source| self.expression(source)).transpose()?);
            let storage = if self.scopes.len() == 1 { Storage::Static } else { Storage::Local };
            let id = self.add_variable(self.new_variable(node, declared, storage));
            let place = Expr::new(ExprKind::Variable(id), declared.ty.clone(), &at);
            let construction =
                self.construct(place, arguments, list.is_some_and(|list| list.kind() == "initializer_list"), node)?;
            return Ok(Some(vec![statement(StmtKind::Declare(id, None)), statement(StmtKind::Evaluate(construction))]));
        }
        let is_auto = node.child_by_field_name("type").is_some_and(|ty| ty.kind() == "placeholder_type_specifier");
        let Some(initialiser) =
            declared.initialiser.filter(|value| (is_auto || declared.is_reference) && !is_list(value))
        else {
            return Ok(None);
        };
        let value = self.expression(initialiser)?;
        Ok(Some(vec![self.bind(&declared.name, value, declared.is_reference, node)]))
    }

    /// Declares `name` as a copy of `value`, or as a reference to it.
    fn bind(&mut self, name: &str, value: Expr, is_reference: bool, node: Node) -> Stmt {
        let (value, at) = (if is_reference { value.address() } else { value }, self.at(node));
        let id = self.add_variable(Variable::new(
            name,
            value.ty.decayed(),
            if self.scopes.len() == 1 { Storage::Static } else { Storage::Local },
            &at,
        ));
        if is_reference {
            self.define(name, Entity::Constant(Expr::new(ExprKind::Variable(id), value.ty.clone(), &at).deref()));
        }
        Stmt { kind: StmtKind::Declare(id, Some((value, self.span(node)))), span: self.span(node), at }
    }

    /// Whether what looks like a list of parameters starts with a variable.
    fn are_values(&self, list: Node) -> bool {
        named_children(list).first().is_some_and(|first| {
            matches!(self.look_up(self.word_of(*first)), Some(Entity::Variable(_) | Entity::Constant(_)))
                || self.own_field(self.word_of(*first)).is_some()
        })
    }

    pub(super) fn range_loop(&mut self, node: Node) -> Result<Loop> {
        let (range, at, span) = (self.expression(self.field(node, "right")?)?, self.at(node), self.span(node));
        let (data, length) = self.elements(&range).ok_or_else(|| self.unsupported(node))?;
        let start = self.bind("element", Expr::integer(0, &at), false, node);
        let index = self.identifier_named("element", &at)?;
        self.scopes.last_mut().map(|scope| scope.remove("element"));
        let declared = self.declarator(node.child_by_field_name("declarator"), Type::Foreign)?;
        let item = self.bind(&declared.name, data.element(index.clone()), declared.is_reference, node);
        let body = Stmt {
            kind: StmtKind::Block(vec![item, self.statement(self.field(node, "body")?)?]),
            span,
            at: at.clone(),
        };
        Ok(Loop { start: Some(start), ..Loop::counting(index, length, body) })
    }
}
