//! `kparity capture` of a program that nvcc built, against its OpenCL port.

use serde_json::{Value, json};

use crate::support::capture::{agreements, capture, programs, text};
use crate::support::shipped::nvcc;
use crate::support::{Folder, assert_contains};

const ONCE: &str = "--single-pass";

fn both_programs() -> Folder {
    let folder = programs();
    nvcc(&folder, "pipeline.cu -o cu -arch=native");
    folder
}

/// The first kernel has another name in each program.
fn assert_all_agree(folder: &Folder, summary: &Value, first: &str) {
    let names = ["pick", first, "shade", "smooth", "total", "walk"];
    assert_eq!(agreements(summary), names.map(|name| format!("{name}.toml pass")));
    folder.run(&["run", "captured", "--no-timing"]).expect(0);
}

#[test]
fn pools_graphs_textures_and_pointers_give_pairs_that_agree() {
    let folder = both_programs();
    let summary = capture(&folder, &["./cu all", "./cl all", ONCE], 0);
    assert_all_agree(&folder, &summary, "prepareKernel");
    assert_eq!(summary["kernels"][1]["launches"], json!([3, 3]));
    assert!(!folder.read("captured/smooth.toml").contains("binary ="));
}

#[test]
fn without_its_source_a_kernel_runs_from_the_executables_code() {
    let folder = both_programs();
    std::fs::remove_file(folder.path().join("pipeline.cu")).unwrap();
    let summary = capture(&folder, &["./cl all", "./cu all", ONCE], 0);
    assert_all_agree(&folder, &summary, "prepare");
    assert_contains(&folder.read("captured/smooth.toml"), ".fatbin");
}

#[test]
fn a_wrong_kernel_is_named_and_explained() {
    let folder = both_programs();
    let summary = capture(&folder, &["./cu", "./cl wrong", ONCE], 0);
    let message = text(&summary["data"]["parting"]["message"]);
    assert_contains(message, "launch 3 of `smooth<float>`");
    assert_contains(message, "Its inputs agree");
    assert_contains(
        &folder.run(&["explain", "captured/smooth.toml"]).expect(1).stdout,
        "pipeline.cl:",
    );
}

#[test]
fn a_slow_kernel_is_named() {
    let summary = capture(&both_programs(), &["./cu large", "./cl large slow", ONCE], 0);
    assert_contains(text(&summary["headline"]), "OpenCL's `smooth` is");
}
