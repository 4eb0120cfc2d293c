//! Runs some blocks of a launch under an observer. Each block runs alone on the memory as it is, and
//! its writes are dropped.

mod calls;
mod counter;
mod recorder;
mod writer;

use kparity_lang::ptx::behaviour::{InstructionCounts, SeenHazard};
use kparity_lang::ptx::trace::{Node, ValueTrace};
use rayon::prelude::*;

use crate::decode::decode;
use crate::execute::{Block, Effects, Interruption, LaunchSetup, SliceEnd, Surroundings};
use crate::kernel::Kernel;
use crate::launch::{Checks, Launch};
use crate::memory::DeviceMemory;
use crate::module::PtxModule;
use crate::observer::{AccessKind, MemoryAccess, Observer};
use crate::outcome::{HazardKind, Unsupported};
use crate::program::Space;
use crate::runner::Runner;

/// A stray access gives 0 here, and does not end the block.
const CHECKS: Checks = Checks { bounds: false, alignment: false, ..Checks::ALL };

/// Whether there is still time.
pub type GoesOn<'a> = &'a (dyn Fn() -> bool + Sync);

/// A kernel in which each instruction keeps its own ops.
pub struct InspectedKernel(Kernel);

struct Inspection<'a> {
    setup: &'a LaunchSetup<'a>,
    memory: &'a DeviceMemory,
    goes_on: GoesOn<'a>,
}

impl PtxModule {
    pub fn inspected(&self, name: &str) -> Result<InspectedKernel, Unsupported> {
        decode(&self.0, name, None, false).map(|program| InspectedKernel(Kernel(program)))
    }
}

/// Up to `count` blocks, which are spread over the grid.
fn sample_of(launch: &Launch, count: u64) -> Vec<u64> {
    let (blocks, count) = (launch.blocks(), count.min(launch.blocks()));
    // The golden ratio keeps the sample out of step with a grid's rows.
    let chosen = |index: u64| {
        let within = (index as f64 * 0.618_034).fract();
        ((index as f64 + within) * blocks as f64 / count as f64) as u64
    };
    (0..count).map(chosen).collect()
}

impl InspectedKernel {
    /// Estimates for the whole launch, from up to `sample` blocks.
    pub fn count(
        &self,
        memory: &mut DeviceMemory,
        launch: &Launch,
        sample: u64,
        goes_on: GoesOn,
    ) -> Result<Vec<InstructionCounts>, String> {
        let setup = LaunchSetup::new(&self.0.0, launch, CHECKS, memory)?;
        let inspection = Inspection { setup: &setup, memory, goes_on };
        let count = |number| {
            let mut counter = counter::Counter::new(setup.program);
            inspection.observe(number, &mut counter).map(|()| counter)
        };
        let counters = sample_of(launch, sample).into_par_iter().map(count);
        let counters = counters.collect::<Result<Vec<_>, _>>()?;
        Ok(counter::total(setup.program, &counters, launch.blocks() as f64 / counters.len() as f64))
    }

    /// The first race, divergent barrier or read of unwritten shared memory in up to `sample` blocks.
    pub fn hazard(
        &self,
        memory: &mut DeviceMemory,
        launch: &Launch,
        sample: u64,
        goes_on: GoesOn,
    ) -> Result<Option<SeenHazard>, String> {
        let setup = LaunchSetup::new(&self.0.0, launch, CHECKS, memory)?;
        let inspection = Inspection { setup: &setup, memory, goes_on };
        let blocks = sample_of(launch, sample).into_par_iter();
        blocks.find_map_first(|number| inspection.hazard(number).transpose()).transpose()
    }

