//! The times in one run's log. All are in microseconds.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::ticks::{Column, Ticks};
use crate::record::ProgramRun;
use crate::record::log::{self, Direction, Event, Phase};
use kparity_core::error::Result;
use kparity_model::pair::Api;

/// Nanoseconds that a driver may need to end a process.
const LONGEST_EXIT: u64 = 250_000_000;

pub type ByPhase = BTreeMap<Phase, f64>;

#[derive(Default)]
pub struct RunTimes {
    /// These add up to the run's length.
    pub host: ByPhase,
    /// The part of each of `host` in which the device was busy.
    pub hidden: ByPhase,
    pub device: ByPhase,
    /// By symbol.
    pub kernels: BTreeMap<String, KernelTotal>,
    pub transfers: Vec<TransferTotal>,
    pub timelines: [Vec<Column>; 2],
    pub problems: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub struct KernelTotal {
    pub api: Api,
    pub launches: u64,
    pub time: f64,
    pub first_start: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct TransferTotal {
    pub direction: Direction,
    pub pinned: bool,
    pub count: u64,
    pub bytes: u64,
}

impl RunTimes {
    /// `overhead` is taken off each OpenCL launch.
    pub fn of(run: &ProgramRun, overhead: f64) -> Result<Self> {
        let (mut this, mut ticks) = (Self::default(), Ticks::new(run.start, run.end));
        log::read(&run.log, |event| match event {
            Event::Call(phase, start, end) => ticks.add_host(phase, start, end),
            // After a child has ended, the command may go on with other work.
            Event::Exit(process, at) if process == run.process || at + LONGEST_EXIT > run.end => {
                ticks.add_host(Phase::StartUp, at, run.end);
            }
            Event::Kernel(api, name, start, end) => {
                let most = if api == Api::OpenCl { end.saturating_sub(start) * 9 / 10 } else { 0 };
                let start = start + most.min((overhead * 1e3) as u64);
                ticks.add_device(Phase::Kernels, start, end);
                let first = KernelTotal { api, launches: 0, time: 0.0, first_start: start };
                let total = this.kernels.entry(name).or_insert(first);
                total.launches += 1;
                total.time += end.saturating_sub(start) as f64 / 1e3;
                total.first_start = total.first_start.min(start);
            }
            Event::Transfer(direction, bytes, pinned, start, end) => {
                ticks.add_device(Phase::Transfers, start, end);
                this.add_transfer(TransferTotal { direction, pinned, count: 1, bytes });
            }
            Event::Problem(problem) => _ = this.problems.insert(problem),
            _ => {}
        })?;
        for (host, device, time) in ticks.stretches() {
            *this.host.entry(host).or_default() += time;
            if let Some(device) = device {
                *this.hidden.entry(host).or_default() += time;
                *this.device.entry(device).or_default() += time;
            }
        }
        this.transfers.sort_by_key(|total| (total.direction, total.pinned));
        Ok(Self { timelines: ticks.timelines(), ..this })
    }

    fn add_transfer(&mut self, new: TransferTotal) {
        let kind = |total: &TransferTotal| (total.direction, total.pinned);
        match self.transfers.iter_mut().find(|total| kind(total) == kind(&new)) {
            Some(total) => (total.count, total.bytes) = (total.count + 1, total.bytes + new.bytes),
            None => self.transfers.push(new),
        }
    }

    pub fn length(&self) -> f64 {
        self.host.values().sum()
    }
}
