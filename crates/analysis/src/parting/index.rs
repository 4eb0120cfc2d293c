//! One side's traced values, by work-item, so that the other side can look them up.

use rayon::prelude::*;

use kparity_lang::ptx::trace::{LANES, Node, Role, TracedValue, ValueKind, ValueTrace};

/// A value with fewer significant bits than this may be in the other trace by chance.
const TELLING_BITS: u32 = 12;
/// Each float operation may add this many units in the last place to the sides' distance.
const ULPS: f32 = 2.0;

pub(super) struct ValueIndex<'a> {
    pub trace: &'a ValueTrace,
    /// Only one, with all values, if the sides share out their work in different ways.
    pub threads: Vec<ThreadValues>,
    /// How many nodes each instruction has.
    pub sizes: Vec<usize>,
    /// For each node: the relative distance from the other side's value that rounding can explain.
    roundings: Vec<f32>,
}

pub(super) struct ThreadValues {
    /// For each instruction: its nodes, in their order.
    pub turns: Vec<Vec<Node>>,
    /// Each key with an instruction that gives it. Sorted.
    makers: Vec<(u64, u32)>,
}

/// A range of keys.
#[derive(Clone, Copy)]
pub(super) struct Near {
    pub key: u64,
    distance: u64,
}

/// The same for a small number in 32 and in 64 bits.
pub(super) fn key(value: TracedValue) -> u64 {
    i32::try_from(value.bits as i64).map_or(value.bits, |small| u64::from(small as u32))
}

pub(super) fn is_telling(value: TracedValue) -> bool {
    let significant =
        |bits: u64| 64_u32.saturating_sub(bits.leading_zeros() + bits.trailing_zeros());
    match value.kind {
        ValueKind::F32 => significant(value.bits & 0x7f_ffff | 1 << 23) >= TELLING_BITS,
        ValueKind::F64 => significant(value.bits << 12 >> 12 | 1 << 52) >= TELLING_BITS,
        ValueKind::Address | ValueKind::Predicate => false,
        _ => [key(value), !key(value) & 0xffff_ffff]
            .map(significant)
            .iter()
            .all(|it| *it >= TELLING_BITS),
    }
}

impl Near {
    pub fn has(self, value: TracedValue) -> bool {
        key(value).abs_diff(self.key) <= self.distance
    }

    pub fn exactly(self) -> Self {
        Self { distance: 0, ..self }
    }
}

impl ThreadValues {
    /// The instructions that give such a value.
    pub fn makers(&self, near: Near) -> impl Iterator<Item = u32> {
        let start = self.makers.partition_point(|it| it.0 < near.key.saturating_sub(near.distance));
        let end = near.key.saturating_add(near.distance);
        self.makers[start..].iter().take_while(move |it| it.0 <= end).map(|it| it.1)
    }
}

impl<'a> ValueIndex<'a> {
    /// Without `by_thread`, it has only the values that lead to the element. Rounding explains no more
    /// than the relative distance `most_rounding`.
    pub fn of(trace: &'a ValueTrace, by_thread: bool, most_rounding: f32) -> Self {
        let values = |nodes: &mut dyn Iterator<Item = Node>| {
            let (mut turns, mut makers) = (vec![Vec::new(); trace.instructions.len()], Vec::new());
            for node in nodes {
                let instruction = trace.run(node).instruction;
                turns[instruction as usize].push(node);
                makers.push((key(trace.value(node)), instruction));
            }
            makers.sort_unstable();
            makers.dedup();
            ThreadValues { turns, makers }
        };
        let mut by_warp = Vec::<Vec<usize>>::new();
        for (index, run) in trace.runs.iter().enumerate() {
            by_warp.resize(by_warp.len().max(usize::from(run.warp) + 1), Vec::new());
            by_warp[usize::from(run.warp)].push(index);
        }
        let of_thread = |thread: usize| {
            let runs =
                by_warp[thread / LANES].iter().filter(|run| trace.runs[**run].has(thread % LANES));
            values(&mut runs.map(|run| Node::new(*run, thread % LANES)))
        };
        let threads: Vec<_> = match by_thread {
            true => (0..by_warp.len() * LANES).into_par_iter().map(of_thread).collect(),
            false => vec![values(&mut slice(trace).into_iter())],
        };
        let size = |at: usize| threads.iter().map(|thread| thread.turns[at].len()).sum();
        let sizes = (0..trace.instructions.len()).map(size).collect();
        Self { trace, threads, sizes, roundings: roundings(trace, most_rounding) }
    }

    /// The keys of the values that count as equal to a node's.
    pub fn near(&self, node: Node) -> Near {
        let (value, rounding) = (self.trace.value(node), self.roundings[node.0 as usize]);
        let unit = if value.kind == ValueKind::F64 { f64::EPSILON as f32 } else { f32::EPSILON };
        Near { key: key(value), distance: (2.0 * rounding / unit) as u64 }
    }

    pub fn has_operands_of(&self, node: Node, other: &ValueTrace, theirs: Node) -> bool {
        let (own, theirs) = (self.trace.inputs(node), other.inputs(theirs));
        own.clone().count() == theirs.clone().count()
            && own.zip(theirs).all(|(a, b)| self.near(a).has(other.value(b)))
    }

    /// Its index in `threads`.
    pub fn thread(&self, node: Node) -> usize {
        if self.threads.len() > 1 { self.trace.thread(node) } else { 0 }
    }

    /// An instruction's nodes in one work-item.
    pub fn turns(&self, thread: usize, instruction: u32) -> &[Node] {
        self.threads.get(thread).map_or(&[], |own| &own.turns[instruction as usize])
    }
}

/// The nodes that lead to the element, in their order.
fn slice(trace: &ValueTrace) -> Vec<Node> {
    let mut is_needed = vec![false; trace.runs.len() * LANES];
    is_needed[trace.stored.0 as usize] = true;
    for node in trace.nodes().rev() {
        if is_needed[node.0 as usize] {
            trace.inputs(node).for_each(|input| is_needed[input.0 as usize] = true);
        }
    }
    trace.nodes().filter(|node| is_needed[node.0 as usize]).collect()
}

/// The sides may fuse and order their sums differently, and a subtraction magnifies that.
fn roundings(trace: &ValueTrace, most: f32) -> Vec<f32> {
    let mut all = vec![0.0_f32; trace.runs.len() * LANES];
    let size = |node: Node| trace.value(node).as_float().map_or(1.0, |it| it.abs() as f32);
    let is_sum = Vec::from_iter(
        trace.instructions.iter().map(|it| ["add", "sub", "fma"].contains(&it.name())),
    );
    for (index, run) in trace.runs.iter().enumerate() {
        let unit = match run.kind {
            ValueKind::F32 => f32::EPSILON,
            ValueKind::F64 => f64::EPSILON as f32,
            // A float may go through memory as plain bits.
            _ if matches!(
                trace.instructions[run.instruction as usize].role,
                Role::Load(_) | Role::Store(_)
            ) =>
            {
                0.0
            }
            _ => continue,
        };
        for node in run.lanes().map(|lane| Node::new(index, lane)) {
            let inherited = trace.inputs(node).map(|it| all[it.0 as usize]).fold(0.0, f32::max);
            // The last term is about as large as the others, if they cancel.
            let last = trace.inputs(node).last().filter(|_| is_sum[run.instruction as usize]);
            let magnified = last.map_or(1.0, |term| (size(term) / size(node)).max(1.0));
            all[node.0 as usize] = (inherited.hypot(ULPS * unit) * magnified).min(most);
        }
    }
    all
}
