//! The calls that both timing and snapshots need: launches, transfers, and making buffers.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::table::{Function, info, info_text};
use super::timing::{self, Work};
use super::{launches, memory};
use crate::calls::{Call, Hook};
use crate::settings::SETTINGS;
use crate::system::{items, lock, now, read};
use crate::{log, snapshot};

const KERNEL_NAME: usize = 0x1190;
const MEM_FLAGS: usize = 0x1101;
const ALLOC_HOST_PTR: u64 = 1 << 4;
const FROM_HOST_PTR: u64 = 1 << 3 | 1 << 5;
const MAP_FOR_WRITING: usize = 0b110;
const MAP_WITHOUT_READING: usize = 0b100;

#[derive(Clone, Copy)]
struct Mapping {
    size: usize,
    offset: usize,
    is_written: bool,
    is_pinned: bool,
}

/// By the host's address.
static MAPPINGS: Mutex<BTreeMap<usize, Mapping>> = Mutex::new(BTreeMap::new());

struct Transfer {
    direction: &'static str,
    bytes: usize,
    /// The address in the host's memory.
    host: usize,
    /// The memory that it writes, and the offset there.
    target: Option<(usize, usize)>,
    /// The index of the argument that takes its event.
    event: usize,
}

pub fn hook(name: &str) -> Option<Hook> {
    let starts = |all: &[&str]| all.iter().any(|start| name.starts_with(start));
    let looks_inside = SETTINGS.times_device || SETTINGS.takes_snapshots;
    match name {
        _ if starts(&["clCreateBuffer", "clCreateImage", "clCreateSubBuffer"]) => {
            Some(create_memory)
        }
        _ if !looks_inside => None,
        "clEnqueueNDRangeKernel" | "clEnqueueTask" => Some(launch),
        "clSVMAlloc" | "clSVMFree" => Some(memory::track_shared),
        "clEnqueueMapBuffer" | "clEnqueueMapImage" => Some(map),
        _ if starts(&["clEnqueue"]) => Some(transfer),
        _ => None,
    }
}

unsafe fn launch(call: &mut Call) {
    let kernel = info_text(call.args[1], Function::GetKernelInfo, &[KERNEL_NAME]);
    let (event, sizes) = match call.name {
        "clEnqueueTask" => (4, &[][..]),
        _ => (8, items::<usize>(call.args[4], (call.args[2] as u32).min(3) as usize)),
    };
    let begin = || log::own_work(|| launches::before(call, &kernel, event));
    let begun = SETTINGS.takes_snapshots.then(begin).flatten();
    timing::run(
        call,
        event,
        Work::Kernel((kernel, sizes.iter().map(|size| (size | 1).ilog2()).sum())),
    );
    if let Some(begun) = begun.filter(|_| call.succeeds()) {
        log::own_work(|| begun.finish());
    }
}

/// One that starts with the host's data is an upload.
unsafe fn create_memory(call: &mut Call) {
    let (start, made) = (now(), call.run());
    if made == 0 {
        return;
    }
    let has_data = call.name != "clCreateSubBuffer"
        && info::<u64>(made, Function::GetMemObjectInfo, MEM_FLAGS) & FROM_HOST_PTR != 0;
    if has_data {
        call.phase = call.phase.and(Some("transfers"));
    }
    if has_data && SETTINGS.times_device {
        log::transfer("upload", memory::size(made) as u64, false, start, start);
    }
    if SETTINGS.takes_snapshots {
        memory::add_object(made);
        let (direction, size) = (if has_data { "upload" } else { "new" }, memory::size(made));
        if call.name != "clCreateSubBuffer" {
            snapshot::log_write(direction, made, Some(0), size);
        }
    }
}

unsafe fn volume(region: usize) -> usize {
    if region == 0 { 0 } else { read::<[usize; 3]>(region).iter().product() }
}

