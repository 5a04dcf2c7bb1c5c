//! Prints the IR as C, OpenCL C or CUDA: the state of one function, its names and its types.
//!
//! Arrays are flat. A name that a function uses and does not declare becomes one of its inputs when first printed.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::dialect::{Dialect, is_reserved};
use crate::error::{Error, Location, Result};
use crate::ir::{BinaryOp, Expr, ExprKind, Program, RecordId, Type, VarId};
use crate::translate::uses::{Key, key_of};

/// Something that a function takes from outside.
#[derive(Clone)]
pub(super) struct Input {
    pub expr: Expr,
    pub name: String,
}

/// A function that kernels call.
pub(super) struct Routine {
    pub name: String,
    /// The globals that it takes after its own parameters.
    pub inputs: Vec<Input>,
    pub text: String,
}

/// What the functions of one generated file share.
pub(super) struct File<'a> {
    pub program: &'a Program,
    /// `None` for the host.
    pub dialect: Option<Dialect>,
    pub records: IndexMap<RecordId, String>,
    /// By function, and by whether each argument points into the device's memory. `None` while it is being printed.
    pub routines: IndexMap<(String, Vec<bool>), Option<Routine>>,
    pub sizes: BTreeSet<String>,
}

/// One function that is being printed.
pub(super) struct Printer<'f, 'a> {
    pub file: &'f mut File<'a>,
    pub program: &'a Program,
    pub text: String,
    pub depth: usize,
    names: HashMap<Key, String>,
    pub inputs: IndexMap<Key, Input>,
    /// The variables that it declares itself, and the pointers among them that lead into the device's memory.
    pub own: HashSet<VarId>,
    pub far_pointers: HashSet<VarId>,
    /// Scalar inputs that all threads share, in the device's memory.
    pub cells: HashSet<Key>,
    /// Arrays that every update of must be atomic.
    pub gathered: HashSet<VarId>,
    /// The place that is being updated atomically, which is printed as `now`.
    pub updated: Option<String>,
}

pub(super) fn refusal(what: &str, at: &Location) -> Error {
    Error::new(format!("cannot translate {what}")).at(at).help("rewrite it, or take the directive off its region")
}

/// `items` between `opening` and `closing`, wrapped where a line at this depth grows too long.
pub(super) fn listed(opening: &str, items: &[String], closing: &str, depth: usize) -> String {
    const WIDTH: usize = 110;
    let (mut text, mut column) = (opening.to_owned(), 4 * depth + opening.len());
    for (place, item) in items.iter().enumerate() {
        if place > 0 && column + item.len() > WIDTH {
            column = 4 * (depth + 2);
            text += &format!(",\n{}", " ".repeat(column));
        } else if place > 0 {
            text += ", ";
        }
        text += item;
        column += item.len() + 2;
    }
    text + closing
}

/// How many numbers or records a value of type `ty` holds, if it is an array.
pub(super) fn element_count(ty: &Type, at: &Location) -> Result<Option<Expr>> {
    let Type::Array(inner, length) = ty else { return Ok(None) };
    let length = length.as_deref().ok_or_else(|| refusal("an array whose rows have no declared length", at))?.clone();
    Ok(Some(element_count(inner, at)?.map_or(length.clone(), |row| length.binary(BinaryOp::Multiply, row))))
}

impl<'a> File<'a> {
    pub fn new(program: &'a Program, dialect: Option<Dialect>) -> Self {
        Self { program, dialect, records: IndexMap::new(), routines: IndexMap::new(), sizes: BTreeSet::new() }
    }

    /// What its functions need before them. `size` gives the value of a size macro.
    pub fn definitions(&self, size: &dyn Fn(&str) -> Result<i64>) -> Result<String> {
        let constant = |name: &String| {
            let (value, name) = (size(name)?, size_name(name));
            Ok(match value {
                value if i32::try_from(value).is_ok() => format!("enum {{ {name} = {value} }};\n"),
                value => format!("#define {name} {value}L\n"),
            })
        };
        let routines = self.routines.values().flatten().map(|routine| &routine.text);
        Ok(self.sizes.iter().map(constant).collect::<Result<String>>()?
            + &self.records.values().chain(routines).cloned().collect::<String>())
    }
}

impl<'f, 'a> Printer<'f, 'a> {
    pub fn new(file: &'f mut File<'a>) -> Self {
        let (text, names, inputs, own, far_pointers, cells, gathered) = Default::default();
        Self {
            program: file.program,
            file,
            text,
            depth: 1,
            names,
            inputs,
            own,
            far_pointers,
            cells,
            gathered,
            updated: None,
        }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.depth -= usize::from(text.starts_with('}'));
        self.text += &format!("{}{text}\n", "    ".repeat(self.depth));
        self.depth += usize::from(text.ends_with('{'));
    }

    /// The same, unless it is the last line already.
    pub fn line_once(&mut self, text: &str) {
        if self.text.lines().next_back().is_none_or(|last| last.trim_start() != text) {
            self.line(text);
        }
    }

