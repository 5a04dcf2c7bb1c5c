//! Declares modules and procedures, then converts their bodies.

use std::collections::{HashMap, HashSet};

use super::{Converter, Entity, Syntax};
use crate::error::{Error, Result};
use crate::ir::{Expr, Function, StmtKind, Type, VarId};

const PROCEDURES: [&str; 3] = ["subroutine", "function", "program"];

/// How a dummy takes its argument.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    Value,
    Address,
    /// The address of the first element.
    Elements,
    /// That, and then the extent of each dimension.
    ElementsAndExtents,
    /// The address of a pointer's or allocatable's record.
    Descriptor,
}

#[derive(Clone)]
pub(super) struct Dummy {
    pub name: String,
    pub passing: Passing,
    pub ty: Type,
    pub rank: usize,
    /// An optional dummy is followed by whether it is present.
    pub is_optional: bool,
    pub parameters: Vec<VarId>,
}

#[derive(Clone)]
pub(super) struct Procedure<'a> {
    pub name: String,
    pub linked: String,
    pub dummies: Vec<Dummy>,
    /// The variable that holds a function's result.
    pub result: Option<Expr>,
    syntax: Syntax<'a>,
    scope: usize,
    /// Why its declarations could not be read.
    fault: Option<Error>,
}

fn heading(unit: Syntax) -> Option<Syntax> {
    unit.find(&format!("{}_statement", unit.kind()))
}

fn unit_name(unit: Syntax) -> String {
    heading(unit).and_then(|heading| heading.find("name")).map_or_else(|| "main".to_owned(), Syntax::name)
}

/// The names that `unit` may write: those assigned, read into, or passed on to a subroutine.
fn written_names(unit: Syntax) -> HashSet<String> {
    let (mut names, mut open) = (HashSet::new(), vec![unit]);
    while let Some(syntax) = open.pop() {
        let children = syntax.children();
        match syntax.kind() {
            "assignment_statement" | "loop_control_expression" => {
                names.extend(children.first().map(|target| target.keyword()))
            }
            "input_item_list" => names.extend(children.iter().map(|item| item.name())),
            "subroutine_call" => {
                let arguments = syntax.find("argument_list").map(Syntax::children).unwrap_or_default();
                names.extend(arguments.iter().map(|argument| argument.field("value").unwrap_or(*argument).name()));
            }
            _ => {}
        }
        open.extend(children);
    }
    names
}

/// Whether `module` is private unless it says otherwise, and the names that it calls public (true) or private.
fn access(module: Syntax) -> (bool, HashMap<String, bool>) {
    let (mut is_private, mut stated) = (false, HashMap::new());
    for statement in module.children() {
        let (marks, names) = match statement.kind() {
            "public_statement" | "private_statement" => (vec![statement], statement.children()),
            "variable_declaration" => (statement.all("type_qualifier"), statement.fields("declarator")),
            "derived_type_definition" => {
                let heading = statement.child(0).unwrap_or(statement);
                (heading.children(), heading.all("type_name"))
            }
            _ => continue,
        };
        is_private |= statement.kind() == "private_statement" && names.is_empty();
        for word in marks.into_iter().map(Syntax::keyword).filter(|word| word == "public" || word == "private") {
            stated.extend(names.iter().map(|name| (name.keyword(), word == "public")));
        }
    }
    (is_private, stated)
}

