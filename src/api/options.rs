//! How a suite runs its pairs.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use super::SideOptions;
use kparity_core::error::{Error, Result};
use kparity_engine::session::{Baseline, Settings, WithoutGpu};
use kparity_model::pair::{Math, Overrides, Setting, SideSpec, Sides};

const BASELINE: &str = "KPARITY_BASELINE";

/// The flags of `kparity run`, for a [`Suite`](crate::Suite).
///
/// The default compares CUDA with OpenCL on the first NVIDIA GPU. A wrong value is reported by
/// [`Suite::new`](crate::Suite::new).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Options {
    /// `None` means the default side. An error waits here until the options are checked.
    sides: [Option<Result<SideSpec>>; 2],
    set: Vec<Setting>,
    math: Option<Result<Math>>,
    seed: u64,
    baseline: Option<PathBuf>,
    settings: Settings,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What is compared, written as for `--a` and `--b`: `"opencl"`, `"cuda,nvrtc=11.8"`.
    pub fn sides(self, a: &str, b: &str) -> Self {
        Self { sides: [a, b].map(|side| Some(parse(side))), ..self }
    }

    /// The first side, as `--a` sets it; CUDA by default.
    pub fn side_a(mut self, side: SideOptions) -> Self {
        self.sides[0] = Some(side.check());
        self
    }

    /// The second side, as `--b` sets it; OpenCL by default.
    pub fn side_b(mut self, side: SideOptions) -> Self {
        self.sides[1] = Some(side.check());
        self
    }

    /// Changes a param or a define, which every pair that is run must have.
    pub fn set(mut self, name: &str, value: impl Display) -> Self {
        self.set.push(Setting { name: name.to_owned(), value: value.to_string() });
        self
    }

    /// Overrides each pair's math profile: `"vendor"`, `"ieee"` or `"fast"`.
    pub fn math(self, profile: &str) -> Self {
        Self { math: Some(parse(profile)), ..self }
    }

    /// As [`Options::math`], with a typed value.
    pub fn math_profile(self, profile: Math) -> Self {
        Self { math: Some(Ok(profile)), ..self }
    }

    /// The seed of the random fills; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The GPU, by CUDA's ordinal or by its UUID.
    pub fn device(mut self, device: impl Display) -> Self {
        self.settings.device = Some(device.to_string());
        self
    }

    /// The time limit for one compile or one launch.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        (self.settings.timeout, self.settings.emulator_timeout) = (timeout, timeout);
        self
    }

    /// The time limit for sampling one pair. A ratio that is still undecided then is inconclusive.
    pub fn max_time(mut self, max_time: Duration) -> Self {
        self.settings.max_time = max_time;
        self
    }

    /// With `false`, only the answers are compared.
    pub fn timing(mut self, timing: bool) -> Self {
        self.settings.timing = timing;
        self
    }

    /// With `true` and no GPU, OpenCL sides run on the CPU and CUDA sides on the PTX emulator. A
    /// pair with a CUDA side is then [`Partial`](crate::Verdict::Partial) at best.
    pub fn allow_cpu(mut self, allow: bool) -> Self {
        self.settings.without_gpu = if allow { WithoutGpu::UseCpu } else { WithoutGpu::Refuse };
        self
    }

    /// An earlier result, as `--json` writes it. A gap that it shows for the same pair, sides and
    /// settings on the same GPU model passes, unless its size has changed. Wrong answers still
    /// fail.
    ///
    /// The default is the file that the variable `KPARITY_BASELINE` names, if any.
    pub fn baseline(self, result: impl AsRef<Path>) -> Self {
        Self { baseline: Some(result.as_ref().to_owned()), ..self }
    }

    pub(crate) fn check(mut self) -> Result<(Overrides, Settings)> {
        if self.settings.device.as_deref() == Some("all") {
            return Err(Error::usage("a suite runs on one GPU").hint("make a suite for each"));
        }
        if self.settings.timeout.is_zero() || self.settings.max_time.is_zero() {
            return Err(Error::usage("`timeout` and `max_time` must be above zero"));
        }
        let mut sides = Sides::default();
        for (side, given) in sides.0.iter_mut().zip(self.sides) {
            if let Some(given) = given {
                *side = given?;
            }
        }
        let math = self.math.transpose()?;
        let named = || std::env::var_os(BASELINE).filter(|path| !path.is_empty());
        if let Some(path) = self.baseline.or_else(|| named().map(PathBuf::from)) {
            self.settings.baseline =
                Some(Arc::new(Baseline::of(&path, kparity_report::history::read(&path)?.pairs)));
        }
        let overrides =
            Overrides { set: self.set, math, seed: self.seed, sides, ..Overrides::default() };
        Ok((overrides, self.settings))
    }
}

fn parse<T: FromStr<Err = String>>(text: &str) -> Result<T> {
    text.parse().map_err(Error::usage)
}
