//! Prints statements as one thread runs them.

use super::dialect::Dialect;
use super::printer::{Printer, refusal};
use crate::error::Result;
use crate::ir::{BinaryOp, Construct, Expr, ExprKind, Loop, Section, Stmt, StmtKind, Storage, Type, VarId};
use crate::translate::limits;

/// Prints a statement that is inside another.
pub(super) type Inner<'i, 'f, 'a> = &'i mut dyn FnMut(&mut Printer<'f, 'a>, &Stmt) -> Result<()>;

impl<'f, 'a> Printer<'f, 'a> {
    /// Declares `locals`, which no statement does, and then prints with `print`.
    pub fn with_locals(
        &mut self,
        locals: &[VarId],
        body: &Stmt,
        print: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.own.extend(locals);
        self.find_far_pointers(body);
        for id in locals {
            let declaration = self.declare(*id)?;
            self.line(declaration + ";");
        }
        print(self)
    }

    /// A pointer that `body` sets from one into the device's memory leads there too.
    fn find_far_pointers(&mut self, body: &Stmt) {
        let mut settings: Vec<(VarId, &Expr)> = Vec::new();
        body.for_each(&mut |statement| {
            if let StmtKind::Declare(id, initial) = &statement.kind {
                self.own.insert(*id);
                settings.extend(initial.as_ref().map(|(value, _)| (*id, value)));
            }
        });
        body.for_each_expr(&mut |expr| {
            if let ExprKind::Assign { target, value, .. } = &expr.kind
                && let ExprKind::Variable(id) = target.kind
            {
                settings.push((id, value));
            }
        });
        settings.retain(|(_, value)| value.ty.target().is_some());
        while let Some((id, _)) =
            settings.iter().find(|(id, value)| !self.far_pointers.contains(id) && self.is_far(value))
        {
            self.far_pointers.insert(*id);
        }
    }

    pub fn statement(&mut self, statement: &Stmt) -> Result<()> {
        self.structured(statement, &mut Self::statement)
    }

    /// The same, without the braces of a block.
    pub fn contents(&mut self, statement: &Stmt) -> Result<()> {
        self.contents_with(statement, &mut Self::statement)
    }

    pub fn contents_with(&mut self, statement: &Stmt, inner: Inner<'_, 'f, 'a>) -> Result<()> {
        match &statement.kind {
            StmtKind::Block(body) | StmtKind::Scop(body) => {
                body.iter().try_for_each(|statement| inner(self, statement))
            }
            _ => inner(self, statement),
        }
    }

    /// Prints `statement`, and the statements inside it with `inner`.
    pub fn structured(&mut self, statement: &Stmt, inner: Inner<'_, 'f, 'a>) -> Result<()> {
        match &statement.kind {
            StmtKind::Evaluate(expr @ Expr { kind: ExprKind::Assign { target, .. }, .. })
                if target.root_variable().is_some_and(|id| self.gathered.contains(&id)) && self.updated.is_none() =>
            {
                self.atomically(statement, &[expr])?
            }
            StmtKind::Evaluate(expr) => {
                let text = self.expression(expr)?;
                self.line(text + ";");
            }
            StmtKind::Declare(id, initial) => self.local(*id, initial.as_ref().map(|(value, _)| value))?,
            StmtKind::Block(body) | StmtKind::Scop(body) => {
                let has_names = body.iter().any(|statement| matches!(statement.kind, StmtKind::Declare(..)));
                has_names.then(|| self.line("{"));
                self.contents_with(statement, inner)?;
                has_names.then(|| self.line("}"));
            }
            StmtKind::If(test, then, otherwise) => {
                let test = self.expression(test)?;
                self.line(format!("if ({test}) {{"));
                self.contents_with(then, inner)?;
                if let Some(otherwise) = otherwise {
                    self.line("} else {");
                    self.contents_with(otherwise, inner)?;
                }
                self.line("}");
            }
            StmtKind::Loop(nest) => self.repetition(nest, inner)?,
            StmtKind::Switch(subject, sections) => self.selection(subject, sections, inner)?,
            StmtKind::Break => self.line("break;"),
            StmtKind::Continue => self.line("continue;"),
            StmtKind::Return(value) => {
                let value = value.as_ref().map_or(Ok(String::new()), |value| self.expression(value))?;
                self.line(format!("return {value};").replace(" ;", ";"));
            }
            StmtKind::Goto => return Err(refusal("this jump", &statement.at)),
            StmtKind::Directed(directive, Some(body)) if directive.construct == Construct::Atomic => {
                let mut assignments = Vec::new();
                body.for_each_expr(&mut |expr| {
                    assignments.extend(matches!(expr.kind, ExprKind::Assign { .. }).then_some(expr))
                });
                self.atomically(body, &assignments)?;
            }
            StmtKind::Directed(directive, _) if directive.construct == Construct::Critical => {
                return Err(refusal("a critical section", &statement.at).help("use `atomic` or a reduction"));
            }
            StmtKind::Directed(_, body) | StmtKind::Hinted(_, body) => {
                body.iter().try_for_each(|body| inner(self, body))?
            }
        }
        Ok(())
    }

    fn local(&mut self, id: VarId, initial: Option<&Expr>) -> Result<()> {
        let variable = self.program.variable(id);
        if variable.storage != Storage::Local {
            return Err(refusal(&format!("the static variable `{}`", variable.name), &variable.at));
        }
        let (declaration, name) = (self.declare(id)?, self.variable_name(id));
        match initial {
            None => self.line(declaration + ";"),
            Some(whole @ Expr { kind: ExprKind::Aggregate(_), .. }) => {
                self.line(format!("{declaration} = {{0}};"));
                self.fill(Expr::new(ExprKind::Variable(id), variable.ty.clone(), &variable.at), whole)?;
            }
            Some(value) => {
                let value = self.expression(value)?;
                self.line(if name.is_empty() { format!("{value};") } else { format!("{declaration} = {value};") });
            }
        }
        Ok(())
    }

