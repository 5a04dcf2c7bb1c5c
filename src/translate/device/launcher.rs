//! Prints the C function that stands for one directive. It takes the address of each value that it needs, so that C
//! and Fortran call it alike.

use std::collections::HashSet;

use super::Translator;
use super::kernel::{self, Kernel, Region};
use super::printer::{File, Input, Printer, listed, refusal};
use crate::error::Result;
use crate::ir::{BinaryOp, Compute, Construct, DataAction, Directive, Expr, Program, Stmt, StmtKind, Type, VarId};
use crate::translate::uses;
use crate::translate::uses::{Key, key_of};

/// A function that has been printed.
pub(super) struct Function {
    pub name: String,
    pub inputs: Vec<Expr>,
}

/// The blocks of a kernel whose trips the host cannot count.
const DEFAULT_BLOCKS: usize = 1024;

fn start(host: &mut Printer, directive: &Directive, timer: usize) -> Result<()> {
    let queue =
        directive.queue.as_ref().map_or(Ok("OFFLOAD_SYNCHRONOUS".to_owned()), |queue| host.expression(queue))?;
    host.line(format!(
        "offload_at({:?}, {timer}, {queue});",
        directive.at.brief().to_string().replace(|letter: char| !letter.is_ascii_graphic(), "_")
    ));
    match directive.waits.as_deref() {
        Some([]) => host.line("offload_wait_all();"),
        // Tasks that depend on each other share one queue, and so keep their order.
        None if !directive.depends.is_empty() && directive.queue.is_none() => host.line("offload_wait_all();"),
        queues => queues
            .into_iter()
            .flatten()
            .try_for_each(|queue| host.expression(queue).map(|queue| host.line(format!("offload_wait({queue});"))))?,
    }
    Ok(())
}

/// Wraps what `host` has printed into the function `name`. `keeps` says which scalars it writes back.
fn finish(
    mut host: Printer,
    name: String,
    directive: &Directive,
    keeps: &dyn Fn(&Key) -> bool,
) -> Result<(Function, String)> {
    let (mut parameters, mut before, mut after, mut inputs) = (Vec::new(), String::new(), String::new(), Vec::new());
    for (key, Input { expr, name }) in host.inputs.clone() {
        let declaration = host.declaration(&name, &expr.ty.decayed(), false, &expr.at)?;
        if host.program.variable(key.0).is_hidden {
            before += &format!("    {declaration} = 0;\n");
            continue;
        } else if expr.ty.target().is_some() {
            parameters.push(declaration);
        } else {
            parameters.push(host.declaration(
                &format!("{name}_address"),
                &expr.ty.clone().pointer(),
                false,
                &expr.at,
            )?);
            before += &format!("    {declaration} = *{name}_address;\n");
            after.extend(keeps(&key).then(|| format!("    *{name}_address = {name};\n")));
        }
        inputs.push(expr);
    }
    parameters.extend(parameters.is_empty().then(|| "void".to_owned()));
    let heading = listed(&format!("int {name}("), &parameters, ")", 0);
    let place = directive.at.brief().to_string().replace("*/", "* /");
    let text = format!("\n/* {place} */\n{heading}\n{{\n{before}{}{after}    return 1;\n}}\n", host.text);
    Ok((Function { name, inputs }, text))
}

