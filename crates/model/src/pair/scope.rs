//! A pair's params, and the evaluation of numbers, text and paths that use them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::expression::{evaluate, is_name, tokens};
use super::limits;
use super::node::{CheckedTable, Entry, Node, Value};
use super::slots::Slots;
use kparity_core::data::Number;
use kparity_core::error::{Error, Result};

pub(super) struct Scope<'a> {
    pub params: BTreeMap<String, Number>,
    /// What the pair's paths are relative to.
    pub folder: &'a Path,
    pub slots: Slots,
}

impl<'a> Scope<'a> {
    /// Evaluates the `[params]` table, with `changes` in place of its own values.
    pub fn new(
        pair: &CheckedTable,
        changes: &BTreeMap<&str, Node>,
        folder: &'a Path,
    ) -> Result<Self> {
        let mut scope = Self { params: BTreeMap::new(), folder, slots: Slots::of(pair)? };
        let Some(table) = pair.get("params") else { return Ok(scope) };
        let entries = table.entries_up_to(limits::PARAMS, "params")?;
        let mut waiting: Vec<Param> = entries
            .iter()
            .map(|entry| Param::new(entry, changes.get(entry.key.as_str()), entries))
            .collect::<Result<_>>()?;
        while !waiting.is_empty() {
            let known = |name: &&str| scope.params.contains_key(*name);
            let ready = waiting.iter().position(|param| param.needs.iter().all(known));
            let param = waiting.remove(ready.ok_or_else(|| cycle_error(&waiting))?);
            scope.params.insert(param.entry.key.clone(), param.value(&scope)?);
        }
        Ok(scope)
    }

    /// A number or an expression, of up to 128 bits.
    pub fn wide_number(&self, node: &Node) -> Result<Number> {
        match &node.value {
            Value::Number(number) => Ok(*number),
            Value::Text(text) => evaluate(text, &self.params).map_err(|error| node.locate(error)),
            _ => Err(node.expected("a number, or an expression in quotes")),
        }
    }

    pub fn number(&self, node: &Node) -> Result<Number> {
        within_64_bits(self.wide_number(node)?).map_err(|error| node.locate(error))
    }

    pub fn finite(&self, node: &Node) -> Result<f64> {
        let value = self.number(node)?.as_f64();
        match value.is_finite() {
            true => Ok(value),
            false => Err(node.mistake(format!("{value} is not allowed here"), "it must be finite")),
        }
    }

    pub fn non_negative(&self, node: &Node) -> Result<f64> {
        let value = self.finite(node)?;
        match value >= 0.0 {
            true => Ok(value),
            false => Err(node.mistake(format!("{value} is negative"), "it must be 0 or more")),
        }
    }

    /// A whole number of `least` or more.
    pub fn count(&self, node: &Node, least: usize) -> Result<usize> {
        let number = self.number(node)?;
        let count = whole(number).and_then(|whole| usize::try_from(whole).ok());
        count.filter(|count| *count >= least).ok_or_else(|| {
            let message = format!("expected a whole number of {least} or more, found {number}");
            node.mistake(message, format!("this evaluates to {number}"))
        })
    }

    /// Text with each `{expression}` filled in; `{{` and `}}` stand for braces.
    pub fn template(&self, node: &Node) -> Result<String> {
        let (mut filled, mut rest) = (String::new(), node.text()?);
        while let Some((before, after)) = rest.split_once('{') {
            filled += &before.replace("}}", "}");
            if let Some(after) = after.strip_prefix('{') {
                filled.push('{');
                rest = after;
                continue;
            }
            let (expression, after) = after.split_once('}').ok_or_else(|| {
                node.mistake("a `{` is never closed", "for a brace itself, write `{{`")
            })?;
            let value = evaluate(expression, &self.params).and_then(within_64_bits);
            filled += &value.map_err(|error| node.locate(error))?.to_string();
            rest = after;
        }
        Ok(filled + &rest.replace("}}", "}"))
    }

    pub fn path(&self, node: &Node) -> Result<PathBuf> {
        Ok(self.folder.join(node.text()?))
    }
}

struct Param<'a> {
    entry: &'a Entry,
    change: Option<&'a Node>,
    /// The params that its expression names.
    needs: Vec<&'a str>,
}

impl<'a> Param<'a> {
    fn new(entry: &'a Entry, change: Option<&'a Node>, all: &'a [Entry]) -> Result<Self> {
        if !is_name(&entry.key) {
            let message = format!("`{}` cannot be a param's name", entry.key);
            return Err(entry.mistake(message, "use ASCII letters, digits and `_`"));
        }
        let words: BTreeSet<&str> = match &change.unwrap_or(&entry.node).value {
            Value::Text(text) => tokens(text).take(limits::EXPRESSION_LENGTH).collect(),
            _ => BTreeSet::new(),
        };
        let needs = all.iter().map(|other| other.key.as_str()).filter(|key| words.contains(key));
        Ok(Self { entry, change, needs: needs.collect() })
    }

    fn value(&self, scope: &Scope) -> Result<Number> {
        let Some(change) = self.change else {
            return scope.finite(&self.entry.node).and_then(|_| scope.number(&self.entry.node));
        };
        let value = scope.number(change).map_err(|error| {
            Error::usage(format!("cannot set `{}`: {}", self.entry.key, error.message()))
        })?;
        // A param keeps its kind, or `--set sigma=2` would make `1 / sigma` truncate.
        Ok(match self.entry.node.value {
            Value::Number(Number::Float(_)) => Number::Float(value.as_f64()),
            Value::Number(Number::Int(_)) => whole(value).map_or(value, Number::Int),
            _ => value,
        })
    }
}

/// The error for params that depend on each other in a cycle.
fn cycle_error(waiting: &[Param]) -> Error {
    let mut trail = vec![&waiting[0]];
    loop {
        let last = trail[trail.len() - 1];
        let next = waiting.iter().find(|other| last.needs.contains(&other.entry.key.as_str()));
        let next = next.unwrap_or(last);
        if let Some(start) = trail.iter().position(|seen| seen.entry.key == next.entry.key) {
            let names = trail[start..].iter().chain([&next]).map(|param| param.entry.key.as_str());
            let message = format!("param `{}` depends on itself", next.entry.key);
            return next.entry.node.mistake(message, Vec::from_iter(names).join(" needs "));
        }
        trail.push(next);
    }
}

/// The value of an integer, or of a float such as `1e6` that is one.
pub(super) fn whole(number: Number) -> Option<i128> {
    match number {
        Number::Int(value) => Some(value),
        Number::Float(value) => {
            (value.fract() == 0.0 && value.abs() <= u64::MAX as f64).then_some(value as i128)
        }
    }
}

fn within_64_bits(number: Number) -> Result<Number> {
    match number {
        Number::Int(value) if value < i64::MIN.into() || value > u64::MAX.into() => {
            Err(Error::input(format!("overflow: {value} does not fit in 64 bits"))
                .hint("the result is too large"))
        }
        _ => Ok(number),
    }
}