unsafe fn map(call: &mut Call) {
    let [_, object, _, flags, offset, size, ..] = call.args;
    if object == 0 {
        return;
    }
    let (offset, size, event) = match call.name {
        "clEnqueueMapImage" => (0, volume(size) * memory::texel_size(object), 10),
        _ => (offset, size, 8),
    };
    let is_pinned =
        info::<u64>(object, Function::GetMemObjectInfo, MEM_FLAGS) & ALLOC_HOST_PTR != 0;
    if flags & MAP_WITHOUT_READING == 0 {
        timing::run(call, event, Work::Transfer("download", size, is_pinned));
    }
    let is_written = flags & MAP_FOR_WRITING != 0;
    if call.run() != 0 {
        lock(&MAPPINGS).insert(call.run(), Mapping { size, offset, is_written, is_pinned });
    }
}

unsafe fn transfer(call: &mut Call) {
    let Some(Transfer { direction, bytes, host, target, event }) = Transfer::of(call) else {
        return;
    };
    let mapping = lock(&MAPPINGS).range(..=host).next_back().map(|(start, it)| (*start, *it));
    let is_pinned = mapping.is_some_and(|(start, it)| it.is_pinned && host < start + it.size);
    timing::run(call, event, Work::Transfer(direction, bytes, is_pinned));
    if call.name == "clEnqueueUnmapMemObject" {
        lock(&MAPPINGS).remove(&host);
    }
    if let Some((object, offset)) = target.filter(|_| SETTINGS.takes_snapshots && call.succeeds())
        && let Some((whole, start)) = memory::find(object)
    {
        let has_gaps = call.name.ends_with("Rect") || whole.extent.is_some();
        snapshot::log_write(direction, whole.id, (!has_gaps).then_some(start + offset), bytes);
    }
}

impl Transfer {
    unsafe fn of(call: &Call) -> Option<Self> {
        let a = call.args;
        let texels = |image: usize, region: usize| volume(region) * memory::texel_size(image);
        let (direction, bytes, host, target, event) = match call.name.strip_prefix("clEnqueue")? {
            "ReadBuffer" => ("download", a[4], a[5], None, 8),
            "ReadBufferRect" => ("download", volume(a[5]), a[10], None, 13),
            "ReadImage" => ("download", texels(a[1], a[4]), a[7], None, 10),
            "WriteBuffer" => ("upload", a[4], a[5], Some((a[1], a[3])), 8),
            "WriteBufferRect" => ("upload", volume(a[5]), a[10], Some((a[1], 0)), 13),
            "WriteImage" => ("upload", texels(a[1], a[4]), a[7], Some((a[1], 0)), 10),
            "CopyBuffer" => ("copy", a[5], 0, Some((a[2], a[4])), 8),
            "CopyBufferRect" => ("copy", volume(a[5]), 0, Some((a[2], 0)), 12),
            "CopyImage" | "CopyBufferToImage" => {
                ("copy", texels(a[2], a[5]), 0, Some((a[2], 0)), 8)
            }
            "CopyImageToBuffer" => ("copy", texels(a[1], a[4]), 0, Some((a[2], a[5])), 8),
            "FillBuffer" => ("fill", a[5], 0, Some((a[1], a[4])), 8),
            "FillImage" => ("fill", texels(a[1], a[4]), 0, Some((a[1], 0)), 7),
            "SVMMemFill" => ("fill", a[4], 0, Some((a[1], 0)), 7),
            "SVMMemcpy" => match [a[2], a[3]].map(memory::is_shared) {
                [true, true] => ("copy", a[4], 0, Some((a[2], 0)), 7),
                [true, false] => ("upload", a[4], a[3], Some((a[2], 0)), 7),
                [false, _] => ("download", a[4], a[2], None, 7),
            },
            "SVMUnmap" => ("upload", memory::find(a[1])?.0.size, 0, Some((a[1], 0)), 4),
            "UnmapMemObject" => {
                let mut mappings = lock(&MAPPINGS);
                let Mapping { size, offset, is_written, .. } = *mappings.get(&a[2])?;
                if !is_written {
                    return mappings.remove(&a[2]).and(None);
                }
                ("upload", size, a[2], Some((a[1], offset)), 5)
            }
            _ => return None,
        };
        Some(Self { direction, bytes, host, target, event })
    }
}
