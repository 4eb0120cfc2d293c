//! What kparity asked for, from the environment.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::protocol;

pub struct Settings {
    pub times_calls: bool,
    pub times_device: bool,
    pub takes_snapshots: bool,
    pub samples: bool,
    pub uneven_kernels: Vec<String>,
    pub blobs: PathBuf,
    pub limit: u64,
    pub chosen_launches: Vec<u64>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let text = |name| env::var(name).unwrap_or_default();
    let has = |word| text(protocol::WHAT).split(',').any(|it| it == word);
    Settings {
        times_calls: has(protocol::CALLS),
        times_device: has(protocol::DEVICE_TIMES),
        takes_snapshots: has(protocol::SNAPSHOTS),
        samples: has(protocol::SAMPLES),
        uneven_kernels: text(protocol::UNEVEN).split(',').map(String::from).collect(),
        blobs: env::var_os(protocol::BLOBS).unwrap_or_default().into(),
        limit: text(protocol::LIMIT).parse().unwrap_or(0),
        chosen_launches: text(protocol::LAUNCHES).split(',').flat_map(str::parse).collect(),
    }
});
