//! Allocations, arrays and textures: finding them, and reading them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::{driver, streams};
use crate::json::{self, object};
use crate::snapshot::{self, Device, Memory, PLAIN};
use crate::system::{address, lock, out, read};

const NON_BLOCKING: usize = 1;
const RELAXED_CAPTURE: u32 = 2;
const RANGE_START_AND_SIZE: [u32; 2] = [11, 12];
const FORMATS: [(u32, &str, usize); 8] = [
    (1, "u8", 1),
    (2, "u16", 2),
    (3, "u32", 4),
    (8, "i8", 1),
    (9, "i16", 2),
    (10, "i32", 4),
    (16, "f16", 2),
    (32, "f32", 4),
];
const ADDRESS_MODES: [&str; 4] = ["Wrap", "Clamp", "Mirror", "Border"];
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const SRGB: u32 = 0x10;
const LAYERED_OR_CUBE: u32 = 0b101;
/// Kinds of resource, and then of memory.
const ARRAY_RESOURCE: u32 = 0;
const PITCHED_RESOURCE: u32 = 3;
const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;
/// The `source` of a part of a reserved range of addresses.
const MAPPED: usize = 1;

/// By their addresses.
static ALLOCATIONS: Mutex<BTreeMap<usize, Memory>> = Mutex::new(BTreeMap::new());
/// Textures and surfaces, by their handles. An image's `source` is its pitch, or 0 for an array.
static IMAGES: Mutex<BTreeMap<usize, Memory>> = Mutex::new(BTreeMap::new());

/// One end of a `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct CopyEnd {
    origin_and_level: [usize; 4],
    kind: u32,
    host: usize,
    device: usize,
    array: usize,
    reserved: usize,
    pitch: usize,
    height: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Copy3d {
    from: CopyEnd,
    to: CopyEnd,
    /// Bytes in a row, rows and slices.
    extent: [usize; 3],
}

/// One end of a `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy)]
struct FlatEnd {
    origin: [usize; 2],
    kind: u32,
    host: usize,
    device: usize,
    array: usize,
    pitch: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Resource {
    kind: u32,
    handle: usize,
    format: u32,
    lanes: u32,
    width_height_and_pitch: [usize; 3],
}

#[repr(C)]
#[derive(Default)]
struct ArrayDescription {
    extent: [usize; 3],
    format: u32,
    lanes: u32,
    flags: u32,
}

/// After a call that has succeeded.
pub unsafe fn track(name: &str, parameters: usize) {
    let word = |index: usize| read::<usize>(parameters + index * size_of::<usize>());
    let add = |id: usize, size: usize, form: String| {
        let source = if name == "cuMemMap" { MAPPED } else { 0 };
        lock(&ALLOCATIONS).insert(id, Memory { id, size, source, form, ..Memory::default() });
        // The host writes these with no call.
        let is_hosts = name.contains("Host") || name.contains("Managed");
        snapshot::log_write(if is_hosts { "mapped" } else { "new" }, id, Some(0), size);
    };
    let add_image = |texture: Option<[u32; 5]>| {
        let unsupported = || {
            snapshot::unsupported(
                read(word(0)),
                "a texture of a kind or a format that a pair file lacks",
            )
        };
        let image = image(read(word(1)), texture).unwrap_or_else(unsupported);
        lock(&IMAGES).insert(read(word(0)), Memory { is_surface: texture.is_none(), ..image });
    };
    match name.trim_end_matches("Async") {
        "cuMemAlloc" | "cuMemAllocManaged" | "cuMemAllocFromPool" | "cuMemHostAlloc"
        | "cuMemAllocHost" => add(read(word(0)), word(1), PLAIN.into()),
        "cuMemMap" | "cuMemHostRegister" => add(word(0), word(1), PLAIN.into()),
        "cuMemAllocPitch" => add(
            read(word(0)),
            read::<usize>(word(1)) * word(3),
            object! { pitched: json::list([word(2), read(word(1))]) },
        ),
        "cuMemFree" | "cuMemFreeHost" | "cuMemUnmap" | "cuMemHostUnregister" => {
            drop(lock(&ALLOCATIONS).remove(&word(0)))
        }
        "cuTexObjectCreate" => add_image(Some(read(word(2)))),
        "cuSurfObjectCreate" => add_image(None),
        "cuTexObjectDestroy" | "cuSurfObjectDestroy" => drop(lock(&IMAGES).remove(&word(0))),
        "cuMemcpyHtoD" => log_write("upload", word(0), word(2)),
        "cuMemcpyDtoD" => log_write("copy", word(0), word(2)),
        "cuMemcpy" => {
            log_write(if find(word(1)).is_some() { "copy" } else { "upload" }, word(0), word(2))
        }
        "cuMemcpyHtoA" => snapshot::log_write("upload", word(0), Some(word(1)), word(3)),
        "cuMemcpy3D" => read::<Copy3d>(word(0)).log_write(),
        "cuMemcpy2D" | "cuMemcpy2DUnaligned" => {
            let ([from, to], [width, height]) =
                (read::<[FlatEnd; 2]>(word(0)), read(word(0) + size_of::<[FlatEnd; 2]>()));
            let end = |FlatEnd { kind, device, array, .. }| CopyEnd {
                kind,
                device,
                array,
                ..CopyEnd::default()
            };
            Copy3d { from: end(from), to: end(to), extent: [width, height, 1] }.log_write();
        }
        "cuMemsetD8" => log_write("fill", word(0), word(2)),
        "cuMemsetD16" => log_write("fill", word(0), 2 * word(2)),
        "cuMemsetD32" => log_write("fill", word(0), 4 * word(2)),
        other if other.starts_with("cuMemsetD2D") => log_write("fill", word(0), word(1) * word(4)),
        _ => {}
    }
}

unsafe fn log_write(direction: &str, at: usize, bytes: usize) {
    let (id, offset) = find(at).map_or((at, 0), |(memory, offset)| (memory.id, offset));
    snapshot::log_write(direction, id, Some(offset), bytes);
}

impl Copy3d {
    pub unsafe fn log_write(&self) {
        let direction = if self.from.kind == HOST { "upload" } else { "copy" };
        let id = match self.to.kind {
            HOST => return,
            ARRAY => self.to.array,
            _ => find(self.to.device).map_or(0, |(memory, _)| memory.id),
        };
        snapshot::log_write(direction, id, None, self.extent.iter().product());
    }

