//! How long warps take together, as a closed queueing network.

use crate::units::Seconds;

/// What one warp needs of a set of stations.
#[derive(Clone)]
pub(super) struct Network {
    /// Its time with nothing else in the way.
    pub alone: Seconds,
    /// How long it keeps each station busy.
    pub demands: Vec<Seconds>,
}

impl Network {
    /// How long `warps` warps take together.
    ///
    /// Mean value analysis (Reiser and Lavenberg, JACM 1980). Service times are fixed, so a warp that finds
    /// another in service waits half of its time; a station can still never be busier than always.
    pub fn cycle_time(&self, warps: f64) -> Seconds {
        let mut queues = vec![0.0; self.demands.len()];
        let (mut time, mut throughput) = (0.0_f64, 0.0);
        let largest = self.demands.iter().map(|demand| demand.0).fold(0.0, f64::max);
        for population in (1..=warps.ceil() as usize).map(|population| population as f64) {
            for (queue, demand) in queues.iter_mut().zip(&self.demands) {
                *queue = demand.0 * (*queue - throughput * demand.0 / 2.0).max(0.0);
            }
            time = (self.alone.0.max(largest) + queues.iter().sum::<f64>())
                .max(population * largest)
                .max(f64::MIN_POSITIVE);
            throughput = population / time;
            queues.iter_mut().zip(&self.demands).for_each(|(wait, demand)| *wait = throughput * (*wait + demand.0));
        }
        Seconds(time)
    }

    /// The same for warps that arrive at once, so that the last waits for all the others.
    pub fn burst_time(&self, warps: f64) -> Seconds {
        let largest = self.demands.iter().copied().fold(Seconds(0.0), Seconds::max);
        if warps > 0.0 { self.alone.max(largest) + largest * (warps - 1.0) } else { Seconds(0.0) }
    }

    /// The network of both sets of stations.
    pub fn and(&self, other: &Self) -> Self {
        Self { alone: self.alone + other.alone, demands: [&self.demands[..], &other.demands].concat() }
    }
}
