//! Reads `#pragma aspen`, as OpenARC defines it.

use super::syntax::{self, Clause};
use super::{Line, Pragma, Scope};
use crate::error::{Error, Location, Result};
use crate::ir::{Control, DataHint, Expr, Hint, ResourceHint};

const RESOURCES: [&str; 5] = ["flops", "loads", "stores", "messages", "intracomm"];
const OTHER_CLAUSES: [&str; 10] =
    ["ignore", "execute", "label", "loop", "parallelism", "if", "probability", "allocates", "resizes", "frees"];

pub(super) fn read(clauses: &[Clause], at: &Location, scope: &mut dyn Scope) -> Result<Line> {
    let mut reader = Reader { scope, at };
    let names: Vec<&str> = clauses.iter().map(|clause| clause.name.as_str()).collect();
    let label = clauses.iter().find(|clause| clause.name == "label").and_then(label_of);
    let (hint, governs) = match names.as_slice() {
        ["modelregion", ..] => (Hint::Region(label), true),
        ["enter", "modelregion", ..] => (Hint::Enter(label), false),
        ["exit", "modelregion", ..] => (Hint::Exit, false),
        ["declare", ..] => (reader.declare(&clauses[1..])?, false),
        ["control", ..] => (Hint::Control(Box::new(reader.control(&clauses[1..])?)), true),
        _ => {
            return Err(Error::unknown(
                "Aspen directive",
                &names.join(" "),
                ["modelregion", "enter modelregion", "exit modelregion", "declare", "control"],
            ));
        }
    };
    Ok(Line { pragma: Pragma::Modelling(hint), governs })
}

fn label_of(clause: &Clause) -> Option<String> {
    clause.argument.map(|text| text.trim_matches('"').to_owned())
}

/// One entry of a clause: `head:capacity(bytes):from(array):traits(a, b(1))`.
struct Entry<'a> {
    head: &'a str,
    qualifiers: Vec<Clause<'a>>,
}

impl<'a> Entry<'a> {
    fn all(clause: &Clause<'a>) -> Result<Vec<Self>> {
        let argument = clause
            .argument
            .ok_or_else(|| Error::new(format!("the clause `{}` needs an argument in parentheses", clause.name)))?;
        let entry = |item: &'a str| {
            let parts = syntax::parts(item)?;
            let qualifiers = parts[1..].iter().map(|part| syntax::clauses(part)).collect::<Result<Vec<_>>>()?.concat();
            match qualifiers
                .iter()
                .find(|qualifier| !["capacity", "from", "to", "traits"].contains(&qualifier.name.as_str()))
            {
                Some(stray) => Err(Error::unknown("qualifier", &stray.name, ["capacity", "from", "to", "traits"])),
                None => Ok(Self { head: parts[0], qualifiers }),
            }
        };
        syntax::items(argument)?.into_iter().map(entry).collect()
    }

    fn argument(&self, names: &[&str]) -> Option<&'a str> {
        self.qualifiers.iter().find(|qualifier| names.contains(&qualifier.name.as_str()))?.argument
    }

    fn traits(&self) -> Result<Vec<Clause<'a>>> {
        // OpenARC names a three-dimensional shape `3DVolume`.
        syntax::clauses(
            self.argument(&["traits"]).unwrap_or_default().trim_start_matches(|first: char| first.is_ascii_digit()),
        )
    }
}

struct Reader<'a> {
    scope: &'a mut dyn Scope,
    at: &'a Location,
}

impl Reader<'_> {
    fn value(&mut self, text: &str) -> Result<Expr> {
        self.scope.expression(text, true, self.at)
    }

    fn values(&mut self, list: Option<&str>) -> Result<Vec<Expr>> {
        syntax::items(list.unwrap_or_default())?.into_iter().map(|item| self.value(item)).collect()
    }

    fn data(&mut self, name: &str, factors: Vec<Expr>) -> DataHint {
        DataHint {
            name: name.to_owned(),
            data: self.value(name).ok().filter(|data| data.ty.target().is_some()),
            factors,
        }
    }

    fn arrays(&mut self, clause: &Clause) -> Result<Vec<DataHint>> {
        let array = |entry: Entry| {
            let shape = entry.traits()?.into_iter().find_map(|shape| shape.argument);
            let factors = self.values(entry.argument(&["capacity"]).or(shape))?;
            Ok(self.data(entry.head, factors))
        };
        Entry::all(clause)?.into_iter().map(array).collect()
    }

    fn declare(&mut self, clauses: &[Clause]) -> Result<Hint> {
        let (mut parameters, mut arrays) = (Vec::new(), Vec::new());
        for clause in clauses {
            match clause.name.as_str() {
                "data" => arrays.extend(self.arrays(clause)?),
                "param" => {
                    for item in syntax::items(clause.argument.unwrap_or_default())? {
                        let parts = syntax::parts(item)?;
                        let value = parts.get(1).map(|text| self.value(text)).transpose()?;
                        parameters.push((parts[0].to_owned(), self.scope.variable(parts[0]), value));
                    }
                }
                other => return Err(Error::unknown("clause of `aspen declare`", other, ["param", "data"])),
            }
        }
        Ok(Hint::Declare(parameters, arrays))
    }

    fn control(&mut self, clauses: &[Clause]) -> Result<Control> {
        let mut control = Control::default();
        for clause in clauses {
            match clause.name.as_str() {
                "ignore" => control.ignore = true,
                "execute" => control.execute = true,
                "label" => control.label = label_of(clause),
                "loop" => (control.is_loop, control.trips) = (true, self.values(clause.argument)?.pop()),
                "parallelism" => {
                    control.parallelism = Entry::all(clause)?.first().map(|entry| self.value(entry.head)).transpose()?
                }
                "if" => control.conditions = self.values(clause.argument)?,
                "probability" => control.probabilities = self.values(clause.argument)?,
                "allocates" | "resizes" => control.allocates.extend(self.arrays(clause)?),
                "frees" => control.frees.extend(self.arrays(clause)?),
                resource if RESOURCES.contains(&resource) => {
                    for entry in Entry::all(clause)? {
                        let traits = entry
                            .traits()?
                            .into_iter()
                            .map(|item| Ok((item.name, self.values(item.argument)?.into_iter().next())));
                        control.resources.push(ResourceHint {
                            traits: traits.collect::<Result<_>>()?,
                            resource: resource.to_owned(),
                            amount: self.value(entry.head)?,
                            data: entry.argument(&["from", "to"]).map(|name| self.data(name, Vec::new())),
                        });
                    }
                }
                other => {
                    return Err(Error::unknown(
                        "clause of `aspen control`",
                        other,
                        RESOURCES.iter().chain(&OTHER_CLAUSES),
                    ));
                }
            }
        }
        Ok(control)
    }
}
