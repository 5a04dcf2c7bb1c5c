//! Main memory, and the bandwidth and latency that follow from its timing.

use serde::{Deserialize, Serialize};

use crate::units::{Bandwidth, Bytes, Cycles, Hertz, Seconds, rounded};

/// Main memory: an interface with or without timing, or only a measured bandwidth.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dram {
    /// How much it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Bytes>,
    /// Independent channels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channels: Option<u32>,
    /// The command clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Hertz>,
    /// What one column command moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub atom: Option<Bytes>,
    /// Command cycles between column commands, where there is no `timing`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Cycles>,
    /// The share of the peak that streams reach, where there is no `timing`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efficiency: Option<f64>,
    /// The share of that which is lost when half of the bytes are written, as the bus turns round.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turnaround: Option<f64>,
    /// What streams reach, where the interface is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<Bandwidth>,
    /// What a written byte costs beside one that is read, where there is no `timing`; 1 if not given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_cost: Option<f64>,
    /// What a miss adds to the latency of the last cache, apart from what `timing` gives.
    pub latency: Seconds,
    /// The constraints between commands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
}

/// The organisation of one channel, and its constraints in command cycles, under their JEDEC names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// Ranks on a channel.
    pub ranks: u32,
    /// Banks of a rank that addresses reach.
    pub banks: u32,
    /// Bank groups of a rank.
    pub groups: u32,
    /// The size of a row.
    pub row: Bytes,
    /// How many requests the controller chooses among.
    pub queue: u32,
    /// How many bytes of a stream stay in one bank group, unless its requests spread over all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interleave: Option<Bytes>,
    /// How many writes are issued together, where they have a buffer of their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write_batch: Option<u32>,
    /// Whether a row is closed after each request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closes_rows: bool,
    /// Whether row and column commands can share a cycle.
    pub dual_command_bus: bool,
    /// The data of one column command.
    #[serde(rename = "tBURST")]
    pub burst: Cycles,
    /// Column to column, in different groups.
    #[serde(rename = "tCCD")]
    pub ccd: Cycles,
    /// Column to column, in one group.
    #[serde(rename = "tCCDL")]
    pub ccd_long: Cycles,
    /// Activate to activate, in different banks.
    #[serde(rename = "tRRD")]
    pub rrd: Cycles,
    /// The window of four activates.
    #[serde(rename = "tFAW")]
    pub faw: Cycles,
    /// Activate to column.
    #[serde(rename = "tRCD")]
    pub rcd: Cycles,
    /// Activate to precharge.
    #[serde(rename = "tRAS")]
    pub ras: Cycles,
    /// Precharge to activate.
    #[serde(rename = "tRP")]
    pub rp: Cycles,
    /// Activate to activate, in one bank.
    #[serde(rename = "tRC")]
    pub rc: Cycles,
    /// Read to data.
    #[serde(rename = "tCL")]
    pub cl: Cycles,
    /// Read to precharge.
    #[serde(rename = "tRTP")]
    pub rtp: Cycles,
    /// Write command to precharge.
    #[serde(rename = "tWTP")]
    pub wtp: Cycles,
    /// Read command to write command.
    #[serde(rename = "tRTW")]
    pub rtw: Cycles,
    /// Write command to read command.
    #[serde(rename = "tWTR")]
    pub wtr: Cycles,
    /// What a change of rank adds.
    #[serde(default, rename = "tRTRS")]
    pub rank_switch: Cycles,
    /// The length of a refresh; 0 for none.
    #[serde(rename = "tRFC")]
    pub rfc: Cycles,
    /// The time between refreshes.
    #[serde(rename = "tREFI")]
    pub refi: Cycles,
}

/// How memory is being used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern {
    /// The bytes of one request.
    pub request: Bytes,
    /// How many bytes are wanted from a row each time that it is opened; infinite for a stream.
    pub run: Bytes,
    /// The share of the bytes that are written.
    pub written: f64,
}

/// A sustained bandwidth, and what keeps it there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    /// Bytes that the requester wanted, per second.
    pub bandwidth: Bandwidth,
    /// The constraint that binds.
    pub cause: &'static str,
}

impl Pattern {
    /// Reading in sequence.
    pub fn stream(request: Bytes) -> Self {
        Self { request, run: Bytes(f64::INFINITY), written: 0.0 }
    }

    /// Reading at random.
    pub fn random(request: Bytes) -> Self {
        Self { request, run: request, written: 0.0 }
    }
}

impl Dram {
    /// What the interface allows, if that is known.
    pub fn peak(&self) -> Option<Bandwidth> {
        let interval =
            self.timing.as_ref().map(|timing| timing.ccd.max(Cycles(1.0))).or(self.interval).unwrap_or(Cycles(1.0));
        Some(self.atom? * self.clock? * f64::from(self.channels?) / interval.0)
    }

