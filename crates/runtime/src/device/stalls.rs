//! Where a side's warps wait on the GPU.

use std::sync::Arc;
use std::time::Duration;

use super::{Device, Loaded, SideJob};
use crate::backend::cuda;
use crate::cupti::PcSampler;
use crate::stop::Attempt;
use kparity_lang::ptx::behaviour::InstructionStalls;

const MOST_RUNS: usize = 20;
const SAMPLED_TIME: Duration = Duration::from_millis(20);

/// `device` is CUDA's, whichever compiler made the job's PTX.
pub(crate) fn sample(
    device: Arc<Device>,
    mut job: SideJob,
    on_launch: &dyn Fn(),
) -> Attempt<Vec<InstructionStalls>> {
    let context = cuda::enter_context(&device.info)?;
    let sampler = PcSampler::enable(context)?;
    for (_, code) in job.programs.iter_mut().filter(|(_, code)| code.cubin.is_empty()) {
        code.cubin = cuda::assemble(code.ptx.as_deref().unwrap_or_default(), true)?;
    }
    let cubins = Vec::from_iter(job.programs.iter().map(|(_, code)| code.cubin.clone()));
    let mut loaded = Loaded::new(device, job, None)?;
    loaded.launch(on_launch)?;
    let runs = (SAMPLED_TIME.div_duration_f64(loaded.wall_times[0]) as usize).clamp(1, MOST_RUNS);
    sampler.start()?;
    (0..runs).try_for_each(|_| loaded.launch(on_launch))?;
    // Once a module is unloaded, CUPTI gives its checksum to the samples of the next. The worker ends soon.
    std::mem::forget(loaded);
    Ok(sampler.finish(&cubins, runs)?)
}
