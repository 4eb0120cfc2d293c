//! The two sides that a pair file describes: `[cuda]` and `[opencl]`, or `[a]` and `[b]`.

use std::fmt;

use super::node::{CheckedTable, Node};
use super::{Api, SideSpec, Sides};
use kparity_core::error::{Error, Result};

const BY_API: [&str; 2] = ["cuda", "opencl"];
const BY_PLACE: [&str; 2] = ["a", "b"];

/// One of a pair file's two sides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot {
    pub index: usize,
    pub api: Api,
    /// The name of its tables.
    pub key: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Slots(pub [Slot; 2]);

impl Slot {
    /// Whether its table's name leaves its API open.
    pub fn names_its_api(self) -> bool {
        BY_PLACE.contains(&self.key)
    }
}

impl Slots {
    pub fn of(pair: &CheckedTable) -> Result<Self> {
        if BY_PLACE.iter().all(|key| pair.get(key).is_none()) {
            return Ok(Self::new(BY_API, [Api::Cuda, Api::OpenCl]));
        }
        pair.forbid(&BY_API, "a pair has either [cuda] and [opencl], or [a] and [b]")?;
        let api = |key: &str| {
            let missing = |place: &Node| {
                place.mistake(
                    format!("[{key}] has no `api`"),
                    format!("add api = \"cuda\" or \"opencl\" under [{key}]"),
                )
            };
            let table = pair.get(key).ok_or_else(|| missing(pair.node))?;
            table.child("api").ok_or_else(|| missing(table))?.choice("API", &Api::KEYS)
        };
        Ok(Self::new(BY_PLACE, [api(BY_PLACE[0])?, api(BY_PLACE[1])?]))
    }

    fn new(keys: [&'static str; 2], apis: [Api; 2]) -> Self {
        Self([0, 1].map(|index| Slot { index, api: apis[index], key: keys[index] }))
    }

    /// The keys of a table that may have a table for each side.
    pub fn with_keys(self, others: &[&'static str]) -> Vec<&'static str> {
        [others, &self.0.map(|slot| slot.key)].concat()
    }

    /// The side that a table's `only` names.
    pub fn only(self, table: &CheckedTable) -> Result<Option<Slot>> {
        table.read("only", |node| node.choice("side", &self.0.map(|slot| (slot.key, slot))))
    }

    /// What `--a` (place 0) or `--b` asks for. It chooses by API, unless the file has `[a]` and `[b]`.
    pub fn choose(self, place: usize, spec: &SideSpec) -> Result<(Slot, SideSpec)> {
        let slot = self.0[place];
        if !slot.names_its_api() {
            return Ok((self.0[spec.api as usize], spec.clone()));
        } else if *spec == Sides::default().0[place] {
            return Ok((slot, SideSpec::of(slot.api)));
        }
        (spec.api == slot.api).then(|| (slot, spec.clone())).ok_or_else(|| {
            Error::usage(format!(
                "`--{0} {spec}` does not fit this pair, whose [{0}] is {1}",
                slot.key, slot.api
            ))
            .hint(format!("start it with `{}`", slot.api.key()))
        })
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.names_its_api() { write!(f, "side {}", self.key) } else { self.api.fmt(f) }
    }
}
