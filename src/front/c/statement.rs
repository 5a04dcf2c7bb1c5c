//! Converts statements, attaching to each the directives that precede it.

use tree_sitter::Node;

use super::{Converter, named_children};
use crate::error::{Error, Result};
use crate::front::directive::Pragma;
use crate::ir::{Expr, ExprKind, Loop, Section, Span, Stmt, StmtKind};

impl Converter<'_> {
    /// A statement in a place that takes just one.
    pub(super) fn statement(&mut self, node: Node) -> Result<Stmt> {
        let mut statements = self.statements(&[node], node.start_byte())?;
        Ok(match statements.pop() {
            Some(only) if statements.is_empty() => only,
            last => Stmt {
                kind: StmtKind::Block(statements.into_iter().chain(last).collect()),
                span: self.span(node),
                at: self.at(node),
            },
        })
    }

    /// The statements of a block, with the directives before `end`.
    pub(super) fn statements(&mut self, nodes: &[Node], end: usize) -> Result<Vec<Stmt>> {
        let mut statements: Vec<Stmt> = Vec::new();
        let mut scop = None;
        for node in nodes.iter().map(Some).chain([None]) {
            let mut governing = Vec::new();
            while let Some((line, span, at)) = self.pragma_before(node.map_or(end, Node::start_byte))? {
                match line.pragma {
                    Pragma::ScopStart => scop = Some((statements.len(), span, at)),
                    Pragma::ScopEnd => close_scop(&mut statements, scop.take(), span.start),
                    pragma if line.governs => governing.push((pragma, span, at)),
                    pragma => statements.extend(attach(pragma, None, span, at)?),
                }
            }
            let mut converted =
                node.map_or(Ok(Vec::new()), |node| self.nested(*node, |converter| converter.plain_statement(*node)))?;
            for (pragma, span, at) in governing.into_iter().rev() {
                let body = match converted.len() {
                    0 => {
                        return Err(Error::new("no statement follows this directive")
                            .at(&at)
                            .help("put it right before the statement that it is about"));
                    }
                    1 => converted.remove(0),
                    _ => {
                        Stmt { span: converted[0].span, at: converted[0].at.clone(), kind: StmtKind::Block(converted) }
                    }
                };
                converted = attach(pragma, Some(body), span, at)?.into_iter().collect();
            }
            statements.extend(converted);
        }
        let last_end = statements.last().map_or(end, |last| last.span.end);
        close_scop(&mut statements, scop, last_end);
        Ok(statements)
    }

    fn plain_statement(&mut self, node: Node) -> Result<Vec<Stmt>> {
        let inner = named_children(node);
        let kind = match node.kind() {
            // The C++ grammar may read `f(i) = 0;` as a declaration.
            "declaration" | "function_definition" if self.is_cpp() && self.starts_with_call(node) => {
                let text = self.text_of(node).trim_end_matches(';').to_owned();
                StmtKind::Evaluate(self.snippet_expression(&text, false, &self.at(node))?)
            }
            "using_declaration" | "alias_declaration" | "static_assert_declaration" => {
                return self.cpp_item(node).map(|_| Vec::new());
            }
            "try_statement" => return self.statements(&inner[..1], node.start_byte()),
            "throw_statement" => {
                StmtKind::Evaluate(self.undeclared_call("__builtin_abort", Vec::new(), &self.at(node)))
            }
            "for_range_loop" => StmtKind::Loop(Box::new(self.scoped(|converter| converter.range_loop(node))?)),
            "declaration" | "type_definition" | "class_specifier" | "struct_specifier" | "union_specifier"
            | "enum_specifier" => {
                return self.declaration(node);
            }
            "compound_statement" => {
                StmtKind::Block(self.scoped(|converter| converter.statements(&inner, node.end_byte()))?)
            }
            "labeled_statement" | "attributed_statement" => {
                return self.statements(&inner[inner.len() - 1..], node.start_byte());
            }
            "expression_statement" => match inner.first() {
                Some(expression) => StmtKind::Evaluate(match self.expression(*expression)? {
                    // A reference that a call returns is not read unless it is used.
                    Expr { kind: ExprKind::Deref(call), .. } if matches!(call.kind, ExprKind::Call(..)) => *call,
                    other => other,
                }),
                None => StmtKind::Block(Vec::new()),
            },
            "if_statement" => {
                let test = self.expression(self.field(node, "condition")?)?;
                let then = self.statement(self.field(node, "consequence")?)?;
                let otherwise = node.child_by_field_name("alternative").and_then(|clause| named_children(clause).pop());
                StmtKind::If(
                    test,
                    Box::new(then),
                    otherwise.map(|otherwise| self.statement(otherwise)).transpose()?.map(Box::new),
                )
            }
            "for_statement" | "while_statement" | "do_statement" => {
                StmtKind::Loop(Box::new(self.scoped(|converter| converter.repetition(node))?))
            }
            "switch_statement" => {
                let subject = self.expression(self.field(node, "condition")?)?;
                StmtKind::Switch(subject, self.scoped(|converter| converter.sections(converter.field(node, "body")?))?)
            }
            "return_statement" => StmtKind::Return(
                inner
                    .first()
                    .map(|value| {
                        if value.kind() == "initializer_list" {
                            self.initialiser(*value, &self.result.clone())
                        } else {
                            self.expression(*value)
                        }
                    })
                    .transpose()?
                    .map(
                        |value| {
                            if self.cpp.returns_reference { value.address() } else { value.converted(&self.result) }
                        },
                    ),
            ),
            "break_statement" => StmtKind::Break,
            "continue_statement" => StmtKind::Continue,
            "goto_statement" => StmtKind::Goto,
            _ => return Err(self.unsupported(node)),
        };
        Ok(vec![Stmt { kind, span: self.span(node), at: self.at(node) }])
    }

    fn starts_with_call(&self, node: Node) -> bool {
        let name = self.word_of(node);
        self.text_from(node)[name.len()..].trim_start().starts_with('(')
            && name != "decltype"
            && self.named_type(&[name], 0).is_none()
    }

    fn repetition(&mut self, node: Node) -> Result<Loop> {
        let start = node.child_by_field_name("initializer").map(|start| {
            let kind = if start.kind() == "declaration" {
                StmtKind::Block(self.declaration(start)?)
            } else {
                StmtKind::Evaluate(self.expression(start)?)
            };
            Ok(Stmt { kind, span: self.span(start), at: self.at(start) })
        });
        let mut part = |name: &str| node.child_by_field_name(name).map(|part| self.expression(part)).transpose();
        let (start, test, step) = (start.transpose()?, part("condition")?, part("update")?);
        Ok(Loop {
            start,
            test,
            step,
            tests_last: node.kind() == "do_statement",
            body: self.statement(self.field(node, "body")?)?,
        })
    }

    fn sections(&mut self, body: Node) -> Result<Vec<Section>> {
        let mut sections = Vec::new();
        for case in named_children(body) {
            if case.kind() != "case_statement" {
                self.statement(case)?;
                continue;
            }
            let label = case.child_by_field_name("value");
            let value = label.map(|value| self.expression(value)).transpose()?;
            let inner: Vec<Node> = named_children(case).into_iter().filter(|child| Some(*child) != label).collect();
            sections.push(Section {
                values: value.map(|value| vec![(Some(value.clone()), Some(value))]),
                body: self.statements(&inner, case.end_byte())?,
            });
        }
        Ok(sections)
    }
}

fn close_scop(statements: &mut Vec<Stmt>, opened: Option<(usize, Span, crate::error::Location)>, end: usize) {
    if let Some((first, span, at)) = opened {
        let body = statements.split_off(first);
        statements.push(Stmt { kind: StmtKind::Scop(body), span: Span { end: end.max(span.end), ..span }, at });
    }
}

fn attach(pragma: Pragma, body: Option<Stmt>, span: Span, at: crate::error::Location) -> Result<Option<Stmt>> {
    let span = Span { end: body.as_ref().map_or(span.end, |body| body.span.end), ..span };
    let kind = match pragma {
        Pragma::Parallel(directive) => {
            if directive.sharing.is_some() && !body.as_ref().is_some_and(Stmt::has_loop) {
                return Err(Error::new("this loop directive is not followed by a loop")
                    .at(&at)
                    .help("put it right before a `for`"));
            }
            StmtKind::Directed(directive, body.map(Box::new))
        }
        Pragma::Modelling(hint) => StmtKind::Hinted(Box::new(hint), body.map(Box::new)),
        Pragma::ScopStart | Pragma::ScopEnd => return Ok(body),
    };
    Ok(Some(Stmt { kind, span, at }))
}
