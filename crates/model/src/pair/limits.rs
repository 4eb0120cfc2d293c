//! The limits on a pair. `docs/pair-format.md` states the same figures.

use kparity_core::error::{Error, Result};

pub const FILE_BYTES: u64 = 1 << 20;
pub(super) const PTX_BYTES: u64 = 64 << 20;
pub(super) const BINARY_BYTES: u64 = 4 << 30;
pub(super) const COMPILE_COMMANDS_BYTES: u64 = 256 << 20;
pub(super) const EXPRESSION_LENGTH: usize = 1024;
pub(super) const EXPRESSION_DEPTH: usize = 32;
pub(super) const SWEEP_POINTS: usize = 1024;
pub(super) const PARAMS: usize = 256;
pub(super) const ARGS: usize = 256;
pub const FIELDS: usize = 256;
pub(super) const NESTING: usize = 8;
/// The lanes in one struct, with those of its arrays.
pub const STRUCT_LANES: usize = 1 << 16;
pub(super) const ALIGNMENT: usize = 4096;
/// The pointers that one field gives a buffer.
pub(super) const POINTERS: usize = 1 << 24;
/// The launches in one run of a side, with every turn of its repeats.
pub(super) const LAUNCHES: usize = 4096;
pub(super) const CLUSTER: usize = 16;
pub(super) const STEPS: usize = 256;
/// Entries in one table of defines, or in one list of flags or include folders.
pub(super) const COMPILER_OPTIONS: usize = 256;
pub(super) const AWKWARD_SIZES: usize = 16;
pub(super) const KNOWN_GAPS: usize = 256;
pub(super) const DIMENSIONS: usize = 8;
const WORK_ITEMS: usize = 1 << 48;
/// Of all of a pair's arguments together: more than any one GPU holds.
pub(super) const MEMORY_GIB: usize = 512;

pub(super) fn check_work_items(sizes: &[usize]) -> Result<()> {
    let total = sizes.iter().fold(1usize, |total, size| total.saturating_mul(*size));
    if total > WORK_ITEMS {
        let message = format!("{sizes:?} is past the limit of 2^{} work-items", WORK_ITEMS.ilog2());
        return Err(Error::limit(message).hint("make it smaller"));
    }
    Ok(())
}
