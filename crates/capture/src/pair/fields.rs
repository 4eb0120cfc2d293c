//! An operand's type in a pair file, with its values and its pointers.

use std::collections::{BTreeSet, HashMap};

use super::toml_text::{Keys, number, one_or_list, table, text};
use crate::launch::{Operand, OperandKind, Target};
use kparity_core::data::layout::Layout;
use kparity_core::data::{Element, Field};

/// The argument that a pointer names, and the element there.
pub type NameTarget<'a> = &'a dyn Fn(Option<Target>) -> (String, usize);

pub struct TypeWriter<'a> {
    operand: &'a Operand,
    layout: Layout,
    targets: HashMap<usize, Target>,
    name: NameTarget<'a>,
}

impl<'a> TypeWriter<'a> {
    /// If the operand is a value or has pointers, `element` has its own layout.
    pub fn keys(operand: &'a Operand, element: &Element, name: NameTarget<'a>) -> Keys {
        let targets = operand.pointers.iter().copied().collect();
        let this = Self { operand, layout: Layout::new(element, operand.packing), targets, name };
        this.keys_at(element, &[0])
    }

    /// `firsts` has the first lane of each of its instances in the operand's element.
    fn keys_at(&self, element: &Element, firsts: &[usize]) -> Keys {
        let Element::Struct(fields) = element else { return self.leaf(element, firsts) };
        let (mut start, mut lines) = (0, String::new());
        for field in fields {
            let width = field.element.lane_count();
            let own = firsts
                .iter()
                .flat_map(|first| (0..field.count()).map(move |item| first + start + item * width));
            let mut keys = vec![("name", text(&field.name))];
            keys.extend(self.keys_at(&field.element, &Vec::from_iter(own)));
            keys.extend(field.len.map(|len| ("len", len.to_string())));
            keys.extend((field.align > 1).then(|| ("align", field.align.to_string())));
            keys.extend(field.packed.then(|| ("packed", "true".to_owned())));
            lines += &format!("  {},\n", table(keys).replace('\n', "\n  "));
            start += field.lane_count();
        }
        vec![("fields", format!("[\n{lines}]"))]
    }

    fn leaf(&self, element: &Element, firsts: &[usize]) -> Keys {
        if firsts.iter().any(|lane| self.operand.pointer_lanes.contains(lane)) {
            return self.pointers(firsts);
        }
        let mut keys = vec![("type", text(&element.to_string()))];
        if self.operand.kind == OperandKind::Value {
            let lanes = firsts
                .iter()
                .flat_map(|first| &self.layout.lanes[*first..][..element.lane_count()]);
            let mut values = Vec::from_iter(
                lanes.map(|it| number(it.scalar, &self.operand.before[it.offset..])),
            );
            if values.iter().all(|value| *value == values[0]) {
                values.truncate(1);
            }
            keys.push(("value", one_or_list(values)));
        }
        keys
    }

    fn pointers(&self, lanes: &[usize]) -> Keys {
        let starts = (0..self.operand.len).map(|element| element * self.layout.stride);
        let places = starts.flat_map(|start| {
            lanes.iter().map(move |lane| start + self.layout.lanes[*lane].offset)
        });
        let all = Vec::from_iter(places.map(|at| self.targets.get(&at).copied()));
        if all.iter().all(Option::is_none) && matches!(self.operand.element, Element::Struct(_)) {
            return vec![("null", "true".into())];
        }
        let mut all = Vec::from_iter(all.into_iter().map(self.name));
        let stride_at = |period: usize| {
            let stride = all.get(period)?.1.checked_sub(all[0].1)?;
            let follows =
                all.iter().zip(&all[period..]).all(|(a, b)| a.0 == b.0 && a.1 + stride == b.1);
            follows.then_some((period, stride))
        };
        let (period, stride) =
            stride_at(1).or_else(|| stride_at(lanes.len())).unwrap_or((all.len(), 0));
        all.truncate(period);
        let (mut names, offsets): (Vec<_>, Vec<_>) =
            all.into_iter().map(|(name, at)| (text(&name), at.to_string())).unzip();
        let has_offsets = offsets.iter().any(|offset| offset != "0");
        if has_offsets && names.iter().all(|name| *name == names[0]) {
            names.truncate(1);
        }
        let mut keys = vec![("points_to", one_or_list(names))];
        keys.extend(has_offsets.then(|| ("offset", one_or_list(offsets))));
        keys.extend((stride > 0).then(|| ("stride", stride.to_string())));
        keys
    }
}

/// The file of an output has no pointers, because they are not compared.
pub fn without_pointers(
    element: &Element,
    first: usize,
    lanes: &BTreeSet<usize>,
) -> Option<Element> {
    let Element::Struct(fields) = element else {
        return (!lanes.contains(&first)).then(|| element.clone());
    };
    let (mut start, mut kept) = (first, Vec::new());
    for field in fields {
        let width = field.element.lane_count();
        let items =
            lanes.range(start..start + field.lane_count()).map(|lane| (lane - start) % width);
        let own = without_pointers(&field.element, 0, &items.collect());
        kept.extend(own.map(|element| Field { element, ..field.clone() }));
        start += field.lane_count();
    }
    (!kept.is_empty()).then_some(Element::Struct(kept))
}
