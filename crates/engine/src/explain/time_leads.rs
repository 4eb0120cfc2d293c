//! Leads for a gap in time: the two sides' profiles, and the differences that cost most.

use super::leads::{Inspector, Leads, Sources};
use super::measurement::{Gap, Measurement};
use super::source_costs::source_costs;
use super::suspects::Suspects;
use kparity_analysis::profile::stalls::StallComparison;
use kparity_analysis::profile::{CostComparison, MatchedCode};
use kparity_lang::ptx::behaviour::InstructionCounts;
use kparity_model::results::{Reason, SideId};
use kparity_runtime::device::{Observed, Question};

/// A profile that shows this part of the measured gap accounts for it. The counts leave out latency.
const COUNTS_ACCOUNT_FROM: f64 = 0.3;
const STALLS_ACCOUNT_FROM: f64 = 0.5;
/// The weight of the profile that says less about the gap.
const SECOND_PROFILE: f64 = 0.7;
/// The weight of a row that decides the costliest row's cost.
const DECIDING: f64 = 0.9;
/// A row with this part of the extra samples is always named.
const MOST_SAMPLES: f64 = 0.7;
/// A row with less of the gap is not named.
pub(super) const LEAST_SHARE: f64 = 0.1;
/// The least weight of each row: with a profile, and with none.
const LEAST_WEIGHT: [f64; 2] = [0.1, 0.5];

/// The profiles that account for the gap.
#[derive(Clone, Copy)]
pub(super) struct Profile<'a> {
    pub counts: Option<&'a CostComparison<'a>>,
    pub stalls: Option<&'a StallComparison<'a>>,
}

impl Profile<'_> {
    /// The slower side's, the likeliest first. `guess` has counts that may not account for the gap.
    fn named_rows(&self, guess: Option<&CostComparison>, deciding: &[usize]) -> Vec<usize> {
        let counted = self
            .counts
            .iter()
            .flat_map(|it| &it.excesses)
            .filter_map(|it| Some((it.row?, it.share)));
        let sampled = || self.stalls.iter().flat_map(|it| it.excesses.iter().copied());
        let weighty = counted
            .chain(sampled())
            .enumerate()
            .filter(|(rank, (_, share))| *rank == 0 || *share >= LEAST_SHARE);
        let mut costly =
            weighty.map(|(_, (row, _))| row).chain(guess.and_then(|it| it.excesses.first()?.row));
        // The counts may charge a line for the work of one that the compiler has merged into it.
        let waiting =
            sampled().take(1).filter(|(_, share)| *share >= MOST_SAMPLES).map(|(row, _)| row);
        costly
            .next()
            .into_iter()
            .chain(waiting)
            .chain(deciding.iter().copied())
            .chain(costly)
            .collect()
    }

    /// For each side and row: how much it has to do with the gap.
    fn weights(&self, code: &MatchedCode, costs: Option<&CostComparison>) -> [Vec<f64>; 2] {
        let mut weights = code.twins.no_weights();
        let least = LEAST_WEIGHT[usize::from(costs.is_none() && self.stalls.is_none())];
        weights.iter_mut().for_each(|side| side.fill(least));
        let counted = costs.map(|it| (it.weights(), self.counts.is_some()));
        let sampled = self.stalls.map(|it| (it.weights(), self.counts.is_none()));
        for (by, is_main) in counted.into_iter().chain(sampled) {
            let part = if is_main { 1.0 } else { SECOND_PROFILE };
            let both = weights.iter_mut().flatten().zip(by.iter().flatten());
            both.for_each(|(all, own)| *all = all.max(own * part));
        }
        weights
    }
}

