//! Arguments that refer to others: views into a buffer, and pointers inside structs and buffers.

use std::collections::HashMap;

use super::args::ArgTables;
use super::fields::{self, DeclaredField, Holder};
use super::node::{CheckedTable, Node, too_many};
use super::scope::Scope;
use super::slots::Slot;
use super::{Arg, Contents, Place, Pointers, Role, Space, View, limits, views};
use kparity_core::data::Element;
use kparity_core::error::Result;

/// Finds the argument that a `points_to` names: its index, and how the host and the side have it.
pub(super) type FindTarget<'f> = &'f dyn Fn(&Node) -> Result<(usize, &'f Arg, &'f View)>;

/// An argument with `view`, which lies in the argument at the index `base`.
pub(super) fn view(
    tables: &ArgTables,
    name: String,
    base: usize,
    (host, of_base): (&Arg, &[View; 2]),
    scope: &Scope,
) -> Result<(Arg, [View; 2])> {
    let shared = &tables.shared;
    let has_image = of_base.iter().any(|view| view.space.sampling().is_some());
    let keys: &[&str] = if has_image {
        &["view", "address", "filter", "normalized", "as_floats"]
    } else {
        &["view", "offset"]
    };
    let reason = format!("its size, contents and checks are those of `{}`", host.name);
    tables.allow_only(keys, &reason)?;
    let named = shared.require("view", "")?;
    let side = |slot: Slot| {
        let (whole, own) = (&of_base[slot.index], tables.of_side(slot));
        let element = ArgTables::vector(own.iter().copied())?.unwrap_or(whole.element.clone());
        let mut view = View::new(element, whole.shape.clone(), Space::Null);
        if views::is_null(&own)? || whole.space == Space::Null {
            return Ok(view);
        }
        if let Some(stored) = whole.space.sampling() {
            let sampling = views::sampling(shared)?;
            let is_integer = !whole.element.members()[0].0.is_float();
            if view.element != whole.element
                || (is_integer && sampling.as_floats != stored.as_floats)
            {
                let message =
                    format!("a view cannot change the format of the image `{}`", host.name);
                return Err(
                    named.mistake(message, "give both one `type`, and for integers one `filter`")
                );
            }
            view.inside = Some(Place { arg: base, offset: 0 });
            return Ok(View { space: Space::Image(sampling), ..view });
        }
        check_is_buffer(named, host, whole, slot)?;
        let spaces = [("global", Space::Global), ("constant", Space::Constant)];
        let space = own.iter().find_map(|table| table.get("space"));
        view.space = space.map_or(Ok(whole.space.clone()), |node| node.choice("space", &spaces))?;
        let offset = shared.read("offset", |node| bytes_to(node, 0, host, whole, slot, scope))?;
        let offset = offset.unwrap_or(0);
        view.shape = vec![(whole.size(slot.api) - offset) / view.layout(slot.api).stride];
        Ok(View { inside: Some(Place { arg: base, offset }), ..view })
    };
    let views = [side(scope.slots.0[0])?, side(scope.slots.0[1])?];
    let (element, shape) = (views[0].element.clone(), vec![1]);
    Ok((Arg { name, element, shape, contents: Contents::Blank, role: Role::Input }, views))
}

/// The pointers in one side's `view` of an argument.
pub(super) fn held(
    tables: &ArgTables,
    view: &View,
    slot: Slot,
    find: FindTarget,
    scope: &Scope,
) -> Result<Vec<Pointers>> {
    let pointers = |table: &CheckedTable, lanes: Vec<usize>| -> Result<Pointers> {
        let targets = targets(table, view.len().saturating_mul(lanes.len()), slot, find, scope)?;
        Ok(Pointers { lanes, targets })
    };
    let is_buffer_of_them = tables.shared.get("points_to").is_some();
    let has_fields = fields::innermost(&tables.fields).iter().any(|field| field.is_pointer());
    if view.space == Space::Null || !(is_buffer_of_them || has_fields) {
        return Ok(Vec::new());
    }
    if let Some(own) = &tables.sides[slot.index] {
        own.forbid(&["type"], "the argument holds pointers")?;
    }
    if view.space == Space::Local || view.space.sampling().is_some() {
        let message = format!("{} holds pointers, which its space cannot", tables.shared.what);
        return Err(tables.shared.node.mistake(message, "put it in global or constant memory"));
    }
    if is_buffer_of_them {
        return Ok(vec![pointers(&tables.shared, vec![0])?]);
    }
    let own = fields::arrange(&tables.fields, &tables.of_side(slot), Holder::Side(slot), scope)?;
    let mut by_field = HashMap::<*const DeclaredField, Vec<usize>>::new();
    for (field, lanes) in own.members.iter().zip(Element::member_lanes(&own.element)) {
        by_field.entry(*field).or_default().extend(lanes);
    }
    let with_lanes = own.members.iter().filter(|field| field.is_pointer()).filter_map(|field| {
        by_field.remove(&std::ptr::from_ref(*field)).map(|lanes| pointers(&field.table, lanes))
    });
    with_lanes.collect()
}

