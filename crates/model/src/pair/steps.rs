//! `[cuda]`, `[opencl]`, `[launch]` and `[[step]]`, layered into a side's builds and launches.

mod program;

use std::collections::BTreeSet;

use super::declared::{DeclaredArg, index_of};
use super::expression::is_name;
use super::node::{CheckedTable, Entry, Node, Value};
use super::overrides::SetValues;
use super::scope::Scope;
use super::slots::{Slot, Slots};
use super::{
    Api, Build, CudaCompiler, Math, Program, Side, SideSpec, Space, Step, launch, limits, repeats,
    values,
};
use kparity_core::error::{Error, Result};
use kparity_lang::source::files::Files;

const SIDE_KEYS: &[&str] = &[
    "source",
    "ptx",
    "binary",
    "entry",
    "compiler",
    "compile_commands",
    "flags",
    "include_dirs",
    "defines",
    "prelude",
    "args",
    "global",
    "local",
    "shared_bytes",
    "cooperative",
    "cluster",
];

/// The tables that one step reads for one side. An earlier one overrides a later one.
struct Layers<'a>(Vec<CheckedTable<'a>>);

struct StepTables<'a> {
    /// The `[[step]]`, or the pair if it has none.
    owner: CheckedTable<'a>,
    /// Indexed by slot.
    layers: [Layers<'a>; 2],
    only: Option<Slot>,
}

/// The parts of a pair file from which each side is made.
pub(super) struct SideTemplate<'a> {
    files: Files,
    shared_defines: Option<&'a Node>,
    steps: Vec<StepTables<'a>>,
    repeats: &'a [Node],
    scope: &'a Scope<'a>,
    settings: &'a SetValues<'a>,
    math: Math,
    prefers_source: bool,
}

impl<'a> Layers<'a> {
    fn new(owners: &[&CheckedTable<'a>], slot: Slot) -> Result<Self> {
        let mut layers = Vec::new();
        for (index, owner) in owners.iter().enumerate() {
            let has_api = slot.names_its_api() && index + 1 == owners.len();
            let keys = [SIDE_KEYS, if has_api { &["api"] } else { &[] }].concat();
            layers.extend(owner.table(slot.key, &format!("[{}]", slot.key), &keys)?);
            layers.extend(owner.table("launch", "[launch]", &["global", "local"])?);
        }
        layers.iter().try_for_each(|layer| layer.one_of(&["ptx", "binary"]))?;
        if slot.api == Api::OpenCl {
            let reason = "OpenCL takes local memory as an argument with space = \"local\"";
            layers.iter().try_for_each(|layer| layer.forbid(&["shared_bytes"], reason))?;
            let reason = "only CUDA has such launches; in OpenCL, use steps with only = \"opencl\"";
            layers
                .iter()
                .try_for_each(|layer| layer.forbid(&["cooperative", "cluster"], reason))?;
            let reason = "the driver compiles OpenCL";
            layers.iter().try_for_each(|layer| layer.forbid(&["compiler"], reason))?;
        }
        Ok(Self(layers))
    }

    fn get(&self, key: &str) -> Option<&'a Node> {
        self.0.iter().find_map(|layer| layer.get(key))
    }

    fn each<T>(&self, key: &str, read: impl Fn(&Node) -> Result<T>) -> Result<Vec<T>> {
        let Some(list) = self.get(key) else { return Ok(Vec::new()) };
        list.at_most(limits::COMPILER_OPTIONS, key)?.iter().map(read).collect()
    }

    /// The file to build, with its key.
    fn program(&self, prefers_source: bool) -> Option<(&'a Node, &'static str)> {
        let keys =
            if prefers_source { ["ptx", "source", "binary"] } else { ["binary", "ptx", "source"] };
        self.0
            .iter()
            .find_map(|layer| keys.into_iter().find_map(|key| Some((layer.get(key)?, key))))
    }
}

impl<'a> StepTables<'a> {
    fn new(owners: &[&CheckedTable<'a>], slots: Slots) -> Result<Self> {
        let layers = [Layers::new(owners, slots.0[0])?, Layers::new(owners, slots.0[1])?];
        let only = slots.only(owners[0])?;
        for slot in slots.0 {
            if only.is_some_and(|only| only != slot) {
                owners[0].forbid(&[slot.key], "`only` gives the step to the other side")?;
            }
        }
        Ok(Self { owner: owners[0].clone(), layers, only })
    }

    fn runs_in(&self, slot: Slot) -> bool {
        self.only.is_none_or(|only| only == slot)
    }

    fn layers(&self, slot: Slot) -> &Layers<'a> {
        &self.layers[slot.index]
    }

