//! The state of the search for causes: the changes kept so far, the causes, and the experiments
//! that were tried.

use super::change::SideChange;
use super::leads::Leads;
use super::measurement::{AnswerMatch, Gap, Interval, Measurement};
use kparity_model::results::{Cause, CausePlace, Evidence, SideId};

/// Measures the pair with sets of changes applied.
pub(super) trait Measurer {
    /// One outcome for each set.
    fn measure(&mut self, sets: &[Vec<SideChange>]) -> Vec<Outcome>;

    /// The changes that run one side's PTX, with `kept` applied, through the other side's API.
    fn swaps(&mut self, kept: &[SideChange]) -> Vec<SideChange>;

    /// For the gap that is left with `kept` applied, which was measured as `now`.
    fn time_leads(&mut self, gap: Gap, kept: &[SideChange], now: &Measurement) -> Leads;

    /// For the unchanged pair's wrong answers.
    fn value_leads(&mut self) -> Leads;
}

/// A measurement, or why there is none. Code that was measured before is not measured again.
pub(super) type Outcome = Result<Measurement, String>;

/// One row of the table of experiments.
#[derive(Debug, Clone)]
pub struct TrialRow {
    /// How many changes had been kept before it. They were applied too.
    pub on_top_of: usize,
    pub changes: Vec<(SideId, String)>,
    pub ratio: Option<Interval>,
    pub max_ulp: Option<u64>,
    pub remark: String,
}

/// Changes that were tried together.
#[derive(Clone)]
pub(super) struct Tried {
    pub changes: Vec<SideChange>,
    pub measurement: Measurement,
    /// Its index in `trials`.
    trial: usize,
}

pub(super) struct CauseSearch<'a> {
    pub measurer: &'a mut dyn Measurer,
    /// Every change that the experiments propose.
    pub proposed: Vec<SideChange>,
    pub gap: Option<Gap>,
    pub kept: Vec<SideChange>,
    /// The measurement with the kept changes applied.
    pub current: Measurement,
    pub causes: Vec<Cause>,
    pub trials: Vec<TrialRow>,
    /// Those of the unchanged pair.
    pub leads: Leads,
}

impl<'a> CauseSearch<'a> {
    pub fn new(
        measurer: &'a mut dyn Measurer,
        proposed: Vec<SideChange>,
        first: Measurement,
        gap: Option<Gap>,
    ) -> Self {
        Self {
            measurer,
            proposed,
            gap,
            kept: Vec::new(),
            current: first,
            causes: Vec::new(),
            trials: Vec::new(),
            leads: Leads::default(),
        }
    }

    /// Measures each set in addition to the kept changes. Sets that failed to run are left out.
    pub fn try_each(&mut self, sets: Vec<Vec<SideChange>>) -> Vec<Tried> {
        let whole = Vec::from_iter(sets.iter().map(|set| [&self.kept[..], set].concat()));
        let mut tried = Vec::new();
        for (changes, outcome) in sets.into_iter().zip(self.measurer.measure(&whole)) {
            let (measurement, remark) = match outcome {
                Err(why) => (None, format!("rejected: {why}")),
                Ok(measurement) if measurement.ratio.is_some() && measurement == self.current => {
                    (Some(measurement), "same code".into())
                }
                Ok(measurement) => (Some(measurement), self.remark(&measurement).into()),
            };
            self.trials.push(TrialRow {
                on_top_of: self.kept.len(),
                changes: changes.iter().map(|change| (change.side, change.label())).collect(),
                ratio: measurement.and_then(|measurement| measurement.ratio),
                max_ulp: measurement.map(|measurement| measurement.max_ulp),
                remark,
            });
            tried.extend(measurement.map(|measurement| Tried {
                changes,
                measurement,
                trial: self.trials.len() - 1,
            }));
        }
        tried
    }

    pub fn try_one(&mut self, set: Vec<SideChange>) -> Option<Tried> {
        self.try_each(vec![set]).pop()
    }

