//! Predicts on a hardware description: decides where each region runs, prices it there, and adds the transfers.

use indexmap::IndexMap;

use super::nest::{Direction, Format, Item, LoopId, OpKind, Program, Role, Transfer};
use super::result::{Cost, heaviest};
use super::timeline::Timeline;
use super::{
    CallProfile, KernelTime, LoopTime, Options, Prediction, Processor, RegionTime, ResourceTime, TransferFault, bulk,
    coherence, cpu, gpu, interval,
};
use crate::error::{Assumption, Error, Result};
use crate::flow::{Application, Flow, Placement};
use crate::machine::{Cpu, Hardware};
use crate::units::{Bytes, Seconds};

pub(super) fn predict(
    flow: &Flow,
    application: &Application,
    hardware: &Hardware,
    options: &Options,
) -> Result<Prediction> {
    let generated = application.is_generated();
    let mut program = Program::new(flow, generated)?;
    let host = hardware
        .cpu
        .as_ref()
        .ok_or_else(|| Error::new(format!("`{}` has no CPU to run the program's serial code", hardware.name)))?;
    let offloads = |placement: Placement| {
        hardware.gpu.is_some()
            && (placement == Placement::Device
                || (placement == Placement::Threads && (hardware.offloads_all || !generated)))
    };
    let is_offloaded: Vec<bool> = (0..program.loops.len())
        .map(|id| program.region_of(id).is_some_and(|region| offloads(region.placement)))
        .collect();
    let has_transfers = program
        .loops
        .iter()
        .flat_map(|nest| &nest.items)
        .any(|item| matches!(item, Item::Transfer(transfer) if transfer.direction != Direction::BetweenNodes));
    if generated || !has_transfers {
        add_implied_transfers(&mut program, &is_offloaded);
    }
    options.launch.apply(&mut program, &is_offloaded);
    let threads = options.threads.unwrap_or(host.cores);
    let mut costs = cpu::costs(&program, host, &is_offloaded, threads, options);
    if let Some(device) = hardware.gpu.as_ref().filter(|_| is_offloaded.contains(&true)) {
        let on_device = gpu::costs(&program, device, &is_offloaded, options).into_iter().zip(&is_offloaded);
        costs
            .iter_mut()
            .zip(on_device)
            .filter(|(_, (_, offloaded))| **offloaded)
            .for_each(|(cost, (priced, _))| *cost = priced);
    }

    let link_of = |transfer: &Transfer| {
        if transfer.direction == Direction::BetweenNodes {
            hardware.network
        } else {
            hardware.link.filter(|_| hardware.gpu.is_some())
        }
    };
    let transfer_time = |transfer: &Transfer| {
        link_of(transfer).map_or(Seconds(0.0), |link| link.time(transfer.count, Bytes(transfer.bytes)))
    };
    let transfers_of = |id: LoopId| {
        program.loops[id]
            .items
            .iter()
            .filter_map(|item| if let Item::Transfer(transfer) = item { Some(transfer) } else { None })
    };
    let mut inclusive: Vec<Seconds> =
        costs.iter().enumerate().map(|(id, cost)| cost.seconds + transfers_of(id).map(transfer_time).sum()).collect();
    for id in (1..inclusive.len()).rev() {
        let inner = inclusive[id];
        program.loops[id].parent.into_iter().for_each(|parent| inclusive[parent] += inner);
    }
    let moved = |direction: Direction| {
        (0..costs.len())
            .flat_map(transfers_of)
            .filter(move |transfer| transfer.direction == direction && link_of(transfer).is_some())
    };
    let time_of = |direction: Direction| moved(direction).map(transfer_time).sum::<Seconds>();
    let (transfer_seconds, message_seconds) =
        (time_of(Direction::ToDevice) + time_of(Direction::FromDevice), time_of(Direction::BetweenNodes));

    let regions = regions(&program, &costs, &is_offloaded);
    let any_marked = regions.iter().any(|region| region.kind != Placement::Serial) && generated;
    let uses_device = is_offloaded.contains(&true);
    let on_main = |id: &LoopId| is_offloaded[*id] == uses_device;
    let seconds = Timeline {
        program: &program,
        inclusive: &inclusive,
        is_offloaded: &is_offloaded,
        transfer_time: &transfer_time,
    }
    .length();
    let uses_threads = regions.iter().any(|region| region.kind.is_parallel() && region.runs_on == Processor::Cpu);
    let mut assumptions = assumptions(&program, flow, hardware, host, &is_offloaded);
    if uses_threads && threads > host.cores {
        assumptions
            .push(Assumption::new(format!("{threads} threads share {} cores, at no cost for switching", host.cores)));
    }
    Ok(Prediction {
        threads: uses_threads.then_some(threads),
        seconds,
        interval: interval::around(seconds, &costs, &is_offloaded)
            .filter(|_| program.loops.iter().all(|nest| nest.bulk.is_empty())),
        kernel_seconds: regions
            .iter()
            .filter(|region| !any_marked || region.kind != Placement::Serial)
            .map(|region| region.seconds)
            .sum(),
        transfer_seconds,
        message_seconds,
        bound: heaviest(
            costs
                .iter()
                .map(|cost| (cost.bound.as_str(), cost.seconds))
                .chain([("transfers", transfer_seconds), ("messages", message_seconds)]),
        ),
        to_device_bytes: moved(Direction::ToDevice).fold(0.0, |sum, transfer| sum + transfer.bytes),
        from_device_bytes: moved(Direction::FromDevice).fold(0.0, |sum, transfer| sum + transfer.bytes),
        fill_bytes: fills((0..costs.len()).filter(on_main).map(|id| &costs[id])),
        joules: hardware.power.map(|power| power.0 * seconds.0),
        regions,
        transfer_faults: if generated && has_transfers && !flow.is_condensed {
            transfer_faults(&program, application, hardware)
        } else {
            Vec::new()
        },
        calls: options.by_kernel.then(|| call_profile(&program, &inclusive)),
        assumptions,
        ..Prediction::default()
    })
}

