//! A side's sources as a list of rows: statements, heads of loops and branches, and directives.
//! Braces are in no row, so the layout of the code does not matter.

use std::ops::{Range, RangeInclusive};

use super::symbols::declared_at;
use super::words::{CommonWord, common_words, list};
use crate::source::tokens::{Directive, Token, Tokens, closing};

const CONTROL_WORDS: [&str; 4] = ["if", "for", "while", "switch"];

#[derive(Debug, Clone)]
pub struct CodeRow {
    /// An index into its side's files.
    pub file: usize,
    pub lines: RangeInclusive<u32>,
    /// `int a = 1, b = 2;` is two rows. Each has the type's words, and the range of the whole.
    pub(super) range: Range<usize>,
    /// Where the code that it governs ends.
    pub(super) end: usize,
    pub(super) words: Vec<CommonWord>,
    /// In a declaration: how many of the words are its type.
    pub(super) type_words: usize,
    pub(super) kind: RowKind,
    /// The row that governs it, and whether it does so with no braces.
    pub(super) parent: Option<usize>,
    pub(super) is_bare_body: bool,
    /// The index of the first later row that it does not govern.
    pub(super) next: usize,
    /// The head of the function that it is a part of.
    pub(super) function: Option<usize>,
    /// Indices into its side's symbols. A function's name comes before its parameters.
    pub(super) declared: Vec<usize>,
    pub(super) assigned: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RowKind {
    Statement,
    Control,
    /// Of a function, a struct or a namespace.
    Head,
    Directive,
}

impl CodeRow {
    pub fn has_word(&self, wanted: &[&str]) -> bool {
        self.words.iter().any(|word| word.is(wanted))
    }

    pub(super) fn starts_with(&self, wanted: &[&str]) -> bool {
        self.words[0].is(wanted)
    }

    pub(super) fn is_loop(&self) -> bool {
        self.starts_with(&["for", "while", "do"])
    }

    pub(super) fn is_define(&self) -> bool {
        self.kind == RowKind::Directive && self.starts_with(&["define"])
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = usize> {
        self.words.iter().filter_map(|word| word.symbol)
    }
}

/// The rows that govern a row, from the inside.
pub(super) fn ancestors(rows: &[CodeRow], row: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(rows[row].parent, |row| rows[*row].parent)
}

/// A row that governs later ones, and whether it has braces. A bare block has no row.
type Open = (Option<usize>, bool);

struct RowReader<'a> {
    rows: &'a mut Vec<CodeRow>,
    file: usize,
    line_starts: Vec<usize>,
    open: Vec<Open>,
    /// Since the last row, from the inside. An `else` opens some of them again.
    closed: Vec<Open>,
}

pub(super) fn add_rows(rows: &mut Vec<CodeRow>, file: usize, text: &str) {
    let line_starts =
        std::iter::once(0).chain(text.match_indices('\n').map(|it| it.0 + 1)).collect();
    let mut reader = RowReader { rows, file, line_starts, open: Vec::new(), closed: Vec::new() };
    let Tokens { code, directives } = Tokens::of(text);
    let mut directives =
        directives.iter().filter(|it| ["define", "pragma"].contains(&it.word(0))).peekable();
    let mut at = 0;
    loop {
        let is_next =
            |it: &&Directive| code.get(at).is_none_or(|token| it.range.start < token.start);
        while let Some(directive) = directives.next_if(is_next) {
            if let Some(row) = reader.add(&directive.tokens, RowKind::Directive) {
                reader.rows[row].range.start = directive.range.start;
            }
        }
        if at >= code.len() {
            return;
        }
        at += reader.take(&code[at..]);
    }
}

/// The words of a statement, once for each name that it declares, with the length of their type.
fn declarations(words: Vec<CommonWord>) -> (Vec<Vec<CommonWord>>, usize) {
    let is_pointer = |word: &CommonWord| word.is(&["*", "&"]);
    let name = declared_at(&words, RowKind::Statement).first().copied().unwrap_or(0);
    let type_words = words[..name].iter().rposition(|it| !is_pointer(it)).map_or(0, |at| at + 1);
    let Some((end, rest)) = words[type_words..].split_last() else { return (vec![words], 0) };
    let is_declarator = |part: &&[CommonWord]| {
        let mut own = part.iter().skip_while(|it| is_pointer(it));
        own.next().is_some_and(CommonWord::is_name)
            && own.next().is_none_or(|it| it.is(&["=", "["]))
    };
    let parts = list(rest);
    if type_words == 0 || end.text != ";" || parts.len() < 2 || !parts.iter().all(is_declarator) {
        return (vec![words], type_words);
    }
    let whole = |part: &&[CommonWord]| {
        let after = part[part.len() - 1].range.end;
        let mut end = end.clone();
        end.range = after..after;
        [&words[..type_words], part, &[end]].concat()
    };
    (parts.iter().map(whole).collect(), type_words)
}

impl RowReader<'_> {
    /// The last row that the tokens make.
    fn add(&mut self, tokens: &[Token], kind: RowKind) -> Option<usize> {
        let range = tokens[0].start..tokens[tokens.len() - 1].end();
        let words = Some(common_words(tokens)).filter(|words| !words.is_empty())?;
        let (all, type_words) =
            if kind == RowKind::Statement { declarations(words) } else { (vec![words], 0) };
        let line = |offset| self.line_starts.partition_point(|start| *start <= offset) as u32;
        let parent = self.open.iter().rev().find_map(|(row, _)| *row);
        for mut words in all {
            let row = self.rows.len();
            words.iter_mut().for_each(|word| (word.row, word.line) = (row, line(word.range.start)));
            let is_function = kind == RowKind::Head && words.iter().any(|word| word.text == "(");
            let outer = parent.and_then(|parent| self.rows[parent].function);
            self.rows.push(CodeRow {
                file: self.file,
                lines: words[type_words].line..=words[words.len() - 1].line,
                end: range.end,
                range: range.clone(),
                words,
                type_words,
                kind,
                parent,
                is_bare_body: kind != RowKind::Directive
                    && self.open.last().is_some_and(|(_, has_braces)| !has_braces),
                next: row + 1,
                function: outer.or(is_function.then_some(row)),
                declared: Vec::new(),
                assigned: Vec::new(),
            });
            self.open.iter().filter_map(|it| it.0).for_each(|it| self.rows[it].next = row + 1);
        }
        self.closed.clear();
        Some(self.rows.len() - 1)
    }

