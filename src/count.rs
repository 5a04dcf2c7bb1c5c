//! Counts the work of a model: formulas in its parameters, and values where those are known.
//!
//! Invariant: counts are exact and know nothing of the machine. Values are summed with the sizes in place,
//! so they are also right for sizes at which the printed formula does not hold.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::aspen::vocabulary::{self, COPY, COPYIN, COPYOUT, FLOPS, INTRACOMM, LOADS, STORES};
use crate::error::{Assumption, Error, Result};
use crate::flow::{
    Application, Block, Context, Evaluator, Flow, OpenKind, Parameter, Placement, Region, Settings, Step, Symbolic,
    Tally, add_to, for_each_step,
};
use crate::sym::{Facts, Number, Poly, for_large_sizes, formula, merge_residues, sum_or_write};

/// Formulas grow exponentially with the tests that depend on data; beyond this many, only values are given.
const MOST_SYMBOLIC_ODDS: usize = 16;
/// A closed form with more atoms than this tells a reader nothing, and is not given.
const LARGEST_FORMULA: usize = 300;
const TO_DEVICE: &str = "to_device_bytes";
const FROM_DEVICE: &str = "from_device_bytes";
const HEADLINE_KEYS: [&str; 5] = [FLOPS, "load_bytes", "store_bytes", TO_DEVICE, FROM_DEVICE];

/// One count.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amount {
    /// Its value, unless a size is missing. Data-dependent quantities take one trip and even odds.
    pub value: Option<Number>,
    /// Its closed form, if one was found. Without that and without a value, it is written with `sum(...)`.
    pub formula: Option<String>,
    /// The sizes for which the formula holds; empty if it holds for all.
    pub valid_for: Vec<String>,
    /// The least and the greatest value over the branches that depend on data, where those differ.
    pub range: Option<(Number, Number)>,
}

/// Counts by name: the five of the headline, then other resources and whatever was asked for.
pub type Amounts = indexmap::IndexMap<String, Amount>;

/// The counts of one region, over all its runs.
#[derive(Clone, Debug, PartialEq)]
pub struct RegionCounts {
    /// Where it is.
    pub at: crate::error::Location,
    /// Its label in the model.
    pub label: Option<String>,
    /// How it was marked.
    pub placement: Placement,
    /// Its work.
    pub amounts: Amounts,
}

/// The work of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    /// The model's name.
    pub model: String,
    /// Its parameters.
    pub parameters: Vec<Parameter>,
    /// All its work.
    pub total: Amounts,
    /// Its flops by trait, such as `dp` and `sqrt`.
    pub flops_by_trait: BTreeMap<String, Option<Number>>,
    /// The bytes of all its data.
    pub memory: Amount,
    /// The most bytes that are allocated at once.
    pub peak_memory: Option<Number>,
    /// The work of each region.
    pub regions: Vec<RegionCounts>,
    /// Empty when the counts are exact.
    pub assumptions: Vec<Assumption>,
}

/// A resource, narrowed to the uses that have all of some traits. `bytes` is loads and stores together.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Filter {
    /// What the count is called.
    pub name: String,
    resource: String,
    traits: Vec<String>,
}

impl Filter {
    /// Reads `flops`, `flops:dp,simd`, or as the original tools write it `flops_dp_simd`.
    pub fn parse(text: &str) -> Self {
        let is_original = [FLOPS, LOADS, STORES, INTRACOMM, vocabulary::MESSAGES, "bytes"]
            .iter()
            .any(|resource| text.starts_with(&format!("{resource}_")));
        let mut words = text
            .split(|character| character == ':' || character == ',' || (is_original && character == '_'))
            .map(str::to_owned);
        Self { name: text.to_owned(), resource: words.next().unwrap_or_default(), traits: words.collect() }
    }

    fn covers(&self, resource: &str) -> bool {
        self.resource == resource || (self.resource == "bytes" && matches!(resource, LOADS | STORES))
    }
}

/// The counts that a resource can add to, its own first.
fn keys_of(resource: &str) -> impl Iterator<Item = &str> {
    let own = [(LOADS, HEADLINE_KEYS[1]), (STORES, HEADLINE_KEYS[2])]
        .into_iter()
        .find(|(name, _)| *name == resource)
        .map_or(resource, |(_, key)| key);
    [own].into_iter().chain([TO_DEVICE, FROM_DEVICE].into_iter().filter(move |_| resource == INTRACOMM))
}

