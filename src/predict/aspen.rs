//! Prices a model on an Aspen machine by the machine's own formulas, as the original tools do.

use std::collections::{BTreeMap, HashMap};

use super::result::heaviest;
use super::{CallProfile, KernelTime, Options, Prediction, Processor, RegionTime, ResourceTime};
use crate::aspen::{Member, vocabulary};
use crate::error::{Error, Result};
use crate::flow::{Application, Block, Context, Demand, Evaluator, Flow, Placement, Settings, Step, Symbolic, Tally};
use crate::machine::{AspenMachine, Server};
use crate::sym::{Poly, Tape};
use crate::units::Seconds;

/// How many calls a profile may list.
const LARGEST_CALL_TREE: usize = 1_000_000;

/// What the time of a block is tallied under.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Seconds,
    /// What one resource would take alone.
    Busy(String),
    /// Time in blocks that only transfer.
    Transfer,
    Joules,
    Flops,
}

/// Prices blocks on one socket of a machine.
struct Pricer<'a> {
    evaluator: Evaluator<'a>,
    servers: Vec<Server<'a>>,
    conflicts: Vec<(&'a str, &'a str)>,
    /// The server of each resource and its number of instances.
    found: HashMap<String, (usize, Poly)>,
    prices: HashMap<*const Block, Vec<(Key, Poly)>>,
    /// A generated model's transfers do not happen on a socket that has no link.
    is_generated: bool,
    /// Whether every power formula that was needed had a value.
    has_power: Option<bool>,
}

impl<'a> Pricer<'a> {
    /// `application` must already know the machine's declarations.
    fn new(
        application: &'a Application,
        settings: &Settings,
        machine: &'a AspenMachine,
        socket: Option<&str>,
    ) -> Result<Self> {
        let servers = machine.servers(machine.socket(socket)?)?;
        let conflicts = servers.iter().flat_map(|server| &server.component.members).filter_map(|member| match member {
            Member::Conflict(first, second) => Some((first.as_str(), second.as_str())),
            _ => None,
        });
        let evaluator = Evaluator::new(application, settings, Symbolic::Unset)?;
        Ok(Self {
            evaluator,
            conflicts: conflicts.collect(),
            servers,
            found: HashMap::new(),
            prices: HashMap::new(),
            is_generated: application.is_generated(),
            has_power: None,
        })
    }

    fn instances(&mut self, server: usize) -> Result<Poly> {
        let server = self.servers[server].clone();
        let factors = server
            .multiplicities
            .iter()
            .map(|count| self.evaluator.value(count).map_err(|error| error.at(&server.component.source.0)));
        factors.into_iter().try_fold(Poly::int(1), |product, factor| Ok(product * factor?))
    }

    fn server_of(&mut self, resource: &str) -> Result<(usize, Poly)> {
        if !self.found.contains_key(resource) {
            let served = self
                .servers
                .iter()
                .flat_map(|server| &server.component.members)
                .filter_map(|member| if let Member::Resource(known) = member { Some(&known.name) } else { None });
            let server = self
                .servers
                .iter()
                .position(|server| server.resource(resource).is_some())
                .ok_or_else(|| Error::unknown("resource of this socket", resource, served))?;
            let instances = self.instances(server)?;
            if instances.as_number().is_some_and(|count| !count.is_positive()) {
                return Err(Error::new(format!(
                    "the machine has {instances} of `{}`, which serves {resource}",
                    self.servers[server].component.name
                )));
            }
            self.found.insert(resource.to_owned(), (server, instances));
        }
        Ok(self.found[resource].clone())
    }

