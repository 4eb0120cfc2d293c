//! One side leaves early with `if (i >= n) return;`, and the other has `if (i < n)` around the rest.

use super::Twins;
use super::brackets;
use super::rows::CodeRow;
use super::words::CommonWord;

const OPPOSITES: [[&str; 2]; 4] = [["<", ">="], [">", "<="], ["==", "!="], ["&&", "||"]];

/// Whether it is an `if` that only skips the rest of its function, or of its loop's turn.
pub(super) fn is_exit(rows: &[CodeRow], row: usize) -> bool {
    let [jump] = &rows[row + 1..rows[row].next] else { return false };
    rows[row].starts_with(&["if"])
        && jump.starts_with(&["return", "continue"])
        && jump.words.len() == 2
}

fn opposite(word: &str) -> Option<&'static str> {
    OPPOSITES.iter().find_map(|both| Some(both[1 - both.iter().position(|it| *it == word)?]))
}

/// Whether one condition is the other's negation.
pub(super) fn say_the_same(first: &[&str], second: &[&str]) -> bool {
    let [own, theirs] =
        [first, second].map(|all| all.iter().copied().filter(|it| !["!", "(", ")"].contains(it)));
    first != second && own.map(|word| opposite(word).unwrap_or(word)).eq(theirs)
}

/// The head of an `if`, with the opposite condition.
pub(super) fn negated(head: &[CommonWord]) -> Vec<CommonWord> {
    let [_, open, .., close] = head else { return head.to_vec() };
    let (mut all, mut depth) = (head.to_vec(), 0);
    let tests = Vec::from_iter((0..head.len()).filter(|at| {
        depth += head[*at].nesting();
        depth == 1 && (opposite(&head[*at].text).is_some() || head[*at].is(&["?", "&", "|", "^"]))
    }));
    if let [only] = tests[..]
        && let Some(turned) = opposite(&head[only].text).filter(|it| !["&&", "||"].contains(it))
    {
        all[only] = head[only].replaced_by(turned);
        return all;
    }
    let [mut not, mut inner] = ["!", "("].map(|text| open.replaced_by(text));
    (not.is_spaced, inner.is_spaced) = (false, false);
    all.splice(2..2, [not, inner]);
    all.push(close.clone());
    brackets::remove_needless(&mut all, |_| true);
    all
}

impl Twins {
    /// Whether one of two twins is an exit, and the other governs the rows after that exit.
    pub(super) fn are_opposite(&self, side: usize, row: usize) -> bool {
        let Some(twin) = self.twin(side, row) else { return false };
        let is_exit_for = |side: usize, exit: usize, around: usize| {
            let mut governed = around + 1..self.rows(1 - side)[around].next;
            is_exit(self.rows(side), exit)
                && !is_exit(self.rows(1 - side), around)
                && governed.any(|it| self.twin(1 - side, it) >= Some(self.rows(side)[exit].next))
        };
        is_exit_for(side, row, twin) || is_exit_for(1 - side, twin, row)
    }
}
