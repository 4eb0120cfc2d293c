//! `kparity explain`.

use super::flags::{DeviceFlags, PairFlags};
use super::outputs::OutputFlags;
use super::progress;
use kparity_core::error::{Result, tell};
use kparity_engine::explain::{Explanation, explain};
use kparity_model::pair::{self, Overrides};
use kparity_model::results::{Selection, Status};
use kparity_report::report::{self, Document};

#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    /// A pair file or a built-in name
    #[arg(value_name = "PAIR")]
    name: String,
    /// Explain a ratio that is inside the band too
    #[arg(long)]
    any_ratio: bool,
    #[command(flatten)]
    outputs: OutputFlags,
    #[command(flatten)]
    pair: PairFlags,
    #[command(flatten)]
    device: DeviceFlags,
}

pub(super) fn run(args: ExplainArgs) -> Result<Status> {
    let (file, shipped) = args.pair.one_plan(&args.name)?;
    let overrides = Overrides { prefers_source: true, ..args.pair.overrides() };
    let plan = pair::plans(&[file], &overrides)?.remove(0);
    if plan.sides.iter().zip(&shipped.sides).any(|(own, other)| own.builds != other.builds) {
        tell(
            "note: a binary cannot be changed, so its `source` is built; the machine code may differ",
        );
    }
    args.outputs.check()?;
    let selection = Selection {
        requested: vec![args.name],
        options: args.pair.as_typed(),
        ..Selection::default()
    };
    let bar = progress::spinner("starting the drivers");
    let announce = |doing: &str| bar.set_message(doing.to_owned());
    let Explanation { run, trials } =
        explain(&plan, args.device.settings(), selection, args.any_ratio, &announce)?;
    drop(bar);
    let text = super::trials::trials(&run.pairs[0], &trials) + &report::table(&run);
    let written = args.outputs.write_document(&Document::of(&run), &run, &text);
    Ok(super::after_writing(run.status(), [written]))
}
