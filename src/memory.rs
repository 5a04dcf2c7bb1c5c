//! How much memory a model has in use.

use std::collections::{BTreeSet, HashMap};

use crate::aspen::vocabulary::{ALLOCATES, FREES};
use crate::flow::{Demand, Flow, Step, for_each_step};
use crate::sym::{Number, Poly};

fn demands<'a>(steps: &'a [Step], visit: &mut dyn FnMut(&'a str, &'a Demand)) {
    for_each_step(steps, &mut |step| {
        if let Step::Block(block) = step {
            block.demands.iter().for_each(|demand| demand.data.iter().for_each(|name| visit(name, demand)));
        }
    });
}

/// The most bytes that are allocated at once. Data that the model never allocates is there throughout.
pub fn peak(flow: &Flow) -> Option<Number> {
    let sizes: HashMap<&str, Number> = flow
        .data
        .iter()
        .map(|data| Some((data.name.as_str(), data.bytes.as_ref()?.as_number()?)))
        .collect::<Option<_>>()?;
    let mut events = Vec::new();
    demands(&flow.steps, &mut |name, demand| {
        let is = |event: &str| demand.has(event) || demand.resource == event;
        let stated = demand
            .argument(ALLOCATES)
            .or((!demand.amount.is_zero()).then_some(&demand.amount))
            .and_then(Poly::as_number);
        if is(ALLOCATES) || is("resizes") {
            events.push((name, stated.or_else(|| sizes.get(name).cloned()).unwrap_or_default()));
        } else if is(FREES) {
            events.push((name, Number::ZERO));
        }
    });
    let mut live = sizes;
    events.iter().filter(|(_, bytes)| !bytes.is_zero()).for_each(|(name, _)| drop(live.remove(name)));
    let mut in_use = live.values().fold(Number::ZERO, |sum, bytes| &sum + bytes);
    let mut most = in_use.clone();
    for (name, bytes) in events {
        in_use = &(&in_use + &bytes) - &live.insert(name, bytes).unwrap_or_default();
        most = most.max(in_use.clone());
    }
    Some(most)
}

/// The bytes of the distinct data that `steps` name, at any depth or only in their own blocks.
pub fn named_by(flow: &Flow, steps: &[Step], is_inclusive: bool) -> Option<Poly> {
    let mut names = BTreeSet::new();
    for step in steps.iter().filter(|step| is_inclusive || matches!(step, Step::Block(_))) {
        demands(std::slice::from_ref(step), &mut |name, _| names.extend([name]));
    }
    names.into_iter().map(|name| flow.data.iter().find(|data| data.name == name)?.bytes.clone()).sum()
}
