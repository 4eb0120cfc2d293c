//! Where the values of two traces first part.
//!
//! Two sources order and name things differently, so values are matched, and not instructions. A value
//! agrees if the same work-item of the other side has it too. The search goes back from the wrong
//! element through the values that do not agree, and ends at those whose operands all do.

mod agreement;
mod index;
mod pairing;
mod partners;
mod roots;
mod words;

use rayon::prelude::*;

use self::index::ValueIndex;
use self::pairing::Pairing;
use self::partners::{Against, Partners};
use self::roots::{Doubt, WrongPath};
use crate::profile::MatchedCode;
use kparity_lang::ptx::behaviour::MemoryKind;
use kparity_lang::ptx::trace::{Node, Role, ValueTrace};
use kparity_model::results::CausePlace;

/// Floats count as equal within this part of the wrong element's error, and at most within `ROUNDING`.
const PART_OF_ERROR: f64 = 0.02;
const ROUNDING: f64 = 1e-4;
/// The weight of a row that has the chosen place, another such place, or any wrong value on the way.
const CHOSEN: f64 = 1.0;
const ALSO_FIRST: f64 = 0.6;
const WRONG: f64 = 0.3;
/// The part that each such place keeps, against the one before it.
const LATER: f64 = 0.8;
/// The part of its weight that a row passes to the row that calls it.
const TO_CALLER: f64 = 0.9;
/// Only this many of a side's likeliest places are compared.
const MOST_ROOTS: usize = 6;

pub struct Parting {
    traces: [ValueTrace; 2],
    /// For each instruction: its row, and then its callers'.
    rows: [Vec<Vec<usize>>; 2],
    paths: [WrongPath; 2],
    /// On each side, the node at which the values part.
    nodes: [Option<Node>; 2],
    have_same_operands: bool,
}

impl Parting {
    pub fn of(code: &MatchedCode, traces: [ValueTrace; 2]) -> Self {
        let rows = [0, 1].map(|side| {
            Vec::from_iter(traces[side].instructions.iter().map(|it| code.rows(side, &it.source)))
        });
        let [a, b] = traces.each_ref().map(|it| it.value(it.stored).as_float());
        let error =
            a.zip(b).map(|(a, b)| (a - b).abs() / a.abs().max(b.abs())).filter(|it| *it > 0.0);
        let rounding = error.map_or(ROUNDING, |error| (PART_OF_ERROR * error).min(ROUNDING));
        let by_thread = work_items_match(&traces);
        let indices =
            traces.each_ref().map(|trace| ValueIndex::of(trace, by_thread, rounding as f32));
        let against = |side: usize| Against { own: &indices[side], other: &indices[1 - side] };
        let partners = [0, 1].map(|side| {
            let find = |at: usize| {
                let twins = Vec::from_iter(
                    rows[side][at].first().and_then(|row| code.twins.twin(side, *row)),
                );
                let is_twin = |other: u32| {
                    rows[1 - side][other as usize].first().is_some_and(|it| twins.contains(it))
                };
                against(side).partners(at as u32, &is_twin)
            };
            (0..rows[side].len()).into_par_iter().map(find).collect::<Vec<Partners>>()
        });
        let path = |side: usize| {
            let agreements =
                agreement::agreements(against(side), [&partners[side], &partners[1 - side]]);
            WrongPath::of(&traces[side], &agreements)
        };
        let paths = rayon::join(|| path(0), || path(1)).into();
        let nodes =
            Pairing { code, indices: &indices, rows: &rows, paths: &paths, partners: &partners }
                .likeliest();
        let have_same_operands = nodes[0]
            .zip(nodes[1])
            .is_some_and(|(a, b)| indices[0].has_operands_of(a, &traces[1], b));
        drop(indices);
        Self { traces, rows, paths, nodes, have_same_operands }
    }

    pub fn traces(&self) -> &[ValueTrace; 2] {
        &self.traces
    }

    /// Whether the emulator stores the same value on both sides.
    pub fn agrees(&self) -> bool {
        let [a, b] = self.traces.each_ref().map(|trace| trace.value(trace.stored));
        !self.is_accumulated()
            && (a.bits == b.bits || a.as_float().is_some() && a.as_float() == b.as_float())
    }

    /// Whether atomics write the element, so that a trace shows only a part of its value.
    pub fn is_accumulated(&self) -> bool {
        self.traces.iter().any(is_accumulated)
    }

    fn rows_of(&self, side: usize, node: Node) -> &[usize] {
        &self.rows[side][self.traces[side].run(node).instruction as usize]
    }

    /// A node's rows, and for a load also those of the store that it reads.
    fn rows_for(&self, side: usize, node: Node) -> Vec<usize> {
        let trace = &self.traces[side];
        let stores =
            trace.inputs(node).filter(|it| matches!(trace.instruction(*it).role, Role::Store(_)));
        [node].into_iter().chain(stores).flat_map(|it| self.rows_of(side, it)).copied().collect()
    }

