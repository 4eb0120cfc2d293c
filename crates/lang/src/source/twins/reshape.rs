//! Gives one side the other side's statements, loops and branches in one place. Rows that have a twin
//! keep their own text, so that little has to be translated.

use std::ops::Range;

use super::adopt::spaced;
use super::rows::{CodeRow, RowKind, ancestors};
use super::{Difference, Twins};
use crate::source::rewrite::{self, Edit};

const INDENT: &str = "    ";

/// Writes the other side's rows, to stand in the place of `own`.
struct Reshaper<'a> {
    twins: &'a Twins,
    side: usize,
    own: Range<usize>,
    theirs: Range<usize>,
    /// The row of this side whose names are used.
    near: usize,
    /// The rows that also take their twins' words.
    merged: &'a [usize],
    /// The folded rows of `own` that are not written yet.
    waiting: Vec<usize>,
    lines: Vec<String>,
}

fn cover(span: &mut Range<usize>, row: usize) {
    *span = if span.start == span.end {
        row..row + 1
    } else {
        span.start.min(row)..span.end.max(row + 1)
    };
}

/// The smallest run of whole statements that has these rows.
fn whole_statements(rows: &[CodeRow], mut span: Range<usize>) -> Range<usize> {
    let goes_on = |first: usize, next: usize| {
        let is_alongside =
            |it: &&CodeRow| it.parent == rows[first].parent && it.file == rows[first].file;
        rows.get(next)
            .filter(is_alongside)
            .is_some_and(|it| it.starts_with(&["else"]) || it.range == rows[next - 1].range)
    };
    while !span.is_empty() {
        let end = span.clone().map(|row| rows[row].next).max().unwrap_or(span.end);
        let parent = rows[span.start].parent;
        span = match parent.filter(|parent| rows[*parent].next < end) {
            Some(parent) => parent..end,
            None if span.start > 0 && goes_on(span.start, span.start) => {
                (0..span.start).rfind(|it| rows[*it].parent == parent).unwrap_or(0)..end
            }
            None if goes_on(span.start, end) => span.start..end + 1,
            None => return span.start..end,
        };
    }
    span
}

impl Twins {
    pub(super) fn reshape(
        &self,
        side: usize,
        difference: &Difference,
        merged: &[usize],
    ) -> Option<(usize, Edit)> {
        let mut spans = [0..0, 0..0];
        (0..2).for_each(|side| {
            difference.rows[side].iter().for_each(|row| cover(&mut spans[side], *row))
        });
        loop {
            spans = self.enclose(spans)?;
            let (own, theirs) = (spans[side].clone(), spans[1 - side].clone());
            if !own.is_empty() {
                return self.replace_rows(side, own, theirs, merged);
            }
            if let Some(edit) = self.insert_rows(side, theirs.clone()) {
                return Some(edit);
            }
            cover(&mut spans[1 - side], self.rows(1 - side)[theirs.start].parent?);
        }
    }

    /// Widens both spans, until they are whole statements in the same place that have each other's twins.
    fn enclose(&self, mut spans: [Range<usize>; 2]) -> Option<[Range<usize>; 2]> {
        loop {
            let before = spans.clone();
            for side in 0..2 {
                spans[side] = whole_statements(self.rows(side), spans[side].clone());
                for row in spans[side].clone() {
                    (self.rows(side)[row].kind != RowKind::Head).then_some(())?;
                    self.twin_nearby(side, row)
                        .into_iter()
                        .for_each(|it| cover(&mut spans[1 - side], it));
                }
            }
            if spans != before {
                continue;
            }
            if spans.iter().any(Range::is_empty) {
                return Some(spans);
            }
            let around =
                [0, 1].map(|side| Vec::from_iter(ancestors(self.rows(side), spans[side].start)));
            let with_twins = [0, 1].map(|side| {
                around[side].iter().filter(|it| self.twin(side, **it).is_some()).count()
            });
            let first = [0, 1]
                .map(|side| around[side].iter().copied().find(|it| self.twin(side, *it).is_some()));
            if first[0].and_then(|it| self.twin(0, it)) == first[1] {
                return Some(spans);
            }
            let deeper = usize::from(with_twins[1] > with_twins[0]);
            cover(&mut spans[deeper], first[deeper]?);
        }
    }

    fn source(&self, side: usize, row: usize) -> &str {
        &self.texts[side][self.rows(side)[row].file]
    }