    fn missing(&self, slot: Slot, key: &str, example: &str) -> Error {
        let table = if key == "global" { "launch" } else { slot.key };
        self.owner.get(table).unwrap_or(self.owner.node).mistake(
            format!("{} has no `{key}` for {slot}", self.owner.what),
            format!("add {key} = {example} under [{table}]"),
        )
    }

    /// The arguments that `args` lists, or else all of them.
    fn listed(&self, slot: Slot, args: &[DeclaredArg]) -> Result<Vec<usize>> {
        let Some(list) = self.layers(slot).get("args") else {
            let is_taken = |index: &usize| args[*index].only.is_none_or(|only| only == slot);
            return Ok((0..args.len()).filter(is_taken).collect());
        };
        let index = |node| index_of(node, args.iter().map(|declared| &*declared.arg.name));
        list.at_most(limits::ARGS, "arguments")?.iter().map(index).collect()
    }

    /// The arguments that a CUDA kernel or its OpenCL twin takes, and that CUDA sees as `local`.
    fn cuda_locals(&self, slot: Slot, other: Slot, args: &[DeclaredArg]) -> Result<Vec<usize>> {
        let mut own = self.listed(slot, args)?;
        let mut taken = BTreeSet::new();
        if other.api == Api::OpenCl && self.runs_in(other) {
            taken.extend(self.listed(other, args)?);
            let has_list = self.layers(slot).get("args").is_some();
            own.retain(|index| has_list || args[*index].only.is_some());
        }
        taken.extend(own);
        taken.retain(|index| args[*index].view(slot).space == Space::Local);
        Ok(Vec::from_iter(taken))
    }
}

impl<'a> SideTemplate<'a> {
    pub fn new(
        files: Files,
        pair: &CheckedTable<'a>,
        scope: &'a Scope<'a>,
        settings: &'a SetValues<'a>,
        math: Math,
        prefers_source: bool,
    ) -> Result<Self> {
        let mut steps = Vec::new();
        let nodes = pair.read("step", |node| node.at_most(limits::STEPS, "steps"))?;
        for node in nodes.unwrap_or_default() {
            let keys = scope.slots.with_keys(&["name", "only", "launch"]);
            steps.push(StepTables::new(
                &[&node.table(values::named("step", node), &keys)?, pair],
                scope.slots,
            )?);
        }
        if steps.is_empty() {
            steps.push(StepTables::new(&[pair], scope.slots)?);
        }
        if let Some(slot) =
            scope.slots.0.iter().find(|slot| !steps.iter().any(|step| step.runs_in(**slot)))
        {
            let hint = format!("add a [[step]] with only = \"{}\"", slot.key);
            return Err(steps[0].owner.node.mistake(format!("{slot} has no step"), hint));
        }
        let repeats = pair.read("repeat", |node| node.at_most(limits::STEPS, "repeats"))?;
        let repeats = repeats.unwrap_or_default();
        Ok(Self {
            files,
            shared_defines: pair.get("defines"),
            steps,
            repeats,
            scope,
            settings,
            math,
            prefers_source,
        })
    }

    pub fn side(&self, slot: Slot, spec: &SideSpec, args: &[DeclaredArg]) -> Result<Side> {
        self.check_replaceable(slot, spec)?;
        let (mut builds, mut steps) = (Vec::new(), Vec::new());
        for tables in self.steps.iter().filter(|tables| tables.runs_in(slot)) {
            let build = self.build(tables, slot, spec)?;
            let entry = build.entries[0].clone();
            steps.push(self.step(
                tables,
                slot,
                spec,
                args,
                add_or_merge(&mut builds, build),
                entry,
            )?);
        }
        let names = self.steps.iter().map(|step| (step.owner.node.name(), step.runs_in(slot)));
        let repeats = repeats::read(self.repeats, &Vec::from_iter(names), args, slot, self.scope)?;
        Ok(Side {
            api: spec.api,
            slot: slot.index,
            spec: spec.clone(),
            device: spec.device.clone(),
            views: args.iter().map(|declared| declared.view(slot).clone()).collect(),
            builds,
            steps,
            repeats,
        })
    }

    /// One file from the command line cannot replace the different files of several steps.
    fn check_replaceable(&self, slot: Slot, spec: &SideSpec) -> Result<()> {
        let steps = self.steps.iter().filter(|step| step.runs_in(slot));
        let programs = steps.filter_map(|step| step.layers(slot).program(self.prefers_source));
        let files: BTreeSet<&str> = programs.filter_map(|(node, _)| node.text().ok()).collect();
        if files.len() > 1 && spec.files().next().is_some() {
            let count = files.len();
            return Err(Error::usage(format!(
                "`{spec}` names one file, but the steps use {count}"
            ))
            .hint("change the step's `source`, `ptx` or `binary` in the pair file"));
        }
        Ok(())
    }

