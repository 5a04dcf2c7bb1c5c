//! Recognises the loops that threads can share.

use std::collections::{HashMap, HashSet};

use crate::extract::Extraction;
use crate::extract::skeleton::{self, Node, Role};
use crate::ir::{
    BinaryOp, Compute, Construct, Directive, Expr, ExprKind, Independence, Program, Span, Stmt, StmtKind, Type,
    UnaryOp, VarId,
};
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
    /// Loops with a plain `acc loop` that add into one element. Inside a parallel loop, one thread runs them.
    accumulating: HashSet<Span>,
}

impl Parallelism {
    pub fn new(extraction: &Extraction) -> Self {
        let mut found = Self { decided: HashMap::new(), reductions: HashMap::new(), accumulating: HashSet::new() };
        let mut temporaries: HashMap<Span, Vec<VarId>> = HashMap::new();
        skeleton::for_each(&extraction.run.nodes, &mut |node| {
            if let Node::Loop(nest) = node {
                *found.decided.entry(nest.span).or_insert(true) &= nest.sharing.is_parallel();
                let sums = nest.scalars.iter().filter_map(|(id, role)| {
                    if let Role::Reduction(operator) = role { Some((*id, *operator)) } else { None }
                });
                found.reductions.entry(nest.span).or_default().extend(sums);
                let private = nest.scalars.iter().filter(|(_, role)| *role == Role::Private);
                temporaries.entry(nest.span).or_default().extend(private.map(|(id, _)| *id));
            }
        });
        for body in extraction.program.bodies() {
            body.for_each(&mut |statement| found.restrict(extraction.program, statement, &temporaries));
        }
        found
    }

    /// Notes where `statement` leaves the choice to the compiler, and threads would change its results.
    fn restrict(&mut self, program: &Program, statement: &Stmt, temporaries: &HashMap<Span, Vec<VarId>>) {
        let StmtKind::Directed(directive, Some(body)) = &statement.kind else { return };
        let is_unspecific =
            |own: &Directive| own.sharing.as_ref().is_none_or(|sharing| sharing.independence != Independence::Asserted);
        if directive.sharing.is_some() && is_unspecific(directive) && accumulates(program, body.bare()) {
            self.accumulating.insert(body.bare().span);
        }
        if directive.construct == Construct::Compute(Compute::Kernels) {
            let private: Vec<_> = uses::directives(statement).into_iter().flat_map(|own| &own.private).collect();
            body.for_each(&mut |part| {
                let is_wanted = |id: &VarId| {
                    private.iter().all(|(other, _)| other != id) && uses::wants_last_value(program, part, *id)
                };
                if matches!(part.kind, StmtKind::Loop(_))
                    && temporaries.get(&part.span).into_iter().flatten().any(is_wanted)
                {
                    self.decided.insert(part.span, false);
                }
            });
        }
    }

    /// The same as [`Self::shared`], for a loop inside a parallel one.
    pub fn inner<'s>(&self, statement: &'s Stmt) -> Option<Counted<'s>> {
        self.shared(statement).filter(|_| !self.accumulating.contains(&statement.bare().span))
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

/// Whether every trip of the loop `statement` assigns to the same element, without `atomic`.
pub(in crate::translate) fn accumulates(program: &Program, statement: &Stmt) -> bool {
    let Some(nest) = Counted::of(statement) else { return false };
    let mut varying = uses::declared(statement);
    varying.extend(uses::written(program, statement).into_keys().map(|key| key.0));
    let is_fixed =
        |place: &&Expr| uses::key_of(program, place).is_none() && !varying.iter().any(|id| uses::mentions(place, *id));
    uses::targets(nest.body).iter().any(is_fixed)
        && uses::directives(statement).iter().all(|inner| inner.construct != Construct::Atomic)
}
