//! Removes brackets that change nothing, so that they make no difference between two rows.

use super::symbols::is_assignment;
use super::words::{CommonWord, closer};

/// How tightly operators bind. The loosest come first, after the comma and the assignments.
const LEVELS: [&str; 11] =
    ["? :", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"];
const CHOICE: usize = 3;
const PREFIX: usize = CHOICE + LEVELS.len();
const OPERAND: usize = PREFIX + 1;
/// After one of these, `(a + b)` and the like need no brackets.
const REGROUPS: [&str; 7] = ["+", "&&", "||", "|", "&", "^", ":"];
const SCALARS: &str = "int float double bool short size_t";

fn binding(word: &CommonWord) -> Option<usize> {
    let level = LEVELS.iter().position(|all| all.split(' ').any(|it| it == word.text));
    match level {
        _ if word.text == "," => Some(1),
        _ if is_assignment(word) && word.text.ends_with('=') => Some(2),
        level => level.map(|level| CHOICE + level),
    }
}

fn is_operand(word: &CommonWord) -> bool {
    word.text.contains(|c: char| c.is_alphanumeric() || c == '_') && word.text != "return"
}

fn ends_operand(word: &CommonWord) -> bool {
    word.nesting() < 0 || word.nesting() == 0 && is_operand(word) || word.is(&["++", "--"])
}

pub(super) fn is_scalar_type(word: &CommonWord) -> bool {
    SCALARS.split(' ').any(|it| it == word.text)
        || ["unsigned ", "signed ", "long "].iter().any(|it| word.text.starts_with(it))
}

/// Of the operator that binds least, among those in no brackets.
fn loosest(words: &[CommonWord]) -> usize {
    let (mut depth, mut least) = (0, if is_operand(&words[0]) { OPERAND } else { PREFIX });
    for (at, word) in words.iter().enumerate() {
        if depth == 0 && at > 0 && ends_operand(&words[at - 1]) {
            least = least.min(binding(word).unwrap_or(OPERAND));
        }
        depth += word.nesting();
    }
    least
}

fn are_needless(words: &[CommonWord], open: usize, close: usize) -> bool {
    let (before, after) = (open.checked_sub(1).map(|it| &words[it]), words.get(close + 1));
    let inside = &words[open + 1..close];
    let is_cast = inside.last().is_none_or(|last| last.text == "*" || is_scalar_type(last))
        || after.is_some_and(|it| is_operand(it) || it.text == "(");
    if is_cast
        || before.is_some_and(|it| {
            is_operand(it) && it.nesting() == 0 || it.text == ">" && !words[open].is_spaced
        })
    {
        return false;
    }
    let left = match before {
        Some(word) if word.nesting() > 0 || word.is(&[";", "return"]) => 0,
        Some(word) if open > 1 && ends_operand(&words[open - 2]) => binding(word).unwrap_or(PREFIX),
        Some(_) => PREFIX,
        None => 0,
    };
    let right = match after {
        Some(word) if word.is(&["[", ".", "->", "++", "--"]) => OPERAND,
        word => word.and_then(binding).unwrap_or(0),
    };
    let inner = loosest(inside);
    (inner > left || inner == left && before.is_some_and(|it| it.is(&REGROUPS)))
        && (inner > right || inner == right && inner != CHOICE)
        && inner > 1
}

/// Looks only at the opening brackets that `may_go`.
pub(super) fn remove_needless(words: &mut Vec<CommonWord>, may_go: impl Fn(&CommonWord) -> bool) {
    for open in (0..words.len()).rev() {
        let is_open = words[open].text == "(" && may_go(&words[open]);
        let close = is_open.then(|| closer(words, open)).flatten();
        if let Some(close) = close.filter(|close| are_needless(words, open, *close)) {
            words.remove(close);
            words[open].is_spaced = words.remove(open).is_spaced;
        }
    }
}
