//! CUPTI's callbacks, for snapshots. A call's parameters are a C struct, in the function's own order.

use std::cell::Cell;

use super::launches::{self, Begun, Launch};
use super::{cupti, graphs, memory, modules, streams};
use crate::log;
use crate::system::{c_bytes, out, read};

const DRIVER_CALLS: u32 = 1;
const RESOURCES: u32 = 3;
const MODULE_LOADED: u32 = 6;
const PER_THREAD_STREAM: usize = 2;

#[repr(C)]
struct CallbackData {
    is_exit: u32,
    name: usize,
    parameters: usize,
    status: *const u32,
}

thread_local! {
    /// This library's own calls come back to it too.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static BEGUN: Cell<Option<Box<Begun>>> = const { Cell::new(None) };
}

pub unsafe fn subscribe() -> Result<(), String> {
    let mut subscriber = 0_usize;
    cupti(c"cuptiSubscribe", &[out(&mut subscriber), callback as *const () as usize, 0])?;
    cupti(c"cuptiEnableDomain", &[1, subscriber, DRIVER_CALLS as usize])?;
    cupti(c"cuptiEnableCallback", &[1, subscriber, RESOURCES as usize, MODULE_LOADED as usize])
}

unsafe extern "C" fn callback(_: usize, domain: u32, _: u32, data: usize) {
    let _ = std::panic::catch_unwind(|| match domain {
        // A module may be loaded lazily, inside one of this library's own calls.
        RESOURCES => drop(log::own_work(|| modules::loaded(read(read::<[usize; 3]>(data)[2])))),
        _ if IS_INSIDE.replace(true) => {}
        _ => {
            driver_call(&*(data as *const CallbackData));
            IS_INSIDE.set(false);
        }
    });
}

unsafe fn driver_call(data: &CallbackData) {
    let whole = str::from_utf8(c_bytes(data.name)).unwrap_or_default();
    let (name, parameters) = (whole.split('_').next().unwrap_or_default(), data.parameters);
    let stream =
        |own: usize| if own == 0 && whole.ends_with("_ptsz") { PER_THREAD_STREAM } else { own };
    if data.is_exit == 0 {
        streams::forget(name, parameters);
        if let Some(launch) = Launch::of_call(name, parameters) {
            let launch = Launch { stream: stream(launch.stream), ..launch };
            let begun = log::own_work(|| launches::before(&launch));
            let _ = BEGUN.try_with(|it| it.set(begun.map(Box::new)));
        } else if name == "cuGraphLaunch" {
            let [graph, own] = read(parameters);
            log::own_work(|| graphs::step_through(graph, stream(own)));
        } else if name.starts_with("cuModuleLoad") {
            modules::LAST_LOADED.set(None);
        }
        return;
    }
    let begun = BEGUN.try_with(Cell::take).ok().flatten();
    match name {
        _ if *data.status != 0 => {}
        _ if begun.is_some() => drop(log::own_work(|| begun?.finish())),
        _ if name.starts_with("cuModuleLoad") => modules::claim_last(read(read(parameters))),
        "cuStreamCreate" | "cuStreamCreateWithPriority" => streams::add(read(read(parameters))),
        "cuModuleUnload" => modules::forget(read(parameters)),
        _ if name.starts_with("cuGraph") => graphs::track(name, parameters),
        _ => memory::track(name, parameters),
    }
}
