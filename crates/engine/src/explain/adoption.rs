//! Trying the other side's form of each place where the sources differ. A mistake of any kind can so
//! get a proven fix.

use super::cause_search::{CauseSearch, Tried};
use super::change::SideChange;
use super::measurement::Measurement;
use kparity_model::results::SideId;

/// After this many trials that ran, or twice as many in all, only all the differences together are tried.
const MOST_TRIALS: usize = 20;

/// What a trial must reach to end the search, and what shows that it has changed nothing.
pub(super) struct Goal<'a> {
    pub is_met: &'a dyn Fn(&Measurement) -> bool,
    pub is_unchanged: &'a dyn Fn(&Measurement) -> bool,
}

/// Each change that was tried, with its result if it ran.
type Trials = Vec<(SideChange, Option<Tried>)>;

impl CauseSearch<'_> {
    /// Gives the first adoption that meets the goal, made as small as it can be, or else all that ran.
    pub fn try_adoptions(&mut self, goal: &Goal) -> Vec<Tried> {
        let Some(suspects) = &self.leads.suspects else { return Vec::new() };
        let (sides, sets) = (suspects.sides.clone(), suspects.sets());
        let (mut trials, mut have_run) = (Trials::new(), [Vec::new(), Vec::new()]);
        for (set, side) in sets.iter().flat_map(|set| sides.iter().map(move |side| (set, *side))) {
            if trials.iter().filter(|it| it.1.is_some()).count().max(trials.len() / 2)
                >= MOST_TRIALS
            {
                break;
            }
            let Some(tried) = self.adopt(side, set, &mut trials) else { continue };
            if (goal.is_met)(&tried.measurement) {
                return vec![self.smallest(tried, set.clone(), goal, &mut trials)];
            }
            have_run[side.index()].extend(set);
            if let ([only], Some(suspects)) = (&set[..], &mut self.leads.suspects)
                && (goal.is_unchanged)(&tried.measurement)
            {
                suspects.clear(*only);
            }
        }
        // The parts of one mistake may be far apart, such as the writes and the reads of an array.
        for side in sides {
            let mut all = std::mem::take(&mut have_run[side.index()]);
            all.sort_unstable();
            all.dedup();
            let tried = self.adopt(side, &all, &mut trials);
            if let Some(tried) = tried.filter(|tried| (goal.is_met)(&tried.measurement)) {
                return vec![self.smallest(tried, all, goal, &mut trials)];
            }
        }
        trials.into_iter().filter_map(|(_, tried)| tried).collect()
    }

    fn adopt(&mut self, side: SideId, set: &[usize], trials: &mut Trials) -> Option<Tried> {
        let change = self.leads.suspects.as_ref()?.adoption(side, set)?;
        let is_same = |other: &SideChange| {
            other.side == side && other.variant.action == change.variant.action
        };
        if self.kept.iter().any(|kept| kept.overlaps(&change)) {
            return None;
        }
        if let Some((_, earlier)) = trials.iter().find(|(earlier, _)| is_same(earlier)) {
            return earlier.clone();
        }
        let tried = self.try_one(vec![change.clone()]);
        trials.push((change, tried.clone()));
        tried
    }

    /// Leaves out each difference that the goal does not need, the least likely first.
    fn smallest(
        &mut self,
        mut best: Tried,
        mut set: Vec<usize>,
        goal: &Goal,
        trials: &mut Trials,
    ) -> Tried {
        for at in (0..set.len()).rev() {
            let rest = [&set[..at], &set[at + 1..]].concat();
            let tried = self.adopt(best.changes[0].side, &rest, trials);
            if let Some(tried) = tried.filter(|tried| (goal.is_met)(&tried.measurement)) {
                (best, set) = (tried, rest);
            }
        }
        best
    }
}
