//! Two launches as one pair: which of their operands are the same argument.

pub mod common;
pub mod difference;
pub mod values;

use std::collections::BTreeSet;

use self::common::Common;
use self::difference::{Comparer, Difference, LAST_BITS, Moment, ROUNDING};
use crate::launch::{Operand, OperandKind, TypedLaunch};
use crate::twins::names;
use kparity_core::data::Element;
use kparity_core::data::layout::Layout;

/// The share of lanes that makes two buffers the same data.
const ALIKE: f64 = 0.5;

#[derive(Clone)]
pub struct Joint<'a> {
    pub launches: [TypedLaunch<'a>; 2],
    pub shared: Vec<Shared>,
}

/// An argument that both sides take.
#[derive(Clone)]
pub struct Shared {
    pub operands: [usize; 2],
    pub common: Common,
    /// Each group writes a part of one sum, and the sides have different numbers of groups.
    pub is_sum: bool,
}

impl<'a> Joint<'a> {
    pub fn with_itself(launch: &TypedLaunch<'a>) -> Self {
        let shared = |(at, operand)| Shared {
            operands: [at; 2],
            common: Common::alone(operand),
            is_sum: false,
        };
        Self {
            shared: launch.operands.iter().enumerate().map(shared).collect(),
            launches: [launch.clone(), launch.clone()],
        }
    }

    pub fn of(launches: [TypedLaunch<'a>; 2]) -> Self {
        let mut this = Self { launches, shared: Vec::new() };
        let [a, b] = this.launches.each_ref().map(|it| it.operands.len());
        let pointed_into = this.launches.each_ref().map(TypedLaunch::pointed_into);
        let candidates =
            (0..a * b).filter_map(|at| this.candidate([at / b, at % b], &pointed_into));
        let mut candidates = Vec::from_iter(candidates);
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, it) in candidates {
            if (0..2).all(|side| this.shared_of(side, it.operands[side]).is_none()) {
                this.shared.push(it);
            }
        }
        let shared = std::mem::take(&mut this.shared);
        this.shared = shared.into_iter().filter_map(|it| this.with_partial_results(it)).collect();
        this.keep(|_, _| true);
        this
    }

    pub fn operands(&self, at: [usize; 2]) -> [&Operand; 2] {
        [0, 1].map(|side| &self.launches[side].operands[at[side]])
    }

    pub fn shared_of(&self, side: usize, operand: usize) -> Option<&Shared> {
        self.shared.iter().find(|it| it.operands[side] == operand)
    }

    /// A side's operands that have no twin.
    pub fn lone(&self, side: usize) -> impl Iterator<Item = (usize, &Operand)> {
        self.launches[side]
            .operands
            .iter()
            .enumerate()
            .filter(move |(at, _)| self.shared_of(side, *at).is_none())
    }

