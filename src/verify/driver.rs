//! Writes the `main` for a bare function: its arrays sized from the analysis and filled with seeded values.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;

use super::build::Harness;
use super::instrument::leaves;
use super::roles;
use crate::aspen::vocabulary;
use crate::error::{Error, Location, Result};
use crate::extract::Run;
use crate::extract::memory::{Cell, Known, ObjectId, Provenance};
use crate::extract::reach::reaches;
use crate::extract::skeleton::{self, Node, OpKind};
use crate::extract::symbols::Meaning;
use crate::ir::{ADAPTER, Language, Program, Storage, Type};
use crate::sym::{Poly, Symbol};

/// What a real argument is set to: not 0 or 1, which a function may treat specially.
const REAL_ARGUMENT: f64 = 0.75;
/// Room for a record or a scalar that is only reached through a pointer, beyond its last known member.
const SPARE_BYTES: i64 = 4096;
/// How much other data empties the caches for `--cold`.
const COLD_BYTES: i64 = 512 << 20;

fn needs_program(reason: String, at: &Location) -> Error {
    Error::new(format!("cannot make up input for this function: {reason}"))
        .at(at)
        .help("give a whole program, with a `main` that sets up the data")
}

struct Driver<'a> {
    harness: &'a Harness<'a>,
    program: &'a Program,
    run: &'a Run<'a>,
    /// The first byte and the end of what is touched of each array.
    extents: HashMap<ObjectId, (i64, i64)>,
    /// For each array of subscripts, the number that they stay below.
    ranges: BTreeMap<ObjectId, i64>,
    written: BTreeSet<ObjectId>,
    globals: String,
    set_up: String,
    fill: String,
    record: String,
}

pub(super) fn write(harness: &Harness) -> Result<String> {
    let (program, run) = (harness.extraction.program, &harness.extraction.run);
    let (extents, ranges, written, globals, set_up, fill, record) = Default::default();
    let mut driver = Driver { harness, program, run, extents, ranges, written, globals, set_up, fill, record };
    driver.size_arrays()?;
    driver.check_language()?;
    driver.storage()?;
    let call = driver.call()?;
    let Driver { globals, set_up, fill, record, .. } = driver;
    let cold_bytes = if harness.options.predict.cold { COLD_BYTES } else { 0 };
    Ok(format!(
        "{globals}static void __tremula_fill_all(void) {{\n{fill}}}\nstatic void __tremula_call(void) {{\n{call}}}\nstatic void __tremula_record_all(void) {{\n{record}}}\n\
         int main(void) {{\n{set_up}__tremula_drive(__tremula_fill_all, __tremula_call, __tremula_record_all, {}, {cold_bytes});\nreturn 0;\n}}\n",
        harness.options.budget.0
    ))
}

