//! `kparity capture`: from two programs to where their time goes, and to pairs of their kernels.
//!
//! `record` runs the programs with the library in `recorder/`, which only writes a log. `timing` makes the
//! table from the logs. `twins` matches kernels and launches, `code` finds their sources, `launch` gives a
//! snapshot its types, `joint` matches two launches' arguments, and `pair` tries and writes the pair file.
#![forbid(unsafe_code)]

mod code;
mod folder;
mod joint;
mod launch;
mod pair;
mod pairing;
mod parting;
mod record;
mod recording;
mod remarks;
mod show;
mod summary;
mod timing;
mod twins;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::code::CodeFinder;
use self::folder::Store;
pub use self::folder::{PAGE, SUMMARY, TRACE};
use self::pair::PairMaker;
use self::record::Interrupts;
use self::recording::{Blobs, Recording};
use self::summary::{ProgramSummary, Summary};
use self::timing::ProgramTimes;
use self::timing::kernels::Level;
use kparity_core::error::{Error, Result};
use kparity_engine::session::{Session, Settings, WithoutGpu};
use kparity_model::pair::CompileCommand;
use kparity_model::results::Status;

pub struct Request {
    /// For `/bin/sh`.
    pub commands: [String; 2],
    pub folder: PathBuf,
    pub may_replace: bool,
    pub is_single_pass: bool,
    /// Kernels that are twins.
    pub matches: Vec<[String; 2]>,
    pub launches: Vec<ChosenLaunch>,
    /// Bytes, for each program.
    pub snapshot_limit: u64,
    pub compile_commands: Vec<PathBuf>,
    /// For each run of a program.
    pub timeout: Duration,
    /// The GPU for the replays.
    pub device: Option<String>,
    /// For the commands that are suggested.
    pub allows_cpu: bool,
    /// The programs write to standard error, because kparity needs standard output.
    pub keeps_stdout: bool,
}

#[derive(Debug, Clone)]
pub struct ChosenLaunch {
    /// `None` means every kernel that is launched so often.
    pub kernel: Option<String>,
    pub number: u64,
}

pub struct Captured {
    /// For the terminal.
    pub text: String,
    pub status: Status,
}

/// `announce` is told of each step after the programs have run.
pub fn capture(request: &Request, announce: &dyn Fn(&str)) -> Result<Captured> {
    request
        .compile_commands
        .iter()
        .try_for_each(|path| CompileCommand::sources_in(path).map(drop))?;
    if !request.may_replace {
        folder::refuse_if_taken(&request.folder)?;
    }
    let (is_new, failed) =
        (!request.folder.exists(), |cause| Error::io("write in", &request.folder, cause));
    let root = fs::create_dir_all(&request.folder)
        .and_then(|()| request.folder.canonicalize())
        .map_err(failed)?;
    folder::remove_left_over(&root);
    let work = tempfile::Builder::new().prefix(folder::WORK).tempdir_in(&root).map_err(failed)?;
    let captured = capture_in(request, &root, work.path(), announce);
    drop(work);
    if is_new && captured.is_err() {
        // It stays if it holds anything.
        let _ = fs::remove_dir(&root);
    }
    captured
}

fn capture_in(
    request: &Request,
    root: &Path,
    work: &Path,
    announce: &dyn Fn(&str),
) -> Result<Captured> {
    // The session ends at once, so that no driver of ours is open while the programs start theirs.
    let locks = Session::new(Settings::default()).lock_every_gpu()?;
    let level = if locks.is_empty() { Level::ON_CPU } else { Level::ON_GPU };
    let interrupts = Interrupts::catch();
    let runs = record::record(request, work, &interrupts)?;
    drop(locks);
    announce("reading the recordings");
    let time = |overhead| -> Result<_> {
        Ok([ProgramTimes::of(&runs[0], overhead)?, ProgramTimes::of(&runs[1], overhead)?])
    };
    let times = time(0.0)?;
    let recording = |side: usize| Recording::of(runs[side].snapshots.as_ref(), &times[side]);
    let recordings = [recording(0)?, recording(1)?];
    let blobs = Blobs(record::blobs(work));
    let (twins, unused) = twins::find(&recordings, &request.matches, &blobs);
    let event_overhead_us = timing::kernels::event_overhead(&twins, &times);
    let times = if event_overhead_us > 0.0 { time(event_overhead_us)? } else { times };
    let names = match recordings.each_ref().map(Recording::api) {
        [Some(a), Some(b)] if a != b => [a, b].map(|api| api.to_string()),
        _ => ["A", "B"].map(String::from),
    };
    let programs = [0, 1].map(|at| {
        ProgramSummary::new(
            &names[at],
            &request.commands[at],
            &runs[at],
            &times[at],
            &recordings[at],
        )
    });
    let mut notes =
        Vec::from_iter((0..2).flat_map(|at| {
            remarks::on_program(&programs[at], &runs[at], &times[at], &recordings[at])
        }));
    // A mistake in one command must not cost the earlier capture.
    let failed = programs.iter().filter(|it| it.launches == 0).count();
    if failed == 2 || failed == 1 && root.join(SUMMARY).exists() {
        return Err(Error::input(format!("there is nothing to compare\n{}", notes.join("\n"))));
    }
    folder::remove_earlier(root)?;
    notes.extend(unused.into_iter().chain(remarks::on_launch_flags(request, &recordings)));
    // Without a GPU, the programs themselves ran on the CPU.
    let settings = Settings {
        device: request.device.clone(),
        without_gpu: WithoutGpu::UseCpu,
        timing: false,
        findings: false,
        ..Settings::default()
    };
    let mut maker = PairMaker {
        recordings: &recordings,
        names: &names,
        blobs: &blobs,
        finder: CodeFinder::new(&recordings, &blobs, &request.compile_commands),
        session: Session::new(settings),
        interrupts: &interrupts,
        store: Store::new(root),
    };
    let (pairs, data) = pairing::make_pairs(&mut maker, &twins, request, announce);
    let symbols = recordings.each_ref().map(|it| it.kernels.iter().map(|it| &*it.symbol).collect());
    let kernels = timing::kernels::rows(symbols, &twins, &times, level);
    let headline = match programs.iter().find(|it| !it.ending.is_exit() || it.launches == 0) {
        Some(it) if it.ending.is_exit() => {
            format!("The times cannot be compared: {} launched no kernel", it.name)
        }
        Some(it) => format!("The times cannot be compared: {} {}", it.name, it.ending),
        None => timing::headline::headline(&names, &times, &kernels),
    };
    let files = maker
        .store
        .written
        .iter()
        .cloned()
        .chain([SUMMARY, PAGE, TRACE].map(PathBuf::from))
        .collect();
    let summary = Summary {
        schema: summary::SCHEMA,
        headline,
        programs,
        kernels,
        event_overhead_us,
        pairs,
        data,
        notes,
        files,
    };
    show::write_files(&summary, &times, &mut maker.store)?;
    Ok(Captured { text: show::terminal(&summary, request), status: summary.status() })
}
