//! Prints a loop nest as a kernel.
//!
//! The parallel loops that are nested perfectly become one, whose trips go round the threads. If other parallel loops
//! lie inside, its trips go round the blocks instead, and each block's threads share the inner loops.

use super::dialect::{Dialect, Spelling};
use super::loops::{Counted, Parallelism};
use super::printer::{File, Input, Printer, listed, refusal};
use crate::error::Result;
use crate::ir::{Construct, Directive, Expr, ExprKind, Privacy, Program, Sign, Stmt, StmtKind, Type, VarId};
use crate::translate::uses;
use crate::translate::uses::{Key, key_of};

/// The most threads that any device has in a block.
const LARGEST_BLOCK: usize = 1024;

/// A printed kernel, and what its launch must give it.
pub(super) struct Kernel {
    pub text: String,
    /// Its inputs in order, each with whether it is a scalar that is written back.
    pub inputs: Vec<(Input, bool)>,
    /// The variables of which each block gives a part, after those.
    pub sums: Vec<(Expr, String)>,
    /// The trips of each collapsed loop; none if one thread runs it.
    pub trips: Vec<Expr>,
    pub has_trip_per_block: bool,
}

/// The region that a kernel belongs to.
pub(super) struct Region<'r> {
    pub parallelism: &'r Parallelism,
    pub directive: &'r Directive,
    pub dialect: Dialect,
    /// Whether what a kernel writes to a scalar is wanted afterwards.
    pub keeps: &'r dyn Fn(&Key) -> bool,
}

pub(super) fn variable(program: &Program, id: VarId) -> Expr {
    let variable = program.variable(id);
    let named = Expr::new(ExprKind::Variable(id), variable.ty.clone(), &variable.at);
    // A Fortran scalar that is a dummy is reached through its address.
    let inner = named.clone().deref();
    if variable.declared_length.is_none() && inner.ty.width().is_some() && key_of(program, &inner).is_some() {
        inner
    } else {
        named
    }
}

/// `a` and `b` combined by the operator of a reduction.
pub(super) fn combined(operator: &str, a: &str, b: &str) -> String {
    match operator {
        "max" => format!("GREATER({a}, {b})"),
        "min" => format!("LESSER({a}, {b})"),
        "-" => format!("{a} + {b}"),
        _ => format!("{a} {} {b}", in_c(operator)),
    }
}

fn in_c(operator: &str) -> &str {
    let names = [
        (".and.", "&&"),
        (".or.", "||"),
        ("iand", "&"),
        ("ior", "|"),
        ("ieor", "^"),
        (".neqv.", "!="),
        (".eqv.", "=="),
    ];
    names.into_iter().find(|(fortran, _)| *fortran == operator).map_or(operator, |(_, c)| c)
}

/// What a thread's own part of a reduction starts from; `None` if that is the value so far.
fn identity(operator: &str, ty: &Type) -> Option<&'static str> {
    match in_c(operator) {
        "+" | "-" | "^" | "!=" => Some("0"),
        "*" | "==" if ty.sign() != Some(Sign::Boolean) || operator != "*" => Some("1"),
        _ => None,
    }
}

struct Writer<'w> {
    region: &'w Region<'w>,
    spelling: &'static Spelling,
    /// The types of the arrays in which a block combines its threads' values.
    scratch: Vec<String>,
}

/// Whether each statement outside the inner parallel loops of `body` can run on all of a block's threads, or on one.
fn suits_a_block(program: &Program, parallelism: &Parallelism, body: &Stmt) -> bool {
    let outside = |statement: &Stmt| {
        let stores = uses::targets(statement).into_iter().filter(|place| key_of(program, place).is_none()).count();
        let mut calls = false;
        statement.expressions().into_iter().for_each(|expr| {
            expr.for_each(&mut |inner| {
                calls |= matches!(&inner.kind, ExprKind::Function(name) if program.functions.contains_key(name))
            })
        });
        match &statement.kind {
            StmtKind::Evaluate(_) => !calls && (stores == 0 || stores == uses::targets(statement).len()),
            StmtKind::Declare(id, _) => !calls && stores == 0 && !matches!(program.variable(*id).ty, Type::Array(..)),
            StmtKind::Directed(directive, _) => {
                directive.construct != Construct::Atomic
                    && directive.private.iter().all(|(id, _)| program.variable(*id).ty.target().is_none())
            }
            StmtKind::Break | StmtKind::Continue => false,
            _ => !calls,
        }
    };
    if parallelism.inner(body).is_some() {
        // Each thread has its own scalars, so the others would not see one that it sets.
        let sums = parallelism.reductions(body, &[]);
        let is_private =
            |id: VarId| uses::directives(body).iter().flat_map(|own| &own.private).any(|(other, _)| *other == id);
        return uses::shared_results(program, body)
            .iter()
            .all(|(id, _)| is_private(*id) || sums.iter().any(|(sum, _)| sum == id));
    }
    outside(body) && body.children().into_iter().all(|child| suits_a_block(program, parallelism, child))
}

