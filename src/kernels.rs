//! The memory in use and the parallelism of each kernel of a model.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;

use crate::error::Result;
use crate::flow::{Application, Call, Evaluator, Settings, Step, Symbolic, for_each_step};
use crate::memory::named_by;
use crate::sym::Poly;

/// What one kernel uses; the most of any call where its calls differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelFacts {
    /// Its name.
    pub kernel: String,
    /// The bytes of the distinct data that its own top-level blocks name.
    pub exclusive_bytes: Option<f64>,
    /// The same through all its statements and calls.
    pub inclusive_bytes: Option<f64>,
    /// The most tasks that it could run at once: those of a block times the trips of the maps around it.
    pub parallelism: Option<f64>,
    /// The same for each block in it.
    pub blocks: Vec<BlockFacts>,
}

/// The parallelism of one block.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BlockFacts {
    /// Its line.
    pub line: u32,
    /// Its label.
    pub label: Option<String>,
    /// Its tasks times the trips of the maps around it in its kernel.
    pub parallelism: Option<f64>,
}

fn number(poly: &Poly) -> Option<f64> {
    poly.as_number().map(|value| value.to_f64())
}

/// The facts of each kernel that the entry reaches, in the order of their first calls.
pub fn kernels(application: &Application, settings: &Settings) -> Result<Vec<KernelFacts>> {
    let flow = Evaluator::new(application, settings, Symbolic::Unset)?.flow()?;
    let (mut found, mut widths): (IndexMap<&str, KernelFacts>, _) = Default::default();
    for_each_step(&flow.steps, &mut |step| {
        let Step::Call(call) = step else { return };
        let mut blocks = Vec::new();
        let parallelism = width(&call.body, Some(1.0), &mut blocks, &mut widths);
        let [exclusive_bytes, inclusive_bytes] =
            [false, true].map(|is_inclusive| named_by(&flow, &call.body, is_inclusive).as_ref().and_then(number));
        let facts = KernelFacts { kernel: call.kernel.clone(), exclusive_bytes, inclusive_bytes, parallelism, blocks };
        let known = found.entry(&call.kernel).or_insert(facts.clone());
        if facts.parallelism > known.parallelism {
            *known = facts;
        }
    });
    Ok(found.into_values().collect())
}

/// The parallelism of `steps` inside maps of `around` trips in all. `widths` remembers that of each kernel.
fn width(
    steps: &[Step],
    around: Option<f64>,
    blocks: &mut Vec<BlockFacts>,
    widths: &mut HashMap<*const Call, Option<f64>>,
) -> Option<f64> {
    let times = |factor: Option<f64>| around.zip(factor).map(|(a, b)| a * b);
    let each = steps.iter().map(|step| match step {
        Step::Block(block) => {
            let parallelism = times(number(&block.tasks));
            blocks.push(BlockFacts { line: block.site.at.line, label: block.site.label.clone(), parallelism });
            parallelism
        }
        Step::Loop(nest) if nest.parallel => width(&nest.body, times(number(&nest.trips)), blocks, widths),
        Step::Call(call) => {
            let key = std::sync::Arc::as_ptr(call);
            let own =
                widths.get(&key).copied().unwrap_or_else(|| width(&call.body, Some(1.0), &mut Vec::new(), widths));
            widths.insert(key, own);
            times(own)
        }
        other => other.children().into_iter().filter_map(|body| width(body, around, blocks, widths)).reduce(f64::max),
    });
    each.flatten().collect::<Vec<_>>().into_iter().reduce(f64::max)
}
