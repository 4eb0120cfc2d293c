//! Searching for the reason why one side is slower. The search keeps the change that helps most,
//! and then tries the other changes in addition to it.

use super::adoption::Goal;
use super::cause_search::{CauseSearch, Tried, one_set_each};
use super::change::{Aim, SideChange};
use super::leads::Leads;
use super::measurement::{Gap, Measurement};
use kparity_model::results::{Cause, Reason};

/// Two gaps count as equal if their sizes (logarithms) differ by less than this.
const TIE: f64 = 0.03;
/// A change that makes the slow side the faster one has a penalty too, with this lower weight.
const OVERSHOOT_WEIGHT: f64 = 0.25;
const MAX_HALVINGS: usize = 4;
/// An edit that closes less of the gap than this is not made smaller.
const NARROWED_FROM: f64 = 0.1;
/// No more adoptions are tried after one that closes this part of the gap.
const MOST: f64 = 0.7;
/// If the profile accounts for this part of the gap, what speeds up any kernel is beside the point.
const NO_TUNING_FROM: f64 = 0.6;

impl CauseSearch<'_> {
    pub fn close(&mut self, gap: Gap) {
        // Changes that mended the answers may have moved the code, which adoptions would edit.
        let (mut kept_then, first_cause) = (self.kept.len(), self.causes.len());
        let may_adopt = self.kept.is_empty();
        self.leads = self.measurer.time_leads(gap, &self.kept, &self.current);
        // Those of the gap that is left, once a change is kept.
        let mut later: Option<Leads> = None;
        while let Some(share) = self.fraction_left() {
            // A difference between the sides is a better explanation, even if tuning gains more.
            let mut found = self.best(gap, &[Aim::MatchOther, Aim::MatchEither]);
            if may_adopt {
                found = self.or_adoption(gap, found);
            }
            if found.is_none() && kept_then != self.kept.len() {
                let mut leads = self.measurer.time_leads(gap, &self.kept, &self.current);
                if let Some((new, old)) = leads.suspects.as_mut().zip(self.leads.suspects.as_ref())
                {
                    new.cleared.clone_from(&old.cleared);
                }
                (later, kept_then) = (Some(leads), self.kept.len());
            }
            let left = later.as_ref().unwrap_or(&self.leads);
            let (lead, accounted) = (left.conclusion(), left.accounted);
            if found.is_none() && accounted < NO_TUNING_FROM {
                found = self.best(gap, &[Aim::Tune]);
            }
            let Some(found) = found else {
                match lead {
                    Some(cause)
                        if cause.evidence.is_some() && cause.code != Reason::GeneratedCode =>
                    {
                        self.causes.push(Cause { share, ..cause });
                    }
                    lead => self.split_remaining_gap(gap, lead),
                }
                break;
            };
            let found = self.narrow(gap, found);
            self.keep(found);
        }
        let own = first_cause..self.causes.len();
        let largest = own.max_by(|a, b| self.causes[*a].share.total_cmp(&self.causes[*b].share));
        largest.into_iter().for_each(|cause| self.add_detail(cause));
    }

    /// A mistake in a source can make a difference that has a name look larger than it is. So unless
    /// `named` closes most of the gap, the other side's forms are tried too.
    fn or_adoption(&mut self, gap: Gap, named: Option<Tried>) -> Option<Tried> {
        let (current, size) = (self.current, gap.left(self.current.ratio?));
        let gain = |it: &Measurement| gap.gain(&current, it).unwrap_or(0.0);
        let of_named = named.as_ref().map_or(0.0, |named| gain(&named.measurement));
        if of_named >= MOST * size {
            return named;
        }
        let mut tried = self.try_adoptions(&Goal {
            is_met: &|it| gain(it) >= MOST * size,
            is_unchanged: &|it| it.keeps_answers(&current) && it.ratio.is_some() && gain(it) == 0.0,
        });
        tried.retain(|tried| gain(&tried.measurement) > of_named + TIE);
        take_best(gap, &mut tried).or(named)
    }

    fn best(&mut self, gap: Gap, aims: &[Aim]) -> Option<Tried> {
        let is_open = |change: &&SideChange| {
            let may_change = change.side == gap.slow || change.variant.aim == Aim::MatchEither;
            may_change
                && aims.contains(&change.variant.aim)
                && self.kept.iter().all(|kept| kept.experiment != change.experiment)
        };
        let tried = self.try_each(one_set_each(self.proposed.iter().filter(is_open)));
        let (mut helpful, unhelpful): (Vec<_>, Vec<_>) =
            tried.into_iter().partition(|tried| self.gain(&tried.measurement).is_some());
        while let Some(best) = take_best(gap, &mut helpful) {
            if !self.helps_both(&best) {
                return Some(best);
            }
            self.set_remark(&best, "helps the other side too");
        }
        if aims.contains(&Aim::MatchOther) { self.together(gap, unhelpful) } else { None }
    }

    /// Whether most of the gain is gone once the other side gets the same change.
    fn helps_both(&mut self, tried: &Tried) -> bool {
        let change = &tried.changes[0];
        let counterpart = self.counterpart(change);
        let Some(both) =
            counterpart.and_then(|counterpart| self.try_one(vec![change.clone(), counterpart]))
        else {
            return false;
        };
        let gain = |tried: &Tried| self.gain(&tried.measurement).unwrap_or(0.0);
        let helps_both =
            both.measurement.keeps_answers(&self.current) && gain(&both) < gain(tried) / 2.0;
        self.set_remark(&both, "control: applied to both sides");
        helps_both
    }

    /// Tries together the changes that did not help alone, because one bottleneck can hide another.
    fn together(&mut self, gap: Gap, unhelpful: Vec<Tried>) -> Option<Tried> {
        let harmless =
            unhelpful.into_iter().filter(|tried| tried.measurement.keeps_answers(&self.current));
        let mut all = Vec::from_iter(
            harmless.flat_map(|tried| tried.changes).filter(|change| change.side == gap.slow),
        );
        all.dedup_by_key(|change| change.experiment);
        if all.len() < 2 {
            return None;
        }
        let all = self.try_one(all).filter(|all| self.gain(&all.measurement).is_some())?;
        let enough = self.as_good_as(gap, &all);
        Some(self.prune(all, enough))
    }

    /// Makes an edit smaller: halves it for as long as one half gains as much as the whole.
    fn narrow(&mut self, gap: Gap, mut best: Tried) -> Tried {
        let enough = self.as_good_as(gap, &best);
        let size = self.current.ratio.map_or(0.0, |ratio| gap.left(ratio));
        let is_worth_it =
            self.gain(&best.measurement).is_some_and(|gain| gain >= NARROWED_FROM * size);
        for _ in (0..MAX_HALVINGS).filter(|_| is_worth_it) {
            let [change] = &best.changes[..] else { break };
            let Some(halves) = change.halves() else { break };
            let tried = self.try_each(halves.map(|half| vec![half]).into());
            let Some(half) = tried.into_iter().find(|half| enough(&half.measurement)) else {
                break;
            };
            best = half;
        }
        best
    }

    fn as_good_as(&self, gap: Gap, whole: &Tried) -> impl Fn(&Measurement) -> bool + use<> {
        let (current, wanted) = (self.current, self.gain(&whole.measurement).unwrap_or(0.0));
        move |measurement| gap.gain(&current, measurement).is_some_and(|gain| gain >= wanted - TIE)
    }

    /// Runs the same PTX through both APIs. The part of the gap that disappears was caused by the
    /// code, and the part that remains is caused by the driver.
    fn split_remaining_gap(&mut self, gap: Gap, mut lead: Option<Cause>) {
        let mut swaps = self.measurer.swaps(&self.kept);
        swaps.sort_by_key(|swap| swap.side != gap.slow);
        let current = self.current;
        let is_sound = |tried: &Tried| {
            tried.measurement.keeps_answers(&current) && tried.measurement.ratio.is_some()
        };
        let swapped = swaps.into_iter().find_map(|swap| self.try_one(vec![swap]).filter(is_sound));
        let stays = swapped
            .as_ref()
            .and_then(|swapped| swapped.measurement.ratio)
            .is_some_and(|ratio| gap.is_open(ratio));
        if let Some(swapped) = swapped.filter(|swapped| self.gain(&swapped.measurement).is_some()) {
            self.keep(swapped);
            let cause = self.causes.last_mut().expect("it was just kept");
            let proof =
                "this part of the gap disappears when both APIs run the same PTX and launches";
            *cause = match lead.take() {
                Some(lead) => Cause {
                    share: cause.share,
                    ratio_after: cause.ratio_after,
                    fix: format!("{proof}; {}", lead.fix),
                    ..lead
                },
                None => Cause {
                    side: Some(gap.slow),
                    fix: format!(
                        "{proof}, so its cause is in the sources or in the compilers: `kparity diff` shows the code"
                    ),
                    ..cause.clone()
                },
            };
        }
        let Some(share) = self.fraction_left() else { return };
        let cause = match (stays, lead) {
            (true, _) => Cause::new(
                Reason::Runtime,
                "the same PTX is slower through this API, so the cause is in the driver: `kparity repro` writes a report for its vendor".into(),
            ),
            (false, Some(lead)) if lead.evidence.is_some() || lead.code == Reason::Occupancy => lead,
            (false, lead) => Cause {
                places: lead.map(|lead| lead.places).unwrap_or_default(),
                ..Cause::new(Reason::Unexplained, "no experiment closed this part of the gap: `kparity diff` shows the code".into())
            },
        };
        self.causes.push(Cause { side: Some(gap.slow), share, ..cause });
    }
}

/// Takes the change whose ratio is nearest to 1. If several are equally near, the most accurate.
fn take_best(gap: Gap, tried: &mut Vec<Tried>) -> Option<Tried> {
    let miss = |tried: &Tried| {
        let left = tried.measurement.ratio.map_or(f64::INFINITY, |ratio| gap.left(ratio));
        left.max(-left * OVERSHOOT_WEIGHT)
    };
    let least = tried.iter().map(miss).reduce(f64::min)?;
    let near = (0..tried.len()).filter(|place| miss(&tried[*place]) <= least + TIE);
    let best = near.min_by_key(|place| tried[*place].measurement.max_ulp)?;
    Some(tried.remove(best))
}
