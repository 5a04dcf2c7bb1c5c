//! Measures the host with generic microbenchmarks, and keeps the result for this processor and compiler.

mod fit;
mod system;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use super::Hardware;
use crate::error::{Error, Result};
use crate::files;
use crate::toolchain::{Compiler, Flags, first_error};
use crate::units::Seconds;

pub use system::{host_memory, pinning};

const BENCHMARKS: &str = include_str!("benchmarks.c");
/// How often each benchmark runs; its second least time counts.
const PASSES: u64 = 5;
/// About how many results the benchmarks give, for the progress bar.
const EXPECTED_RESULTS: u64 = 150 * PASSES;
const TIME_LIMIT: Seconds = Seconds(300.0);

/// Where long work says how far it is.
pub trait Progress {
    /// `done` of `total` steps of `task` are finished.
    fn update(&self, task: &str, done: u64, total: u64);
    /// The task has ended.
    fn finish(&self) {}
}

/// Progress that nobody watches.
pub struct Silent;

impl Progress for Silent {
    fn update(&self, _: &str, _: u64, _: u64) {}
}

/// Where the calibration of this processor with this compiler is kept.
pub fn cache_path() -> Option<PathBuf> {
    let words = Compiler::C.words();
    let binary = which::which(&words[0]).ok().and_then(|path| path.canonicalize().ok());
    let built = binary.as_ref().and_then(|path| path.metadata().ok()).map(|file| (file.len(), file.modified().ok()));
    let mut hasher = DefaultHasher::new();
    (system::processor_name(), system::cores(), words, binary, built, BENCHMARKS, env!("CARGO_PKG_VERSION"))
        .hash(&mut hasher);
    Some(dirs::cache_dir()?.join("tremula").join(format!("host-{:016x}.yaml", hasher.finish())))
}

fn cached() -> Option<Hardware> {
    let path = cache_path()?;
    Hardware::from_yaml(&files::read_text(&path).ok()?, &path, &Silent).ok()
}

/// The host as last calibrated, calibrating it if it has not been.
pub fn host(progress: &dyn Progress) -> Result<Hardware> {
    cached().map_or_else(|| exclusively(|| cached().map_or_else(|| measure_and_keep(progress), Ok)), Ok)
}

/// Measures the host afresh and keeps the result.
pub fn calibrate(progress: &dyn Progress) -> Result<Hardware> {
    exclusively(|| measure_and_keep(progress))
}

/// Two calibrations at once would each measure the other.
fn exclusively(action: impl FnOnce() -> Result<Hardware>) -> Result<Hardware> {
    let lock = cache_path().and_then(|path| {
        std::fs::create_dir_all(path.parent()?).and_then(|()| std::fs::File::create(path.with_file_name("lock"))).ok()
    });
    let _held = lock.filter(|file| file.lock().is_ok());
    action()
}

fn measure_and_keep(progress: &dyn Progress) -> Result<Hardware> {
    const TASK: &str = "calibrating this machine";
    progress.update(TASK, 0, EXPECTED_RESULTS);
    let folder = files::scratch_folder()?;
    let [source, program, results] = ["benchmarks.c", "benchmarks", "results"].map(|name| folder.path().join(name));
    files::write(&source, BENCHMARKS)?;
    let built = Compiler::C.run(|command| {
        command
            .args(Flags::default().as_slice())
            .args(["-fopenmp", "-fno-math-errno", &format!("-DPASSES={PASSES}"), "-o"])
            .args([&program, &source])
            .arg("-lm")
    })?;
    if !built.status.success() {
        return Err(Error::new(format!("cannot build the microbenchmarks: {}", first_error(&built).message()))
            .help("the C compiler needs OpenMP; with clang, install libomp"));
    }
    let caches = system::caches();
    let mut command = Command::new(&program);
    command.arg(&results).args(
        [caches[0].line].into_iter().chain(caches.iter().map(|cache| cache.size)).map(|bytes| bytes.0.to_string()),
    );
    let so_far = || files::read_text(&results).unwrap_or_default();
    let outcome = crate::process::run(command.envs(pinning(system::cores())), folder.path(), TIME_LIMIT, &|| {
        progress.update(TASK, (so_far().lines().count() as u64).min(EXPECTED_RESULTS), EXPECTED_RESULTS);
    });
    progress.finish();
    outcome.map_err(|error| Error::new(format!("calibration failed: {}", error.message())))?;
    let hardware = fit::hardware(&so_far(), &caches, &Compiler::C.version()?)?;
    let text = hardware.to_yaml();
    // Without a writable cache the answer is still right, only slower the next time.
    let _ = cache_path().map(|path| files::write(&path, &text));
    Ok(Hardware {
        derivations: hardware.derivations,
        ..Hardware::from_yaml(&text, std::path::Path::new(super::HOST), &Silent)?
    })
}
