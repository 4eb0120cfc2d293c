//! Where the two programs' data first part, and why.

use serde::Serialize;

use crate::joint::difference::{Difference, Moment, ROUNDING};
use crate::joint::{Joint, Shared};
use crate::pair::{Attempt, PairMaker, Replay};
use crate::recording::Origin;
use crate::twins::Twins;
use kparity_core::data::Number;
use kparity_lang::binary::names::demangled;
use kparity_model::results::Verdict;
use kparity_report::report::units;

/// A launch is a suspect if it makes its inputs' error this many times larger.
const GROWTH: f64 = 100.0;
/// An output's old contents that differ by more are taken to be left over, and unread.
const MOST_DRIFT: f64 = 1e-2;

#[derive(Debug, Clone, Serialize)]
pub struct Parting {
    pub kind: PartingKind,
    pub kernels: [String; 2],
    pub launch: [u64; 2],
    pub message: String,
    /// The first program's snapshot.
    #[serde(skip)]
    snapshot: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PartingKind {
    Kernel,
    Argument,
    Upload,
    /// An input that something else than an upload made different.
    Input,
    Order,
    Rounding,
}

/// A launch whose outputs differ by more than earlier rounding explains.
pub struct Suspect {
    pub twins: usize,
    pub launch: [usize; 2],
    output: String,
    /// An input that no pair of launches made different, and whether the kernel surely reads it.
    input: Option<(PartingKind, String, bool)>,
}

#[derive(Default)]
pub struct Walk {
    /// The first of each kernel.
    pub suspects: Vec<Suspect>,
    pub compared: usize,
    pub largest_error: f64,
}

impl Walk {
    pub fn of(maker: &mut PairMaker, all: &[Twins]) -> Self {
        let mut launches = Vec::from_iter(
            (0..).zip(all).flat_map(|(at, it)| it.launches.iter().map(move |it| (*it, at))),
        );
        launches.sort();
        let mut this = Self::default();
        for (launch, twins) in launches {
            let [a, b] = [0, 1].map(|side| {
                let changed = maker.recordings[side].snapshots[launch[side]]
                    .memories
                    .iter()
                    .filter(|it| it.has_changed());
                std::collections::BTreeSet::from_iter(changed.map(|it| &it.after))
            });
            if this.suspects.iter().any(|it| it.twins == twins) {
                continue;
            } else if a == b {
                this.compared += 1;
                continue;
            }
            // What cannot be read is named with its pair.
            let Ok(mut readings) = maker.readings(launch) else { continue };
            let joint = Joint::of(readings.remove(0));
            this.compared += usize::from(joint.outputs().next().is_some());
            let outputs =
                joint.outputs().filter_map(|it| Some((it, joint.difference(it, Moment::After)?)));
            let Some((output, found)) = outputs.max_by(|a, b| a.1.error.total_cmp(&b.1.error))
            else {
                continue;
            };
            if found.error > ROUNDING {
                let inputs = Inputs { maker, all, joint: &joint, launch };
                let (inherited, input) = inputs.differences();
                if found.error > GROWTH * inherited {
                    let output = inputs.describe(output, &found);
                    this.suspects.push(Suspect { twins, launch, output, input });
                }
            }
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
            let has_twin = |side: usize| matches!(origins[side], Origin::Launch(at) if self.all.iter().any(|it| it.symbols[side] == self.maker.recordings[side].snapshots[at].kernel));
            let is_inherited = (0..2).all(|side| has_twin(side) || origins[side] == Origin::Copy);
            if found.error <= ROUNDING / GROWTH
                || is_inherited && (is_read || found.error < MOST_DRIFT)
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
            Origin::Launch(at) => {
                let snapshot = &self.maker.recordings[side].snapshots[at];
                format!("launch {} of `{}`", snapshot.number, demangled(&snapshot.kernel))
            }
        };
        format!("{what} in {}", self.maker.names[side])
    }

    fn describe(&self, shared: &Shared, found: &Difference) -> String {
        let name = &self.joint.operands(shared.operands)[1].name;
        format!(
            "element {} of `{name}` is {}",
            found.element,
            against(found.values, self.maker.names)
        )
    }
}

fn against(values: [Number; 2], names: &[String; 2]) -> String {
    let [a, b] = values.map(|value| match value {
        Number::Float(wide) if f64::from(wide as f32) == wide => format!("{:?}", wide as f32),
        other => other.to_string(),
    });
    format!("{a} in {} and {b} in {}", names[0], names[1])
}

impl Parting {
    /// The first that is a fault, or else the first of all.
    pub fn gravest(all: Vec<Self>) -> Option<Self> {
        let is_harmless = |it: &Self| matches!(it.kind, PartingKind::Order | PartingKind::Rounding);
        all.into_iter().min_by_key(|it| (is_harmless(it), it.snapshot))
    }

