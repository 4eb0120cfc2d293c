//! Snapshots of CUDA's launches.

use std::ffi::CStr;
use std::sync::MutexGuard;

use super::memory::{self, Copier};
use super::{DRIVER, driver, modules, streams};
use crate::json::object;
use crate::snapshot::{self, Shape, Snapshot};
use crate::system::{c_text, items, out, read};

const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
const BUFFER_POINTER: usize = 1;
const PARAMETER_INFO: &CStr = c"cuFuncGetParamInfo";

/// The parameters of `cuLaunchKernel`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct PlainLaunch {
    function: usize,
    sizes: Sizes,
    stream: usize,
    parameters: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct LaunchConfig {
    sizes: Sizes,
    stream: usize,
    attributes: usize,
    attribute_count: u32,
}

#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

#[derive(Default)]
pub struct Launch {
    /// A `CUfunction`, or from the runtime a `CUkernel`.
    pub function: usize,
    pub sizes: Sizes,
    pub stream: usize,
    pub parameters: usize,
    /// The other way to pass parameters: a list of keys and values, with one buffer for all.
    pub extra: usize,
    pub cluster: Option<[u32; 3]>,
    pub is_cooperative: bool,
}

impl Launch {
    pub unsafe fn of_call(name: &str, at: usize) -> Option<Self> {
        let plain = || {
            let PlainLaunch { function, sizes, stream, parameters } = read(at);
            Self { function, sizes, stream, parameters, ..Self::default() }
        };
        Some(match name {
            "cuLaunchKernel" => Self { extra: read(at + size_of::<PlainLaunch>()), ..plain() },
            "cuLaunchCooperativeKernel" => Self { is_cooperative: true, ..plain() },
            "cuLaunchKernelEx" => {
                let [config, function, parameters, extra] = read(at);
                let LaunchConfig { sizes, stream, attributes, attribute_count } = read(config);
                let attributes = items::<Attribute>(attributes, attribute_count as usize);
                let value = |id| attributes.iter().find(|it| it.id == id).map(|it| it.value);
                let cluster = value(CLUSTER_DIMENSION).map(|[x, y, z, ..]| [x, y, z]);
                let is_cooperative = value(COOPERATIVE).is_some_and(|it| it[0] != 0);
                Self { function, sizes, stream, parameters, extra, cluster, is_cooperative }
            }
            _ => return None,
        })
    }

    /// Its `CUfunction` and its name.
    pub unsafe fn resolve(&self) -> Result<(usize, String), String> {
        let (mut function, mut name) = (0_usize, 0_usize);
        if driver(c"cuKernelGetFunction", &[out(&mut function), self.function]).is_err() {
            function = self.function;
        }
        driver(c"cuFuncGetName", &[out(&mut name), function]).map(|()| (function, c_text(name)))
    }

    unsafe fn values(&self, function: usize) -> Result<Vec<&[u8]>, String> {
        if DRIVER.and_then(|it| it.function(PARAMETER_INFO)).is_none() {
            return Err("the sizes of its parameters need a driver for CUDA 12.4 or later".into());
        }
        let entries = (self.extra..).step_by(size_of::<[usize; 2]>());
        let entries = entries.take_while(|at| self.extra != 0 && read::<usize>(*at) != 0);
        let buffer = entries.map(|at| read::<[usize; 2]>(at)).find(|it| it[0] == BUFFER_POINTER);
        let value = |index: usize| {
            let (mut offset, mut size) = (0_usize, 0_usize);
            driver(PARAMETER_INFO, &[function, index, out(&mut offset), out(&mut size)]).ok()?;
            let listed = || {
                (self.parameters != 0).then(|| read(self.parameters + index * size_of::<usize>()))
            };
            Some(items(buffer.map(|it| it[1] + offset).or_else(listed)?, size))
        };
        Ok((0..).map_while(value).collect())
    }

    /// Gives a snapshot everything but the contents of its memories.
    pub unsafe fn describe(
        &self,
        function: usize,
        name: &str,
        snapshot: &mut Snapshot,
    ) -> Result<(), String> {
        let (values, mut module) = (self.values(function)?, 0_usize);
        driver(c"cuFuncGetModule", &[out(&mut module), function])?;
        let cubin = modules::cubin(module, name).ok_or("CUPTI did not give its machine code")?;
        snapshot.code = object! { binary: cubin.blob };
        snapshot.may_use_heap = cubin.has_function("malloc");
        cubin.variables(module).into_iter().for_each(|it| _ = snapshot.add_memory(it));
        for bytes in values {
            let found =
                |(at, word)| memory::find_for_parameter(word).map(|(to, offset)| (at, to, offset));
            snapshot
                .add_value(bytes, snapshot::words(bytes).filter(|it| it.1 != 0).filter_map(found));
        }
        let (Sizes { grid, block, shared_bytes }, wide) = (self.sizes, |it: u32| it as usize);
        snapshot.shape = Shape {
            global: grid.into_iter().zip(block).map(|(a, b)| wide(a) * wide(b)).collect(),
            local: block.map(wide).into(),
            offset: Vec::new(),
            cluster: self.cluster.into_iter().flatten().map(wide).collect(),
            shared_bytes: wide(shared_bytes),
            is_cooperative: self.is_cooperative,
        };
        Ok(())
    }
}

/// A snapshot that waits for its launch.
pub struct Begun {
    snapshot: Snapshot,
    copier: Copier,
    stream: usize,
    _turn: MutexGuard<'static, ()>,
}

pub unsafe fn before(launch: &Launch) -> Option<Begun> {
    if streams::is_captured(launch.stream) {
        return None;
    }
    let (function, name) = launch.resolve().map_err(|why| crate::log::problem(&why)).ok()?;
    let (mut snapshot, _turn) = (Snapshot::begin("cuda", &name)?, snapshot::take_turn());
    let copier = Copier::new().and_then(|copier| {
        streams::wait_for_all(launch.stream)?;
        launch.describe(function, &name, &mut snapshot)?;
        snapshot.read_before(&copier, |_, _| {}).map(|()| copier)
    });
    let copier = copier.map_err(|why| snapshot.miss(&why)).ok()?;
    Some(Begun { snapshot, copier, stream: launch.stream, _turn })
}

impl Begun {
    pub unsafe fn finish(self) -> Option<()> {
        let finished =
            streams::wait_for(self.stream).and_then(|()| self.snapshot.finish(&self.copier));
        finished.map_err(|why| self.snapshot.miss(&why)).ok()
    }
}