impl Translator<'_> {
    /// The function for a data or `wait` directive; with `closes`, for the end of its region.
    pub(super) fn data_function(&mut self, directive: &Directive, closes: bool) -> Result<Function> {
        let name = self.function_name(&directive.at, if closes { "_end" } else { "" });
        let mut host = Printer::new(&mut self.host);
        start(&mut host, &Directive { waits: directive.waits.clone().filter(|_| !closes), ..directive.clone() }, 0)?;
        let (function, finalizes) = match directive.construct {
            Construct::Data(DataAction::Around) => ("map", false),
            Construct::Data(DataAction::Enter) => ("enter", false),
            Construct::Data(DataAction::Exit(finalizes)) => ("exit", finalizes),
            _ => ("update", false),
        };
        if function == "map" {
            host.line(if closes { "offload_close();" } else { "offload_open();" });
        }
        if !closes {
            directive
                .condition
                .iter()
                .try_for_each(|test| host.atom(test).map(|test| host.line(format!("if (!{test}) return 0;"))))?;
            directive.mappings.iter().try_for_each(|mapping| host.clause(function, mapping, finalizes))?;
        }
        let (function, text) = finish(host, name, directive, &|_| false)?;
        self.functions += &text;
        Ok(function)
    }

    /// The function that runs a compute region. It gives 0 if the region's `if` leaves it to the host.
    pub(super) fn region_function(
        &mut self,
        statement: &Stmt,
        directive: &Directive,
        around: &[&Directive],
        timer: usize,
    ) -> Result<Function> {
        let (name, program) = (self.function_name(&directive.at, ""), self.host.program);
        let inner = uses::directives(statement);
        let scalars = around
            .iter()
            .chain(&inner)
            .flat_map(|directive| &directive.mappings)
            .filter_map(|mapping| mapping.data.root_variable());
        let sums = inner.iter().flat_map(|directive| &directive.reductions).map(|sum| sum.variable);
        let mut kept: HashSet<_> = scalars.chain(sums).collect();
        statement.for_each(&mut |part| match &part.kind {
            StmtKind::Directed(atomic, Some(body)) if atomic.construct == Construct::Atomic => {
                kept.extend(uses::written(program, body).into_keys().map(|key| key.0))
            }
            _ if self.parallelism.shared(part).is_some() => {
                kept.extend(self.parallelism.reductions(part, &[]).into_iter().map(|(id, _)| id))
            }
            _ => {}
        });
        let (written, shares_all) = (
            uses::written(program, statement),
            matches!(directive.construct, Construct::Compute(Compute::Kernels | Compute::Threads)),
        );
        let is_private = |key: &Key| directive.private.iter().any(|(id, _)| *id == key.0);
        let keeps = |key: &Key| {
            written.contains_key(key)
                && !is_private(key)
                && (shares_all || kept.contains(&key.0) || key.1 != program.variable(key.0).name)
        };

        let mut host = Printer::new(&mut self.host);
        directive
            .condition
            .iter()
            .try_for_each(|test| host.atom(test).map(|test| host.line(format!("if (!{test}) return 0;"))))?;
        start(&mut host, directive, timer)?;
        host.line("offload_open();");
        directive.mappings.iter().try_for_each(|mapping| host.clause("map", mapping, false))?;
        let opening = std::mem::take(&mut host.text);
        let region = Region { parallelism: &self.parallelism, directive, dialect: self.dialect, keeps: &keeps };
        let mut launches = Launches {
            region: &region,
            file: &mut self.device,
            kernels: &mut self.kernels,
            stem: name.trim_end_matches('_'),
            block: self.block,
            most_blocks: self.most_blocks,
            is_split: self.parallelism.holds_shared(statement),
            arrays: Vec::new(),
        };
        host.with_locals(&[], statement, |host| launches.statement(host, statement))?;
        let work = std::mem::replace(&mut host.text, opening);
        let is_promised = |array: &Input| {
            around
                .iter()
                .chain(&inner)
                .flat_map(|directive| &directive.mappings)
                .any(|mapping| mapping.is_present && key_of(program, &mapping.data) == key_of(program, &array.expr))
        };
        let mut seen = HashSet::new();
        let outer = launches.arrays.iter().filter(|array| {
            key_of(program, &array.expr)
                .is_some_and(|key| !uses::declared(statement).contains(&key.0) && seen.insert(key))
        });
        outer.into_iter().try_for_each(|array| host.map_if_absent(array, statement, is_promised(array)))?;
        host.text += &work;
        host.line("offload_close();");
        let (function, text) = finish(host, name.clone(), directive, &keeps)?;
        self.functions += &text;
        Ok(function)
    }
}

/// Splits a region into kernels and the host's control around them.
struct Launches<'l, 'a> {
    region: &'l Region<'l>,
    file: &'l mut File<'a>,
    /// The name and the text of each kernel of the program.
    kernels: &'l mut Vec<(String, String)>,
    stem: &'l str,
    block: u32,
    most_blocks: Option<u32>,
    /// Whether the region has parallel loops, and so may be several kernels.
    is_split: bool,
    /// The arrays that the kernels use.
    arrays: Vec<Input>,
}

impl Launches<'_, '_> {
    fn statement(&mut self, host: &mut Printer, statement: &Stmt) -> Result<()> {
        let (program, parallelism) = (host.program, self.region.parallelism);
        let reads_device = |part: &Stmt| part.expressions().into_iter().any(|expr| uses::reaches_memory(program, expr));
        let is_steered_by_device = reads_device(statement)
            || matches!(&statement.kind, StmtKind::Loop(nest)
                if nest.start.iter().any(|start| start.any(&reads_device)) || jumps_by_data(program, &nest.body));
        match &statement.kind {
            _ if parallelism.shared(statement).is_some() => self.launch(host, statement),
            StmtKind::Declare(id, _) if matches!(program.variable(*id).ty, Type::Array(..)) => {
                if reads_device(statement) {
                    return Err(refusal("an array that starts with values from the device", &statement.at));
                }
                let name = host.variable_name(*id);
                host.statement(statement)?;
                host.line(format!("offload_map({name}, {name}, sizeof {name}, OFFLOAD_TO | OFFLOAD_ALWAYS);"));
                Ok(())
            }
            _ if !statement.any(&reads_device) && !parallelism.holds_shared(statement) => host.statement(statement),
            StmtKind::Declare(id, Some((value, _))) if value.ty.width().is_some() => {
                let declaration = host.declare(*id)?;
                host.line(declaration + " = 0;");
                let assignment = kernel::variable(program, *id).assign(None, value.clone());
                self.launch(host, &Stmt { kind: StmtKind::Evaluate(assignment), ..statement.clone() })
            }
            _ if parallelism.holds_shared(statement) && !is_steered_by_device => {
                host.structured(statement, &mut |host, inner| self.statement(host, inner))
            }
            // So that it stays a jump of the host's.
            StmtKind::Block(_) | StmtKind::If(..) if uses::jumps_out(statement) && !reads_device(statement) => {
                host.structured(statement, &mut |host, inner| self.statement(host, inner))
            }
            _ => {
                let is_used = |id: &VarId| {
                    matches!(program.variable(*id).ty, Type::Array(..)) && uses::undeclared(statement).contains(id)
                };
                match self.region.directive.private.iter().find(|(id, _)| self.is_split && is_used(id)) {
                    Some((id, _)) => Err(refusal(
                        &format!(
                            "a use of the private array `{}` outside the parallel loops",
                            program.variable(*id).name
                        ),
                        &statement.at,
                    )),
                    None => self.launch(host, statement),
                }
            }
        }
    }

