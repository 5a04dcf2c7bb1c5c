//! The `tremula` command.

mod cli;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The stack for the deepest nesting that the limits allow.
const STACK_BYTES: usize = 512 << 20;

fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(cli::run);
    worker.map_or_else(|_| cli::run(), |worker| worker.join().unwrap_or(ExitCode::FAILURE))
}
