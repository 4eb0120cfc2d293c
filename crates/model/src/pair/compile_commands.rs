//! How a project builds one file, from its `compile_commands.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use serde::Deserialize;

use super::{Api, CudaCompiler, limits};
use kparity_core::error::{Error, Result};
use kparity_lang::source::files::Files;

const FILE_NAME: &str = "compile_commands.json";
/// An options file may name another one.
const OPTIONS_FILE_DEPTH: usize = 8;

/// What kparity does with an option. Any other option is for the host's code or the output files.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Define,
    Undefine,
    Folder,
    SystemFolder,
    Header,
    OptionsFile,
    /// A flag, in the spelling that both NVRTC and nvcc take.
    Flag(&'static str),
    NvccFlag(&'static str),
    /// Its value is an option of another tool, and may look like one of ours.
    Skip,
}

/// Each option's names, whether it has a value, and its use.
const OPTIONS: &[(&[&str], bool, Use)] = &[
    (&["-D", "--define-macro"], true, Use::Define),
    (&["-U", "--undefine-macro"], true, Use::Undefine),
    (&["-I", "--include-path", "-iquote"], true, Use::Folder),
    (&["-isystem", "--system-include"], true, Use::SystemFolder),
    (&["-include", "--pre-include"], true, Use::Header),
    (&["-optf", "--options-file", "@"], true, Use::OptionsFile),
    (&["-std", "--std"], true, Use::Flag("--std")),
    (&["-ftz", "--ftz"], true, Use::Flag("--ftz")),
    (&["-fmad", "--fmad"], true, Use::Flag("--fmad")),
    (&["-prec-div", "--prec-div"], true, Use::Flag("--prec-div")),
    (&["-prec-sqrt", "--prec-sqrt"], true, Use::Flag("--prec-sqrt")),
    (&["-maxrregcount", "--maxrregcount"], true, Use::Flag("--maxrregcount")),
    (&["-Xptxas", "--ptxas-options"], true, Use::Flag("--ptxas-options")),
    (&["-dopt", "--dopt"], true, Use::Flag("--dopt")),
    (&["-use_fast_math", "--use_fast_math"], false, Use::Flag("--use_fast_math")),
    (&["-G", "--device-debug"], false, Use::Flag("-G")),
    (&["-restrict", "--restrict"], false, Use::Flag("--restrict")),
    (
        &["-extra-device-vectorization", "--extra-device-vectorization"],
        false,
        Use::Flag("--extra-device-vectorization"),
    ),
    (&["-gencode", "--generate-code"], true, Use::NvccFlag("--generate-code")),
    (&["-arch", "--gpu-architecture"], true, Use::NvccFlag("--gpu-architecture")),
    (&["-code", "--gpu-code"], true, Use::NvccFlag("--gpu-code")),
    (&["-rdc", "--relocatable-device-code"], true, Use::NvccFlag("--relocatable-device-code")),
    (&["-dc", "--device-c"], false, Use::NvccFlag("--device-c")),
    (
        &["-expt-relaxed-constexpr", "--expt-relaxed-constexpr"],
        false,
        Use::NvccFlag("--expt-relaxed-constexpr"),
    ),
    (
        &[
            "-extended-lambda",
            "--extended-lambda",
            "-expt-extended-lambda",
            "--expt-extended-lambda",
        ],
        false,
        Use::NvccFlag("--extended-lambda"),
    ),
    (&["-Xcompiler", "--compiler-options", "-Xlinker", "-Xcudafe", "-Xclang"], true, Use::Skip),
];

/// The parts of a file's command that affect its kernels.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CompileCommand {
    pub defines: BTreeMap<String, String>,
    /// Without the CUDA toolkit's folders, since each compiler has the headers of its own version.
    pub include_dirs: Vec<PathBuf>,
    /// The headers that `-include` puts before the file.
    pub headers: Vec<PathBuf>,
    /// The flags for CUDA that NVRTC and nvcc both take.
    pub cuda_flags: Vec<String>,
    /// The flags that only nvcc takes.
    pub nvcc_flags: Vec<String>,
    pub opencl_flags: Vec<String>,
}

#[derive(Deserialize)]
struct DatabaseEntry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl CompileCommand {
    /// The first command for `source` in `database`, which is the file or its folder. A header has
    /// no command, so it gets that of the file with the same stem, if there is exactly one.
    pub fn of(source: &Path, database: &Path) -> Result<Self> {
        let (database, mut entries) = entries(database)?;
        let wrong = |why: String| Error::input(format!("{}: {why}", database.display()));
        entries.retain(|entry| entry.file.file_stem() == source.file_stem());
        for entry in &mut entries {
            entry.directory = real(&database).with_file_name("").join(&entry.directory);
            entry.file = real(&entry.directory.join(&entry.file));
        }
        let is_header =
            source.extension().is_some_and(|e| ["h", "cuh", "hpp"].iter().any(|known| e == *known));
        let is_one_file = entries.iter().all(|entry| entry.file == entries[0].file);
        let own = entries.iter().find(|entry| entry.file == real(source));
        let entry =
            own.or(entries.first().filter(|_| is_header && is_one_file)).ok_or_else(|| {
                let hint = match entries.first() {
                    Some(other) => format!("it has one for {}", other.file.display()),
                    None => {
                        "name a file that the project compiles, or generate the list again".into()
                    }
                };
                wrong(format!("there is no command for {}", source.display())).hint(hint)
            })?;
        let words = entry.arguments.clone().or_else(|| shlex::split(entry.command.as_ref()?));
        let words = words.ok_or_else(|| {
            wrong(format!("the command for {} is missing, or has an open quote", source.display()))
        })?;
        Self::from_words(&words, &entry.directory)
    }

