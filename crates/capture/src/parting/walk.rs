//! Comparing the recorded launches in order, to find those where an error enters.

use super::PartingKind;
use crate::joint::difference::{Difference, LAST_BITS, Moment, ROUNDING};
use crate::joint::{Joint, Shared};
use crate::pair::PairMaker;
use crate::recording::Origin;
use crate::twins::Twins;
use kparity_core::data::Number;
use kparity_lang::binary::names::demangled;
use kparity_report::report::units;

/// A launch is a suspect if it makes its inputs' error this many times larger.
const GROWTH: f64 = 100.0;
/// An output's old contents that differ by more are taken to be left over, and unread.
const MOST_DRIFT: f64 = 1e-2;

/// A launch whose outputs differ by more than earlier rounding explains.
pub struct Suspect {
    pub twins: usize,
    pub launch: [usize; 2],
    pub output: String,
    /// An input that no pair of launches made different, and whether the kernel surely reads it.
    pub input: Option<(PartingKind, String, bool)>,
}

#[derive(Default)]
pub struct Walk {
    /// The first of each kernel.
    pub suspects: Vec<Suspect>,
    /// The launches of each kernel.
    pub compared: Vec<usize>,
    pub largest_error: f64,
}

impl Walk {
    pub fn of(maker: &mut PairMaker, all: &[Twins]) -> Self {
        let mut launches = Vec::from_iter(
            (0..).zip(all).flat_map(|(at, it)| it.launches.iter().map(move |it| (*it, at))),
        );
        launches.sort();
        let (mut this, mut so_far) =
            (Self { compared: vec![0; all.len()], ..Self::default() }, 0.0_f64);
        for (launch, twins) in launches {
            let [a, b] = [0, 1].map(|side| {
                let changed = maker.recordings[side].snapshots[launch[side]]
                    .memories
                    .iter()
                    .filter(|it| it.has_changed());
                Vec::from_iter(changed.map(|it| &it.after))
            });
            if this.suspects.iter().any(|it| it.twins == twins) {
                continue;
            } else if a == b {
                this.compared[twins] += usize::from(!a.is_empty());
                continue;
            }
            // What cannot be read is named with its pair.
            let Ok(mut readings) = maker.readings(launch) else { continue };
            let joint = Joint::of(readings.remove(0));
            this.compared[twins] += usize::from(joint.outputs().next().is_some());
            let outputs =
                joint.outputs().filter_map(|it| Some((it, joint.difference(it, Moment::After)?)));
            let Some((output, found)) = outputs.max_by(|a, b| a.1.error.total_cmp(&b.1.error))
            else {
                continue;
            };
            if found.error > ROUNDING {
                let inputs = Inputs { maker, all, joint: &joint, launch, so_far };
                let (inherited, input) = inputs.differences();
                if found.error > GROWTH * inherited {
                    let output = inputs.describe(output, &found);
                    this.suspects.push(Suspect { twins, launch, output, input });
                }
            }
            so_far = so_far.max(found.error);
            if this.suspects.is_empty() {
                this.largest_error = this.largest_error.max(found.error);
            }
        }
        this
    }
}

struct Inputs<'a> {
    maker: &'a PairMaker<'a>,
    all: &'a [Twins],
    joint: &'a Joint<'a>,
    launch: [usize; 2],
    /// The largest error in any earlier launch's output.
    so_far: f64,
}

impl Inputs<'_> {
    /// The largest error that earlier pairs of launches left, and an input with another cause.
    fn differences(&self) -> (f64, Option<(PartingKind, String, bool)>) {
        let (mut inherited, mut others) = (0.0_f64, Vec::new());
        for shared in &self.joint.shared {
            let Some(found) = self.joint.difference(shared, Moment::Before) else { continue };
            let (origins, is_read) = (
                [0, 1].map(|side| self.origin(side, shared, &found)),
                !self.joint.is_output(shared),
            );
            let is_inherited = |side: usize| match origins[side] {
                Origin::Launch(at) => {
                    let kernel = &self.maker.recordings[side].snapshots[at].kernel;
                    self.all.iter().any(|it| it.symbols[side] == *kernel)
                }
                Origin::Copy => found.error <= GROWTH * self.so_far,
                Origin::Unknown => found.error < MOST_DRIFT,
                _ => false,
            };
            if found.error <= LAST_BITS
                || (0..2).all(is_inherited) && (is_read || found.error < MOST_DRIFT)
            {
                inherited = inherited.max(found.error);
                continue;
            }
            let is_upload = origins.iter().any(|it| matches!(it, Origin::Upload { .. }));
            let [a, b] = [0, 1].map(|side| self.describe_origin(side, origins[side]));
            let kind = if is_upload { PartingKind::Upload } else { PartingKind::Input };
            others.push((
                found.error,
                kind,
                format!("{}. It comes from {a}, and from {b}", self.describe(shared, &found)),
                is_read,
            ));
        }
        let gravest = others.into_iter().max_by(|a, b| a.3.cmp(&b.3).then(a.0.total_cmp(&b.0)));
        (inherited, gravest.map(|(_, kind, text, is_read)| (kind, text, is_read)))
    }

    fn origin(&self, side: usize, shared: &Shared, found: &Difference) -> Origin {
        let Some((id, start)) = self.joint.operands(shared.operands)[side].home else {
            return Origin::Host;
        };
        let bytes = start + found.bytes[side].start..start + found.bytes[side].end;
        self.maker.recordings[side].origin(self.launch[side], id, bytes, self.maker.blobs)
    }

    fn describe_origin(&self, side: usize, origin: Origin) -> String {
        let what = match origin {
            Origin::Upload { number, bytes } => {
                format!("upload {number} ({})", units::bytes(bytes as u64))
            }
            Origin::Copy => "a copy on the device".into(),
            Origin::Fill => "a fill".into(),
            Origin::Unwritten => "memory that nothing has written".into(),
            Origin::Host => "the host".into(),
            Origin::Unknown => "work that has no snapshot".into(),
            Origin::Launch(at) => {
                let snapshot = &self.maker.recordings[side].snapshots[at];
                format!("launch {} of `{}`", snapshot.number, demangled(&snapshot.kernel))
            }
        };
        format!("{what} in {}", self.maker.names[side])
    }

    fn describe(&self, shared: &Shared, found: &Difference) -> String {
        let name = &self.joint.operands(shared.operands)[1].name;
        let part = found.element.map_or("the total".into(), |index| format!("element {index}"));
        format!("{part} of `{name}` is {}", against(found.values, self.maker.names))
    }
}

pub fn against(values: [Number; 2], names: &[String; 2]) -> String {
    let [a, b] = values.map(|value| match value {
        Number::Float(wide) if f64::from(wide as f32) == wide => format!("{:?}", wide as f32),
        other => other.to_string(),
    });
    format!("{a} in {} and {b} in {}", names[0], names[1])
}