    /// On the node's own line, if the row has several.
    fn place(&self, code: &MatchedCode, side: usize, node: Node, row: usize) -> CausePlace {
        let mut sources = self.traces[side].instruction(node).source.chunks(1);
        let own = sources.find(|source| code.rows(side, source) == [row]);
        own.map_or_else(|| code.place(side, row), |source| code.place_at(side, (row, source[0].1)))
    }

    /// The likeliest first: one for each side, and then the calls around them.
    pub fn blamed(&self, code: &MatchedCode) -> Vec<CausePlace> {
        let mut all = Vec::new();
        for (side, node) in (0..2).filter_map(|side| Some((side, self.nodes[side]?))) {
            let rows = self.rows_for(side, node);
            // A function is often right, and is given a wrong value.
            let right = self.right_in_other_call(side, node);
            let mut differing = (right..rows.len())
                .chain(0..right)
                .filter(|at| code.twins.differs(side, rows[*at]));
            let first = differing.next().filter(|_| !self.have_same_operands).unwrap_or(0);
            let ranked = |at: usize| {
                (if at == first { 0 } else { at + 1 }, self.place(code, side, node, rows[at]))
            };
            all.extend((0..rows.len()).map(ranked));
        }
        all.sort_by_key(|it| it.0);
        all.into_iter().map(|(_, place)| place).collect()
    }

    /// How many of a node's rows, from the inside, gave only right values before, in another call.
    fn right_in_other_call(&self, side: usize, node: Node) -> usize {
        let (trace, own) = (&self.traces[side], self.rows_of(side, node));
        let mut was_right = vec![None; trace.instructions.len()];
        for earlier in (0..node.run()).map(|run| Node::new(run, node.lane())) {
            if trace.run(earlier).has(node.lane()) && trace.thread(earlier) == trace.thread(node) {
                let is_right =
                    was_right[trace.run(earlier).instruction as usize].get_or_insert(true);
                *is_right &= !self.paths[side].is_wrong[earlier.0 as usize];
            }
        }
        let is_alike = |at: &usize| {
            was_right[*at] == Some(true)
                && trace.instructions[*at].opcode == trace.instruction(node).opcode
        };
        let shared = |at: usize| own.iter().zip(&self.rows[side][at]).position(|(a, b)| a != b);
        (0..was_right.len()).filter(is_alike).filter_map(shared).max().unwrap_or(0)
    }

    /// The place in a buffer from which both sides read, and got different values. An earlier launch
    /// has written it.
    pub fn earlier_place(&self) -> Option<(String, u64)> {
        let (trace, node) = (&self.traces[0], self.paths[0].roots.first()?.node);
        trace.place(node).filter(|_| trace.instruction(node).role == Role::Load(MemoryKind::Global))
    }

    /// For each side and row, from 0 to 1: how likely it has to do with the wrong value.
    pub fn weights(&self, code: &MatchedCode) -> [Vec<f64>; 2] {
        let mut weights = code.twins.no_weights();
        for (side, (weights, path)) in weights.iter_mut().zip(&self.paths).enumerate() {
            let mut raise = |rows: &[usize], weight: f64| {
                for (row, part) in
                    rows.iter().zip(std::iter::successors(Some(1.0), |it| Some(it * TO_CALLER)))
                {
                    weights[*row] = weights[*row].max(weight * part);
                }
            };
            self.rows[side]
                .iter()
                .zip(&path.is_on_it)
                .filter(|it| *it.1)
                .for_each(|it| raise(it.0, WRONG));
            let undoubted = path.roots.iter().take(MOST_ROOTS).filter(|it| it.doubt == Doubt::None);
            (0..).zip(undoubted).for_each(|(rank, it)| {
                raise(self.rows_of(side, it.node), ALSO_FIRST * LATER.powi(rank))
            });
            self.nodes[side].into_iter().for_each(|node| raise(&self.rows_for(side, node), CHOSEN));
            // Another work-item writes the element, so the index of its store may be the mistake.
            let store = if work_items_match(&self.traces) { WRONG } else { ALSO_FIRST };
            raise(self.rows_of(side, self.traces[side].stored), store);
        }
        weights
    }
}

fn is_accumulated(trace: &ValueTrace) -> bool {
    ["atom", "red"].contains(&trace.instruction(trace.stored).name())
}

/// Whether a work-item has the same work on both sides.
fn work_items_match([a, b]: &[ValueTrace; 2]) -> bool {
    let warps = |trace: &ValueTrace| trace.runs.iter().map(|run| run.warp).max();
    a.block == b.block
        && warps(a) == warps(b)
        && (a.thread(a.stored) == b.thread(b.stored) || is_accumulated(a))
}
