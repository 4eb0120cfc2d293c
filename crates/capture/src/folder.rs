//! The capture's folder: what may be replaced in it, and storing equal files once.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use kparity_core::error::{Error, Result};

pub const SUMMARY: &str = "capture.json";
pub const PAGE: &str = "capture.html";
pub const TRACE: &str = "trace.json";
/// The start of the name of the folder for logs and snapshots.
pub const WORK: &str = ".recording-";

/// Writes files below a folder. Paths in and out are relative to it.
pub struct Store {
    pub root: PathBuf,
    /// By the hash of its bytes.
    stored: HashMap<u64, String>,
    pub written: BTreeSet<PathBuf>,
}

impl Store {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), stored: HashMap::new(), written: BTreeSet::new() }
    }

    pub fn write(&mut self, file: &Path, bytes: &[u8]) -> Result<()> {
        let path = self.root.join(file);
        self.written.insert(file.into());
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(&path, bytes))
            .map_err(|cause| Error::io("write", &path, cause))
    }

    /// `stem`, or else `stem-2` and so on: a name that no other file has.
    pub fn free_name(&self, stem: &str, extension: &str) -> String {
        let is_free = |name: &String| {
            self.root.join(format!("{name}.{extension}")).symlink_metadata().is_err()
        };
        numbered(stem).find(is_free).expect("the names never end")
    }

    /// Equal bytes give the file that has them already.
    pub fn put(&mut self, stem: &str, extension: &str, bytes: &[u8]) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        (extension, bytes).hash(&mut hasher);
        let hash = hasher.finish();
        if !self.stored.contains_key(&hash) {
            let file = format!("{}.{extension}", self.free_name(stem, extension));
            self.write(file.as_ref(), bytes)?;
            self.stored.insert(hash, file);
        }
        Ok(self.stored[&hash].clone())
    }

    /// Gives the folder that they are in: the first in which no other file has one of their names.
    pub fn put_tree(&mut self, stem: &str, files: &[(PathBuf, &[u8])]) -> Result<PathBuf> {
        let has_room = |home: &PathBuf| {
            files.iter().all(|(file, bytes)| match fs::read(self.root.join(home).join(file)) {
                Ok(old) => old == *bytes,
                Err(_) => true,
            })
        };
        let home = numbered(stem).map(PathBuf::from).find(has_room).expect("the names never end");
        files.iter().try_for_each(|(file, bytes)| self.write(&home.join(file), bytes))?;
        Ok(home)
    }
}

/// `name`, `name-2`, `name-3` and so on.
pub fn numbered(name: &str) -> impl Iterator<Item = String> {
    std::iter::once(name.to_owned()).chain((2..).map(move |number| format!("{name}-{number}")))
}

/// A part of a file's name that any system and any shell takes.
pub fn file_name(name: &str) -> String {
    const LONGEST: usize = 80;
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
    Vec::from_iter(words).join("-").chars().take(LONGEST).collect()
}

pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

pub fn refuse_if_taken(folder: &Path) -> Result<()> {
    match folder.read_dir().map(|mut entries| entries.next()) {
        Ok(Some(_)) => Err(Error::usage(format!("{} exists and is not empty", folder.display()))
            .hint("give -o a new folder, or add --force to replace the capture in it")),
        _ => Ok(()),
    }
}

/// The snapshots of a capture that was killed.
pub fn remove_left_over(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(WORK)
            && entry.path().join("blobs").is_dir()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Removes the files that an earlier capture wrote, and no others.
pub fn remove_earlier(folder: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Earlier {
        files: Vec<PathBuf>,
    }
    let earlier =
        fs::read(folder.join(SUMMARY)).ok().and_then(|it| serde_json::from_slice(&it).ok());
    let Some(Earlier { files }) = earlier else { return Ok(()) };
    for file in files.iter().filter(|file| stays_inside(file)) {
        let path = folder.join(file);
        if path.canonicalize().is_ok_and(|real| real.starts_with(folder)) {
            fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, cause))?;
            // This stops at the first folder that still has files.
            let mut folders = path.ancestors().skip(1).take_while(|it| *it != folder);
            let _ = folders.try_for_each(fs::remove_dir);
        }
    }
    Ok(())
}
