//! The sectors that each access takes from each level of a GPU's memory, and the time that they take.

use super::coalescing::{self, lanes, pieces};
use super::launch::Kernel;
use super::sharing;
use crate::machine::{Gpu, Pattern, lru_miss_ratio};
use crate::predict::ResourceTime;
use crate::predict::nest::{Access, AccessId, Item, Program};
use crate::predict::reuse::{self, Profile, Reuse};
use crate::units::{Bytes, Cycles, Seconds, rounded};

/// The smallest piece that any GPU splits a warp's access into.
const SECTOR: f64 = 32.0;
/// The share of the requests that find their DRAM row open, for the latency of one.
const ROW_HITS: f64 = 0.5;

/// The traffic of one access, over all its runs.
#[derive(Clone, Copy, Default)]
struct Flow {
    /// How many warps run it.
    requests: f64,
    /// The sectors that one of those touches, and the cycles that it keeps the load unit busy.
    sectors: f64,
    passes: f64,
    /// Bytes that cross the interconnect, and the partitions that they go to.
    beyond_core: f64,
    slices: f64,
    read_from_dram: f64,
    written_to_dram: f64,
    /// The adjacent bytes that reach DRAM together.
    run: f64,
    /// The chances that a warp waits for the shared cache, and for DRAM. Warps that run together wait for one miss.
    leaves_core: f64,
    reaches_dram: f64,
}

pub(super) struct Traffic<'a> {
    program: &'a Program,
    gpu: &'a Gpu,
    flows: Vec<Flow>,
}

pub(super) struct KernelTraffic {
    /// The load unit of a core.
    pub load_unit: ResourceTime,
    /// What lies beyond it.
    pub resources: Vec<ResourceTime>,
    pub fills: Vec<f64>,
    pub notes: Vec<String>,
}

/// What decides whether a reuse hits.
struct Geometry {
    size: f64,
    ways: u32,
    line: f64,
    /// The span over which addresses choose the set; 1 if they are hashed.
    period: f64,
}

impl Geometry {
    /// The sectors of `reuses` that miss. A sectored cache gives each a whole line, so narrow rows take more of it.
    fn misses(&self, reuses: &[Reuse]) -> f64 {
        let load = |reuse: &Reuse| {
            let width = if reuse.pitch > 0.0 { reuse.width.max(self.line.min(reuse.pitch)) } else { reuse.width };
            let growth = reuse.own * (width / reuse.width - 1.0);
            Reuse { width, own: reuse.own + growth, distance: reuse.distance + growth, ..*reuse }
                .load(self.size, self.period)
        };
        reuses.iter().map(|reuse| reuse.misses(load(reuse), |load| lru_miss_ratio(load, self.ways))).sum()
    }
}

fn share(part: f64, reuses: &[Reuse]) -> f64 {
    (part / reuses.iter().map(|reuse| reuse.lines).sum::<f64>().max(f64::MIN_POSITIVE)).min(1.0)
}

impl<'a> Traffic<'a> {
    pub fn new(program: &'a Program, gpu: &'a Gpu, kernels: &[Kernel], is_offloaded: &[bool], cold: bool) -> Self {
        let (one_core, all_cores) = sharing::views(program, kernels, is_offloaded);
        let in_l1 = gpu.l1.as_ref().map(|cache| reuse::analyse(program, cache.sector.0, &one_core, true));
        let in_l2 = gpu.global_cache().map(|_| reuse::analyse(program, gpu.fetch().0, &all_cores, cold));
        let mut traffic = Self { program, gpu, flows: vec![Flow::default(); program.accesses.len()] };
        for kernel in kernels {
            for id in kernel.loops.iter().flat_map(|id| program.loops[*id].accesses()) {
                let (access, mut flow) = (&program.accesses[id], traffic.coalesced(&program.accesses[id], kernel));
                in_l1.iter().for_each(|profiles| traffic.through_own_cache(&mut flow, access, kernel, &profiles[id]));
                traffic.through_shared_cache(&mut flow, access, in_l2.as_ref().map(|profiles| &profiles[id]));
                traffic.flows[id] = flow;
            }
        }
        traffic
    }

