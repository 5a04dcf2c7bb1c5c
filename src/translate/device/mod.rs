//! Translates parallel regions into OpenCL or CUDA kernels, and directives into calls of generated C functions.
//!
//! Invariant: a construct that cannot be translated is refused at its line, never left out.

mod data;
mod dialect;
mod expression;
mod extent;
mod kernel;
mod launcher;
mod loops;
mod printer;
mod statement;

use std::collections::HashSet;

pub use self::dialect::Dialect;
use self::launcher::Function;
use self::loops::Parallelism;
pub(super) use self::loops::accumulates;
use self::printer::{File, refusal};
use super::{Edits, Files, limits, to_sequential, uses};
use crate::error::{Error, Location, Result};
use crate::extract::Extraction;
use crate::ir::{
    Api, Compute, Construct, DataAction, Directive, Expr, ExprKind, Language, Program, Span, Stmt, StmtKind, Storage,
};
use crate::predict::{DEFAULT_BLOCK, Launch};

const MACROS: &str = "#define LESSER(a, b) ((a) < (b) ? (a) : (b))\n#define GREATER(a, b) ((a) > (b) ? (a) : (b))\n";

/// A program with its regions on a device.
pub(crate) struct Offloaded {
    /// What becomes of the program's own text.
    pub edits: Edits,
    /// What C needs before that text.
    pub prototypes: String,
    /// The kernels, and the C files that launch them.
    pub files: Files,
}

/// What a translation depends on besides the program.
pub(crate) struct Choices<'c> {
    pub dialect: Dialect,
    pub launch: Launch,
    /// The value of a size macro.
    pub size: &'c dyn Fn(&str) -> Option<i64>,
    /// The timer of the region with this text.
    pub timer: &'c dyn Fn(Span) -> usize,
    /// Whether the region at this line stays on the host.
    pub stays: &'c dyn Fn(&Location) -> bool,
}

struct Translator<'a> {
    dialect: Dialect,
    parallelism: Parallelism,
    block: u32,
    most_blocks: Option<u32>,
    is_fortran: bool,
    /// Whether regions for the host's threads are offloaded too, as they are in a program with no others.
    offloads_threads: bool,
    host: File<'a>,
    device: File<'a>,
    kernels: Vec<(String, String)>,
    functions: String,
    names: HashSet<String>,
    edits: Edits,
    prototypes: String,
}

pub(crate) fn offload(extraction: &Extraction, choices: &Choices) -> Result<Offloaded> {
    let (program, dialect, launch) = (extraction.program, choices.dialect, choices.launch);
    limits::check_calls(program, &[Api::OpenAcc, Api::OpenMp])?;
    let is_for_device =
        |directive: &&Directive| matches!(directive.construct, Construct::Compute(kind) if kind != Compute::Threads);
    let mut translator = Translator {
        dialect,
        parallelism: Parallelism::new(extraction),
        block: launch
            .block
            .or(launch.default_block)
            .unwrap_or(DEFAULT_BLOCK)
            .min(launch.largest_block.unwrap_or(u32::MAX)),
        most_blocks: launch.most_blocks,
        is_fortran: program.units.iter().any(|unit| unit.language == Language::Fortran),
        offloads_threads: !program.bodies().any(|body| uses::directives(body).iter().any(is_for_device)),
        host: File::new(program, None),
        device: File::new(program, Some(dialect)),
        kernels: Vec::new(),
        functions: String::new(),
        names: HashSet::new(),
        edits: to_sequential(program),
        prototypes: String::new(),
    };
    program.bodies().try_for_each(|body| translator.statement(body, &mut Vec::new(), choices))?;
    if translator.kernels.is_empty() {
        return Err(Error::new("this program has no parallel region to translate")
            .at(&extraction.run.entry.at)
            .help("mark its loops with OpenACC or OpenMP"));
    }
    let size = |name: &str| {
        (choices.size)(name).ok_or_else(|| {
            Error::new(format!("the size `{name}` has no value")).help(format!("give it with -p {name}=VALUE"))
        })
    };
    let (names, kernels): (Vec<String>, String) = translator.kernels.into_iter().unzip();
    let (in_kernels, in_host) = dialect.directory(&names);
    let (for_device, for_host) = (translator.device.definitions(&size)?, translator.host.definitions(&size)?);
    let files = [
        (dialect.kernel_file(), format!("{}{MACROS}{for_device}{kernels}\n{in_kernels}", dialect.spelling().prelude)),
        (
            "regions.c",
            format!("#include <math.h>\n\n#include \"offload.h\"\n\n{in_host}{for_host}{}", translator.functions),
        ),
        ("offload.h", include_str!("runtime/offload.h").to_owned()),
        ("offload.c", include_str!("runtime/offload.c").to_owned()),
        ("device.c", dialect.device_source().to_owned()),
    ];
    Ok(Offloaded {
        edits: translator.edits,
        prototypes: translator.prototypes,
        files: files.map(|(name, text)| (name.to_owned(), text)).into(),
    })
}

/// What lines up the start of a directive with the code after it. The preprocessor moves directives to the margin.
fn indent_of<'p>(program: &'p Program, statement: &Stmt) -> &'p str {
    let (before, after) = program.units[statement.span.unit].text.split_at(statement.span.start);
    let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '!']);
    let line = after.lines().find(is_code).filter(|_| before.ends_with('\n')).unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

/// `expr` as C for the host.
pub(super) fn host_text(program: &Program, expr: &Expr) -> Result<String> {
    printer::Printer::new(&mut File::new(program, None)).expression(expr)
}

