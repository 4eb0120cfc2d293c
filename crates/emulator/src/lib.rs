//! Running PTX on the CPU.
//!
//! A part of `kparity`, with no stable API of its own.
#![forbid(unsafe_code)]

mod arithmetic;
mod checks;
mod decode;
mod execute;
mod grid;
mod image;
mod inspect;
mod kernel;
mod lanes;
mod launch;
mod memory;
mod module;
mod observer;
mod outcome;
mod printf;
mod program;
mod runner;

pub use arithmetic::{
    Accuracy, InstructionForm, NamedType, ValueType, atomic_forms, instruction_forms,
};
pub use image::{AddressMode, ChannelType, ImageFormat, Sampler};
pub use inspect::{GoesOn, InspectedKernel};
pub use kernel::Kernel;
pub use launch::{Checks, Launch, LaunchArgument, LaunchProgress, Variation, Watcher};
pub use memory::{Allocation, DeviceMemory};
pub use module::PtxModule;
pub use outcome::{
    CodePlace, Hazard, HazardKind, LaunchOutcome, LaunchStop, ThreadAt, Unsupported,
};
