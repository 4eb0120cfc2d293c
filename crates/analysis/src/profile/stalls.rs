//! Where the slower side's warps wait longer than the other side's, from the GPU's own samples.

use std::collections::BTreeMap;

use super::MatchedCode;
use kparity_lang::ptx::behaviour::InstructionStalls;
use kparity_model::results::SideId;

/// Samples by row and by stall reason.
type RowStalls = BTreeMap<usize, BTreeMap<String, f64>>;

pub struct StallComparison<'a> {
    code: &'a MatchedCode,
    slow: usize,
    rows: [RowStalls; 2],
    /// The slower side's rows, each with its part of what all have more than their twins. The largest first.
    pub excesses: Vec<(usize, f64)>,
}

fn in_words(stall: &str) -> &'static str {
    match stall {
        "long_scoreboard" => "wait for a load from global or local memory",
        "lg_throttle" | "drain" => "wait for earlier loads and stores to global memory",
        "short_scoreboard" => "wait for shared memory or a special function",
        "mio_throttle" => "queue for shared memory or a special function",
        "tex_throttle" => "queue for the texture unit",
        "barrier" => "wait at a barrier",
        "membar" => "wait at a fence",
        "imc_miss" => "wait for constant memory",
        "math_pipe_throttle" => "queue for an arithmetic unit",
        "wait" => "wait for the result of the instruction before",
        "no_instructions" | "no_instruction" => "wait for instructions to be fetched",
        "branch_resolving" => "wait for a branch",
        "sleeping" => "sleep",
        _ => "run instructions, or wait for their turn to",
    }
}

impl<'a> StallComparison<'a> {
    pub fn of(code: &'a MatchedCode, samples: [Vec<InstructionStalls>; 2], slow: SideId) -> Self {
        let rows = [0, 1].map(|side| {
            let (mut rows, mut last) = (RowStalls::new(), None);
            for instruction in &samples[side] {
                // Library code has the lines of another file, and belongs with the code before it.
                last = code.rows(side, &instruction.source).first().copied().or(last);
                for (row, (stall, count)) in last.iter().cycle().zip(&instruction.samples) {
                    *rows.entry(*row).or_default().entry(stall.clone()).or_default() += count;
                }
            }
            rows
        });
        let mut this = Self { code, slow: slow.index(), rows, excesses: Vec::new() };
        let more =
            |row: &usize| (*row, this.more_by_stall(*row).map(|(_, more)| more).sum::<f64>());
        let mut excesses =
            Vec::from_iter(this.rows[this.slow].keys().map(more).filter(|(_, more)| *more > 0.0));
        let total: f64 = excesses.iter().map(|(_, more)| more).sum();
        excesses.iter_mut().for_each(|(_, more)| *more /= total);
        excesses.sort_by(|a, b| b.1.total_cmp(&a.1));
        this.excesses = excesses;
        this
    }

    fn more_by_stall(&self, row: usize) -> impl Iterator<Item = (&str, f64)> {
        let theirs = self
            .code
            .twins
            .twin(self.slow, row)
            .and_then(|twin| self.rows[1 - self.slow].get(&twin));
        let theirs = move |stall: &String| theirs.and_then(|it| it.get(stall)).unwrap_or(&0.0);
        self.rows[self.slow][&row]
            .iter()
            .map(move |(stall, count)| (&**stall, count - theirs(stall)))
    }

    /// The slower side's samples, over the other side's.
    pub fn ratio(&self) -> f64 {
        let total = |side: usize| self.rows[side].values().flat_map(BTreeMap::values).sum::<f64>();
        total(self.slow) / total(1 - self.slow)
    }

    /// About the row with the largest excess.
    pub fn sentence(&self) -> Option<String> {
        let &(row, share) = self.excesses.first()?;
        let (stall, _) = self.more_by_stall(row).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let (place, share) = (self.code.place(self.slow, row), 100.0 * share);
        Some(format!(
            "{place} has {share:.0}% of the extra samples on the GPU: warps there {} (`{stall}`)",
            in_words(stall)
        ))
    }

    /// For each side and row, from 0 to 1. A stall is charged to the row that waits, and not to its cause.
    pub fn weights(&self) -> [Vec<f64>; 2] {
        let mut weights = self.code.twins.no_weights();
        self.excesses.iter().for_each(|&(row, share)| weights[self.slow][row] = share.sqrt());
        weights
    }
}
