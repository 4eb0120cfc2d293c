//! Copying a kernel's code into the capture's folder, and the keys of a pair file that name it.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::KernelCode;
use crate::folder::Store;
use crate::pair::toml_text::{Keys, list, table, template, text};
use crate::record::log::Snapshot;
use kparity_core::error::Result;
use kparity_lang::source::Unit;
use kparity_model::pair::{Build, Program};

/// `key` is the side's table, and `name` the pair's.
pub fn stage(
    code: &KernelCode,
    snapshot: &Snapshot,
    [key, name]: [&str; 2],
    store: &mut Store,
) -> Result<Keys> {
    let mut keys = Keys::new();
    if let Some((bytes, extension)) = &code.binary {
        keys.push(("binary", text(&store.put(&format!("code/{name}.{key}"), extension, bytes)?)));
    }
    let build = code.source.as_ref().map(Build::with_macro_includes).transpose()?;
    if let Some(build @ Build { program: Program::Source(unit), .. }) = &build {
        keys.extend(stage_unit(unit, snapshot, key, store)?);
        let defines = build.defines.iter().map(|(name, value)| (&**name, template(value)));
        let flags = build.flags.iter().map(|flag| template(flag));
        keys.extend(build.compiler.is_nvcc().then(|| ("compiler", text("nvcc"))));
        keys.extend((!build.defines.is_empty()).then(|| ("defines", table(defines))));
        keys.extend((!build.flags.is_empty()).then(|| ("flags", list(flags))));
    }
    keys.push(("entry", template(&code.entry)));
    Ok(keys)
}

/// The files keep their places relative to one another, so that `#include`s still work.
fn stage_unit(unit: &Unit, snapshot: &Snapshot, key: &str, store: &mut Store) -> Result<Keys> {
    let paths = Vec::from_iter(unit.files.iter().map(|file| file.path.clean()));
    let holds_a_header = |folder: &PathBuf| paths[1..].iter().any(|path| path.starts_with(folder));
    let folders =
        Vec::from_iter(unit.include_dirs.iter().map(PathClean::clean).filter(holds_a_header));
    let holds_all = |root: &&Path| paths.iter().all(|path| path.starts_with(root));
    let root = paths[0].ancestors().skip(1).find(holds_all).unwrap_or(Path::new("/"));
    // A header may be named from a folder above them all, as in `#include "project/util.h"`.
    let is_named_from = |folder: &&PathBuf| {
        unit.files
            .iter()
            .flat_map(|it| &it.includes)
            .any(|(name, at)| folder.join(name).clean() == paths[*at])
    };
    let above = folders
        .iter()
        .filter(is_named_from)
        .map(PathBuf::as_path)
        .filter(|it| root.starts_with(it));
    let root = above.min_by_key(|folder| folder.as_os_str().len()).unwrap_or(root);
    let files = paths
        .iter()
        .zip(&unit.files)
        .filter_map(|(path, file)| Some((path.strip_prefix(root).ok()?, file.text.as_bytes())));
    let home = store.put_tree(&format!("code/{key}"), &Vec::from_iter(files))?;
    let placed = |path: &Path| {
        Some(text(&home.join(path.strip_prefix(root).ok()?).clean().to_string_lossy()))
    };
    let mut keys = Keys::from_iter(placed(&paths[0]).map(|path| ("source", path)));
    let of_prelude = (!unit.prelude.is_empty()).then_some(root);
    let folders = folders.iter().map(PathBuf::as_path).chain(of_prelude);
    let mut folders =
        Vec::from_iter(folders.filter(|it| Some(*it) != paths[0].parent()).filter_map(placed));
    folders.dedup();
    keys.extend((!folders.is_empty()).then(|| ("include_dirs", list(folders))));
    let prelude = unit.prelude.replace(&format!("\"{}", root.join("").display()), "\"")
        + &offset_macros(snapshot);
    keys.extend((!prelude.is_empty()).then(|| ("prelude", text(&prelude))));
    Ok(keys)
}

/// A pair file has no global offset, so the source gets it.
fn offset_macros(snapshot: &Snapshot) -> String {
    if !snapshot.has_offset() {
        return String::new();
    }
    let offsets = String::from_iter(
        (0..).zip(&snapshot.offset).map(|(axis, it)| format!("(d) == {axis} ? {it}ul : ")),
    );
    format!(
        "#define get_global_offset(d) ({offsets}0ul)\n#define get_global_id(d) (get_global_id(d) + get_global_offset(d))\n"
    )
}
