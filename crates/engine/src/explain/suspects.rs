//! The differences between the two sources, as candidates for the cause.

use super::change::{Aim, ChangeAction, SideChange, Variant};
use super::leads::Sources;
use kparity_lang::source::rewrite::{Edit, Site};
use kparity_lang::source::tokens::Tokens;
use kparity_lang::source::twins::Difference;
use kparity_model::results::{CausePlace, Reason, SideId};

/// The differences that are tried alone.
const MOST_TRIED: usize = 12;
/// The most neighbours that are tried together.
const LONGEST_RUN: usize = 6;
/// A difference with this score is named, unless a trial clears it.
const LIKELY: f64 = 0.2;
const MOST_IN_TITLE: usize = 2;

pub(super) struct Suspects {
    sources: Sources,
    /// The likeliest first, each with its score.
    ranked: Vec<(f64, Difference)>,
    /// The places of those whose other form changes nothing.
    pub cleared: Vec<Vec<CausePlace>>,
    /// The sides that may have the mistake.
    pub sides: Vec<SideId>,
    reason: Reason,
}

impl Suspects {
    /// `weights` say how much each row has to do with the gap or the wrong answer.
    pub fn of(
        sources: Sources,
        weights: &[Vec<f64>; 2],
        sides: Vec<SideId>,
        reason: Reason,
    ) -> Self {
        let ranked = sources.code.twins.ranked(weights);
        Self { sources, ranked, cleared: Vec::new(), sides, reason }
    }

    /// In a statement of several lines, a trace knows the line better than the words do.
    pub fn with_lines(mut self, traced: &[CausePlace]) -> Self {
        let code = &self.sources.code;
        for place in traced.iter().rev() {
            let side = place.side.index();
            for (row, line) in self.ranked.iter_mut().flat_map(|(_, it)| it.lines[side].first_mut())
            {
                let own = &code.twins.rows(side)[*row];
                let is_whole_row = code.twins.twin(side, *row).is_none();
                if is_whole_row
                    && code.files[side][own.file] == place.file
                    && own.lines.contains(&place.line)
                {
                    *line = place.line;
                }
            }
        }
        self
    }

    /// The likeliest line of each, and then the next of each.
    fn places(&self, set: &[usize], sides: &[SideId]) -> Vec<CausePlace> {
        let mut all = Vec::new();
        for (at, side) in
            set.iter().flat_map(|at| sides.iter().map(move |side| (*at, side.index())))
        {
            let lines = self.ranked[at].1.lines[side].iter();
            all.extend(lines.map(|line| self.sources.code.place_at(side, *line)).enumerate());
        }
        all.sort_by_key(|(rank, _)| *rank);
        all.into_iter().map(|(_, place)| place).collect()
    }

    pub fn clear(&mut self, suspect: usize) {
        self.cleared.push(self.places(&[suspect], &SideId::BOTH));
    }

    fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.ranked.len())
            .filter(|at| !self.cleared.contains(&self.places(&[*at], &SideId::BOTH)))
    }

    /// For each likely one that is not cleared: its places.
    pub fn likely(&self) -> Vec<Vec<CausePlace>> {
        let likely = self.open().take_while(|at| self.ranked[*at].0 >= LIKELY);
        likely.map(|at| self.places(&[at], &self.sides)).filter(|it| !it.is_empty()).collect()
    }

    /// What to try, in order. One mistake can take several rows, so each is followed by its neighbours.
    pub fn sets(&self) -> Vec<Vec<usize>> {
        let (open, twins) = (Vec::from_iter(self.open()), &self.sources.code.twins);
        let mut sets = Vec::new();
        for &first in open.iter().take(MOST_TRIED) {
            let mut run = vec![first];
            let next = |run: &[usize]| {
                let is_near = |at: usize| {
                    run.iter()
                        .any(|it| twins.are_neighbours(&self.ranked[*it].1, &self.ranked[at].1))
                };
                open.iter().copied().find(|at| !run.contains(at) && is_near(*at))
            };
            while let Some(next) = next(&run).filter(|_| run.len() < LONGEST_RUN) {
                run.push(next);
            }
            for count in [1, run.len().min(2), run.len()] {
                let mut set = run[..count].to_vec();
                set.sort_unstable();
                sets.extend((!sets.contains(&set)).then_some(set));
            }
        }
        sets
    }

    /// The change that gives a side the other side's form of these.
    pub fn adoption(&self, side: SideId, set: &[usize]) -> Option<SideChange> {
        let first = *set.first()?;
        let differences = Vec::from_iter(set.iter().map(|at| &self.ranked[*at].1));
        let edits = self.sources.code.twins.adopt(side.index(), &differences);
        // An edit of several rows also covers what lies between them: host code, or an `#endif`.
        let has_only_rows = |(file, edit): &(usize, Edit)| {
            let old = &self.sources.texts[side.index()][*file].text[edit.range.clone()];
            *old == self.sources.code.twins.text(side.index(), *file)[edit.range.clone()]
                && Tokens::of(old)
                    .directives
                    .iter()
                    .all(|it| ["pragma", "define"].contains(&it.word(0)))
        };
        edits.iter().all(has_only_rows).then_some(())?;
        let sites = Vec::from_iter(edits.chunk_by(|a, b| a.0 == b.0).map(|in_file| {
            let edits = Vec::from_iter(in_file.iter().map(|(_, edit)| edit.clone()));
            (self.sources.texts[side.index()][in_file[0].0].clone(), Site::new("", edits))
        }));
        let own = self.places(set, &[side]);
        let mut named = Vec::from_iter(own.get(..set.len())?.iter().map(ToString::to_string));
        named.dedup();
        let title = match named.len() {
            ..=MOST_IN_TITLE => format!("the other side's form of {}", named.join(" and ")),
            count => format!("the other side's form of {count} differences"),
        };
        // Either form makes two answers agree, so that does not show which side has the mistake.
        let other_places = match self.sides.len() {
            1 => {
                [own, self.places(&[first], &[side.other()]).into_iter().take(1).collect()].concat()
            }
            _ => self.places(set, &[side, side.other()]),
        };
        let is_edit = !sites.is_empty();
        let variant = Variant { title, aim: Aim::Adopt, action: ChangeAction::Edit(sites) };
        is_edit.then_some(SideChange {
            experiment: "adopt",
            reason: self.reason,
            side,
            variant,
            other_places,
        })
    }
}
