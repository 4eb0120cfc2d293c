//! What PTX did when it ran: counts and samples for each instruction.

use serde::{Deserialize, Serialize};

/// A file's name without its folder, and a line.
pub type FileLine = (String, u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryKind {
    Global,
    Constant,
    Shared,
    Local,
}

/// Estimates for a whole launch, from a sample of its blocks.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct InstructionCounts {
    /// Its own line, and then that of each call which it is in.
    pub source: Vec<FileLine>,
    pub opcode: String,
    /// How often a warp ran it, and the lanes that took part.
    pub runs: f64,
    pub lanes: f64,
    pub memory: Option<MemoryKind>,
    /// Of 32 bytes, and those among them that the block had not touched before.
    pub sectors: f64,
    pub new_sectors: f64,
    /// The turns in which it is served: one for each line of 128 bytes, each word in one bank, each
    /// address in constant memory, or each atomic on one address.
    pub passes: f64,
    /// The most atomics that went to one address from several blocks.
    pub on_one_address: f64,
    /// For an access that takes several turns: the sources of what sets its lanes' addresses apart.
    pub stride_sources: Vec<Vec<FileLine>>,
}

/// What the GPU's PC sampling saw at one machine instruction.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InstructionStalls {
    pub source: Vec<FileLine>,
    /// For one run of the side, by CUPTI's name of the stall reason.
    pub samples: Vec<(String, f64)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SeenHazard {
    pub message: String,
    /// The sources of the one or two instructions.
    pub places: Vec<Vec<FileLine>>,
}
