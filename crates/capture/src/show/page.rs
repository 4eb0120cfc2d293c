//! `capture.html`: the tables, and a timeline of each program.

use maud::{Markup, html};

use super::tables;
use crate::record::log::Phase;
use crate::summary::Summary;
use crate::timing::headline::short;
use crate::timing::ticks::{COLUMNS, Column};
use crate::timing::{ProgramTimes, ROWS, RunTimes};
use kparity_report::report::html::{page as framed, table};

const LANES: [&str; 2] = ["host", "device"];
/// So that a short kernel still shows.
const LEAST_HEIGHT: f64 = 0.25;

pub fn page(summary: &Summary, times: &[ProgramTimes; 2]) -> String {
    let runs = times.each_ref().map(|it| it.shown.as_ref().map(|(_, run)| run));
    let longest = runs.iter().flatten().map(|run| run.length()).fold(0.0, f64::max);
    let has_recording = runs.iter().flatten().any(|run| run.host.contains_key(&Phase::Recording));
    let remarks = tables::remarks(summary);
    let body = html! {
        header {
            p.quiet { "kparity capture" }
            h1 { (with_code(&summary.headline)) }
            @if let Some(data) = tables::data(summary) { p.gap { (with_code(&data)) } }
            @for line in tables::programs(summary) { p.quiet { (line) } }
        }
        section #timelines {
            h2 { "Timelines" }
            div.card.body {
                @for (program, run) in summary.programs.iter().zip(runs) {
                    @if let Some(run) = run { (timeline(&program.name, run, longest)) }
                }
                div.timeline { span {} p.axis { @for quarter in 0..=4 { small { (short(longest * f64::from(quarter) / 4.0)) } } } }
                p.key {
                    @for phase in ROWS.into_iter().chain(has_recording.then_some(Phase::Recording)) {
                        span.(class(phase)) { i {} (phase.name()) }
                    }
                }
            }
        }
        section {
            h2 { "Where the time went" }
            div.card.body { (table(&tables::phases(summary))) (table(&tables::transfers(summary))) }
        }
        section {
            h2 { "Kernels" }
            div.card.body { (table(&tables::kernels(summary))) (table(&tables::pairs(summary))) }
        }
        @if !remarks.is_empty() {
            section { h2 { "Notes" } div.card.body { @for remark in remarks { p.remark { (remark) } } } }
        }
    };
    framed(&summary.headline, include_str!("page.css"), body)
}

/// What stands between backticks is a name.
fn with_code(text: &str) -> Markup {
    html! { @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn class(phase: Phase) -> String {
    phase.name().replace(' ', "-")
}

/// Both programs' timelines have the scale of the `longest` run.
fn timeline(name: &str, run: &RunTimes, longest: f64) -> Markup {
    let width = COLUMNS as f64 * longest / run.length();
    html! {
        figure.timeline {
            figcaption { (name) " " small { "a run of " (short(run.length())) } }
            @for (lane, columns) in LANES.iter().zip(&run.timelines) {
                small { (lane) }
                svg viewBox={ "0 0 " (format!("{width:.1}")) " 1" } preserveAspectRatio="none" role="img" aria-label={ (name) ", " (lane) } {
                    (bars(columns, run.length()))
                }
            }
        }
    }
}

fn bars(columns: &[Column], length: f64) -> Markup {
    let height = |share: f64| (share.max(LEAST_HEIGHT) * 8.0).ceil() / 8.0;
    let columns =
        Vec::from_iter(columns.iter().map(|it| it.map(|(phase, share)| (phase, height(share)))));
    let stretches = columns.chunk_by(|a, b| a == b).scan(0, |end, same| {
        *end += same.len();
        Some((*end - same.len(), *end, same[0]))
    });
    let time = |column: usize| short(length * column as f64 / COLUMNS as f64);
    html! {
        @for (start, end, column) in stretches {
            @if let Some((phase, height)) = column {
                rect.(class(phase)) x=(start) y=(1.0 - height) width=(end - start) height=(height) {
                    title { (phase.name()) ", from " (time(start)) " to " (time(end)) }
                }
            }
        }
    }
}
