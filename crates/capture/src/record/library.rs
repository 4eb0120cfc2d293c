//! Putting the recording library between a program and its drivers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use tempfile::TempDir;

use super::protocol;
use kparity_core::error::{Error, Result};
use kparity_runtime::toolchain;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));
const FOR_CUDA: &str = "cuda.so";
const FOR_OPENCL: &str = "opencl.so";
/// With `LD_AUDIT`, glibc leaves too little static TLS for libraries such as jemalloc.
const ROOM_FOR_TLS: &str = "glibc.rtld.optional_static_tls=16384";
const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

pub(super) struct RecordingLibrary {
    folder: TempDir,
    cupti: Option<PathBuf>,
}

impl RecordingLibrary {
    pub fn unpack() -> Result<Self> {
        let write = || -> io::Result<TempDir> {
            let folder = tempfile::Builder::new().prefix("kparity-").tempdir()?;
            let path = |name| folder.path().join(name);
            // OpenCL has its own copy, which must know under which name the loader opened it.
            fs::write(path(FOR_CUDA), LIBRARY)?;
            fs::write(path(FOR_OPENCL), LIBRARY)?;
            std::os::unix::fs::symlink(FOR_OPENCL, path(protocol::NAMED_LIBRARY))?;
            let line = [path(FOR_OPENCL).as_os_str().as_encoded_bytes(), b"\n"].concat();
            fs::write(path("kparity.icd"), line).map(|()| folder)
        };
        let folder = write().map_err(|cause| Error::io("write to", &env::temp_dir(), cause))?;
        Ok(Self { folder, cupti: toolchain::cupti().ok() })
    }

    pub fn add_to(&self, command: &mut Command) {
        let path = |name| self.folder.path().join(name);
        let audit = env::var_os("LD_AUDIT").into_iter().chain([path(FOR_CUDA).into()]);
        command.env("LD_AUDIT", joined(audit)).env("CUDA_INJECTION64_PATH", path(FOR_CUDA));
        let tunables = env::var_os("GLIBC_TUNABLES").into_iter().chain([ROOM_FOR_TLS.into()]);
        command.env("GLIBC_TUNABLES", joined(tunables));
        command.envs(self.cupti.iter().map(|cupti| (protocol::CUPTI, cupti)));
        command.env(protocol::DRIVERS, joined(opencl_drivers()));
        command.env(protocol::NAMED_DRIVERS, env::var_os("OCL_ICD_FILENAMES").unwrap_or_default());
        // NVIDIA's loader needs the slash at the end.
        command.env("OCL_ICD_VENDORS", path(""));
        command.env("OCL_ICD_FILENAMES", path(protocol::NAMED_LIBRARY));
    }
}

fn joined(paths: impl IntoIterator<Item = OsString>) -> OsString {
    Vec::from_iter(paths).join(":".as_ref())
}

/// The drivers that OpenCL's loader would find in its folder.
fn opencl_drivers() -> Vec<OsString> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = variable("OPENCL_VENDOR_PATH").unwrap_or(SYSTEM_VENDORS.into());
    let of_conda = variable("CONDA_PREFIX").map(|prefix| prefix.join("etc/OpenCL/vendors"));
    let is_icd = |path: &PathBuf| path.extension().is_some_and(|end| end == "icd");
    let icds_in = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(entries.map(|entry| entry.path()).filter(is_icd));
        files.sort();
        files
    };
    let files = match variable("OCL_ICD_VENDORS") {
        Some(named) if named.is_dir() => icds_in(&named),
        Some(named) if is_icd(&named) => vec![folder.join(&named), named],
        Some(library) => return vec![library.into()],
        None => [Some(folder), of_conda].iter().flatten().flat_map(|it| icds_in(it)).collect(),
    };
    files.iter().flat_map(fs::read_to_string).map(|line| line.trim().into()).collect()
}
