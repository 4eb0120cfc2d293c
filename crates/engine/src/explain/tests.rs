//! Tests of the search, with ratios that come from a formula instead of a GPU.

use approx::assert_abs_diff_eq;

use super::cause_search::{Measurer, Outcome};
use super::change::{Aim, ChangeAction, SideChange, Variant};
use super::leads::{Leads, Sources};
use super::measurement::Interval;
use super::suspects::Suspects;
use super::text::{Origin, Text};
use super::*;
use kparity_analysis::profile::MatchedCode;
use kparity_lang::source::twins::{Dialect, Twins};
use kparity_model::results::{Cause, Doubt, OutputResult, Reason, SideId, Weakness};

/// Gets a test for whether a change, named as "a:title", is applied. Returns the ratio, or `None`
/// if the answers differ.
/// A negative ratio stands for answers that are in doubt.
type RatioFormula = fn(&dyn Fn(&str) -> bool) -> Option<f64>;

/// Side `a` has `wrong` for each `#`. "a:line" names the change that gives it `right_line`.
const SOURCE: &str = "void k(int* y) {
    y[1] = #_line;
    y[2] = #_next;
    y[3] = 0;
    y[4] = #_far;
}";

struct FormulaMeasurer(RatioFormula);

impl FormulaMeasurer {
    fn read(&self, changes: &[SideChange]) -> Measurement {
        let ratio = self.0(&|name| {
            let mut edited = changes.iter().filter_map(SideChange::patch);
            changes.iter().any(|change| format!("{}:{}", change.side, change.variant.title) == name)
                || edited.any(|patch| patch.contains(&name.replace("a:", "= right_")))
        });
        let value = ratio.unwrap_or(1.0).abs();
        let interval = Interval { value, low: value / 1.015, high: value * 1.015 };
        let answers = match ratio {
            Some(ratio) if ratio < 0.0 => AnswerMatch::Doubtful,
            Some(_) => AnswerMatch::Agree,
            None => AnswerMatch::Differ,
        };
        Measurement { ratio: Some(interval), answers, max_ulp: 0, nondeterministic_side: None }
    }
}

impl Measurer for FormulaMeasurer {
    fn measure(&mut self, sets: &[Vec<SideChange>]) -> Vec<Outcome> {
        sets.iter().map(|set| Ok(self.read(set))).collect()
    }

    fn swaps(&mut self, _: &[SideChange]) -> Vec<SideChange> {
        vec![change("swap", Reason::FrontEnd, Aim::MatchEither, SideId::A)]
    }

    fn time_leads(&mut self, _: Gap, _: &[SideChange], _: &Measurement) -> Leads {
        self.value_leads()
    }

    fn value_leads(&mut self) -> Leads {
        let texts = ["wrong", "right"].map(|form| SOURCE.replace('#', form));
        let twins = Twins::of(texts.clone().map(|text| vec![text]), [Dialect::Cuda; 2]);
        let weights = twins.no_weights().map(|side| vec![1.0; side.len()]);
        let sources = Sources {
            code: MatchedCode { twins, files: [vec!["k.cu".into()], vec!["k.cu".into()]] },
            texts: texts
                .map(|text| vec![Text { origin: Origin::Source("k.cu".into()), text }.into()]),
        };
        let suspects = Suspects::of(sources, &weights, vec![SideId::A], Reason::SourceDifference);
        Leads { suspects: Some(suspects), ..Leads::default() }
    }
}

fn change(title: &'static str, reason: Reason, aim: Aim, side: SideId) -> SideChange {
    let action = ChangeAction::Flags { drop: Vec::new(), add: vec![title.into()], math: None };
    SideChange {
        experiment: title,
        reason,
        side,
        variant: Variant { title: title.into(), aim, action },
        other_places: Vec::new(),
    }
}

fn search(formula: RatioFormula) -> Vec<Cause> {
    let table = [
        ("floats", Reason::DoublePrecision, Aim::MatchOther),
        ("cap", Reason::Registers, Aim::MatchOther),
        ("local", Reason::LaunchShape, Aim::Tune),
        ("unfused", Reason::MathDefaults, Aim::MoreAccurate),
    ];
    let proposed = table.iter().flat_map(|(title, reason, aim)| {
        SideId::BOTH.map(|side| change(title, *reason, *aim, side))
    });
    let mut measurer = FormulaMeasurer(formula);
    let first = measurer.read(&[]);
    let gap = Gap::of(first.ratio.unwrap(), Band::DEFAULT);
    let mut search = CauseSearch::new(&mut measurer, proposed.collect(), first, gap);
    find_causes(&mut search, true);
    search.causes
}

fn causes(formula: RatioFormula) -> Vec<(Reason, f64)> {
    search(formula).into_iter().map(|cause| (cause.code, cause.share)).collect()
}

/// Those of the first cause, on the side that has it.
fn lines(formula: RatioFormula) -> Vec<u32> {
    let places = search(formula).remove(0).places.into_iter();
    places.filter(|it| it.side == SideId::A).map(|it| it.line).collect()
}

fn codes(formula: RatioFormula) -> Vec<Reason> {
    causes(formula).into_iter().map(|(code, _)| code).collect()
}

fn unless(is_fixed: bool, factor: f64) -> f64 {
    if is_fixed { 1.0 } else { factor }
}

#[test]
fn two_causes_share_the_gap_by_their_logarithms() {
    let found = causes(|has| Some(unless(has("a:floats"), 2.0) * unless(has("a:cap"), 4.0)));
    assert_eq!([found[0].0, found[1].0], [Reason::Registers, Reason::DoublePrecision]);
    assert_abs_diff_eq!(found[0].1, 2.0 / 3.0, epsilon = 1e-9);
    assert_abs_diff_eq!(found[1].1, 1.0 / 3.0, epsilon = 1e-9);
}

