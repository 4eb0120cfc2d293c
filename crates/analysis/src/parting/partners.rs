//! Finds the other side's instructions that do the same work as one of this side's. One small value may
//! be anywhere by chance, but the same values in many work-items are not.

use std::collections::BTreeMap;

use super::index::{ValueIndex, is_telling};
use kparity_lang::ptx::trace::{Node, Role, ValueKind};

const SAMPLES: usize = 96;
/// With fewer, small values find a partner only in the twin of their row.
const FEWEST_SAMPLES: usize = 8;
const CANDIDATES: usize = 16;
const MOST_SHARING: usize = 4;
/// The part of the samples that a partner must have: at all, and in the same turn.
const SHARES_FROM: f64 = 0.1;
const IN_STEP_FROM: f64 = 0.3;
/// Two instructions are not in step if one runs this much less often.
const SIMILAR_SIZE: f64 = 0.6;
const IN_TWIN_ROWS: f64 = 1.5;

#[derive(Default)]
pub(super) struct Partners {
    /// It gives each work-item the same values in the same order.
    pub in_step: Option<u32>,
    /// For a comparison: whether that one tests the opposite.
    pub is_opposite: bool,
    /// These have some of the values, in any order.
    pub sharing: Vec<u32>,
}

/// A node, with its work-item and its turn there.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub node: Node,
    pub thread: usize,
    pub turn: usize,
}

/// One side's values, against the other's.
#[derive(Clone, Copy)]
pub(super) struct Against<'a> {
    pub own: &'a ValueIndex<'a>,
    pub other: &'a ValueIndex<'a>,
}

