//! `[repeat]`: steps that run several times, with buffers that swap after each turn.

use std::mem::discriminant;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::declared::{DeclaredArg, index_of};
use super::node::{CheckedTable, Node, Value, suggest, too_many};
use super::scope::Scope;
use super::slots::{Slot, Slots};
use super::{Space, limits};
use kparity_core::error::Result;

const KEYS: &[&str] = &["count", "steps", "swap", "only"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    /// Indices into the side's steps.
    pub steps: Range<usize>,
    pub count: usize,
    /// After each turn, each argument in a list gets the buffer of the next, and the last gets the
    /// first's.
    pub swaps: Vec<Vec<usize>>,
}

/// One launch of a step.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct StepLaunch {
    pub step: usize,
    /// For each argument, the one whose memory it has in this launch.
    pub buffers: Vec<usize>,
}

/// Every launch in one run of a side, in order.
pub fn unroll(steps: usize, args: usize, repeats: &[Repeat]) -> Vec<StepLaunch> {
    let (mut launches, mut buffers, mut next) = (Vec::new(), Vec::from_iter(0..args), 0);
    while next < steps {
        let once = Repeat { steps: next..next + 1, count: 1, swaps: Vec::new() };
        let repeat = repeats.iter().find(|repeat| repeat.steps.start == next).unwrap_or(&once);
        for _ in 0..repeat.count {
            launches.extend(
                repeat.steps.clone().map(|step| StepLaunch { step, buffers: buffers.clone() }),
            );
            for neighbours in repeat.swaps.iter().flat_map(|swap| swap.windows(2)) {
                buffers.swap(neighbours[0], neighbours[1]);
            }
        }
        next = repeat.steps.end;
    }
    launches
}

/// The repeats of one side. `steps` has every `[[step]]`: its `name`, and whether the side has it.
pub(super) fn read(
    nodes: &[Node],
    steps: &[(Option<&str>, bool)],
    args: &[DeclaredArg],
    slot: Slot,
    scope: &Scope,
) -> Result<Vec<Repeat>> {
    let own_before = |end: usize| steps[..end].iter().filter(|(_, is_own)| *is_own).count();
    let (mut repeats, mut launches) = (Vec::<Repeat>::new(), own_before(steps.len()));
    for node in nodes {
        let table = node.table("[repeat]", KEYS)?;
        let counted = table.require("count", "10")?;
        let (count, written) = (scope.count(counted, 1)?, range(&table, steps)?);
        let (own, swaps) =
            (own_before(written.start)..own_before(written.end), swaps(&table, args, scope.slots)?);
        if own.is_empty() || scope.slots.only(&table)?.is_some_and(|only| only != slot) {
            continue;
        }
        if repeats.iter().any(|other| other.steps.start < own.end && own.start < other.steps.end) {
            return Err(node.mistake("a step is in two repeats", "list each repeat's own `steps`"));
        }
        launches = launches.saturating_add(own.len().saturating_mul(count - 1));
        if launches > limits::LAUNCHES {
            return Err(counted.locate(too_many(launches, "launches", limits::LAUNCHES)));
        }
        repeats.push(Repeat { steps: own, count, swaps });
    }
    Ok(repeats)
}

fn range(table: &CheckedTable, steps: &[(Option<&str>, bool)]) -> Result<Range<usize>> {
    let Some(list) = table.get("steps") else { return Ok(0..steps.len()) };
    let index = |node: &Node| {
        let name = node.text()?;
        let mut named = (0..steps.len()).filter(|index| steps[*index].0 == Some(name));
        match (named.next(), named.next()) {
            (Some(index), None) => Ok(index),
            (Some(_), _) => {
                Err(node.mistake(format!("two steps are named `{name}`"), "rename one"))
            }
            (None, _) => Err(node.mistake(
                format!("no [[step]] has the `name` `{name}`"),
                suggest(name, steps.iter().filter_map(|(name, _)| *name)),
            )),
        }
    };
    let indices: Vec<usize> = list.items().iter().map(index).collect::<Result<_>>()?;
    match indices.first() {
        Some(first) if indices.windows(2).all(|two| two[1] == two[0] + 1) => {
            Ok(*first..first + indices.len())
        }
        _ => Err(list.mistake(
            "a repeat's steps must follow one another",
            "list one or more, in the file's order",
        )),
    }
}

fn swaps(table: &CheckedTable, args: &[DeclaredArg], slots: Slots) -> Result<Vec<Vec<usize>>> {
    let Some(node) = table.get("swap") else { return Ok(Vec::new()) };
    let is_nested = node.items().iter().all(|item| matches!(item.value, Value::List(_)));
    let lists = if is_nested { node.items() } else { std::slice::from_ref(node) };
    let mut swaps = Vec::<Vec<usize>>::new();
    for list in lists {
        if list.items().len() < 2 {
            return Err(list.mistake("a swap needs two buffers", "write swap = [\"a\", \"b\"]"));
        }
        let mut swap = Vec::new();
        for item in list.items() {
            let index = index_of(item, args.iter().map(|declared| &*declared.arg.name))?;
            if swaps.iter().flatten().chain(&swap).any(|other| *other == index) {
                let message = format!("`{}` is swapped twice", args[index].arg.name);
                return Err(item.mistake(message, "to rotate buffers, put them all in one list"));
            }
            swap.push(index);
            check_swappable(item, &args[swap[0]], &args[index], slots)?;
        }
        swaps.push(swap);
    }
    Ok(swaps)
}

fn check_swappable(
    node: &Node,
    first: &DeclaredArg,
    other: &DeclaredArg,
    slots: Slots,
) -> Result<()> {
    let refuse = |problem: &str, hint: &str| {
        let message = format!("`{}` cannot swap: {problem}", other.arg.name);
        Err(node.mistake(message, hint))
    };
    // Any of them may hold the last turn's answer, so none may go uncompared.
    if discriminant(&first.arg.role) != discriminant(&other.arg.role) {
        let problem = format!("it and `{}` take turns at being written", first.arg.name);
        return refuse(&problem, "give both `output = true`, or both `scratch = true`");
    }
    for slot in slots.0 {
        let view = other.view(slot);
        let has_no_memory =
            matches!(view.space, Space::Value | Space::Symbol(_) | Space::Local | Space::Null);
        if has_no_memory || view.inside.is_some() {
            return refuse("it has no memory of its own", "name a buffer or an image");
        }
        let theirs = first.view(slot);
        if (&view.element, &view.shape, &view.space)
            != (&theirs.element, &theirs.shape, &theirs.space)
        {
            let problem = format!("it differs from `{}`", first.arg.name);
            return refuse(&problem, "give both the same type, size and space");
        }
    }
    Ok(())
}