/// Prints `statement` as the kernel `name`. Unless it is a parallel loop, one thread runs it.
pub(super) fn write(file: &mut File, region: &Region, name: &str, statement: &Stmt) -> Result<Kernel> {
    let (program, parallelism) = (file.program, region.parallelism);
    let mut loops: Vec<Counted> = parallelism.shared(statement).into_iter().collect();
    let is_rectangular = |inner: &Counted, outer: &[Counted]| {
        !uses::reaches_memory(program, &inner.trips())
            && !outer.iter().any(|outer| uses::mentions(&inner.trips(), outer.index))
    };
    let sums = if loops.is_empty() { Vec::new() } else { parallelism.reductions(statement, &[region.directive]) };
    while let Some(inner) =
        loops.last().and_then(|outer| parallelism.inner(outer.body)).filter(|inner| is_rectangular(inner, &loops))
    {
        loops.push(inner);
    }
    let body = loops.last().map_or(statement, |innermost| innermost.body);
    let directives: Vec<&Directive> = uses::directives(statement).into_iter().chain([region.directive]).collect();
    let private: Vec<(VarId, Privacy)> =
        directives.iter().flat_map(|directive| directive.private.iter().copied()).collect();
    let has_own_arrays = private.iter().any(|(id, _)| program.variable(*id).ty.target().is_some());
    let per_block = !loops.is_empty()
        && !has_own_arrays
        && body.any(&|part| parallelism.inner(part).is_some())
        && suits_a_block(program, parallelism, body);

    let mut printer = Printer::new(file);
    let (arrays, sums): (Vec<_>, Vec<_>) =
        sums.into_iter().partition(|(id, _)| variable(program, *id).ty.target().is_some());
    printer.gathered = arrays.into_iter().map(|(id, _)| id).collect();
    let locals = sort_scalars(&mut printer, region, statement, &loops, &sums, &private)?;
    let mut writer = Writer { region, spelling: region.dialect.spelling(), scratch: Vec::new() };
    let sums: Vec<(Expr, String)> = sums.into_iter().map(|(id, operator)| (variable(program, id), operator)).collect();
    printer.with_locals(&locals, statement, |printer| match loops.is_empty() {
        true => printer.contents(statement),
        false => writer.nest(printer, &loops, &sums, per_block),
    })?;
    let inputs: Vec<(Input, bool)> =
        printer.inputs.iter().map(|(key, input)| (input.clone(), printer.cells.contains(key))).collect();
    let text = writer.with_heading(&mut printer, name, &inputs, &sums)?;
    let text = format!("\n/* {} */\n{text}", statement.at.brief().to_string().replace("*/", "* /"));
    Ok(Kernel { text, inputs, sums, trips: loops.iter().map(Counted::trips).collect(), has_trip_per_block: per_block })
}

