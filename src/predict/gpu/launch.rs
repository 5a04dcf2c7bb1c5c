//! Maps the loops of offloaded regions to kernels, blocks and warps.
//!
//! Each outermost parallel loop is a kernel, with a thread for each trip of the parallel loops in it, the
//! innermost fastest. Code outside parallel loops runs on one thread.

use crate::machine::Gpu;
use crate::predict::nest::{LoopId, Program};

/// Threads in a block unless a directive says otherwise.
const DEFAULT_BLOCK: f64 = 256.0;
/// A thread needs about this many registers for indices and temporaries, and two for each array's address.
const BASE_REGISTERS: f64 = 12.0;

pub(super) struct Kernel {
    pub root: LoopId,
    /// The loops whose statements it runs.
    pub loops: Vec<LoopId>,
    pub launches: f64,
    /// False for serial code that is part of another kernel's launch.
    pub is_launched: bool,
    /// Of one launch.
    pub threads: f64,
    pub block: f64,
    pub blocks: f64,
    pub warps: f64,
    /// The cores that have work.
    pub cores: f64,
    pub resident_blocks: f64,
    pub resident_warps: f64,
}

/// The parallel loops around `id` and itself, innermost first.
pub(super) fn thread_loops(program: &Program, id: LoopId) -> Vec<LoopId> {
    program
        .ancestry(id)
        .filter(|outer| program.loops[*outer].is_parallel && program.loops[*outer].region.is_some())
        .collect()
}

/// How many threads could run the statements of `id` at once.
pub(super) fn width(program: &Program, id: LoopId) -> f64 {
    let tasks = program.loops[id].bulk.iter().map(|bulk| bulk.tasks).fold(1.0, f64::max);
    thread_loops(program, id).into_iter().map(|outer| program.loops[outer].mean_trips()).product::<f64>() * tasks
}

pub(super) fn kernels(program: &Program, gpu: &Gpu, is_offloaded: &[bool]) -> Vec<Kernel> {
    let mut members: indexmap::IndexMap<LoopId, Vec<LoopId>> = indexmap::IndexMap::new();
    for id in (0..program.loops.len()).filter(|id| is_offloaded[*id] && program.loops[*id].trips > 0.0) {
        members
            .entry(thread_loops(program, id).last().copied().or(program.loops[id].region).unwrap_or(id))
            .or_default()
            .push(id);
    }
    members.into_iter().map(|(root, loops)| kernel(program, gpu, root, loops)).collect()
}

fn kernel(program: &Program, gpu: &Gpu, root: LoopId, loops: Vec<LoopId>) -> Kernel {
    let (region, warp) = (program.region_of(root), f64::from(gpu.warp));
    let wanted = loops.iter().map(|id| width(program, *id)).fold(1.0, f64::max);
    let block = region
        .and_then(|region| region.gang_size)
        .unwrap_or(DEFAULT_BLOCK)
        .min(gpu.threads.into())
        .min((wanted / warp).ceil() * warp);
    let blocks = (wanted / block).ceil().min(region.and_then(|region| region.gangs).unwrap_or(f64::INFINITY));
    let threads = wanted.min(blocks * block);
    let arrays: std::collections::HashSet<usize> =
        loops.iter().flat_map(|id| program.loops[*id].accesses()).map(|id| program.accesses[id].array).collect();
    let (registers, padded) =
        (((BASE_REGISTERS + 2.0 * arrays.len() as f64) / 4.0).ceil() * 4.0, (block / warp).ceil() * warp);
    let limits = [gpu.blocks.into(), f64::from(gpu.threads) / padded, f64::from(gpu.registers) / (padded * registers)];
    let resident_blocks = limits.into_iter().fold(f64::INFINITY, f64::min).floor().max(1.0);
    let holds_kernels = program.subtree(root).any(|id| program.loops[id].is_parallel);
    Kernel {
        root,
        launches: program.loops[root].entries,
        is_launched: program.loops[root].is_parallel || !holds_kernels,
        threads,
        block,
        blocks,
        warps: blocks * padded / warp,
        cores: blocks.min(gpu.cores.into()),
        resident_blocks,
        resident_warps: resident_blocks * padded / warp,
        loops,
    }
}
