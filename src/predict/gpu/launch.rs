//! Maps the loops of offloaded regions to kernels, blocks and warps.
//!
//! Each outermost parallel loop is a kernel, with a thread for each trip of the parallel loops in it, the
//! innermost fastest. Code outside parallel loops runs on one thread.

use crate::machine::Gpu;
use crate::predict::nest::{Item, LoopId, Program};

/// Threads in a block unless a directive says otherwise.
pub const DEFAULT_BLOCK: u32 = 256;
/// A thread needs about this many registers for indices and temporaries, and two for each array's address.
const BASE_REGISTERS: f64 = 8.0;
/// Those that a loop inside it adds, for its counter and the values of unrolled trips.
const LOOP_REGISTERS: f64 = 16.0;

/// How loops are launched, beyond what their directives say.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Launch {
    /// Threads in a block where no clause gives them.
    pub default_block: Option<u32>,
    /// Threads in a block, whatever a clause says.
    pub block: Option<u32>,
    /// The number of blocks, whatever a clause says, where there are trips for so many.
    pub blocks: Option<u32>,
    /// The most threads in a block.
    pub largest_block: Option<u32>,
    /// The most blocks.
    pub most_blocks: Option<u32>,
    /// How many queues the device has; others share them.
    pub queues: Option<u32>,
    /// Which of a kernel's parallel loops get threads.
    pub depth: Depth,
    /// Which of them numbers neighbouring threads.
    pub order: Order,
    /// Whether what all threads of a block read is kept in its fast memory, as under a `cache` directive.
    pub stages_shared_reads: bool,
    /// There is a thread for each trip, whatever limits the blocks, as clang's oversubscription flags promise.
    pub covers_loops: bool,
}

/// Which of a kernel's parallel loops get threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    /// All of them.
    #[default]
    All,
    /// The outermost, and those that a clause collapses with it.
    Collapsed,
    /// Only the outermost.
    Outermost,
}

/// Which of a kernel's parallel loops numbers neighbouring threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The innermost.
    #[default]
    AsWritten,
    /// The outermost.
    Swapped,
    /// Whichever of the two more accesses run along.
    Coalescing,
}

pub(super) struct Kernel {
    pub root: LoopId,
    /// The loops whose statements it runs.
    pub loops: Vec<LoopId>,
    pub launches: f64,
    /// False for serial code that is part of another kernel's launch.
    pub is_launched: bool,
    pub block: f64,
    /// Of one launch.
    pub blocks: f64,
    /// Fewer are asked for than cover the loop, though the flags promise enough.
    pub breaks_promise: bool,
    /// How many blocks' worth of trips there are. Where that is more, each block goes round again.
    pub passes: f64,
    pub warps_per_block: f64,
    /// The cores that have work.
    pub cores: f64,
    /// The blocks that such a core holds at once.
    pub resident_blocks: f64,
}

impl Kernel {
    /// The warps of all passes of all launches.
    pub fn all_warps(&self) -> f64 {
        self.passes * self.warps_per_block * self.launches
    }

    /// The threads that run at once.
    pub fn wave(&self) -> f64 {
        self.blocks.min(self.cores * self.resident_blocks) * self.block
    }
}

fn parallel_loops(program: &Program, id: LoopId) -> impl Iterator<Item = LoopId> {
    program.ancestry(id).filter(|outer| program.loops[*outer].is_parallel && program.loops[*outer].region.is_some())
}

/// The parallel loops around `id` and itself, from the one that numbers neighbouring threads.
pub(super) fn thread_loops(program: &Program, id: LoopId) -> Vec<LoopId> {
    let mut loops: Vec<LoopId> = parallel_loops(program, id).collect();
    if loops.last().is_some_and(|root| program.loops[*root].is_swapped) {
        loops.reverse();
    }
    loops
}

/// How many threads could run the statements of `id` at once.
pub(super) fn width(program: &Program, id: LoopId) -> f64 {
    let tasks = program.loops[id].bulk.iter().map(|bulk| bulk.tasks).fold(1.0, f64::max);
    parallel_loops(program, id).map(|outer| program.loops[outer].mean_trips()).product::<f64>() * tasks
}

