//! The programs in `tests/capture`, built in a scratch folder.

use std::process::Command;

use serde_json::Value;

use super::Folder;

/// It has the OpenCL program, `./cl`.
pub fn programs() -> Folder {
    let folder = Folder::new();
    folder.write("shared.h", include_str!("../capture/shared.h"));
    folder.write("host.h", include_str!("../capture/host.h"));
    folder.write("pipeline.cl", include_str!("../capture/pipeline.cl"));
    folder.write("pipeline.cpp", include_str!("../capture/pipeline.cpp"));
    folder.write("pipeline.cu", include_str!("../capture/pipeline.cu"));
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "pipeline.cpp", "-o", "cl", "-ldl", "-pthread"]);
    let built = compiler.current_dir(folder.path()).output().expect("c++ starts");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    folder
}

/// The summary of a capture into `captured`.
#[track_caller]
pub fn capture(folder: &Folder, arguments: &[&str], status: i32) -> Value {
    folder.run(&[&["capture", "--json", "-"], arguments].concat()).expect(status).json()
}

/// Each pair's file and agreement. Both its sides must have replayed.
#[track_caller]
pub fn agreements(summary: &Value) -> Vec<String> {
    let line = |pair: &Value| {
        let replays = [0, 1].map(|side| &pair["replays"][side]["kind"]);
        assert_eq!(replays, ["same"; 2], "{pair:#}");
        format!("{} {}", text(&pair["file"]), text(&pair["agreement"]))
    };
    let mut all = Vec::from_iter(summary["pairs"].as_array().expect("a list").iter().map(line));
    all.sort();
    all
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}