    /// The first block that writes at `address`, and its first hazard.
    pub fn writer_of(
        &self,
        memory: &mut DeviceMemory,
        launch: &Launch,
        address: u64,
        goes_on: GoesOn,
    ) -> Result<Option<(u64, Option<SeenHazard>)>, String> {
        let setup = LaunchSetup::new(&self.0.0, launch, CHECKS, memory)?;
        let inspection = Inspection { setup: &setup, memory, goes_on };
        let writes_there = |block: &mut Block, number| {
            let mut watch = WriteWatch { address, is_written: false };
            let ran = inspection.observe_in(block, number, &mut watch);
            (watch.is_written || ran.is_err()).then_some(ran.map(|()| number))
        };
        let blocks = (0..launch.blocks() as usize).into_par_iter().by_exponential_blocks();
        let found =
            blocks.map_init(|| Block::new(&setup), |block, it| writes_there(block, it as u64));
        let found = found.find_map_first(|found| found).transpose()?;
        Ok(found.map(|number| (number, inspection.hazard(number).unwrap_or_default())))
    }

    /// The values of a block, which must store at `address`.
    pub fn trace(
        &self,
        memory: &mut DeviceMemory,
        launch: &Launch,
        (block, address): (u64, u64),
        goes_on: GoesOn,
    ) -> Result<ValueTrace, String> {
        let setup = LaunchSetup::new(&self.0.0, launch, CHECKS, memory)?;
        let mut recorder = recorder::Recorder::new(setup.program, memory, address);
        Inspection { setup: &setup, memory, goes_on }.observe(block, &mut recorder)?;
        match recorder.into_trace() {
            trace if trace.stored == Node::NONE => Err("the emulator lost the store".to_owned()),
            trace => Ok(ValueTrace { block: setup.block_index(block), ..trace }),
        }
    }
}

impl Inspection<'_> {
    fn around(&self) -> Surroundings<'_> {
        let &Self { setup, memory, goes_on } = self;
        Surroundings { setup, memory, is_in_order: true, goes_on }
    }

    fn observe(&self, number: u64, observer: &mut impl Observer) -> Result<(), String> {
        self.observe_in(&mut Block::new(self.setup), number, observer)
    }

    /// A block that waits for another one is observed up to there.
    fn observe_in(
        &self,
        block: &mut Block,
        number: u64,
        observer: &mut impl Observer,
    ) -> Result<(), String> {
        block.start(self.setup, number);
        let mut end = Ok(SliceEnd::LogIsFull);
        while matches!(end, Ok(SliceEnd::LogIsFull)) {
            end = match (self.goes_on)() {
                true => block.run_slice(self.around(), &mut Effects::default(), observer),
                false => Err(Interruption::Cancelled.into()),
            };
        }
        end.map(drop).map_err(|why| match *why {
            Interruption::Fault(incident) => format!("a thread {}", incident.message),
            Interruption::Limit(why) => why,
            _ if observer.has_seen_enough() => "one block runs too many instructions".to_owned(),
            _ => "it is too slow".to_owned(),
        })
    }

    fn hazard(&self, number: u64) -> Result<Option<SeenHazard>, String> {
        let mut runner = Runner::new(self.setup);
        runner.start(self.setup, number);
        runner.run_slice(self.around()).map_err(|_| "a block does not run to its end")?;
        let mut incidents = runner.incidents.into_iter().map(|(_, incident)| incident);
        let Some(found) = incidents.find(|it| it.kind != HazardKind::SameValueWrites) else {
            return Ok(None);
        };
        let steps = std::iter::once(found.at).chain(found.other);
        let places = Vec::from_iter(steps.map(|step| self.setup.program.place(step.pc)));
        let other = places.get(1).map(|place| format!(" a thread at {place}")).unwrap_or_default();
        Ok(Some(SeenHazard {
            message: format!("{}: a thread {}{other}", places[0], found.message),
            places: places.into_iter().map(|place| place.source).collect(),
        }))
    }
}

struct WriteWatch {
    address: u64,
    is_written: bool,
}

impl Observer for WriteWatch {
    fn access(&mut self, access: &MemoryAccess) {
        if access.space == Space::Global && access.kind != AccessKind::Read {
            let covers =
                |lane| self.address.wrapping_sub(access.address(lane)) < access.bytes as u64;
            self.is_written |= crate::lanes::lanes_in(access.step.mask).any(covers);
        }
    }
}
