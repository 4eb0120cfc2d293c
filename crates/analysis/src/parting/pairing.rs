//! Chooses one node on each side as the place where the values part.

use super::MOST_ROOTS;
use super::index::{ValueIndex, is_telling};
use super::partners::Partners;
use super::roots::{Doubt, WrongPath};
use crate::profile::MatchedCode;
use kparity_lang::ptx::trace::Node;

/// Two nodes that do the same work are preferred to those that come this many ranks earlier.
const SAME_WORK_RANKS: usize = 3;
/// The same, for a partner at which the values have parted already.
const LATE_RANKS: usize = 2;

pub(super) struct Pairing<'a> {
    pub code: &'a MatchedCode,
    pub indices: &'a [ValueIndex<'a>; 2],
    pub rows: &'a [Vec<Vec<usize>>; 2],
    pub paths: &'a [WrongPath; 2],
    pub partners: &'a [Vec<Partners>; 2],
}

impl Pairing<'_> {
    pub fn likeliest(&self) -> [Option<Node>; 2] {
        let [first, second] = [0, 1].map(|side| {
            let roots = self.paths[side].roots.iter().take(MOST_ROOTS).enumerate();
            Vec::from_iter(
                roots.map(|(rank, it)| (rank + usize::from(it.doubt != Doubt::None), it.node)),
            )
        });
        let of_roots = first.iter().flat_map(|&(i, a)| {
            second.iter().map(move |&(j, b)| (i + j, [a, self.in_thread_of(a, b)]))
        });
        let with_other = |side: usize, (rank, node): (usize, Node)| {
            let (doubt, other) = self.counterpart(side, node)?;
            Some((2 * rank + doubt, if side == 0 { [node, other] } else { [other, node] }))
        };
        let of_first = first.iter().filter_map(|root| with_other(0, *root));
        let of_second = second.iter().filter_map(|root| with_other(1, *root));
        let best = of_roots.chain(of_first).chain(of_second).min_by_key(|&(rank, pair)| {
            let [a, b] = [0, 1].map(|side| self.indices[side].trace.instruction(pair[side]).name());
            rank + usize::from(a != b)
                + if self.do_the_same_work(pair) { 0 } else { SAME_WORK_RANKS }
        });
        best.map_or([first, second].map(|roots| roots.first().map(|it| it.1)), |(_, pair)| {
            pair.map(Some)
        })
    }

    fn instruction(&self, side: usize, node: Node) -> u32 {
        self.indices[side].trace.run(node).instruction
    }

    /// What the other side computes in the place of a node, with the ranks that this choice costs. It need
    /// not be on a wrong path, since its value may agree by chance.
    fn counterpart(&self, side: usize, node: Node) -> Option<(usize, Node)> {
        let (own, other, at) =
            (&self.indices[side], &self.indices[1 - side], self.instruction(side, node));
        let turn = own.turns(own.thread(node), at).binary_search(&node).ok()?;
        let beside = |theirs: u32| other.turns(own.thread(node), theirs).get(turn).copied();
        let (instruction, is_wrong) =
            (own.trace.instruction(node), |it: &Node| self.paths[1 - side].is_wrong[it.0 as usize]);
        let all = (0..).zip(&other.trace.instructions);
        let alike =
            all.filter(|(_, it)| (it.name(), it.role) == (instruction.name(), instruction.role));
        let alike = alike.filter_map(|(theirs, _)| beside(theirs)).filter(|it| {
            self.share_an_operand(if side == 0 { [node, *it] } else { [*it, node] })
                && !own.near(node).has(other.trace.value(*it))
        });
        let other_result = alike.clone().find(|it| own.has_operands_of(node, other.trace, *it));
        let partner = self.partners[side][at as usize].in_step.and_then(beside).filter(is_wrong);
        let is_late = |it: Node| other.trace.inputs(it).any(|input| is_wrong(&input));
        // It does again what another instruction of its side does.
        let repeats = |it: &Node| {
            let theirs = self.instruction(1 - side, *it);
            let partner = self.partners[1 - side][theirs as usize].in_step;
            partner.is_some_and(|own| self.partners[side][own as usize].in_step != Some(theirs))
        };
        other_result
            .map(|it| (0, it))
            .or(partner.map(|it| (if is_late(it) { LATE_RANKS } else { 0 }, it)))
            .or_else(|| Some((1, alike.clone().find(repeats)?)))
    }

    fn share_an_operand(&self, [a, b]: [Node; 2]) -> bool {
        let [own, theirs] = self.indices.each_ref().map(|index| index.trace);
        let is_shared = |it: Node| {
            theirs.inputs(b).any(|their| self.indices[0].near(it).has(theirs.value(their)))
        };
        own.inputs(a).any(|it| is_telling(own.value(it)) && is_shared(it))
    }

    /// A wrong node of the instruction of `b`, in the work-item of `a` if there is one.
    fn in_thread_of(&self, a: Node, b: Node) -> Node {
        let thread = self.indices[0].thread(a);
        let mut turns = self.indices[1].turns(thread, self.instruction(1, b)).iter().copied();
        turns
            .find(|it| self.paths[1].is_wrong[it.0 as usize])
            .filter(|_| self.indices[1].thread(b) != thread)
            .unwrap_or(b)
    }

    fn do_the_same_work(&self, [a, b]: [Node; 2]) -> bool {
        let row = |side: usize, node: Node| {
            self.rows[side][self.instruction(side, node) as usize].first().copied()
        };
        let twin = row(0, a).and_then(|row| self.code.twins.twin(0, row));
        self.partners[0][self.instruction(0, a) as usize].in_step == Some(self.instruction(1, b))
            || twin.is_some() && twin == row(1, b)
            || self.share_an_operand([a, b])
    }
}
