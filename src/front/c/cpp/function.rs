//! Overloads, member functions and constructors.

use tree_sitter::Node;

use super::unqualified;
use crate::error::{Error, Result};
use crate::front::c::types::Declared;
use crate::front::c::{Converter, Entity, fields, named_children};
use crate::ir::{Expr, ExprKind, Field, Function, RecordId, Stmt, StmtKind, Storage, Type, Variable};

/// The name under which constructors are kept.
const CONSTRUCTOR: &str = "constructor";

#[derive(Clone)]
struct Parameter {
    ty: Type,
    is_reference: bool,
    default: Option<Expr>,
}

/// One function of a name.
#[derive(Clone)]
pub(super) struct Overload {
    linked: String,
    result: Type,
    returns_reference: bool,
    is_virtual: bool,
    parameters: Vec<Parameter>,
}

impl Converter<'_> {
    /// A type in the words that every file would use.
    pub(super) fn spelling(&self, ty: &Type) -> String {
        match ty {
            Type::Pointer(target) | Type::Array(target, _) => format!("{}*", self.spelling(target)),
            Type::Record(id) => self.cpp.class_names.get(id).cloned().unwrap_or_default(),
            Type::Function(_) => "function".to_owned(),
            plain => format!("{plain:?}"),
        }
    }

    /// A constant reference to a number is passed as the number.
    pub(in crate::front::c) fn passes_address(&self, declaration: Node, declared: &Declared) -> bool {
        declared.is_reference && !(declared.ty.width().is_some() && self.is_qualified(declaration, "const"))
    }

    pub(in crate::front::c) fn declare_overload(
        &mut self,
        declaration: Node,
        declared: &Declared,
        class: Option<RecordId>,
    ) -> Result<String> {
        let mut parameters = Vec::new();
        for entry in declared.parameters.map(named_children).unwrap_or_default() {
            let base = self.base_type(entry)?;
            let own = self.declarator(entry.child_by_field_name("declarator"), base)?;
            let default = entry.child_by_field_name("default_value").map(|value| self.expression(value)).transpose()?;
            let is_reference = self.passes_address(entry, &own);
            parameters.extend((!matches!(own.ty, Type::Void)).then_some(Parameter {
                ty: own.ty,
                is_reference,
                default,
            }));
        }
        let is_constructor =
            class.is_some() && declaration.child_by_field_name("type").is_none() && !declared.name.contains(['~', ' ']);
        let name = if is_constructor { CONSTRUCTOR.to_owned() } else { unqualified(&declared.name).replace(' ', "") };
        let owner = match class {
            Some(id) => self.spelling(&Type::Record(id)),
            None if self.is_qualified(declaration, "static") => self.unit.to_string(),
            None => self.cpp.instance.clone(),
        };
        let types: Vec<String> = parameters.iter().map(|parameter| self.spelling(&parameter.ty)).collect();
        let linked = if name == "main" { name.clone() } else { format!("{name}@{owner}({})", types.join(",")) };
        let result = if let Type::Function(result) = &declared.ty { (**result).clone() } else { Type::Void };
        let key = (class, if class.is_some() { name } else { name + &self.cpp.instance });
        let is_virtual = self.word_of(declaration) == "virtual";
        let overloads = self.cpp.overloads.entry(key).or_default();
        if !overloads.iter().any(|known| known.linked == linked) {
            overloads.push(Overload {
                linked: linked.clone(),
                result,
                returns_reference: declared.is_reference,
                is_virtual,
                parameters,
            });
        }
        Ok(linked)
    }

    pub(super) fn cpp_function(&mut self, definition: Node, class: Option<RecordId>) -> Result<()> {
        let declarator = self.field(definition, "declarator")?;
        self.check_syntax(declarator)?;
        let base = self.base_type(definition)?;
        let declared = self.declarator(Some(declarator), base)?;
        let qualifier = declared.name.rsplit("::").nth(1).and_then(|name| self.named_type(&[name.trim()], 0));
        let class = class.or(if let Some(Type::Record(id)) = qualifier { Some(id) } else { None });
        let (Type::Function(result), Some(list), Some(body)) =
            (&declared.ty, declared.parameters, definition.child_by_field_name("body"))
        else {
            return Ok(());
        };
        let (linked, at) = (self.declare_overload(definition, &declared, class)?, self.at(declarator));
        let outer = (
            std::mem::replace(&mut self.result, (**result).clone()),
            self.cpp.returns_reference,
            self.cpp.this.take(),
            self.next_pragma,
        );
        self.cpp.returns_reference = declared.is_reference;
        self.skip_pragmas_before(definition.start_byte());
        let mut parameters = Vec::new();
        let body = self.scoped(|converter| {
            converter.check_syntax(definition)?;
            if let Some(class) = class {
                converter.use_scope(&converter.spelling(&Type::Record(class)));
                let ty = Type::Record(class).pointer();
                parameters.push(converter.add_variable(Variable::new("this", ty.clone(), Storage::Parameter, &at)));
                converter.cpp.this = Some(Expr::new(ExprKind::Variable(parameters[0]), ty, &at));
            }
            parameters.extend(converter.parameters(list, definition)?);
            let this = converter.cpp.this.clone().filter(|_| linked.starts_with(&format!("{CONSTRUCTOR}@")));
            let defaults = this.map(|this| converter.member_defaults(&this.deref())).unwrap_or_default();
            let statement =
                |step: Expr| Stmt { kind: StmtKind::Evaluate(step), span: converter.span(declarator), at: at.clone() };
            let mut statements: Vec<Stmt> = defaults.into_iter().map(statement).collect();
            statements.extend(converter.member_initialisers(definition)?);
            statements.push(converter.statement(body)?);
            Ok(Stmt { kind: StmtKind::Block(statements), span: converter.span(body), at: at.clone() })
        });
        let result = if declared.is_reference { self.result.clone().pointer() } else { self.result.clone() };
        (self.result, self.cpp.returns_reference, self.cpp.this, self.next_pragma) = outer;
        let function = Function {
            name: unqualified(&declared.name).to_owned(),
            parameters,
            result,
            body,
            span: self.span(definition),
            at,
        };
        match self.linker.program.functions.entry(linked) {
            indexmap::map::Entry::Vacant(slot) => drop(slot.insert(function)),
            // Namespaces are flattened, so this file's calls could not be told apart.
            indexmap::map::Entry::Occupied(mut first)
                if class.is_none()
                    && first.get().at != function.at
                    && (first.get().span.unit == self.unit || function.name == "main") =>
            {
                let error =
                    Error::new(format!("`{}` is also defined at {}", function.name, first.get().at)).at(&function.at);
                first.get_mut().body =
                    Err(error.help("give the files of one program, with one function of each name and signature"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the initial values of a class's numbers, with those of its base and of the objects in it.
    pub(super) fn note_member_defaults(&mut self, class: RecordId, specifier: Node, members: &[Node]) {
        let inherited = self.base_class(specifier).and_then(|base| self.cpp.member_defaults.get(&base));
        let mut defaults = inherited.cloned().unwrap_or_default();
        for value in members
            .iter()
            .filter(|member| !self.is_qualified(**member, "static"))
            .flat_map(|member| fields(*member, "default_value"))
            .collect::<Vec<_>>()
        {
            let name = value.prev_named_sibling().map_or("", |name| self.text_of(name)).to_owned();
            let Some(ty) = self.linker.program.records[class.0]
                .fields
                .iter()
                .find(|field| field.name == name)
                .map(|field| field.ty.clone())
            else {
                continue;
            };
            if ty.width().is_some() {
                let initial = self.initialiser(value, &ty).unwrap_or_else(|_| Expr::unknown(ty, &self.at(value)));
                defaults.push((name, initial));
            }
        }
        let has_defaults =
            |field: &Field| matches!(field.ty, Type::Record(id) if self.cpp.member_defaults.contains_key(&id));
        if !defaults.is_empty() || self.linker.program.records[class.0].fields.iter().any(has_defaults) {
            self.cpp.member_defaults.insert(class, defaults);
        }
    }

    /// The assignments that give the members of `object` their initial values.
    fn member_defaults(&self, object: &Expr) -> Vec<Expr> {
        let Type::Record(class) = object.ty else { return Vec::new() };
        let Some(own) = self.cpp.member_defaults.get(&class) else { return Vec::new() };
        let member = |name: &str| self.member(object.clone(), name).ok();
        let inner = self.linker.program.records[class.0].fields.iter().filter_map(|field| member(&field.name));
        let assignments = own.iter().filter_map(|(name, value)| Some(member(name)?.assign(None, value.clone())));
        inner.flat_map(|part| self.member_defaults(&part)).chain(assignments).collect()
    }

    fn member_initialisers(&mut self, definition: Node) -> Result<Vec<Stmt>> {
        let lists = named_children(definition).into_iter().filter(|part| part.kind() == "field_initializer_list");
        let mut statements = Vec::new();
        for initialiser in lists.flat_map(named_children) {
            let [name, .., list] = named_children(initialiser)[..] else { continue };
            let base = self
                .cpp
                .this
                .clone()
                .zip(self.named_type(&[self.word_of(name)], 0))
                .map(|(this, ty)| Expr { ty, ..this.deref() });
            let place = self.own_field(self.word_of(name)).or(base).ok_or_else(|| self.unsupported(initialiser))?;
            let arguments = self.arguments(list)?;
            let kind = StmtKind::Evaluate(self.construct(place, arguments, false, initialiser)?);
            statements.push(Stmt { kind, span: self.span(initialiser), at: self.at(initialiser) });
        }
        Ok(statements)
    }

    /// A member of the object that the current function belongs to.
    pub(in crate::front::c) fn own_field(&self, name: &str) -> Option<Expr> {
        self.member(self.cpp.this.clone()?.deref(), name).ok().filter(Expr::is_place)
    }

    pub(super) fn has_constructor(&self, class: RecordId) -> bool {
        self.cpp.containers.contains(&class) || self.cpp.overloads.contains_key(&(Some(class), CONSTRUCTOR.to_owned()))
    }

    /// Initialises `place`; `is_listed` if the arguments are in braces.
    pub(super) fn construct(
        &mut self,
        place: Expr,
        mut arguments: Vec<Expr>,
        is_listed: bool,
        node: Node,
    ) -> Result<Expr> {
        if let Some(built) = self.construct_container(&place, &arguments, is_listed, node) {
            return Ok(built);
        } else if let Some(call) = self.member_call(&place, CONSTRUCTOR, &arguments, node) {
            return Ok(call);
        }
        Ok(match arguments.pop() {
            Some(value) if arguments.is_empty() && !matches!(place.ty, Type::Foreign) => place.assign(None, value),
            None if place.ty.width().is_some() => place.assign(None, Expr::integer(0, &self.at(node))),
            None if matches!(place.ty, Type::Record(id) if self.cpp.member_defaults.contains_key(&id)) => {
                self.in_order(self.member_defaults(&place), Expr::unknown(Type::Void, &self.at(node)), node)
            }
            last => {
                Expr::new(ExprKind::Unknown(arguments.into_iter().chain(last).collect()), Type::Foreign, &self.at(node))
            }
        })
    }

    pub(super) fn member_call(&self, object: &Expr, name: &str, arguments: &[Expr], node: Node) -> Option<Expr> {
        let Type::Record(class) = object.ty else { return None };
        self.overloaded_call((Some(class), name.to_owned()), Some(object.clone().address()), arguments, node)
    }

    /// The call of the function under `key` that needs the fewest conversions of `arguments`.
    pub(super) fn overloaded_call(
        &self,
        key: (Option<RecordId>, String),
        this: Option<Expr>,
        arguments: &[Expr],
        node: Node,
    ) -> Option<Expr> {
        let takes_them = |overload: &&Overload| {
            overload
                .parameters
                .get(arguments.len()..)
                .is_some_and(|rest| rest.iter().all(|parameter| parameter.default.is_some()))
        };
        let distance = |(parameter, argument): (&Parameter, &Expr)| {
            let (wanted, given) = (&parameter.ty, &argument.ty);
            usize::from(self.spelling(wanted) != self.spelling(given))
                + usize::from(wanted.is_floating() != given.is_floating())
                + 4 * usize::from(wanted.width().is_some() != given.width().is_some())
        };
        let overloads = self.cpp.overloads.get(&key)?.iter().filter(takes_them);
        let chosen =
            overloads.min_by_key(|overload| overload.parameters.iter().zip(arguments).map(distance).sum::<usize>())?;
        let passed = chosen.parameters.iter().enumerate().filter_map(|(position, parameter)| {
            let argument = arguments.get(position).or(parameter.default.as_ref())?.clone();
            Some(if parameter.is_reference { argument.address() } else { argument })
        });
        let result = if chosen.returns_reference { chosen.result.clone().pointer() } else { chosen.result.clone() };
        let is_dispatched = chosen.is_virtual
            && matches!(&this, Some(Expr { kind: ExprKind::Address(object), .. }) if matches!(object.kind, ExprKind::Deref(_)));
        let mut call = Expr::call(&chosen.linked, this.into_iter().chain(passed).collect(), result, &self.at(node));
        if is_dispatched {
            call =
                self.with_caveat("this virtual call is taken to reach the function of the declared type", call, node);
        }
        Some(if chosen.returns_reference { call.deref() } else { call })
    }

    /// What a name stands for if it is no variable: a member of `this`, a function, or something of the library's.
    pub(in crate::front::c) fn cpp_name(&self, name: &str, at: &crate::error::Location) -> Option<Expr> {
        let is_local = self
            .scopes
            .iter()
            .skip(1)
            .any(|scope| matches!(scope.get(name), Some(Entity::Variable(_) | Entity::Constant(_))));
        let function = self.cpp.overloads.get(&(None, name.to_owned())).and_then(|overloads| overloads.first());
        let function = function.map(|first| {
            Expr::new(ExprKind::Function(first.linked.clone()), Type::Function(first.result.clone().into()), at)
        });
        let stream = matches!(name, "cout" | "cerr" | "clog" | "cin" | "endl" | "flush" | "fixed" | "scientific")
            .then(|| Expr::unknown(Type::Foreign, at));
        (self.is_cpp() && !is_local).then_some(())?;
        self.own_field(name)
            .map(|field| Expr { at: at.clone(), ..field })
            .or(function.or(stream).filter(|_| self.look_up(name).is_none()))
    }
}
