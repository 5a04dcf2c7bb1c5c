//! Finds the regions of a flow: the pieces that results are reported by.

use indexmap::IndexMap;
use serde::Serialize;

use super::{Context, Flow, Site, Step, marker};
use crate::aspen::vocabulary;
use crate::error::{Error, Result};
use crate::sym::Poly;

/// How many steps may be visited on all the paths that lead to regions.
const MOST_VISITS: usize = 2_000_000;

/// How a region was marked, which decides where it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// An OpenACC compute construct or an OpenMP `target`.
    Device,
    /// A parallel construct of the host, or a parallel part of a hand-written model.
    Threads,
    /// Serial code marked by `#pragma scop`.
    Scop,
    /// A loop or block with no directive.
    Serial,
}

impl Placement {
    /// The placement of `step`, if it starts a region.
    pub fn of(step: &Step, generated: bool) -> Option<Self> {
        match step {
            Step::Group(_, body) => marker(body).filter(|marker| marker.has(vocabulary::REGION)).map(|marker| {
                let marks = [
                    (vocabulary::ON_DEVICE, Self::Device),
                    (vocabulary::ON_THREADS, Self::Threads),
                    (vocabulary::SCOP, Self::Scop),
                ];
                marks.into_iter().find(|(name, _)| marker.has(name)).map_or(Self::Serial, |(_, placement)| placement)
            }),
            Step::Loop(nest) if nest.parallel && !generated => Some(Self::Threads),
            Step::Block(block) if !generated => {
                Some(if block.tasks == Poly::int(1) { Self::Serial } else { Self::Threads })
            }
            _ => None,
        }
    }

    /// Whether it can use more than one core.
    pub fn is_parallel(self) -> bool {
        matches!(self, Self::Device | Self::Threads)
    }
}

/// A region, with each place in the control flow from which it runs.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    /// Its label and line.
    pub site: Site,
    /// How it was marked.
    pub placement: Placement,
    /// The step that it is, and when that runs, for each place.
    pub instances: Vec<(&'a Step, Context<'a>)>,
}

impl Step {
    /// Its label and line, if it can have them.
    pub fn site(&self) -> Option<&Site> {
        match self {
            Self::Block(super::Block { site, .. }) | Self::Loop(super::Loop { site, .. }) | Self::Group(site, _) => {
                Some(site)
            }
            _ => None,
        }
    }
}

impl Flow {
    /// The regions in the order that they first run.
    pub fn regions(&self, generated: bool) -> Result<Vec<Region<'_>>> {
        let mut regions: IndexMap<_, Region> = IndexMap::new();
        let mut pending: Vec<(&Step, Context)> =
            self.steps.iter().rev().map(|step| (step, Context::new(&self.facts))).collect();
        for _ in 0..MOST_VISITS {
            let Some((step, context)) = pending.pop() else { return Ok(regions.into_values().collect()) };
            if let (Some(placement), Some(site)) = (Placement::of(step, generated), step.site()) {
                let region = Region { site: site.clone(), placement, instances: Vec::new() };
                regions.entry((&site.at, &site.label)).or_insert(region).instances.push((step, context));
            } else {
                for (body, inner) in context.inside(step).into_iter().rev() {
                    pending.extend(body.iter().rev().map(|step| (step, inner.clone())));
                }
            }
        }
        Err(Error::new(format!("the call tree has more than the limit of {MOST_VISITS} steps"))
            .help("start lower in it with --entry"))
    }
}
