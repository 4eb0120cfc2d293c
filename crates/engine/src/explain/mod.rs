//! Finding the cause of a gap by experiment: change one thing in one side, and measure again.
//!
//! `experiments` proposes changes, and `measurer` measures the pair with sets of them applied.
//! `cause_search` chooses which to try: first for `answers` that disagree, then for `speed`.
//! Beneath the experiments, `value_leads` and `time_leads` look inside both sides on the emulator, and
//! rank the differences between the sources as `suspects`, which `adoption` tries.

mod adoption;
mod answers;
mod cause_search;
pub mod change;
pub mod experiments;
mod host_code;
mod leads;
mod measurement;
mod measurer;
mod patch;
mod source_costs;
mod speed;
mod suspects;
#[cfg(test)]
mod tests;
mod text;
mod time_cause;
mod time_leads;
mod value_leads;

use std::time::{Duration, Instant};

pub use cause_search::TrialRow;

use self::cause_search::CauseSearch;
use self::measurement::{AnswerMatch, Gap, Measurement};
use self::measurer::DeviceMeasurer;
use crate::session::{Session, Settings};
use kparity_analysis::judge::spread::computes_with_floats;
use kparity_core::error::Result;
use kparity_model::pair::{Band, Plan};
use kparity_model::results::{FailureKind, PairResult, Run, Selection, Verdict};

/// An experiment is sampled for the pair's time limit divided by this, or for `ROUNDS` rounds if
/// that takes longer.
const SAMPLING_DIVISOR: u32 = 10;
const ROUNDS: f64 = 40.0;
/// An edit can make a kernel or its compiler hang. The timeout of an experiment is this many times
/// what the pair took to build and run, and at least `MIN_TIMEOUT`.
const TIMEOUT_FACTOR: u32 = 2;
const MIN_TIMEOUT: Duration = Duration::from_secs(5);
/// The failures of a side that builds and launches, which a wrong line can cause.
const MISBEHAVIOURS: [FailureKind; 4] =
    [FailureKind::Unwritten, FailureKind::Overrun, FailureKind::Hazard, FailureKind::Crash];

pub struct Explanation {
    /// The pair as `run` would report it, with its causes.
    pub run: Run,
    pub trials: Vec<TrialRow>,
}

/// With `any_ratio`, a ratio inside the band is explained too. `announce` is called with a few words on each stage, to show progress.
pub fn explain(
    plan: &Plan,
    settings: Settings,
    selection: Selection,
    any_ratio: bool,
    announce: &dyn Fn(&str),
) -> Result<Explanation> {
    let began = Instant::now();
    let mut session = Session::new(settings.clone());
    let mut run = session.begin_run(std::slice::from_ref(plan), selection)?;
    announce("measuring the pair");
    let mut result = session.run(plan)?.result;
    run.environment = session.environment()?;

    let (first, band) = (Measurement::of(&result), measurement::no_gap_band(plan));
    let gap = first.ratio.and_then(|ratio| {
        let is_wanted = any_ratio || ratio.low < band.low || ratio.high > band.high;
        Gap::of(ratio, band).or(Gap::of(ratio, measurement::LEVEL).filter(|_| is_wanted))
    });
    let mut trials = Vec::new();
    let has_run = match &result.error {
        Some(error) => MISBEHAVIOURS.contains(&error.kind),
        None => !matches!(result.agreement.verdict, Verdict::Partial | Verdict::Skipped),
    };
    if !has_run || (first.answers == AnswerMatch::Agree && gap.is_none()) {
        result.notes.push(why_no_cause(&result, first, band));
    } else {
        result.add_findings(session.findings(plan)?);
        let proposed = experiments::propose(plan, session.arch()?.as_deref());
        let may_be_rounding = result.error.is_none() && has_floats(&mut session, plan)?;
        drop(session);
        let session = Session::new(for_experiments(settings, &result, began.elapsed()));
        let mut measurer = DeviceMeasurer::new(session, plan, &result, announce)?;
        let mut search = CauseSearch::new(&mut measurer, proposed, first, gap);
        find_causes(&mut search, may_be_rounding);
        let CauseSearch { causes, trials: tried, leads, .. } = search;
        (result.causes, result.costs, trials) = (causes, leads.costs, tried);
        result.notes.extend(leads.notes);
    }
    run.pairs.push(result);
    run.seconds = Some(began.elapsed().as_secs_f64());
    run.settle(true);
    Ok(Explanation { run, trials })
}

/// The answers come first: times cannot be compared while the sides compute different things.
fn find_causes(search: &mut CauseSearch, may_be_rounding: bool) {
    // A doubt about the answers does not stop the search for the cause of a time gap.
    let enough = if search.gap.is_some() { AnswerMatch::Doubtful } else { AnswerMatch::Agree };
    let agree = search.current.answers >= enough || search.make_answers_agree(may_be_rounding);
    let of_answers = search.causes.len();
    if let Some(gap) = search.gap.filter(|_| agree) {
        search.close(gap);
    }
    search.causes[of_answers..].sort_by(|a, b| b.share.total_cmp(&a.share));
}

/// Where neither side has PTX, they may.
fn has_floats(session: &mut Session, plan: &Plan) -> Result<bool> {
    let mut codes = Vec::new();
    for side in &plan.sides {
        codes.extend(session.codes(side)?.and_then(Result::ok).into_iter().flatten());
    }
    codes.retain(|code| code.ptx.is_some());
    Ok(codes.is_empty() || codes.iter().any(computes_with_floats))
}

fn why_no_cause(result: &PairResult, first: Measurement, band: Band) -> String {
    let range = format!("{:.3} to {:.3}", band.low, band.high);
    match first.ratio {
        _ if result.error.is_some() => "no experiment was tried: both sides must run first".into(),
        None => "no experiment was tried: the ratio could not be measured".into(),
        Some(ratio) if ratio.low >= band.low && ratio.high <= band.high => {
            format!("no gap: the ratio is inside {range}; `--any-ratio` explains one that is not 1")
        }
        Some(_) => "no experiment was tried: the ratio's interval is too wide".into(),
    }
}

fn for_experiments(settings: Settings, first: &PairResult, took: Duration) -> Settings {
    let round_us: f64 = first.sides.iter().filter_map(|side| side.median_us).sum();
    let sampling =
        Duration::from_secs_f64(ROUNDS * round_us / 1e6).max(settings.max_time / SAMPLING_DIVISOR);
    let sampled = Duration::from_secs_f64(first.ratio.sampling_ms.unwrap_or(0.0) / 1e3);
    let timeout = (took.saturating_sub(sampled) * TIMEOUT_FACTOR).max(MIN_TIMEOUT);
    Settings {
        max_time: sampling.min(settings.max_time),
        timeout: timeout.min(settings.timeout),
        emulator_timeout: timeout.min(settings.emulator_timeout),
        findings: false,
        ..settings
    }
}