    /// What it sustains with full queues and evenly spread addresses.
    pub fn sustained(&self, pattern: Pattern) -> Limit {
        let for_writes = 1.0 + pattern.written * (self.write_cost.unwrap_or(1.0) - 1.0);
        let (Some(peak), Some(atom)) = (self.peak(), self.atom) else {
            return Limit {
                bandwidth: self.bandwidth.unwrap_or_default() / for_writes,
                cause: "the measured bandwidth",
            };
        };
        // A request smaller than a burst still takes a whole one.
        let commands = (pattern.request / atom).ceil();
        let useful = pattern.request / (atom * commands);
        let (share, cause) = match &self.timing {
            Some(timing) => timing.share_of_peak(
                commands
                    * if timing.closes_rows { 1.0 } else { (pattern.run.min(timing.row) / pattern.request).max(1.0) },
                atom,
                commands,
                pattern.written,
            ),
            None => {
                let lost = self.turnaround.unwrap_or(0.0).min(0.9) * 4.0 * pattern.written * (1.0 - pattern.written);
                (self.efficiency.unwrap_or(1.0) * (1.0 - lost) / for_writes, "the interface")
            }
        };
        Limit { bandwidth: peak * (share * useful), cause }
    }

    /// What a miss adds to the latency of the last cache, when this share of the requests find their row open.
    pub fn latency(&self, row_hits: f64) -> Seconds {
        let access = self.timing.as_ref().zip(self.clock).map(|(timing, clock)| {
            (timing.cl
                + timing.burst
                + if timing.closes_rows { timing.rcd } else { (timing.rp + timing.rcd) * (1.0 - row_hits) })
                / clock
        });
        self.latency + access.unwrap_or_default()
    }
}

impl Timing {
    /// Its main figures in a line.
    pub(super) fn summary(&self) -> String {
        let figures = [
            ("tCCD", self.ccd),
            ("tCCDL", self.ccd_long),
            ("tRRD", self.rrd),
            ("tFAW", self.faw),
            ("tRC", self.rc),
            ("tCL", self.cl),
            ("tRCD", self.rcd),
            ("tRP", self.rp),
        ];
        let cycles = figures.map(|(name, cycles)| format!("{name} {}", rounded(cycles.0))).join(", ");
        format!(
            "{} banks in {} groups; {cycles}; refresh takes {:.1}% of the time",
            self.banks,
            self.groups,
            100.0 * (self.rfc / self.refi)
        )
    }

    /// The mean cycles between column commands, when this many follow each other in a row.
    fn gap(&self, columns: f64, atom: Bytes) -> Cycles {
        let within_group = self.ccd.max(self.ccd_long).max(Cycles(1.0));
        let among = |groups: f64| self.ccd.max(Cycles(1.0)).max(self.ccd_long / groups);
        let Some(stay) = self.interleave.filter(|_| columns > 1.0) else { return among(self.groups.into()) };
        // A stream has commands for the next group only once the queue reaches beyond the end of this one.
        let stays_in_view = f64::from(self.queue) / (stay / atom).min(columns * (stay / self.row).max(1.0));
        let shared = (2.0 * stays_in_view).min(1.0);
        among((2.0 * stays_in_view).clamp(2.0, f64::from(self.groups).max(2.0))) * shared
            + within_group * (1.0 - shared)
    }

    /// The share of the peak that is reached with `columns` commands per opening of a row, and what binds.
    fn share_of_peak(&self, columns: f64, atom: Bytes, commands_per_request: f64, written: f64) -> (f64, &'static str) {
        let (fastest, ranks, gap) = (self.ccd.max(Cycles(1.0)), f64::from(self.ranks), self.gap(columns, atom));
        let close = self.wtp * written + self.rtp * (1.0 - written);
        let open_to_open = self
            .rc
            .max(self.ras + self.rp)
            .max(self.rcd + fastest.max(self.ccd_long) * (columns - 1.0) + close + self.rp);
        // The controller turns the bus round once for each batch of writes, or else for each queue of requests.
        let round =
            self.write_batch.map_or(f64::from(self.queue), |batch| f64::from(batch) / written) * commands_per_request;
        let turning =
            (self.rtw + self.wtr - gap * 2.0).max(Cycles(0.0)) / round * f64::from(written > 0.0 && written < 1.0);
        let constraints = [
            (
                (gap + turning) * columns + self.rank_switch * (1.0 - 1.0 / ranks),
                if gap > fastest { "column commands in one bank group (tCCDL)" } else { "column commands (tCCD)" },
            ),
            (self.rrd.max(self.faw / 4.0) / ranks, "row activations (tRRD, tFAW)"),
            (open_to_open / (f64::from(self.banks) * ranks), "the bank cycle (tRC)"),
            (Cycles(if self.dual_command_bus { columns.max(2.0) } else { columns + 2.0 }), "the command bus"),
        ];
        let (period, cause) =
            constraints.into_iter().rev().max_by(|a, b| a.0.0.total_cmp(&b.0.0)).unwrap_or(constraints[0]);
        // A refresh also closes every row, and the first access after it must open one.
        let lost = if self.rfc.0 > 0.0 { (self.rfc + self.rp + self.rcd) / self.refi } else { 0.0 };
        (fastest * columns / period * (1.0 - lost).max(f64::EPSILON), cause)
    }
}