    fn coalesced(&self, access: &Access, kernel: &Kernel) -> Flow {
        let (program, gpu, nest) = (self.program, self.gpu, &self.program.loops[access.home]);
        let (threads, odds) = (lanes(program, gpu, access.home), access.runs / nest.trips);
        // A warp runs a statement if any of its threads does.
        let requests = nest.trips / threads * (odds * if access.is_random { threads } else { 1.0 }).min(1.0).max(odds);
        let sector = SECTOR.max(gpu.request().0 / 4.0).min(gpu.request().0);
        let sectors = pieces(program, access, threads, sector);
        let at_once = coalescing::footprint(
            program,
            access,
            kernel.wave(),
            gpu.dram.timing.as_ref().map_or(0.0, |timing| timing.row.0 / 4.0),
        );
        let density = (pieces(program, access, threads, gpu.request().0) * gpu.request().0
            / coalescing::footprint(program, access, threads, at_once.run).run)
            .min(1.0);
        Flow {
            requests,
            sectors,
            passes: coalescing::passes(program, gpu, access),
            beyond_core: requests * sectors * sector,
            slices: coalescing::slices_used(program, gpu, kernel, access),
            run: if access.is_random {
                0.0
            } else {
                at_once.run.min(gpu.dram.timing.as_ref().map_or(f64::INFINITY, |timing| timing.row.0)) * density
            },
            leaves_core: 1.0,
            ..Flow::default()
        }
    }

    fn through_own_cache(&self, flow: &mut Flow, access: &Access, kernel: &Kernel, profile: &Profile) {
        let Some(cache) = self.gpu.l1.as_ref().filter(|_| !access.is_store && !access.is_atomic) else { return };
        let mut items = kernel.loops.iter().flat_map(|id| &self.program.loops[*id].items);
        // What is staged stays for as long as its block needs it.
        let is_staged = items.any(|item| matches!(item, Item::Staged(array) if *array == access.array));
        let geometry = Geometry {
            size: cache.size.0 + if is_staged { self.gpu.shared_memory.0 } else { 0.0 },
            ways: cache.ways,
            line: cache.line.0,
            period: if cache.is_linear && !is_staged { cache.size.0 / f64::from(cache.ways) } else { 1.0 },
        };
        let (misses, sector) = (geometry.misses(&profile.touched), cache.sector.0);
        let threads = lanes(self.program, self.gpu, access.home);
        flow.beyond_core =
            sector * (misses * kernel.cores).min(flow.requests * pieces(self.program, access, threads, sector));
        flow.leaves_core =
            coalescing::chance_of_waiting(self.program, self.gpu, access, sector, share(misses, &profile.touched));
    }

    fn through_shared_cache(&self, flow: &mut Flow, access: &Access, profile: Option<&Profile>) {
        let Some((cache, profile)) = self.gpu.global_cache().zip(profile) else {
            *(if access.is_store { &mut flow.written_to_dram } else { &mut flow.read_from_dram }) = flow.beyond_core;
            flow.reaches_dram = flow.leaves_core;
            return;
        };
        let size =
            cache.size.0 * if flow.slices * 4.0 <= self.gpu.slices() { flow.slices / self.gpu.slices() } else { 1.0 };
        let geometry = Geometry { size, ways: cache.ways, line: cache.line.0, period: 1.0 };
        let misses = if !access.is_store || cache.fetches_on_write { geometry.misses(&profile.touched) } else { 0.0 };
        flow.read_from_dram = (misses * self.gpu.fetch().0).min(flow.beyond_core);
        flow.written_to_dram = (geometry.misses(&profile.dirtied) * self.gpu.fetch().0).min(flow.beyond_core);
        let missing = share(misses, &profile.touched);
        flow.reaches_dram = coalescing::chance_of_waiting(self.program, self.gpu, access, self.gpu.fetch().0, missing)
            .min(flow.leaves_core);
    }

    fn dram_latency(&self) -> Cycles {
        self.gpu.controller + self.gpu.dram.latency(ROW_HITS) * self.gpu.clock
    }

    /// The mean cycles from a load's issue to its value, with nothing else in the way: in the core, and beyond it.
    pub fn latency(&self, id: AccessId) -> (Cycles, Cycles) {
        let (gpu, flow) = (self.gpu, &self.flows[id]);
        let hit = gpu.l1.as_ref().map_or(Cycles(0.0), |cache| cache.latency) + Cycles(flow.passes - 1.0);
        (hit, gpu.interconnect.latency * flow.leaves_core + self.dram_latency() * flow.reaches_dram)
    }

