//! Connects the directive reader to C: its lines, expressions and array sections.

use std::sync::Arc;

use super::{Converter, Entity, Snippet, named_children};
use crate::error::{Error, Location, Result};
use crate::front::directive::{self, Bounds, Line, Scope};
use crate::ir::{Expr, ExprKind, Span, Type, VarId};

impl Converter<'_> {
    /// The next directive that starts before `offset` and that concerns the model.
    pub(super) fn pragma_before(&mut self, offset: usize) -> Result<Option<(Line, Span, Location)>> {
        while let Some(range) =
            self.layout.pragmas.get(self.next_pragma).filter(|range| range.start < offset && self.snippet.is_none())
        {
            self.next_pragma += 1;
            let (span, at) =
                (Span { unit: self.unit, start: range.start, end: range.end }, self.layout.locate(range.start));
            let text =
                self.text[range.clone()].trim_start_matches(['#', ' ']).strip_prefix("pragma").unwrap_or_default();
            if let Some(line) = directive::read(text, span, &at, self)? {
                return Ok(Some((line, span, at)));
            }
        }
        Ok(None)
    }

    pub(super) fn skip_pragmas_before(&mut self, offset: usize) {
        self.next_pragma = self.layout.pragmas.partition_point(|range| range.start < offset);
    }

    /// Parses `text` as an expression in the current scope.
    pub(super) fn snippet_expression(&mut self, text: &str, is_modelling: bool, at: &Location) -> Result<Expr> {
        let source = format!("int x = ({text});");
        let tree = self.parse(&source, std::slice::from_ref(&(0..source.len())))?;
        let outer = self.snippet.replace(Snippet { text: source, at: at.clone(), is_modelling });
        let declarator = named_children(tree.root_node())
            .first()
            .and_then(|declaration| declaration.child_by_field_name("declarator"));
        let converted = match declarator
            .and_then(|declarator| declarator.child_by_field_name("value"))
            .filter(|_| !tree.root_node().has_error())
        {
            Some(value) => self.expression(value),
            None => Err(Error::new(format!("`{text}` is not an expression")).at(at)),
        };
        self.snippet = outer;
        converted
    }
}

impl Scope for Converter<'_> {
    fn expression(&mut self, text: &str, is_modelling: bool, at: &Location) -> Result<Expr> {
        self.snippet_expression(text, is_modelling, at)
    }

    fn variable(&self, name: &str) -> Option<VarId> {
        match self.look_up(name) {
            Some(Entity::Variable(id)) => Some(*id),
            _ => None,
        }
    }

    fn section(&mut self, designator: &str, subscripts: &[Vec<&str>], at: &Location) -> Result<Option<(Expr, Bounds)>> {
        if designator.contains("[]")
            || designator.starts_with("([")
            || matches!(self.look_up(designator), Some(Entity::Function(..)))
        {
            return Ok(None);
        }
        let mut data = self.snippet_expression(designator, false, at)?;
        let mut bounds = Bounds::new();
        for (place, parts) in subscripts.iter().enumerate() {
            let mut part = |place: usize| {
                parts
                    .get(place)
                    .filter(|text| !text.is_empty())
                    .map(|text| self.snippet_expression(text, false, at))
                    .transpose()
            };
            let (first, length) = (part(0)?, if parts.len() == 1 { Some(Expr::integer(1, at)) } else { part(1)? });
            match first {
                // In `rows[i][0:n]` the array is the row.
                Some(index) if parts.len() == 1 && bounds.is_empty() && place + 1 < subscripts.len() => {
                    data = data.element(index)
                }
                first => bounds.push((first, length)),
            }
        }
        // OpenARC lets a section give a plain pointer its rows.
        if let (ExprKind::Variable(id), Type::Pointer(element), [_, rows @ ..]) =
            (&data.kind, &data.ty, bounds.as_slice())
            && element.width().is_some()
        {
            let row = rows.iter().rev().fold((**element).clone(), |inner, (_, length)| {
                Type::Array(Arc::new(inner), length.clone().map(Arc::new))
            });
            self.linker.program.variables[id.0].ty = row.clone().pointer();
            data.ty = row.pointer();
        }
        Ok(Some((data, bounds)))
    }
}
