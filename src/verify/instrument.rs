//! Adds timers to regions, and calls that record what they leave in memory.

use std::collections::{BTreeMap, BTreeSet};

use super::build::Harness;
use super::roles::{Stranded, indexed_by_thread, label};
use crate::error::Location;
use crate::extract::Extraction;
use crate::extract::skeleton::{self, Node};
use crate::flow::Placement;
use crate::ir::{Expr, ExprKind, Language, Program, Span, Stmt, StmtKind, Storage, Type, VarId};
use crate::translate::{Edits, statements_by_span};

/// What `runtime.c` offers.
pub(super) const DECLARATIONS: &str = "int __tremula_begin(int), __tremula_records(int, int); void __tremula_end(const int *); \
    void __tremula_track(const volatile void *, unsigned long); void *__tremula_allocate(unsigned long, unsigned long); \
    void __tremula_record(int, const char *, const volatile void *, unsigned long, unsigned long, int, int); \
    void __tremula_fill(volatile void *, unsigned long, unsigned long, int, unsigned long, unsigned long, unsigned long); \
    int __tremula_skips_scratch(const volatile void *, unsigned long); \
    void __tremula_drive(void (*)(void), void (*)(void), void (*)(void), double, unsigned long);";
/// How many numbers of one record are filled and compared.
const MOST_LEAVES: usize = 64;

/// The regions that have text of their own, in the order of their timers.
pub(super) fn regions(extraction: &Extraction) -> Vec<(Span, Location, Placement)> {
    let mut found = BTreeMap::new();
    skeleton::for_each(&extraction.run.nodes, &mut |node| {
        if let (Node::Scope(scope), Some(region)) = (node, node.as_region()) {
            found.insert(scope.span, (scope.at.brief(), region.placement));
        }
    });
    // In C++ a constructor or a library call stands for a loop too, and no block can be put around that.
    let is_own_loop = |span: Span| {
        let mut words =
            extraction.program.text(span).split(|letter: char| !letter.is_alphanumeric() && !"_#".contains(letter));
        extraction.program.units[span.unit].language != Language::Cpp
            || words.next().is_some_and(|word| ["for", "while", "do"].contains(&word) || word.starts_with('#'))
    };
    found
        .into_iter()
        .filter(|(span, (_, placement))| {
            span.start < span.end && (*placement != Placement::Serial || is_own_loop(*span))
        })
        .map(|(span, (at, placement))| (span, at, placement))
        .collect()
}

/// One number in each element of an array, as C reaches it.
pub(super) struct Leaf {
    /// What follows the element to name it, such as `.position[1]`.
    pub path: String,
    /// Its size in bytes, negated for an integer.
    pub kind: i32,
    /// Its offset from the place that `path` names.
    pub offset: i32,
}

pub(super) fn leaves(program: &Program, ty: &Type) -> Vec<Leaf> {
    let leaf = |kind: i32, offset: i32| Leaf { path: String::new(), kind, offset };
    let within = |step: String, inner: &Type| {
        leaves(program, inner).into_iter().map(move |leaf| Leaf { path: format!("{step}{}", leaf.path), ..leaf })
    };
    match ty {
        Type::Integer(bytes @ ..=8, _) => vec![leaf(-i32::from(*bytes), 0)],
        Type::Real(bytes @ 4..) => vec![leaf((*bytes).into(), 0)],
        Type::Complex(bytes) => vec![leaf((*bytes).into(), 0), leaf((*bytes).into(), (*bytes).into())],
        Type::Array(element, Some(length)) => {
            let length = length.constant(&|name| program.sizes.get(name)?.value).unwrap_or(1);
            (0..length).flat_map(|place| within(format!("[{place}]"), element)).take(MOST_LEAVES).collect()
        }
        Type::Record(id) if !program.records[id.0].is_union => {
            let fields = program.records[id.0].fields.iter().flat_map(|field| {
                within(if field.name.is_empty() { String::new() } else { format!(".{}", field.name) }, &field.ty)
            });
            fields.take(MOST_LEAVES).collect()
        }
        _ => Vec::new(),
    }
}

