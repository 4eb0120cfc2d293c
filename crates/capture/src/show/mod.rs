//! A capture in the terminal, as JSON, as a page and as a trace.

mod page;
mod tables;
mod trace;

use crate::Request;
use crate::folder::{PAGE, SUMMARY, Store, TRACE};
use crate::summary::Summary;
use crate::timing::ProgramTimes;
use kparity_core::error::Result;
use kparity_model::results::Verdict;
use kparity_report::report::columns::BOLD;
use kparity_report::report::{escape, units};

pub fn write_files(summary: &Summary, times: &[ProgramTimes; 2], store: &mut Store) -> Result<()> {
    let json = serde_json::to_string_pretty(summary).expect("a summary's keys are strings") + "\n";
    store.write(SUMMARY.as_ref(), json.as_bytes())?;
    store.write(PAGE.as_ref(), page::page(summary, times).as_bytes())?;
    trace::write(summary, times, &store.root.join(TRACE))
}

pub fn terminal(summary: &Summary, request: &Request) -> String {
    let lines = |all: Vec<String>| {
        String::from_iter(all.iter().map(|line| escape::lines(line.trim_end()) + "\n"))
    };
    let sections = [
        format!("{BOLD}{}.{BOLD:#}\n", escape::line(&summary.headline))
            + &lines(Vec::from_iter(tables::data(summary))),
        lines(tables::programs(summary)),
        tables::phases(summary).text(),
        tables::transfers(summary).text(),
        tables::kernels(summary).text(),
        tables::pairs(summary).text(),
        lines(tables::remarks(summary)),
        lines(next_steps(summary, request)),
    ];
    Vec::from_iter(sections.into_iter().filter(|section| !section.is_empty())).join("\n")
}

fn next_steps(summary: &Summary, request: &Request) -> Vec<String> {
    let word = |file: &str| escape::shell(&request.folder.join(file).to_string_lossy());
    let flag = if request.allows_cpu { " --allow-cpu" } else { "" };
    let written =
        Vec::from_iter(summary.pairs.iter().filter_map(|it| Some((it, it.file.as_ref()?))));
    let count = units::count(written.len(), "pair");
    let mut lines = vec![format!(
        "Wrote {count}, {PAGE}, {SUMMARY} and {TRACE} to {}. It holds the programs' data and code.",
        word("")
    )];
    let slow = summary
        .kernels
        .iter()
        .filter(|row| row.slower.is_some())
        .max_by(|a, b| a.gap().total_cmp(&b.gap()));
    let failed = written.iter().find(|(pair, _)| pair.agreement == Verdict::Fail);
    let culprit = failed.or(written
        .iter()
        .find(|(pair, _)| slow.is_some_and(|row| row.names[0].contains(&pair.kernels[0]))));
    lines.extend((!written.is_empty()).then(|| format!("  kparity run {}{flag}", word(""))));
    lines.extend(culprit.map(|(_, file)| format!("  kparity explain {}{flag}", word(file))));
    lines
}
