//! Keeps the work on a deep call tree in step with its kernels: each runs once, as often as all its calls together.
//!
//! Invariant: every count is unchanged. Only the order of the calls is lost.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Call, Context, Flow, Loop, Placement, Site, Step, for_each_step};
use crate::error::Result;
use crate::sym::Poly;

/// A call tree is left as it is unless it has more steps than this, and this many times as many as its kernels.
const LARGEST_TREE: f64 = 50_000.0;
const GREATEST_GROWTH: f64 = 8.0;

/// Each kernel that is called outside regions and needs no index of its caller, callees first, with its steps in all.
type Kernels = IndexMap<*const Call, (Arc<Call>, f64)>;

/// The kernel that `step` calls, if that can be moved.
fn movable(step: &Step) -> Option<&Arc<Call>> {
    if let Step::Call(call) = step { call.is_closed.then_some(call) } else { None }
}

fn is_region(step: &Step) -> bool {
    Placement::of(step, true).is_some()
}

fn size(steps: &[Step], kernels: &mut Kernels) -> f64 {
    let of_step = |step: &Step| match movable(step) {
        Some(call) if !kernels.contains_key(&Arc::as_ptr(call)) => {
            let steps = size(&call.body, kernels);
            kernels.insert(Arc::as_ptr(call), (call.clone(), steps));
            steps
        }
        Some(call) => kernels[&Arc::as_ptr(call)].1,
        None if is_region(step) => {
            let mut steps = 0.0;
            for_each_step(std::slice::from_ref(step), &mut |_| steps += 1.0);
            steps
        }
        None => 1.0 + step.children().into_iter().map(|body| size(body, kernels)).sum::<f64>(),
    };
    steps.iter().map(of_step).sum()
}

/// `steps` without their movable calls, whose runs are added to `runs`.
fn without_calls(steps: &[Step], context: &Context, runs: &mut IndexMap<*const Call, Poly>) -> Result<Vec<Step>> {
    let mut kept = Vec::new();
    for step in steps {
        if let Some(call) = movable(step) {
            let total = runs.entry(Arc::as_ptr(call)).or_default();
            *total = &*total + &context.runs()?;
            continue;
        }
        let inside = context.inside(step).into_iter().filter(|_| !is_region(step));
        let bodies = inside.map(|(body, inner)| without_calls(body, &inner, runs)).collect::<Result<Vec<_>>>()?;
        let mut copy = step.clone();
        let places: Vec<&mut Vec<Step>> = match &mut copy {
            Step::Block(_) => Vec::new(),
            Step::Loop(Loop { body, .. }) | Step::Group(_, body) => vec![body],
            Step::Call(call) => vec![&mut Arc::make_mut(call).body],
            Step::Guard(_, then, otherwise) => vec![then, otherwise],
            Step::Chance(arms) => arms.iter_mut().map(|(_, body)| body).collect(),
        };
        places.into_iter().zip(bodies).for_each(|(place, body)| *place = body);
        kept.push(copy);
    }
    Ok(kept)
}

impl Flow {
    /// It, condensed if its call tree is far larger than its kernels. It must be of a generated model.
    pub(super) fn condensed(self) -> Result<Self> {
        let (mut kernels, mut distinct) = (Kernels::new(), 0.0);
        let whole = size(&self.steps, &mut kernels);
        if whole > LARGEST_TREE {
            for_each_step(&self.steps, &mut |_| distinct += 1.0);
        }
        if whole <= LARGEST_TREE.max(GREATEST_GROWTH * distinct) {
            return Ok(self);
        }
        let mut runs = IndexMap::new();
        let mut steps = without_calls(&self.steps, &Context::new(&self.facts), &mut runs)?;
        for (key, (call, _)) in kernels.iter().rev() {
            let trips = runs.get(key).cloned().unwrap_or_default();
            let body = without_calls(&call.body, &Context::new(&self.facts).weighted(&trips), &mut runs)?;
            let once =
                Step::Call(Arc::new(Call { kernel: call.kernel.clone(), at: call.at.clone(), is_closed: true, body }));
            let site = Site { label: None, at: call.at.clone() };
            steps.push(Step::Loop(Loop {
                site,
                index: None,
                trips,
                is_fixed: false,
                parallel: false,
                body: vec![once],
            }));
        }
        Ok(Self { steps, is_condensed: true, ..self })
    }
}
