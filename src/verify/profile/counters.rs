//! Puts counters into a program's text, so that the runs of each probe can be told from them.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::extract::skeleton::Probe;
use crate::ir::{BinaryOp, Expr, ExprKind, Language, Program, Section, Span, Stmt, StmtKind, library};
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
    /// The operands of the logical operators in Fortran's tests.
    operands: HashMap<Span, Operand>,
    placed: IndexSet<Probe>,
}

/// No statement fits into a test in Fortran, so an operand is evaluated once more, ahead of its `if`.
#[derive(Clone)]
struct Operand {
    statement: Span,
    /// The tests that come before it, with the outcomes that lead to it.
    path: Vec<(Span, bool)>,
}

impl<'a> Counters<'a> {
    pub fn new(program: &'a Program, probes: impl IntoIterator<Item = Probe>) -> Self {
        let (tests, switches, operands, placed) = Default::default();
        let mut counters = Self { program, tests, switches, operands, placed };
        for body in program.bodies() {
            body.for_each(&mut |statement| counters.note(statement));
        }
        counters.placed = probes.into_iter().flat_map(|probe| counters.terms(probe)).map(|(_, probe)| probe).collect();
        counters
    }

    fn note(&mut self, statement: &'a Stmt) {
        match &statement.kind {
            StmtKind::Switch(subject, sections) => self.switches.extend(subject.span.map(|span| (span, &sections[..]))),
            StmtKind::If(Expr { span: Some(test), .. }, _, otherwise) => {
                if self.is_fortran(*test) && !self.tests.contains_key(test) {
                    self.note_chain(statement, Operand { statement: statement.span, path: Vec::new() });
                }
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

    /// Notes the operands in an `if` and its `else if`s, as far as evaluating them twice changes nothing.
    fn note_chain(&mut self, statement: &Stmt, mut way: Operand) {
        let StmtKind::If(test @ Expr { span: Some(span), .. }, _, otherwise) = &statement.kind else { return };
        let mut may_have_effects = false;
        test.for_each(&mut |part| {
            may_have_effects |= matches!(&part.kind, ExprKind::Function(name) if !library::is_system(name))
        });
        if !may_have_effects {
            self.note_operands(test, &way);
            way.path.push((*span, false));
            otherwise.iter().for_each(|next| self.note_chain(next, way.clone()));
        }
    }

    fn note_operands(&mut self, test: &Expr, way: &Operand) {
        match &test.kind {
            ExprKind::Unary(_, inner) | ExprKind::Convert(inner) => self.note_operands(inner, way),
            ExprKind::Binary(operation @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let Some((first, second)) = left.span.zip(right.span) else { return };
                let further =
                    Operand { path: [&way.path[..], &[(first, *operation == BinaryOp::And)]].concat(), ..*way };
                self.note_operands(left, way);
                self.note_operands(right, &further);
                self.operands.extend([(first, way.clone()), (second, further)]);
            }
            _ => {}
        }
    }

    fn is_fortran(&self, span: Span) -> bool {
        self.program.units[span.unit].language == Language::Fortran
    }

    /// The runs of `probe` as a signed sum of counters. No statement fits into a test in Fortran.
    fn terms(&self, probe: Probe) -> Vec<(f64, Probe)> {
        let test = match probe {
            Probe::Expression(span) | Probe::Holds(span) if self.is_fortran(span) => span,
            _ => return vec![(1.0, probe)],
        };
        match self.tests.get(&test) {
            Some((_, Some(Stmt { kind: StmtKind::If(Expr { span: Some(earlier), .. }, arm, _), .. }))) => {
                [self.terms(Probe::Expression(*earlier)), vec![(-1.0, Probe::Alone(arm.span))]].concat()
            }
            Some((statement, _)) => vec![(1.0, Probe::Before(statement.span))],
            None => Vec::from_iter(self.operands.contains_key(&test).then_some((1.0, probe))),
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
            | Probe::Holds(span)
            | Probe::Elements(span, _)
            | Probe::Alone(span)
            | Probe::Before(span)
            | Probe::After(span)
            | Probe::Case(span, _)) = *probe;
            let (before, after) =
                if self.is_fortran(span) { self.in_fortran(*probe, number) } else { self.in_c(*probe, number) };
            let operand = self.operands.get(&span).filter(|_| matches!(probe, Probe::Expression(_) | Probe::Holds(_)));
            edits.surround(operand.map_or(span, |operand| operand.statement), before, after);
        }
        edits
    }

    fn in_c(&self, probe: Probe, number: usize) -> (String, String) {
        let counter = format!("__tremula_counts[{number}]");
        match probe {
            Probe::Expression(_) => (format!("(++{counter}, "), ")".to_owned()),
            Probe::Holds(_) => ("((".to_owned(), format!(") ? (++{counter}, 1) : 0)")),
            Probe::Elements(_, size) => {
                let bytes = format!("__tremula_bytes{number}");
                (format!("(({{ unsigned long {bytes} = "), format!("; {counter} += {bytes} / {size}; {bytes}; }}))"))
            }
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
            Probe::Expression(span) | Probe::Holds(span) => {
                let own = matches!(probe, Probe::Holds(_)).then_some((span, true));
                let path = self.operands[&span].path.iter().copied().chain(own);
                let guarded = path.rev().fold(call, |inner, (test, holds)| {
                    let text = &self.program.units[test.unit].text[test.start..test.end];
                    format!("if ({}({text})) then\n{inner}end if\n", if holds { "" } else { ".not." })
                });
                (guarded, String::new())
            }
            Probe::Alone(span)
                if self.program.units[span.unit].text[..span.start].trim_end_matches(' ').ends_with(')') =>
            {
                (format!(" then\n{call}"), "\nend if\n".to_owned())
            }
            _ => (call, String::new()),
        }
    }
}
