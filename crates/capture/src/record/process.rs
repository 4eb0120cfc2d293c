//! One run of a program, with a time limit.

use std::fmt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use rustix::time::{ClockId, clock_gettime};
use serde::Serialize;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use kparity_core::error::{Error, Result};

const POLL: Duration = Duration::from_millis(50);
/// Between asking a program to end and killing it.
const GRACE: Duration = Duration::from_secs(2);
/// A shell adds this to the signal that ended its command.
const SHELL_SIGNALS: i32 = 128;
const LAST_SIGNAL: i32 = 31;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    Exited { status: i32 },
    Crashed { signal: i32 },
    TimedOut,
    Interrupted,
    NotRun,
}

pub struct ProgramRun {
    pub log: PathBuf,
    pub process: u32,
    /// Nanoseconds on the log's clock.
    pub start: u64,
    pub end: u64,
    pub ending: Ending,
}

/// The first Ctrl-C ends the program or the replays, and kparity goes on to write what it has. The second
/// ends kparity.
pub struct Interrupts(Arc<AtomicBool>);

impl Interrupts {
    pub fn catch() -> Self {
        let has_come = Arc::<AtomicBool>::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            flag::register_conditional_default(signal, has_come.clone())
                .and_then(|_| flag::register(signal, has_come.clone()))
                .expect("these signals can be caught");
        }
        Self(has_come)
    }

    pub fn has_come(&self) -> bool {
        self.0.load(SeqCst)
    }
}

impl Ending {
    fn of(status: ExitStatus) -> Self {
        let by_shell = status.code().map(|code| code - SHELL_SIGNALS);
        match status.signal().or(by_shell.filter(|signal| (1..=LAST_SIGNAL).contains(signal))) {
            Some(signal) => Self::Crashed { signal },
            None => Self::Exited { status: status.code().unwrap_or_default() },
        }
    }

    pub fn is_exit(self) -> bool {
        matches!(self, Self::Exited { .. })
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited { status } => write!(f, "ended with exit status {status}"),
            Self::Crashed { signal } => {
                let name = signal_hook::low_level::signal_name(*signal).unwrap_or("unknown");
                write!(f, "crashed with signal {signal} ({name})")
            }
            Self::TimedOut => f.write_str("timed out and was stopped (see --timeout)"),
            Self::Interrupted => f.write_str("was interrupted"),
            Self::NotRun => f.write_str("did not run, because of an interrupt"),
        }
    }
}

/// It has a process group of its own, so that its children can be ended with it.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line).stdin(Stdio::null()).process_group(0);
    command
}

fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn run(
    mut command: Command,
    log: PathBuf,
    timeout: Duration,
    interrupts: &Interrupts,
) -> Result<ProgramRun> {
    let failed = |cause| Error::io("run", "/bin/sh".as_ref(), cause);
    let (start, began) = (now(), Instant::now());
    let mut child = command.spawn().map_err(failed)?;
    let (process, group) = (child.id(), Pid::from_child(&child));
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || sender.send((child.wait(), now())));
    let (ending, end) = loop {
        if let Ok((status, end)) = ended.recv_timeout(POLL) {
            break (Ending::of(status.map_err(failed)?), end);
        }
        if interrupts.has_come() || began.elapsed() > timeout {
            let end = now();
            // These fail only if the group has ended already.
            let _ = kill_process_group(group, Signal::TERM);
            let _ = ended.recv_timeout(GRACE);
            let _ = kill_process_group(group, Signal::KILL);
            let _ = ended.recv_timeout(GRACE);
            break (
                if interrupts.has_come() { Ending::Interrupted } else { Ending::TimedOut },
                end,
            );
        }
    };
    Ok(ProgramRun { log, process, start, end, ending })
}
