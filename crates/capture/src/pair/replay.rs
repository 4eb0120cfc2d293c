//! Running a pair before it is written, and checking one side against what its program got.

use std::path::Path;

use serde::Serialize;

use super::file::FileWriter;
use super::toml_text::Keys;
use crate::folder::Store;
use crate::joint::Joint;
use crate::launch::{Start, TypedLaunch};
use kparity_core::error::{Error, Result};
use kparity_engine::session::{Measured, Session};
use kparity_model::pair::{self, Overrides, PairFile};
use kparity_model::results::{PairResult, Verdict};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "why", rename_all = "kebab-case")]
pub enum Replay {
    /// Its outputs are the program's, within the default tolerance.
    Same,
    Differs(String),
    NotRun(String),
}

pub struct Trials<'a> {
    /// `None` after an interrupt.
    pub session: Option<&'a mut Session>,
    /// The capture's folder, which the paths of the code are relative to.
    pub folder: &'a Path,
    /// For the data of files that are only tried.
    pub scratch: Store,
}

impl Trials<'_> {
    pub fn run(&mut self, joint: &Joint, code: [&Keys; 2], expects: bool) -> Result<Measured> {
        let stem = self.scratch.root.join("trial").to_string_lossy().into_owned();
        let text = FileWriter::new(joint).text(code, expects, &stem, &mut self.scratch)?;
        let file = PairFile::from_text(&self.folder.join("trial.toml"), &text)?;
        let plan = pair::plans(&[file], &Overrides::default())?.remove(0);
        self.session.as_mut().ok_or(Error::usage("kparity was interrupted"))?.run(&plan)
    }

    fn run_alone(&mut self, launch: &TypedLaunch, code: &Keys) -> Result<Measured> {
        self.run(&Joint::with_itself(launch), [code; 2], true)
    }

    /// It also marks the outputs that are right only in another order.
    pub fn replay(&mut self, launch: &mut TypedLaunch, code: &Keys) -> Replay {
        if Joint::with_itself(launch).outputs().next().is_none() {
            return Replay::NotRun("the launch changed nothing".into());
        }
        let result = match self.run_alone(launch, code) {
            Ok(measured) => measured.result,
            Err(error) => return Replay::NotRun(error.message().to_owned()),
        };
        let Some(why) = fault(&result) else { return Replay::Same };
        let [sorted, _] = unordered_where_failed(&Joint::with_itself(launch), &result).launches;
        if result.error.is_none()
            && self.run_alone(&sorted, code).is_ok_and(|it| fault(&it.result).is_none())
        {
            *launch = sorted;
            return Replay::Same;
        }
        Replay::Differs(why)
    }

    /// Lets each output start blank if the kernel does not read it. Poison in an integer could be taken
    /// for an index or a count, so only floats are tried.
    pub fn blank_outputs(&mut self, launch: &mut TypedLaunch, code: &Keys) {
        for at in 0..launch.operands.len() {
            let mut tried = launch.clone();
            let own = &mut tried.operands[at];
            if !own.is_written || !own.element.members().iter().all(|(scalar, _)| scalar.is_float())
            {
                continue;
            }
            own.start = Start::PartlyBlank;
            let name = FileWriter::new(&Joint::with_itself(&tried)).name(0, at).to_owned();
            let measured =
                self.run_alone(&tried, code).ok().filter(|it| fault(&it.result).is_none());
            let output =
                measured.and_then(|it| it.outputs.into_iter().find(|it| it.arg.name == name));
            let Some(answer) = output.and_then(|it| it.answers.into_iter().next()?) else {
                continue;
            };
            let own = &mut launch.operands[at];
            let layout = own.layout();
            let was_kept = |lane| {
                let (at, scalar) = layout.locate(lane);
                own.before[at..][..scalar.size()] == own.after[at..][..scalar.size()]
            };
            own.start = match answer.unwritten {
                None => Start::Blank,
                Some(lanes) if lanes.ones().all(was_kept) => Start::PartlyBlank,
                Some(_) => Start::Recorded,
            };
        }
    }
}

pub fn unordered_where_failed<'a>(joint: &Joint<'a>, result: &PairResult) -> Joint<'a> {
    let (writer, mut sorted) = (FileWriter::new(joint), joint.clone());
    for (at, operand) in sorted.launches[0].operands.iter_mut().enumerate() {
        let mut failed = result.agreement.outputs.iter().filter(|it| it.verdict == Verdict::Fail);
        operand.is_unordered |= failed.any(|it| it.name == writer.name(0, at));
    }
    sorted
}

/// Why a side that ran against itself did not get its program's outputs.
fn fault(result: &PairResult) -> Option<String> {
    if let Some(failure) = &result.error {
        return Some(failure.message.lines().next().unwrap_or_default().to_owned());
    }
    if result.agreement.verdict == Verdict::Skipped {
        return Some("it was skipped".into());
    }
    let output = result.agreement.outputs.iter().find(|it| it.verdict == Verdict::Fail)?;
    Some(format!("{} elements of `{}` differ", output.mismatches, output.name))
}
