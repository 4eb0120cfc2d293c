//! `kparity capture`, with two OpenCL programs on PoCL.

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::capture::{agreements, capture, programs, text};
use crate::support::{Folder, assert_contains};

const ONCE: &str = "--single-pass";

#[test]
fn every_kind_of_argument_gives_a_pair_that_passes_in_another_folder() {
    let folder = programs();
    let summary =
        capture(&folder, &["./cl all ramp", "./cl all ramp pool groups renamed", ONCE], 0);
    let names = ["pick", "prepare", "ramp", "shade", "smooth", "total", "walk"];
    assert_eq!(agreements(&summary), names.map(|name| format!("{name}.toml pass")));
    assert_eq!(summary["kernels"][1]["names"], json!([["smooth"], ["tap_filter"]]));
    assert_contains(&folder.read("captured/total.toml"), "compare = \"sum\"");

    let other = Folder::new();
    std::fs::rename(folder.path().join("captured"), other.path().join("sent")).unwrap();
    drop(folder);
    let ran =
        other.run(&["run", "sent", "--allow-cpu", "--no-timing", "--json", "-"]).expect(0).json();
    let verdicts =
        ran["pairs"].as_array().unwrap().iter().map(|pair| &pair["agreement"]["verdict"]);
    assert_eq!(Vec::from_iter(verdicts), ["pass"; 7]);
}

#[test]
fn a_kernel_that_is_wrong_only_in_a_later_launch_is_named_and_its_pair_fails() {
    let folder = programs();
    let summary = capture(&folder, &["./cl", "./cl wrong longer ramp", ONCE], 0);
    assert_eq!(agreements(&summary), ["prepare.toml pass", "smooth.toml fail", "total.toml pass"]);
    let parting = &summary["data"]["parting"];
    let found = json!([parting["kind"], parting["kernels"][0], parting["launch"]]);
    assert_eq!(found, json!(["kernel", "smooth", [3, 3]]));
    assert_eq!(summary["kernels"][3]["names"], json!([[], ["ramp"]]));
    folder.run(&["run", "captured/smooth.toml", "--allow-cpu", "--no-timing"]).expect(1);
}

#[test]
fn a_slow_kernel_is_named_with_the_command_that_explains_it() {
    let ran = programs().run(&["capture", "./cl", "./cl slow", "--allow-cpu", ONCE]).expect(0);
    assert_contains(&ran.stdout, "; B's `smooth` is ");
    assert_contains(&ran.stdout, "kparity explain captured/smooth.toml --allow-cpu");
}

#[test]
fn outputs_that_one_side_mixes_up_do_not_agree() {
    let summary = capture(&programs(), &["./cl split", "./cl split wrong fork", ONCE], 0);
    assert_eq!(agreements(&summary)[2], "split.toml fail");
    assert_eq!(summary["programs"][1]["launches"], 6, "a forked child counts none again");
}

#[rstest]
#[case::upload("./cl upload", "upload", "element 77 of `in`", "pass")]
#[case::argument("./cl gain", "argument", "`gain` is 2.0 in A and 3.0 in B", "fail")]
fn a_fault_of_the_host_is_not_blamed_on_a_kernel(
    #[case] command: &str,
    #[case] kind: &str,
    #[case] part: &str,
    #[case] agreement: &str,
) {
    let summary = capture(&programs(), &["./cl", command, ONCE], 0);
    assert_eq!(summary["data"]["parting"]["kind"], kind);
    assert_contains(text(&summary["data"]["parting"]["message"]), part);
    assert_eq!(agreements(&summary)[0], format!("prepare.toml {agreement}"));
}

#[test]
fn the_user_chooses_the_twins_and_the_launch() {
    let folder = programs();
    let flags = ["--match", "prepare=smooth", "--launch", "total=2", "--match", "x=y", ONCE];
    let summary = capture(&folder, &[&["./cl", "./cl"], &flags[..]].concat(), 0);
    assert_eq!(summary["pairs"][0]["kernels"], json!(["prepare", "smooth"]));
    assert_contains(&summary["pairs"].to_string(), "launch 2 has no snapshot");
    assert_contains(&summary["notes"].to_string(), "--match x=y is not used");

    let summary = capture(&folder, &["./cl", "./cl binary", "--launch", "2", "--force", ONCE], 0);
    let launches = summary["pairs"].as_array().unwrap().iter().map(|pair| &pair["launch"][0]);
    assert_eq!(Vec::from_iter(launches), [1, 2, 1]);
    assert_eq!(agreements(&summary)[1], "smooth.toml pass");
    assert_contains(&folder.read("captured/smooth.toml"), "binary = ");
}

#[test]
fn the_table_and_the_trace_have_every_launch_and_transfer_of_each_child() {
    let folder = programs();
    let ran = folder
        .run(&["capture", "./cl & ./cl; wait", "echo once >>runs; ./cl sleep fail # <b>"])
        .expect(0);
    assert!(ran.stderr.starts_with("Each program runs up to 7 times"), "{ran:?}");
    assert_eq!(ran.stdout.matches("total 49136").count(), 3, "{ran:?}");
    assert_contains(&ran.stdout, "ended with exit status 7");
    let summary: Value = serde_json::from_str(&folder.read("captured/capture.json")).unwrap();
    let [first, second] = [0, 1].map(|at| &summary["programs"][at]);
    assert_eq!(second["runs"], folder.read("runs").lines().count());
    assert_eq!([&first["launches"], &second["launches"]], [10, 5]);
    let download = json!({ "direction": "download", "pinned": false, "count": 1, "bytes": 1024 });
    assert_eq!(second["transfers"][1], download);
    assert!(second["phases_us"]["host"].as_f64().unwrap() > 1.4e6, "{second:#}");

    let trace: Value = serde_json::from_str(&folder.read("captured/trace.json")).unwrap();
    let smooths =
        trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["name"] == "smooth");
    assert_eq!(smooths.count(), 9);
    let page = folder.read("captured/capture.html");
    assert_eq!(page.matches("<figure class=\"timeline\"").count(), 2);
    assert_contains(&page, "# &lt;b&gt;");
}

#[test]
fn a_long_chain_is_counted_in_full() {
    let summary = capture(&programs(), &["./cl chain", "./cl chain", ONCE], 0);
    assert_eq!(summary["kernels"][0]["launches"], json!([20_000, 20_000]));
    assert_eq!(agreements(&summary), ["ramp.toml pass"]);
}
