//! What a capture found, as plain data: `capture.json`.

use std::path::PathBuf;

use serde::Serialize;

use crate::pair::Replay;
use crate::parting::Parting;
use crate::record::{Ending, Runs};
use crate::recording::Recording;
use crate::timing::kernels::KernelRow;
use crate::timing::{ByPhase, ProgramTimes, TransferTotal};
use kparity_model::pair::Api;
use kparity_model::results::{Status, Verdict};

pub const SCHEMA: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub schema: u32,
    pub headline: String,
    pub programs: [ProgramSummary; 2],
    pub kernels: Vec<KernelRow>,
    /// What was taken off each OpenCL launch.
    pub event_overhead_us: f64,
    pub pairs: Vec<PairSummary>,
    pub data: DataSummary,
    pub notes: Vec<String>,
    /// All that the capture wrote, relative to its folder.
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct ProgramSummary {
    /// What sentences call it.
    pub name: String,
    pub command: String,
    pub api: Option<Api>,
    pub runs: usize,
    pub ending: Ending,
    pub total_us: f64,
    pub noise_us: f64,
    pub phases_us: ByPhase,
    pub transfers: Vec<TransferTotal>,
    pub launches: u64,
}

#[derive(Debug, Serialize)]
pub struct PairSummary {
    pub kernels: [String; 2],
    /// `None` if no pair could be made. The notes say why.
    pub file: Option<String>,
    pub launch: Option<[u64; 2]>,
    pub replays: Option<[Replay; 2]>,
    pub agreement: Verdict,
    /// What `kparity run` says about its answers.
    pub details: String,
    pub notes: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct DataSummary {
    pub launches_compared: usize,
    /// The largest relative difference before the parting.
    pub largest_difference: f64,
    pub parting: Option<Parting>,
}

impl ProgramSummary {
    pub fn new(
        name: &str,
        command: &str,
        runs: &Runs,
        times: &ProgramTimes,
        recording: &Recording,
    ) -> Self {
        let endings = || runs.all().map(|run| run.ending);
        let usual = runs.calls_only.first().map(|run| run.ending).or(endings().next());
        Self {
            name: name.into(),
            command: command.into(),
            api: recording.api(),
            runs: runs.all().count(),
            ending: endings().find(|it| !it.is_exit()).or(usual).unwrap_or(Ending::NotRun),
            total_us: times.total.least,
            noise_us: times.total.noise,
            phases_us: times.rows.clone(),
            transfers: times
                .shown
                .as_ref()
                .map(|(_, run)| run.transfers.clone())
                .unwrap_or_default(),
            launches: recording
                .kernels
                .iter()
                .map(|it| it.launches.max(it.snapshots.len() as u64))
                .sum(),
        }
    }
}

impl Summary {
    /// It says whether the capture is whole. The verdicts are those of `kparity run`.
    pub fn status(&self) -> Status {
        let is_whole = self.programs.iter().all(|it| it.ending.is_exit() && it.launches > 0);
        if is_whole { Status::Success } else { Status::CouldNotRun }
    }
}
