//! What could not be recorded, and flags that had no effect.

use crate::record::{Ending, Runs};
use crate::recording::Recording;
use crate::summary::ProgramSummary;
use crate::timing::ProgramTimes;
use crate::twins::is_named;
use crate::{ChosenLaunch, Request};
use kparity_lang::binary::names::demangled;

/// A shell's exit statuses for a command that it cannot start.
const NOT_STARTED: [i32; 2] = [126, 127];

pub fn on_program(
    program: &ProgramSummary,
    runs: &Runs,
    times: &ProgramTimes,
    recording: &Recording,
) -> Vec<String> {
    let (name, ending) = (&program.name, program.ending);
    let mut notes = Vec::from_iter(
        recording.problems.union(&times.problems).map(|it| format!("In {name}, {it}")),
    );
    let Some(first) = &runs.snapshots else { return notes };
    if program.launches == 0 {
        let why = match ending {
            _ if recording.kernels.iter().any(|it| it.missed.is_some()) => {
                "none of its launches could be recorded"
            }
            _ if recording.has_called_a_driver => "it started a driver, but launched no kernel",
            Ending::Exited { status } if NOT_STARTED.contains(&status) => {
                "it did not start: check the command"
            }
            _ => {
                "it never called CUDA or OpenCL. A program cannot be recorded if it clears its environment, \
                 or runs through sudo or in a container"
            }
        };
        notes.push(format!("{name} (`{}`) {ending}, and {why}", program.command));
        return notes;
    }
    if let Some(other) = runs.all().find(|run| run.ending != first.ending) {
        notes.push(format!(
            "{name}'s first run {}, but a later one {}. Such runs are in no figure",
            first.ending, other.ending
        ));
    }
    if times.timed_runs == 0 {
        notes.push(format!("{name}'s times are from its run with snapshots. The copying is left out, but it changes caches and overlap"));
    }
    let untimed = recording.kernels.iter().filter(|it| it.launches < it.snapshots.len() as u64);
    let untimed = Vec::from_iter(untimed.map(|it| demangled(&it.symbol)));
    if !untimed.is_empty() {
        notes.push(format!(
            "In {name}, some launches of `{}` have no time: a process ended without `exit`",
            untimed.join("`, `")
        ));
    }
    notes
}

pub fn on_launch_flags(request: &Request, recordings: &[Recording; 2]) -> Vec<String> {
    let is_used = |chosen: &&ChosenLaunch| {
        recordings.iter().flat_map(|it| &it.kernels).any(|kernel| match &chosen.kernel {
            Some(name) => is_named(name, &kernel.symbol),
            None => kernel.launches >= chosen.number,
        })
    };
    let note = |it: &ChosenLaunch| match &it.kernel {
        Some(name) => format!("--launch {name}={} is not used: no kernel has that name", it.number),
        None => format!("--launch {} is not used: no kernel is launched so often", it.number),
    };
    request.launches.iter().filter(|it| !is_used(it)).map(note).collect()
}
