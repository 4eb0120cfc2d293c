//! A snapshot with its kernel's types: the operands that a pair file can name.

mod operand;
mod reader;
pub mod types;

use std::collections::BTreeSet;
use std::rc::Rc;

pub use self::operand::{Bytes, Operand, OperandKind, Start, Target};
use self::reader::Reader;
use crate::code::KernelCode;
use crate::record::log::{RecordedParameter, Snapshot};
use crate::recording::{Blobs, Recording};
use kparity_core::error::Result;

#[derive(Clone)]
pub struct TypedLaunch<'a> {
    pub snapshot: &'a Snapshot,
    pub code: Rc<KernelCode>,
    pub operands: Vec<Operand>,
    /// The operand of each parameter that is no sampler.
    pub parameters: Vec<usize>,
    /// What a pair file cannot hold.
    pub left_out: Vec<String>,
    /// Parameters of different types point into one buffer.
    pub has_mixed_buffer: bool,
}

/// What becomes of an allocation that parameters point into the middle of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Allocations {
    Whole,
    /// Each parameter gets a buffer of its own, as if the program had no pool.
    Split,
}

impl<'a> TypedLaunch<'a> {
    pub fn of(
        recording: &'a Recording,
        snapshot: usize,
        code: Rc<KernelCode>,
        allocations: Allocations,
        blobs: &Blobs,
    ) -> Result<Self> {
        let snapshot = &recording.snapshots[snapshot];
        let of_kernel = recording.snapshots.iter().filter(|it| it.kernel == snapshot.kernel);
        let written = BTreeSet::from_iter(of_kernel.flat_map(written_parameters));
        Reader::new(snapshot, code, allocations, blobs).read(&written)
    }

    /// The operands that something points into the middle of.
    pub fn pointed_into(&self) -> BTreeSet<usize> {
        let of_operand = |operand: &Operand| match operand.kind {
            OperandKind::View(target) => vec![target.operand],
            _ => operand
                .pointers
                .iter()
                .filter(|it| it.1.offset > 0)
                .map(|it| it.1.operand)
                .collect(),
        };
        self.operands.iter().flat_map(of_operand).collect()
    }
}

/// The offsets that a launch's parameters point to, in order.
pub fn offsets(snapshot: &Snapshot) -> BTreeSet<usize> {
    snapshot.pointers_in_parameters().map(|it| it.2).filter(|offset| *offset > 0).collect()
}

/// Those that are the only pointer to a memory that has changed.
fn written_parameters(snapshot: &Snapshot) -> impl Iterator<Item = usize> {
    (0..snapshot.parameters.len()).filter(|at| {
        let RecordedParameter::Value { pointers, .. } = &snapshot.parameters[*at] else { return false };
        let sharing = |memory| snapshot.pointers_in_parameters().filter(|it| it.1 == memory).count();
        matches!(pointers[..], [only] if snapshot.memories[only.1].has_changed() && sharing(only.1) == 1)
    })
}
