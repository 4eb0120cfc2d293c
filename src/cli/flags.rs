//! The flags that the commands which build or run pairs share.

use std::time::Duration;

use crate::built_in::BUILT_INS;
use kparity_core::error::{Error, Result};
use kparity_engine::session::{Settings, WithoutGpu};
use kparity_model::pair::{self, Math, Overrides, PairFile, Plan, Setting, SideSpec, Sides, Sweep};

/// The flags that change a pair.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Pairs and sides")]
pub(super) struct PairFlags {
    /// Give a param or a define another value
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<Setting>,
    /// Run once for each value of a param or a define
    #[arg(long, value_name = "NAME=V1,V2")]
    sweep: Vec<Sweep>,
    /// The math profile of both sides: vendor, ieee or fast
    #[arg(long, value_name = "PROFILE")]
    math: Option<Math>,
    /// The seed of the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The first side: `cuda` or `opencl`, then any of ,nvrtc=11.8 ,nvcc ,nvcc=13.0 ,device=1
    /// ,source=FILE ,ptx=FILE ,binary=FILE ,math=fast ,local=16x16 ,flag=-G
    #[arg(long, value_name = "SIDE", default_value = "cuda")]
    a: SideSpec,
    /// The second side. The ratio is the time of the first over the time of the second
    #[arg(long, value_name = "SIDE", default_value = "opencl")]
    b: SideSpec,
}

impl PairFlags {
    pub fn overrides(&self) -> Overrides {
        let Self { set, sweep, math, seed, a, b } = self.clone();
        Overrides { set, sweeps: sweep, math, seed, sides: Sides([a, b]), prefers_source: false }
    }

    /// The flags that cannot be recovered from a result's pairs. Reports need them to suggest
    /// commands.
    pub fn as_typed(&self) -> Vec<String> {
        let set = self
            .set
            .iter()
            .map(|setting| ["--set".into(), format!("{}={}", setting.name, setting.value)]);
        set.chain(self.math.map(|math| ["--math".into(), math.to_string()])).flatten().collect()
    }

    /// For a command that works on one pair at one size.
    pub fn one_plan(&self, pair: &str) -> Result<(PairFile, Plan)> {
        let files = BUILT_INS.select(&[pair.to_owned()], &[])?;
        match (files.as_slice(), pair::plans(&files, &self.overrides())?.as_slice()) {
            ([file], [plan]) => Ok((file.clone(), plan.clone())),
            (_, plans) => Err(Error::usage(format!(
                "this command takes one pair, but `{pair}` gives {}",
                plans.len()
            ))
            .hint("name one pair file, and use --set in place of --sweep")),
        }
    }
}

/// Where pairs run, and for how long.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Device and time")]
pub(super) struct DeviceFlags {
    /// CUDA's ordinal, a UUID, or (for `run`) `all`
    #[arg(long, value_name = "N")]
    device: Option<String>,
    /// The time limit for each compile or launch [default: 60; on the emulator, 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The time limit for sampling one pair [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    max_time: Option<Duration>,
    /// Without an NVIDIA GPU, run the OpenCL sides on the CPU and the CUDA sides on the PTX
    /// emulator
    #[arg(long)]
    allow_cpu: bool,
}

impl DeviceFlags {
    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        Settings {
            device: self.device.clone(),
            without_gpu: if self.allow_cpu { WithoutGpu::UseCpu } else { WithoutGpu::Refuse },
            timeout: self.timeout.unwrap_or(default.timeout),
            emulator_timeout: self.timeout.unwrap_or(default.emulator_timeout),
            max_time: self.max_time.unwrap_or(default.max_time),
            ..default
        }
    }
}

/// For the commands that compile and do not run.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Compiling")]
pub(super) struct CompileFlags {
    /// The architecture that CUDA sides are compiled for [default: the GPU's, else sm_90]
    #[arg(long, value_name = "sm_NN", value_parser = arch)]
    arch: Option<String>,
    #[command(flatten)]
    device: DeviceFlags,
}

impl CompileFlags {
    pub fn settings(&self) -> Settings {
        Settings {
            arch: self.arch.clone(),
            without_gpu: WithoutGpu::OnlyCompile,
            ..self.device.settings()
        }
    }
}

fn arch(text: &str) -> Result<String, String> {
    let number = text.strip_prefix("sm_").map(|rest| rest.trim_end_matches(['a', 'f']));
    number
        .filter(|number| number.parse::<u8>().is_ok())
        .map(|_| text.to_owned())
        .ok_or("expected an architecture such as sm_90".into())
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0 and below 1e19".into())
}
