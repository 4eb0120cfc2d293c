//! Standing between the program and a driver's function. Both APIs are timed by this one path, so it
//! adds the same to each.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock};

use crate::log;
use crate::settings::SETTINGS;
use crate::system::{AnyFunction, MOST_WORDS, invoke, lock, now};

/// By the start of a function's name. The first that fits counts.
const PHASES: &[(&str, &str)] = &[
    ("launching", "cuLaunch cuGraphLaunch clEnqueueNDRangeKernel clEnqueueTask clFlush"),
    (
        "waiting",
        "cuCtxSynchronize cuStreamSynchronize cuEventSynchronize cuStreamQuery cuEventQuery clFinish clWaitForEvents",
    ),
    (
        "transfers",
        "cuMemcpy cuMemset cuMemPrefetch clEnqueueRead clEnqueueWrite clEnqueueCopy clEnqueueFill clEnqueueMap clEnqueueUnmap clEnqueueMigrate clEnqueueSVM",
    ),
    (
        "allocating",
        "cuMemAlloc cuMemFree cuMemHostAlloc cuMemHostRegister cuMemHostUnregister cuMemCreate cuMemMap cuMemUnmap cuMemRelease cuMemSetAccess cuArrayCreate cuArray3DCreate cuArrayDestroy cuTexObjectCreate cuSurfObjectCreate clCreateBuffer clCreateSubBuffer clCreateImage clReleaseMemObject clSVM",
    ),
    (
        "compiling",
        "cuModuleLoad cuModuleGetFunction cuLibraryLoad cuLibraryGet cuKernelGetFunction cuLink cuGraphInstantiate nvrtcCompileProgram clCreateProgram clBuildProgram clCompileProgram clLinkProgram clGetProgramInfo clCreateKernel",
    ),
    (
        "start-up",
        "cuInit cuDevicePrimaryCtxRe cuCtxCreate cuCtxDestroy cuStreamCreate cuStreamDestroy clGetDeviceIDs clCreateContext clReleaseContext clCreateCommandQueue clReleaseCommandQueue",
    ),
];

/// One call of a driver's function.
pub struct Call {
    pub args: [usize; MOST_WORDS],
    pub phase: Option<&'static str>,
    pub name: &'static str,
    real: usize,
    result: Option<usize>,
}

/// It may change the arguments, and run the call itself to see its result.
pub type Hook = unsafe fn(&mut Call);

struct Wrapped {
    real: usize,
    name: String,
    phase: Option<&'static str>,
    hook: Option<Hook>,
}

impl Call {
    /// The function runs once, however often this is called.
    pub unsafe fn run(&mut self) -> usize {
        *self.result.get_or_insert_with(|| invoke(self.real, &self.args))
    }

    /// For a function that returns a status.
    pub unsafe fn succeeds(&mut self) -> bool {
        self.run() as u32 == 0
    }
}

const ROW: usize = 24;
static WRAPPED: [OnceLock<Wrapped>; ROW * ROW] = [const { OnceLock::new() }; ROW * ROW];

thread_local! {
    /// Calls that a driver or this library makes inside a recorded call are not recorded.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with this thread's calls unrecorded.
pub fn unrecorded<T>(work: impl FnOnce() -> T) -> T {
    let was_inside = IS_INSIDE.replace(true);
    let done = work();
    IS_INSIDE.set(was_inside);
    done
}

#[inline(never)]
unsafe fn enter(slot: usize, args: [usize; MOST_WORDS]) -> usize {
    let Some(Wrapped { real, name, phase, hook }) = WRAPPED[slot].get() else { return usize::MAX };
    if IS_INSIDE.get() {
        return invoke(*real, &args);
    }
    let (mut call, start) = (Call { args, phase: *phase, name, real: *real, result: None }, now());
    let result = unrecorded(|| {
        let _ = hook.map(|hook| catch_unwind(AssertUnwindSafe(|| hook(&mut call))));
        call.run()
    });
    if let Some(phase) = call.phase.filter(|_| SETTINGS.times_calls) {
        log::span(phase, start);
    }
    result
}

type W = usize;

#[rustfmt::skip]
unsafe extern "C" fn thunk<const HIGH: usize, const LOW: usize>(
    a: W, b: W, c: W, d: W, e: W, f: W, g: W, h: W, i: W, j: W, k: W, l: W, m: W, n: W,
) -> W {
    enter(HIGH * ROW + LOW, [a, b, c, d, e, f, g, h, i, j, k, l, m, n])
}

macro_rules! thunks {
    ($($number:literal)*) => {{
        const fn row<const HIGH: usize>() -> [AnyFunction; ROW] {
            [$(thunk::<HIGH, $number>),*]
        }
        [$(row::<$number>()),*]
    }};
}

/// A function pointer carries no data, so each wrapped function needs code of its own.
static THUNKS: [[AnyFunction; ROW]; ROW] =
    thunks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

/// The function to give the program in place of `real`. It is `real` if there is nothing to record.
pub fn wrap(name: &str, real: usize, hook: Option<Hook>) -> usize {
    static ADDING: Mutex<()> = Mutex::new(());
    let fits = |starts: &str| starts.split(' ').any(|start| name.starts_with(start));
    let phase = PHASES.iter().find(|it| SETTINGS.times_calls && fits(it.1)).map(|it| it.0);
    if real == 0 || phase.is_none() && hook.is_none() {
        return real;
    }
    let _adding = lock(&ADDING);
    for (slot, thunk) in WRAPPED.iter().zip(THUNKS.as_flattened()) {
        let wrapped = slot.get_or_init(|| Wrapped { real, name: name.to_owned(), phase, hook });
        if wrapped.real == real && wrapped.name == name || *thunk as usize == real {
            return *thunk as usize;
        }
    }
    log::problem("the program uses too many driver functions, and some were not recorded");
    real
}
