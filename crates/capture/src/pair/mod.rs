//! From two launches to a pair file that has been tried.

mod buffer;
mod fields;
mod file;
mod notes;
mod replay;
mod settle;
pub mod toml_text;

use std::path::Path;

use self::file::{FileWriter, side_keys};
pub use self::replay::Replay;
use self::replay::Trials;
use self::toml_text::{Keys, text};
use crate::code::{CodeFinder, staging};
use crate::folder::Store;
use crate::joint::Joint;
use crate::joint::difference::{Moment, ROUNDING};
use crate::joint::values::Setting;
use crate::launch::{Allocations, TypedLaunch, offsets};
use crate::record::Interrupts;
use crate::recording::{Blobs, Recording};
use kparity_core::error::{Error, Result};
use kparity_engine::session::Session;
use kparity_model::pair::{self, Api, Overrides, PairFile, limits};
use kparity_model::results::{PairResult, Verdict};
use kparity_report::report::escape;

const MOST_SETTINGS_TRIED: usize = 8;

pub struct PairMaker<'a> {
    pub recordings: &'a [Recording; 2],
    pub names: &'a [String; 2],
    pub blobs: &'a Blobs,
    pub finder: CodeFinder<'a>,
    pub session: Session,
    pub interrupts: &'a Interrupts,
    pub store: Store,
}

/// A pair that has run, with each side replayed first.
pub struct Attempt<'a> {
    pub joint: Joint<'a>,
    code: [Keys; 2],
    pub replays: [Replay; 2],
    /// The error says why it could not run.
    pub result: Result<PairResult>,
    /// If the pair fails: a setting without whose difference it does not.
    pub guilty_setting: Option<[Setting; 2]>,
}

impl Attempt<'_> {
    pub fn agreement(&self) -> Verdict {
        match self.result.as_ref().map_or(Verdict::Skipped, agreement) {
            Verdict::Pass if !self.is_faithful() => Verdict::Inconclusive,
            verdict => verdict,
        }
    }

    pub fn is_faithful(&self) -> bool {
        is_faithful(&self.replays)
    }
}

fn is_faithful(replays: &[Replay; 2]) -> bool {
    !replays.iter().any(|it| matches!(it, Replay::Differs(_)))
}

fn agreement(result: &PairResult) -> Verdict {
    if result.error.is_some() { Verdict::Fail } else { result.agreement.verdict }
}

impl<'a> PairMaker<'a> {
    fn typed(
        &mut self,
        launch: [usize; 2],
        allocations: Allocations,
    ) -> Result<[TypedLaunch<'a>; 2]> {
        let recordings = self.recordings;
        let mut typed = |side: usize| {
            let code = self.finder.code(
                side,
                &recordings[side].snapshots[launch[side]],
                &mut self.session,
            )?;
            TypedLaunch::of(&recordings[side], launch[side], code, allocations, self.blobs)
        };
        Ok([typed(0)?, typed(1)?])
    }

    /// The ways to read two launches, the likeliest first.
    pub fn readings(&mut self, launch: [usize; 2]) -> Result<Vec<[TypedLaunch<'a>; 2]>> {
        let whole = self.typed(launch, Allocations::Whole)?;
        let is_alike = offsets(whole[0].snapshot) == offsets(whole[1].snapshot);
        if is_alike && whole.iter().all(|it| !it.has_mixed_buffer) {
            return Ok(vec![whole]);
        }
        Ok(vec![self.typed(launch, Allocations::Split)?, whole])
    }