/// Decides which scalars from outside are cells that all threads share, and gives the variables that are each thread's own.
fn sort_scalars(
    printer: &mut Printer,
    region: &Region,
    statement: &Stmt,
    loops: &[Counted],
    sums: &[(VarId, String)],
    private: &[(VarId, Privacy)],
) -> Result<Vec<VarId>> {
    let program = printer.program;
    let atomic = uses::updated_atomically(program, statement);
    let mut locals = Vec::new();
    printer.own.extend(loops.iter().map(|nest| nest.index));
    for (key, place) in uses::written(program, statement) {
        let id = key.0;
        let privacy = private.iter().find(|(other, _)| *other == id).map(|(_, privacy)| *privacy);
        let is_wanted = (region.keeps)(&key) && place.ty.target().is_none() && !program.variable(id).is_hidden;
        match privacy {
            _ if printer.own.contains(&id) || sums.iter().any(|(sum, _)| *sum == id) => {}
            Some(Privacy::Last) => return Err(refusal("`lastprivate`", &statement.at)),
            // What threads only write, such as a flag, is a result; what they also read is a temporary.
            None if atomic.contains(&key)
                || (loops.is_empty() && place.ty.target().is_none())
                || (is_wanted && uses::is_only_written(program, statement, &key)) =>
            {
                printer.cells.insert(key);
            }
            _ if matches!(place.kind, ExprKind::Variable(_)) && uses::sets_first(statement, id) == Some(true) => {
                locals.push(id)
            }
            _ => {}
        }
    }
    for (id, privacy) in private
        .iter()
        .filter(|(id, _)| uses::undeclared(statement).contains(id) && !locals.contains(id))
        .copied()
        .collect::<Vec<_>>()
    {
        let is_filled = uses::targets(statement)
            .iter()
            .any(|place| place.root_variable() == Some(id) && !matches!(place.kind, ExprKind::Variable(_)));
        match (&variable(program, id).ty, privacy) {
            (Type::Array(..), Privacy::Plain) if !locals.contains(&id) => locals.push(id),
            (Type::Array(..) | Type::Pointer(_), _) if is_filled && !locals.contains(&id) => {
                return Err(refusal(&format!("a private copy of `{}`", program.variable(id).name), &statement.at)
                    .help("declare it as an array inside the loop"));
            }
            _ => {}
        }
    }
    Ok(locals)
}

