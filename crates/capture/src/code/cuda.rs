//! A CUDA launch's code. The driver gives only machine code, so a source counts as the code that ran
//! only if it compiles to the same instructions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::signature::Signature;
use super::{CodeFinder, KernelCode, build_of, compile, files_near, source_build, standing_alone};
use crate::record::log::{NvrtcProgram, Snapshot};
use crate::twins::names::stem;
use kparity_core::error::{Error, Result};
use kparity_engine::session::Session;
use kparity_lang::binary::names::{demangled, with_parameters};
use kparity_lang::binary::{self, CodeImage, Cubin};
use kparity_model::pair::{Api, Build, CompileCommand, CudaCompiler, Program};
use kparity_runtime::toolchain;

/// Of the sources that have a kernel of the right name.
const MOST_TRIED: usize = 8;
const DATABASE: &str = "compile_commands.json";
/// The database is looked for in so many folders from the executable upwards.
const DATABASE_HEIGHT: usize = 3;
/// These change the code, and only NVRTC has them.
const NVRTC_FLAGS: [&str; 3] =
    ["-default-device", "--device-as-default-execution-space", "--device-int128"];

impl CodeFinder<'_> {
    pub(super) fn cuda_code(
        &mut self,
        side: usize,
        snapshot: &Snapshot,
        session: &mut Session,
    ) -> Result<KernelCode> {
        let blob = snapshot.code.binary.as_ref().ok_or(Error::input("CUPTI gave no code"))?;
        let (cubin, symbol) = (self.blobs.read(blob)?, &*snapshot.kernel);
        let mut code = KernelCode::default();
        let mut why = "its source was not found; --compile-commands may help".to_owned();
        for (index, (build, signature)) in
            self.cuda_sources(side, snapshot).take(MOST_TRIED).enumerate()
        {
            let alone = standing_alone(&build);
            let compiled = compile(&alone, session);
            let is_same = compiled.as_ref().is_ok_and(|it| {
                instructions(&it.cubin, &it.kernels[0].symbol)
                    .is_some_and(|own| Some(own) == instructions(&cubin, symbol))
            });
            if is_same || index == 0 {
                let (compiler, mut source) = (build.compiler.name(), Some(alone));
                why = match &compiled {
                    Ok(_) => format!(
                        "{compiler} here makes other machine code of its source, which only `explain` uses"
                    ),
                    Err(_) if compile(&build, session).is_ok() => {
                        source = Some(build.clone());
                        "its source, which only `explain` uses, needs headers outside this folder"
                            .into()
                    }
                    Err(log) => {
                        source = None;
                        format!(
                            "{compiler} cannot build its source: {}",
                            log.lines().next().unwrap_or_default()
                        )
                    }
                };
                (code.entry, code.signature) = (build.entries[0].clone(), signature);
                code.source = source;
            }
            if is_same {
                code.signature.complete(snapshot, compiled.ok());
                code.signature.add_constants(&cubin);
                return Ok(code);
            }
        }
        if code.entry.is_empty() {
            (code.entry, code.signature) = (demangled(symbol), Signature::in_symbol(snapshot));
        }
        let (bytes, extension) =
            fatbin(snapshot, &cubin).map_or((cubin.clone(), "cubin"), |it| (it, "fatbin"));
        if binary::module_with(&bytes, &code.entry).is_err() {
            code.entry = symbol.to_owned();
        }
        let program =
            Program::Binary { name: extension.into(), bytes: Arc::new(bytes.clone().into()) };
        code.signature
            .complete(snapshot, compile(&build_of(Api::Cuda, program, &code.entry), session).ok());
        code.signature.add_constants(&cubin);
        let note = Some(format!("runs from its binary: {why}"));
        Ok(KernelCode { binary: Some((bytes, extension)), note, ..code })
    }

    /// Those that define the kernel, the likeliest first.
    pub(super) fn cuda_sources<'s>(
        &'s mut self,
        side: usize,
        snapshot: &'s Snapshot,
    ) -> impl Iterator<Item = (Build, Signature)> + 's {
        let name = demangled(&snapshot.kernel);
        let word = stem(&name).to_owned();
        let programs = self.recordings[side].nvrtc.iter().enumerate().rev();
        let of_nvrtc = Vec::from_iter(
            programs.filter_map(|(index, it)| self.nvrtc_build(it, [side, index], &word)),
        );
        let of_project = self.project_sources.entry(snapshot.program.clone());
        let of_project = of_project.or_insert_with(|| project_sources(snapshot, self.databases));
        let has_word = move |build: &&Build| matches!(&build.program, Program::Source(unit) if unit.texts().any(|text| text.contains(&word)));
        of_nvrtc.into_iter().chain(of_project.iter().filter(has_word).cloned()).filter_map(
            move |build| {
                let signature = Signature::in_source(&build, snapshot)?;
                let entry = if signature.is_overloaded {
                    with_parameters(&snapshot.kernel)
                } else {
                    name.clone()
                };
                Some((Build { entries: vec![entry], ..build }, signature))
            },
        )
    }

    /// The headers that NVRTC got in memory become files, in a folder that is named after `place`.
    fn nvrtc_build(&self, program: &NvrtcProgram, place: [usize; 2], word: &str) -> Option<Build> {
        let text = |blob| Some(String::from_utf8_lossy(&self.blobs.read(blob).ok()?).into_owned());
        let source = text(program.source.as_ref()?)?;
        let headers = Vec::from_iter(
            program.headers.iter().filter_map(|(name, blob)| Some((name, text(blob.as_ref()?)?))),
        );
        let folder = self.blobs.0.join(format!("nvrtc-{}-{}", place[0], place[1]));
        let mut command = CompileCommand::from_words(&program.options, &program.folder).ok()?;
        for (name, text) in
            headers.iter().filter(|(name, _)| crate::folder::stays_inside(name.as_ref()))
        {
            let path = folder.join(name);
            std::fs::create_dir_all(path.parent()?)
                .and_then(|()| std::fs::write(path, text))
                .ok()?;
        }
        command.include_dirs.push(program.folder.clone());
        command
            .cuda_flags
            .extend(program.options.iter().filter(|it| NVRTC_FLAGS.contains(&&***it)).cloned());
        let file = Path::new(&program.name).file_stem().filter(|stem| stem.len() < 32);
        let path = folder.join(file.unwrap_or(word.as_ref())).with_extension("cu");
        let build =
            source_build(Api::Cuda, CudaCompiler::Nvrtc(None), &path, source, command).ok()?;
        matches!(&build.program, Program::Source(unit) if unit.texts().any(|text| text.contains(word))).then_some(build)
    }
}

