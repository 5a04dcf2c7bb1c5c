//! Converts references to functions and calls of subroutines.

use super::designator::Value;
use super::procedure::{Dummy, Passing};
use super::{Converter, Entity, Shape, Syntax};
use crate::error::Result;
use crate::ir::{Expr, ExprKind, Type, library};

/// Intrinsic subroutines, and common extensions, that do no work that counts.
const QUIET_SUBROUTINES: [&str; 16] = [
    "cpu_time",
    "system_clock",
    "date_and_time",
    "random_seed",
    "get_command_argument",
    "get_command",
    "get_environment_variable",
    "getarg",
    "getenv",
    "flush",
    "exit",
    "abort",
    "sleep",
    "srand",
    "execute_command_line",
    "system",
];

/// The argument that has this position or this keyword.
pub(super) fn argument<'s>(arguments: &[Syntax<'s>], position: usize, keyword: &str) -> Option<Syntax<'s>> {
    let named =
        arguments.iter().find(|argument| argument.kind() == "keyword_argument" && argument.keyword() == keyword);
    named
        .and_then(|argument| argument.field("value").ok())
        .or(arguments.get(position).copied().filter(|argument| argument.kind() != "keyword_argument"))
}

impl Converter<'_> {
    /// `name(arguments)`: an element, a section, a structure, or a call.
    pub(super) fn reference(&mut self, syntax: Syntax) -> Result<Value> {
        let (callee, at) = (syntax.child(0)?, syntax.at());
        let (name, arguments) = (callee.name(), syntax.find("argument_list").map(Syntax::children).unwrap_or_default());
        let is_call = syntax.kind() == "subroutine_call";
        let mut result = None;
        if let Some((object, outer)) = self.object(callee)? {
            let (data, bounds) = self.parts(&object);
            if !bounds.is_empty() {
                let part = self.subscripted(&object, &arguments, syntax)?;
                return Ok(Value { extents: [part.extents, outer].concat(), ..part });
            } else if matches!(data.ty, Type::Foreign) && !is_call {
                return Ok(data.into());
            }
            result = Some(data.ty);
        }
        // A scalar with arguments only declares the type of a function.
        let entity = self
            .visible()
            .filter_map(|scope| scope.names.get(&name))
            .find(|entity| !matches!(entity, Entity::Object(_)))
            .cloned();
        let candidates = match entity {
            Some(Entity::Procedures(found)) => found,
            Some(Entity::Generic(names, scope)) => self.within(scope, |this| {
                names
                    .iter()
                    .filter_map(|name| {
                        if let Entity::Procedures(found) = this.look_up(name)? { found.first().copied() } else { None }
                    })
                    .collect()
            }),
            Some(Entity::Type(id)) => {
                let fields = self.linker.program.records[id.0].fields.clone();
                let given = fields
                    .iter()
                    .enumerate()
                    .filter_map(|(position, field)| Some((position, argument(&arguments, position, &field.name)?)));
                let parts =
                    given.map(|(position, value)| Ok((position, self.scalar(value)?))).collect::<Result<_>>()?;
                return Ok(Expr::new(ExprKind::Aggregate(parts), Type::Record(id), &at).into());
            }
            _ => Vec::new(),
        };
        if let Some(chosen) = self.choose_procedure(&candidates, &arguments)? {
            return self.call(chosen, &arguments, syntax);
        } else if let Some(value) = self.intrinsic(&name, &arguments, syntax)? {
            return Ok(value);
        }
        let is_system = QUIET_SUBROUTINES.contains(&name.as_str())
            || ["omp_", "acc_", "mpi_"].iter().any(|prefix| name.starts_with(prefix));
        let mut passed = Vec::new();
        for (position, given) in arguments.iter().enumerate() {
            let given = given.field("value").unwrap_or(*given);
            let value = self.value(given)?;
            let is_output = !is_system || (is_call && library::is_written_by(&name, position));
            let count = super::designator::product(value.extents.clone())
                .filter(|_| name.starts_with("acc_") && arguments.len() == 1);
            let bytes = count.map(|count| {
                count.binary(
                    crate::ir::BinaryOp::Multiply,
                    Expr::new(ExprKind::SizeOf(value.element.ty.clone()), Type::LONG, &at),
                )
            });
            passed.push(if value.element.is_place() && (is_output || !value.extents.is_empty()) {
                self.first_address(value, given)
            } else {
                value.element
            });
            passed.extend(bytes);
        }
        let linked = if is_system { library::system_function(&name) } else { name.clone() };
        let result =
            result.unwrap_or_else(|| if is_system { library::result_type(&name) } else { self.implicit_type(&name) });
        Ok(Expr::call(&linked, passed, if is_call { Type::Void } else { result }, &at).into())
    }

    /// The procedure of a generic name whose dummies have the types and ranks of the arguments.
    fn choose_procedure(&mut self, candidates: &[usize], arguments: &[Syntax]) -> Result<Option<usize>> {
        let hoisted = self.hoisted.len();
        for candidate in candidates.iter().filter(|_| candidates.len() > 1) {
            let dummies = self.procedures[*candidate].dummies.clone();
            let mut fits = arguments.len() <= dummies.len();
            for (position, dummy) in dummies.iter().enumerate() {
                let given = argument(arguments, position, &dummy.name).map(|given| self.value(given)).transpose()?;
                fits &= given.map_or(dummy.is_optional, |Value { element: Expr { ty, .. }, extents }| {
                    std::mem::discriminant(&ty) == std::mem::discriminant(&dummy.ty)
                        && ty.width() == dummy.ty.width()
                        && extents.len() == dummy.rank
                });
            }
            self.hoisted.truncate(hoisted);
            if fits {
                return Ok(Some(*candidate));
            }
        }
        Ok(candidates.first().copied())
    }

    fn call(&mut self, procedure: usize, arguments: &[Syntax], syntax: Syntax) -> Result<Value> {
        let (procedure, at) = (self.procedures[procedure].clone(), syntax.at());
        let (mut passed, mut extents) = (Vec::new(), Vec::new());
        for (position, dummy) in procedure.dummies.iter().enumerate() {
            let given = argument(arguments, position, &dummy.name);
            let end = passed.len() + dummy.parameters.len();
            if let Some(given) = given {
                passed.extend(self.pass(given, dummy, &mut extents)?);
            }
            passed.resize(end - usize::from(dummy.is_optional), Expr::integer(0, &at));
            if dummy.is_optional {
                passed.push(match given.and_then(|given| self.look_up(&format!("present({})", given.name()))) {
                    Some(Entity::Constant(flag)) => flag,
                    _ => Expr::integer(i64::from(given.is_some()), &at),
                });
            }
        }
        let result = procedure.result.map_or(Type::Void, |result| result.ty);
        let call = Expr::call(&procedure.linked, passed, result.decayed(), &at);
        if result.target().is_none() {
            return Ok(Value { element: call, extents });
        }
        // An array result is computed once, and then read.
        let kept = self.temporary(&call.ty, &at);
        self.hoisted.push(syntax.evaluation(kept.clone().assign(None, call)));
        Ok(Value { element: kept.element(self.counter(0, &at)), extents: vec![Expr::unknown(Type::LONG, &at)] })
    }

    /// What one argument is passed as. An array for a scalar dummy makes the call elemental, over `extents`.
    fn pass(&mut self, given: Syntax, dummy: &Dummy, extents: &mut Vec<Expr>) -> Result<Vec<Expr>> {
        if let Some((object, _)) = self
            .object(given)?
            .filter(|(object, _)| dummy.passing == Passing::Descriptor && matches!(object.shape, Shape::Described(_)))
        {
            return Ok(vec![object.place.address()]);
        }
        let mut value = self.value(given)?;
        if dummy.rank == 0 {
            if !value.extents.is_empty() {
                *extents = value.extents;
            }
            return Ok(vec![if dummy.passing == Passing::Value { value.element } else { value.element.address() }]);
        } else if !value.element.is_place() {
            let work = self.for_each_element(&value.extents, given.evaluation(value.element.clone()), given);
            self.hoisted.push(work);
            value.element = Expr::unknown(value.element.ty.pointer(), &given.at()).deref();
        }
        let sizes = value.extents.clone();
        Ok([self.first_address(value, given)].into_iter().chain(sizes).collect())
    }
}