    fn step(
        &self,
        tables: &StepTables,
        slot: Slot,
        spec: &SideSpec,
        args: &[DeclaredArg],
        build: usize,
        entry: String,
    ) -> Result<Step> {
        let (api, layers) = (spec.api, tables.layers(slot));
        let global =
            layers.get("global").ok_or_else(|| tables.missing(slot, "global", "[\"n\"]"))?;
        let global = launch::sizes(global, self.scope)?;
        let local = launch::local(layers.get("local"), spec, global.len(), self.scope)?;
        let (mut passed, mut locals) = (tables.listed(slot, args)?, Vec::new());
        if api == Api::Cuda {
            passed
                .retain(|i| !matches!(args[*i].view(slot).space, Space::Local | Space::Symbol(_)));
            locals = tables.cuda_locals(slot, self.scope.slots.0[1 - slot.index], args)?;
        }
        let shared_bytes = layers.get("shared_bytes").map_or(Ok(0), |n| self.scope.count(n, 0))?;
        let name = tables.owner.string("name")?.unwrap_or_else(|| entry.clone());
        let cooperative = layers.get("cooperative").map_or(Ok(false), Node::flag)?;
        let cluster = layers.get("cluster").zip(local.as_ref());
        let cluster =
            cluster.map(|(node, local)| launch::cluster(node, &global, local, self.scope));
        let (cluster, alone) = (cluster.transpose()?, tables.only.is_some());
        Ok(Step {
            name,
            build,
            entry,
            args: passed,
            global,
            local,
            shared_bytes,
            locals,
            alone,
            cooperative,
            cluster,
        })
    }

    fn build(&self, tables: &StepTables, slot: Slot, spec: &SideSpec) -> Result<Build> {
        let (api, layers) = (spec.api, tables.layers(slot));
        let mut flags = layers.each("flags", |flag| self.scope.template(flag))?;
        let own = layers.get("compiler").map(|node| node.choice("compiler", &CudaCompiler::NAMES));
        let compiler = spec.compiler.clone().or(own.transpose()?).unwrap_or_default();
        let entry = layers.get("entry").ok_or_else(|| tables.missing(slot, "entry", "\"NAME\""));
        let entry = entry.and_then(|entry| self.scope.template(entry));
        let command = self.compile_command(layers, spec)?;
        let program = self.program(tables, slot, spec, &flags, &command, &entry)?;
        let entry = entry?;
        let program = match program {
            Program::Source(unit) if api == Api::OpenCl => {
                let files = if spec.source.is_some() { Files::Disk } else { self.files };
                Program::Source(unit.out_of_strings(files, Some(&entry))?)
            }
            other => other,
        };
        flags.extend(spec.flags.iter().cloned());
        let (flags, mut defines) = (command.flags_before(flags, api, &compiler), command.defines);
        let own_defines = layers.0.iter().rev().filter_map(|layer| layer.get("defines"));
        for table in self.shared_defines.into_iter().chain(own_defines) {
            for entry in table.entries_up_to(limits::COMPILER_OPTIONS, "defines")? {
                defines.insert(entry.key.clone(), self.define(entry)?);
            }
        }
        Ok(Build {
            api,
            program,
            entries: vec![entry],
            defines,
            flags,
            math: spec.math.unwrap_or(self.math),
            compiler,
            line_info: false,
        })
    }

    fn define(&self, entry: &Entry) -> Result<String> {
        let Entry { key, node, .. } = entry;
        if !is_name(key.split('(').next().unwrap_or_default()) {
            let message = format!("`{key}` cannot be a macro's name");
            return Err(entry.mistake(message, "write the bare name, such as TILE = 16"));
        }
        let (own, follows_params) = match &node.value {
            Value::Text(text) => (self.scope.template(node)?, text.contains('{')),
            Value::Flag(flag) => (u8::from(*flag).to_string(), false),
            Value::Number(number) => (number.to_string(), false),
            _ => return Err(node.expected("a number or text")),
        };
        Ok(match (self.settings.get(key.as_str()), self.scope.params.get(key)) {
            (Some(value), None) => value.to_string(),
            (Some(_), Some(param)) if !follows_params => param.to_string(),
            _ => own,
        })
    }
}

/// The index of `build`, merged into an earlier one if they differ only in their entries.
fn add_or_merge(builds: &mut Vec<Build>, build: Build) -> usize {
    let same = |other: &Build| {
        (&other.program, &other.defines, &other.flags, &other.compiler)
            == (&build.program, &build.defines, &build.flags, &build.compiler)
    };
    let Some(index) = builds.iter().position(same) else {
        builds.push(build);
        return builds.len() - 1;
    };
    for entry in build.entries {
        if !builds[index].entries.contains(&entry) {
            builds[index].entries.push(entry);
        }
    }
    index
}
