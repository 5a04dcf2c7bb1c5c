//! Finds transfers that are missing or not needed, by following which side holds the newest copy of each array.
//!
//! Arrays are followed whole, and every loop twice, so that what one trip leaves meets the next.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use super::nest::{Direction, Item, LoopId, Program, Transfer};
use crate::error::Location;
use crate::units::{Seconds, as_number};

/// A transfer that is missing or not needed. Field names are the JSON keys.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TransferFault {
    /// `missing` or `redundant`.
    pub kind: &'static str,
    /// The file that it is in.
    pub file: String,
    /// The line of the transfer, or of the loop that lacks one.
    pub line: u32,
    /// The array.
    pub array: String,
    /// What is wrong, as a sentence.
    pub message: String,
    /// The time that it wastes.
    #[serde(serialize_with = "as_number")]
    pub wasted_seconds: Seconds,
}

/// What is known of one array on one side.
#[derive(Clone, Default)]
struct Copy<'a> {
    /// The other side has written it since anything was last sent here.
    is_stale: bool,
    /// The bytes that it has in common with the other side, since a transfer.
    shared: f64,
    /// The transfer here whose data nothing has read yet, with how many of its runs this one stands for.
    unread: Option<(&'a Transfer, f64)>,
}

struct Walk<'a> {
    program: &'a Program,
    is_offloaded: &'a [bool],
    /// The host's copy of each array, and the device's.
    copies: Vec<[Copy<'a>; 2]>,
    /// The runs of each transfer that are not needed, and why.
    redundant: IndexMap<*const Transfer, (&'a Transfer, f64, &'static str)>,
    missing: IndexMap<(usize, bool), &'a Location>,
    steps: usize,
}

/// Beyond this many steps, loops are followed once.
const MOST_STEPS: usize = 200_000;

/// `time` gives that of all the runs of a transfer. Only a whole program is known to start with nothing on the device.
pub(super) fn faults(
    program: &Program,
    is_offloaded: &[bool],
    is_whole: bool,
    time: &dyn Fn(&Transfer) -> Seconds,
) -> Vec<TransferFault> {
    let mut walk = Walk {
        program,
        is_offloaded,
        copies: vec![Default::default(); program.arrays.len()],
        redundant: IndexMap::new(),
        missing: IndexMap::new(),
        steps: 0,
    };
    walk.body(0, 1.0);
    for copies in std::mem::take(&mut walk.copies).into_iter().filter(|_| is_whole) {
        copies[1].unread.into_iter().for_each(|(transfer, runs)| walk.waste(transfer, runs, "nothing reads it there"));
    }
    let side = |is_device: bool| if is_device { "device" } else { "host" };
    let fault =
        |kind: &'static str, at: &Location, array: usize, message: String, wasted_seconds: Seconds| TransferFault {
            kind,
            file: at.file.to_string(),
            line: at.line,
            array: program.arrays[array].name.clone(),
            message: format!("`{}` {message}", program.arrays[array].name),
            wasted_seconds,
        };
    let missing = walk.missing.iter().map(|((array, on_device), at)| {
        let message = format!(
            "is read on the {} after the {} wrote it, and no transfer lies between",
            side(*on_device),
            side(!on_device)
        );
        fault("missing", at, *array, message, Seconds(0.0))
    });
    // An array that the device uses and no transfer names may be another name for those that it seems not to use.
    let transferred = |item: &Item| if let Item::Transfer(transfer) = item { transfer.array } else { None };
    let moved: BTreeSet<usize> = program.loops.iter().flat_map(|nest| &nest.items).filter_map(transferred).collect();
    let used: BTreeSet<usize> =
        program.accesses.iter().filter(|access| is_offloaded[access.home]).map(|access| access.array).collect();
    let has_alias = used.difference(&moved).any(|array| !program.arrays[*array].is_fresh);
    let is_certain = |(transfer, ..): &&(&Transfer, f64, &str)| {
        !has_alias || transfer.array.is_some_and(|array| used.contains(&array))
    };
    let redundant = walk.redundant.values().filter(is_certain).filter_map(|(transfer, runs, reason)| {
        let share = (runs / transfer.count).min(1.0);
        let often = if share < 0.999 { format!(" in {:.0}% of its runs", 100.0 * share) } else { String::new() };
        let message =
            format!("need not be copied to the {}{often}: {reason}", side(transfer.direction == Direction::ToDevice));
        Some(fault("redundant", &transfer.at, transfer.array?, message, time(transfer) * share))
    });
    missing.chain(redundant).collect()
}

