//! The record of a GPU's answers. Each line has a name, and then either the hash of a group's exact
//! answers, or some of the answers that PTX leaves open.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::compare::Column;
use crate::probes::THREADS;

/// An odd step reaches each special value.
fn recorded_threads() -> impl Iterator<Item = usize> {
    (0..THREADS).step_by(61)
}

/// Each column with the answers to record for it.
pub fn lines<'a>(
    columns: impl Iterator<Item = (&'a Column<'a>, &'a [u64])>,
) -> BTreeMap<&'a str, String> {
    let (mut lines, mut hashes) = (BTreeMap::new(), BTreeMap::<_, Sha256>::new());
    for (column, answers) in columns {
        if column.snippet.is_open() {
            let some = recorded_threads().map(|thread| format!("{:x}", answers[thread]));
            lines.insert(&*column.name, Vec::from_iter(some).join(" "));
        } else {
            let answers = Vec::from_iter(answers.iter().map(|bits| column.canonical(*bits)));
            hashes
                .entry(&*column.snippet.group)
                .or_default()
                .update(bytemuck::cast_slice(&answers));
        }
    }
    lines.extend(hashes.into_iter().map(|(name, hash)| (name, hex::encode(&hash.finalize()[..8]))));
    lines
}

pub fn faults(record: &str, columns: &[Column]) -> Vec<String> {
    let mut recorded = BTreeMap::from_iter(record.lines().filter_map(|line| line.split_once(' ')));
    let mut faults = Vec::new();
    for (name, own) in lines(columns.iter().map(|column| (column, &column.answers[..]))) {
        let open = columns.iter().find(|it| it.snippet.is_open() && it.name == name);
        faults.extend(match (recorded.remove(name), open) {
            (None, _) => Some(format!("{name} is not in the record")),
            (Some(hash), None) => (hash != own).then(|| format!("{name} has other answers")),
            (Some(answers), Some(column)) => {
                let answers = answers.split(' ').map(|hex| u64::from_str_radix(hex, 16).unwrap());
                column.fault(recorded_threads().zip(answers))
            }
        });
    }
    faults.extend(recorded.keys().map(|name| format!("{name} is in the record, but has no probe")));
    faults
}