impl Against<'_> {
    /// `is_twin` says whether one of the other side's instructions is in the twin of this one's row.
    pub fn partners(self, instruction: u32, is_twin: &dyn Fn(u32) -> bool) -> Partners {
        let samples = self.samples(instruction);
        let size = |other: u32| {
            let [own, theirs] =
                [self.own.sizes[instruction as usize], self.other.sizes[other as usize]];
            own.min(theirs) as f64 / own.max(theirs) as f64
        };
        let bonus =
            |other: u32| size(other).sqrt() * if is_twin(other) { IN_TWIN_ROWS } else { 1.0 };
        match samples.first().map(|it| self.own.trace.run(it.node).kind) {
            _ if self.own.trace.instructions[instruction as usize].name() == "setp" => {
                self.of_comparison(&samples, &bonus)
            }
            None | Some(ValueKind::Address | ValueKind::Predicate) => Partners::default(),
            Some(_) => {
                let is_chance = samples.len() < FEWEST_SAMPLES
                    && !is_telling(self.own.trace.value(samples[0].node));
                self.of_values(
                    &samples,
                    &|it| if is_chance && !is_twin(it) { 0.0 } else { bonus(it) },
                    &size,
                )
            }
        }
    }

    /// Half of them are from the first turns, before a mistake has spread through a loop.
    fn samples(self, instruction: u32) -> Vec<Sample> {
        let all = 0..self.own.threads.len();
        let threads = Vec::from_iter(all.filter(|it| !self.own.turns(*it, instruction).is_empty()));
        let count = threads.len().min(SAMPLES / 2);
        let of_thread = |at: usize| {
            let thread = threads[at * threads.len() / count];
            let nodes = self.own.turns(thread, instruction);
            let turns = (0..(SAMPLES / 2 / count).min(nodes.len())).flat_map(move |turn| {
                [turn, (((at + turn + 1) as f64 * 0.618_034).fract() * nodes.len() as f64) as usize]
            });
            turns.map(move |turn| Sample { node: nodes[turn], thread, turn })
        };
        (0..count).flat_map(of_thread).collect()
    }

    /// What the other side's instruction gave in the same turn.
    pub fn beside(self, sample: Sample, other: u32) -> Option<Node> {
        self.other.turns(sample.thread, other).get(sample.turn).copied()
    }

    pub fn is_same_in(self, sample: Sample, other: u32) -> bool {
        let theirs = self.beside(sample, other);
        theirs.is_some_and(|it| self.own.near(sample.node).has(self.other.trace.value(it)))
    }

    fn of_values(
        self,
        samples: &[Sample],
        bonus: &dyn Fn(u32) -> f64,
        size: &dyn Fn(u32) -> f64,
    ) -> Partners {
        let (mut shares, each) = (BTreeMap::<u32, f64>::new(), 1.0 / samples.len() as f64);
        for (sample, theirs) in
            samples.iter().filter_map(|it| Some((it, self.other.threads.get(it.thread)?)))
        {
            let mut makers = Vec::from_iter(theirs.makers(self.own.near(sample.node)));
            makers.sort_unstable();
            makers.dedup();
            makers.into_iter().for_each(|maker| *shares.entry(maker).or_default() += each);
        }
        let mut ranked = Vec::from_iter(
            shares.into_iter().filter(|it| it.1 >= SHARES_FROM && bonus(it.0) > 0.0),
        );
        ranked.sort_by_cached_key(|(other, share)| !(share * bonus(*other)).to_bits());
        ranked.truncate(CANDIDATES);
        let in_turn =
            |other| each * samples.iter().filter(|it| self.is_same_in(**it, other)).count() as f64;
        ranked.sort_by_cached_key(|(other, share)| {
            !((share + in_turn(*other)) * bonus(*other)).to_bits()
        });
        let is_in_step = |&&(other, share): &&(u32, f64)| {
            in_turn(other) >= IN_STEP_FROM.max(share / 2.0) && size(other) >= SIMILAR_SIZE
        };
        Partners {
            in_step: ranked.first().filter(is_in_step).map(|it| it.0),
            is_opposite: false,
            sharing: ranked.iter().take(MOST_SHARING).map(|it| it.0).collect(),
        }
    }

    /// If the other side's comparison tests the same value in this turn: whether the two results are
    /// equal, and whether all operands are.
    pub fn compare_tests(self, sample: Sample, other: u32) -> Option<[bool; 2]> {
        let (own, theirs, beside) = (self.own.trace, self.other.trace, self.beside(sample, other)?);
        let is_shared = |it: &Node| {
            theirs.inputs(beside).any(|their| self.own.near(*it).has(theirs.value(their)))
        };
        // Many tests share a constant. A counter is a constant too in its first turn.
        let is_subject =
            |it: &Node| own.instruction(*it).role != Role::Given || !own.is_uniform(*it);
        let (mut operands, are_all_shared) =
            (own.inputs(sample.node), own.inputs(sample.node).all(|it| is_shared(&it)));
        let is_equal = (own.value(sample.node).bits == 0) == (theirs.value(beside).bits == 0);
        (are_all_shared || operands.any(|it| is_subject(&it) && is_shared(&it)))
            .then_some([is_equal, are_all_shared])
    }

    fn of_comparison(self, samples: &[Sample], bonus: &dyn Fn(u32) -> f64) -> Partners {
        let tests = (0..).zip(&self.other.trace.instructions).filter(|(_, it)| it.name() == "setp");
        let scored = tests.filter_map(|(other, _)| {
            let results =
                Vec::from_iter(samples.iter().filter_map(|it| self.compare_tests(*it, other)));
            let [equal, whole] = [0, 1].map(|at| results.iter().filter(|it| it[at]).count());
            let alike = equal.max(results.len() - equal) as f64;
            let merit = (alike + whole as f64 / 2.0) * bonus(other);
            (alike > SHARES_FROM * samples.len() as f64).then_some((
                merit,
                other,
                2 * equal < results.len(),
            ))
        });
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
        Partners {
            in_step: best.map(|it| it.1),
            is_opposite: best.is_some_and(|it| it.2),
            sharing: Vec::new(),
        }
    }
}