/// A region that no directive gives its data has the arrays that it reads copied in, and those that it writes copied out.
fn add_implied_transfers(program: &mut Program, is_offloaded: &[bool]) {
    for id in (0..program.loops.len()).filter(|id| is_offloaded[*id]) {
        let Some(parent) =
            program.loops[id].parent.filter(|_| program.loops[id].as_region().is_some_and(|region| region.is_unmapped))
        else {
            continue;
        };
        let (inside, count) = (program.subtree(id), program.loops[id].entries);
        let used: indexmap::IndexSet<(usize, bool)> = program
            .accesses
            .iter()
            .filter(|access| inside.contains(&access.home))
            .map(|access| (access.array, access.is_store))
            .collect();
        for (array, is_store) in used {
            let direction = if is_store { Direction::FromDevice } else { Direction::ToDevice };
            let items = &mut program.loops[parent].items;
            let place = items.iter().position(|item| matches!(item, Item::Loop(other) if *other == id)).unwrap_or(0);
            items.insert(
                place + usize::from(is_store),
                Item::Transfer(Transfer {
                    direction,
                    array: None,
                    at: Default::default(),
                    count,
                    bytes: program.arrays[array].bytes * count,
                    queue: None,
                }),
            );
        }
    }
}

/// They are faults of the program, so they are found also where it runs on a CPU, and there cost nothing.
fn transfer_faults(program: &Program, application: &Application, hardware: &Hardware) -> Vec<TransferFault> {
    let is_mapped = |region: &super::nest::Region| region.placement == Placement::Device && !region.is_unmapped;
    let on_device: Vec<bool> =
        (0..program.loops.len()).map(|id| program.region_of(id).is_some_and(is_mapped)).collect();
    let time = |transfer: &Transfer| {
        hardware.link.map_or(Seconds(0.0), |link| link.time(transfer.count, Bytes(transfer.bytes)))
    };
    coherence::faults(program, &on_device, application.flag(crate::aspen::vocabulary::WHOLE_PROGRAM) == Some(1), &time)
}

fn call_profile(program: &Program, inclusive: &[Seconds]) -> CallProfile {
    let depth = |id: LoopId| {
        program.ancestry(id).skip(1).filter(|outer| matches!(program.loops[*outer].role, Role::Call(_))).count()
    };
    let calls = program.loops.iter().enumerate().filter_map(|(id, nest)| match &nest.role {
        Role::Call(kernel) => Some(KernelTime::new(kernel, depth(id), nest.entries, inclusive[id])),
        _ => None,
    });
    CallProfile::new(calls.collect())
}

fn fills<'a>(costs: impl Iterator<Item = &'a Cost>) -> IndexMap<String, f64> {
    let mut levels = IndexMap::new();
    for (level, bytes) in costs.flat_map(|cost| cost.fills.iter().enumerate()) {
        *levels.entry(format!("l{}", level + 1)).or_default() += bytes;
    }
    levels
}

