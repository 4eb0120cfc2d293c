//! What the emulator and the two sources suggest, where no experiment has a name for the cause.

use std::rc::Rc;

use super::change;
use super::host_code::HostRanges;
use super::suspects::Suspects;
use super::text::{Origin, Text};
use crate::session::{HostData, Session};
use kparity_analysis::profile::MatchedCode;
use kparity_lang::source::twins::{Dialect, Twins};
use kparity_model::pair::{Api, Plan, Side};
use kparity_model::results::{Cause, PairResult, Reason, SourceCosts};

const NO_DIFFERENCE: &str = "no difference between the sources explains it, and the two compilers make different code: `kparity diff --sass` shows it";

#[derive(Default)]
pub(super) struct Leads {
    /// `None` if a side has no source.
    pub suspects: Option<Suspects>,
    /// What stands if no change is proven. Without `evidence`, it is only a guess at the place.
    pub cause: Option<Cause>,
    /// How many of its places come before any difference between the sources.
    pub sure_places: usize,
    /// The part of the gap that the profile accounts for.
    pub accounted: f64,
    pub costs: Vec<SourceCosts>,
    pub notes: Vec<String>,
}

impl Leads {
    /// Its cause, with the differences that no trial has cleared among its places.
    pub fn conclusion(&self) -> Option<Cause> {
        let mut cause = self.cause.clone()?;
        let likely = self.suspects.as_ref().map(Suspects::likely).unwrap_or_default();
        if [Reason::SourceDifference, Reason::Instructions].contains(&cause.code)
            && likely.is_empty()
        {
            (cause.code, cause.fix) = (Reason::GeneratedCode, NO_DIFFERENCE.into());
        }
        let (found, sides) = (
            std::mem::take(&mut cause.places),
            self.suspects.as_ref().map_or(0, |it| it.sides.len()),
        );
        // Where the sources match, the mistake is elsewhere: in a declaration, a copy or a condition.
        let differs =
            found.iter().take(sides).any(|place| likely.iter().flatten().any(|it| it == place));
        let sure = found.iter().take(self.sure_places.max(if differs { sides } else { 0 }));
        let mut suspects = likely.iter().flat_map(|places| places.iter().take(sides));
        let first = Vec::from_iter(suspects.by_ref().take(sides));
        let all = sure.chain(first).chain(found.first()).chain(suspects);
        cause.add_places(all.chain(likely.first().into_iter().flatten()).chain(&found).cloned());
        Some(cause)
    }
}

/// Looks inside both sides of a plan, for `time_leads` and `value_leads`.
pub(super) struct Inspector<'a> {
    pub session: &'a mut Session,
    pub plan: &'a Plan,
    pub data: &'a HostData,
    /// Of the unchanged pair.
    pub first: &'a PairResult,
}

impl Inspector<'_> {
    pub fn has_sources(&self) -> bool {
        self.plan.sides.iter().all(change::has_source)
    }
}

/// The device code of both sides, matched.
pub(super) struct Sources {
    pub code: MatchedCode,
    /// One for each of `code.files`.
    pub texts: [Vec<Rc<Text>>; 2],
}

impl Sources {
    pub fn of(plan: &Plan) -> Self {
        let texts = plan.sides.each_ref().map(|side| {
            let all = change::texts(side).into_iter();
            Vec::from_iter(all.filter(|text| matches!(text.origin, Origin::Source(_))))
        });
        let device_code = [0, 1].map(|side| {
            let host = HostRanges::of(&plan.sides[side]);
            texts[side].iter().map(|text| host.blanked(text)).collect()
        });
        let dialect =
            |side: &Side| if side.api == Api::Cuda { Dialect::Cuda } else { Dialect::OpenCl };
        let twins = Twins::of(device_code, plan.sides.each_ref().map(dialect));
        let files =
            texts.each_ref().map(|texts| texts.iter().map(|text| text.file_name()).collect());
        Self { code: MatchedCode { twins, files }, texts }
    }
}
