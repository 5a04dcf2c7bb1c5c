//! Runs statements, and the jumps between them.

use super::place::Place;
use super::{Interpreter, Jump};
use crate::error::{Location, Result};
use crate::extract::memory::{Known, Pointer, Slot, Value};
use crate::extract::skeleton::{Event, Node, Probe, Region, Scope, ScopeKind, Site};
use crate::extract::symbols::{Meaning, Origin, Parameter};
use crate::flow::Placement;
use crate::ir::{Expr, ExprKind, Section, Span, Stmt, StmtKind, Storage, Type, VarId, library};
use crate::sym::{Cond, Poly};

const JUMPS: [Jump; 4] = [Jump::Break, Jump::Continue, Jump::Return, Jump::Exit];

impl Interpreter<'_> {
    pub(super) fn execute(&mut self, statement: &Stmt) -> Result<()> {
        let at = &statement.at;
        self.count_step(at)?;
        match &statement.kind {
            StmtKind::Evaluate(expr) => drop(self.evaluate(expr)?),
            StmtKind::Declare(id, initial) => self.declare(*id, initial.as_ref(), at)?,
            StmtKind::Block(body) => {
                self.sequence(body)?;
                self.end_scope(body);
            }
            StmtKind::If(test, then, otherwise) => self.conditional(test, then, otherwise.as_deref(), at)?,
            StmtKind::Loop(nest) => self.repetition(nest, statement)?,
            StmtKind::Switch(subject, sections) => {
                let value = self.evaluate(subject)?;
                let number = self.number(&value);
                self.cases(&number, (&value, subject.span), sections, 0, at)?;
                self.set_jumping(Jump::Break, Cond::Always(false));
            }
            StmtKind::Break => self.set_jumping(Jump::Break, Cond::Always(true)),
            StmtKind::Continue => self.set_jumping(Jump::Continue, Cond::Always(true)),
            StmtKind::Return(value) => {
                if let Some(expr) = value {
                    let value = self.evaluate(expr)?;
                    self.memory.set(self.result_cell(), Some(Slot::scalar(value, expr.ty.decayed())));
                }
                self.set_jumping(Jump::Return, Cond::Always(true));
            }
            StmtKind::Goto => self.note(at, "this `goto` is taken as never jumping".to_owned()),
            StmtKind::Directed(directive, body) => self.directed(directive, body.as_deref(), statement)?,
            StmtKind::Hinted(hint, body) => self.hinted(hint, body.as_deref(), statement)?,
            StmtKind::Scop(body) => {
                self.scope(ScopeKind::Region(Region::new(Placement::Scop)), statement.span, at, |this| {
                    this.sequence(body)
                })?
            }
        }
        Ok(())
    }

    /// Runs `action` and keeps its steps together.
    pub(super) fn scope<T>(
        &mut self,
        kind: ScopeKind,
        span: Span,
        at: &Location,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (result, body) = self.capture(action)?;
        if !body.is_empty() {
            self.nodes.push(Node::Scope(Box::new(Scope { kind, body, span, at: at.clone() })));
        }
        Ok(result)
    }

    pub(super) fn sequence(&mut self, statements: &[Stmt]) -> Result<()> {
        self.each_unless_jumping(&statements.iter().collect::<Vec<_>>())
    }

    fn each_unless_jumping(&mut self, statements: &[&Stmt]) -> Result<()> {
        for (place, statement) in statements.iter().enumerate() {
            self.execute(statement)?;
            let goes_on = Cond::all(JUMPS.map(|jump| self.jumping(jump).not()));
            let rest = &statements[place + 1..];
            if goes_on != Cond::Always(true) && !rest.is_empty() {
                let skipped_or_run = |this: &mut Self, runs: bool| {
                    if runs {
                        JUMPS.into_iter().for_each(|jump| this.set_jumping(jump, Cond::Always(false)));
                        this.each_unless_jumping(rest)?;
                    }
                    Ok(Value::NOTHING)
                };
                self.site = Some(Site { reached: Probe::Before(statement.span), taken: Probe::After(statement.span) });
                return self.branch(&goes_on, None, &statement.at, &Type::Void, skipped_or_run).map(drop);
            }
        }
        Ok(())
    }

    /// Drops the variables that a block declared.
    fn end_scope(&mut self, body: &[Stmt]) {
        for statement in body {
            if let StmtKind::Declare(id, _) = statement.kind {
                let object = self.object_of(id);
                self.memory.forget(object, |_, _| true);
            }
        }
    }

    fn declare(&mut self, id: VarId, initial: Option<&(Expr, Span)>, at: &Location) -> Result<()> {
        let (variable, object) = (self.program.variable(id), self.object_of(id));
        if matches!(variable.ty, Type::Array(..) | Type::Record(_)) {
            let bytes = self.size_of(&variable.ty)?;
            let known = &mut self.memory.object_mut(object).bytes;
            *known = Some(known.as_ref().map_or(bytes.clone(), |earlier| earlier.greatest(&bytes)))
                .filter(|bytes| self.symbols.is_invariant(bytes));
            if matches!(variable.ty, Type::Array(..)) && (variable.storage == Storage::Local || self.is_whole_program) {
                self.event(Event::Allocates(object, None), at);
            }
        }
        let Some((expr, span)) = initial else { return Ok(()) };
        let mut value = self.evaluate(expr)?;
        self.christen(&value, |_| variable.name.clone());
        if let Known::Number(default) = &value.known
            && self.is_size_variable(id, expr, default)
        {
            let (occasion, parameter) = (
                self.occasion(expr),
                Parameter::new(&variable.name, Some(default.clone()), Origin::Initialiser(*span)),
            );
            value = Value::number(Poly::symbol(
                self.readings.entry(occasion).or_insert_with(|| self.symbols.create(Meaning::Parameter(parameter))),
            ));
        }
        self.write(&Place { pointer: Pointer::to(object), source: None }, value, &variable.ty, at)
    }

    /// Whether a variable's initial value is a size that users will want to change.
    fn is_size_variable(&self, id: VarId, initialiser: &Expr, value: &Poly) -> bool {
        let variable = self.program.variable(id);
        let is_switch = value.as_i64().is_some_and(|value| value <= 1);
        let is_setting = match variable.storage {
            Storage::Local => {
                self.is_whole_program
                    && self.frames.len() == 1
                    && self.loop_depth == 0
                    && value.as_number().is_some()
                    && initialiser.is_literal()
            }
            _ => true,
        };
        let is_asked_for = self.options.varied.contains(&variable.name)
            && !self
                .symbols
                .parameters()
                .any(|(_, other)| other.name == variable.name && !matches!(other.origin, Origin::Initialiser(_)));
        let is_kept = !self.reassigned.contains(&id) || (variable.storage == Storage::Static && !self.is_whole_program);
        variable.ty.is_integer()
            && self.symbols.is_invariant(value)
            && (is_asked_for || (is_setting && is_kept && !is_switch))
    }

    fn conditional(&mut self, test: &Expr, then: &Stmt, otherwise: Option<&Stmt>, at: &Location) -> Result<()> {
        let mut given = std::mem::take(&mut self.pending.conditions);
        let tested = self.evaluate(test)?;
        let found = self.truth(&tested, &test.at);
        let cond = match given.pop_front() {
            Some(cond) => cond,
            None if matches!(found, Cond::Always(_)) => found,
            None if self.is_failure(then, &found) => Cond::Always(false),
            None if otherwise.is_some_and(|otherwise| self.is_failure(otherwise, &found)) => Cond::Always(true),
            None => found,
        };
        let arm = |this: &mut Self, taken: bool| {
            if !taken && otherwise.is_some_and(|otherwise| matches!(otherwise.bare().kind, StmtKind::If(..))) {
                this.pending.conditions = given.clone();
            }
            if taken { Some(then) } else { otherwise }.map_or(Ok(()), |arm| this.execute(arm)).map(|()| Value::NOTHING)
        };
        self.site = Site::after(test, Some(Probe::Alone(then.span)));
        self.branch(&cond, tested.source, at, &Type::Void, arm).map(drop)
    }

    pub(super) fn is_about_status(&self, cond: &Cond) -> bool {
        cond.any_symbol(&mut |symbol| matches!(self.symbols.meaning(symbol), Meaning::Status))
    }

    /// Whether `arm` only gives up. The model is of a run that succeeds.
    fn is_failure(&self, arm: &Stmt, cond: &Cond) -> bool {
        let is_status = self.is_about_status(cond);
        let gives_up = match &last_statement(arm).kind {
            StmtKind::Return(_) | StmtKind::Goto if is_status || self.is_about_arguments(cond) => true,
            StmtKind::Return(Some(status)) => {
                self.is_whole_program
                    && self.frames.len() == 1
                    && status.constant(&|_| None).is_some_and(|status| status != 0)
            }
            _ => self.ends_program(arm, is_status || self.is_about_arguments(cond), 0),
        };
        gives_up && !arm.has_loop()
    }

    /// Whether `statement` ends the program with a failing status, or with `any_status` at all.
    fn ends_program(&self, statement: &Stmt, any_status: bool, depth: usize) -> bool {
        let StmtKind::Evaluate(Expr { kind: ExprKind::Call(callee, arguments), .. }) = &last_statement(statement).kind
        else {
            return false;
        };
        let ExprKind::Function(name) = &callee.kind else { return false };
        match self.program.functions.get(name).map(|function| &function.body) {
            Some(Ok(body)) => depth < 4 && !body.has_loop() && self.ends_program(body, any_status, depth + 1),
            _ => {
                library::is_exit(library::plain_name(name))
                    && (any_status || arguments.first().and_then(|status| status.constant(&|_| None)) != Some(0))
            }
        }
    }

    /// Runs the sections of a switch from the first one at or after `next` that the subject selects.
    fn cases(
        &mut self,
        subject: &Poly,
        origin: (&Value, Option<Span>),
        sections: &[Section],
        next: usize,
        at: &Location,
    ) -> Result<()> {
        let fall_through = |this: &mut Self, start: usize| {
            this.each_unless_jumping(&sections[start..].iter().flat_map(|section| &section.body).collect::<Vec<_>>())
        };
        let Some((place, ranges)) =
            sections.iter().enumerate().skip(next).find_map(|(place, section)| Some((place, section.values.as_ref()?)))
        else {
            return sections
                .iter()
                .position(|section| section.values.is_none())
                .map_or(Ok(()), |default| fall_through(self, default));
        };
        let mut selected = Cond::Always(false);
        for (low, high) in ranges {
            let mut gap = |end: &Option<Expr>| {
                end.as_ref()
                    .map(|end| self.quiet_number(end).map(|end| subject - &self.without_selectors(&end)))
                    .transpose()
            };
            selected = selected.or(&match (gap(low)?, gap(high)?) {
                (Some(low), Some(high)) if low == high => Cond::equals_zero(&self.without_selectors(&low)),
                (low, high) => {
                    Cond::all(low.into_iter().chain(high.map(|high| -&high)).map(|gap| Cond::at_least_zero(&gap)))
                }
            });
        }
        let case_at = sections[place].body.first().map_or(at, |first| &first.at);
        let arm = |this: &mut Self, taken: bool| {
            if taken { fall_through(this, place) } else { this.cases(subject, origin, sections, place + 1, at) }
                .map(|()| Value::NOTHING)
        };
        self.site = origin
            .1
            .map(|span| Site { reached: Probe::Case(span, (place, false)), taken: Probe::Case(span, (place, true)) });
        self.branch(&selected, origin.0.source, case_at, &Type::Void, arm).map(drop)
    }
}

fn last_statement(statement: &Stmt) -> &Stmt {
    match &statement.kind {
        StmtKind::Block(body) => body
            .iter()
            .rfind(|inner| !matches!(&inner.kind, StmtKind::Block(empty) if empty.is_empty()))
            .map_or(statement, last_statement),
        StmtKind::Hinted(_, Some(inner)) => last_statement(inner),
        _ => statement,
    }
}