impl Inspector<'_> {
    fn counts(&mut self, side: SideId) -> Result<Vec<InstructionCounts>, String> {
        match self.session.observe(self.plan, side, self.data, Question::Counts) {
            Ok(Observed::Counts(counts)) => Ok(counts),
            Ok(other) => unreachable!("the wrong answer: {other:?}"),
            Err(why) => {
                Err(format!("{} has no profile by line: {why}", self.first.side_name(side)))
            }
        }
    }

    /// Adds to the notes, and says what part of the `extra` time the counts account for.
    fn costs<'c>(
        &mut self,
        code: &'c MatchedCode,
        gap: Gap,
        extra: f64,
        leads: &mut Leads,
    ) -> Option<CostComparison<'c>> {
        let counts = self.counts(SideId::A).and_then(|a| Ok([a, self.counts(SideId::B)?]));
        let counts = counts.map_err(|why| leads.notes.push(why)).ok()?;
        let (arch, rates) = self.session.rates(self.plan)?;
        let costs = CostComparison::of(code, counts, gap.slow, (&arch, rates.processors));
        let modelled = costs.extra_cycles() / rates.processors as f64 / rates.cycles_per_second;
        leads.accounted = (modelled / (extra * self.seconds(gap.slow.other()))).clamp(0.0, 1.0);
        leads.notes.extend(SideId::BOTH.map(|side| self.launch_note(side, &costs, rates)));
        Some(costs)
    }

    fn stalls<'c>(
        &mut self,
        code: &'c MatchedCode,
        gap: Gap,
        notes: &mut Vec<String>,
    ) -> Option<StallComparison<'c>> {
        let samples = self.session.sample_stalls(self.plan, self.data);
        let samples =
            samples.map_err(|why| notes.push(format!("no PC sampling: {}", why.message())));
        let stalls = StallComparison::of(code, samples.ok()?, gap.slow);
        let (name, ratio) = (self.first.side_name(gap.slow), stalls.ratio());
        notes.push(match ratio.is_normal() {
            true => format!("PC sampling: {name} has {ratio:.2} times the other side's samples"),
            false => "no PC sampling: a side has no samples at its source lines".into(),
        });
        ratio.is_normal().then_some(stalls)
    }

    /// `now` is the measurement of `self.plan`.
    pub fn time_leads(mut self, gap: Gap, now: &Measurement) -> Leads {
        let (sources, slow, mut leads) =
            (Sources::of(self.plan), gap.slow.index(), Leads::default());
        let extra = now.ratio.map_or(0.0, |ratio| gap.left(ratio).exp_m1());
        let costs = self.costs(&sources.code, gap, extra, &mut leads);
        let stalls = self.stalls(&sources.code, gap, &mut leads.notes);
        let profile = Profile {
            counts: costs.as_ref().filter(|_| leads.accounted >= COUNTS_ACCOUNT_FROM),
            stalls: stalls.as_ref().filter(|it| it.ratio() - 1.0 >= STALLS_ACCOUNT_FROM * extra),
        };
        let guess = costs.as_ref().filter(|_| profile.stalls.is_none());
        let deciding = match profile.counts {
            None if self.lacks_warps(gap.slow) => {
                sources.code.twins.rows_with(slow, &["__shared__", "pragma"])
            }
            counts => counts.or(guess).map(CostComparison::deciding_rows).unwrap_or_default(),
        };
        let mut weights = profile.weights(&sources.code, costs.as_ref());
        deciding.iter().for_each(|row| weights[slow][*row] = weights[slow][*row].max(DECIDING));

        // Where the counts account for the gap, the samples still say what the warps wait for.
        let sampled = profile.stalls.or(stalls.as_ref().filter(|_| profile.counts.is_some()));
        let mut cause = self.time_cause(gap, &Profile { stalls: sampled, ..profile });
        cause.add_places(
            profile
                .named_rows(guess, &deciding)
                .into_iter()
                .map(|row| sources.code.place(slow, row)),
        );
        let reason = if profile.counts.is_some() { cause.code } else { Reason::SourceDifference };
        let by_line = |costs| SideId::BOTH.map(|side| source_costs(&sources, costs, side)).concat();
        leads.costs = costs.as_ref().map(by_line).unwrap_or_default();
        let suspects =
            self.has_sources().then(|| Suspects::of(sources, &weights, vec![gap.slow], reason));
        Leads { suspects, cause: Some(cause), ..leads }
    }
}
