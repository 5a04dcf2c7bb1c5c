//! Turns the times of the microbenchmarks into the figures of a machine.

use std::collections::BTreeMap;

use super::system::{self, Geometry};
use crate::error::{Error, Result};
use crate::machine::file::FORMAT_VERSION;
use crate::machine::{Cache, CoreMemory, Cpu, Derivation, Dram, HOST, Hardware, Operation, Tlb, shipped};
use crate::units::{Bandwidth, Bytes, Cycles, Hertz, Seconds, rounded};

/// The results by benchmark: each with its argument and its time.
struct Results {
    times: BTreeMap<String, Vec<(f64, Seconds)>>,
    clock: Hertz,
}

/// Measurements do not deserve more digits than this.
fn significant(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

/// Rounds what the hardware can only have as a whole number, if the measurement is near one.
fn snapped(value: f64) -> f64 {
    if (value / value.round() - 1.0).abs() < 0.04 { value.round() } else { significant(value) }
}

impl Results {
    fn series(&self, name: &str) -> &[(f64, Seconds)] {
        self.times.get(name).map_or(&[], Vec::as_slice)
    }

    fn time(&self, name: &str, place: usize) -> Result<Seconds> {
        self.series(name)
            .get(place)
            .map(|(_, time)| *time)
            .ok_or_else(|| Error::new(format!("calibration failed: the benchmark `{name}` gave no result")))
    }

    fn cycles(&self, name: &str, place: usize) -> Result<f64> {
        Ok((self.time(name, place)? * self.clock).0)
    }

    fn per_cycle(&self, name: &str) -> Result<f64> {
        Ok(snapped(1.0 / self.cycles(name, 0)?))
    }

    /// `overhead` is what the chain of the latency benchmark holds besides the operation.
    fn operation(&self, name: &str, overhead: f64) -> Result<Operation> {
        let interval = self.cycles(&format!("{name}_interval"), 0)?;
        Ok(Operation {
            latency: Cycles(snapped(self.cycles(&format!("{name}_latency"), 0)? - overhead).max(1.0)),
            interval: Cycles(if interval < 1.0 {
                significant(1.0 / snapped(1.0 / interval))
            } else {
                significant(interval)
            }),
        })
    }
}

/// The parameters on a grid that make `model` closest to `points` by least squares, and the relative residual.
fn least_squares(
    points: &[(f64, f64)],
    grid: impl Iterator<Item = (f64, f64)>,
    model: impl Fn(f64, (f64, f64)) -> f64,
) -> Option<((f64, f64), f64)> {
    let residual = |parameters: (f64, f64)| {
        (points.iter().map(|(x, y)| (model(*x, parameters) / y - 1.0).powi(2)).sum::<f64>() / points.len() as f64)
            .sqrt()
    };
    grid.filter(|_| !points.is_empty())
        .map(|parameters| (parameters, residual(parameters)))
        .min_by(|a, b| a.1.total_cmp(&b.1))
}

fn grid(
    first: impl Iterator<Item = f64>,
    second: impl Iterator<Item = f64> + Clone,
) -> impl Iterator<Item = (f64, f64)> {
    first.flat_map(move |a| second.clone().map(move |b| (a, b)))
}

fn steps(from: u32, to: u32, divisor: f64) -> impl Iterator<Item = f64> + Clone {
    (from..=to).map(move |step| f64::from(step) / divisor)
}

struct Fit<'a> {
    results: &'a Results,
    derivations: Vec<Derivation>,
}

