//! A pair file, checked and resolved into two sides.
//!
//! A file is parsed once into a tree of `node`s. `resolve` then reads that tree for each set of
//! params, through `args` (what the host holds), `views` (what each side sees), `pointers` (how
//! arguments refer to one another) and `steps` (what each side compiles and launches).

mod api;
mod args;
mod assertions;
mod binary;
mod build;
mod checks;
mod compile_commands;
mod contents;
mod cuda_compiler;
mod declared;
mod edit;
mod expression;
mod fields;
mod file;
mod fills;
mod launch;
pub mod limits;
mod math;
mod node;
mod overrides;
mod plan;
mod pointers;
mod repeats;
mod resolve;
mod scope;
mod select;
mod shapes;
mod side;
mod side_spec;
mod slots;
mod steps;
#[cfg(test)]
mod tests;
mod values;
mod views;

pub use api::Api;
pub use assertions::{Band, Known};
pub use build::{Build, Program};
pub use compile_commands::CompileCommand;
pub use cuda_compiler::CudaCompiler;
pub use file::{PairFile, References};
pub use math::Math;
pub use node::{Node, Value};
pub use overrides::*;
pub use plan::*;
pub use repeats::{Repeat, StepLaunch, unroll};
pub use resolve::plans;
pub use select::BuiltIns;
pub use side::*;
pub use side_spec::{LocalSize, SideSpec, Sides};
