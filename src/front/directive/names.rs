//! Tells from its leading words what kind of directive a line is.

use super::syntax::Clause;
use crate::error::{Error, Location, Result};
use crate::ir::{Api, Compute, Construct, DataAction, Directive, Independence, Sharing, Span};

/// A directive before its clauses are applied.
pub(super) struct Named<'a> {
    pub directive: Directive,
    pub clauses: Vec<Clause<'a>>,
    /// Whether it governs the statement that follows.
    pub governs: bool,
}

const OPENACC: [&str; 18] = [
    "parallel",
    "kernels",
    "serial",
    "loop",
    "data",
    "enter",
    "exit",
    "host_data",
    "declare",
    "update",
    "cache",
    "routine",
    "atomic",
    "wait",
    "init",
    "shutdown",
    "set",
    "end",
];
/// The OpenMP words that combine into one directive name.
const OPENMP_COMBINABLE: [&str; 13] = [
    "target",
    "teams",
    "distribute",
    "parallel",
    "for",
    "do",
    "loop",
    "simd",
    "sections",
    "workshare",
    "master",
    "masked",
    "taskloop",
];
const OPENMP_OTHERS: [&str; 46] = [
    "section",
    "single",
    "critical",
    "atomic",
    "task",
    "taskgroup",
    "taskwait",
    "taskyield",
    "barrier",
    "flush",
    "ordered",
    "threadprivate",
    "declare",
    "begin",
    "end",
    "requires",
    "cancel",
    "cancellation",
    "scan",
    "depobj",
    "allocate",
    "allocators",
    "metadirective",
    "assume",
    "assumes",
    "error",
    "nothing",
    "interop",
    "dispatch",
    "scope",
    "tile",
    "unroll",
    "groupprivate",
    "target_data",
    "taskgraph",
    "declare_target",
    "declare_mapper",
    "declare_reduction",
    "declare_simd",
    "declare_variant",
    "fuse",
    "interchange",
    "reverse",
    "split",
    "stripe",
    "workshare",
];

/// `None` for a directive that has no effect on the model.
pub(super) fn identify<'a>(api: Api, words: &[Clause<'a>], span: Span, at: &Location) -> Result<Option<Named<'a>>> {
    let names: Vec<&str> = words.iter().map(|word| word.name.as_str()).collect();
    let Some(first) = names.first() else { return Err(Error::new("this directive has no name")) };
    let form = if api == Api::OpenAcc { openacc(&names) } else { openmp(words, &names) };
    let Some(Form { construct, sharing, length, governs }) = form else {
        let known =
            if api == Api::OpenAcc { OPENACC.to_vec() } else { [&OPENMP_COMBINABLE[..], &OPENMP_OTHERS].concat() };
        let family = if api == Api::OpenAcc { "OpenACC directive" } else { "OpenMP directive" };
        return if known.contains(first) { Ok(None) } else { Err(Error::unknown(family, first, known)) };
    };
    // A name with an argument, such as `wait(1)`, is also its own first clause.
    let clauses = words
        .iter()
        .enumerate()
        .filter(|(place, word)| *place >= length || word.argument.is_some())
        .map(|(_, word)| word.clone());
    let mut directive = Directive { sharing, ..Directive::new(api, construct, span, at) };
    if construct == Construct::Wait {
        directive.waits = Some(Vec::new());
    }
    Ok(Some(Named { directive, clauses: clauses.collect(), governs }))
}

struct Form {
    construct: Construct,
    sharing: Option<Sharing>,
    /// How many words make up the name.
    length: usize,
    governs: bool,
}

fn around(construct: Construct, length: usize) -> Option<Form> {
    Some(Form { construct, sharing: None, length, governs: true })
}

fn alone(construct: Construct, length: usize) -> Option<Form> {
    Some(Form { construct, sharing: None, length, governs: false })
}

