//! The CPU model. Each loop's own statements take the longer of their time in the core and the time of their
//! cache traffic, plus the share of the shorter that the machine does not hide, on the busiest thread.

mod compiler;
mod core;
mod flags;
mod misses;
mod moves;
mod threads;
mod traffic;
mod unrolling;

use self::compiler::Compiled;
pub(super) use self::core::ARITHMETIC_LIMITS;
use self::flags::Optimisation;
use self::threads::Team;
use self::traffic::Traffic;
use super::nest::{LoopId, Program};
use super::result::Cost;
use super::{Options, ResourceTime};
use crate::aspen::vocabulary;
use crate::machine::{Cpu, Pattern, overlapped};
use crate::units::{Bytes, Cycles, Seconds};

/// The cost of each loop's own statements; those that are offloaded cost nothing here.
pub(super) fn costs(program: &Program, cpu: &Cpu, is_offloaded: &[bool], threads: u32, options: &Options) -> Vec<Cost> {
    let optimisation = Optimisation::new(&options.flags, cpu);
    let teams = threads::teams(program, f64::from(threads.min(cpu.cores)));
    let traffic = Traffic::new(program, cpu, &teams, is_offloaded, options.cold);
    let mut compiled: Vec<Compiled> =
        (0..program.loops.len()).map(|id| compiler::compile(program, id, &optimisation)).collect();
    unrolling::vectorise_around(program, &mut compiled, &optimisation);
    let model = Model { program, cpu, compiled, teams: &teams, traffic };
    let (mut costs, mut slack) = (vec![Cost::default(); program.loops.len()], vec![Seconds(0.0); program.loops.len()]);
    for (id, nest) in program.loops.iter().enumerate().rev().filter(|(id, nest)| !is_offloaded[*id] && nest.trips > 0.0)
    {
        (costs[id], slack[id]) = model.cost(id, nest.children().map(|inner| slack[inner]).sum());
    }
    costs
}

struct Model<'a> {
    program: &'a Program,
    cpu: &'a Cpu,
    compiled: Vec<Compiled>,
    teams: &'a [Team],
    traffic: Traffic<'a>,
}

fn longest(resources: &[ResourceTime]) -> Option<&ResourceTime> {
    resources.iter().rev().max_by(|a, b| a.seconds.0.total_cmp(&b.seconds.0))
}

impl Model<'_> {
    /// The cost of a loop, and its slack: the time in which a short loop leaves the memory to the loop around it.
    fn cost(&self, id: LoopId, inner_slack: Seconds) -> (Cost, Seconds) {
        let (cpu, team) = (self.cpu, &self.teams[id]);
        let work = core::work(self.program, id, &self.compiled, cpu, &self.traffic);
        let on_busiest = |cycles: Cycles| cycles * team.share / cpu.clock;
        let in_core: Vec<ResourceTime> =
            work.limits.iter().map(|(name, cycles)| ResourceTime::new(name, on_busiest(*cycles))).collect();
        let memory = self.traffic.of_loop(id, &work);
        let core_time = on_busiest(work.total);
        let seconds = overlapped(core_time + inner_slack, memory.seconds, cpu.exposed) - inner_slack;
        let is_short =
            self.program.loops[id].index.is_some() && work.instructions <= cpu.reorder * self.program.loops[id].entries;
        let slack = if is_short { (core_time + inner_slack - memory.seconds).max(Seconds(0.0)) } else { Seconds(0.0) };
        let bound = longest(if core_time >= memory.seconds { &in_core } else { &memory.resources })
            .map(|resource| resource.name.clone())
            .unwrap_or_default();
        let notes = self.compiled[id]
            .notes
            .iter()
            .cloned()
            .chain(work.notes)
            .chain(team.note(id))
            .chain(self.traffic.placement(id))
            .collect();
        let mut cost =
            Cost { seconds, bound, resources: [in_core, memory.resources].concat(), fills: memory.fills, notes };
        cost.add(ResourceTime::new("DRAM stalls", memory.stalls));
        cost.add(ResourceTime::new("stream starts", memory.ramps));
        cost.add(ResourceTime::new("branches", on_busiest(work.mispredictions)));
        cost.add(ResourceTime::new("page faults", memory.page_faults));
        threads::overheads(self.program, id, team, cpu).into_iter().for_each(|overhead| cost.add(overhead));
        self.add_bulk(id, &mut cost);
        (cost, slack)
    }

    /// Prices the uses that have no addresses by a roofline.
    fn add_bulk(&self, id: LoopId, cost: &mut Cost) {
        let (cpu, uses) = (self.cpu, &self.program.loops[id].bulk);
        let caches = cpu.caches();
        let all_data = Bytes(self.program.arrays.iter().map(|array| array.bytes).sum());
        let (mut floating, mut memory, mut bytes, mut level) = (Seconds(0.0), Seconds(0.0), 0.0, caches.len());
        for bulk in uses {
            let threads = (self.teams[id].threads * bulk.tasks).clamp(1.0, self.teams[id].available);
            if bulk.is_flops {
                let lanes = cpu.vector.0
                    / if bulk.has(vocabulary::SINGLE) || bulk.has(vocabulary::INTEGER) { 4.0 } else { 8.0 };
                let special = bulk
                    .traits
                    .iter()
                    .find_map(|name| cpu.functions.get(name).or((name == vocabulary::DIVIDE).then_some(&cpu.divide)));
                floating += special.unwrap_or(&cpu.add).interval
                    * (bulk.instructions(lanes, cpu.fma.is_some()) / threads)
                    / cpu.clock;
                continue;
            }
            let holds_all = |cache: &&crate::machine::Cache| {
                all_data.0 > 0.0
                    && all_data <= cache.size * (cache.usable * (threads / f64::from(cache.shared_by)).ceil())
            };
            level = caches.iter().position(holds_all).unwrap_or(caches.len());
            let moved = Bytes(bulk.traffic(cpu.l1.line.0));
            let from_dram =
                (cpu.core_dram.many_streams * threads).min(cpu.dram.sustained(Pattern::stream(cpu.l1.line)).bandwidth);
            memory += caches
                .get(level)
                .map_or(moved / from_dram, |cache| cache.stream * (moved / cache.line / threads) / cpu.clock);
            bytes += moved.0;
        }
        cost.fills.iter_mut().take(level).for_each(|filled| *filled += bytes);
        let mut both = [
            ResourceTime::new(core::FLOATING, floating),
            ResourceTime::moving(&traffic::level_name(cpu, level), bytes, memory),
        ];
        both.sort_by(|a, b| a.seconds.0.total_cmp(&b.seconds.0));
        let [shorter, longer] = both;
        cost.resources.push(shorter);
        cost.add(longer);
    }
}
