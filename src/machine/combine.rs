//! Puts one machine together from several: a CPU from one, and a GPU or a memory from another.

use super::{Assumed, Hardware};

impl Hardware {
    /// It with what `other` describes in place of its own. A memory alone goes to its main processor.
    pub(super) fn with(mut self, mut other: Self) -> Self {
        if self.assumed == Some(Assumed::Processor) && other.assumed != Some(Assumed::Processor) {
            return other.with(self);
        }
        let is_memory = other.assumed == Some(Assumed::Processor);
        match (other.cpu.take().filter(|_| !other.offloads_all), &mut self.gpu) {
            (Some(holder), Some(gpu)) if is_memory => {
                gpu.dram = super::Dram { latency: gpu.dram.latency, ..holder.dram }
            }
            (Some(holder), None) if is_memory => self.cpu = self.cpu.map(|cpu| cpu.with_dram(holder.dram)),
            (Some(cpu), _) => (self.cpu, self.offloads_all, self.assumed) = (Some(cpu), false, other.assumed),
            (None, _) => {}
        }
        if is_memory {
            other.assumptions.clear();
            self.derivations.retain(|derivation| !derivation.figure.contains("DRAM"));
        }
        let both =
            |own: Option<f64>, more: Option<f64>| if is_memory { own } else { own.zip(more).map(|(a, b)| a + b) };
        let mut assumptions = [self.assumptions, other.assumptions].concat();
        assumptions.retain(|text| self.offloads_all || !text.contains("on a default host"));
        Self {
            name: format!("{}+{}", self.name, other.name),
            description: format!("{}, with {}", self.description, other.description),
            sources: [self.sources, other.sources].concat(),
            assumptions,
            derivations: [self.derivations, other.derivations].concat(),
            gpu: other.gpu.or(self.gpu),
            link: other.link.or(self.link),
            network: other.network.or(self.network),
            power: both(self.power.map(f64::from), other.power.map(f64::from)).map(crate::units::Watts),
            price: both(self.price, other.price),
            ..self
        }
    }
}
