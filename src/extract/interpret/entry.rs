//! Chooses where the model starts, and runs the program from there.

use std::collections::{BTreeMap, HashSet};

use super::{Interpreter, Jump};
use crate::error::{Error, Location, Result};
use crate::extract::Options;
use crate::extract::memory::{Cell, Known, Memory, Provenance, Slot};
use crate::extract::skeleton::{self, Node, OpId, Site};
use crate::extract::symbols::{Origin, Symbols};
use crate::ir::{ExprKind, Function, Hint, Program, Span, StmtKind, VarId, library};
use crate::sym::{Cond, Poly, Symbol};

pub(super) const ARGUMENT_COUNT: &str = "argc";

/// A value that the caller of the entry function supplies.
pub type Input = (Cell, Slot);

/// The `modelregion` that counts.
pub struct ModelRegion {
    pub label: Option<String>,
    /// Its text from start to end.
    pub span: Span,
    pub at: Location,
}

/// What running the program on symbols found.
pub struct Run<'a> {
    pub entry: &'a Function,
    pub model_region: Option<ModelRegion>,
    pub nodes: Vec<Node>,
    pub symbols: Symbols,
    pub memory: Memory,
    pub inputs: Vec<Input>,
    /// The parameters that are the entry function's integer arguments.
    pub entry_arguments: Vec<Symbol>,
    /// Operations that only control loops.
    pub bookkeeping: HashSet<OpId>,
    /// Where a profile can count how often a comparison of data holds.
    pub comparisons: BTreeMap<Cond, Site>,
}

pub fn run<'a>(program: &'a Program, options: &'a Options) -> Result<Run<'a>> {
    let main = program.functions.get("main");
    let region = options.entry.is_none().then(|| first_model_region(program)).flatten();
    let entry = match (&options.entry, &region, main) {
        (Some(name), ..) => program.function_called(name)?,
        (None, _, Some(main)) => main,
        (None, Some((function, ..)), None) => function,
        (None, None, None) => only_root(program)?,
    };
    let mut interpreter = Interpreter::new(program, options);
    // The sizes with which `main` calls another entry are that entry's defaults.
    let mut defaults = BTreeMap::new();
    if let Some(main) = main.filter(|main| !std::ptr::eq(*main, entry)) {
        interpreter.watched = Some((entry, Vec::new()));
        let calls = interpreter
            .start(main, false)
            .ok()
            .and(interpreter.watched.take())
            .map(|(_, calls)| calls)
            .unwrap_or_default();
        defaults = calls.first().cloned().unwrap_or_default();
        defaults.retain(|id, value| calls.iter().all(|call| call.get(id) == Some(value)));
        interpreter = interpreter.restarted(&mut defaults);
    }
    interpreter.model_region = region.as_ref().map(|(_, at, _)| at.clone());
    interpreter.start(entry, region.is_none())?;
    if let Some((function, at, _)) = region
        .as_ref()
        .filter(|_| {
            !skeleton::any(&interpreter.nodes, &|node| matches!(node, Node::Op(_) | Node::Event(..))) && main.is_some()
        })
        .filter(|(function, ..)| function.name != "main")
    {
        interpreter = Interpreter::new(program, options);
        interpreter.model_region = Some(at.clone());
        interpreter.start(function, false)?;
    }
    interpreter.apply_defaults(&defaults);
    interpreter.resolve_prefixed_parameters();
    let entry = interpreter.entry_function.unwrap_or(entry);
    let argument =
        |id: &VarId| match &interpreter.inputs.get(&(*interpreter.variables.get(id)?, Poly::ZERO))?.value.known {
            Known::Number(poly) => poly.as_symbol().cloned(),
            _ => None,
        };
    let entry_arguments = entry.parameters.iter().filter_map(argument).collect();
    interpreter.nodes.splice(0..0, std::mem::take(&mut interpreter.memos.bodies));
    let Interpreter { nodes, symbols, memory, inputs, bookkeeping, comparisons, region_label, .. } = interpreter;
    // The first test of a comparison is the one that every run of it passes.
    let comparisons =
        comparisons.into_iter().rev().map(|(cond, site)| (cond.map(&mut |poly| symbols.expand(poly)), site)).collect();
    let model_region = region.map(|(_, at, span)| ModelRegion { label: region_label, span, at });
    Ok(Run {
        entry,
        entry_arguments,
        model_region,
        nodes,
        symbols,
        memory,
        inputs: inputs.into_iter().collect(),
        bookkeeping,
        comparisons,
    })
}

