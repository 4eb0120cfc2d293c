//! The dynamic loader tells an `LD_AUDIT` library of each symbol that it binds, for `dlsym` too. That
//! reaches the functions of CUDA's driver and of NVRTC. This copy of the library has its own variables.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::calls::{Call, Hook, wrap};
use crate::json::{self, object};
use crate::settings::SETTINGS;
use crate::system::{c_bytes, c_text, items, lock, read};
use crate::{log, quota};

const BIND_TO: u32 = 1;
const BIND_FROM: u32 = 2;
const NO_PLT_CALLS: u32 = 3;
const LIBRARIES: [&str; 2] = ["libcuda.so", "libnvrtc"];

/// Each NVRTC program's source, name and headers.
static PROGRAMS: Mutex<BTreeMap<usize, [String; 3]>> = Mutex::new(BTreeMap::new());

#[unsafe(no_mangle)]
extern "C" fn la_version(version: u32) -> u32 {
    version.min(2)
}

/// The second word of a `link_map` is its path. The cookie says whether it is one of `LIBRARIES`.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objopen(map: *const [usize; 2], _: isize, cookie: *mut usize) -> u32 {
    let path = c_text((*map)[1]);
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_recorded = LIBRARIES.iter().any(|start| name.starts_with(start));
    *cookie = is_recorded.into();
    if is_recorded { BIND_TO } else { BIND_FROM }
}

/// The second word of a symbol is its address.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_symbind64(
    symbol: *const [usize; 2],
    _: u32,
    user: *const usize,
    owner: *const usize,
    flags: *mut u32,
    name: usize,
) -> usize {
    *flags |= NO_PLT_CALLS;
    let real = (*symbol)[1];
    if *owner == 1 && *user != 1 { wrapped(&c_text(name), real) } else { real }
}

fn wrapped(name: &str, real: usize) -> usize {
    let hook: Option<Hook> = match name {
        "cuGetProcAddress" | "cuGetProcAddress_v2" if SETTINGS.times_calls => Some(find_function),
        "nvrtcCreateProgram" if SETTINGS.takes_snapshots => Some(create_program),
        "nvrtcCompileProgram" if SETTINGS.takes_snapshots => Some(compile_program),
        _ => None,
    };
    wrap(name, real, hook)
}

/// CUDA's runtime gets all its functions in this way.
unsafe fn find_function(call: &mut Call) {
    let [name, found, ..] = call.args;
    if call.succeeds() {
        *(found as *mut usize) = wrapped(&c_text(name), read(found));
    }
}

unsafe fn create_program(call: &mut Call) {
    let [program, source, name, count, headers, header_names, ..] = call.args;
    if !call.succeeds() {
        return;
    }
    let blob = |text: usize| json::or_null(quota::store_code(c_bytes(text)));
    let [headers, names] = [headers, header_names].map(|it| items(it, count as u32 as usize));
    let headers = names
        .iter()
        .zip(headers)
        .map(|(name, text)| json::list([json::text(&c_text(*name)), blob(*text)]));
    let parts = [blob(source), json::text(&c_text(name)), json::list(headers)];
    lock(&PROGRAMS).insert(read(program), parts);
}

unsafe fn compile_program(call: &mut Call) {
    let [program, count, options, ..] = call.args;
    let Some([source, name, headers]) = lock(&PROGRAMS).remove(&program) else { return };
    if call.succeeds() {
        let options =
            items(options, count as u32 as usize).iter().map(|it| json::text(&c_text(*it)));
        let body = object! {
            source: source, name: name, headers: headers, options: json::list(options),
            folder: crate::snapshot::path_text(std::env::current_dir()),
        };
        log::event("nvrtc", format_args!("{body}"));
    }
}
