//! Reads a Kerncraft machine file, which has measured bandwidths but no latencies and no DRAM interface.

use std::path::Path;

use serde_yaml::Value;

use super::Derivation;
use crate::error::{Error, Location, Result};
use crate::machine::file::parse_yaml;
use crate::machine::{Assumed, Cache, CoreMemory, Cpu, Dram, Hardware, Operation, shipped};
use crate::units::{self, Bandwidth, Bytes, Cycles, Hertz, rounded};

/// gcc and clang keep to this width on x86 unless told otherwise.
const X86_PREFERRED: Bytes = Bytes(32.0);

struct File<'a> {
    path: &'a Path,
    text: &'a str,
    tree: &'a Value,
    derivations: Vec<Derivation>,
}

pub(super) fn recognises(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("memory hierarchy:") || line.starts_with("kerncraft version:"))
}

/// A positive number, with or without `unit`; `None` for a placeholder.
fn amount(value: &Value, unit: &str) -> Option<f64> {
    value.as_f64().or_else(|| units::parse(value.as_str()?, unit).ok()).filter(|amount| *amount > 0.0)
}

pub(super) fn read(path: &Path, text: &str) -> Result<Hardware> {
    let tree = parse_yaml(text, path)?;
    let mut file = File { path, text, tree: &tree, derivations: Vec::new() };
    let (sockets, per_socket) = (file.required(&tree, "sockets", "")?, file.required(&tree, "cores per socket", "")?);
    let (cores, clock) = (sockets * per_socket, Hertz(file.required(&tree, "clock", "Hz")?));
    file.derived("cores", format!("{sockets} sockets × {per_socket} = {cores}"), &["sockets", "cores per socket"]);
    let domains = amount(&tree["cores per NUMA domain"], "").map_or(sockets, |own| (cores / own).ceil());
    let mut cpu = Cpu { cores: cores as u32, clock, domains: domains as u32, ..shipped::typical_cpu()?.0 };
    let mut assumptions =
        vec!["latencies, division, math functions and threading cost what they do on default-host".to_owned()];
    let has_arithmetic = file.set_arithmetic(&mut cpu);
    if !has_arithmetic {
        assumptions.push(format!(
            "the file gives no flops per cycle, so two multiply-add units of {} are assumed; change that with --set cpu.vector=VALUE",
            cpu.vector.exact()
        ));
    }
    file.set_caches(&mut cpu)?;
    file.set_memory(&mut cpu, sockets)?;
    let names = [&tree["model name"], &tree["model type"]];
    Ok(Hardware {
        cpu: Some(cpu),
        assumed: (!has_arithmetic).then_some(Assumed::Arithmetic),
        assumptions,
        derivations: file.derivations,
        ..super::described(path, names.into_iter().find_map(Value::as_str).unwrap_or("a CPU as Kerncraft describes it"))
    })
}

