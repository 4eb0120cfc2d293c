//! The text of a pair file for two launches.

use std::cell::Cell;

use super::buffer::BufferWriter;
use super::fields::TypeWriter;
use super::toml_text::{Keys, list, section, text};
use crate::folder::{Store, file_name};
use crate::joint::Joint;
use crate::joint::common::Common;
use crate::launch::{Operand, OperandKind, Target};
use crate::record::log::Snapshot;
use kparity_core::data::Element;
use kparity_core::error::Result;
use kparity_model::pair::Api;

const NULL_NAME: &str = "null_pointer";

pub struct FileWriter<'a> {
    joint: &'a Joint<'a>,
    keys: [&'static str; 2],
    /// Each argument's name, and its operand on each side.
    arguments: Vec<(String, [Option<usize>; 2])>,
    needs_null: Cell<bool>,
}

/// The names of the two sides' tables.
pub fn side_keys(apis: [Api; 2]) -> [&'static str; 2] {
    if apis[0] == apis[1] { ["a", "b"] } else { apis.map(Api::key) }
}

/// A pair that is just enough to compile a CUDA side's `code`.
pub fn only_compiled(code: &Keys) -> String {
    let keys = [vec![("api", text(Api::Cuda.key()))], code.clone()].concat();
    let rest = "launch.global = 1\narg = [{ name = 'x', type = 'u8', len = 1, output = true }]\n";
    rest.to_owned() + &section("[a]", &keys) + &section("[b]", &keys)
}

impl<'a> FileWriter<'a> {
    pub fn new(joint: &'a Joint<'a>) -> Self {
        let keys = side_keys(joint.launches.each_ref().map(|it| it.snapshot.api));
        let mut this = Self { joint, keys, arguments: Vec::new(), needs_null: Cell::new(false) };
        for at in 0..joint.launches[0].operands.len() {
            this.add([Some(at), joint.shared_of(0, at).map(|it| it.operands[1])]);
        }
        joint.lone(1).for_each(|(at, _)| this.add([None, Some(at)]));
        this
    }

    fn add(&mut self, operands: [Option<usize>; 2]) {
        let takers = self.takers(operands);
        let (key, first) = takers[0];
        let own = file_name(
            &takers.iter().map(|it| it.1).find(|it| it.has_own_name()).unwrap_or(first).name,
        );
        let of_side = (takers.len() == 1).then(|| format!("{own}_{key}"));
        let mut names =
            [own.clone()].into_iter().chain(of_side).chain((2..).map(|it| format!("{own}_{it}")));
        let is_free =
            |name: &String| name != NULL_NAME && self.arguments.iter().all(|it| it.0 != *name);
        let name = names.find(is_free).expect("the names never end");
        self.arguments.push((name, operands));
    }

    fn takers(&self, operands: [Option<usize>; 2]) -> Vec<(&'static str, &'a Operand)> {
        let taker = |side: usize| {
            Some((self.keys[side], &self.joint.launches[side].operands[operands[side]?]))
        };
        (0..2).filter_map(taker).collect()
    }

    pub fn name(&self, side: usize, operand: usize) -> &str {
        let found = self.arguments.iter().find(|it| it.1[side] == Some(operand));
        &found.expect("each operand is an argument").0
    }

