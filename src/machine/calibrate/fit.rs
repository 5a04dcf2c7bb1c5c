//! Turns the times of the microbenchmarks into the figures of a machine.

use std::collections::BTreeMap;

use super::system::{self, Geometry};
use crate::error::{Error, Result};
use crate::machine::file::FORMAT_VERSION;
use crate::machine::{
    Cache, CoreMemory, Cpu, Derivation, Dram, HOST, Hardware, Operation, Stall, Tlb, overlapped, shipped,
};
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

    fn argument(&self, name: &str) -> f64 {
        self.series(name).first().map_or(0.0, |(argument, _)| *argument)
    }

    fn cycles(&self, name: &str, place: usize) -> Result<f64> {
        Ok((self.time(name, place)? * self.clock).0)
    }

    fn per_cycle(&self, name: &str, place: usize) -> Result<f64> {
        Ok(snapped(1.0 / self.cycles(name, place)?))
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
            rewrite: Cycles(significant(results.cycles("all_written", level)?)),
            scatter: Cycles(significant(results.cycles("columns", level)?)),
            usable: 1.0,
            spread: 0.0,
            period: None,
            together: Cycles(0.0),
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
        // Long streams can be faster than the short ones that fit a part of the cache.
        let fitting = points.iter().filter(|(bytes, _)| *bytes < geometry.size.0);
        let inside = fitting.map(|(_, time)| *time).fold(inside, f64::min);
        cache.stream = Cycles(significant((Seconds(inside) * results.clock).0));
        let model = |bytes: f64, (usable, spread): (f64, f64)| {
            inside + (beyond - inside) * Cache { usable, spread, ..cache.clone() }.miss_ratio(bytes / geometry.size.0)
        };
        if let Some(((usable, spread), residual)) =
            least_squares(&points, grid(steps(5, 100, 50.0), steps(1, 16, 20.0)), model)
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

    /// How many misses to one set are under way, from rows a page apart. Where the second cache holds more of those
    /// than its geometry allows, it hashes addresses, and its period is set.
    fn misses_per_set(&mut self, caches: &mut [Cache], page: Bytes) -> Option<f64> {
        let (results, [_, second, third, ..]) = (self.results, caches) else { return None };
        let points: Vec<(f64, f64)> =
            results.series("crowded").iter().map(|(rows, time)| (*rows, (*time * results.clock).0)).collect();
        let model = |rows: f64, (misses, period): (f64, f64)| {
            let missing = second.miss_ratio(rows * period / second.size.0);
            (second.latency.0 * (1.0 - missing) + third.latency.0 * missing) / misses
        };
        let periods = (0..6).map(|halvings| page.0 / f64::from(1 << halvings));
        let ((misses, period), residual) = least_squares(&points, grid(steps(5, 120, 10.0), periods), model)?;
        let fitted = format!("{misses} misses under way in a set, and an L2 period of {}", Bytes(period).exact());
        self.explain("conflicts", fitted, points.len(), residual);
        second.period = (period < page.0).then_some(Bytes(period));
        Some(misses)
    }

    fn tlb(&mut self, typical: Tlb) -> Result<Tlb> {
        let results = self.results;
        let points: Vec<(f64, f64)> =
            results.series("pages").iter().map(|(pages, time)| (*pages, (*time * results.clock).0)).collect();
        let page = Bytes(results.series("page_fault").first().map_or(4096.0, |(bytes, _)| *bytes));
        let within = points.iter().map(|(_, cycles)| *cycles).fold(f64::INFINITY, f64::min);
        let model = |pages: f64, (entries, miss): (f64, f64)| {
            within + miss * Tlb { page, entries: entries as u32, miss: Cycles(miss), ..typical }.miss_ratio(pages)
        };
        let ((entries, miss), residual) =
            least_squares(&points, grid(steps(1, 48, 1.0 / 256.0), steps(0, 400, 2.0)), model)
                .unwrap_or(((2048.0, 0.0), 0.0));
        self.explain("TLB", format!("{entries} entries, {miss} cycles a miss"), points.len(), residual);
        Ok(Tlb { page, entries: entries as u32, miss: Cycles(miss), ..typical })
    }

    /// How much of the shorter of core and memory time shows.
    fn exposed(&mut self, memory: Seconds) -> f64 {
        let pairs = self.results.series("work_alone").iter().zip(self.results.series("work_with_memory"));
        let points: Vec<(f64, f64)> = pairs.map(|((_, core), (_, both))| (core.0, both.0)).collect();
        let model = |core: f64, (exposed, _): (f64, f64)| overlapped(Seconds(core), memory, exposed).0;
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

    /// How vector loads hold up a stream from memory, for the `width`-th width of vector.
    fn stall(&mut self, width: usize, exposed: f64) -> Option<Stall> {
        let times = |name: &str| self.results.series(&format!("{name}:{width}")).iter().map(|(_, time)| time.0);
        let points: Vec<(f64, f64)> = times("rereads_alone").zip(times("rereads")).collect();
        let ((plain, memory), rest) = points.split_first()?;
        let stall = |(factor, most): (f64, f64)| Stall { factor, most: Seconds(significant(most * memory)) };
        let model = |core: f64, parameters: (f64, f64)| {
            (overlapped(Seconds(core), Seconds(*memory), exposed)
                + stall(parameters).time(Seconds(core - Stall::FREE_LOADS * plain), 1.0))
            .0
        };
        let (best, residual) = least_squares(rest, grid(steps(0, 50, 10.0), steps(1, 40, 10.0)), model)?;
        let fitted = format!("{} times their own time, and at most {} a line", best.0, stall(best).most);
        self.explain("vector loads beside a stream", fitted, rest.len(), residual);
        (best.0 > 0.0).then(|| stall(best))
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
        let mut caches = (0..memory).map(|level| self.cache(geometries, level)).collect::<Result<Vec<_>>>()?;
        // With more than one instance, the data would fit the caches above.
        let is_one_instance = |last: &&mut Cache| last.shared_by > 1 && last.shared_by >= cores;
        let together = Cycles(significant(results.cycles("all_in_cache", 0)?));
        caches.last_mut().filter(is_one_instance).into_iter().for_each(|last| last.together = together);
        let tlb = self.tlb(typical.tlb)?;
        let misses_per_set = self.misses_per_set(&mut caches, tlb.page).unwrap_or(typical.misses_per_set);
        let mut caches = caches.into_iter();
        let vector = Bytes(8.0 * lanes).max(Bytes(results.argument("compiled_multiply")));
        let width = results.series("shuffle").iter().rposition(|(bytes, _)| *bytes <= vector.0).unwrap_or(0);
        let exposed = self.exposed(results.time("many_streams", memory)?);
        let one_stream = results.time("one_stream", memory)?;
        let ramp = |name: &str, steady: Seconds| {
            let lines = results.argument(name);
            Ok::<_, Error>(time((results.time(name, 0)? - steady) * (lines / CoreMemory::ramp_steps(lines))))
        };
        let (fork_of_all, fork) = (results.time("fork", 0)?, results.time("fork", 1)?);
        Ok(Cpu {
            cores,
            clock: results.clock,
            vector,
            preferred_vector: None,
            issue: results.per_cycle("issue", 0)?,
            window: typical.window,
            // By Little's law, from a walk that misses once in a line's worth of elements.
            reorder: (results.argument("walk") * (results.time("chase", memory)? / results.time("walk", 0)?))
                .round()
                .max(1.0),
            add,
            multiply,
            fma,
            floating_issue: results.per_cycle("floating_mix", 0)?,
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
            loads: results.per_cycle("loads", 0)?,
            vector_loads: results.per_cycle("vector_loads", width)?,
            stores: results.per_cycle("stores", 0)?,
            vector_stores: results.per_cycle("vector_stores", width)?,
            vector_accesses: Some(results.per_cycle("vector_accesses", width)?),
            shuffle: Cycles(significant(results.cycles("shuffle", width)?)),
            maximum: Some(Cycles(snapped(results.cycles("maximum", 0)?))),
            misses_per_set,
            crowded_store: Some(Cycles(significant(results.cycles("crowded_store", 0)?))),
            forwarding: Cycles(snapped(results.cycles("forwarding", 0)? - add.latency.0).max(1.0)),
            // Half of the random branches are guessed right.
            misprediction: Cycles(significant(
                2.0 * (results.cycles("random_branch", 0)? - results.cycles("steady_branch", 0)?).max(0.0),
            )),
            atomic: Cycles(significant(results.cycles("atomic", 0)?)),
            exposed,
            l1: caches.next().unwrap_or_else(|| typical.l1.clone()),
            l2: caches.next(),
            l3: caches.next(),
            tlb,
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
                rewrite: time(results.time("all_written", memory)?),
                scatter: time(results.time("columns", memory)?),
                stall: self.stall(width, exposed),
                ramp: ramp("segments", one_stream)?,
                ramp_in_chain: ramp(
                    "summed_segments",
                    one_stream.max(add.latency * (geometries[0].line.0 / 8.0) / results.clock),
                )?,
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
    let mut passes: BTreeMap<usize, (&str, f64, Vec<f64>)> = BTreeMap::new();
    for line in lines.lines() {
        if let [number, name, argument, time] = line.split(' ').collect::<Vec<_>>()[..]
            && let (Ok(number), Ok(argument), Ok(time @ f64::MIN_POSITIVE..=f64::MAX)) =
                (number.parse(), argument.parse(), time.parse())
        {
            passes.entry(number).or_insert((name, argument, Vec::new())).2.push(time);
        }
    }
    for (name, argument, mut times) in passes.into_values() {
        // The least may be a lucky moment of a shared cache, which a measurement will not meet again.
        times.sort_by(f64::total_cmp);
        let time = times[1.min(times.len() - 1)];
        results.times.entry(name.to_owned()).or_default().push((argument, Seconds(time)));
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
