//! The `tremula` command.

mod cli;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(tremula::STACK_BYTES).spawn(cli::run);
    worker.map_or_else(|_| cli::run(), |worker| worker.join().unwrap_or(ExitCode::FAILURE))
}
