//! A pair file that has been read, but not yet resolved.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::limits;
use super::node::{CheckedTable, Node};
use kparity_core::data::{Answers, Inputs};
use kparity_core::error::Result;
use kparity_lang::source::files::Files;

pub(super) const BUILT_IN_FOLDER: &str = "kernels/pairs";
/// The folder, and the tag, of the built-in pairs that are not in the default suite.
pub(super) const CASE: &str = "case";

const KEYS: &[&str] = &[
    "description",
    "guards",
    "tags",
    "math",
    "reference",
    "awkward",
    "params",
    "defines",
    "cuda",
    "opencl",
    "a",
    "b",
    "launch",
    "step",
    "repeat",
    "arg",
    "work",
    "assert",
];

/// CPU references, by name.
pub type References = &'static [(&'static str, fn(&Inputs) -> Answers)];

#[derive(Clone)]
pub struct PairFile {
    pub(super) files: Files,
    /// The CPU references that its `reference` key can name.
    pub(super) references: References,
    root: Arc<Node>,
    /// Whether Rust code has changed it since it was read.
    pub(super) edited: bool,
    path: PathBuf,
    text: Arc<str>,
    name: String,
    description: String,
    tags: Vec<String>,
}

impl PairFile {
    pub(super) fn load(files: Files, path: &Path, references: References) -> Result<Self> {
        Self::parse(files, path, files.read_text(path, limits::FILE_BYTES)?.into(), references)
    }

    /// The pair that `path` would hold if it had this text.
    pub fn from_text(path: &Path, text: &str) -> Result<Self> {
        Self::parse(Files::Disk, path, text.into(), &[])
    }

    fn parse(files: Files, path: &Path, text: Arc<str>, references: References) -> Result<Self> {
        let root = Arc::new(Node::parse(&path.to_string_lossy(), &text)?);
        let name = match files {
            Files::BuiltIn(_) => built_in_name(path),
            Files::Disk => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let mut file =
            Self { files, references, root, path: path.to_owned(), text, ..Self::empty(name) };
        file.read_heading()?;
        Ok(file)
    }

    /// A pair with no file and no keys, for [`PairFile::edit`] to fill in.
    pub fn empty(name: String) -> Self {
        Self {
            files: Files::Disk,
            references: &[],
            root: Arc::new(Node::empty_table()),
            edited: false,
            path: PathBuf::new(),
            text: Arc::default(),
            name,
            description: String::new(),
            tags: Vec::new(),
        }
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Node) -> Result<()>) -> Result<()> {
        self.edited = true;
        change(Arc::make_mut(&mut self.root))?;
        self.read_heading()
    }

    /// What listing and selecting need, without resolving the pair.
    fn read_heading(&mut self) -> Result<()> {
        let table = self.table()?;
        let description = table.string("description")?.unwrap_or_default();
        let tags = table.items("tags").iter().map(|tag| tag.text().map(str::to_owned));
        let mut tags: Vec<String> = tags.collect::<Result<_>>()?;
        if is_case(&self.name) && !tags.iter().any(|tag| tag == CASE) {
            tags.push(CASE.to_owned());
        }
        (self.description, self.tags) = (description, tags);
        Ok(())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// What to give `kparity run` to select it.
    pub fn selector(&self) -> String {
        match self.files {
            Files::BuiltIn(_) => self.name.clone(),
            Files::Disk => self.path.to_string_lossy().into_owned(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has_awkward(&self) -> bool {
        self.root.child("awkward").is_some_and(|sizes| !sizes.items().is_empty())
    }

    pub(super) fn table(&self) -> Result<CheckedTable<'_>> {
        self.root.table("the pair", KEYS)
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub(super) fn has_param(&self, name: &str) -> bool {
        self.root.child("params").is_some_and(|params| params.child(name).is_some())
    }

    /// Every define's name: the shared ones, the sides' and the steps'.
    pub(super) fn define_names(&self) -> impl Iterator<Item = &str> {
        let steps = self.root.child("step").map_or(&[][..], Node::items);
        let sides = steps.iter().chain([&*self.root]);
        let sides = sides
            .flat_map(|owner| ["cuda", "opencl", "a", "b"].map(|key| owner.child(key)))
            .flatten();
        sides.chain([&*self.root]).flat_map(|owner| keys(owner.child("defines")))
    }

    /// What `--set` and `--sweep` can change.
    pub(super) fn settable(&self) -> impl Iterator<Item = &str> {
        keys(self.root.child("params")).chain(self.define_names())
    }
}

fn keys(table: Option<&Node>) -> impl Iterator<Item = &str> {
    let entries = table.and_then(|table| table.entries().ok()).unwrap_or_default();
    entries.iter().map(|entry| entry.key.as_str())
}

pub(super) fn built_in_name(path: &Path) -> String {
    let path = path.strip_prefix(BUILT_IN_FOLDER).unwrap_or(path);
    path.with_extension("").to_string_lossy().into_owned()
}

pub(super) fn is_case(name: &str) -> bool {
    name.split_once('/').is_some_and(|(folder, _)| folder == CASE)
}
