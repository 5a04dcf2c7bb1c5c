//! The command line: parses options, calls the library and prints.

mod machine;
mod model;
mod options;
mod output;
mod predict;
mod profile;
mod question;
mod solve;
mod sweep;
mod translate;
mod tune;
mod verify;
mod views;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tremula::error::Result;

/// Predicts how long a program takes on a machine you may not have, and why.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 110,
    after_help = "Examples:
  tremula count stencil.c
  tremula predict stencil.c -m gtx480 -p n=4096
  tremula verify stencil.c --vary n=64..4096:10:log --report report"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Writes the Aspen model of a program
    #[command(after_help = "Example:\n  tremula model stencil.c -o stencil.aspen")]
    Model(model::Model),
    /// Counts flops, bytes, transfers and memory: formulas, and values where the sizes are known
    #[command(after_help = "Example:\n  tremula count stencil.c -p n=1e4 --json")]
    Count(model::Count),
    /// Tells how long it takes, which loops dominate and what limits each
    #[command(after_help = "Example:\n  tremula predict stencil.c -m host -p n=4096 --set l2.size=2MiB")]
    Predict(predict::Predict),
    /// Predicts over ranges of sizes and hardware, on one machine or several
    #[command(
        after_help = "Example:\n  tremula sweep stencil.c -m epyc-9654 --vary n=64..16384:24:log --plot time.svg"
    )]
    Sweep(sweep::Sweep),
    /// Finds the largest size within a budget, or the size from which a machine or offloading pays
    #[command(
        after_help = "Examples:\n  tremula solve stencil.c -m a100 --largest n --within 1s\n  tremula solve stencil.c -m gpu-node --break-even n"
    )]
    Solve(solve::Solve),
    /// Tells which of several machines is fastest: in all, per region, per joule and for its price
    #[command(after_help = "Example:\n  tremula compare stencil.c -m epyc-9654 -m a100 -m h100 -p n=8192")]
    Compare(question::Question),
    /// Tells whether a rewrite helps, region by region
    #[command(after_help = "Example:\n  tremula diff old.c new.c -m epyc-9654 -p n=2000")]
    Diff(predict::Diff),
    /// Ranks the keys of a machine by what changing each gains
    #[command(after_help = "Example:\n  tremula sensitivity stencil.c -m v100 -p n=8192")]
    Sensitivity(tune::Sensitivity),
    /// Lists the designs that no other beats in both cost and time
    #[command(
        after_help = "Example:\n  tremula pareto stencil.c -m epyc-9654 -p n=8192 --vary cores=8..96 --vary dram.channels=2..12 --cost '60*cores + 300*dram.channels'"
    )]
    Pareto(sweep::Pareto),
    /// Ranks gang and vector sizes, collapsing and loop order for each region on a GPU
    #[command(after_help = "Example:\n  tremula launches stencil.c -m a100 -p n=8192")]
    Launches(question::Question),
    /// Finds the values of unknown parameters that explain measured times
    #[command(after_help = "Example:\n  tremula fit cg.c --timings runs.csv")]
    Fit(tune::Fit),
    /// Runs the program once with counters, and saves the quantities that depend on data
    #[command(after_help = "Example:\n  tremula profile cg.c -o cg.json -- matrix.mtx")]
    Profile(profile::Profile),
    /// Writes the program as OpenMP, OpenACC, OpenCL or CUDA
    #[command(after_help = "Example:\n  tremula translate stencil.c --to cuda -o stencil-cuda")]
    Translate(translate::Translate),
    /// Builds and runs the program, checks its results and shows predicted beside measured
    #[command(after_help = "Example:\n  tremula verify stencil.c --vary n=64..4096:10:log --report report")]
    Verify(Box<verify::Verify>),
    /// Lists, shows, imports, calibrates and exports machines
    #[command(subcommand, after_help = "Example:\n  tremula machine import gpgpusim.config -o gpu.yaml")]
    Machine(machine::Command),
    /// Writes a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  tremula completions bash > ~/.local/share/bash-completion/completions/tremula")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn execute(command: Command) -> Result<()> {
    match command {
        Command::Model(command) => command.run(),
        Command::Count(command) => command.run(),
        Command::Predict(command) => command.run(),
        Command::Sweep(command) => command.run(),
        Command::Solve(command) => command.run(),
        Command::Compare(question) => predict::compare(&question),
        Command::Diff(command) => command.run(),
        Command::Sensitivity(command) => command.run(),
        Command::Pareto(command) => command.run(),
        Command::Launches(question) => tune::launches(&question),
        Command::Fit(command) => command.run(),
        Command::Profile(command) => command.run(),
        Command::Translate(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Machine(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tremula", &mut script);
            output::print(&String::from_utf8_lossy(&script))
        }
    }
}

pub fn run() -> ExitCode {
    let Err(error) = execute(Cli::parse().command) else { return ExitCode::SUCCESS };
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    output::message(&error.render(colour));
    ExitCode::FAILURE
}
