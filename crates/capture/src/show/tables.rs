//! The tables and sentences that the terminal and the page both show.

use std::collections::BTreeSet;

use crate::pair::Replay;
use crate::record::log::Direction;
use crate::summary::{DataSummary, ProgramSummary, Summary};
use crate::timing::ROWS;
use kparity_model::results::Verdict;
use kparity_report::report::columns::{Columns, TableCell};
use kparity_report::report::units::{self, ABSENT};

fn names(summary: &Summary) -> [&str; 2] {
    summary.programs.each_ref().map(|program| &*program.name)
}

fn milliseconds(microseconds: f64) -> String {
    format!("{:.2}", microseconds / 1e3)
}

pub fn programs(summary: &Summary) -> Vec<String> {
    let line = |it: &ProgramSummary| {
        format!("{}: `{}` {} ({})", it.name, it.command, it.ending, units::count(it.runs, "run"))
    };
    summary.programs.iter().map(line).collect()
}

pub fn data(summary: &Summary) -> Option<String> {
    let DataSummary { launches_compared: count, largest_difference: error, parting } =
        &summary.data;
    let all = summary.programs.iter().map(|it| it.launches).max().unwrap_or(0);
    let result = match parting {
        Some(parting) => return Some(parting.message.clone()),
        None if *count == 0 => return None,
        None if *error == 0.0 => "are equal".to_owned(),
        None => format!("differ by at most {error:.1e}, relatively,"),
    };
    Some(match all.saturating_sub(*count as u64) {
        0 => format!("The outputs {result} in every launch."),
        _ => format!(
            "The outputs {result} in the {count} of {all} launches that were compared. The others have no twin, no output \
             or no snapshot (see --snapshot-limit and --launch)."
        ),
    })
}

pub fn phases(summary: &Summary) -> Columns {
    let ([a, b], programs) = (names(summary), summary.programs.each_ref());
    let mut table = Columns::default().left("ms").right(a).right(b).right(format!("{a} - {b}"));
    let rows =
        ROWS.map(|phase| (phase.name(), programs.map(|it| it.phases_us.get(&phase).copied())));
    let total = ("total", programs.map(|it| (it.runs > 0).then_some(it.total_us)));
    for (name, [a, b]) in rows.into_iter().chain([total]) {
        let gap = units::or_absent(a.zip(b), |(a, b)| format!("{:+.2}", (a - b) / 1e3));
        table.row([
            name.into(),
            units::or_absent(a, milliseconds),
            units::or_absent(b, milliseconds),
            gap,
        ]);
    }
    table
}

pub fn transfers(summary: &Summary) -> Columns {
    let ([a, b], programs) = (names(summary), summary.programs.each_ref());
    let mut table =
        Columns::default().left("transfers").right(a).right("count").right(b).right("count");
    for kind @ (direction, pinned) in BTreeSet::from_iter(
        programs.iter().flat_map(|it| &it.transfers).map(|it| (it.direction, it.pinned)),
    ) {
        let memory = if pinned { "pinned" } else { "not pinned" };
        let name = match direction {
            Direction::Upload => format!("uploads, {memory}"),
            Direction::Download => format!("downloads, {memory}"),
            Direction::Copy => "copies on the device".into(),
            _ => "fills".into(),
        };
        let cells = programs.into_iter().flat_map(|program| {
            let own = program.transfers.iter().find(|it| (it.direction, it.pinned) == kind);
            [
                units::or_absent(own, |it| units::bytes(it.bytes)),
                units::or_absent(own, |it| it.count.to_string()),
            ]
        });
        table.row([name].into_iter().chain(cells));
    }
    table
}

pub fn kernels(summary: &Summary) -> Columns {
    let [a, b] = names(summary);
    let table =
        Columns::default().left("kernel").left("twin").right(format!("{a} launches")).right("time");
    let mut table = table.right(format!("{b} launches")).right("time").right("ratio").left("");
    for row in &summary.kernels {
        let [own, twin] = row.names.each_ref().map(|names| names.join(", "));
        let (name, twin) =
            if own.is_empty() || own == twin { (twin, String::new()) } else { (own, twin) };
        let timed = [0, 1].map(|side| (row.launches[side] > 0).then_some(row.time_us[side]));
        let of_side = |side: usize| {
            [
                units::or_absent(timed[side], |_| row.launches[side].to_string()),
                units::or_absent(timed[side], units::time),
            ]
        };
        let ratio = units::or_absent(timed[0].zip(timed[1]), |(a, b)| units::ratio(a / b));
        let remark = match row.slower {
            Some(side) => {
                TableCell::toned(format!("{} is slower", [a, b][side.index()]), Verdict::Fail)
            }
            None if row.has_twin() => TableCell::default(),
            None => TableCell::toned(
                format!("no twin: only in {}", if row.names[0].is_empty() { b } else { a }),
                Verdict::Skipped,
            ),
        };
        let cells = [name, twin].into_iter().chain(of_side(0)).chain(of_side(1)).chain([ratio]);
        table.row(cells.map(TableCell::from).chain([remark]));
    }
    table.without_blank_columns()
}

pub fn pairs(summary: &Summary) -> Columns {
    let [a, b] = names(summary);
    let table = Columns::default().left("pair").right("launch");
    let mut table = table.left(format!("{a} replay")).left(format!("{b} replay")).left("outputs");
    for pair in &summary.pairs {
        let (Some(file), Some([own, theirs]), Some(replays)) =
            (&pair.file, pair.launch, &pair.replays)
        else {
            continue;
        };
        let launch = if own == theirs { own.to_string() } else { format!("{own}, {theirs}") };
        let [a, b] = replays.each_ref().map(|replay| match replay {
            Replay::Same => "same".into(),
            Replay::Differs(_) => TableCell::toned("differs", Verdict::Fail),
            Replay::NotRun(_) => TableCell::toned("not run", Verdict::Skipped),
        });
        let outputs = match pair.agreement {
            Verdict::Pass => TableCell::toned("agree", Verdict::Pass),
            Verdict::Skipped => ABSENT.into(),
            other => other.into(),
        };
        table.row([(&**file).into(), launch.into(), a, b, outputs]);
    }
    table
}

/// A note that several pairs have is given once.
pub fn remarks(summary: &Summary) -> Vec<String> {
    let mut notes = Vec::<(&String, Vec<&str>)>::new();
    for (pair, note) in
        summary.pairs.iter().flat_map(|pair| pair.notes.iter().map(move |note| (pair, note)))
    {
        match notes.iter_mut().find(|it| it.0 == note) {
            Some((_, kernels)) => kernels.push(&pair.kernels[0]),
            None => notes.push((note, vec![&pair.kernels[0]])),
        }
    }
    let details = summary
        .pairs
        .iter()
        .filter(|it| !it.details.is_empty())
        .map(|it| format!("{}: {}", it.kernels[0], it.details));
    let of_pairs = notes.iter().map(|(note, kernels)| format!("{}: {note}.", kernels.join(", ")));
    let overhead = Some(summary.event_overhead_us).filter(|it| *it > 0.0).map(|it| {
        format!("Each OpenCL launch counts {it:.1} µs less, which its event adds. `kparity run` times a kernel exactly.")
    });
    details
        .chain(of_pairs)
        .chain(summary.notes.iter().map(|note| format!("{note}.")))
        .chain(overhead)
        .collect()
}