impl Fit<'_> {
    fn explain(&mut self, figure: &str, fitted: String, points: usize, residual: f64) {
        let arithmetic = format!("{fitted}, by least squares on {points} points, residual {:.1}%", residual * 100.0);
        self.derivations.push(Derivation { figure: figure.to_owned(), arithmetic, lines: Vec::new() });
    }

    /// What writing back a line adds, from streams of which half are written.
    fn write_cost(&self, level: usize) -> Result<Seconds> {
        Ok(((self.results.time("half_written", level)? - self.results.time("many_streams", level)?) * 2.0)
            .max(Seconds(0.0)))
    }

    fn cache(&mut self, geometries: &[Geometry], level: usize) -> Result<Cache> {
        let (results, geometry) = (self.results, geometries[level]);
        let mut cache = Cache {
            size: geometry.size,
            ways: geometry.ways,
            line: geometry.line,
            shared_by: geometry.shared_by,
            latency: Cycles(snapped(results.cycles("chase", level)?)),
            stream: Cycles(significant(results.cycles("many_streams", level)?)),
            write: Cycles(significant((self.write_cost(level)? * results.clock).0)),
            scatter: Cycles(significant(results.cycles("columns", level)?)),
            usable: 1.0,
            spread: 0.0,
            is_victim: false,
        };
        let (inside, beyond) = (results.time("many_streams", level)?.0, results.time("many_streams", level + 1)?.0);
        let above = level.checked_sub(1).map(|above| geometries[above].size.0);
        let is_near = |bytes: f64| {
            above.is_some_and(|above| {
                bytes >= (3.0 * above).max(geometry.size.0 / 8.0) && bytes <= 3.0 * geometry.size.0
            })
        };
        let points: Vec<(f64, f64)> = results
            .series("capacity")
            .iter()
            .filter(|(bytes, _)| is_near(*bytes))
            .map(|(bytes, time)| (*bytes, time.0))
            .collect();
        let model = |bytes: f64, (usable, spread): (f64, f64)| {
            inside + (beyond - inside) * Cache { usable, spread, ..cache.clone() }.miss_ratio(bytes / geometry.size.0)
        };
        if let Some(((usable, spread), residual)) =
            least_squares(&points, grid(steps(5, 75, 50.0), steps(1, 16, 20.0)), model)
        {
            self.explain(
                &format!("L{} capacity", level + 1),
                format!("half of the reuses miss at {usable} of its size, with spread {spread}"),
                points.len(),
                residual,
            );
            (cache.usable, cache.spread) = (usable, spread);
        }
        Ok(cache)
    }

    fn tlb(&mut self) -> Result<Tlb> {
        let results = self.results;
        let points: Vec<(f64, f64)> =
            results.series("pages").iter().map(|(pages, time)| (*pages, (*time * results.clock).0)).collect();
        let page = Bytes(results.series("page_fault").first().map_or(4096.0, |(bytes, _)| *bytes));
        let within = points.iter().map(|(_, cycles)| *cycles).fold(f64::INFINITY, f64::min);
        let model = |pages: f64, (entries, miss): (f64, f64)| {
            within + miss * Tlb { page, entries: entries as u32, miss: Cycles(miss) }.miss_ratio(pages)
        };
        let ((entries, miss), residual) =
            least_squares(&points, grid(steps(1, 48, 1.0 / 256.0), steps(0, 400, 2.0)), model)
                .unwrap_or(((2048.0, 0.0), 0.0));
        self.explain("TLB", format!("{entries} entries, {miss} cycles a miss"), points.len(), residual);
        Ok(Tlb { page, entries: entries as u32, miss: Cycles(miss) })
    }

    /// How much of the shorter of core and memory time shows.
    fn exposed(&mut self, memory: Seconds) -> f64 {
        let pairs = self.results.series("work_alone").iter().zip(self.results.series("work_with_memory"));
        let points: Vec<(f64, f64)> = pairs.map(|((_, core), (_, both))| (core.0, both.0)).collect();
        let model = |core: f64, (exposed, _): (f64, f64)| crate::machine::overlapped(Seconds(core), memory, exposed).0;
        let ((exposed, _), residual) =
            least_squares(&points, grid(steps(0, 50, 50.0), steps(0, 0, 1.0)), model).unwrap_or_default();
        self.explain(
            "overlap",
            format!("{exposed} of the shorter of core and memory time is exposed"),
            points.len(),
            residual,
        );
        exposed
    }

    fn cpu(&mut self, geometries: &[Geometry], typical: &Cpu) -> Result<Cpu> {
        let (results, memory, cores) = (self.results, geometries.len(), system::cores());
        let (add, multiply) = (results.operation("add", 0.0)?, results.operation("multiply", 0.0)?);
        let fma = results.operation("fma", 0.0).ok();
        let chain = fma.map_or(add.latency + multiply.latency, |fma| fma.latency).0;
        let function = |name: &str| {
            let cycles = |kind: &str| results.cycles(&format!("function_{kind}:{name}"), 0);
            let interval = cycles("interval")?;
            Ok((
                name.to_owned(),
                Operation {
                    latency: Cycles(significant((cycles("latency")? - chain).max(interval))),
                    interval: Cycles(significant(interval)),
                },
            ))
        };
        let lanes = (multiply.interval.0 / results.cycles("compiled_multiply", 0)?).log2().round().exp2();
        let rate =
            |name: &str, place: usize| Ok(Bandwidth(significant((geometries[0].line / results.time(name, place)?).0)));
        let time = |time: Seconds| Seconds(significant(time.0.max(0.0)));
        let mut caches =
            (0..memory).map(|level| self.cache(geometries, level)).collect::<Result<Vec<_>>>()?.into_iter();
        let (fork_of_all, fork) = (results.time("fork", 0)?, results.time("fork", 1)?);
        Ok(Cpu {
            cores,
            clock: results.clock,
            vector: Bytes(8.0 * lanes)
                .max(Bytes(results.series("compiled_multiply").first().map_or(16.0, |(bytes, _)| *bytes))),
            preferred_vector: None,
            issue: results.per_cycle("issue")?,
            window: typical.window,
            add,
            multiply,
            fma,
            floating_issue: results.per_cycle("floating_mix")?,
            divide: results.operation("divide", 0.0)?,
            divide_single: results.operation("divide_single", 0.0)?,
            sqrt: results.operation("sqrt", add.latency.0)?,
            sqrt_single: results.operation("sqrt_single", add.latency.0)?,
            divide_integer: results.operation("divide_integer", 1.0)?,
            functions: results
                .times
                .keys()
                .filter_map(|key| key.strip_prefix("function_latency:"))
                .map(function)
                .collect::<Result<_>>()?,
            loads: results.per_cycle("loads")?,
            vector_loads: results.per_cycle("vector_loads")?,
            stores: results.per_cycle("stores")?,
            vector_stores: results.per_cycle("vector_stores")?,
            forwarding: Cycles(snapped(results.cycles("forwarding", 0)? - add.latency.0).max(1.0)),
            // Half of the random branches are guessed right.
            misprediction: Cycles(significant(
                2.0 * (results.cycles("random_branch", 0)? - results.cycles("steady_branch", 0)?).max(0.0),
            )),
            atomic: Cycles(significant(results.cycles("atomic", 0)?)),
            exposed: self.exposed(results.time("many_streams", memory)?),
            l1: caches.next().unwrap_or_else(|| typical.l1.clone()),
            l2: caches.next(),
            l3: caches.next(),
            tlb: self.tlb()?,
            dram: Dram {
                capacity: system::host_memory(),
                bandwidth: Some(rate("all_streams", 0)?.max(rate("many_streams", memory)?)),
                write_cost: Some(significant(
                    (2.0 * (results.time("all_half_written", 0)? / results.time("all_streams", 0)? - 1.0)).max(0.1),
                )),
                latency: time(results.time("chase", memory)? - results.time("chase", memory - 1)?),
                ..Dram::default()
            },
            bus: None,
            domains: system::memory_domains(),
            core_dram: CoreMemory {
                one_stream: rate("one_stream", memory)?,
                many_streams: rate("many_streams", memory)?,
                write: time(self.write_cost(memory)?),
                scatter: time(results.time("columns", memory)?),
            },
            fork: time(fork),
            fork_per_doubling: if cores > 1 {
                time((fork_of_all - fork) / f64::from(cores).log2())
            } else {
                typical.fork_per_doubling
            },
            core_to_core: results.time("core_to_core", 0).map_or(typical.core_to_core, time),
            page_fault: time(results.time("page_fault", 0)?),
        })
    }
}

