//! Where a program's time went, from all its runs. Times are in microseconds.

pub mod headline;
pub mod kernels;
mod run_times;
#[cfg(test)]
mod tests;
pub mod ticks;

use std::collections::{BTreeMap, BTreeSet};

pub use self::run_times::{ByPhase, KernelTotal, RunTimes, TransferTotal};
use crate::record::log::Phase;
use crate::record::{ProgramRun, Runs};
use kparity_core::error::Result;
use kparity_core::stats::median;

/// The rows of the table, in its order.
pub const ROWS: [Phase; 8] = [
    Phase::StartUp,
    Phase::Compiling,
    Phase::Allocating,
    Phase::Transfers,
    Phase::Kernels,
    Phase::Launching,
    Phase::Waiting,
    Phase::Host,
];

#[derive(Default)]
pub struct ProgramTimes<'a> {
    /// Each moment is in one row.
    pub rows: ByPhase,
    pub total: Repeated,
    pub kernels: BTreeMap<String, (KernelTotal, Repeated)>,
    /// The quickest run that has the device's times.
    pub shown: Option<(&'a ProgramRun, RunTimes)>,
    /// The runs that the kernels' times are from. It is 0 if only the run with snapshots has them.
    pub timed_runs: usize,
    pub problems: BTreeSet<String>,
}

/// A time that was measured in several runs. Whatever disturbs a run only adds to it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Repeated {
    pub least: f64,
    /// How far the median lies above `least`.
    pub noise: f64,
}

impl Repeated {
    fn of(times: impl IntoIterator<Item = f64>) -> Self {
        let times = Vec::from_iter(times);
        let least = times.iter().copied().reduce(f64::min).unwrap_or_default();
        Self { least, noise: median(times).unwrap_or_default() - least }
    }
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernels => "kernels",
            Self::Recording => "recording",
            Self::Compiling => "compiling",
            Self::StartUp => "start-up",
            Self::Allocating => "allocating",
            Self::Transfers => "transfers",
            Self::Launching => "launching",
            Self::Waiting => "waiting",
            Self::Host => "host time",
        }
    }
}

impl<'a> ProgramTimes<'a> {
    /// `overhead` is taken off each OpenCL launch.
    pub fn of(runs: &'a Runs, overhead: f64) -> Result<Self> {
        // A run that was cut short would look the quickest.
        let ending = runs.snapshots.as_ref().map(|first| first.ending);
        let whole = |all: &'a [ProgramRun]| {
            let alike = all.iter().filter(|run| Some(run.ending) == ending);
            alike.map(|run| Ok((run, RunTimes::of(run, overhead)?))).collect::<Result<Vec<_>>>()
        };
        let (mut full, light) = (whole(&runs.with_device_times)?, whole(&runs.calls_only)?);
        let timed_runs = full.len();
        if full.is_empty() {
            full = whole(runs.snapshots.as_slice())?;
        }
        let by_length =
            |a: &(_, RunTimes), b: &(_, RunTimes)| a.1.length().total_cmp(&b.1.length());
        full.sort_by(by_length);
        let of_host = if light.is_empty() { &full } else { &light };
        let quickest = of_host.iter().min_by(|a, b| by_length(a, b));
        let Some(((_, host), (_, device))) = quickest.zip(full.first()) else {
            return Ok(Self::default());
        };
        let rows = rows(host, device);
        let noise = Repeated::of(of_host.iter().map(|(_, times)| times.length())).noise;
        let kernel = |(name, total): (&String, &KernelTotal)| {
            let times = full.iter().filter_map(|(_, times)| Some(times.kernels.get(name)?.time));
            (name.clone(), (*total, Repeated::of(times)))
        };
        Ok(Self {
            total: Repeated { least: rows.values().sum(), noise },
            rows,
            timed_runs,
            kernels: device.kernels.iter().map(kernel).collect(),
            problems: full.iter().chain(&light).flat_map(|it| it.1.problems.clone()).collect(),
            shown: full.into_iter().next(),
        })
    }
}

/// The device's time takes the place of whatever the host did meanwhile. `light` has the host's times
/// with the least of kparity's own in them.
fn rows(light: &RunTimes, full: &RunTimes) -> ByPhase {
    let time = |of: &ByPhase, phase| of.get(&phase).copied().unwrap_or_default();
    let left = |phase| time(&light.host, phase) - time(&full.hidden, phase);
    let mut rows = ByPhase::from(ROWS.map(|phase| (phase, left(phase).max(0.0))));
    // In the light run the host is elsewhere while the device works, most likely in one of these.
    let mut excess: f64 = ROWS.iter().map(|phase| (-left(*phase)).max(0.0)).sum();
    for phase in [Phase::Waiting, Phase::Transfers, Phase::Launching, Phase::Host] {
        let row = rows.entry(phase).or_default();
        let taken = excess.min(*row);
        (*row, excess) = (*row - taken, excess - taken);
    }
    full.device.iter().for_each(|(phase, time)| *rows.entry(*phase).or_default() += time);
    rows
}
