//! Compiling sides, and checking them before any launch. Each build is compiled once.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Session, WithoutGpu, ask, shared_memory};
use kparity_analysis::findings;
use kparity_analysis::judge::limits::Limits;
use kparity_analysis::signature;
use kparity_core::error::Result;
use kparity_lang::ptx;
use kparity_model::compiled::{Code, Fault};
use kparity_model::pair::{Api, Build, Plan, Program, Side, Space, Step};
use kparity_model::results::Finding;
use kparity_runtime::compiler;
use kparity_runtime::device::DeviceInfo;
use kparity_runtime::worker::{BuildJob, Request, Stop, Target};

/// The architecture that CUDA sides are compiled for when there is no GPU.
const DEFAULT_ARCH: &str = "sm_90";

/// A side that has compiled, and whose arguments and launches have passed the checks.
#[derive(Debug, Clone)]
pub struct BuiltSide {
    /// One for each of the side's builds.
    pub codes: Vec<Code>,
    pub arch: Option<String>,
    pub compile_time: Duration,
    pub warnings: Vec<String>,
}

impl Session {
    /// Compiles the plans' sides in parallel, while their devices start up. This is only for speed:
    /// a build that is missing later is compiled then.
    pub fn build<'a>(&mut self, plans: impl IntoIterator<Item = &'a Plan>) -> Result<()> {
        let plans = plans.into_iter().flat_map(|plan| std::iter::once(plan).chain(&plan.awkward));
        self.build_sides(&plans.flat_map(|plan| &plan.sides).collect::<Vec<_>>())
    }

    /// The CUDA compilers use every core, so they do all their work at once. An OpenCL driver builds one program
    /// at a time, so each is left until it can overlap with making its own pair's inputs.
    pub(super) fn build_ahead(&mut self, plans: &[Plan]) -> Result<()> {
        let [first, later @ ..] = plans else { return Ok(()) };
        let later: Vec<&Side> = later
            .iter()
            .flat_map(|plan| &plan.sides)
            .filter(|side| side.builds.iter().all(compiler::is_parallel))
            .collect();
        if later.is_empty() {
            Ok(())
        } else {
            self.build_sides(&[&first.sides.each_ref(), &*later].concat())
        }
    }

    /// As [`Self::build`], for sides that are in no plan.
    pub fn build_sides(&mut self, sides: &[&Side]) -> Result<()> {
        self.discover(&sides.iter().map(|side| side.api).collect::<Vec<_>>())?;
        let (mut keys, mut jobs, mut devices) = (Vec::new(), Vec::new(), Vec::<DeviceInfo>::new());
        for side in sides {
            let device = self
                .device_of(side)?
                .filter(|_| self.settings.without_gpu != WithoutGpu::OnlyCompile);
            devices.extend(device.filter(|device| !devices.contains(device)));
            let Some(target) = self.target_of(side)? else { continue };
            for build in builds_of(side) {
                let key = key(&build, &target);
                if !self.compiled.contains_key(&key) && !keys.contains(&key) {
                    keys.push(key);
                    jobs.push(BuildJob { build, target: target.clone() });
                }
            }
        }
        self.compiled.extend(keys.into_iter().zip(self.executor.build(&jobs, &devices)?));
        Ok(())
    }

    fn target_of(&mut self, side: &Side) -> Result<Option<Target>> {
        let device = self.device_of(side)?;
        if side.builds.iter().any(compiler::needs_device) {
            return Ok(device.map(Box::new).map(Target::Device));
        }
        let arch = self.settings.arch.clone().or(device.and_then(|device| device.arch));
        Ok(Some(Target::Arch(arch.unwrap_or(DEFAULT_ARCH.into()))))
    }

    /// A side's code, with no checks. `None` if this machine has no compiler for it.
    pub fn codes(&mut self, side: &Side) -> Result<Option<Result<Vec<Code>, Fault>>> {
        Ok(self.compile(side)?.map(|built| built.map(|built| built.codes)))
    }

    fn compile(&mut self, side: &Side) -> Result<Option<Result<BuiltSide, Fault>>> {
        self.build_sides(&[side])?;
        let Some(target) = self.target_of(side)? else { return Ok(None) };
        let compiled: Result<Vec<_>, Fault> = builds_of(side)
            .iter()
            .map(|build| self.compiled[&key(build, &target)].clone())
            .collect();
        let missing = missing_folders(side);
        let compiled = compiled.map_err(|mut fault| {
            fault.message.extend(missing.iter().map(|warning| format!("\nwarning: {warning}")));
            fault
        });
        Ok(Some(compiled.map(|compiled| {
            BuiltSide {
                arch: match target {
                    Target::Arch(arch) => Some(arch),
                    Target::Device(device) => device.arch,
                },
                compile_time: compiled.iter().map(|compiled| compiled.took).sum(),
                warnings: compiled
                    .iter()
                    .flat_map(|compiled| compiled.code.notes.clone())
                    .chain(missing)
                    .collect(),
                codes: compiled.into_iter().map(|compiled| compiled.code).collect(),
            }
        })))
    }

    /// A side's code, with its signatures and its launches checked. `None` if this machine has no
    /// compiler for it.
    pub fn check(&mut self, plan: &Plan, side: &Side) -> Result<Option<Result<BuiltSide, Fault>>> {
        let Some(built) = self.compile(side)? else { return Ok(None) };
        // `check` asks whether a pair would run on a GPU, so it ignores a CPU's limits.
        let only_compiles = self.settings.without_gpu == WithoutGpu::OnlyCompile;
        let device = self
            .device_of(side)?
            .filter(|device| !only_compiles || (!device.is_cpu() && self.settings.arch.is_none()));
        let arch = built.as_ref().ok().and_then(|built| built.arch.clone());
        let arch = self.settings.arch.as_deref().or(arch.as_deref()).unwrap_or(DEFAULT_ARCH);
        let limits = device.map_or_else(|| Limits::nvidia(side.api, arch), |device| device.limits);
        limits.check_memory(plan, side)?;
        Ok(Some(built.and_then(|mut built| {
            built.warnings.extend(signature::check(plan, side, &built.codes)?);
            built.warnings.extend(shared_memory::warnings(plan, side, &built.codes));
            limits.check_launches(plan, side, &built.codes)?;
            Ok(built)
        })))
    }

    /// The machine code that runs, or else the code that CUDA's driver makes from the PTX. `None` if
    /// that needs a GPU and there is none.
    pub fn cubin(&mut self, side: &Side, code: &Code) -> Result<Option<Vec<u8>>> {
        if !code.cubin.is_empty() {
            return Ok(Some(code.cubin.clone()));
        }
        let gpu = self.gpu_of(side)?;
        let Some((gpu, ptx)) = gpu.zip(code.ptx.as_deref()) else { return Ok(None) };
        let request = Request::Assemble { gpu: Box::new(gpu), ptx: ptx::for_cuda(ptx) };
        Ok(Some(ask!(self, request, Cubin).map_err(Stop::into_error)?.into_vec()))
    }

    /// The side's code with line information, for the emulator. It stays as it is if the compiler
    /// fails with that option, as NVRTC 11.8 does on some kernels. That crash ends the worker, so no
    /// side may be loaded yet.
    pub(super) fn with_lines(&mut self, side: &Side, built: BuiltSide) -> Result<BuiltSide> {
        let mut side = side.clone();
        side.builds.iter_mut().for_each(|build| build.line_info = true);
        let codes = self.codes(&side)?.and_then(Result::ok);
        Ok(BuiltSide { codes: codes.unwrap_or(built.codes), ..built })
    }

    /// Compiles both sides again with line information, which the timed code never has.
    pub fn findings(&mut self, plan: &Plan) -> Result<Vec<Finding>> {
        let mut sides = plan.sides.clone();
        sides.iter_mut().flat_map(|side| &mut side.builds).for_each(|build| build.line_info = true);
        self.build_sides(&sides.each_ref())?;
        let (a, b) = (
            self.codes(&sides[0])?.and_then(Result::ok),
            self.codes(&sides[1])?.and_then(Result::ok),
        );
        Ok(findings::findings(plan, [a.as_deref(), b.as_deref()]))
    }
}

