//! To OpenCL's loader, this library is the only driver. It loads the real ones, hands on their platforms,
//! and changes their dispatch tables. So it does not matter which loader a program has, or how it opens it.

mod commands;
mod launches;
mod memory;
mod sampling;
mod table;
mod timing;

use std::ffi::CStr;
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;

use self::table::{Function, info_text};
use crate::calls::{Hook, unrecorded, wrap};
use crate::settings::SETTINGS;
use crate::system::{self, Library, READ_AND_WRITE, address, invoke, now, out, read};
use crate::{log, protocol};

const PLATFORM_NOT_FOUND: i32 = -1001;
const PLATFORM_VERSION: usize = 0x0901;
const MOST_PLATFORMS: usize = 16;

struct Driver {
    find_extension: usize,
    platforms: Vec<usize>,
}

static DRIVERS: LazyLock<Vec<Driver>> = LazyLock::new(|| {
    let (start, mut libraries) = (now(), Vec::new());
    let named =
        system::own_path().ends_with(protocol::NAMED_LIBRARY).then_some(protocol::NAMED_DRIVERS);
    let lists =
        Vec::from_iter(named.into_iter().chain([protocol::DRIVERS]).filter_map(std::env::var_os));
    for path in lists.iter().filter(|it| !it.is_empty()).flat_map(std::env::split_paths) {
        let library = Library::open(path.into_os_string().into_vec());
        libraries.extend(library.filter(|it| !libraries.contains(it)));
    }
    let drivers = Vec::from_iter(libraries.into_iter().filter_map(|it| unsafe { Driver::of(it) }));
    log::span("start-up", start);
    log::mark_exit();
    drivers.iter().flat_map(|it| &it.platforms).for_each(|it| unsafe { intercept(*it) });
    drivers
});

impl Driver {
    unsafe fn of(library: Library) -> Option<Self> {
        let find_extension = library.function(c"clGetExtensionFunctionAddress")?;
        let list = invoke(find_extension, &[address(c"clIcdGetPlatformIDsKHR")]);
        let (mut platforms, mut count) = ([0_usize; MOST_PLATFORMS], 0_u32);
        let is_listed = list != 0
            && invoke(list, &[MOST_PLATFORMS, out(&mut platforms), out(&mut count)]) as u32 == 0;
        let platforms = platforms.into_iter().take(count as usize).collect();
        is_listed.then_some(Self { find_extension, platforms })
    }
}

fn hook(name: &str) -> Option<Hook> {
    let of_device = || timing::hook(name).filter(|_| SETTINGS.times_device);
    let of_snapshots = || launches::hook(name).filter(|_| SETTINGS.takes_snapshots);
    commands::hook(name).or_else(of_device).or_else(of_snapshots)
}

/// The first word of every OpenCL object points to its driver's table.
unsafe fn intercept(platform: usize) {
    let version = info_text(platform, Function::GetPlatformInfo, &[PLATFORM_VERSION]);
    let (table, page) = (read::<usize>(platform), system::getpagesize() as usize);
    for (index, name) in table::functions(&version) {
        let place = (table as *mut usize).add(index);
        let wrapped = wrap(name, *place, hook(name));
        let unlock = || system::mprotect(place as usize / page * page, page, READ_AND_WRITE) == 0;
        if wrapped != *place && unlock() {
            *place = wrapped;
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: u32,
    platforms: *mut usize,
    count: *mut u32,
) -> i32 {
    let all = Vec::from_iter(unrecorded(|| &*DRIVERS).iter().flat_map(|it| &it.platforms).copied());
    if !platforms.is_null() {
        platforms.copy_from(all.as_ptr(), all.len().min(room as usize));
    }
    if !count.is_null() {
        *count = all.len() as u32;
    }
    if all.is_empty() { PLATFORM_NOT_FOUND } else { 0 }
}

unsafe extern "C" fn platform_info(
    platform: usize,
    what: u32,
    room: usize,
    value: usize,
    size: usize,
) -> i32 {
    table::call(platform, Function::GetPlatformInfo, &[what as usize, room, value, size]) as i32
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const std::ffi::c_char) -> usize {
    match CStr::from_ptr(name).to_bytes() {
        b"clIcdGetPlatformIDsKHR" => clIcdGetPlatformIDsKHR as *const () as usize,
        b"clGetPlatformInfo" => platform_info as *const () as usize,
        _ => {
            let mut found = DRIVERS.iter().map(|it| invoke(it.find_extension, &[name as usize]));
            found.find(|function| *function != 0).unwrap_or(0)
        }
    }
}
