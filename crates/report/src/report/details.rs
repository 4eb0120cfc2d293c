//! What went wrong with a pair, in words, for every format.

use std::collections::BTreeMap;

use super::answers::OutputReport;
use super::indent::headed;
use super::{escape, units};
use kparity_core::data::Number;
use kparity_model::results::{
    Agreement, Cause, Evidence, Failure, FailureKind, Finding, Mismatch, PairResult, Ratio, Reason,
    SideId, Verdict,
};

/// Everything there is to say about a pair, as plain text; empty for a pass with no remarks.
pub fn details(pair: &PairResult) -> String {
    let (found, left_out) = ([wrong_answers(pair), timing(pair)], unmeasured(pair));
    text(found.into_iter().chain([left_out, diagnosis(pair), notes(pair), places(pair)]))
}

/// The part of [`details`] that is about the answers.
pub fn answer_details(pair: &PairResult) -> String {
    text([wrong_answers(pair)])
}

/// The findings that matter in a pair that passes too, as plain text; nothing if there are none.
pub fn warnings(pair: &PairResult) -> String {
    let warnings = pair.findings.iter().filter(|found| is_warning(found));
    text([warnings.map(|found| format!("Warning: {}", finding(pair, found))).collect()])
}

/// These two findings are about the answers, and not about speed.
fn is_warning(finding: &Finding) -> bool {
    matches!(finding.code, Reason::Layout | Reason::Biased)
}

/// As [`details`], without what was skipped: a report says that once for all its pairs.
pub(super) fn remarks(pair: &PairResult, with_findings: bool) -> String {
    let wanted = with_findings || !pair.causes.is_empty() || pair.findings.iter().any(is_warning);
    let diagnosis = if wanted { diagnosis(pair) } else { Vec::new() };
    text([wrong_answers(pair), timing(pair), diagnosis, notes(pair)])
}

fn text(sections: impl IntoIterator<Item = Vec<String>>) -> String {
    sections.into_iter().flatten().map(|part| escape::lines(&part) + "\n").collect()
}

/// What did not build, run or agree, at the pair's own size and at the awkward ones.
fn wrong_answers(pair: &PairResult) -> Vec<String> {
    let mut parts = answers(pair, pair.error.as_ref(), &pair.agreement);
    parts.extend(SideId::BOTH.into_iter().filter_map(|side| skipped_side(pair, side)));
    for awkward in &pair.awkward {
        let found = answers(pair, awkward.error.as_ref(), &awkward.agreement).join("\n");
        if !found.is_empty() {
            let size = assignments(&awkward.params);
            parts.push(headed(&format!("At the awkward size {size}:"), &found));
        }
    }
    parts
}

fn skipped_side(pair: &PairResult, id: SideId) -> Option<String> {
    let (side, name) = (&pair.sides[id.index()], pair.side_name(id));
    let why = side.skipped.as_ref()?;
    Some(match side.device {
        None => format!("{name} was skipped: {why}"),
        Some(_) => format!("The checks of --sanitize were skipped for {name}: {why}"),
    })
}

/// Where each side ran, if one was emulated. Otherwise the run's own heading says all.
fn places(pair: &PairResult) -> Vec<String> {
    let place = |side: SideId| {
        let device = pair.sides[side.index()].device.as_ref()?;
        Some(format!("{} on {device}", pair.side_name(side)))
    };
    let places = Vec::from_iter(SideId::BOTH.into_iter().filter_map(place));
    let is_emulated = pair.sides.iter().any(|side| side.emulated);
    Vec::from_iter(is_emulated.then(|| format!("Devices: {}.", places.join(", "))))
}

/// `n=33, m=7`.
pub(super) fn assignments(params: &BTreeMap<String, Number>) -> String {
    let each: Vec<String> = params.iter().map(|(name, value)| format!("{name}={value}")).collect();
    each.join(", ")
}

fn answers(pair: &PairResult, error: Option<&Failure>, agreement: &Agreement) -> Vec<String> {
    let outputs =
        agreement.outputs.iter().flat_map(|output| OutputReport { pair, output }.problems());
    error.map(|error| failure(pair, error)).into_iter().chain(outputs).collect()
}

