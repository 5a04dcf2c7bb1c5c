//! The machines in `machines/`, built into the binary.

use std::path::Path;

use super::Hardware;
use super::calibrate::Silent;
use crate::error::Result;

macro_rules! machines {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../machines/", $name, ".yaml")))),*]
    };
}

const MACHINES: &[(&str, &str)] = machines!["default-host", "gtx480"];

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