impl File<'_> {
    fn at(&self, key: &str) -> Location {
        let line = self.text.lines().position(|line| line.trim_start_matches([' ', '-']).starts_with(key));
        Location { line: line.map_or(0, |line| line as u32 + 1), ..Location::of_file(self.path) }
    }

    fn required(&self, holder: &Value, key: &str, unit: &str) -> Result<f64> {
        amount(&holder[key], unit).ok_or_else(|| {
            Error::new(format!("`{key}` is missing or not a positive number")).at(&self.at(key)).help("fill it in")
        })
    }

    fn derived(&mut self, figure: &str, arithmetic: String, keys: &[&str]) {
        let lines = keys.iter().map(|key| self.at(key).brief().to_string()).collect();
        self.derivations.push(Derivation { figure: figure.to_owned(), arithmetic, lines });
    }

    /// The bandwidths of a benchmark with one thread a core, from one core up.
    fn measured(&self, level: &str, kernel: &str) -> Vec<Bandwidth> {
        let results = &self.tree["benchmarks"]["measurements"][level][1]["results"][kernel];
        results.as_sequence().into_iter().flatten().filter_map(|rate| amount(rate, "B/s")).map(Bandwidth).collect()
    }

    /// Two units with the widest vectors that give the total; false if there is none.
    fn set_arithmetic(&mut self, cpu: &mut Cpu) -> bool {
        let rates = &self.tree["FLOPs per cycle"];
        let Some(total) =
            amount(&rates["SP"]["total"], "").or(amount(&rates["DP"]["total"], "").map(|rate| 2.0 * rate))
        else {
            return false;
        };
        let fuses = ["SP", "DP"].iter().any(|precision| amount(&rates[precision]["FMA"], "").is_some());
        let per_unit = total / if fuses { 4.0 } else { 2.0 };
        let lanes = per_unit.log2().floor().exp2().max(1.0);
        let interval = Cycles(lanes / per_unit / if fuses { 2.0 } else { 1.0 });
        cpu.vector = Bytes(4.0 * lanes);
        cpu.preferred_vector =
            (self.tree["isa"].as_str() == Some("x86") && cpu.vector > X86_PREFERRED).then_some(X86_PREFERRED);
        (cpu.add.interval, cpu.multiply.interval) = (interval, interval);
        cpu.fma = cpu.fma.filter(|_| fuses).map(|fma| Operation { interval, ..fma });
        cpu.floating_issue = 2.0 * per_unit / lanes;
        let peak = units::with_prefix(cpu.peak_flops(4.0), "flop/s");
        let arithmetic = format!(
            "{} cores × {} × {total} flops a cycle, as vectors of {} = {peak}",
            cpu.cores,
            cpu.clock,
            cpu.vector.exact()
        );
        self.derived("peak SP", arithmetic, &["clock", "FLOPs per cycle"]);
        true
    }

    fn set_caches(&mut self, cpu: &mut Cpu) -> Result<()> {
        let levels = self.tree["memory hierarchy"].as_sequence().map_or(&[][..], Vec::as_slice);
        let levels: Vec<&Value> = levels.iter().filter(|level| level["level"].as_str() != Some("MEM")).collect();
        if !(1..=3).contains(&levels.len()) {
            return Err(
                Error::new("the memory hierarchy must have one to three caches").at(&self.at("memory hierarchy"))
            );
        }
        let mut caches = Vec::new();
        for (place, (level, typical)) in levels.iter().zip(cpu.caches()).enumerate() {
            let (name, geometry) = (level["level"].as_str().unwrap_or_default(), &level["cache per group"]);
            let [sets, ways, line] = ["sets", "ways", "cl_size"].map(|key| self.required(geometry, key, ""));
            let (sets, ways, line) = (sets?, ways?, Bytes(line?));
            let cycles = |kernel: &str| self.measured(name, kernel).first().map(|rate| line / *rate * cpu.clock);
            let stated = amount(&level["upstream throughput"][0], "B/cy").map(|width| Cycles(line.0 / width));
            let stream = cycles("load").or(stated).unwrap_or(typical.stream);
            let cache = Cache {
                size: line * (sets * ways),
                ways: ways as u32,
                line,
                shared_by: self.required(level, "cores per group", "")? as u32,
                stream,
                // An update counts each line twice: as it is read and as it is written.
                write: cycles("update")
                    .filter(|_| place > 0)
                    .map_or(typical.write, |half| (half * 2.0 - stream).max(Cycles(0.0))),
                scatter: stream * (typical.scatter / typical.stream),
                is_victim: place > 0 && levels[place - 1]["cache per group"]["victims_to"].as_str() == Some(name),
                ..typical.clone()
            };
            let arithmetic = format!(
                "{sets} sets × {ways} ways × {} = {}, read at {} cycles a line",
                line.exact(),
                cache.size.exact(),
                rounded(stream.0)
            );
            self.derived(name, arithmetic, &[&format!("level: {name}")]);
            caches.push(cache);
        }
        let mut caches = caches.into_iter();
        (cpu.l1, cpu.l2, cpu.l3) = (caches.next().unwrap_or(cpu.l1.clone()), caches.next(), caches.next());
        Ok(())
    }

    fn set_memory(&mut self, cpu: &mut Cpu, sockets: f64) -> Result<()> {
        let (loads, updates, line) = (self.measured("MEM", "load"), self.measured("MEM", "update"), cpu.l1.line);
        let most = |rates: &[Bandwidth]| rates.iter().copied().reduce(Bandwidth::max);
        let (Some(one_core), Some(socket)) = (loads.first().copied(), most(&loads)) else {
            return Err(Error::new("this file has no measured bandwidth of main memory")
                .at(&self.at("benchmarks"))
                .help("fill in the results of `load` under `MEM`"));
        };
        self.derived(
            "DRAM",
            format!("{sockets} sockets × {socket} measured by `load` = {}", socket * sockets),
            &["sockets", "MEM:"],
        );
        cpu.dram = Dram {
            bandwidth: Some(socket * sockets),
            write_cost: most(&updates).map(|both| (2.0 * (socket / both) - 1.0).max(0.1)),
            latency: cpu.dram.latency,
            ..Dram::default()
        };
        let write = updates
            .first()
            .map_or(cpu.core_dram.write, |both| (line * 2.0 / *both - line / one_core).max(Default::default()));
        cpu.core_dram = CoreMemory { one_stream: one_core, many_streams: one_core, write, ..cpu.core_dram };
        Ok(())
    }
}
