//! Converts the specification part of a module, procedure or block.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::designator::{Bounds, bounds_of, element_count, split_range};
use super::procedure::{Dummy, Passing};
use super::{Converter, Entity, Object, Shape, Syntax};
use crate::error::{Location, Result};
use crate::ir::{BinaryOp, Expr, ExprKind, Field, Record, RecordId, Sign, StmtKind, Storage, Type, Variable};

/// What the heading and body of a procedure say about its names.
#[derive(Default)]
pub(super) struct Interface<'s> {
    pub dummies: Vec<String>,
    pub written: HashSet<String>,
    /// A function's result, with its type if the heading gives it.
    pub result: Option<(String, Option<Syntax<'s>>)>,
}

/// All that the specification part says of one name.
#[derive(Clone)]
struct Described<'s> {
    syntax: Syntax<'s>,
    ty: Option<Syntax<'s>>,
    dimensions: Vec<Syntax<'s>>,
    attributes: HashSet<String>,
    initial: Option<Syntax<'s>>,
    /// What a `data` statement gives it.
    data: Option<Vec<Syntax<'s>>>,
    /// The common block and the position in it.
    common: Option<String>,
}

type Names<'s> = IndexMap<String, Described<'s>>;

impl<'s> Described<'s> {
    fn new(syntax: Syntax<'s>) -> Self {
        let (ty, dimensions, attributes, initial, data, common) = Default::default();
        Self { syntax, ty, dimensions, attributes, initial, data, common }
    }

    fn has(&self, attribute: &str) -> bool {
        self.attributes.contains(attribute)
    }

    fn is_dynamic(&self) -> bool {
        self.has("allocatable") || self.has("pointer")
    }
}

/// The entry of the name in `declarator`, with the declarator's bounds and initial value.
fn describe<'n, 's>(names: &'n mut Names<'s>, declarator: Syntax<'s>) -> &'n mut Described<'s> {
    let entry = names.entry(declarator.keyword()).or_insert(Described::new(declarator));
    if let Some(size) = declarator.field("left").unwrap_or(declarator).find("size") {
        entry.dimensions = size.children();
    }
    entry.initial = declarator.field("right").ok().filter(|_| declarator.kind() == "init_declarator").or(entry.initial);
    entry
}

fn describe_all<'s>(names: &mut Names<'s>, statement: Syntax<'s>) {
    for declarator in statement.fields("declarator") {
        let entry = describe(names, declarator);
        entry.ty = statement.field("type").ok().or(entry.ty);
        for attribute in statement.all("type_qualifier") {
            entry.attributes.insert(attribute.name().replace(' ', ""));
            if let Some(list) = attribute.find("argument_list").filter(|_| entry.dimensions.is_empty()) {
                entry.dimensions = list.children();
            }
        }
    }
}