impl<'a> Converter<'a> {
    pub(super) fn program_units(&mut self, units: &[Syntax<'a>]) -> Result<()> {
        let modules: Vec<_> =
            units.iter().filter(|unit| unit.kind() == "module").map(|unit| (unit_name(*unit), *unit)).collect();
        self.waiting_modules.extend(modules.iter().cloned());
        for (name, _) in &modules {
            self.module(name)?;
        }
        for unit in units.iter().filter(|unit| unit.kind() == "block_data") {
            let scope = self.new_scope(0);
            self.within(scope, |this| this.declarations(*unit, &Default::default()))?;
        }
        self.declare_procedures(units)?;
        for position in 0..self.procedures.len() {
            self.define_body(position)?;
        }
        Ok(())
    }

    /// The scope of the module `name`, if it is among the files.
    pub(super) fn module(&mut self, name: &str) -> Result<Option<usize>> {
        if let Some(unit) = self.waiting_modules.remove(name) {
            let scope = self.new_scope(0);
            self.modules.insert(name.to_owned(), scope);
            self.within(scope, |this| {
                this.declarations(unit, &Default::default())?;
                let prologue = std::mem::take(&mut this.scopes[scope].prologue);
                this.linker.program.startup.extend(prologue);
                this.declare_procedures(&unit.find("internal_procedures").map(Syntax::children).unwrap_or_default())
            })?;
            let (is_private, stated) = access(unit);
            let own = &mut self.scopes[scope];
            own.private = own
                .names
                .keys()
                .filter(|name| stated.get(*name).map_or(is_private, |is_public| !is_public))
                .cloned()
                .collect();
        }
        Ok(self.modules.get(name).copied())
    }

    pub(super) fn use_module(&mut self, statement: Syntax) -> Result<()> {
        let module = statement.find("module_name").map(Syntax::name).unwrap_or_default();
        let Some(used) = self.module(&module)? else {
            self.scopes[self.scope].has_foreign_names = true;
            for alias in statement.find("included_items").unwrap_or(statement).all("use_alias") {
                if let Some(bytes) = super::expression::standard_kind(&alias.child(1)?.name()) {
                    self.define(&alias.child(0)?.name(), Entity::Constant(Expr::integer(bytes, &alias.at())));
                }
            }
            return Ok(());
        };
        self.scopes[self.scope].has_foreign_names |= self.scopes[used].has_foreign_names;
        let (offered, only) = (self.scopes[used].names.clone(), statement.find("included_items"));
        if only.is_none() {
            let renamed = statement.all("use_alias").into_iter().filter_map(|alias| Some(alias.child(1).ok()?.name()));
            let hidden: HashSet<String> = renamed.chain(self.scopes[used].private.iter().cloned()).collect();
            self.scopes[self.scope]
                .names
                .extend(offered.clone().into_iter().filter(|(name, _)| !hidden.contains(name)));
        }
        for item in only.unwrap_or(statement).children().into_iter().filter(|item| item.kind() != "module_name") {
            let (local, remote) =
                if item.kind() == "use_alias" { (item.child(0)?, item.child(1)?) } else { (item, item) };
            if let Some(entity) = offered.get(&remote.name()) {
                self.define(&local.name(), entity.clone());
            }
        }
        Ok(())
    }

    fn declare_procedures(&mut self, units: &[Syntax<'a>]) -> Result<()> {
        for unit in units.iter().copied().filter(|unit| PROCEDURES.contains(&unit.kind())) {
            let name = if unit.kind() == "program" { "main".to_owned() } else { unit_name(unit) };
            let linked = if self.scope == 0 { name.clone() } else { format!("{name}@{}", self.scope) };
            let (scope, position) = (self.new_scope(self.scope), self.procedures.len());
            self.define(&name, Entity::Procedures(vec![position]));
            self.procedures.push(Procedure {
                name,
                linked,
                dummies: Vec::new(),
                result: None,
                syntax: unit,
                scope,
                fault: None,
            });
            self.within(scope, |this| {
                this.procedures[position].fault = this.signature(unit, position).err();
                this.declare_procedures(&unit.find("internal_procedures").map(Syntax::children).unwrap_or_default())
            })?;
        }
        Ok(())
    }

    fn signature(&mut self, unit: Syntax, position: usize) -> Result<()> {
        let heading = heading(unit);
        let dummies = heading.and_then(|heading| heading.find("parameters")).map(Syntax::children).unwrap_or_default();
        let result = heading.filter(|_| unit.kind() == "function").map(|heading| {
            (
                heading
                    .find("function_result")
                    .and_then(|result| result.find("identifier"))
                    .map_or(unit_name(unit), Syntax::name),
                heading.field("type").ok(),
            )
        });
        let interface = super::declaration::Interface {
            dummies: dummies.iter().map(|dummy| dummy.name()).collect(),
            written: written_names(unit),
            result,
        };
        self.procedures[position].dummies = self.declarations(unit, &interface)?;
        if let Some(Entity::Object(object)) = interface.result.and_then(|(name, _)| self.look_up(&name)) {
            self.procedures[position].result = Some(object.place);
        }
        Ok(())
    }

    fn define_body(&mut self, position: usize) -> Result<()> {
        let Procedure { name, linked, dummies, result, syntax, scope, fault } = self.procedures[position].clone();
        (self.result, self.counters) = (result.clone(), Vec::new());
        let body = self.within(scope, |this| {
            fault.map_or(Ok(()), Err)?;
            let executed = this.statements(&syntax.children())?;
            let ending = syntax.statement(StmtKind::Return(result.clone()));
            let prologue = std::mem::take(&mut this.scopes[scope].prologue);
            Ok(syntax.statement(StmtKind::Block(prologue.into_iter().chain(executed).chain([ending]).collect())))
        });
        let holder = self.scopes[scope].parent.filter(|holder| *holder != 0);
        let module = self.modules.iter().find(|(_, scope)| Some(**scope) == holder).map(|(name, _)| name.as_str());
        // Without an interface, a dummy that has the attribute `value` cannot be passed.
        if module.is_some() || (holder.is_none() && !syntax.text().to_lowercase().replace(' ', "").contains(",value")) {
            let adapter = super::adapter::write(&self.procedures[position], module);
            self.linker.program.adapters.extend(adapter.map(|adapter| (syntax.span(), adapter)));
        }
        let parameters = dummies.into_iter().flat_map(|dummy| dummy.parameters).collect();
        let result = result.map_or(Type::Void, |result| result.ty.decayed());
        let function = Function { name: name.clone(), parameters, result, body, span: syntax.span(), at: syntax.at() };
        match self.linker.program.functions.insert(linked, function) {
            Some(earlier) => Err(Error::new(format!("`{name}` is also defined at {}", earlier.at))
                .at(&syntax.at())
                .help("give the files of one program")),
            None => Ok(()),
        }
    }
}