fn failure(pair: &PairResult, error: &Failure) -> String {
    let what = match error.kind {
        FailureKind::Compile => "did not compile",
        FailureKind::Signature => "does not match the pair's arguments",
        FailureKind::Overrun => "wrote to memory that it must not change",
        FailureKind::Unwritten => "left an output unwritten",
        FailureKind::Launch => "could not be launched",
        FailureKind::Crash => "crashed",
        FailureKind::Timeout => "did not finish in time",
        FailureKind::Hazard => "has a hazard, which a GPU may hide",
        FailureKind::Other => "failed",
    };
    headed(&format!("{} {what}:", pair.side_name(error.side)), &error.message)
}

/// `OpenCL 2.41x faster`, or `same` if the interval includes 1.
pub(super) fn speed(ratio: &Ratio, name: impl Fn(SideId) -> String) -> Option<String> {
    let value = ratio.value.filter(|value| *value > 0.0)?;
    let (faster, factor) = if value >= 1.0 { (SideId::B, value) } else { (SideId::A, 1.0 / value) };
    let includes_one =
        ratio.low.zip(ratio.high).is_some_and(|(low, high)| low <= 1.0 && high >= 1.0);
    Some(match (includes_one, ratio.verdict) {
        (true, Verdict::Inconclusive) => "unclear".to_owned(),
        _ if includes_one || factor < 1.005 => "same".to_owned(),
        _ => format!("{} {} faster", name(faster), units::factor(factor)),
    })
}

/// The ratio against its band, unless it simply passed or was not measured.
fn timing(pair: &PairResult) -> Vec<String> {
    let ratio = &pair.ratio;
    let band = ratio.band.map(|band| format!(" {}", units::range(band.low, band.high)));
    let band = band.unwrap_or_default();
    let heading = match (ratio.verdict, &ratio.known) {
        (Verdict::Fail, None) => format!("The ratio is outside the band{band}"),
        (Verdict::Fail, Some(_)) => {
            format!("The ratio is outside the band{band}, and not at its known gap")
        }
        (Verdict::Inconclusive, _) if band.is_empty() => "The ratio is inconclusive".to_owned(),
        (Verdict::Inconclusive, _) => format!("The ratio is inconclusive against the band{band}"),
        (Verdict::Skipped | Verdict::Partial, _) => return Vec::new(),
        (_, Some(_)) if ratio.known_ratio.is_some() => "The pair has a known gap".to_owned(),
        (_, Some(_)) => format!("The pair file would accept a ratio beyond the band{band}"),
        (_, None) => return ratio.reason.iter().cloned().collect(),
    };
    let speed = speed(ratio, |side| pair.side_name(side)).map(|speed| format!(": {speed}"));
    let is_in_reason =
        |known: &&String| ratio.reason.as_ref().is_some_and(|why| why.ends_with(*known));
    let bound = ratio.known_ratio.zip(ratio.band).map(|(known, band)| {
        let near = band.around(known);
        format!(" ratio {} ({})", units::ratio(known), units::range(near.low, near.high))
    });
    let known = ratio.known.iter().find(|known| bound.is_some() || !is_in_reason(known));
    let known = known.map(|known| format!("known{}: {known}", bound.unwrap_or_default()));
    let dropped =
        (ratio.dropped > 0).then(|| format!("{} dropped", units::count(ratio.dropped, "round")));
    let body: Vec<String> =
        [figures(pair), known, ratio.reason.clone(), dropped].into_iter().flatten().collect();
    vec![headed(&format!("{heading}{}.", speed.unwrap_or_default()), &body.join("\n"))]
}

/// `ratio 2.410 (2.380 to 2.440); CUDA 663.0 µs, OpenCL 275.1 µs`.
pub(super) fn figures(pair: &PairResult) -> Option<String> {
    let mut text = format!("ratio {}", units::ratio(pair.ratio.value?));
    if let Some((low, high)) = pair.ratio.low.zip(pair.ratio.high) {
        text += &format!(" ({})", units::range(low, high));
    }
    let [a, b] = SideId::BOTH.map(|side| {
        let time = units::or_absent(pair.sides[side.index()].median_us, units::time);
        format!("{} {time}", pair.side_name(side))
    });
    Some(format!("{text}; {a}, {b}"))
}

