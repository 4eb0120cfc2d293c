//! Where the slower side spends more than the other: the cost of each row of code, against its twin's.

mod cycles;
mod deciders;
pub mod launch;
pub mod stalls;
#[cfg(test)]
mod tests;
mod words;

use std::collections::HashMap;

use self::cycles::CycleModel;
use kparity_lang::ptx::behaviour::{FileLine, InstructionCounts};
use kparity_lang::source::twins::{RowLine, Twins};
use kparity_model::results::{CausePlace, Reason, SideId};

/// With this part of the other side's active lanes, a row counts as divergent.
const DIVERGENT_BELOW: f64 = 0.7;

/// Both sides' code, with the names of their files.
pub struct MatchedCode {
    pub twins: Twins,
    pub files: [Vec<String>; 2],
}

/// An instruction with its cost.
struct Costed {
    counts: InstructionCounts,
    reason: Reason,
    cycles: f64,
    /// Its row, and then its callers'.
    rows: Vec<usize>,
}

pub struct CostComparison<'a> {
    code: &'a MatchedCode,
    slow: usize,
    instructions: [Vec<Costed>; 2],
    /// The largest first.
    pub excesses: Vec<Excess>,
}

/// What one of the slower side's rows costs more than its twin.
#[derive(Debug, Clone, Copy)]
pub struct Excess {
    /// `None` for code with no line.
    pub row: Option<usize>,
    /// What most of it is.
    pub reason: Reason,
    /// Of all rows' excess.
    pub share: f64,
}

impl MatchedCode {
    /// The rows of an instruction's source, without those in a compiler's own headers.
    pub fn rows(&self, side: usize, source: &[FileLine]) -> Vec<usize> {
        let row = |(name, line): &FileLine| {
            let file =
                self.files[side].iter().position(|own| own.rsplit('/').next() == Some(name))?;
            self.twins.row_at(side, file, *line)
        };
        source.iter().filter_map(row).collect()
    }

    pub fn place(&self, side: usize, row: usize) -> CausePlace {
        self.place_at(side, (row, self.twins.line_of(side, row)))
    }

    pub fn place_at(&self, side: usize, (row, line): RowLine) -> CausePlace {
        let file = self.files[side][self.twins.rows(side)[row].file].clone();
        CausePlace { side: SideId::BOTH[side], file, line }
    }
}

impl<'a> CostComparison<'a> {
    pub fn of(
        code: &'a MatchedCode,
        counts: [Vec<InstructionCounts>; 2],
        slow: SideId,
        (arch, processors): (&str, usize),
    ) -> Self {
        let (model, mut sides) = (CycleModel::new(arch, processors), 0..);
        let instructions = counts.map(|counts| {
            let (side, mut last) = (sides.next().unwrap_or_default(), Vec::new());
            let costed = |counts: InstructionCounts| {
                // What a compiler adds has no line, and belongs with the code before it.
                let rows = code.rows(side, &counts.source);
                last = if rows.is_empty() { std::mem::take(&mut last) } else { rows };
                let (reason, cycles) = model.cycles(&counts);
                Costed { counts, reason, cycles, rows: last.clone() }
            };
            counts.into_iter().map(costed).collect()
        });
        let mut this = Self { code, slow: slow.index(), instructions, excesses: Vec::new() };
        this.excesses = this.find_excesses();
        this
    }

    pub fn total(&self, side: usize) -> f64 {
        self.instructions[side].iter().map(|it| it.cycles).sum()
    }

    /// How many more cycles the slower side takes.
    pub fn extra_cycles(&self) -> f64 {
        self.total(self.slow) - self.total(1 - self.slow)
    }

    pub fn by_row(&self, side: usize) -> HashMap<usize, f64> {
        let mut rows = HashMap::new();
        for each in &self.instructions[side] {
            each.rows
                .first()
                .into_iter()
                .for_each(|row| *rows.entry(*row).or_default() += each.cycles);
        }
        rows
    }

    fn twin(&self, row: Option<usize>) -> Option<Option<usize>> {
        row.map_or(Some(None), |row| self.code.twins.twin(self.slow, row).map(Some))
    }

    fn at(&self, side: usize, row: Option<usize>) -> impl Iterator<Item = &Costed> {
        self.instructions[side].iter().filter(move |it| it.rows.first().copied() == row)
    }

    /// Two compilers may give the same work to different lines. So the rows' excesses of one kind are
    /// scaled to what the whole side has more of that kind.
    fn find_excesses(&self) -> Vec<Excess> {
        let [own, theirs] = [self.slow, 1 - self.slow].map(|side| {
            let mut costs = HashMap::<_, f64>::new();
            for each in &self.instructions[side] {
                *costs.entry((each.reason, each.rows.first().copied())).or_default() += each.cycles;
            }
            costs
        });
        let more = Vec::from_iter(own.iter().map(|(&(reason, row), cycles)| {
            let twin = self.twin(row).and_then(|twin| theirs.get(&(reason, twin)));
            (reason, row, (cycles - twin.unwrap_or(&0.0)).max(0.0))
        }));
        let scale = |reason: Reason| {
            let all = |costs: &HashMap<(Reason, _), f64>| {
                costs.iter().filter(|it| it.0.0 == reason).map(|it| it.1).sum::<f64>()
            };
            let in_rows: f64 = more.iter().filter(|it| it.0 == reason).map(|it| it.2).sum();
            ((all(&own) - all(&theirs)) / in_rows).clamp(0.0, 1.0)
        };
        let (mut scales, mut rows) = (HashMap::new(), HashMap::<_, (f64, f64, Reason)>::new());
        for &(reason, row, cycles) in more.iter().filter(|it| it.2 > 0.0) {
            let cycles = cycles * *scales.entry(reason).or_insert_with(|| scale(reason));
            let (all, most, main) = rows.entry(row).or_insert((0.0, 0.0, reason));
            *all += cycles;
            if cycles > *most {
                (*most, *main) = (cycles, reason);
            }
        }
        let total: f64 = rows.values().map(|it| it.0).sum();
        let excess = |(row, (cycles, _, reason))| Excess { row, reason, share: cycles / total };
        let mut all = Vec::from_iter(rows.into_iter().map(excess).filter(|it| it.share > 0.0));
        all.sort_by(|a, b| b.share.total_cmp(&a.share).then(a.row.cmp(&b.row)));
        for excess in all.iter_mut().take(3).filter(|it| self.is_divergent(it.row)) {
            excess.reason = Reason::Divergence;
        }
        all
    }

    /// Against its twin, or else against all of the other side.
    fn is_divergent(&self, row: Option<usize>) -> bool {
        let (own, theirs, _) =
            self.of_kind(&Excess { row, reason: Reason::Divergence, share: 0.0 });
        let active_lanes = |all: &[&Costed]| {
            all.iter().map(|it| it.counts.lanes).sum::<f64>()
                / all.iter().map(|it| it.counts.runs).sum::<f64>()
        };
        active_lanes(&own) < DIVERGENT_BELOW * active_lanes(&theirs)
    }
}
