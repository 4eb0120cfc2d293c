//! Snapshots of OpenCL's launches.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use super::memory::{self, Queue};
use super::table::{Function, call as ask, checked, info, info_bytes, info_text};
use crate::calls::{Call, Hook};
use crate::json::{self, object};
use crate::quota;
use crate::snapshot::{self, Device, Shape, Snapshot};
use crate::system::{address, invoke, items, lock, out};

const QUEUE_DEVICE: usize = 0x1091;
const MEM_REFERENCES: usize = 0x1105;
const SAMPLER_SETTINGS: [usize; 3] = [0x1152, 0x1153, 0x1154];
const ADDRESS_MODES: [(u32, &str); 3] = [(0x1132, "Border"), (0x1133, "Wrap"), (0x1134, "Mirror")];
const LINEAR: u32 = 0x1141;
const PROGRAM_DEVICES: usize = 0x1163;
const PROGRAM_SOURCE: usize = 0x1164;
const PROGRAM_BINARY_SIZES: usize = 0x1165;
const PROGRAM_BINARIES: usize = 0x1166;
const BUILD_OPTIONS: usize = 0x1182;
const KERNEL_ARGUMENTS: usize = 0x1191;
const KERNEL_PROGRAM: usize = 0x1194;

#[derive(Clone)]
enum Argument {
    Bytes(Vec<u8>),
    /// Local memory, or a null pointer.
    Size(usize),
}

/// By kernel and index.
static ARGUMENTS: Mutex<BTreeMap<(usize, u32), Argument>> = Mutex::new(BTreeMap::new());
static SAMPLERS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
static OPEN_USER_EVENTS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
/// The source and the options of each linked program's parts.
static LINKED: Mutex<BTreeMap<usize, (Vec<u8>, String)>> = Mutex::new(BTreeMap::new());

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub fn hook(name: &str) -> Option<Hook> {
    Some(match name {
        "clSetKernelArg" | "clSetKernelArgSVMPointer" => set_argument,
        "clCloneKernel" => clone_kernel,
        "clCreateSampler" | "clCreateSamplerWithProperties" => {
            |call| _ = lock(&SAMPLERS).insert(unsafe { call.run() })
        }
        "clCreateUserEvent" => |call| _ = lock(&OPEN_USER_EVENTS).insert(unsafe { call.run() }),
        "clSetUserEventStatus" => |call| _ = lock(&OPEN_USER_EVENTS).remove(&call.args[0]),
        "clSetEventCallback" => set_callback,
        "clReleaseMemObject" => release_memory,
        "clLinkProgram" => link,
        _ => return None,
    })
}

unsafe fn set_argument(call: &mut Call) {
    let [kernel, index, size, value, ..] = call.args;
    let argument = match value {
        _ if !call.succeeds() => return,
        _ if call.name == "clSetKernelArgSVMPointer" => Argument::Bytes(size.to_ne_bytes().into()),
        0 => Argument::Size(size),
        _ => Argument::Bytes(items(value, size).into()),
    };
    lock(&ARGUMENTS).insert((kernel, index as u32), argument);
}

/// A callback may launch a kernel, but it may not wait.
unsafe fn set_callback(call: &mut Call) {
    unsafe extern "C" fn run(event: usize, status: usize, own: *mut [usize; 2]) {
        let ([callback, data], was_inside) = (*Box::from_raw(own), IS_IN_CALLBACK.replace(true));
        invoke(callback, &[event, status, data]);
        IS_IN_CALLBACK.set(was_inside);
    }
    if let [_, _, callback @ (1..), data, ..] = call.args {
        call.args[2] = run as *const () as usize;
        call.args[3] = Box::into_raw(Box::new([callback, data])) as usize;
    }
}

unsafe fn clone_kernel(call: &mut Call) {
    let (old, new, mut all) = (call.args[0], call.run(), lock(&ARGUMENTS));
    let own =
        all.range((old, 0)..=(old, u32::MAX)).map(|((_, index), it)| ((new, *index), it.clone()));
    let own = Vec::from_iter(own);
    all.extend(own);
}

unsafe fn release_memory(call: &mut Call) {
    if info::<u32>(call.args[0], Function::GetMemObjectInfo, MEM_REFERENCES) == 1 {
        memory::forget_object(call.args[0]);
    }
}

unsafe fn link(call: &mut Call) {
    let parts = items::<usize>(call.args[5], call.args[4] as u32 as usize);
    let Some(&first) = parts.first().filter(|_| call.run() != 0) else { return };
    let source = Vec::from_iter(parts.iter().map(|it| source_of(*it))).join(&b'\n');
    let options =
        info_text(first, Function::GetProgramBuildInfo, &[devices_of(first)[0], BUILD_OPTIONS]);
    lock(&LINKED).insert(call.run(), (source, options));
}

unsafe fn source_of(program: usize) -> Vec<u8> {
    info_bytes(program, Function::GetProgramInfo, &[PROGRAM_SOURCE])
        .into_iter()
        .take_while(|it| *it != 0)
        .collect()
}

unsafe fn words_of(program: usize, what: usize) -> Vec<usize> {
    snapshot::words(&info_bytes(program, Function::GetProgramInfo, &[what]))
        .map(|it| it.1)
        .collect()
}

