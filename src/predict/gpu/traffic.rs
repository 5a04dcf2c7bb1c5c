//! Coalescing, and the sectors that each access takes from each level of a GPU's memory.

use std::collections::HashMap;

use super::launch::{Kernel, thread_loops, width};
use crate::machine::{Gpu, Pattern, lru_miss_ratio};
use crate::predict::ResourceTime;
use crate::predict::nest::{Access, AccessId, Item, LoopId, Program};
use crate::predict::reuse::{self, Dealing, Reuse, View};
use crate::units::{Bytes, Cycles, Seconds, rounded};

/// The traffic of one access, over all its runs.
#[derive(Clone, Copy, Default)]
struct Flow {
    /// How many warps run it.
    requests: f64,
    /// The sectors and the lines that one of those touches.
    sectors: f64,
    lines: f64,
    /// Bytes that cross the interconnect.
    beyond_core: f64,
    read_from_dram: f64,
    written_to_dram: f64,
    /// The adjacent bytes that reach DRAM together.
    run: f64,
}

pub(super) struct Traffic<'a> {
    program: &'a Program,
    gpu: &'a Gpu,
    flows: Vec<Flow>,
}

pub(super) struct KernelTraffic {
    pub resources: Vec<ResourceTime>,
    pub fills: Vec<f64>,
    pub notes: Vec<String>,
}

/// Threads `apart` from each other, `count` of them, as trips of the parallel loops that number them.
fn spread(
    program: &Program,
    loops: &[LoopId],
    mut apart: f64,
    mut count: f64,
    dealings: &mut HashMap<LoopId, Dealing>,
) {
    for id in loops {
        let trips = program.loops[*id].mean_trips().max(1.0);
        let here = (trips / apart).min(count);
        if here > 1.0 {
            dealings
                .entry(*id)
                .or_insert(Dealing { together: Vec::new(), advance: 1.0, share: 1.0 })
                .together
                .push((apart.round(), here));
            count /= here;
        }
        apart = (apart / trips).max(1.0);
    }
}

/// The view of a cache that sees `groups` of threads, each as (distance between them, how many), out of `wave` at once.
fn deal(program: &Program, kernel: &Kernel, groups: &[(f64, f64)], wave: f64, dealings: &mut HashMap<LoopId, Dealing>) {
    let widest = kernel.loops.iter().max_by(|a, b| width(program, **a).total_cmp(&width(program, **b)));
    let chains = kernel
        .loops
        .iter()
        .filter(|id| program.loops[**id].is_parallel)
        .chain(widest)
        .rev()
        .map(|id| thread_loops(program, *id));
    for loops in chains {
        let mut own = HashMap::new();
        groups.iter().for_each(|(apart, count)| spread(program, &loops, *apart, *count, &mut own));
        let mut left = wave;
        for id in loops {
            let advance = left.min(program.loops[id].mean_trips()).max(1.0);
            left /= advance;
            dealings.entry(id).or_insert(Dealing {
                advance,
                ..own.remove(&id).unwrap_or(Dealing { together: Vec::new(), advance, share: 1.0 })
            });
        }
    }
}

impl<'a> Traffic<'a> {
    pub fn new(program: &'a Program, gpu: &'a Gpu, kernels: &[Kernel], is_offloaded: &[bool], cold: bool) -> Self {
        let hidden: Vec<bool> = is_offloaded.iter().map(|offloaded| !offloaded).collect();
        let mut one_core = View {
            hidden: hidden.clone(),
            flushed: kernels.iter().map(|kernel| kernel.root).collect(),
            ..View::default()
        };
        let mut all_cores = View { hidden, ..View::default() };
        for kernel in kernels {
            let on_core = kernel.resident_blocks.min(kernel.blocks / kernel.cores);
            let wave = kernel.cores * on_core * kernel.block;
            deal(
                program,
                kernel,
                &[(1.0, kernel.block), (kernel.cores * kernel.block, on_core)],
                wave,
                &mut one_core.dealings,
            );
            deal(program, kernel, &[(1.0, wave)], wave, &mut all_cores.dealings);
        }
        let in_l1 = gpu.l1.as_ref().map(|cache| reuse::analyse(program, cache.sector.0, &one_core, true));
        let in_l2 = gpu.global_cache().map(|cache| reuse::analyse(program, cache.sector.0, &all_cores, cold));
        let mut traffic = Self { program, gpu, flows: vec![Flow::default(); program.accesses.len()] };
        for (kernel, id) in kernels.iter().flat_map(|kernel| {
            kernel.loops.iter().flat_map(|id| program.loops[*id].accesses()).map(move |id| (kernel, id))
        }) {
            let access = &program.accesses[id];
            let mut flow = traffic.coalesced(access, kernel);
            let is_staged = kernel
                .loops
                .iter()
                .flat_map(|id| &program.loops[*id].items)
                .any(|item| matches!(item, Item::Staged(array) if *array == access.array));
            // A sectored cache gives a whole line to each sector, so rows narrower than a line take more of it.
            let missing = |reuses: &[Reuse], size: Bytes, ways: u32, line: Bytes, sector: Bytes, period: f64| {
                let load = |reuse: &Reuse| {
                    (reuse.load(size.0, period)
                        + reuse.own * ((line.0 / reuse.width).max(1.0) - 1.0) * f64::from(reuse.pitch > 0.0) / size.0)
                        * f64::from(!is_staged)
                };
                reuses.iter().map(|reuse| reuse.misses(load(reuse), |load| lru_miss_ratio(load, ways))).sum::<f64>()
                    * sector.0
            };
            if let Some((cache, profiles)) =
                gpu.l1.as_ref().zip(in_l1.as_ref()).filter(|_| !access.is_store && !access.is_atomic)
            {
                let on_one = missing(&profiles[id].touched, cache.size, cache.ways, cache.line, cache.sector, 1.0);
                flow.beyond_core = (on_one * kernel.cores)
                    .min(flow.requests * traffic.touched(access, cache.sector.0) * cache.sector.0);
            }
            match gpu.global_cache().zip(in_l2.as_ref()) {
                Some((cache, profiles)) => {
                    let missing = |reuses: &[Reuse]| {
                        missing(reuses, cache.size, cache.ways, cache.line, cache.sector, 1.0).min(flow.beyond_core)
                    };
                    flow.read_from_dram =
                        if !access.is_store || cache.fetches_on_write { missing(&profiles[id].touched) } else { 0.0 };
                    flow.written_to_dram = missing(&profiles[id].dirtied);
                }
                None if access.is_store => flow.written_to_dram = flow.beyond_core,
                None => flow.read_from_dram = flow.beyond_core,
            }
            traffic.flows[id] = flow;
        }
        traffic
    }

