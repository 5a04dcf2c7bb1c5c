//! General checks that a description could be real hardware.

use super::{Ceiling, Dram, Gpu, Hardware, Pattern};
use crate::units::{Bandwidth, Bytes, Seconds, rounded};

/// No DRAM channel moves more: the widest are HBM pseudo-channels and 64-bit GDDR7, near 250 GB/s.
const FASTEST_CHANNEL: Bandwidth = Bandwidth(260e9);
/// No DRAM bank cycles faster; parts of every generation take 35 to 60 ns.
const SHORTEST_BANK_CYCLE: Seconds = Seconds(20e-9);
/// No GPU's memory delivers a byte for every flop that it can do.
const MOST_BYTES_PER_FLOP: f64 = 1.0;
/// A limit this far below the DRAM's is worth saying.
const NOTABLE_SHORTFALL: f64 = 0.75;

impl Hardware {
    /// What about it is not plausible hardware, or would surprise someone who takes its figures at face value.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> = self
            .cpu
            .iter()
            .flat_map(|cpu| {
                let narrow_bus = cpu
                    .bus_bandwidth(cpu.cores.into())
                    .and_then(|bus| shortfall(&Ceiling { name: "memory bus", bandwidth: bus }, &cpu.dram, cpu.l1.line));
                dram_warnings(&cpu.dram, None).into_iter().chain(narrow_bus)
            })
            .collect();
        warnings.extend(self.gpu.iter().flat_map(gpu_warnings));
        warnings
    }
}

fn dram_warnings(dram: &Dram, peak_flops: Option<f64>) -> Vec<String> {
    let mut warnings = Vec::new();
    if let (Some(peak), Some(channels)) = (dram.peak(), dram.channels) {
        let per_channel = peak / f64::from(channels);
        let per_flop = peak_flops.map(|flops| peak.0 / flops);
        if per_channel > FASTEST_CHANNEL || per_flop > Some(MOST_BYTES_PER_FLOP) {
            let figures = format!(
                "{} GB/s ({per_channel} a channel{})",
                rounded(peak.0 / 1e9),
                per_flop.map(|bytes| format!(", {} bytes per peak flop", rounded(bytes))).unwrap_or_default()
            );
            warnings.push(format!("the DRAM works out at {figures}, which is not plausible hardware; check that the clock is the command clock and the bus width that of one chip"));
        }
    }
    if let (Some(timing), Some(clock)) = (&dram.timing, dram.clock) {
        let bank_cycle = timing.rc.max(timing.ras + timing.rp) / clock;
        if bank_cycle < SHORTEST_BANK_CYCLE {
            warnings.push(format!(
                "a DRAM bank cycles in {bank_cycle}, where real ones take 35 to 60 ns; the timings suit a slower clock"
            ));
        }
        if timing.burst.0 > 0.0 && timing.ccd != timing.burst {
            warnings.push(format!(
                "tCCD ({}) differs from the burst ({}), so the peak is not the pin rate that a datasheet quotes",
                timing.ccd, timing.burst
            ));
        }
    }
    warnings
}

/// What to say of a limit that lies well below what the DRAM sustains.
fn shortfall(ceiling: &Ceiling, dram: &Dram, request: Bytes) -> Option<String> {
    let (Ceiling { name, bandwidth }, from_dram) = (ceiling, dram.sustained(Pattern::stream(request)).bandwidth);
    (*bandwidth < from_dram * NOTABLE_SHORTFALL).then(|| {
        format!(
            "the {name} caps reads at {:.1} GB/s, well below the {from_dram} that the DRAM sustains",
            bandwidth.0 / 1e9
        )
    })
}

fn gpu_warnings(gpu: &Gpu) -> Vec<String> {
    let mut warnings = dram_warnings(&gpu.dram, Some(gpu.peak_flops(&gpu.single)));
    if let Some(cache) = gpu.l2.as_ref().filter(|cache| !cache.caches_global) {
        warnings.push(format!(
            "the L2 of {} serves textures only, so global accesses go past it to DRAM",
            cache.size.exact()
        ));
    }
    let from_dram = gpu.dram.sustained(Pattern::stream(gpu.request())).bandwidth;
    let lowest = gpu.ceilings().into_iter().min_by(|a, b| a.bandwidth.0.total_cmp(&b.bandwidth.0));
    warnings.extend(lowest.and_then(|lowest| shortfall(&lowest, &gpu.dram, gpu.request())));
    if let Some(atom) = gpu.dram.atom.filter(|atom| gpu.request() < *atom * NOTABLE_SHORTFALL) {
        warnings.push(format!(
            "each request of {} takes a DRAM burst of {}, so reads reach at most {from_dram}",
            gpu.request().exact(),
            atom.exact()
        ));
    }
    warnings
}
