//! Memory, modules and launches on the emulator. Each operation is done when its call returns.
//!
//! What the emulator cannot run is an `Error::limit`, which skips the side.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::image::{EmulatedImage, image_format};
use super::inspection::{self, InspectedLaunch, Observed, Question, UnoptimisedKernel};
use super::launch::EmulatedStep;
use super::pace::Pace;
use super::{Emulation, Heartbeat};
use crate::backend::workspace::{
    Binding, ImageId, LaunchId, MemoryId, ModuleId, Pinned, Workspace,
};
use crate::stop::Attempt;
use kparity_core::error::Error;
use kparity_emulator::{Allocation, DeviceMemory, Kernel, LaunchArgument, PtxModule, Variation};
use kparity_model::compiled::{Code, ParameterKind};
use kparity_model::pair::{Api, Build, Sampling, Step, View};

/// A copy between two allocations goes through a buffer of this size, which stays in the cache.
const COPY_PIECE: usize = 256 << 10;

pub(super) struct EmulatorWorkspace {
    api: Api,
    memory: DeviceMemory,
    /// What messages call the next allocation.
    label: String,
    allocations: Vec<Allocation>,
    images: Vec<EmulatedImage>,
    modules: Vec<(PtxModule, Code)>,
    kernels: Vec<DecodedKernel>,
    steps: Vec<EmulatedStep>,
    emulation: Option<(Emulation, Heartbeat)>,
    pace: Pace,
    warnings: Vec<String>,
}

struct DecodedKernel {
    module: usize,
    symbol: String,
    variation: Option<u32>,
    kernel: Kernel,
}

impl EmulatorWorkspace {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            memory: DeviceMemory::default(),
            label: String::new(),
            allocations: Vec::new(),
            images: Vec::new(),
            modules: Vec::new(),
            kernels: Vec::new(),
            steps: Vec::new(),
            emulation: None,
            pace: Pace::default(),
            warnings: Vec::new(),
        }
    }

    fn bytes_mut(&mut self, memory: MemoryId, offset: usize, size: usize) -> &mut [u8] {
        &mut self.memory.bytes_mut(self.allocations[memory.0])[offset..offset + size]
    }

    fn add_memory(&mut self, size: usize) -> MemoryId {
        self.allocations.push(self.memory.allocate(size, &self.label));
        MemoryId(self.allocations.len() - 1)
    }

    fn copy(&mut self, from: Allocation, to: Allocation, offset: usize, size: usize) {
        let mut piece = Vec::new();
        for start in (0..size).step_by(COPY_PIECE) {
            piece.clear();
            piece.extend_from_slice(&self.memory.bytes(from)[start..size.min(start + COPY_PIECE)]);
            self.memory.bytes_mut(to)[offset + start..][..piece.len()].copy_from_slice(&piece);
        }
    }

    fn decode(&self, module: usize, symbol: &str, seed: Option<u32>) -> Attempt<DecodedKernel> {
        let kernel =
            self.modules[module].0.kernel(symbol, seed.map(Variation)).map_err(|lack| {
                Error::limit(format!("{}: the emulator does not have {}", lack.place, lack.what))
            })?;
        Ok(DecodedKernel { module, symbol: symbol.to_owned(), variation: seed, kernel })
    }

    fn argument(&self, binding: &Binding) -> Attempt<LaunchArgument> {
        Ok(match binding {
            Binding::Value(bytes) => LaunchArgument::Bytes(bytes.clone()),
            Binding::Local(size) => LaunchArgument::Shared(*size),
            _ => LaunchArgument::Bytes(self.address(binding)?.to_ne_bytes().to_vec()),
        })
    }

    fn add_image(&mut self, image: EmulatedImage) -> ImageId {
        self.images.push(image);
        ImageId(self.images.len() - 1)
    }

    fn copy_whole(&mut self, from: Allocation, to: Allocation) {
        self.copy(from, to, 0, self.memory.bytes(from).len());
    }

    /// A binding for each of the kernel's parameters. OpenCL's samplers get the image before them.
    fn by_parameter<'a>(&self, code: &Code, step: &Step, all: &'a [Binding]) -> Vec<&'a Binding> {
        if self.api == Api::Cuda {
            return all.iter().filter(|binding| !matches!(binding, Binding::Local(_))).collect();
        }
        let is_image = |binding: &&Binding| matches!(binding, Binding::Image(_));
        let is_read =
            |it: &&Binding| matches!(it, Binding::Image(id) if !self.images[id.0].is_writable);
        let mut image = all.iter().find(is_read).or(all.iter().find(is_image));
        let mut bindings = all.iter();
        let parameters = code.kernel(&step.entry).into_iter().flat_map(|each| &each.parameters);
        let bound = parameters.filter_map(|parameter| match parameter.kind {
            ParameterKind::Sampler => image,
            _ => bindings.next().inspect(|next| image = Some(*next).filter(is_read).or(image)),
        });
        bound.collect()
    }
}

