//! One self-contained page, with no script: what failed first, then everything else.

mod chart;
mod pair;
mod plots;
mod tables;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::tables::badge;
pub use self::tables::table;
use super::columns::TableCell;
use super::document::{Document, HistorySummary, RunnerResult};
use super::{changes, escape, histogram, matrix, summary};
use crate::history::{HistoryChange, Trend};
use kparity_model::results::{PairResult, Verdict};

/// Whatever a result holds, the browser must not fetch or run anything.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
/// The largest ratio on an axis, for one pair and for a list. A larger one is drawn at the axis's end.
const WIDEST_ALONE: f64 = 4.0;
const WIDEST_IN_A_LIST: f64 = 1.5;

pub fn html(document: &Document) -> String {
    let headline = document.headline();
    let matrix = matrix::matrix(&document.runners);
    let body = html! {
        header class=(document.tone()) {
            p.quiet { "kparity report" }
            h1 { (headline) }
            @for gap in document.gaps() { p.gap { (gap) } }
            @for note in document.notes() { p.quiet { (note) } }
        }
        (attention(document))
        @if !matrix.rows.is_empty() {
            section #matrix { h2 { "Pairs by GPU" } (table(&matrix)) }
        }
        @for (index, each) in document.runners.iter().enumerate() { (runner(index, each)) }
        @for history in &document.histories { (trends(history)) }
    };
    page(&headline, "", body)
}

/// `css` is added to the style that every page has.
pub fn page(title: &str, css: &'static str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "kparity " (title) }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(css)) }
            }
            body { main { (body) } }
        }
    };
    escape::lines(&page.into_string()) + "\n"
}

fn needs_attention(pair: &PairResult) -> bool {
    pair.verdict.is_problem()
}

fn anchor(runner: usize, pair: usize) -> String {
    format!("pair-{runner}-{pair}")
}

/// The regressions, then the failures, then what was inconclusive.
fn attention(document: &Document) -> Markup {
    let mut cards: Vec<(bool, Markup)> = Vec::new();
    for history in &document.histories {
        cards.extend(
            history.changes.regressions().map(|change| (false, regression(history, change))),
        );
    }
    for (index, runner) in document.runners.iter().enumerate() {
        let run = &runner.run;
        let titled = std::iter::zip(summary::titles(&run.pairs), &run.pairs).enumerate();
        for (at, (title, pair)) in titled.filter(|(_, (_, pair))| needs_attention(pair)) {
            let axis = plots::ratio_axis(std::slice::from_ref(pair), WIDEST_ALONE);
            let card = html! {
                article.card.(pair.verdict) id=(anchor(index, at)) {
                    @if document.runners.len() > 1 { p.quiet.place { (runner.name) } }
                    div.line { (pair::line(&title, pair, &axis)) }
                    (pair::body(run, &title, pair))
                }
            };
            cards.push((pair.verdict != Verdict::Fail, card));
        }
    }
    cards.sort_by_key(|(undecided, _)| *undecided);
    html! {
        @if !cards.is_empty() {
            section #attention { h2 { "Needs attention" } @for (_, card) in cards { (card) } }
        }
    }
}

fn regression(history: &HistorySummary, change: &HistoryChange) -> Markup {
    let trend = history.trends.iter().find(|trend| trend.identity == change.identity);
    html! {
        article.card.fail {
            div.body {
                p { (badge(&TableCell::toned("regression", Verdict::Fail))) " " b { (changes::sentence(change)) } }
                p.quiet { (changes::origin(change)) }
                @if let Some(trend) = trend { (plots::trend(trend, &[change])) }
            }
        }
    }
}

fn runner(index: usize, runner: &RunnerResult) -> Markup {
    let run = &runner.run;
    let axis = plots::ratio_axis(&run.pairs, WIDEST_IN_A_LIST);
    let sweeps = plots::sweeps(&run.pairs);
    html! {
        section.runner {
            h2 { (runner.name) }
            p.quiet { (runner.facts().join(" · ")) }
            @for caveat in summary::caveats(run) { p.caveat { (caveat) } }
            @for line in summary::legend(&run.pairs) { p { (line) } }
            div.card.list {
                @if run.pairs.iter().any(|pair| pair.ratio.value.is_some()) {
                    div.line.scale { span.name {} (plots::ratio_scale(&axis)) }
                }
                @for (at, (title, pair)) in std::iter::zip(summary::titles(&run.pairs), &run.pairs).enumerate() {
                    @let line = pair::line(&title, pair, &axis);
                    @if needs_attention(pair) {
                        a.line href={ "#" (anchor(index, at)) } { (line) }
                    } @else {
                        details { summary.line { (line) } (pair::body(run, &title, pair)) }
                    }
                }
            }
            @if !sweeps.is_empty() {
                h3 { "Sweeps" }
                div.charts.card.body { @for chart in sweeps { (chart) } }
            }
            @if let Some(spread) = histogram::spread(&run.pairs) {
                h3 { "Distribution of the ratios" }
                (table(&spread.bins))
                @for remark in spread.remarks { p { (remark) } }
            }
        }
    }
}

fn trends(history: &HistorySummary) -> Markup {
    let chart = |trend: &Trend| {
        let own = history.changes.regressions().filter(|change| change.identity == trend.identity);
        plots::trend(trend, &own.collect::<Vec<_>>())
    };
    html! {
        @if !history.trends.is_empty() {
            section.trends {
                h2 { "Trends in " (history.name) }
                div.charts.card.body { @for trend in &history.trends { (chart(trend)) } }
            }
        }
    }
}
