//! Every value that one block computed, and where each came from. Copies are left out: a value that
//! goes through a move, a variable or a call's argument comes straight from what computed it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::behaviour::{FileLine, MemoryKind, SeenHazard};

pub const LANES: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueKind {
    Integer,
    Signed32,
    Signed64,
    F32,
    F64,
    Predicate,
    /// In a buffer. It is made of the buffer's name and the offset, so it is the same on both sides.
    Pointer,
    /// In shared or local memory. It depends on a side's layout, so it cannot be compared.
    Address,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TracedValue {
    pub bits: u64,
    pub kind: ValueKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// A constant, a parameter or a work-item's number. It has no source.
    Given,
    Compute,
    /// The address of an access to a buffer, with the instruction's own offset.
    Place,
    /// Its inputs are the address, and then the store that it reads, if this block made it.
    Load(MemoryKind),
    /// Its inputs are the address and the value. An atomic also has the store before it.
    Store(MemoryKind),
}

/// One result of an instruction, in one chain of calls.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TracedInstruction {
    pub opcode: String,
    /// Its own line, and then that of each call which it is in.
    pub source: Vec<FileLine>,
    pub role: Role,
}

/// One run of a [`TracedInstruction`] by a warp.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct WarpValues {
    pub instruction: u32,
    pub warp: u8,
    pub mask: u32,
    pub kind: ValueKind,
    /// The rows with the lower and the upper halves.
    pub halves: [u32; 2],
    /// Its inputs end here in [`ValueTrace::inputs`], and start where those of the run before end.
    pub inputs_end: u32,
}

/// One lane of a run: the run's index times [`LANES`], plus the lane. Inputs have lower numbers.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Node(pub u32);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ValueTrace {
    pub instructions: Vec<TracedInstruction>,
    /// In the order in which they ran. The first stands for nothing.
    pub runs: Vec<WarpValues>,
    /// A lane's input is the first number plus its word in the row that the second names.
    pub inputs: Vec<[u32; 2]>,
    /// Each different row once.
    pub rows: Vec<[u32; LANES]>,
    /// Each buffer's name, and the pointer to its start.
    pub buffers: Vec<(String, u64)>,
    /// The last store to the element that was asked for.
    pub stored: Node,
    pub block: [u32; 3],
    /// The place of its launch among those of the side.
    pub launch: usize,
    pub hazard: Option<SeenHazard>,
}

impl Node {
    pub const NONE: Self = Self(0);

    pub fn new(run: usize, lane: usize) -> Self {
        Self((run * LANES + lane) as u32)
    }

    pub fn run(self) -> usize {
        self.0 as usize / LANES
    }

    pub fn lane(self) -> usize {
        self.0 as usize % LANES
    }

    pub fn in_lane(self, lane: usize) -> Self {
        Self::new(self.run(), lane)
    }
}

impl WarpValues {
    pub fn has(&self, lane: usize) -> bool {
        self.mask >> lane & 1 == 1
    }

    pub fn lanes(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let mask = self.mask;
        (0..LANES).filter(move |lane| mask >> lane & 1 == 1)
    }
}

impl ValueTrace {
    /// In the order in which they were computed.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> {
        let runs = self.runs.iter().enumerate();
        runs.flat_map(|(index, run)| run.lanes().map(move |lane| Node::new(index, lane)))
    }

    /// Whether all lanes of its run have one value.
    pub fn is_uniform(&self, node: Node) -> bool {
        self.run(node).lanes().all(|lane| self.value(node.in_lane(lane)) == self.value(node))
    }

    pub fn run(&self, node: Node) -> &WarpValues {
        &self.runs[node.run()]
    }

    pub fn instruction(&self, node: Node) -> &TracedInstruction {
        &self.instructions[self.run(node).instruction as usize]
    }

    pub fn thread(&self, node: Node) -> usize {
        usize::from(self.run(node).warp) * LANES + node.lane()
    }

    pub fn value(&self, node: Node) -> TracedValue {
        let run = self.run(node);
        let [low, high] = run.halves;
        let half = |row: u32| u64::from(self.rows[row as usize][node.lane()]);
        TracedValue { bits: half(high) << 32 | half(low), kind: run.kind }
    }

    pub fn inputs(&self, node: Node) -> impl Iterator<Item = Node> + Clone {
        let start = node.run().checked_sub(1).map_or(0, |before| self.runs[before].inputs_end);
        let input = move |[first, row]: &[u32; 2]| {
            Node(first.wrapping_add(self.rows[*row as usize][node.lane()]))
        };
        let own = &self.inputs[start as usize..self.run(node).inputs_end as usize];
        own.iter().map(input).filter(|it| it.run() != 0)
    }

    /// For an access to a buffer, or its address: the buffer's name, and the byte in it.
    pub fn place(&self, access: Node) -> Option<(String, u64)> {
        let mut both = [access].into_iter().chain(self.inputs(access).next());
        let pointer = self.value(both.find(|it| self.instruction(*it).role == Role::Place)?).bits;
        let starts = self.buffers.iter().filter(|(_, start)| *start <= pointer);
        starts.max_by_key(|(_, start)| start).map(|(name, start)| (name.clone(), pointer - start))
    }
}

impl TracedInstruction {
    /// Such as `add`.
    pub fn name(&self) -> &str {
        self.opcode.split('.').next().unwrap_or_default()
    }
}

impl TracedValue {
    pub fn as_float(self) -> Option<f64> {
        match self.kind {
            ValueKind::F32 => Some(f32::from_bits(self.bits as u32).into()),
            ValueKind::F64 => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }
}

impl fmt::Display for TracedValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            ValueKind::Integer => write!(f, "{}", self.bits),
            ValueKind::Signed32 => write!(f, "{}", self.bits as i32),
            ValueKind::Signed64 => write!(f, "{}", self.bits as i64),
            ValueKind::F32 => write!(f, "{:?}", f32::from_bits(self.bits as u32)),
            ValueKind::F64 => write!(f, "{:?}", f64::from_bits(self.bits)),
            ValueKind::Predicate => write!(f, "{}", self.bits != 0),
            ValueKind::Pointer | ValueKind::Address => write!(f, "an address"),
        }
    }
}
