//! The rows that decide what the costliest row costs. The mistake is often in one of them.

use std::collections::HashMap;

use super::words::CLEARLY_MORE;
use super::{CostComparison, Costed};
use kparity_lang::ptx::behaviour::MemoryKind;
use kparity_model::results::Reason;

/// The loop, branch or call that is named has this part of the excess below it.
const COVERS: f64 = 0.7;
const MOST_WEIGHED: usize = 64;
/// The part of an excess that goes one loop, branch or call further out. If addresses are scattered, it
/// matters less how often the code runs.
const FURTHER_OUT: f64 = 0.95;
const ABOVE_SCATTERED: f64 = 0.4;
const SCALING: [&str; 7] = ["*", "/", "%", "<<", ">>", "&", "^"];

impl CostComparison<'_> {
    /// The slower side's, the likeliest first.
    pub fn deciding_rows(&self) -> Vec<usize> {
        let Some((top, row)) = self.excesses.first().and_then(|top| Some((top, top.row?))) else {
            return Vec::new();
        };
        let Some(heaviest) = self.heaviest(row, top.reason) else { return Vec::new() };
        let arrays = self.code.twins.array_declarations(self.slow, &heaviest.rows);
        let control = self.controlling_rows(heaviest);
        if self.is_scattered(top) {
            let (scaling, origin) = self.stride_rows(heaviest);
            let arrays = arrays.into_iter().filter(|_| top.reason != Reason::MemoryAccess);
            return scaling.into_iter().chain(arrays).chain(origin).chain(control).collect();
        }
        let is_in_slow_memory =
            matches!(heaviest.counts.memory, Some(MemoryKind::Global | MemoryKind::Local));
        let array =
            arrays.into_iter().take(1).filter(|_| is_in_slow_memory && self.lacks_at_twin(top));
        array.chain(control).collect()
    }

    /// For each side and row, from 0 to 1: how much it has to do with the gap. A loop, a branch or a call
    /// has the excess of all the rows below it.
    pub fn weights(&self) -> [Vec<f64>; 2] {
        let mut weights = self.code.twins.no_weights();
        let shares = &mut weights[self.slow];
        for (excess, row) in
            self.excesses.iter().take(MOST_WEIGHED).filter_map(|it| Some((it, it.row?)))
        {
            shares[row] += excess.share;
            let total: f64 = self.at(self.slow, Some(row)).map(|it| it.cycles).sum();
            let above = if self.is_scattered(excess) { ABOVE_SCATTERED } else { 1.0 };
            for each in self.at(self.slow, Some(row)) {
                let mut share = above * excess.share * each.cycles / total;
                for governor in self.governors(each) {
                    share *= FURTHER_OUT;
                    shares[governor] += share;
                }
            }
        }
        shares.iter_mut().for_each(|share| *share = share.min(1.0).sqrt());
        weights
    }

    /// The rows that set the addresses of a warp's lanes apart, and the row that reads the lane's number.
    fn stride_rows(&self, access: &Costed) -> (Vec<usize>, Option<usize>) {
        let (twins, slow) = (&self.code.twins, self.slow);
        let makers = access
            .counts
            .stride_sources
            .iter()
            .filter_map(|it| self.code.rows(slow, it).first().copied());
        let mut makers = Vec::from_iter(makers);
        let origin = makers.pop();
        // A compiler moves the arithmetic of an index to other lines, and scales it at each access.
        let scales = |row: &usize| {
            twins.rows(slow)[*row].has_word(&SCALING)
                && self.at(slow, Some(*row)).all(|it| {
                    it.counts.sectors == 0.0 && it.counts.memory != Some(MemoryKind::Shared)
                })
        };
        let helpers = twins.index_functions(slow, access.rows[0]).into_iter().take(1);
        (helpers.chain(makers.into_iter().filter(scales)).collect(), origin)
    }

    /// The loop, branch or call that makes the instruction run too often, and what sets its names.
    fn controlling_rows(&self, instruction: &Costed) -> Vec<usize> {
        let (twins, slow) = (&self.code.twins, self.slow);
        let mut governors = self.governors(instruction);
        governors.retain(|row| !twins.is_fixed_loop(slow, *row));
        let cover = |governor: &usize| {
            let is_below = |row: usize, reason| {
                self.heaviest(row, reason).is_some_and(|it| self.governors(it).contains(governor))
            };
            let below = self
                .excesses
                .iter()
                .take(16)
                .filter(|it| it.row.is_some_and(|row| is_below(row, it.reason)));
            below.map(|it| it.share).sum::<f64>()
        };
        let most = governors.iter().map(cover).fold(0.0, f64::max);
        let covering = governors.iter().position(|it| cover(it) >= COVERS * most);
        let Some(at) = covering.max(self.repeats_stores(&governors)) else { return Vec::new() };
        let call = instruction.rows.get(1).filter(|call| governors[at + 1..].contains(call));
        let (setters, outer) = (twins.setters(slow, governors[at]), &governors[at + 1..]);
        [&governors[at]].into_iter().chain(call).chain(&setters).chain(outer).copied().collect()
    }

    /// If the slower side stores its results more often: the first of these rows that is around a store.
    fn repeats_stores(&self, governors: &[usize]) -> Option<usize> {
        let stores = |side: usize| {
            self.instructions[side].iter().filter(|it| it.counts.opcode.starts_with("st.global"))
        };
        let sectors = |side: usize| stores(side).map(|it| it.counts.sectors).sum::<f64>();
        let is_around = |row: &usize| stores(self.slow).any(|it| self.governors(it).contains(row));
        governors
            .iter()
            .position(is_around)
            .filter(|_| sectors(self.slow) > CLEARLY_MORE * sectors(1 - self.slow))
    }

    /// The costliest instruction, in the call that costs most.
    fn heaviest(&self, row: usize, reason: Reason) -> Option<&Costed> {
        let all = || self.at(self.slow, Some(row));
        let mut calls = HashMap::<_, f64>::new();
        all().for_each(|it| *calls.entry(&it.rows).or_default() += it.cycles);
        all().max_by_key(|it| (it.reason == reason, calls[&it.rows].to_bits(), it.cycles.to_bits()))
    }

    /// The loops, branches and calls around an instruction, from the inside.
    fn governors(&self, instruction: &Costed) -> Vec<usize> {
        let around =
            |row: &usize| std::iter::once(*row).chain(self.code.twins.governors(self.slow, *row));
        instruction.rows.iter().flat_map(around).skip(1).collect()
    }

    /// Whether each request takes more turns than the other side's, and not only more requests are made.
    pub fn is_scattered(&self, excess: &super::Excess) -> bool {
        let (own, theirs, _) = self.of_kind(excess);
        let each = |all: &[&Costed]| {
            let turns: f64 =
                all.iter().map(|it| it.counts.passes.max(it.counts.sectors / 4.0)).sum();
            turns / all.iter().map(|it| it.counts.runs).sum::<f64>()
        };
        each(&own) > CLEARLY_MORE * each(&theirs).max(1.0) && !self.lacks_at_twin(excess)
    }

    /// Whether the other side does that row's work without such instructions.
    fn lacks_at_twin(&self, excess: &super::Excess) -> bool {
        let (own, ..) = self.of_kind(excess);
        let theirs =
            self.instructions[1 - self.slow].iter().filter(|it| it.reason == excess.reason);
        let runs =
            |all: &mut dyn Iterator<Item = &Costed>| all.map(|it| it.counts.runs).sum::<f64>();
        runs(&mut own.into_iter()) > 2.0 * runs(&mut theirs.into_iter())
    }
}
