//! Running the two programs with the recording library in them.

mod library;
pub mod log;
mod process;
#[path = "../../recorder/protocol.rs"]
mod protocol;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use self::library::RecordingLibrary;
use self::log::Event;
pub use self::process::{Ending, Interrupts, ProgramRun};
use crate::Request;
use kparity_core::error::{Error, Result, tell};
use kparity_model::pair::Api;
use kparity_report::report::escape;

/// A round times each program twice: without the device's times, and with them.
const MOST_ROUNDS: usize = 3;
/// No further round starts once the rounds have taken this long.
const TIME_FOR_ROUNDS: Duration = Duration::from_secs(10);

/// A kernel is uneven if its long launches take this share of its short ones' time.
const UNEVEN: f64 = 0.05;

/// One program's runs.
#[derive(Default)]
pub struct Runs {
    /// `None` if kparity was interrupted before it.
    pub snapshots: Option<ProgramRun>,
    pub with_device_times: Vec<ProgramRun>,
    /// Asking for the device's times slows the host, so these runs give the host's.
    pub calls_only: Vec<ProgramRun>,
}

struct Recorder<'a> {
    request: &'a Request,
    folder: &'a Path,
    library: RecordingLibrary,
    interrupts: &'a Interrupts,
    count: usize,
    uneven_kernels: [Vec<String>; 2],
}

impl Runs {
    pub fn all(&self) -> impl Iterator<Item = &ProgramRun> {
        self.snapshots.iter().chain(&self.with_device_times).chain(&self.calls_only)
    }
}

pub fn blobs(folder: &Path) -> PathBuf {
    folder.join("blobs")
}

/// The logs and the blobs go into `folder`, which must be an absolute path.
pub fn record(request: &Request, folder: &Path, interrupts: &Interrupts) -> Result<[Runs; 2]> {
    fs::create_dir(blobs(folder)).map_err(|cause| Error::io("create", folder, cause))?;
    let library = RecordingLibrary::unpack()?;
    let mut recorder = Recorder {
        request,
        folder,
        library,
        interrupts,
        count: 0,
        uneven_kernels: Default::default(),
    };
    if !request.is_single_pass {
        tell(format!(
            "Each program runs up to {} times: once for snapshots of its buffers, and then for timing. \
             --single-pass runs it once.",
            1 + 2 * MOST_ROUNDS
        ));
    }
    let mut both = <[Runs; 2]>::default();
    for (side, runs) in both.iter_mut().enumerate() {
        let mut what = vec![protocol::CALLS, protocol::DEVICE_TIMES, protocol::SNAPSHOTS];
        what.extend(request.is_single_pass.then_some(protocol::SAMPLES));
        runs.snapshots = recorder.run(side, &what, request.is_single_pass)?;
    }
    if !request.is_single_pass {
        recorder.time(&mut both)?;
    }
    Ok(both)
}

impl Recorder<'_> {
    /// The programs take turns, so that a drift of the machine slows both.
    fn time(&mut self, both: &mut [Runs; 2]) -> Result<()> {
        let mut has_launched = [false; 2];
        for (side, run) in
            both.iter().enumerate().filter_map(|(side, it)| Some((side, it.snapshots.as_ref()?)))
        {
            (has_launched[side], self.uneven_kernels[side]) = survey(run)?;
        }
        let is_worth_timing = |side: usize, runs: &Runs| {
            has_launched[side] && runs.all().all(|run| run.ending != Ending::TimedOut)
        };
        let began = Instant::now();
        for round in (0..MOST_ROUNDS).take_while(|_| began.elapsed() < TIME_FOR_ROUNDS) {
            for (side, runs) in both.iter_mut().enumerate() {
                // This run is the least disturbed, so the times that it prints are the truest.
                if is_worth_timing(side, runs) {
                    runs.calls_only.extend(self.run(side, &[protocol::CALLS], round == 0)?);
                }
                if is_worth_timing(side, runs) {
                    let what = [protocol::CALLS, protocol::DEVICE_TIMES, protocol::SAMPLES];
                    runs.with_device_times.extend(self.run(side, &what, false)?);
                }
            }
        }
        for (side, runs) in both.iter().enumerate() {
            if runs.snapshots.is_some() && runs.calls_only.is_empty() {
                self.show_first_output(side);
            }
        }
        Ok(())
    }

    fn first_output(&self, side: usize) -> PathBuf {
        self.folder.join(format!("output-{side}"))
    }

    fn announce(&self, side: usize) {
        tell(format!("\n$ {}", escape::line(&self.request.commands[side])));
    }

    /// For a program that is not run again.
    fn show_first_output(&self, side: usize) {
        self.announce(side);
        let copy = |mut file: File| match self.request.keeps_stdout {
            true => std::io::copy(&mut file, &mut std::io::stderr()),
            false => std::io::copy(&mut file, &mut std::io::stdout()),
        };
        // A closed pipe must not lose the recording.
        let _ = File::open(self.first_output(side)).and_then(copy);
    }

    /// `None` after an interrupt.
    fn run(&mut self, side: usize, what: &[&str], is_shown: bool) -> Result<Option<ProgramRun>> {
        if self.interrupts.has_come() {
            return Ok(None);
        }
        self.count += 1;
        let log = self.folder.join(format!("log-{}", self.count));
        log::create(&log)?;
        let mut command = process::shell(&self.request.commands[side]);
        self.library.add_to(&mut command);
        let chosen = Vec::from_iter(self.request.launches.iter().map(|it| it.number.to_string()));
        command.env(protocol::LOG, &log).env(protocol::WHAT, what.join(","));
        command.env(protocol::BLOBS, blobs(self.folder)).env(protocol::LAUNCHES, chosen.join(","));
        command.env(protocol::LIMIT, self.request.snapshot_limit.to_string());
        command.env(protocol::UNEVEN, self.uneven_kernels[side].join(","));
        let takes_snapshots = what.contains(&protocol::SNAPSHOTS);
        if takes_snapshots {
            // With their caches, these two give the driver only binaries.
            command.env("CUPY_CACHE_IN_MEMORY", "1").env("PYOPENCL_NO_CACHE", "1");
        }
        if is_shown {
            self.announce(side);
            if self.request.keeps_stdout {
                command.stdout(std::io::stderr());
            }
        } else if takes_snapshots {
            let path = self.first_output(side);
            let files = File::create(&path).and_then(|file| Ok((file.try_clone()?, file)));
            let (out, errors) = files.map_err(|cause| Error::io("create", &path, cause))?;
            command.stdout(out).stderr(errors);
        } else {
            command.stdout(Stdio::null()).stderr(Stdio::null());
        }
        process::run(command, log, self.request.timeout, self.interrupts).map(Some)
    }
}

/// Whether a run launched anything, and the OpenCL kernels whose rare long launches a sample could miss.
fn survey(run: &ProgramRun) -> Result<(bool, Vec<String>)> {
    let (mut has_launched, mut by_kernel) = (false, BTreeMap::<String, [u64; 2]>::new());
    log::read(&run.log, |event| {
        has_launched |= event.kernel().is_some();
        if let Event::Kernel(Api::OpenCl, name, start, end) = event {
            let length = end.saturating_sub(start);
            by_kernel.entry(name).or_default()[usize::from(length > protocol::SHORT_LAUNCH)] +=
                length;
        }
    })?;
    by_kernel.retain(|_, [short, long]| *long as f64 > UNEVEN * *short as f64);
    Ok((has_launched, by_kernel.into_keys().collect()))
}
