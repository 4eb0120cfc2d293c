//! One launch, with all the memory that it can reach, before it and after it.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use crate::json::{self, object};
use crate::settings::SETTINGS;
use crate::system::lock;
use crate::{log, quota};

const WORD: usize = 8;
const MOST_MEMORIES: usize = 200;
const POINTERS_AS_A_SNAPSHOT: usize = 500;
const MOST_POINTERS: usize = 1 << 16;

/// One allocation, image or variable.
#[derive(Clone, Default, PartialEq)]
pub struct Memory {
    /// Its address, or its handle.
    pub id: usize,
    pub size: usize,
    /// An image's texels in a row, its rows and its slices.
    pub extent: Option<[usize; 3]>,
    /// What only its API's code reads.
    pub source: usize,
    pub is_surface: bool,
    /// As JSON.
    pub form: String,
}

pub trait Device {
    fn read(&self, memory: &Memory) -> Result<Vec<u8>, String>;

    /// The memory that each of these words points into, and the offset there.
    fn pointers(
        &self,
        words: impl Iterator<Item = (usize, usize)>,
    ) -> impl Iterator<Item = (usize, Memory, usize)>;
}

/// A launch's shape, in work-items.
#[derive(Default)]
pub struct Shape {
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub cluster: Vec<usize>,
    pub shared_bytes: usize,
    pub is_cooperative: bool,
}

pub struct Snapshot {
    api: &'static str,
    kernel: String,
    number: u64,
    /// All the launches and writes before it are in the log.
    is_followed: bool,
    pub may_use_heap: bool,
    pub shape: Shape,
    /// As JSON.
    pub code: String,
    parameters: Vec<String>,
    pub memories: Vec<Memory>,
    /// For each memory: its blob, and the pointers in it.
    before: Vec<[String; 2]>,
}

pub fn path_text(path: std::io::Result<PathBuf>) -> String {
    json::text(&path.unwrap_or_default().to_string_lossy())
}

/// No other thread's snapshot may overlap with one.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    lock(&TURN)
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let words = bytes.as_chunks::<WORD>().0.iter().map(|word| usize::from_ne_bytes(*word));
    (0..).step_by(WORD).zip(words)
}

/// Says that the host, or a copy on the device, has written to a memory. Rows have no one `offset`.
pub fn log_write(direction: &str, id: usize, offset: Option<usize>, bytes: usize) {
    if quota::is_following() {
        let process = std::process::id();
        log::event(
            "write",
            format_args!(
                "{}",
                object! { direction: json::text(direction), process: process, id: id, offset: json::or_null(offset), bytes: bytes }
            ),
        );
    }
}

impl Snapshot {
    /// `None` if this launch is not wanted.
    pub fn begin(api: &'static str, kernel: &str) -> Option<Self> {
        let number = quota::wanted_launch(kernel)?;
        log::counters()?.snapshots.fetch_add(1, Relaxed);
        Some(Self::new(api, kernel, number))
    }

    pub fn new(api: &'static str, kernel: &str, number: u64) -> Self {
        let (shape, code, parameters, memories, before) = Default::default();
        let (kernel, is_followed, may_use_heap) = (kernel.into(), quota::is_following(), false);
        Self {
            api,
            kernel,
            number,
            is_followed,
            may_use_heap,
            shape,
            code,
            parameters,
            memories,
            before,
        }
    }

    pub fn miss(&self, why: &str) {
        log::event("missed", format_args!("{}", json::list([&self.kernel, why].map(json::text))));
    }

    pub fn add_memory(&mut self, memory: Memory) -> usize {
        let is_same = |it: &Memory| {
            it.id == memory.id
                && it.extent == memory.extent
                && (it.extent.is_none() || it.form == memory.form)
        };
        self.memories.iter().position(is_same).unwrap_or_else(|| {
            self.memories.push(memory);
            self.memories.len() - 1
        })
    }

    fn add_pointers(
        &mut self,
        pointers: impl IntoIterator<Item = (usize, Memory, usize)>,
    ) -> String {
        json::list(
            pointers
                .into_iter()
                .map(|(at, to, offset)| json::list([at, self.add_memory(to), offset])),
        )
    }

