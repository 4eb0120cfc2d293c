//! The events that the recording library writes. Times are in nanoseconds.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::protocol::{HEADER_BYTES, MOST_LOG_BYTES};
use kparity_core::error::{Error, Result};
use kparity_model::pair::{Api, Sampling};

/// The name of a file with a buffer's bytes, or with code.
pub type Blob = String;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Call(Phase, u64, u64),
    Kernel(Api, String, u64, u64),
    /// With its bytes, and whether the host's memory is pinned.
    Transfer(Direction, u64, bool, u64, u64),
    /// A process has begun to end.
    Exit(u32, u64),
    Problem(String),
    /// A kernel, and why a launch of it has no snapshot.
    Missed(String, String),
    Write(MemoryWrite),
    Nvrtc(NvrtcProgram),
    Launch(Box<Snapshot>),
}

/// What a program is doing. Where several are at work at once, the first counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Kernels,
    Recording,
    Compiling,
    StartUp,
    Allocating,
    Transfers,
    Launching,
    Waiting,
    Host,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Upload,
    Download,
    Copy,
    Fill,
    /// An allocation.
    New,
    /// An allocation that the host writes directly.
    Mapped,
}

/// A write that no kernel made.
#[derive(Debug, Deserialize)]
pub struct MemoryWrite {
    pub direction: Direction,
    pub process: u32,
    pub id: u64,
    /// `None` for rows, which may be anywhere in the memory.
    pub offset: Option<usize>,
    pub bytes: usize,
}

#[derive(Debug, Deserialize)]
pub struct NvrtcProgram {
    pub source: Option<Blob>,
    pub name: String,
    pub headers: Vec<(String, Option<Blob>)>,
    pub options: Vec<String>,
    pub folder: PathBuf,
}

/// One launch, with all the memory that it can reach.
#[derive(Debug, Default, Deserialize)]
pub struct Snapshot {
    pub api: Api,
    /// Its symbol.
    pub kernel: String,
    /// Among its process's launches of this kernel, from 1.
    pub number: u64,
    /// All the launches and writes before it are in the log.
    pub is_followed: bool,
    pub process: u32,
    pub program: PathBuf,
    /// The working folder.
    pub folder: PathBuf,
    pub code: RecordedCode,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub cluster: Vec<usize>,
    pub shared_bytes: usize,
    pub is_cooperative: bool,
    pub parameters: Vec<RecordedParameter>,
    pub memories: Vec<RecordedMemory>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct RecordedCode {
    pub source: Option<Blob>,
    pub binary: Option<Blob>,
    pub options: String,
}

/// The byte at which it is stored, the index of the memory that it leads to, and the offset there.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct RecordedPointer(pub usize, pub usize, pub usize);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordedParameter {
    Value {
        bytes: Vec<u8>,
        pointers: Vec<RecordedPointer>,
    },
    /// Local memory, or a null pointer.
    Size(usize),
    Sampler(Sampling),
}

#[derive(Debug, Deserialize)]
pub struct RecordedMemory {
    pub id: u64,
    pub size: usize,
    pub before: Blob,
    pub after: Blob,
    pub pointers: Vec<RecordedPointer>,
    pub form: MemoryForm,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemoryForm {
    Buffer,
    /// The bytes in a row, and from one row to the next.
    Pitched([usize; 2]),
    Variable(String),
    Image {
        scalar: String,
        lanes: usize,
        extent: Vec<usize>,
        is_normalized: bool,
        sampling: Option<Sampling>,
    },
    Unsupported(String),
}

impl Event {
    /// The kernel that it shows to have been launched.
    pub fn kernel(&self) -> Option<&str> {
        match self {
            Self::Kernel(_, name, ..) | Self::Missed(name, _) => Some(name),
            Self::Launch(snapshot) => Some(&snapshot.kernel),
            _ => None,
        }
    }
}

impl Snapshot {
    pub fn work_items(&self) -> usize {
        self.global.iter().product()
    }

    pub fn has_offset(&self) -> bool {
        self.offset.iter().any(|offset| *offset != 0)
    }

    /// `None` if the driver chose their size.
    pub fn groups(&self) -> Option<usize> {
        let along = self.global.iter().zip(&self.local).map(|(all, each)| all.div_ceil(*each));
        (!self.local.is_empty()).then(|| along.product())
    }

    pub fn pointers_in_parameters(&self) -> impl Iterator<Item = &RecordedPointer> {
        self.parameters.iter().flat_map(|parameter| match parameter {
            RecordedParameter::Value { pointers, .. } => &pointers[..],
            _ => &[],
        })
    }
}

impl RecordedMemory {
    pub fn has_changed(&self) -> bool {
        self.before != self.after
    }
}

pub fn create(path: &Path) -> Result<()> {
    fs::write(path, [0; HEADER_BYTES]).map_err(|cause| Error::io("write", path, cause))
}

/// It holds one event at a time, so a log of any length needs little memory.
pub fn read(path: &Path, mut each: impl FnMut(Event)) -> Result<()> {
    let mut read = || -> io::Result<()> {
        let (mut file, mut header) = (BufReader::new(File::open(path)?), [0; HEADER_BYTES]);
        file.read_exact(&mut header)?;
        let [written, room] = [0, 1].map(|at| u64::from_ne_bytes(header.as_chunks().0[at]));
        let mut is_torn = false;
        for line in file.take(written).split(b'\n') {
            // A writer that was killed leaves zeros where its event was to be.
            let line = line?;
            let line = line.split(|byte| *byte == 0).next().unwrap_or_default();
            match serde_json::from_slice(line) {
                Ok(event) => each(event),
                Err(_) => is_torn |= !line.is_empty(),
            }
        }
        if written > room {
            let limit = MOST_LOG_BYTES >> 30;
            let why = format!("the log is past its limit of {limit} GiB, or the disk is full");
            each(Event::Problem(format!("its later events are missing: {why}")));
        } else if is_torn {
            each(Event::Problem("an event was only partly written, and is left out".into()));
        }
        Ok(())
    };
    read().map_err(|cause| Error::io("read", path, cause))
}

#[cfg(test)]
pub fn write_for_test(path: &Path, events: &str) {
    let mut bytes = (events.len() as u64).to_ne_bytes().repeat(HEADER_BYTES / size_of::<u64>());
    bytes.extend(events.bytes());
    fs::write(path, bytes).unwrap();
}
