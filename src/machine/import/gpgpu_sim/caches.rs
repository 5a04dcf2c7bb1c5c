//! The simulator's cache strings, in all their dialects.

use super::{Config, Dialect};
use crate::error::Result;
use crate::machine::import::options::leading_number;
use crate::machine::{GpuCache, SharedCache};
use crate::units::{Bytes, Cycles};

const SECTOR: Bytes = Bytes(32.0);
/// Version 3 passes a hit through the load unit's own pipeline only.
const VERSION_3_HIT: Cycles = Cycles(3.0);

struct Geometry {
    sets: f64,
    line: Bytes,
    ways: f64,
    sector: Bytes,
    misses: f64,
    port: Bytes,
    fetches_on_write: bool,
    is_linear: bool,
}

impl Geometry {
    fn capacity(&self) -> Bytes {
        self.line * (self.sets * self.ways)
    }

    fn product(&self) -> String {
        format!("{} sets × {} × {} ways", self.sets, self.line.exact(), self.ways)
    }
}

impl Config<'_> {
    fn geometry(&self, name: &str, default: &str) -> Result<Option<Geometry>> {
        let text = self.options.text(name).unwrap_or(default);
        if text.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        let groups: Vec<Vec<&str>> = text
            .trim_start_matches("N:")
            .trim_start_matches("S:")
            .split(',')
            .map(|group| group.split(':').collect())
            .collect();
        // Until 3.2 the policies follow the geometry in one group.
        let (policies, queues) =
            if groups[0].len() > 3 { (&groups[0][3..], 1) } else { (groups.get(1).map_or(&[][..], Vec::as_slice), 2) };
        let number =
            |group: usize, field: usize| leading_number(groups.get(group)?.get(field)?).filter(|number| *number > 0.0);
        let (Some(sets), Some(line), Some(ways)) = (number(0, 0), number(0, 1).map(Bytes), number(0, 2)) else {
            return Err(self.options.fault(name, "`none` or a cache such as `64:128:8,L:B:m:W,A:32:4,4`"));
        };
        Ok(Some(Geometry {
            sets,
            line,
            ways,
            sector: if text.starts_with("S:") { SECTOR } else { line },
            misses: number(queues, 1).unwrap_or(32.0),
            port: number(queues + 2, 0).map_or(line, Bytes),
            fetches_on_write: matches!(policies.get(3), Some(&"W" | &"F")),
            is_linear: matches!(policies.get(4), None | Some(&"L")),
        }))
    }

    pub(super) fn first_cache(&self) -> Result<Option<GpuCache>> {
        let options = self.options;
        options.start_derivation();
        let is_skipped = options.switch("gmem_skip_L1D", false)?;
        let Some(cache) = self.geometry("cache:dl1", "none")?.filter(|_| !is_skipped) else { return Ok(None) };
        let mut size = cache.capacity();
        if options.switch("adaptive_cache_config", false)? {
            size = Some(options.number("unified_l1d_size", 0.0)?)
                .filter(|kibibytes| *kibibytes > 0.0)
                .map_or(size * 4.0, |kibibytes| Bytes(kibibytes * 1024.0));
            let carved = Bytes(options.number("shmem_option", 0.0)? * 1024.0).min(size - cache.line * cache.sets);
            options.derived(
                "L1",
                format!(
                    "a pool of {} - the least shared memory, {} = {}",
                    size.exact(),
                    carved.exact(),
                    (size - carved).exact()
                ),
            );
            size = size - carved;
        } else {
            options.derived("L1", format!("{} = {} an SM", cache.product(), size.exact()));
        }
        let is_v4 = self.dialect == Dialect::V4;
        let access = if options.number("coalesce_arch", 13.0)? >= 40.0 { SECTOR } else { Bytes(128.0) };
        Ok(Some(GpuCache {
            size,
            ways: (size / cache.line / cache.sets).max(1.0) as u32,
            line: cache.line,
            sector: cache.sector,
            width: if is_v4 { access * options.positive("l1_banks", 1.0)? } else { Bytes(128.0) },
            latency: if is_v4 { Cycles(options.number("l1_latency", 1.0)?) } else { VERSION_3_HIT },
            misses: cache.misses as u32,
            banks: is_v4.then_some(options.positive("l1_banks", 1.0)? as u32),
            is_linear: cache.is_linear,
        }))
    }

    pub(super) fn shared_cache(&self) -> Result<Option<SharedCache>> {
        let options = self.options;
        options.start_derivation();
        let Some(cache) = self.geometry("cache:dl2", "64:128:8,L:B:m:N,A:16:4,4")? else { return Ok(None) };
        let slices = options.positive("n_mem", 8.0)? * options.positive("n_sub_partition_per_mchannel", 1.0)?;
        let size = cache.capacity() * slices;
        options.derived("L2", format!("{} × {slices} slices = {}", cache.product(), size.exact()));
        Ok(Some(SharedCache {
            size,
            ways: cache.ways as u32,
            line: cache.line,
            sector: cache.sector,
            width: cache.port,
            clock: self.clocks()?[2],
            caches_global: !options.switch("cache:dl2_texture_only", true)?,
            fetches_on_write: cache.fetches_on_write,
        }))
    }
}
