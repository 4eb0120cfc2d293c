//! The flags that name output files, and the one place that writes them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;

use super::overwrite::{self, Kind};
use kparity_capture::{PAGE, SUMMARY, TRACE};
use kparity_core::disk;
use kparity_core::error::{Error, ErrorKind, Result, tell};
use kparity_model::results::Run;
use kparity_report::report::{self, Document};

/// GitHub drops a step's whole summary if it is any longer.
const STEP_SUMMARY_LIMIT: u64 = 1024 * 1024;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Outputs (`-` is standard output)")]
pub(super) struct OutputFlags {
    /// Write the result as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a Markdown report
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

/// For a command whose result is not a [`Run`].
#[derive(clap::Args, Clone, Default)]
pub(super) struct JsonFlag {
    /// Write the result as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[arg(skip)]
    kind: Kind,
}

/// For a command whose result is a table, and not a [`Run`].
#[derive(clap::Args, Clone, Default)]
pub(super) struct TableFlags {
    #[command(flatten)]
    json: JsonFlag,
    /// Write the table as Markdown; `-` is standard output
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

/// For copies of the reports in a capture's folder.
#[derive(clap::Args)]
#[command(next_help_heading = "Copies of the folder's reports (`-` is standard output)")]
pub(super) struct CaptureFlags {
    /// The summary as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The trace for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

impl CaptureFlags {
    fn paths(&self) -> [&Option<PathBuf>; 3] {
        [&self.json, &self.html, &self.trace]
    }

    /// The capture's `folder` may not exist yet, so a file in it is checked when it is written.
    pub fn check(&self, folder: &Path) -> Result<()> {
        let is_inside =
            |path: &PathBuf| overwrite::resolve(path).starts_with(overwrite::resolve(folder));
        let outside = self.paths().into_iter().filter(|path| !path.as_ref().is_some_and(is_inside));
        check(&Vec::from_iter(outside.map(|path| (path, Kind::Report))))
    }

    pub fn takes_stdout(&self) -> bool {
        self.paths().into_iter().flatten().any(|path| Destination::of(path) == Destination::Stdout)
    }

    pub fn write(&self, folder: &Path, text: &str) -> Result<()> {
        let read = |(name, wanted): (&str, &Option<PathBuf>)| match wanted {
            Some(_) => fs::read_to_string(folder.join(name))
                .map_err(|why| Error::io("read", &folder.join(name), why)),
            None => Ok(String::new()),
        };
        let files = [SUMMARY, PAGE, TRACE]
            .into_iter()
            .zip(self.paths())
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        let contents = Vec::from_iter(files.iter().map(|file| || file.clone()));
        let outputs =
            self.paths().into_iter().zip(&contents).map(|(path, it)| (path, Kind::Report, it as _));
        write(text, &Vec::from_iter(outputs))
    }
}

impl TableFlags {
    pub fn check(&self) -> Result<()> {
        check(&[(&self.json.json, Kind::MathResult), (&self.markdown, Kind::Report)])
    }

    pub fn write(&self, value: &impl Serialize, text: &str, markdown: &str) -> Result<()> {
        write(
            text,
            &[
                (&self.json.json, Kind::MathResult, &|| json(value)),
                (&self.markdown, Kind::Report, &|| markdown.to_owned()),
            ],
        )
    }
}

impl OutputFlags {
    /// Refuses a path that could not be written or would lose something, and changes no file.
    /// Call it after the command has read its inputs.
    pub fn check(&self) -> Result<()> {
        let [junit, html, markdown] =
            [&self.junit, &self.html, &self.markdown].map(|path| (path, Kind::Report));
        check(&[(&self.json, Kind::Result), junit, html, markdown])
    }

    pub fn json(&self) -> Option<&Path> {
        self.json.as_deref()
    }

    /// Refuses a report that the history in `folder` would read as a damaged result.
    pub fn check_outside(&self, folder: &Path) -> Result<()> {
        [&self.junit, &self.html, &self.markdown]
            .into_iter()
            .try_for_each(|path| outside(path, folder))
    }

    /// Prints the table and writes each file.
    pub fn write(&self, run: &Run) -> Result<()> {
        self.write_document(&Document::of(run), run, &report::table(run))
    }

    pub fn write_document(
        &self,
        document: &Document,
        value: &impl Serialize,
        table: &str,
    ) -> Result<()> {
        let written = write(
            table,
            &[
                (&self.json, Kind::Result, &|| json(value)),
                (&self.junit, Kind::Report, &|| report::junit(document)),
                (&self.html, Kind::Report, &|| report::html(document)),
                (&self.markdown, Kind::Report, &|| report::markdown(document, usize::MAX)),
            ],
        );
        add_to_step_summary(document);
        written
    }
}

impl JsonFlag {
    pub fn check(&self) -> Result<()> {
        check(&[(&self.json, self.kind)])
    }