    pub fn of_kernel(&self, kernel: &Kernel) -> KernelTraffic {
        let (gpu, program) = (self.gpu, self.program);
        let ids = || kernel.loops.iter().flat_map(|id| program.loops[*id].accesses());
        let own = || ids().map(|id| (&program.accesses[id], &self.flows[id]));
        let total = |of: &dyn Fn(&Access, &Flow) -> f64| own().fold(0.0, |sum, (access, flow)| sum + of(access, flow));
        let loaded = Bytes(total(&|access, flow| flow.beyond_core * f64::from(!access.is_store)));
        let crossing = Bytes(total(&|_, flow| flow.beyond_core));
        let (read, dirtied) =
            (Bytes(total(&|_, flow| flow.read_from_dram)), Bytes(total(&|_, flow| flow.written_to_dram)));
        let (written, dram) = self.dram_time(kernel, read, dirtied, own().map(|(_, flow)| flow));
        // Every read also sends a request, and every write gets a reply.
        let header = (gpu.interconnect.width / gpu.request()).min(1.0);
        let one_way = |is_store: bool| {
            let time = |(access, flow): (&Access, &Flow)| {
                Bytes(flow.beyond_core * if access.is_store == is_store { 1.0 } else { header })
                    / gpu.network_throughput(kernel.cores, flow.slices)
            };
            own().map(time).sum::<Seconds>()
        };
        let in_slices = Bytes(total(&|_, flow| flow.beyond_core * gpu.slices() / flow.slices));
        // Updates of one cell pass through the shared cache one at a time.
        let serialised = total(&|access, flow| {
            flow.requests * f64::from(access.is_atomic && access.is_store && flow.sectors <= 1.0)
        });
        let misses_in_flight = gpu.l1.as_ref().map(|cache| {
            let round_trips = gpu.interconnect.latency * (loaded / cache.sector)
                + self.dram_latency() * (read.min(loaded) / cache.sector);
            ResourceTime::new("misses in flight", round_trips / f64::from(cache.misses) / kernel.cores / gpu.clock)
        });
        let resources = [
            misses_in_flight,
            Some(ResourceTime::moving("interconnect", crossing.0, one_way(true).max(one_way(false)))),
            gpu.cache_bandwidth().map(|bandwidth| ResourceTime::moving("L2", crossing.0, in_slices / bandwidth)),
            Some(ResourceTime::moving("DRAM", (read + written).0, dram)),
            gpu.l2.as_ref().map(|cache| ResourceTime::new("atomics", Cycles(serialised) / cache.clock)),
        ];
        let waste =
            |access: &Access, flow: &Flow| flow.sectors * SECTOR / (lanes(program, gpu, access.home) * access.bytes);
        let scattered = own().filter(|(access, flow)| waste(access, flow) >= 2.0 && flow.sectors > 2.0);
        let name = |access: &Access| &program.arrays[access.array].name;
        let uncoalesced = scattered
            .max_by(|a, b| (a.1.requests * a.1.sectors).total_cmp(&(b.1.requests * b.1.sectors)))
            .map(|(access, flow)| {
                format!("`{}` is not coalesced: a warp touches {} sectors", name(access), rounded(flow.sectors))
            });
        let camping = own()
            .find(|(_, flow)| flow.slices * 2.0 <= gpu.slices() && flow.beyond_core > crossing.0 / 2.0)
            .map(|(access, flow)| {
                format!("`{}` falls on {} of {} partitions at a time", name(access), rounded(flow.slices), gpu.slices())
            });
        let busy = Cycles(total(&|_, flow| flow.requests * flow.passes)) / kernel.cores / gpu.clock;
        KernelTraffic {
            load_unit: ResourceTime::moving("L1", total(&|access, _| access.runs * access.bytes), busy),
            resources: resources.into_iter().flatten().collect(),
            fills: vec![
                if gpu.l1.is_some() { loaded.0 } else { 0.0 },
                if gpu.global_cache().is_some() { (read + dirtied).0 } else { 0.0 },
            ],
            notes: uncoalesced.into_iter().chain(camping).collect(),
        }
    }

    /// The bytes that are written back while the kernel runs, and the time that DRAM is busy.
    fn dram_time<'f>(
        &self,
        kernel: &Kernel,
        read: Bytes,
        dirtied: Bytes,
        flows: impl Iterator<Item = &'f Flow>,
    ) -> (Bytes, Seconds) {
        let (gpu, cache) = (self.gpu, self.gpu.global_cache());
        let left_dirty = cache
            .filter(|_| !gpu.flushes)
            .map_or(Bytes(0.0), |cache| cache.size * (kernel.launches * dirtied.0 / (read + dirtied).0.max(1.0)));
        let written = (dirtied - left_dirty).max(Bytes(0.0));
        let rate = |request: Bytes, run: f64| {
            gpu.dram
                .sustained(Pattern { request, run: Bytes(run), written: written.0 / (read + written).0.max(1.0) })
                .bandwidth
        };
        // A cache writes back whole lines.
        let line = cache.map_or(gpu.request(), |cache| cache.line);
        let time = |flow: &Flow| {
            let writing = Bytes(flow.written_to_dram * written.0 / dirtied.0.max(1.0))
                / rate(if flow.run > 0.0 { line } else { gpu.request() }, flow.run);
            Bytes(flow.read_from_dram) / rate(gpu.request(), flow.run) + writing
        };
        (written, flows.map(time).sum())
    }
}
