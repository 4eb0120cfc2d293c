//! `kparity capture` when a program, a limit or the folder is in the way.

use std::process::{Command, Stdio};
use std::time::Duration;

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::capture::{agreements, capture, programs, text};
use crate::support::{assert_contains, binary};

const ONCE: &str = "--single-pass";

#[test]
fn a_program_that_crashes_leaves_its_pairs() {
    let summary = capture(&programs(), &["./cl", "./cl crash", ONCE], 2);
    assert_contains(text(&summary["headline"]), "B crashed with signal 11");
    assert_eq!(agreements(&summary), ["prepare.toml pass", "smooth.toml pass", "total.toml pass"]);
}

#[test]
fn a_program_that_hangs_runs_only_once() {
    let folder = programs();
    // This fills PoCL's cache, so that compiling takes little of the time limit.
    capture(&folder, &["./cl", "./cl", ONCE], 0);
    let summary = capture(&folder, &["./cl idle", "./cl hang", "--timeout", "10", "-o", "hung"], 2);
    let hung = &summary["programs"][1];
    assert_eq!(text(&hung["ending"]["kind"]), "timed-out");
    assert_eq!([&hung["runs"], &hung["launches"]], [1, 5]);
}

#[test]
fn an_interrupt_ends_the_program_and_leaves_what_was_recorded() {
    let folder = programs();
    let mut command = Command::new(binary());
    command.args(["capture", "./cl", "./cl hang"]).current_dir(folder.path());
    let mut kparity = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path().join("hangs").exists() && kparity.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&kparity), Signal::INT).unwrap();
    assert_eq!(kparity.wait().unwrap().code(), Some(2));
    let summary: Value = serde_json::from_str(&folder.read("captured/capture.json")).unwrap();
    assert_eq!(summary["programs"][1]["ending"]["kind"], "interrupted");
    assert_eq!(summary["pairs"][0]["agreement"], "skipped");
    folder.run(&["run", "captured/smooth.toml", "--allow-cpu", "--no-timing"]).expect(0);
}

#[rstest]
#[case("./cl idle", "it started a driver, but launched no kernel")]
#[case("./missing", "exit status 127, and it did not start")]
#[case("true", "it never called CUDA or OpenCL")]
fn programs_that_launch_nothing_are_an_error_that_says_why(
    #[case] command: &str,
    #[case] why: &str,
) {
    let folder = programs();
    assert_contains(&folder.run(&["capture", command, command]).expect(2).stderr, why);
    assert!(!folder.path().join("captured").exists());
}

#[test]
fn a_kernel_past_the_limit_of_snapshots_is_named() {
    let summary = capture(&programs(), &["./cl", "./cl", "--snapshot-limit", "0", ONCE], 0);
    assert_eq!(summary["pairs"][1]["file"], Value::Null);
    assert_contains(text(&summary["pairs"][1]["notes"][0]), "raise --snapshot-limit");
    assert_eq!(summary["kernels"][1]["launches"][0], 3);
}

#[test]
fn only_force_replaces_a_capture_and_other_files_stay() {
    let folder = programs();
    capture(&folder, &["./cl ramp", "./cl ramp", ONCE], 0);
    folder.write("captured/notes.txt", "mine");
    assert_contains(&folder.run(&["capture", "./cl", "./cl"]).expect(2).stderr, "--force");
    folder.run(&["capture", "./cl", "./missing", "--force", ONCE]).expect(2);
    assert!(folder.path().join("captured/ramp.toml").exists());

    let summary = capture(&folder, &["./cl", "./cl", "--force", ONCE], 0);
    assert_eq!(agreements(&summary)[0], "prepare.toml pass");
    assert!(!folder.path().join("captured/ramp.toml").exists());
    assert_eq!(folder.read("captured/notes.txt"), "mine");
}
