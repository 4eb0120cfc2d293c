//! Finds each row's twin in the other side. Twins show which names stand for each other, and those
//! names show more twins, so it takes several rounds.

use std::collections::{HashMap, HashSet};

use super::folding::{self, Folding};
use super::forms::RowForm;
use super::names::{Names, match_names};
use super::symbols::SideCode;
use crate::source::line_diff;

/// Rows that are less alike than this are no twins. Out of order, they must be much more alike.
const ALIKE: f64 = 0.5;
const ALIKE_WHEN_MOVED: f64 = 0.75;
/// A shorter row, such as `break;`, says nothing about where it was moved from.
const FEWEST_WORDS_MOVED: usize = 5;
/// The most pairs of rows that are compared in one stretch.
const MAX_PAIRS: usize = 1 << 19;
const ROUNDS: usize = 5;
/// Before this round, a name may lack a partner only because none was found yet.
const FOLDING_FROM: usize = 2;

#[derive(Default)]
pub(super) struct Alignment {
    pub names: [Names; 2],
    pub foldings: [Folding; 2],
    pub forms: [Vec<RowForm>; 2],
    /// The rows that are not folded and are no defines. The second side's functions are in the first's order.
    pub order: [Vec<usize>; 2],
    pub in_order: Vec<[usize; 2]>,
    pub moved: Vec<[usize; 2]>,
}

impl Alignment {
    pub fn of(code: &[SideCode; 2]) -> Self {
        let definitions = code.each_ref().map(|code| {
            Vec::from_iter((0..code.symbols.len()).map(|it| folding::definition(code, it)))
        });
        let mut this = Self::default();
        for round in 0..ROUNDS {
            if round > 0 {
                let is_foldable = |side: usize, symbol: usize| definitions[side][symbol].is_some();
                let mut pairs = this.pairs();
                pairs.retain(|pair| pair_votes(code, &this.forms, *pair));
                this.names = match_names(code, &this.forms, &pairs, is_foldable);
            }
            for (side, code) in code.iter().enumerate() {
                let is_private = |it| round >= FOLDING_FROM && this.names[side].group(it).is_none();
                this.foldings[side] = Folding::of(code, &definitions[side], is_private);
                let form = |row| RowForm::of(code, row, &this.foldings[side], &this.names[side]);
                this.forms[side] = (0..code.rows.len()).map(form).collect();
            }
            this.pair_rows(code);
        }
        this
    }

    pub fn pairs(&self) -> Vec<[usize; 2]> {
        [&self.in_order[..], &self.moved].concat()
    }

    fn pair_rows(&mut self, code: &[SideCode; 2]) {
        let unfolded = [0, 1].map(|side| {
            let all = 0..code[side].rows.len();
            Vec::from_iter(all.filter(|row| !self.foldings[side].has_row(&code[side], *row)))
        });
        self.order = unfolded.clone();
        (0..2).for_each(|side| self.order[side].retain(|row| !code[side].rows[*row].is_define()));
        let mut starts = HashMap::new();
        for row in self.order[0].iter().rev() {
            starts.extend(self.forms[0][*row].function.map(|function| (function, *row)));
        }
        let mut last = 0;
        let places = HashMap::<_, _>::from_iter(self.order[1].iter().map(|row| {
            last = self.forms[1][*row]
                .function
                .and_then(|it| starts.get(&it).copied())
                .unwrap_or(last);
            (*row, last)
        }));
        self.order[1].sort_by_key(|row| places[row]);
        self.in_order = self.in_order();
        self.moved.clear();
        self.add_moved(&unfolded, |a, b| {
            let is_same = a.declared.is_some() && a.declared == b.declared;
            (is_same && a.kind == b.kind && a.function == b.function && a.likeness(b) > 0.0)
                .then_some(1.0)
        });
        self.add_moved(&self.order.clone(), |a, b| {
            let may_move = a.function == b.function
                || a.function.zip(b.function).is_none() && a.keys.len() >= FEWEST_WORDS_MOVED;
            Some(a.likeness(b)).filter(|it| may_move && *it >= ALIKE_WHEN_MOVED)
        });
    }

    /// Long sources are compared only between the rows that are equal.
    fn in_order(&self) -> Vec<[usize; 2]> {
        let [a, b] = &self.order;
        if a.len() * b.len() <= MAX_PAIRS {
            return self.best_pairs(a, b);
        }
        let texts = [0, 1].map(|side| {
            Vec::from_iter(
                self.order[side].iter().map(|row| self.forms[side][*row].shape().join(" ")),
            )
        });
        let [old, new] = texts.each_ref().map(|all| Vec::from_iter(all.iter().map(String::as_str)));
        let pairs = |change: similar::DiffOp| {
            let (own, theirs) = (&a[change.old_range()], &b[change.new_range()]);
            match change {
                similar::DiffOp::Equal { .. } => {
                    own.iter().zip(theirs).map(|(a, b)| [*a, *b]).collect()
                }
                _ => self.best_pairs(own, theirs),
            }
        };
        line_diff::changes(&old, &new).into_iter().flat_map(pairs).collect()
    }

    /// The pairs in order whose likeness has the largest sum.
    fn best_pairs(&self, a: &[usize], b: &[usize]) -> Vec<[usize; 2]> {
        let width = b.len() + 1;
        if a.len() * b.len() > MAX_PAIRS {
            return Vec::new();
        }
        let mut best = vec![0.0_f64; (a.len() + 1) * width];
        for (i, j) in (0..a.len()).rev().flat_map(|i| (0..b.len()).rev().map(move |j| (i, j))) {
            let gain = self.forms[0][a[i]].likeness(&self.forms[1][b[j]]) - ALIKE;
            let without = best[(i + 1) * width + j].max(best[i * width + j + 1]);
            best[i * width + j] = without.max(best[(i + 1) * width + j + 1] + gain);
        }
        let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
        while i < a.len() && j < b.len() {
            match best[i * width + j] {
                here if here == best[(i + 1) * width + j] => i += 1,
                here if here == best[i * width + j + 1] => j += 1,
                _ => {
                    pairs.push([a[i], b[j]]);
                    (i, j) = (i + 1, j + 1);
                }
            }
        }
        pairs
    }

    /// Pairs those of `rows` that have no twin yet. `merit` is `None` for two that cannot be twins.
    fn add_moved(
        &mut self,
        rows: &[Vec<usize>; 2],
        merit: impl Fn(&RowForm, &RowForm) -> Option<f64>,
    ) {
        let [first, mut second] = [0, 1].map(|side| {
            let taken: HashSet<usize> = self.pairs().iter().map(|pair| pair[side]).collect();
            Vec::from_iter(rows[side].iter().copied().filter(|row| !taken.contains(row)))
        });
        for a in first.into_iter().take(MAX_PAIRS / second.len().max(1)) {
            let merits = second.iter().enumerate().rev();
            let merits = merits
                .filter_map(|(at, b)| Some((at, merit(&self.forms[0][a], &self.forms[1][*b])?)));
            if let Some((at, _)) = merits.max_by(|x, y| x.1.total_cmp(&y.1)) {
                self.moved.push([a, second.remove(at)]);
            }
        }
    }
}

/// Two defines are twins only because of their names, so they cannot confirm those.
fn pair_votes(code: &[SideCode; 2], forms: &[Vec<RowForm>; 2], [a, b]: [usize; 2]) -> bool {
    !code[0].rows[a].is_define() || forms[0][a].shape() == forms[1][b].shape()
}
