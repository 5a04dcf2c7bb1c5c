//! Applies OpenACC and OpenMP clauses to a directive. A clause with no bearing on the model is passed over.

use super::syntax::{self, Clause};
use super::{Scope, mapping};
use crate::error::{Error, Result};
use crate::ir::{
    Api, Construct, DataAction, Directive, Expr, Independence, Mapping, Privacy, Reduction, Sharing, VarId,
};

/// The queue of `async` and `nowait` without a number, as OpenACC's `acc_async_noval`.
const DEFAULT_QUEUE: i64 = -1;

/// The clauses that hold on a GPU. In OpenACC, those after a `device_type` are for that type alone, and replace
/// the general ones. In OpenMP, `device_type(host)` keeps a declaration off the device.
pub(super) fn for_device<'c, 'a>(api: Api, clauses: &'c [Clause<'a>]) -> Vec<&'c Clause<'a>> {
    let is_selector = |clause: &Clause| matches!(clause.name.as_str(), "device_type" | "dtype");
    let names = |group: &[Clause], kind: &str| {
        is_selector(&group[0])
            && group[0].argument.is_some_and(|kinds| {
                kinds.to_lowercase().split(',').any(|named| named.trim().trim_start_matches("acc_device_") == kind)
            })
    };
    let groups: Vec<&[Clause]> = clauses.chunk_by(|_, next| !is_selector(next)).collect();
    if api == Api::OpenMp {
        return clauses.iter().filter(|_| !groups.iter().any(|group| names(group, "host"))).collect();
    }
    let chosen = ["nvidia", "radeon", "default", "*"]
        .into_iter()
        .find_map(|kind| groups.iter().find(|group| names(group, kind)));
    let own = chosen.copied().unwrap_or_default();
    let general = clauses.iter().take_while(|clause| !is_selector(clause));
    general.filter(|clause| own.iter().all(|other| other.name != clause.name)).chain(own).collect()
}

pub(super) fn apply(directive: &mut Directive, clause: &Clause, scope: &mut dyn Scope) -> Result<()> {
    let at = directive.at.clone();
    let name = clause.name.as_str();
    let (modifiers, list) = syntax::modified(clause.argument.unwrap_or_default())?;
    let values = |scope: &mut dyn Scope| -> Result<Vec<Expr>> {
        syntax::items(list)?
            .into_iter()
            .filter(|item| *item != "*")
            .map(|item| scope.expression(item, false, &at))
            .collect()
    };
    if let Some(movement) = Movement::of(directive, name, &modifiers) {
        if modifiers.iter().any(|word| word == "delete") {
            directive.construct = Construct::Data(DataAction::Exit(true));
        }
        for item in syntax::items(list)? {
            let Movement { to_device, from_device, is_present } = movement;
            let always = modifiers.iter().any(|word| word == "always");
            directive.mappings.extend(mapping(item, &at, scope)?.map(|named| Mapping {
                to_device,
                from_device,
                always,
                is_present,
                ..named
            }));
        }
        return Ok(());
    }
    match name {
        "private" | "firstprivate" | "lastprivate" => {
            let privacy = [Privacy::Plain, Privacy::First, Privacy::Last]
                [usize::from(name == "firstprivate") + 2 * usize::from(name == "lastprivate")];
            directive.private.extend(variables(list, scope)?.into_iter().map(|(variable, _)| (variable, privacy)));
        }
        "reduction" => {
            let operator = modifiers
                .last()
                .ok_or_else(|| Error::new("this reduction has no operator").help("write `reduction(+:sum)`"))?;
            let reduction = |(variable, text): (VarId, &str)| Reduction {
                operator: operator.clone(),
                variable,
                text: text.to_owned(),
            };
            directive.reductions.extend(variables(list, scope)?.into_iter().map(reduction));
        }
        "num_gangs" | "num_teams" | "gang" | "num_threads"
            if clause.argument.is_some() && !modifiers.iter().any(|word| word == "static" || word == "dim") =>
        {
            let product = values(scope)?.into_iter().reduce(|a, b| a.binary(crate::ir::BinaryOp::Multiply, b));
            if name == "num_threads" && directive.construct == Construct::Compute(crate::ir::Compute::Device) {
                directive.gang_size = product.into_iter().collect();
            } else {
                directive.gangs = directive
                    .gangs
                    .take()
                    .into_iter()
                    .chain(product)
                    .reduce(|a, b| a.binary(crate::ir::BinaryOp::Multiply, b));
            }
        }
        "num_workers" | "vector_length" | "thread_limit" | "worker" | "vector" if clause.argument.is_some() => {
            directive.gang_size.extend(values(scope)?)
        }
        // Trips that wait for their neighbours are taken to run one after another.
        "ordered" if clause.argument.is_some() => {
            directive.sharing.iter_mut().for_each(|sharing| sharing.threads = false)
        }
        "if" => directive.condition = values(scope)?.pop(),
        "async" => directive.queue = values(scope)?.pop().or(Some(Expr::integer(DEFAULT_QUEUE, &at))),
        "nowait" if matches!(directive.construct, Construct::Compute(_) | Construct::Data(_)) => {
            directive.queue = Some(Expr::integer(DEFAULT_QUEUE, &at))
        }
        "wait" => directive.waits = Some(values(scope)?),
        "finalize" => directive.construct = Construct::Data(DataAction::Exit(true)),
        "depend"
            if modifiers
                .last()
                .is_some_and(|kind| ["in", "out", "inout", "mutexinoutset"].contains(&kind.as_str()))
                && modifiers.len() == 1 =>
        {
            for item in syntax::items(list)?.into_iter().filter(|item| *item != "omp_all_memory") {
                let first_element = |named: Mapping| {
                    let firsts = named.section.into_iter().map(|(first, _)| first.unwrap_or(Expr::integer(0, &at)));
                    firsts.fold(
                        named.data,
                        |place, first| if place.ty.target().is_some() { place.element(first) } else { place },
                    )
                };
                directive
                    .depends
                    .extend(mapping(item, &at, scope)?.map(|named| (first_element(named), modifiers[0] != "in")));
            }
        }
        _ => {}
    }
    match &mut directive.sharing {
        Some(sharing) => share(sharing, name, list, &mut |text| scope.expression(text, false, &at)),
        None => Ok(()),
    }
}

