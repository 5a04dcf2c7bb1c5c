//! Adds up a measure of each block over all the times that it runs.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::resolve::is_index;
use super::{Block, Call, Loop, Step};
use crate::error::{Error, Location, Result};
use crate::sym::{Cond, Domain, Facts, Poly};

/// Amounts by kind.
pub type Tally<K> = BTreeMap<K, Poly>;

/// When a list of steps runs: inside which loops and guards, and with what probability.
#[derive(Clone, Debug)]
pub struct Context<'a> {
    facts: &'a Facts,
    domain: Domain,
    weight: Poly,
    at: Location,
    runs: OnceCell<Result<Poly>>,
}

impl<'a> Context<'a> {
    /// Runs once.
    pub fn new(facts: &'a Facts) -> Self {
        Self { facts, domain: Domain::default(), weight: Poly::int(1), at: Location::default(), runs: OnceCell::new() }
    }

    fn narrowed(&self, domain: Domain, factor: &Poly) -> Self {
        Self { facts: self.facts, domain, weight: &self.weight * factor, at: self.at.clone(), runs: OnceCell::new() }
    }

    /// The context of the body of `nest`.
    pub fn in_loop(&self, nest: &Loop) -> Self {
        let inner = match &nest.index {
            Some(index) => self.narrowed(self.domain.with_loop(index, &nest.trips), &Poly::int(1)),
            None => self.weighted(&nest.trips),
        };
        Self { at: nest.site.at.clone(), ..inner }
    }

    /// The part of it where `cond` holds.
    pub fn guarded(&self, cond: &Cond) -> Self {
        self.narrowed(self.domain.with_guard(cond), &Poly::int(1))
    }

    /// It, `factor` times as often.
    pub fn weighted(&self, factor: &Poly) -> Self {
        self.narrowed(self.domain.clone(), factor)
    }

    /// Each list of steps directly inside `step`, with its context.
    pub fn inside<'s>(&self, step: &'s Step) -> Vec<(&'s [Step], Self)> {
        match step {
            Step::Block(_) => Vec::new(),
            Step::Loop(nest) => vec![(&nest.body, self.in_loop(nest))],
            Step::Guard(cond, then, otherwise) => {
                vec![(then, self.guarded(cond)), (otherwise, self.guarded(&cond.not()))]
            }
            Step::Chance(arms) => arms.iter().map(|(odds, body)| (body.as_slice(), self.weighted(odds))).collect(),
            Step::Group(_, body) => vec![(body, self.clone())],
            Step::Call(call) => vec![(&call.body, self.clone())],
        }
    }

    /// How often it runs.
    pub fn runs(&self) -> Result<Poly> {
        self.runs.get_or_init(|| self.sum_over_domain(&self.weight)).clone()
    }

    /// The sum of `amount` over its runs.
    pub fn sum(&self, amount: &Poly) -> Result<Poly> {
        match amount {
            _ if amount.is_zero() => Ok(Poly::ZERO),
            _ if amount.any_symbol(&mut is_index) => self.sum_over_domain(&(amount * &self.weight)),
            _ => Ok(&self.runs()? * amount),
        }
    }

    fn sum_over_domain(&self, amount: &Poly) -> Result<Poly> {
        self.domain.sum(amount, self.facts).map_err(|_| {
            Error::new("this loop's count has no closed form, and it is too long to add up trip by trip")
                .at(&self.at)
                .help("try smaller sizes, or give its mean trip count with `#pragma aspen control loop(...)`")
        })
    }

    /// The sum of `measure` over every run of every block in `steps`.
    pub fn tally<K: Ord + Clone>(&self, steps: &[Step], measure: &mut Measure<K>) -> Result<Tally<K>> {
        Walk { measure, kernels: HashMap::new() }.tally(steps, self)
    }
}

/// The amounts of each kind in one run of a block.
type Measure<'m, K> = dyn FnMut(&Block) -> Result<Vec<(K, Poly)>> + 'm;

struct Walk<'m, K> {
    measure: &'m mut Measure<'m, K>,
    /// The tally of one run of each closed kernel, so that a deep call tree costs no more than its kernels.
    kernels: HashMap<*const Call, Tally<K>>,
}

/// Adds `parts` to a tally.
pub fn add_to<K: Ord>(tally: &mut Tally<K>, parts: impl IntoIterator<Item = (K, Poly)>) {
    for (key, amount) in parts {
        let total = tally.entry(key).or_default();
        *total = &*total + &amount;
    }
}

impl<K: Ord + Clone> Walk<'_, K> {
    fn tally(&mut self, steps: &[Step], context: &Context) -> Result<Tally<K>> {
        let (mut per_run, mut total) = (Tally::new(), Tally::new());
        for step in steps {
            match step {
                Step::Block(block) => {
                    add_to(&mut per_run, (self.measure)(block).map_err(|error| error.at(&block.site.at))?)
                }
                Step::Call(call) if call.is_closed => {
                    if !self.kernels.contains_key(&Arc::as_ptr(call)) {
                        let once = self.tally(&call.body, &Context::new(context.facts))?;
                        self.kernels.insert(Arc::as_ptr(call), once);
                    }
                    add_to(&mut per_run, self.kernels[&Arc::as_ptr(call)].clone());
                }
                _ => {
                    for (body, inner) in context.inside(step) {
                        add_to(&mut total, self.tally(body, &inner)?);
                    }
                }
            }
        }
        for (key, amount) in per_run {
            add_to(&mut total, [(key, context.sum(&amount)?)]);
        }
        Ok(total)
    }
}
