//! Finding and installing NVRTC, nvcc, their headers and nvdisasm.

mod disassemble;
mod find;
mod install;
mod install_nvcc;
mod machine;
mod nvcc;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use disassemble::disassemble;
pub use install::install;
pub use install_nvcc::install_nvcc;
use machine::Machine;
pub use nvcc::{InstalledNvcc, installed_nvccs, nvcc};

use kparity_core::error::{Error, Result};
use kparity_model::pair::CudaCompiler;

const NVRTC_VARIABLE: &str = "KPARITY_NVRTC";
const OLD_GPU_HINT: &str = "for a GPU older than sm_75, put the nvdisasm of CUDA 12 on PATH: a \
                            toolkit has it, and so has conda-forge's `cuda-nvdisasm=12.9`";

/// One copy of NVRTC.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Installed {
    /// "13.0".
    pub version: String,
    pub library: PathBuf,
    /// `libnvrtc-builtins`, which the library opens by its bare name.
    pub builtins: PathBuf,
    /// What installed it: "kparity", "CUDA toolkit", "conda" or "pip".
    pub origin: String,
}

impl Installed {
    pub fn numbers(&self) -> Vec<u32> {
        numbers(&self.version).unwrap_or_default()
    }

    /// Checks that the driver can load this copy's code. `arch` is used only for the hint.
    pub fn check_driver(&self, arch: Option<&str>) -> Result<()> {
        let machine = Machine::with(arch);
        let Some(major) = machine.driver_major.filter(|_| !machine.driver_loads(&self.numbers()))
        else {
            return Ok(());
        };
        let message =
            format!("NVRTC {} is newer than the driver, which runs CUDA {major}", self.version);
        let fitting = machine.preferred();
        Err(Error::toolchain(message)
            .hint(format!("run `kparity toolchain install {fitting}`, or update the driver")))
    }

    /// The folders with this copy's device headers, such as `cuda_fp16.h`.
    pub(crate) fn include_dirs(&self) -> Vec<PathBuf> {
        find::include_dirs(&self.library)
    }
}

/// Every copy found, newest first. Copies of one version are in the order of the search.
pub fn installed() -> Vec<Installed> {
    static FOUND: LazyLock<Vec<Installed>> = LazyLock::new(find::everywhere);
    FOUND.clone()
}

/// The NVRTC of this version (`12` or `12.9`) or at this path, or the default one for `arch`.
pub fn nvrtc(version: Option<&str>, arch: Option<&str>) -> Result<Installed> {
    let chosen = std::env::var(NVRTC_VARIABLE).ok().filter(|chosen| !chosen.is_empty());
    match version.or(chosen.as_deref()) {
        Some(path) if path.contains('/') => find::at(Path::new(path)).ok_or_else(|| {
            Error::toolchain(format!("there is no NVRTC at {path}")).hint(
                "name libnvrtc.so or its folder; libnvrtc-builtins must be in the same folder",
            )
        }),
        version => choose(&installed(), version, Machine::with(arch)),
    }
}

/// The version that `compiler` stands for on this machine, such as "13.0".
pub fn version_of(compiler: &CudaCompiler, arch: Option<&str>) -> Result<String> {
    match compiler {
        CudaCompiler::Nvrtc(version) => Ok(nvrtc(version.as_deref(), arch)?.version),
        CudaCompiler::Nvcc(version) => Ok(nvcc(version.as_deref(), arch)?.version),
    }
}

/// The version to install for this driver and `arch`. If it is installed it is also the default, so
/// that installing another version for comparison does not change other runs.
pub fn preferred(arch: Option<&str>) -> String {
    Machine::with(arch).preferred()
}

fn choose(all: &[Installed], version: Option<&str>, machine: Machine) -> Result<Installed> {
    let wanted = version.map_or_else(|| machine.preferred(), String::from);
    let prefix = parse_version(&wanted)?;
    let matching = all.iter().find(|copy| copy.numbers().starts_with(&prefix));
    let newest = all.iter().find(|copy| machine.can_use(&copy.numbers())).or(all.first());
    matching.or(newest.filter(|_| version.is_none())).cloned().ok_or_else(|| {
        let mut versions: Vec<&str> = all.iter().map(|copy| &*copy.version).collect();
        versions.dedup();
        let message = match (version, versions.join(", ")) {
            (None, _) => "NVRTC, the CUDA compiler, is not installed".to_owned(),
            (_, none) if none.is_empty() => format!("NVRTC {wanted} is not installed"),
            (_, others) => format!("NVRTC {wanted} is not installed; found {others}"),
        };
        Error::toolchain(message).hint(format!("run `kparity toolchain install {wanted}`"))
    })
}

