//! What the operating system says of the host.

use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::units::Bytes;

/// The geometry of one cache level.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub size: Bytes,
    pub ways: u32,
    pub line: Bytes,
    pub shared_by: u32,
    /// False if the system does not say, and a typical level stands in.
    pub is_reported: bool,
}

const FIRST_CPU: &str = "/sys/devices/system/cpu/cpu0";

fn field(path: &Path) -> Option<String> {
    std::fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

/// How many processors a list such as `0-3,8` names.
fn list_length(list: &str) -> u32 {
    let length = |range: &str| {
        range
            .split_once('-')
            .and_then(|(low, high)| high.parse::<u32>().ok()?.checked_sub(low.parse().ok()?))
            .unwrap_or(0)
            + 1
    };
    list.split(',').map(length).sum()
}

fn threads_per_core() -> u32 {
    field(&Path::new(FIRST_CPU).join("topology/thread_siblings_list")).map_or(1, |list| list_length(&list))
}

/// The physical cores that this process may use.
pub(super) fn cores() -> u32 {
    (std::thread::available_parallelism().map_or(1, usize::from) as u32).div_ceil(threads_per_core())
}

fn listed(file: &str, keys: &[&str]) -> Option<String> {
    let lines = BufReader::new(std::fs::File::open(file).ok()?).lines().map_while(Result::ok);
    lines.into_iter().find_map(|line| {
        line.split_once(':').filter(|(key, _)| keys.contains(&key.trim())).map(|(_, value)| value.trim().to_owned())
    })
}

pub(super) fn processor_name() -> String {
    let model =
        listed("/proc/cpuinfo", &["model", "CPU part"]).map(|number| format!(", model {number}")).unwrap_or_default();
    listed("/proc/cpuinfo", &["model name"]).unwrap_or_else(|| std::env::consts::ARCH.to_owned()) + &model
}

/// The NUMA domains that hold processors.
pub(super) fn memory_domains() -> u32 {
    field(Path::new("/sys/devices/system/node/has_cpu")).map_or(1, |list| list_length(&list)).min(cores())
}

/// How much memory the host has.
pub fn host_memory() -> Option<Bytes> {
    listed("/proc/meminfo", &["MemTotal"])?.replace("kB", "KiB").parse().ok()
}

/// The data caches, nearest first; never empty.
pub(super) fn caches() -> Vec<Geometry> {
    let level = |number: usize| {
        let folder = Path::new(FIRST_CPU).join(format!("cache/index{number}"));
        let value = |name: &str| field(&folder.join(name));
        value("type").filter(|kind| kind != "Instruction")?;
        Some(Geometry {
            size: value("size")?.parse().ok()?,
            ways: value("ways_of_associativity")
                .and_then(|ways| ways.parse().ok())
                .filter(|ways| *ways > 0)
                .unwrap_or(16),
            line: value("coherency_line_size").and_then(|line| line.parse().ok()).unwrap_or(Bytes(64.0)),
            shared_by: value("shared_cpu_list").map_or(1, |list| list_length(&list).div_ceil(threads_per_core())),
            is_reported: true,
        })
    };
    let typical = |(kibibytes, shared_by): (f64, u32)| Geometry {
        size: Bytes(kibibytes * 1024.0),
        ways: 8,
        line: Bytes(64.0),
        shared_by,
        is_reported: false,
    };
    let reported: Vec<Geometry> = (0..8).filter_map(level).take(3).collect();
    if reported.is_empty() { [(32.0, 1), (1024.0, 1), (32768.0, cores())].map(typical).to_vec() } else { reported }
}

/// The environment that has an OpenMP program run on `threads` threads, each kept on a core of its own.
pub fn pinning(threads: u32) -> [(&'static str, String); 4] {
    let fixed = [("OMP_PROC_BIND", "close"), ("OMP_PLACES", "cores"), ("OMP_DYNAMIC", "false")]
        .map(|(key, value)| (key, value.to_owned()));
    let [binding, places, dynamic] = fixed;
    [("OMP_NUM_THREADS", threads.to_string()), binding, places, dynamic]
}