    /// The time that one instance of its server takes for one task's demand.
    fn serial_time(&mut self, demand: &Demand, server: usize) -> Result<Poly> {
        let Some(resource) = self.servers[server].resource(&demand.resource) else { return Ok(Poly::ZERO) };
        let at = &self.servers[server].component.source.0;
        let mut time = self
            .evaluator
            .value_with(&[(&resource.formal, &demand.amount)], &resource.seconds)
            .map_err(|error| error.at(at))?;
        for (name, argument) in &demand.traits {
            let Some(modifier) = resource.modifiers.iter().find(|modifier| modifier.name == *name) else { continue };
            let missing = || {
                Error::new(format!("the trait `{name}` needs an argument with a value on this machine"))
                    .help(format!("write `{name}(...)`"))
            };
            let given = modifier
                .formal
                .as_deref()
                .map(|formal| argument.as_ref().map(|argument| (formal, argument)).ok_or_else(missing))
                .transpose()?;
            let bindings: Vec<(&str, &Poly)> =
                [(resource.formal.as_str(), &demand.amount), ("base", &time)].into_iter().chain(given).collect();
            time = self.evaluator.value_with(&bindings, &modifier.seconds).map_err(|error| error.at(at))?;
        }
        Ok(time)
    }

    /// Watts of one instance of a server, from the members that `pick` chooses. Some machines hold formulas that have no value.
    fn power(&mut self, server: usize, pick: fn(&Member) -> Option<&crate::aspen::Expr>) -> Poly {
        let Some(formula) = self.servers[server].component.members.iter().find_map(pick) else { return Poly::ZERO };
        let watts = self.evaluator.value(formula).ok();
        self.has_power = Some(self.has_power.unwrap_or(true) && watts.is_some());
        watts.unwrap_or_default()
    }

    fn price(&mut self, block: &Block) -> Result<Vec<(Key, Poly)>> {
        let mut busy: BTreeMap<&str, Poly> = BTreeMap::new();
        let mut parts = Vec::new();
        let is_lifetime = |demand: &&Demand| {
            [vocabulary::ALLOCATES, "resizes", vocabulary::FREES]
                .iter()
                .any(|event| demand.resource == *event || demand.has(event))
        };
        for demand in block.demands.iter().filter(|demand| !is_lifetime(demand)) {
            if self.is_generated
                && [vocabulary::INTRACOMM, vocabulary::MESSAGES].contains(&demand.resource.as_str())
                && self.server_of(&demand.resource).is_err()
            {
                continue;
            }
            let (server, instances) = self.server_of(&demand.resource)?;
            let serial = self.serial_time(demand, server)?;
            let watts =
                self.power(server, |member| if let Member::DynamicPower(watts) = member { Some(watts) } else { None });
            parts.push((Key::Joules, &(&serial * &block.tasks) * &watts));
            parts.extend((demand.resource == vocabulary::FLOPS).then(|| (Key::Flops, &demand.amount * &block.tasks)));
            let total = busy.entry(&demand.resource).or_default();
            *total = &*total + &(block.tasks.over(&instances).ceil() * serial);
        }
        // Resources that conflicts join within this block do not overlap.
        let mut groups: Vec<(Vec<&str>, Poly)> = Vec::new();
        for (name, time) in &busy {
            let conflicts =
                |other: &&str| self.conflicts.contains(&(name, other)) || self.conflicts.contains(&(other, name));
            let joined = groups
                .extract_if(.., |(names, _)| names.iter().any(conflicts))
                .fold((vec![*name], time.clone()), |a, b| ([a.0, b.0].concat(), a.1 + b.1));
            groups.push(joined);
        }
        let seconds = groups.into_iter().map(|(_, time)| time).reduce(|a, b| a.greatest(&b)).unwrap_or_default();
        parts.extend(busy.keys().all(|name| *name == vocabulary::INTRACOMM).then(|| (Key::Transfer, seconds.clone())));
        parts.extend(
            busy.into_iter().map(|(name, time)| (Key::Busy(name.to_owned()), time)).chain([(Key::Seconds, seconds)]),
        );
        Ok(parts)
    }

