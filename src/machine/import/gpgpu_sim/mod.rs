//! Reads GPGPU-Sim and Accel-Sim configs of every dialect from 3.0 on.

mod caches;
mod dram;
mod units;

use std::path::PathBuf;

use super::options::{Options, canonical, leading_number};
use crate::error::{Error, Location, Result};
use crate::machine::{Change, Gpu, Hardware, Interconnect};
use crate::units::{Bytes, Cycles, Hertz, Seconds};

/// The header of a packet.
const HEADER: Bytes = Bytes(8.0);
/// What the simulator's queues and crossbar add to a round trip to the shared cache: each way passes an
/// injection buffer, the switch, an ejection buffer and two queues of the partition. BookSim's routers add a
/// pipeline of their own.
const CROSSBAR_CYCLES: f64 = 10.0;
const ROUTER_CYCLES: f64 = 12.0;

/// Which family of the simulator a config was written for.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Dialect {
    V3_0,
    V3,
    V4,
}

struct Config<'a> {
    options: &'a Options,
    dialect: Dialect,
}

pub(super) fn recognises(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with("-gpgpu_") || line.trim_start().starts_with("-config "))
}

/// Whether `text` only adds to a config: trace options, or the assignments of an interconnect file.
pub(super) fn is_companion(text: &str) -> bool {
    !recognises(text)
        && text.lines().map(str::trim_start).any(|line| line.starts_with('-') || line.starts_with("topology"))
}

pub(super) fn read(files: &[(PathBuf, String)], changes: &mut Vec<Change>) -> Result<Hardware> {
    let mut options = Options::default();
    let (configs, networks): (Vec<_>, Vec<_>) =
        files.iter().partition(|(_, text)| text.lines().any(|line| line.trim_start().starts_with('-')));
    configs.iter().try_for_each(|(path, text)| options.add_file(path, text, 0))?;
    let main = &configs.iter().find(|(_, text)| recognises(text)).unwrap_or(&&files[0]).0;
    if !["n_clusters", "clock_domains", "n_mem", "shader_core_pipeline"].iter().any(|name| options.has(name)) {
        return Err(Error::new("this config does not describe a GPU")
            .at(&Location::of_file(main))
            .help("give the gpgpusim.config that goes with it"));
    }
    let mut assumptions = Vec::new();
    networks.iter().for_each(|(path, text)| options.add_network(path, text));
    if networks.is_empty() && options.number("network_mode", 1.0)? == 1.0 {
        let beside = main.with_file_name(options.text("inter_config_file").unwrap_or("mesh"));
        match crate::files::read_text(&beside) {
            Ok(text) => options.add_network(&beside, &text),
            Err(_) => assumptions.push(format!(
                "the interconnect file {} was not found, so a crossbar with flits of {} B is assumed; put it beside the config",
                beside.file_name().unwrap_or_default().to_string_lossy(),
                options.number("icnt_flit_size", 32.0)?
            )),
        }
    }
    // A first reading tells which names are the simulator's own.
    let _ = Config::new(&options).gpu();
    let is_option = |change: &mut Change| {
        change.key.starts_with('-')
            || change.key.starts_with("gpgpu_")
            || options.has(&canonical(&change.key))
            || options.was_asked(&canonical(&change.key))
    };
    for change in changes.extract_if(.., is_option).collect::<Vec<_>>() {
        if !options.has(&canonical(&change.key))
            && !options.was_asked(&canonical(&change.key))
            && canonical(&change.key) != "perf_sim_memcpy"
        {
            return Err(Error::unknown(
                "simulator option",
                &change.key,
                options.names().map(|name| format!("gpgpu_{name}")),
            ));
        }
        options.set(&change.key, &change.value);
    }
    options.forget_derivations();
    let gpu = Config::new(&options).gpu()?;
    Ok(Hardware {
        sources: files
            .iter()
            .map(|(path, _)| path.file_name().unwrap_or_default().to_string_lossy().into_owned())
            .collect(),
        assumptions,
        gpu: Some(gpu),
        derivations: options.into_derivations(),
        ..super::described(main, "a GPU as GPGPU-Sim simulates it")
    })
}

impl<'a> Config<'a> {
    fn new(options: &'a Options) -> Self {
        let caches = ["cache:dl1", "cache:dl2", "cache:il1"].map(|name| options.text(name).unwrap_or_default());
        let dialect = if caches.iter().any(|cache| cache.starts_with("N:") || cache.starts_with("S:"))
            || options.text("pipeline_widths").is_some_and(|widths| widths.split(',').count() > 7)
        {
            Dialect::V4
        } else if options.has("pipeline_widths") || options.has("ptx_opcode_latency_fp") {
            Dialect::V3
        } else {
            Dialect::V3_0
        };
        Self { options, dialect }
    }

