//! The command line: a file for each command.

mod calibrate;
mod capture;
mod check;
mod compare;
mod completions;
mod diff;
mod doctor;
mod explain;
mod flags;
mod list;
mod math;
mod new;
mod outputs;
mod overwrite;
mod progress;
mod report;
mod repro;
mod run;
mod toolchain;
mod trials;

use std::process::ExitCode;

use annotate_snippets::Renderer;
use clap::{Parser, Subcommand};

use kparity_core::error::{Result, tell};
use kparity_model::results::Status;
pub use kparity_runtime::out_of_memory::Allocator;

const BISECT_SKIP: u8 = 125;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Exit with 125 instead of 2 (could not run) or 3 (inconclusive), so that `git bisect run`
    /// skips the commit
    #[arg(long, global = true)]
    bisect: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run two programs, show where their time goes, and write pairs of their kernels
    Capture(capture::CaptureArgs),
    /// Build pairs, run both sides, compare the answers and the times
    Run(run::RunArgs),
    /// List the built-in pairs
    List(list::ListArgs),
    /// Show the devices, drivers and compilers found, and how to get what is missing
    Doctor(doctor::DoctorArgs),
    /// Install or list versions of NVRTC
    Toolchain(toolchain::ToolchainArgs),
    /// Write a pair file from two kernels' signatures
    New(new::NewArgs),
    /// Compile pairs, check their arguments and report findings; needs no GPU
    Check(check::CheckArgs),
    /// Show the two sides' generated code side by side
    Diff(diff::DiffArgs),
    /// Find the cause of a gap by experiment
    Explain(explain::ExplainArgs),
    /// Write a bundle that reproduces a pair's result elsewhere
    Repro(repro::ReproArgs),
    /// Show what changed between two results, or in the newest runs of a history
    Compare(compare::CompareArgs),
    /// Show stored results as a table, JUnit, Markdown or HTML
    Report(report::ReportArgs),
    /// Compare the two APIs' built-in functions, input by input
    Math(math::MathArgs),
    /// Measure kparity's own bias, false failures and smallest detectable slowdown on this GPU
    Calibrate(calibrate::CalibrateArgs),
    /// Print a shell completion script
    Completions(completions::CompletionsArgs),
}

impl Command {
    fn run(self) -> Result<Status> {
        match self {
            Self::Capture(args) => capture::run(args),
            Self::Run(args) => run::run(args),
            Self::List(args) => list::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Toolchain(args) => toolchain::run(args),
            Self::New(args) => new::run(args),
            Self::Check(args) => check::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Repro(args) => repro::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Report(args) => report::run(args),
            Self::Math(args) => math::run(args),
            Self::Calibrate(args) => calibrate::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    kparity_runtime::out_of_memory::catch_panics();
    let Cli { command, bisect } = Cli::parse();
    match command.run().unwrap_or_else(|error| report_error(&error)) {
        Status::CouldNotRun | Status::Undecided if bisect => ExitCode::from(BISECT_SKIP),
        status => status.into(),
    }
}

/// A file that could not be written is reported, but does not hide a failure that was measured.
fn after_writing(status: Status, written: impl IntoIterator<Item = Result<()>>) -> Status {
    written
        .into_iter()
        .filter_map(Result::err)
        .fold(status, |status, error| status.and(report_error(&error)))
}

fn report_error(error: &crate::Error) -> Status {
    tell(error.render(&Renderer::styled()));
    Status::CouldNotRun
}

/// Writes to standard output, without colour in a pipe or under `NO_COLOR`.
fn print(text: &str) -> Result<()> {
    use std::io::Write;
    let mut stdout = anstream::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` may close the pipe early; the exit status must still be the
        // verdict's.
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(crate::Error::io("write to", "standard output".as_ref(), cause))
        }
        _ => Ok(()),
    }
}
