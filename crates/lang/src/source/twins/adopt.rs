//! Edits that give one side the other side's form of some differences.

use std::ops::Range;

use similar::DiffOp;

use super::guards;
use super::symbols::SymbolKind;
use super::words::CommonWord;
use super::{Difference, Twins};
use crate::source::line_diff;
use crate::source::rewrite::Edit;

/// How the macros start that both languages have.
const STANDARD: &str = "M_ FLT_ DBL_ INT_ UINT_ LONG_ ULONG_ CLK_ INFINITY NAN";

/// Whether the two would be read as one word.
fn touch(first: &str, second: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    first.ends_with(is_in_name) && second.starts_with(is_in_name)
}

impl Twins {
    /// Each edit, with the index of its file. A difference that has no place in this side is left out.
    pub fn adopt(&self, side: usize, wanted: &[&Difference]) -> Vec<(usize, Edit)> {
        let all = self.with_needed(side, wanted);
        let (in_words, others): (Vec<&Difference>, _) = all.iter().partition(|it| it.is_in_words);
        let merged = Vec::from_iter(in_words.iter().map(|it| it.rows[side][0]));
        let mut edits =
            Vec::from_iter(others.iter().filter_map(|it| self.reshape(side, it, &merged)));
        let with_vectors = others.iter().any(|it| {
            let mut rows =
                (0..2).flat_map(|side| it.rows[side].iter().map(move |row| (side, *row)));
            rows.any(|(side, row)| {
                self.rows(side)[row]
                    .declared
                    .iter()
                    .any(|it| self.code[side].symbols[*it].vector.is_some())
            })
        });
        for own in merged {
            edits.extend(
                self.merge(side, own, with_vectors)
                    .into_iter()
                    .map(|it| (self.rows(side)[own].file, it)),
            );
        }
        // An edit of several rows has those of each of them in it.
        edits
            .sort_by_key(|(file, it)| (*file, it.range.start, !it.range.is_empty(), !it.range.end));
        edits.dedup_by(|later, first| {
            later == first || later.0 == first.0 && later.1.range.start < first.1.range.end
        });
        edits
    }

    /// Whether it is a variable that the other side has no name for, and that is not written out.
    pub(super) fn is_private(&self, side: usize, symbol: usize) -> bool {
        self.code[side].symbols[symbol].kind == SymbolKind::Variable
            && self.alignment.names[side].group(symbol).is_none()
            && !self.alignment.foldings[side].has(symbol)
    }

    /// Whether these of the words have, or are a part of, a vector that the other side keeps as scalars.
    pub(super) fn has_lone_vector(
        &self,
        side: usize,
        words: &[CommonWord],
        part: Range<usize>,
    ) -> bool {
        let is_vector = |at: usize| {
            words[at].symbol.is_some_and(|it| {
                self.code[side].symbols[it].vector.is_some() && self.is_private(side, it)
            })
        };
        part.into_iter().any(|at| {
            let of_vector = |dot: usize| dot > 0 && words[dot].text == "." && is_vector(dot - 1);
            let is_swizzle =
                at > 0 && words[at - 1].text == "." && words[at].is(&["xy", "zw", "xyz"]);
            is_vector(at) || of_vector(at) || of_vector(at.saturating_sub(1)) || is_swizzle
        })
    }

    /// Whether the words have a type or a constant that only their side knows, such as a template's
    /// parameter or a define from the pair file.
    pub(super) fn has_foreign_name(&self, side: usize, words: &[CommonWord]) -> bool {
        words.iter().any(|word| match word.symbol {
            Some(it) => {
                self.code[side].symbols[it].kind == SymbolKind::Macro
                    && self.alignment.names[side].group(it).is_none()
            }
            None => {
                word.is_name()
                    && word.text.starts_with(char::is_uppercase)
                    && !STANDARD.split(' ').any(|start| word.text.starts_with(start))
                    && !self.texts[1 - side].iter().any(|text| text.contains(&word.text))
            }
        })
    }

