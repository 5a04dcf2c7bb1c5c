//! The simulator's DRAM: its interface, timing and address mapping.

use super::{Config, Dialect};
use crate::error::Result;
use crate::machine::import::options::leading_number;
use crate::machine::{Dram, Timing};
use crate::units::{Bytes, Cycles, Seconds};

const TIMING: &str = "dram_timing_opt";
/// The fields of the timing option in their positional order, with their defaults.
const FIELDS: [(&str, f64); 14] = [
    ("nbk", 4.0),
    ("CCD", 2.0),
    ("RRD", 8.0),
    ("RCD", 12.0),
    ("RAS", 21.0),
    ("RP", 13.0),
    ("RC", 34.0),
    ("CL", 9.0),
    ("WL", 4.0),
    ("CDLR", 5.0),
    ("WR", 13.0),
    ("nbkgrp", 1.0),
    ("CCDL", 0.0),
    ("RTPL", 0.0),
];
/// The queue taken for a scheduler whose own has no limit.
const UNLIMITED_QUEUE: f64 = 128.0;

impl Config<'_> {
    fn timing_fields(&self) -> Result<[f64; 14]> {
        let mut values = FIELDS.map(|(_, default)| default);
        let Some(text) = self.options.text(TIMING).filter(|text| text.contains('=')) else {
            return self.options.numbers(TIMING, values);
        };
        let words: Vec<&str> = text.split(['=', ':', ';', ' ']).filter(|word| !word.is_empty()).collect();
        for pair in words.chunks(2) {
            let value = pair
                .get(1)
                .and_then(|value| leading_number(value))
                .ok_or_else(|| self.options.fault(TIMING, "a list of NAME=CYCLES"))?;
            FIELDS.iter().position(|(name, _)| *name == pair[0]).into_iter().for_each(|place| values[place] = value);
        }
        Ok(values)
    }

    pub(super) fn dram(&self, request: Bytes) -> Result<Dram> {
        let options = self.options;
        options.start_derivation();
        let (channels, clock) = (options.positive("n_mem", 8.0)?, self.clocks()?[3]);
        let interface =
            Dram { channels: Some(channels as u32), clock: Some(clock), latency: Seconds(0.0), ..Dram::default() };
        if options.switch("simple_dram_model", false)? {
            let requests = options.positive("simple_dram_clock_multiplier", 1.0)?;
            options.derived(
                "peak DRAM",
                format!(
                    "{channels} channels × {clock} × {} × {requests} requests a cycle = {}",
                    request.exact(),
                    request * clock * (channels * requests)
                ),
            );
            return Ok(Dram { atom: Some(request), interval: Some(Cycles(1.0 / requests)), ..interface });
        }
        let (chips, width, transfers) = (
            options.positive("n_mem_per_ctrlr", 1.0)?,
            options.positive("dram_buswidth", 4.0)?,
            options.positive("dram_burst_length", 4.0)?,
        );
        let atom = Bytes(chips * width * transfers);
        let [banks, ccd, rrd, rcd, ras, rp, rc, cl, wl, cdlr, wr, groups, ccd_long, rtp_long] = self.timing_fields()?;
        let peak = atom * clock * (channels / ccd.max(1.0));
        options.derived("peak DRAM", format!("{channels} channels × {clock} × ({chips} chips × {width} B × burst {transfers}) / tCCD {ccd} = {:.1} GB/s", peak.0 / 1e9));
        let burst = transfers
            / if self.dialect == Dialect::V3_0 {
                2.0
            } else {
                options.positive("dram_data_command_freq_ratio", 2.0)?
            };
        let mapping = options.text("mem_addr_mapping").map(|text| text.rsplit(';').next().unwrap_or(text));
        let reach = |letters: &[char], default: f64| {
            mapping.map_or(default, |mapping| (mapping.matches(letters).count() as f64).exp2())
        };
        let turns = f64::from(!options.switch("dram_elimnate_rw_turnaround", false)?);
        let queue = Some(options.number("frfcfs_dram_sched_queue_size", 0.0)?)
            .filter(|entries| *entries > 0.0)
            .unwrap_or(UNLIMITED_QUEUE);
        let timing = Timing {
            ranks: 1,
            banks: banks.min(reach(&['B'], 4.0)).max(1.0) as u32,
            groups: groups.max(1.0) as u32,
            row: Bytes(reach(&['C', 'S'], 2048.0)),
            queue: if options.number("dram_scheduler", 1.0)? == 0.0 { 1 } else { queue as u32 },
            interleave: None,
            write_batch: (options.number("dram_scheduler", 1.0)? != 0.0).then_some(queue as u32),
            closes_rows: false,
            rank_switch: Cycles(0.0),
            dual_command_bus: options.switch("dram_dual_bus_interface", false)?,
            burst: Cycles(burst),
            ccd: Cycles(ccd),
            ccd_long: Cycles(ccd_long),
            rrd: Cycles(rrd),
            faw: Cycles(0.0),
            rcd: Cycles(rcd),
            ras: Cycles(ras),
            rp: Cycles(rp),
            rc: Cycles(rc),
            cl: Cycles(cl),
            rtp: Cycles(burst.max(rtp_long)),
            wtp: Cycles(wl + burst + wr),
            rtw: Cycles((cl + burst + 2.0 - wl).max(0.0) * turns),
            wtr: Cycles((wl + burst + cdlr) * turns),
            rfc: Cycles(0.0),
            refi: Cycles(1.0),
        };
        options.derived("DRAM timing", timing.summary());
        Ok(Dram { atom: Some(atom), timing: Some(timing), ..interface })
    }
}