impl Converter<'_> {
    /// Declares the names of `unit` in the current scope, and gives its dummies.
    pub(super) fn declarations(&mut self, unit: Syntax, interface: &Interface) -> Result<Vec<Dummy>> {
        let mut names = Names::new();
        for statement in unit.children() {
            self.specification(statement, &mut names)?;
        }
        for name in interface.dummies.iter().chain(interface.result.iter().map(|(name, _)| name)) {
            let ty = interface.result.as_ref().filter(|(result, _)| result == name).and_then(|(_, ty)| *ty);
            let entry = names.entry(name.clone()).or_insert(Described::new(unit));
            entry.ty = entry.ty.or(ty);
        }
        // The bounds of arrays use scalars, which may be declared after them.
        names.sort_by(|_, a, _, b| (!a.dimensions.is_empty()).cmp(&!b.dimensions.is_empty()));
        let mut dummies = Vec::new();
        for (name, described) in &names {
            let is_result = interface.result.as_ref().is_some_and(|(result, _)| result == name);
            if interface.dummies.contains(name) {
                dummies.push(self.dummy(name, described, interface.written.contains(name))?);
            } else if is_result || !(described.has("external") || described.has("intrinsic")) {
                self.variable(name, described, unit.kind() == "module")?;
            }
        }
        dummies.sort_by_key(|dummy| interface.dummies.iter().position(|name| *name == dummy.name));
        self.namelists(unit)?;
        self.declarative_directives(unit)?;
        Ok(dummies)
    }

    fn specification<'s>(&mut self, statement: Syntax<'s>, names: &mut Names<'s>) -> Result<()> {
        match statement.kind() {
            "use_statement" => self.use_module(statement)?,
            "include_statement" => self.scopes[self.scope].has_foreign_names = true,
            "implicit_statement" => self.implicit_rules(statement)?,
            "derived_type_definition" => self.derived_type(statement)?,
            "variable_declaration" | "variable_modification" => describe_all(names, statement),
            "parameter_statement" => {
                for assignment in statement.children() {
                    let entry = describe(names, assignment.child(0)?);
                    entry.initial = Some(assignment.child(1)?);
                    entry.attributes.insert("parameter".to_owned());
                }
            }
            "common_statement" => {
                for group in statement.all("variable_group").into_iter().chain([statement]) {
                    let block = group.find("name").map(Syntax::name).unwrap_or_default();
                    let members = group
                        .children()
                        .into_iter()
                        .filter(|member| matches!(member.kind(), "identifier" | "sized_declarator"));
                    let known = self.scopes[self.scope].commons.entry(format!("/{block}/")).or_default();
                    for member in members {
                        describe(names, member).common = Some(format!("/{block}/{}", known.len()));
                        known.push(member.keyword());
                    }
                }
            }
            "data_statement" => {
                let is_array = |name: &str| names.get(name).is_some_and(|known| !known.dimensions.is_empty());
                for (name, values) in super::data::initialised(statement, &is_array) {
                    describe(names, name).data = Some(values);
                }
            }
            "enum" => {
                let mut next = Expr::integer(0, &statement.at());
                for item in statement.all("enumerator_statement").into_iter().flat_map(Syntax::children) {
                    let value = item.field("right").map_or(Ok(next), |value| self.scalar(value))?;
                    next = value.clone().binary(BinaryOp::Add, Expr::integer(1, &item.at()));
                    self.define(&item.keyword(), Entity::Constant(value));
                }
            }
            "equivalence_statement" => self.warn(statement, "names that are equivalent are taken as separate storage"),
            "interface" => {
                if let Some(name) = statement.find("interface_statement").and_then(|heading| heading.find("name")) {
                    let specific =
                        statement.all("procedure_statement").into_iter().flat_map(|list| list.fields("declarator"));
                    self.define(&name.name(), Entity::Generic(specific.map(Syntax::name).collect(), self.scope));
                }
            }
            _ => {}
        }
        // Types and other constants may use a constant at once.
        while let Some(position) =
            names.values().position(|described| described.has("parameter") && described.dimensions.is_empty())
        {
            if let Some((name, described)) = names.shift_remove_index(position) {
                self.named_constant(&name, &described)?;
            }
        }
        Ok(())
    }

    fn warn(&mut self, syntax: Syntax, text: &str) {
        self.scopes[self.scope].prologue.push(syntax.caveat(text));
    }

    fn implicit_rules(&mut self, statement: Syntax) -> Result<()> {
        let mut ty = Type::FLOAT;
        for part in statement.children() {
            let letters: Vec<char> = part.name().chars().filter(char::is_ascii_alphabetic).collect();
            match (part.kind(), letters.first(), letters.last()) {
                ("implicit_range", Some(first), Some(last)) => {
                    self.scopes[self.scope].implicit.extend((*first..=*last).map(|letter| (letter, ty.clone())))
                }
                ("intrinsic_type" | "derived_type", ..) => ty = self.type_of(part)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn implicit_type(&self, name: &str) -> Type {
        let letter = name.chars().next().unwrap_or('x');
        let stated = self.visible().find_map(|scope| scope.implicit.get(&letter)).cloned();
        stated.unwrap_or(if ('i'..='n').contains(&letter) { Type::INT } else { Type::FLOAT })
    }

    /// The bytes that a kind stands for.
    pub(super) fn kind_value(&mut self, kind: Syntax) -> Result<Option<u8>> {
        let value = self.scalar(kind.field("value").unwrap_or(kind))?;
        Ok(self.constant(&value).and_then(|bytes| u8::try_from(bytes).ok()).filter(|bytes| *bytes > 0))
    }

    fn type_of(&mut self, syntax: Syntax) -> Result<Type> {
        let word = syntax.keyword();
        if syntax.kind() != "intrinsic_type" || word == "character" {
            let record = syntax.field("name").ok().and_then(|name| self.look_up(&name.name()));
            return Ok(if let Some(Entity::Type(id)) = record { Type::Record(id) } else { Type::Foreign });
        }
        let kind = syntax.find("kind");
        let after_star = kind.and_then(|kind| kind.name().strip_prefix('*')?.trim().parse::<u8>().ok());
        let bytes = match (after_star, kind.and_then(|kind| kind.child(0).ok())) {
            (Some(total), _) => Some(if word == "complex" { total / 2 } else { total }),
            (None, Some(kind)) => self.kind_value(kind)?,
            _ => None,
        };
        if kind.is_some() && bytes.is_none() && !["integer", "logical"].contains(&word.as_str()) {
            self.warn(syntax, "this kind is not known from the files given, so it is taken as the default one");
        }
        let bytes = bytes.filter(|bytes| *bytes > 0).unwrap_or(if word.starts_with("double") { 8 } else { 4 });
        Ok(match word.as_str() {
            "integer" => Type::Integer(bytes, Sign::Signed),
            "logical" => Type::Integer(bytes, Sign::Boolean),
            _ if syntax.name().split('(').next().is_some_and(|words| words.contains("complex")) => Type::Complex(bytes),
            _ => Type::Real(bytes),
        })
    }

    fn element_type(&mut self, name: &str, described: &Described) -> Result<Type> {
        described.ty.map_or(Ok(self.implicit_type(name)), |ty| self.type_of(ty))
    }

    fn named_constant(&mut self, name: &str, described: &Described) -> Result<()> {
        let (ty, at) = (self.element_type(name, described)?, described.syntax.at());
        let mut value = self.scalar(described.initial.ok_or_else(|| described.syntax.unsupported())?)?.converted(&ty);
        let is_size =
            |number: &i64| ty.sign() == Some(Sign::Signed) && (*number > 1 || self.options.symbolic.contains(name));
        if let Some(number) = value.constant(&|_| None).filter(is_size) {
            value = self.linker.size(name, Some(number), &at);
            if let ExprKind::Size(size) = &value.kind {
                self.linker.program.sizes[size].initialisers.extend(described.initial.map(Syntax::span));
            }
        }
        self.define(name, Entity::Constant(value));
        Ok(())
    }

    /// The bounds in a declarator or an `allocate`.
    pub(super) fn bounds(&mut self, dimensions: &[Syntax]) -> Result<Bounds> {
        let mut bounds = Vec::new();
        for dimension in dimensions {
            let [lower, upper, _] = if dimension.kind() == "extent_specifier" {
                split_range(*dimension)
            } else {
                [None, Some(*dimension), None]
            };
            let upper = upper.filter(|upper| !upper.kind().starts_with("assumed"));
            bounds.push((
                lower.map_or(Ok(Expr::integer(1, &dimension.at())), |lower| self.scalar(lower))?,
                upper.map(|upper| self.scalar(upper)).transpose()?,
            ));
        }
        Ok(bounds)
    }

    /// The type that stores what is described, and its shape.
    fn storage_type(&mut self, name: &str, described: &Described) -> Result<(Type, Shape)> {
        let (element, rank) = (self.element_type(name, described)?, described.dimensions.len());
        if described.is_dynamic() {
            let data = Field { name: name.to_owned(), ty: element.pointer(), is_restrict: !described.has("pointer") };
            let bounds = (1..=rank).flat_map(|axis| {
                ["lower", "upper"].map(|end| Field {
                    name: format!("{name}_{end}{axis}"),
                    ty: Type::LONG,
                    is_restrict: false,
                })
            });
            self.linker
                .program
                .records
                .push(Record { fields: [data].into_iter().chain(bounds).collect(), ..Record::default() });
            return Ok((Type::Record(RecordId(self.linker.program.records.len() - 1)), Shape::Described(rank)));
        }
        let bounds = self.bounds(&described.dimensions)?;
        let ty = if rank == 0 { element } else { Type::Array(element.into(), element_count(&bounds).map(Into::into)) };
        Ok((ty, Shape::Explicit(bounds)))
    }

    fn variable(&mut self, name: &str, described: &Described, is_in_module: bool) -> Result<()> {
        let ((ty, shape), syntax) = (self.storage_type(name, described)?, described.syntax);
        let shared = described.common.as_ref().and_then(|key| self.linker.globals.get(key)).copied();
        let mut given = described.data.as_ref().map(|values| self.data_value(values, &ty, syntax)).transpose()?;
        if let Some(id) =
            shared.filter(|id| self.linker.program.variable(*id).ty.target().is_some() == ty.target().is_some())
        {
            let start = given.map(|value| syntax.statement(StmtKind::Declare(id, Some((value, syntax.span())))));
            self.linker.program.startup.extend(start);
            self.define(
                name,
                Entity::Object(Object { place: Expr::new(ExprKind::Variable(id), ty, &syntax.at()), shape }),
            );
            return Ok(());
        } else if shared.is_some() {
            self.warn(syntax, "this common block is laid out otherwise elsewhere, so its values are not followed");
            given = given.or(Some(Expr::unknown(ty.clone(), &syntax.at())));
        }
        let is_static = is_in_module
            || described.has("save")
            || described.initial.is_some()
            || given.is_some()
            || described.common.is_some();
        let variable =
            Variable::new(name, ty.clone(), if is_static { Storage::Static } else { Storage::Local }, &syntax.at());
        let (id, place) = self.add_variable(Variable { is_constant: described.has("parameter"), ..variable });
        self.linker.globals.extend(described.common.clone().map(|key| (key, id)));
        let initial = match described.initial {
            Some(initial) => self.initial_value(initial, &ty)?.map(|value| (value, initial.span())),
            None if given.is_some() => given.map(|value| (value, syntax.span())),
            None if described.is_dynamic() && !is_static => {
                let nothing = ExprKind::Aggregate(vec![(0, Expr::integer(0, &syntax.at()))]);
                Some((Expr::new(nothing, ty, &syntax.at()), syntax.span()))
            }
            None => self.default_value(&ty).map(|value| (value, syntax.span())),
        };
        let declaration = syntax.statement(StmtKind::Declare(id, initial));
        if is_static { &mut self.linker.program.startup } else { &mut self.scopes[self.scope].prologue }
            .push(declaration);
        self.define(name, Entity::Object(Object { place, shape }));
        Ok(())
    }

    fn initial_value(&mut self, initial: Syntax, ty: &Type) -> Result<Option<Expr>> {
        if ty.target().is_none() {
            return Ok(Some(self.scalar(initial)?.converted(ty)));
        } else if initial.kind() != "array_literal" || initial.find("implied_do_loop_expression").is_some() {
            return Ok(None);
        }
        let items = initial.children().into_iter().filter(|item| !item.kind().ends_with("_type"));
        let parts = items.map(|item| self.scalar(item)).collect::<Result<Vec<_>>>()?;
        Ok(Some(Expr::new(ExprKind::Aggregate(parts.into_iter().enumerate().collect()), ty.clone(), &initial.at())))
    }

    fn default_value(&self, ty: &Type) -> Option<Expr> {
        let Type::Record(id) = ty else { return None };
        self.defaults.get(id).cloned()
    }

    fn derived_type(&mut self, definition: Syntax) -> Result<()> {
        let heading = definition.child(0)?;
        let id = RecordId(self.linker.program.records.len());
        self.linker.program.records.push(Record::default());
        let (mut fields, mut defaults, mut names) = (Vec::new(), Vec::new(), Names::new());
        let base = heading.find("base_type_specifier").and_then(|base| self.look_up(&base.child(0).ok()?.name()));
        if let Some(Entity::Type(base)) = base {
            fields = self.linker.program.records[base.0].fields.clone();
            let inherited: Vec<_> = (0..fields.len())
                .filter_map(|position| Some(((id, position), self.components.get(&(base, position))?.clone())))
                .collect();
            self.components.extend(inherited);
        }
        self.define(&heading.find("type_name").map(Syntax::name).unwrap_or_default(), Entity::Type(id));
        definition
            .all("variable_declaration")
            .into_iter()
            .for_each(|declaration| describe_all(&mut names, declaration));
        for (name, described) in &names {
            let (ty, shape) = self.storage_type(name, described)?;
            if matches!(ty.element(), Type::Record(inner) if *inner == id) {
                return Err(described.syntax.unsupported());
            }
            let initial = described.initial.map(|initial| self.initial_value(initial, &ty)).transpose()?.flatten();
            defaults.extend(initial.or_else(|| self.default_value(&ty)).map(|value| (fields.len(), value)));
            self.components.insert((id, fields.len()), shape);
            fields.push(Field { name: name.clone(), ty, is_restrict: false });
        }
        self.linker.program.records[id.0].fields = fields;
        self.defaults.extend(
            (!defaults.is_empty())
                .then(|| (id, Expr::new(ExprKind::Aggregate(defaults), Type::Record(id), &definition.at()))),
        );
        Ok(())
    }

    fn parameter(&mut self, name: &str, ty: Type, at: &Location) -> (crate::ir::VarId, Expr) {
        self.add_variable(Variable { is_restrict: true, ..Variable::new(name, ty, Storage::Parameter, at) })
    }

    fn dummy(&mut self, name: &str, described: &Described, is_written: bool) -> Result<Dummy> {
        let ((stored, mut shape), at) = (self.storage_type(name, described)?, described.syntax.at());
        let (rank, is_input) = (described.dimensions.len(), described.has("intent(in)"));
        let passing = match &stored {
            _ if described.is_dynamic() => Passing::Descriptor,
            Type::Array(..) if described.dimensions.iter().all(|dimension| dimension.name().ends_with(':')) => {
                Passing::ElementsAndExtents
            }
            Type::Array(..) => Passing::Elements,
            Type::Record(_) => Passing::Address,
            _ if is_input
                || described.has("value")
                || !(is_written || described.attributes.iter().any(|word| word.starts_with("intent"))) =>
            {
                Passing::Value
            }
            _ => Passing::Address,
        };
        let ty = if passing == Passing::Value { stored.clone() } else { stored.element().clone().pointer() };
        let (id, variable) = self.parameter(name, ty, &at);
        let mut parameters = vec![id];
        if let (Passing::ElementsAndExtents, Shape::Explicit(bounds)) = (passing, &mut shape) {
            for (axis, (lower, upper)) in (1..).zip(bounds) {
                let (id, extent) = self.parameter(&format!("{name}_size{axis}"), Type::LONG, &at);
                *upper =
                    Some(extent.binary(BinaryOp::Add, lower.clone()).binary(BinaryOp::Subtract, Expr::integer(1, &at)));
                parameters.push(id);
            }
        }
        let is_optional = described.has("optional");
        if is_optional {
            let (id, flag) = self.parameter(&format!("{name}_present"), Type::INT, &at);
            self.define(&format!("present({name})"), Entity::Constant(flag));
            parameters.push(id);
        }
        let object = Object {
            place: if matches!(passing, Passing::Address | Passing::Descriptor) { variable.deref() } else { variable },
            shape,
        };
        let declared = &mut self.linker.program.variables[id.0];
        declared.is_constant = is_input;
        if matches!(passing, Passing::Elements | Passing::ElementsAndExtents) {
            declared.declared_length = element_count(&bounds_of(&self.linker.program.records, &object).1);
        }
        self.define(name, Entity::Object(object));
        Ok(Dummy {
            name: name.to_owned(),
            passing,
            ty: self.element_type(name, described)?,
            rank,
            is_optional,
            parameters,
        })
    }
}
