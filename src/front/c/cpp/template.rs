//! Converts a template again for each set of its arguments.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::unqualified;
use crate::error::Result;
use crate::front::c::{Converter, Entity, named_children};
use crate::ir::{Expr, Type};

/// The function or class that a template declares.
fn subject(template: Node) -> Option<Node> {
    named_children(template).pop().filter(|inner| inner.child_by_field_name("body").is_some())
}

/// The name of a template parameter, a function or a class.
fn name_node(mut node: Node) -> Node {
    while let Some(inner) =
        node.child_by_field_name("declarator").or(node.child_by_field_name("name")).or(named_children(node).pop())
    {
        node = inner;
    }
    node
}

impl Converter<'_> {
    pub(super) fn note_template(&mut self, template: Node) -> Result<()> {
        if let Some(inner) = subject(template) {
            let name = unqualified(self.text_of(name_node(inner))).to_owned();
            self.cpp.templates.entry(name).or_default().push(template.byte_range());
        }
        Ok(())
    }

    pub(super) fn template_arguments(&mut self, named: Node) -> Result<Vec<Entity>> {
        let mut arguments = Vec::new();
        for argument in named.child_by_field_name("arguments").map(named_children).unwrap_or_default() {
            let is_value =
                matches!(self.look_up(self.text_of(argument)), Some(Entity::Variable(_) | Entity::Constant(_)));
            arguments.push(match argument.kind() {
                "type_descriptor" if is_value => Entity::Constant(self.identifier(argument, &self.at(argument))?),
                "type_descriptor" => Entity::Type(self.type_descriptor(argument)?),
                _ => Entity::Constant(self.expression(argument)?),
            });
        }
        Ok(arguments)
    }

    /// The default of a template's parameter, given those before it.
    fn default_argument(&mut self, parameter: Node, earlier: &HashMap<String, Entity>) -> Result<Option<Entity>> {
        self.scoped(|converter| {
            earlier.iter().for_each(|(name, entity)| converter.define(name, entity.clone()));
            Ok(match ["default_type", "default_value"].map(|field| parameter.child_by_field_name(field)) {
                [Some(ty), _] => converter
                    .cpp_type(ty)?
                    .or(converter.named_type(&converter.text_of(ty).split_whitespace().collect::<Vec<_>>(), 0))
                    .map(Entity::Type),
                [_, Some(value)] => Some(Entity::Constant(converter.expression(value)?)),
                _ => None,
            })
        })
    }

    /// The type, or if `is_value` the array length, that the parameter `name` has in a call with these arguments.
    fn deduced(&self, name: &str, is_value: bool, function: Node, arguments: &[Expr]) -> Option<Entity> {
        let declarators = std::iter::successors(Some(function), |node| {
            node.child_by_field_name("declarator").or(named_children(*node).pop())
        });
        let list = declarators.filter_map(|node| node.child_by_field_name("parameters")).next()?;
        named_children(list).into_iter().zip(arguments).find_map(|(parameter, argument)| {
            let specifier = self.text_of(parameter.child_by_field_name("type")?);
            let searched = if is_value { self.text_of(parameter) } else { specifier };
            searched.split(|mark: char| !mark.is_alphanumeric() && mark != '_').find(|word| *word == name)?;
            if is_value {
                return self.elements(argument).map(|(_, length)| Entity::Constant(length));
            }
            let declarator =
                parameter.child_by_field_name("declarator").map_or("", |declarator| self.text_of(declarator));
            let ty = if specifier == name { argument.ty.clone() } else { self.elements(argument)?.0.deref().ty };
            declarator
                .matches(['*', '['])
                .try_fold(ty, |ty, _| ty.target().cloned())
                .map(|ty| Entity::Type(ty.decayed()))
        })
    }

    /// Converts the template in `range` unless that is done, and gives what its names end in.
    fn instantiate(
        &mut self,
        name: &str,
        range: Range<usize>,
        given: &[Entity],
        arguments: &[Expr],
    ) -> Result<Option<String>> {
        let tree = self.cpp.tree.clone();
        let template =
            tree.as_ref().and_then(|tree| tree.root_node().descendant_for_byte_range(range.start, range.end));
        let Some((template, inner)) = template.and_then(|template| Some((template, subject(template)?))) else {
            return Ok(None);
        };
        let (mut bound, mut instance) = (HashMap::new(), String::new());
        for (position, parameter) in named_children(self.field(template, "parameters")?).into_iter().enumerate() {
            let own = self.text[name_node(parameter).byte_range()].to_owned();
            let is_value = parameter.kind().ends_with("parameter_declaration") && !parameter.kind().contains("type");
            let known = given.get(position).cloned().or_else(|| self.deduced(&own, is_value, inner, arguments));
            let Some(entity) =
                known.map_or_else(|| self.default_argument(parameter, &bound), |known| Ok(Some(known)))?
            else {
                return Ok(None);
            };
            instance += &match &entity {
                Entity::Type(ty) => format!("<{}>", self.spelling(ty)),
                Entity::Constant(value) => format!("<{:?}>", value.kind),
                _ => String::new(),
            };
            bound.insert(own, entity);
        }
        let key = format!("{name}{instance}");
        if self.snippet.is_some()
            || self.scopes[0].contains_key(&key)
            || self.cpp.overloads.contains_key(&(None, key.clone()))
        {
            return Ok(Some(instance));
        }
        let (inner_scopes, outer_instance) =
            (self.scopes.split_off(1), std::mem::replace(&mut self.cpp.instance, instance));
        self.scopes.push(bound);
        let converted = self.nested(inner, |converter| match inner.kind() {
            "function_definition" => converter.cpp_function(inner, None),
            _ => converter.record(inner).map(|ty| drop(converter.scopes[0].insert(key, Entity::Type(ty)))),
        });
        self.scopes.splice(1.., inner_scopes);
        converted.map(|()| Some(std::mem::replace(&mut self.cpp.instance, outer_instance)))
    }

    pub(super) fn template_call(
        &mut self,
        name: &str,
        given: &[Entity],
        arguments: &[Expr],
        node: Node,
    ) -> Result<Option<Expr>> {
        for range in self.cpp.templates.get(name).cloned().unwrap_or_default() {
            let instance = self.instantiate(name, range, given, arguments)?;
            if let Some(call) = instance
                .and_then(|instance| self.overloaded_call((None, format!("{name}{instance}")), None, arguments, node))
            {
                let is_specialised = self.cpp.templates[name]
                    .iter()
                    .any(|range| self.text[range.clone()].replace(' ', "").starts_with("template<>"));
                return Ok(Some(if is_specialised {
                    self.with_caveat(
                        "this call is taken to reach the general template, not a specialisation",
                        call,
                        node,
                    )
                } else {
                    call
                }));
            }
        }
        Ok(None)
    }

    pub(super) fn template_type(&mut self, specifier: Node) -> Result<Type> {
        let (name, given) = (self.word_of(specifier).to_owned(), self.template_arguments(specifier)?);
        let Some(range) = self.cpp.templates.get(&name).and_then(|ranges| ranges.first()).cloned() else {
            return Ok(self.library_type(&name, &given));
        };
        let instance = self.instantiate(&name, range, &given, &[])?;
        Ok(instance.and_then(|instance| self.named_type(&[&format!("{name}{instance}")], 0)).unwrap_or(Type::Foreign))
    }
}
