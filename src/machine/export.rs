//! Writes a hardware description as an Aspen machine: peak rates and sustained bandwidths, without the caches.

use std::fmt::Write;
use std::path::Path;

use super::{Dram, Hardware, Link, Machine, Pattern};
use crate::aspen::{self, Document, vocabulary};
use crate::error::Result;
use crate::units::{Bandwidth, Bytes};

/// The element size at which strided and random accesses are priced.
const ELEMENT: f64 = 8.0;

/// What one kind of processor contributes.
struct Socket<'a> {
    name: &'a str,
    cores: u32,
    clock: f64,
    /// Scalar single-precision flops a cycle of one core.
    flops_per_cycle: f64,
    /// How each trait scales the time.
    factors: Vec<(String, f64)>,
    dram: &'a Dram,
    bandwidth: Bandwidth,
    line: Bytes,
    link: Option<Link>,
}

impl Machine {
    /// It as an Aspen machine, whose sockets are `cpu` and `gpu`.
    pub fn to_aspen(&self) -> Result<Document> {
        match self {
            Self::Aspen(machine) => Ok(machine.document()),
            Self::Hardware(hardware) => aspen::parse(&hardware.aspen_text(), Path::new(&hardware.name)),
        }
    }
}

impl Hardware {
    fn sockets(&self) -> Vec<Socket<'_>> {
        let named = |factors: &[(&str, f64)]| {
            factors.iter().map(|(name, factor)| ((*name).to_owned(), *factor)).collect::<Vec<_>>()
        };
        let cpu = self.cpu.as_ref().filter(|_| !self.offloads_all).map(|cpu| {
            let (plain, lanes) = (cpu.add.interval, cpu.vector.0 / 4.0);
            let mut factors = named(&[
                ("dp", 2.0),
                ("simd", 1.0 / lanes),
                ("fmad", cpu.fma.map_or(1.0, |fma| fma.interval / plain / 2.0)),
                ("div", cpu.divide.interval / plain),
                ("sqrt", cpu.sqrt.interval / plain),
            ]);
            factors.extend(
                cpu.functions
                    .iter()
                    .filter(|(name, _)| crate::ir::library::math(name).is_some_and(|(stem, _)| stem == *name))
                    .map(|(name, call)| (name.clone(), call.interval / plain)),
            );
            let bandwidth = cpu
                .dram
                .sustained(Pattern::stream(cpu.l1.line))
                .bandwidth
                .min(cpu.core_dram.many_streams * f64::from(cpu.cores));
            Socket {
                name: "cpu",
                cores: cpu.cores,
                clock: cpu.clock.0,
                flops_per_cycle: 1.0 / plain.0,
                factors,
                dram: &cpu.dram,
                bandwidth,
                line: cpu.l1.line,
                link: None,
            }
        });
        let gpu = self.gpu.as_ref().map(|gpu| {
            let plain = gpu.single.rate;
            let mut factors = named(&[
                ("dp", plain / gpu.double.rate),
                ("simd", 1.0 / f64::from(gpu.warp)),
                ("fmad", 0.5),
                ("div", plain / gpu.divide_single.rate),
            ]);
            factors.extend(named(&["sqrt", "sin", "cos", "exp", "log"].map(|name| (name, plain / gpu.special.rate))));
            let bandwidth = gpu
                .ceilings()
                .into_iter()
                .map(|ceiling| ceiling.bandwidth)
                .fold(Bandwidth(f64::INFINITY), Bandwidth::min);
            Socket {
                name: "gpu",
                cores: gpu.cores,
                clock: gpu.clock.0,
                flops_per_cycle: plain,
                factors,
                dram: &gpu.dram,
                bandwidth,
                line: gpu.request(),
                link: self.link,
            }
        });
        cpu.into_iter().chain(gpu).collect()
    }

    fn aspen_text(&self) -> String {
        let sockets = self.sockets();
        let link = |name: &str, resource: &str, link: Option<Link>| {
            let time = link.map_or("0*numBytes".to_owned(), |link| {
                format!("{:e} + numBytes/{:e}", link.latency.0, link.bandwidth.0)
            });
            format!("{name} {{ resource {resource}(numBytes) [{time}] }}\n")
        };
        let mut text = format!(
            "machine {}_machine {{ node [1] compute_node interconnect network }}\n",
            vocabulary::model_name(&self.name)
        );
        let power = self.power.map(|watts| format!("static power [{:e}]", watts.0)).unwrap_or_default();
        let _ = writeln!(
            text,
            "node compute_node {{ {} {power} }}",
            sockets.iter().map(|socket| format!("socket [1] {} ", socket.name)).collect::<String>()
        );
        text += &link("interconnect network", vocabulary::MESSAGES, self.network);
        for Socket { name, cores, clock, flops_per_cycle, factors, dram, bandwidth, line, link: host_link } in sockets {
            let modifiers: Vec<String> =
                factors.iter().map(|(name, factor)| format!("{name} [base*{factor:.6e}]")).collect();
            let scattered = line.0 / ELEMENT * (bandwidth / dram.sustained(Pattern::random(line)).bandwidth).max(1.0);
            let bytes = format!(
                "(numBytes) [numBytes/{name}_bandwidth] with random [base*{scattered:.6e}], stride(apart) [base*max(1, min(apart, {}))]",
                line.0 / ELEMENT
            );
            let capacity =
                dram.capacity.map(|capacity| format!("property capacity [{:e}]", capacity.0)).unwrap_or_default();
            let _ = write!(
                text,
                "param {name}_cores = {cores} param {name}_clock = {clock:e} param {name}_bandwidth = {:e}\n\
                 socket {name} {{ core [{name}_cores] {name}_core memory {name}_memory link {name}_link }}\n\
                 core {name}_core {{ resource flops(number) [number/({name}_clock*{flops_per_cycle:e})] with {} }}\n\
                 memory {name}_memory {{ {capacity} resource loads{bytes} resource stores{bytes} conflict loads, stores }}\n{}",
                bandwidth.0,
                modifiers.join(", "),
                link(&format!("link {name}_link"), vocabulary::INTRACOMM, host_link),
            );
        }
        text
    }
}