impl<'a> Walk<'a> {
    fn waste(&mut self, transfer: &'a Transfer, runs: f64, reason: &'static str) {
        self.redundant.entry(transfer).or_insert((transfer, 0.0, reason)).1 += runs;
    }

    /// One trip of a loop, which stands for `share` of all its trips.
    fn body(&mut self, id: LoopId, share: f64) {
        for item in &self.program.loops[id].items {
            self.steps += 1;
            match item {
                Item::Transfer(transfer) => self.transfer(transfer, transfer.count * share),
                Item::Access(access) => self.access(id, *access),
                Item::Loop(inner) => {
                    let nest = &self.program.loops[*inner];
                    let repeats = nest.mean_trips() > 1.0 && nest.region.is_none() && self.steps < MOST_STEPS;
                    let first = if repeats { 1.0 / nest.mean_trips() } else { 1.0 };
                    self.body(*inner, share * first);
                    repeats.then(|| self.body(*inner, share * (1.0 - first)));
                }
                _ => {}
            }
        }
    }

    fn transfer(&mut self, transfer: &'a Transfer, runs: f64) {
        let Some(array) = transfer.array.filter(|_| transfer.direction != Direction::BetweenNodes) else { return };
        let (there, bytes) = (usize::from(transfer.direction == Direction::ToDevice), transfer.bytes / transfer.count);
        let is_whole = bytes >= self.program.arrays[array].bytes;
        let copies = &mut self.copies[array];
        let (is_repeated, replaced) =
            (is_whole && copies[there].shared >= bytes, copies[there].unread.filter(|_| is_whole));
        copies[1 - there].unread = None;
        copies.iter_mut().for_each(|copy| copy.shared = copy.shared.max(bytes));
        copies[there].is_stale = false;
        match replaced {
            _ if is_repeated => self.waste(transfer, runs, "neither side has changed it since it was last copied"),
            Some((earlier, runs)) => self.waste(earlier, runs, "it is copied again before anything reads it"),
            None => {}
        }
        self.copies[array][there].unread = (!is_repeated).then_some((transfer, runs)).or(replaced);
    }

    fn access(&mut self, home: LoopId, id: usize) {
        let (access, here) = (&self.program.accesses[id], usize::from(self.is_offloaded[home]));
        let (region, copies) = (self.program.loops[home].region.unwrap_or(home), &mut self.copies[access.array]);
        let unread = copies[here].unread.take();
        if !access.is_store {
            if copies[here].is_stale {
                self.missing.entry((access.array, here == 1)).or_insert(&self.program.loops[region].site.at);
            }
            return;
        }
        copies.iter_mut().for_each(|copy| copy.shared = 0.0);
        (copies[here].is_stale, copies[1 - here].is_stale) = (false, true);
        let moves = access.strides.iter().filter(|stride| stride.bytes != 0.0 && stride.of >= region);
        let written = moves.map(|stride| self.program.loops[stride.of].mean_trips()).product::<f64>() * access.bytes;
        let is_certain = !access.is_random && access.runs >= self.program.loops[home].trips;
        if let Some((transfer, runs)) =
            unread.filter(|(transfer, _)| is_certain && written >= transfer.bytes / transfer.count)
        {
            self.waste(transfer, runs, "all of it is overwritten there before anything reads it");
        }
    }
}