    /// The address on the device that it writes. An error if it writes an array.
    pub fn target(&self) -> Result<Option<usize>, String> {
        match self.to.kind {
            ARRAY => Err("a copy in it writes an array".into()),
            HOST => Ok(None),
            _ => Ok(Some(self.to.device)),
        }
    }
}

/// `texture` is its three address modes, its filter and its flags. A surface has none.
unsafe fn image(resource: Resource, texture: Option<[u32; 5]>) -> Option<Memory> {
    let Resource {
        kind,
        handle: id,
        format,
        lanes,
        width_height_and_pitch: [width, height, pitch],
    } = resource;
    let mut array = ArrayDescription { extent: [width, height, 0], format, lanes, flags: 0 };
    match kind {
        ARRAY_RESOURCE => driver(c"cuArray3DGetDescriptor_v2", &[out(&mut array), id]).ok()?,
        PITCHED_RESOURCE => {}
        _ => return None,
    }
    let (_, scalar, bytes) =
        FORMATS.iter().find(|it| it.0 == array.format && array.flags & LAYERED_OR_CUBE == 0)?;
    let sizes = Vec::from_iter(array.extent.into_iter().take_while(|it| *it > 0));
    let sampling = match texture {
        Some([x, y, z, filter, flags]) => {
            let is_normalized = flags & NORMALIZED_COORDINATES != 0;
            // Without normalized coordinates, CUDA clamps where it is told to wrap or to mirror.
            let modes = [x, y, z].map(|it| {
                ADDRESS_MODES.get(it as usize).filter(|it| is_normalized || **it == "Border")
            });
            let modes = modes.map(|mode| *mode.unwrap_or(&"Clamp"));
            let is_plain =
                flags & SRGB == 0 && modes[..sizes.len()].iter().all(|it| *it == modes[0]);
            Some(is_plain.then(|| snapshot::sampling(modes[0], filter == 1, is_normalized))?)
        }
        None => None,
    };
    let is_normalized = !scalar.starts_with('f')
        && *bytes < 4
        && texture.is_some_and(|it| it[4] & READ_AS_INTEGER == 0);
    let form = snapshot::image_form(scalar, array.lanes as usize, &sizes, is_normalized, sampling);
    let size = sizes.iter().product::<usize>() * bytes * array.lanes as usize;
    let source = if kind == ARRAY_RESOURCE { 0 } else { pitch };
    Some(Memory {
        id,
        size,
        extent: Some(array.extent.map(|it| it.max(1))),
        source,
        is_surface: false,
        form,
    })
}

/// A pointer to an allocation's end belongs to it too.
fn in_allocations(all: &BTreeMap<usize, Memory>, at: usize) -> Option<(Memory, usize)> {
    let (_, memory) = all.range(..=at).next_back().filter(|(id, it)| at <= **id + it.size)?;
    let mut whole = memory.clone();
    if whole.source == MAPPED {
        // Parts that touch are one buffer to a kernel.
        let is_part = |it: &&Memory| it.source == MAPPED;
        while let Some(it) = all.range(..whole.id).next_back().map(|it| it.1).filter(is_part)
            && it.id + it.size == whole.id
        {
            (whole.id, whole.size) = (it.id, it.size + whole.size);
        }
        while let Some(it) = all.get(&(whole.id + whole.size)).filter(is_part) {
            whole.size += it.size;
        }
    }
    let offset = at - whole.id;
    Some((whole, offset))
}

/// The memory at an address, and the offset there.
pub unsafe fn find(at: usize) -> Option<(Memory, usize)> {
    let known = in_allocations(&lock(&ALLOCATIONS), at);
    known.or_else(|| {
        let (mut id, mut size) = (0_usize, 0_usize);
        let places = [out(&mut id), out(&mut size)];
        driver(
            c"cuPointerGetAttributes",
            &[2, address(&RANGE_START_AND_SIZE), address(&places), at],
        )
        .ok()?;
        let memory = Memory { id, size, form: PLAIN.into(), ..Memory::default() };
        (id..id + size).contains(&at).then(|| (memory, at - id))
    })
}

/// What a word of a parameter may stand for. A texture's handle looks like any small number.
pub unsafe fn find_for_parameter(word: usize) -> Option<(Memory, usize)> {
    let image = lock(&IMAGES).get(&word).cloned();
    image.map(|it| (it, 0)).or_else(|| find(word))
}

/// It has a stream of its own, which disturbs no stream that another thread is capturing into a graph.
pub struct Copier {
    pub stream: usize,
    programs_mode: u32,
}

impl Copier {
    pub unsafe fn new() -> Result<Self, String> {
        let mut this = Self { stream: 0, programs_mode: RELAXED_CAPTURE };
        driver(c"cuThreadExchangeStreamCaptureMode", &[out(&mut this.programs_mode)])?;
        driver(c"cuStreamCreate", &[out(&mut this.stream), NON_BLOCKING])?;
        super::activity::leave_out(this.stream).map(|()| this)
    }

