//! Converts executable statements.

use super::designator::{Value, extent, split_range};
use super::{Converter, Entity, Syntax};
use crate::error::Result;
use crate::ir::{BinaryOp, Expr, ExprKind, Loop, Span, Stmt, StmtKind, Type, UnaryOp, library};

pub(super) fn system_call(name: &str, arguments: Vec<Expr>, syntax: Syntax) -> Expr {
    Expr::call(&library::system_function(name), arguments, library::result_type(name), &syntax.at())
}

impl Converter<'_> {
    pub(super) fn block(&mut self, syntax: Syntax) -> Result<Stmt> {
        let body = self.statements(&syntax.children())?;
        // Its text is that of its statements, without the lines that open and close it.
        let next_line = syntax.line_span().end + 1;
        let (start, end) = body
            .first()
            .zip(body.last())
            .map_or((next_line, next_line), |(first, last)| (first.span.start, last.span.end));
        Ok(Stmt { kind: StmtKind::Block(body), span: Span { start, end, ..syntax.span() }, at: syntax.at() })
    }

    /// `None` for what does not run.
    pub(super) fn statement(&mut self, syntax: Syntax) -> Result<Option<Stmt>> {
        let outer = std::mem::take(&mut self.hoisted);
        let converted = self.nested(syntax, |this| this.convert_statement(syntax));
        let mut steps = std::mem::replace(&mut self.hoisted, outer);
        steps.extend(converted?);
        Ok(if steps.len() > 1 { Some(syntax.statement(StmtKind::Block(steps))) } else { steps.pop() })
    }

    fn convert_statement(&mut self, syntax: Syntax) -> Result<Option<Stmt>> {
        Ok(Some(match syntax.kind() {
            "assignment_statement" => return self.assignment(syntax),
            "subroutine_call" if syntax.child(0)?.name() == "move_alloc" => {
                return self.move_allocation(syntax).map(|()| None);
            }
            "subroutine_call" => {
                let Value { element, extents } = self.reference(syntax)?;
                self.for_each_element(&extents, syntax.evaluation(element), syntax)
            }
            "do_loop" => self.do_loop(syntax)?,
            "forall_statement" => {
                let mask = syntax.find("relational_expression").or(syntax.find("logical_expression"));
                self.index_loops(&syntax.all("triplet_spec"), mask, syntax)?
            }
            "if_statement" => self.conditional(syntax)?,
            "where_statement" => return self.masked(syntax),
            "select_case_statement" => self.selection(syntax)?,
            "block_construct" | "associate_statement" => self.construct(syntax)?,
            "keyword_statement" => return Ok(self.jump(syntax).map(|kind| syntax.statement(kind))),
            "arithmetic_if_statement" => syntax.statement(StmtKind::Goto),
            "stop_statement" => {
                let is_success = syntax.keyword() == "stop" && syntax.child(0).map_or(true, |code| code.name() == "0");
                syntax.evaluation(system_call(
                    "exit",
                    vec![Expr::integer(i64::from(!is_success), &syntax.at())],
                    syntax,
                ))
            }
            "allocate_statement" | "deallocate_statement" => return self.allocation(syntax).map(|()| None),
            "pointer_association_statement" => return self.association(syntax).map(|()| None),
            "read_statement" | "write_statement" | "print_statement" => {
                self.read_namelists(syntax)?;
                let list = syntax.find("input_item_list").or(syntax.find("output_item_list"));
                self.transfers(&list.map(Syntax::children).unwrap_or_default(), syntax)?
            }
            "select_type_statement" | "select_rank_statement" => syntax.evaluation(Expr::call(
                &syntax.kind().replace("_statement", ""),
                Vec::new(),
                Type::Void,
                &syntax.at(),
            )),
            "entry_statement" => return Err(syntax.unsupported()),
            _ => return Ok(None),
        }))
    }

    fn jump(&self, syntax: Syntax) -> Option<StmtKind> {
        let target = syntax.child(0).ok().map(Syntax::name);
        let is_innermost = target.is_none() || self.loop_names.last() == Some(&target);
        match syntax.keyword().as_str() {
            "continue" => None,
            "return" => Some(StmtKind::Return(self.result.clone())),
            "cycle" if is_innermost => Some(StmtKind::Continue),
            "exit" if is_innermost => Some(StmtKind::Break),
            _ => Some(StmtKind::Goto),
        }
    }

    fn assignment(&mut self, syntax: Syntax) -> Result<Option<Stmt>> {
        let (left, right) = (syntax.field("left")?, syntax.field("right")?);
        let target = self.value(left)?;
        if !target.element.is_place() {
            let is_part = left.kind() == "derived_type_member_expression";
            return is_part.then(|| self.scalar(right).map(|value| syntax.evaluation(value))).transpose();
        } else if self.owns_arrays(&target.element.ty) {
            self.hoisted.push(syntax.caveat("the copying of this value's allocatable parts is left out"));
        }
        let (hoisted, value) = (self.hoisted.len(), self.value(right)?);
        let computation = self.hoisted.split_off(hoisted);
        self.reshape(left, &value.extents)?;
        if right.kind() == "array_literal"
            && self.are_scalars(right)?
            && right.find("implied_do_loop_expression").is_none()
            && target.extents.len() == 1
        {
            for (position, item) in (0..).zip(right.children()) {
                let counter = self.counter(0, &syntax.at()).assign(None, Expr::integer(position, &syntax.at()));
                let stored = target.element.clone().assign(None, self.scalar(item)?);
                self.hoisted.extend([counter, stored].map(|step| syntax.evaluation(step)));
            }
            return Ok(None);
        }
        self.hoisted.extend(computation);
        let (mut sides, extents) = self.conformed(vec![target.clone(), value], syntax);
        let step = syntax.evaluation(target.element.assign(None, sides.swap_remove(1)));
        Ok(Some(self.for_each_element(&extents, step, syntax)))
    }

    fn are_scalars(&mut self, list: Syntax) -> Result<bool> {
        list.children().into_iter().try_fold(true, |all, item| Ok(all && self.rank(item)? == 0))
    }

    /// A `where` construct, as one loop that tests each mask once for each element.
    fn masked(&mut self, syntax: Syntax) -> Result<Option<Stmt>> {
        let (mut chain, mut extents) = (None, Vec::new());
        for arm in [syntax].into_iter().chain(syntax.all("elsewhere_clause")).rev() {
            let mut steps = Vec::new();
            for inner in arm
                .children()
                .into_iter()
                .filter(|inner| matches!(inner.kind(), "assignment_statement" | "where_statement"))
            {
                let mut step =
                    if inner.kind() == "where_statement" { self.masked(inner)? } else { self.assignment(inner)? };
                while let Some(StmtKind::Loop(nest)) = step.as_ref().map(|step| &step.kind) {
                    step = Some(nest.body.clone());
                }
                steps.extend(step);
            }
            let body = arm.statement(StmtKind::Block(steps));
            chain = Some(match arm.find("parenthesized_expression").map(|mask| self.value(mask)).transpose()? {
                Some(mask) => {
                    extents = mask.extents;
                    arm.statement(StmtKind::If(mask.element, Box::new(body), chain.map(Box::new)))
                }
                None => body,
            });
        }
        Ok(chain.map(|body| self.for_each_element(&extents, body, syntax)))
    }

    fn conditional(&mut self, syntax: Syntax) -> Result<Stmt> {
        let mut chain = syntax.find("else_clause").map(|arm| self.block(arm)).transpose()?;
        for arm in [syntax].into_iter().chain(syntax.all("elseif_clause")).rev() {
            let written = arm.find("parenthesized_expression").ok_or_else(|| arm.unsupported())?;
            let test = Expr { span: Some(written.span()), ..self.scalar(written)? };
            chain = Some(arm.statement(StmtKind::If(test, Box::new(self.block(arm)?), chain.map(Box::new))));
        }
        chain.ok_or_else(|| syntax.unsupported())
    }

    /// A `select case`, as a chain of tests, since an `exit` in it leaves the loop around it.
    fn selection(&mut self, syntax: Syntax) -> Result<Stmt> {
        let value = self.scalar(syntax.find("selector").ok_or_else(|| syntax.unsupported())?.child(0)?)?;
        let subject = self.temporary(&value.ty, &syntax.at());
        self.hoisted.push(syntax.evaluation(subject.clone().assign(None, value)));
        let (cases, defaults): (Vec<_>, Vec<_>) =
            syntax.all("case_statement").into_iter().partition(|case| case.find("case_value_range_list").is_some());
        let mut chain = defaults
            .first()
            .map_or(Ok(syntax.statement(StmtKind::Block(Vec::new()))), |default| self.block(*default))?;
        for case in cases.into_iter().rev() {
            let mut test = Expr::integer(0, &case.at());
            for range in case.find("case_value_range_list").map(Syntax::children).unwrap_or_default() {
                let [low, high, _] = split_range(range);
                let ends = if range.kind() == "extent_specifier" {
                    vec![(">=", low), ("<=", high)]
                } else {
                    vec![("==", Some(range))]
                };
                let mut inside = Expr::integer(1, &case.at());
                for (relation, end) in ends.into_iter().filter_map(|(relation, end)| Some((relation, end?))) {
                    inside = inside
                        .binary(BinaryOp::And, subject.clone().binary(BinaryOp::Compare(relation), self.scalar(end)?));
                }
                test = test.binary(BinaryOp::Or, inside);
            }
            test.span = Some(case.line_span());
            chain = case.statement(StmtKind::If(test, Box::new(self.block(case)?), Some(Box::new(chain))));
        }
        Ok(Stmt { span: syntax.span(), ..chain })
    }

    fn do_loop(&mut self, syntax: Syntax) -> Result<Stmt> {
        let heading = syntax.find("do_statement").unwrap_or(syntax);
        self.loop_names.push(syntax.find("block_label_start_expression").map(Syntax::keyword));
        let converted =
            match heading.find("concurrent_statement").and_then(|statement| statement.find("concurrent_header")) {
                Some(header) => self.index_loops(
                    &header.all("concurrent_control"),
                    header.find("concurrent_mask").and_then(|mask| mask.child(0).ok()),
                    syntax,
                ),
                None if heading.find("loop_control_expression").is_some() => {
                    self.index_loops(&heading.all("loop_control_expression"), None, syntax)
                }
                None => heading.find("while_statement").map(|test| self.scalar(test.child(0)?)).transpose().and_then(
                    |test| {
                        Ok(syntax.statement(StmtKind::Loop(Box::new(Loop {
                            start: None,
                            test,
                            tests_last: false,
                            body: self.block(syntax)?,
                            step: None,
                        }))))
                    },
                ),
            };
        self.loop_names.pop();
        converted
    }

    fn index_loops(&mut self, controls: &[Syntax], mask: Option<Syntax>, syntax: Syntax) -> Result<Stmt> {
        let mut body = self.block(syntax)?;
        if controls.len() > 1 || syntax.kind() == "forall_statement" {
            body.span = syntax.span();
        }
        if let Some(mask) = mask {
            body = syntax.statement(StmtKind::If(self.scalar(mask)?, Box::new(body), None));
        }
        controls.iter().rev().try_fold(body, |body, control| self.counted(*control, body, syntax))
    }

    /// The loop of `i = first, last, step`, whose bounds are evaluated once.
    fn counted(&mut self, control: Syntax, body: Stmt, syntax: Syntax) -> Result<Stmt> {
        let parts = control.children().into_iter().map(|part| self.scalar(part)).collect::<Result<Vec<_>>>()?;
        let ([index, first, last], at) =
            (parts.first_chunk().cloned().ok_or_else(|| control.unsupported())?, syntax.at());
        let (step, end) = (parts.get(3).cloned().unwrap_or(Expr::integer(1, &at)), self.temporary(&Type::LONG, &at));
        let mut start = vec![end.clone().assign(None, last), index.clone().assign(None, first)];
        let advance = index.clone().assign(Some(BinaryOp::Add), step.clone());
        let descends = matches!(step.kind, ExprKind::Unary(UnaryOp::Negate, _));
        let (test, advance) = match self.constant(&step) {
            Some(step) => (index.binary(BinaryOp::Compare(if step < 0 { ">=" } else { "<=" }), end), advance),
            None if descends => (index.binary(BinaryOp::Compare(">="), end), advance),
            // The sign of the step is not known, so the trips are counted.
            None => {
                let trip = self.temporary(&Type::LONG, &at);
                start.extend([
                    end.clone().assign(None, extent(index, end.clone(), Some(step))),
                    trip.clone().assign(None, Expr::integer(0, &at)),
                ]);
                let counted = syntax.evaluation(trip.clone().assign(Some(BinaryOp::Add), Expr::integer(1, &at)));
                (trip.binary(BinaryOp::Compare("<"), end), advance.after(vec![counted]))
            }
        };
        let start = syntax.statement(StmtKind::Block(start.into_iter().map(|step| syntax.evaluation(step)).collect()));
        Ok(syntax.statement(StmtKind::Loop(Box::new(Loop {
            start: Some(start),
            test: Some(test),
            tests_last: false,
            body,
            step: Some(advance),
        }))))
    }

    /// A `block` or `associate` construct.
    fn construct(&mut self, syntax: Syntax) -> Result<Stmt> {
        let scope = self.new_scope(self.scope);
        for association in syntax.find("association_list").map(Syntax::children).unwrap_or_default() {
            let selector = association.field("selector")?;
            let object = match self.object(selector)? {
                Some((object, _)) => object,
                None => self.value(selector).map(|value| self.as_object(value, selector))?,
            };
            self.scopes[scope].names.insert(association.field("name")?.name(), Entity::Object(object));
        }
        self.within(scope, |this| {
            this.declarations(syntax, &Default::default())?;
            let body = this.block(syntax)?;
            Ok(syntax.statement(StmtKind::Block(
                std::mem::take(&mut this.scopes[scope].prologue).into_iter().chain([body]).collect(),
            )))
        })
    }

    /// Reads each variable of the namelists that a `read` names.
    fn read_namelists(&mut self, syntax: Syntax) -> Result<()> {
        let controls = syntax.children().into_iter().filter(|_| syntax.kind() == "read_statement");
        let lists = controls.filter_map(|control| self.namelist(&control.field("value").unwrap_or(control).name()));
        for member in lists.flatten().collect::<Vec<_>>() {
            let whole = self.subscripted(&member, &[], syntax)?;
            let address = self.first_address(whole, syntax);
            self.hoisted.push(syntax.evaluation(system_call("scanf", vec![address], syntax)));
        }
        Ok(())
    }

    /// The items of a `read`, `write` or `print`. Like C's, a library call moves a whole array without counting.
    fn transfers(&mut self, items: &[Syntax], syntax: Syntax) -> Result<Stmt> {
        let (is_input, mut steps) = (syntax.kind() == "read_statement", Vec::new());
        for item in items.iter().filter(|item| item.kind() != "loop_control_expression") {
            if let Some(control) = item.find("loop_control_expression") {
                let body = self.transfers(&item.children(), syntax)?;
                steps.push(self.counted(control, body, *item)?);
                continue;
            }
            let value = self.value(*item)?;
            let (extents, passed) = if value.element.is_place() && (is_input || !value.extents.is_empty()) {
                (Vec::new(), self.first_address(value, *item))
            } else {
                (value.extents, value.element)
            };
            let call = syntax.evaluation(system_call(if is_input { "scanf" } else { "printf" }, vec![passed], syntax));
            steps.push(self.for_each_element(&extents, call, syntax));
        }
        Ok(syntax.statement(StmtKind::Block(steps)))
    }
}