    /// The qualifier of what lies in the device's memory.
    pub fn global(&self) -> &'static str {
        self.file.dialect.map_or("", |dialect| dialect.spelling().global)
    }

    fn name(&mut self, key: &Key) -> String {
        if !self.names.contains_key(key) {
            let words = key
                .1
                .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
                .filter(|word| !word.is_empty());
            let stem = words.collect::<Vec<_>>().join("_");
            let is_free = |name: &String| {
                !self.names.values().any(|other| other == name)
                    && !self.program.sizes.contains_key(name)
                    && !is_reserved(name)
            };
            let name = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}{number}"))).find(is_free);
            self.names.insert(key.clone(), name.unwrap_or(stem));
        }
        self.names[key].clone()
    }

    pub fn variable_name(&mut self, id: VarId) -> String {
        self.name(&(id, self.program.variable(id).name.clone()))
    }

    /// The text of a variable, or of a chain of fields that comes from outside.
    pub fn leaf(&mut self, expr: &Expr) -> Option<String> {
        let key = key_of(self.program, expr)?;
        let is_variable = matches!(expr.kind, ExprKind::Variable(_));
        if self.own.contains(&key.0) || (!is_variable && matches!(expr.ty, Type::Record(_))) {
            return is_variable.then(|| self.name(&key));
        }
        let (name, is_cell) = (self.name(&key), self.cells.contains(&key));
        self.inputs.entry(key).or_insert_with(|| Input { expr: expr.clone(), name: name.clone() });
        Some(if is_cell { format!("(*{name})") } else { name })
    }

    /// Whether a place lies in the device's memory, or a pointer leads there.
    pub fn is_far(&self, expr: &Expr) -> bool {
        let outer = key_of(self.program, expr).filter(|key| !self.own.contains(&key.0));
        match (&expr.kind, outer) {
            (_, Some(key)) => expr.ty.target().is_some() || self.cells.contains(&key),
            (ExprKind::Variable(id), _) => self.far_pointers.contains(id),
            (ExprKind::Select(_, first, _) | ExprKind::Assign { value: first, .. }, _) => self.is_far(first),
            (ExprKind::Binary(_, left, right), _) => {
                self.is_far(if right.ty.target().is_some() { right } else { left })
            }
            _ => expr.operands().first().is_some_and(|inner| self.is_far(inner)),
        }
    }

    /// The name of a number's or a record's type.
    pub fn type_name(&mut self, ty: &Type, at: &Location) -> Result<String> {
        match ty {
            Type::Void => Ok("void".to_owned()),
            Type::Record(id) => self.record(*id, at).map(|()| format!("record{}", id.0)),
            Type::Integer(..=8, _) | Type::Real(4 | 8) => Ok(ty.in_c().unwrap_or_default().to_owned()),
            Type::Complex(_) => Err(refusal("complex numbers", at)),
            Type::Pointer(_) => Err(refusal("an array of pointers", at)),
            _ => Err(refusal("a value of this type", at)),
        }
    }

    fn record(&mut self, id: RecordId, at: &Location) -> Result<()> {
        let record = &self.program.records[id.0];
        if record.packing.is_some() || record.alignment.is_some() || record.caveat.is_some() {
            return Err(refusal("a structure with a layout of its own", at));
        } else if !self.file.records.contains_key(&id) {
            let mut members = String::new();
            for (position, field) in record.fields.iter().enumerate() {
                // A pointer only keeps its place.
                let ty = if matches!(field.ty.element(), Type::Pointer(_) | Type::Foreign) {
                    &Type::LONG
                } else {
                    field.ty.element()
                };
                let length = element_count(&field.ty, at)?.map(|count| self.expression(&count)).transpose()?;
                let bounds = length.map(|length| format!("[{length}]")).unwrap_or_default();
                members +=
                    &format!("    {} {}{bounds};\n", self.type_name(ty, at)?, field_name(self.program, id, position));
            }
            let kind = if record.is_union { "union" } else { "struct" };
            self.file.records.insert(id, format!("\ntypedef {kind} {{\n{members}}} record{};\n", id.0));
        }
        Ok(())
    }

    /// The declaration of `name`. An array that is passed is a pointer to its elements.
    pub fn declaration(&mut self, name: &str, ty: &Type, is_far: bool, at: &Location) -> Result<String> {
        match ty {
            Type::Pointer(target) => Ok(format!(
                "{}{} *{name}",
                if is_far { self.global() } else { "" },
                self.type_name(target.element(), at)?
            )),
            Type::Array(..) => {
                let count = element_count(ty, at)?
                    .filter(Expr::is_literal)
                    .ok_or_else(|| refusal(&format!("`{name}`, whose length is not a constant"), at))?;
                Ok(format!("{} {name}[{}]", self.type_name(ty.element(), at)?, self.expression(&count)?))
            }
            _ => Ok(format!("{} {name}", self.type_name(ty, at)?)),
        }
    }

    /// Makes `id` its own, and gives its declaration.
    pub fn declare(&mut self, id: VarId) -> Result<String> {
        let (variable, name) = (self.program.variable(id), self.variable_name(id));
        self.own.insert(id);
        self.declaration(&name, &variable.ty, self.far_pointers.contains(&id), &variable.at)
    }
}

pub(super) fn field_name(program: &Program, id: RecordId, position: usize) -> String {
    let name = program.records[id.0].fields[position].name.trim_start_matches('.');
    if name.is_empty() || is_reserved(name) { format!("{name}_{position}") } else { name.to_owned() }
}

/// What generated code calls a size macro.
pub(super) fn size_name(name: &str) -> String {
    if is_reserved(name) { format!("{name}_value") } else { name.to_owned() }
}