    /// The threads of a warp that run the statements of `id`.
    pub fn lanes(&self, id: LoopId) -> f64 {
        let has_threads_inside = self
            .program
            .subtree(id)
            .skip(1)
            .any(|inner| self.program.loops[inner].is_parallel && self.program.loops[inner].mean_trips() > 1.0);
        let inner_width = self.program.subtree(id).map(|inner| width(self.program, inner)).fold(1.0, f64::max)
            / width(self.program, id);
        (f64::from(self.gpu.warp) / if has_threads_inside { inner_width } else { 1.0 })
            .clamp(1.0, width(self.program, id).max(1.0))
    }

    /// How many aligned pieces of `piece` bytes one warp touches, on average.
    fn touched(&self, access: &Access, piece: f64) -> f64 {
        let mut lanes = self.lanes(access.home);
        let (mut run, mut runs) = (access.bytes, 1.0);
        for id in thread_loops(self.program, access.home) {
            let (count, stride) = (lanes.min(self.program.loops[id].mean_trips()).max(1.0), access.stride(id).abs());
            if stride <= run.max(piece) && !(access.is_random && stride > 0.0) {
                run += stride * (count - 1.0)
            } else {
                runs *= count
            }
            lanes /= count;
        }
        // Arrays start on a line, so a run is aligned unless its offset or an outer stride shifts it.
        let steps = access.strides.iter().map(|stride| stride.bytes).filter(|bytes| {
            !thread_loops(self.program, access.home)
                .first()
                .is_some_and(|id| access.stride(*id) == *bytes && bytes.abs() <= piece)
        });
        let grain = steps.chain([piece]).fold(0, |grain, bytes| num_integer::gcd(grain, bytes.abs() as u64)) as f64;
        let shift = access.base.rem_euclid(grain);
        runs * (((shift + run - 1.0) / grain).floor() * grain / piece + 1.0)
            .min((shift + run - 1.0 + piece - grain).div_euclid(piece) + 1.0)
    }

    fn coalesced(&self, access: &Access, kernel: &Kernel) -> Flow {
        let (request, line) = (self.gpu.request().0, self.gpu.l1.as_ref().map_or(128.0, |cache| cache.line.0));
        let nest = &self.program.loops[access.home];
        // A warp runs a statement if any of its threads does.
        let lanes = self.lanes(access.home);
        let requests = nest.trips / lanes
            * (access.runs / nest.trips * if access.is_random { lanes } else { 1.0 })
                .min(1.0)
                .max(access.runs / nest.trips);
        let sector =
            self.gpu.l1.as_ref().map_or(request, |cache| cache.sector.0).min(request).min(32.0_f64.max(request / 4.0));
        let sectors = self.touched(access, sector);
        let neighbour = thread_loops(self.program, access.home).first().map_or(0.0, |id| access.stride(*id).abs());
        let run = if access.is_random || neighbour > line {
            request
        } else {
            kernel.threads * request * (request / neighbour.max(request))
        };
        Flow {
            requests,
            sectors,
            lines: self.touched(access, line),
            beyond_core: requests * sectors * sector,
            read_from_dram: 0.0,
            written_to_dram: 0.0,
            run,
        }
    }