    /// Ends the rows that govern one statement, which has ended here.
    fn close_bare(&mut self, end: usize) {
        while let Some(open) = self.open.pop_if(|(_, has_braces)| !*has_braces) {
            open.0.into_iter().for_each(|row| self.rows[row].end = end);
            self.closed.push(open);
        }
    }

    /// An `else` is inside whatever its `if` is in.
    fn reopen_for_else(&mut self) {
        let is_if = |it: &Open| it.0.is_some_and(|row| self.rows[row].starts_with(&["if"]));
        let outer = self.closed.iter().position(is_if).map_or(&[][..], |at| &self.closed[at + 1..]);
        self.open.extend(outer.iter().rev());
    }

    /// Reads a row or a brace, and says how many tokens that took.
    fn take(&mut self, code: &[Token]) -> usize {
        let (count, kind) = match code[0].text {
            "{" => {
                match self.open.last_mut() {
                    Some((_, has_braces @ false)) => *has_braces = true,
                    _ => self.open.push((None, true)),
                }
                return 1;
            }
            "}" | ";" => {
                if let Some((_, has_braces)) = self.open.last_mut().filter(|_| code[0].text == "}")
                {
                    *has_braces = false;
                    self.closed.clear();
                }
                self.close_bare(code[0].end());
                return 1;
            }
            "else" => {
                self.reopen_for_else();
                (1, RowKind::Control)
            }
            "do" => (1, RowKind::Control),
            word if CONTROL_WORDS.contains(&word) => {
                let open = code.iter().position(|token| token.text == "(").unwrap_or(0);
                (closing(code, open).unwrap_or(0) + 1, RowKind::Control)
            }
            _ => statement(code),
        };
        let row = self.add(&code[..count], kind);
        match kind {
            RowKind::Statement => self.close_bare(code[count - 1].end()),
            _ => self.open.push((row, false)),
        }
        count
    }
}

/// The tokens up to the end of a statement, or up to the brace after a head.
fn statement(code: &[Token]) -> (usize, RowKind) {
    let (mut at, mut has_value) = (0, false);
    while let Some(token) = code.get(at) {
        match token.text {
            ";" => return (at + 1, RowKind::Statement),
            "}" => break,
            "{" if !has_value => return (at, RowKind::Head),
            "{" | "(" | "[" => at = closing(code, at).unwrap_or(at),
            "=" | "return" => {
                has_value = !code[..at].iter().any(|it| ["template", "operator"].contains(&it.text))
            }
            _ => {}
        }
        at += 1;
    }
    (at.max(1), RowKind::Statement)
}
