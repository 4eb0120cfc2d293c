//! Copying a kernel's code into the capture's folder, and the keys of a pair file that name it.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::KernelCode;
use crate::folder::Store;
use crate::pair::toml_text::{Keys, list, table, template, text};
use crate::record::log::Snapshot;
use kparity_core::error::Result;
use kparity_lang::source::{SourceFile, Unit};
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

pub(super) fn holds_a_header(folder: &Path, unit: &Unit) -> bool {
    unit.files[1..].iter().any(|file| file.path.clean().starts_with(folder.clean()))
}

/// The folders that are copied, the kernel file's first. In each, the files keep their places, so that
/// `#include`s still work.
fn trees(unit: &Unit, paths: &[PathBuf]) -> Vec<PathBuf> {
    let folders =
        unit.include_dirs.iter().filter(|it| holds_a_header(it, unit)).map(PathClean::clean);
    let all = Vec::from_iter(paths[0].parent().map(PathBuf::from).into_iter().chain(folders));
    let tree_of = |path: &PathBuf| all.iter().filter(|it| path.starts_with(it)).min().cloned();
    let leaves_its_tree = |(path, file): (&PathBuf, &SourceFile)| {
        let mut upwards = file.includes.iter().filter(|(name, _)| name.contains(".."));
        tree_of(path).is_none() || upwards.any(|(_, at)| tree_of(&paths[*at]) != tree_of(path))
    };
    if paths.iter().zip(&unit.files).any(leaves_its_tree) {
        let holds_all = |root: &&Path| paths.iter().chain(&all).all(|path| path.starts_with(root));
        return paths[0].ancestors().find(holds_all).into_iter().map(PathBuf::from).collect();
    }
    let mut trees = Vec::new();
    for tree in paths.iter().filter_map(tree_of) {
        trees.extend(Some(tree).filter(|it| !trees.contains(it)));
    }
    trees
}

fn stage_unit(unit: &Unit, snapshot: &Snapshot, key: &str, store: &mut Store) -> Result<Keys> {
    let paths = Vec::from_iter(unit.files.iter().map(|file| file.path.clean()));
    let trees = trees(unit, &paths);
    let moved = |path: &Path| {
        let (at, rest) = trees
            .iter()
            .enumerate()
            .find_map(|(at, it)| Some((at, path.strip_prefix(it).ok()?)))?;
        Some(if at == 0 { rest.into() } else { PathBuf::from(format!("include-{at}")).join(rest) })
    };
    let files = paths
        .iter()
        .zip(&unit.files)
        .filter_map(|(path, it)| Some((moved(path)?, it.text.as_bytes())));
    let home = store.put_tree(&format!("code/{key}"), &Vec::from_iter(files))?;
    let placed = |path: &Path| {
        text(&moved(path).map_or(path.into(), |it| home.join(it).clean()).to_string_lossy())
    };
    let folder = |it: &PathBuf| {
        if holds_a_header(it, unit) { placed(&it.clean()) } else { text(&it.to_string_lossy()) }
    };
    let others = unit.include_dirs.iter().filter(|it| Some(&*it.clean()) != paths[0].parent());
    let (mut folders, mut prelude) = (Vec::from_iter(others.map(folder)), unit.prelude.clone());
    // `-include` names its header by a whole path.
    for (name, at) in unit.main().includes.iter().filter(|(name, _)| unit.prelude.contains(*name)) {
        prelude = prelude.replace(name, &moved(&paths[*at]).unwrap_or_default().to_string_lossy());
        folders.push(text(&home.to_string_lossy()));
    }
    folders.dedup();
    prelude += &offset_macros(snapshot);
    let mut keys = vec![("source", placed(&paths[0]))];
    keys.extend((!folders.is_empty()).then(|| ("include_dirs", list(folders))));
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
