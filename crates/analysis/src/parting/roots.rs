//! One side's way back from the wrong element, through the values that do not agree, to those whose
//! operands all do.

use std::collections::BTreeMap;

use super::agreement::Agreement;
use kparity_lang::ptx::trace::{LANES, Node, Role, ValueKind, ValueTrace, WarpValues};

/// These can give a right result from a wrong operand.
const MASKING: [&str; 10] = ["min", "max", "and", "or", "shr", "div", "rem", "cvt", "setp", "selp"];
/// The most steps in which one side goes its own way to a value that both have.
const MOST_OTHER_STEPS: u8 = 4;

/// Why a value that differs may not be the mistake. The likeliest mistake comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    None,
    /// Its work-item has already taken another path than on the other side.
    AfterBranch,
    /// Its instruction mostly leads to right values, so the other side only takes other steps there.
    OtherSteps,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Root {
    pub doubt: Doubt,
    /// How many instructions its warp had run.
    pub time: u32,
    pub node: Node,
}

pub(super) struct WrongPath {
    /// For each node.
    pub is_wrong: Vec<bool>,
    /// For each instruction: whether it has a node on the path.
    pub is_on_it: Vec<bool>,
    /// One for each instruction at most, the likeliest first.
    pub roots: Vec<Root>,
}

/// A trace, with how each node agrees.
struct Judged<'a> {
    trace: &'a ValueTrace,
    agreements: &'a [Agreement],
    /// For each instruction.
    is_choice: Vec<bool>,
    is_wrong: Vec<bool>,
    /// By work-item: the first comparison that has another result on the other side.
    first_tests: BTreeMap<usize, Node>,
}

impl<'a> Judged<'a> {
    fn of(trace: &'a ValueTrace, agreements: &'a [Agreement]) -> Self {
        let is_choice = trace.instructions.iter().map(|it| it.name() == "selp").collect();
        let (is_wrong, first_tests) = (vec![false; agreements.len()], BTreeMap::new());
        let mut this = Self { trace, agreements, is_choice, is_wrong, first_tests };
        for node in trace.nodes() {
            this.is_wrong[node.0 as usize] = match agreements[node.0 as usize] {
                Agreement::Agrees => false,
                Agreement::Follows => this.wrong_inputs(node).next().is_some(),
                Agreement::Contradicts if trace.run(node).kind == ValueKind::Predicate => {
                    this.first_tests.entry(trace.thread(node)).or_insert(node);
                    true
                }
                _ => true,
            };
        }
        this
    }

    fn instruction(&self, node: Node) -> usize {
        self.trace.run(node).instruction as usize
    }

    /// A choice does not depend on what it did not choose.
    fn wrong_inputs(&self, node: Node) -> impl Iterator<Item = Node> {
        let (trace, is_choice) = (self.trace, self.is_choice[self.instruction(node)]);
        let is_used = move |it: &Node| {
            !is_choice
                || trace.run(*it).kind == ValueKind::Predicate
                || trace.value(*it).bits == trace.value(node).bits
        };
        trace.inputs(node).filter(|it| self.is_wrong[it.0 as usize]).filter(is_used)
    }

    /// For each instruction: whether most of its wrong values soon lead to right ones.
    fn other_steps(&self) -> Vec<bool> {
        let all = &self.trace.instructions;
        let masks = Vec::from_iter(all.iter().map(|it| MASKING.contains(&it.name())));
        let (mut steps_left, mut balances) =
            (vec![0_u8; self.is_wrong.len()], vec![0_i64; all.len()]);
        for node in self.trace.nodes().rev() {
            let (at, own) = (node.0 as usize, self.instruction(node));
            let steps = match self.agreements[at] {
                _ if self.is_wrong[at] => {
                    balances[own] += if steps_left[at] > 0 { 1 } else { -1 };
                    steps_left[at].saturating_sub(1)
                }
                // A product is zero whatever its other factor is.
                Agreement::Agrees if !masks[own] && self.trace.value(node).bits << 33 != 0 => {
                    MOST_OTHER_STEPS
                }
                _ => 0,
            };
            for input in self.wrong_inputs(node).filter(|_| steps > 0) {
                steps_left[input.0 as usize] = steps.max(steps_left[input.0 as usize]);
            }
        }
        balances.into_iter().map(|it| it > 0).collect()
    }
}

impl WrongPath {
    /// It starts from the wrong results of the element's store, and from what the other side contradicts.
    pub fn of(trace: &ValueTrace, agreements: &[Agreement]) -> Self {
        let judged = Judged::of(trace, agreements);
        let (other_steps, times) = (judged.other_steps(), times(trace));
        let (mut is_reached, mut is_on_it) =
            (vec![false; agreements.len()], vec![false; other_steps.len()]);
        judged.first_tests.values().for_each(|test| is_reached[test.0 as usize] = true);
        let mut roots = BTreeMap::<usize, Root>::new();
        for node in trace.nodes().rev().filter(|it| judged.is_wrong[it.0 as usize]) {
            let own = judged.instruction(node);
            let is_start = own == judged.instruction(trace.stored)
                || agreements[node.0 as usize] == Agreement::Contradicts
                    && trace.run(node).kind != ValueKind::Predicate;
            if !is_reached[node.0 as usize] && !is_start {
                continue;
            }
            is_on_it[own] = true;
            let mut open = Vec::from_iter(judged.wrong_inputs(node));
            keep_what_is_stored(trace, agreements, node, &mut open);
            open.iter().for_each(|it| is_reached[it.0 as usize] = true);
            if open.is_empty() {
                let doubt = match judged.first_tests.get(&trace.thread(node)) {
                    _ if other_steps[own] => Doubt::OtherSteps,
                    _ if agreements[node.0 as usize] == Agreement::Extra => Doubt::AfterBranch,
                    Some(test) if *test < node => Doubt::AfterBranch,
                    _ => Doubt::None,
                };
                let root = Root { doubt, time: times[node.run()], node };
                roots.entry(own).and_modify(|best| *best = root.min(*best)).or_insert(root);
            }
        }
        let mut roots = Vec::from_iter(roots.into_values());
        roots.sort_unstable();
        Self { is_wrong: judged.is_wrong, is_on_it, roots }
    }
}

/// If a wrong value was stored, then the address of its store or load is not the cause.
fn keep_what_is_stored(
    trace: &ValueTrace,
    agreements: &[Agreement],
    access: Node,
    open: &mut Vec<Node>,
) {
    let is_access = matches!(trace.instruction(access).role, Role::Load(_) | Role::Store(_));
    let is_value = |it: &Node| {
        agreements[it.0 as usize] != Agreement::Follows
            && trace.value(*it).bits == trace.value(access).bits
    };
    if is_access && open.iter().any(is_value) {
        open.retain(is_value);
    }
}

/// For each run: how many its warp had made before.
fn times(trace: &ValueTrace) -> Vec<u32> {
    let mut clocks = [0; LANES];
    let tick = |run: &WarpValues| {
        clocks[usize::from(run.warp)] += 1;
        clocks[usize::from(run.warp)]
    };
    trace.runs.iter().map(tick).collect()
}
