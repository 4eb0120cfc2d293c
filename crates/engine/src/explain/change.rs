//! One thing to change in one side. Every change is relative to the original pair, so any set of
//! them can be applied together, and each has its own patch.

use std::rc::Rc;

use super::patch;
use super::text::{Origin, Text};
use kparity_lang::source::rewrite::{self, Site};
use kparity_model::pair::{Api, Build, CudaCompiler, LocalSize, Math, Program, Side, Space, View};
use kparity_model::results::{CausePlace, Reason, SideId};

#[derive(Debug, Clone, PartialEq)]
pub struct SideChange {
    /// The changes of one experiment are alternatives: a fix has at most one for each side.
    pub experiment: &'static str,
    pub reason: Reason,
    pub side: SideId,
    pub variant: Variant,
    /// The lines that it is about, where those are not just the ones that it edits.
    pub other_places: Vec<CausePlace>,
}

impl SideChange {
    /// Whether both edit the same text, so that their patches could not both be applied.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let meet = |a: &Site, b: &Site| {
            a.edits.iter().any(|a| {
                b.edits.iter().any(|b| a.range.start <= b.range.end && b.range.start <= a.range.end)
            })
        };
        let (own, theirs) = (self.variant.action.sites(), other.variant.action.sites());
        self.side == other.side
            && own.iter().any(|a| theirs.iter().any(|b| a.0 == b.0 && meet(&a.1, &b.1)))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Variant {
    /// The same change on the other side has the same title.
    pub title: String,
    pub aim: Aim,
    pub action: ChangeAction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Removes a difference between the sides. It is tried on the slower side.
    MatchOther,
    /// The same, but it is also tried on the faster side, which may be faster only because it
    /// is less accurate.
    MatchEither,
    /// Gives a side the other side's form of code in which the sources differ.
    Adopt,
    /// Might speed up any kernel.
    Tune,
    /// Makes the math more accurate. It is tried only on answers that disagree.
    MoreAccurate,
    /// Makes the math less accurate. It is tried only on answers that disagree.
    LessAccurate,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ChangeAction {
    /// `drop` has options in the form that [`options`] returns.
    Flags {
        drop: Vec<String>,
        add: Vec<String>,
        math: Option<Math>,
    },
    Compiler(CudaCompiler),
    /// The local size of each step.
    Local(Vec<Option<Vec<usize>>>),
    /// The work-items of each step, and its dynamic shared memory.
    Global(Vec<Vec<usize>>),
    SharedBytes(Vec<usize>),
    Entry {
        old: String,
        new: String,
    },
    /// How this side sees an argument.
    View {
        arg: usize,
        name: String,
        view: View,
    },
    Edit(Vec<(Rc<Text>, Site)>),
    /// Changes that work only together. One at most is an edit.
    All(Vec<ChangeAction>),
    /// Replaces the whole side with one that runs the other side's PTX.
    Replace(Box<Side>),
}

/// The sides with all these changes applied.
pub(super) fn apply(sides: &[Side; 2], changes: &[SideChange]) -> [Side; 2] {
    SideId::BOTH.map(|id| {
        let mut side = sides[id.index()].clone();
        let actions = || changes.iter().filter(|c| c.side == id).map(|c| &c.variant.action);
        for (origin, text) in texts_mut(&mut side) {
            let sites = actions().flat_map(ChangeAction::sites);
            let here = sites.filter(|(own, _)| own.origin == origin && own.text == *text);
            let edits: Vec<_> = here.flat_map(|(_, site)| &site.edits).collect();
            *text = rewrite::apply(text, edits);
        }
        actions().for_each(|action| action.configure(&mut side));
        side
    })
}

/// Whether every build is from source, and not from PTX or a binary.
pub(super) fn has_source(side: &Side) -> bool {
    side.builds.iter().all(|build| matches!(build.program, Program::Source(_)))
}

/// The side's editable texts. A text that several builds share is listed once.
pub(super) fn texts(side: &Side) -> Vec<Rc<Text>> {
    let mut all = Vec::new();
    for (origin, text) in texts_mut(&mut side.clone()) {
        let text = Rc::new(Text { origin, text: std::mem::take(text) });
        if !all.contains(&text) {
            all.push(text);
        }
    }
    all
}

fn texts_mut(side: &mut Side) -> Vec<(Origin, &mut String)> {
    let typed = side.spec.ptx.clone();
    let mut all = Vec::new();
    for Build { program, defines, .. } in &mut side.builds {
        match program {
            Program::Source(unit) => {
                let files = unit.files.iter_mut();
                all.extend(files.map(|file| (Origin::Source(file.path.clone()), &mut file.text)));
                all.extend(
                    defines.iter_mut().map(|(name, value)| (Origin::Define(name.clone()), value)),
                );
            }
            Program::Ptx { name, text } => {
                all.push((Origin::Ptx(typed.clone().unwrap_or(name.as_str().into())), text));
            }
            Program::Binary { .. } => {}
        }
    }
    all
}

/// A build's options, each as one string and as its flags: `-Xptxas` and `-O0` are one option.
pub(super) fn options(build: &Build) -> Vec<(String, Vec<String>)> {
    let words: Vec<&str> = match build.api {
        Api::Cuda => build.flags.iter().map(String::as_str).collect(),
        Api::OpenCl => build.flags.iter().flat_map(|flag| flag.split_whitespace()).collect(),
    };
    let is_value = |name: &&str, next: &&str| {
        !next.starts_with('-') || ["-Xptxas", "--ptxas-options"].contains(name)
    };
    let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    words.chunk_by(is_value).map(|words| (words.join(" "), owned(words))).collect()
}

impl ChangeAction {
    fn sites(&self) -> &[(Rc<Text>, Site)] {
        match self {
            Self::Edit(sites) => sites,
            Self::All(all) => {
                all.iter().map(Self::sites).find(|it| !it.is_empty()).unwrap_or_default()
            }
            _ => &[],
        }
    }

    fn configure(&self, side: &mut Side) {
        match self {
            Self::Flags { drop, add, math } => {
                for build in &mut side.builds {
                    let kept = options(build).into_iter().filter(|(text, _)| !drop.contains(text));
                    build.flags = kept.flat_map(|(_, flags)| flags).chain(add.clone()).collect();
                    build.math = math.unwrap_or(build.math);
                }
            }
            Self::Compiler(compiler) => {
                side.builds.iter_mut().for_each(|build| build.compiler = compiler.clone());
            }
            Self::Local(sizes) => {
                side.steps.iter_mut().zip(sizes).for_each(|(step, size)| step.local = size.clone());
            }
            Self::Global(sizes) => {
                side.steps
                    .iter_mut()
                    .zip(sizes)
                    .for_each(|(step, size)| step.global = size.clone());
            }
            Self::SharedBytes(sizes) => {
                side.steps.iter_mut().zip(sizes).for_each(|(step, size)| step.shared_bytes = *size);
            }
            Self::Entry { old, new } => {
                let in_builds = side.builds.iter_mut().flat_map(|build| &mut build.entries);
                let entries = side.steps.iter_mut().map(|step| &mut step.entry).chain(in_builds);
                entries.filter(|entry| *entry == old).for_each(|entry| entry.clone_from(new));
            }
            Self::View { arg, view, .. } => side.views[*arg] = view.clone(),
            Self::All(all) => all.iter().for_each(|action| action.configure(side)),
            Self::Replace(other) => side.clone_from(other),
            Self::Edit(_) => {}
        }
    }
}

impl SideChange {
    /// Two changes, each of which edits half of this change's sites.
    pub(super) fn halves(&self) -> Option<[Self; 2]> {
        let ChangeAction::Edit(sites) = &self.variant.action else { return None };
        let (first, second) = sites.split_at(sites.len() / 2);
        let with = |sites: &[_]| {
            let variant =
                Variant { action: ChangeAction::Edit(sites.to_vec()), ..self.variant.clone() };
            Self { variant, other_places: Vec::new(), ..*self }
        };
        (sites.len() > 1 && self.other_places.is_empty()).then(|| [with(first), with(second)])
    }

    /// Its name in the table of experiments.
    pub(super) fn label(&self) -> String {
        match self.variant.action.sites().len() {
            0 | 1 => self.variant.title.clone(),
            places => format!("{} ({places} places)", self.variant.title),
        }
    }

    /// What the user must do to make this change.
    pub fn fix(&self) -> String {
        self.describe(&self.variant.action)
    }

    fn describe(&self, action: &ChangeAction) -> String {
        let listed = |verb: &str, flags: &[String]| {
            (!flags.is_empty()).then(|| format!("{verb} `{}`", flags.join(" ")))
        };
        let parts = match action {
            ChangeAction::Flags { drop, add, math } => {
                let math = math.map(|math| format!("give this side `math={math}`"));
                [listed("drop", drop), listed("add", add), math].into_iter().flatten().collect()
            }
            ChangeAction::Compiler(compiler) => {
                vec![format!("build with {} (`{compiler}`)", self.variant.title)]
            }
            ChangeAction::Local(sizes) => {
                let sizes = sizes.iter().map(|size| match size {
                    Some(size) => format!("`local = {size:?}`"),
                    None => format!("`local = \"{}\"`", LocalSize::Auto),
                });
                vec![format!("launch with {}", Vec::from_iter(sizes).join(", then "))]
            }
            ChangeAction::Global(sizes) => {
                let sizes = sizes.iter().map(|size| format!("`global = {size:?}`"));
                vec![format!("launch with {}", Vec::from_iter(sizes).join(", then "))]
            }
            ChangeAction::SharedBytes(sizes) => {
                vec![format!("give `shared_bytes = {}`", sizes.iter().max().unwrap_or(&0))]
            }
            ChangeAction::Entry { new, .. } => vec![format!("take the kernel `{new}`")],
            ChangeAction::View { name, view, .. } => vec![match view.space {
                Space::Local => format!("give `{name}` `len = {}`", view.len()),
                Space::Global if self.reason == Reason::ConstantMemory => {
                    format!("give `{name}` `space = \"global\"`")
                }
                _ => format!("give `{name}` the type {}", view.element),
            }],
            ChangeAction::All(all) => all.iter().map(|action| self.describe(action)).collect(),
            ChangeAction::Edit(_) if !self.other_places.is_empty() => {
                vec![format!("take {}", self.variant.title)]
            }
            ChangeAction::Edit(sites) => {
                vec![format!("{}, in {}", self.variant.title, patch::places(sites))]
            }
            ChangeAction::Replace(_) => vec![self.variant.title.clone()],
        };
        parts.join("; ")
    }

    /// The lines that it edits, in their order.
    pub(super) fn edited_places(&self) -> impl Iterator<Item = CausePlace> {
        let sites = self.variant.action.sites().iter();
        let in_files = sites.filter(|(text, _)| !matches!(text.origin, Origin::Define(_)));
        in_files.map(|(text, site)| CausePlace {
            side: self.side,
            file: text.file_name(),
            line: text.line_at(site.edits[0].range.start),
        })
    }

    pub(super) fn patch(&self) -> Option<String> {
        Some(patch::unified(self.variant.action.sites())).filter(|patch| !patch.is_empty())
    }
}
