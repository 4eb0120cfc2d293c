//! How each API sees an argument: its own type, shape and memory space.

use super::args::ArgTables;
use super::fields::{self, Holder};
use super::node::{CheckedTable, Node};
use super::scope::Scope;
use super::slots::Slot;
use super::{Address, Api, Arg, Compare, Contents, Role, Sampling, Space, View, shapes, values};
use kparity_core::data::Element;
use kparity_core::data::layout::{Layout, Packing};
use kparity_core::error::Result;

/// CUDA's names, then OpenCL's. OpenCL's own "clamp" is what CUDA calls `border`.
const ADDRESSES: [(&str, Address); 7] = [
    ("clamp", Address::Clamp),
    ("border", Address::Border),
    ("wrap", Address::Wrap),
    ("mirror", Address::Mirror),
    ("clamp_to_edge", Address::Clamp),
    ("repeat", Address::Wrap),
    ("mirrored_repeat", Address::Mirror),
];
const FILTERS: [(&str, bool); 3] = [("nearest", false), ("point", false), ("linear", true)];

/// One view for each slot.
pub(super) fn read(tables: &ArgTables, arg: &Arg, scope: &Scope) -> Result<[View; 2]> {
    let shared = &tables.shared;
    let views =
        [view(tables, scope.slots.0[0], arg, scope)?, view(tables, scope.slots.0[1], arg, scope)?];
    if views.iter().all(|view| view.space.sampling().is_none()) {
        let reason = "only an image is sampled: add space = \"image\"";
        shared.forbid(&["address", "filter", "normalized", "as_floats"], reason)?;
    }
    if views.iter().all(|view| view.space == Space::Local) {
        shared.forbid(&["fill", "file"], "the host cannot fill local memory")?;
    }
    Ok(views)
}

/// Whether the first of `tables` that has `null` sets it.
pub(super) fn is_null(tables: &[&CheckedTable]) -> Result<bool> {
    tables.iter().find_map(|table| table.get("null")).map_or(Ok(false), Node::flag)
}

fn view(tables: &ArgTables, slot: Slot, arg: &Arg, scope: &Scope) -> Result<View> {
    let (shared, own) = (&tables.shared, tables.sides[slot.index].as_ref());
    let is_null = is_null(&tables.of_side(slot))? || shared.flag("null")?;
    let is_taken = scope.slots.only(shared)?.is_none_or(|only| only == slot);
    let space = if is_null {
        Space::Null
    } else {
        space(shared, own, slot.api == Api::Cuda && is_taken, arg)?
    };
    let mut view = View::new(arg.element.clone(), arg.shape.clone(), space);
    if let Some(element) = ArgTables::vector(own)? {
        view.element = element;
    } else if !tables.fields.is_empty() && is_taken {
        let holder = Holder::Side(slot);
        view.element =
            fields::arrange(&tables.fields, &tables.of_side(slot), holder, scope)?.element;
    }
    check_element(own.and_then(|own| own.get("type")).unwrap_or(shared.node), &view, slot, arg)?;
    if let Some(own) = own {
        view.shape = shapes::shape(own, &view.element, scope)?.unwrap_or(view.shape);
        check_comparable(own, &view, arg)?;
        add_padding(own, &mut view, arg, scope)?;
    }
    let place = own.and_then(|own| own.get("space").or(own.get("null"))).or(shared.get("space"));
    check_space(place.or(shared.get("symbol")).unwrap_or(shared.node), &view, arg)?;
    Ok(view)
}

fn space(
    shared: &CheckedTable,
    own: Option<&CheckedTable>,
    has_symbols: bool,
    arg: &Arg,
) -> Result<Space> {
    let symbol = shared.string("symbol")?;
    let named = own.and_then(|own| own.get("space")).or(shared.get("space"));
    let (sampling, is_written) = (sampling(shared)?, !matches!(arg.role, Role::Input));
    let spaces = [
        ("global", Space::Global),
        ("constant", Space::Constant),
        ("local", Space::Local),
        ("image", if is_written { Space::Surface(sampling) } else { Space::Image(sampling) }),
        ("surface", Space::Surface(sampling)),
    ];
    let space = named.map(|node| node.choice("space", &spaces)).transpose()?;
    Ok(match (symbol, space) {
        (Some(symbol), _) if has_symbols => Space::Symbol(symbol),
        (_, Some(space)) => space,
        (_, None) if arg.shape.is_empty() => Space::Value,
        (Some(_), None) => Space::Constant,
        (None, None) => Space::Global,
    })
}

pub(super) fn sampling(arg: &CheckedTable) -> Result<Sampling> {
    let address = arg.read("address", |node| node.choice("address mode", &ADDRESSES))?;
    let linear = arg.read("filter", |node| node.choice("filter", &FILTERS))?.unwrap_or(false);
    if linear {
        arg.forbid(&["as_floats"], "a linear filter always gives floats")?;
    }
    let sampling = Sampling {
        address: address.unwrap_or_default(),
        linear,
        as_floats: linear || arg.flag("as_floats")?,
        normalized: arg.flag("normalized")?,
    };
    match arg.get("address") {
        // CUDA would silently clamp, and OpenCL leaves the result undefined.
        Some(node)
            if matches!(address, Some(Address::Wrap | Address::Mirror)) && !sampling.normalized =>
        {
            Err(node.mistake("this mode needs coordinates from 0 to 1", "add normalized = true"))
        }
        _ => Ok(sampling),
    }
}

