use tempfile::TempDir;

use super::*;
use crate::record::log::{MemoryForm, RecordedMemory};

/// Each launch is a kernel's name, and the seeds of its buffer's values before and after.
fn recording(launches: &[(&str, u32, u32)], folder: &TempDir) -> Recording {
    let blob = |seed: u32| {
        let words = (1..1000_u32).flat_map(|at| ((at * seed) as f32).to_ne_bytes());
        std::fs::write(folder.path().join(seed.to_string()), Vec::from_iter(words)).unwrap();
        seed.to_string()
    };
    let mut this = Recording::default();
    for (at, &(name, before, after)) in launches.iter().enumerate() {
        if this.kernels.iter().all(|it| it.symbol != name) {
            this.kernels.push(RecordedKernel { symbol: name.into(), ..RecordedKernel::default() });
        }
        let kernel = this.kernels.iter_mut().find(|it| it.symbol == name).unwrap();
        kernel.launches += 1;
        kernel.snapshots.push(at);
        let (before, after, form) = (blob(before), blob(after), MemoryForm::Buffer);
        let memories =
            vec![RecordedMemory { id: 1, size: 3996, before, after, pointers: Vec::new(), form }];
        let (number, global) = (kernel.launches, vec![1000]);
        this.snapshots.push(Snapshot {
            kernel: name.into(),
            number,
            global,
            memories,
            ..Snapshot::default()
        });
    }
    this
}

fn twins(a: &[(&str, u32, u32)], b: &[(&str, u32, u32)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let (found, _) =
        find(&[a, b].map(|it| recording(it, &folder)), &[], &Blobs(folder.path().into()));
    let line = |it: &Twins| {
        let doubt = if it.is_in_doubt { "?" } else { "" };
        format!("{}={}{doubt} {:?}", it.symbols[0], it.symbols[1], it.launches)
    };
    found.iter().map(line).collect()
}

#[test]
fn data_match_kernels_with_other_names_in_another_order() {
    let found = twins(&[("left", 1, 2), ("right", 3, 4)], &[("second", 3, 4), ("first", 1, 2)]);
    assert_eq!(found, ["left=first [[0, 1]]", "right=second [[1, 0]]"]);
}

#[test]
fn a_wrong_kernel_with_another_name_is_matched_by_its_place_but_in_doubt() {
    let found = twins(&[("load", 1, 2), ("filter", 2, 3)], &[("load", 1, 2), ("blur", 2, 9)]);
    assert_eq!(found, ["load=load [[0, 0]]", "filter=blur? [[1, 1]]"]);
}

#[test]
fn kernels_on_either_side_of_a_pair_are_no_twins() {
    assert_eq!(
        twins(&[("clear", 5, 6), ("k", 1, 2)], &[("k", 1, 2), ("pack", 7, 8)]),
        ["k=k [[1, 0]]"]
    );
}

#[test]
fn a_launch_for_warming_up_is_passed_over() {
    let found = twins(&[("k", 8, 9), ("k", 1, 2), ("k", 2, 3)], &[("k", 1, 2), ("k", 2, 3)]);
    assert_eq!(found, ["k=k [[1, 0], [2, 1]]"]);
}

#[test]
fn a_templates_instances_share_one_twin() {
    let found =
        twins(&[("_Z1kILi1EEvv", 1, 2), ("_Z1kILi2EEvv", 2, 3)], &[("k", 1, 2), ("k", 2, 3)]);
    assert_eq!(found, ["_Z1kILi1EEvv=k [[0, 0]]", "_Z1kILi2EEvv=k [[1, 1]]"]);
}

#[test]
fn a_launch_that_wrongly_changes_nothing_keeps_its_twin() {
    let found =
        twins(&[("k", 1, 2), ("k", 2, 3), ("k", 3, 4)], &[("k", 1, 2), ("k", 2, 2), ("k", 2, 3)]);
    assert_eq!(found, ["k=k [[0, 0], [1, 1], [2, 2]]"]);
}

#[test]
fn launches_in_another_order_are_all_compared() {
    let found =
        twins(&[("k", 1, 2), ("k", 3, 4), ("k", 5, 6)], &[("k", 3, 4), ("k", 1, 2), ("k", 7, 8)]);
    assert_eq!(found, ["k=k [[0, 1], [1, 0], [2, 2]]"]);
}
