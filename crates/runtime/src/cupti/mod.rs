//! CUPTI, NVIDIA's library for the GPU's counters.
#![allow(unsafe_code)]

mod raw;
mod sampler;

use std::ffi::{CStr, c_char};
use std::ptr::null;

use libloading::Library;

use crate::toolchain;
use kparity_core::error::{Error, Result};
pub(crate) use sampler::PcSampler;

/// CUPTI opens it by its bare name.
const COMPANION: &str = "libnvperf_host.so";
const HOW_TO_PERMIT: &str = "this user may not read the GPU's counters: run as root (in a container, with \
    `--cap-add SYS_ADMIN`), or put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file in \
    /etc/modprobe.d and reboot";

/// It is never unloaded, because its threads go on.
#[derive(Clone, Copy)]
struct Cupti(&'static Library);

impl Cupti {
    fn load() -> Result<Self> {
        let path = toolchain::cupti()?;
        // SAFETY: the libraries' initialisers ask nothing of the caller.
        let open = |path| unsafe { Library::new(path) }.map(|it| &*Box::leak(Box::new(it)));
        let _ = open(path.with_file_name(COMPANION));
        let unusable = |why: String| Error::toolchain(format!("{}: {why}", path.display()));
        let cupti = Self(open(path.clone()).map_err(|cause| unusable(cause.to_string()))?);
        let mut version = 0_u32;
        // SAFETY: it writes one integer.
        unsafe { cupti.call("cuptiGetVersion", &mut version) }?;
        if version < raw::OLDEST_API_VERSION {
            return Err(unusable("it is older than CUPTI 12.6".into()));
        }
        Ok(cupti)
    }

    /// # Safety
    /// The function must take one pointer to a `T`, and the pointers in `argument` must be valid.
    unsafe fn call<T>(self, name: &str, argument: &mut T) -> Result<()> {
        // SAFETY: the caller guarantees the type.
        let function = unsafe { self.0.get::<unsafe extern "C" fn(*mut T) -> u32>(name) };
        let function = function.map_err(|_| Error::toolchain(format!("CUPTI has no {name}")))?;
        // SAFETY: the caller guarantees the argument.
        match unsafe { function(argument) } {
            0 => Ok(()),
            status if raw::INSUFFICIENT_PRIVILEGES.contains(&status) => {
                Err(Error::device(HOW_TO_PERMIT))
            }
            status => Err(Error::device(format!("{name} gave {}", self.status_name(status)))),
        }
    }

    fn status_name(self, status: u32) -> String {
        type Signature = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
        let mut name = null();
        // SAFETY: this is the function's type. If it succeeds, it has given a static C string.
        unsafe {
            match self.0.get::<Signature>("cuptiGetResultString").map(|get| get(status, &mut name))
            {
                Ok(0) => CStr::from_ptr(name).to_string_lossy().into_owned(),
                _ => format!("status {status}"),
            }
        }
    }
}
