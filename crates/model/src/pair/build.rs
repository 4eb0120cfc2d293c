//! One compilation: a program and its compiler options.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Api, CudaCompiler, Math};
use kparity_core::error::Result;
use kparity_lang::source::Unit;
use kparity_lang::source::preprocess::Preprocessed;

const CUDA_FAST: &str = "--use_fast_math";
const OPENCL_FAST: &str = "-cl-fast-relaxed-math";
const OPENCL_IEEE: &str = "-cl-fp32-correctly-rounded-divide-sqrt";

/// Everything that decides what a compiler produces, except the device.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Build {
    pub api: Api,
    pub program: Program,
    /// The kernels to take from it, as the pair file names them.
    pub entries: Vec<String>,
    pub defines: BTreeMap<String, String>,
    pub flags: Vec<String>,
    pub math: Math,
    /// It matters only for a CUDA source.
    pub compiler: CudaCompiler,
    /// For findings only: code built with it is never timed.
    pub line_info: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Program {
    Source(Unit),
    Ptx {
        name: String,
        text: String,
    },
    /// For CUDA one fatbin or CUBIN, and for OpenCL a program binary that is not PTX.
    Binary {
        name: String,
        bytes: Arc<serde_bytes::ByteBuf>,
    },
}

impl Build {
    /// The flags from which the math profile of a stored result can be read.
    pub const MATH_FLAGS: [&str; 3] = [CUDA_FAST, OPENCL_FAST, OPENCL_IEEE];

    /// Its compiler, if it is a CUDA source.
    pub fn cuda_compiler(&self) -> Option<&CudaCompiler> {
        (self.api == Api::Cuda && matches!(self.program, Program::Source(_)))
            .then_some(&self.compiler)
    }

    /// The flags that kparity adds and that affect the generated code.
    pub fn implied_flags(&self) -> impl Iterator<Item = String> {
        let is_source = matches!(self.program, Program::Source(_));
        let flags: &[&str] = match (self.api, self.math) {
            // NVRTC 11 defaults to C++03, while nvcc 11 defaults to C++17.
            (Api::Cuda, Math::Fast) => &["--std=c++17", CUDA_FAST],
            // NVRTC's defaults are the `ieee` profile already.
            (Api::Cuda, _) => &["--std=c++17"],
            (Api::OpenCl, Math::Fast) => &[OPENCL_FAST],
            (Api::OpenCl, Math::Ieee) => &[OPENCL_IEEE],
            (Api::OpenCl, Math::Vendor) => &[],
        };
        // NVRTC 11 refuses an option that is given twice.
        let name = |flag: &str| flag.trim_start_matches('-').split('=').next().map(String::from);
        let is_new = move |flag: &&&str| self.flags.iter().all(|own| name(own) != name(flag));
        flags.iter().filter(move |_| is_source).filter(is_new).map(|flag| flag.to_string())
    }

    /// Its defines, as lines to put before the source. As flags, compilers would split them at
    /// spaces, and one called `T` would break NVRTC's own header.
    pub fn define_lines(&self) -> String {
        self.effective_defines().map(|(name, value)| format!("#define {name} {value}\n")).collect()
    }

    /// The names in its `-U` flags.
    pub fn undefined_macros(&self) -> Vec<&str> {
        self.macro_flags(["-U"]).map(|(name, _)| name).collect()
    }

    /// The defines that no `-D` or `-U` flag overrides.
    pub fn effective_defines(&self) -> impl Iterator<Item = (&String, &String)> {
        let named = Vec::from_iter(self.macro_flags(["-D", "-U"]).map(|(name, _)| name));
        self.defines.iter().filter(move |(name, _)| !named.contains(&name.as_str()))
    }

    /// The name and value in each `-DNAME=VALUE` or `-D NAME`, or in those of other `kinds`.
    fn macro_flags<const N: usize>(&self, kinds: [&str; N]) -> impl Iterator<Item = (&str, &str)> {
        let mut words = self.flags.iter().flat_map(|flag| flag.split_whitespace());
        std::iter::from_fn(move || {
            let rest =
                words.find_map(|word| kinds.iter().find_map(|kind| word.strip_prefix(kind)))?;
            let define = if rest.is_empty() { words.next()? } else { rest };
            Some(define.split_once('=').unwrap_or((define, "1")))
        })
    }

    /// The defines that are meant for the compiler's own header, which it reads before the source.
    pub fn early_define_flags(&self) -> impl Iterator<Item = String> {
        let is_early =
            |name: &str| name == "NDEBUG" || name.starts_with("__") || name.starts_with("CUDA_");
        let early = self
            .effective_defines()
            .filter(move |(name, _)| self.api == Api::Cuda && is_early(name));
        early.map(|(name, value)| format!("-D{name}={value}"))
    }

    /// What a result shows: the defines, written as `-D` flags, and then `flags`.
    pub fn recorded_flags(&self, flags: Vec<String>) -> Vec<String> {
        self.effective_defines()
            .map(|(name, value)| format!("-D{name}={value}"))
            .chain(flags)
            .collect()
    }

    /// Its source with every header and define in place, those of `-D` flags too.
    pub fn whole_text(&self) -> Option<String> {
        let Program::Source(unit) = &self.program else { return None };
        let by_flag =
            self.macro_flags(["-D"]).map(|(name, value)| format!("#define {name} {value}\n"));
        Some(self.define_lines() + &String::from_iter(by_flag) + &unit.flatten())
    }

    /// With the headers that are included through macros too. That is for reading: a compiler must
    /// make its own choice.
    pub fn with_macro_includes(&self) -> Result<Self> {
        let Program::Source(unit) = &self.program else { return Ok(self.clone()) };
        let with = |unit: Unit| Self { program: Program::Source(unit), ..self.clone() };
        let preprocess =
            |unit: &Unit| self.preprocess(&with(unit.clone()).whole_text().unwrap_or_default());
        unit.clone().with_macro_includes(preprocess).map(with)
    }

    pub fn preprocess(&self, whole_text: &str) -> Preprocessed {
        match self.api {
            Api::Cuda => Preprocessed::cuda(whole_text),
            Api::OpenCl => Preprocessed::opencl(whole_text),
        }
    }
}
