//! Runs a built program, for its times or for its results.

use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use super::Measurement;
use super::build::Harness;
use super::compare::Comparison;
use crate::error::{Error, Result};
use crate::files;
use crate::machine::calibrate::pinning;
use crate::units::Seconds;

/// A whole program is run at least this often, unless one run takes many times the budget, and at most this often.
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 100;
const LONG_RUN_BUDGETS: f64 = 10.0;
/// The names that `runtime.c` gives the timers of everything and of transfers.
const TOTAL: &str = "0";
const TRANSFERS: &str = "transfers";

/// One run of one of the programs of a harness.
pub(super) struct Run {
    pub program: &'static str,
    threads: u32,
    /// What it writes, as `runtime.c` names it, and to which file.
    variable: &'static str,
    file: String,
}

impl Run {
    pub fn counting() -> Self {
        Self { program: "counting", threads: 1, variable: "TREMULA_COUNTS", file: "counts".to_owned() }
    }

    /// Waiting for each of a device's timers keeps its queues from overlapping, so the total is from a run without.
    fn timing(threads: u32, number: usize, is_total_only: bool) -> Self {
        let variable = if is_total_only { "TREMULA_TOTAL" } else { "TREMULA_TIMES" };
        Self { program: "parallel", threads, variable, file: format!("times-{number}-{}", u8::from(is_total_only)) }
    }

    pub fn environment(&self, folder: &Path) -> Vec<(&'static str, String)> {
        let own = [
            (self.variable, folder.join(&self.file).to_string_lossy().into_owned()),
            ("OMP_STACKSIZE", "256M".to_owned()),
        ];
        own.into_iter().chain(pinning(self.threads)).collect()
    }

    /// Removes the file that it wrote, which can be large.
    pub fn discard(&self, harness: &Harness) {
        let _ = std::fs::remove_file(harness.folder.path().join(&self.file));
    }

    /// Runs it, and gives the file that it wrote.
    pub fn start(&self, harness: &Harness, tick: &dyn Fn()) -> Result<PathBuf> {
        let folder = harness.folder.path();
        let (input, binary) = (folder.join("input"), folder.join(self.program).into_os_string());
        files::write(&input, &harness.standard_input)?;
        let words: Vec<_> = harness.options.launcher.iter().map(Into::into).chain([binary]).collect();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(&harness.arguments).envs(self.environment(folder));
        command.stdin(std::fs::File::open(&input).map_err(|cause| Error::io("read", &input, cause))?);
        // SAFETY: the closure makes only system calls that are safe after `fork`.
        unsafe { command.pre_exec(raise_stack_limit).pre_exec(end_with_parent) };
        crate::process::run(&mut command, folder, harness.options.time_limit, tick).map_err(|error| {
            let messages = files::read_text(&folder.join("messages")).unwrap_or_default();
            let start = messages.find("there is no CUDA device").or(messages.find("there is no OpenCL device"));
            start.map_or(error, |start| {
                Error::new(messages[start..].lines().next().unwrap_or_default())
                    .help("to measure on another machine, use `verify` with --launcher or --bundle")
            })
        })?;
        Ok(folder.join(&self.file))
    }
}

/// A program must not run on after a signal has ended this process.
fn end_with_parent() -> std::io::Result<()> {
    // SAFETY: the call takes no pointers.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM)
    };
    Ok(())
}

/// Programs keep large arrays on the stack, more so at sizes that their authors did not try.
fn raise_stack_limit() -> std::io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls take a pointer to this one valid structure.
    unsafe {
        libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit);
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_STACK, &raw const limit);
    }
    Ok(())
}

/// The runs that record results. Two threads are the fewest that can race.
pub(super) fn checks(harness: &Harness, threads: u32) -> Vec<Run> {
    let programs =
        [("sequential", 1), ("parallel", threads.max(2))].into_iter().filter(|_| harness.has_parallel_regions());
    programs
        .map(|(program, threads)| Run {
            program,
            threads,
            variable: "TREMULA_VALUES",
            file: format!("{program}.values"),
        })
        .collect()
}