fn share(sharing: &mut Sharing, name: &str, list: &str, value: &mut dyn FnMut(&str) -> Result<Expr>) -> Result<()> {
    match name {
        "seq" => sharing.independence = Independence::Denied,
        "auto" => sharing.independence = Independence::Automatic,
        "independent" => sharing.independence = Independence::Asserted,
        "gang" | "worker" | "vector" if sharing.independence == Independence::OfRegion => {
            sharing.independence = Independence::Asserted
        }
        "collapse" => {
            let mut literal = value(list)?;
            // A depth given by a macro is its value in the source.
            if let crate::ir::ExprKind::Size(_) = literal.kind {
                literal =
                    value(list.split_once('+').map_or(list, |(_, value)| value.strip_suffix(')').unwrap_or(value)))?;
            }
            let depth =
                literal.constant(&|_| None).and_then(|depth| usize::try_from(depth).ok()).filter(|depth| *depth > 0);
            sharing.collapse = depth.unwrap_or(1);
        }
        "tile" => {
            let sizes = syntax::items(list)?;
            sharing.collapse = sizes.len().max(1);
            sharing.tile = sizes.into_iter().filter(|size| *size != "*").map(value).collect::<Result<_>>()?;
        }
        "schedule" | "dist_schedule" => {
            let items = syntax::items(list)?;
            sharing.on_demand = items
                .first()
                .is_some_and(|kind| kind.eq_ignore_ascii_case("dynamic") || kind.eq_ignore_ascii_case("guided"));
            sharing.chunk = items.get(1).map(|chunk| value(chunk)).transpose()?;
        }
        "grainsize" => (sharing.on_demand, sharing.chunk) = (true, Some(value(list)?)),
        _ => {}
    }
    Ok(())
}

/// The variables in a list, each with its item as written.
fn variables<'a>(list: &'a str, scope: &dyn Scope) -> Result<Vec<(VarId, &'a str)>> {
    let found = syntax::items(list)?
        .into_iter()
        .map(|item| Ok(scope.variable(syntax::section(item)?.0).map(|variable| (variable, item))));
    found.filter_map(Result::transpose).collect()
}

#[derive(Clone, Copy)]
struct Movement {
    to_device: bool,
    from_device: bool,
    is_present: bool,
}

impl Movement {
    /// What the clause `name` does to its list, if it is a data clause.
    fn of(directive: &Directive, name: &str, modifiers: &[String]) -> Option<Self> {
        let is_update = directive.construct == Construct::Data(DataAction::Update);
        let is_declaration = directive.construct == Construct::Data(DataAction::Around);
        let has = |word: &str| modifiers.iter().any(|other| other == word);
        let plain = name
            .strip_prefix("present_or_")
            .or(name.strip_prefix('p').filter(|rest| rest.starts_with("copy") || *rest == "create"))
            .unwrap_or(name);
        let (to_device, from_device, is_present) = match (directive.api, plain) {
            (Api::OpenAcc, "copy") => (true, true, false),
            (Api::OpenAcc, "copyin") => (true, false, false),
            (Api::OpenAcc, "copyout") => (false, true, false),
            (Api::OpenAcc, "create" | "delete" | "device_resident" | "cache") => (false, false, false),
            (Api::OpenAcc, "present" | "deviceptr" | "no_create")
            | (Api::OpenMp, "is_device_ptr" | "has_device_addr") => (false, false, true),
            (Api::OpenAcc, "device") | (Api::OpenMp, "to") if is_update => (true, false, false),
            (Api::OpenAcc, "host" | "self") | (Api::OpenMp, "from") if is_update => (false, true, false),
            (Api::OpenMp, "to" | "enter" | "target") if is_declaration => (false, false, true),
            (Api::OpenMp, "map") if has("alloc") || has("release") || has("delete") || has("storage") => {
                (false, false, false)
            }
            (Api::OpenMp, "map") => (!has("from"), !has("to"), false),
            _ => return None,
        };
        Some(Self { to_device, from_device, is_present })
    }
}