impl Launch {
    /// Changes the offloaded loops of `program` as it asks.
    pub(in crate::predict) fn apply(&self, program: &mut Program, is_offloaded: &[bool]) {
        let is_root = |id: &LoopId| is_offloaded[*id] && parallel_loops(program, *id).last() == Some(*id);
        for root in (0..program.loops.len()).filter(is_root).collect::<Vec<_>>() {
            let inside = program.subtree(root);
            let kept = match self.depth {
                Depth::All => inside.len(),
                Depth::Collapsed => program.loops[root].collapse,
                Depth::Outermost => 1,
            };
            program.loops[inside.clone()].iter_mut().skip(kept).for_each(|nest| nest.is_parallel = false);
            let accesses = || program.accesses.iter().filter(|access| inside.contains(&access.home));
            let gain = accesses().filter_map(|access| {
                let is_apart = |id: LoopId| f64::from(access.stride(id).abs() > access.bytes);
                Some(access.runs * (is_apart(parallel_loops(program, access.home).next()?) - is_apart(root)))
            });
            let is_swapped =
                self.order == Order::Swapped || (self.order == Order::Coalescing && gain.sum::<f64>() > 0.0);
            let shared =
                accesses().filter(|access| self.stages_shared_reads && !access.is_store && access.stride(root) == 0.0);
            let staged: Vec<Item> = shared.map(|access| Item::Staged(access.array)).collect();
            program.loops[root].is_swapped = is_swapped;
            program.loops[root].items.extend(staged);
        }
        if let Some(queues) = self.queues {
            program.renumber_queues(&|queue| queue.rem_euclid(queues.max(1).into()));
        }
    }

    pub(super) fn kernels(&self, program: &Program, gpu: &Gpu, is_offloaded: &[bool]) -> Vec<Kernel> {
        let mut members: indexmap::IndexMap<LoopId, Vec<LoopId>> = indexmap::IndexMap::new();
        for id in (0..program.loops.len()).filter(|id| is_offloaded[*id] && program.loops[*id].trips > 0.0) {
            members
                .entry(parallel_loops(program, id).last().or(program.loops[id].region).unwrap_or(id))
                .or_default()
                .push(id);
        }
        members.into_iter().map(|(root, loops)| self.kernel(program, gpu, root, loops)).collect()
    }

    fn kernel(&self, program: &Program, gpu: &Gpu, root: LoopId, loops: Vec<LoopId>) -> Kernel {
        let (region, warp) = (program.region_of(root), f64::from(gpu.warp));
        let limit = |most: Option<u32>| most.map_or(f64::INFINITY, f64::from);
        let wanted = loops.iter().map(|id| width(program, *id)).fold(1.0, f64::max);
        let tile = loops.iter().filter_map(|id| program.loops[*id].tile).reduce(|a, b| a * b);
        let asked = self.block.map(f64::from).or(tile).or(region.and_then(|region| region.gang_size));
        let block = asked
            .unwrap_or(self.default_block.unwrap_or(DEFAULT_BLOCK).into())
            .min(limit(self.largest_block))
            .min(gpu.threads.into())
            .min((wanted / warp).ceil() * warp);
        let passes = (wanted / block).ceil();
        let gangs = self.blocks.map(f64::from).or(region.and_then(|region| region.gangs));
        let allowed = passes.min(gangs.unwrap_or(passes)).min(limit(self.most_blocks));
        let blocks = if self.covers_loops { passes } else { allowed };
        let arrays: std::collections::HashSet<usize> =
            loops.iter().flat_map(|id| program.loops[*id].accesses()).map(|id| program.accesses[id].array).collect();
        let walks = loops
            .iter()
            .map(|id| &program.loops[*id])
            .any(|nest| nest.index.is_some() && !nest.is_parallel && nest.accesses().next().is_some());
        let registers =
            ((BASE_REGISTERS + 2.0 * arrays.len() as f64 + LOOP_REGISTERS * f64::from(walks)) / 4.0).ceil() * 4.0;
        let (padded, cores) = ((block / warp).ceil() * warp, blocks.min(gpu.cores.into()));
        let limits = [
            gpu.blocks.into(),
            f64::from(gpu.threads) / padded,
            f64::from(gpu.registers) / (padded * registers),
            (blocks / cores).ceil(),
        ];
        let holds_kernels = program.subtree(root).any(|id| program.loops[id].is_parallel);
        Kernel {
            root,
            launches: program.loops[root].entries,
            is_launched: program.loops[root].is_parallel || !holds_kernels,
            block,
            blocks,
            breaks_promise: allowed < blocks,
            passes,
            warps_per_block: padded / warp,
            cores,
            resident_blocks: limits.into_iter().fold(f64::INFINITY, f64::min).floor().max(1.0),
            loops,
        }
    }
}
