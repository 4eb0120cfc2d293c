//! Waiting for the program's streams. A synchronize has no time limit, and a kernel may wait for the host.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{DRIVER, driver};
use crate::system::{invoke, lock, out, read};

const NOT_READY: u32 = 600;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(2);

static CREATED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
/// Those that a wait has timed out on, with its limit. They are not waited for again until they are seen idle.
static STALLED: Mutex<BTreeSet<(usize, Duration)>> = Mutex::new(BTreeSet::new());

/// Before a call.
pub unsafe fn forget(name: &str, parameters: usize) {
    match name {
        "cuStreamDestroy" => _ = lock(&CREATED).remove(&read(parameters)),
        "cuCtxDestroy"
        | "cuDevicePrimaryCtxReset"
        | "cuDevicePrimaryCtxRelease"
        | "cuGreenCtxDestroy" => {
            lock(&CREATED).clear();
        }
        _ => {}
    }
}

pub fn add(stream: usize) {
    lock(&CREATED).insert(stream);
}

/// A launch into a stream that is being captured only adds a node to a graph.
pub unsafe fn is_captured(stream: usize) -> bool {
    let mut status = 0_u32;
    driver(c"cuStreamIsCapturing", &[stream, out(&mut status)]).is_err() || status != 0
}

pub unsafe fn wait_for(stream: usize) -> Result<(), String> {
    wait(stream, LONGEST_WAIT)
}

/// Work in another stream may write to a buffer that a snapshot reads.
pub unsafe fn wait_for_all(own: usize) -> Result<(), String> {
    wait_for(own)?;
    // The lock keeps other threads from destroying them meanwhile.
    for &stream in lock(&CREATED).iter().chain(&[0]).filter(|it| **it != own && !is_captured(**it))
    {
        let _ = wait(stream, WAIT_FOR_OTHERS);
    }
    Ok(())
}

unsafe fn wait(stream: usize, limit: Duration) -> Result<(), String> {
    let query = DRIVER.and_then(|it| it.function(c"cuStreamQuery")).ok_or("there is no driver")?;
    let (began, was_stalled) = (Instant::now(), lock(&STALLED).remove(&(stream, limit)));
    loop {
        match invoke(query, &[stream]) as u32 {
            0 => return Ok(()),
            NOT_READY if !was_stalled && began.elapsed() < limit => std::thread::yield_now(),
            NOT_READY => {
                lock(&STALLED).insert((stream, limit));
                return Err(format!("its stream did not end in {limit:?}"));
            }
            status => return Err(format!("its stream failed with CUDA's error {status}")),
        }
    }
}