#[test]
fn either_side_may_be_the_slow_one() {
    assert_eq!(codes(|has| Some(unless(has("b:cap"), 0.5))), [Reason::Registers]);
}

#[test]
fn two_causes_that_hide_each_other_are_both_found() {
    assert_eq!(
        codes(|has| Some(unless(has("a:floats") && has("a:cap"), 2.0))),
        [Reason::DoublePrecision, Reason::Registers]
    );
}

#[test]
fn parity_has_no_cause() {
    assert_eq!(codes(|has| Some(unless(has("a:cap"), 1.05))), []);
}

#[test]
fn a_change_that_makes_the_answers_differ_is_no_cause() {
    assert_eq!(
        codes(|has| (!has("a:floats") && !has("a:swap")).then_some(2.0)),
        [Reason::Unexplained]
    );
}

#[test]
fn a_tuning_that_helps_both_sides_is_no_cause() {
    let formula: RatioFormula = |has| {
        Some(unless(has("a:swap"), 1.5) * unless(has("a:local"), 1.5) / unless(has("b:local"), 1.5))
    };
    assert_eq!(codes(formula), [Reason::FrontEnd]);
}

#[test]
fn a_gap_that_remains_with_the_same_ptx_is_caused_by_the_runtime() {
    assert_eq!(codes(|_| Some(2.0)), [Reason::Runtime]);
}

#[test]
fn answers_are_reconciled_by_rounding_or_called_unexplained() {
    assert_eq!(
        codes(|has| (has("a:unfused") && has("b:unfused")).then_some(1.0)),
        [Reason::MathDefaults; 2]
    );
    assert_eq!(codes(|_| None), [Reason::Unexplained]);
}

#[test]
fn of_two_ways_to_agree_the_one_that_closes_the_gap_is_the_cause() {
    let formula: RatioFormula =
        |has| (has("b:floats") || has("a:unfused")).then(|| unless(has("b:floats"), 0.5));
    assert_eq!(codes(formula), [Reason::DoublePrecision]);
}

#[test]
fn the_cause_of_wrong_answers_comes_before_that_of_a_gap() {
    let formula: RatioFormula = |has| has("a:line").then(|| unless(has("a:cap"), 2.0));
    let mut measurer = FormulaMeasurer(formula);
    let slow = measurer.read(&[change("line", Reason::SourceDifference, Aim::Adopt, SideId::A)]);
    let (first, gap) = (
        Measurement { answers: AnswerMatch::Differ, ..slow },
        Gap::of(slow.ratio.unwrap(), Band::DEFAULT),
    );
    let proposed = vec![change("cap", Reason::Registers, Aim::MatchOther, SideId::A)];
    let mut search = CauseSearch::new(&mut measurer, proposed, first, gap);
    find_causes(&mut search, false);
    assert_eq!(
        Vec::from_iter(search.causes.iter().map(|it| it.code)),
        [Reason::SourceDifference, Reason::Registers]
    );
}

#[test]
fn a_doubt_does_not_stop_the_search_for_a_gap() {
    assert_eq!(codes(|has| Some(-unless(has("a:cap"), 2.0))), [Reason::Registers]);
    let doubt_remains: RatioFormula = |has| has("a:unfused").then_some(-1.0);
    assert_eq!(codes(doubt_remains), [Reason::MathDefaults]);
}

#[test]
fn a_change_that_puts_the_answers_in_doubt_is_no_cause() {
    assert_eq!(codes(|has| Some(if has("a:floats") { -1.0 } else { 2.0 })), [Reason::Runtime]);
}

#[test]
fn different_changes_in_place_do_not_agree() {
    let answers = |output: OutputResult| {
        let mut result = PairResult::default();
        result.agreement.outputs = vec![OutputResult::default(), output];
        Measurement::of(&result).answers
    };
    let mut output = OutputResult::default();
    assert_eq!(answers(output.clone()), AnswerMatch::Agree);
    output.between.doubt = Some(Doubt::default());
    assert_eq!(answers(output), AnswerMatch::Doubtful);
    let weakness = Some(Weakness::ChangesDiffer { field: None });
    assert_eq!(answers(OutputResult { weakness, ..OutputResult::default() }), AnswerMatch::Differ);
}

#[test]
fn the_other_sides_form_comes_after_named_differences_and_before_tuning() {
    assert_eq!(codes(|has| Some(unless(has("a:line") || has("a:cap"), 2.0))), [Reason::Registers]);
    let formula: RatioFormula = |has| Some(unless(has("a:line") || has("a:local"), 2.0));
    assert_eq!(codes(formula), [Reason::SourceDifference]);
    assert_eq!(codes(|has| has("a:line").then_some(1.0)), [Reason::SourceDifference]);
}

#[test]
fn rows_that_work_only_together_are_adopted_together_and_no_others() {
    assert_eq!(lines(|has| (has("a:line") && has("a:next")).then_some(1.0)), [2, 3]);
    assert_eq!(lines(|has| Some(unless(has("a:line") && has("a:far"), 2.0))), [2, 5]);
}

#[test]
fn a_named_difference_that_a_mistake_only_magnifies_is_no_cause() {
    let formula: RatioFormula = |has| Some(unless(has("a:far"), 1.25 * unless(has("a:cap"), 1.3)));
    assert_eq!(codes(formula), [Reason::SourceDifference]);
    assert_eq!(lines(formula), [5]);
}
