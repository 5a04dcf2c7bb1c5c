//! The hierarchical roofline (Williams, Waterman and Patterson, CACM 2009): a roof for each level of memory.

use super::plot::{Axis, Chart, Look, Plot, Series};
use crate::error::{Error, Result};
use crate::machine::{Ceiling, Machine};
use crate::predict::{Prediction, Processor, RegionTime};

/// How far the roofs reach beyond their ridges, as a factor of intensity.
const REACH: f64 = 16.0;
/// The longest regions have their rank beside their marks.
const NUMBERED_REGIONS: usize = 5;
const LEVELS: [&str; 4] = ["L1", "L2", "L3", "DRAM"];

/// The roofs of the main processor of `machine`. A region of `prediction` has a mark for each level that serves it.
pub fn chart(machine: &Machine, prediction: Option<&Prediction>) -> Result<Plot> {
    let Machine::Hardware(hardware) = machine else {
        return Err(Error::new("an Aspen machine has no roofline").help("name a machine YAML or a simulator config"));
    };
    let peaks = |of: fn(&crate::machine::Gpu) -> &crate::machine::Unit, bytes: f64| {
        hardware
            .gpu
            .as_ref()
            .map(|gpu| gpu.peak_flops(of(gpu)))
            .or(hardware.cpu.as_ref().map(|cpu| cpu.peak_flops(bytes)))
    };
    let (single, double) = (peaks(|gpu| &gpu.single, 4.0).unwrap_or(1.0), peaks(|gpu| &gpu.double, 8.0).unwrap_or(1.0));
    // Data from a level passes every limit on the way to it.
    let path = hardware.ceilings();
    let within = |place: usize| path[..=place].iter().map(|ceiling| ceiling.bandwidth).reduce(|a, b| a.min(b));
    let roofs: Vec<Ceiling> = (0..path.len())
        .filter(|place| LEVELS.contains(&path[*place].name))
        .filter_map(|place| Some(Ceiling { name: path[place].name, bandwidth: within(place)? }))
        .collect();
    let is_on_main =
        |region: &&RegionTime| (region.runs_on == Processor::Gpu) == hardware.gpu.is_some() && region.flops > 0.0;
    let regions = prediction.map(super::prediction::by_time).unwrap_or_default();
    let mark = |region: &RegionTime, level: &str| {
        let bytes =
            region.resources.iter().find(|resource| resource.name == level)?.bytes.filter(|bytes| *bytes >= 1.0)?;
        is_on_main(&region).then(|| (region.flops / bytes, region.flops / region.seconds.0))
    };
    let marks = |level: &str| -> Vec<(f64, f64)> { regions.iter().filter_map(|region| mark(region, level)).collect() };
    let tags = |level: &str| {
        (1..=NUMBERED_REGIONS)
            .zip(&regions)
            .filter_map(|(rank, region)| Some((mark(region, level)?, rank.to_string())))
            .collect()
    };
    let ridges =
        roofs.iter().flat_map(|roof| [double / roof.bandwidth.0 / REACH, single / roof.bandwidth.0 * REACH / 4.0]);
    let intensities: Vec<f64> = ridges.chain(roofs.iter().flat_map(|roof| marks(roof.name)).map(|(x, _)| x)).collect();
    let (low, high) = intensities.iter().fold((f64::INFINITY, 0.0_f64), |(low, high), x| (low.min(*x), high.max(*x)));
    let mut series = Vec::new();
    for (colour, roof) in roofs.iter().enumerate() {
        let slope = vec![(low, low * roof.bandwidth.0), (single / roof.bandwidth.0, single)];
        series.push(Series::new(format!("{} {}", roof.name, roof.bandwidth), slope, Look::Line, colour));
        series.push(Series::new(String::new(), marks(roof.name), Look::Marks, colour).tagged(tags(roof.name)));
    }
    let fastest = roofs.first().map_or(1.0, |roof| roof.bandwidth.0);
    for (name, peak, colour) in [("single", single, 6), ("double", double, 4)] {
        let label = format!("{name} {}", crate::units::with_prefix(peak, "flop/s"));
        series.push(Series::new(label, vec![(peak / fastest, peak), (high, peak)], Look::Line, colour));
    }
    Ok(Chart {
        title: format!("Roofline of {}", hardware.name),
        x: Axis::log("arithmetic intensity (flops per byte)", ""),
        y: Axis::log("performance", "flop/s"),
        series,
        band: None,
    }
    .into())
}
