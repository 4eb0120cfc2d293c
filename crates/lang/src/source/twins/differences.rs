//! Where two matched sources differ, and which lines each difference is on.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::DiffOp;

use super::Twins;
use super::brackets::is_scalar_type;
use super::guards;
use super::rows::{RowKind, ancestors};
use super::words::CommonWord;
use crate::source::line_diff;

/// How much a difference looks like a mistake, where nearly equal twins have 1: one row with no twin,
/// a row in another loop or branch, a row in another order, a function's head, and only casts, types or
/// vectors for scalars.
const LONE_ROW: f64 = 0.8;
const OTHER_GOVERNOR: f64 = 0.9;
const OTHER_ORDER: f64 = 0.4;
const HEAD: f64 = 0.4;
const ONLY_TYPES: f64 = 0.4;

/// One style has these words where another has none.
const STRUCTURE: &str = "( ) ; , ? : = if else return int float";

/// A row, and one of its lines.
pub type RowLine = (usize, u32);

#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    /// Two twins, or the rows in one place that have no twins.
    pub(super) rows: [Vec<usize>; 2],
    /// Whether it is in the words of two twins, and not in which rows there are, or where.
    pub(super) is_in_words: bool,
    /// The likeliest first. Words that differ may come from the definition of a folded name. A side
    /// that only lacks some rows has the lines around the gap.
    pub lines: [Vec<RowLine>; 2],
    /// From 0 to 1.
    pub(super) closeness: f64,
}

impl Twins {
    pub(super) fn find_differences(&self) -> Vec<Difference> {
        let pairs = self.alignment.pairs();
        let in_words = pairs.iter().filter_map(|pair| self.in_words(*pair));
        let in_place = pairs.iter().filter_map(|pair| self.in_place(*pair));
        in_words.chain(in_place).chain(self.lone_rows()).collect()
    }

    fn first_line(&self, side: usize, row: usize) -> RowLine {
        (row, *self.rows(side)[row].lines.start())
    }

    fn in_words(&self, pair: [usize; 2]) -> Option<Difference> {
        let forms = [0, 1].map(|side| &self.alignment.forms[side][pair[side]]);
        let starts = [0, 1].map(|side| forms[side].start_against(forms[1 - side]));
        let [old, new] = [0, 1].map(|side| forms[side].keys().split_off(starts[side]));
        let is_head = forms[0].kind == RowKind::Head;
        // The two languages always differ in the head of a kernel or of a struct.
        let is_helper = |side: usize| {
            let row = &self.rows(side)[pair[side]];
            row.function.is_some() && !row.has_word(&["__global__", "__kernel", "kernel"])
        };
        let is_same = if self.are_opposite(0, pair[0]) {
            guards::say_the_same(&old, &new)
        } else {
            old == new
        };
        if is_same || is_head && !(is_helper(0) && is_helper(1)) {
            return None;
        }
        let mut changes = line_diff::changes(&old, &new);
        changes.retain(|change| !matches!(change, DiffOp::Equal { .. }));
        let ranges =
            [DiffOp::old_range, DiffOp::new_range].map(|of| Vec::from_iter(changes.iter().map(of)));
        let words = [0, 1].map(|side| &forms[side].words[starts[side]..]);
        let mut changed = (0..2)
            .flat_map(|side| ranges[side].iter().flat_map(move |it| &words[side][it.clone()]));
        let is_style = |at: usize| {
            let parts = [0, 1].map(|side| ranges[side][at].clone());
            (0..2).any(|side| self.has_lone_vector(side, words[side], parts[side].clone()))
                || (0..2).all(|side| self.has_foreign_name(side, &words[side][parts[side].clone()]))
        };
        let closeness = match changed.all(|word| is_scalar_type(word) || word.is(&["(", ")"])) {
            _ if is_head => HEAD,
            true => ONLY_TYPES,
            false if (0..changes.len()).all(is_style) => ONLY_TYPES,
            false => (1.0 + forms[0].likeness(forms[1])) / 2.0,
        };
        let lines = [0, 1].map(|side| {
            let mut lines = changed_lines(words[side], &ranges[side], pair[side]);
            if lines.iter().all(|(row, _)| *row != pair[side]) {
                lines.push(self.first_line(side, pair[side]));
            }
            lines
        });
        Some(Difference { rows: pair.map(|row| vec![row]), is_in_words: true, lines, closeness })
    }

    /// The twin, unless it is in a function that is not this one's twin.
    pub(super) fn twin_nearby(&self, side: usize, row: usize) -> Option<usize> {
        let twin = self.twin(side, row)?;
        let function = self.rows(side)[row].function.map(|head| self.twin(side, head));
        (function == self.rows(1 - side)[twin].function.map(Some)).then_some(twin)
    }