    fn remark(&self, measurement: &Measurement) -> &'static str {
        use AnswerMatch::{Agree, Differ, Doubtful};
        match (self.current.answers, measurement.answers) {
            (Differ, Differ) => "answers still differ",
            (_, Differ) => "rejected: answers differ",
            (Differ | Doubtful, Agree) => "answers agree",
            (Agree, Doubtful) => "rejected: answers inconclusive",
            (Differ, Doubtful) => "answers inconclusive",
            _ if measurement.ratio.is_none() => "inconclusive",
            _ if self.gain(measurement).is_some() => "narrows the gap",
            _ => "no clear gain",
        }
    }

    pub fn set_remark(&mut self, tried: &Tried, remark: &str) {
        self.trials[tried.trial].remark = remark.into();
    }

    pub fn gain(&self, measurement: &Measurement) -> Option<f64> {
        self.gap?.gain(&self.current, measurement)
    }

    /// The fraction of the original gap that remains, if the ratio is still outside the band.
    pub fn fraction_left(&self) -> Option<f64> {
        let (gap, ratio) = self.gap.zip(self.current.ratio)?;
        gap.is_open(ratio).then(|| gap.fraction_left(ratio))
    }

    /// Tries the set without each change in turn, and drops that change if the rest are `enough`.
    pub fn prune(&mut self, mut best: Tried, enough: impl Fn(&Measurement) -> bool) -> Tried {
        for place in (0..best.changes.len()).rev() {
            let mut rest = best.changes.clone();
            rest.remove(place);
            if !rest.is_empty() {
                best =
                    self.try_one(rest).filter(|tried| enough(&tried.measurement)).unwrap_or(best);
            }
        }
        best
    }

    /// Records its changes as causes. Changes that work only together get equal shares.
    pub fn keep(&mut self, tried: Tried) {
        self.set_remark(&tried, "cause");
        let Tried { changes, measurement, .. } = tried;
        let share = match (self.gap, self.current.ratio.zip(measurement.ratio)) {
            (Some(gap), Some((old, new))) => {
                (gap.fraction_left(old) - gap.fraction_left(new)).max(0.0)
            }
            (Some(_), None) => 0.0,
            (None, _) => 1.0,
        };
        let together =
            if changes.len() > 1 { "; it works only together with the other causes" } else { "" };
        let agreement = match measurement.answers {
            same if same <= self.current.answers => "",
            AnswerMatch::Agree => "; the answers then agree",
            _ => "; the answers then differ only where cancellation may be the reason",
        };
        let causes = changes.iter().map(|change| Cause {
            code: change.reason,
            places: self.places(change),
            evidence: Some(Evidence::Fixed),
            detail: None,
            side: Some(change.side),
            share: share / changes.len() as f64,
            ratio_after: measurement.ratio.map(|ratio| ratio.value),
            max_ulp_before: Some(self.current.max_ulp),
            max_ulp_after: Some(measurement.max_ulp),
            fix: change.fix() + together + agreement,
            patch: change.patch(),
        });
        self.causes.extend(Vec::from_iter(causes));
        self.kept.extend(changes);
        self.current = measurement;
    }

    /// Of many edited lines, those come first that the leads name or that cost most.
    fn places(&self, change: &SideChange) -> Vec<CausePlace> {
        let named = self.leads.cause.as_ref().map_or(&[][..], |cause| &cause.places);
        let cost = |place: &CausePlace| {
            let files =
                self.leads.costs.iter().filter(|it| it.side == place.side && it.file == place.file);
            files
                .flat_map(|it| &it.lines)
                .find(|it| it.line == place.line)
                .map_or(0.0, |it| it.cost)
        };
        let mut edited = Vec::from_iter(change.edited_places());
        edited.sort_by(|a, b| {
            named.contains(b).cmp(&named.contains(a)).then(cost(b).total_cmp(&cost(a)))
        });
        let mut cause = Cause::new(change.reason, String::new());
        cause.add_places(change.other_places.iter().cloned().chain(edited));
        cause.places
    }

    /// Gives a proven cause what the leads show about it.
    pub fn add_detail(&mut self, cause: usize) {
        let (Some(cause), Some(lead)) = (self.causes.get_mut(cause), &self.leads.cause) else {
            return;
        };
        if cause.evidence == Some(Evidence::Fixed)
            && lead.evidence.is_some()
            && !cause.places.is_empty()
        {
            cause.detail.clone_from(&lead.detail);
            cause.add_places(lead.places.iter().take(2).cloned());
        }
    }

    /// The same change on the other side, if it applies there.
    pub fn counterpart(&self, change: &SideChange) -> Option<SideChange> {
        let is_twin = |other: &&SideChange| {
            other.side != change.side && other.variant.title == change.variant.title
        };
        self.proposed.iter().find(is_twin).cloned()
    }
}

/// One set for each change. A change that repeats an earlier one is left out.
pub(super) fn one_set_each<'a>(
    changes: impl Iterator<Item = &'a SideChange>,
) -> Vec<Vec<SideChange>> {
    let mut sets: Vec<Vec<SideChange>> = Vec::new();
    for change in changes {
        if !sets
            .iter()
            .any(|set| set[0].side == change.side && set[0].variant.action == change.variant.action)
        {
            sets.push(vec![change.clone()]);
        }
    }
    sets
}
