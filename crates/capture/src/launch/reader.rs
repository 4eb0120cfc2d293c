//! From a snapshot's parameters, along its pointers, to every operand that the kernel can reach.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::types::Typed;
use super::{Allocations, Bytes, Operand, OperandKind, Target, TypedLaunch};
use crate::code::KernelCode;
use crate::code::signature::TypedParameter;
use crate::record::log::{MemoryForm, RecordedParameter, RecordedPointer, Snapshot};
use crate::recording::Blobs;
use crate::twins::names::stem;
use kparity_core::data::layout::Packing;
use kparity_core::data::{Element, Scalar};
use kparity_core::error::{Error, Result};
use kparity_lang::binary::names::demangled;
use kparity_lang::source::data_type::DataType;
use kparity_model::compiled::PointerSpace;
use kparity_model::pair::Sampling;

pub(super) struct Reader<'a, 'b> {
    launch: TypedLaunch<'a>,
    allocations: Allocations,
    blobs: &'b Blobs,
    packing: Packing,
    /// Each memory's bytes, before and after.
    loaded: HashMap<usize, [Bytes; 2]>,
    /// By its memory, and the byte there at which it starts.
    regions: HashMap<(usize, usize), usize>,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub fn new(
        snapshot: &'a Snapshot,
        code: Rc<KernelCode>,
        allocations: Allocations,
        blobs: &'b Blobs,
    ) -> Self {
        let (operands, parameters, left_out, loaded, regions) = Default::default();
        let launch =
            TypedLaunch { snapshot, code, operands, parameters, left_out, has_mixed_buffer: false };
        Self { launch, allocations, blobs, packing: snapshot.api.packing(), loaded, regions }
    }

