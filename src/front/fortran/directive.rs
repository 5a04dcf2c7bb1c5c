//! Attaches directives to the statements that they govern.

use super::designator::{element_count, extent, offset, product};
use super::lines::{DIRECTIVE_CALL, Line, is_loop_end, name_of_end, squeezed};
use super::{Converter, Entity, Source, Syntax};
use crate::error::{Error, Location, Result};
use crate::front::directive::{self, Bounds, Pragma};
use crate::ir::{Construct, Expr, Stmt, StmtKind, VarId};

/// The text of the directive that `syntax` stands for.
fn directive_text(syntax: Syntax<'_>) -> Option<&str> {
    syntax
        .line()?
        .directive
        .as_deref()
        .filter(|_| syntax.kind() == "subroutine_call" && syntax.text().contains(DIRECTIVE_CALL))
}

/// Whether `syntax` ends the block that the directive `opener` starts.
fn closes(syntax: Syntax, opener: &str) -> bool {
    let Some(text) = directive_text(syntax) else { return false };
    (opener == "ompsection" && (squeezed(text) == opener || squeezed(text).contains("sections")))
        || name_of_end(text).is_some_and(|name| opener.starts_with(&name) && !is_loop_end(&name))
}

impl Converter<'_> {
    pub(super) fn statements(&mut self, mut rest: &[Syntax]) -> Result<Vec<Stmt>> {
        self.until_end(&mut rest, None)
    }

    fn until_end(&mut self, rest: &mut &[Syntax], opener: Option<&str>) -> Result<Vec<Stmt>> {
        let mut statements = Vec::new();
        while rest.first().is_some_and(|next| !opener.is_some_and(|opener| closes(*next, opener))) {
            statements.extend(self.next_statement(rest)?);
        }
        if opener != Some("ompsection") {
            rest.split_off_first();
        }
        Ok(statements)
    }

    fn next_statement(&mut self, rest: &mut &[Syntax]) -> Result<Option<Stmt>> {
        let Some(syntax) = rest.split_off_first().copied() else { return Ok(None) };
        let Some(text) = directive_text(syntax) else { return self.statement(syntax) };
        let opener = squeezed(text);
        if name_of_end(text).is_some() {
            return Ok(None);
        }
        let (start, following) = (syntax.line_span(), *rest);
        let Some(line) = directive::read(&self.with_members(text), start, &syntax.at(), self)? else { return Ok(None) };
        let is_loop = matches!(&line.pragma, Pragma::Parallel(directive) if directive.sharing.is_some());
        let is_single = is_loop
            || matches!(&line.pragma, Pragma::Parallel(directive) if directive.construct == Construct::Atomic && !opener.contains("capture"));
        let has_end =
            !is_single && (line.governs || opener == "scop") && rest.iter().any(|later| closes(*later, &opener));
        let body = self.nested(syntax, |this| match has_end {
            true => Ok(Some(syntax.statement(StmtKind::Block(this.until_end(rest, Some(&opener))?)))),
            false if line.governs => this.next_statement(rest),
            false => Ok(None),
        })?;
        if is_loop && !body.as_ref().is_some_and(Stmt::has_loop) {
            return Err(Error::new("this loop directive is not followed by a loop")
                .at(&syntax.at())
                .help("put it right before a `do`"));
        }
        let last = following[..following.len() - rest.len()].last();
        let end = last
            .map_or(start.end, |last| if directive_text(*last).is_some() { last.line_span() } else { last.span() }.end);
        let kind = match line.pragma {
            Pragma::Parallel(mut directive) => {
                directive.maps_all_arrays = true;
                StmtKind::Directed(directive, body.map(Box::new))
            }
            Pragma::Modelling(hint) => StmtKind::Hinted(Box::new(hint), body.map(Box::new)),
            Pragma::ScopStart | Pragma::ScopEnd => StmtKind::Scop(Vec::from_iter(body)),
        };
        Ok(Some(Stmt { kind, span: crate::ir::Span { end, ..start }, at: syntax.at() }))
    }

    /// Runs the `declare` directives of `unit` after its declarations.
    pub(super) fn declarative_directives(&mut self, unit: Syntax) -> Result<()> {
        let end =
            unit.find("internal_procedures").map_or(unit.node.end_position(), |inner| inner.node.start_position());
        let is_construct = matches!(unit.kind(), "block_construct" | "associate_statement");
        let lines = unit
            .source
            .lines
            .get(unit.node.start_position().row..end.row)
            .filter(|_| !is_construct)
            .unwrap_or_default();
        let mut start = unit.node.start_byte() - unit.node.start_position().column;
        for line in lines {
            let span = crate::ir::Span { start, end: start + line.code.len(), ..unit.span() };
            start = span.end + 1;
            let Some(text) = line.directive.as_ref().filter(|_| line.code.trim().is_empty()).filter(|text| {
                ["accdeclare", "ompdeclaretarget", "omprequires"].iter().any(|name| squeezed(text).starts_with(name))
            }) else {
                continue;
            };
            if let Some(Pragma::Parallel(directive)) =
                directive::read(&self.with_members(text), span, &line.at, self)?.map(|line| line.pragma)
            {
                self.resident.extend(directive.mappings.iter().filter_map(|mapping| mapping.data.root_variable()));
                self.scopes[self.scope].prologue.push(Stmt {
                    kind: StmtKind::Directed(directive, None),
                    span,
                    at: line.at.clone(),
                });
            }
        }
        Ok(())
    }

    /// The text of a directive with the members of each common block in place of its name.
    fn with_members(&self, text: &str) -> String {
        let blocks = self.visible().flat_map(|scope| &scope.commons).filter(|(block, _)| block.len() > 2);
        blocks.fold(text.to_owned(), |text, (block, members)| match text.to_lowercase() {
            lower if lower.contains(block) => lower.replace(block, &members.join(", ")),
            _ => text,
        })
    }

    /// Parses `text` as an expression and gives it to `convert`.
    fn snippet<T>(
        &mut self,
        text: &str,
        at: &Location,
        convert: impl FnOnce(&mut Self, Syntax) -> Result<T>,
    ) -> Result<T> {
        let lines = ["program p".to_owned(), format!("x = {text}"), "end".to_owned()].map(|code| Line {
            code,
            for_compiler: None,
            directive: None,
            at: at.clone(),
        });
        let source = Source::parse(lines.into(), 0)?;
        convert(self, source.root().child(0)?.child(1)?.field("right")?)
    }
}

