//! All of a pair's arguments, which may name one another in any order.

use super::args::ArgTables;
use super::node::{CheckedTable, Node, suggest};
use super::scope::Scope;
use super::shapes::{MEMORY_BYTES, too_much_memory};
use super::slots::Slot;
use super::{Arg, Contents, Side, View, limits, values};
use super::{pointers, views};
use kparity_core::error::Result;

/// An argument, and how each side sees it.
pub(super) struct DeclaredArg {
    pub arg: Arg,
    views: [View; 2],
    /// The other side's kernels do not take it, unless their `args` say so.
    pub only: Option<Slot>,
}

impl DeclaredArg {
    pub fn view(&self, slot: Slot) -> &View {
        &self.views[slot.index]
    }
}

/// The index of the argument that `node` names.
pub(super) fn index_of<'n>(
    node: &Node,
    names: impl Iterator<Item = &'n str> + Clone,
) -> Result<usize> {
    let name = node.text()?;
    names
        .clone()
        .position(|known| known == name)
        .ok_or_else(|| node.mistake(format!("no [[arg]] is named `{name}`"), suggest(name, names)))
}

pub(super) fn read(pair: &CheckedTable, seed: u64, scope: &Scope) -> Result<Vec<DeclaredArg>> {
    let nodes = pair.read("arg", |node| node.at_most(limits::ARGS, "arguments"))?;
    let (mut tables, mut names) = (Vec::new(), Vec::new());
    for node in nodes.unwrap_or_default() {
        let own = ArgTables::new(node, scope.slots)?;
        names.push(values::unique_name(&own.shared, names.iter())?);
        tables.push(own);
    }
    let index = |node: &Node| index_of(node, names.iter().map(String::as_str));
    // A struct can copy a plain argument, and a view can lie in either.
    let ranks = Vec::from_iter(tables.iter().map(|own| {
        let has = |key| own.shared.get(key).is_some();
        if has("view") {
            2
        } else {
            usize::from(
                has("fields") || has("points_to") || own.shared.flag("null").unwrap_or(false),
            )
        }
    }));
    let mut order = Vec::from_iter(0..tables.len());
    order.sort_by_key(|arg| ranks[*arg]);
    let (mut done, mut bytes) = (Vec::from_iter(order.iter().map(|_| None::<DeclaredArg>)), 0);
    for arg in order {
        let earlier = |node: &Node, below: usize, hint: &str| -> Result<(usize, &DeclaredArg)> {
            let named = index(node)?;
            let found = done[named].as_ref().filter(|_| ranks[named] < below);
            let refuse = || node.mistake(format!("`{}` cannot be named here", names[named]), hint);
            Ok((named, found.ok_or_else(refuse)?))
        };
        let (own, name) = (&mut tables[arg], names[arg].clone());
        let (host, views) = if let Some(node) = own.shared.get("view") {
            let (base, found) = earlier(node, 2, "name the buffer itself, not a view of it")?;
            pointers::view(own, name, base, (&found.arg, &found.views), scope)?
        } else {
            let hint = "`from` names an argument with a `type` and contents of its own";
            let find = |node: &Node| Ok(earlier(node, 1, hint)?.1.arg.clone());
            let mut host = own.arg(name, &find, seed, scope)?;
            let views = views::read(own, &host, scope)?;
            fill_the_longer_side(&mut host, &views);
            let on_device =
                views[0].size(scope.slots.0[0].api).max(views[1].size(scope.slots.0[1].api));
            bytes += on_device.max(host.len() * host.element.packed_size());
            (host, views)
        };
        if bytes > MEMORY_BYTES {
            return Err(own.shared.node.locate(too_much_memory(bytes as f64)));
        }
        done[arg] = Some(DeclaredArg { arg: host, views, only: scope.slots.only(&own.shared)? });
    }
    let mut args = Vec::from_iter(done.into_iter().flatten());
    for (arg, own) in tables.iter().enumerate() {
        for slot in scope.slots.0 {
            let find = |node: &Node| index(node).map(|to| (to, &args[to].arg, args[to].view(slot)));
            let held = pointers::held(own, args[arg].view(slot), slot, &find, scope);
            // What only CUDA takes may hold what OpenCL has no pointer to.
            let is_taken = args[arg].only.is_none_or(|only| only == slot);
            args[arg].views[slot.index].pointers =
                if is_taken { held? } else { held.unwrap_or_default() };
        }
    }
    Ok(args)
}

/// If one side has a longer `len` of its own, an input's fill is extended to that length.
fn fill_the_longer_side(arg: &mut Arg, views: &[View; 2]) {
    let is_filled_input = matches!(arg.contents, Contents::Fill(_)) && arg.checks().is_none();
    if is_filled_input && views.iter().all(|view| view.element == arg.element) {
        for view in views {
            if view.len() > arg.len() {
                arg.shape.clone_from(&view.shape);
            }
        }
    }
}

/// Without an output that both sides are given, a pair could not fail.
pub(super) fn require_output(
    pair: &CheckedTable,
    args: &[DeclaredArg],
    sides: &[Side; 2],
) -> Result<()> {
    let outputs = Vec::from_iter((0..args.len()).filter(|i| args[*i].arg.checks().is_some()));
    let [a, b] = sides.each_ref().map(Side::reached);
    let tables = pair.items("arg");
    match outputs.first() {
        None => Err(tables.last().unwrap_or(pair.node).mistake(
            "the pair has no output, so nothing would be compared",
            "add output = true to the [[arg]] that the kernel writes",
        )),
        Some(_) if outputs.iter().any(|index| a.contains(index) && b.contains(index)) => Ok(()),
        Some(first) => Err(tables[*first].mistake(
            "no output is passed to both sides, so nothing would be compared",
            format!("add `{}` to each side's `args`", args[*first].arg.name),
        )),
    }
}