    /// `code` has each side's keys for its code. A data file is `stem`, a dot, and its argument's name.
    pub fn text(
        &self,
        code: [&Keys; 2],
        expects: bool,
        stem: &str,
        store: &mut Store,
    ) -> Result<String> {
        let shapes = self.joint.launches.each_ref().map(|it| shape_keys(it.snapshot));
        let mut file = String::new();
        for (side, launch) in self.joint.launches.iter().enumerate() {
            let (snapshot, names) =
                (launch.snapshot, launch.parameters.iter().map(|it| text(self.name(side, *it))));
            let mut keys =
                Keys::from_iter((self.keys[0] == "a").then(|| ("api", text(snapshot.api.key()))));
            keys.extend(code[side].iter().cloned().chain([("args", list(names))]));
            keys.extend(shapes[side].iter().filter(|_| shapes[0] != shapes[1]).cloned());
            let has_shared = snapshot.shared_bytes > 0 && !self.gives_locals_to(side);
            keys.extend(has_shared.then(|| ("shared_bytes", snapshot.shared_bytes.to_string())));
            keys.extend(snapshot.is_cooperative.then(|| ("cooperative", "true".into())));
            keys.extend(
                (!snapshot.cluster.is_empty()).then(|| ("cluster", list(&snapshot.cluster))),
            );
            file += &section(&format!("[{}]", self.keys[side]), &keys);
        }
        if shapes[0] == shapes[1] {
            file += &section("[launch]", &shapes[0]);
        }
        for (name, operands) in &self.arguments {
            let mut put = |bytes: &[u8]| store.put(&format!("{stem}.{name}"), "bin", bytes);
            let keys = self.argument_keys(*operands, expects, &mut put)?;
            file += &section("[[arg]]", &[vec![("name", text(name))], keys].concat());
        }
        if self.needs_null.get() {
            file += &section("[[arg]]", &vec![("name", text(NULL_NAME)), ("null", "true".into())]);
        }
        Ok(file)
    }

    /// Whether a CUDA side's dynamic shared memory is just what the other side takes as `local`.
    fn gives_locals_to(&self, side: usize) -> bool {
        let locals = self.joint.launches[1 - side]
            .operands
            .iter()
            .filter(|it| it.kind == OperandKind::Local);
        locals.map(|it| it.len * it.layout().stride).sum::<usize>()
            == self.joint.launches[side].snapshot.shared_bytes
    }

    fn argument_keys(
        &self,
        operands: [Option<usize>; 2],
        expects: bool,
        store: super::buffer::StoreData,
    ) -> Result<Keys> {
        let (takers, side) = (self.takers(operands), usize::from(operands[0].is_none()));
        let (first, all) = (takers[0].1, &self.joint.launches[side].operands);
        let name = |target: Option<Target>| match target {
            Some(to) => (
                self.name(side, to.operand).to_owned(),
                to.offset / all[to.operand].layout().stride,
            ),
            None => {
                self.needs_null.set(true);
                (NULL_NAME.to_owned(), 0)
            }
        };
        let own_type = ("type", text(&first.element.to_string()));
        let mut keys = match first.kind {
            OperandKind::Null => vec![("null", "true".into())],
            OperandKind::Value => TypeWriter::keys(first, &first.element, &name),
            OperandKind::Local => {
                let mut keys =
                    vec![own_type, ("len", first.len.to_string()), ("space", text("local"))];
                let is_kept_from_cuda =
                    self.keys.contains(&Api::Cuda.key()) && !self.gives_locals_to(1 - side);
                keys.extend(is_kept_from_cuda.then(|| (Api::Cuda.key(), "{ null = true }".into())));
                keys
            }
            OperandKind::View(target) => {
                let (base, offset) = name(Some(target));
                let has_type = first.element != all[target.operand].element
                    && matches!(first.element, Element::Vector { .. });
                [("view", text(&base)), ("offset", offset.to_string())]
                    .into_iter()
                    .chain(has_type.then_some(own_type))
                    .collect()
            }
            _ => {
                let (shared, alone) =
                    (operands[0].and_then(|at| self.joint.shared_of(0, at)), Common::alone(first));
                let writer = BufferWriter {
                    takers: &takers,
                    common: shared.map_or(&alone, |it| &it.common),
                    is_output: shared.is_some_and(|it| self.joint.is_output(it)),
                    is_sum: shared.is_some_and(|it| it.is_sum),
                };
                writer.keys(expects, &name, store)?
            }
        };
        keys.extend((takers.len() == 1).then(|| ("only", text(takers[0].0))));
        Ok(keys)
    }
}

fn shape_keys(snapshot: &Snapshot) -> Keys {
    let Snapshot { global, local, api, .. } = snapshot;
    // CUDA's launches always have three dimensions, but an OpenCL kernel can ask how many there are.
    let used = global.iter().rposition(|size| *size > 1).map_or(1, |last| last + 1);
    let count = if *api == Api::Cuda { used } else { global.len() };
    let local = if local.is_empty() { text("auto") } else { list(&local[..count]) };
    vec![("global", list(&global[..count])), ("local", local)]
}