impl Writer<'_> {
    fn with_heading(
        &self,
        printer: &mut Printer,
        name: &str,
        inputs: &[(Input, bool)],
        sums: &[(Expr, String)],
    ) -> Result<String> {
        let (mut parameters, mut start) = (Vec::new(), String::new());
        for (Input { expr, name }, is_cell) in inputs {
            let ty = if *is_cell { expr.ty.clone().pointer() } else { expr.ty.decayed() };
            parameters.push(printer.declaration(name, &ty, true, &expr.at)?);
            if let Some(target) = expr.ty.target().filter(|_| self.region.dialect == Dialect::OpenCl) {
                parameters.push(format!("long {name}_offset"));
                start +=
                    &format!("    {name} = SHIFTED({}, {name});\n", printer.type_name(target.element(), &expr.at)?);
            }
        }
        for (sum, _) in sums {
            let name = printer.expression(sum)? + "_parts";
            parameters.push(printer.declaration(&name, &sum.ty.clone().pointer(), true, &sum.at)?);
        }
        let arrays = self
            .scratch
            .iter()
            .enumerate()
            .map(|(number, ty)| format!("    {}{ty} of_lanes{number}[{LARGEST_BLOCK}];\n", self.spelling.shared));
        Ok(format!(
            "{}\n{{\n{}{start}{}}}\n",
            listed(&format!("{} {name}(", self.spelling.kernel), &parameters, ")", 0),
            arrays.collect::<String>(),
            printer.text
        ))
    }

    /// Declares the counter of `nest` at the trip `position`.
    fn counter(printer: &mut Printer, nest: &Counted, position: &str) -> Result<()> {
        let scale = if nest.step.constant(&|_| None) == Some(1) {
            String::new()
        } else {
            format!(" * {}", printer.atom(&nest.step)?)
        };
        let start = match nest.first.constant(&|_| None) {
            Some(0) if !nest.descends => String::new(),
            _ => format!("{} {} ", printer.atom(&nest.first)?, if nest.descends { '-' } else { '+' }),
        };
        let declaration = printer.declare(nest.index)?;
        printer.line(format!("{declaration} = {start}{position}{scale};"));
        Ok(())
    }

    fn nest(
        &mut self,
        printer: &mut Printer,
        loops: &[Counted],
        sums: &[(Expr, String)],
        per_block: bool,
    ) -> Result<()> {
        let Spelling { thread, threads, block, blocks, .. } = self.spelling;
        let mut counts = Vec::new();
        for nest in loops {
            let (name, trips) = (printer.variable_name(nest.index) + "_trips", printer.expression(&nest.trips())?);
            printer.line(format!("const long {name} = GREATER({trips}, 0);"));
            counts.push(name);
        }
        for (sum, operator) in sums {
            let name = printer.expression(sum)?;
            identity(operator, &sum.ty).into_iter().for_each(|start| printer.line(format!("{name} = {start};")));
        }
        if per_block || !sums.is_empty() {
            printer.line(format!("const int lane = {}, lanes = {};", self.spelling.lane, self.spelling.lanes));
        }
        let (first, stride) = if per_block { (block, blocks) } else { (thread, threads) };
        printer.line(format!("for (long trip = {first}; trip < {}; trip += {stride}) {{", counts.join(" * ")));
        for (depth, nest) in loops.iter().enumerate() {
            let inner: String = counts[depth + 1..].iter().map(|count| format!(" / {count}")).collect();
            Self::counter(
                printer,
                nest,
                &if depth == 0 { format!("trip{inner}") } else { format!("trip{inner} % {}", counts[depth]) },
            )?;
        }
        let body = loops[loops.len() - 1].body;
        if per_block {
            printer.contents_with(body, &mut |printer, inner| self.on_block(printer, inner))?
        } else {
            printer.contents(body)?
        }
        printer.line("}");
        for (sum, operator) in sums {
            let name = printer.expression(sum)?;
            if !per_block {
                self.combine_lanes(printer, sum, operator)?;
            }
            printer.line(format!("if (lane == 0) {name}_parts[{block}] = {name};"));
        }
        Ok(())
    }

    /// Leaves in `sum`, on every thread of a block, the combination of all their values.
    fn combine_lanes(&mut self, printer: &mut Printer, sum: &Expr, operator: &str) -> Result<()> {
        let barrier = self.spelling.barrier;
        let (name, ty) = (printer.expression(sum)?, printer.type_name(&sum.ty, &sum.at)?);
        if !self.scratch.contains(&ty) {
            self.scratch.push(ty.clone());
        }
        let values = format!("of_lanes{}", self.scratch.iter().position(|other| *other == ty).unwrap_or(0));
        let pair = combined(operator, &format!("{values}[lane]"), &format!("{values}[lane + span]"));
        let steps = [
            format!("{values}[lane] = {name};"),
            format!("for (int span = {}; span > 0; span /= 2) {{", LARGEST_BLOCK / 2),
            barrier.to_owned(),
            format!("if (lane < span && lane + span < lanes) {values}[lane] = {pair};"),
            "}".to_owned(),
            barrier.to_owned(),
            format!("{name} = {values}[0];"),
            barrier.to_owned(),
        ];
        steps.into_iter().for_each(|step| printer.line(step));
        Ok(())
    }

    /// Prints a statement for a whole block: all its threads follow the scalars, and one does the stores.
    fn on_block(&mut self, printer: &mut Printer, statement: &Stmt) -> Result<()> {
        let barrier = self.spelling.barrier;
        let (program, parallelism) = (printer.program, self.region.parallelism);
        if let Some(nest) = parallelism.inner(statement) {
            let sums: Vec<(Expr, String)> = parallelism
                .reductions(statement, &[])
                .into_iter()
                .map(|(id, operator)| (variable(program, id), operator))
                .collect();
            let sums: Vec<_> = sums.into_iter().filter(|(sum, _)| sum.ty.target().is_none()).collect();
            for (sum, operator) in &sums {
                let name = printer.expression(sum)?;
                identity(operator, &sum.ty)
                    .into_iter()
                    .for_each(|start| printer.line(format!("if (lane > 0) {name} = {start};")));
            }
            let trips = printer.expression(&nest.trips())?;
            printer.line_once(barrier);
            printer.line(format!("for (long part = lane; part < {trips}; part += lanes) {{"));
            Self::counter(printer, &nest, "part")?;
            printer.contents(nest.body)?;
            printer.line("}");
            printer.line(barrier);
            return sums.iter().try_for_each(|(sum, operator)| self.combine_lanes(printer, sum, operator));
        }
        let is_stored = |place: &&Expr| key_of(program, place).is_none_or(|key| printer.cells.contains(&key));
        if !matches!(statement.kind, StmtKind::Evaluate(_)) || !uses::targets(statement).iter().any(is_stored) {
            return printer.structured(statement, &mut |printer, inner| self.on_block(printer, inner));
        }
        printer.line_once(barrier);
        printer.line("if (lane == 0) {");
        printer.statement(statement)?;
        printer.line("}");
        printer.line(barrier);
        Ok(())
    }
}