/// Where the `count` pointers of one field lead.
fn targets(
    table: &CheckedTable,
    count: usize,
    slot: Slot,
    find: FindTarget,
    scope: &Scope,
) -> Result<Vec<Option<(Place, usize)>>> {
    if count > limits::POINTERS {
        return Err(table.node.locate(too_many(count, "pointers", limits::POINTERS)));
    }
    let Some(list) = table.get("points_to") else { return Ok(vec![None]) };
    let (names, offsets) = (list.items(), table.items("offset"));
    let listed = names.len().max(offsets.len());
    let fits = |items: &[Node]| items.len() == listed || items.len() == 1;
    if names.is_empty() || listed > count || !fits(names) || !(offsets.is_empty() || fits(offsets))
    {
        return Err(list.mistake(
            format!(
                "{} buffers and {} offsets are listed for {count} pointers",
                names.len(),
                offsets.len()
            ),
            "list one, or one for each pointer; an array of pointers has a `len`",
        ));
    }
    let target = |index: usize| {
        let named = &names[index % names.len()];
        let (arg, host, view) = find(named)?;
        if view.space == Space::Null {
            return Ok(None);
        }
        if view.space.sampling().is_none() {
            check_is_buffer(named, host, view, slot)?;
        }
        if view.inside.is_some() || view.space.sampling().is_some() {
            table.forbid(&["offset", "stride"], "a view or an image is named as a whole")?;
        }
        let bytes = |node, more| bytes_to(node, more, host, view, slot, scope);
        let first = offsets.get(index).or(offsets.first());
        let offset = first.map_or(Ok(0), |node| bytes(node, 0))?;
        let turns = (count - 1 - index) / listed;
        let Some(node) = table.get("stride").filter(|_| turns > 0) else {
            return Ok(Some((Place { arg, offset }, 0)));
        };
        let (first, stride) = (first.map_or(Ok(0), |n| scope.count(n, 0))?, scope.count(node, 0)?);
        bytes(node, stride.saturating_mul(turns - 1).saturating_add(first))?;
        Ok(Some((Place { arg, offset }, bytes(node, 0)?)))
    };
    (0..listed).map(target).collect()
}

fn check_is_buffer(node: &Node, host: &Arg, view: &View, slot: Slot) -> Result<()> {
    match view.space {
        Space::Global | Space::Constant => Ok(()),
        _ => Err(node.mistake(
            format!("`{}` is not a buffer in {slot}, so nothing can point into it", host.name),
            "name an argument in global or constant memory",
        )),
    }
}

/// The byte in `view` at which the host's element `node + more` starts. It may be the buffer's end.
fn bytes_to(
    node: &Node,
    more: usize,
    host: &Arg,
    view: &View,
    slot: Slot,
    scope: &Scope,
) -> Result<usize> {
    let (element, layout) = (scope.count(node, 0)?.saturating_add(more), view.layout(slot.api));
    let is_by_element = view.len() == host.len() || view.element == host.element;
    let bytes = (element <= host.len().max(view.len())).then(|| match is_by_element {
        true => element * layout.stride,
        false => layout.locate(element * host.element.lane_count()).0,
    });
    bytes.filter(|bytes| *bytes <= view.size(slot.api)).ok_or_else(|| {
        let message = format!("element {element} is past the end of `{}` in {slot}", host.name);
        node.mistake(message, "offsets and strides count the buffer's elements, not bytes")
    })
}
