//! One lock file for each GPU, machine-wide, so that two runs never time at once.

use std::collections::BTreeSet;
use std::fs::{File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Session;
use kparity_core::error::{Error, Result};
use kparity_model::pair::{Api, Side};
use kparity_runtime::device::DeviceInfo;

const DIR_VARIABLE: &str = "KPARITY_LOCK_DIR";
const WAIT_VARIABLE: &str = "KPARITY_LOCK_WAIT";
const DEFAULT_WAIT: Duration = Duration::from_secs(1800);
const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);

impl Session {
    /// Locks this side's GPU for the whole of `work`. Usually it is locked for one pair at a time.
    pub fn holding_gpu<T>(
        &mut self,
        side: &Side,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let _locks = lock_gpus(&self.device_of(side)?)?;
        let usual = std::mem::replace(&mut self.settings.lock_gpu, false);
        let result = work(self);
        self.settings.lock_gpu = usual;
        result
    }

    /// For programs whose GPU is not known. The files hold the locks until they are dropped.
    pub fn lock_every_gpu(&mut self) -> Result<Vec<File>> {
        lock_gpus(&self.devices(Api::Cuda)?.unwrap_or_default())
    }
}

/// The files hold their locks until they are dropped, or the process ends.
pub(super) fn lock_gpus<'a>(
    devices: impl IntoIterator<Item = &'a DeviceInfo>,
) -> Result<Vec<File>> {
    // Not `TMPDIR`, which CI systems set for each job.
    let folder = std::env::var_os(DIR_VARIABLE).map_or("/tmp".into(), PathBuf::from);
    let limit = match std::env::var(WAIT_VARIABLE) {
        Ok(seconds) => Duration::from_secs(seconds.parse().map_err(|_| {
            Error::usage(format!("{WAIT_VARIABLE} must be a number of seconds, not `{seconds}`"))
        })?),
        Err(_) => DEFAULT_WAIT,
    };
    // Always in sorted order, so that two runs which each need two GPUs cannot deadlock.
    let uuids: BTreeSet<&str> =
        devices.into_iter().filter_map(|device| device.uuid.as_deref()).collect();
    uuids
        .into_iter()
        .map(|uuid| lock(&folder.join(format!("kparity-{uuid}.lock")), limit))
        .collect()
}

fn lock(path: &Path, limit: Duration) -> Result<File> {
    let file = open(path).map_err(|cause| {
        Error::io("open", path, cause)
            .hint(format!("{DIR_VARIABLE} sets the folder for the GPUs' lock files"))
    })?;
    let (began, mut is_announced) = (Instant::now(), false);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(Error::io("lock", path, cause)),
            Err(TryLockError::WouldBlock) if began.elapsed() >= limit => {
                let message =
                    format!("another run has held {} for {} s", path.display(), limit.as_secs());
                return Err(Error::device(message)
                    .hint(format!("{WAIT_VARIABLE} sets how many seconds to wait")));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
        if !is_announced && began.elapsed() > ANNOUNCE_AFTER {
            is_announced = true;
            kparity_core::error::tell(format!(
                "waiting for another run to leave the GPU ({})",
                path.display()
            ));
        }
    }
}

/// Another user's file in /tmp can be opened for reading, which is enough to lock it.
fn open(path: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    if let Ok(file) = File::create_new(path) {
        file.set_permissions(Permissions::from_mode(0o644))?;
    }
    kparity_core::disk::open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_holder_waits_until_the_first_has_gone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("locks/gpu.lock");
        let first = lock(&path, Duration::ZERO).unwrap();
        assert!(
            lock(&path, Duration::from_millis(30)).unwrap_err().message().contains("another run")
        );
        drop(first);
        lock(&path, Duration::from_secs(10)).unwrap();
    }
}