/// What one run of `block` adds to each count. A trait of flops is counted under `flops:trait`.
pub(crate) fn measure(block: &Block, filters: &[Filter], by_trait: bool) -> Vec<(String, Poly)> {
    let mut parts = Vec::new();
    for demand in block.demands.iter().filter(|demand| !demand.amount.is_zero()) {
        let mut keys: Vec<String> = keys_of(&demand.resource).take(1).map(str::to_owned).collect();
        if demand.resource == INTRACOMM {
            let comes_back = demand.has(COPYOUT) || demand.has(COPY);
            keys.extend((demand.has(COPYIN) || !demand.has(COPYOUT)).then(|| TO_DEVICE.to_owned()));
            keys.extend(comes_back.then(|| FROM_DEVICE.to_owned()));
        } else if demand.resource == FLOPS && by_trait {
            keys.extend(
                demand
                    .traits
                    .iter()
                    .filter(|(_, argument)| argument.is_none())
                    .map(|(name, _)| format!("{FLOPS}:{name}")),
            );
        }
        keys.extend(
            filters
                .iter()
                .filter(|filter| filter.covers(&demand.resource) && filter.traits.iter().all(|name| demand.has(name)))
                .map(|filter| filter.name.clone()),
        );
        keys.sort();
        keys.dedup();
        let amount = &demand.amount * &block.tasks;
        parts.extend(keys.into_iter().map(|key| (key, amount.clone())));
    }
    parts
}

/// The tallies of the whole flow and of each region.
struct Tallies {
    flow: Flow,
    total: Tally<String>,
    regions: Vec<(RegionCounts, Tally<String>)>,
}

/// What becomes of a sum that has no closed form and cannot be added up.
#[derive(Clone, Copy)]
enum Unsummed {
    Refused,
    Written,
}

/// The tally of `steps`, summed one loop at a time from the inside, so that what is left can be written as a sum.
fn written_tally<K: Ord>(steps: &[Step], facts: &Facts, measure: &dyn Fn(&Block) -> Vec<(K, Poly)>) -> Tally<K> {
    let mut total = Tally::new();
    let mut add = |body: &[Step], whole: &dyn Fn(&Poly) -> Poly| {
        add_to(&mut total, written_tally(body, facts, measure).into_iter().map(|(key, part)| (key, whole(&part))))
    };
    let mut own = Vec::new();
    for step in steps {
        match step {
            Step::Block(block) => own.extend(measure(block)),
            Step::Loop(nest) => add(&nest.body, &|part| match &nest.index {
                Some(index) => sum_or_write(index, &nest.trips, part, facts, &in_source_names),
                None => part * &nest.trips,
            }),
            Step::Guard(cond, then, otherwise) => {
                add(then, &|part| part * &cond.indicator());
                add(otherwise, &|part| part * &cond.not().indicator());
            }
            Step::Chance(arms) => arms.iter().for_each(|(odds, body)| add(body, &|part| part * odds)),
            Step::Group(..) | Step::Call(_) => step.children().into_iter().for_each(|body| add(body, &Poly::clone)),
        }
    }
    add_to(&mut total, own);
    total
}

fn in_source_names(poly: &Poly) -> Poly {
    poly.bind(&mut |name| Some(Poly::symbol(&vocabulary::source_name(name).into())))
}

/// `text` without the `#` and number that tell indices of one name apart.
fn with_plain_indices(text: &str) -> String {
    let mut parts = text.split('#');
    parts
        .next()
        .into_iter()
        .chain(parts.map(|part| part.trim_start_matches(|digit: char| digit.is_ascii_digit())))
        .collect()
}

fn tallies(
    application: &Application,
    settings: &Settings,
    symbolic: Symbolic,
    filters: &[Filter],
    unsummed: Unsummed,
) -> Result<Tallies> {
    let flow = Evaluator::new(application, settings, symbolic)?.partial_flow()?;
    let found = flow.regions(application.is_generated())?;
    let mut region_of = HashMap::new();
    for (number, region) in found.iter().enumerate() {
        for (step, _) in &region.instances {
            for_each_step(std::slice::from_ref(step), &mut |inner| {
                region_of.extend(if let Step::Block(block) = inner {
                    Some((std::ptr::from_ref(block), number))
                } else {
                    None
                })
            });
        }
    }
    let of_block = |block: &Block| {
        let region = region_of.get(&std::ptr::from_ref(block)).copied();
        let parts = measure(block, filters, symbolic != Symbolic::All);
        parts.into_iter().map(|(key, amount)| ((region, key), amount)).collect()
    };
    let by_region = match unsummed {
        Unsummed::Refused => Context::new(&flow.facts).tally(&flow.steps, &mut |block| Ok(of_block(block)))?,
        Unsummed::Written => written_tally(&flow.steps, &flow.facts, &of_block),
    };
    let empty = |region: Region| {
        (
            RegionCounts {
                at: region.site.at,
                label: region.site.label,
                placement: region.placement,
                amounts: Amounts::new(),
            },
            Tally::new(),
        )
    };
    let (mut regions, mut total): (Vec<_>, _) = (found.into_iter().map(empty).collect(), Tally::new());
    for ((region, key), amount) in by_region {
        region.into_iter().for_each(|region| add_to(&mut regions[region].1, [(key.clone(), amount.clone())]));
        add_to(&mut total, [(key, amount)]);
    }
    Ok(Tallies { flow, total, regions })
}

