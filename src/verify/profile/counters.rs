//! Puts counters into a program's text, so that the runs of each probe can be told from them.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::extract::skeleton::Probe;
use crate::ir::{Expr, Language, Program, Section, Span, Stmt, StmtKind};
use crate::translate::{self, Edits};

/// Declared as pure, the call may also stand in a pure procedure and in `do concurrent`.
const FORTRAN_CALL: &str = "block\ninterface\npure subroutine tremula_count(number) bind(c, name='__tremula_count')\n\
    integer(4), value :: number\nend subroutine\nend interface\ncall tremula_count";

/// The counters of one build.
pub(super) struct Counters<'a> {
    program: &'a Program,
    /// Each `if` by its test, with the `if` whose `else if` it is.
    tests: HashMap<Span, (&'a Stmt, Option<&'a Stmt>)>,
    switches: HashMap<Span, &'a [Section]>,
    placed: IndexSet<Probe>,
}

impl<'a> Counters<'a> {
    pub fn new(program: &'a Program, probes: impl IntoIterator<Item = Probe>) -> Self {
        let mut counters = Self { program, tests: HashMap::new(), switches: HashMap::new(), placed: IndexSet::new() };
        for body in program.functions.values().filter_map(|function| function.body.as_ref().ok()) {
            body.for_each(&mut |statement| counters.note(statement));
        }
        counters.placed = probes.into_iter().flat_map(|probe| counters.terms(probe)).map(|(_, probe)| probe).collect();
        counters
    }

    fn note(&mut self, statement: &'a Stmt) {
        match &statement.kind {
            StmtKind::Switch(subject, sections) => self.switches.extend(subject.span.map(|span| (span, &sections[..]))),
            StmtKind::If(Expr { span: Some(test), .. }, _, otherwise) => {
                self.tests.entry(*test).or_insert((statement, None));
                if let Some(next @ Stmt { kind: StmtKind::If(Expr { span: Some(test), .. }, ..), .. }) =
                    otherwise.as_deref()
                {
                    self.tests.insert(*test, (next, Some(statement)));
                }
            }
            _ => {}
        }
    }

    fn is_fortran(&self, span: Span) -> bool {
        self.program.units[span.unit].language == Language::Fortran
    }

    /// The runs of `probe` as a signed sum of counters. No statement fits into a test in Fortran.
    fn terms(&self, probe: Probe) -> Vec<(f64, Probe)> {
        let test = if let Probe::Expression(span) = probe { Some(span) } else { None };
        match test.filter(|span| self.is_fortran(*span)).and_then(|span| self.tests.get(&span)) {
            Some((_, Some(Stmt { kind: StmtKind::If(Expr { span: Some(earlier), .. }, arm, _), .. }))) => {
                [self.terms(Probe::Expression(*earlier)), vec![(-1.0, Probe::Alone(arm.span))]].concat()
            }
            Some((statement, _)) => vec![(1.0, Probe::Before(statement.span))],
            None => vec![(1.0, probe)],
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.placed.len()
    }

    /// How often `probe` ran, given the counters' values.
    pub fn runs(&self, probe: Probe, values: &[f64]) -> f64 {
        let value = |probe: &Probe| self.placed.get_index_of(probe).and_then(|number| values.get(number));
        self.terms(probe).iter().map(|(sign, probe)| sign * value(probe).unwrap_or(&0.0)).sum()
    }

    /// The edits that make the program sequential and raise the counters.
    pub fn edits(&self) -> Edits {
        let mut edits = translate::to_sequential(self.program);
        for (number, probe) in self.placed.iter().enumerate() {
            let (Probe::Expression(span)
            | Probe::Alone(span)
            | Probe::Before(span)
            | Probe::After(span)
            | Probe::Case(span, _)) = *probe;
            let (before, after) =
                if self.is_fortran(span) { self.in_fortran(*probe, number) } else { self.in_c(*probe, number) };
            edits.surround(span, before, after);
        }
        edits
    }

    fn in_c(&self, probe: Probe, number: usize) -> (String, String) {
        let counter = format!("__tremula_counts[{number}]");
        match probe {
            Probe::Expression(_) => (format!("(++{counter}, "), ")".to_owned()),
            Probe::Alone(_) => (format!("{{ ++{counter};\n"), "\n}".to_owned()),
            Probe::Before(_) => (format!("++{counter};\n"), String::new()),
            Probe::After(_) => (String::new(), format!("\n++{counter};\n")),
            Probe::Case(subject, (section, is_selected)) => {
                let value = format!("__tremula_subject{number}");
                let sections = self.switches.get(&subject).copied().unwrap_or_default();
                let selects = |section: &Section| {
                    let size = |name: &str| self.program.sizes.get(name)?.value;
                    let end = |end: &Option<Expr>| end.as_ref().and_then(|end| end.constant(&size));
                    let ranges = section.values.iter().flatten().filter_map(|(low, high)| end(low).zip(end(high)));
                    ranges
                        .map(|(low, high)| format!("({low} <= (long){value} && (long){value} <= {high}) || "))
                        .collect::<String>()
                };
                let test = match is_selected {
                    true => format!("({}0)", sections.get(section).map(selects).unwrap_or_default()),
                    false => format!("!({}0)", sections.iter().take(section).map(selects).collect::<String>()),
                };
                let kind = if self.program.units[subject.unit].language == Language::Cpp { "auto" } else { "long" };
                (format!("(({{ {kind} {value} = "), format!("; {counter} += {test}; {value}; }}))"))
            }
        }
    }

    fn in_fortran(&self, probe: Probe, number: usize) -> (String, String) {
        let call = format!("{FORTRAN_CALL}({number})\nend block\n");
        match probe {
            Probe::After(_) => (String::new(), format!("\n{call}")),
            Probe::Alone(span)
                if self.program.units[span.unit].text[..span.start].trim_end_matches(' ').ends_with(')') =>
            {
                (format!(" then\n{call}"), "\nend if\n".to_owned())
            }
            _ => (call, String::new()),
        }
    }
}