fn regions(program: &Program, costs: &[Cost], is_offloaded: &[bool]) -> Vec<RegionTime> {
    let mut by_site: IndexMap<_, Vec<LoopId>> = IndexMap::new();
    for (id, nest) in program.loops.iter().enumerate().filter(|(_, nest)| nest.as_region().is_some()) {
        by_site.entry((&nest.site.at, &nest.site.label)).or_default().push(id);
    }
    let region = |((at, label), instances): ((&crate::error::Location, &Option<String>), Vec<LoopId>)| {
        let inside = || instances.iter().flat_map(|id| program.subtree(*id));
        let mut resources: IndexMap<&str, ResourceTime> = IndexMap::new();
        for part in inside().flat_map(|id| &costs[id].resources).filter(|part| part.seconds.0 > 0.0) {
            let total = resources.entry(&part.name).or_insert_with(|| ResourceTime::new(&part.name, Seconds(0.0)));
            total.seconds += part.seconds;
            total.bytes = part.bytes.map(|bytes| bytes + total.bytes.unwrap_or(0.0)).or(total.bytes);
        }
        let mut by_line: IndexMap<_, Vec<LoopId>> = IndexMap::new();
        inside()
            .filter(|id| costs[*id].seconds.0 > 0.0)
            .for_each(|id| by_line.entry(&program.loops[id].site.at).or_default().push(id));
        let limit = |ids: &mut dyn Iterator<Item = LoopId>| {
            heaviest(ids.map(|id| (costs[id].bound.as_str(), costs[id].seconds)))
        };
        let line = |(at, ids): (&crate::error::Location, Vec<LoopId>)| LoopTime {
            file: at.file.to_string(),
            line: at.line,
            trips: ids.iter().map(|id| program.loops[*id].trips).fold(0.0, f64::max),
            seconds: ids.iter().map(|id| costs[*id].seconds).sum(),
            bound: limit(&mut ids.iter().copied()),
            notes: ids
                .iter()
                .max_by(|a, b| costs[**a].seconds.0.total_cmp(&costs[**b].seconds.0))
                .map(|id| costs[*id].notes.clone())
                .unwrap_or_default(),
        };
        RegionTime {
            file: at.file.to_string(),
            line: at.line,
            label: label.clone().filter(|label| *label != at.to_string()),
            kind: program.region_of(instances[0]).map_or(Placement::Serial, |region| region.placement),
            runs_on: if is_offloaded[instances[0]] { Processor::Gpu } else { Processor::Cpu },
            runs: instances.iter().map(|id| program.loops[*id].entries).sum(),
            seconds: inside().map(|id| costs[id].seconds).sum(),
            bound: limit(&mut inside()),
            flops: inside().map(|id| program.loops[id].flops()).fold(0.0, |a, b| a + b),
            fill_bytes: fills(inside().map(|id| &costs[id])),
            resources: resources.into_values().collect(),
            loops: by_line.into_iter().map(line).collect(),
        }
    };
    by_site.into_iter().map(region).collect()
}

fn assumptions(
    program: &Program,
    flow: &Flow,
    hardware: &Hardware,
    host: &Cpu,
    is_offloaded: &[bool],
) -> Vec<Assumption> {
    let mut stated: Vec<Assumption> = Vec::new();
    for access in program.accesses.iter().filter(|access| access.is_random) {
        let array = &program.arrays[access.array];
        let size = if array.bytes == 0.0 { ", which is taken to be as large as the largest array" } else { "" };
        let assumption = Assumption::new(format!("indirect accesses fall at random over `{}`{size}", array.name));
        if !stated.iter().any(|other| other.message == assumption.message) {
            stated.push(assumption.at(&program.loops[access.home].site.at));
        }
    }
    for nest in &program.loops {
        let unpriced = nest.ops.iter().filter_map(|op| match &op.kind {
            OpKind::Arithmetic { name, format: Format::Opaque, .. }
                if !host.functions.contains_key(name) && !name.starts_with("omp_") =>
            {
                Some(name)
            }
            _ => None,
        });
        let messages = unpriced.map(|name| {
            Assumption::new(format!("the calls of `{name}` in this loop are taken to cost nothing")).at(&nest.site.at)
        });
        messages.for_each(|assumption| {
            stated.extend((!stated.iter().any(|other| other.message == assumption.message)).then_some(assumption))
        });
    }
    let (uses_device, items) = (is_offloaded.contains(&true), || program.loops.iter().flat_map(|nest| &nest.items));
    let memory = hardware.gpu.as_ref().filter(|_| uses_device).map_or(&host.dram, |gpu| &gpu.dram);
    let on_device: std::collections::HashSet<usize> =
        program.accesses.iter().filter(|access| is_offloaded[access.home]).map(|access| access.array).collect();
    let all_data = Bytes(crate::memory::peak(flow).map_or(0.0, |bytes| bytes.to_f64()));
    let needed = if on_device.is_empty() {
        all_data
    } else {
        all_data.min(Bytes(on_device.iter().map(|array| program.arrays[*array].bytes).sum()))
    };
    let general = [
        memory.capacity.filter(|capacity| needed > *capacity).map(|capacity| format!("the data takes {needed}, more than the machine's {capacity} of memory; it is predicted as if it fitted")),
        flow.is_condensed.then(|| "the call tree is very large, so all calls of a function are taken to follow each other".to_owned()),
        program.loops.iter().any(|nest| !nest.bulk.is_empty()).then(|| bulk::ASSUMPTION.to_owned()),
        (hardware.gpu.is_some() && !uses_device).then(|| "no region is offloaded, so nothing runs on the GPU; mark loops with OpenACC or OpenMP `target`".to_owned()),
        (hardware.network.is_none() && items().any(|item| matches!(item, Item::Transfer(Transfer { direction: Direction::BetweenNodes, .. })))).then(|| {
            "the machine has no network, so messages cost nothing; give it one with --set network.bandwidth=VALUE --set network.latency=VALUE".to_owned()
        }),
    ];
    stated
        .into_iter()
        .chain(
            general
                .into_iter()
                .flatten()
                .chain(hardware.assumptions.iter().cloned())
                .chain(hardware.warnings())
                .map(Assumption::new),
        )
        .collect()
}