    /// Each pointer has its place in `bytes`, its memory and its offset there.
    pub fn add_value(
        &mut self,
        bytes: &[u8],
        pointers: impl IntoIterator<Item = (usize, Memory, usize)>,
    ) {
        let value = object! { bytes: json::list(bytes), pointers: self.add_pointers(pointers) };
        self.parameters.push(object! { value: value });
    }

    /// A parameter that is no value, as JSON.
    pub fn add_parameter(&mut self, parameter: String) {
        self.parameters.push(parameter);
    }

    /// Also reads what the pointers in each memory lead to. `keep` sees each memory's bytes.
    pub fn read_before(
        &mut self,
        device: &impl Device,
        mut keep: impl FnMut(&Memory, Vec<u8>),
    ) -> Result<(), String> {
        while let Some(memory) = self.memories.get(self.before.len()).cloned() {
            if self.memories.len() > MOST_MEMORIES {
                return Err(format!("it reaches more than {MOST_MEMORIES} buffers"));
            } else if self.memories.iter().map(|it| it.size as u64).sum::<u64>() > SETTINGS.limit {
                return Err(quota::PAST_THE_LIMIT.into());
            }
            let bytes = device.read(&memory)?;
            let scanned = if memory.extent.is_none() { &bytes[..] } else { &[] };
            let pointers = Vec::from_iter(device.pointers(words(scanned)).take(MOST_POINTERS + 1));
            if pointers.len() > MOST_POINTERS {
                return Err(format!("a buffer holds more than {MOST_POINTERS} pointers"));
            }
            // kparity holds them all in memory, so they count towards the limit.
            let weight = (pointers.len() / POINTERS_AS_A_SNAPSHOT) as u64;
            log::counters().map(|it| it.snapshots.fetch_add(weight, Relaxed));
            let pointers = self.add_pointers(pointers);
            self.before.push([quota::store_data(&bytes)?, pointers]);
            keep(&memory, bytes);
        }
        Ok(())
    }

    /// The launch must have ended.
    pub fn finish(&self, device: &impl Device) -> Result<(), String> {
        let memory = |(it, [before, pointers]): (&Memory, &[String; 2])| {
            let after = quota::store_data(&device.read(it)?)?;
            Ok(
                object! { id: it.id, size: it.size, before: before, after: after, pointers: pointers, form: it.form },
            )
        };
        let memories = self
            .memories
            .iter()
            .zip(&self.before)
            .map(memory)
            .collect::<Result<Vec<_>, String>>()?;
        let Shape { global, local, offset, cluster, shared_bytes, is_cooperative } = &self.shape;
        let body = object! {
            api: json::text(self.api), kernel: json::text(&self.kernel), number: self.number,
            is_followed: self.is_followed,
            process: std::process::id(), program: path_text(std::env::current_exe()),
            folder: path_text(std::env::current_dir()), code: self.code,
            global: json::list(global), local: json::list(local), offset: json::list(offset),
            cluster: json::list(cluster), shared_bytes: shared_bytes, is_cooperative: is_cooperative,
            parameters: json::list(&self.parameters), memories: json::list(memories),
        };
        log::event("launch", format_args!("{body}"));
        Ok(())
    }
}

pub const PLAIN: &str = "\"buffer\"";

/// `scalar` is a type of the pair format, and `sampling` is JSON.
pub fn image_form(
    scalar: &str,
    lanes: usize,
    extent: &[usize],
    is_normalized: bool,
    sampling: Option<String>,
) -> String {
    let image = object! {
        scalar: json::text(scalar), lanes: lanes, extent: json::list(extent),
        is_normalized: is_normalized, sampling: json::or_null(sampling),
    };
    object! { image: image }
}

/// For what a pair file cannot hold. It is an error only if the kernel really takes it.
pub fn unsupported(id: usize, what: &str) -> Memory {
    Memory {
        id,
        extent: Some([0; 3]),
        form: object! { unsupported: json::text(what) },
        ..Memory::default()
    }
}

/// `address` is CUDA's name of the mode.
pub fn sampling(address: &str, is_linear: bool, is_normalized: bool) -> String {
    object! { address: json::text(address), linear: is_linear, normalized: is_normalized, as_floats: is_linear }
}