fn first_model_region(program: &Program) -> Option<(&Function, Location, Span)> {
    program.definitions().find_map(|(function, body)| {
        let mut found: Option<(Location, Span)> = None;
        let mut is_open = false;
        body.for_each(&mut |statement| match (&statement.kind, &mut found) {
            (StmtKind::Hinted(hint, _), None) if matches!(**hint, Hint::Region(_) | Hint::Enter(_)) => {
                is_open = matches!(**hint, Hint::Enter(_));
                found = Some((
                    statement.at.clone(),
                    Span { end: if is_open { body.span.end - 1 } else { statement.span.end }, ..statement.span },
                ));
            }
            (StmtKind::Hinted(hint, _), Some((_, span)))
                if matches!(**hint, Hint::Exit) && std::mem::take(&mut is_open) =>
            {
                span.end = statement.span.start
            }
            _ => {}
        });
        found.map(|(at, span)| (function, at, span))
    })
}

/// The only function that nothing calls.
fn only_root(program: &Program) -> Result<&Function> {
    let mut called = HashSet::new();
    for (caller, body) in program.definitions() {
        let mut names = Vec::new();
        let mut note = |expr: &crate::ir::Expr| {
            if let ExprKind::Function(name) = &expr.kind {
                names.push(library::plain_name(name).to_owned())
            }
        };
        body.for_each_expr(&mut note);
        body.for_each(&mut |statement| {
            if let StmtKind::Directed(directive, _) = &statement.kind {
                directive.condition.iter().for_each(|test| test.for_each(&mut note));
            }
        });
        called.extend(names.into_iter().filter(|name| *name != caller.name));
    }
    let mut roots: Vec<&Function> =
        program.functions.values().filter(|function| !called.contains(function.name.as_str())).collect();
    // Helpers that a header defines are not candidates.
    let is_in_source =
        |function: &&Function| program.units.iter().any(|unit| unit.path.to_string_lossy() == *function.at.file);
    if roots.iter().any(is_in_source) {
        roots.retain(is_in_source);
    }
    let whole_file = program.units.first().map(|unit| Location::of_file(&unit.path)).unwrap_or_default();
    match (roots.as_slice(), program.functions.values().find_map(|function| function.body.as_ref().err())) {
        ([only], _) => Ok(only),
        (_, Some(unreadable)) => Err(unreadable.clone()),
        ([], None) => Err(Error::new("there is no function to model")
            .at(&whole_file)
            .help("put the loops in a function, or name one with --entry")),
        (several, None) => {
            let names: Vec<&str> = several.iter().take(12).map(|function| function.name.as_str()).collect();
            Err(Error::new("several functions could be the entry")
                .at(&whole_file)
                .help(format!("choose one with --entry: {}", names.join(", "))))
        }
    }
}

impl<'a> Interpreter<'a> {
    fn new(program: &'a Program, options: &'a Options) -> Self {
        let mut reassigned = HashSet::new();
        for (_, body) in program.definitions() {
            body.for_each_expr(&mut |expr| {
                if let ExprKind::Assign { target: place, .. } | ExprKind::Address(place) = &expr.kind {
                    reassigned.extend(if let ExprKind::Variable(id) = place.kind { Some(id) } else { None });
                }
            });
        }
        let mut memory = Memory::default();
        let control = memory.create("control", Provenance::Unknown, &Location::default());
        Self {
            program,
            options,
            memory,
            control,
            reassigned,
            symbols: Default::default(),
            nodes: Default::default(),
            frames: Default::default(),
            comparisons: Default::default(),
            variables: Default::default(),
            named: Default::default(),
            pinned: Default::default(),
            awaited: Default::default(),
            inputs: Default::default(),
            allocations: Default::default(),
            readings: Default::default(),
            changed_by: Default::default(),
            bookkeeping: Default::default(),
            pending: Default::default(),
            launch: Default::default(),
            threads: None,
            region: None,
            site: None,
            watched: None,
            region_label: None,
            model_region: None,
            entry_function: None,
            is_sequential: false,
            is_atomic: false,
            unified_memory: None,
            is_testing_loop: false,
            mapped_ranges: Default::default(),
            is_whole_program: false,
            is_recording: false,
            is_modelling: false,
            memos: Default::default(),
            loop_depth: 0,
            next_op: 0,
            steps: 0,
        }
    }

