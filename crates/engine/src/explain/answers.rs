//! Searching for the reason why the answers of the two sides differ.

use std::cmp::Reverse;

use super::adoption::Goal;
use super::cause_search::{CauseSearch, Tried, one_set_each};
use super::change::{Aim, SideChange};
use super::measurement::{AnswerMatch, Gap, Measurement};
use super::value_leads::untraced;
use kparity_model::pair::Band;
use kparity_model::results::{Cause, Reason, SideId};

/// What can change a result's rounding. A debug build can, because it has no fused multiply-add.
const ROUNDING: [Reason; 3] = [Reason::MathDefaults, Reason::DoublePrecision, Reason::DebugBuild];

impl CauseSearch<'_> {
    /// Looks for changes that make the answers match better, and says whether it found some.
    pub fn make_answers_agree(&mut self, may_be_rounding: bool) -> bool {
        let (mut nondeterministic_side, before) =
            (self.current.nondeterministic_side, self.current.answers);
        let mut best: Option<Tried> = None;
        let stages = [self.single_changes(), self.both_sides()];
        for sets in stages.into_iter().filter(|_| may_be_rounding) {
            if nondeterministic_side.is_some()
                || best.as_ref().is_some_and(|best| best.measurement.answers == AnswerMatch::Agree)
            {
                break;
            }
            let tried = self.try_each(sets);
            nondeterministic_side =
                tried.iter().find_map(|tried| tried.measurement.nondeterministic_side);
            let better = tried.into_iter().filter(|tried| tried.measurement.answers > before);
            // If two changes agree equally well, prefer the one that also closes the time gap.
            let merit = |Tried { measurement, .. }: &Tried| {
                let gap = measurement.ratio.and_then(|ratio| Gap::of(ratio, Band::DEFAULT));
                (Reverse(measurement.answers), measurement.max_ulp, gap.is_some())
            };
            best = best.into_iter().chain(better).min_by_key(merit);
        }
        let Some(best) = best.filter(|_| nondeterministic_side.is_none()) else {
            return self.follow_leads(nondeterministic_side);
        };
        let reached = best.measurement.answers;
        let best = self.prune(best, |measurement| measurement.answers >= reached);
        self.keep(best);
        true
    }

    /// More accurate math comes first: if two changes make the answers agree, it is the better fix.
    fn single_changes(&self) -> Vec<Vec<SideChange>> {
        let mut changes =
            Vec::from_iter(self.proposed.iter().filter(|change| ROUNDING.contains(&change.reason)));
        changes.sort_by_key(|change| change.variant.aim != Aim::MoreAccurate);
        one_set_each(changes.into_iter())
    }

    /// Each change of accuracy on both sides, and then all those that add accuracy together.
    fn both_sides(&self) -> Vec<Vec<SideChange>> {
        let firsts = self.proposed.iter().filter(|change| {
            [Aim::MoreAccurate, Aim::LessAccurate].contains(&change.variant.aim)
                && change.side == SideId::A
        });
        let mut sets = Vec::from_iter(
            firsts.filter_map(|change| Some(vec![change.clone(), self.counterpart(change)?])),
        );
        let all = self.proposed.iter().filter(|change| change.variant.aim == Aim::MoreAccurate);
        let all = Vec::from_iter(all.cloned());
        if all.len() > 1 && !sets.contains(&all) {
            sets.push(all);
        }
        sets
    }

    /// Says whether the other side's form of some code makes the answers agree.
    fn follow_leads(&mut self, nondeterministic_side: Option<SideId>) -> bool {
        self.leads = self.measurer.value_leads();
        let (before, max_ulp) = (self.current.answers, self.current.max_ulp);
        let agrees = move |it: &Measurement| it.answers > before;
        let goal =
            Goal { is_met: &agrees, is_unchanged: &|it| it.max_ulp == max_ulp && max_ulp > 0 };
        let defines = self.proposed.iter().filter(|change| change.experiment == "defines");
        let mut tried = self.try_each(one_set_each(defines));
        if !tried.iter().any(|tried| agrees(&tried.measurement)) {
            tried = self.try_adoptions(&goal);
        }
        if let Some(best) = tried.into_iter().find(|tried| agrees(&tried.measurement)) {
            self.keep(best);
            self.add_detail(self.causes.len() - 1);
            return true;
        }
        let lead = self.leads.conclusion();
        self.causes.push(match (nondeterministic_side, lead) {
            (Some(side), lead) => Cause {
                code: Reason::Nondeterministic,
                side: Some(side),
                fix: "its answers change from launch to launch: look for a missing barrier or atomic, or for floats that are added in a varying order".into(),
                ..lead.filter(|lead| lead.evidence.is_some()).unwrap_or(Cause::new(Reason::Other, String::new()))
            },
            (None, Some(lead)) => lead,
            (None, None) => untraced(),
        });
        false
    }
}
