//! Writes the skeleton as an Aspen model, in the format that `docs/model-format.md` describes.

mod control;
mod names;
mod uses;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use self::names::Names;
use super::memory::ObjectId;
use super::skeleton::{self, Node, OpId};
use super::symbols::{Origin, Parameter};
use super::{Options, Run};
use crate::aspen::{
    Declaration, DeclarationKind, Expr, Kernel, Model, Range, Source, Statement, StatementKind, Use, vocabulary,
};
use crate::error::Location;
use crate::flow::OpenKind;
use crate::sym::{Number, Poly, Symbol};

/// The model, what it calls each parameter, and what a profile can measure.
pub(super) fn lower(run: &Run, options: &Options) -> (Model, HashMap<Symbol, String>, super::Ratios) {
    let mut referenced = HashSet::new();
    skeleton::for_each(&run.nodes, &mut |node| referenced.extend(node.inputs()));
    let (kernels, notes, open, open_loops, numbers, arrays) = Default::default();
    let mut lowering = Lowering {
        run,
        names: Names::new(run),
        referenced,
        kernels,
        notes,
        open,
        open_loops,
        numbers,
        arrays,
        shared: HashMap::new(),
        kernels_by_stem: HashMap::new(),
        depends: Vec::new(),
        ratios: Vec::new(),
        tests_in_call: HashMap::new(),
        comparisons: Default::default(),
        loops: 0,
        in_region: false,
    };
    let main = lowering.nodes(&run.nodes);
    let data = lowering.data();
    let mut declarations = vec![flag(vocabulary::FORMAT, vocabulary::FORMAT_VERSION)];
    declarations
        .extend((run.entry.name == "main" && run.model_region.is_none()).then(|| flag(vocabulary::WHOLE_PROGRAM, 1)));
    declarations.extend(lowering.parameters(options));
    declarations.extend(lowering.open.values().map(|(name, kind)| open_parameter(name, *kind)));
    declarations.extend(data);

    let mut kernels = lowering.kernels;
    kernels.push(Kernel::new(vocabulary::MAIN, or_nothing(main)));
    let notes: Vec<Statement> = lowering
        .notes
        .into_iter()
        .map(|(label, usage)| Statement::new(StatementKind::Execute(None, vec![usage]), Some(label)))
        .collect();
    kernels.extend((!notes.is_empty()).then(|| Kernel::new(vocabulary::NOTES, notes)));
    let file_stem = run.entry.at.brief().file.split('.').next().unwrap_or_default().to_owned();
    let own_name = if run.entry.name == "main" { file_stem } else { run.entry.name.clone() };
    let name =
        options.name.clone().or(run.model_region.as_ref().and_then(|region| region.label.clone())).unwrap_or(own_name);
    let model = Model {
        name: vocabulary::model_name(&name),
        declarations,
        kernels,
        source: Source(Location { line: 0, ..run.entry.at.clone() }),
    };
    (model, lowering.names.into_parameters(), lowering.ratios)
}

struct Lowering<'a> {
    run: &'a Run<'a>,
    names: Names,
    /// The operations whose results something needs.
    referenced: HashSet<OpId>,
    kernels: Vec<Kernel>,
    /// The positions of the kernels of each function.
    kernels_by_stem: HashMap<String, Vec<usize>>,
    /// The call of each shared body.
    shared: HashMap<usize, Statement>,
    /// By label.
    notes: IndexMap<String, Use>,
    /// The parameters that stand for what data decides, by line, kind and position on the line.
    open: IndexMap<(Location, OpenKind, usize), (String, OpenKind)>,
    /// The loops on each line whose trips data decides.
    open_loops: IndexMap<Location, indexmap::IndexSet<crate::ir::Span>>,
    ratios: super::Ratios,
    /// How many comparisons of each line have had their odds named in this call; other calls share those names.
    tests_in_call: HashMap<Location, usize>,
    /// The odds of each comparison of data so far.
    comparisons: std::collections::BTreeMap<crate::sym::Cond, Poly>,
    /// The `id` of each operation of the current region.
    numbers: HashMap<OpId, i64>,
    arrays: IndexMap<ObjectId, String>,
    /// What tasks depend on; a position in it is a `reads` or `writes` number.
    depends: Vec<(ObjectId, Poly)>,
    /// How many loops of the current region enclose the current node.
    loops: usize,
    in_region: bool,
}

fn flag(name: &str, value: i64) -> Declaration {
    Declaration::new(name, DeclarationKind::Param(value.into(), None))
}

/// The upper end of the range of a parameter that need not be whole; whole ones end at `exa`.
fn any_real() -> Expr {
    Expr::Number(Number::from(10).pow(18))
}

fn open_parameter(name: &str, kind: OpenKind) -> Declaration {
    let (value, most) = match kind {
        OpenKind::Trips | OpenKind::Amount => (Poly::int(1), any_real()),
        OpenKind::Odds => (Poly::int(1).over(&Poly::int(2)), 1.into()),
    };
    Declaration::new(name, DeclarationKind::Param((&value).into(), Some(Range::Between(0.into(), most))))
}

/// A use that costs nothing and only carries traits.
fn marker() -> Use {
    Use::new(vocabulary::FLOPS, 0.into())
}

fn block(label: Option<String>, uses: Vec<Use>) -> Statement {
    Statement::new(StatementKind::Execute(None, uses), label)
}

/// Aspen has no empty blocks.
fn or_nothing(body: Vec<Statement>) -> Vec<Statement> {
    if body.is_empty() { vec![block(None, vec![marker()])] } else { body }
}