fn sharing(independence: Independence, threads: bool, lanes: bool) -> Option<Sharing> {
    Some(Sharing { independence, threads, lanes, collapse: 1, chunk: None, on_demand: false, tile: Vec::new() })
}

fn openacc(names: &[&str]) -> Option<Form> {
    let with_loop = |construct: Construct, length: usize| {
        Some(Form { construct, sharing: sharing(Independence::OfRegion, true, true), length, governs: true })
    };
    let compute = |kind: Compute| {
        if names.get(1) == Some(&"loop") {
            with_loop(Construct::Compute(kind), 2)
        } else {
            around(Construct::Compute(kind), 1)
        }
    };
    match names {
        ["parallel", ..] => compute(Compute::Device),
        ["kernels", ..] => compute(Compute::Kernels),
        ["serial", ..] => compute(Compute::DeviceSerial),
        ["loop", ..] => with_loop(Construct::Plain, 1),
        ["data", ..] => around(Construct::Data(DataAction::Around), 1),
        ["enter", "data", ..] => alone(Construct::Data(DataAction::Enter), 2),
        ["exit", "data", ..] => alone(Construct::Data(DataAction::Exit(false)), 2),
        ["declare", ..] => alone(Construct::Data(DataAction::Around), 1),
        ["update", ..] => alone(Construct::Data(DataAction::Update), 1),
        ["host_data", ..] => around(Construct::Plain, 1),
        ["cache", ..] => alone(Construct::Cache, 1),
        ["atomic", ..] => around(Construct::Atomic, names.len()),
        ["wait", ..] => alone(Construct::Wait, 1),
        _ => None,
    }
}

fn openmp(words: &[Clause], names: &[&str]) -> Option<Form> {
    match names {
        ["target", "data", ..] => around(Construct::Data(DataAction::Around), 2),
        ["target_data", ..] => around(Construct::Data(DataAction::Around), 1),
        ["target", "enter", "data", ..] => alone(Construct::Data(DataAction::Enter), 3),
        ["target", "exit", "data", ..] => alone(Construct::Data(DataAction::Exit(false)), 3),
        ["target", "update", ..] => alone(Construct::Data(DataAction::Update), 2),
        ["declare", "target", ..] => alone(Construct::Data(DataAction::Around), 2),
        ["declare_target", ..] => alone(Construct::Data(DataAction::Around), 1),
        ["requires", needs @ ..] if needs.contains(&"unified_shared_memory") || needs.contains(&"self_maps") => {
            alone(Construct::UnifiedMemory, 1)
        }
        ["single", ..] => around(Construct::Single, 1),
        ["critical", ..] => around(Construct::Critical, 1),
        ["ordered", rest @ ..] if !rest.contains(&"depend") && !rest.contains(&"doacross") => {
            around(Construct::Critical, 1)
        }
        ["atomic", ..] => around(Construct::Atomic, 1),
        ["task" | "section", ..] => around(Construct::Task, 1),
        ["taskgroup", ..] => around(Construct::TaskGroup, 1),
        ["taskwait" | "barrier", ..] => alone(Construct::Wait, 1),
        _ => {
            let length = words
                .iter()
                .take_while(|word| word.argument.is_none() && OPENMP_COMBINABLE.contains(&word.name.as_str()))
                .count();
            let has = |options: &[&str]| names[..length].iter().any(|name| options.contains(name));
            let construct = match names[..length] {
                [] => return None,
                ["target", ..] => Construct::Compute(Compute::Device),
                _ if has(&["parallel", "teams"]) => Construct::Compute(Compute::Threads),
                ["master" | "masked"] => Construct::Single,
                ["sections"] => Construct::TaskGroup,
                _ => Construct::Plain,
            };
            let (threads, lanes) = (has(&["for", "do", "loop", "distribute", "taskloop"]), has(&["simd"]));
            let sharing = sharing(Independence::Asserted, threads, lanes).filter(|_| threads || lanes);
            Some(Form { construct, sharing, length, governs: true })
        }
    }
}
