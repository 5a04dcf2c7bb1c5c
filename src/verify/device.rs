//! Measures a device with generic microbenchmarks, which go through the same translation as any program.

use super::{Options, Trial, measure};
use crate::error::{Error, Result};
use crate::files;
use crate::flow::Settings;
use crate::machine::calibrate::Progress;
use crate::machine::{Change, Machine};
use crate::project::Input;
use crate::translate::Dialect;
use crate::units::Seconds;

const BENCHMARKS: &str = include_str!("device_benchmarks.c");
/// The machine whose figures stand in for those that are not measured.
const TEMPLATE: &str = "v100";
const ELEMENTS: f64 = (1 << 24) as f64;
/// The threads of the arithmetic benchmarks, and the multiply-adds of each.
const THREADS: f64 = 64.0 * 8192.0;
const MULTIPLY_ADDS: f64 = 4096.0;
const HOPS: f64 = 20_000.0;

/// What a device says of itself is exact, and what is measured has four digits.
fn rounded(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { format!("{value:.3e}") }
}

/// The first device of `dialect` as a machine.
pub fn calibrate_device(dialect: Dialect, progress: &dyn Progress) -> Result<Machine> {
    const TASK: &str = "calibrating the device";
    let folder = files::scratch_folder()?;
    let source = folder.path().join("device_benchmarks.c");
    files::write(&source, BENCHMARKS)?;
    let (template, options) =
        (Machine::load(&[TEMPLATE], &[], progress)?, Options { backend: Some(dialect), ..Options::default() });
    let sources = Input::new([source]).sources()?;
    let extraction = sources.extract()?;
    let trial = Trial::new(&extraction, &Settings::new(), &template, &options)?;
    let tick = || progress.update(TASK, 1, 2);
    trial.harness.build(true)?;
    let times = measure::time(&trial.harness, 1, &tick)?.fill(trial.point.clone(), Default::default());
    progress.finish();
    let facts = files::read_text(&trial.harness.folder.path().join("times-1-0"))?;
    let facts: Vec<&str> =
        facts.lines().find_map(|line| line.strip_prefix("device ")).unwrap_or_default().splitn(6, ' ').collect();
    let numbers: Vec<f64> = facts.iter().filter_map(|fact| fact.parse().ok()).collect();
    // The benchmarks' regions are the program's last, in this order.
    let seconds: Vec<f64> = times.regions.iter().map(|region| region.measured_seconds.0).collect();
    let (&[cores, clock, memory, cache, warp, ..], &[.., empty, triad, single, double, chase]) =
        (&numbers[..], &seconds[..])
    else {
        return Err(Error::new("calibration failed: the device did not describe itself"));
    };
    let rate = |seconds: f64| THREADS * MULTIPLY_ADDS / warp / cores / (clock * (seconds - empty).max(empty));
    let Machine::Hardware(mut hardware) = template else { return Err(Error::new("the template is not hardware")) };
    hardware.gpu.iter_mut().for_each(|gpu| {
        let hit = (gpu.interconnect.latency + gpu.l1.as_ref().map(|cache| cache.latency).unwrap_or_default()).0 / clock;
        gpu.dram = crate::machine::Dram {
            bandwidth: Some(crate::units::Bandwidth(24.0 * ELEMENTS / triad)),
            latency: Seconds((chase / HOPS - hit).max(0.0)),
            ..Default::default()
        };
    });
    let figures = [
        ("cores", cores),
        ("clock", clock),
        ("interconnect.clock", clock),
        ("l2.clock", clock),
        // Without a known interface, each core has a port and a slice.
        ("interconnect.slices_per_channel", cores),
        ("warp", warp),
        ("gpu.dram.capacity", memory),
        ("l2.size", cache.max(65536.0)),
        ("single.rate", rate(single)),
        ("double.rate", rate(double)),
        ("issue", rate(single).max(4.0)),
        ("gpu.launch", empty),
        ("link.bandwidth", 24.0 * ELEMENTS / times.measured_transfer_seconds.unwrap_or(Seconds(1.0)).0),
    ];
    hardware.name = "device".to_owned();
    hardware.description = facts.get(5).copied().unwrap_or_default().to_owned();
    hardware.sources = vec![format!(
        "Its own description, and microbenchmarks of bandwidth, latency, arithmetic, launch and transfers in {}",
        if dialect == Dialect::Cuda { "CUDA" } else { "OpenCL" }
    )];
    hardware.assumptions.retain(|text| !text.contains("link"));
    hardware
        .assumptions
        .push(format!("what a core holds, its cache, division and special functions are as on the {TEMPLATE}"));
    hardware.power = None;
    Machine::Hardware(hardware)
        .changed(&figures.map(|(key, value)| Change { key: key.to_owned(), value: rounded(value) }))
}