    /// A variable that comes or goes takes all its uses with it, and so does a mistake in a folded name.
    fn with_needed<'a>(&'a self, side: usize, wanted: &[&'a Difference]) -> Vec<&'a Difference> {
        let symbols = |side: usize, it: &Difference| {
            let words =
                it.rows[side].iter().flat_map(|row| &self.alignment.forms[side][*row].words);
            Vec::from_iter(
                words.filter_map(|word| word.symbol).filter(|it| self.is_private(side, *it)),
            )
        };
        let needs = |one: &Difference, other: &Difference| {
            let is_removed = |it: &usize| {
                !one.is_in_words && one.rows[side].contains(&self.code[side].symbols[*it].row)
            };
            let shares_line = |side: usize| {
                one.is_in_words
                    && other.is_in_words
                    && one.lines[side][0].0 == other.lines[side][0].0
            };
            let is_taken = |it: &usize| {
                let symbol = &self.code[1 - side].symbols[*it];
                symbol.vector.is_none()
                    || !one.is_in_words && one.rows[1 - side].contains(&symbol.row)
            };
            symbols(1 - side, one)
                .iter()
                .any(|it| is_taken(it) && symbols(1 - side, other).contains(it))
                || symbols(side, one)
                    .iter()
                    .any(|it| is_removed(it) && symbols(side, other).contains(it))
                || (0..2).any(shares_line)
        };
        let (mut all, mut next) = (wanted.to_vec(), 0);
        while let Some(one) = all.get(next).copied() {
            let is_there = |it: &Difference| {
                all.iter().any(|own| own.rows == it.rows && own.is_in_words == it.is_in_words)
            };
            let needed = self.differences.iter().filter(|it| !is_there(it) && needs(one, it));
            all.extend(Vec::from_iter(needed));
            next += 1;
        }
        all
    }

    /// Gives a row its twin's words. Those that the two share stay as this side spells them.
    /// Without `with_vectors`, a vector's parts do not replace scalars, or the other way round.
    pub(super) fn merge(&self, side: usize, row: usize, with_vectors: bool) -> Vec<Edit> {
        let twin = self.twin(side, row).expect("it has a twin");
        let [own, theirs] = [&self.rows(side)[row], &self.rows(1 - side)[twin]]
            .map(|row| <[_; 2]>::from(row.words.split_at(row.type_words)));
        let parts = own
            .into_iter()
            .zip(theirs)
            .filter(|(own, theirs)| !own.is_empty() && !theirs.is_empty());
        let edits = |(own, theirs): (&[CommonWord], _)| {
            let mut theirs = self.alignment.foldings[1 - side].written_out(theirs);
            if self.are_opposite(side, row) {
                theirs = guards::negated(&theirs);
            }
            let keys = [(side, own), (1 - side, &theirs[..])].map(|(side, words)| {
                Vec::from_iter(words.iter().map(|it| self.alignment.names[side].key(it)))
            });
            let [old, new] =
                keys.each_ref().map(|all| Vec::from_iter(all.iter().map(String::as_str)));
            let changes = line_diff::changes(&old, &new).into_iter();
            let changes = changes.filter(|it| {
                let is_vector = self.has_lone_vector(side, own, it.old_range())
                    || self.has_lone_vector(1 - side, &theirs, it.new_range());
                !matches!(it, DiffOp::Equal { .. })
                    && (with_vectors || !is_vector)
                    && !self.has_foreign_name(1 - side, &theirs[it.new_range()])
            });
            Vec::from_iter(
                changes.map(|it| self.replace(side, own, it.old_range(), &theirs, it.new_range())),
            )
        };
        parts.flat_map(edits).collect()
    }

    /// The new words are spaced as the other side has them.
    fn replace(
        &self,
        side: usize,
        own: &[CommonWord],
        gone: Range<usize>,
        theirs: &[CommonWord],
        new: Range<usize>,
    ) -> Edit {
        let source = &self.texts[side][self.rows(side)[own[0].row].file];
        let end_before =
            |at: usize| at.checked_sub(1).map_or(own[0].range.start, |it| own[it].range.end);
        let end = end_before(gone.end);
        let next = own.get(gone.end).map_or(end, |word| word.range.start);
        let (start, end) =
            (end_before(gone.start), if source[end..next] == *" " { next } else { end });
        let mut text = self.translate(side, own[0].row, &theirs[new.clone()], false);
        let is_spaced = |at: usize| at > 0 && theirs.get(at).is_some_and(|word| word.is_spaced);
        if !text.is_empty() && (is_spaced(new.start) || touch(&source[..start], &text)) {
            text.insert(0, ' ');
        }
        let last = if text.is_empty() { &source[..start] } else { &text };
        if is_spaced(new.end) && end == next || touch(last, &source[end..]) {
            text.push(' ');
        }
        Edit::replace(start..end, text)
    }

    /// The other side's words, in this side's language and with the names that it has near a row.
    pub(super) fn translate(
        &self,
        side: usize,
        near: usize,
        words: &[CommonWord],
        is_whole: bool,
    ) -> String {
        let dialect = self.dialects[side];
        spaced(words, |word| {
            let qualifiers = if is_whole { &*word.qualifiers[dialect as usize] } else { "" };
            match word.symbol {
                Some(symbol) => qualifiers.to_owned() + &self.name_for(side, near, symbol),
                None if dialect == self.dialects[1 - side] => qualifiers.to_owned() + &word.written,
                None => qualifiers.to_owned() + word.spelling(dialect),
            }
        })
    }

    fn name_for(&self, side: usize, near: usize, theirs: usize) -> String {
        let (own, name) = (&self.code[side].symbols, &self.code[1 - side].symbols[theirs].name);
        let group = self.alignment.names[1 - side].group(theirs);
        let partners = (0..own.len())
            .filter(|it| group.is_some() && self.alignment.names[side].group(*it) == group);
        let distance = |it: &usize| {
            if own[*it].scope.contains(&near) { 0 } else { own[*it].row.abs_diff(near) }
        };
        let function = |row: usize| self.rows(side)[row].function;
        let is_taken = own.iter().any(|it| {
            it.name == *name && (it.scope.contains(&near) || function(it.row) == function(near))
        });
        match partners.min_by_key(distance) {
            Some(partner) => own[partner].name.clone(),
            None if is_taken && self.is_private(1 - side, theirs) => format!("{name}2"),
            None => name.clone(),
        }
    }
}

/// The words as text, with the spaces that their source has between them.
pub(super) fn spaced(words: &[CommonWord], spell: impl Fn(&CommonWord) -> String) -> String {
    let mut text = String::new();
    for word in words {
        let new = spell(word);
        text += if touch(&text, &new) || word.is_spaced && !text.is_empty() { " " } else { "" };
        text += &new;
    }
    text
}