/// Counts `application` with the given parameter values, adding a count for each of `filters`.
pub fn count(application: &Application, settings: &Settings, filters: &[Filter]) -> Result<Counts> {
    let parameters = Evaluator::new(application, settings, Symbolic::Unset)?.parameters();
    let open = OpenQuantities::new(application, settings)?;
    let is_tractable = open.by_name.values().filter(|(kind, _)| *kind == OpenKind::Odds).count() <= MOST_SYMBOLIC_ODDS;
    let tallied = |symbolic: Symbolic, unsummed: Unsummed| tallies(application, settings, symbolic, filters, unsummed);
    let symbolic_tallies = |symbolic, unsummed| is_tractable.then(|| tallied(symbolic, unsummed).ok()).flatten();
    // With the quantities that depend on data left as symbols, it shows which of them matter.
    let in_open_quantities = symbolic_tallies(Symbolic::Open, Unsummed::Refused);
    let any_may_matter = in_open_quantities.is_none();
    let lacks_sizes = parameters.iter().any(|parameter| parameter.value.is_none());
    let (values, unsummed) = match in_open_quantities.map_or_else(|| tallied(Symbolic::Unset, Unsummed::Refused), Ok) {
        Err(error) if lacks_sizes && error.message().contains("closed form") => {
            (tallied(Symbolic::Unset, Unsummed::Written)?, Unsummed::Written)
        }
        values => (values?, Unsummed::Refused),
    };
    let formulas = symbolic_tallies(Symbolic::All, unsummed);
    let amount = |value: Option<&Poly>, symbolic: Option<&Poly>| -> Result<Amount> {
        let value = value.cloned().unwrap_or_default();
        let shown = symbolic
            .filter(|count| !count.is_larger_than(LARGEST_FORMULA))
            .zip(formulas.as_ref())
            .map(|(count, formulas)| for_large_sizes(&merge_residues(count), &formulas.flow.facts));
        Ok(Amount {
            value: representable(open.at_defaults(&value))?,
            formula: shown.as_ref().map(|(count, _)| with_plain_indices(&formula(&in_source_names(count)))),
            valid_for: shown
                .iter()
                .flat_map(|(_, conditions)| conditions)
                .map(|cond| cond.map(&mut |poly| in_source_names(poly)).to_string())
                .collect(),
            range: open.range(&value),
        })
    };
    let others =
        values.total.keys().filter(|key| !key.contains(':') && (*key != INTRACOMM || !application.is_generated()));
    let keys: Vec<&str> = HEADLINE_KEYS
        .into_iter()
        .chain(others.chain(filters.iter().map(|filter| &filter.name)).map(String::as_str))
        .collect();
    let faults = &values.flow.faults;
    let is_spoilt = |key: &str| {
        faults.iter().any(|(resource, _)| {
            keys_of(resource).any(|own| own == key)
                || filters.iter().any(|filter| filter.name == key && filter.covers(resource))
        })
    };
    if let Some((_, fault)) =
        faults.first().filter(|_| values.total.keys().all(|key| is_spoilt(key.split(':').next().unwrap_or(key))))
    {
        return Err(fault.clone());
    }
    let amounts = |values: &Tally<String>, symbolic: Option<&Tally<String>>| -> Result<Amounts> {
        let of_key = |key: &str| {
            if is_spoilt(key) {
                Ok(Amount::default())
            } else {
                amount(values.get(key), symbolic.map(|symbolic| symbolic.get(key).unwrap_or(&ZERO)))
            }
        };
        keys.iter().map(|key| Ok(((*key).to_owned(), of_key(key)?))).collect()
    };
    let twins: HashMap<_, _> = formulas
        .iter()
        .flat_map(|formulas| &formulas.regions)
        .map(|(region, sum)| ((&region.at, &region.label), sum))
        .collect();
    let mentioned: std::collections::BTreeSet<_> = values.total.values().flat_map(Poly::symbols).collect();
    let mut regions = Vec::new();
    for (region, sum) in values.regions.iter().filter(|(_, sum)| sum.values().any(|amount| !amount.is_zero())) {
        regions.push(RegionCounts {
            amounts: amounts(sum, twins.get(&(&region.at, &region.label)).copied())?,
            ..region.clone()
        });
    }
    let all_data = |flow: &Flow| flow.data.iter().map(|data| data.bytes.clone()).sum::<Option<Poly>>();
    let mut unvalued: Vec<Assumption> = faults
        .iter()
        .map(|(resource, fault)| {
            Assumption::new(format!("the {resource} have no value: {}", fault.message()))
                .at(fault.location().unwrap_or(&application.model().source.0))
        })
        .collect();
    unvalued.dedup_by(|a, b| a.message == b.message);
    let by_trait = values
        .total
        .iter()
        .filter_map(|(key, count)| Some((key.strip_prefix("flops:")?.to_owned(), open.at_defaults(count))));
    Ok(Counts {
        model: application.model().name.clone(),
        total: amounts(&values.total, formulas.as_ref().map(|formulas| &formulas.total))?,
        flops_by_trait: by_trait.collect(),
        memory: all_data(&values.flow).map_or(Ok(Amount::default()), |bytes| {
            amount(Some(&bytes), formulas.as_ref().and_then(|formulas| all_data(&formulas.flow)).as_ref())
        })?,
        peak_memory: crate::memory::peak(&values.flow),
        regions,
        assumptions: open
            .assumptions(&|name| any_may_matter || mentioned.contains(name))
            .into_iter()
            .chain(unvalued)
            .collect(),
        parameters,
    })
}

