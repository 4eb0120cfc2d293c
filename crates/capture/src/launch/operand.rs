//! One value, buffer or image of a launch, with its type.

use std::collections::BTreeSet;
use std::ops::{Deref, Range};
use std::sync::Arc;

use kparity_core::data::layout::{Layout, Packing};
use kparity_core::data::{Element, Scalar};
use kparity_model::pair::Sampling;

/// A part of a snapshot's bytes. A clone shares them.
#[derive(Clone, Default)]
pub struct Bytes(Arc<Vec<u8>>, Range<usize>);

#[derive(Debug, Clone, PartialEq)]
pub enum OperandKind {
    Value,
    Global,
    Constant,
    /// CUDA's `__constant__` variable of this name.
    Symbol(String),
    /// An OpenCL image has no sampling if the sampler is in the source.
    Image {
        shape: Vec<usize>,
        sampling: Option<Sampling>,
        as_floats: bool,
        is_surface: bool,
    },
    Local,
    Null,
    View(Target),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Target {
    pub operand: usize,
    /// In bytes.
    pub offset: usize,
}

/// What an output holds before the launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Start {
    Recorded,
    /// The kernel reads none of it, and writes some.
    PartlyBlank,
    Blank,
}

#[derive(Clone)]
pub struct Operand {
    pub name: String,
    pub kind: OperandKind,
    pub element: Element,
    pub packing: Packing,
    pub is_guess: bool,
    pub len: usize,
    pub before: Bytes,
    pub after: Bytes,
    /// By this launch, or by another of its kernel.
    pub is_written: bool,
    pub start: Start,
    /// The kernel writes the same values in another order each time.
    pub is_unordered: bool,
    /// The kernel really writes only zeros or infinities there.
    pub is_trivial: bool,
    /// The lanes of an element that hold pointers.
    pub pointer_lanes: BTreeSet<usize>,
    /// Those that are not null, by the byte at which each is stored.
    pub pointers: Vec<(usize, Target)>,
    /// Its memory's id, and the byte there at which it starts.
    pub home: Option<(u64, usize)>,
    /// The bytes in a row, and from one row to the next.
    pub pitch: Option<[usize; 2]>,
}

impl Bytes {
    pub fn part(&self, range: Range<usize>) -> Self {
        Self(self.0.clone(), self.1.start + range.start..self.1.start + range.end)
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        let all = 0..bytes.len();
        Self(Arc::new(bytes), all)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl Operand {
    /// It has no contents.
    pub fn new(name: &str, kind: OperandKind, packing: Packing) -> Self {
        let (before, after, pointer_lanes, pointers) = Default::default();
        Self {
            name: name.into(),
            kind,
            element: Element::scalar(Scalar::U8),
            packing,
            is_guess: false,
            len: 1,
            before,
            after,
            is_written: false,
            start: Start::Recorded,
            is_unordered: false,
            is_trivial: false,
            pointer_lanes,
            pointers,
            home: None,
            pitch: None,
        }
    }

    pub fn layout(&self) -> Layout {
        Layout::new(&self.element, self.packing)
    }

    pub fn has_changed(&self) -> bool {
        *self.before != *self.after
    }

    /// Whether its name is from the source.
    pub fn has_own_name(&self) -> bool {
        let is_numbered = self.name.strip_prefix("arg").is_some_and(|it| it.parse::<u16>().is_ok());
        !is_numbered && !self.name.ends_with("_target")
    }

    pub fn is_image(&self) -> bool {
        matches!(self.kind, OperandKind::Image { .. })
    }

    /// Those of the elements that the launch changed.
    pub fn changed_elements(&self) -> impl Iterator<Item = usize> {
        let stride = self.layout().stride;
        let both = self.before.chunks(stride).zip(self.after.chunks(stride));
        both.enumerate().filter(|(_, (before, after))| before != after).map(|(at, _)| at)
    }

    pub fn has_contents(&self) -> bool {
        !matches!(self.kind, OperandKind::Local | OperandKind::Null | OperandKind::View(_))
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, OperandKind::Global | OperandKind::Constant | OperandKind::Symbol(_))
    }
}
