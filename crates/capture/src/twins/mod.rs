//! Which kernel of one program is the twin of which in the other, and which launches belong together.

pub mod names;
mod sample;
#[cfg(test)]
mod tests;

use self::sample::LaunchSample;
use crate::record::log::Snapshot;
use crate::recording::{Blobs, RecordedKernel, Recording};
use kparity_lang::binary::names::{demangled, means};

/// Kernels are compared by this many of their first snapshots.
const COMPARED: usize = 2;
/// A launch's twin is looked for among this many.
const WINDOW: usize = 8;
/// The likeness at which two launches have the same inputs, and by which a launch must beat the usual one.
const SAME_INPUTS: f64 = 0.7;
const MARGIN: f64 = 0.05;
/// One kernel gets a pair for up to this many of its builds.
const MOST_BUILDS: usize = 16;
/// The least score of twins that have neither a name nor their outputs in common.
const WEAK_SCORE: f64 = 3.75;
/// A choice is in doubt if another scores within this.
const DOUBT: f64 = 0.5;

#[derive(Debug, Default)]
pub struct Twins {
    pub symbols: [String; 2],
    /// Indices of snapshots, in the first program's order.
    pub launches: Vec<[usize; 2]>,
    /// The first of `launches` that shows the most.
    pub best_launch: Option<[usize; 2]>,
    pub is_in_doubt: bool,
    /// The same two kernels were built in other ways too.
    pub is_one_of_several: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    kernels: [usize; 2],
    score: f64,
    has_same_name: bool,
    is_strong: bool,
}

struct Matcher<'a> {
    recordings: &'a [Recording; 2],
    /// One for each snapshot.
    samples: [Vec<LaunchSample>; 2],
}

/// `asked` are the names from `--match`. With the twins come the notes about those that do not fit.
pub fn find(
    recordings: &[Recording; 2],
    asked: &[[String; 2]],
    blobs: &Blobs,
) -> (Vec<Twins>, Vec<String>) {
    let samples =
        |it: &Recording| it.snapshots.iter().map(|it| LaunchSample::of(it, blobs)).collect();
    let matcher = Matcher { recordings, samples: recordings.each_ref().map(samples) };
    let (mut chosen, mut notes) = (Vec::new(), Vec::new());
    for names in asked {
        let named = |side: usize, name: &str| {
            let all = &recordings[side].kernels;
            Vec::from_iter((0..all.len()).filter(|at| is_named(name, &all[*at].symbol)))
        };
        let orders = [[0, 1], [1, 0]].map(|[a, b]| [named(0, &names[a]), named(1, &names[b])]);
        match orders.iter().find(|[a, b]| a.len().min(b.len()) == 1) {
            Some([a, b]) => chosen.extend(a.iter().flat_map(|a| b.iter().map(|b| ([*a, *b], false)))),
            None => notes.push(format!(
                "--match {}={} is not used: each name must be a kernel of one program, as in the table",
                names[0], names[1]
            )),
        }
    }
    matcher.choose(&mut chosen);
    chosen.sort();
    chosen.dedup();
    (chosen.into_iter().flat_map(|(kernels, doubt)| matcher.twins(kernels, doubt)).collect(), notes)
}

/// Whether a name on the command line means this kernel.
pub fn is_named(name: &str, symbol: &str) -> bool {
    means(name, symbol) || name == names::stem(&demangled(symbol))
}

