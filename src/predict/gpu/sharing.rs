//! Whose accesses each cache of a GPU sees at once.

use foldhash::HashMap;

use super::launch::{Kernel, thread_loops, width};
use crate::predict::nest::{LoopId, Program};
use crate::predict::reuse::{Dealing, View};

/// Deals the thread loops of `kernel` so that `threads` neighbours run together, `copies` times over.
fn deal(program: &Program, kernel: &Kernel, threads: f64, copies: f64, dealings: &mut HashMap<LoopId, Dealing>) {
    let widest = kernel.loops.iter().max_by(|a, b| width(program, **a).total_cmp(&width(program, **b)));
    for innermost in kernel.loops.iter().filter(|id| program.loops[**id].is_parallel).chain(widest).rev() {
        let loops = thread_loops(program, *innermost);
        let (mut neighbours, mut left) = (threads, kernel.wave());
        for id in &loops {
            let nest = &program.loops[*id];
            let trips = nest.mean_trips().max(1.0);
            let together = neighbours.min(nest.tile.filter(|_| threads <= kernel.block).unwrap_or(trips)).max(1.0);
            let advance = left.min(trips).max(together);
            (neighbours, left) = (neighbours / together, left / advance);
            let copies = if loops.last() == Some(id) { copies } else { 1.0 };
            dealings.entry(*id).or_insert(Dealing { together, copies, advance, share: 1.0 });
        }
    }
}

/// What the cache of one core sees, and what the shared one does.
pub(super) fn views(program: &Program, kernels: &[Kernel], is_offloaded: &[bool]) -> (View, View) {
    let hidden: Vec<bool> = is_offloaded.iter().map(|offloaded| !offloaded).collect();
    let flushed = kernels.iter().map(|kernel| kernel.root).collect();
    let mut one_core = View { hidden: hidden.clone(), flushed, ..View::default() };
    let mut all_cores = View { hidden, ..View::default() };
    for kernel in kernels {
        deal(program, kernel, kernel.block, kernel.wave() / kernel.block / kernel.cores, &mut one_core.dealings);
        deal(program, kernel, kernel.wave(), 1.0, &mut all_cores.dealings);
    }
    (one_core, all_cores)
}
