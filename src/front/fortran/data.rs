//! The values that `data` statements give, and the lists that `namelist` makes.

use super::{Converter, Entity, Object, Syntax};
use crate::error::Result;
use crate::ir::{Expr, ExprKind, Type};

/// The values of a longer list are data, not sizes.
const MOST_VALUES: usize = 4096;

/// The values between slashes, with their repeats written out; `None` if those are named or too many.
fn values_of(list: Syntax) -> Option<Vec<Syntax>> {
    let (repeats, mut values, mut count) = (list.fields("repeat"), Vec::new(), 1);
    for item in list.children() {
        if repeats.iter().any(|repeat| repeat.node == item.node) {
            count = item.name().parse().ok().filter(|count| values.len() + count <= MOST_VALUES)?;
        } else {
            values.extend(std::iter::repeat_n(item, std::mem::replace(&mut count, 1)));
        }
    }
    Some(values)
}

/// Each variable that `statement` sets, with its values; it has none where they cannot be told.
pub(super) fn initialised<'s>(
    statement: Syntax<'s>,
    is_array: &dyn Fn(&str) -> bool,
) -> Vec<(Syntax<'s>, Vec<Syntax<'s>>)> {
    let mut found = Vec::new();
    for set in statement.all("data_set") {
        let mut targets = set.children();
        let mut values = targets.pop().and_then(values_of).unwrap_or_default();
        for (place, target) in targets.iter().enumerate() {
            let (is_whole, is_last) = (target.kind() == "identifier", place + 1 == targets.len());
            if is_whole && !is_array(&target.name()) && !values.is_empty() {
                found.push((*target, vec![values.remove(0)]));
                continue;
            }
            let rest = std::mem::take(&mut values);
            let mut named = std::iter::successors(Some(*target), |part| part.child(0).ok());
            let name = named.find(|part| part.kind() == "identifier");
            found.extend(name.map(|name| (name, if is_whole && is_last { rest } else { Vec::new() })));
        }
    }
    found
}

impl Converter<'_> {
    /// What a variable of type `ty` starts as, given its `values` in a `data` statement at `syntax`.
    pub(super) fn data_value(&mut self, values: &[Syntax], ty: &Type, syntax: Syntax) -> Result<Expr> {
        let mut parts = values.iter().map(|value| self.scalar(*value)).collect::<Result<Vec<_>>>()?;
        Ok(match ty {
            _ if parts.is_empty() => Expr::unknown(ty.clone(), &syntax.at()),
            Type::Array(..) => {
                Expr::new(ExprKind::Aggregate(parts.into_iter().enumerate().collect()), ty.clone(), &syntax.at())
            }
            _ => parts.remove(0).converted(ty),
        })
    }

    /// Defines the namelists of `unit`, whose variables have been declared.
    pub(super) fn namelists(&mut self, unit: Syntax) -> Result<()> {
        for group in unit.all("namelist_statement").into_iter().flat_map(|statement| statement.all("variable_group")) {
            let name = group.child(0)?.name();
            let mut members = self.namelist(&name).unwrap_or_default();
            for member in group.all("identifier") {
                self.value(member)?;
                members.extend(self.object(member)?.map(|(object, _)| object));
            }
            self.define(&name, Entity::Namelist(members));
        }
        Ok(())
    }

    pub(super) fn namelist(&self, name: &str) -> Option<Vec<Object>> {
        if let Some(Entity::Namelist(members)) = self.look_up(name) { Some(members) } else { None }
    }
}