    fn tally(&mut self, steps: &[Step], context: &Context) -> Result<Tally<Key>> {
        context.tally(steps, &mut |block| self.priced(block).cloned())
    }

    fn priced(&mut self, block: &Block) -> Result<&Vec<(Key, Poly)>> {
        let key = std::ptr::from_ref(block);
        if !self.prices.contains_key(&key) {
            let price = self.price(block)?;
            self.prices.insert(key, price);
        }
        Ok(&self.prices[&key])
    }

    /// The resolved model, once every size that it needs is known to have a value.
    fn flow(&mut self) -> Result<Flow> {
        let flow = self.evaluator.flow()?;
        super::require_sizes(&flow).map(|()| flow)
    }

    /// Adds an entry for each call in `steps`, depth first.
    fn calls(&mut self, steps: &[Step], context: &Context, depth: usize, tree: &mut Vec<KernelTime>) -> Result<()> {
        for step in steps {
            if let Step::Call(call) = step {
                if tree.len() >= LARGEST_CALL_TREE {
                    return Err(Error::new(format!(
                        "the call tree has more than the limit of {LARGEST_CALL_TREE} calls"
                    ))
                    .help("start lower in it with --entry"));
                }
                let seconds = context.tally(&call.body, &mut |block| {
                    Ok(self.priced(block)?.iter().filter(|(key, _)| *key == Key::Seconds).cloned().collect())
                })?;
                let calls = context.runs()?.as_number().map_or(0.0, |calls| calls.to_f64());
                tree.push(KernelTime::new(&call.kernel, depth, calls, Seconds(value(&seconds, &Key::Seconds))));
            }
            for (body, inner) in context.inside(step) {
                self.calls(body, &inner, depth + usize::from(matches!(step, Step::Call(_))), tree)?;
            }
        }
        Ok(())
    }
}

fn value(tally: &Tally<Key>, key: &Key) -> f64 {
    tally.get(key).map_or(0.0, |total| total.as_number().map_or(f64::NAN, |number| number.to_f64()))
}

fn busy_times(tally: &Tally<Key>) -> Vec<ResourceTime> {
    tally
        .keys()
        .filter_map(|key| {
            if let Key::Busy(name) = key { Some(ResourceTime::new(name, Seconds(value(tally, key)))) } else { None }
        })
        .collect()
}