    /// A fresh interpreter, with `defaults` restated in the size macros that it shares with this one.
    fn restarted(self, defaults: &mut BTreeMap<VarId, Poly>) -> Self {
        let mut fresh = Self::new(self.program, self.options);
        fn restated(old: &Symbols, fresh: &mut Interpreter, poly: &Poly) -> Option<Poly> {
            let values = poly.symbols().into_iter().map(|symbol| {
                let parameter = old.parameter(&symbol)?;
                let value = match &parameter.default {
                    _ if parameter.origin == Origin::Macro => Poly::symbol(&fresh.named_parameter(&parameter.name)),
                    default => restated(old, fresh, default.as_ref()?)?,
                };
                Some((symbol, value))
            });
            let values = values.collect::<Option<BTreeMap<_, _>>>()?;
            Some(poly.bind(&mut |symbol| values.get(symbol).cloned()))
        }
        *defaults = defaults
            .iter()
            .filter_map(|(id, value)| Some((*id, restated(&self.symbols, &mut fresh, value)?)))
            .collect();
        fresh
    }

    fn start(&mut self, entry: &'a Function, records_all: bool) -> Result<()> {
        (self.is_whole_program, self.entry_function) = (entry.name == "main", Some(entry));
        [Jump::Break, Jump::Continue, Jump::Return, Jump::Exit]
            .into_iter()
            .for_each(|jump| self.set_jumping(jump, Cond::Always(false)));
        self.is_recording = records_all && self.is_whole_program;
        self.sequence(&self.program.startup)?;
        self.is_recording = records_all;
        for (position, id) in
            entry.parameters.iter().enumerate().filter(|(_, id)| self.program.variable(**id).ty.is_integer())
        {
            let (variable, cell) = (self.program.variable(*id), (self.object_of(*id), Poly::ZERO));
            let is_argument_count = self.is_whole_program && position == 0;
            self.contents(&cell, &variable.ty, if is_argument_count { ARGUMENT_COUNT } else { &variable.name });
        }
        self.invoke(entry, 0, Vec::new())?;
        for name in self.options.varied.iter().filter(|name| self.program.sizes.contains_key(*name)) {
            self.named_parameter(name);
        }
        Ok(())
    }

    fn apply_defaults(&mut self, defaults: &BTreeMap<VarId, Poly>) {
        let needed = self.symbols.parameters().filter_map(|(_, parameter)| match parameter.origin {
            Origin::Read(position) if parameter.default.is_none() => position,
            _ => None,
        });
        let argument_count = Poly::int(needed.max().unwrap_or(0) as i64 + 1);
        for (id, object) in &self.variables {
            let cell = (*object, Poly::ZERO);
            let Some(Known::Number(poly)) =
                self.inputs.get(&cell).or(self.memory.get(&cell)).map(|slot| &slot.value.known)
            else {
                continue;
            };
            let is_own = |parameter: &&mut crate::extract::symbols::Parameter| {
                parameter.origin == Origin::Caller || parameter.name == self.program.variable(*id).name
            };
            if let Some(parameter) =
                poly.as_symbol().and_then(|symbol| self.symbols.parameter_mut(symbol)).filter(is_own)
            {
                let from_main = if self.is_whole_program && parameter.name == ARGUMENT_COUNT {
                    Some(&argument_count)
                } else {
                    defaults.get(id)
                };
                parameter.default = from_main.cloned().or(parameter.default.take());
            }
        }
    }
}
