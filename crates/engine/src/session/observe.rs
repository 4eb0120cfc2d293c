//! Looking inside a side's launches: on the emulator, and with the GPU's PC sampling.

use std::time::Duration;

use super::builds::BuiltSide;
use super::pair_run::side_job;
use super::{HostData, Session, ask, lock};
use kparity_analysis::judge::limits::GpuRates;
use kparity_core::error::{Error, Result};
use kparity_lang::ptx::{self, behaviour::InstructionStalls};
use kparity_model::pair::{Api, Plan, Program, Side};
use kparity_model::results::SideId;
use kparity_runtime::device::{DeviceInfo, Observed, Question, SideJob};
use kparity_runtime::worker::{Request, Stop};

const TIME_LIMIT: Duration = Duration::from_secs(20);

impl Session {
    /// The error says why this side cannot be observed.
    pub fn observe(
        &mut self,
        plan: &Plan,
        id: SideId,
        data: &HostData,
        question: Question,
    ) -> Result<Observed, String> {
        let observed = self.try_to_observe(plan, id, data, question);
        let unloaded = self.executor.ask(Request::Unload);
        unloaded.and(observed).map_err(|stop| stop.into_error().message().to_owned())?
    }

    fn try_to_observe(
        &mut self,
        plan: &Plan,
        id: SideId,
        data: &HostData,
        question: Question,
    ) -> Result<Result<Observed, String>, Stop> {
        let side = &plan.sides[id.index()];
        let Some(Ok(built)) = self.check(plan, side)? else {
            return Ok(Err("it does not build".into()));
        };
        let has_ptx = built.codes.iter().all(|code| code.ptx.is_some());
        let Some(emulator) = self.emulator(side.api).filter(|_| has_ptx) else {
            return Ok(Err("its compiler here gives no PTX".into()));
        };
        emulator.limits.check_memory(plan, side)?;
        let BuiltSide { codes, .. } = self.with_lines(side, built)?;
        let none = vec![None; plan.args.len()];
        let job = side_job(plan, side, codes, data, [&none, &none]);
        self.executor.ask(Request::Load { side: id, device: Box::new(emulator), job })?;
        ask!(self, Request::Inspect(id, question, TIME_LIMIT), Observed).map(|observed| *observed)
    }

    /// The PTX of each of the side's builds, in which each instruction is in its own statement. It is
    /// empty if a build has no source, or if the compiler fails.
    pub fn unoptimised_ptx(&mut self, side: &Side) -> Vec<String> {
        let mut side = side.clone();
        for build in &mut side.builds {
            let flag = if side.api == Api::Cuda { "-G" } else { "-cl-opt-disable" };
            if !matches!(build.program, Program::Source(_)) {
                return Vec::new();
            }
            if side.api == Api::OpenCl {
                // As in C99, a function that is only `inline` has no code unless it is inlined.
                let words = ["inline", "__inline", "__inline__"];
                build.defines.extend(words.map(|word| (word.to_owned(), String::new())));
            }
            build.flags.retain(|own| own != flag);
            build.flags.push(flag.to_owned());
            build.line_info = true;
        }
        let codes = self.codes(&side).ok().flatten().and_then(Result::ok).unwrap_or_default();
        codes.into_iter().map(|code| code.ptx).collect::<Option<_>>().unwrap_or_default()
    }

    /// For both sides. OpenCL's PTX runs through CUDA for it.
    pub fn sample_stalls(
        &mut self,
        plan: &Plan,
        data: &HostData,
    ) -> Result<[Vec<InstructionStalls>; 2]> {
        let jobs =
            [self.job_for_cuda(plan, SideId::A, data)?, self.job_for_cuda(plan, SideId::B, data)?];
        let _locks =
            lock::lock_gpus(jobs.iter().map(|(gpu, _)| gpu).filter(|_| self.settings.lock_gpu))?;
        ask!(self, Request::SampleStalls(Box::new(jobs)), Stalls).map_err(Stop::into_error)
    }

    fn job_for_cuda(
        &mut self,
        plan: &Plan,
        id: SideId,
        data: &HostData,
    ) -> Result<(DeviceInfo, SideJob)> {
        let side = &plan.sides[id.index()];
        let (Some(gpu), Some(Ok(built))) = (self.gpu_of(side)?, self.check(plan, side)?) else {
            return Err(Error::device("a side does not run on a GPU"));
        };
        let BuiltSide { mut codes, .. } = self.with_lines(side, built)?;
        let fits_cuda =
            side.is_padded_as_in(Api::Cuda) && side.steps.iter().all(|step| step.local.is_some());
        for code in codes.iter_mut().filter(|_| side.api == Api::OpenCl) {
            let text = code.ptx.take().filter(|text| fits_cuda && ptx::is_portable(text));
            let text = text.ok_or_else(|| {
                Error::limit(
                    "OpenCL's PTX cannot run through CUDA with these arguments and launches",
                )
            })?;
            (code.ptx, code.cubin) = (Some(ptx::for_cuda(&text)), Vec::new());
        }
        let none = vec![None; plan.args.len()];
        Ok((gpu, side_job(plan, side, codes, data, [&none, &none])))
    }

    /// Of the GPU on which side `a` runs, with its architecture.
    pub fn rates(&mut self, plan: &Plan) -> Option<(String, GpuRates)> {
        let gpu = self.gpu_of(&plan.sides[0]).ok()??;
        gpu.arch.zip(gpu.rates)
    }
}
