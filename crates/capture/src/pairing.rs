//! A pair for each kernel and its twin, and what the pairs show about the programs' data.

use crate::folder::file_name;
use crate::pair::{Attempt, PairMaker};
use crate::parting::{Parting, Suspect, Walk};
use crate::summary::{DataSummary, PairSummary};
use crate::twins::names::stem;
use crate::twins::{Twins, is_named};
use crate::{ChosenLaunch, Request};
use kparity_core::error::{Error, ErrorKind, Result};
use kparity_lang::binary::names::demangled;
use kparity_model::results::Verdict;
use kparity_report::report;

pub fn make_pairs(
    maker: &mut PairMaker,
    all: &[Twins],
    request: &Request,
    announce: &dyn Fn(&str),
) -> (Vec<PairSummary>, DataSummary) {
    announce("compiling the kernels");
    maker.compile_ahead(&Vec::from_iter(all.iter().filter_map(|it| it.best_launch)));
    announce("comparing the programs' data");
    let mut walk = Walk::of(maker, all);
    let (mut pairs, mut partings) = (Vec::new(), Vec::new());
    for (at, twins) in all.iter().enumerate() {
        let kernels = twins.symbols.each_ref().map(|symbol| demangled(symbol));
        announce(&format!("replaying {}", kernels[0]));
        let has_namesake =
            all.iter().filter(|it| stem(&demangled(&it.symbols[0])) == stem(&kernels[0])).count()
                > 1;
        let name = file_name(if has_namesake { &kernels[0] } else { stem(&kernels[0]) });
        let name = maker.store.free_name(&name, "toml");
        let suspect = walk.suspects.iter().find(|it| it.twins == at);
        let launch = choose_launch(maker, twins, &request.launches, suspect);
        let attempt = launch.clone().and_then(|launch| maker.attempt(launch, &name));
        let is_other_work = attempt.as_ref().is_err_and(|error| error.kind() == ErrorKind::Usage);
        let suspect = suspect.filter(|_| !is_other_work);
        walk.compared[at] *= usize::from(!is_other_work);
        let own_suspect = suspect.filter(|it| launch == Ok(it.launch));
        partings.extend(
            launch
                .ok()
                .and_then(|launch| Parting::at(maker, launch, attempt.as_ref().ok(), own_suspect)),
        );
        if let Some(suspect) = suspect.filter(|_| own_suspect.is_none()) {
            let attempt = maker.attempt(suspect.launch, &name);
            partings.extend(Parting::at(
                maker,
                suspect.launch,
                attempt.as_ref().ok(),
                Some(suspect),
            ));
        }
        let doubt = twins.is_in_doubt.then(|| {
            format!(
                "The match is in doubt: --match {}={} settles it, or names another twin",
                kernels[0], kernels[1]
            )
        });
        let unmade = PairSummary {
            kernels,
            file: None,
            launch: None,
            replays: None,
            agreement: Verdict::Skipped,
            details: String::new(),
            notes: Vec::from_iter(doubt),
        };
        pairs.push(summarise(maker, attempt, &name, unmade));
    }
    let parting = Parting::gravest(partings);
    (
        pairs,
        DataSummary {
            launches_compared: walk.compared.iter().sum(),
            largest_difference: walk.largest_error,
            parting,
        },
    )
}

/// The user's choice, or else the launch where the data first differ.
fn choose_launch(
    maker: &PairMaker,
    twins: &Twins,
    chosen: &[ChosenLaunch],
    suspect: Option<&Suspect>,
) -> Result<[usize; 2]> {
    let of_side = |side: usize| maker.recordings[side].kernel(&twins.symbols[side]);
    let missed = || {
        (0..2).find_map(|side| {
            Some(format!("in {}, {}", maker.names[side], of_side(side)?.missed.as_ref()?))
        })
    };
    let is_own = |it: &&ChosenLaunch| {
        it.kernel
            .as_ref()
            .is_some_and(|name| twins.symbols.iter().any(|symbol| is_named(name, symbol)))
    };
    let is_for_all = |it: &&ChosenLaunch| {
        it.kernel.is_none()
            && (0..2).all(|side| of_side(side).is_some_and(|own| own.launches >= it.number))
    };
    let Some(ChosenLaunch { number, .. }) =
        chosen.iter().rfind(is_own).or(chosen.iter().rfind(is_for_all))
    else {
        let launch = suspect.map(|it| it.launch).or(twins.best_launch);
        return launch.ok_or_else(|| {
            Error::input(missed().unwrap_or("one program has no snapshot of it".into()))
        });
    };
    let numbered = |side: usize| {
        of_side(side)?
            .snapshots
            .iter()
            .copied()
            .find(|at| maker.recordings[side].snapshots[*at].number == *number)
    };
    let aligned = twins.launches.iter().find(|it| Some(it[0]) == numbered(0)).copied();
    if twins.is_one_of_several {
        return aligned.or(twins.best_launch).ok_or_else(|| Error::input("it has no snapshot"));
    }
    let is_same_count = of_side(0).map(|it| it.launches) == of_side(1).map(|it| it.launches);
    let why = || missed().unwrap_or("a program launches it fewer times".into());
    aligned
        .filter(|_| !is_same_count)
        .or_else(|| Some([numbered(0)?, numbered(1)?]))
        .ok_or_else(|| Error::input(format!("launch {number} has no snapshot: {}", why())))
}

fn summarise(
    maker: &mut PairMaker,
    attempt: Result<Attempt>,
    name: &str,
    mut pair: PairSummary,
) -> PairSummary {
    let written = attempt.and_then(|attempt| {
        pair.notes.extend(attempt.notes(maker.names));
        let numbers = attempt.joint.launches.each_ref().map(|it| it.snapshot.number);
        let [a, b] = [0, 1].map(|side| {
            format!("launch {} of {} in {}", numbers[side], pair.kernels[side], maker.names[side])
        });
        pair.file =
            Some(maker.write(&attempt, name, &format!("Captured: {a}, and {b}"), &pair.notes)?);
        (pair.launch, pair.agreement) = (Some(numbers), attempt.agreement());
        pair.details = match &attempt.result {
            Ok(result) if pair.agreement != Verdict::Pass => report::answer_details(result),
            Ok(_) => String::new(),
            Err(error) => format!("It could not run: {}\n", error.message()),
        };
        pair.replays = Some(attempt.replays);
        Ok(())
    });
    pair.notes
        .extend(written.err().map(|error| format!("No pair was written: {}", error.message())));
    pair
}
