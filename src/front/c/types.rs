//! Converts type specifiers and declarators.

use std::sync::Arc;

use tree_sitter::Node;

use super::prepare::bracketed;
use super::{Converter, Entity, children, fields, named_children};
use crate::error::{Error, Result};
use crate::ir::{BinaryOp, Expr, Field, Record, RecordId, Sign, Type};

/// What a declarator declares.
pub(super) struct Declared<'t> {
    pub name: String,
    pub ty: Type,
    pub is_restrict: bool,
    /// It, or what it returns, is a reference to `ty`.
    pub is_reference: bool,
    /// The parameter list, if it declares a function.
    pub parameters: Option<Node<'t>>,
    pub initialiser: Option<Node<'t>>,
}

impl Converter<'_> {
    /// Whether a declaration, or a pointer or array declarator, carries `word`.
    pub(super) fn is_qualified(&self, node: Node, word: &str) -> bool {
        let qualifies = |child: &Node| match child.kind() {
            "type_qualifier" | "storage_class_specifier" => {
                self.word_of(*child).trim_matches('_').eq_ignore_ascii_case(word)
            }
            "sized_type_specifier" => self.is_qualified(*child, word),
            _ => false,
        };
        children(node).iter().any(qualifies)
    }

    /// The type that the specifiers of a declaration name.
    pub(super) fn base_type(&mut self, declaration: Node) -> Result<Type> {
        let Some(specifier) = declaration.child_by_field_name("type") else { return Ok(Type::INT) };
        if let Some(ty) = self.cpp_type(specifier)? {
            return Ok(ty);
        }
        let ty = match specifier.kind() {
            "struct_specifier" | "union_specifier" | "class_specifier" => self.record(specifier)?,
            "enum_specifier" => self.enumeration(specifier)?,
            _ if self.word_of(specifier).trim_matches('_') == "typeof" => {
                let operand = format!("sizeof({})", bracketed(self.text_from(specifier)));
                match self.snippet_expression(&operand, false, &self.at(specifier))?.kind {
                    crate::ir::ExprKind::SizeOf(ty) => ty,
                    _ => Type::Foreign,
                }
            }
            _ => {
                let words: Vec<&str> = if specifier.kind() == "primitive_type" {
                    vec![self.word_of(specifier)]
                } else {
                    self.text_of(specifier).split_whitespace().collect()
                };
                self.named_type(&words, 0).ok_or_else(|| {
                    Error::new(format!("the type `{}` is not declared", words.join(" ")))
                        .at(&self.at(specifier))
                        .help("include its header, or define it with -D")
                })?
            }
        };
        Ok(if self.is_qualified(declaration, "complex") { Type::Complex(ty.width().unwrap_or(8)) } else { ty })
    }

    /// A structure, union or enumeration declared without a variable.
    pub(super) fn tag_declaration(&mut self, specifier: Node) -> Result<()> {
        if specifier.kind() == "enum_specifier" { self.enumeration(specifier) } else { self.record(specifier) }
            .map(drop)
    }

    /// The type that `words` spell, through the typedefs of the program and of the system's headers.
    pub(super) fn named_type(&self, words: &[&str], hops: usize) -> Option<Type> {
        let has = |word: &str| words.contains(&word);
        let last = *words.last()?;
        let sign =
            if has("unsigned") || last.starts_with("uint") || last == "size_t" { Sign::Unsigned } else { Sign::Signed };
        Some(match (self.look_up(last), self.layout.typedefs.get(last)) {
            (Some(Entity::Type(ty)), _) => ty.clone(),
            _ if has("*") => self
                .named_type(&words[..words.iter().rposition(|word| *word == "*")?], hops)
                .unwrap_or(Type::Foreign)
                .pointer(),
            _ if has("enum") => Type::INT,
            _ if has("struct") || has("union") => Type::Foreign,
            _ if has("double") && has("long") || has("_Float128") || has("__float128") => Type::Real(16),
            _ if has("double") || has("_Float64") => Type::DOUBLE,
            _ if has("float") || has("_Float32") => Type::FLOAT,
            _ if has("_Float16") || has("__fp16") => Type::Real(2),
            _ if has("__int128") => Type::Integer(16, sign),
            _ if has("_Bool") || has("bool") => Type::Integer(1, Sign::Boolean),
            _ if has("char") => Type::Integer(1, sign),
            _ if has("short") => Type::Integer(2, sign),
            _ if has("long") => Type::Integer(8, sign),
            _ if has("int") || has("unsigned") || has("signed") => Type::Integer(4, sign),
            _ if has("void") => Type::Void,
            (_, Some(Some(spelling))) if hops < 16 => self
                .named_type(&spelling.iter().map(String::as_str).collect::<Vec<_>>(), hops + 1)
                .unwrap_or(Type::Foreign),
            (_, Some(_)) => Type::Foreign,
            _ if last.starts_with("__builtin_") => Type::Foreign,
            // A fragment often leaves out the headers of these.
            _ if matches!(last, "size_t" | "ssize_t" | "ptrdiff_t") => Type::Integer(8, sign),
            _ => Type::Integer(
                last.trim_start_matches('u').strip_prefix("int")?.strip_suffix("_t")?.parse::<u8>().ok()? / 8,
                sign,
            ),
        })
    }

    pub(super) fn record(&mut self, specifier: Node) -> Result<Type> {
        let tag = specifier.child_by_field_name("name").map(|name| format!("struct {}", self.text_of(name)));
        let body = specifier.child_by_field_name("body");
        let known = match tag.as_deref().and_then(|tag| self.look_up(tag)) {
            Some(Entity::Type(Type::Record(id)))
                if body.is_none() || self.linker.program.records[id.0].fields.is_empty() =>
            {
                Some(*id)
            }
            _ => None,
        };
        let id = known.unwrap_or_else(|| {
            self.linker.program.records.push(Record::default());
            RecordId(self.linker.program.records.len() - 1)
        });
        if let Some(tag) = tag.filter(|_| known.is_none()) {
            self.define(&tag, Entity::Type(Type::Record(id)));
            if self.is_cpp() {
                self.define(tag.trim_start_matches("struct "), Entity::Type(Type::Record(id)));
            }
        }
        let mut members = self
            .base_class(specifier)
            .map(|base| self.linker.program.records[base.0].fields.clone())
            .unwrap_or_default();
        for member in body.map(named_children).unwrap_or_default() {
            if self.is_cpp() && !self.is_data_member(member)? {
                continue;
            }
            let base = self.nested(member, |converter| converter.base_type(member))?;
            let declarators = fields(member, "declarator");
            if declarators.is_empty() && matches!(base, Type::Record(_)) {
                members.push(Field { name: String::new(), ty: base.clone(), is_restrict: false });
            }
            for declarator in declarators {
                let declared = self.declarator(Some(declarator), base.clone())?;
                members.push(Field { name: declared.name, ty: declared.ty, is_restrict: declared.is_restrict });
            }
        }
        if let Some(field) = members.iter().find(|field| matches!(field.ty.element(), Type::Record(inner) if *inner == id || self.contains_record(*inner, id))) {
            return Err(Error::new(format!("the field `{}` makes this type contain itself", field.name)).at(&self.at(specifier)).help("make it a pointer"));
        }
        if body.is_some() {
            self.linker.program.records[id.0] = Record {
                fields: members,
                is_union: specifier.kind() == "union_specifier",
                ..self.record_layout(specifier)
            };
        }
        if self.is_cpp() {
            self.member_functions(id, specifier)?;
        }
        Ok(Type::Record(id))
    }

    fn contains_record(&self, outer: RecordId, wanted: RecordId) -> bool {
        let fields = &self.linker.program.records[outer.0].fields;
        fields.iter().any(|field| matches!(field.ty.element(), Type::Record(inner) if *inner == wanted || self.contains_record(*inner, wanted)))
    }

    fn enumeration(&mut self, specifier: Node) -> Result<Type> {
        if let Some(name) = specifier.child_by_field_name("name").filter(|_| self.is_cpp()) {
            let name = self.text_of(name).to_owned();
            self.define(&name, Entity::Type(Type::INT));
        }
        let mut next = Expr::integer(0, &self.at(specifier));
        for enumerator in specifier.child_by_field_name("body").map(named_children).unwrap_or_default() {
            let name = self.text_of(self.field(enumerator, "name")?).to_owned();
            let at = self.at(enumerator);
            let mut value = enumerator.child_by_field_name("value").map_or(Ok(next), |value| self.expression(value))?;
            let constant = value.constant(&|_| None);
            next = constant.map_or_else(
                || value.clone().binary(BinaryOp::Add, Expr::integer(1, &at)),
                |value| Expr::integer(value.wrapping_add(1), &at),
            );
            if let Some(constant) = constant.filter(|value| {
                *value > 1 && enumerator.child_by_field_name("value").is_some() && self.options.symbolic.contains(&name)
            }) {
                value = self.linker.size(&name, Some(constant), &at);
            }
            self.define(&name, Entity::Constant(value));
        }
        Ok(Type::INT)
    }

    /// Applies a declarator, from the outside in, to the type of the specifiers.
    pub(super) fn declarator<'t>(&mut self, mut next: Option<Node<'t>>, ty: Type) -> Result<Declared<'t>> {
        let mut declared = Declared {
            name: String::new(),
            ty,
            is_restrict: false,
            is_reference: false,
            parameters: None,
            initialiser: None,
        };
        while let Some(node) = next {
            next = node.child_by_field_name("declarator");
            match node.kind().trim_start_matches("abstract_") {
                "init_declarator" => declared.initialiser = node.child_by_field_name("value"),
                "pointer_declarator" => {
                    declared.is_restrict = self.is_qualified(node, "restrict");
                    (declared.ty, declared.parameters) = (declared.ty.pointer(), None);
                }
                "array_declarator" => {
                    let length = node
                        .child_by_field_name("size")
                        .filter(Node::is_named)
                        .map(|size| self.expression(size))
                        .transpose()?;
                    declared.is_restrict = self.is_qualified(node, "restrict");
                    declared.ty = Type::Array(Arc::new(declared.ty), length.map(Arc::new));
                }
                "function_declarator" => {
                    (declared.ty, declared.parameters) =
                        (Type::Function(Arc::new(declared.ty)), node.child_by_field_name("parameters"))
                }
                "reference_declarator" => (declared.is_reference, next) = (true, named_children(node).pop()),
                "parenthesized_declarator" | "attributed_declarator" => next = named_children(node).first().copied(),
                _ => declared.name = self.text_of(node).to_owned(),
            }
        }
        Ok(declared)
    }

    /// The type in a cast or a `sizeof`.
    pub(super) fn type_descriptor(&mut self, descriptor: Node) -> Result<Type> {
        let base = self.base_type(descriptor)?;
        Ok(self.declarator(descriptor.child_by_field_name("declarator"), base)?.ty)
    }
}
