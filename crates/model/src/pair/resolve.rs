//! From pair files and overrides to plans.

use std::collections::BTreeSet;

use super::node::{CheckedTable, Node, Value, suggest, too_many};
use super::overrides::SetValues;
use super::scope::Scope;
use super::steps::SideTemplate;
use super::{
    Math, Overrides, PairFile, Plan, Reference, Sweep, Work, assertions, declared, limits,
};
use kparity_core::error::{Error, Result};
use kparity_lang::source::files::Files;

/// One plan for each pair and each point of the sweeps that apply to it.
pub fn plans(files: &[PairFile], overrides: &Overrides) -> Result<Vec<Plan>> {
    check_overrides(files, overrides)?;
    let mut plans = Vec::new();
    for file in files {
        let applies = |name: &str| file.settable().any(|known| known == name);
        let set = overrides.set.iter().filter(|setting| applies(&setting.name));
        let set = set.map(|setting| (setting.name.as_str(), setting.value.as_str())).collect();
        let sweeps = Vec::from_iter(overrides.sweeps.iter().filter(|sweep| applies(&sweep.name)));
        let swept: Vec<String> = sweeps.iter().map(|sweep| sweep.name.clone()).collect();
        for settings in points(set, &sweeps) {
            let point = SweepPoint { file, overrides, settings, swept: &swept };
            plans.push(point.plan()?);
        }
    }
    Ok(plans)
}

fn check_overrides(files: &[PairFile], Overrides { set, sweeps, .. }: &Overrides) -> Result<()> {
    let count = sweeps.iter().fold(1usize, |count, sweep| count.saturating_mul(sweep.values.len()));
    if count > limits::SWEEP_POINTS {
        return Err(too_many(count, "sweep points", limits::SWEEP_POINTS));
    }
    let mut names: BTreeSet<&str> = set.iter().map(|setting| setting.name.as_str()).collect();
    for Sweep { name, values } in sweeps {
        if !names.insert(name) {
            return Err(Error::usage(format!("`{name}` is swept, and also set or swept again")));
        }
        if BTreeSet::from_iter(values).len() < values.len() {
            return Err(Error::usage(format!("the sweep of `{name}` has a value twice")));
        }
    }
    let known: BTreeSet<&str> = files.iter().flat_map(PairFile::settable).collect();
    match names.difference(&known).next() {
        Some(name) => Err(Error::usage(format!("no selected pair has a param or define `{name}`"))
            .hint(suggest(name, known.iter().copied()))),
        None => Ok(()),
    }
}

/// Every combination of the sweeps' values; the last sweep changes fastest.
fn points<'a>(set: SetValues<'a>, sweeps: &[&'a Sweep]) -> Vec<SetValues<'a>> {
    sweeps.iter().fold(vec![set], |points, sweep| {
        let vary = |point: SetValues<'a>| {
            sweep.values.iter().map(move |value| {
                let mut point = point.clone();
                point.insert(&sweep.name, value);
                point
            })
        };
        points.into_iter().flat_map(vary).collect()
    })
}

/// One pair at one point of a sweep.
struct SweepPoint<'a> {
    file: &'a PairFile,
    overrides: &'a Overrides,
    settings: SetValues<'a>,
    swept: &'a [String],
}

impl SweepPoint<'_> {
    fn plan(&self) -> Result<Plan> {
        let pair = self.file.table()?;
        let as_node = |value: &str| Node::from(Value::Text(value.to_owned()));
        let changes = self.settings.iter().map(|(name, value)| (*name, as_node(value))).collect();
        let scope = Scope::new(&pair, &changes, self.file.folder())?;
        let mut plan = self.plan_in(&pair, &scope)?;
        let sizes = pair.read("awkward", |node| node.at_most(limits::AWKWARD_SIZES, "sizes"))?;
        let params: Vec<&str> = scope.params.keys().map(String::as_str).collect();
        for size in sizes.unwrap_or_default() {
            let mut changes = changes.clone();
            for entry in size.table("`awkward`, which sets params", &params)?.node.entries()? {
                scope.finite(&entry.node)?;
                changes.insert(&entry.key, Value::Number(scope.number(&entry.node)?).into());
            }
            let scope = Scope::new(&pair, &changes, self.file.folder())?;
            let mut awkward = self.plan_in(&pair, &scope)?;
            awkward.allow_small_answers();
            plan.awkward.push(awkward);
        }
        Ok(plan)
    }

    fn plan_in(&self, pair: &CheckedTable, scope: &Scope) -> Result<Plan> {
        let (file, overrides) = (self.file, self.overrides);
        let own_math = pair.read("math", |node| node.choice("math profile", &Math::NAMES))?;
        let math = overrides.math.or(own_math).unwrap_or_default();
        let (band, known) = assertions::read(pair, scope)?;
        let template = SideTemplate::new(
            file.files,
            pair,
            scope,
            &self.settings,
            math,
            overrides.prefers_source,
        )?;
        let args = declared::read(pair, overrides.seed, scope)?;
        let side = |place: usize| {
            let (slot, spec) = scope.slots.choose(place, &overrides.sides.0[place])?;
            template.side(slot, &spec, &args)
        };
        let sides = [side(0)?, side(1)?];
        declared::require_output(pair, &args, &sides)?;
        let changed_defines = self.settings.iter().filter(|(name, _)| !file.has_param(name));
        Ok(Plan {
            name: file.name().to_owned(),
            selector: (!file.edited).then(|| file.selector()),
            description: file.description().to_owned(),
            guards: pair.string("guards")?,
            tags: file.tags().to_vec(),
            params: scope.params.clone(),
            changed_defines: changed_defines.map(|(k, v)| (k.to_string(), v.to_string())).collect(),
            swept: self.swept.to_vec(),
            seed: overrides.seed,
            args: args.into_iter().map(|declared| declared.arg).collect(),
            sides,
            band,
            known,
            references: references(file, pair)?,
            work: work(pair, scope)?,
            awkward: Vec::new(),
        })
    }
}

fn references(file: &PairFile, pair: &CheckedTable) -> Result<Vec<Reference>> {
    let is_in_suite = file.files != Files::Disk && file.path().starts_with("kernels/pairs");
    let stem = file.name().rsplit('/').next().filter(|_| is_in_suite);
    let Some(name) = pair.read("reference", Node::text)?.or(stem) else { return Ok(Vec::new()) };
    let name = name.replace('_', "-");
    let Some((_, reference)) = file.references.iter().find(|(known, _)| *known == name) else {
        let message = format!("there is no built-in reference `{name}`");
        let hint = "name a pair that `kparity list` shows, or give an output an `expect` file";
        return Err(pair.get("reference").unwrap_or(pair.node).mistake(message, hint));
    };
    Ok(vec![Reference::BuiltIn(name, *reference)])
}

fn work(pair: &CheckedTable, scope: &Scope) -> Result<Work> {
    let Some(work) = pair.table("work", "[work]", &["bytes", "flops"])? else {
        return Ok(Work::default());
    };
    let amount = |key| work.read(key, |node| scope.non_negative(node));
    Ok(Work { bytes: amount("bytes")?, flops: amount("flops")? })
}