    /// `name` is the pair's.
    pub fn attempt(&mut self, launch: [usize; 2], name: &str) -> Result<Attempt<'a>> {
        let mut readings = self.readings(launch)?;
        let keys = side_keys(readings[0].each_ref().map(|it| it.snapshot.api));
        let mut stage = |side: usize| {
            let own = &readings[0][side];
            staging::stage(&own.code, own.snapshot, [keys[side], name], &mut self.store)
        };
        let code = [stage(0)?, stage(1)?];
        let scratch = tempfile::tempdir_in(&self.blobs.0)
            .map_err(|cause| Error::io("write in", &self.blobs.0, cause))?;
        let session = (!self.interrupts.has_come()).then_some(&mut self.session);
        let mut trials =
            Trials { session, folder: &self.store.root, scratch: Store::new(scratch.path()) };
        let mut replayed = Vec::new();
        for reading in &mut readings {
            replayed.push([0, 1].map(|side| trials.replay(&mut reading[side], &code[side])));
            if replayed.last().is_some_and(is_faithful) {
                break;
            }
        }
        let chosen = replayed.iter().position(is_faithful).unwrap_or(0);
        let mut joint = Joint::of(readings.swap_remove(chosen));
        if joint.outputs().next().is_none() {
            return Err(Error::input(
                match joint.launches.iter().flat_map(|it| &it.operands).any(|it| it.is_written) {
                    true => {
                        "what the two kernels write differs in type, size or layout, so it cannot be compared"
                    }
                    false => "neither kernel changed any buffer",
                },
            ));
        }
        joint.keep_other_forms_apart();
        let result = trials.settle(&mut joint, &code);
        let mut attempt = Attempt {
            joint,
            code,
            replays: replayed.swap_remove(chosen),
            result,
            guilty_setting: None,
        };
        if attempt.agreement() == Verdict::Fail {
            refuse_other_work(&attempt.joint, self.recordings)?;
            let mends = |setting: &[Setting; 2]| {
                let tried =
                    trials.run(&attempt.joint.with_equal(setting), attempt.code.each_ref(), false);
                tried.is_ok_and(|it| agreement(&it.result) == Verdict::Pass)
            };
            attempt.guilty_setting =
                attempt.joint.unequal_settings().into_iter().take(MOST_SETTINGS_TRIED).find(mends);
        }
        Ok(attempt)
    }

    /// Only for speed: CUDA's compilers can work on all the copied sources at once.
    pub fn compile_ahead(&mut self, launches: &[[usize; 2]]) {
        self.finder.compile_ahead(launches.iter().copied(), &mut self.session);
        let (recordings, mut files) = (self.recordings, Vec::new());
        for launch in launches {
            let snapshots = [0, 1].map(|side| &recordings[side].snapshots[launch[side]]);
            for (side, key) in side_keys(snapshots.map(|it| it.api)).into_iter().enumerate() {
                let code = self.finder.code(side, snapshots[side], &mut self.session).ok();
                let code =
                    code.filter(|it| it.binary.is_none() && snapshots[side].api == Api::Cuda);
                let keys = code.and_then(|it| {
                    staging::stage(&it, snapshots[side], [key, ""], &mut self.store).ok()
                });
                let text = keys.map(|keys| file::only_compiled(&keys));
                files.extend(text.and_then(|it| {
                    PairFile::from_text(&self.store.root.join("ahead.toml"), &it).ok()
                }));
            }
        }
        // An error comes again when a pair needs the code.
        let _ = self.session.build(&pair::plans(&files, &Overrides::default()).unwrap_or_default());
    }

    /// Gives the file's name.
    pub fn write(
        &mut self,
        attempt: &Attempt,
        name: &str,
        description: &str,
        notes: &[String],
    ) -> Result<String> {
        let comments =
            String::from_iter(notes.iter().map(|note| format!("# {}.\n", escape::line(note))));
        let tables = FileWriter::new(&attempt.joint).text(
            attempt.code.each_ref(),
            // Then the pair cannot pass while it gives something else than the program got.
            matches!(attempt.replays[0], Replay::Differs(_)),
            &format!("data/{name}"),
            &mut self.store,
        )?;
        let (file, text) = (
            format!("{name}.toml"),
            format!("{comments}description = {}\n{tables}", text(description)),
        );
        if text.len() as u64 > limits::FILE_BYTES {
            return Err(Error::limit("its pointers and values do not fit in a pair file"));
        }
        pair::plans(
            &[PairFile::from_text(&self.store.root.join(&file), &text)?],
            &Overrides::default(),
        )?;
        self.store.write(Path::new(&file), text.as_bytes()).map(|()| file)
    }
}

/// A pair that fails shows nothing if its launches are not meant to do the same. Only this
/// error of an attempt is of the kind `Usage`.
fn refuse_other_work(joint: &Joint, recordings: &[Recording; 2]) -> Result<()> {
    let snapshots = joint.launches.each_ref().map(|it| it.snapshot);
    let [a, b] = [0, 1].map(|side| {
        let kernel = recordings[side].kernel(&snapshots[side].kernel);
        [kernel.map_or(0, |it| it.launches), snapshots[side].work_items() as u64]
    });
    let is_near = |a: u64, b: u64| a.abs_diff(b) <= a.max(b) / 10;
    let has_other_start = || {
        joint
            .outputs()
            .any(|it| joint.difference(it, Moment::Before).is_some_and(|it| it.error > ROUNDING))
    };
    if !is_near(a[0], b[0]) && is_near(a[0].saturating_mul(a[1]), b[0].saturating_mul(b[1])) {
        let [a, b] = [a, b].map(|[launches, items]| format!("{launches} x {items}"));
        Err(Error::usage(format!(
            "the programs divide the work-items among their launches differently: {a} against {b}"
        )))
    } else if has_other_start() && joint.has_equal_outputs() {
        Err(Error::usage(
            "the kernels reach equal outputs from different inputs, so they do different parts of the work",
        ))
    } else {
        Ok(())
    }
}
