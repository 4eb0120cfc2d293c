//! CUDA's driver loads this library through `CUDA_INJECTION64_PATH`, whichever runtime the program has.
//! CUPTI then gives the device's times, and calls back at each of the driver's functions.

mod activity;
mod callbacks;
mod graphs;
mod launches;
mod memory;
mod modules;
mod streams;

use std::ffi::CStr;
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;

use crate::settings::SETTINGS;
use crate::system::{Library, invoke};
use crate::{log, protocol};

static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| Library::open("libcuda.so.1"));
static CUPTI: LazyLock<Option<Library>> =
    LazyLock::new(|| Library::open(std::env::var_os(protocol::CUPTI)?.into_vec()));

unsafe fn call(library: Option<Library>, name: &CStr, args: &[usize]) -> Result<(), String> {
    let function = library.and_then(|it| it.function(name));
    let name = || name.to_string_lossy();
    match function.map(|function| invoke(function, args) as u32) {
        Some(0) => Ok(()),
        Some(status) => Err(format!("{} gave the error {status}", name())),
        None => Err(format!("{} is missing: it needs CUDA 12.4 or later", name())),
    }
}

unsafe fn driver(name: &CStr, args: &[usize]) -> Result<(), String> {
    call(*DRIVER, name, args)
}

unsafe fn cupti(name: &CStr, args: &[usize]) -> Result<(), String> {
    call(*CUPTI, name, args)
}

unsafe fn start() -> Result<(), String> {
    if (SETTINGS.times_device || SETTINGS.takes_snapshots) && CUPTI.is_none() {
        return Err("CUPTI is not installed: `kparity toolchain install` fetches it".into());
    }
    if SETTINGS.takes_snapshots {
        callbacks::subscribe()?;
    }
    if SETTINGS.times_device {
        activity::enable()?;
    }
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjection() -> i32 {
    log::own_work(|| {
        start().map_err(|why| log::problem(&format!("CUDA cannot be recorded: {why}"))).ok()
    });
    log::mark_exit();
    1
}
