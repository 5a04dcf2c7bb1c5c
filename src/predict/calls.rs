//! Where the time goes, by kernel: a flat profile and a call tree.

use indexmap::IndexMap;
use serde::Serialize;

use crate::units::{Seconds, as_number};

/// One kernel, along one path of calls or over all of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KernelTime {
    /// The kernel's name.
    pub kernel: String,
    /// How many calls lie above it; 0 in the flat profile.
    pub depth: usize,
    /// How often it is called.
    pub calls: f64,
    /// Its time without the kernels that it calls.
    #[serde(serialize_with = "as_number")]
    pub self_seconds: Seconds,
    /// Its time with them.
    #[serde(serialize_with = "as_number")]
    pub seconds: Seconds,
}

/// The time of each kernel of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct CallProfile {
    /// Each kernel once, the costliest first.
    pub flat: Vec<KernelTime>,
    /// Each call, depth first.
    pub tree: Vec<KernelTime>,
}

impl KernelTime {
    pub(super) fn new(kernel: &str, depth: usize, calls: f64, seconds: Seconds) -> Self {
        Self { kernel: kernel.to_owned(), depth, calls, self_seconds: seconds, seconds }
    }
}

impl CallProfile {
    /// From the calls in depth-first order, each with its whole time.
    pub(super) fn new(mut tree: Vec<KernelTime>) -> Self {
        let mut callers: Vec<usize> = Vec::new();
        for place in 0..tree.len() {
            callers.truncate(tree[place].depth);
            if let Some(&caller) = callers.last() {
                tree[caller].self_seconds = (tree[caller].self_seconds - tree[place].seconds).max(Seconds(0.0));
            }
            callers.push(place);
        }
        let mut flat: IndexMap<&str, KernelTime> = IndexMap::new();
        for call in &tree {
            let total = flat.entry(&call.kernel).or_insert_with(|| KernelTime::new(&call.kernel, 0, 0.0, Seconds(0.0)));
            (total.calls, total.self_seconds, total.seconds) =
                (total.calls + call.calls, total.self_seconds + call.self_seconds, total.seconds + call.seconds);
        }
        let mut flat: Vec<KernelTime> = flat.into_values().collect();
        flat.sort_by(|a, b| b.self_seconds.0.total_cmp(&a.self_seconds.0));
        Self { flat, tree }
    }
}
