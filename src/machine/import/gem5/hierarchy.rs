//! The caches and crossbars between a gem5 core and its memory.

use super::{LONGEST_CHAIN, Object, dram};
use crate::error::{Error, Result};
use crate::machine::{Cache, CoreMemory, Cpu};
use crate::units::{Bandwidth, Bytes, Cycles, Seconds, rounded};

const OUTWARD_PORTS: [&str; 4] = ["dcache_port", "mem_side", "mem_side_ports", "master"];

fn is_cache(object: &Object) -> bool {
    matches!(object.kind(), "Cache" | "BaseCache" | "NoncoherentCache" | "RubyCache")
}

fn is_crossbar(object: &Object) -> bool {
    object.kind().ends_with("XBar") || object.kind().ends_with("Bus")
}

/// The caches and crossbars that a load of `core` passes, nearest first.
fn path_of<'a>(core: Object<'a>) -> Vec<Object<'a>> {
    let next = |from: &Object<'a>| {
        let onward = from.peers(&OUTWARD_PORTS).into_iter();
        onward
            .filter(|peer| is_cache(peer) || peer.kind() == "CommMonitor" || (is_crossbar(peer) && !is_crossbar(from)))
            .min_by_key(|peer| !is_cache(peer))
    };
    std::iter::successors(next(&core), next).take(LONGEST_CHAIN).collect()
}

/// Ruby's caches have no ports. Each level is known by its name, and given with how many instances it has.
fn ruby_levels<'a>(objects: &[Object<'a>]) -> Vec<(Object<'a>, usize)> {
    let mut levels: std::collections::BTreeMap<String, (Object, usize)> = Default::default();
    for cache in
        objects.iter().filter(|object| object.kind() == "RubyCache" && object.text("is_icache") != Some("true"))
    {
        let controller =
            cache.path.rsplit('.').nth(1).unwrap_or_default().trim_end_matches(|letter: char| letter.is_ascii_digit());
        let name = format!("{controller}.{}", cache.path.rsplit('.').next().unwrap_or_default()).to_lowercase();
        if !name.ends_with("icache") && !name.contains("probefilter") {
            levels.entry(name).or_insert((*cache, 0)).1 += 1;
        }
    }
    levels.into_values().collect()
}

/// A hit of `cache`, in its own cycles.
fn hit_cycles(cache: Object) -> Result<f64> {
    let old = cache.number("hit_latency", cache.number("dataAccessLatency", 1.0)?)?;
    let (tag, data) = (cache.number("tag_latency", old)?, cache.number("data_latency", old)?);
    Ok(if cache.text("sequential_access") == Some("true") { tag + data } else { tag.max(data) })
}

/// What a request has met on its way out.
struct Journey {
    /// There and back, up to the last thing passed.
    latency: Seconds,
    /// What the last crossbar's port moves.
    port: Option<Bandwidth>,
    /// The lines that can be under way, for a stream and for scattered loads.
    streamed: f64,
    scattered: f64,
}

impl Journey {
    /// The time per line from a level that answers after `latency`, by Little's law.
    fn per_line(&self, line: Bytes, latency: Seconds, under_way: f64) -> Seconds {
        (latency / under_way).max(self.port.map_or(Seconds(0.0), |port| line / port))
    }
}

