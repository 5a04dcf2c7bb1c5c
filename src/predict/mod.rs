//! Prediction: how long a model takes on a machine, and what limits each part.
//!
//! Invariant: it sees only the Aspen model and the machine, and its cost does not grow with the problem size.

mod aspen;
mod bulk;
mod calls;
mod coherence;
mod cpu;
mod gpu;
mod interval;
mod nest;
mod node;
mod result;
mod reuse;
mod timeline;

pub use aspen::ClosedForm;
pub use calls::{CallProfile, KernelTime};
pub use coherence::TransferFault;
pub use gpu::{DEFAULT_BLOCK, Depth, Launch, Order};
pub use result::{Interval, LoopTime, Prediction, Processor, RegionTime, ResourceTime};

use std::collections::BTreeSet;

use crate::aspen::vocabulary;
use crate::count::OpenQuantities;
use crate::error::{Assumption, Error, Result};
use crate::flow::{Application, Evaluator, Flow, OpenKind, Settings, Step, Symbolic, for_each_step};
use crate::machine::Machine;
use crate::sym::{Poly, Symbol};
use crate::toolchain::Flags;
use crate::units::Seconds;

/// How the program is built and run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Threads of a CPU; all its cores if not given.
    pub threads: Option<u32>,
    /// How the code is compiled.
    pub flags: Flags,
    /// Caches start empty, also for an entry that is not a whole program.
    pub cold: bool,
    /// Which socket of an Aspen machine runs the model.
    pub socket: Option<String>,
    /// How loops are launched on a GPU.
    pub launch: Launch,
    /// Also gives the time of each kernel of the model.
    pub by_kernel: bool,
}

/// Predicts `application`, with the given parameter values, on `machine`.
pub fn predict(
    application: &Application,
    settings: &Settings,
    machine: &Machine,
    options: &Options,
) -> Result<Prediction> {
    let mut prediction = match machine {
        Machine::Aspen(machine) => aspen::predict(application, settings, machine, options)?,
        Machine::Hardware(hardware) => {
            if let Some(socket) = &options.socket {
                return Err(Error::new(format!("`{}` has no socket named `{socket}`", hardware.name))
                    .help("--socket is for machines written in Aspen"));
            }
            let mut evaluator = Evaluator::new(application, settings, Symbolic::Unset)?;
            let flow = evaluator.flow_in_stages()?;
            require_sizes(&flow)?;
            let cold =
                options.cold || application.flag(vocabulary::WHOLE_PROGRAM) == Some(1) || !application.is_generated();
            let prediction = node::predict(&flow, application, hardware, &Options { cold, ..options.clone() })?;
            Prediction { parameters: evaluator.parameters(), ..prediction }
        }
    };
    // As in the original tools, a probability above 1 in a hand-written model makes its other arm count against it.
    let may_offset = matches!(machine, Machine::Aspen(_)) && !application.is_generated();
    let parts = prediction
        .regions
        .iter()
        .filter(|_| !may_offset)
        .flat_map(|region| region.resources.iter().map(|resource| resource.seconds).chain([region.seconds]));
    if let Some(time) =
        [prediction.seconds].into_iter().chain(parts).find(|time| !(time.0.is_finite() && time.0 >= 0.0))
    {
        return Err(Error::new(format!("the model gives a time of {} s", time.0))
            .help("check that the sizes and the machine's figures are in range, and that no amount is negative"));
    }
    (prediction.model, prediction.machine) = (application.model().name.clone(), machine.name().to_owned());
    if matches!(machine, Machine::Aspen(_)) && options.threads.is_some() {
        let text = "--threads has no effect on an Aspen machine; set its own param for the cores with -p";
        prediction.assumptions.push(Assumption::new(text.to_owned()));
    }
    let own = application.with_own_settings(settings);
    let has_open = application.notes().iter().any(|note| note.open.is_some());
    let reached = if has_open {
        sizes_needed(&Evaluator::new(application, &own, Symbolic::Open)?.flow()?)
    } else {
        BTreeSet::new()
    };
    // A time per trip of an unknown loop is nothing that a measurement could confirm.
    let is_open = |name: &String| reached.contains(name) && !own.contains_key(name);
    let mut open = application.notes().into_iter().filter_map(|note| note.open);
    prediction.interval = prediction.interval.filter(|_| !open.any(|(name, _)| is_open(&name)));
    prediction
        .assumptions
        .splice(0..0, OpenQuantities::new(application, &own)?.assumptions(&|name| reached.contains(name)));
    Ok(prediction)
}

/// The time with every branch that depends on data never and always taken, if there is one and it matters.
pub fn range(
    application: &Application,
    settings: &Settings,
    machine: &Machine,
    options: &Options,
) -> Result<Option<(Seconds, Seconds)>> {
    let open = application
        .notes()
        .into_iter()
        .filter_map(|note| note.open)
        .filter(|(name, kind)| *kind == OpenKind::Odds && !settings.contains_key(name));
    let branches: Vec<String> = open.map(|(name, _)| name).collect();
    if branches.is_empty() {
        return Ok(None);
    }
    let time = |odds: Option<i64>| {
        let decided = branches.iter().filter_map(|name| Some((name.clone(), odds?.into())));
        predict(application, &settings.clone().into_iter().chain(decided).collect(), machine, options)
            .map(|prediction| prediction.seconds)
    };
    // Even odds can cost more than either certainty, as the branch is then hard to foresee.
    let (never, always, even) = (time(Some(0))?, time(Some(1))?, time(None)?);
    Ok(Some((never.min(always).min(even), never.max(always).max(even))).filter(|(least, most)| *most > *least * 1.005))
}

/// The parameters that are still symbols in the work of `flow`.
fn sizes_needed(flow: &Flow) -> BTreeSet<String> {
    let mut missing = BTreeSet::new();
    let mut note = |symbol: &Symbol| {
        missing.extend((!symbol.contains('#')).then(|| vocabulary::source_name(symbol).to_owned()));
        false
    };
    for_each_step(&flow.steps, &mut |step| {
        let polys: Vec<&Poly> = match step {
            Step::Block(block) => block
                .demands
                .iter()
                .flat_map(|demand| [&demand.amount].into_iter().chain(demand.arguments(vocabulary::AT)))
                .chain([&block.tasks])
                .collect(),
            Step::Loop(nest) => vec![&nest.trips],
            Step::Chance(arms) => arms.iter().map(|(odds, _)| odds).collect(),
            Step::Guard(cond, ..) => {
                cond.any_symbol(&mut note);
                Vec::new()
            }
            _ => Vec::new(),
        };
        for poly in polys {
            poly.any_symbol(&mut note);
        }
    });
    missing
}

/// Fails, naming the `-p` options that are needed, if the work depends on a size without a value.
fn require_sizes(flow: &Flow) -> Result<()> {
    let names: Vec<String> = sizes_needed(flow).into_iter().collect();
    let options: Vec<String> = names.iter().map(|name| format!("-p {name}=VALUE")).collect();
    match names.len() {
        0 => Ok(()),
        1 => {
            Err(Error::new(format!("the size `{}` has no value", names[0]))
                .help(format!("give it with {}", options[0])))
        }
        _ => Err(Error::new(format!("the sizes `{}` have no value", names.join("`, `")))
            .help(format!("give them with {}", options.join(" ")))),
    }
}
