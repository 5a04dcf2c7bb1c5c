//! What the threads of a warp touch together, and how that spreads over banks and memory partitions.

use num_integer::gcd;

use super::launch::{Kernel, thread_loops, width};
use crate::machine::Gpu;
use crate::predict::nest::{Access, LoopId, Program};

/// The threads of a warp that run the statements of `id`.
pub(super) fn lanes(program: &Program, gpu: &Gpu, id: LoopId) -> f64 {
    let own = width(program, id);
    let inner_width = program.subtree(id).map(|inner| width(program, inner)).fold(1.0, f64::max) / own;
    (f64::from(gpu.warp) / inner_width.max(1.0)).clamp(1.0, own.max(1.0))
}

/// What some neighbouring threads touch in one run of an access: `runs` pieces of `run` adjacent bytes.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub run: f64,
    pub runs: f64,
    /// The greatest common divisor of the distances between the pieces; 0 if there is one, 1 if data decides.
    pub pitch: u64,
}

/// That of `threads` threads. Bytes less than `piece` apart count as adjacent.
pub(super) fn footprint(program: &Program, access: &Access, mut threads: f64, piece: f64) -> Footprint {
    let mut shape = Footprint { run: access.bytes, runs: 1.0, pitch: 0 };
    for id in thread_loops(program, access.home) {
        let nest = &program.loops[id];
        let count = threads.min(nest.tile.filter(|_| threads <= 1024.0).unwrap_or(nest.mean_trips())).max(1.0);
        let stride = access.stride(id).abs();
        if stride <= shape.run.max(piece) && !(access.is_random && stride > 0.0) {
            shape.run += stride * (count - 1.0);
        } else if count > 1.0 {
            (shape.runs, shape.pitch) =
                (shape.runs * count, if access.is_random { 1 } else { gcd(shape.pitch, stride as u64) });
        }
        threads /= count;
    }
    shape
}

/// How many aligned pieces of `piece` bytes `threads` neighbouring threads touch, on average.
pub(super) fn pieces(program: &Program, access: &Access, threads: f64, piece: f64) -> f64 {
    let Footprint { run, runs, .. } = footprint(program, access, threads, piece);
    // Arrays start on a line, so a run is aligned unless its offset or an outer stride shifts it.
    let neighbour = thread_loops(program, access.home).first().copied();
    let shifts = access.strides.iter().filter(|stride| Some(stride.of) != neighbour || stride.bytes.abs() > piece);
    let grain = shifts.fold(piece as u64, |grain, stride| gcd(grain, stride.bytes.abs() as u64)) as f64;
    runs * (((access.base.rem_euclid(grain) + run - 1.0) / grain).floor() * grain / piece + 1.0)
}

/// Among how many of `ways` ways the pieces of `shape` fall, where addresses go round the ways every `unit` bytes.
fn ways_used(shape: Footprint, unit: f64, ways: f64) -> f64 {
    let period = (unit * ways) as u64;
    let starts = (period / gcd(period, shape.pitch).max(1)) as f64;
    (starts.min(shape.runs) * (shape.run / unit).max(1.0)).min(ways)
}

/// The cycles that one request keeps the load unit busy.
pub(super) fn passes(program: &Program, gpu: &Gpu, access: &Access) -> f64 {
    let threads = lanes(program, gpu, access.home);
    let Some(cache) = &gpu.l1 else { return pieces(program, access, threads, 128.0) };
    let sector = cache.sector.0.min(cache.width.0);
    let sectors = pieces(program, access, threads, sector);
    match cache.banks.map(f64::from) {
        Some(banks) => (sectors
            / ways_used(footprint(program, access, threads, sector), sector, banks)
                .max(banks.min(sectors) * f64::from(footprint(program, access, threads, sector).runs == 1.0)))
        .ceil(),
        None => pieces(program, access, threads, cache.line.0).max(sectors * sector / cache.width.0),
    }
}

/// How many memory partitions the threads that run at once keep busy with an access.
pub(super) fn slices_used(program: &Program, gpu: &Gpu, kernel: &Kernel, access: &Access) -> f64 {
    let Some(unit) = gpu.interconnect.interleave else { return gpu.slices() };
    let (shape, channels) =
        (footprint(program, access, kernel.wave(), unit.0), f64::from(gpu.dram.channels.unwrap_or(1)));
    (ways_used(shape, unit.0, channels) * gpu.slices() / channels).min(gpu.slices())
}

/// The chance that a warp waits for an access, given the share of its sectors that miss.
///
/// A warp that slides along its sectors meets new ones only on some trips, and on more of them where its threads
/// are aligned differently.
pub(super) fn chance_of_waiting(program: &Program, gpu: &Gpu, access: &Access, sector: f64, missing: f64) -> f64 {
    let threads = lanes(program, gpu, access.home);
    let serial = access.strides.iter().rev().take_while(|stride| !program.loops[stride.of].is_parallel);
    let advance = serial.map(|stride| stride.bytes.abs() / sector).find(|advance| *advance > 0.0).unwrap_or(1.0);
    let (shape, sectors) = (footprint(program, access, threads, sector), pieces(program, access, threads, sector));
    if access.is_random {
        return 1.0 - (1.0 - missing.min(1.0)).powf(sectors);
    } else if advance >= 1.0 {
        return missing;
    }
    let alignments = (sector / gcd(sector as u64, shape.pitch) as f64).min(shape.runs);
    ((missing * sectors / (shape.runs * advance)).min(1.0) * (alignments * advance).min(1.0)).max(missing)
}
