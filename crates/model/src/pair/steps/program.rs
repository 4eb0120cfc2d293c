//! Loading the file that a step builds or runs.

use std::path::{Path, PathBuf};

use super::{Layers, SideTemplate, StepTables};
use crate::pair::node::{Node, Value};
use crate::pair::slots::Slot;
use crate::pair::{CompileCommand, Program, SideSpec, binary, limits};
use kparity_core::error::Result;
use kparity_lang::source::Unit;
use kparity_lang::source::files::Files;

impl SideTemplate<'_> {
    /// How the project builds the pair's own source. A source that replaces it is built alike.
    pub(super) fn compile_command(
        &self,
        layers: &Layers,
        spec: &SideSpec,
    ) -> Result<CompileCommand> {
        let key = spec
            .files()
            .next()
            .map(|(key, _)| key)
            .or(layers.program(self.prefers_source).map(|(_, key)| key));
        let database = layers.get("compile_commands").filter(|_| key == Some("source"));
        let (Some(database), Some(source)) = (database, layers.get("source")) else {
            return Ok(CompileCommand::default());
        };
        let source = match &source.value {
            Value::Kernel(path, _) => path.clone(),
            _ => self.scope.path(source)?,
        };
        CompileCommand::of(&source, &self.scope.path(database)?)
            .map_err(|error| database.locate(error))
    }

    /// `include_dirs`; the relative `-I` flags, which a compiler would take from the working
    /// folder; and, for a source from the command line, the folder of the one that it replaces.
    fn include_dirs(
        &self,
        layers: &Layers,
        spec: &SideSpec,
        flags: &[String],
    ) -> Result<Vec<PathBuf>> {
        let mut folders = layers.each("include_dirs", |dir| self.scope.path(dir))?;
        let named =
            flags.iter().enumerate().filter_map(|(at, flag)| match flag.strip_prefix("-I")? {
                "" => flags.get(at + 1).map(Path::new),
                folder => Some(Path::new(folder.trim())),
            });
        folders
            .extend(named.filter(|dir| dir.is_relative()).map(|dir| self.scope.folder.join(dir)));
        if spec.source.is_some() && self.files == Files::Disk {
            let replaced = layers.get("source").and_then(|node| self.scope.path(node).ok());
            folders.extend(replaced.and_then(|path| Some(Path::new(".").join(path.parent()?))));
        }
        Ok(folders)
    }

    /// Only a binary needs the `entry`. For others, a missing file is reported before a missing entry.
    pub(super) fn program(
        &self,
        tables: &StepTables,
        slot: Slot,
        spec: &SideSpec,
        flags: &[String],
        command: &CompileCommand,
        entry: &Result<String>,
    ) -> Result<Program> {
        let layers = tables.layers(slot);
        let include_dirs =
            [self.include_dirs(layers, spec, flags)?, command.include_dirs.clone()].concat();
        let prelude = layers.get("prelude").map(Node::text).transpose()?.unwrap_or_default();
        let prelude = &(command.prelude() + prelude);
        let load = |files: Files, path: &Path, key: &str| match key {
            "binary" => binary::load(path, spec.api, &entry.clone()?),
            "ptx" => Ok(Program::Ptx {
                name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                text: files.read_text(path, limits::PTX_BYTES)?,
            }),
            _ => Unit::load(files, path, &include_dirs, prelude).map(Program::Source),
        };
        if let Some((key, path)) = spec.files().next() {
            return load(Files::Disk, path, key);
        }
        let (node, key) = layers
            .program(self.prefers_source)
            .ok_or_else(|| tables.missing(slot, "source", "\"FILE\""))?;
        if let Value::Kernel(path, text) = &node.value {
            let Some(text) = text.clone() else { return load(Files::Disk, path, key) };
            let unit = Unit::from_text(Files::Disk, path, text, &include_dirs, prelude);
            return unit.map(Program::Source);
        }
        let path = self.scope.path(node)?;
        load(self.files, &path, key).map_err(|error| match self.files.exists(&path) {
            true => node.locate(error),
            false => node.locate(error.hint("paths are relative to the pair file")),
        })
    }
}
