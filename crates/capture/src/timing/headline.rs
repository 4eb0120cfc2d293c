//! The sentence that says why one program is slower.

use super::kernels::KernelRow;
use super::{ProgramTimes, ROWS};
use crate::record::log::Phase;
use kparity_report::report::units;

/// Programs within this share of each other are level.
const LEVEL: f64 = 0.03;
/// The rows that are named make up this share of what the slower program spends more.
const EXPLAINED: f64 = 0.7;
/// Kernels that have no twin count if they take this share of their program's kernel time.
const LONE: f64 = 0.1;
const LEVEL_KERNELS: &str = "the kernels are level";

pub fn headline(names: &[String; 2], times: &[ProgramTimes; 2], kernels: &[KernelRow]) -> String {
    let [a, b] = times.each_ref().map(|program| program.total);
    let (slower, gap) = (usize::from(b.least > a.least), (a.least - b.least).abs());
    let has_one_run = times.iter().any(|it| it.timed_runs < 2);
    let of_kernels = about_kernels(names, kernels, has_one_run);
    let doubt = (a.noise + b.noise).max(LEVEL * a.least.max(b.least));
    if gap <= doubt {
        return format!("The programs are level, within {}; {of_kernels}", short(doubt));
    }
    let extra = |phase| times[slower].rows[&phase] - times[1 - slower].rows[&phase];
    let mut rows = Vec::from_iter(ROWS.map(|phase| (phase, extra(phase))));
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut left = EXPLAINED * rows.iter().map(|(_, extra)| extra.max(0.0)).sum::<f64>();
    rows.retain(|(_, extra)| {
        let is_needed = left > 0.0;
        left -= extra.max(0.0);
        is_needed
    });
    let with_time = |(phase, extra): &(Phase, f64)| format!("{} ({})", phase.name(), short(*extra));
    let cause = match &rows[..] {
        [others @ .., last] if !others.is_empty() => {
            let others = Vec::from_iter(others.iter().map(with_time));
            format!("{} and {}", others.join(", "), with_time(last))
        }
        _ => rows[0].0.name().to_owned(),
    };
    let is_spread = of_kernels == LEVEL_KERNELS && rows.iter().any(|it| it.0 == Phase::Kernels);
    let of_kernels = if is_spread { "no one kernel stands out" } else { &of_kernels };
    format!("{}'s extra {} is {cause}; {of_kernels}", names[slower], short(gap))
}

fn about_kernels(names: &[String; 2], kernels: &[KernelRow], has_one_run: bool) -> String {
    let total = |side: usize| kernels.iter().map(|row| row.time_us[side]).sum::<f64>();
    if total(0).min(total(1)) == 0.0 {
        return "the kernels' times could not be compared".into();
    }
    let side_of = |row: &KernelRow| usize::from(row.time_us[1] > row.time_us[0]);
    let is_large_and_lone =
        |row: &KernelRow| !row.has_twin() && row.gap() > LONE * total(side_of(row));
    let unlike =
        Vec::from_iter(kernels.iter().filter(|it| it.slower.is_some() || is_large_and_lone(it)));
    let Some(row) = unlike.iter().max_by(|a, b| a.gap().total_cmp(&b.gap())) else {
        return LEVEL_KERNELS.into();
    };
    let (side, launches) = (side_of(row), row.launches);
    let kernel = format!("{}'s `{}`", names[side], row.names[side].join("`, `"));
    let factor = units::factor(row.time_us[side] / row.time_us[1 - side]);
    let main = match row.has_twin() {
        false => format!("{kernel} has no twin, and takes {}", short(row.gap())),
        true if launches[side] <= launches[1 - side] => format!("{kernel} is {factor} slower"),
        true => format!(
            "{kernel} takes {factor} as long, in {} launches against {}",
            launches[side],
            launches[1 - side]
        ),
    };
    let main = if has_one_run && row.has_twin() { main + " in this one run" } else { main };
    match unlike.len() - 1 {
        0 => main,
        others => {
            format!("{main}, and the times of {} differ", units::count(others, "more kernel"))
        }
    }
}

/// With three figures.
pub fn short(microseconds: f64) -> String {
    let (divisor, unit) = match microseconds {
        ..999.5 => (1.0, "µs"),
        ..999_500.0 => (1e3, "ms"),
        _ => (1e6, "s"),
    };
    format!("{} {unit}", units::significant(microseconds / divisor, 3))
}
