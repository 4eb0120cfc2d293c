//! A few words of each of a launch's buffers, by which launches are compared before any type is known.

use std::collections::BTreeSet;
use std::iter::successors;
use std::os::unix::fs::FileExt;

use crate::record::log::{Blob, RecordedParameter, Snapshot};
use crate::recording::Blobs;

const WORDS_AT_A_PLACE: usize = 8;
const CLOSE: f32 = 1e-3;
const EQUAL: f64 = 0.4;

/// Words from the same places in any buffer, so buffers of different lengths can be compared.
struct Words(Vec<u32>);

#[derive(Default)]
pub struct LaunchSample {
    inputs: Vec<Words>,
    outputs: Vec<Words>,
    /// The blobs before it.
    contents: BTreeSet<Blob>,
}

impl Words {
    fn of(blob: &Blob, start: usize, blobs: &Blobs) -> Option<Self> {
        let (file, mut bytes, mut words) =
            (blobs.open(blob).ok()?, [0; 4 * WORDS_AT_A_PLACE], Vec::new());
        // Powers of two would all lie on an image's border.
        for word in successors(Some(0), |word| Some(word + word / 3 + WORDS_AT_A_PLACE + 1)) {
            let read = file.read_at(&mut bytes, (start + 4 * word) as u64).ok()?;
            words.extend(bytes[..read].as_chunks().0.iter().map(|it| u32::from_ne_bytes(*it)));
            if read < bytes.len() {
                break;
            }
        }
        Some(Self(words)).filter(|it| it.0.iter().any(|word| *word != 0))
    }

    fn likeness(&self, other: &Self) -> f64 {
        let is_close = |(a, b): &(&u32, &u32)| {
            let [x, y] = [**a, **b].map(f32::from_bits);
            a == b || x.is_normal() && (x - y).abs() <= CLOSE * x.abs()
        };
        let told = Vec::from_iter(self.0.iter().zip(&other.0).filter(|(a, b)| **a | **b != 0));
        told.iter().copied().filter(is_close).count() as f64 / told.len().max(1) as f64
    }
}

impl LaunchSample {
    pub fn of(snapshot: &Snapshot, blobs: &Blobs) -> Self {
        let (mut this, mut places) = (Self::default(), Vec::new());
        places.extend(snapshot.pointers_in_parameters().map(|pointer| (pointer.1, pointer.2)));
        let unnamed = (0..snapshot.memories.len()).filter(|at| places.iter().all(|it| it.0 != *at));
        places.extend(Vec::from_iter(unnamed.map(|at| (at, 0))));
        for (memory, start) in places.into_iter().map(|(at, start)| (&snapshot.memories[at], start))
        {
            this.inputs.extend(Words::of(&memory.before, start, blobs));
            this.outputs.extend(
                memory.has_changed().then(|| Words::of(&memory.after, start, blobs)).flatten(),
            );
        }
        this.contents.extend(snapshot.memories.iter().map(|it| it.before.clone()));
        for parameter in &snapshot.parameters {
            if let RecordedParameter::Value { bytes, pointers } = parameter
                && pointers.is_empty()
            {
                let words = bytes.as_chunks().0.iter().map(|it| u32::from_ne_bytes(*it));
                this.inputs.extend(
                    Some(Words(words.collect())).filter(|it| it.0.iter().any(|word| *word != 0)),
                );
            }
        }
        this
    }

    /// Whether the launch wrote something other than zeros.
    pub fn has_output(&self) -> bool {
        !self.outputs.is_empty()
    }

    /// Of the inputs, and of the outputs. Each is from 0 to 1.
    pub fn likeness(&self, other: &Self) -> [f64; 2] {
        [likeness(&self.inputs, &other.inputs), likeness(&self.outputs, &other.outputs)]
    }

    /// Buffers that are equal to the last byte add to it, since a sample may miss where two differ.
    pub fn likeness_of_inputs(&self, other: &Self) -> f64 {
        let equal = self.contents.intersection(&other.contents).count() as f64;
        let has_none = self.inputs.is_empty() && other.inputs.is_empty();
        let sampled = if has_none { 1.0 } else { likeness(&self.inputs, &other.inputs) };
        sampled + EQUAL * equal / self.contents.len().max(1) as f64
    }
}

fn likeness(a: &[Words], b: &[Words]) -> f64 {
    let one_way = |own: &[Words], theirs: &[Words]| {
        let best = |words: &Words| theirs.iter().map(|it| words.likeness(it)).fold(0.0, f64::max);
        own.iter().map(best).sum::<f64>() / own.len().max(1) as f64
    };
    (one_way(a, b) + one_way(b, a)) / 2.0
}
