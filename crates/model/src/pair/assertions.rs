//! `[assert]`: the band that the ratio must lie in, and the gaps that are accepted.

use serde::{Deserialize, Serialize};

use super::node::{CheckedTable, Node, Value};
use super::scope::Scope;
use super::{Side, SideSpec, limits};
use kparity_core::error::{Error, Result};

/// The ratios that pass.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Band {
    pub low: f64,
    pub high: f64,
}

impl Band {
    pub const DEFAULT: Self = Self { low: 0.909, high: 1.10 };

    pub fn holds(self, ratio: f64) -> bool {
        (self.low..=self.high).contains(&ratio)
    }

    /// The ratios that match a known gap of `ratio`. The range is as wide as this band or the
    /// default band, whichever is narrower.
    pub fn around(self, ratio: f64) -> Self {
        let factor = (self.high / self.low).sqrt().min(Self::DEFAULT.high);
        Self { low: ratio / factor, high: ratio * factor }
    }
}

/// The value of `known`.
#[derive(Debug, Clone, PartialEq)]
pub enum Known {
    /// Only a reason was given, so any ratio is accepted.
    Unbounded(String),
    /// The first gap that applies is used.
    Gaps(Vec<KnownGap>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct KnownGap {
    pub reason: String,
    ratio: f64,
    /// Words of a model's name; none means every GPU.
    gpus: Vec<String>,
    /// `None` means CUDA and OpenCL, with any options.
    sides: Option<[SideSpec; 2]>,
}

impl KnownGap {
    /// The expected ratio of `sides` on devices of these `models`; `None` if this gap does not
    /// apply to them.
    pub fn ratio_of(&self, sides: &[Side; 2], models: [&str; 2]) -> Option<f64> {
        let is_listed = |model: &&str| self.gpus.iter().any(|gpu| names(gpu, model));
        if !self.gpus.is_empty() && !models.iter().all(is_listed) {
            return None;
        }
        let are_meant = |a: &Side, b: &Side| match &self.sides {
            Some([first, second]) => a.spec == *first && b.spec == *second,
            None => (a.slot, b.slot) == (0, 1),
        };
        let [a, b] = sides;
        are_meant(a, b).then_some(self.ratio).or(are_meant(b, a).then(|| self.ratio.recip()))
    }
}

/// Whether `gpu` matches `model` by whole words, so that `A100` does not match an RTX A1000.
fn names(gpu: &str, model: &str) -> bool {
    format!(" {} ", words(model)).contains(&format!(" {} ", words(gpu)))
}

fn words(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ").to_lowercase()
}

pub(super) fn read(pair: &CheckedTable, scope: &Scope) -> Result<(Option<Band>, Option<Known>)> {
    let Some(table) = pair.table("assert", "[assert]", &["ratio", "known"])? else {
        return Ok((Some(Band::DEFAULT), None));
    };
    let band = table.read("ratio", |node| band(node, scope))?.unwrap_or(Some(Band::DEFAULT));
    let known = table.read("known", |node| match node.value {
        Value::Text(_) => reason(node).map(Known::Unbounded),
        _ => {
            let gaps = node.at_most(limits::KNOWN_GAPS, "known gaps")?.iter();
            gaps.map(|node| gap(node, scope)).collect::<Result<_>>().map(Known::Gaps)
        }
    })?;
    Ok((band, known.filter(|_| band.is_some())))
}

fn band(node: &Node, scope: &Scope) -> Result<Option<Band>> {
    if let Value::Flag(asserted) = node.value {
        return Ok(asserted.then_some(Band::DEFAULT));
    }
    let [low, high] = node.two("[low, high], or false")?;
    let (low, high) = (scope.non_negative(low)?, scope.non_negative(high)?);
    if low >= high {
        let message = format!("no ratio lies between {low} and {high}");
        return Err(node.mistake(message, "put the lower end first"));
    }
    Ok(Some(Band { low, high }))
}

fn gap(node: &Node, scope: &Scope) -> Result<KnownGap> {
    let table = node.table("`known`", &["reason", "ratio", "gpus", "sides"])?;
    let ratio_node = table.require("ratio", "1.15")?;
    let ratio = scope.finite(ratio_node)?;
    if ratio <= 0.0 {
        let hint = "write the ratio that `kparity run` shows";
        return Err(ratio_node.mistake("a ratio must be above 0", hint));
    }
    Ok(KnownGap {
        reason: reason(table.require("reason", "\"why the gap is accepted\"")?)?,
        ratio,
        gpus: table.read("gpus", gpus)?.unwrap_or_default(),
        sides: table.read("sides", sides)?,
    })
}

fn reason(node: &Node) -> Result<String> {
    match node.text()?.trim() {
        "" => Err(node.mistake("`known` has no reason", "say why the gap is accepted")),
        reason => Ok(reason.to_owned()),
    }
}

fn gpus(node: &Node) -> Result<Vec<String>> {
    let gpus = node.items().iter().map(|gpu| gpu.text().map(str::to_owned));
    let gpus = gpus.collect::<Result<Vec<_>>>()?;
    if gpus.is_empty() || gpus.iter().any(|gpu| words(gpu).is_empty()) {
        let hint = "write gpus = [\"H100\"], or leave `gpus` out for every GPU";
        return Err(node.mistake("`gpus` needs the name of a model", hint));
    }
    Ok(gpus)
}

fn sides(node: &Node) -> Result<[SideSpec; 2]> {
    let [a, b] = node.items() else {
        return Err(node.mistake("expected two sides", "write them as for --a and --b"));
    };
    let spec =
        |node: &Node| node.text()?.parse().map_err(|why: String| node.locate(Error::input(why)));
    Ok([spec(a)?, spec(b)?])
}
