//! What one program's run with snapshots has left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::record::ProgramRun;
use crate::record::log::{self, Blob, Direction, Event, MemoryWrite, NvrtcProgram, Snapshot};
use crate::timing::ProgramTimes;
use kparity_core::error::{Error, Result};
use kparity_model::pair::Api;

/// Later writes are not kept, so that memory stays bounded.
const MOST_WRITES: usize = 200_000;

#[derive(Default)]
pub struct Recording {
    /// In the order of their first launches.
    pub kernels: Vec<RecordedKernel>,
    pub snapshots: Vec<Snapshot>,
    /// Each with the number of snapshots before it.
    writes: Vec<(usize, MemoryWrite)>,
    pub nvrtc: Vec<NvrtcProgram>,
    pub problems: BTreeSet<String>,
    pub has_called_a_driver: bool,
}

#[derive(Default)]
pub struct RecordedKernel {
    pub symbol: String,
    pub api: Option<Api>,
    pub launches: u64,
    /// Indices into the recording's.
    pub snapshots: Vec<usize>,
    /// Why a launch has no snapshot.
    pub missed: Option<String>,
}

/// What gave a byte of memory its value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    /// The number counts the program's uploads, from 1.
    Upload {
        number: usize,
        bytes: usize,
    },
    Copy,
    Fill,
    Unwritten,
    /// With its snapshot's index.
    Launch(usize),
    /// Through mapped or managed memory, say.
    Host,
    /// The snapshots had stopped following the program.
    Unknown,
}

/// The files that hold buffers and code.
pub struct Blobs(pub PathBuf);

impl Blobs {
    pub fn read(&self, blob: &Blob) -> Result<Vec<u8>> {
        let path = self.0.join(blob);
        std::fs::read(&path).map_err(|cause| Error::io("read", &path, cause))
    }

    pub fn open(&self, blob: &Blob) -> io::Result<File> {
        File::open(self.0.join(blob))
    }

    fn byte(&self, blob: &Blob, at: usize) -> Option<u8> {
        let mut byte = [0];
        self.open(blob).and_then(|file| file.read_exact_at(&mut byte, at as u64)).ok()?;
        Some(byte[0])
    }
}

impl Recording {
    pub fn of(run: Option<&ProgramRun>, times: &ProgramTimes) -> Result<Self> {
        let (mut this, mut kernels) = (Self::default(), BTreeMap::<String, RecordedKernel>::new());
        let Some(run) = run else { return Ok(this) };
        log::read(&run.log, |event| match event {
            Event::Launch(snapshot) => {
                let kernel = kernels.entry(snapshot.kernel.clone()).or_default();
                kernel.api = Some(snapshot.api);
                kernel.snapshots.push(this.snapshots.len());
                this.snapshots.push(*snapshot);
            }
            Event::Missed(symbol, why) => kernels.entry(symbol).or_default().missed = Some(why),
            Event::Write(write) if this.writes.len() < MOST_WRITES => {
                this.writes.push((this.snapshots.len(), write));
            }
            Event::Nvrtc(program) => this.nvrtc.push(program),
            Event::Problem(problem) => _ = this.problems.insert(problem),
            Event::Call(..) => this.has_called_a_driver = true,
            _ => {}
        })?;
        for (symbol, (total, _)) in &times.kernels {
            let kernel = kernels.entry(symbol.clone()).or_default();
            (kernel.api, kernel.launches) = (Some(total.api), total.launches);
        }
        this.kernels
            .extend(kernels.into_iter().map(|(symbol, it)| RecordedKernel { symbol, ..it }));
        this.kernels.sort_by_key(|kernel| {
            let start = times.kernels.get(&kernel.symbol).map(|(total, _)| total.first_start);
            (kernel.snapshots.first().copied().unwrap_or(usize::MAX), start)
        });
        Ok(this)
    }

    pub fn kernel(&self, symbol: &str) -> Option<&RecordedKernel> {
        self.kernels.iter().find(|kernel| kernel.symbol == symbol)
    }

    /// `None` unless all its kernels have one.
    pub fn api(&self) -> Option<Api> {
        let mut apis = self.kernels.iter().filter_map(|kernel| kernel.api);
        apis.next().filter(|first| apis.all(|other| other == *first))
    }

    /// What last wrote the value at `bytes` in the memory `id`, before the launch of a snapshot.
    pub fn origin(
        &self,
        snapshot: usize,
        id: u64,
        bytes: std::ops::Range<usize>,
        blobs: &Blobs,
    ) -> Origin {
        let is_past_the_writes =
            self.writes.get(MOST_WRITES - 1).is_some_and(|it| it.0 <= snapshot);
        if is_past_the_writes || !self.snapshots[snapshot].is_followed {
            return Origin::Unknown;
        }
        let process = self.snapshots[snapshot].process;
        let value = |blob: &Blob| Vec::from_iter(bytes.clone().map(|at| blobs.byte(blob, at)));
        let memory_in = |at: usize| {
            let snapshot = Some(&self.snapshots[at]).filter(|it| it.process == process)?;
            snapshot.memories.iter().find(|memory| memory.id == id)
        };
        let covers = |(before, write): &(usize, MemoryWrite)| {
            *before <= snapshot
                && (write.process, write.id) == (process, id)
                && write.offset.is_none_or(|at| (at..at + write.bytes).contains(&bytes.start))
        };
        let (write, now) =
            (self.writes.iter().rposition(covers), memory_in(snapshot).map(|it| value(&it.before)));
        for at in (write.map_or(0, |write| self.writes[write].0)..snapshot).rev() {
            match memory_in(at) {
                Some(memory) if Some(value(&memory.after)) != now => return Origin::Host,
                Some(memory) if memory.has_changed() && Some(value(&memory.before)) != now => {
                    return Origin::Launch(at);
                }
                _ => {}
            }
        }
        let Some(write) = write else { return Origin::Host };
        let is_upload = |(_, write): &&(usize, MemoryWrite)| write.direction == Direction::Upload;
        match self.writes[write].1 {
            MemoryWrite { direction: Direction::Upload, bytes, .. } => Origin::Upload {
                number: self.writes[..=write].iter().filter(is_upload).count(),
                bytes,
            },
            MemoryWrite { direction: Direction::Fill, .. } => Origin::Fill,
            MemoryWrite { direction: Direction::New, .. } => Origin::Unwritten,
            MemoryWrite { direction: Direction::Mapped, .. } => Origin::Host,
            _ => Origin::Copy,
        }
    }
}