    pub unsafe fn write(&self, at: usize, bytes: &[u8]) -> Result<(), String> {
        driver(c"cuMemcpyAsync", &[at, address(bytes), bytes.len(), self.stream])?;
        streams::wait_for(self.stream)
    }
}

impl Drop for Copier {
    fn drop(&mut self) {
        unsafe {
            let _ = (self.stream != 0).then(|| driver(c"cuStreamDestroy_v2", &[self.stream]));
            let _ = driver(c"cuThreadExchangeStreamCaptureMode", &[out(&mut self.programs_mode)]);
        }
    }
}

impl Device for Copier {
    fn read(&self, memory: &Memory) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; memory.size];
        let (host, &Memory { id, size, source, .. }) = (out(&mut bytes[..]), memory);
        unsafe {
            match memory.extent {
                _ if size == 0 => {}
                None => driver(c"cuMemcpyAsync", &[host, id, size, self.stream])?,
                Some([_, height, depth]) => {
                    let (row, end) =
                        (size / height / depth, CopyEnd { height, ..CopyEnd::default() });
                    let from = match source {
                        0 => CopyEnd { kind: ARRAY, array: id, ..end },
                        pitch => CopyEnd { kind: DEVICE, device: id, pitch, ..end },
                    };
                    let copy = Copy3d {
                        from,
                        to: CopyEnd { kind: HOST, host, pitch: row, ..end },
                        extent: [row, height, depth],
                    };
                    driver(c"cuMemcpy3DAsync_v2", &[address(&copy), self.stream])?;
                }
            }
            streams::wait_for(self.stream).map(|()| bytes)
        }
    }

    fn pointers(
        &self,
        words: impl Iterator<Item = (usize, usize)>,
    ) -> impl Iterator<Item = (usize, Memory, usize)> {
        let all = lock(&ALLOCATIONS).clone();
        let end = all.values().next_back().map_or(0, |it| it.id + it.size);
        let range = all.keys().next().copied().unwrap_or(1)..=end;
        let words = words.filter(move |(_, word)| range.contains(word));
        words.filter_map(move |(at, word)| {
            in_allocations(&all, word).map(|(to, offset)| (at, to, offset))
        })
    }
}
