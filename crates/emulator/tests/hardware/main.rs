//! The emulator against a GPU: see docs/emulator-accuracy.md.

mod compare;
#[cfg(feature = "gpu")]
mod gpu;
mod probes;
mod record;

use rayon::prelude::*;

#[test]
fn the_emulator_gives_the_recorded_answers() {
    let probes = probes::all();
    let columns: Vec<_> = probes.par_iter().flat_map(compare::emulate).collect();
    let faults = record::faults(include_str!("record.txt"), &columns);
    assert!(faults.is_empty(), "{}\ndocs/emulator-accuracy.md says what to do", faults.join("\n"));
}

#[cfg(feature = "gpu")]
#[test]
fn the_emulator_gives_the_answers_of_this_gpu() {
    let probes = probes::all();
    let answers: Vec<_> = probes.par_iter().flat_map(gpu::answers).collect();
    let columns: Vec<_> = probes.par_iter().flat_map(compare::emulate).collect();
    let both = || columns.iter().zip(answers.chunks(probes::THREADS));
    if std::env::var_os("KPARITY_UPDATE_RECORD").is_some() {
        let lines =
            record::lines(both()).into_iter().map(|(name, rest)| format!("{name} {rest}\n"));
        std::fs::write(
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hardware/record.txt"),
            String::from_iter(lines),
        )
        .unwrap();
    }
    let faults = both().filter_map(|(column, gpu)| column.fault(gpu.iter().copied().enumerate()));
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
