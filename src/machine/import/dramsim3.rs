//! Reads a DRAMsim3 config, which describes only memory.

use std::path::Path;

use super::options::Options;
use crate::error::Result;
use crate::machine::{Assumed, Change, Dram, Hardware, Timing, shipped};
use crate::units::{Bytes, Cycles, Hertz, Seconds};

const SECTIONS: [&str; 3] = ["dram_structure", "timing", "system"];
const PROTOCOLS: [&str; 10] = ["DDR3", "DDR4", "GDDR5", "GDDR5X", "GDDR6", "LPDDR", "LPDDR3", "LPDDR4", "HBM", "HBM2"];

pub(super) fn recognises(text: &str) -> bool {
    text.lines()
        .any(|line| ["[dram_structure]", "[timing]"].iter().any(|name| line.trim().to_lowercase().starts_with(name)))
}

pub(super) fn read(path: &Path, text: &str, changes: &mut Vec<Change>) -> Result<Hardware> {
    let mut options = Options::default();
    options.add_ini(path, &text.to_lowercase());
    // A first reading tells which names are the simulator's own.
    let _ = dram(&options);
    changes.retain(|change| {
        let key = change.key.to_lowercase();
        let mut names = SECTIONS.iter().map(|section| format!("{section}.{key}")).chain([key.clone()]);
        names.find(|name| options.was_asked(name)).map(|name| options.set(&name, &change.value)).is_none()
    });
    options.forget_derivations();
    let (dram, (host, description)) = (dram(&options)?, shipped::typical_cpu()?);
    Ok(Hardware {
        cpu: Some(host.with_dram(dram)),
        assumed: Some(Assumed::Processor),
        assumptions: vec![format!(
            "the file describes only memory, so the processor is {description}; name another with -m MACHINE+FILE"
        )],
        derivations: options.into_derivations(),
        ..super::described(path, "a memory as DRAMsim3 simulates it")
    })
}

fn dram(options: &Options) -> Result<Dram> {
    let word = |name: &str, default: &str| {
        options.text(name).and_then(|text| text.split([' ', '\t', ';']).next()).unwrap_or(default).to_uppercase()
    };
    let size = |name: &str, default: f64| options.positive(&format!("dram_structure.{name}"), default);
    let cycles = |name: &str, default: f64| options.number(&format!("timing.{name}"), default).map(Cycles);
    let protocol = word("dram_structure.protocol", "DDR3");
    if !PROTOCOLS.contains(&protocol.as_str()) {
        return Err(options.fault("dram_structure.protocol", &format!("one of {}", PROTOCOLS.join(", "))));
    }
    let (is_graphics, is_stacked) = (protocol.starts_with("GDDR"), protocol.starts_with("HBM"));
    let (channels, bus) =
        (options.positive("system.channels", 1.0)?, Bytes(options.positive("system.bus_width", 64.0)? / 8.0));
    let (period, length) = (options.positive("timing.tck", 1.0)?, options.number("dram_structure.bl", 8.0)?);
    let per_cycle = match protocol.as_str() {
        "GDDR5" => 4.0,
        "GDDR5X" => 8.0,
        "GDDR6" => 16.0,
        _ => 2.0,
    };
    // A burst length of 0 stands for an ideal bus with the protocol's usual burst.
    let usual_length = if is_stacked { 4.0 } else { 8.0_f64.max(per_cycle) };
    let (burst, length) = (Cycles((length / per_cycle).floor()), if length > 0.0 { length } else { usual_length });
    let (atom, clock, ccd) = (bus * length, Hertz(1e9 / period), burst.max(cycles("tccd_s", 4.0)?).max(Cycles(1.0)));
    let peak = atom * clock * (channels / ccd.0);
    options.derived(
        "peak DRAM",
        format!("{channels} channels × {} × burst {length} / ({ccd} × {period} ns) = {peak}", bus.exact()),
    );

    let (groups, per_group) = (size("bankgroups", 2.0)?, size("banks_per_group", 2.0)?);
    let has_groups = groups > 1.0
        && !["FALSE", "NO", "OFF", "0"].contains(&word("dram_structure.bankgroup_enable", "TRUE").as_str());
    let row = bus * size("columns", 1024.0)? * if is_graphics { length } else { 1.0 + f64::from(is_stacked) };
    let rank = row * size("rows", 65536.0)? * (groups * per_group);
    let ranks = (Bytes(options.positive("system.channel_size", 1024.0)? * 1048576.0) / rank).floor().max(1.0);
    options.derived(
        "ranks",
        format!("{ranks} of {} banks with rows of {}, {} each", groups * per_group, row.exact(), rank.exact()),
    );
    // The fields below the bank group in an address say how long a stream stays in one group.
    let mapping = word("system.address_mapping", "CHROBABGRACO");
    let below_group = mapping.as_bytes().rchunks(2).take_while(|field| *field != b"BG");
    let stay = below_group.fold(atom, |stay, field| match field {
        b"CO" => stay * (row / atom),
        b"BA" => stay * per_group,
        b"RO" => stay * 65536.0,
        _ => stay,
    });

    let (additive, cl, cwl, rank_switch) =
        (cycles("al", 0.0)?, cycles("cl", 12.0)?, cycles("cwl", 12.0)?, cycles("trtrs", 2.0)?);
    let (ras, rp, queue) =
        (cycles("tras", 24.0)?, cycles("trp", 10.0)?, options.positive("system.trans_queue_size", 32.0)?);
    let timing = Timing {
        ranks: ranks as u32,
        banks: (groups * per_group) as u32,
        groups: if has_groups { groups as u32 } else { 1 },
        row,
        interleave: has_groups.then_some(stay),
        queue: queue as u32,
        write_batch: (word("system.unified_queue", "FALSE") != "TRUE").then_some(queue as u32),
        closes_rows: word("system.row_buf_policy", "OPEN_PAGE") == "CLOSE_PAGE",
        dual_command_bus: is_stacked,
        burst,
        ccd,
        ccd_long: if has_groups { cycles("tccd_l", 6.0)?.max(burst) } else { ccd },
        rrd: cycles("trrd_s", 4.0)?,
        faw: cycles("tfaw", 50.0)?.max(if is_graphics { cycles("t32aw", 330.0)? / 8.0 } else { Cycles(0.0) }),
        rcd: if is_graphics || is_stacked { cycles("trcdrd", 24.0)? } else { cycles("trcd", 10.0)? },
        ras,
        rp,
        rc: ras + rp,
        cl: additive + cl,
        rtp: additive + cycles("trtp", 5.0)?,
        wtp: additive + cwl + burst + cycles("twr", 10.0)?,
        rtw: (cl + burst + rank_switch - cwl).max(Cycles(0.0)),
        wtr: additive + cwl + burst + cycles("twtr_s", 5.0)?,
        rank_switch,
        rfc: cycles("trfc", 74.0)?,
        refi: Cycles(options.positive("timing.trefi", 7800.0)?),
    };
    options.derived("DRAM timing", timing.summary());
    Ok(Dram {
        capacity: Some(rank * (ranks * channels)),
        channels: Some(channels as u32),
        clock: Some(clock),
        atom: Some(atom),
        latency: Seconds(0.0),
        timing: Some(timing),
        ..Dram::default()
    })
}
