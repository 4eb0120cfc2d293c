//! `kparity explain`, with no GPU.

use std::process::Command;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::planted::{self, RIGHT, write_pair};
use crate::support::{Folder, assert_contains};

/// Explains `slow.cl` against `pair.cl`.
fn explain(folder: &Folder, flags: &[&str], status: i32) -> Value {
    let sides =
        ["explain", "pair.toml", "--allow-cpu", "--json", "-", "--a", "opencl,source=slow.cl"];
    folder.run(&[&sides, flags].concat()).expect(status).json()["pairs"][0].clone()
}

#[test]
fn answers_that_differ_by_a_stray_double_get_a_patch_that_mends_them() {
    let folder = Folder::new();
    let body = |tenth| format!("if (i < n) y[i] = as_uint((float)((float)x[i] * {tenth}));");
    write_pair(&folder, "pair", [RIGHT, &body("0.1f")], "[assert]\nratio = false");
    folder.write("slow.cl", planted::opencl(&body("0.1")).replace('\n', "\r\n"));
    let cause = &explain(&folder, &["--max-time", "0.3"], 1)["causes"][0];
    assert_eq!([&cause["code"], &cause["side"]], ["double-precision", "a"]);
    assert_eq!([&cause["max_ulp_before"], &cause["max_ulp_after"]], [1, 0]);

    folder.write("fix.patch", cause["patch"].as_str().unwrap());
    let applied = Command::new("git")
        .current_dir(folder.path())
        .args(["apply", "-p0", "fix.patch"])
        .output()
        .unwrap();
    assert!(applied.status.success(), "{applied:?}\n{}", cause["patch"]);
    folder
        .run(&["run", "pair.toml", "--allow-cpu", "--no-timing", "--a", "opencl,source=slow.cl"])
        .expect(0);
}

#[test]
fn a_wrong_statement_gets_the_other_languages_form_and_no_float_experiment() {
    let folder = Folder::new();
    write_pair(&folder, "pair", [planted::ONE_WRONG_ELEMENT, RIGHT], "[assert]\nratio = false");
    let ran = folder.run(&["explain", "pair.toml", "--allow-cpu", "--json", "-"]).expect(1);
    let cause = &ran.json()["pairs"][0]["causes"][0];
    assert_eq!([&cause["code"], &cause["evidence"]], ["source-difference", "fixed"]);
    assert_eq!(
        cause["places"][0],
        json!({ "side": "a", "file": "pair.cu", "line": planted::BODY_LINE })
    );
    assert!(!ran.stderr.contains("math") && !ran.stderr.contains("ulp"), "{}", ran.stderr);
}

const TILED: &str = "__device__ unsigned mix(unsigned v) {
    return (v ^ v >> 9) * 2654435761u;
}
extern \"C\" __global__ void k(unsigned* x, unsigned* y, unsigned n) {
    __shared__ unsigned tile[256];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    tile[threadIdx.x] = i < n ? mix(x[i]) : 0;
    __syncthreads();
    for (int k = 0; k < n % 8 + 4; k++) {
        unsigned near = tile[(threadIdx.x + k) % 256];
        if (near % 3 != 0)
            sum += mix(near + k);
    }
    if (i < n) y[i] = sum ^ ~(~0u << i % 33 % 32);
}
";

#[rstest]
#[case::in_a_call("v >> 9", "v >> 7", 2, "bad.cu:2: `shr.u32` of")]
#[case::through_shared_memory("mix(x[i])", "mix(x[i] * 40503)", 7, "from the inputs x[")]
#[case::skipped_work("8 + 4", "8 + 2", 9, "bad.cu:9: `setp.lt.u32` of 3, 3 gives false")]
#[case::small_integers("k) % 256", "k) % 128", 10, "bad.cu:10: `")]
#[case::a_condition("near % 3 != 0", "near % 3 > 1", 11, "bad.cu:11: `setp")]
#[case::shift_by_the_width("33 % 32", "33", 14, "bad.cu:14: `shl.b32` of 4294967295, 32 gives 0")]
fn a_trace_finds_the_line(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] line: u32,
    #[case] words: &str,
) {
    let cause = cause_of_edit(right, wrong);
    assert_eq!(cause["places"][0]["line"], line);
    assert_contains(cause["detail"].as_str().unwrap(), words);
}

/// Between two CUDA sides, since PoCL gives no PTX to trace.
fn cause_of_edit(right: &str, wrong: &str) -> Value {
    let folder = Folder::new();
    write_pair(&folder, "pair", [RIGHT, RIGHT], "[assert]\nratio = false");
    folder.write("pair.cu", TILED);
    folder.write("bad.cu", TILED.replace(right, wrong));
    let ran = folder.run(&[
        "explain",
        "pair.toml",
        "--allow-cpu",
        "--json",
        "-",
        "--b",
        "cuda,source=bad.cu",
    ]);
    ran.expect(1).json()["pairs"][0]["causes"][0].clone()
}

#[test]
fn a_missing_barrier_is_put_back() {
    let cause = cause_of_edit("__syncthreads();", "");
    assert_eq!([&cause["side"], &cause["evidence"]], ["b", "fixed"]);
    assert_contains(cause["patch"].as_str().unwrap(), "__syncthreads();");
}

#[test]
fn a_side_that_does_not_build_gets_no_cause() {
    let folder = Folder::new();
    write_pair(&folder, "pair", [RIGHT, RIGHT], "");
    folder.write("slow.cl", planted::opencl(planted::BAD_SYNTAX));
    let pair = explain(&folder, &[], 1);
    assert_eq!(pair["causes"], Value::Array(Vec::new()));
    assert_contains(pair["notes"][0].as_str().unwrap(), "both sides must run first");
}