    /// Relative paths in `words` start at `directory`.
    pub fn from_words(words: &[String], directory: &Path) -> Result<Self> {
        let mut command = Self::default();
        command.read(words, directory, 0)?;
        Ok(command)
    }

    /// Every file that `database` has a command for.
    pub fn sources_in(database: &Path) -> Result<Vec<PathBuf>> {
        let (database, entries) = entries(database)?;
        let folder = real(&database).with_file_name("");
        Ok(entries.iter().map(|it| real(&folder.join(&it.directory).join(&it.file))).collect())
    }

    /// The `#include` lines for its `headers`.
    pub fn prelude(&self) -> String {
        self.headers.iter().map(|path| format!("#include \"{}\"\n", path.display())).collect()
    }

    /// A command that reads back as this one, with each path as `place` gives it.
    pub fn arguments(&self, place: impl Fn(&Path) -> String) -> Vec<String> {
        let defines = self.defines.iter().map(|(name, value)| format!("-D{name}={value}"));
        let folders = self.include_dirs.iter().map(|folder| format!("-I{}", place(folder)));
        let headers = self.headers.iter().map(|header| {
            let name =
                if header.is_absolute() { place(header) } else { header.display().to_string() };
            format!("--pre-include={name}")
        });
        let flags = [&self.cuda_flags[..], &self.nvcc_flags, &self.opencl_flags].concat();
        ["nvcc".to_owned()]
            .into_iter()
            .chain(defines)
            .chain(folders)
            .chain(headers)
            .chain(flags)
            .collect()
    }

    /// Its flags for one compiler, and then `own`. Each of `own` replaces a flag of the same name.
    pub fn flags_before(&self, own: Vec<String>, api: Api, compiler: &CudaCompiler) -> Vec<String> {
        let mut flags = match api {
            Api::Cuda if compiler.is_nvcc() => [&self.cuda_flags[..], &self.nvcc_flags].concat(),
            Api::Cuda => self.cuda_flags.clone(),
            Api::OpenCl => self.opencl_flags.clone(),
        };
        let name = |flag: &str| flag.trim_start_matches('-').split('=').next().map(String::from);
        flags.retain(|flag| own.iter().all(|other| name(other) != name(flag)));
        [flags, own].concat()
    }

    fn read(&mut self, words: &[String], directory: &Path, depth: usize) -> Result<()> {
        let mut system_dirs = Vec::new();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let Some((kind, value)) = option(word, &mut words) else {
                self.opencl_flags.extend(word.starts_with("-cl-").then(|| word.to_owned()));
                continue;
            };
            let path = real(&directory.join(value));
            let flag = |name| {
                if value.is_empty() { String::from(name) } else { format!("{name}={value}") }
            };
            match kind {
                Use::Define => {
                    let (name, value) = value.split_once('=').unwrap_or((value, "1"));
                    // nvcc would split the value at a bare comma, so build systems escape it.
                    self.defines.insert(name.into(), value.replace("\\,", ","));
                }
                Use::Undefine => drop(self.defines.remove(value)),
                Use::Folder | Use::SystemFolder if is_toolkit(&path) => {}
                Use::Folder => self.include_dirs.push(path),
                Use::SystemFolder => system_dirs.push(path),
                Use::Header => self.headers.push(if path.exists() { path } else { value.into() }),
                Use::OptionsFile => {
                    self.read(&options_file(&path, depth)?, directory, depth + 1)?
                }
                Use::Flag(name) => self.cuda_flags.push(flag(name).replace("=gnu++", "=c++")),
                Use::NvccFlag(name) => self.nvcc_flags.push(flag(name)),
                Use::Skip => {}
            }
        }
        self.include_dirs.extend(system_dirs);
        Ok(())
    }
}

/// The database's file, and what it lists.
fn entries(database: &Path) -> Result<(PathBuf, Vec<DatabaseEntry>)> {
    let file = if database.is_dir() { database.join(FILE_NAME) } else { database.into() };
    let text = Files::Disk.read_text(&file, limits::COMPILE_COMMANDS_BYTES)?;
    let entries = serde_json::from_str(&text).map_err(|cause| {
        Error::input(format!("{}: it is not a list of compile commands: {cause}", file.display()))
    })?;
    Ok((file, entries))
}

/// The option that `word` starts, and its value, which may be the next word.
fn option<'a>(word: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> Option<(Use, &'a str)> {
    OPTIONS.iter().find_map(|&(names, has_value, kind)| {
        let value = names.iter().find_map(|name| match word.strip_prefix(name)? {
            "" if has_value => rest.next(),
            "" => Some(""),
            joined if has_value => {
                let may_join = name.len() <= 2 || ["-isystem", "-iquote"].contains(name);
                joined.strip_prefix('=').or(may_join.then_some(joined))
            }
            _ => None,
        });
        Some((kind, value?))
    })
}

fn options_file(path: &Path, depth: usize) -> Result<Vec<String>> {
    let wrong = |why: &str| Error::input(format!("the options file {} {why}", path.display()));
    if depth == OPTIONS_FILE_DEPTH {
        return Err(wrong("names itself"));
    }
    let text = Files::Disk.read_text(path, limits::FILE_BYTES)?;
    shlex::split(&text.replace('\r', "")).ok_or_else(|| wrong("has an open quote"))
}

fn is_toolkit(folder: &Path) -> bool {
    let root = if folder.ends_with("cccl") { folder.with_file_name("") } else { folder.into() };
    root.join("cuda_runtime.h").exists()
}

fn real(path: &Path) -> PathBuf {
    let absolute = || std::path::absolute(path).unwrap_or_else(|_| path.into()).clean();
    path.canonicalize().unwrap_or_else(|_| absolute())
}
