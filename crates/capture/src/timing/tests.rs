use std::fmt::Write;

use rstest::rstest;
use tempfile::TempDir;

use super::headline::headline;
use super::kernels::{self, Level};
use super::*;
use crate::record::{Ending, log};
use crate::twins::Twins;

const MS: u64 = 1_000_000;

/// A program that starts for `start_up` ms, uploads for `upload` ms, and launches one kernel 1,000 times,
/// once in each 100 µs. Its device reports `kernel_us` for each.
#[derive(Clone, Copy)]
struct Made {
    start_up: u64,
    upload: u64,
    kernel_us: u64,
}

const USUAL: Made = Made { start_up: 200, upload: 10, kernel_us: 20 };

impl Made {
    fn runs(self, api: &str, folder: &TempDir) -> Runs {
        let (ready, loaded) = (self.start_up * MS, (self.start_up + self.upload) * MS);
        let mut calls = format!(
            "\n{{\"call\":[\"start-up\",0,{ready}]}}\n{{\"call\":[\"transfers\",{ready},{loaded}]}}"
        );
        let mut device = String::new();
        for start in (0..1000).map(|at| loaded + at * MS / 10) {
            write!(calls, "\n{{\"call\":[\"waiting\",{start},{}]}}", start + MS / 10).unwrap();
            write!(
                device,
                "\n{{\"kernel\":[\"{api}\",\"blur\",{start},{}]}}",
                start + self.kernel_us * 1000
            )
            .unwrap();
        }
        let run = |name: &str, events: &str| {
            let log = folder.path().join(format!("{api}-{name}"));
            log::write_for_test(&log, events);
            ProgramRun {
                log,
                process: 1,
                start: 0,
                end: loaded + 100 * MS,
                ending: Ending::Exited { status: 0 },
            }
        };
        let with_device_times = vec![run("full", &(calls.clone() + &device))];
        Runs {
            snapshots: Some(run("first", "")),
            with_device_times,
            calls_only: vec![run("light", &calls)],
        }
    }
}

#[test]
fn each_moment_is_in_one_row_and_the_device_comes_first() {
    let folder = tempfile::tempdir().unwrap();
    let runs = USUAL.runs("cuda", &folder);
    let times = ProgramTimes::of(&runs, 0.0).unwrap();
    let milliseconds = ROWS.map(|phase| (times.rows[&phase] / 1e3).round());
    assert_eq!(milliseconds, [200.0, 0.0, 0.0, 10.0, 20.0, 0.0, 80.0, 0.0]);
    assert_eq!((times.total.least / 1e3).round(), 310.0);
}

#[rstest]
#[case(Made { start_up: 510, ..USUAL }, USUAL, "CUDA's extra 310 ms is start-up; the kernels are level")]
#[case(USUAL, Made { upload: 90, ..USUAL }, "OpenCL's extra 80.0 ms is transfers; the kernels are level")]
#[case(
    Made { start_up: 300, upload: 90, ..USUAL },
    USUAL,
    "CUDA's extra 180 ms is start-up (100 ms) and transfers (80.0 ms); the kernels are level"
)]
#[case::only_what_events_add(
    USUAL,
    Made { kernel_us: 25, ..USUAL },
    "The programs are level, within 9.30 ms; the kernels are level"
)]
#[case(
    USUAL,
    Made { kernel_us: 66, ..USUAL },
    "The programs are level, within 9.30 ms; OpenCL's `blur` is 3.00x slower in this one run"
)]
fn the_headline_names_the_rows_that_make_the_gap(
    #[case] cuda: Made,
    #[case] opencl: Made,
    #[case] expected: &str,
) {
    let folder = tempfile::tempdir().unwrap();
    let runs = [cuda.runs("cuda", &folder), opencl.runs("opencl", &folder)];
    let time = |overhead| runs.each_ref().map(|runs| ProgramTimes::of(runs, overhead).unwrap());
    let symbols = ["blur"; 2].map(String::from);
    let twins = [Twins { symbols, ..Twins::default() }];
    let times = time(kernels::event_overhead(&twins, &time(0.0)));
    let rows = kernels::rows([vec!["blur"], vec!["blur"]], &twins, &times, Level::ON_GPU);
    assert_eq!(headline(&["CUDA", "OpenCL"].map(String::from), &times, &rows), expected);
}

#[test]
fn an_event_that_a_killed_writer_left_is_named_and_spoils_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    log::write_for_test(
        &log,
        "\n{\"kernel\":[\"cu\0\0\0\0\n{\"kernel\":[\"cuda\",\"k\",0,5000]}\0\0",
    );
    let run = ProgramRun { log, process: 1, start: 0, end: MS, ending: Ending::TimedOut };
    let times = RunTimes::of(&run, 0.0).unwrap();
    assert_eq!((times.kernels["k"].time, times.problems.len()), (5.0, 1));
}