    /// A line's end, and the indent of a row's line.
    fn new_line(&self, side: usize, row: usize) -> String {
        let before = &self.source(side, row)[..self.rows(side)[row].range.start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        format!("\n{}", &line[..line.len() - line.trim_start().len()])
    }

    fn replace_rows(
        &self,
        side: usize,
        own: Range<usize>,
        theirs: Range<usize>,
        merged: &[usize],
    ) -> Option<(usize, Edit)> {
        let (rows, near) = (&self.rows(side)[own.clone()], own.start);
        let end = rows
            .iter()
            .map(|row| row.end)
            .max()
            .filter(|_| rows.iter().all(|it| it.file == rows[0].file))?;
        let waiting = own
            .clone()
            .filter(|row| self.alignment.foldings[side].has_row(&self.code[side], *row))
            .collect();
        let reshaper =
            Reshaper { twins: self, side, own, theirs, near, merged, waiting, lines: Vec::new() };
        let lines = reshaper.into_lines();
        let text = lines.join(&self.new_line(side, near));
        let text =
            if rows[0].is_bare_body && lines.len() != 1 { format!("{{ {text} }}") } else { text };
        Some((rows[0].file, Edit::replace(rows[0].range.start..end, text)))
    }

    /// Beside the twin of the statement before or after them.
    fn insert_rows(&self, side: usize, theirs: Range<usize>) -> Option<(usize, Edit)> {
        let (rows, first) = (self.rows(1 - side), &self.rows(1 - side)[theirs.start]);
        let twin = |row: usize| {
            let is_alongside = rows[row].parent == first.parent && rows[row].file == first.file;
            let is_moved = self.alignment.moved.iter().any(|pair| pair[1 - side] == row);
            let twin = self.twin_nearby(1 - side, row).filter(|_| is_alongside && !is_moved)?;
            (!self.rows(side)[twin].is_bare_body)
                .then(|| whole_statements(self.rows(side), twin..twin + 1))
        };
        let before =
            (0..theirs.start).rev().find_map(twin).filter(|_| first.kind != RowKind::Directive);
        let beside = before.clone().or_else(|| (theirs.end..rows.len()).find_map(twin))?;
        let (near, own, waiting, lines) = (beside.start, 0..0, Vec::new(), Vec::new());
        let lines = Reshaper { twins: self, side, own, theirs, near, merged: &[], waiting, lines }
            .into_lines();
        let (new_line, beside) = (self.new_line(side, near), &self.rows(side)[beside]);
        let text = lines.join(&new_line);
        Some((
            beside[0].file,
            match before {
                Some(_) => Edit::insert(beside.iter().map(|row| row.end).max()?, new_line + &text),
                None => Edit::insert(beside[0].range.start, text + &new_line),
            },
        ))
    }
}

impl Reshaper<'_> {
    fn into_lines(mut self) -> Vec<String> {
        self.write(self.theirs.clone(), "");
        // Later rows may use these.
        let (code, end) = (&self.twins.code[self.side], self.own.end);
        for row in self.waiting.clone() {
            let is_used = code.rows[row]
                .declared
                .iter()
                .any(|it| code.symbols[*it].users.last() >= Some(&end));
            if is_used && self.waiting.contains(&row) {
                self.write_own(row, "", false);
            }
        }
        self.lines
    }

    fn write(&mut self, theirs: Range<usize>, indent: &str) {
        let (twins, side) = (self.twins, self.side);
        let (code, folding) = (&twins.code[1 - side], &twins.alignment.foldings[1 - side]);
        let mut row = theirs.start;
        while row < theirs.end {
            let each = &code.rows[row];
            match twins
                .twin(1 - side, row)
                .filter(|it| self.own.contains(it) && !twins.are_opposite(side, *it))
            {
                _ if folding.has_row(code, row) => {}
                Some(twin) => {
                    let is_merged = self.merged.contains(&twin)
                        || self.has_private(side, twin, &self.own)
                        || self.has_private(1 - side, row, &self.theirs);
                    self.write_own(twin, indent, is_merged);
                }
                None => {
                    let text =
                        twins.translate(side, self.near, &folding.written_out(&each.words), true);
                    let mark = if each.kind == RowKind::Directive { "#" } else { "" };
                    self.lines.push(format!("{indent}{mark}{text}"));
                }
            }
            if let Some(head) = self.lines.last_mut().filter(|_| each.kind == RowKind::Control) {
                let is_empty = each.next == row + 1;
                *head += if is_empty { ";" } else { " {" };
                self.write(row + 1..each.next, &format!("{indent}{INDENT}"));
                self.lines.extend((!is_empty).then(|| format!("{indent}}}")));
            }
            row = each.next;
        }
    }

    /// Whether the row has a variable that only its side has, and that is declared in the span.
    fn has_private(&self, side: usize, row: usize, span: &Range<usize>) -> bool {
        let mut symbols =
            self.twins.alignment.forms[side][row].words.iter().filter_map(|it| it.symbol);
        symbols.any(|it| {
            self.twins.is_private(side, it) && span.contains(&self.twins.code[side].symbols[it].row)
        })
    }

    /// The folded rows that it uses come first.
    fn write_own(&mut self, row: usize, indent: &str, is_merged: bool) {
        let (twins, side) = (self.twins, self.side);
        let own = &twins.rows(side)[row];
        self.waiting.retain(|it| *it != row);
        for used in own.symbols().map(|it| twins.code[side].symbols[it].row) {
            if !is_merged && self.waiting.contains(&used) {
                self.write_own(used, indent, false);
            }
        }
        self.near = row;
        let source = twins.source(side, row);
        let text = if own.type_words > 0 && own.words[own.words.len() - 1].range.is_empty() {
            // One of several names in a declaration.
            let dialect = twins.dialects[side] as usize;
            match twins.twin(side, row).filter(|_| is_merged) {
                Some(twin) => twins.translate(
                    side,
                    row,
                    &twins.alignment.foldings[1 - side]
                        .written_out(&twins.rows(1 - side)[twin].words),
                    true,
                ),
                None => spaced(&own.words, |word| word.qualifiers[dialect].clone() + &word.written),
            }
        } else {
            let edits = if is_merged { twins.merge(side, row, true) } else { Vec::new() };
            let edited = rewrite::apply(&source[..own.range.end], &edits);
            edited[own.range.start..].to_owned()
        };
        self.lines.push(format!("{indent}{text}"));
    }
}
