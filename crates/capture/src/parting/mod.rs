//! Where the two programs' data first differ, and why.

mod walk;

use serde::Serialize;

use self::walk::against;
pub use self::walk::{Suspect, Walk};
use crate::joint::Joint;
use crate::joint::difference::Moment;
use crate::pair::{Attempt, PairMaker};
use kparity_lang::binary::names::demangled;
use kparity_model::results::Verdict;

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
        let faithful = attempt.filter(|it| it.is_faithful());
        let agreement = faithful
            .filter(|it| it.result.as_ref().is_ok_and(|it| it.error.is_none()))
            .map(Attempt::agreement);
        let (fails, passes) = (agreement == Some(Verdict::Fail), agreement == Some(Verdict::Pass));
        let has_differed = |it: &Attempt| {
            it.joint.outputs().any(|own| it.joint.difference(own, Moment::After).is_some())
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
            suspect.and_then(|it| it.input.as_ref()).filter(|(.., is_read)| *is_read || !fails);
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
            _ if suspect.is_some_and(|it| it.input.is_some()) => (
                PartingKind::Kernel,
                format!(
                    "The data first differ at {place}: on equal inputs, the kernels do not agree. Its output's old contents differed too."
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
    let lone =
        (0..2).flat_map(|side| joint.lone(side)).filter(|(_, it)| it.is_buffer() || it.is_image());
    let buffers = lone.map(|(_, it)| it.name.clone());
    let settings = joint.unequal_settings().into_iter().map(|[_, it]| it.name);
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(buffers.chain(settings)));
    (!names.is_empty()).then(|| {
        format!(" Only `{}` could not be matched, and may be the cause.", names.join("`, `"))
    })
}
