//! Looking inside a side's launches, for `explain`.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::launch::EmulatedStep;
use kparity_emulator::{
    Allocation, Checks, DeviceMemory, GoesOn, InspectedKernel, Kernel, PtxModule,
};
use kparity_lang::ptx::behaviour::{InstructionCounts, SeenHazard};
use kparity_lang::ptx::trace::ValueTrace;

/// The blocks that are counted, over all of a side's launches and in each at least.
const SAMPLED_BLOCKS: u64 = 32;
const CHECKED_BLOCKS: u64 = 4;
const FEWEST_SAMPLED_BLOCKS: u64 = 2;
const NO_CHECKS: Checks = Checks {
    bounds: false,
    alignment: false,
    unwritten_shared: false,
    races: false,
    barriers: false,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Question {
    /// What does each instruction cost?
    Counts,
    /// Do a few blocks of a launch have a race, a divergent barrier or a read of unwritten shared memory?
    Hazard,
    /// How did this byte of a buffer get its value, before the launch with this number? The block that
    /// writes it is traced in `unoptimised`, if that has the PTX of each build and the emulator can run it.
    History { buffer: String, byte: u64, before: usize, unoptimised: Vec<String> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Observed {
    /// Of all launches.
    Counts(Vec<InstructionCounts>),
    Hazard(Option<SeenHazard>),
    History(ValueTrace),
}

/// The same kernel from another compilation, which has its own variables.
pub(super) struct UnoptimisedKernel {
    kernel: InspectedKernel,
    /// Each variable of the module that runs, and this one's.
    variables: Vec<[Allocation; 2]>,
}

impl UnoptimisedKernel {
    pub fn of(module: &PtxModule, running: &PtxModule, symbol: &str) -> Option<Self> {
        let both = |(name, own)| Some([running.symbol(name)?, own]);
        let variables = module.symbols().filter_map(both).collect();
        Some(Self { kernel: module.inspected(symbol).ok()?, variables })
    }

    /// The host or an earlier launch may have filled the variables.
    fn with_variables(&self, memory: &mut DeviceMemory) -> &InspectedKernel {
        for &[from, to] in &self.variables {
            let bytes = memory.bytes(from).to_vec();
            if bytes.len() == memory.bytes(to).len() {
                memory.bytes_mut(to).copy_from_slice(&bytes);
            }
        }
        &self.kernel
    }
}

pub(super) struct InspectedLaunch<'a> {
    pub step: &'a EmulatedStep,
    pub whole: &'a Kernel,
    pub inspected: &'a InspectedKernel,
    pub unoptimised: Option<&'a UnoptimisedKernel>,
}

impl InspectedLaunch<'_> {
    /// Later launches need what this one writes.
    fn run(&self, memory: &mut DeviceMemory, end: Instant) -> bool {
        let watch = |_| Instant::now() < end;
        self.whole.run(memory, &self.step.launch, NO_CHECKS, &watch).stop.is_none()
    }
}

/// If earlier launches take over half of the time, the later ones are inspected without their results.
fn for_each<T>(
    launches: &[InspectedLaunch],
    memory: &mut DeviceMemory,
    limit: Duration,
    inspect: impl Fn(&InspectedLaunch, &mut DeviceMemory, GoesOn) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let (began, mut all) = (Instant::now(), Vec::new());
    for launch in launches {
        all.push(inspect(launch, memory, &|| began.elapsed() < limit)?);
        if all.len() < launches.len() {
            launch.run(memory, began + limit / 2);
        }
    }
    Ok(all)
}

pub(super) fn counts(
    launches: &[InspectedLaunch],
    memory: &mut DeviceMemory,
    limit: Duration,
) -> Result<Observed, String> {
    let sample = (SAMPLED_BLOCKS / launches.len() as u64).max(FEWEST_SAMPLED_BLOCKS);
    let all = for_each(launches, memory, limit, |it, memory, goes_on| {
        it.inspected.count(memory, &it.step.launch, sample, goes_on)
    });
    Ok(Observed::Counts(all?.concat()))
}

pub(super) fn hazard(
    launches: &[InspectedLaunch],
    memory: &mut DeviceMemory,
    limit: Duration,
) -> Result<Observed, String> {
    let all = for_each(launches, memory, limit, |it, memory, goes_on| {
        it.inspected.hazard(memory, &it.step.launch, CHECKED_BLOCKS, goes_on)
    });
    Ok(Observed::Hazard(all?.into_iter().flatten().next()))
}

/// From the last launch that writes at the address.
pub(super) fn history(
    launches: &[InspectedLaunch],
    memory: &mut DeviceMemory,
    address: u64,
    limit: Duration,
) -> Result<Observed, String> {
    let (end, mut last) = (Instant::now() + limit, None);
    let goes_on = &|| Instant::now() < end;
    for (number, each) in launches.iter().enumerate() {
        let launch = &each.step.launch;
        if let Some((block, hazard)) = each.inspected.writer_of(memory, launch, address, goes_on)? {
            let plain = each.unoptimised.and_then(|it| {
                it.with_variables(memory).trace(memory, launch, (block, address), goes_on).ok()
            });
            let trace = match plain {
                Some(trace) => trace,
                None => each.inspected.trace(memory, launch, (block, address), goes_on)?,
            };
            last = Some(ValueTrace { launch: number, hazard, ..trace });
        }
        if number + 1 < launches.len() && !each.run(memory, end) {
            return Err(format!("its launch number {} did not end in time", number + 1));
        }
    }
    last.map(Observed::History).ok_or_else(|| "no work-item writes that element there".to_owned())
}