/// How Fortran names a value that the IR reaches through the record of an array, or through a parameter of its own.
fn in_fortran(program: &Program, expr: &Expr) -> Option<String> {
    Some(match &expr.kind {
        ExprKind::Variable(id) => {
            let variable = program.variable(*id);
            let extent = variable
                .name
                .rsplit_once("_size")
                .filter(|(_, axis)| variable.storage == Storage::Parameter && axis.parse::<u8>().is_ok());
            extent.map_or(variable.name.clone(), |(array, axis)| format!("size({array}, {axis}, kind=8)"))
        }
        ExprKind::Deref(pointer) => in_fortran(program, pointer)?,
        ExprKind::Field(record, id, position) => {
            match (in_fortran(program, record)?, program.records[id.0].rank(), position) {
                (holder, None, _) => format!("{holder}%{}", program.records[id.0].fields[*position].name),
                (array, _, 0) => array,
                (array, ..) => format!(
                    "{}({array}, {}, kind=8)",
                    if position % 2 == 1 { "lbound" } else { "ubound" },
                    position.div_ceil(2)
                ),
            }
        }
        _ => return None,
    })
}

impl Translator<'_> {
    /// A new name for a function at this line. Fortran looks for it with an underscore at its end.
    fn function_name(&mut self, at: &Location, suffix: &str) -> String {
        let file = at.brief().file;
        let letters = file.split('.').next().unwrap_or_default().chars().take(24);
        let stem: String = letters
            .map(|letter| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' })
            .collect();
        let mut candidates = (0..).map(|repeat| format!("at_{stem}_{}{suffix}{}", at.line, "x".repeat(repeat)));
        candidates.find(|name| self.names.insert(name.clone())).unwrap_or_default()
            + if self.is_fortran { "_" } else { "" }
    }

    /// The call of `function` in the language of the text at `span`.
    fn call(&mut self, function: &Function, span: Span) -> Result<String> {
        let program = self.host.program;
        let argument = |input: &Expr| {
            let is_object = input.root_variable().is_some_and(|id| {
                !matches!(input.kind, ExprKind::Variable(_)) || program.text(program.variable(id).span).contains('&')
            });
            let text = match program.units[span.unit].language {
                Language::Fortran => in_fortran(program, input),
                Language::Cpp if is_object => None,
                _ => program
                    .designator(input)
                    .map(|name| if input.ty.target().is_some() { name } else { format!("&{name}") }),
            };
            text.ok_or_else(|| refusal("a member or a reference in a region", &input.at))
        };
        let arguments = function.inputs.iter().map(argument).collect::<Result<Vec<_>>>()?;
        if self.is_fortran {
            return Ok(format!("call {}({})\n", function.name.trim_end_matches('_'), arguments.join(", ")));
        }
        let parameters =
            if arguments.is_empty() { "void".to_owned() } else { vec!["const void *"; arguments.len()].join(", ") };
        self.prototypes += &format!("int {}({parameters});\n", function.name);
        Ok(format!("{}({})", function.name, arguments.join(", ")))
    }

    fn statement<'s>(&mut self, statement: &'s Stmt, around: &mut Vec<&'s Directive>, choices: &Choices) -> Result<()> {
        let (depth, end) = (around.len(), if self.is_fortran { "" } else { ";" });
        if let StmtKind::Directed(directive, body) = &statement.kind {
            let program = self.host.program;
            let indent = indent_of(program, statement);
            if directive.api == Api::OpenAcc || matches!(directive.construct, Construct::Data(_)) {
                limits::check_words(program, &[directive])?;
            }
            around.push(directive);
            match (directive.construct, body) {
                (Construct::Compute(_), _) if (choices.stays)(&directive.at) => {}
                (Construct::Compute(kind), Some(body)) if kind != Compute::Threads || self.offloads_threads => {
                    limits::check_words(program, &uses::directives(statement))?;
                    limits::check_foralls(program, statement)?;
                    let function =
                        self.region_function(statement, directive, &around[..depth], (choices.timer)(statement.span))?;
                    let call = self.call(&function, statement.span)?;
                    match directive.condition {
                        None => self.edits.replace_whole(statement.span, format!("{indent}{call}{end}")),
                        Some(_) if self.is_fortran => return Err(refusal("an `if` clause in Fortran", &directive.at)),
                        Some(_) => self.edits.surround(
                            body.span,
                            format!("{{ if (!{call}) {{\n{indent}"),
                            format!("\n{indent}}} }}"),
                        ),
                    }
                    around.truncate(depth);
                    return Ok(());
                }
                (Construct::Data(DataAction::Around), Some(_)) => {
                    let [opening, closing] = [false, true].map(|closes| {
                        self.data_function(directive, closes).and_then(|function| self.call(&function, statement.span))
                    });
                    let (before, after) = if self.is_fortran {
                        (format!("{indent}{}", opening?), format!("\n{indent}{}", closing?))
                    } else {
                        (format!("{indent}{{ {};", opening?), format!("\n{indent}{}; }}", closing?))
                    };
                    self.edits.surround(statement.span, before, after);
                }
                // What `declare` would keep on the device goes there with each region that uses it.
                (Construct::Data(DataAction::Around), None) => {}
                (Construct::Data(_) | Construct::Wait, None) => {
                    let function = self.data_function(directive, false)?;
                    let call = self.call(&function, statement.span)?;
                    self.edits.replace(directive.span, format!("{indent}{call}{end}\n"));
                }
                _ => {}
            }
        }
        statement.children().into_iter().try_for_each(|child| self.statement(child, around, choices))?;
        around.truncate(depth);
        Ok(())
    }
}
