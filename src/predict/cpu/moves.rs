//! What it takes to move the elements of one access between the first cache and registers.

use super::compiler::{Compiled, Fate};
use crate::machine::Cpu;
use crate::predict::nest::{Access, OpKind, Program};
use crate::units::Cycles;

/// gcc loads whole vectors and shuffles them where a stride is one of these many elements.
const INTERLEAVINGS: [f64; 4] = [2.0, 3.0, 4.0, 8.0];
/// Calibration moves vectors at every multiple of this many bytes.
const CALIBRATED_ALIGNMENT: f64 = 8.0;

/// The cost of one access in one step of its loop.
#[derive(Default)]
pub(super) struct Moves {
    /// Its time on the ports as whole vectors that all hit; 0 if it moves elements.
    pub as_hits: Cycles,
    pub instructions: f64,
    /// On the ports for loads, or those for stores.
    pub port: Cycles,
    /// On what loads and stores share.
    pub shared_ports: Cycles,
    /// Instructions that put elements into a vector or take them out, and their time on the unit that crosses lanes.
    pub shuffles: f64,
    pub shuffler: Cycles,
}

impl Moves {
    /// A step of `lanes` trips, in which the access misses `missed` lines.
    pub fn new(program: &Program, access: &Access, compiled: &Compiled, cpu: &Cpu, lanes: f64, missed: f64) -> Self {
        let apart = access.stride(compiled.along).abs() / access.bytes;
        let is_regular = lanes > 1.0 && !access.is_random;
        let vectors = (lanes * access.bytes / compiled.vector).max(1.0);
        let whole = |vectors: f64, shuffles: f64| {
            // A vector that straddles two lines takes two turns, and one more if it misses.
            let straddling = straddling(program, access, compiled, cpu.l1.line.0);
            let as_calibrated = 1.0 + (cpu.vector.0 - CALIBRATED_ALIGNMENT).max(0.0) / cpu.l1.line.0;
            let [hits, turns] = [0.0, missed].map(|missed| (vectors + (vectors + missed) * straddling) / as_calibrated);
            let rate = if access.is_store { cpu.vector_stores } else { cpu.vector_loads };
            Self {
                as_hits: Cycles(hits / rate),
                instructions: vectors.max(shuffles),
                port: Cycles(turns / rate),
                shared_ports: Cycles(cpu.vector_accesses.map_or(0.0, |rate| turns / rate)),
                shuffles,
                shuffler: cpu.shuffle * shuffles,
            }
        };
        if is_regular && apart == 0.0 && compiled.along != access.home {
            return Self::default();
        } else if is_regular && apart <= 1.0 {
            return whole(vectors, 0.0);
        } else if is_regular && INTERLEAVINGS.contains(&apart) {
            let members = interleaved_with(program, access, compiled).clamp(1.0, apart);
            if !access.is_store || members == apart {
                return whole(vectors * apart / members, vectors * (apart - 1.0).min(apart * apart.log2() / members));
            }
        }
        let pieces = lanes * (access.bytes / compiled.vector).ceil();
        let shuffles = pieces * (1.0 - 1.0 / lanes);
        Self {
            instructions: pieces,
            port: Cycles(pieces / if access.is_store { cpu.stores } else { cpu.loads }),
            shuffles,
            shuffler: cpu.shuffle * if access.is_store { shuffles } else { 0.0 },
            ..Self::default()
        }
    }
}

/// How many accesses of its kind, itself included, lie within one stride of `access`.
fn interleaved_with(program: &Program, access: &Access, compiled: &Compiled) -> f64 {
    let executed = program.loops[access.home].ops.iter().zip(&compiled.fates).filter_map(|(op, fate)| match op.kind {
        OpKind::Access(id) if *fate == Fate::Executed => Some(&program.accesses[id]),
        _ => None,
    });
    let is_near =
        |other: &Access| other.gap_from(access).is_some_and(|gap| gap.abs() < access.stride(compiled.along).abs());
    executed.filter(|other| other.array == access.array && other.is_store == access.is_store && is_near(other)).count()
        as f64
}

/// The share of an access's vectors that straddle two lines. A caller's array is taken to start on a line.
fn straddling(program: &Program, access: &Access, compiled: &Compiled, line: f64) -> f64 {
    let vector = compiled.vector;
    let (start, vector) = (if program.arrays[access.array].is_fresh { access.bytes } else { vector }, vector.min(line));
    let outer = access.strides.iter().filter(|stride| stride.of != compiled.along).map(|stride| stride.bytes.abs());
    let step =
        outer.chain([start]).fold(vector as u64, |step, bytes| num_integer::gcd(step, bytes as u64)).max(1) as f64;
    (vector - if access.base % step == 0.0 { step } else { 0.0 }) / line
}
