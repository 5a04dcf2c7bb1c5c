//! Runs a built program, for its times or for its results.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use super::build::Harness;
use crate::error::{Error, Result};
use crate::files;
use crate::machine::calibrate::pin_threads;
use crate::units::Seconds;

/// A whole program is run at least this often, unless one run takes many times the budget, and at most this often.
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 100;
const LONG_RUN_BUDGETS: f64 = 10.0;

/// The times of each timer, in increasing order. Timer 0 is everything.
pub(super) struct Times(Vec<Vec<Seconds>>);

impl Times {
    /// Other work only ever adds time, so the least is the most repeatable.
    pub fn least(&self, timer: usize) -> Seconds {
        self.0.get(timer).and_then(|times| times.first()).copied().unwrap_or_default()
    }

    pub fn samples(&self) -> usize {
        self.0[0].len()
    }

    pub fn spread(&self) -> f64 {
        (self.0[0][self.samples() / 2] / self.least(0) - 1.0).max(0.0)
    }
}

pub(super) fn run(harness: &Harness, binary: &Path, threads: u32, variable: &str, tick: &dyn Fn()) -> Result<PathBuf> {
    let (output, input) = (binary.with_extension(variable), harness.folder.path().join("input"));
    files::write(&input, &harness.standard_input)?;
    let mut command = Command::new(binary);
    command.args(&harness.arguments).env(variable, &output).env("OMP_STACKSIZE", "256M");
    command.stdin(std::fs::File::open(&input).map_err(|cause| Error::io("read", &input, cause))?);
    // SAFETY: the closure makes only system calls that are safe after `fork`.
    unsafe { command.pre_exec(raise_stack_limit) };
    crate::process::run(pin_threads(&mut command, threads), harness.folder.path(), harness.options.time_limit, tick)?;
    Ok(output)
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

/// The file in which one run has recorded its results.
pub(super) fn record(harness: &Harness, binary: &Path, threads: u32, tick: &dyn Fn()) -> Result<PathBuf> {
    run(harness, binary, threads, "TREMULA_VALUES", tick)
}

/// A driver repeats its function by itself; a whole program is run again and again.
pub(super) fn time(harness: &Harness, binary: &Path, threads: u32, tick: &dyn Fn()) -> Result<Times> {
    let (started, budget) = (Instant::now(), harness.options.budget.0);
    let mut times = vec![Vec::new(); harness.regions.len() + 1];
    for runs in 1..=MOST_RUNS {
        for line in files::read_text(&run(harness, binary, threads, "TREMULA_TIMES", tick)?)?.lines() {
            if let Some((Ok(timer), Ok(seconds))) =
                line.split_once(' ').map(|(timer, seconds)| (timer.parse::<usize>(), seconds.parse()))
            {
                times.get_mut(timer).into_iter().for_each(|own: &mut Vec<Seconds>| own.push(Seconds(seconds)));
            }
        }
        let elapsed = started.elapsed().as_secs_f64();
        if !harness.is_whole() || elapsed > budget * if runs < FEWEST_RUNS { LONG_RUN_BUDGETS } else { 1.0 } {
            break;
        }
    }
    if times[0].is_empty() {
        return Err(
            Error::new("the program ended without giving its times").help("let it return from `main` or call `exit`")
        );
    }
    times.iter_mut().for_each(|own| own.sort_by(|a, b| a.0.total_cmp(&b.0)));
    Ok(Times(times))
}
