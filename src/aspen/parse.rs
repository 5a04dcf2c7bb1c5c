//! Builds the syntax tree from text.

use std::path::Path;
use std::sync::LazyLock;

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::include::Expanded;
use super::{
    Comparison, Component, Condition, Connective, Declaration, DeclarationKind, Document, Expr, Formal, Kernel, Member,
    Model, Modifier, Operator, Range, Resource, Source, Statement, StatementKind, Trait, Use,
};
use crate::error::{Error, Location, Result};
use crate::sym::Number;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/aspen.pest"]
struct Grammar;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// How many operands and operators one expression may have, outside parentheses.
const LONGEST_EXPRESSION: usize = 4_000;

static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    PrattParser::new()
        .op(Op::infix(Rule::add, Assoc::Left) | Op::infix(Rule::subtract, Assoc::Left))
        .op(Op::infix(Rule::multiply, Assoc::Left) | Op::infix(Rule::divide, Assoc::Left))
        .op(Op::prefix(Rule::negate))
        .op(Op::infix(Rule::raise, Assoc::Right))
});

/// Reads an `.aspen` file.
pub fn read(path: &Path) -> Result<Document> {
    parse(&crate::files::read_text(path)?, path)
}

/// Parses Aspen text; `path` names it in messages and locates its includes.
pub fn parse(text: &str, path: &Path) -> Result<Document> {
    let expanded = Expanded::new(text, path)?;
    let reader = Reader { expanded: &expanded, start: 0 };
    let mut parts = reader.parts(Rule::file)?;
    if let Some(model) = parts.take(Rule::model) {
        return Ok(Document::Model(reader.model(model)?));
    }
    let components = parts.each(Rule::component, |pair| reader.component(pair))?;
    Ok(Document::Machine { declarations: reader.declarations(&mut parts)?, components })
}

/// The children of a pair, to be taken by rule.
struct Parts<'a>(Vec<Pair<'a>>);

impl<'a> Parts<'a> {
    fn of(pair: Pair<'a>) -> Self {
        Self(pair.into_inner().collect())
    }

    fn take(&mut self, rule: Rule) -> Option<Pair<'a>> {
        self.0.iter().position(|pair| pair.as_rule() == rule).map(|place| self.0.remove(place))
    }

    fn text(&mut self, rule: Rule) -> Option<String> {
        self.take(rule).map(|pair| pair.as_str().to_owned())
    }

    /// The first name, which the grammar guarantees.
    fn name(&mut self) -> String {
        self.text(Rule::qualified).or_else(|| self.text(Rule::name)).unwrap_or_default()
    }

    fn string(&mut self) -> Option<String> {
        self.take(Rule::string).map(|pair| pair.as_str()[1..pair.as_str().len() - 1].to_owned())
    }

    fn each_of<T>(&mut self, rules: &[Rule], build: impl FnMut(Pair<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.0.extract_if(.., |pair| rules.contains(&pair.as_rule())).map(build).collect()
    }

    fn each<T>(&mut self, rule: Rule, build: impl FnMut(Pair<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.each_of(&[rule], build)
    }
}

struct Reader<'a> {
    expanded: &'a Expanded,
    /// The offset of the text that it parses.
    start: usize,
}

