//! Lays work out in time where queues and tasks let it overlap.
//!
//! A loop's trips are laid out one at a time for the first few; later ones repeat the last gap.

use std::collections::BTreeMap;

use super::nest::{Direction, Item, LoopId, Program, Role, Transfer};
use crate::units::Seconds;

/// How many trips of a loop with queued work are laid out before it is taken to be steady.
const TRIPS_LAID_OUT: f64 = 4.0;

/// What can be busy while the host goes on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Host,
    Queue(i64),
    /// The device runs one kernel at a time, and its link one transfer each way.
    Device,
    Link(bool),
}

type Clocks = BTreeMap<Lane, Seconds>;

/// The costs that are laid out.
pub(super) struct Timeline<'a> {
    pub program: &'a Program,
    /// The time of each loop with all that is inside it, over all its runs.
    pub inclusive: &'a [Seconds],
    /// Whether each region runs on a device, beside the host.
    pub is_offloaded: &'a [bool],
    pub transfer_time: &'a dyn Fn(&Transfer) -> Seconds,
}

impl Timeline<'_> {
    /// When the last work ends.
    pub fn length(&self) -> Seconds {
        let mut clocks = Clocks::new();
        self.body(0, &mut clocks);
        latest(&clocks)
    }

    fn overlaps(&self, id: LoopId) -> bool {
        self.program.loops[self.program.subtree(id)].iter().any(|nest| {
            nest.as_region().is_some_and(|region| region.queue.is_some())
                || nest
                    .items
                    .iter()
                    .any(|item| matches!(item, Item::Transfer(Transfer { queue: Some(_), .. }) | Item::Wait { .. }))
        })
    }

    /// One trip of a loop; work that does not run in every trip takes its share.
    fn body(&self, id: LoopId, clocks: &mut Clocks) {
        let nest = &self.program.loops[id];
        let transfers = nest.items.iter().filter_map(|item| {
            if let Item::Transfer(transfer) = item { Some((self.transfer_time)(transfer)) } else { None }
        });
        let own = self.inclusive[id] - nest.children().map(|child| self.inclusive[child]).chain(transfers).sum();
        occupy(clocks, &[Lane::Host], own.max(Seconds(0.0)) / nest.trips);
        for item in &nest.items {
            match item {
                Item::Transfer(transfer) if transfer.direction != Direction::BetweenNodes => {
                    let link = Lane::Link(transfer.direction == Direction::ToDevice);
                    occupy(
                        clocks,
                        &[transfer.queue.map_or(Lane::Host, Lane::Queue), link],
                        (self.transfer_time)(transfer) / nest.trips,
                    );
                }
                Item::Transfer(message) => occupy(clocks, &[Lane::Host], (self.transfer_time)(message) / nest.trips),
                Item::Wait { queues, queue } => {
                    let awaited = clocks.iter().filter(
                        |(lane, _)| matches!(lane, Lane::Queue(number) if queues.is_empty() || queues.contains(number)),
                    );
                    let done = awaited.map(|(_, time)| *time).fold(Seconds(0.0), Seconds::max);
                    let waiter = clocks.entry(queue.map_or(Lane::Host, Lane::Queue)).or_default();
                    *waiter = waiter.max(done);
                }
                Item::Loop(inner) => self.inner(*inner, nest.trips, clocks),
                _ => {}
            }
        }
    }

    fn inner(&self, id: LoopId, outer_trips: f64, clocks: &mut Clocks) {
        let nest = &self.program.loops[id];
        let (time, trips) = (self.inclusive[id] / outer_trips, nest.trips / outer_trips);
        match &nest.role {
            Role::Region(region) if self.is_offloaded[id] => {
                occupy(clocks, &[region.queue.map_or(Lane::Host, Lane::Queue), Lane::Device], time)
            }
            Role::Loop | Role::Call(_) if trips >= 1.0 && nest.region.is_none() && self.overlaps(id) => {
                let laid_out = trips.floor().min(TRIPS_LAID_OUT);
                let mut before = clocks.clone();
                for _ in 0..laid_out as usize {
                    before.clone_from(clocks);
                    self.body(id, clocks);
                }
                for (lane, clock) in clocks {
                    *clock += (*clock - before.get(lane).copied().unwrap_or_default()) * (trips - laid_out);
                }
            }
            _ => occupy(clocks, &[Lane::Host], time),
        }
    }
}

fn latest(clocks: &Clocks) -> Seconds {
    clocks.values().copied().fold(Seconds(0.0), Seconds::max)
}

/// Work starts once the host has issued it and all its lanes are free.
fn occupy(clocks: &mut Clocks, lanes: &[Lane], time: Seconds) {
    let start =
        lanes.iter().chain(&[Lane::Host]).filter_map(|lane| clocks.get(lane)).copied().fold(Seconds(0.0), Seconds::max);
    clocks.extend(lanes.iter().map(|lane| (*lane, start + time)));
}
