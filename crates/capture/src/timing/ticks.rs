//! What a program was doing at evenly spaced moments of one run. Its size does not grow with the events.

use crate::record::log::Phase;

const TICKS: usize = 1 << 22;
/// The columns of a timeline.
pub const COLUMNS: usize = 1 << 10;
const HOST_PHASES: [Phase; 8] = [
    Phase::Recording,
    Phase::Compiling,
    Phase::StartUp,
    Phase::Allocating,
    Phase::Transfers,
    Phase::Launching,
    Phase::Waiting,
    Phase::Host,
];
const DEVICE_PHASES: [Phase; 2] = [Phase::Kernels, Phase::Transfers];

pub struct Ticks {
    start: u64,
    nanoseconds_each: f64,
    /// Bits for `HOST_PHASES`, and for `DEVICE_PHASES`.
    active: Vec<[u8; 2]>,
}

/// The phase that fills most of a timeline's column, and the share of the column that is not idle.
pub type Column = Option<(Phase, f64)>;

impl Ticks {
    pub fn new(start: u64, end: u64) -> Self {
        let nanoseconds_each = end.saturating_sub(start).max(1) as f64 / TICKS as f64;
        Self { start, nanoseconds_each, active: vec![[0; 2]; TICKS] }
    }

    pub fn add_host(&mut self, phase: Phase, start: u64, end: u64) {
        self.add(0, HOST_PHASES.iter().position(|it| *it == phase), [start, end]);
    }

    pub fn add_device(&mut self, phase: Phase, start: u64, end: u64) {
        self.add(1, DEVICE_PHASES.iter().position(|it| *it == phase), [start, end]);
    }

    fn add(&mut self, lane: usize, bit: Option<usize>, times: [u64; 2]) {
        let tick = |time: u64| time.saturating_sub(self.start) as f64 / self.nanoseconds_each;
        let [first, end] = times.map(|time| (tick(time).round() as usize).min(TICKS));
        let bit = bit.map_or(0, |bit| 1 << bit);
        self.active[first..end.max(first)].iter_mut().for_each(|tick| tick[lane] |= bit);
    }

    /// Each stretch of the run: the host's phase, the device's, and its microseconds.
    pub fn stretches(&self) -> impl Iterator<Item = (Phase, Option<Phase>, f64)> {
        self.active.chunk_by(|a, b| a == b).map(|same| {
            let [host, device] = phases(same[0]);
            (host.unwrap_or(Phase::Host), device, same.len() as f64 * self.nanoseconds_each / 1e3)
        })
    }

    /// The host's, and then the device's.
    pub fn timelines(&self) -> [Vec<Column>; 2] {
        [0, 1].map(|lane| {
            let column = |ticks: &[[u8; 2]]| {
                let mut counts = [(0, Phase::Host); Phase::Host as usize + 1];
                for phase in ticks.iter().filter_map(|tick| phases(*tick)[lane]) {
                    counts[phase as usize] = (counts[phase as usize].0 + 1, phase);
                }
                let busy: usize = counts.iter().map(|(count, _)| count).sum();
                let most = counts.into_iter().max().filter(|_| busy > 0);
                most.map(|(_, phase)| (phase, busy as f64 / ticks.len() as f64))
            };
            self.active.chunks(TICKS / COLUMNS).map(column).collect()
        })
    }
}

fn phases([host, device]: [u8; 2]) -> [Option<Phase>; 2] {
    let first = |bits: u8, of: &[Phase]| of.get(bits.trailing_zeros() as usize).copied();
    [first(host, &HOST_PHASES).or(Some(Phase::Host)), first(device, &DEVICE_PHASES)]
}
