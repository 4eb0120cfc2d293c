//! The log: one file that every thread and process maps and appends to. An event is in the file as soon
//! as it is copied, so a crash loses nothing, and no system call is needed.

use std::collections::BTreeSet;
use std::fmt::Arguments;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, Once};

use crate::json;
use crate::protocol::{HEADER_BYTES, LOG, MOST_LOG_BYTES};
use crate::system::{self, READ_AND_WRITE, lock, now};

const MAP_SHARED: i32 = 1;
const MADV_DONTNEED: i32 = 4;
const GROWTH: u64 = 1 << 20;
const SHORT_EVENT: usize = 256;

/// The log's header.
#[repr(C)]
pub struct Counters {
    written: AtomicU64,
    room: AtomicU64,
    pub stored_bytes: AtomicU64,
    pub read_bytes: AtomicU64,
    pub snapshots: AtomicU64,
}

struct Log {
    path: PathBuf,
    start: usize,
}

static OPEN: LazyLock<Option<Log>> = LazyLock::new(|| {
    std::panic::set_hook(Box::new(|cause| {
        problem(&format!("the recording library failed: {cause}"))
    }));
    let path = PathBuf::from(std::env::var_os(LOG)?);
    let file = File::options().read(true).write(true).open(&path).ok()?;
    let size = HEADER_BYTES + MOST_LOG_BYTES;
    let start = unsafe { system::mmap(0, size, READ_AND_WRITE, MAP_SHARED, file.as_raw_fd(), 0) };
    (start != -1).then_some(Log { path, start: start as usize })
});

impl Log {
    fn counters(&self) -> &Counters {
        unsafe { &*(self.start as *const Counters) }
    }

    /// Touching a page that the disk has no room for would kill the program.
    fn grow(&self, needed: u64) -> Option<()> {
        let (old, new) = (self.counters().room.load(Relaxed), needed.next_multiple_of(GROWTH));
        let file = File::options().write(true).open(&self.path).ok()?;
        let added = || {
            system::posix_fallocate(
                file.as_raw_fd(),
                (HEADER_BYTES as u64 + old) as i64,
                (new - old) as i64,
            )
        };
        (new <= MOST_LOG_BYTES as u64 && (new <= old || added() == 0)).then_some(())?;
        self.counters().room.fetch_max(new, Relaxed);
        // The pages stay in the file, and leave the program's memory.
        unsafe { system::madvise(self.start, old as usize, MADV_DONTNEED) };
        Some(())
    }

    fn append(&self, bytes: &[u8]) {
        let at = self.counters().written.fetch_add(bytes.len() as u64, Relaxed);
        let end = at + bytes.len() as u64;
        if end <= self.counters().room.load(Relaxed) || self.grow(end).is_some() {
            let to = (self.start + HEADER_BYTES + at as usize) as *mut u8;
            unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
    }
}

pub fn counters() -> Option<&'static Counters> {
    OPEN.as_ref().map(Log::counters)
}

/// Each line starts with its line break, so that a writer which was killed spoils no other event.
pub fn event(name: &str, body: Arguments) {
    let Some(log) = &*OPEN else { return };
    let mut line = [0; SHORT_EVENT];
    let mut rest = &mut line[..];
    match write!(rest, "\n{{\"{name}\":{body}}}").map(|()| SHORT_EVENT - rest.len()) {
        Ok(length) => log.append(&line[..length]),
        Err(_) => log.append(format!("\n{{\"{name}\":{body}}}").as_bytes()),
    }
}

/// What cannot be recorded. Each is logged once.
pub fn problem(what: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if lock(&SAID).insert(what.to_owned()) {
        event("problem", format_args!("{}", json::text(what)));
    }
}

/// The time from `start` until now. Each launch pays for this, and `write!` would take several times as long.
pub fn span(phase: &str, start: u64) {
    let (mut line, mut at) = ([0; SHORT_EVENT], SHORT_EVENT);
    let mut prepend = |bytes: &[u8]| {
        at -= bytes.len();
        line[at..][..bytes.len()].copy_from_slice(bytes);
    };
    prepend(b"]}");
    for time in [now(), start] {
        let rests = std::iter::successors(Some(time), |rest| (*rest > 9).then_some(rest / 10));
        rests.for_each(|rest| prepend(&[b'0' + (rest % 10) as u8]));
        prepend(b",");
    }
    [&b"\""[..], phase.as_bytes(), b"\n{\"call\":[\""].into_iter().for_each(prepend);
    OPEN.iter().for_each(|log| log.append(&line[at..]));
}

/// Does the library's own work. Its time is marked, and a panic does not reach the program.
pub fn own_work<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    let start = now();
    let done = catch_unwind(AssertUnwindSafe(work));
    span("recording", start);
    done.ok().flatten()
}

pub fn kernel(api: &str, name: &str, start: u64, end: u64) {
    event("kernel", format_args!("[\"{api}\",{},{start},{end}]", json::text(name)));
}

pub fn transfer(direction: &str, bytes: u64, is_pinned: bool, start: u64, end: u64) {
    event("transfer", format_args!("[\"{direction}\",{bytes},{is_pinned},{start},{end}]"));
}

/// The driver needs time to end a process, and that is not the program's own.
pub fn mark_exit() {
    fn mark() {
        event("exit", format_args!("[{},{}]", std::process::id(), now()));
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| system::at_exit(mark));
}