    /// What a pair of launches shows. `attempt` ran them on equal inputs.
    pub fn at(
        maker: &PairMaker,
        launch: [usize; 2],
        attempt: Option<&Attempt>,
        suspect: Option<&Suspect>,
    ) -> Option<Self> {
        let faithful =
            attempt.filter(|it| !it.replays.iter().any(|it| matches!(it, Replay::Differs(_))));
        let agreement = faithful
            .filter(|it| it.result.as_ref().is_ok_and(|it| it.error.is_none()))
            .map(Attempt::agreement);
        let (fails, passes) = (agreement == Some(Verdict::Fail), agreement == Some(Verdict::Pass));
        let has_differed = |it: &Attempt| {
            it.joint
                .outputs()
                .any(|own| own.is_sum || it.joint.difference(own, Moment::After).is_some())
        };
        if suspect.is_none() && !(fails && attempt.is_some_and(has_differed)) {
            return None;
        }
        let snapshots = [0, 1].map(|side| &maker.recordings[side].snapshots[launch[side]]);
        let kernels = snapshots.map(|it| demangled(&it.kernel));
        let twin = if kernels[0] == kernels[1] {
            String::new()
        } else {
            format!(" (`{}` in {})", kernels[1], maker.names[1])
        };
        let place = format!("launch {} of `{}`{twin}", snapshots[0].number, kernels[0]);
        let output = suspect.map(|it| format!(": {}", it.output)).unwrap_or_default();
        let input =
            suspect.and_then(|it| it.input.as_ref()).filter(|(.., is_read)| *is_read || passes);
        let is_sorted = attempt.is_some_and(|it| {
            it.joint.launches.iter().flat_map(|it| &it.operands).any(|it| it.is_unordered)
        });
        let (kind, message) = match (input, attempt.and_then(|it| it.guilty_setting.as_ref())) {
            (Some((kind, what, _)), _) => {
                let of_kernel =
                    if fails { " On equal inputs, the kernels differ too." } else { "" };
                let noun = if *kind == PartingKind::Upload { "an upload" } else { "an input" };
                (
                    *kind,
                    format!("The data first differ at {noun}, before {place}: {what}.{of_kernel}"),
                )
            }
            (None, Some([a, b])) => {
                let values = against([a.value, b.value], maker.names);
                (
                    PartingKind::Argument,
                    format!(
                        "The data first differ at an argument of {place}: `{}` is {values}. With equal values, the kernels agree.",
                        b.name
                    ),
                )
            }
            _ if passes && is_sorted => (
                PartingKind::Order,
                format!(
                    "No fault was found in the data. They first differ at {place}, which writes its values in no fixed order."
                ),
            ),
            _ if passes => (
                PartingKind::Rounding,
                format!(
                    "No fault was found in the data. Earlier rounding grows at {place}{output}. On equal inputs, the kernels agree."
                ),
            ),
            _ => {
                let caveat = attempt.and_then(|it| lone_inputs(&it.joint)).unwrap_or_default();
                (
                    PartingKind::Kernel,
                    format!(
                        "The data first differ at {place}. Its inputs agree, and its outputs do not{output}.{caveat}"
                    ),
                )
            }
        };
        Some(Self {
            kind,
            kernels,
            launch: snapshots.map(|it| it.number),
            message,
            snapshot: launch[0],
        })
    }
}

fn lone_inputs(joint: &Joint) -> Option<String> {
    let lone = (0..2)
        .flat_map(|side| joint.lone(side))
        .filter(|(_, it)| (it.is_buffer() || it.is_image()) && !it.is_written);
    let buffers = lone.map(|(_, it)| it.name.clone());
    let settings = joint.unequal_settings().into_iter().map(|[_, it]| it.name);
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(buffers.chain(settings)));
    (!names.is_empty()).then(|| {
        format!(" Only `{}` could not be matched, and may be the cause.", names.join("`, `"))
    })
}
