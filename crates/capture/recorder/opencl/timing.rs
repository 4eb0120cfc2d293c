//! When each command ran on the device, from its event.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, Once};

use super::sampling::{Kind, Sampler};
use super::table::{self, Function, info};
use crate::calls::{Call, Hook, unrecorded};
use crate::log;
use crate::settings::SETTINGS;
use crate::system::{self, address, lock, now, out, read};

const QUEUE_PROPERTIES: u64 = 0x1093;
const PROFILING: u64 = 1 << 1;
const EXECUTION_STATUS: usize = 0x11d3;
const QUEUED: usize = 0x1280;
const START: usize = 0x1282;
const END: usize = 0x1283;
/// The events are read after each this many commands, and after each wait.
const BATCH: usize = 64;

pub enum Work {
    Kernel(Kind),
    /// The direction, the bytes, and whether the host's memory is pinned.
    Transfer(&'static str, usize, bool),
}

struct Pending {
    /// 0 for a launch that is not timed.
    event: usize,
    enqueued: u64,
    work: Work,
}

struct Commands {
    pending: VecDeque<Pending>,
    sampler: Sampler,
    latest_end: u64,
}

/// By queue.
static ASKED_PROPERTIES: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());
static COMMANDS: Mutex<Commands> =
    Mutex::new(Commands { pending: VecDeque::new(), sampler: Sampler::new(), latest_end: 0 });

pub fn hook(name: &str) -> Option<Hook> {
    Some(match name {
        "clCreateCommandQueue" => create_plain_queue,
        "clGetCommandQueueInfo" => hide_profiling,
        "clCreateCommandQueueWithProperties" => create_queue,
        "clFinish" | "clWaitForEvents" | "clReleaseCommandQueue" => wait,
        _ => return None,
    })
}

unsafe fn create_plain_queue(call: &mut Call) {
    let asked = call.args[2] as u64;
    call.args[2] |= PROFILING as usize;
    note_queue(call.run(), asked);
}

fn note_queue(queue: usize, asked: u64) {
    lock(&ASKED_PROPERTIES).insert(queue, asked);
}

/// A program may take another path if its queue has profiling.
unsafe fn hide_profiling(call: &mut Call) {
    let [queue, what, _, value, ..] = call.args;
    let is_added = lock(&ASKED_PROPERTIES).get(&queue).is_some_and(|asked| asked & PROFILING == 0);
    if is_added && what as u32 == QUEUE_PROPERTIES as u32 && value != 0 && call.succeeds() {
        (value as *mut u64).write_unaligned(read::<u64>(value) & !PROFILING);
    }
}

unsafe fn create_queue(call: &mut Call) {
    let (mut at, mut properties) = (call.args[2], vec![QUEUE_PROPERTIES, 0]);
    while at != 0 && read::<u64>(at) != 0 {
        match read::<[u64; 2]>(at) {
            [QUEUE_PROPERTIES, flags] => properties[1] |= flags,
            other => properties.extend(other),
        }
        at += size_of::<[u64; 2]>();
    }
    let asked = properties[1];
    properties[1] |= PROFILING;
    properties.push(0);
    call.args[2] = address(&properties[..]);
    note_queue(call.run(), asked);
}

unsafe fn wait(call: &mut Call) {
    call.run();
    log_ended(false);
}

/// Runs a command, and keeps its event. `event` is the index of the argument that takes it.
pub unsafe fn run(call: &mut Call, event: usize, work: Work) {
    static AT_EXIT: Once = Once::new();
    if !SETTINGS.times_device {
        call.run();
        return;
    }
    let is_timed = match &work {
        Work::Kernel(kind) => lock(&COMMANDS).sampler.wants(kind),
        Work::Transfer(..) => true,
    };
    let (programs, mut own, enqueued) = (call.args[event], 0_usize, now());
    if is_timed {
        call.args[event] = out(&mut own);
    }
    call.run();
    if own == 0 && (is_timed || !call.succeeds()) {
        return;
    }
    if own != 0 && programs != 0 {
        table::call(own, Function::RetainEvent, &[]);
        *(programs as *mut usize) = own;
    }
    let is_download = matches!(work, Work::Transfer("download", ..));
    let mut commands = lock(&COMMANDS);
    commands.pending.push_back(Pending { event: own, enqueued, work });
    let is_due = is_download || commands.pending.len().is_multiple_of(BATCH);
    drop(commands);
    if is_due {
        log_ended(false);
    }
    AT_EXIT.call_once(|| system::at_exit(at_exit));
}

fn at_exit() {
    unrecorded(|| unsafe { log_ended(true) });
}

/// Unless it is the last time, it stops at the first command that has not ended.
unsafe fn log_ended(is_last: bool) {
    let status = |it: &Pending| info::<i32>(it.event, Function::GetEventInfo, EXECUTION_STATUS);
    let Commands { pending, sampler, latest_end } = &mut *lock(&COMMANDS);
    while pending.front().is_some_and(|it| is_last || it.event == 0 || status(it) <= 0)
        && let Some(Pending { event, enqueued, work }) = pending.pop_front()
    {
        let measured = (event != 0).then(|| take_times(event));
        if measured == Some(None) {
            log::problem("a command failed, or had not ended when the program did");
            continue;
        }
        let (delay, length) = measured.flatten().unzip();
        let start = delay.map_or(enqueued.max(*latest_end), |delay| enqueued + delay);
        match work {
            Work::Kernel(kind) => {
                *latest_end = start + sampler.length(&kind, length);
                log::kernel("opencl", &kind.0, start, *latest_end);
            }
            Work::Transfer(direction, bytes, is_pinned) => {
                *latest_end = start + length.unwrap_or(0);
                log::transfer(direction, bytes as u64, is_pinned, start, *latest_end);
            }
        }
    }
}

/// How long a command was in its queue, and how long it ran: the device has a clock of its own.
unsafe fn take_times(event: usize) -> Option<(u64, u64)> {
    let [queued, start, end] =
        [QUEUED, START, END].map(|it| info::<u64>(event, Function::GetEventProfilingInfo, it));
    table::call(event, Function::ReleaseEvent, &[]);
    (end != 0).then(|| (start.saturating_sub(queued), end.saturating_sub(start)))
}
