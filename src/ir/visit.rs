//! Walks over statements and expressions.

use super::{Expr, ExprKind, Stmt, StmtKind};

impl Stmt {
    /// The statements directly inside it.
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            StmtKind::Block(body) | StmtKind::Scop(body) => body.iter().collect(),
            StmtKind::If(_, then, otherwise) => [&**then].into_iter().chain(otherwise.as_deref()).collect(),
            StmtKind::Loop(nest) => nest.start.iter().chain([&nest.body]).collect(),
            StmtKind::Switch(_, sections) => sections.iter().flat_map(|section| &section.body).collect(),
            StmtKind::Directed(_, body) | StmtKind::Hinted(_, body) => body.as_deref().into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The expressions that it evaluates itself.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Evaluate(expr) | StmtKind::If(expr, ..) | StmtKind::Switch(expr, _) => vec![expr],
            StmtKind::Declare(_, Some((expr, _))) | StmtKind::Return(Some(expr)) => vec![expr],
            StmtKind::Loop(nest) => nest.test.iter().chain(&nest.step).collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on it and every statement inside it, outer ones first.
    pub fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.for_each(visit));
    }

    /// Whether `test` holds for it or a statement inside it.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// Calls `visit` on every expression inside it, outer ones first.
    pub fn for_each_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.for_each(&mut |statement| statement.expressions().into_iter().for_each(|expr| expr.for_each(visit)));
    }

    /// Whether it is or holds a loop.
    pub fn has_loop(&self) -> bool {
        self.any(&|statement| matches!(statement.kind, StmtKind::Loop(_)))
    }

    /// The statement itself, without the directives on it or braces around it alone.
    pub fn bare(&self) -> &Self {
        match &self.kind {
            StmtKind::Directed(_, Some(inner)) | StmtKind::Hinted(_, Some(inner)) => inner.bare(),
            StmtKind::Block(body) if body.len() == 1 => body[0].bare(),
            _ => self,
        }
    }
}

impl Expr {
    /// The expressions directly inside it.
    pub fn operands(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Deref(a)
            | ExprKind::Field(a, ..)
            | ExprKind::Address(a)
            | ExprKind::Unary(_, a)
            | ExprKind::Convert(a)
            | ExprKind::After(_, a) => vec![a],
            ExprKind::Element(a, b) | ExprKind::Binary(_, a, b) | ExprKind::Assign { target: a, value: b, .. } => {
                vec![a, b]
            }
            ExprKind::Select(test, then, otherwise) => vec![test, then, otherwise],
            ExprKind::Call(callee, arguments) => [&**callee].into_iter().chain(arguments).collect(),
            ExprKind::Aggregate(parts) => parts.iter().map(|(_, part)| part).collect(),
            ExprKind::Unknown(operands) => operands.iter().collect(),
            ExprKind::Literal(_)
            | ExprKind::Size(_)
            | ExprKind::Variable(_)
            | ExprKind::Function(_)
            | ExprKind::SizeOf(_) => Vec::new(),
        }
    }

    /// Calls `visit` on it and every expression inside it, outer ones first.
    pub fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        if let ExprKind::After(statements, _) = &self.kind {
            statements.iter().for_each(|statement| statement.for_each_expr(visit));
        }
        self.operands().into_iter().for_each(|operand| operand.for_each(visit));
    }

    /// Whether `test` holds for it or an expression inside it.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.for_each(&mut |inner| found = found || test(inner));
        found
    }
}