unsafe fn devices_of(program: usize) -> Vec<usize> {
    words_of(program, PROGRAM_DEVICES)
}

unsafe fn binary_of(program: usize, device: usize) -> Option<Vec<u8>> {
    let mut all = Vec::from_iter(
        words_of(program, PROGRAM_BINARY_SIZES).into_iter().map(|size| vec![0_u8; size]),
    );
    let mut places = Vec::from_iter(all.iter_mut().map(|it| out(&mut it[..])));
    ask(
        program,
        Function::GetProgramInfo,
        &[PROGRAM_BINARIES, size_of_val(&places[..]), out(&mut places[..])],
    );
    all.into_iter().nth(devices_of(program).iter().position(|it| *it == device)?)
}

/// The binary is asked for only if the program has no source of its own, since that can take long.
unsafe fn code(program: usize, device: usize) -> String {
    let mut source = source_of(program);
    let mut options = info_text(program, Function::GetProgramBuildInfo, &[device, BUILD_OPTIONS]);
    let binary =
        source.is_empty().then(|| quota::store_code(&binary_of(program, device)?)).flatten();
    if let Some(parts) = lock(&LINKED).get(&program).filter(|_| source.is_empty()) {
        (source, options) = parts.clone();
    }
    let source = Some(source).filter(|it| !it.is_empty()).and_then(|it| quota::store_code(&it));
    object! { source: json::or_null(source), binary: json::or_null(binary), options: json::text(&options) }
}

unsafe fn sampler(handle: usize) -> String {
    let [is_normalized, mode, filter] =
        SAMPLER_SETTINGS.map(|it| info::<u32>(handle, Function::GetSamplerInfo, it));
    let mode = ADDRESS_MODES.iter().find(|it| it.0 == mode).map_or("Clamp", |it| it.1);
    object! { sampler: snapshot::sampling(mode, filter == LINEAR, is_normalized != 0) }
}

/// A snapshot that waits for its launch.
pub struct Begun {
    snapshot: Snapshot,
    queue: Queue,
    _turn: MutexGuard<'static, ()>,
}

/// `event` is the index of the call's argument for its event. The two before it are the wait list.
pub unsafe fn before(call: &Call, kernel: &str, event: usize) -> Option<Begun> {
    let snapshot = Snapshot::begin("opencl", kernel)?;
    if IS_IN_CALLBACK.get() {
        snapshot.miss("it is launched from an event's callback");
        return None;
    }
    let mut begun = Begun { snapshot, queue: Queue(call.args[0]), _turn: snapshot::take_turn() };
    let waits_for = items(call.args[event - 1], call.args[event - 2] as u32 as usize);
    let read = begun.read_launch(call, waits_for);
    read.map_err(|why| begun.snapshot.miss(&why)).ok().map(|()| begun)
}

impl Begun {
    unsafe fn read_launch(&mut self, call: &Call, waits_for: &[usize]) -> Result<(), String> {
        let ([queue, kernel, dimensions, offset, global, local, ..], snapshot) =
            (call.args, &mut self.snapshot);
        if !lock(&OPEN_USER_EVENTS).is_empty() {
            return Err("it may wait for a user event that is not yet set".into());
        }
        for event in waits_for.iter().filter(|it| **it != 0) {
            invoke(Function::WaitForEvents.of(*event), &[1, address(event)]);
        }
        checked(queue, Function::Finish, &[])?;
        let sizes = |at| items::<usize>(at, (dimensions as u32).min(3) as usize).to_vec();
        snapshot.shape = match call.name {
            "clEnqueueTask" => Shape { global: vec![1], local: vec![1], ..Shape::default() },
            _ => Shape {
                global: sizes(global),
                local: Some(sizes(local)).filter(|it| !it.contains(&0)).unwrap_or_default(),
                offset: sizes(offset),
                ..Shape::default()
            },
        };
        let device = info(queue, Function::GetCommandQueueInfo, QUEUE_DEVICE);
        snapshot.code = code(info(kernel, Function::GetKernelInfo, KERNEL_PROGRAM), device);
        for index in 0..info::<u32>(kernel, Function::GetKernelInfo, KERNEL_ARGUMENTS) {
            let argument = lock(&ARGUMENTS).get(&(kernel, index)).cloned();
            let bytes =
                match argument.ok_or(format!("an extension has set its argument {index}"))? {
                    Argument::Bytes(bytes) => bytes,
                    Argument::Size(size) => {
                        snapshot.add_parameter(object! { size: size });
                        continue;
                    }
                };
            let word = <[u8; 8]>::try_from(&bytes[..]).map_or(0, usize::from_ne_bytes);
            match memory::find(word) {
                Some((memory, offset)) => snapshot.add_value(&bytes, [(0, memory, offset)]),
                None if word != 0 && lock(&SAMPLERS).contains(&word) => {
                    snapshot.add_parameter(sampler(word))
                }
                None => snapshot.add_value(&bytes, self.queue.pointers(snapshot::words(&bytes))),
            }
        }
        snapshot.read_before(&self.queue, |_, _| {})
    }

    pub unsafe fn finish(self) -> Option<()> {
        let finished = checked(self.queue.0, Function::Finish, &[])
            .and_then(|()| self.snapshot.finish(&self.queue));
        finished.map_err(|why| self.snapshot.miss(&why)).ok()
    }
}
