//! The rates and latencies of a simulated core's execution units.

use super::{Config, Dialect};
use crate::error::Result;
use crate::machine::Unit;
use crate::units::{Cycles, Hertz, rounded, with_prefix};

/// The stages that an instruction passes besides its unit: issue, operand collection, dispatch and write-back.
pub(super) const DEPENDENT_ISSUE: Cycles = Cycles(5.0);

/// The positions in the simulator's tables of latencies and intervals.
const ADD: usize = 0;
const MULTIPLY_ADD: usize = 3;
const DIVIDE: usize = 4;

pub(super) struct Units {
    pub issue: f64,
    pub single: Unit,
    pub double: Unit,
    pub integer: Option<Unit>,
    pub special: Unit,
    pub divide_single: Unit,
    pub divide: Unit,
    pub divide_integer: Unit,
}

/// A group of like units: how many, and the narrower of the widths into and out of them.
#[derive(Clone, Copy)]
struct Pipeline {
    units: f64,
    width: f64,
}

impl Config<'_> {
    /// The latency and the interval of one instruction. Accel-Sim's trace options replace the PTX tables.
    fn timing(&self, kind: &str, position: usize) -> Result<(f64, f64)> {
        let (latencies, intervals) = match kind {
            "int" => ([1.0, 1.0, 19.0, 25.0, 145.0], [1.0, 1.0, 4.0, 4.0, 32.0]),
            "fp" => ([1.0, 1.0, 1.0, 1.0, 30.0], [1.0, 1.0, 1.0, 1.0, 5.0]),
            "dp" if self.dialect == Dialect::V3_0 => ([1.0, 1.0, 1.0, 1.0, 30.0], [1.0, 1.0, 1.0, 1.0, 5.0]),
            "dp" => ([8.0, 8.0, 8.0, 8.0, 335.0], [8.0, 8.0, 8.0, 8.0, 130.0]),
            _ => ([8.0; 5], [8.0; 5]),
        };
        let traced = format!("trace_opcode_latency_initiation_{}", kind.replace("fp", "sp"));
        let [latency, interval] = match self.options.text(&traced) {
            Some(_) if position != DIVIDE => self.options.numbers(&traced, [4.0, 1.0])?,
            _ => [("latency", latencies), ("initiation", intervals)]
                .map(|(table, defaults)| self.options.numbers(&format!("ptx_opcode_{table}_{kind}"), defaults))
                .into_iter()
                .collect::<Result<Vec<_>>>()
                .map(|tables| [tables[0][position], tables[1][position]])?,
        };
        Ok((latency.max(1.0), interval.max(1.0)))
    }

    pub(super) fn units(&self, cores: f64, clock: Hertz, warp: f64) -> Result<Units> {
        let (options, is_v4) = (self.options, self.dialect == Dialect::V4);
        let widths = options.numbers("pipeline_widths", [1.0; 11])?;
        // Version 3 has no pipelines for double precision and integers.
        let (places, result_buses) = if is_v4 {
            ([(0, 5), (1, 6), (2, 7), (3, 8)], widths[10])
        } else {
            ([(0, 3), (0, 3), (0, 3), (1, 4)], widths[6])
        };
        let pipeline = |kind: &str, place: usize, default: f64| -> Result<Pipeline> {
            Ok(Pipeline {
                units: options.number(&format!("num_{kind}_units"), default)?,
                width: widths[places[place].0].min(widths[places[place].1]),
            })
        };
        let schedulers = options.positive("num_sched_per_core", 1.0)?;
        let issues_singly = is_v4
            && (options.switch("sub_core_model", false)? || options.switch("dual_issue_diff_exec_units", true)?);
        let issue =
            if issues_singly { schedulers } else { schedulers * options.positive("max_insn_issue_per_warp", 2.0)? };
        let ports = |kind: &str, default: f64| -> Result<f64> {
            Ok(options
                .number(&format!("operand_collector_num_in_ports_{kind}"), default)?
                .min(options.number(&format!("operand_collector_num_out_ports_{kind}"), default)?))
        };
        let own_ports =
            if options.switch("enable_specialized_operand_collector", true)? { ports("sp", 1.0)? } else { 0.0 };
        let collections = if is_v4 {
            options.positive("reg_file_port_throughput", 1.0)?
        } else {
            options.positive("shmem_warp_parts", 2.0)?
        };
        let decode = 2.0 * options.positive("inst_fetch_throughput", 1.0)?;
        let shared_limits = [
            ("result buses", result_buses),
            ("issue", issue),
            ("decode", decode),
            ("operand collector", collections * (own_ports + ports("gen", 0.0)?)),
        ];
        let unit = |pipeline: Pipeline, kind: &str, position: usize, figure: Option<&str>| -> Result<Unit> {
            let (latency, interval) = self.timing(kind, position)?;
            let limits = [("units", pipeline.units / interval), ("pipeline width", pipeline.width)]
                .into_iter()
                .chain(shared_limits);
            let (cause, rate) = limits
                .filter(|(_, rate)| *rate > 0.0)
                .reduce(|a, b| if b.1 < a.1 { b } else { a })
                .unwrap_or(("units", 1.0));
            if let Some(figure) = figure {
                let peak = |rate: f64| with_prefix(cores * clock.0 * warp * 2.0 * rate, "flop/s");
                let binding = if cause == "units" {
                    format!("{} units / interval {interval}", pipeline.units)
                } else {
                    format!("the {cause} binds; the units alone would give {}", peak(pipeline.units / interval))
                };
                options.derived(
                    figure,
                    format!(
                        "{cores} SMs × {clock} × {warp} lanes × 2 flops × {} a cycle ({binding}) = {}",
                        rounded(rate),
                        peak(rate)
                    ),
                );
            }
            Ok(Unit { rate, latency: Cycles(latency) })
        };
        let plain = pipeline("sp", 0, 1.0)?;
        let single = unit(plain, "fp", MULTIPLY_ADD, Some("peak SP"))?;
        let (special, own_double) = (pipeline("sfu", 3, 1.0)?, pipeline("dp", 1, 0.0)?);
        let double_pipeline = if !is_v4 {
            plain
        } else if own_double.units > 0.0 {
            own_double
        } else {
            special
        };
        let double = unit(double_pipeline, "dp", MULTIPLY_ADD, Some("peak DP"))?;
        let integer = pipeline("int", 2, 0.0)?;
        Ok(Units {
            issue: (schedulers * options.positive("max_insn_issue_per_warp", 2.0)?).min(decode),
            single,
            double,
            integer: (is_v4 && integer.units > 0.0).then(|| unit(integer, "int", ADD, None)).transpose()?,
            special: unit(special, "sfu", ADD, None)?,
            divide_single: unit(special, "fp", DIVIDE, None)?,
            divide: unit(special, "dp", DIVIDE, None)?,
            divide_integer: unit(special, "int", DIVIDE, None)?,
        })
    }
}
