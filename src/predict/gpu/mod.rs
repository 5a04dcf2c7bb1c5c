//! The GPU model. A kernel's warps circulate through the units of a core and the levels of memory; its time is
//! that of a closed queueing network with as many warps as a core holds, wave after wave.

mod coalescing;
mod launch;
mod queueing;
mod sharing;
mod traffic;
mod warp;

pub use self::launch::{DEFAULT_BLOCK, Depth, Launch, Order};

use self::launch::Kernel;
use self::queueing::Network;
use self::traffic::Traffic;
use super::nest::Program;
use super::result::Cost;
use super::{Options, ResourceTime};
use crate::aspen::vocabulary;
use crate::machine::{Gpu, Pattern};
use crate::units::{Bytes, Cycles, Seconds, rounded};

/// Warps that start together stay in step for about this many visits to memory, and meanwhile do not hide each other.
const VISITS_IN_STEP: f64 = 2.0;

/// With these, clang leaves out the loop by which too few threads go round again.
const OVERSUBSCRIPTION_FLAGS: [&str; 2] =
    ["-fopenmp-assume-teams-oversubscription", "-fopenmp-assume-threads-oversubscription"];
const BROKEN_PROMISE: &str =
    "it asks for fewer teams than the oversubscription flag promises, so trips would be left out";

/// The cost of each offloaded loop. A kernel's cost goes to its outermost loop.
pub(super) fn costs(program: &Program, gpu: &Gpu, is_offloaded: &[bool], options: &Options) -> Vec<Cost> {
    let is_promise = |flag: &String| OVERSUBSCRIPTION_FLAGS.contains(&flag.as_str());
    let covers_loops = options.launch.covers_loops || options.flags.as_slice().iter().any(is_promise);
    let kernels = Launch { covers_loops, ..options.launch }.kernels(program, gpu, is_offloaded);
    let traffic = Traffic::new(program, gpu, &kernels, is_offloaded, options.cold);
    let mut costs = vec![Cost::default(); program.loops.len()];
    for kernel in &kernels {
        costs[kernel.root] = cost(program, gpu, kernel, &traffic);
    }
    costs
}

fn cost(program: &Program, gpu: &Gpu, kernel: &Kernel, traffic: &Traffic) -> Cost {
    let (work, memory) = (warp::work(program, gpu, kernel, traffic), traffic.of_kernel(kernel));
    let [bulk_work, bulk_traffic] = bulk(program, gpu, kernel);
    let units = work.units.iter().map(|(name, cycles)| ResourceTime::new(name, *cycles / kernel.cores / gpu.clock));
    let in_core: Vec<ResourceTime> = units.chain([memory.load_unit, bulk_work]).collect();
    let beyond: Vec<ResourceTime> = memory.resources.into_iter().chain([bulk_traffic]).collect();

    // Cores that finish early leave the shared stations to the others.
    let on_busiest = (kernel.passes / kernel.cores).ceil();
    let relief = kernel.passes / kernel.cores / on_busiest;
    let network = |alone: Cycles, stations: &[ResourceTime], share: f64| Network {
        alone: alone / gpu.clock,
        demands: stations.iter().map(|station| station.seconds * (share * kernel.cores / kernel.all_warps())).collect(),
    };
    let (core, memory_system) = (network(work.in_core, &in_core, 1.0), network(work.waiting, &beyond, relief));
    let waves = (on_busiest / kernel.resident_blocks).ceil();
    let over_waves = |time: &dyn Fn(f64) -> Seconds| {
        let last = on_busiest - (waves - 1.0) * kernel.resident_blocks;
        time(kernel.resident_blocks * kernel.warps_per_block) * (waves - 1.0) + time(last * kernel.warps_per_block)
    };
    let both = core.and(&memory_system);
    let drifting = over_waves(&|warps| both.cycle_time(warps));
    let in_step = over_waves(&|warps| core.cycle_time(warps) + memory_system.burst_time(warps));
    let running =
        drifting + (in_step - drifting).max(Seconds(0.0)) * (VISITS_IN_STEP / (waves * work.visits.max(1.0))).min(1.0);

    let latency = ResourceTime::new("latency", both.alone * (waves * kernel.launches));
    let resources: Vec<ResourceTime> = in_core.into_iter().chain(beyond).chain([latency]).collect();
    let bound =
        resources.iter().max_by(|a, b| a.seconds.0.total_cmp(&b.seconds.0)).map(|resource| resource.name.clone());
    let occupancy = kernel.resident_blocks * kernel.warps_per_block * f64::from(gpu.warp) / f64::from(gpu.threads);
    let shape =
        format!("{} blocks of {} threads, {:.0}% occupancy", rounded(kernel.blocks), kernel.block, occupancy * 100.0);
    let mut cost = Cost {
        seconds: running * kernel.launches,
        bound: bound.unwrap_or_default(),
        resources,
        fills: memory.fills,
        notes: [shape]
            .into_iter()
            .chain(kernel.breaks_promise.then(|| BROKEN_PROMISE.to_owned()))
            .chain(memory.notes)
            .collect(),
    };
    let starts = gpu.launch + (gpu.launch_cycles + gpu.block_launch * kernel.blocks) / gpu.clock;
    cost.add(ResourceTime::new("launch", starts * if kernel.is_launched { kernel.launches } else { 0.0 }));
    cost
}

/// Prices the uses that have no addresses by peak rates, on as many threads as they have tasks.
fn bulk(program: &Program, gpu: &Gpu, kernel: &Kernel) -> [ResourceTime; 2] {
    let (mut floating, mut bytes) = (Cycles(0.0), Bytes(0.0));
    for bulk in kernel.loops.iter().flat_map(|id| &program.loops[*id].bulk) {
        let unit = if bulk.has(vocabulary::DOUBLE) { &gpu.double } else { &gpu.single };
        let lanes = if bulk.has(vocabulary::SIMD) {
            1.0
        } else {
            kernel.wave().min(bulk.tasks.max(launch::width(program, kernel.root))).min(gpu.warp.into())
        };
        floating +=
            Cycles(if bulk.is_flops { bulk.instructions(gpu.warp.into(), true) / lanes / unit.rate } else { 0.0 });
        bytes += Bytes(if bulk.is_flops { 0.0 } else { bulk.traffic(gpu.request().0) });
    }
    let slowest = gpu
        .ceilings()
        .into_iter()
        .map(|ceiling| ceiling.bandwidth)
        .fold(gpu.dram.sustained(Pattern::stream(gpu.request())).bandwidth, |a, b| a.min(b));
    [
        ResourceTime::new(warp::FLOATING, floating / kernel.cores / gpu.clock),
        ResourceTime::moving("DRAM", bytes.0, bytes / slowest),
    ]
}
