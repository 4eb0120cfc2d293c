//! The binary, on a machine with NVRTC and PoCL and no GPU.

mod answers;
mod arguments;
mod binaries;
mod built_in;
mod capture;
mod capture_faults;
mod check;
mod compare;
mod completions;
mod drivers;
mod emulator;
mod explain;
mod findings;
mod fleet;
mod gate;
#[path = "../support/hide_gpu.rs"]
mod hide_gpu;
mod history;
mod install;
mod math;
mod new;
mod nothing_lost;
mod nvcc;
mod page;
mod pair_files;
mod projects;
mod ptx_reader;
mod ratios;
mod real_files;
mod report;
mod repro;
mod results;
mod run;
#[path = "../support/mod.rs"]
mod support;
mod toolchain;
