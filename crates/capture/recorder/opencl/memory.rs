//! Buffers, images and shared virtual memory: finding them, and reading them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use super::table::{Function, call, checked, info};
use crate::calls::Call;
use crate::snapshot::{self, Device, Memory, PLAIN};
use crate::system::{address, lock, out};

const QUEUE_CONTEXT: usize = 0x1090;
const MEM_TYPE: usize = 0x1100;
const MEM_SIZE: usize = 0x1102;
const MEM_PARENT: usize = 0x1107;
const MEM_OFFSET: usize = 0x1108;
const IMAGE_FORMAT: usize = 0x1110;
const IMAGE_TEXEL_SIZE: usize = 0x1111;
const IMAGE_EXTENT: [usize; 3] = [0x1114, 0x1115, 0x1116];
const BUFFER: u32 = 0x10f0;
/// With their dimensions.
const IMAGE_TYPES: [(u32, usize); 3] = [(0x10f4, 1), (0x10f1, 2), (0x10f2, 3)];
/// `CL_R`, `CL_RG` and `CL_RGBA`, with their lanes.
const ORDERS: [(u32, usize); 3] = [(0x10b0, 1), (0x10b2, 2), (0x10b5, 4)];
/// From `CL_SNORM_INT8` on. The first four are normalized.
const CHANNELS: [&str; 15] =
    ["i8", "i16", "u8", "u16", "", "", "", "i8", "i16", "i32", "u8", "u16", "u32", "f16", "f32"];
const FIRST_CHANNEL: u32 = 0x10d0;
/// The `source` of a memory that `clSVMAlloc` made.
const SHARED: usize = 1;

static OBJECTS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
/// Addresses and sizes.
static SHARED_MEMORY: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

pub fn add_object(object: usize) {
    lock(&OBJECTS).insert(object);
}

pub fn forget_object(object: usize) {
    lock(&OBJECTS).remove(&object);
}

pub unsafe fn track_shared(call: &mut Call) {
    if call.name == "clSVMFree" {
        lock(&SHARED_MEMORY).remove(&call.args[1]);
    } else if call.run() != 0 {
        lock(&SHARED_MEMORY).insert(call.run(), call.args[2]);
    }
}

fn in_shared(all: &BTreeMap<usize, usize>, at: usize) -> Option<(Memory, usize)> {
    let (&id, &size) =
        all.range(..=at).next_back().filter(|(start, size)| at <= **start + **size)?;
    Some((Memory { id, size, source: SHARED, form: PLAIN.into(), ..Memory::default() }, at - id))
}

pub fn is_shared(at: usize) -> bool {
    in_shared(&lock(&SHARED_MEMORY), at).is_some()
}

pub unsafe fn size(object: usize) -> usize {
    info(object, Function::GetMemObjectInfo, MEM_SIZE)
}

pub unsafe fn texel_size(image: usize) -> usize {
    if image == 0 { 0 } else { info(image, Function::GetImageInfo, IMAGE_TEXEL_SIZE) }
}

/// The whole memory that a handle or an address is in, and the offset there.
pub unsafe fn find(word: usize) -> Option<(Memory, usize)> {
    if !lock(&OBJECTS).contains(&word) {
        return in_shared(&lock(&SHARED_MEMORY), word);
    }
    let kind = info::<u32>(word, Function::GetMemObjectInfo, MEM_TYPE);
    if kind != BUFFER {
        let unsupported =
            || snapshot::unsupported(word, "an image of a kind or a format that a pair file lacks");
        return Some((image(word, kind).unwrap_or_else(unsupported), 0));
    }
    let [parent, offset] =
        [MEM_PARENT, MEM_OFFSET].map(|it| info(word, Function::GetMemObjectInfo, it));
    let id = if parent == 0 { word } else { parent };
    Some((Memory { id, size: size(id), form: PLAIN.into(), ..Memory::default() }, offset))
}

unsafe fn image(id: usize, kind: u32) -> Option<Memory> {
    let [order, channel] = info::<[u32; 2]>(id, Function::GetImageInfo, IMAGE_FORMAT);
    let (dimensions, lanes) =
        (IMAGE_TYPES.iter().find(|it| it.0 == kind)?.1, ORDERS.iter().find(|it| it.0 == order)?.1);
    let channel = channel.checked_sub(FIRST_CHANNEL)? as usize;
    let scalar = CHANNELS.get(channel).filter(|it| !it.is_empty())?;
    let extent = IMAGE_EXTENT.map(|it| info::<usize>(id, Function::GetImageInfo, it).max(1));
    let form = snapshot::image_form(scalar, lanes, &extent[..dimensions], channel < 4, None);
    let size = extent.iter().product::<usize>() * texel_size(id);
    Some(Memory { id, size, extent: Some(extent), form, ..Memory::default() })
}

pub struct Queue(pub usize);

impl Queue {
    /// The host may be forbidden to read the object itself, so this reads a copy.
    unsafe fn read_object(&self, memory: &Memory, bytes: &mut [u8]) -> Result<(), String> {
        let context = info(self.0, Function::GetCommandQueueInfo, QUEUE_CONTEXT);
        let copy = call(context, Function::CreateBuffer, &[0, memory.size, 0, 0]);
        if copy == 0 {
            return Err("the device has no room for a copy of a buffer".into());
        }
        let copied = match &memory.extent {
            Some(extent) => checked(
                self.0,
                Function::EnqueueCopyImageToBuffer,
                &[memory.id, copy, address(&[0_usize; 3]), address(extent)],
            ),
            None => {
                checked(self.0, Function::EnqueueCopyBuffer, &[memory.id, copy, 0, 0, memory.size])
            }
        };
        let read = copied.and_then(|()| checked(self.0, Function::Finish, &[])).and_then(|()| {
            checked(self.0, Function::EnqueueReadBuffer, &[copy, 1, 0, memory.size, out(bytes)])
        });
        call(copy, Function::ReleaseMemObject, &[]);
        read
    }
}

impl Device for Queue {
    fn read(&self, memory: &Memory) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; memory.size];
        unsafe {
            match memory.source {
                _ if memory.size == 0 => {}
                SHARED => checked(
                    self.0,
                    Function::EnqueueSvmMemcpy,
                    &[1, out(&mut bytes[..]), memory.id, memory.size],
                )?,
                _ => self.read_object(memory, &mut bytes)?,
            }
        }
        Ok(bytes)
    }

    fn pointers(
        &self,
        words: impl Iterator<Item = (usize, usize)>,
    ) -> impl Iterator<Item = (usize, Memory, usize)> {
        let all = lock(&SHARED_MEMORY).clone();
        let words = words.take(if all.is_empty() { 0 } else { usize::MAX });
        words.filter_map(move |(at, word)| {
            in_shared(&all, word).map(|(to, offset)| (at, to, offset))
        })
    }
}