impl Matcher<'_> {
    fn kernels(&self, at: [usize; 2]) -> [&RecordedKernel; 2] {
        [0, 1].map(|side| &self.recordings[side].kernels[at[side]])
    }

    fn differ_in_count(&self, candidate: &Candidate) -> bool {
        let [a, b] = self.kernels(candidate.kernels);
        a.launches != b.launches
    }

    fn data_likeness(&self, [a, b]: [usize; 2]) -> [f64; 2] {
        self.samples[0][a].likeness(&self.samples[1][b])
    }

    fn candidate(&self, at: [usize; 2]) -> Candidate {
        let [a, b] = self.kernels(at);
        let [own, theirs] = [a, b].map(|kernel| demangled(&kernel.symbol));
        let name = names::likeness(&own, &theirs);
        let (mut inputs, mut outputs, mut shape) = (0.0_f64, 0.0_f64, 0.0_f64);
        for first in a.snapshots.iter().take(COMPARED) {
            for second in b.snapshots.iter().take(COMPARED) {
                let data = self.data_likeness([*first, *second]);
                (inputs, outputs) = (inputs.max(data[0]), outputs.max(data[1]));
                let [x, y] = self.recordings.each_ref().map(|it| &it.snapshots);
                shape = shape.max(shape_likeness(&x[*first], &y[*second]));
            }
        }
        let counts = self.recordings.each_ref().map(|recording| recording.kernels.len() as f64);
        let place = |side: usize| (at[side] as f64 + 0.5) / counts[side];
        let order = 1.0 - (place(0) - place(1)).abs();
        let of_name = if name == 1.0 { 4.0 } else { (6.0 * name - 3.0).max(0.0) };
        let equalities = f64::from(u8::from(own == theirs) + u8::from(a.launches == b.launches));
        let (has_same_name, has_same_outputs) = (name == 1.0, outputs > 0.7);
        Candidate {
            kernels: at,
            score: of_name + 4.0 * outputs + 1.5 * inputs + shape + order + equalities,
            has_same_name,
            is_strong: has_same_name || has_same_outputs,
        }
    }

    /// Adds to `chosen`, with whether each is in doubt.
    fn choose(&self, chosen: &mut Vec<([usize; 2], bool)>) {
        let [a, b] = self.recordings.each_ref().map(|recording| recording.kernels.len());
        let mut all = Vec::from_iter((0..a * b).map(|at| self.candidate([at / b, at % b])));
        all.retain(|it| it.is_strong || it.score >= WEAK_SCORE);
        all.sort_by(|a, b| b.is_strong.cmp(&a.is_strong).then(b.score.total_cmp(&a.score)));
        let taken = |chosen: &[([usize; 2], bool)], it: &Candidate| {
            (0..2)
                .filter(|side| chosen.iter().any(|(own, _)| own[*side] == it.kernels[*side]))
                .count()
        };
        for it in &all {
            let [a, b] = it.kernels;
            let crosses = chosen.iter().any(|([x, y], _)| (*x < a) != (*y < b));
            if taken(chosen, it) == 0 && (it.is_strong || !crosses) {
                let is_rival = |other: &Candidate| {
                    (other.kernels[0] == a) != (other.kernels[1] == b)
                        && taken(chosen, other) == 0
                        && other.score > it.score - DOUBT
                        && !(other.has_same_name && it.has_same_name && self.differ_in_count(it))
                };
                chosen.push((it.kernels, !it.is_strong || all.iter().any(is_rival)));
            }
        }
        // One side may have a template's instances where the other has one kernel.
        for it in all.iter().filter(|it| it.has_same_name) {
            let is_namesake = |own: &Candidate| {
                own.has_same_name
                    && (0..2).any(|side| own.kernels[side] == it.kernels[side])
                    && chosen.iter().any(|(kernels, _)| *kernels == own.kernels)
                    && self.differ_in_count(own)
            };
            if taken(chosen, it) == 1 && all.iter().any(is_namesake) {
                chosen.push((it.kernels, false));
            }
        }
    }

    /// Launches of one number belong together, unless their inputs speak for others. Outputs have no say,
    /// since they may be wrong.
    fn align(&self, [a, b]: [&RecordedKernel; 2]) -> Vec<[usize; 2]> {
        let number = |side: usize, at: usize| self.recordings[side].snapshots[at].number;
        let likeness = |own: usize, theirs: &usize| {
            self.samples[0][own].likeness_of_inputs(&self.samples[1][*theirs])
        };
        let (mut open, mut free, mut launches) =
            (a.snapshots.clone(), b.snapshots.clone(), Vec::new());
        let usual = |own: usize, free: &[usize]| {
            free.iter().position(|it| number(1, *it) == number(0, own))
        };
        let nearest = |own: usize, free: &[usize]| {
            let first = free
                .iter()
                .position(|it| number(1, *it) + WINDOW as u64 / 2 >= number(0, own))
                .unwrap_or(0);
            let near =
                (0..free.len()).filter(|at| *at < WINDOW || (first..first + WINDOW).contains(at));
            let best = near
                .rev()
                .max_by(|x, y| likeness(own, &free[*x]).total_cmp(&likeness(own, &free[*y])))?;
            let is_better =
                |usual: &usize| likeness(own, &free[best]) > likeness(own, &free[*usual]) + MARGIN;
            Some(usual(own, free).filter(|it| !is_better(it)).unwrap_or(best))
        };
        let mut pass = |choose: &dyn Fn(usize, &[usize]) -> Option<usize>| {
            open.retain(|own| {
                choose(*own, &free).map(|at| launches.push([*own, free.remove(at)])).is_none()
            });
        };
        let is_alike = |own: usize, theirs: usize| likeness(own, &theirs) > SAME_INPUTS;
        pass(&|own, free| {
            usual(own, free)
                .filter(|at| nearest(own, free) == Some(*at) && is_alike(own, free[*at]))
        });
        pass(&|own, free| nearest(own, free).filter(|at| is_alike(own, free[*at])));
        if a.launches == b.launches {
            pass(&usual);
            let has_all = [a, b].iter().all(|it| it.snapshots.len() as u64 == it.launches);
            pass(&|_, free| (has_all && !free.is_empty()).then_some(0));
        }
        if launches.is_empty() {
            launches.extend(a.snapshots.first().zip(b.snapshots.first()).map(|(a, b)| [*a, *b]));
        }
        launches.sort();
        launches
    }

    /// One for each way in which the kernels were built: a program may build one name several times.
    fn twins(&self, at: [usize; 2], is_in_doubt: bool) -> Vec<Twins> {
        let codes = |launch: &[usize; 2]| {
            [0, 1].map(|side| &self.recordings[side].snapshots[launch[side]].code)
        };
        let mut builds = vec![Vec::<[usize; 2]>::new()];
        for launch in self.align(self.kernels(at)) {
            match builds
                .iter()
                .position(|own| own.first().is_none_or(|first| codes(first) == codes(&launch)))
            {
                Some(at) => builds[at].push(launch),
                None if builds.len() < MOST_BUILDS => builds.push(vec![launch]),
                None => builds[MOST_BUILDS - 1].push(launch),
            }
        }
        let is_one_of_several = builds.len() > 1;
        builds
            .into_iter()
            .map(|it| Twins { is_in_doubt, is_one_of_several, ..self.twins_in(at, it) })
            .collect()
    }

    fn twins_in(&self, at: [usize; 2], launches: Vec<[usize; 2]>) -> Twins {
        let merit = |launch: &&[usize; 2]| {
            let snapshots = [0, 1].map(|side| &self.recordings[side].snapshots[launch[side]]);
            let changing =
                snapshots.iter().filter(|it| it.memories.iter().any(|it| it.has_changed()));
            (changing.count(), (0..2).all(|side| self.samples[side][launch[side]].has_output()))
        };
        let best_launch = launches.iter().rev().max_by_key(merit).copied();
        Twins {
            symbols: self.kernels(at).map(|it| it.symbol.clone()),
            launches,
            best_launch,
            ..Twins::default()
        }
    }
}

/// From 0 to 2: for the work-items, which a port may round up, and for the sizes of what is written.
fn shape_likeness(a: &Snapshot, b: &Snapshot) -> f64 {
    let ratio = |a: usize, b: usize| a.min(b) as f64 / a.max(b).max(1) as f64;
    let written =
        |it: &Snapshot| it.memories.iter().filter(|it| it.has_changed()).map(|it| it.size).sum();
    ratio(a.work_items(), b.work_items()) + ratio(written(a), written(b))
}
