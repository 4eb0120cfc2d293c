//! One side's source after preprocessing, with the `#if` branches that its compiler takes.

use super::request::Compilers;
use super::setup::{CompilerAnswer, SideSetup};
use kparity_core::error::Result;
use kparity_lang::source::preprocess::{BranchProbe, Preprocessed};
use kparity_model::compiled::ParameterKind;
use kparity_model::pair::{Api, Build, Program, Side};

const NAMES_SHOWN: usize = 8;

pub(super) struct SideReading {
    pub source: Preprocessed,
    /// What the user should know about it, for comments in the pair file.
    pub remarks: Vec<String>,
}

impl SideReading {
    pub fn of(setup: &mut SideSetup, entry: &str, compilers: &mut dyn Compilers) -> Result<Self> {
        let is_cuda = setup.api == Api::Cuda;
        let probe = |setup: &SideSetup| {
            let mut side = with_all_headers(setup, entry)?;
            let build = &mut side.builds[0];
            if let Program::Source(unit) = &mut build.program {
                let BranchProbe { source, entries } = BranchProbe::of(&unit.flatten(), is_cuda);
                (*unit, build.entries) = (unit.replaced_by(source), entries);
            }
            Ok(side)
        };
        let whole = |setup: &SideSetup| Ok(with_all_headers(setup, entry)?.builds.remove(0));
        let text = |build: Result<Build>| Ok(build?.whole_text().unwrap_or_default());
        let first: Result<String> = text(whole(setup));
        let answer = match BranchProbe::is_needed(&first?) {
            true => Some(setup.build(compilers, &probe, &|_| None)?),
            false => None,
        };
        let taken = match &answer {
            Some(CompilerAnswer::Built(code)) => {
                let parameters = code.kernels.iter().flat_map(|kernel| &kernel.parameters);
                let is_taken = |kind: &_| matches!(kind, ParameterKind::Value(of) if of.size == Some(BranchProbe::TAKEN_SIZE));
                parameters.map(|parameter| is_taken(&parameter.kind)).collect()
            }
            _ => Vec::new(),
        };
        let source = Preprocessed::with_branches(&text(whole(setup))?, is_cuda, &taken);
        let mut remarks = Vec::new();
        let is_compilers =
            |name: &&String| ["_", "cl_", "CL_"].iter().any(|start| name.starts_with(start));
        let (reserved, own): (Vec<_>, Vec<_>) = source.undefined.iter().partition(is_compilers);
        let assumed = Vec::from_iter(source.unread.iter().chain(reserved));
        if taken.is_empty() && !assumed.is_empty() {
            remarks.push(format!(
                "GUESS: no compiler could read the source, so these count as false: {}",
                some_of(&assumed)
            ));
        }
        if !own.is_empty() {
            remarks.push(format!(
                "If your build defines any of these, give `new` its -D: {}",
                some_of(&own)
            ));
        }
        Ok(Self { source, remarks })
    }
}

fn with_all_headers(setup: &SideSetup, entry: &str) -> Result<Side> {
    let mut side = setup.side(entry)?;
    side.builds[0] = side.builds[0].with_macro_includes()?;
    Ok(side)
}

pub(super) fn some_of(names: &[&String]) -> String {
    let shown =
        Vec::from_iter(names.iter().take(NAMES_SHOWN).map(|name| format!("`{name}`"))).join(", ");
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}
