//! Matches the code of two sides, whatever their languages, names and layouts, and finds where it
//! differs. Side 0 is `a`, and side 1 is `b`.

mod adopt;
mod align;
mod brackets;
mod differences;
mod flow;
mod folding;
mod forms;
mod guards;
mod names;
mod reshape;
mod rows;
mod symbols;
#[cfg(test)]
mod tests;
mod words;

use std::collections::{HashMap, HashSet};

pub use differences::{Difference, RowLine};
pub use rows::CodeRow;
pub use words::Dialect;

use align::Alignment;
use rows::RowKind;
use symbols::SideCode;

/// Every row has this weight at least.
const LEAST_WEIGHT: f64 = 0.02;
/// The part of its weight that a row with no twin keeps, if the other side has its words in that place.
const ONLY_REARRANGED: f64 = 0.5;
/// The part that each line of two twins keeps, against the line that is likelier by its words.
const LATER_LINE: f64 = 0.7;

pub struct Twins {
    code: [SideCode; 2],
    texts: [Vec<String>; 2],
    dialects: [Dialect; 2],
    alignment: Alignment,
    twins: [Vec<Option<usize>>; 2],
    by_line: [HashMap<(usize, u32), Vec<usize>>; 2],
    differences: Vec<Difference>,
}

impl Twins {
    /// The first of a side's texts is the kernel's file, and the others are its headers.
    pub fn of(texts: [Vec<String>; 2], dialects: [Dialect; 2]) -> Self {
        let code = texts.each_ref().map(|texts| SideCode::of(texts));
        let alignment = Alignment::of(&code);
        let twins = [0, 1].map(|side| {
            let mut twins = vec![None; code[side].rows.len()];
            alignment.pairs().iter().for_each(|pair| twins[pair[side]] = Some(pair[1 - side]));
            twins
        });
        let by_line = code.each_ref().map(|code| by_line(&code.rows));
        let mut this =
            Self { code, texts, dialects, alignment, twins, by_line, differences: Vec::new() };
        this.differences = this.find_differences();
        this
    }

    pub fn rows(&self, side: usize) -> &[CodeRow] {
        &self.code[side].rows
    }

    pub fn text(&self, side: usize, file: usize) -> &str {
        &self.texts[side][file]
    }

    /// A weight of 0 for each row of each side.
    pub fn no_weights(&self) -> [Vec<f64>; 2] {
        [0, 1].map(|side| vec![0.0; self.rows(side).len()])
    }

    pub fn twin(&self, side: usize, row: usize) -> Option<usize> {
        *self.twins[side].get(row)?
    }

    /// Whether the row is a part of a difference.
    pub fn differs(&self, side: usize, row: usize) -> bool {
        self.differences.iter().any(|it| it.has_row(side, row))
    }

    /// The rows that have one of these words, as CUDA spells it.
    pub fn rows_with(&self, side: usize, words: &[&str]) -> Vec<usize> {
        (0..self.rows(side).len()).filter(|row| self.rows(side)[*row].has_word(words)).collect()
    }

    /// The row with the most words, among those on a line.
    pub fn row_at(&self, side: usize, file: usize, line: u32) -> Option<usize> {
        let (rows, on_line) =
            (self.rows(side), self.by_line[side].get(&(file, line))?.iter().copied());
        on_line.max_by_key(|row| (rows[*row].kind != RowKind::Head, rows[*row].words.len()))
    }

    /// The line on which a row differs from its twin, or else its first.
    pub fn line_of(&self, side: usize, row: usize) -> u32 {
        let mut lines = self.differences.iter().flat_map(|it| &it.lines[side]);
        lines.find(|it| it.0 == row).map_or(*self.rows(side)[row].lines.start(), |it| it.1)
    }

    /// The differences that may matter most come first, each with a score from 0 to 1. `weights` say
    /// how much each row matters itself. Its twin and the rows that it depends on matter too.
    pub fn ranked(&self, weights: &[Vec<f64>; 2]) -> Vec<(f64, Difference)> {
        let weights = [0, 1].map(|side| {
            let of_twin = |row| self.twin(side, row).map_or(0.0, |twin| weights[1 - side][twin]);
            let both = weights[side].iter().enumerate().map(|(row, own)| own.max(of_twin(row)));
            self.spread(side, both.collect())
        });
        let scored = |difference: &Difference| {
            let (mut difference, mut most) = (difference.clone(), LEAST_WEIGHT);
            for side in (0..2).filter(|side| !difference.rows[*side].is_empty()) {
                let (lines, weight) =
                    (&mut difference.lines[side], |it: &RowLine| weights[side][it.0]);
                most = lines.iter().map(weight).fold(most, f64::max);
                let new = self.rows_with_new_words(side, &difference.rows);
                let merit = |(rank, it): &(i32, RowLine)| match difference.is_in_words {
                    true => weight(it).max(LEAST_WEIGHT) * LATER_LINE.powi(*rank),
                    false => weight(it) * if new.contains(&it.0) { 1.0 } else { ONLY_REARRANGED },
                };
                let (mut ranked, mut seen) =
                    (Vec::from_iter((0..).zip(lines.drain(..))), HashSet::new());
                ranked.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
                let ranked = ranked.into_iter().map(|(_, line)| line);
                lines.extend(
                    ranked.filter(|(row, line)| seen.insert((self.rows(side)[*row].file, *line))),
                );
            }
            (difference.closeness * most, difference)
        };
        let mut ranked = Vec::from_iter(self.differences.iter().map(scored));
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
    }

    /// Whether two differences are so near each other that they may be one mistake.
    pub fn are_neighbours(&self, a: &Difference, b: &Difference) -> bool {
        (0..2).any(|side| {
            let (rows, order) = (self.rows(side), &self.alignment.order[side]);
            let is_near = |a: usize, b: usize| {
                let between = a.min(b) + 1..a.max(b);
                rows[a].function == rows[b].function && !order.iter().any(|it| between.contains(it))
            };
            a.rows[side].iter().any(|a| b.rows[side].iter().any(|b| is_near(*a, *b)))
        })
    }
}

impl Difference {
    pub fn has_row(&self, side: usize, row: usize) -> bool {
        !self.rows[side].is_empty() && self.lines[side].iter().any(|it| it.0 == row)
    }
}

fn by_line(rows: &[CodeRow]) -> HashMap<(usize, u32), Vec<usize>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for (index, row) in rows.iter().enumerate() {
        row.lines.clone().for_each(|line| all.entry((row.file, line)).or_default().push(index));
    }
    all
}