impl directive::Scope for Converter<'_> {
    fn expression(&mut self, text: &str, is_modelling: bool, at: &Location) -> Result<Expr> {
        self.is_modelling = is_modelling;
        let converted = self.snippet(text, at, Self::scalar);
        self.is_modelling = false;
        converted
    }

    fn variable(&self, name: &str) -> Option<VarId> {
        let Entity::Object(object) = self.look_up(&name.to_lowercase())? else { return None };
        object.place.root_variable()
    }

    fn section(&mut self, designator: &str, subscripts: &[Vec<&str>], at: &Location) -> Result<Option<(Expr, Bounds)>> {
        if designator.starts_with('/') {
            return Ok(None);
        }
        let Some((object, _)) = self.snippet(designator, at, Self::object)? else { return Ok(None) };
        let (data, bounds) = self.parts(&object);
        if subscripts.len() != bounds.len() || bounds.is_empty() {
            return Ok(Some((data, Vec::from_iter(element_count(&bounds).map(|count| (None, Some(count)))))));
        }
        let (mut firsts, mut extents) = (Vec::new(), Vec::new());
        for (parts, (lower, upper)) in subscripts.iter().zip(&bounds) {
            let [first, last] = [parts.first(), parts.get(1).or(parts.first())].map(|text| {
                text.filter(|text| !text.is_empty()).map(|text| self.snippet(text, at, Self::scalar)).transpose()
            });
            let first = first?.unwrap_or(lower.clone());
            extents.extend(last?.or(upper.clone()).map(|last| extent(first.clone(), last, None)));
            firsts.push(first);
        }
        Ok(Some((data, vec![(offset(&bounds, firsts), product(extents))])))
    }
}