static ZERO: Poly = Poly::ZERO;

fn representable(value: Option<Number>) -> Result<Option<Number>> {
    match value {
        Some(value) if !value.to_f64().is_finite() => {
            Err(Error::new("a count is too large to represent").help("check the sizes"))
        }
        other => Ok(other),
    }
}

/// The notes of a model, with the value in use for each quantity that depends on data and is not set.
pub(crate) struct OpenQuantities {
    notes: Vec<(crate::flow::Note, Option<Number>)>,
    by_name: indexmap::IndexMap<String, (OpenKind, Number)>,
}

impl OpenQuantities {
    pub fn new(application: &Application, settings: &Settings) -> Result<Self> {
        let mut evaluator = Evaluator::new(application, settings, Symbolic::Unset)?;
        let mut open = Vec::new();
        for note in application.notes() {
            match &note.open {
                Some((name, _)) if evaluator.is_open(name) => {
                    let value = evaluator.value(&crate::aspen::Expr::Name(name.clone()))?.as_number();
                    open.push((note, value));
                }
                Some(_) => {}
                None => open.push((note, None)),
            }
        }
        let quantity = |(note, value): &(crate::flow::Note, Option<Number>)| {
            note.open.clone().zip(value.clone()).map(|((name, kind), value)| (name, (kind, value)))
        };
        Ok(Self { by_name: open.iter().filter_map(quantity).collect(), notes: open })
    }

    fn at_defaults(&self, count: &Poly) -> Option<Number> {
        count.bind(&mut |symbol| self.by_name.get(&**symbol).map(|(_, value)| value.clone().into())).as_number()
    }

    /// The extremes over branches never and always taken. A count is linear in each, so they are set in turn.
    fn range(&self, count: &Poly) -> Option<(Number, Number)> {
        let extreme = |wants_most: bool| {
            let mut branches: Vec<_> = count
                .symbols()
                .into_iter()
                .filter(|name| matches!(self.by_name.get(&**name), Some((OpenKind::Odds, _))))
                .collect();
            branches.sort_by_key(|name| self.by_name.get_index_of(&**name));
            let settled = branches.iter().fold(count.clone(), |count, name| {
                let [never, always] = [0, 1].map(|odds| count.substitute(name, &Poly::int(odds)));
                if (self.at_defaults(&always) > self.at_defaults(&never)) == wants_most { always } else { never }
            });
            self.at_defaults(&settled)
        };
        Some((extreme(false)?, extreme(true)?)).filter(|(least, most)| least != most)
    }

    /// Every note, and each open quantity for which `matters` holds.
    pub fn assumptions(&self, matters: &dyn Fn(&str) -> bool) -> Vec<Assumption> {
        let assumption = |(note, value): &(crate::flow::Note, Option<Number>)| {
            let stated = Assumption::new(&note.message).at(&note.at);
            let Some(((name, _), value)) = note.open.as_ref().zip(value.as_ref().map(Number::to_f64)) else {
                return Some(stated);
            };
            matters(name).then(|| Assumption {
                message: format!("{}; taken as {value}", note.message),
                parameter: Some(name.clone()),
                value: Some(value),
                ..stated
            })
        };
        self.notes.iter().filter_map(assumption).collect()
    }
}