    fn in_place(&self, pair: [usize; 2]) -> Option<Difference> {
        let own = &self.rows(0)[pair[0]];
        self.twin_nearby(0, pair[0])
            .filter(|_| own.function.is_some_and(|head| head != pair[0]))?;
        let [first, second] = [0, 1].map(|side| {
            ancestors(self.rows(side), pair[side])
                .find(|it| self.twin(side, *it).is_some() && !self.are_opposite(side, *it))
        });
        let is_moved = |row: usize| self.alignment.moved.iter().any(|it| it[0] == row);
        let closeness = match first.and_then(|it| self.twin(0, it)) == second {
            false => OTHER_GOVERNOR,
            true if is_moved(pair[0]) && !first.is_some_and(is_moved) => OTHER_ORDER,
            true => return None,
        };
        let lines = [0, 1].map(|side| vec![self.first_line(side, pair[side])]);
        Some(Difference { rows: pair.map(|row| vec![row]), is_in_words: false, lines, closeness })
    }

    /// Those of a side's rows that have a name, a number or an operator which the other rows lack there.
    pub(super) fn rows_with_new_words(&self, side: usize, rows: &[Vec<usize>; 2]) -> Vec<usize> {
        let words = [side, 1 - side].map(|side| {
            let forms = rows[side].iter().map(|row| (*row, &self.alignment.forms[side][*row]));
            let all = forms.flat_map(|(row, form)| form.keys.iter().map(move |key| (row, &**key)));
            Vec::from_iter(all.filter(|(_, key)| !STRUCTURE.split(' ').any(|it| it == *key)))
        });
        let [own, theirs] = words.each_ref().map(|all| Vec::from_iter(all.iter().map(|it| it.1)));
        let changes = line_diff::changes(&own, &theirs).into_iter();
        let changed =
            changes.filter(|it| !matches!(it, DiffOp::Equal { .. })).flat_map(|it| it.old_range());
        changed.map(|at| words[0][at].0).collect()
    }

    /// The rows between each two twins that are in order, for each function.
    fn lone_rows(&self) -> Vec<Difference> {
        let (in_order, mut gaps) =
            (&self.alignment.in_order, BTreeMap::<_, [Vec<usize>; 2]>::new());
        for side in 0..2 {
            let mut gap = 0;
            for &row in &self.alignment.order[side] {
                gap += usize::from(in_order.get(gap).is_some_and(|pair| pair[side] == row));
                let (own, form) = (&self.rows(side)[row], &self.alignment.forms[side][row]);
                let function = own.function.map(|head| form.function.ok_or((side, head)));
                let is_exit = own.parent.is_some_and(|it| {
                    self.are_opposite(side, it) && guards::is_exit(self.rows(side), it)
                });
                if self.twin(side, row).is_none() && own.kind != RowKind::Head && !is_exit {
                    gaps.entry((gap, function)).or_default()[side].push(row);
                }
            }
        }
        let difference = |((gap, _), rows): ((usize, _), [Vec<usize>; 2])| {
            let around = [gap, gap.wrapping_sub(1)].map(|at| in_order.get(at));
            let lines = [0, 1].map(|side| {
                let is_alongside = |pair: &&[usize; 2]| {
                    let function = |row: usize| self.rows(1 - side)[row].function;
                    rows[side].is_empty() && function(pair[1 - side]) == function(rows[1 - side][0])
                };
                let around =
                    around.iter().flatten().copied().filter(is_alongside).map(|pair| &pair[side]);
                rows[side].iter().chain(around).map(|row| self.first_line(side, *row)).collect()
            });
            let closeness = LONE_ROW / (rows[0].len().max(rows[1].len()) as f64).powf(0.2);
            Difference { rows, is_in_words: false, lines, closeness }
        };
        gaps.into_iter().map(difference).collect()
    }
}

/// The lines of the changed words, or of those around a change that only the other side has words in.
/// If `row` has none of the changed words, a folded definition of which only a part has changed comes
/// first. If all of it has, `row` is more likely to have the wrong name.
fn changed_lines(words: &[CommonWord], changes: &[Range<usize>], row: usize) -> Vec<RowLine> {
    let is_changed = |at: usize| changes.iter().any(|it| it.contains(&at));
    let widened = changes.iter().flat_map(|it| match it.is_empty() {
        true => it.start.saturating_sub(1)..words.len().min(it.end + 1),
        false => it.clone(),
    });
    let mut lines = BTreeMap::<RowLine, usize>::new();
    widened.for_each(|at| *lines.entry((words[at].row, words[at].line)).or_default() += 1);
    let mut lines = Vec::from_iter(lines);
    if lines.iter().all(|(line, _)| line.0 != row) {
        let start = changes.first().map_or(0, |it| it.start);
        let own = words[..start].iter().rfind(|word| word.row == row);
        lines.extend(own.map(|word| ((row, word.line), 0)));
    }
    lines.sort_by_key(|&((from, _), count)| {
        let mut own =
            (0..words.len()).filter(|at| words[*at].row == from && words[*at].nesting() == 0);
        let rank = match from == row {
            true if own.any(is_changed) => 0,
            false if !own.all(is_changed) => 1,
            true => 2,
            false => 3,
        };
        (rank, std::cmp::Reverse(count))
    });
    lines.into_iter().map(|(line, _)| line).collect()
}
