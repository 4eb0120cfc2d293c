//! The size of a buffer, from `len`, `shape` or a data file, checked against the memory limit.

use std::path::PathBuf;

use super::limits;
use super::node::{CheckedTable, Node};
use super::scope::Scope;
use kparity_core::data::{Element, files};
use kparity_core::error::{Error, Result};

pub(super) const MEMORY_BYTES: usize = limits::MEMORY_GIB << 30;

/// A table's `len` or `shape`.
pub(super) fn shape(
    table: &CheckedTable,
    element: &Element,
    scope: &Scope,
) -> Result<Option<Vec<usize>>> {
    table.one_of(&["len", "shape"])?;
    let (node, shape) = match (table.get("len"), table.get("shape")) {
        (Some(node), _) => (node, vec![scope.count(node, 1)?]),
        (None, Some(node)) => {
            let sizes = node.at_most(limits::DIMENSIONS, "dimensions")?;
            (node, sizes.iter().map(|size| scope.count(size, 1)).collect::<Result<_>>()?)
        }
        (None, None) => return Ok(None),
    };
    if shape.is_empty() {
        return Err(node.mistake("the shape is empty", "list its sizes, slowest dimension first"));
    }
    check_memory(&shape, element).map_err(|error| node.locate(error))?;
    Ok(Some(shape))
}

/// The path and shape of a `file` or an `expect`, from its header, checked against the `declared`
/// shape.
pub(super) fn data_file(
    node: &Node,
    element: &Element,
    declared: Option<&[usize]>,
    scope: &Scope,
) -> Result<(PathBuf, Vec<usize>)> {
    let path = scope.path(node)?;
    let count = |shape: &[usize]| shape.iter().product::<usize>();
    let found =
        files::shape(&path, element, declared.map(count)).map_err(|error| node.locate(error))?;
    check_memory(&found, element).map_err(|error| node.locate(error))?;
    let Some(declared) = declared else { return Ok((path, found)) };
    // A flat file may fill any shape, but [2, 3] against [3, 2] is a mistake.
    let flat = declared.len() == 1 || found.len() == 1;
    if declared == found || (flat && count(declared) == count(&found)) {
        return Ok((path, declared.to_vec()));
    }
    Err(node.mistake(
        format!(
            "{} holds {found:?} of {element}, but the argument is {declared:?}",
            path.display()
        ),
        "make the sizes agree",
    ))
}

pub(super) fn check_memory(shape: &[usize], element: &Element) -> Result<()> {
    let bytes = shape.iter().fold(element.packed_size() as f64, |bytes, size| bytes * *size as f64);
    if bytes > MEMORY_BYTES as f64 { Err(too_much_memory(bytes)) } else { Ok(()) }
}

pub(super) fn too_much_memory(bytes: f64) -> Error {
    let (asked, limit) = ((bytes / f64::from(1 << 30)).ceil(), limits::MEMORY_GIB);
    Error::limit(format!("the pair asks for {asked} GiB of memory, past the limit of {limit} GiB"))
        .hint("make it smaller")
}
