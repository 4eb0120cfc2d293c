//! An OpenCL launch's code. The driver has kept its source, unless the program gave it a binary.

use std::sync::Arc;

use super::signature::Signature;
use super::{KernelCode, build_of, compile, files_near, source_build, standing_alone};
use crate::record::log::Snapshot;
use crate::recording::Blobs;
use kparity_core::error::{Error, Result};
use kparity_engine::session::Session;
use kparity_lang::{binary, ptx};
use kparity_model::pair::{Api, Build, CompileCommand, Program};

pub(super) fn code(
    snapshot: &Snapshot,
    blobs: &Blobs,
    session: &mut Session,
) -> Result<KernelCode> {
    let mut code = KernelCode { entry: snapshot.kernel.clone(), ..KernelCode::default() };
    let mut compiled = None;
    if let Some(source) = &snapshot.code.source {
        let build = from_source(snapshot, &blobs.read(source)?)?;
        code.signature = Signature::in_source(&build, snapshot).unwrap_or_default();
        compiled = compile(&build, session).ok();
        code.source = Some(build).filter(|_| compiled.is_some() || snapshot.code.binary.is_none());
    }
    if let Some(binary) = &snapshot.code.binary {
        let (name, bytes) = ("the program's binary".to_owned(), blobs.read(binary)?);
        let note = match snapshot.code.source {
            Some(_) => {
                "runs from its binary, since the program compiles its parts apart and links them"
            }
            None => "gave OpenCL a binary, so there is no source; turn off its cache of kernels",
        };
        (code.note, code.binary) = (Some(note.into()), Some((bytes.clone(), "clbin")));
        let text = binary::ptx_text(&bytes);
        let program = match ptx::Module::read(&text).version() {
            Some(_) => Program::Ptx { name, text },
            None => Program::Binary { name, bytes: Arc::new(bytes.into()) },
        };
        compiled = compiled
            .or_else(|| compile(&build_of(Api::OpenCl, program, &code.entry), session).ok());
    } else if code.source.is_none() {
        return Err(Error::input("OpenCL gave neither its source nor its binary"));
    }
    code.signature.complete(snapshot, compiled);
    Ok(code)
}

fn from_source(snapshot: &Snapshot, source: &[u8]) -> Result<Build> {
    // With its own file's name, the lines that `explain` gives are easy to find.
    let is_it = |path: &std::path::PathBuf| {
        path.metadata().is_ok_and(|it| it.len() == source.len() as u64)
            && std::fs::read(path).is_ok_and(|bytes| bytes == source)
    };
    let path = files_near(snapshot, "cl").into_iter().find(is_it);
    let path = path.unwrap_or_else(|| snapshot.folder.join("program.cl"));
    let words = shlex::split(&snapshot.code.options).unwrap_or_default();
    let mut command = CompileCommand::from_words(&words, &snapshot.folder)?;
    command.include_dirs.push(snapshot.folder.clone());
    command.opencl_flags.retain(|flag| flag != "-cl-kernel-arg-info");
    let text = String::from_utf8_lossy(source).into_owned();
    let build = source_build(Api::OpenCl, Default::default(), &path, text, command)?;
    Ok(Build { entries: vec![snapshot.kernel.clone()], ..standing_alone(&build) })
}
