//! The names and types of a kernel's parameters: from its source, its C++ symbol, or its compiler.

use std::collections::{HashMap, HashSet};

use crate::record::log::Snapshot;
use crate::twins::names::stem;
use kparity_core::data::Scalar;
use kparity_lang::binary::Cubin;
use kparity_lang::binary::names::{demangled, with_parameters};
use kparity_lang::source::data_type::DataType;
use kparity_lang::source::declarations::Declarations;
use kparity_lang::source::preprocess::Preprocessed;
use kparity_lang::source::structs::TemplateArguments;
use kparity_lang::source::tokens::{Tokens, split};
use kparity_model::compiled::{Code, NumberClass, ParameterKind, PointerSpace, ValueType};
use kparity_model::pair::Build;

#[derive(Debug, Clone, Default)]
pub struct Signature {
    /// With OpenCL's samplers.
    pub parameters: Vec<TypedParameter>,
    pub is_overloaded: bool,
    /// So it may write its values in any order.
    pub uses_result_of_atomic: bool,
    /// Every word in the kernel and in what it calls. `None` without a source.
    pub words: Option<HashSet<String>>,
    /// The type of each `__constant__` variable's elements, by its name without namespaces.
    pub constant_types: HashMap<String, DataType>,
    /// The first value of each `__constant__` variable, by its symbol.
    pub constants: HashMap<String, Vec<u8>>,
}

#[derive(Debug, Clone, Default)]
pub struct TypedParameter {
    pub name: Option<String>,
    pub of: DataType,
    pub space: Option<PointerSpace>,
}

impl Signature {
    /// `None` if the source has no such kernel.
    pub fn in_source(build: &Build, snapshot: &Snapshot) -> Option<Self> {
        let source = build.preprocess(&build.with_macro_includes().ok()?.whole_text()?);
        let mut all = Self::each_in(&source, &demangled(&snapshot.kernel));
        let is_overloaded = all.len() > 1;
        all.retain(|it| it.parameters.len() == snapshot.parameters.len());
        let mut chosen = all.pop()?;
        if !all.is_empty() {
            chosen.parameters = Self::in_symbol(snapshot).parameters;
        }
        Some(Self { is_overloaded, ..chosen })
    }

    /// A C++ symbol has the types, but not what is in a struct.
    pub fn in_symbol(snapshot: &Snapshot) -> Self {
        let (name, whole) = (demangled(&snapshot.kernel), with_parameters(&snapshot.kernel));
        let list = whole.strip_prefix(&name).unwrap_or_default();
        let source = Preprocessed::cuda(&format!("__global__ void k{list} {{}}"));
        let mut parameters = Self::each_in(&source, "k").pop().unwrap_or_default().parameters;
        for parameter in &mut parameters {
            parameter.name = None;
            // It may be a texture.
            if parameter.of == DataType::Number(Scalar::U64, 1) {
                parameter.of = DataType::Unknown;
            }
        }
        Self { parameters, ..Self::default() }
    }

    fn each_in(source: &Preprocessed, name: &str) -> Vec<Self> {
        let file = Declarations::of(source);
        let given = name.split_once('<').and_then(|(_, rest)| rest.trim_end().strip_suffix('>'));
        let given = Tokens::of(given.unwrap_or_default());
        let kernels = file.kernels.iter().filter(|kernel| kernel.own_name == stem(name));
        Vec::from_iter(kernels.map(|kernel| {
            let mut template = TemplateArguments::default();
            for (parameter, value) in kernel.template.iter().zip(split(&given.code, ",")) {
                file.types.bind(&mut template, parameter.name, value, &Default::default());
            }
            let parameters = kernel.parameters.iter().map(|variable| {
                let (variable, mut of) = file.types.resolve(variable, &template);
                if !variable.extents.is_empty() {
                    of = DataType::Pointer { to: Box::new(of), is_const: false };
                }
                let spaces = [("local", PointerSpace::Local), ("constant", PointerSpace::Constant)];
                let space = spaces.into_iter().find(|(word, _)| variable.qualifiers.contains(word));
                TypedParameter {
                    name: variable.name.map(String::from),
                    of,
                    space: space.map(|it| it.1),
                }
            });
            let constants = file.unfilled_constants.iter().filter_map(|(_, variable)| {
                Some((variable.name?.to_owned(), file.types.resolve(variable, &template).1))
            });
            let words = Vec::from_iter(file.bodies_used(kernel).iter().map(|it| it.text));
            let is_used = |two: &[&str]| {
                ["=", "[", "+", "return"].contains(&two[0]) && two[1].starts_with("atom")
            };
            Self {
                parameters: parameters.collect(),
                uses_result_of_atomic: words.windows(2).any(is_used),
                words: Some(words.into_iter().map(String::from).collect()),
                constant_types: constants.collect(),
                ..Self::default()
            }
        }))
    }

    /// Makes sure of one parameter for each of the launch's, and takes from the compiler what is missing.
    pub fn complete(&mut self, snapshot: &Snapshot, code: Option<Code>) {
        let count = snapshot.parameters.len();
        if self.parameters.len() != count {
            self.parameters = vec![TypedParameter::default(); count];
        }
        let compiled = code.map(|mut code| code.kernels.remove(0).parameters);
        for (own, compiled) in self
            .parameters
            .iter_mut()
            .zip(compiled.filter(|it| it.len() == count).unwrap_or_default())
        {
            own.name = own.name.take().or(compiled.name);
            match (compiled.kind, &own.of) {
                (ParameterKind::Value(value), DataType::Unknown) => own.of = number(value),
                (ParameterKind::Pointer { space, to, .. }, of) => {
                    own.space = space.or(own.space);
                    if !matches!(of, DataType::Pointer { to, .. } if **to != DataType::Unknown) {
                        own.of = DataType::Pointer { to: Box::new(number(to)), is_const: false };
                    }
                }
                _ => {}
            }
        }
    }

    pub fn add_constants(&mut self, cubin: &[u8]) {
        let all = Cubin::read(cubin).map(|cubin| cubin.constants()).unwrap_or_default();
        self.constants.extend(all.into_iter().map(|(symbol, value)| (symbol.into(), value.into())));
    }
}

/// A compiler does not say whether an integer has a sign.
fn number(of: ValueType) -> DataType {
    let is_float = of.class.map(|class| class == NumberClass::Float);
    let fits = |it: &&Scalar| Some(it.is_float()) == is_float && Some(it.size()) == of.lane_size;
    let scalar = Scalar::ALL.iter().find(fits).zip(of.size);
    scalar
        .map_or(DataType::Unknown, |(scalar, size)| DataType::Number(*scalar, size / scalar.size()))
}
