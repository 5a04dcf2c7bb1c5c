//! The machines in `machines/`, built into the binary.

use std::path::Path;

use super::calibrate::Silent;
use super::{Cpu, Hardware};
use crate::error::{Error, Result};

macro_rules! machines {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../machines/", $name, ".yaml")))),*]
    };
}

const MACHINES: &[(&str, &str)] = machines![
    "default-host",
    "epyc-9654",
    "xeon-8480",
    "graviton3",
    "gtx480",
    "v100",
    "a100",
    "h100",
    "h100-sxm",
    "mi210",
    "gpu-node",
    "cluster"
];

/// The names of the shipped machines.
pub fn shipped_names() -> impl Iterator<Item = &'static str> {
    MACHINES.iter().map(|(name, _)| *name)
}

pub(super) fn text(name: &str) -> Option<&'static str> {
    MACHINES.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

pub(super) fn load(name: &str) -> Result<Hardware> {
    Hardware::from_yaml(text(name).unwrap_or_default(), Path::new(name), &Silent)
}

/// The host and link of a GPU that comes alone, and the source of whatever else a format leaves out.
pub(super) fn default_host() -> Result<Hardware> {
    load("default-host")
}

/// The CPU of that host, and what it is.
pub(super) fn typical_cpu() -> Result<(Cpu, String)> {
    let host = default_host()?;
    Ok((host.cpu.ok_or_else(|| Error::new("the default host has no CPU"))?, host.description))
}