fn missing_folders(side: &Side) -> BTreeSet<String> {
    let folders = side.builds.iter().flat_map(|build| match &build.program {
        Program::Source(unit) => &unit.missing_dirs[..],
        _ => &[],
    });
    folders.map(|path| format!("the include folder {} does not exist", path.display())).collect()
}

fn key(build: &Build, target: &Target) -> (Build, String) {
    let target = match target {
        Target::Arch(arch) => arch.clone(),
        Target::Device(device) => format!("{:?} {}", device.backend, device.index),
    };
    (build.clone(), target)
}

/// The side's builds, with any PTX adapted to the side's API. The other API's compiler may have
/// made that PTX.
pub(super) fn builds_of(side: &Side) -> Vec<Build> {
    let mut builds = side.builds.clone();
    for (index, build) in builds.iter_mut().enumerate() {
        let Program::Ptx { text, .. } = &mut build.program else { continue };
        let is_pointer = |symbol: &str, parameter: usize| {
            // A C++ kernel's symbol holds its name, without namespaces or template arguments.
            let name = |step: &Step| {
                step.entry
                    .split('<')
                    .next()
                    .and_then(|path| path.rsplit("::").next())
                    .map(String::from)
            };
            let steps = || side.steps.iter().filter(|step| step.build == index);
            let step = steps().find(|step| step.entry == symbol).or_else(|| {
                steps().find(|step| name(step).is_some_and(|name| symbol.contains(&name)))
            });
            let arg = step.and_then(|step| step.args.get(parameter));
            arg.is_some_and(|arg| {
                matches!(side.views[*arg].space, Space::Global | Space::Constant | Space::Null)
            })
        };
        *text = match side.api {
            Api::Cuda => ptx::for_cuda(text),
            Api::OpenCl => ptx::for_opencl(text, &is_pointer),
        };
    }
    builds
}