impl Driver<'_> {
    /// C cannot make the objects of C++, nor reach the variables of Fortran's modules.
    fn check_language(&self) -> Result<()> {
        let entry = self.run.entry;
        let is_used = |object: ObjectId| {
            self.extents.contains_key(&object) || self.run.inputs.iter().any(|(cell, _)| cell.0 == object)
        };
        let mut globals = self.run.memory.objects.iter().enumerate().filter(|(number, object)| {
            is_used(ObjectId(*number)) && matches!(object.origin, Provenance::Variable(id) if self.program.variable(id).storage == Storage::Static)
        });
        let is_object = |id: &&crate::ir::VarId| {
            let variable = self.program.variable(**id);
            matches!(variable.ty.target().unwrap_or(&variable.ty), Type::Record(_))
                || self.program.text(variable.span).contains('&')
        };
        match (self.program.units[entry.span.unit].language, globals.next(), entry.parameters.iter().find(is_object)) {
            (Language::Fortran, ..) if !self.program.adapters.contains_key(&entry.span) => {
                Err(needs_program("its dummies are not all plain numbers and arrays of them".to_owned(), &entry.at))
            }
            (Language::Fortran, Some((_, global)), _) => {
                Err(needs_program(format!("`{}` is not a dummy", global.name), &global.at))
            }
            (Language::Cpp, _, Some(id)) => Err(needs_program(
                format!("`{}` is an object or a reference", self.program.variable(*id).name),
                &entry.at,
            )),
            _ => Ok(()),
        }
    }

    fn value_of(&self, symbol: &Symbol) -> Option<Poly> {
        self.harness.values.get(symbol).cloned().map(Poly::from)
    }

    fn number(&self, poly: &Poly) -> Option<i64> {
        self.run.symbols.expand(poly).bind(&mut |symbol| self.value_of(symbol)).floor().as_i64()
    }

    fn extents_with(&self, ranges: &BTreeMap<ObjectId, i64>) -> HashMap<ObjectId, Option<(i64, i64)>> {
        let limit = |symbol: &Symbol| {
            if let Meaning::Loaded(array) = self.run.symbols.meaning(symbol) {
                ranges.get(array).map(|range| Poly::int(range - 1))
            } else {
                None
            }
        };
        let found = reaches(&self.run.nodes, &self.run.symbols, &|_| true, &|symbol| self.value_of(symbol), &limit);
        found
            .into_iter()
            .map(|(object, reach)| (object, reach.and_then(|(first, end)| first.as_i64().zip(end.as_i64()))))
            .collect()
    }

    fn size_arrays(&mut self) -> Result<()> {
        let (symbols, memory) = (&self.run.symbols, &self.run.memory);
        let loaded_in = |poly: &Poly| {
            poly.symbols().into_iter().filter_map(|symbol| {
                if let Meaning::Loaded(array) = symbols.meaning(&symbol) { Some(*array) } else { None }
            })
        };
        let (mut subscripts, mut bounds) = (BTreeSet::new(), None);
        skeleton::for_each(&self.run.nodes, &mut |node| match (node, node.as_access()) {
            (Node::Loop(nest), _) => {
                bounds = bounds.take().or(loaded_in(&nest.trips).next().map(|array| (array, &nest.at)))
            }
            (_, Some(access)) => {
                subscripts.extend(loaded_in(&access.offset).map(|array| (array, access.object)));
                self.written.extend(access.is_store.then_some(access.object));
            }
            _ => {}
        });
        if let Some((array, at)) = bounds {
            return Err(needs_program(
                format!("the bounds of this loop come from `{}`", memory.object(array).name),
                at,
            ));
        }
        // Subscripts range over as many elements as there are of them, or as fit the array that they index.
        let with_range = |range: i64| self.extents_with(&subscripts.iter().map(|(array, _)| (*array, range)).collect());
        let (with_one, with_two) = (with_range(1), with_range(2));
        for (array, target) in &subscripts {
            let end = |extents: &HashMap<_, Option<(i64, i64)>>, object: &ObjectId| {
                extents.get(object).copied().flatten().map(|(_, end)| end)
            };
            let own = end(&with_one, array).unwrap_or(1)
                / memory.object(*array).element.as_ref().and_then(Type::width).map_or(4, i64::from);
            let capacity = memory.object(*target).bytes.as_ref().and_then(|bytes| self.number(bytes));
            let fitting = capacity
                .zip(end(&with_one, target).zip(end(&with_two, target)))
                .filter(|(_, (one, two))| two > one)
                .map(|(bytes, (one, two))| (bytes - one) / (two - one) + 1);
            let widest =
                1_i64 << (8 * memory.object(*array).element.as_ref().and_then(Type::width).unwrap_or(4).min(7) - 1);
            let range = self.ranges.entry(*array).or_insert(widest);
            *range = fitting.unwrap_or(own).clamp(1, *range);
        }
        for (object, extent) in self.extents_with(&self.ranges) {
            let array = memory.object(object);
            let is_ours = matches!(array.origin, Provenance::Supplied(_) | Provenance::Rows(_))
                || self.ranges.contains_key(&object);
            match extent {
                Some(extent) => drop(self.extents.insert(object, extent)),
                None if is_ours => {
                    return Err(needs_program(
                        format!("the subscripts of `{}` have no bound that is known", array.name),
                        &array.at,
                    ));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// A C expression for the start of an object, if the driver provides it or can see it.
    fn address(&self, object: ObjectId) -> Option<String> {
        match &self.run.memory.object(object).origin {
            Provenance::Supplied(_) => Some(format!("__tremula_data_{}", object.0)),
            Provenance::Rows(holder) => self
                .address(*holder)
                .filter(|_| {
                    matches!(self.run.memory.object(*holder).origin, Provenance::Supplied(_) | Provenance::Rows(_))
                })
                .map(|_| format!("__tremula_data_{}", object.0)),
            Provenance::Variable(id) if self.run.entry.parameters.contains(id) => {
                Some(format!("__tremula_data_{}", object.0))
            }
            Provenance::Variable(id) => {
                let variable = self.program.variable(*id);
                let is_local = self.program.functions.values().any(|function| {
                    function.span.unit == variable.span.unit
                        && (function.span.start..function.span.end).contains(&variable.span.start)
                });
                (matches!(variable.storage, Storage::Static | Storage::External) && !is_local)
                    .then(|| format!("(char *)&{}", variable.name))
            }
            _ => None,
        }
    }

    /// The type of an object's elements, and a C expression of that type.
    fn element(&self, object: ObjectId) -> Option<(Type, String)> {
        let array = self.run.memory.object(object);
        let variable = |id: &ObjectId| {
            if let Provenance::Variable(id) = self.run.memory.object(*id).origin {
                Some(self.program.variable(id))
            } else {
                None
            }
        };
        let (declared, holder) = match &array.origin {
            Provenance::Supplied(cell) => (
                self.run.inputs.iter().find(|(other, _)| other == cell).and_then(|(_, slot)| slot.ty.target()),
                variable(&cell.0).filter(|holder| holder.ty.target().is_some()),
            ),
            _ => (variable(&object).map(|variable| &variable.ty), variable(&object)),
        };
        let ty = declared.map(Type::element).filter(|ty| !matches!(ty, Type::Void)).or(array.element.as_ref())?.clone();
        let spelling = match &ty {
            Type::Record(_) => holder.map(|holder| holder.type_name.clone()).filter(|name| !name.contains('{'))?,
            Type::Complex(bytes) => format!("__typeof__(char[{}])", 2 * bytes),
            other => format!("__typeof__(char[{}])", other.width().unwrap_or(8)),
        };
        Some((ty, format!("(*({spelling} *)0)")))
    }

    /// The length of the rows of a matrix that the function may factorise.
    fn row_length(&self, object: ObjectId, element_bytes: i64) -> i64 {
        let divides = skeleton::any(
            &self.run.nodes,
            &|node| matches!(node, Node::Op(op) if matches!(&op.kind, OpKind::Arithmetic { name, flops: 1.., .. } if name == vocabulary::DIVIDE)),
        );
        let mut strides = BTreeSet::new();
        skeleton::for_each(&self.run.nodes, &mut |node| {
            if let Some(offset) = node
                .as_access()
                .filter(|access| access.object == object)
                .map(|access| access.offset.bind(&mut |symbol| self.value_of(symbol)))
            {
                strides.extend(
                    offset
                        .terms()
                        .iter()
                        .filter(|(monomial, _)| !monomial.is_empty())
                        .filter_map(|(_, stride)| stride.abs().to_i64()),
                );
            }
        });
        strides
            .into_iter()
            .find(|stride| *stride > 2 * element_bytes)
            .filter(|_| divides)
            .map_or(0, |stride| stride / element_bytes)
    }

    fn storage(&mut self) -> Result<()> {
        for (number, array) in self.run.memory.objects.iter().enumerate() {
            let object = ObjectId(number);
            let Some(start) = self.address(object) else { continue };
            let (first, end) = self.extents.get(&object).copied().unwrap_or_default();
            let (before, mut bytes) = ((-first).max(0), end.max(0).to_string());
            let element = self.element(object);
            if start.starts_with("__tremula") {
                let members = self
                    .run
                    .inputs
                    .iter()
                    .filter(|(cell, _)| cell.0 == object)
                    .filter_map(|(cell, _)| self.number(&cell.1))
                    .max();
                let size = element.as_ref().map_or("0".to_owned(), |(_, like)| format!("sizeof{like}"));
                // A transfer takes all that is declared, also what no loop touches.
                let end = end.max(array.bytes.as_ref().and_then(|bytes| self.number(bytes)).unwrap_or(0));
                let _ = writeln!(self.globals, "static char *{start};");
                let _ = writeln!(
                    self.set_up,
                    "{start} = __tremula_allocate({before}, {end} + {} + {size});",
                    members.unwrap_or(0) + SPARE_BYTES
                );
                bytes = if self.extents.contains_key(&object) { bytes } else { size };
            } else if let Provenance::Variable(id) = array.origin {
                let variable = self.program.variable(id);
                if variable.storage == Storage::External {
                    let _ = writeln!(self.globals, "__typeof__({0}) {0};", variable.name);
                }
                let is_initialised = self.program.startup.iter().any(
                    |statement| matches!(statement.kind, crate::ir::StmtKind::Declare(other, Some(_)) if other == id),
                );
                if let Some(declared) = array
                    .bytes
                    .as_ref()
                    .and_then(|bytes| self.number(bytes))
                    .filter(|declared| end > *declared && self.extents.contains_key(&object))
                {
                    return Err(Error::new(format!(
                        "with these sizes the loops reach byte {end} of `{}`, which has {declared}",
                        variable.name
                    ))
                    .at(&variable.at)
                    .help("vary the macro that sizes it"));
                } else if is_initialised || variable.is_constant {
                    continue;
                }
                bytes = format!("sizeof({})", variable.name);
            }
            if let Some((rows, scale)) = array.rows.as_ref().filter(|_| start.starts_with("__tremula")) {
                let pitch = self.number(&scale.scale(&8.into())).ok_or_else(|| {
                    needs_program(format!("data decides how long the rows of `{}` are", array.name), &array.at)
                })?;
                let _ = writeln!(
                    self.fill,
                    "for (long row = 0; row < {}; row++) ((char **){start})[row] = __tremula_data_{} + row * {pitch};",
                    end / 8,
                    rows.0
                );
            }
            let Some((ty, like)) = element else {
                if self.extents.contains_key(&object) {
                    return Err(needs_program(
                        format!("the elements of `{}` are of a type that it cannot name", array.name),
                        &array.at,
                    ));
                }
                continue;
            };
            self.contents(object, &start, &bytes, &ty, &like);
        }
        self.run.inputs.iter().try_for_each(|(cell, slot)| self.input(cell, &slot.value.known, &slot.ty))
    }

    fn contents(&mut self, object: ObjectId, start: &str, bytes: &str, ty: &Type, like: &str) {
        let array = self.run.memory.object(object);
        let (row, range) = (
            self.row_length(object, ty.width().map_or(i64::MAX / 4, i64::from)),
            self.ranges.get(&object).unwrap_or(&0),
        );
        let is_scalar = !self.extents.contains_key(&object);
        for (place, leaf) in leaves(self.program, ty).into_iter().enumerate() {
            let offset = format!("((char *)&{like}{} - (char *)0 + {})", leaf.path, leaf.offset);
            let part =
                format!("{start} + {offset}, {bytes} > {offset} ? {bytes} - {offset} : 0, sizeof{like}, {}", leaf.kind);
            let call = format!(
                "__tremula_fill({part}, {row}, {}, {});\n",
                if leaf.kind < 0 { *range } else { 0 },
                object.0 * 64 + place
            );
            // What the function only reads is filled once.
            *(if self.written.contains(&object) || is_scalar { &mut self.fill } else { &mut self.set_up }) += &call;
            if self.written.contains(&object) || (is_scalar && matches!(array.origin, Provenance::Supplied(_))) {
                let unless_scratch = match roles::feeds_others(&self.run.nodes, object) {
                    true => format!(" && !__tremula_skips_scratch({start}, {bytes})"),
                    false => String::new(),
                };
                let _ = writeln!(
                    self.record,
                    "if ({bytes} > {offset}{unless_scratch}) __tremula_record(0, \"{}{}\", {part}, 0);",
                    array.name, leaf.path
                );
            }
        }
    }

    /// Sets one argument, global or member that the function reads.
    fn input(&mut self, cell: &Cell, known: &Known, ty: &Type) -> Result<()> {
        let (Some(start), Some(offset)) = (self.address(cell.0), self.number(&cell.1)) else { return Ok(()) };
        let (c_type, value) = match (known, ty) {
            (Known::Number(size), Type::Integer(bytes, _)) => {
                let is_argument = size.as_symbol().is_some_and(|symbol| self.run.entry_arguments.contains(symbol));
                // An argument that the model does not depend on may have any value.
                let value = self.number(size).unwrap_or(i64::from(is_argument));
                if *bytes < 8 && value >= 1 << (8 * bytes - 1) {
                    let name = &self.run.memory.object(cell.0).name;
                    return Err(Error::new(format!("{value} does not fit the type of `{name}`"))
                        .at(&self.run.entry.at)
                        .help("use a smaller size, or a wider type"));
                }
                (ty.in_c().unwrap_or_default(), value.to_string())
            }
            (Known::Pointer(pointer), _) => ("char *", self.address(pointer.object).unwrap_or_default()),
            (_, Type::Real(4..)) => (ty.in_c().unwrap_or_default(), REAL_ARGUMENT.to_string()),
            _ => return Ok(()),
        };
        let _ = writeln!(self.fill, "*({c_type} *)({start} + {offset}) = {value};");
        Ok(())
    }

    /// The call, through a pointer so that the compiler treats the function as it would in its own file.
    fn call(&mut self) -> Result<String> {
        let entry = self.run.entry;
        let argument = |id: &crate::ir::VarId| {
            let variable = self.program.variable(*id);
            let object = self.run.memory.objects.iter().position(|object| object.origin == Provenance::Variable(*id));
            let is_read =
                object.is_some_and(|object| self.run.inputs.iter().any(|(cell, _)| cell.0 == ObjectId(object)));
            match (&variable.ty, object) {
                (Type::Pointer(target), _) if matches!(**target, Type::Function(_)) => {
                    Err(needs_program(format!("`{}` is a function", variable.name), &variable.at))
                }
                (Type::Pointer(_), Some(object)) if is_read => Ok(format!("*(void **)__tremula_data_{object}")),
                (Type::Pointer(_), _) => Ok("(void *)0".to_owned()),
                (Type::Complex(_), _) => Ok(REAL_ARGUMENT.to_string()),
                (ty, Some(object)) => {
                    Ok(format!("*({} *)__tremula_data_{object}", ty.in_c().unwrap_or(&variable.type_name)))
                }
                (ty, None) => Ok(format!("({}){{0}}", ty.in_c().unwrap_or(&variable.type_name))),
            }
        };
        let call =
            format!("function({})", entry.parameters.iter().map(argument).collect::<Result<Vec<_>>>()?.join(", "));
        let mut name = entry.name.as_str();
        if self.harness.has(Language::Fortran) {
            let types = entry.parameters.iter().map(|id| self.program.variable(*id).ty.in_c().unwrap_or("void *"));
            let result = entry.result.in_c().unwrap_or("void");
            let _ = writeln!(self.globals, "{result} {ADAPTER}({});", types.collect::<Vec<_>>().join(", "));
            name = ADAPTER;
        }
        let pointer = format!("__typeof__({name}) *volatile function = {name};\n");
        if !matches!(entry.result, Type::Integer(..) | Type::Real(_)) {
            return Ok(format!("{pointer}{call};\n"));
        }
        let (c_type, kind) = if matches!(entry.result, Type::Real(4)) { ("float", 4) } else { ("double", 8) };
        let _ = writeln!(self.globals, "static {c_type} __tremula_result;");
        let _ =
            writeln!(self.record, "__tremula_record(0, \"the result\", &__tremula_result, {kind}, {kind}, {kind}, 0);");
        Ok(format!("{pointer}__tremula_result = {call};\n"))
    }
}
