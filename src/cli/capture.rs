//! `kparity capture`.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::Duration;

use super::flags::seconds;
use super::outputs::CaptureFlags;
use super::progress;
use kparity_capture::{Captured, ChosenLaunch, Request, capture};
use kparity_core::error::Result;
use kparity_model::results::Status;

#[derive(clap::Args)]
pub(super) struct CaptureArgs {
    /// The first program, as a shell command in quotes
    #[arg(value_name = "COMMAND_A")]
    first: String,
    /// The second program. Either may use CUDA or OpenCL
    #[arg(value_name = "COMMAND_B")]
    second: String,
    /// The folder for the pairs and the reports
    #[arg(short, long, value_name = "DIR", default_value = "captured")]
    output: PathBuf,
    /// Replace the capture that is in the folder; other files in it stay
    #[arg(long)]
    force: bool,
    /// Run each program only once, and take its times from the run with snapshots
    #[arg(long)]
    single_pass: bool,
    /// Kernel A of the first program is the twin of kernel B of the second
    #[arg(long = "match", value_name = "A=B", value_parser = twins)]
    matches: Vec<[String; 2]>,
    /// Make the pairs, or one kernel's pair, from launch N; the first is 1
    #[arg(long = "launch", value_name = "[KERNEL=]N", value_parser = launch)]
    launches: Vec<ChosenLaunch>,
    /// The most that is stored of each program's buffers
    #[arg(long, value_name = "MIB", default_value_t = 2048)]
    snapshot_limit: u32,
    /// A compile_commands.json, or its folder, that lists a CUDA program's sources
    #[arg(long, value_name = "FILE")]
    compile_commands: Vec<PathBuf>,
    /// The time limit for each run of a program
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "600")]
    timeout: Duration,
    /// The GPU for the replays: CUDA's ordinal or a UUID
    #[arg(long, value_name = "N")]
    device: Option<String>,
    /// Put --allow-cpu in the suggested commands. Without a GPU, the replays are always on the CPU
    #[arg(long)]
    allow_cpu: bool,
    #[command(flatten)]
    copies: CaptureFlags,
}

pub(super) fn run(args: CaptureArgs) -> Result<Status> {
    let CaptureArgs { matches, launches, compile_commands, timeout, device, copies, .. } = args;
    copies.check(&args.output)?;
    let request = Request {
        commands: [args.first, args.second],
        folder: args.output,
        may_replace: args.force,
        is_single_pass: args.single_pass,
        matches,
        launches,
        snapshot_limit: u64::from(args.snapshot_limit) << 20,
        compile_commands,
        timeout,
        device,
        allows_cpu: args.allow_cpu,
        keeps_stdout: copies.takes_stdout(),
    };
    // It starts only when the programs, which write to the terminal, have ended.
    let bar = OnceCell::new();
    let announce =
        |doing: &str| bar.get_or_init(|| progress::spinner("")).set_message(doing.to_owned());
    let Captured { text, status } = capture(&request, &announce)?;
    drop(bar);
    kparity_core::error::tell("");
    Ok(super::after_writing(status, [copies.write(&request.folder, &text)]))
}

fn twins(text: &str) -> Result<[String; 2], String> {
    let names = text.split_once('=').filter(|(a, b)| !a.is_empty() && !b.is_empty());
    names
        .map(|(a, b)| [a.into(), b.into()])
        .ok_or("expected two kernels, such as blur=blur_cl".into())
}

fn launch(text: &str) -> Result<ChosenLaunch, String> {
    let (kernel, number) =
        text.rsplit_once('=').map_or((None, text), |(name, it)| (Some(name.into()), it));
    let number = number.parse().ok().filter(|number| *number > 0);
    number
        .map(|number| ChosenLaunch { kernel, number })
        .ok_or("expected a number from 1, such as 3 or blur=3".into())
}
