//! Views of a machine.

use serde_json::{Value, json};

use super::Table;
use crate::error::Result;
use crate::machine::{Assumed, Cpu, Dram, Gpu, Hardware, Link, Machine, Pattern, Summary};
use crate::units::{Bytes, rounded, with_prefix};

/// The share of writes in a mixed pattern, as in adding two arrays into a third.
const WRITTEN_IN_MIX: f64 = 1.0 / 3.0;

fn peaks(table: &mut Table, single: f64, double: f64) {
    table.push([
        "peak".to_owned(),
        format!("{} single, {} double", with_prefix(single, "flop/s"), with_prefix(double, "flop/s")),
    ]);
}

fn dram(table: &mut Table, dram: &Dram, request: Bytes) {
    let (stream, random) = (dram.sustained(Pattern::stream(request)), dram.sustained(Pattern::random(request)));
    let capacity = dram.capacity.map(|capacity| format!("{}, ", capacity.exact())).unwrap_or_default();
    match (dram.peak(), dram.channels, dram.clock) {
        (Some(peak), Some(channels), Some(clock)) => table.push([
            "DRAM".to_owned(),
            format!("{capacity}{channels} channel{} at {clock}, peak {peak}", if channels == 1 { "" } else { "s" }),
        ]),
        _ => table.push(["DRAM".to_owned(), format!("{capacity}{} measured", stream.bandwidth)]),
    }
    if dram.peak().is_some() {
        table.push([String::new(), format!("streams sustain {}, limited by {}", stream.bandwidth, stream.cause)]);
    }
    if dram.timing.is_some() {
        table.push([
            String::new(),
            format!("random reads of {} sustain {}, limited by {}", request.exact(), random.bandwidth, random.cause),
        ]);
        table.push([
            String::new(),
            format!("an access takes {} on an open row and {} on another", dram.latency(1.0), dram.latency(0.0)),
        ]);
    }
}

fn cpu(table: &mut Table, cpu: &Cpu) {
    table.push([
        "CPU".to_owned(),
        format!(
            "{} core{} at {}, vectors of {}",
            cpu.cores,
            if cpu.cores == 1 { "" } else { "s" },
            cpu.clock,
            cpu.vector.exact()
        ),
    ]);
    peaks(table, cpu.peak_flops(4.0), cpu.peak_flops(8.0));
    table.push([
        "latency".to_owned(),
        format!(
            "add {}, multiply {}, divide {} cycles",
            rounded(cpu.add.latency.0),
            rounded(cpu.multiply.latency.0),
            rounded(cpu.divide.latency.0)
        ),
    ]);
    for (level, cache) in (1..).zip(cpu.caches()) {
        let sharing = if cache.shared_by > 1 { format!("for {} cores", cache.shared_by) } else { "a core".to_owned() };
        let usable =
            if cache.usable == 1.0 { String::new() } else { format!(" (acts as {})", cache.size * cache.usable) };
        let rate = cache.line * cpu.clock / cache.stream.0;
        table.push([
            format!("L{level}"),
            format!(
                "{} {sharing}{usable}, {} ways, {} cycles, {rate} to a core",
                cache.size.exact(),
                cache.ways,
                rounded(cache.latency.0)
            ),
        ]);
    }
    dram(table, &cpu.dram, cpu.l1.line);
    table.push([
        String::new(),
        format!(
            "one core reads {} from one stream and {} from several",
            cpu.core_dram.one_stream, cpu.core_dram.many_streams
        ),
    ]);
}

fn gpu(table: &mut Table, gpu: &Gpu) {
    table.push([
        "GPU".to_owned(),
        format!("{} SMs at {}, each holding {} threads in {} blocks", gpu.cores, gpu.clock, gpu.threads, gpu.blocks),
    ]);
    peaks(table, gpu.peak_flops(&gpu.single), gpu.peak_flops(&gpu.double));
    let l1 = gpu
        .l1
        .as_ref()
        .map(|cache| format!("{} an SM, {} ways, sectors of {}", cache.size.exact(), cache.ways, cache.sector.exact()));
    table.push(["L1".to_owned(), l1.unwrap_or("none for global memory".to_owned())]);
    let l2 = gpu.l2.as_ref().map(|cache| {
        format!(
            "{}, {} ways, sectors of {}{}",
            cache.size.exact(),
            cache.ways,
            cache.sector.exact(),
            if cache.caches_global { "" } else { ", for textures only" }
        )
    });
    table.push(["L2".to_owned(), l2.unwrap_or("none".to_owned())]);
    dram(table, &gpu.dram, gpu.request());
}