/// The calls that record `name`, a C expression of type `ty`.
fn record_calls(program: &Program, region: usize, name: &str, ty: &Type, is_stranded: bool) -> String {
    let (mut element, mut first, mut depth) = (ty, name.to_owned(), 0);
    while let Some(inner) = element.target() {
        depth += usize::from(matches!(inner, Type::Pointer(_)));
        (element, first) = (inner, format!("{first}[0]"));
    }
    let call = |leaf: Leaf| {
        let start = if depth > 0 {
            name.to_owned()
        } else {
            format!("(const volatile char *)&{first}{} + {}", leaf.path, leaf.offset)
        };
        let bytes = if matches!(ty, Type::Pointer(_)) {
            "0".to_owned()
        } else {
            format!("(const volatile char *)(&{name} + 1) - (const volatile char *)({start})")
        };
        format!(
            "__tremula_record({region}, \"{}\", {start}, {bytes}, sizeof({first}), {}, {depth});",
            label(&format!("{name}{}", leaf.path), is_stranded),
            leaf.kind
        )
    };
    leaves(program, element)
        .into_iter()
        .take(if depth > 0 { usize::from(element.width().is_some()) } else { MOST_LEAVES })
        .map(call)
        .collect()
}

/// If `expr` is the data of a C++ container of numbers, how the source reaches that. `vector<bool>` has no addresses.
fn container_data(program: &Program, expr: &Expr) -> Option<String> {
    let ExprKind::Field(holder, id, position) = &expr.kind else { return None };
    expr.ty.target()?.width().filter(|bytes| *bytes > 1)?;
    let holder = if let ExprKind::Deref(reference) = &holder.kind { reference } else { holder };
    let is_named = holder.root_variable().is_some_and(|id| !program.variable(id).is_hidden);
    let name =
        program.designator(holder).filter(|_| is_named && program.records[id.0].fields[*position].name == ".")?;
    Some(format!("(&{name}[0])"))
}

/// The calls that record the arrays that a region names and the sums that it gathers.
fn results(
    program: &Program,
    region: usize,
    statement: &Stmt,
    gathered: &BTreeSet<VarId>,
    stranded: &Stranded,
) -> String {
    let (mut own, mut sums) = (indexed_by_thread(statement), gathered.clone());
    statement.for_each(&mut |inner| match &inner.kind {
        StmtKind::Declare(id, _) => drop(own.insert(*id)),
        StmtKind::Directed(directive, _) => {
            own.extend(directive.private.iter().map(|(id, _)| *id));
            sums.extend(
                directive
                    .reductions
                    .iter()
                    .map(|reduction| reduction.variable)
                    .filter(|_| std::ptr::eq(inner, statement)),
            );
        }
        _ => {}
    });
    statement.for_each_expr(&mut |expr| {
        if let ExprKind::Assign { target, .. } = &expr.kind
            && let (ExprKind::Variable(id), Type::Pointer(_)) = (&target.kind, &target.ty)
        {
            own.insert(*id);
        }
    });
    let (mut named, mut lost) = (BTreeMap::new(), BTreeSet::new());
    statement.for_each_expr(&mut |expr| match &expr.kind {
        ExprKind::Assign { target, .. } if stranded.holds(program, target) => {
            lost.extend(target.root_variable().map(|id| &program.variable(id).name))
        }
        _ => {}
    });
    statement.for_each_expr(&mut |expr| {
        let is_result = |id: VarId| {
            !own.contains(&id)
                && !program.variable(id).is_constant
                && (expr.ty.target().is_some() || sums.contains(&id))
        };
        named.extend(
            program
                .designator(expr)
                .or_else(|| container_data(program, expr))
                .filter(|_| expr.root_variable().is_some_and(is_result))
                .map(|name| (name, &expr.ty)),
        );
    });
    named.into_iter().map(|(name, ty)| record_calls(program, region, &name, ty, lost.contains(&name))).collect()
}

