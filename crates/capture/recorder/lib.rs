//! The recording library, which `kparity capture` puts into the user's program. It only records.
//!
//! It has three ways in: the dynamic loader's audit interface (`audit`), CUDA's injection (`cuda`), and
//! OpenCL's list of drivers (`opencl`). `build.rs` compiles it with `rustc` alone, so it uses no crate.
#![allow(unsafe_code)]
// Every function here calls a driver with what the program gave it, and relies on that being valid.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

mod audit;
mod calls;
mod cuda;
mod json;
mod log;
mod opencl;
mod protocol;
mod quota;
mod settings;
mod snapshot;
mod system;