fn list(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("  - {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("\n{title}\n{lines}") }
}

fn hardware_text(hardware: &Hardware) -> String {
    let mut figures = Table::new(["", ""]);
    hardware.gpu.iter().for_each(|device| gpu(&mut figures, device));
    hardware.cpu.iter().filter(|_| !hardware.offloads_all).for_each(|processor| {
        match (hardware.assumed, hardware.main_memory()) {
            (Some(Assumed::Processor), Some((memory, request))) => dram(&mut figures, memory, request),
            _ => cpu(&mut figures, processor),
        }
    });
    for (name, Link { bandwidth, latency }) in [("link", hardware.link), ("network", hardware.network)]
        .into_iter()
        .filter_map(|(name, link)| Some((name, link?)))
    {
        figures.push([name.to_owned(), format!("{bandwidth}, {latency}")]);
    }
    hardware.power.iter().for_each(|power| figures.push(["power".to_owned(), power.to_string()]));
    let ceilings = hardware.ceilings();
    let lowest = ceilings.iter().map(|ceiling| ceiling.bandwidth.0).fold(f64::INFINITY, f64::min);
    let mut path = Table::new(["Path to memory", ">Ceiling", ""]);
    ceilings.iter().for_each(|ceiling| {
        path.push([
            ceiling.name,
            &ceiling.bandwidth.to_string(),
            if ceiling.bandwidth.0 == lowest { "<- binds" } else { "" },
        ])
    });
    let derivations = hardware.derivations.iter().map(|derivation| {
        let mut lines = derivation.lines.iter().filter_map(|line| line.rsplit_once(':')).collect::<Vec<_>>();
        lines.dedup();
        let by_file: Vec<String> = lines
            .chunk_by(|a, b| a.0 == b.0)
            .map(|lines| {
                format!("{}:{}", lines[0].0, lines.iter().map(|(_, line)| *line).collect::<Vec<_>>().join(","))
            })
            .collect();
        format!(
            "{}: {}{}",
            derivation.figure,
            derivation.arithmetic,
            if by_file.is_empty() { String::new() } else { format!("\n    from {}", by_file.join(" and ")) }
        )
    });
    let title = [&hardware.name, &hardware.description]
        .into_iter()
        .filter(|part| !part.is_empty())
        .cloned()
        .collect::<Vec<_>>()
        .join(": ");
    let sections = [
        list("Warnings", hardware.warnings()),
        list("How the figures follow", derivations),
        list("Sources", hardware.sources.clone()),
        list("Assumptions", hardware.assumptions.clone()),
    ];
    format!("{title}\n{}\n{}{}", figures.to_text(), path.to_text(), sections.concat())
}

/// The machine for a terminal.
pub fn text(machine: &Machine) -> Result<String> {
    let aspen = match machine {
        Machine::Hardware(hardware) => return Ok(hardware_text(hardware)),
        Machine::Aspen(aspen) => aspen,
    };
    let mut table = Table::new(["Component", "Instances", "Serves"]);
    for server in aspen.servers(None)? {
        let factors: Vec<String> =
            server.multiplicities.iter().map(ToString::to_string).filter(|factor| factor != "1").collect();
        let served: Vec<&str> = server
            .component
            .members
            .iter()
            .filter_map(|member| {
                if let crate::aspen::Member::Resource(resource) = member { Some(resource.name.as_str()) } else { None }
            })
            .collect();
        table.push([
            format!("{} {}", server.component.kind, server.component.name),
            if factors.is_empty() { "1".to_owned() } else { factors.join(" × ") },
            served.join(", "),
        ]);
    }
    Ok(format!(
        "{}: an Aspen machine with the sockets {}\n{}",
        aspen.name(),
        aspen.sockets()?.join(", "),
        table.to_text()
    ))
}

/// The machine for a program.
pub fn json(machine: &Machine) -> Result<Value> {
    let (summary, details) = match machine {
        Machine::Aspen(aspen) => (Summary::default(), json!({ "sockets": aspen.sockets()? })),
        Machine::Hardware(hardware) => {
            let ceilings: Vec<Value> = hardware
                .ceilings()
                .iter()
                .map(|ceiling| json!({ "name": ceiling.name, "bytes_per_s": ceiling.bandwidth.0 }))
                .collect();
            let figures: serde_json::Map<String, Value> =
                hardware.figures().into_iter().map(|(key, value)| (key, json!(value))).collect();
            let sustained = |pattern: fn(Bytes) -> Pattern| {
                hardware.main_memory().map(|(dram, request)| dram.sustained(pattern(request)).bandwidth.0)
            };
            let details = json!({
                "sustained_dram_bytes_per_s": sustained(Pattern::stream),
                "random_dram_bytes_per_s": sustained(Pattern::random),
                "mixed_dram_bytes_per_s": sustained(|request| Pattern { written: WRITTEN_IN_MIX, ..Pattern::stream(request) }),
                "random_mixed_dram_bytes_per_s": sustained(|request| Pattern { written: WRITTEN_IN_MIX, ..Pattern::random(request) }),
                "description": hardware.description,
                "ceilings": ceilings,
                "warnings": hardware.warnings(),
                "assumptions": hardware.assumptions,
                "derivations": hardware.derivations,
                "sources": hardware.sources,
                "figures": figures,
            });
            (hardware.summary(), details)
        }
    };
    let mut value = json!({
        "name": machine.name(),
        "cores": summary.cores,
        "clock_hz": summary.clock.map(f64::from),
        "peak_sp_flops": summary.peak_single,
        "peak_dp_flops": summary.peak_double,
        "peak_dram_bytes_per_s": summary.peak_dram.map(f64::from),
        "last_level_cache_bytes": summary.last_level_cache.map(f64::from),
    });
    value
        .as_object_mut()
        .into_iter()
        .zip(details.as_object())
        .for_each(|(value, details)| value.extend(details.clone()));
    Ok(value)
}