    /// Sets the parts of `place` that an initialiser gives.
    fn fill(&mut self, place: Expr, value: &Expr) -> Result<()> {
        let ExprKind::Aggregate(parts) = &value.kind else {
            return self.expression(&place.assign(None, value.clone())).map(|text| self.line(text + ";"));
        };
        parts.iter().try_for_each(|(position, part)| {
            let inner = match place.ty {
                Type::Record(id) => {
                    place.clone().wrap(self.program.records[id.0].fields[*position].ty.clone(), |whole| {
                        ExprKind::Field(whole, id, *position)
                    })
                }
                _ => place.clone().element(Expr::integer(*position as i64, &value.at)),
            };
            self.fill(inner, part)
        })
    }

    fn repetition(&mut self, nest: &Loop, inner: Inner<'_, 'f, 'a>) -> Result<()> {
        let is_for_array = |index: VarId| self.program.variable(index).is_hidden;
        limits::check_overlap(self.program, nest, &is_for_array)?;
        let outer = std::mem::take(&mut self.text);
        nest.start.iter().try_for_each(|start| self.contents(start))?;
        let starts: Vec<String> =
            std::mem::replace(&mut self.text, outer).lines().map(|line| line.trim().to_owned()).collect();
        let [test, step] =
            [&nest.test, &nest.step].map(|part| part.as_ref().map_or(Ok(String::new()), |part| self.expression(part)));
        let (test, step) = (test?, step?);
        // The last of the statements that start it goes into its heading.
        let (last, earlier) = starts.split_last().map_or((";", &[][..]), |(last, earlier)| (last, earlier));
        let has_names = !earlier.is_empty()
            && nest.start.as_ref().is_some_and(|start| start.any(&|part| matches!(part.kind, StmtKind::Declare(..))));
        has_names.then(|| self.line("{"));
        earlier.iter().for_each(|start| self.line(start));
        self.line(if nest.tests_last { "do {".to_owned() } else { format!("for ({last} {test}; {step}) {{") });
        self.contents_with(&nest.body, inner)?;
        self.line(if nest.tests_last { format!("}} while ({test});") } else { "}".to_owned() });
        has_names.then(|| self.line("}"));
        Ok(())
    }

    fn selection(&mut self, subject: &Expr, sections: &[Section], inner: Inner<'_, 'f, 'a>) -> Result<()> {
        let text = self.expression(subject)?;
        self.line(format!("switch ({text}) {{"));
        for section in sections {
            section.values.is_none().then(|| self.line("default:;"));
            for (low, high) in section.values.iter().flatten() {
                let [low, high] = [low, high]
                    .map(|end| self.expression(end.as_ref().ok_or_else(|| refusal("an open range", &subject.at))?));
                let (low, high) = (low?, high?);
                self.line(if low == high { format!("case {low}:;") } else { format!("case {low} ... {high}:;") });
            }
            section.body.iter().try_for_each(|statement| inner(self, statement))?;
        }
        self.line("}");
        Ok(())
    }

    /// Runs `body` on a copy of the place that it updates, until that can be swapped in.
    fn atomically(&mut self, body: &Stmt, assignments: &[&Expr]) -> Result<()> {
        let mut mentions = Vec::new();
        body.for_each_expr(&mut |expr| mentions.extend(expr.is_place().then_some(expr)));
        let mentions = mentions
            .into_iter()
            .filter(|place| place.ty.width().is_some())
            .map(|place| self.expression(place))
            .collect::<Result<Vec<_>>>()?;
        let mut updates = Vec::new();
        for assignment in assignments {
            if let ExprKind::Assign { target, operation, value, .. } = &assignment.kind
                && self.is_far(target)
            {
                let text = self.expression(target)?;
                let is_read = operation.is_some() || mentions.iter().filter(|other| **other == text).count() > 1;
                updates.extend(is_read.then_some((text, target, *operation, value)));
            }
        }
        // A read or a write of one word is atomic as it is.
        let Some((place, target, operation, value)) = updates.pop().filter(|_| self.file.dialect.is_some()) else {
            self.updated = Some(String::new());
            return self.statement(body).map(|()| self.updated = None);
        };
        let adder = match (self.file.dialect, &target.ty) {
            (Some(Dialect::Cuda), Type::Integer(4, _) | Type::Real(_)) => Some("atomicAdd"),
            (_, Type::Integer(4, _)) => Some("atomic_add"),
            _ => None,
        };
        if let Some(adder) = adder.filter(|_| {
            assignments.len() == 1
                && operation == Some(BinaryOp::Add)
                && value.ty.is_floating() == target.ty.is_floating()
        }) {
            let value = self.expression(&(**value).clone().converted(&target.ty))?;
            self.line(format!("{adder}(&{place}, {value});"));
            return Ok(());
        }
        let bytes = target
            .ty
            .width()
            .filter(|bytes| *bytes >= 4)
            .ok_or_else(|| refusal("an atomic update of less than 4 bytes", &body.at))?;
        let ty = self.type_name(&target.ty, &body.at)?;
        self.line("{");
        self.line(format!("volatile {}{ty} *cell = &{place};", self.global()));
        self.line(format!("{ty} old, now;"));
        self.line("do {");
        self.line("now = old = *cell;");
        self.updated = Some(place);
        self.contents(body)?;
        self.updated = None;
        self.line(format!("}} while (!SWAPPED_{bytes}(cell, old, now));"));
        self.line("}");
        Ok(())
    }
}