    /// For a command whose JSON is a measurement, and so must not be overwritten like a report.
    pub fn holding(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Refuses a file that the history in `folder` would read as a damaged result.
    pub fn check_outside(&self, folder: &Path) -> Result<()> {
        outside(&self.json, folder)
    }

    /// Prints `text`, and writes `value` if the flag was given.
    pub fn write(&self, value: &impl Serialize, text: &str) -> Result<()> {
        write(text, &[(&self.json, self.kind, &|| json(value))])
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("a result's keys are strings") + "\n"
}

#[derive(PartialEq)]
enum Destination {
    Stdout,
    /// A device, a FIFO or an open descriptor, which a rename would replace rather than write to.
    Stream,
    /// With links followed, so that they stay links.
    File(PathBuf),
}

impl Destination {
    fn of(path: &Path) -> Self {
        let special = |found: fs::Metadata| !found.is_file() && !found.is_dir();
        if ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name)) {
            Self::Stdout
        } else if ["/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|at| path.starts_with(at))
            || fs::metadata(path).is_ok_and(special)
        {
            Self::Stream
        } else {
            Self::File(overwrite::resolve(path))
        }
    }
}

fn check(outputs: &[(&Option<PathBuf>, Kind)]) -> Result<()> {
    let mut taken = Vec::new();
    let identity = |file: &Path| fs::metadata(file).ok().map(|found| disk::identity(&found));
    for (path, kind) in outputs {
        let Some(path) = path else { continue };
        let target = Destination::of(path);
        match &target {
            Destination::Stream => overwrite::check_stream(path)?,
            Destination::Stdout if taken.contains(&target) => {
                return Err(Error::usage("only one output can go to standard output (`-`)"));
            }
            Destination::File(file) => {
                let is_linked = |other: &Destination| matches!(other, Destination::File(other) if identity(other).is_some() && identity(other) == identity(file));
                if taken.contains(&target) || taken.iter().any(is_linked) {
                    return Err(Error::usage(format!("two outputs name {}", path.display())));
                }
                overwrite::check(path, *kind)?;
                replaceable(path, file).map_err(|why| Error::io("write", path, why))?;
            }
            Destination::Stdout => {}
        }
        taken.push(target);
    }
    Ok(())
}

fn outside(path: &Option<PathBuf>, history: &Path) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let file = overwrite::resolve(path);
    let is_json = file.extension().is_some_and(|end| end == "json");
    if is_json && file.parent() == Some(&overwrite::resolve(history)) {
        let (path, history) = (path.display(), history.display());
        return Err(Error::usage(format!("{path} would be part of the history {history}"))
            .hint("every .json file in a history is read as a result; write this one elsewhere"));
    }
    Ok(())
}

/// `file` is `path` with its links followed.
fn replaceable(path: &Path, file: &Path) -> io::Result<()> {
    let names_folder = file.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let Some(folder) = file.parent().filter(|_| !names_folder) else {
        return Err(io::Error::other("it is a folder"));
    };
    match fs::metadata(file) {
        Ok(found) if found.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
        _ if !folder.is_dir() => Err(io::Error::other("its folder does not exist")),
        _ => tempfile::tempfile_in(folder).map(drop),
    }
}

type OutputToWrite<'a> = (&'a Option<PathBuf>, Kind, &'a dyn Fn() -> String);

/// Tries every output, so that one which fails does not lose the others.
fn write(text: &str, outputs: &[OutputToWrite]) -> Result<()> {
    let mut results = Vec::new();
    let mut stdout_taken = false;
    for (path, kind, contents) in outputs {
        let Some(path) = path else { continue };
        results.push(match Destination::of(path) {
            Destination::Stdout => {
                stdout_taken = true;
                super::print(&contents())
            }
            Destination::Stream => append(path, &contents()),
            Destination::File(_) => overwrite::write_file(path, *kind, contents().as_bytes()),
        });
    }
    if stdout_taken {
        tell(text.trim_end_matches('\n'));
    } else {
        results.push(super::print(text));
    }
    let errors: Vec<Error> = results.into_iter().filter_map(Result::err).collect();
    let messages: Vec<&str> = errors.iter().map(Error::message).collect();
    if errors.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Io, messages.join("; "))) }
}

fn append(path: &Path, text: &str) -> Result<()> {
    disk::append(path, text.as_bytes()).map_err(|cause| Error::io("write", path, cause))
}

/// The user did not ask for the summary, so an error here does not change the exit status.
fn add_to_step_summary(document: &Document) {
    let named = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
    let Some(path) = named.map(PathBuf::from) else { return };
    let used = fs::metadata(&path).map_or(0, |found| found.len());
    let room = STEP_SUMMARY_LIMIT.saturating_sub(used + 1) as usize;
    let text = report::markdown(document, room);
    let gap = if used > 0 && !text.is_empty() { "\n" } else { "" };
    if let Err(error) = append(&path, &format!("{gap}{text}")) {
        tell(format!("warning: {}", error.message()));
    }
}
