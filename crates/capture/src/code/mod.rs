//! The code that a launch ran: its source where that can be had, and its parameters' types.

mod cuda;
mod opencl;
pub mod signature;
pub mod staging;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use walkdir::WalkDir;

use self::signature::Signature;
use crate::record::log::{RecordedCode, Snapshot};
use crate::recording::{Blobs, Recording};
use kparity_core::error::Result;
use kparity_engine::session::Session;
use kparity_lang::source::Unit;
use kparity_lang::source::files::Files;
use kparity_model::compiled::Code;
use kparity_model::pair::{Api, Build, CompileCommand, CudaCompiler, Program, Side, SideSpec};

/// How far sources are looked for, from the working folder and from the executable's.
const SEARCH_DEPTH: usize = 3;
const SEARCHED_ENTRIES: usize = 20_000;

#[derive(Default)]
pub struct KernelCode {
    pub entry: String,
    pub source: Option<Build>,
    /// With its file's extension. It runs in place of `source`.
    pub binary: Option<(Vec<u8>, &'static str)>,
    pub signature: Signature,
    pub note: Option<String>,
}

pub struct CodeFinder<'a> {
    recordings: &'a [Recording; 2],
    blobs: &'a Blobs,
    /// From `--compile-commands`.
    databases: &'a [PathBuf],
    found: HashMap<(usize, String, RecordedCode), Rc<KernelCode>>,
    /// The sources that each executable may have been built from.
    project_sources: HashMap<PathBuf, Vec<Build>>,
}

impl<'a> CodeFinder<'a> {
    pub fn new(recordings: &'a [Recording; 2], blobs: &'a Blobs, databases: &'a [PathBuf]) -> Self {
        Self {
            recordings,
            blobs,
            databases,
            found: HashMap::new(),
            project_sources: HashMap::new(),
        }
    }

    /// Only for speed: CUDA's compilers can work on all of these at once.
    pub fn compile_ahead(
        &mut self,
        launches: impl Iterator<Item = [usize; 2]>,
        session: &mut Session,
    ) {
        let (recordings, mut sides) = (self.recordings, Vec::new());
        for (side, snapshot) in launches.flat_map(|both| both.into_iter().enumerate()) {
            let snapshot = &recordings[side].snapshots[snapshot];
            if snapshot.api == Api::Cuda {
                sides.extend(
                    self.cuda_sources(side, snapshot)
                        .next()
                        .map(|(it, _)| side_of(&standing_alone(&it))),
                );
            }
        }
        // An error comes again when a side is needed.
        let _ = session.build_sides(&Vec::from_iter(&sides));
    }

    pub fn code(
        &mut self,
        side: usize,
        snapshot: &Snapshot,
        session: &mut Session,
    ) -> Result<Rc<KernelCode>> {
        let key = (side, snapshot.kernel.clone(), snapshot.code.clone());
        if !self.found.contains_key(&key) {
            let code = match snapshot.api {
                Api::Cuda => self.cuda_code(side, snapshot, session)?,
                Api::OpenCl => opencl::code(snapshot, self.blobs, session)?,
            };
            self.found.insert(key.clone(), Rc::new(code));
        }
        Ok(self.found[&key].clone())
    }
}

fn build_of(api: Api, program: Program, entry: &str) -> Build {
    let (defines, flags, math, compiler) = Default::default();
    Build {
        api,
        program,
        entries: vec![entry.into()],
        defines,
        flags,
        math,
        compiler,
        line_info: false,
    }
}

/// It has no entry yet. `path` need not exist.
fn source_build(
    api: Api,
    compiler: CudaCompiler,
    path: &Path,
    text: String,
    command: CompileCommand,
) -> Result<Build> {
    let unit = Unit::from_text(Files::Disk, path, text, &command.include_dirs, &command.prelude())?;
    let flags = command.flags_before(Vec::new(), api, &compiler);
    Ok(Build {
        flags,
        defines: command.defines,
        compiler,
        ..build_of(api, Program::Source(unit), "")
    })
}

/// Without the include folders that none of its files are in. What only the compiler reads from those,
/// such as a copy of CUDA's C++ library, is not copied into a capture.
fn standing_alone(build: &Build) -> Build {
    let (mut own, whole) = (build.clone(), build.with_macro_includes());
    if let (Program::Source(unit), Ok(Build { program: Program::Source(whole), .. })) =
        (&mut own.program, whole)
    {
        unit.include_dirs.retain(|folder| staging::holds_a_header(folder, &whole));
        unit.missing_dirs.clear();
    }
    own
}

fn side_of(build: &Build) -> Side {
    let (api, builds, (views, steps, repeats)) =
        (build.api, vec![build.clone()], Default::default());
    Side { api, slot: 0, spec: SideSpec::of(api), device: None, views, builds, steps, repeats }
}

fn compile(build: &Build, session: &mut Session) -> Result<Code, String> {
    let codes = session.codes(&side_of(build)).map_err(|error| error.message().to_owned())?;
    let codes = codes.ok_or("there is no compiler for it")?;
    codes.map(|mut codes| codes.remove(0)).map_err(|fault| fault.message)
}

/// The files with this extension in and below a program's working folder and its executable's.
fn files_near(snapshot: &Snapshot, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in [Some(&*snapshot.folder), snapshot.program.parent()].into_iter().flatten() {
        let is_searched = |it: &walkdir::DirEntry| {
            let is_hidden = it.file_name().as_encoded_bytes().starts_with(b".");
            it.depth() == 0 || !(is_hidden || it.path().join(crate::folder::SUMMARY).exists())
        };
        let walk = WalkDir::new(folder).max_depth(SEARCH_DEPTH).sort_by_file_name();
        let entries = walk.into_iter().filter_entry(is_searched).flatten().take(SEARCHED_ENTRIES);
        let is_wanted =
            |path: &PathBuf| path.extension().is_some_and(|own| own == extension) && path.is_file();
        found.extend(Vec::from_iter(
            entries.map(|it| it.into_path()).filter(|it| is_wanted(it) && !found.contains(it)),
        ));
    }
    found
}
