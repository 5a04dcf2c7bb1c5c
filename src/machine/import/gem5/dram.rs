//! The memory controllers of a gem5 system, whose times are in ticks.

use super::{Object, TICK};
use crate::error::{Error, Result};
use crate::machine::{Dram, Timing};
use crate::units::{Bandwidth, Bytes, Cycles, Hertz};

pub(super) fn read(objects: &[Object]) -> Result<Dram> {
    let of_kind =
        |kinds: &[&str]| objects.iter().filter(|object| kinds.contains(&object.kind())).copied().collect::<Vec<_>>();
    match (of_kind(&["DRAMInterface", "DRAMCtrl"]).as_slice(), of_kind(&["SimpleMemory"]).first()) {
        (channels @ [first, ..], _) => {
            let controller = objects.iter().find(|object| object.text("dram") == Some(first.path)).unwrap_or(first);
            with_timing(*first, *controller, channels.len() as f64)
        }
        ([], Some(simple)) => Ok(Dram {
            bandwidth: Some(Bandwidth(1.0 / (simple.positive("bandwidth")? * TICK.0))),
            latency: TICK * simple.number("latency", 0.0)?,
            ..Dram::default()
        }),
        ([], None) => Err(Error::new("this gem5 config has no memory that can be read")
            .help("it needs a DRAMInterface, a DRAMCtrl or a SimpleMemory")),
    }
}

fn with_timing(channel: Object, controller: Object, channels: f64) -> Result<Dram> {
    channel.options.start_derivation();
    let (chips, width, length) = (
        channel.positive("devices_per_rank")?,
        channel.positive("device_bus_width")?,
        channel.positive("burst_length")?,
    );
    let (atom, burst_ticks) = (Bytes(chips * width * length / 8.0), channel.positive("tBURST")?);
    channel.options.derived(
        "peak DRAM",
        format!(
            "{channels} channels × {chips} chips × {width} bits × burst {length} / {} = {}",
            TICK * burst_ticks,
            atom * channels / (TICK * burst_ticks)
        ),
    );
    let period = channel.positive("tCK")?.min(burst_ticks);
    let cycles = |name: &str| channel.number(name, 0.0).map(|ticks| Cycles(ticks / period));
    let (burst, cl, ras, rp) = (cycles("tBURST")?, cycles("tCL")?, cycles("tRAS")?, cycles("tRP")?);
    let write_latency = if channel.text("tCWL").is_some() { cycles("tCWL")? } else { cl };
    let (groups, row) =
        (channel.number("bank_groups_per_rank", 0.0)?, Bytes(chips * channel.positive("device_rowbuffer_size")?));
    let ranks = channel.positive("ranks_per_channel")?;
    let timing = Timing {
        ranks: ranks as u32,
        banks: channel.positive("banks_per_rank")? as u32,
        groups: groups.max(1.0) as u32,
        row,
        interleave: (groups > 1.0 && channel.text("addr_mapping") != Some("RoCoRaBaCh")).then_some(row),
        queue: channel.number("read_buffer_size", 32.0)?.max(1.0) as u32,
        write_batch: Some(controller.number("min_writes_per_switch", 16.0)?.max(1.0) as u32),
        closes_rows: channel.text("page_policy") == Some("close"),
        dual_command_bus: false,
        burst,
        ccd: burst,
        ccd_long: cycles("tCCD_L")?,
        rrd: cycles("tRRD")?,
        faw: Some(channel.number("activation_limit", 0.0)?)
            .filter(|limit| *limit > 0.0)
            .map_or(Ok(Cycles(0.0)), |limit| cycles("tXAW").map(|window| window * (4.0 / limit)))?,
        rcd: cycles("tRCD")?,
        ras,
        rp,
        rc: ras + rp,
        cl,
        rtp: cycles("tRTP")?,
        wtp: write_latency + burst + cycles("tWR")?,
        rtw: burst + cycles("tRTW")?,
        wtr: burst + cycles("tWTR")? + write_latency,
        rank_switch: cycles("tCS")?,
        rfc: cycles("tRFC")?,
        refi: cycles("tREFI")?.max(Cycles(1.0)),
    };
    channel.options.derived("DRAM timing", timing.summary());
    Ok(Dram {
        capacity: Some(Bytes(channel.number("device_size", 0.0)? * chips * ranks * channels))
            .filter(|bytes| bytes.0 > 0.0),
        channels: Some(channels as u32),
        clock: Some(Hertz(1.0 / (period * TICK.0))),
        atom: Some(atom),
        latency: TICK
            * (controller.number("static_frontend_latency", 0.0)?
                + controller.number("static_backend_latency", 0.0)?),
        timing: Some(timing),
        ..Dram::default()
    })
}
