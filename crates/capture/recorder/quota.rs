//! Which launches get a snapshot, and storing bytes within the limit.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use crate::settings::SETTINGS;
use crate::system::lock;
use crate::{json, log};

/// This many of each kernel's first launches are always wanted.
const FIRST_LAUNCHES: u64 = 2;
const MOST_FOLLOWED: u64 = 2000;
/// Buffers that do not change take no room, but copying them takes time.
const READ_FOR_EACH_STORED: u64 = 4;

/// At first every launch is wanted, to follow the program's data. That stops at half the limit, which
/// leaves room for the kernels that come later.
pub fn is_following() -> bool {
    log::counters().is_some_and(|so_far| {
        so_far.stored_bytes.load(Relaxed) < SETTINGS.limit / 2
            && so_far.read_bytes.load(Relaxed) / READ_FOR_EACH_STORED < SETTINGS.limit
            && so_far.snapshots.load(Relaxed) < MOST_FOLLOWED
    })
}

/// Counts a launch. If it is wanted, gives its number among the kernel's, from 1.
pub fn wanted_launch(kernel: &str) -> Option<u64> {
    static LAUNCHES: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());
    let number = *lock(&LAUNCHES).entry(kernel.to_owned()).and_modify(|it| *it += 1).or_insert(1);
    let is_wanted = number <= FIRST_LAUNCHES || SETTINGS.chosen_launches.contains(&number);
    (is_wanted || is_following()).then_some(number)
}

/// The blob's name, as JSON. Equal bytes are stored once, for both programs.
fn store(bytes: &[u8], limit: u64) -> Result<String, String> {
    let (mut hasher, size) = (DefaultHasher::new(), bytes.len() as u64);
    hasher.write(bytes);
    let name = format!("{:016x}-{size}", hasher.finish());
    let (path, so_far) = (SETTINGS.blobs.join(&name), log::counters().ok_or("there is no log")?);
    so_far.read_bytes.fetch_add(size, Relaxed);
    if so_far.stored_bytes.load(Relaxed) + size > limit && !path.exists() {
        return Err(PAST_THE_LIMIT.into());
    }
    if !path.exists() {
        so_far.stored_bytes.fetch_add(size, Relaxed);
        let partial = path.with_extension(std::process::id().to_string());
        let written =
            std::fs::write(&partial, bytes).and_then(|()| std::fs::rename(&partial, &path));
        written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
    }
    Ok(json::text(&name))
}

pub const PAST_THE_LIMIT: &str =
    "its buffers are past the limit of snapshots; raise --snapshot-limit";

pub fn store_data(bytes: &[u8]) -> Result<String, String> {
    store(bytes, SETTINGS.limit)
}

pub fn store_code(bytes: &[u8]) -> Option<String> {
    store(bytes, u64::MAX).map_err(|why| log::problem(&why)).ok()
}