    /// `written` are the parameters that the kernel is known to write through.
    pub fn read(mut self, written: &BTreeSet<usize>) -> Result<TypedLaunch<'a>> {
        let (snapshot, code) = (self.launch.snapshot, self.launch.code.clone());
        let mut last_sampler = None;
        for (at, (given, typed)) in
            snapshot.parameters.iter().zip(&code.signature.parameters).enumerate()
        {
            let name = typed.name.clone().unwrap_or(format!("arg{}", at + 1));
            let operand = match given {
                RecordedParameter::Sampler(sampling) => {
                    if !self.give_images(*sampling)
                        && last_sampler.is_some_and(|it| it != *sampling)
                    {
                        self.launch.left_out.push(format!(
                            "`{name}` is a second sampler for one image, which a pair cannot give"
                        ));
                    }
                    last_sampler = Some(*sampling);
                    continue;
                }
                RecordedParameter::Size(size) => self.without_value(&name, *size, typed),
                RecordedParameter::Value { bytes, pointers } => {
                    self.parameter(&name, bytes, pointers, typed)?
                }
            };
            let own = &mut self.launch.operands[operand];
            own.is_written |= written.contains(&at) && own.kind == OperandKind::Global;
            self.launch.parameters.push(operand);
        }
        last_sampler.into_iter().for_each(|sampling| _ = self.give_images(sampling));
        (0..snapshot.memories.len()).try_for_each(|memory| self.variable(memory))?;
        if snapshot.has_offset() && code.source.is_none() {
            return Err(Error::input("it has a global offset, which a pair needs the source for"));
        }
        Ok(self.launch)
    }

    fn add(&mut self, operand: Operand) -> usize {
        self.launch.operands.push(operand);
        self.launch.operands.len() - 1
    }

    /// Whether there was an image that had no sampling yet.
    fn give_images(&mut self, given: Sampling) -> bool {
        let mut has_given = false;
        for operand in &mut self.launch.operands {
            if let OperandKind::Image { sampling: sampling @ None, .. } = &mut operand.kind {
                (*sampling, has_given) = (Some(given), true);
            }
        }
        has_given
    }

    fn without_value(&mut self, name: &str, size: usize, typed: &TypedParameter) -> usize {
        let is_local = typed.space.map_or(size != size_of::<u64>(), |it| it == PointerSpace::Local);
        if !is_local {
            return self.add(Operand::new(name, OperandKind::Null, self.packing));
        }
        let of = Typed::declared(pointee(&typed.of), self.packing);
        let of = of.filter(|it| {
            size.is_multiple_of(it.layout.stride) && it.layout.dense_scalar().is_some()
        });
        let of = of
            .filter(|it| matches!(it.element, Element::Vector { .. }))
            .unwrap_or_else(Typed::bytes);
        let local = Operand::new(name, OperandKind::Local, self.packing);
        self.add(Operand { len: size / of.layout.stride, element: of.element, ..local })
    }

    fn parameter(
        &mut self,
        name: &str,
        bytes: &[u8],
        pointers: &[RecordedPointer],
        typed: &TypedParameter,
    ) -> Result<usize> {
        let is_address =
            matches!(typed.of, DataType::Pointer { .. } | DataType::Image | DataType::Surface);
        match pointers {
            [only]
                if bytes.len() == size_of::<u64>()
                    && (is_address || typed.of == DataType::Unknown) =>
            {
                self.pointer_parameter(name, *only, typed)
            }
            _ if is_address => {
                if bytes.iter().any(|byte| *byte != 0) {
                    self.launch
                        .left_out
                        .push(format!("`{name}` points to no known memory, so it is null here"));
                }
                Ok(self.add(Operand::new(name, OperandKind::Null, self.packing)))
            }
            _ => {
                let of = Typed::declared(&typed.of, self.packing)
                    .filter(|it| it.layout.stride == bytes.len());
                let is_hidden = |it: &Typed| {
                    matches!(it.element, Element::Vector { .. })
                        && pointers
                            .iter()
                            .any(|own| it.pointer_lane(own.0, self.is_image(own.1)).is_some())
                };
                let of = of
                    .filter(|it| !is_hidden(it))
                    .unwrap_or_else(|| Typed::guess_value(bytes, pointers));
                let (bytes, value) = (
                    Bytes::from(bytes.to_vec()),
                    Operand::new(name, OperandKind::Value, self.packing),
                );
                let at = self.add(Operand { before: bytes.clone(), after: bytes, ..value });
                self.give_type(at, of, pointers).map(|()| at)
            }
        }
    }

    fn pointer_parameter(
        &mut self,
        name: &str,
        pointer: RecordedPointer,
        typed: &TypedParameter,
    ) -> Result<usize> {
        let target = self.target(pointer, name, &typed.of)?;
        let is_constant = typed.space == Some(PointerSpace::Constant);
        let base = &mut self.launch.operands[target.operand];
        let own = Typed::declared(pointee(&typed.of), self.packing).map(|it| it.element);
        let is_other_type = own.as_ref().is_some_and(|own| *own != base.element) && !base.is_guess;
        if target.offset == 0 && !is_other_type {
            if is_constant && base.kind == OperandKind::Global && !base.is_written {
                base.kind = OperandKind::Constant;
            }
            return Ok(target.operand);
        }
        self.launch.has_mixed_buffer |= is_other_type;
        let mut view = Operand::new(name, OperandKind::View(target), self.packing);
        match own {
            _ if !is_other_type => view.element = base.element.clone(),
            Some(vector @ Element::Vector { .. }) => view.element = vector,
            _ => {}
        }
        Ok(self.add(view))
    }

    fn is_image(&self, memory: usize) -> bool {
        matches!(
            self.launch.snapshot.memories[memory].form,
            MemoryForm::Image { .. } | MemoryForm::Unsupported(_)
        )
    }

    fn bytes(&mut self, memory: usize) -> Result<[Bytes; 2]> {
        if !self.loaded.contains_key(&memory) {
            let own = &self.launch.snapshot.memories[memory];
            let before = Bytes::from(self.blobs.read(&own.before)?);
            let after = if own.has_changed() {
                self.blobs.read(&own.after)?.into()
            } else {
                before.clone()
            };
            self.loaded.insert(memory, [before, after]);
        }
        Ok(self.loaded[&memory].clone())
    }

    /// The bytes at which a memory's operands start.
    fn cuts(&mut self, memory: usize) -> Result<BTreeSet<usize>> {
        let snapshot = self.launch.snapshot;
        let is_held =
            || snapshot.memories.iter().flat_map(|it| &it.pointers).any(|it| it.1 == memory);
        if self.allocations == Allocations::Whole || is_held() {
            return Ok([0].into());
        }
        let [before, after] = self.bytes(memory)?;
        let own =
            snapshot.pointers_in_parameters().filter(|it| it.1 == memory && it.2 < before.len());
        let cuts = BTreeSet::from_iter(own.map(|it| it.2));
        let loses_nothing = cuts.first().is_some_and(|first| before[..*first] == after[..*first]);
        Ok(if loses_nothing { cuts } else { [0].into() })
    }

    /// `of` is the pointer's own type.
    fn target(
        &mut self,
        RecordedPointer(_, memory, offset): RecordedPointer,
        name: &str,
        of: &DataType,
    ) -> Result<Target> {
        let (snapshot, cuts) = (self.launch.snapshot, self.cuts(memory)?);
        let (own, start) =
            (&snapshot.memories[memory], cuts.range(..=offset).next_back().copied().unwrap_or(0));
        let offset = offset - start;
        if let Some(&operand) = self.regions.get(&(memory, start)) {
            return Ok(Target { operand, offset });
        }
        let range = start..cuts.range(start + 1..).next().copied().unwrap_or(own.size);
        let [before, after] = self.bytes(memory)?.map(|bytes| bytes.part(range.clone()));
        let mut operand = Operand {
            before,
            after,
            home: Some((own.id, start)),
            ..Operand::new(name, OperandKind::Global, self.packing)
        };
        operand.is_written = operand.has_changed();
        let mut declared = Typed::declared(pointee(of), self.packing);
        match &own.form {
            MemoryForm::Unsupported(what) => {
                return Err(Error::input(format!("`{name}` is {what}")));
            }
            MemoryForm::Pitched(pitch) if range.len() == own.size => operand.pitch = Some(*pitch),
            MemoryForm::Image { scalar, lanes, extent, is_normalized, sampling } => {
                let scalar = Scalar::ALL
                    .iter()
                    .find(|it| it.name() == scalar)
                    .copied()
                    .unwrap_or(Scalar::U8);
                let (shape, is_surface) =
                    (extent.iter().rev().copied().collect(), *of == DataType::Surface);
                operand.kind = OperandKind::Image {
                    shape,
                    sampling: *sampling,
                    as_floats: *is_normalized,
                    is_surface,
                };
                declared = Typed::declared(&DataType::Number(scalar, *lanes), self.packing);
            }
            _ => {}
        }
        let inside = own
            .pointers
            .iter()
            .filter(|it| range.contains(&it.0) && it.0 + size_of::<u64>() <= range.end);
        let inside = Vec::from_iter(inside.map(|it| RecordedPointer(it.0 - start, it.1, it.2)));
        // A `char*` may hold anything.
        let declared = declared.filter(|it| it.layout.stride > 1 || inside.is_empty());
        let typed = declared.unwrap_or_else(|| Typed::guess_buffer(&operand.after, &inside));
        let all = snapshot
            .pointers_in_parameters()
            .chain(snapshot.memories.iter().flat_map(|it| &it.pointers));
        let mut offsets =
            all.filter(|it| it.1 == memory && range.contains(&it.2)).map(|it| it.2 - start);
        let fits = typed.layout.stride <= range.len()
            && offsets.all(|it| it.is_multiple_of(typed.layout.stride));
        let at = self.add(operand);
        self.regions.insert((memory, start), at);
        self.give_type(at, if fits { typed } else { Typed::bytes() }, &inside)?;
        Ok(Target { operand: at, offset })
    }

    /// Also follows the operand's pointers.
    fn give_type(&mut self, at: usize, typed: Typed, pointers: &[RecordedPointer]) -> Result<()> {
        let own = &mut self.launch.operands[at];
        (own.element, own.is_guess) = (typed.element.clone(), typed.is_guess);
        own.len = own.before.len() / typed.layout.stride;
        if own.is_written {
            // An address that the kernel stores is different in each run.
            own.pointer_lanes
                .extend((0..typed.lanes.len()).filter(|lane| typed.lanes[*lane].0.has_address()));
        }
        let (owner, end) = (own.name.clone(), own.len * typed.layout.stride);
        for pointer in pointers.iter().filter(|it| it.0 < end) {
            let Some(lane) = typed.pointer_lane(pointer.0, self.is_image(pointer.1)) else {
                continue;
            };
            let (of, member) = &typed.lanes[lane];
            let name = if member.is_empty() || typed.is_guess {
                format!("{owner}_target")
            } else {
                stem(member).to_owned()
            };
            let target = self.target(*pointer, &name, of)?;
            let own = &mut self.launch.operands[at];
            own.pointer_lanes.insert(lane);
            own.pointers.push((pointer.0, target));
        }
        Ok(())
    }

    /// The recording has all the module's variables, whichever the kernel uses.
    fn variable(&mut self, memory: usize) -> Result<()> {
        let (own, code) = (&self.launch.snapshot.memories[memory], self.launch.code.clone());
        let MemoryForm::Variable(symbol) = &own.form else { return Ok(()) };
        let name = demangled(symbol);
        let is_used = code.signature.words.as_ref().map(|words| words.contains(stem(&name)));
        if is_used == Some(false) || self.regions.contains_key(&(memory, 0)) {
            return Ok(());
        }
        let Some(first) = code.signature.constants.get(symbol) else {
            if own.has_changed() || !(name.starts_with('$') || name.starts_with("__")) {
                self.launch.left_out.push(format!(
                    "`{name}` is a __device__ variable, which a pair neither sets nor compares"
                ));
            }
            return Ok(());
        };
        let of = code.signature.constant_types.get(stem(&name));
        if of.is_some() || **first != *self.bytes(memory)?[0] {
            let to = Box::new(of.cloned().unwrap_or_default());
            let target = self.target(
                RecordedPointer(0, memory, 0),
                stem(&name),
                &DataType::Pointer { to, is_const: true },
            )?;
            self.launch.operands[target.operand].kind = OperandKind::Symbol(name);
        }
        Ok(())
    }
}

fn pointee(of: &DataType) -> &DataType {
    match of {
        DataType::Pointer { to, .. } => to,
        _ => &DataType::Unknown,
    }
}