fn cannot_time<T>() -> Attempt<T> {
    Err(Error::device("the emulator cannot measure time").into())
}

impl Workspace for EmulatorWorkspace {
    fn label(&mut self, name: &str) {
        name.clone_into(&mut self.label);
    }

    fn emulate(&mut self, emulation: Emulation, heartbeat: Heartbeat) -> Attempt<()> {
        for index in 0..self.kernels.len() {
            let DecodedKernel { module, symbol, variation, .. } = &self.kernels[index];
            if *variation != emulation.variation {
                self.kernels[index] = self.decode(*module, symbol, emulation.variation)?;
            }
        }
        self.emulation = Some((emulation, heartbeat));
        Ok(())
    }

    fn begin_pass(&mut self, launches: &mut dyn Iterator<Item = LaunchId>) {
        let steps = launches.map(|launch| &self.steps[launch.0]);
        self.pace = Pace::new(steps.map(|step| (step.kernel, step.launch.blocks())));
    }

    fn inspect(
        &mut self,
        launches: &[LaunchId],
        question: &Question,
        limit: Duration,
    ) -> Result<Observed, String> {
        let decode = |it: &DecodedKernel| self.modules[it.module].0.inspected(&it.symbol);
        let kernels = self.kernels.iter().map(decode).collect::<Result<Vec<_>, _>>();
        let kernels =
            kernels.map_err(|lack| format!("the emulator does not have {}", lack.what))?;
        let texts = match question {
            Question::History { unoptimised, .. } => &unoptimised[..],
            _ => &[],
        };
        let modules = Vec::from_iter(texts.iter().map(|it| PtxModule::load(it, &mut self.memory)));
        let unoptimised = Vec::from_iter(self.kernels.iter().map(|it| {
            UnoptimisedKernel::of(modules.get(it.module)?, &self.modules[it.module].0, &it.symbol)
        }));
        let launches = Vec::from_iter(launches.iter().map(|launch| {
            let step = &self.steps[launch.0];
            InspectedLaunch {
                step,
                whole: &self.kernels[step.kernel].kernel,
                inspected: &kernels[step.kernel],
                unoptimised: unoptimised[step.kernel].as_ref(),
            }
        }));
        let (buffer, byte, before) = match question {
            Question::Counts => return inspection::counts(&launches, &mut self.memory, limit),
            Question::Hazard => return inspection::hazard(&launches, &mut self.memory, limit),
            Question::History { buffer, byte, before, .. } => (buffer, byte, before),
        };
        // An image comes before the buffer that it is copied to.
        let images = self.images.iter().map(|image| image.texels);
        let mut all = images.chain(self.allocations.iter().copied());
        let found = all.find(|allocation| self.memory.name(*allocation) == buffer);
        let address = found.ok_or_else(|| format!("it has no buffer `{buffer}`"))?.address() + byte;
        inspection::history(
            &launches[..launches.len().min(*before)],
            &mut self.memory,
            address,
            limit,
        )
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    fn allocate(&mut self, size: usize, margin: usize) -> Attempt<MemoryId> {
        assert_eq!(margin, 0, "a device that checks its accesses gets no guard zones");
        Ok(self.add_memory(size))
    }

    fn address(&self, binding: &Binding) -> Attempt<u64> {
        Ok(match binding {
            Binding::Null => 0,
            Binding::Memory(memory) => self.allocations[memory.0].address(),
            Binding::Inside(memory, offset) => {
                self.allocations[memory.0].address() + *offset as u64
            }
            Binding::Image(image) => self.images[image.0].handle(),
            Binding::Value(_) | Binding::Local(_) => unreachable!("it has no address"),
        })
    }

    /// Each workspace has its own address space, so the other one gets a copy.
    fn share(&self, memory: MemoryId) -> Arc<dyn Any + Send + Sync> {
        Arc::new(self.memory.bytes(self.allocations[memory.0]).to_vec())
    }

    fn adopt(&mut self, shared: Arc<dyn Any + Send + Sync>) -> MemoryId {
        let bytes: &Vec<u8> = shared.downcast_ref().expect("one device has one back end");
        let memory = self.add_memory(bytes.len());
        self.bytes_mut(memory, 0, bytes.len()).copy_from_slice(bytes);
        memory
    }

    fn write(&mut self, to: MemoryId, offset: usize, bytes: &[u8]) -> Attempt<()> {
        self.bytes_mut(to, offset, bytes.len()).copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, from: MemoryId, offset: usize, bytes: &mut [u8]) -> Attempt<()> {
        bytes
            .copy_from_slice(&self.memory.bytes(self.allocations[from.0])[offset..][..bytes.len()]);
        Ok(())
    }

    fn enqueue_fill(&mut self, to: MemoryId, offset: usize, size: usize, byte: u8) -> Attempt<()> {
        self.bytes_mut(to, offset, size).fill(byte);
        Ok(())
    }

    fn enqueue_copy(
        &mut self,
        from: MemoryId,
        to: MemoryId,
        offset: usize,
        size: usize,
    ) -> Attempt<()> {
        self.copy(self.allocations[from.0], self.allocations[to.0], offset, size);
        Ok(())
    }

    fn pinned(&mut self, size: usize) -> Attempt<Pinned> {
        Ok(Box::new(vec![0; size]))
    }

    fn image(&mut self, view: &View, sampling: Sampling, bytes: &[u8]) -> Attempt<ImageId> {
        let texels = self.memory.allocate_image(image_format(view, self.api)?, &self.label);
        self.memory.bytes_mut(texels).copy_from_slice(bytes);
        Ok(self.add_image(EmulatedImage { texels, sampling, is_writable: false }))
    }

    fn surface(&mut self, view: &View, sampling: Sampling) -> Attempt<ImageId> {
        let texels = self.memory.allocate_image(image_format(view, self.api)?, &self.label);
        Ok(self.add_image(EmulatedImage { texels, sampling, is_writable: true }))
    }

    fn texture_of(&mut self, image: ImageId, sampling: Sampling) -> Attempt<ImageId> {
        Ok(self.add_image(EmulatedImage { sampling, is_writable: false, ..self.images[image.0] }))
    }

    fn enqueue_to_image(&mut self, from: MemoryId, to: ImageId) -> Attempt<()> {
        self.copy_whole(self.allocations[from.0], self.images[to.0].texels);
        Ok(())
    }

    fn enqueue_from_image(&mut self, from: ImageId, to: MemoryId) -> Attempt<()> {
        self.copy_whole(self.images[from.0].texels, self.allocations[to.0]);
        Ok(())
    }

    fn load(&mut self, _: &Build, code: &Code) -> Attempt<ModuleId> {
        let no_ptx = || Error::limit("the emulator runs only PTX, and this side's code has none");
        let ptx = code.ptx.as_deref().filter(|ptx| !ptx.is_empty()).ok_or_else(no_ptx)?;
        self.modules.push((PtxModule::load(ptx, &mut self.memory), code.clone()));
        Ok(ModuleId(self.modules.len() - 1))
    }

    fn write_symbol(&mut self, module: ModuleId, symbol: &str, bytes: &[u8]) -> Attempt<()> {
        let variable = self.modules[module.0].0.symbol(symbol).ok_or_else(|| {
            Error::limit(format!("the emulator cannot find the variable `{symbol}`"))
        })?;
        let variable = self.memory.bytes_mut(variable);
        let size = bytes.len().min(variable.len());
        variable[..size].copy_from_slice(&bytes[..size]);
        Ok(())
    }

    fn prepare(
        &mut self,
        module: ModuleId,
        step: &Step,
        bindings: &[Binding],
    ) -> Attempt<LaunchId> {
        let code = &self.modules[module.0].1;
        let symbol = code.kernel(&step.entry).map_or(&step.entry, |kernel| &kernel.symbol);
        let is_same = |known: &DecodedKernel| known.module == module.0 && known.symbol == *symbol;
        let kernel = self.kernels.iter().position(is_same).unwrap_or(self.kernels.len());
        if kernel == self.kernels.len() {
            self.kernels.push(self.decode(module.0, symbol, None)?);
        }
        let bindings = self.by_parameter(code, step, bindings);
        let arguments = bindings.into_iter().map(|binding| self.argument(binding));
        self.steps.push(EmulatedStep::new(kernel, step, arguments.collect::<Attempt<_>>()?));
        Ok(LaunchId(self.steps.len() - 1))
    }

    fn set_value(&mut self, launch: LaunchId, parameter: usize, bytes: &[u8]) -> Attempt<()> {
        self.steps[launch.0].launch.arguments[parameter] = LaunchArgument::Bytes(bytes.to_vec());
        Ok(())
    }

    fn enqueue(&mut self, launch: LaunchId) -> Attempt<()> {
        let emulation = self.emulation.as_ref().expect("`emulate` comes before a launch");
        let step = &self.steps[launch.0];
        let kernel = &self.kernels[step.kernel].kernel;
        for warning in step.run(kernel, &mut self.memory, emulation, &mut self.pace)? {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        Ok(())
    }

    fn enqueue_timed(&mut self, _: LaunchId, _: usize) -> Attempt<()> {
        cannot_time()
    }

    fn elapsed_us(&mut self) -> Attempt<f64> {
        cannot_time()
    }

    fn finish(&mut self) -> Attempt<()> {
        Ok(())
    }
}
