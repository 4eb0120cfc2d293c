//! The keys of an argument that is a buffer or an image, and its data files.

use std::borrow::Cow;

use rayon::prelude::*;

use super::fields::{NameTarget, TypeWriter, without_pointers};
use super::toml_text::{Keys, list, table, text};
use crate::joint::common::{Common, sampling};
use crate::launch::{Operand, OperandKind, Start};
use kparity_core::data::Element;
use kparity_core::data::layout::{Layout, Mapping, convert_part};
use kparity_core::error::Result;
use kparity_model::pair::Address;

/// Stores an argument's bytes, and gives their file.
pub type StoreData<'a> = &'a mut dyn FnMut(&[u8]) -> Result<String>;

pub struct BufferWriter<'a> {
    /// One or two, each with its side's key. The first gives the contents.
    pub takers: &'a [(&'static str, &'a Operand)],
    pub common: &'a Common,
    pub is_output: bool,
    pub is_sum: bool,
}

impl BufferWriter<'_> {
    fn operands(&self) -> impl Iterator<Item = &Operand> + Clone {
        self.takers.iter().map(|it| it.1)
    }

    fn first(&self) -> &Operand {
        self.takers[0].1
    }

    /// An input is as long as the longer side's. Of an output, that side's end is padding.
    fn len(&self) -> usize {
        let Common { host, sides, .. } = self.common;
        let is_same = sides.iter().all(|side| side.element == host.element);
        match self.is_output {
            _ if self.is_sum => sides[0].len,
            false if is_same => sides[0].len.max(sides[1].len),
            _ => host.len,
        }
    }

    /// With `expects`, an output must be what the first side's program got.
    pub fn keys(&self, expects: bool, name: NameTarget, store: StoreData) -> Result<Keys> {
        let mut keys = self.type_keys(name);
        let shape = self.operands().find_map(|it| match &it.kind {
            OperandKind::Image { shape, .. } => Some(("shape", list(shape))),
            _ => None,
        });
        keys.push(shape.unwrap_or(("len", self.len().to_string())));
        let start = self
            .operands()
            .map(|it| it.start)
            .min()
            .filter(|_| self.is_output)
            .unwrap_or(Start::Recorded);
        if start == Start::Recorded && keys[0].0 != "points_to" {
            let contents = self.host_bytes(|it| &it.before);
            keys.push(match self.is_sum || contents.iter().all(|byte| *byte == 0) {
                true => ("fill", "{ constant = 0 }".into()),
                false => ("file", text(&store(&contents)?)),
            });
        }
        if self.is_output {
            keys.extend(self.output_keys(start));
            if expects {
                keys.push(("expect", text(&store(&self.host_bytes(|it| &it.after))?)));
            }
        } else if self.operands().any(|it| it.is_written) {
            keys.push(("scratch", "true".into()));
        }
        keys.extend(self.memory_keys());
        Ok(keys)
    }

    fn type_keys(&self, name: NameTarget) -> Keys {
        let Common { host, sides, .. } = self.common;
        let row = |element: &Element| match element {
            Element::Struct(fields) => fields.first().cloned(),
            Element::Vector { .. } => None,
        };
        let Some(shared) = row(&host.element).filter(|_| sides[0].element != sides[1].element)
        else {
            return TypeWriter::keys(self.first(), &host.element, name);
        };
        let mut keys = vec![
            ("name", text(&shared.name)),
            ("type", text(&shared.element.to_string())),
            ("len", shared.count().to_string()),
        ];
        for ((key, _), side) in self.takers.iter().zip(sides) {
            let own = row(&side.element).filter(|own| *own != shared);
            keys.extend(own.map(|own| (*key, table([("len", own.count().to_string())]))));
        }
        vec![("fields", list([table(keys)]))]
    }

    fn output_keys(&self, start: Start) -> Keys {
        let has_nan = |operand: &Operand, bytes: &[u8]| {
            let layout = operand.layout();
            let is_nan = |element: &[u8]| {
                layout
                    .lanes
                    .iter()
                    .any(|it| it.scalar.read(&element[it.offset..]).as_f64().is_nan())
            };
            layout.lanes.iter().any(|it| it.scalar.is_float())
                && bytes.par_chunks_exact(layout.stride).any(is_nan)
        };
        let first = self.first();
        let starts_with_nan = start == Start::Recorded && has_nan(first, &first.before);
        let ends_with_nan = self
            .operands()
            .take(if starts_with_nan { 1 } else { 2 })
            .all(|it| has_nan(it, &it.after));
        let allowed = [
            ("partial", start == Start::PartlyBlank),
            ("unchanged", start == Start::Recorded && !first.has_changed()),
            ("nan", ends_with_nan),
            ("trivial", self.operands().any(|it| it.is_trivial)),
        ];
        let allowed = Vec::from_iter(allowed.iter().filter(|it| it.1).map(|it| text(it.0)));
        let is_sorted = self.operands().any(|it| it.is_unordered);
        let compare = self.is_sum.then_some("sum").or(is_sorted.then_some("sorted"));
        let mut keys = vec![("output", "true".to_owned())];
        keys.extend(compare.map(|how| ("compare", text(how))));
        keys.extend((!allowed.is_empty()).then(|| ("allow", list(allowed))));
        keys
    }

    /// Where it is on each side, and how an image is read.
    fn memory_keys(&self) -> Keys {
        let mut keys = Keys::from_iter(self.operands().find_map(|it| match &it.kind {
            OperandKind::Symbol(name) => Some(("symbol", text(name))),
            _ => None,
        }));
        let space = |operand: &Operand| match operand.kind {
            OperandKind::Image { is_surface: true, .. } => Some("surface"),
            OperandKind::Image { .. } => Some("image"),
            OperandKind::Constant if !self.is_output => Some("constant"),
            OperandKind::Global => (!keys.is_empty()).then_some("global"),
            _ => None,
        };
        let spaces =
            Vec::from_iter(self.operands().map(|it| space(it).map(|word| ("space", text(word)))));
        let is_one_space = spaces.iter().all(|space| *space == spaces[0]);
        keys.extend(spaces[0].clone().filter(|_| is_one_space));
        let read = sampling(self.operands()).unwrap_or_default();
        let address = format!("{:?}", read.address).to_lowercase();
        keys.extend((read.address != Address::default()).then(|| ("address", text(&address))));
        keys.extend(read.linear.then(|| ("filter", text("linear"))));
        keys.extend(read.normalized.then(|| ("normalized", "true".into())));
        keys.extend((read.as_floats && !read.linear).then(|| ("as_floats", "true".into())));
        for (side, space) in spaces.into_iter().enumerate() {
            let own =
                [self.size_keys(side), Keys::from_iter(space.filter(|_| !is_one_space))].concat();
            keys.extend((!own.is_empty()).then(|| (self.takers[side].0, table(own))));
        }
        keys
    }

    fn size_keys(&self, side: usize) -> Keys {
        let (host, own, len) = (&self.common.host, &self.common.sides[side], self.len());
        let is_other_type =
            own.element != host.element && matches!(own.element, Element::Vector { .. });
        let is_limited =
            matches!(self.takers[side].1.kind, OperandKind::Constant | OperandKind::Symbol(_));
        let mut keys =
            Keys::from_iter(is_other_type.then(|| ("type", text(&own.element.to_string()))));
        if own.len != len && (is_other_type || self.is_sum || is_limited && !self.is_output) {
            keys.push(("len", own.len.to_string()));
        } else if own.len > len {
            keys.push(("padding", (own.len - len).to_string()));
        }
        keys
    }

    /// The first side's values as the host holds them. Past that side's end come the other's.
    fn host_bytes<'s>(&'s self, which: impl Fn(&'s Operand) -> &'s [u8]) -> Cow<'s, [u8]> {
        let Common { host, sides, .. } = self.common;
        let stripped =
            self.is_output.then(|| without_pointers(&host.element, 0, &self.first().pointer_lanes));
        let element = stripped.flatten().unwrap_or_else(|| host.element.clone());
        let size = self.len() * element.packed_size();
        let layouts = |side: usize| {
            Layout::matched(&element, &sides[side].element, self.takers[side].1.packing)
        };
        let ([to, from], own) = (layouts(0), which(self.first()));
        if to == from && own.len() >= size {
            return own[..size].into();
        }
        let mut bytes = vec![0; size];
        for side in (0..self.takers.len()).rev() {
            let [to, from] = layouts(side);
            let mapping = if sides[side].element == host.element {
                Mapping::ByElement
            } else {
                Mapping::between(sides[side].len, host.len)
            };
            convert_part(which(self.takers[side].1), &from, &mut bytes, &to, mapping);
        }
        bytes.into()
    }
}