pub(super) fn with_memory(
    cpu: Cpu,
    cores: &[Object],
    objects: &[Object],
    assumptions: &mut Vec<String>,
) -> Result<Cpu> {
    let (core, options) = (cores[0], cores[0].options);
    let system = objects.iter().find(|object| object.text("cache_line_size").is_some());
    let line = Bytes(system.map_or(Ok(64.0), |system| system.positive("cache_line_size"))?);
    let paths: Vec<Vec<Object>> = cores.iter().map(|core| path_of(*core)).collect();
    let sharers = |part: &Object| paths.iter().filter(|path| path.iter().any(|other| other.path == part.path)).count();
    let mut parts: Vec<(Object, usize)> =
        paths[0].iter().map(|part| (*part, cores.len().div_ceil(sharers(part)))).collect();
    let is_ruby = !parts.iter().any(|(part, _)| is_cache(part));
    if is_ruby && !ruby_levels(objects).is_empty() {
        assumptions.push("Ruby's network and protocol are not modelled, only its caches".to_owned());
        parts = ruby_levels(objects);
    }
    // Without a prefetcher, only the loads in the queue have their lines under way.
    let loads = core.number("LQEntries", core.number("executeMaxAccessesInMemory", 1.0)?)?.max(1.0);
    let mut journey = Journey {
        latency: Seconds(0.0),
        port: None,
        streamed: (loads * (cpu.vector / line)).max(1.0),
        scattered: loads,
    };
    let mut caches = Vec::new();
    for (part, instances) in parts {
        options.start_derivation();
        let clock = part.clock().unwrap_or(cpu.clock);
        if is_crossbar(&part) {
            let delays = ["frontend_latency", "forward_latency", "response_latency"].map(|name| part.number(name, 0.0));
            journey.latency += Cycles(delays.into_iter().sum::<Result<f64>>()?) / clock;
            let width = Bytes(part.positive("width")?);
            options.derived(part.path, format!("{} × {clock} = {} a port", width.exact(), width * clock));
            journey.port = Some(width * clock);
        } else if is_cache(&part) {
            let latency = journey.latency + Cycles(hit_cycles(part)?) / clock;
            let per_line = |under_way: f64| {
                if caches.is_empty() {
                    Cycles(line / cpu.vector / cpu.loads)
                } else {
                    journey.per_line(line, latency, under_way) * cpu.clock
                }
            };
            // The banks of a Ruby cache that are not one a core make up one cache.
            let banks = if is_ruby && instances != cores.len() { instances } else { 1 };
            let cache = Cache {
                size: Bytes(part.positive("size")? * banks as f64),
                ways: part.positive("assoc")? as u32,
                line,
                shared_by: cores.len().div_ceil(instances / banks) as u32,
                latency: (latency * cpu.clock).max(Cycles(1.0)),
                stream: per_line(journey.streamed),
                write: journey.port.map_or(Cycles(0.0), |port| line / port * cpu.clock),
                scatter: per_line(journey.scattered),
                usable: 1.0,
                spread: 0.0,
                period: None,
                together: Cycles(0.0),
                rewrite: Cycles(0.0),
                is_victim: part.text("clusivity") == Some("mostly_excl"),
            };
            options.derived(
                &format!("L{}", caches.len() + 1),
                format!(
                    "{} is {} for {} of the cores, {} cycles away",
                    part.path,
                    cache.size.exact(),
                    cache.shared_by,
                    rounded(cache.latency.0)
                ),
            );
            caches.push(cache);
            let misses = part.number("mshrs", loads)?.max(1.0);
            journey.streamed = if part.text("prefetcher").is_some() { misses } else { journey.streamed.min(misses) };
            (journey.scattered, journey.port) = (journey.scattered.min(misses), None);
            journey.latency += Cycles(part.number("tag_latency", 1.0)? + part.number("response_latency", 0.0)?) / clock;
        }
    }
    if caches.len() > 3 {
        return Err(Error::new(format!(
            "this CPU has {} levels of cache, and at most 3 can be modelled",
            caches.len()
        )));
    } else if caches.is_empty() {
        assumptions.push("the CPU has no cache, which is modelled as one of a single line".to_owned());
        caches.push(Cache { size: line, ways: 1, line, latency: Cycles(1.0), ..cpu.l1.clone() });
    }
    let mut dram = dram::read(objects)?;
    let last_hit = caches[caches.len() - 1].latency / cpu.clock;
    dram.latency += (journey.latency - last_hit).max(Seconds(0.0));
    let streaming = line / journey.per_line(line, last_hit + dram.latency(1.0), journey.streamed);
    let scatter = journey.per_line(line, last_hit + dram.latency(0.0), journey.scattered);
    options.derived(
        "one core's bandwidth",
        format!(
            "{} lines of {} under way for {} each, within its port = {streaming}",
            rounded(journey.streamed),
            line.exact(),
            last_hit + dram.latency(1.0)
        ),
    );
    let mut levels = caches.into_iter();
    Ok(Cpu {
        l1: levels.next().unwrap_or(cpu.l1.clone()),
        l2: levels.next(),
        l3: levels.next(),
        bus: journey.port,
        core_dram: CoreMemory { one_stream: streaming, many_streams: streaming, scatter, ..CoreMemory::default() },
        dram,
        ..cpu
    })
}
