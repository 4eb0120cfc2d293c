//! The binary, on an NVIDIA GPU.

mod answers;
mod arguments;
mod capture;
mod diff;
mod emulator;
mod explain;
mod faults;
mod history;
mod math;
mod ratios;
mod real_files;
mod repro;
mod shipped;
#[path = "../support/mod.rs"]
mod support;
