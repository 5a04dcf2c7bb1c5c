//! Writes the syntax tree as text that the original Aspen tools parse.

use std::fmt::{Display, Formatter, Result};

use super::{
    Comparison, Component, Condition, Connective, Declaration, DeclarationKind, Document, Expr, Formal, Member, Model,
    Operator, Range, Statement, StatementKind, Use,
};
use crate::sym::Number;

fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `before`, the value and `after`, or nothing.
fn optional(before: &str, value: &Option<impl Display>, after: &str) -> String {
    value.as_ref().map(|value| format!("{before}{value}{after}")).unwrap_or_default()
}

/// Writes indented lines.
struct Page<'a, 'b> {
    out: &'a mut Formatter<'b>,
    depth: usize,
}

impl Page<'_, '_> {
    fn line(&mut self, text: impl Display) -> Result {
        writeln!(self.out, "{:indent$}{text}", "", indent = 2 * self.depth)
    }

    /// A heading and its indented contents; the caller closes the brace.
    fn open(&mut self, heading: impl Display, contents: impl FnOnce(&mut Self) -> Result) -> Result {
        self.line(format_args!("{heading} {{"))?;
        self.depth += 1;
        contents(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn braced(&mut self, heading: impl Display, contents: impl FnOnce(&mut Self) -> Result) -> Result {
        self.open(heading, contents)?;
        self.line("}")
    }

    fn lines(&mut self, items: &[impl Display]) -> Result {
        items.iter().try_for_each(|item| self.line(item))
    }

    fn statements(&mut self, body: &[Statement]) -> Result {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn cases(&mut self, heading: &str, cases: &[(Expr, Vec<Statement>)], otherwise: &[Statement]) -> Result {
        self.braced(heading, |page| {
            cases
                .iter()
                .try_for_each(|(value, body)| page.braced(format_args!("[{value}]"), |page| page.statements(body)))?;
            if otherwise.is_empty() { Ok(()) } else { page.braced("else", |page| page.statements(otherwise)) }
        })
    }

    fn statement(&mut self, statement: &Statement) -> Result {
        let label = optional(" \"", &statement.label, "\"");
        match &statement.kind {
            StatementKind::Execute(tasks, uses) => {
                let heading = format!("execute{}{label}", optional(" [", tasks, "]"));
                match uses.as_slice() {
                    [only] => self.line(format_args!("{heading} {{ {only} }}")),
                    _ => self.braced(heading, |page| page.lines(uses)),
                }
            }
            StatementKind::Call(name, arguments) if arguments.is_empty() => self.line(format_args!("call {name}")),
            StatementKind::Call(name, arguments) => self.line(format_args!("call {name}({})", joined(arguments))),
            StatementKind::Group { parallel, body } => self
                .braced(format_args!("{}{label}", if *parallel { "par" } else { "seq" }), |page| page.statements(body)),
            StatementKind::Loop { parallel, index, trips, body } => {
                let keyword = if *parallel { "map" } else { "iterate" };
                self.braced(format_args!("{keyword}{} [{trips}]{label}", optional(" ", index, "")), |page| {
                    page.statements(body)
                })
            }
            StatementKind::If(arms, otherwise) => {
                for (place, (condition, body)) in arms.iter().enumerate() {
                    self.open(format_args!("{}if ({condition})", if place == 0 { "" } else { "} else " }), |page| {
                        page.statements(body)
                    })?;
                }
                if !otherwise.is_empty() {
                    self.open("} else", |page| page.statements(otherwise))?;
                }
                self.line("}")
            }
            StatementKind::Probability(cases, otherwise) => self.cases("probability", cases, otherwise),
            StatementKind::Switch(subject, cases, otherwise) => {
                self.cases(&format!("switch ({subject})"), cases, otherwise)
            }
            StatementKind::Sample(name, distribution, arguments) => {
                self.line(format_args!("sample {name} from {distribution}({})", joined(arguments)))
            }
        }
    }
}

impl Display for Document {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Model(model) => model.fmt(f),
            Self::Machine { declarations, components } => {
                Page { out: f, depth: 0 }.lines(declarations)?;
                components.iter().try_for_each(|component| write!(f, "\n{component}"))
            }
        }
    }
}

impl Display for Model {
    fn fmt(&self, f: &mut Formatter) -> Result {
        Page { out: f, depth: 0 }.braced(format_args!("model {}", self.name), |page| {
            page.lines(&self.declarations)?;
            self.kernels.iter().try_for_each(|kernel| {
                let formals = optional("(", &(!kernel.formals.is_empty()).then(|| joined(&kernel.formals)), ")");
                writeln!(page.out)?;
                page.braced(format_args!("kernel {}{formals}", kernel.name), |page| {
                    page.lines(&kernel.declarations)?;
                    page.statements(&kernel.body)
                })
            })
        })
    }
}

impl Display for Formal {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Param(name) => write!(f, "param {name}"),
            Self::Data(name) => write!(f, "data {name}"),
        }
    }
}