/// What was skipped, and why. Empty if a side failed, since that is reported already.
pub(super) fn unmeasured(pair: &PairResult) -> Vec<String> {
    let skipped = |verdict| matches!(verdict, Verdict::Skipped | Verdict::Partial);
    if pair.error.is_some() || !skipped(pair.ratio.verdict) {
        return Vec::new();
    }
    let idle = pair.sides.each_ref().map(|side| side.device.is_none());
    let what = match (pair.agreement.verdict == Verdict::Skipped, idle) {
        (false, _) => "Skipped the timing".to_owned(),
        (true, [false, false]) => "Skipped the comparison and the timing".to_owned(),
        (true, [true, true]) => "Skipped running either side".to_owned(),
        (true, [first, _]) => {
            let side = pair.side_name(if first { SideId::A } else { SideId::B });
            format!("Skipped running the {side} side, comparing the sides and timing them")
        }
    };
    let why = pair.ratio.reason.as_ref().map(|why| format!(": {}", why.trim_end_matches('.')));
    vec![format!("{what}{}.", why.unwrap_or_default())]
}

/// The findings, then the causes.
fn diagnosis(pair: &PairResult) -> Vec<String> {
    let findings: Vec<String> = pair.findings.iter().map(|found| finding(pair, found)).collect();
    let findings =
        (!findings.is_empty()).then(|| headed("Findings in the code:", &findings.join("\n")));
    findings.into_iter().chain(pair.causes.iter().map(|found| cause(pair, found))).collect()
}

fn finding(pair: &PairResult, finding: &Finding) -> String {
    let place = match (&finding.file, finding.line) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (Some(file), None) => file.clone(),
        (None, _) => pair.side_name(finding.side),
    };
    format!("{place}: {} [{}]", finding.message, finding.code)
}

fn cause(pair: &PairResult, cause: &Cause) -> String {
    let side = cause.side.map(|side| format!(" in {}", pair.side_name(side))).unwrap_or_default();
    let heading =
        format!("Cause: {}{side}, {} of the gap.", cause.code, units::percent(cause.share));
    let after = cause.ratio_after.map(|after| format!("ratio after: {}", units::ratio(after)));
    let accuracy = match (cause.max_ulp_before, cause.max_ulp_after) {
        (Some(before), Some(after)) if before == after => Some(format!("stays at {after}")),
        (Some(before), Some(after)) => Some(format!("goes from {before} to {after}")),
        (None, Some(after)) => Some(format!("becomes {after}")),
        (_, None) => None,
    };
    let mut mismatches = pair.agreement.outputs.iter().filter_map(|it| it.between.worst.as_ref());
    let unit = if mismatches.any(Mismatch::is_of_integers) { "" } else { " ulp" };
    let accuracy =
        accuracy.map(|change| format!("accuracy: the sides' largest difference {change}{unit}"));
    let evidence = match cause.evidence {
        Some(Evidence::Fixed) => " (a change proves it)",
        Some(Evidence::Measured) => " (the profile accounts for it)",
        Some(Evidence::Located) => " (the values part here)",
        _ => " (not proven)",
    };
    let places = Vec::from_iter(cause.places.iter().map(ToString::to_string)).join(", ");
    let places = (!places.is_empty()).then(|| format!("at: {places}{evidence}"));
    let fix = Some(format!("fix: {}", cause.fix));
    let lines = [after, accuracy, places, cause.detail.clone(), fix, cause.patch.clone()];
    headed(&heading, &lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

fn notes(pair: &PairResult) -> Vec<String> {
    let guards = pair
        .guards
        .iter()
        .filter(|_| pair.verdict == Verdict::Fail)
        .map(|what| format!("This pair is a test of {what}."));
    let labelled = |note: &String| match note.starts_with("Warning: ") {
        true => note.clone(),
        false => format!("Note: {note}"),
    };
    pair.notes.iter().map(labelled).chain(guards).collect()
}
