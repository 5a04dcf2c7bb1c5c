//! Reads the attributes and pragmas that change where and how data is laid out.

use tree_sitter::Node;

use super::prepare::bracketed;
use super::{Converter, children, named_children};
use crate::ir::{
    Api, Construct, DataAction, Directive, Expr, ExprKind, Field, Mapping, Record, RecordId, Stmt, StmtKind, Type,
};

/// What a bare `aligned` asks for.
const WIDEST_ALIGNMENT: i64 = 16;

/// The words of `text`, without the underscores that attributes may have around them.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|mark: char| !mark.is_alphanumeric() && mark != '_')
        .map(|word| word.trim_matches('_'))
        .filter(|word| !word.is_empty())
}

impl Converter<'_> {
    /// The arguments of each attribute called `name` in `text`.
    fn attribute_values(&mut self, text: &str, name: &str, node: Node) -> Vec<Option<i64>> {
        let mut value = |(start, _): (usize, &str)| {
            let rest = text[start + name.len()..].trim_start_matches(['_', ' ']);
            let argument = self
                .snippet_expression(bracketed(rest), false, &self.at(node))
                .ok()
                .filter(|_| rest.starts_with('('))?;
            argument.constant(&|size| self.linker.program.sizes.get(size)?.value)
        };
        let lists = text
            .match_indices("__attribute__")
            .map(|(start, _)| start..start + "__attribute__( )".len() + bracketed(&text[start..]).len());
        let lists: Vec<_> = lists.collect();
        text.match_indices(name)
            .filter(|(start, _)| lists.iter().any(|list| list.contains(start)))
            .map(&mut value)
            .collect()
    }

    /// The source from the start of `node` to the end of the declaration that holds it.
    fn declaration_text(&self, node: Node) -> String {
        let (text, length) = (self.text_from(node), node.byte_range().len());
        text[..length + text[length..].find(';').unwrap_or(0)].to_owned()
    }

    /// The words of each pragma before `offset` that has `word`.
    fn pragmas_with(&self, word: &str, offset: usize) -> Vec<Vec<&str>> {
        let lines =
            self.layout.pragmas.iter().take_while(|line| line.start < offset).map(|line| &self.text[line.clone()]);
        lines.filter(|line| line.contains(word)).map(|line| words(line).skip(1).collect()).collect()
    }

    /// A record without members, packed and aligned as `specifier` is.
    pub(super) fn record_layout(&mut self, specifier: Node) -> Record {
        let (mut packing, mut outer) = (None, Vec::new());
        for pragma in self.pragmas_with("pack", specifier.start_byte()) {
            let bytes = pragma.last().and_then(|word| word.parse().ok());
            match pragma[..] {
                ["pack", "push", ..] => {
                    outer.push(packing);
                    packing = bytes.or(packing);
                }
                ["pack", "pop", ..] => packing = outer.pop().flatten(),
                ["pack", ..] => packing = bytes,
                _ => {}
            }
        }
        let text = self.declaration_text(specifier);
        let is_packed = !self.attribute_values(&text, "packed", specifier).is_empty();
        let alignments = self.attribute_values(&text, "aligned", specifier);
        let members = specifier.child_by_field_name("body").map(named_children).unwrap_or_default();
        let has_bits =
            members.iter().any(|member| children(*member).iter().any(|part| part.kind() == "bitfield_clause"));
        let has_aligned_member = words(
            self.text_of(specifier)
                .split_once('{')
                .map_or("", |(_, body)| body.rsplit_once('}').map_or(body, |(body, _)| body)),
        )
        .any(|word| word == "Alignas");
        let caveat = [
            (has_bits, "the bit-fields of this structure are taken as whole integers"),
            (has_aligned_member, "the alignment of this structure's members is left out of its size"),
        ];
        Record {
            packing: if is_packed { Some(1) } else { packing }.filter(|bytes| *bytes > 0),
            alignment: alignments.into_iter().map(|bytes| bytes.unwrap_or(WIDEST_ALIGNMENT)).max(),
            caveat: caveat.into_iter().find(|(applies, _)| *applies).map(|(_, text)| (text, self.at(specifier))),
            ..Record::default()
        }
    }

    /// `ty`, or a record of its lanes if `declaration` makes it a vector.
    pub(super) fn with_lanes(&mut self, ty: Type, declaration: Node) -> Type {
        let bytes = self.attribute_values(&self.declaration_text(declaration), "vector_size", declaration).pop();
        let (Some(bytes), Some(width)) = (bytes, ty.width()) else { return ty };
        let (bytes, at) = (bytes.unwrap_or(WIDEST_ALIGNMENT), self.at(declaration));
        let ty = Type::Array(ty.into(), Some(Expr::integer(bytes / i64::from(width), &at).into()));
        self.linker.program.records.push(Record {
            fields: vec![Field { name: "lanes".to_owned(), ty, is_restrict: false }],
            caveat: Some(("arithmetic on this vector type is left out", at)),
            ..Record::default()
        });
        Type::Record(RecordId(self.linker.program.records.len() - 1))
    }

    /// What puts `declarations` on the device, if they stand between `declare target` and its end.
    pub(super) fn declared_for_target(&self, declarations: &[Stmt]) -> Option<Stmt> {
        let first = declarations.first()?;
        let depth = self.pragmas_with("target", first.span.start).into_iter().map(|pragma| match pragma[..] {
            ["omp", "declare", "target"] | ["omp", "begin", "declare", "target", ..] => 1,
            ["omp", "end", "declare", "target"] => -1,
            _ => 0,
        });
        (depth.sum::<i32>() > 0).then_some(())?;
        let mappings = declarations.iter().filter_map(|declaration| {
            let StmtKind::Declare(id, _) = declaration.kind else { return None };
            let data = Expr::new(ExprKind::Variable(id), self.linker.program.variable(id).ty.clone(), &first.at);
            matches!(data.ty, Type::Array(..)).then_some(Mapping {
                data,
                section: Vec::new(),
                to_device: false,
                from_device: false,
                always: false,
                is_present: true,
            })
        });
        let directive = Directive::new(Api::OpenMp, Construct::Data(DataAction::Around), Default::default(), &first.at);
        let kind = StmtKind::Directed(Box::new(Directive { mappings: mappings.collect(), ..directive }), None);
        Some(Stmt { kind, span: Default::default(), at: first.at.clone() })
    }
}