    /// The mean cycles from a load's issue to its value, with nothing else in the way.
    pub fn latency(&self, id: AccessId) -> Cycles {
        let (gpu, flow) = (self.gpu, &self.flows[id]);
        // A warp waits for the slowest of its sectors.
        let waits =
            |bytes: f64| (bytes / gpu.request().0 / flow.requests / (flow.sectors / flow.lines).max(1.0)).min(1.0);
        let hit = gpu.l1.as_ref().map_or(Cycles(0.0), |cache| cache.latency + Cycles(self.passes(flow) - 1.0));
        hit + gpu.interconnect.latency * waits(flow.beyond_core)
            + (gpu.controller + gpu.dram.latency(0.5) * gpu.clock) * waits(flow.read_from_dram)
    }

    /// The cycles that one request keeps the load unit busy: one for each line, or for each width of data.
    fn passes(&self, flow: &Flow) -> f64 {
        self.gpu
            .l1
            .as_ref()
            .map_or(flow.lines, |cache| flow.lines.max(flow.sectors * cache.sector.0.min(32.0) / cache.width.0))
    }

    pub fn of_kernel(&self, kernel: &Kernel) -> KernelTraffic {
        let (gpu, program) = (self.gpu, self.program);
        let own = || {
            kernel
                .loops
                .iter()
                .flat_map(|id| program.loops[*id].accesses())
                .map(|id| (&program.accesses[id], &self.flows[id]))
        };
        let total =
            |of: &dyn Fn(&Access, &Flow) -> f64| Bytes(own().fold(0.0, |sum, (access, flow)| sum + of(access, flow)));
        let (loaded, stored) = (
            total(&|access, flow| flow.beyond_core * f64::from(!access.is_store)),
            total(&|access, flow| flow.beyond_core * f64::from(access.is_store)),
        );
        let (read, mut written) = (total(&|_, flow| flow.read_from_dram), total(&|_, flow| flow.written_to_dram));
        if let Some(cache) = gpu.global_cache().filter(|_| !gpu.flushes && written.0 > 0.0) {
            written = (written - cache.size * (kernel.launches * (written / (read + written)))).max(Bytes(0.0));
        }
        let pattern = |run: f64| Pattern {
            request: gpu.request(),
            run: Bytes(run),
            written: written.0 / (read + written).0.max(1.0),
        };
        let kept = written.0 / total(&|_, flow| flow.written_to_dram).0.max(1.0);
        let dram: Seconds = own()
            .map(|(_, flow)| {
                Bytes(flow.read_from_dram + flow.written_to_dram * kept)
                    / gpu.dram.sustained(pattern(flow.run)).bandwidth
            })
            .sum();
        let load_unit = Cycles(total(&|_, flow| flow.requests * self.passes(flow)).0) / kernel.cores / gpu.clock;
        // Updates of one cell pass through the shared cache one at a time.
        let serialised = total(&|access, flow| {
            if access.is_atomic && access.is_store && flow.sectors <= 1.0 { flow.requests } else { 0.0 }
        })
        .0;
        let misses_in_flight = gpu.l1.as_ref().map(|cache| {
            let round_trips = gpu.interconnect.latency * (loaded / cache.sector)
                + (gpu.controller + gpu.dram.latency(0.5) * gpu.clock) * (read / cache.sector);
            ResourceTime::new("misses in flight", round_trips / f64::from(cache.misses) / kernel.cores / gpu.clock)
        });
        let header = (gpu.interconnect.width / gpu.request()).min(1.0);
        let resources = [
            Some(ResourceTime::moving("L1", total(&|access, _| access.runs * access.bytes).0, load_unit)),
            misses_in_flight,
            // Every read also sends a request, and every write gets a reply.
            Some(ResourceTime::moving(
                "interconnect",
                (loaded + stored).0,
                (loaded + stored * header).max(stored + loaded * header) / gpu.network_bandwidth(kernel.cores),
            )),
            gpu.cache_bandwidth()
                .map(|bandwidth| ResourceTime::moving("L2", (loaded + stored).0, (loaded + stored) / bandwidth)),
            Some(ResourceTime::moving("DRAM", (read + written).0, dram)),
            gpu.l2.as_ref().map(|cache| ResourceTime::new("atomics", Cycles(serialised) / cache.clock)),
        ];
        let waste = |access: &Access, flow: &Flow| flow.sectors * 32.0 / (self.lanes(access.home) * access.bytes);
        let worst = own()
            .filter(|(access, flow)| waste(access, flow) >= 2.0 && flow.sectors > 2.0)
            .max_by(|a, b| (a.1.requests * a.1.sectors).total_cmp(&(b.1.requests * b.1.sectors)));
        KernelTraffic {
            resources: resources.into_iter().flatten().collect(),
            fills: vec![
                if gpu.l1.is_some() { loaded.0 } else { 0.0 },
                if gpu.global_cache().is_some() { (read + total(&|_, flow| flow.written_to_dram)).0 } else { 0.0 },
            ],
            notes: worst
                .map(|(access, flow)| {
                    format!(
                        "`{}` is not coalesced: a warp touches {} sectors",
                        program.arrays[access.array].name,
                        rounded(flow.sectors)
                    )
                })
                .into_iter()
                .collect(),
        }
    }
}
