//! `machine` and its subcommands.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use tremula::error::Result;
use tremula::machine::calibrate::{self, Silent};
use tremula::machine::{HOST, Machine, shipped_names};
use tremula::report::{self, Table};

use super::options::Changes;
use super::output::{Bar, deliver, message, print};

#[derive(Subcommand)]
pub enum Command {
    /// Lists the machines that have names
    List {
        /// Prints the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Shows a machine's figures, how they follow from its files, and what limits it
    Show {
        /// A shipped name, `host`, or the paths of files that describe one machine
        #[arg(value_name = "MACHINE", required = true)]
        names: Vec<String>,
        /// Draws its roofline into this .svg or .png file
        #[arg(long, visible_alias = "roofline", value_name = "FILE")]
        plot: Option<PathBuf>,
        #[command(flatten)]
        changes: Changes,
        #[command(flatten)]
        output: Output,
    },
    /// Turns simulator configs into machine YAML
    Import {
        /// The files that describe one machine
        #[arg(value_name = "FILE", required = true)]
        files: Vec<String>,
        #[command(flatten)]
        changes: Changes,
        #[command(flatten)]
        output: Output,
    },
    /// Measures this machine, which then is `host`
    Calibrate {
        /// Measures the device of this backend instead; save it with -o
        #[arg(long, value_enum, default_value = "openmp")]
        backend: super::verify::Backend,
        #[command(flatten)]
        output: Output,
    },
    /// Writes a machine as an Aspen machine
    Export {
        /// A shipped name, `host`, or a path
        #[arg(value_name = "MACHINE")]
        name: String,
        #[command(flatten)]
        changes: Changes,
        /// Writes to this file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Output {
    /// Saves the machine to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Prints its figures as JSON
    #[arg(long)]
    json: bool,
}

fn stored_form(machine: &Machine) -> Result<String> {
    match machine {
        Machine::Hardware(hardware) => Ok(hardware.to_yaml()),
        Machine::Aspen(_) => Ok(machine.to_aspen()?.to_string()),
    }
}

impl Output {
    fn show(&self, machine: &Machine, inputs: &[String]) -> Result<()> {
        if let Some(path) = &self.output {
            deliver(Some(path), &stored_form(machine)?, &inputs.iter().map(PathBuf::from).collect::<Vec<_>>())?;
        }
        match self.json {
            _ if self.output.as_ref().is_some_and(|path| path.as_os_str() == "-") => Ok(()),
            true => print(&format!("{:#}\n", report::machine::json(machine)?)),
            false => print(&report::machine::text(machine)?),
        }
    }
}

impl Command {
    pub fn run(self) -> Result<()> {
        let load =
            |changes: &Changes, names: &[String]| changes.load(&names.iter().map(String::as_str).collect::<Vec<_>>());
        match self {
            Self::List { json } => list(json),
            Self::Show { names, plot, changes, output } => {
                let machine = load(&changes, &names)?;
                if let Some(path) = plot {
                    report::roofline::chart(&machine, None)?.write(&path)?;
                }
                output.show(&machine, &names)
            }
            Self::Import { files, changes, output } if output.output.is_some() || output.json => {
                output.show(&load(&changes, &files)?, &files)
            }
            Self::Import { files, changes, .. } => {
                let machine = load(&changes, &files)?;
                if let Machine::Hardware(hardware) = &machine {
                    hardware.warnings().iter().for_each(|warning| message(&format!("warning: {warning}")));
                }
                print(&stored_form(&machine)?)
            }
            Self::Calibrate { backend, output } => {
                let _ = ctrlc::set_handler(tremula::process::interrupt);
                let machine = match backend.dialect() {
                    Some(dialect) => tremula::verify::calibrate_device(dialect, &Bar::default())?,
                    None => Machine::Hardware(Box::new(calibrate::calibrate(&Bar::default())?)),
                };
                output.show(&machine, &[])
            }
            Self::Export { name, changes, output } => {
                deliver(output.as_deref(), &changes.load(&[&name])?.to_aspen()?.to_string(), &[name.into()])
            }
        }
    }
}

fn list(json: bool) -> Result<()> {
    let mut machines = vec![(HOST, "this machine, calibrated on first use".to_owned())];
    for name in shipped_names() {
        if let Machine::Hardware(hardware) = Machine::load(&[name], &[], &Silent)? {
            machines.push((name, hardware.description));
        }
    }
    if json {
        let entries: Vec<_> = machines
            .iter()
            .map(|(name, description)| serde_json::json!({ "name": name, "description": description }))
            .collect();
        return print(&format!("{:#}\n", serde_json::json!({ "machines": entries })));
    }
    let mut table = Table::new(["", ""]);
    machines.iter().for_each(|(name, description)| table.push([*name, description]));
    print(&table.to_text())
}