/// The host, from the lines that the benchmarks wrote.
pub(super) fn hardware(lines: &str, geometries: &[Geometry], compiler: &str) -> Result<Hardware> {
    let mut results = Results { times: BTreeMap::new(), clock: Hertz(1.0) };
    for line in lines.lines() {
        if let [name, argument, time] = line.split(' ').collect::<Vec<_>>()[..]
            && let (Ok(argument), Ok(time @ f64::MIN_POSITIVE..=f64::MAX)) = (argument.parse(), time.parse())
        {
            results.times.entry(name.to_owned()).or_default().push((argument, Seconds(time)));
        }
    }
    results.clock = Hertz(significant(1.0 / results.time("cycle", 0)?.0));
    let typical = shipped::typical_cpu()?.0;
    let mut fit = Fit { results: &results, derivations: Vec::new() };
    let cpu = fit.cpu(geometries, &typical)?;
    let unreported = geometries.iter().any(|geometry| !geometry.is_reported);
    Ok(Hardware {
        format: FORMAT_VERSION,
        name: HOST.to_owned(),
        description: format!("{} at {} GHz", system::processor_name(), rounded(cpu.clock.0 / 1e9)),
        sources: [format!("Microbenchmarks built with {compiler}")]
            .into_iter()
            .chain(fit.derivations.iter().map(|fitted| format!("{}: {}", fitted.figure, fitted.arithmetic)))
            .collect(),
        assumptions: unreported
            .then(|| {
                "the system does not report its caches, so typical sizes are assumed; set them with --set l2.size=VALUE"
                    .to_owned()
            })
            .into_iter()
            .collect(),
        cpu: Some(cpu),
        ..Hardware::default()
    })
}
