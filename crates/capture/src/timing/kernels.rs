//! Each kernel's time in the two programs.

use serde::Serialize;

use super::{ProgramTimes, Repeated};
use crate::twins::Twins;
use kparity_core::stats::median;
use kparity_lang::binary::names::demangled;
use kparity_model::pair::Api;
use kparity_model::results::SideId;

/// A gap must be this many times the noise of the runs.
const NOISES: f64 = 3.0;
const MOST_EVENT_OVERHEAD: f64 = 6.0;

/// Kernels are level if they are within the factor, or within the microseconds for each launch.
#[derive(Clone, Copy)]
pub struct Level {
    factor: f64,
    for_each_launch: f64,
    /// It loads the code.
    for_the_first: f64,
}

impl Level {
    /// A pair's default band, and how far a launch may be from the usual `event_overhead`.
    pub const ON_GPU: Self = Self { factor: 1.1, for_each_launch: 3.0, for_the_first: 25.0 };
    /// A CPU shares its cores with other programs, and its threads take time to wake.
    pub const ON_CPU: Self = Self { factor: 1.5, for_each_launch: 300.0, for_the_first: 1000.0 };
}

/// A kernel and its twin. One kernel may be the twin of several, such as a template's instances.
#[derive(Debug, Clone, Default, Serialize)]
pub struct KernelRow {
    pub names: [Vec<String>; 2],
    pub launches: [u64; 2],
    pub time_us: [f64; 2],
    /// `null` if they are level, or if there is no twin.
    pub slower: Option<SideId>,
}

impl KernelRow {
    pub fn has_twin(&self) -> bool {
        self.names.iter().all(|names| !names.is_empty())
    }

    pub fn gap(&self) -> f64 {
        (self.time_us[0] - self.time_us[1]).abs()
    }

    fn of(symbols: &[Vec<&str>; 2], times: &[ProgramTimes; 2], level: Level) -> Self {
        let (mut row, mut noise) = (Self::default(), 0.0);
        for (side, symbols) in symbols.iter().enumerate() {
            row.names[side] = symbols.iter().map(|symbol| demangled(symbol)).collect();
            for (total, time) in symbols.iter().filter_map(|it| times[side].kernels.get(*it)) {
                let Repeated { least, noise: own } = time;
                row.launches[side] += total.launches;
                row.time_us[side] += least;
                noise += own;
            }
        }
        let ([a, b], fewer) = (row.time_us, row.launches[0].min(row.launches[1]) as f64);
        let is_gap = a.min(b) > 0.0
            && a.max(b) > level.factor * a.min(b)
            && row.gap() > level.for_the_first + level.for_each_launch * fewer + NOISES * noise;
        Self { slower: is_gap.then_some(if a > b { SideId::A } else { SideId::B }), ..row }
    }
}

/// OpenCL's events count a part of each launch that CUPTI does not: 4.5 µs on an H100. It depends on the
/// GPU, so it is taken to be what the twins usually differ by. A kernel that is launched once says little.
pub fn event_overhead(twins: &[Twins], times: &[ProgramTimes; 2]) -> f64 {
    let excess = |it: &Twins| {
        let each = |api: Api| {
            let mut both = (0..2).filter_map(|side| times[side].kernels.get(&it.symbols[side]));
            let (total, time) = both.find(|(total, _)| total.api == api)?;
            Some(time.least / total.launches as f64)
        };
        Some(each(Api::OpenCl)? - each(Api::Cuda)?)
    };
    let launches =
        |it: &Twins| times[0].kernels.get(&it.symbols[0]).map_or(0, |(total, _)| total.launches);
    let has_repeats = twins.iter().any(|it| launches(it) > 1);
    median(twins.iter().filter(|it| launches(it) > 1 || !has_repeats).filter_map(excess))
        .unwrap_or_default()
        .clamp(0.0, MOST_EVENT_OVERHEAD)
}

/// `symbols` has each program's kernels in the order of their first launches.
pub fn rows(
    symbols: [Vec<&str>; 2],
    twins: &[Twins],
    times: &[ProgramTimes; 2],
    level: Level,
) -> Vec<KernelRow> {
    let mut groups = Vec::<[Vec<&str>; 2]>::new();
    for Twins { symbols, .. } in twins {
        let shares_one =
            |group: &[Vec<&str>; 2]| (0..2).any(|at| group[at].contains(&&*symbols[at]));
        let at = groups.iter().position(shares_one).unwrap_or(groups.len());
        groups.resize(groups.len().max(at + 1), Default::default());
        for (own, symbol) in groups[at].iter_mut().zip(symbols) {
            own.extend(Some(&**symbol).filter(|it| !own.contains(it)));
        }
    }
    for (side, symbols) in symbols.into_iter().enumerate() {
        let is_lone = |symbol: &&str| twins.iter().all(|it| it.symbols[side] != *symbol);
        let alone = |symbol| [0, 1].map(|at| Vec::from_iter((at == side).then_some(symbol)));
        groups.extend(symbols.into_iter().filter(is_lone).map(alone));
    }
    groups.iter().map(|group| KernelRow::of(group, times, level)).collect()
}