impl Reader<'_> {
    fn parts(&self, rule: Rule) -> Result<Parts<'_>> {
        let pairs =
            Grammar::parse(rule, &self.expanded.text[self.start..]).map_err(|error| self.syntax_error(&error))?;
        Ok(Parts(pairs.collect()))
    }

    fn at(&self, pair: &Pair) -> Location {
        self.expanded.locate(self.start + pair.as_span().start()).0
    }

    fn syntax_error(&self, error: &pest::error::Error<Rule>) -> Error {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let offset = self.start + offset;
        let rest = &self.expanded.text[offset..];
        let word =
            rest.split(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap_or_default();
        let found = match rest.chars().next() {
            None => "the end of the file".to_owned(),
            Some(character) if word.is_empty() => format!("`{character}`"),
            Some(_) => format!("`{word}`"),
        };
        let mut expected: Vec<String> = match &error.variant {
            ErrorVariant::ParsingError { positives, .. } => positives.iter().map(|rule| describe(*rule)).collect(),
            ErrorVariant::CustomError { message } => vec![message.clone()],
        };
        expected.sort();
        expected.dedup();
        let help = match rest.chars().next() {
            Some('%') => "Aspen has no `%`: write `a - m*floor(a/m)`".to_owned(),
            Some(';') => "Aspen statements end without `;`".to_owned(),
            _ if rest.starts_with('#') || rest.starts_with("/*") || rest.starts_with('*') => {
                "Aspen comments start with `//`".to_owned()
            }
            _ if super::vocabulary::is_keyword(word) && expected.iter().any(|option| option == "a name") => {
                format!("`{word}` is reserved; expected {}", expected.join(", "))
            }
            _ => format!("expected {}", expected.join(", ")),
        };
        let (at, column) = self.expanded.locate(offset.min(self.expanded.text.trim_end().len()));
        Error::new(format!("syntax error at {found}")).at(&at).column(column).help(help)
    }

    fn model(&self, heading: Pair) -> Result<Model> {
        let (source, mut start) = (Source(self.at(&heading)), heading.as_span().end());
        let mut model =
            Model { name: Parts::of(heading).name(), declarations: Vec::new(), kernels: Vec::new(), source };
        loop {
            let reader = Self { start, ..*self };
            let mut parts = reader.parts(Rule::member)?;
            let Some(member) = parts.0.first().filter(|pair| pair.as_rule() != Rule::close) else { return Ok(model) };
            start += member.as_span().end();
            model.kernels.extend(parts.each(Rule::kernel, |pair| reader.kernel(pair))?);
            model.declarations.extend(reader.declarations(&mut parts)?);
        }
    }

    fn kernel(&self, pair: Pair) -> Result<Kernel> {
        let source = Source(self.at(&pair));
        let mut parts = Parts::of(pair);
        let formals = parts.each(Rule::formal, |pair| {
            let mut parts = Parts::of(pair);
            Ok(if parts.take(Rule::k_data).is_some() {
                Formal::Data(parts.name())
            } else {
                Formal::Param(parts.name())
            })
        })?;
        Ok(Kernel {
            name: parts.name(),
            formals,
            declarations: self.declarations(&mut parts)?,
            body: self.statements(&mut parts)?,
            source,
        })
    }

    fn declarations(&self, parts: &mut Parts) -> Result<Vec<Declaration>> {
        parts.each_of(&[Rule::param, Rule::array, Rule::table, Rule::enumeration, Rule::data, Rule::import], |pair| {
            let (rule, source) = (pair.as_rule(), Source(self.at(&pair)));
            let parts = &mut Parts::of(pair);
            let name = parts.name();
            let kind = match (rule, parts.take(Rule::call).map(|call| self.call(call)).transpose()?) {
                (Rule::param, _) => DeclarationKind::Param(self.value(parts)?, self.range(parts)?),
                (Rule::array, Some((function, arguments))) => DeclarationKind::GeneratedArray(function, arguments),
                (Rule::array, None) => DeclarationKind::Array(self.rows(parts)?.concat()),
                (Rule::table, _) => DeclarationKind::Table(self.rows(parts)?),
                (Rule::enumeration, _) => {
                    DeclarationKind::Enum(parts.each(Rule::name, |pair| Ok(pair.as_str().to_owned()))?)
                }
                (Rule::data, Some((shape, factors))) => DeclarationKind::Data(Some(shape), factors),
                (Rule::data, None) => DeclarationKind::Data(None, vec![self.value(parts)?]),
                _ => {
                    let bindings = parts.each(Rule::binding, |pair| {
                        let parts = &mut Parts::of(pair);
                        Ok((parts.name(), self.value(parts)?))
                    })?;
                    DeclarationKind::Import(parts.string().unwrap_or_default(), bindings)
                }
            };
            Ok(Declaration { name, kind, source })
        })
    }

    fn range(&self, parts: &mut Parts) -> Result<Option<Range>> {
        Ok(match parts.take(Rule::range).map(Parts::of) {
            Some(mut ends) => Some(Range::Between(self.value(&mut ends)?, self.value(&mut ends)?)),
            None => parts.text(Rule::name).map(Range::Enum),
        })
    }

    fn rows(&self, parts: &mut Parts) -> Result<Vec<Vec<Expr>>> {
        parts.each(Rule::row, |row| self.list(&mut Parts::of(row)))
    }

    fn statements(&self, parts: &mut Parts) -> Result<Vec<Statement>> {
        use Rule::{branch, execute, group, invocation, probability, repeat, sample, switch};
        parts.each_of(&[execute, invocation, group, repeat, branch, probability, switch, sample], |pair| {
            let (rule, source) = (pair.as_rule(), Source(self.at(&pair)));
            let parts = &mut Parts::of(pair);
            let kind = match rule {
                execute => {
                    StatementKind::Execute(self.quantity(parts)?, parts.each(Rule::usage, |pair| self.usage(pair))?)
                }
                invocation => StatementKind::Call(parts.name(), self.list(parts)?),
                group => StatementKind::Group { parallel: parts.take(Rule::k_par).is_some(), body: self.block(parts)? },
                repeat => StatementKind::Loop {
                    parallel: parts.take(Rule::k_map).is_some(),
                    index: parts.text(Rule::qualified),
                    trips: self.value(parts)?,
                    body: self.block(parts)?,
                },
                branch => StatementKind::If(parts.each(Rule::guarded, |pair| self.guarded(pair))?, self.block(parts)?),
                probability => StatementKind::Probability(self.cases(parts)?, self.block(parts)?),
                switch => StatementKind::Switch(parts.name(), self.cases(parts)?, self.block(parts)?),
                _ => {
                    let (distribution, arguments) = parts.each(Rule::call, |call| self.call(call))?.remove(0);
                    StatementKind::Sample(parts.name(), distribution, arguments)
                }
            };
            Ok(Statement { kind, label: parts.string(), source })
        })
    }

    fn block(&self, parts: &mut Parts) -> Result<Vec<Statement>> {
        parts.take(Rule::block).map_or(Ok(Vec::new()), |block| self.statements(&mut Parts::of(block)))
    }

    fn cases(&self, parts: &mut Parts) -> Result<Vec<(Expr, Vec<Statement>)>> {
        parts.each(Rule::case, |pair| {
            let parts = &mut Parts::of(pair);
            Ok((self.value(parts)?, self.block(parts)?))
        })
    }

    fn guarded(&self, pair: Pair) -> Result<(Condition, Vec<Statement>)> {
        let parts = &mut Parts::of(pair);
        let mut tests = parts.each(Rule::condition, |pair| Ok(Parts::of(pair)))?.remove(0);
        let mut comparisons = tests.each(Rule::comparison, |pair| {
            let parts = &mut Parts::of(pair);
            Ok(Comparison(self.value(parts)?, parts.text(Rule::relation).unwrap_or_default(), self.value(parts)?))
        })?;
        let connectives =
            tests.0.iter().map(|pair| if pair.as_rule() == Rule::k_and { Connective::And } else { Connective::Or });
        Ok((Condition(comparisons.remove(0), connectives.zip(comparisons).collect()), self.block(parts)?))
    }

    fn usage(&self, pair: Pair) -> Result<Use> {
        let parts = &mut Parts::of(pair);
        Ok(Use {
            resource: parts.name(),
            count: self.value(parts)?,
            element: parts.each(Rule::element, |pair| self.value(&mut Parts::of(pair)))?.pop(),
            data: parts.text(Rule::name),
            traits: parts.each(Rule::attribute, |pair| {
                let parts = &mut Parts::of(pair);
                Ok(Trait { name: parts.name(), argument: self.list(parts)?.pop() })
            })?,
        })
    }

    fn component(&self, pair: Pair) -> Result<Component> {
        let source = Source(self.at(&pair));
        let mut parts = Parts::of(pair);
        let members =
            parts.each_of(&[Rule::part, Rule::property, Rule::resource, Rule::conflict, Rule::power], |pair| {
                let rule = pair.as_rule();
                let parts = &mut Parts::of(pair);
                Ok(match rule {
                    Rule::part => Member::Part(parts.name(), self.quantity(parts)?, parts.name()),
                    Rule::property => Member::Property(parts.name(), self.quantity(parts)?),
                    Rule::conflict => Member::Conflict(parts.name(), parts.name()),
                    Rule::power if parts.take(Rule::k_static).is_some() => Member::StaticPower(self.value(parts)?),
                    Rule::power => Member::DynamicPower(self.value(parts)?),
                    _ => Member::Resource(Resource {
                        name: parts.name(),
                        formal: parts.name(),
                        seconds: self.value(parts)?,
                        modifiers: parts.each(Rule::modifier, |pair| {
                            let parts = &mut Parts::of(pair);
                            Ok(Modifier {
                                name: parts.name(),
                                formal: parts.text(Rule::name),
                                seconds: self.value(parts)?,
                            })
                        })?,
                    }),
                })
            })?;
        Ok(Component { kind: parts.name(), name: parts.name(), members, source })
    }

    fn quantity(&self, parts: &mut Parts) -> Result<Option<Expr>> {
        parts.take(Rule::quantity).map(|pair| self.value(&mut Parts::of(pair))).transpose()
    }

    /// The next expression or quantity, which the grammar guarantees.
    fn value(&self, parts: &mut Parts) -> Result<Expr> {
        match parts.take(Rule::expression) {
            Some(pair) => self.expression(pair),
            None => self.quantity(parts)?.ok_or_else(|| Error::new("a value is missing")),
        }
    }

    fn list(&self, parts: &mut Parts) -> Result<Vec<Expr>> {
        parts.each(Rule::expression, |pair| self.expression(pair))
    }

    fn call(&self, pair: Pair) -> Result<(String, Vec<Expr>)> {
        let parts = &mut Parts::of(pair);
        Ok((parts.name(), self.list(parts)?))
    }

    fn expression(&self, pair: Pair) -> Result<Expr> {
        if pair.clone().into_inner().len() > LONGEST_EXPRESSION {
            let message =
                format!("this expression is longer than the limit of {LONGEST_EXPRESSION} terms and operators");
            return Err(Error::new(message).at(&self.at(&pair)).help("name its parts with `param`"));
        }
        PRECEDENCE
            .map_primary(|pair: Pair| match pair.as_rule() {
                Rule::number => Number::parse(pair.as_str())
                    .map(Expr::Number)
                    .ok_or_else(|| Error::new("this number is beyond the range of a double").at(&self.at(&pair))),
                Rule::call => self.call(pair).map(|(name, arguments)| Expr::Call(name, arguments)),
                Rule::subscript => {
                    let mut parts = Parts::of(pair);
                    Ok(Expr::Subscript(
                        parts.name(),
                        parts.each(Rule::quantity, |pair| self.value(&mut Parts::of(pair)))?,
                    ))
                }
                Rule::expression => self.expression(pair),
                _ => Ok(Expr::Name(pair.as_str().to_owned())),
            })
            .map_prefix(|_, operand| Ok(Expr::Negate(Box::new(operand?))))
            .map_infix(|left, operator, right| {
                let operator = match operator.as_rule() {
                    Rule::add => Operator::Add,
                    Rule::subtract => Operator::Subtract,
                    Rule::multiply => Operator::Multiply,
                    Rule::divide => Operator::Divide,
                    _ => Operator::Raise,
                };
                Ok(Expr::binary(operator, left?, right?))
            })
            .parse(pair.into_inner().filter(|pair| pair.as_rule() != Rule::end_arguments))
    }
}

/// What a rule is called in "expected ...".
fn describe(rule: Rule) -> String {
    let words = match rule {
        Rule::close => "`}`",
        Rule::end_quantity => "`]`",
        Rule::end_arguments => "`)`",
        Rule::equals => "`=`",
        Rule::quantity | Rule::case => "`[`",
        Rule::block | Rule::row => "`{`",
        Rule::EOI => "the end of the file",
        Rule::name | Rule::qualified => "a name",
        Rule::string => "a quoted label",
        Rule::add | Rule::subtract | Rule::multiply | Rule::divide | Rule::raise => "an operator",
        Rule::expression | Rule::number | Rule::constant | Rule::negate => "a value",
        other => {
            let name = format!("{other:?}");
            return name.strip_prefix("k_").map_or_else(|| format!("a {name}"), |keyword| format!("`{keyword}`"));
        }
    };
    words.to_owned()
}