impl Display for Declaration {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let name = &self.name;
        match &self.kind {
            DeclarationKind::Param(value, None) => write!(f, "param {name} = {value}"),
            DeclarationKind::Param(value, Some(Range::Between(low, high))) => {
                write!(f, "param {name} = {value} in {low} .. {high}")
            }
            DeclarationKind::Param(value, Some(Range::Enum(choices))) => {
                write!(f, "param {name} = {value} in {choices}")
            }
            DeclarationKind::Array(items) => write!(f, "param {name}[] = {{{}}}", joined(items)),
            DeclarationKind::GeneratedArray(function, arguments) => {
                write!(f, "param {name}[] = {function}({})", joined(arguments))
            }
            DeclarationKind::Table(rows) => {
                write!(f, "param {name}[][] = {{{}}}", joined(rows.iter().map(|row| format!("{{{}}}", joined(row)))))
            }
            DeclarationKind::Enum(members) => write!(f, "enum {name} {{{}}}", joined(members)),
            DeclarationKind::Data(None, bytes) => write!(f, "data {name} [{}]", joined(bytes)),
            DeclarationKind::Data(Some(shape), factors) => write!(f, "data {name} as {shape}({})", joined(factors)),
            DeclarationKind::Import(path, bindings) => {
                let bindings = (!bindings.is_empty())
                    .then(|| joined(bindings.iter().map(|(name, value)| format!("{name} = {value}"))));
                write!(f, "import {name} from \"{path}\"{}", optional(" with ", &bindings, ""))
            }
        }
    }
}

impl Display for Use {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let direction = if self.resource == super::vocabulary::LOADS { " from " } else { " to " };
        let traits = self.traits.iter().map(|item| format!("{}{}", item.name, optional("(", &item.argument, ")")));
        write!(f, "{} [{}]{}", self.resource, self.count, optional(" of size [", &self.element, "]"))?;
        write!(
            f,
            "{}{}",
            optional(direction, &self.data, ""),
            optional(" as ", &(!self.traits.is_empty()).then(|| joined(traits)), "")
        )
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> Result {
        self.0.fmt(f)?;
        self.1.iter().try_for_each(|(word, comparison)| {
            write!(f, " {} {comparison}", if *word == Connective::And { "and" } else { "or" })
        })
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} {} {}", self.0, self.1, self.2)
    }
}

impl Display for Component {
    fn fmt(&self, f: &mut Formatter) -> Result {
        Page { out: f, depth: 0 }.braced(format_args!("{} {}", self.kind, self.name), |page| page.lines(&self.members))
    }
}

impl Display for Member {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Part(kind, count, name) => write!(f, "{kind}{} {name}", optional(" [", count, "]")),
            Self::Property(name, value) => write!(f, "property {name}{}", optional(" [", value, "]")),
            Self::Conflict(first, second) => write!(f, "conflict {first}, {second}"),
            Self::StaticPower(watts) => write!(f, "static power [{watts}]"),
            Self::DynamicPower(watts) => write!(f, "dynamic power [{watts}]"),
            Self::Resource(resource) => {
                write!(f, "resource {}({}) [{}]", resource.name, resource.formal, resource.seconds)?;
                resource.modifiers.iter().enumerate().try_for_each(|(place, modifier)| {
                    let lead = if place == 0 { "\n    with" } else { ",\n        " };
                    write!(f, "{lead} {}{} [{}]", modifier.name, optional("(", &modifier.formal, ")"), modifier.seconds)
                })
            }
        }
    }
}

impl Expr {
    /// How tightly it binds.
    fn precedence(&self) -> u8 {
        match self {
            Self::Binary(Operator::Add | Operator::Subtract, ..) => 0,
            Self::Binary(Operator::Multiply | Operator::Divide, ..) => 1,
            Self::Negate(_) => 2,
            Self::Binary(Operator::Raise, ..) => 3,
            _ => 4,
        }
    }

    fn write_operand(&self, f: &mut Formatter, least_precedence: u8) -> Result {
        if self.precedence() < least_precedence { write!(f, "({self})") } else { self.fmt(f) }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Number(number) => f.write_str(&decimal(number)),
            Self::Name(name) => f.write_str(name),
            Self::Subscript(name, places) => {
                write!(f, "{name}{}", places.iter().map(|place| format!("[{place}]")).collect::<String>())
            }
            Self::Call(name, arguments) => write!(f, "{name}({})", joined(arguments)),
            Self::Negate(operand) => f.write_str("-").and_then(|()| operand.write_operand(f, 3)),
            Self::Binary(operator, left, right) => {
                let (symbol, left_binding, right_binding) = match operator {
                    Operator::Add => (" + ", 0, 1),
                    Operator::Subtract => (" - ", 0, 1),
                    Operator::Multiply => ("*", 1, 3),
                    Operator::Divide => ("/", 1, 3),
                    Operator::Raise => ("^", 4, 3),
                };
                left.write_operand(f, left_binding)?;
                f.write_str(symbol)?;
                right.write_operand(f, right_binding)
            }
        }
    }
}

/// The exact digits of a decimal. The original reads a whole number as 32 bits, so a larger one gets a point.
fn decimal(number: &Number) -> String {
    let shortest = format!("{:?}", number.to_f64());
    match number.to_i64() {
        Some(small) if i32::try_from(small).is_ok() => small.to_string(),
        _ if Number::parse(&shortest).as_ref() == Some(number) => shortest,
        _ => {
            let shifted = |places: i32| number * &Number::from(10).pow(places);
            (0..1000)
                .find(|places| shifted(*places).is_integer())
                .map_or(shortest, |places| format!("{}e-{places}", shifted(places)))
        }
    }
}