/// `file:line`, and more text if there is some, safe to put between quotes.
fn label(at: &Location, text: Option<&str>) -> String {
    let whole = format!("{}{}", at.brief(), text.map(|text| format!(": {text}")).unwrap_or_default());
    whole.replace(|character: char| character == '"' || character == '\\' || character.is_control(), "_")
}

impl Lowering<'_> {
    fn note(&mut self, at: &Location, message: &str, name: &str, argument: Option<Expr>) {
        self.notes.insert(label(at, Some(message)), marker().with(name, argument));
    }

    /// The parameter for the `position`th quantity of its kind on a line that depends on data.
    fn open_quantity(&mut self, at: &Location, kind: OpenKind, position: usize) -> Poly {
        let key = (at.clone(), kind, position);
        if !self.open.contains_key(&key) {
            let (prefix, mark, subject) = match kind {
                OpenKind::Trips => ("trips", vocabulary::ASSUMED_TRIPS, "the number of trips of this loop"),
                OpenKind::Amount => ("amount", vocabulary::ASSUMED_AMOUNT, "this amount"),
                OpenKind::Odds => ("taken", vocabulary::ASSUMED_ODDS, "how often this test holds"),
            };
            let stem = at.brief().file.split('.').next().unwrap_or_default().to_owned();
            let name = self.names.unique(&format!("{prefix}_{stem}_{}", at.line));
            self.note(at, &format!("{subject} ({name}) depends on data"), mark, Some(Expr::Name(name.clone())));
            self.open.insert(key.clone(), (name, kind));
        }
        Poly::symbol(&self.open[&key].0.as_str().into())
    }

    fn array(&mut self, object: ObjectId) -> String {
        let name = &self.run.memory.object(object).name;
        self.arrays.entry(object).or_insert_with(|| self.names.unique(name)).clone()
    }

    /// The unit in which an array's offsets are written.
    fn element_bytes(&self, object: ObjectId) -> Poly {
        let element = self.run.memory.object(object).element.as_ref();
        let bytes = element.map_or(1, |ty| {
            ty.width().map_or(8, i64::from) * if matches!(ty, crate::ir::Type::Complex(_)) { 2 } else { 1 }
        });
        Poly::int(bytes)
    }

    fn data(&mut self) -> Vec<Declaration> {
        let arrays = self.arrays.clone();
        let declaration = |(object, name): (ObjectId, String)| {
            let element = self.element_bytes(object);
            let bytes =
                self.run.memory.object(object).bytes.as_ref().filter(|bytes| self.run.symbols.is_invariant(bytes));
            let count = bytes.map_or(Poly::ZERO, |bytes| bytes.over(&element));
            let shape = if bytes.is_some() { "Array" } else { "Unsized" };
            Declaration::new(
                name,
                DeclarationKind::Data(Some(shape.to_owned()), vec![self.names.expr(&count), (&element).into()]),
            )
        };
        arrays.into_iter().map(declaration).collect()
    }

    fn parameters(&mut self, options: &Options) -> Vec<Declaration> {
        let symbols = &self.run.symbols;
        let is_argument = |symbol: &Symbol| self.run.entry_arguments.contains(symbol);
        let is_offered = |parameter: &Parameter| {
            matches!(parameter.origin, Origin::Macro | Origin::Initialiser(_) | Origin::Declared)
                || options.varied.contains(&parameter.name)
        };
        let mut wanted: Vec<Symbol> = symbols
            .parameters()
            .filter(|(symbol, parameter)| is_argument(symbol) || is_offered(parameter) || self.names.is_used(symbol))
            .map(|(symbol, _)| symbol)
            .collect();
        wanted.retain(|symbol| !symbols.is_resolved(symbol));
        let mut declarations = Vec::new();
        while let Some((symbol, parameter)) =
            wanted.get(declarations.len()).and_then(|symbol| Some((symbol.clone(), symbols.parameter(symbol)?)))
        {
            let default = parameter.default.as_ref().map(|default| symbols.expand(default));
            wanted.extend(
                default.iter().flat_map(Poly::symbols).filter(|needed| !wanted.contains(needed)).collect::<Vec<_>>(),
            );
            let value =
                default.map_or(Expr::Name(vocabulary::REQUIRED.to_owned()), |default| self.names.expr(&default));
            let range = match parameter.origin {
                Origin::Declared if !matches!(value, Expr::Negate(_)) => {
                    Some(Range::Between(parameter.least.unwrap_or(0).into(), any_real()))
                }
                _ => parameter.least.map(|least| Range::Between(least.into(), Expr::Name("exa".to_owned()))),
            };
            declarations.push(Declaration::new(
                self.names.expr(&Poly::symbol(&symbol)).to_string(),
                DeclarationKind::Param(value, range),
            ));
        }
        declarations
    }

    fn nodes(&mut self, nodes: &[Node]) -> Vec<Statement> {
        let mut statements = Vec::new();
        let same_line = |a: &Node, b: &Node| matches!((a, b), (Node::Op(a), Node::Op(b)) if a.at == b.at);
        for run in nodes.chunk_by(same_line) {
            match &run[0] {
                Node::Op(first) => {
                    let uses: Vec<Use> = run
                        .iter()
                        .filter_map(|node| if let Node::Op(op) = node { self.operation(op) } else { None })
                        .collect();
                    statements.extend((!uses.is_empty()).then(|| block(Some(label(&first.at, None)), uses)));
                }
                Node::Loop(nest) => statements.push(self.repetition(nest)),
                Node::Branch(branch) => statements.extend(self.branch(branch)),
                Node::Scope(scope) => statements.extend(self.scope(scope)),
                Node::Event(event, at) => statements.extend(self.event(event, at)),
            }
        }
        statements
    }
}
