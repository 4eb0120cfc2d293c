//! One way to run a pair: an API, a device, the programs and a list of launches.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Api, Build, Repeat, SideSpec};
use kparity_core::data::Element;
use kparity_core::data::layout::Layout;

#[derive(Debug, Clone, PartialEq)]
pub struct Side {
    pub api: Api,
    /// Which of the pair file's two sides it is made from.
    pub slot: usize,
    /// What the user asked for with `--a` or `--b`.
    pub spec: SideSpec,
    /// CUDA's ordinal or a UUID, if this side names a device of its own.
    pub device: Option<String>,
    /// One for each of the pair's arguments.
    pub views: Vec<View>,
    pub builds: Vec<Build>,
    pub steps: Vec<Step>,
    pub repeats: Vec<Repeat>,
}

/// One launch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    /// An index into [`Side::builds`].
    pub build: usize,
    pub entry: String,
    /// The kernel's parameters, as indices into the pair's arguments. OpenCL's `sampler_t`
    /// parameters are not listed: each gets the sampling of the image before it.
    pub args: Vec<usize>,
    /// Work-items in one to three dimensions, before rounding up to whole groups.
    pub global: Vec<usize>,
    /// As many dimensions as `global`; `None` leaves it to the OpenCL driver.
    pub local: Option<Vec<usize>>,
    /// The dynamic shared memory that the pair file asks for by `shared_bytes`.
    pub shared_bytes: usize,
    /// The `local` arguments that a CUDA kernel gets as dynamic shared memory, if it uses any.
    pub locals: Vec<usize>,
    /// The pair file's other side has no such step.
    pub alone: bool,
    /// CUDA only: all its groups run at once, so that they can wait for one another.
    pub cooperative: bool,
    /// CUDA only: the groups in a cluster, in as many dimensions as `global`.
    pub cluster: Option<Vec<usize>>,
}

/// An argument as one side sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub element: Element,
    pub shape: Vec<usize>,
    pub space: Space,
    /// Where it lies, if it has no memory of its own.
    pub inside: Option<Place>,
    pub pointers: Vec<Pointers>,
}

/// A place in the memory of an argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub arg: usize,
    /// In bytes.
    pub offset: usize,
}

/// The lanes of one field that hold addresses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pointers {
    /// Their indices in an element.
    pub lanes: Vec<usize>,
    /// The pointers take these in turn, through the whole buffer. Each has the bytes by which it
    /// moves on after each turn. `None` is a null pointer.
    pub targets: Vec<Option<(Place, usize)>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Space {
    /// Passed by value.
    Value,
    Global,
    /// OpenCL's `__constant` pointer; a plain pointer in CUDA.
    Constant,
    /// CUDA's `__constant__` variable of this name.
    Symbol(String),
    Local,
    /// A read-only image: CUDA's texture.
    Image(Sampling),
    /// An image that kernels can write: CUDA's surface.
    Surface(Sampling),
    /// A null pointer.
    Null,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampling {
    pub address: Address,
    pub linear: bool,
    /// Coordinates run from 0 to 1.
    pub normalized: bool,
    /// Integer texels are read and written as floats from 0 to 1. A linear filter needs that.
    pub as_floats: bool,
}

/// What a read outside an image gives, by CUDA's names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Address {
    #[default]
    Clamp,
    Border,
    Wrap,
    Mirror,
}

impl Side {
    /// The side as it is written after `--a` or `--b`: `cuda`, `cuda,nvrtc=11.8`.
    pub fn label(&self) -> String {
        self.spec.to_string()
    }

    /// Whether its arguments would have the same layout by this API's rules.
    pub fn is_padded_as_in(&self, api: Api) -> bool {
        self.reached()
            .iter()
            .all(|arg| self.views[*arg].layout(self.api) == self.views[*arg].layout(api))
    }

    /// The arguments that its kernels can reach.
    pub fn reached(&self) -> BTreeSet<usize> {
        reached(&self.views, &self.steps, &self.repeats)
    }

    /// The index of each step, with that of the step which does the same work in `other`.
    pub fn counterparts(&self, other: &Self) -> Vec<[usize; 2]> {
        let [own, theirs] = [self, other].map(|side| {
            let is_shared =
                move |index: &usize| self.slot == other.slot || !side.steps[*index].alone;
            (0..side.steps.len()).filter(is_shared)
        });
        own.zip(theirs).map(<[usize; 2]>::from).collect()
    }
}

/// The arguments that kernels get as parameters or symbols, and all that those lead to.
pub fn reached(views: &[View], steps: &[Step], repeats: &[Repeat]) -> BTreeSet<usize> {
    let symbols = (0..views.len()).filter(|arg| matches!(views[*arg].space, Space::Symbol(_)));
    let mut waiting =
        Vec::from_iter(steps.iter().flat_map(|step| step.args.clone()).chain(symbols));
    let mut found = BTreeSet::new();
    while let Some(arg) = waiting.pop() {
        if found.insert(arg) {
            waiting.extend(views[arg].inside.map(|place| place.arg));
            waiting.extend(views[arg].pointed_to());
            let swaps = repeats.iter().flat_map(|repeat| &repeat.swaps);
            waiting.extend(swaps.filter(|swap| swap.contains(&arg)).flatten());
        }
    }
    found
}

impl Space {
    /// An image's sampling; `None` for any other space.
    pub fn sampling(&self) -> Option<Sampling> {
        match self {
            Self::Image(sampling) | Self::Surface(sampling) => Some(*sampling),
            _ => None,
        }
    }
}

impl View {
    pub fn new(element: Element, shape: Vec<usize>, space: Space) -> Self {
        Self { element, shape, space, inside: None, pointers: Vec::new() }
    }

    /// The arguments that its pointers name.
    pub fn pointed_to(&self) -> impl Iterator<Item = usize> {
        self.pointers.iter().flat_map(|field| field.targets.iter().flatten()).map(|(to, _)| to.arg)
    }

    /// The byte offset of each pointer that it holds, and where that points.
    pub fn addresses(&self, api: Api) -> Vec<(usize, Option<Place>)> {
        let (layout, mut all) = (self.layout(api), Vec::new());
        for Pointers { lanes, targets } in &self.pointers {
            all.extend((0..self.len() * lanes.len()).map(|index| {
                let (element, lane) = (index / lanes.len(), lanes[index % lanes.len()]);
                let to = targets[index % targets.len()].map(|(first, stride)| Place {
                    offset: first.offset + index / targets.len() * stride,
                    ..first
                });
                (element * layout.stride + layout.lanes[lane].offset, to)
            }));
        }
        all
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn layout(&self, api: Api) -> Layout {
        Layout::new(&self.element, api.packing())
    }

    pub fn size(&self, api: Api) -> usize {
        self.len() * self.layout(api).stride
    }
}

impl Step {
    /// The global size, rounded up to whole groups.
    pub fn rounded_global(&self) -> Vec<usize> {
        match &self.local {
            Some(local) => {
                self.global.iter().zip(local).map(|(g, l)| g.next_multiple_of(*l)).collect()
            }
            None => self.global.clone(),
        }
    }
}
