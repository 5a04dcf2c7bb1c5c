//! The GPU model. A kernel's warps circulate through the units of a core and the levels of memory; its time is
//! that of a closed queueing network with as many warps as a core holds, wave after wave.

mod launch;
mod traffic;
mod warp;

use self::launch::Kernel;
use self::traffic::Traffic;
use super::ResourceTime;
use super::nest::Program;
use super::result::Cost;
use crate::aspen::vocabulary;
use crate::machine::{Gpu, Pattern};
use crate::units::{Bytes, Cycles, Seconds, rounded};

/// The cost of each offloaded loop. A kernel's cost goes to its outermost loop.
pub(super) fn costs(program: &Program, gpu: &Gpu, is_offloaded: &[bool], cold: bool) -> Vec<Cost> {
    let kernels = launch::kernels(program, gpu, is_offloaded);
    let traffic = Traffic::new(program, gpu, &kernels, is_offloaded, cold);
    let mut costs = vec![Cost::default(); program.loops.len()];
    for kernel in &kernels {
        costs[kernel.root] = cost(program, gpu, kernel, &traffic);
    }
    costs
}

fn cost(program: &Program, gpu: &Gpu, kernel: &Kernel, traffic: &Traffic) -> Cost {
    let work = warp::work(program, gpu, kernel, traffic);
    let memory = traffic.of_kernel(kernel);
    let on_cores = work.units.iter().map(|(name, cycles)| ResourceTime::new(name, *cycles / kernel.cores / gpu.clock));
    let mut resources: Vec<ResourceTime> = on_cores.chain(memory.resources).collect();
    add_bulk(program, gpu, kernel, &mut resources);

    // One warp's demand on each station, as seen by the warps of its own core.
    let warps_per_core = kernel.warps * kernel.launches / kernel.cores;
    let demands: Vec<f64> = resources.iter().map(|resource| resource.seconds.0 / warps_per_core).collect();
    let alone = (work.latency / gpu.clock).0;
    let busiest_core = (kernel.blocks / kernel.cores).ceil() * kernel.warps / kernel.blocks;
    let (full_waves, last_wave) =
        ((busiest_core / kernel.resident_warps).floor(), busiest_core % kernel.resident_warps);
    // Cores that finish early leave the shared stations to the others.
    let relief = (kernel.blocks / kernel.cores) / (kernel.blocks / kernel.cores).ceil();
    let demands: Vec<f64> = demands
        .iter()
        .zip(&resources)
        .map(
            |(demand, resource)| {
                if resource.bytes.is_some() && resource.name != "L1" { demand * relief } else { *demand }
            },
        )
        .collect();
    let running = Seconds(
        full_waves * cycle_time(kernel.resident_warps, alone, &demands) + cycle_time(last_wave, alone, &demands),
    ) * kernel.launches;

    resources.push(ResourceTime::new(
        "latency",
        Seconds(alone * (full_waves + f64::from(last_wave > 0.0)) * kernel.launches),
    ));
    let bound = resources
        .iter()
        .max_by(|a, b| a.seconds.0.total_cmp(&b.seconds.0))
        .map(|resource| resource.name.clone())
        .unwrap_or_default();
    let occupancy = kernel.resident_warps.min(busiest_core) * f64::from(gpu.warp) / f64::from(gpu.threads);
    let shape = format!(
        "{} blocks of {} threads, {}% occupancy",
        rounded(kernel.blocks),
        kernel.block,
        rounded((occupancy * 100.0).round())
    );
    let mut cost = Cost {
        seconds: running,
        bound,
        resources,
        fills: memory.fills,
        notes: [shape].into_iter().chain(memory.notes).collect(),
    };
    let starts = gpu.launch + (gpu.launch_cycles + gpu.block_launch * kernel.blocks) / gpu.clock;
    cost.add(ResourceTime::new("launch", starts * if kernel.is_launched { kernel.launches } else { 0.0 }));
    cost
}

/// How long `warps` warps take together, each needing `alone` by itself and `demands` of the stations.
///
/// Mean value analysis (Reiser and Lavenberg, JACM 1980). Service times are fixed, so a warp that finds
/// another in service waits half of its time; a station can still never be busier than always.
fn cycle_time(warps: f64, alone: f64, demands: &[f64]) -> f64 {
    let mut queues = vec![0.0; demands.len()];
    let (mut time, mut throughput) = (0.0_f64, 0.0);
    let largest = demands.iter().copied().fold(0.0, f64::max);
    for population in (1..=warps.ceil() as usize).map(|population| population as f64) {
        let waits: Vec<f64> = demands
            .iter()
            .zip(&queues)
            .map(|(demand, queue): (&f64, &f64)| demand * (queue - throughput * demand / 2.0).max(0.0))
            .collect();
        time = (alone.max(largest) + waits.iter().sum::<f64>()).max(population * largest).max(f64::MIN_POSITIVE);
        throughput = population / time;
        queues = waits.iter().zip(demands).map(|(wait, demand)| throughput * (wait + demand)).collect();
    }
    time
}

/// Prices the uses that have no addresses by peak rates, on as many threads as they have tasks.
fn add_bulk(program: &Program, gpu: &Gpu, kernel: &Kernel, resources: &mut Vec<ResourceTime>) {
    let (mut floating, mut bytes) = (Cycles(0.0), Bytes(0.0));
    for bulk in kernel.loops.iter().flat_map(|id| &program.loops[*id].bulk) {
        let unit = if bulk.has(vocabulary::DOUBLE) { &gpu.double } else { &gpu.single };
        let lanes = if bulk.has(vocabulary::SIMD) { 1.0 } else { kernel.threads.min(gpu.warp.into()) };
        floating +=
            Cycles(if bulk.is_flops { bulk.instructions(gpu.warp.into(), true) / lanes / unit.rate } else { 0.0 });
        bytes += Bytes(if bulk.is_flops { 0.0 } else { bulk.traffic(gpu.request().0) });
    }
    let slowest = gpu
        .ceilings()
        .into_iter()
        .map(|ceiling| ceiling.bandwidth)
        .fold(gpu.dram.sustained(Pattern::stream(gpu.request())).bandwidth, |a, b| a.min(b));
    resources.extend([
        ResourceTime::new(warp::FLOATING, floating / kernel.cores / gpu.clock),
        ResourceTime::moving("DRAM", bytes.0, bytes / slowest),
    ]);
}