/// The disassemblers that came with an NVRTC, newest first, and then those on `PATH` or beside an nvcc.
pub fn disassemblers() -> Result<Vec<PathBuf>> {
    let beside = installed().into_iter().flat_map(|copy| find::siblings(&copy.library, "bin"));
    let with_nvcc = installed_nvccs().iter().filter_map(|copy| Some(copy.program.parent()?.into()));
    let programs =
        beside.chain(find::paths_in("PATH")).chain(with_nvcc).map(|folder| folder.join("nvdisasm"));
    let found: Vec<PathBuf> = programs.filter(|path| path.is_file()).collect();
    if found.is_empty() {
        return Err(Error::toolchain("nvdisasm is not installed")
            .hint(format!("`kparity toolchain install 13.0` fetches it; {OLD_GPU_HINT}")));
    }
    Ok(found)
}

/// The CUPTI for this machine's driver, from beside any NVRTC.
pub fn cupti() -> Result<PathBuf> {
    let major = crate::cuda_driver::version().map_or(0, |[major, _]| major);
    let folders = |copy: Installed| {
        ["lib", "lib64", "extras/CUPTI/lib64"].map(|name| find::siblings(&copy.library, name))
    };
    let folders = Vec::from_iter(installed().into_iter().flat_map(folders).flatten());
    let of_major = |major| {
        folders
            .iter()
            .map(|folder| folder.join(format!("libcupti.so.{major}")))
            .find(|path| path.is_file())
    };
    (12..=major).rev().find_map(of_major).ok_or_else(|| {
        Error::toolchain("CUPTI is not installed: `kparity toolchain install` fetches it")
    })
}

/// The folder with a subfolder for each version that kparity has installed.
fn cache() -> Option<PathBuf> {
    Some(cache_root()?.join("nvrtc"))
}

pub(crate) fn cache_root() -> Option<PathBuf> {
    let moved = std::env::var_os("KPARITY_CACHE_DIR").filter(|path| !path.is_empty());
    let root = moved.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("kparity")))?;
    std::path::absolute(root).ok()
}

pub fn numbers(version: &str) -> Option<Vec<u32>> {
    version.split('.').map(|number| number.parse().ok()).collect()
}

fn parse_version(version: &str) -> Result<Vec<u32>> {
    numbers(version).filter(|numbers| numbers.len() <= 2).ok_or_else(|| {
        Error::usage(format!("`{version}` is not a version of CUDA"))
            .hint("give one or two numbers, such as 12 or 13.0")
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(&["13.5", "13.0", "12.9"], None, None, "13.0", true)]
    #[case(&["13.5", "12.9"], Some(13), Some(90), "13.5", true)]
    #[case(&["13.0", "12.9", "12.4"], Some(12), Some(90), "12.9", true)]
    #[case(&["13.0", "12.4", "11.8"], Some(12), None, "12.4", true)]
    #[case(&["13.0"], Some(12), None, "13.0", false)]
    #[case::pascal(&["13.0", "12.9", "11.8"], Some(13), Some(61), "12.9", true)]
    #[case::volta(&["13.0", "11.8"], Some(13), Some(70), "11.8", true)]
    #[case::turing(&["13.0", "12.9"], Some(13), Some(75), "13.0", true)]
    #[case::kepler(&["13.0", "12.9", "11.8"], None, Some(37), "11.8", true)]
    #[case::blackwell(&["12.4", "11.8"], Some(12), Some(120), "12.4", false)]
    #[case::newer_than_the_default(&["13.5", "13.0"], Some(13), Some(107), "13.5", true)]
    fn the_default_is_one_that_the_driver_and_the_gpu_can_use(
        #[case] versions: &[&str],
        #[case] driver_major: Option<u32>,
        #[case] capability: Option<u32>,
        #[case] chosen: &str,
        #[case] runs: bool,
    ) {
        let copy = |version: &&str| Installed {
            version: version.to_string(),
            library: PathBuf::new(),
            builtins: PathBuf::new(),
            origin: String::new(),
        };
        let machine = Machine { driver_major, capability };
        let found = choose(&Vec::from_iter(versions.iter().map(copy)), None, machine).unwrap();
        assert_eq!((&*found.version, machine.can_use(&found.numbers())), (chosen, runs));
    }
}