fn timings(harness: &Harness, threads: u32, number: usize) -> impl Iterator<Item = Run> {
    let is_on_device = harness.options.backend.is_some();
    [false, true]
        .into_iter()
        .filter(move |is_total_only| is_on_device || !is_total_only)
        .map(move |is_total_only| Run::timing(threads, number, is_total_only))
}

/// Every run, where their number must be settled beforehand.
pub(super) fn runs(harness: &Harness, threads: u32) -> Vec<Run> {
    let repeats = if harness.is_whole() { FEWEST_RUNS } else { 1 };
    checks(harness, threads)
        .into_iter()
        .chain((1..=repeats).flat_map(|number| timings(harness, threads, number)))
        .collect()
}

/// A driver repeats its function by itself; a whole program is run again and again.
pub(super) fn time(harness: &Harness, threads: u32, tick: &dyn Fn()) -> Result<Times> {
    let (started, budget) = (Instant::now(), harness.options.budget.0);
    for number in 1..=MOST_RUNS {
        timings(harness, threads, number).try_for_each(|run| run.start(harness, tick).map(drop))?;
        if !harness.is_whole()
            || started.elapsed().as_secs_f64() > budget * if number < FEWEST_RUNS { LONG_RUN_BUDGETS } else { 1.0 }
        {
            break;
        }
    }
    Times::read(harness.folder.path())
}

/// The times of each timer, in increasing order.
pub(super) struct Times(HashMap<String, Vec<Seconds>>);

impl Times {
    /// Those that the runs have left in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut times: HashMap<String, Vec<Seconds>> = HashMap::new();
        let file = |number: usize, is_total_only: bool| {
            Some(folder.join(Run::timing(1, number, is_total_only).file)).filter(|path| path.exists())
        };
        for (detailed, total) in (1..).map_while(|number| Some((file(number, false)?, file(number, true)))) {
            for (path, has_total) in [(Some(&detailed), total.is_none()), (total.as_ref(), true)] {
                let text = path.map(|path| files::read_text(path)).transpose()?.unwrap_or_default();
                let samples = text
                    .lines()
                    .filter_map(|line| line.split_once(' '))
                    .filter(|(timer, _)| if *timer == TOTAL { has_total } else { path == Some(&detailed) });
                samples.for_each(|(timer, seconds)| {
                    times.entry(timer.to_owned()).or_default().extend(seconds.parse().map(Seconds))
                });
            }
        }
        times.values_mut().for_each(|own| own.sort_by(|a, b| a.0.total_cmp(&b.0)));
        if times.get(TOTAL).is_none_or(Vec::is_empty) {
            return Err(Error::new("the program ended without giving its times")
                .help("let it return from `main` or call `exit`"));
        }
        Ok(Self(times))
    }

    /// Other work only ever adds time, so the least is the most repeatable.
    fn least(&self, timer: &str) -> Option<Seconds> {
        self.0.get(timer)?.first().copied()
    }

    /// `point`, which has a region for each timer, with the times and the outcome of comparing results.
    pub fn fill(&self, mut point: Measurement, comparison: Comparison) -> Measurement {
        (1..).zip(&mut point.regions).for_each(|(timer, region): (usize, _)| {
            region.measured_seconds = self.least(&timer.to_string()).unwrap_or_default()
        });
        point.regions.dedup_by(|later, first| {
            let is_same = (&later.file, later.line) == (&first.file, first.line);
            first.measured_seconds += later.measured_seconds * f64::from(is_same);
            is_same
        });
        let totals = &self.0[TOTAL];
        Measurement {
            measured_seconds: totals[0],
            measured_transfer_seconds: self.least(TRANSFERS),
            spread: (totals[totals.len() / 2] / totals[0] - 1.0).max(0.0),
            samples: totals.len(),
            results_match: comparison.mismatch.is_none(),
            mismatch: comparison.mismatch,
            values_compared: comparison.values,
            ..point
        }
    }
}