    pub fn is_output(&self, shared: &Shared) -> bool {
        let both = self.operands(shared.operands);
        both.iter().any(|it| it.is_written)
            && both[0].pointer_lanes.len() < both[0].element.lane_count()
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Shared> {
        self.shared.iter().filter(|it| self.is_output(it))
    }

    pub fn difference(&self, shared: &Shared, moment: Moment) -> Option<Difference> {
        let both = self.operands(shared.operands);
        match moment {
            Moment::Before if shared.is_sum => None,
            Moment::After if shared.is_sum => {
                Difference::of_totals(both.map(|it| sum_max_and_min(it)[0]))
            }
            _ => Comparer::new(both, &shared.common, moment).largest(),
        }
    }

    /// Whether the programs themselves got the same outputs, but for the last bits.
    pub fn has_equal_outputs(&self) -> bool {
        self.outputs()
            .all(|it| self.difference(it, Moment::After).is_none_or(|it| it.error < LAST_BITS))
    }

    /// The outputs start with the second side's contents, for a kernel that works in place only there.
    pub fn starting_as_second(&self) -> Self {
        let mut this = self.clone();
        for shared in self.outputs() {
            let [a, b] = self.operands(shared.operands);
            if a.layout() == b.layout() && a.before.len() == b.before.len() {
                this.launches[0].operands[shared.operands[0]].before = b.before.clone();
            }
        }
        this
    }

    /// If the programs' outputs agree, an input that differs holds the same in another form. Each side
    /// then keeps its own.
    pub fn keep_other_forms_apart(&mut self) {
        let differs = |this: &Self, it: &Shared, moment| {
            this.difference(it, moment).is_some_and(|it| it.error > ROUNDING)
        };
        if self.outputs().all(|it| !differs(self, it, Moment::After)) {
            self.keep(|this, it| this.is_output(it) || !differs(this, it, Moment::Before));
        }
    }

    /// Also parts the operands whose pointers no longer lead to the same arguments.
    fn keep(&mut self, is_kept: impl Fn(&Self, &Shared) -> bool) {
        self.shared = self.shared.iter().filter(|it| is_kept(self, it)).cloned().collect();
        while let Some(at) = self.shared.iter().position(|it| !self.has_same_pointers(it)) {
            self.shared.remove(at);
        }
    }

    fn has_same_pointers(&self, shared: &Shared) -> bool {
        let [a, b] = self.operands(shared.operands).map(|it| &it.pointers);
        a.len() == b.len()
            && a.iter().zip(b).all(|((at, to), (their_at, theirs))| {
                (at, to.offset) == (their_at, theirs.offset)
                    && self
                        .shared_of(0, to.operand)
                        .is_some_and(|it| it.operands[1] == theirs.operand)
            })
    }

    /// With its score.
    fn candidate(
        &self,
        at: [usize; 2],
        pointed_into: &[BTreeSet<usize>; 2],
    ) -> Option<(f64, Shared)> {
        let both @ [a, b] = self.operands(at);
        let common = self.may_share(both).then(|| Common::of(both))??;
        // Offsets count the argument's own elements.
        let keeps_offsets = |side: usize| {
            let own = &common.sides[side].element;
            !pointed_into[side].contains(&at[side])
                || *own == common.host.element
                    && Layout::new(own, both[side].packing).stride == both[side].layout().stride
                    && !both[1 - side].is_image()
        };
        if !(0..2).all(keeps_offsets) {
            return None;
        }
        let name = names::likeness(&a.name, &b.name);
        let [rank, their_rank] = [0, 1].map(|side| self.rank(side, at[side]));
        let order = 0.5 / (1.0 + rank.abs_diff(their_rank) as f64);
        let compare = |moment| Comparer::new(both, &common, moment);
        let score = if a.kind == OperandKind::Value {
            compare(Moment::Before).largest().is_none().then_some(2.0 * name + order)?
        } else {
            let [before, after] =
                [Moment::Before, Moment::After].map(|it| compare(it).likeness().unwrap_or(0.0));
            let (after, is_same_role) = (
                if a.is_written && b.is_written { after } else { 0.0 },
                a.is_written == b.is_written,
            );
            let [short, long] =
                [common.host.lanes(), common.sides[0].lanes().max(common.sides[1].lanes())];
            let size = if common.sides[0].element == common.sides[1].element {
                short as f64 / long as f64
            } else {
                1.0
            };
            let is_plausible = match is_same_role {
                true => {
                    before.max(after) > ALIKE
                        || name == 1.0
                        || size > 0.9
                        || a.is_written && rank == their_rank
                }
                false => size > 0.9 && (name == 1.0 || before > ALIKE),
            };
            // Otherwise two outputs that one side mixes up would be matched crosswise, and agree.
            let is_namesake = is_same_role && name == 1.0 && a.has_own_name() && size > 0.9;
            let evidence = 4.0 * after + 3.0 * before + 2.0 * (name + f64::from(is_same_role));
            is_plausible.then(|| evidence + size + order + 8.0 * f64::from(is_namesake))?
        };
        Some((score, Shared { operands: at, common, is_sum: false }))
    }

    fn may_share(&self, both @ [a, b]: [&Operand; 2]) -> bool {
        let is_one_api = self.launches[0].snapshot.api == self.launches[1].snapshot.api;
        let has_symbol = both.iter().any(|it| matches!(it.kind, OperandKind::Symbol(_)));
        let fits_symbol = !(a.is_written || b.is_written) && (!is_one_api || a.kind == b.kind);
        a.has_contents() && b.has_contents() && (!has_symbol || fits_symbol)
    }

    /// Its place among its launch's values, or outputs, or inputs.
    fn rank(&self, side: usize, at: usize) -> usize {
        let class =
            |it: &Operand| (it.has_contents(), it.kind == OperandKind::Value, it.is_written);
        let all = &self.launches[side].operands;
        all[..at].iter().filter(|it| class(it) == class(&all[at])).count()
    }

    /// With other groups, one result for each group can be compared only as a sum. `None` if these are
    /// maxima or minima.
    fn with_partial_results(&self, shared: Shared) -> Option<Shared> {
        let both = self.operands(shared.operands);
        let groups = self.launches.each_ref().map(|it| it.snapshot.groups().unwrap_or(0));
        if groups[0] == groups[1] {
            return Some(shared);
        }
        let written = both.map(|it| it.changed_elements().count());
        let is_one_for_each = |side: usize| {
            matches!(both[side].element, Element::Vector { lanes: 1, .. })
                && (groups[side] / 2 + 1..=groups[side]).contains(&written[side])
        };
        if written[0] == written[1] || !(0..2).all(is_one_for_each) {
            return Some(shared);
        }
        let [a, b] = both.map(sum_max_and_min);
        let is_close = |at: usize| (a[at] - b[at]).abs() <= ROUNDING * a[at].abs();
        (is_close(0) || !(is_close(1) || is_close(2))).then_some(Shared { is_sum: true, ..shared })
    }
}

/// Of the scalars that a launch has changed.
fn sum_max_and_min(operand: &Operand) -> [f64; 3] {
    let scalar = operand.element.members()[0].0;
    let values = operand
        .changed_elements()
        .map(|at| scalar.read(&operand.after[at * scalar.size()..]).as_f64());
    values
        .fold([0.0, f64::MIN, f64::MAX], |[sum, max, min], it| [sum + it, max.max(it), min.min(it)])
}
