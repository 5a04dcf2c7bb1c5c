//! Recognises the loops that threads can share.

use std::collections::HashMap;

use crate::extract::Extraction;
use crate::extract::skeleton::{self, Node, Role};
use crate::ir::{BinaryOp, Directive, Expr, ExprKind, Independence, Span, Stmt, StmtKind, Type, UnaryOp, VarId};
use crate::translate::uses;

/// A loop whose counter goes from `first` towards `last`, which it may reach.
pub(super) struct Counted<'s> {
    pub index: VarId,
    pub first: Expr,
    pub last: Expr,
    /// The size of a step, and whether steps go down.
    pub step: Expr,
    pub descends: bool,
    pub body: &'s Stmt,
}

impl<'s> Counted<'s> {
    pub fn of(statement: &'s Stmt) -> Option<Self> {
        let StmtKind::Loop(nest) = &statement.kind else { return None };
        let variable = |expr: &Expr| if let ExprKind::Variable(id) = expr.kind { Some(id) } else { None };
        let mut starts: HashMap<VarId, &Expr> = HashMap::new();
        let start = nest.start.as_ref()?;
        for part in if start.children().is_empty() { vec![start] } else { start.children() } {
            match &part.kind {
                StmtKind::Declare(id, Some((value, _))) => starts.insert(*id, value),
                StmtKind::Evaluate(Expr { kind: ExprKind::Assign { target, operation: None, value, .. }, .. }) => {
                    starts.insert(variable(target)?, value)
                }
                _ => return None,
            };
        }
        let ExprKind::Assign { target, operation, value, .. } = &nest.step.as_ref()?.kind else { return None };
        let index = variable(target).filter(|_| target.ty.is_integer())?;
        let (operation, step) = match (operation, &value.kind) {
            (Some(operation), _) => (*operation, &**value),
            (None, ExprKind::Binary(operation, old, step)) if variable(old) == Some(index) => (*operation, &**step),
            _ => return None,
        };
        let (descends, step) = match (operation, &step.kind) {
            (BinaryOp::Add, ExprKind::Unary(UnaryOp::Negate, size)) => (true, &**size),
            (BinaryOp::Add | BinaryOp::Subtract, _) => (operation == BinaryOp::Subtract, step),
            _ => return None,
        };
        let ExprKind::Binary(BinaryOp::Compare(relation), left, right) = &nest.test.as_ref()?.kind else { return None };
        let is_reversed = variable(left) != Some(index);
        let (counter, bound) = if is_reversed { (right, left) } else { (left, right) };
        let first =
            starts.remove(&index).filter(|_| variable(counter) == Some(index) && bound.ty.is_integer())?.clone();
        // Fortran keeps its bound in a variable that the loop sets.
        let bound = variable(bound).and_then(|id| starts.remove(&id)).unwrap_or(bound).clone().converted(&Type::LONG);
        let back = if descends { BinaryOp::Add } else { BinaryOp::Subtract };
        let last =
            if matches!(*relation, "<=" | ">=") { bound } else { bound.binary(back, Expr::integer(1, &statement.at)) };
        let heads_for_bound =
            *relation == "!=" || (*relation != "==" && relation.starts_with('>') == (descends != is_reversed));
        (starts.is_empty() && heads_for_bound && step.constant(&|_| None).is_none_or(|size| size > 0)).then(|| Self {
            index,
            first,
            last,
            step: step.clone(),
            descends,
            body: &nest.body,
        })
    }

    /// Its trips, or a number below 1 if it has none.
    pub fn trips(&self) -> Expr {
        let (high, low) = if self.descends { (&self.first, &self.last) } else { (&self.last, &self.first) };
        let distance = high.clone().converted(&Type::LONG);
        let distance = if low.constant(&|_| None) == Some(0) {
            distance
        } else {
            distance.binary(BinaryOp::Subtract, low.clone())
        };
        let beyond = distance.binary(BinaryOp::Add, self.step.clone());
        if self.step.constant(&|_| None) == Some(1) {
            beyond
        } else {
            beyond.binary(BinaryOp::Divide, self.step.clone())
        }
    }
}

/// What analysis found of each loop that the entry reaches.
pub(super) struct Parallelism {
    /// Whether it is parallel in every call.
    decided: HashMap<Span, bool>,
    reductions: HashMap<Span, Vec<(VarId, &'static str)>>,
}

impl Parallelism {
    pub fn new(extraction: &Extraction) -> Self {
        let mut found = Self { decided: HashMap::new(), reductions: HashMap::new() };
        skeleton::for_each(&extraction.run.nodes, &mut |node| {
            if let Node::Loop(nest) = node {
                *found.decided.entry(nest.span).or_insert(true) &= nest.sharing.is_parallel();
                let sums = nest.scalars.iter().filter_map(|(id, role)| {
                    if let Role::Reduction(operator) = role { Some((*id, *operator)) } else { None }
                });
                found.reductions.entry(nest.span).or_default().extend(sums);
            }
        });
        found
    }

    /// `statement` as a parallel loop, if under its directives it is one. Those decide for a loop that is never reached.
    pub fn shared<'s>(&self, statement: &'s Stmt) -> Option<Counted<'s>> {
        let is_asserted = |directive: &&Directive| {
            directive
                .sharing
                .as_ref()
                .is_some_and(|sharing| sharing.threads && sharing.independence == Independence::Asserted)
        };
        let bare = statement.bare();
        let is_parallel =
            self.decided.get(&bare.span).copied().unwrap_or_else(|| own_directives(statement).iter().any(is_asserted));
        Counted::of(bare).filter(|_| is_parallel)
    }

    pub fn holds_shared(&self, statement: &Stmt) -> bool {
        statement.any(&|inner| self.shared(inner).is_some())
    }

    /// The variables that a parallel loop gathers, by its clauses or by analysis, each with its operator.
    pub fn reductions(&self, statement: &Stmt, around: &[&Directive]) -> Vec<(VarId, String)> {
        let stated =
            around.iter().copied().chain(own_directives(statement)).flat_map(|directive| &directive.reductions);
        let found = self
            .reductions
            .get(&statement.bare().span)
            .into_iter()
            .flatten()
            .map(|(id, operator)| (*id, (*operator).to_owned()));
        let mut all: indexmap::IndexMap<VarId, String> =
            found.chain(stated.map(|sum| (sum.variable, sum.operator.to_lowercase()))).collect();
        let outer = uses::undeclared(statement);
        all.retain(|id, _| outer.contains(id));
        all.into_iter().collect()
    }
}

/// The directives on `statement` itself.
pub(super) fn own_directives(statement: &Stmt) -> Vec<&Directive> {
    match &statement.kind {
        StmtKind::Directed(directive, Some(inner)) => [&**directive].into_iter().chain(own_directives(inner)).collect(),
        StmtKind::Hinted(_, Some(inner)) => own_directives(inner),
        StmtKind::Block(body) if body.len() == 1 => own_directives(&body[0]),
        _ => Vec::new(),
    }
}