fn instructions<'a>(cubin: &'a [u8], symbol: &str) -> Option<&'a [u8]> {
    Some(Cubin::read(cubin)?.kernel(symbol)?.instructions)
}

/// The module in the executable that `cubin` came from. Unlike that, it may have PTX, and code for other GPUs.
fn fatbin(snapshot: &Snapshot, cubin: &[u8]) -> Option<Vec<u8>> {
    let (file, symbol) = (std::fs::read(&snapshot.program).ok()?, &snapshot.kernel);
    let module = binary::module_with(&file, symbol).ok()?;
    let (images, ran) = (CodeImage::all(module), instructions(cubin, symbol));
    let has_it =
        |image: &CodeImage| image.unpack().is_ok_and(|it| instructions(&it, symbol) == ran);
    let capability = Cubin::read(cubin)?.capability;
    let was_compiled_by_driver =
        images.iter().all(|it| it.arch.is_ptx || !it.arch.runs_on(capability));
    (was_compiled_by_driver || images.iter().any(has_it)).then(|| module.to_vec())
}

/// The CUDA files in the compile databases, and then those that lie near the program.
fn project_sources(snapshot: &Snapshot, given: &[PathBuf]) -> Vec<Build> {
    let folders =
        snapshot.program.ancestors().skip(1).take(DATABASE_HEIGHT).chain([&*snapshot.folder]);
    let near =
        folders.flat_map(|folder| [folder.join(DATABASE), folder.join("build").join(DATABASE)]);
    let mut commands = Vec::<(PathBuf, CompileCommand)>::new();
    for database in given.iter().cloned().chain(near) {
        for path in CompileCommand::sources_in(&database).unwrap_or_default() {
            if path.extension().is_some_and(|end| end == "cu")
                && commands.iter().all(|it| it.0 != path)
            {
                commands
                    .extend(CompileCommand::of(&path, &database).map(|command| (path, command)));
            }
        }
    }
    if commands.is_empty() {
        commands.extend(
            files_near(snapshot, "cu").into_iter().map(|path| (path, CompileCommand::default())),
        );
    }
    let compiler =
        toolchain::nvcc(None, None).map_or(CudaCompiler::Nvrtc(None), |_| CudaCompiler::Nvcc(None));
    let build = |(path, command): (PathBuf, CompileCommand)| {
        let text = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
        source_build(Api::Cuda, compiler.clone(), &path, text, command).ok()
    };
    commands.into_iter().filter_map(build).collect()
}