    fn launch(&mut self, host: &mut Printer, statement: &Stmt) -> Result<()> {
        let name = format!(
            "{}_kernel{}",
            self.stem,
            self.kernels.iter().filter(|(name, _)| name.starts_with(&format!("{}_kernel", self.stem))).count() + 1
        );
        let Kernel { text, inputs, sums, trips, has_trip_per_block } =
            kernel::write(self.file, self.region, &name, statement)?;
        let directives: Vec<&Directive> = [self.region.directive]
            .into_iter()
            .chain(uses::directives(statement).into_iter().filter(|inner| !std::ptr::eq(*inner, self.region.directive)))
            .collect();
        let on_device = self.region.directive.construct != Construct::Compute(Compute::Threads);
        let tile = directives
            .iter()
            .filter_map(|directive| directive.sharing.as_ref())
            .map(|sharing| &sharing.tile)
            .find(|tile| !tile.is_empty());
        let factors: Vec<Expr> = tile
            .cloned()
            .unwrap_or_else(|| directives.iter().flat_map(|directive| directive.gang_size.clone()).collect());
        let threads = match factors.into_iter().reduce(|a, b| a.binary(BinaryOp::Multiply, b)) {
            _ if trips.is_empty() => "1".to_owned(),
            Some(asked) => format!("GREATER({}, 1)", host.expression(&asked)?),
            None => self.block.to_string(),
        };
        let counts = trips
            .iter()
            .filter(|count| !uses::reaches_memory(host.program, count))
            .map(|count| host.expression(count).map(|count| format!("GREATER({count}, 0)")));
        let counts = counts.collect::<Result<Vec<_>>>()?;
        let mut blocks = match counts.join(" * ") {
            _ if counts.len() < trips.len() => DEFAULT_BLOCKS.to_string(),
            all if all.is_empty() => "1".to_owned(),
            all if has_trip_per_block => all,
            all => format!("({all} + threads - 1) / threads"),
        };
        let asked =
            directives.iter().find_map(|directive| directive.gangs.as_ref()).filter(|_| on_device && !trips.is_empty());
        let asked =
            asked.map(|gangs| host.expression(gangs).map(|gangs| format!("GREATER({gangs}, 1)"))).transpose()?;
        for limit in asked
            .into_iter()
            .chain(self.most_blocks.map(|most| most.to_string()))
            .chain((!sums.is_empty()).then(|| "OFFLOAD_MOST_PARTS".to_owned()))
        {
            blocks = format!("LESSER({blocks}, {limit})");
        }
        host.line("{");
        host.line(format!("const long threads = {threads}, blocks = {blocks};"));
        let mut arguments = Vec::new();
        for (input, is_cell) in inputs {
            let kind = if is_cell {
                "CELL"
            } else if input.expr.ty.target().is_some() {
                "ARRAY"
            } else {
                "VALUE"
            };
            arguments.push(format!("{kind}({})", host.expression(&input.expr)?));
            self.arrays.extend((kind == "ARRAY").then_some(input));
        }
        let mut endings = Vec::new();
        for (sum, operator) in sums {
            let (total, ty) = (host.expression(&sum)?, host.type_name(&sum.ty, &sum.at)?);
            host.line(format!("{ty} {total}_parts[OFFLOAD_MOST_PARTS];"));
            arguments.push(format!("PARTS({total}_parts, blocks)"));
            endings.push(format!(
                "for (long part = 0; part < blocks; part++) {total} = {};",
                kernel::combined(&operator, &total, &format!("{total}_parts[part]"))
            ));
        }
        let list = if arguments.is_empty() { "NULL" } else { "arguments" };
        if !arguments.is_empty() {
            host.line(listed("const offload_argument arguments[] = {", &arguments, "};", host.depth));
        }
        host.line(format!(
            "offload_launch({}, blocks, threads, {}, {list}); /* {name} */",
            self.kernels.len(),
            arguments.len()
        ));
        endings.into_iter().for_each(|ending| host.line(ending));
        host.line("}");
        self.kernels.push((name, text));
        Ok(())
    }
}

/// Whether a kernel for a part of `statement` would have to leave the loop around it, which then runs on one thread.
fn jumps_by_data(program: &Program, statement: &Stmt) -> bool {
    uses::jumps_out(statement)
        && (statement.expressions().into_iter().any(|expr| uses::reaches_memory(program, expr))
            || statement.children().into_iter().any(|child| jumps_by_data(program, child)))
}