    /// The clocks of the cores, the interconnect, the shared cache and DRAM commands.
    fn clocks(&self) -> Result<[Hertz; 4]> {
        let megahertz = self.options.numbers("clock_domains", [500.0, 2000.0, 2000.0, 2000.0])?;
        if megahertz.contains(&0.0) {
            Err(self.options.fault("clock_domains", "four clocks above 0"))
        } else {
            Ok(megahertz.map(|rate| Hertz(rate * 1e6)))
        }
    }

    fn gpu(&self) -> Result<Gpu> {
        let options = self.options;
        options.start_derivation();
        let (clusters, per_cluster) =
            (options.positive("n_clusters", 10.0)?, options.positive("n_cores_per_cluster", 3.0)?);
        options.derived("SMs", format!("{clusters} clusters × {per_cluster} = {}", clusters * per_cluster));
        let [threads, warp] = options.numbers("shader_core_pipeline", [1024.0, 32.0])?;
        if warp < 1.0 || threads < warp {
            return Err(options.fault("shader_core_pipeline", "THREADS:WARP with at least one warp of one thread"));
        }
        let clock = self.clocks()?[0];
        let units = self.units(clusters * per_cluster, clock, warp)?;
        let (l1, l2) = (self.first_cache()?, self.shared_cache()?);
        let request = l2.as_ref().filter(|cache| cache.caches_global).map_or(Bytes(128.0), |cache| cache.sector);
        Ok(Gpu {
            cores: (clusters * per_cluster) as u32,
            clock,
            warp: warp as u32,
            threads: threads as u32,
            issue: units.issue,
            dependent_issue: units::DEPENDENT_ISSUE,
            single: units.single,
            double: units.double,
            integer: units.integer,
            special: units.special,
            divide_single: units.divide_single,
            divide: units.divide,
            divide_integer: units.divide_integer,
            l1,
            l2,
            interconnect: self.interconnect(request)?,
            dram: self.dram(request)?,
            blocks: options.positive("shader_cta", 8.0)? as u32,
            registers: options.positive("shader_registers", 8192.0)? as u32,
            shared_memory: Bytes(options.positive("shmem_size", 16384.0)?),
            controller: Cycles(options.number("dram_latency", if self.dialect == Dialect::V3_0 { 0.0 } else { 30.0 })?),
            launch: Seconds(0.0),
            launch_cycles: Cycles(options.number("kernel_launch_latency", 0.0)?),
            block_launch: Cycles(options.number("TB_launch_latency", 0.0)?),
            // It issues in program order, and stops the clock with dirty lines still in the cache.
            block_turnover: Cycles(0.0),
            waits_for_stores: true,
            overlapped_trips: 1,
            flushes: false,
        })
    }

    fn interconnect(&self, request: Bytes) -> Result<Interconnect> {
        let options = self.options;
        options.start_derivation();
        let clock = self.clocks()?[1];
        let payload = request.min(Bytes(128.0));
        let is_builtin = options.number("network_mode", 1.0)? == 2.0;
        let flit = if options.text("booksim.topology").is_some() {
            options.positive("booksim.flit_size", 32.0)?
        } else {
            options.positive("booksim.flit_size", options.positive("icnt_flit_size", 32.0)?)?
        };
        let flits = if is_builtin { 1.0 } else { ((payload + HEADER).0 / flit).ceil() };
        let per_channel = options.positive("n_sub_partition_per_mchannel", 1.0)?;
        let ports = (options.positive("n_mem", 8.0)? * per_channel).min(options.positive("n_clusters", 10.0)?);
        options.derived(
            "interconnect",
            format!(
                "{ports} ports × {clock} × {} / {flits} flits = {}",
                payload.exact(),
                payload * clock * (ports / flits)
            ),
        );
        let crossing = Cycles(CROSSBAR_CYCLES + flits + if is_builtin { 0.0 } else { ROUTER_CYCLES }) / clock;
        let raster_queue =
            options.number("l2_rop_latency", if self.dialect == Dialect::V3_0 { 115.0 } else { 85.0 })?;
        Ok(Interconnect {
            clock,
            width: payload / flits,
            cores_per_port: options.positive("n_cores_per_cluster", 3.0)? as u32,
            slices_per_channel: per_channel as u32,
            interleave: (options.number("memory_partition_indexing", 0.0)? == 0.0).then(|| {
                let bit =
                    options.text("mem_addr_mapping").and_then(|text| leading_number(text.strip_prefix("dramid@")?));
                Bytes(bit.unwrap_or(8.0).exp2())
            }),
            blocks_in_line: true,
            latency: Cycles((raster_queue + (crossing * self.clocks()?[0]).0).round()),
        })
    }
}
