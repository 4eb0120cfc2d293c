//! Which launches get an event. On NVIDIA's driver one costs the host 15 µs, which is three launches'
//! worth. So of a short kernel that is launched often, only a random sample is timed.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use crate::protocol::SHORT_LAUNCH;
use crate::settings::SETTINGS;

const ALWAYS_TIMED: u64 = 64;
const ONE_IN: u64 = 32;

/// A kernel's name, and the bits in its number of work-items.
pub type Kind = (String, u32);

#[derive(Default)]
struct History {
    launches: u64,
    latest_length: Option<u64>,
}

pub struct Sampler(BTreeMap<Kind, History>);

impl Sampler {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Counts a launch.
    pub fn wants(&mut self, kind: &Kind) -> bool {
        let (history, mut hasher) = (self.0.entry(kind.clone()).or_default(), DefaultHasher::new());
        history.launches += 1;
        hasher.write_u64(history.launches);
        hasher.write_u32(std::process::id());
        !SETTINGS.samples
            || SETTINGS.uneven_kernels.contains(&kind.0)
            || history.launches <= ALWAYS_TIMED
            || history.latest_length.is_none_or(|length| length > SHORT_LAUNCH)
            || hasher.finish().is_multiple_of(ONE_IN)
    }

    /// A launch that was not `measured` counts as long as the latest that was.
    pub fn length(&mut self, kind: &Kind, measured: Option<u64>) -> u64 {
        let Some(history) = self.0.get_mut(kind) else { return 0 };
        history.latest_length = measured.or(history.latest_length);
        history.latest_length.unwrap_or(0)
    }
}