/// A value must fit the side's own types, and a side must have every lane of an output's fields.
fn check_element(place: &Node, view: &View, slot: Slot, arg: &Arg) -> Result<()> {
    let [host, device] = Layout::matched(&arg.element, &view.element, slot.api.packing());
    if let (Contents::Data(value), []) = (&arg.contents, arg.shape.as_slice()) {
        for (from, to) in host.lanes.iter().zip(&device.lanes) {
            let number = from.scalar.read(&value.bytes()[from.offset..]);
            values::fit(number, to.scalar).map_err(|error| place.locate(error))?;
        }
    }
    if arg.checks().is_none() {
        return Ok(());
    }
    let all = Layout::new(&arg.element, Packing::Packed).lanes;
    match (0..all.len()).find(|lane| host.lanes.get(*lane) != Some(&all[*lane])) {
        None => Ok(()),
        Some(lane) => Err(place.mistake(
            format!(
                "output `{}` has no `{}` in {slot}",
                arg.name,
                arg.element.lane_name(lane).unwrap_or_default()
            ),
            "give the field the lanes that both sides have, and the other side a `type` of its own",
        )),
    }
}

/// An output's lanes must line up with the host's, or some would not be compared.
fn check_comparable(own: &CheckedTable, view: &View, arg: &Arg) -> Result<()> {
    let here = view.len() * view.element.lane_count();
    let shared = arg.len() * arg.element.lane_count();
    let lane_by_lane = arg.checks().is_some_and(|checks| checks.compare != Compare::Sum);
    if lane_by_lane && view.len() != arg.len() && here != shared {
        return Err(own.get("len").or(own.get("shape")).unwrap_or(own.node).mistake(
            format!("output `{}` has {shared} numbers, but {here} on this side", arg.name),
            "make the sizes agree, use `padding`, or add compare = \"sum\" if these are partial sums",
        ));
    }
    let [own_lanes, lanes] = [&view.element, &arg.element].map(Element::lane_count);
    let are_structs =
        matches!([&view.element, &arg.element], [Element::Struct(_), Element::Struct(_)]);
    if arg.checks().is_some() && are_structs && view.len() != arg.len() && own_lanes != lanes {
        own.forbid(&["len", "shape"], "an output whose fields differ by side has one size")?;
    }
    let is_sum = arg.checks().is_some() && !lane_by_lane;
    if is_sum && view.len() != arg.len() && own_lanes > 1 && own_lanes % lanes != 0 {
        return Err(own.get("type").unwrap_or(own.node).mistake(
            format!("partial sums of {} do not add up to one {}", view.element, arg.element),
            "with a `len` of its own, a side needs the same lanes",
        ));
    }
    Ok(())
}

fn add_padding(own: &CheckedTable, view: &mut View, arg: &Arg, scope: &Scope) -> Result<()> {
    let Some(node) = own.get("padding") else { return Ok(()) };
    let has_all_lanes =
        view.len() * view.element.lane_count() == arg.len() * arg.element.lane_count();
    let is_sum = arg.checks().is_some_and(|checks| checks.compare == Compare::Sum);
    if !matches!(view.space, Space::Global | Space::Constant) || !has_all_lanes || is_sum {
        let hint = "it needs a buffer with the argument's own lanes, and no compare = \"sum\"";
        return Err(node.mistake(format!("`{}` cannot have `padding`", arg.name), hint));
    }
    view.shape = vec![view.len().saturating_add(scope.count(node, 0)?)];
    shapes::check_memory(&view.shape, &view.element).map_err(|error| node.locate(error))
}

fn check_space(place: &Node, view: &View, arg: &Arg) -> Result<()> {
    let refuse = |problem: &str, hint: &str| {
        Err(place.mistake(format!("argument `{}` {problem}", arg.name), hint))
    };
    let image_texel = |element: &Element| matches!(element, Element::Vector { scalar, lanes: 1 | 2 | 4 } if scalar.size() <= 4);
    match (&view.space, &arg.role) {
        (Space::Null, Role::Output(_)) => {
            refuse("is an output, but null on one side", "make it `scratch = true`")
        }
        (Space::Local, Role::Output(_)) => {
            refuse("is an output in local memory", "the host can read only global memory")
        }
        (Space::Constant | Space::Symbol(_), Role::Output(_) | Role::Scratch) => {
            refuse("is written, but its space is read-only", "a kernel writes to global memory")
        }
        (Space::Local | Space::Image(_) | Space::Surface(_), _) if view.shape.is_empty() => {
            refuse("is a value, but its space is for buffers", "give it a `len` or a `shape`")
        }
        (Space::Image(_) | Space::Surface(_), _) if view.shape.len() > 3 => {
            refuse("has too many dimensions for an image", "an image has 1 to 3")
        }
        (Space::Image(_) | Space::Surface(_), _) if !image_texel(&view.element) => refuse(
            &format!("cannot be an image of {}", view.element),
            "an image has 1, 2 or 4 lanes of 8, 16 or 32 bits",
        ),
        _ => Ok(()),
    }
}
