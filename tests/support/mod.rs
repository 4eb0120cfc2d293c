//! Running the `kparity` binary from a test.

pub mod answers;
pub mod built_in;
pub mod capture;
pub mod hazards;
pub mod planted;
pub mod shipped;

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

/// The binary under test. `KPARITY_BIN` names it where the tests were built on another machine.
pub fn binary() -> PathBuf {
    let built = || env!("CARGO_BIN_EXE_kparity").into();
    std::env::var_os("KPARITY_BIN").map_or_else(built, PathBuf::from)
}

pub fn kparity() -> Command {
    let mut command = Command::new(binary());
    // In CI the tests' runs must not end up in the job's own summary.
    command.env_remove("GITHUB_STEP_SUMMARY");
    command
}

/// How a command ended, and what it printed.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("kparity starts");
        Self {
            status: output.status.code().expect("kparity ends by itself"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Standard output, for a command given `--json -`.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }
}

pub fn run(args: &[&str]) -> Ran {
    Ran::of(kparity().args(args))
}

/// A scratch folder whose path has a space and an accent in it, as users' paths do.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("kparity café ").tempdir().expect("a scratch folder"))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a folder");
        std::fs::write(path, contents).expect("a scratch file");
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap_or_else(|e| panic!("{name}: {e}"))
    }

    /// Runs kparity with this as its working folder.
    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(kparity().current_dir(self.path()).args(args))
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is missing from:\n{text}");
}
