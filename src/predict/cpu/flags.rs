//! What compiler flags allow, as gcc reads them.

use crate::machine::Cpu;
use crate::toolchain::Flags;
use crate::units::Bytes;

/// The vectors that every 64-bit processor has, and so all that a compiler uses without `-march`.
const BASELINE_VECTOR: Bytes = Bytes(16.0);

pub(super) struct Optimisation {
    /// The `-O` level.
    pub level: u8,
    pub vectorises: bool,
    pub vector: Bytes,
    pub fuses: bool,
    /// Floating sums may be reordered.
    pub reassociates: bool,
    /// A division by an invariant may become a multiplication, and math functions have vector forms.
    pub is_fast_math: bool,
    /// `sqrt` need not set `errno`.
    pub skips_errno: bool,
    /// Floating operations may run where their condition does not hold.
    pub speculates: bool,
}

impl Optimisation {
    pub fn new(flags: &Flags, cpu: &Cpu) -> Self {
        let flags = flags.as_slice();
        let last = |prefix: &str| flags.iter().rev().find_map(|flag| flag.strip_prefix(prefix));
        let switch = |name: &str| {
            flags.iter().rev().find_map(|flag| {
                (flag.strip_prefix("-f")?.trim_start_matches("no-") == name).then(|| !flag.starts_with("-fno-"))
            })
        };
        let level = match last("-O") {
            None | Some("0") => 0,
            Some("" | "1" | "g") => 1,
            Some("2" | "s" | "z") => 2,
            Some(_) => 3,
        };
        let is_fast_math = switch("fast-math").unwrap_or(last("-O") == Some("fast"));
        let is_unsafe = switch("unsafe-math-optimizations").unwrap_or(is_fast_math);
        let is_baseline = |target: &str| matches!(target, "x86-64" | "x86-64-v2" | "core2" | "nehalem" | "westmere");
        let is_tuned = last("-march=").or(last("-mcpu=")).is_some_and(|target| !is_baseline(target));
        let widest = if is_tuned {
            cpu.vector
        } else if last("-mavx").is_some() {
            cpu.vector.min(Bytes(32.0))
        } else {
            BASELINE_VECTOR.min(cpu.vector)
        };
        let preferred =
            last("-mprefer-vector-width=").and_then(|bits| bits.parse::<f64>().ok()).map(|bits| Bytes(bits / 8.0));
        Self {
            level,
            vectorises: level > 0 && switch("tree-vectorize").or(switch("vectorize")).unwrap_or(level == 3),
            vector: preferred.or(cpu.preferred_vector).map_or(widest, |preferred| preferred.min(widest)),
            fuses: cpu.fma.is_some()
                && level > 1
                && (is_tuned || last("-mfma").is_some())
                && last("-ffp-contract=") != Some("off")
                && last("-std=").is_none_or(|standard| !standard.starts_with('c') || standard.starts_with("c++")),
            reassociates: switch("associative-math").unwrap_or(is_unsafe),
            is_fast_math: is_unsafe,
            skips_errno: !switch("math-errno").unwrap_or(!is_fast_math),
            speculates: !switch("trapping-math").unwrap_or(!is_unsafe),
        }
    }
}
