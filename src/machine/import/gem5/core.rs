//! The pipeline and the functional units of a gem5 core.

use super::Object;
use crate::error::Result;
use crate::machine::{Cpu, Operation};
use crate::units::{Bytes, Cycles, rounded};

const STAGE_WIDTHS: [&str; 7] =
    ["fetchWidth", "decodeWidth", "renameWidth", "dispatchWidth", "issueWidth", "wbWidth", "commitWidth"];
/// The delays from fetch to the redirect after a branch; each stage takes at least a cycle.
const STAGE_DELAYS: [&str; 7] = [
    "fetchToDecodeDelay",
    "decodeToRenameDelay",
    "renameToIEWDelay",
    "issueToExecuteDelay",
    "iewToCommitDelay",
    "commitToFetchDelay",
    "executeBranchDelay",
];

/// What one kind of unit does for one class of instruction.
struct Capability<'a> {
    class: &'a str,
    per_cycle: f64,
    latency: Cycles,
}

fn capabilities(core: Object) -> Result<Vec<Capability>> {
    let mut found = Vec::new();
    for unit in core.all("fuPool").into_iter().flat_map(|pool| pool.all("FUList")) {
        for operation in unit.all("opList") {
            let latency = operation.positive("opLat")?;
            let interval = if operation.text("pipelined") == Some("false") {
                latency
            } else {
                operation.number("issueLat", 1.0)?
            };
            let class = operation.text("opClass").unwrap_or_default();
            found.push(Capability {
                class,
                per_cycle: unit.number("count", 0.0)? / interval.max(1.0),
                latency: Cycles(latency),
            });
        }
    }
    for unit in core.all("executeFuncUnits").into_iter().flat_map(|pool| pool.all("funcUnits")) {
        let (per_cycle, latency) = (1.0 / unit.positive("issueLat")?, Cycles(unit.positive("opLat")?));
        let classes = unit.all("opClasses").into_iter().flat_map(|set| set.all("opClasses"));
        found
            .extend(classes.filter_map(|class| Some(Capability { class: class.text("opClass")?, per_cycle, latency })));
    }
    found.retain(|capability| capability.per_cycle > 0.0);
    Ok(found)
}

/// The vector width that gem5 implements for the instruction set, and whether it has a multiply-add.
fn instruction_set(objects: &[Object]) -> (&'static str, Bytes, bool) {
    let has = |prefix: &str| objects.iter().any(|object| object.kind().starts_with(prefix));
    match () {
        _ if has("X86") => ("SSE", Bytes(16.0), false),
        _ if has("Arm") => ("NEON", Bytes(16.0), true),
        _ if has("Riscv") || has("Power") => ("scalar code", Bytes(8.0), true),
        _ => ("scalar code", Bytes(8.0), false),
    }
}

/// `cpu` with the units of `core`. A simple core runs one instruction a cycle, whatever it is.
pub(super) fn with_units(cpu: Cpu, core: Object, objects: &[Object], assumptions: &mut Vec<String>) -> Result<Cpu> {
    let units = capabilities(core)?;
    core.options.start_derivation();
    let widths = STAGE_WIDTHS
        .into_iter()
        .chain(["executeIssueLimit", "decodeInputWidth"])
        .filter(|name| core.text(name).is_some());
    let issue =
        widths.map(|name| core.positive(name)).collect::<Result<Vec<_>>>()?.into_iter().reduce(f64::min).unwrap_or(1.0);
    let operation = |class: &str| {
        let own = || units.iter().filter(|unit| unit.class == class);
        let rate = own().map(|unit| unit.per_cycle).reduce(|a, b| a + b).unwrap_or(1.0).min(issue);
        Operation {
            latency: own().map(|unit| unit.latency).reduce(Cycles::min).unwrap_or(Cycles(1.0)),
            interval: Cycles(1.0 / rate),
        }
    };
    let (name, vector, fuses) = instruction_set(objects);
    assumptions.push(format!(
        "the dump gives no vector width, so {name} of {} {} multiply-add is assumed; change it with --set cpu.vector=VALUE",
        vector.exact(),
        if fuses { "with" } else { "without" }
    ));
    let (add, multiply, divide, sqrt) = ["FloatAdd", "FloatMult", "FloatDiv", "FloatSqrt"].map(operation).into();
    let is_out_of_order = core.text("fuPool").is_some();
    let per_cycle = |operation: Operation| 1.0 / operation.interval.0;
    let memory_issue = core.number("executeMemoryIssueLimit", issue)?.max(1.0);
    let [loads, stores] = ["MemRead", "MemWrite"].map(|class| per_cycle(operation(class)).min(memory_issue));
    let fma = units.iter().any(|unit| unit.class == "FloatMultAcc").then(|| operation("FloatMultAcc"));
    core.options.derived(
        "units",
        format!(
            "instructions a cycle: {issue} through the narrowest stage, {} of addition, {} of multiplication",
            rounded(per_cycle(add)),
            rounded(per_cycle(multiply))
        ),
    );
    let delays = STAGE_DELAYS.map(|name| core.number(name, 1.0)).into_iter().sum::<Result<f64>>()?;
    Ok(Cpu {
        vector,
        issue,
        window: if is_out_of_order { core.number("numIQEntries", cpu.window)?.max(1.0) } else { 1.0 },
        add,
        multiply,
        fma: fuses.then(|| fma.unwrap_or(multiply)),
        floating_issue: if is_out_of_order {
            (per_cycle(add) + per_cycle(multiply)).min(issue)
        } else {
            per_cycle(add)
        },
        divide,
        divide_single: divide,
        sqrt,
        sqrt_single: sqrt,
        divide_integer: operation("IntDiv"),
        loads,
        vector_loads: loads,
        stores,
        vector_stores: stores,
        misprediction: Cycles(if units.is_empty() { 0.0 } else { delays }),
        ..cpu
    })
}