/// `span` with the lines right before it that begin with `start`, which must stay next to their statement.
pub(super) fn with_directives(program: &Program, mut span: Span, start: &str) -> Span {
    let text = &program.units[span.unit].text;
    loop {
        let before = text[..span.start].trim_end();
        let line = before.rfind('\n').map_or(0, |newline| newline + 1);
        if !before[line..].trim_start().to_lowercase().starts_with(start) {
            return span;
        }
        span.start = line;
    }
}

/// Adds the probes to `edits`, and gives the text to put at the end of each unit.
pub(super) fn add_probes(harness: &Harness, edits: &mut Edits) -> Vec<String> {
    let (program, run) = (harness.extraction.program, &harness.extraction.run);
    let (statements, stranded) = (statements_by_span(program), Stranded::new(run));
    let mut gathered: BTreeMap<Span, BTreeSet<VarId>> = BTreeMap::new();
    skeleton::for_each(&run.nodes, &mut |node| {
        if let (Node::Scope(scope), Some(_)) = (node, node.as_region()) {
            let outermost =
                scope.body.iter().filter_map(|inner| if let Node::Loop(nest) = inner { Some(nest) } else { None });
            let sums = outermost
                .flat_map(|nest| &nest.scalars)
                .filter(|(_, role)| matches!(role, skeleton::Role::Reduction(_)));
            gathered.entry(scope.span).or_default().extend(sums.map(|(id, _)| *id));
        }
    });
    let timed = |timer: usize| {
        format!("\n{{ const int __tremula_timer __attribute__((cleanup(__tremula_end))) = __tremula_begin({timer});\n")
    };
    let marked = |timer: usize| {
        (
            format!("\n; const int __tremula_timer_{timer} = __tremula_begin({timer});\n"),
            format!("\n; __tremula_end(&__tremula_timer_{timer});\n"),
        )
    };
    let regions = regions(harness.extraction);
    for (timer, (span, _, placement)) in (1..).zip(&regions) {
        if *placement == Placement::Scop {
            let (before, after) = marked(timer);
            edits.surround(*span, before, after);
            continue;
        }
        let recorded = statements
            .get(span)
            .filter(|_| placement.is_parallel() && harness.is_whole())
            .map(|statement| results(program, timer, statement, &gathered[span], &stranded));
        let recording = |is_after: u8| {
            format!("if (__tremula_records({timer}, {is_after})) {{ {} }}", recorded.as_deref().unwrap_or_default())
        };
        edits.surround(
            with_directives(program, *span, "#"),
            format!("\n{{ {}{}", recording(0), timed(timer)),
            format!("}} {} }}", recording(1)),
        );
    }
    if let Some(span) = run.model_region.as_ref().map(|region| &region.span).filter(|_| harness.is_whole()) {
        let (before, after) = if statements.contains_key(span) { (timed(0), "}".to_owned()) } else { marked(0) };
        edits.surround(*span, before, after);
    }

    let mut tracked = vec![String::new(); program.units.len()];
    let is_in =
        |outer: &Span, inner: &Span| outer.unit == inner.unit && outer.start <= inner.start && inner.end <= outer.end;
    for variable in program.variables.iter().filter(|variable| {
        harness.is_whole()
            && matches!(&variable.ty, Type::Array(element, Some(_)) if element.element().width().is_some())
    }) {
        let call = format!("__tremula_track({0}, sizeof({0}));", variable.name);
        match program.functions.values().find(|function| is_in(&function.span, &variable.span)) {
            Some(function)
                if function.name == "main"
                    && !regions.iter().any(|(span, ..)| is_in(span, &variable.span))
                    && program.text(variable.span).ends_with(';') =>
            {
                edits.surround(variable.span, "", call);
            }
            None if variable.storage == Storage::Static => tracked[variable.span.unit] += &call,
            _ => {}
        }
    }
    tracked
        .into_iter()
        .map(|calls| format!("__attribute__((constructor)) static void __tremula_track_statics(void) {{ {calls} }}\n"))
        .collect()
}
