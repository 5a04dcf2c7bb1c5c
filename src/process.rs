//! Runs a program that may crash, hang or start others, and leaves none of its processes behind.

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use crate::error::{Error, Result};
use crate::units::Seconds;

/// How often a running program is looked at.
const POLL: Duration = Duration::from_millis(100);
/// How much of its last messages a failure quotes.
const QUOTED_LINES: usize = 5;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Asks the running program, and any that would follow it, to be ended.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

/// Whether [`interrupt`] has been called.
pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Runs `command` to its end within `limit`, keeping its messages in `folder`. `tick` is called while it runs.
pub fn run(command: &mut Command, folder: &Path, limit: Seconds, tick: &dyn Fn()) -> Result<()> {
    let log_path = folder.join("messages");
    let log = File::create(&log_path).map_err(|cause| Error::io("write", &log_path, cause))?;
    command.stdout(Stdio::null()).stderr(log).process_group(0);
    let mut child = command.spawn().map_err(|cause| Error::io("start", Path::new(command.get_program()), cause))?;
    let started = Instant::now();
    let status = loop {
        match child.wait_timeout(POLL) {
            Ok(None) if !was_interrupted() && started.elapsed().as_secs_f64() < limit.0 => tick(),
            finished => break finished.ok().flatten(),
        }
    };
    // SAFETY: `kill` takes no pointers, and the group is the one made for this child.
    unsafe { libc::kill(-(child.id() as libc::pid_t), libc::SIGKILL) };
    let _ = child.wait();
    let ending = match status {
        Some(status) if status.success() => return Ok(()),
        _ if was_interrupted() => return Err(Error::new("interrupted")),
        None => {
            return Err(Error::new(format!("the program was stopped after {limit}"))
                .help("use smaller sizes, or raise --time-limit"));
        }
        Some(status) if status.signal().is_some() => format!("crashed ({status})"),
        Some(status) => format!("failed ({status})"),
    };
    let messages = crate::files::read_text(&log_path).unwrap_or_default();
    let lines: Vec<&str> = messages.lines().collect();
    let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
    let error = Error::new(format!("the program {ending}"));
    Err(if last.trim().is_empty() {
        error.help("check that it runs by itself with these sizes and arguments")
    } else {
        error.help(format!("its last messages were:\n{last}"))
    })
}