pub(super) fn predict(
    application: &Application,
    settings: &Settings,
    machine: &AspenMachine,
    options: &Options,
) -> Result<Prediction> {
    let joined = crate::flatten::for_aspen_machine(application, &application.with_own_settings(settings))?
        .with_machine(&machine.declarations)?;
    let mut pricer = Pricer::new(&joined, settings, machine, options.socket.as_deref())?;
    let flow = pricer.flow()?;
    let total = pricer.tally(&flow.steps, &Context::new(&flow.facts))?;
    let limit = |resources: &[ResourceTime]| {
        heaviest(resources.iter().map(|resource| (resource.name.as_str(), resource.seconds)))
    };
    let mut regions = Vec::new();
    for region in flow.regions(application.is_generated())? {
        let (mut sum, mut runs) = (Tally::new(), 0.0);
        for (step, context) in &region.instances {
            crate::flow::add_to(&mut sum, pricer.tally(std::slice::from_ref(step), context)?);
            runs += context.runs()?.as_number().map_or(0.0, |runs| runs.to_f64());
        }
        let (at, resources) = (&region.site.at, busy_times(&sum));
        regions.push(RegionTime {
            file: at.file.to_string(),
            line: at.line,
            label: region.site.label.clone().filter(|label| *label != at.to_string()),
            kind: region.placement,
            runs_on: Processor::Socket,
            runs,
            seconds: Seconds(value(&sum, &Key::Seconds)),
            bound: limit(&resources),
            flops: value(&sum, &Key::Flops),
            fill_bytes: Default::default(),
            resources,
            loops: Vec::new(),
        });
    }
    let (seconds, transfer_seconds) = (Seconds(value(&total, &Key::Seconds)), Seconds(value(&total, &Key::Transfer)));
    let mut tree = Vec::new();
    if options.by_kernel {
        pricer.calls(&flow.steps, &Context::new(&flow.facts), 0, &mut tree)?;
    }
    let mut idle = Poly::ZERO;
    for server in 0..pricer.servers.len() {
        let watts =
            pricer.power(server, |member| if let Member::StaticPower(watts) = member { Some(watts) } else { None });
        idle = if watts.is_zero() { idle } else { idle + watts * pricer.instances(server)? };
    }
    let marked: Vec<&RegionTime> =
        regions.iter().filter(|region| application.is_generated() && region.kind != Placement::Serial).collect();
    let own: Vec<&str> = application.parameter_names().map(vocabulary::source_name).collect();
    Ok(Prediction {
        parameters: pricer
            .evaluator
            .parameters()
            .into_iter()
            .filter(|parameter| own.contains(&parameter.name.as_str()) || settings.contains_key(&parameter.name))
            .collect(),
        seconds,
        kernel_seconds: if marked.is_empty() {
            seconds - transfer_seconds
        } else {
            marked.iter().map(|region| region.seconds).sum()
        },
        transfer_seconds,
        bound: limit(&busy_times(&total)),
        joules: idle
            .as_number()
            .filter(|_| pricer.has_power == Some(true))
            .map(|idle| value(&total, &Key::Joules) + idle.to_f64() * seconds.0),
        calls: options.by_kernel.then(|| CallProfile::new(tree)),
        regions,
        ..Prediction::default()
    })
}

/// The time of a model on an Aspen machine, compiled as a formula of some parameters.
pub struct ClosedForm {
    /// The time, that of each resource, and the number of each server that is used.
    tape: Tape,
    resources: Vec<String>,
}

impl ClosedForm {
    /// `None` where the model has no such form in `names`, whose values in `settings` are ignored.
    pub fn new(
        application: &Application,
        settings: &Settings,
        machine: &AspenMachine,
        options: &Options,
        names: &[&str],
    ) -> Option<Self> {
        let joined = crate::flatten::in_closed_form(application, &application.with_own_settings(settings))
            .ok()?
            .with_machine(&machine.declarations)
            .ok()?;
        let mut pricer = Pricer::new(&joined, settings, machine, options.socket.as_deref()).ok()?;
        let inputs = pricer.evaluator.keep(names).ok()?;
        let flow = pricer.evaluator.flow().ok()?;
        let total = pricer.tally(&flow.steps, &Context::new(&flow.facts)).ok()?;
        let busy =
            total.iter().filter_map(
                |(key, time)| if let Key::Busy(name) = key { Some((name.clone(), time.clone())) } else { None },
            );
        let (resources, times): (Vec<String>, Vec<Poly>) = busy.unzip();
        let counts = pricer.found.into_values().map(|(_, instances)| instances).collect();
        Some(Self {
            tape: Tape::new(&[vec![total.get(&Key::Seconds)?.clone()], times, counts].concat(), &inputs)?,
            resources,
        })
    }

    /// The time and what limits it. `None` for values that only [`super::predict`] can judge.
    pub fn time(&self, values: &[f64]) -> Option<(Seconds, &str)> {
        let results = self.tape.run(values);
        let (times, counts) = results.split_at(1 + self.resources.len());
        let is_sound = values.iter().all(|value| value.fract() == 0.0 && *value > 0.0)
            && times.iter().all(|time| time.is_finite() && *time >= 0.0)
            && counts.iter().all(|count| *count > 0.0);
        let busiest = self.resources.iter().zip(&times[1..]).rev().max_by(|a, b| a.1.total_cmp(b.1))?;
        (is_sound && *busiest.1 > 0.0).then_some((Seconds(times[0]), busiest.0))
    }
}
