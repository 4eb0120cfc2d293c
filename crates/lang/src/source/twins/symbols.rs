//! What each name in a side's rows stands for. Two functions may use one name for different things.

use std::collections::HashMap;
use std::ops::Range;

use super::rows::{self, CodeRow, RowKind};
use super::words::{CommonWord, VECTOR_TYPES, closer};

const NOT_TYPES: [&str; 5] = ["return", "else", "case", "goto", "do"];
/// These fields are a vector's too.
const AXES: [&str; 4] = ["x", "y", "z", "w"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SymbolKind {
    Variable,
    /// Or a macro with parameters.
    Function,
    /// Or a type.
    Macro,
    Field,
}

#[derive(Debug, Clone)]
pub(super) struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    /// Its type, if that is such as `float4`.
    pub vector: Option<String>,
    /// The row that declares it, and those that can use it.
    pub row: usize,
    pub scope: Range<usize>,
    /// The other rows that have it.
    pub users: Vec<usize>,
}

/// One side's code.
pub(super) struct SideCode {
    pub rows: Vec<CodeRow>,
    pub symbols: Vec<Symbol>,
}

impl SideCode {
    /// The first text is the kernel's file, and the others are its headers.
    pub fn of(texts: &[String]) -> Self {
        let mut this = Self { rows: Vec::new(), symbols: Vec::new() };
        for file in (1..texts.len()).chain(0..texts.len().min(1)) {
            rows::add_rows(&mut this.rows, file, &texts[file]);
        }
        let mut by_name = HashMap::<String, Vec<usize>>::new();
        for row in 0..this.rows.len() {
            for at in this.declared_in(row) {
                let symbol = this.symbol_at(row, at);
                this.rows[row].words[at].symbol = Some(this.symbols.len());
                this.rows[row].declared.push(this.symbols.len());
                by_name.entry(symbol.name.clone()).or_default().push(this.symbols.len());
                this.symbols.push(symbol);
            }
        }
        (0..this.rows.len()).for_each(|row| this.resolve(row, &by_name));
        this
    }

    /// The name of the function that a row is in.
    pub fn function_of(&self, row: usize) -> Option<usize> {
        self.rows[self.rows[row].function?].declared.first().copied()
    }

    fn declared_in(&self, row: usize) -> Vec<usize> {
        let own = &self.rows[row];
        // The end of `typedef struct { ... } Name;`.
        let is_type = own.function.is_none() && own.words.len() == 2 && own.words[0].is_name();
        match own.kind {
            RowKind::Statement if is_type => vec![0],
            RowKind::Statement if own.function.is_none() && is_prototype(own) => Vec::new(),
            kind => declared_at(&own.words, kind),
        }
    }

    fn symbol_at(&self, row: usize, at: usize) -> Symbol {
        let (own, everywhere) = (&self.rows[row], 0..self.rows.len());
        let parent = own.parent.map(|parent| &self.rows[parent]);
        let is_field = own.function.is_none() && parent.is_some_and(|it| it.has_word(&["struct"]));
        let has_parameters = own
            .words
            .get(at + 1)
            .is_some_and(|next| next.text == "(" && (own.kind == RowKind::Head || !next.is_spaced));
        let (kind, scope) = match own.kind {
            RowKind::Head | RowKind::Directive if own.declared.is_empty() => {
                (if has_parameters { SymbolKind::Function } else { SymbolKind::Macro }, everywhere)
            }
            RowKind::Statement if is_field => (SymbolKind::Field, everywhere),
            RowKind::Statement if at == 0 || own.starts_with(&["typedef", "using"]) => {
                (SymbolKind::Macro, everywhere)
            }
            RowKind::Statement => {
                let end = parent.filter(|_| own.function.is_some()).map(|it| it.next);
                (SymbolKind::Variable, row..end.unwrap_or(everywhere.end))
            }
            _ => (SymbolKind::Variable, row..own.next),
        };
        let of_type = own.words[..at].iter().rfind(|it| !it.is(&["*", "&"]));
        let vector = of_type
            .filter(|it| kind == SymbolKind::Variable && is_vector_type(it))
            .map(|it| it.text.clone());
        Symbol { name: own.words[at].text.clone(), kind, vector, row, scope, users: Vec::new() }
    }

    fn resolve(&mut self, row: usize, by_name: &HashMap<String, Vec<usize>>) {
        let (own, mut is_member) = (&mut self.rows[row], false);
        for word in &mut own.words {
            let fits = |it: &&usize| {
                let symbol = &self.symbols[**it];
                symbol.scope.contains(&row) && is_member == (symbol.kind == SymbolKind::Field)
            };
            let alike = by_name.get(&word.text).filter(|_| !(is_member && word.is(&AXES)));
            word.symbol = word.symbol.or(alike.and_then(|all| all.iter().rfind(fits).copied()));
            if let Some(symbol) = word.symbol.map(|it| &mut self.symbols[it])
                && symbol.row != row
                && symbol.users.last() != Some(&row)
            {
                symbol.users.push(row);
            }
            is_member = word.is(&[".", "->"]);
        }
        let changed = (0..own.words.len()).filter(|at| is_changed(&own.words, *at));
        own.assigned = changed.filter_map(|at| own.words[at].symbol).collect();
    }
}

fn is_vector_type(word: &CommonWord) -> bool {
    let scalar = word.text.strip_suffix(['2', '3', '4']);
    scalar.is_some_and(|scalar| VECTOR_TYPES.split(' ').any(|it| it == scalar))
}

fn is_prototype(row: &CodeRow) -> bool {
    row.type_words > 0 && row.words.get(row.type_words + 1).is_some_and(|it| it.text == "(")
}

pub(super) fn is_assignment(word: &CommonWord) -> bool {
    word.text.ends_with('=') && !word.is(&["==", "<=", ">=", "!="]) || word.is(&["++", "--"])
}

/// Whether the row assigns to this name or to a part of it, or takes its address.
fn is_changed(words: &[CommonWord], at: usize) -> bool {
    let mut after = at + 1;
    while let Some(word) = words.get(after).filter(|it| it.is(&["[", ".", "->"])) {
        after =
            if word.text == "[" { closer(words, after).unwrap_or(after) + 1 } else { after + 2 };
    }
    let is_before = |back: usize, any: &[&str]| at >= back && words[at - back].is(any);
    words.get(after).is_some_and(is_assignment)
        || is_before(1, &["++", "--"])
        || is_before(1, &["&"]) && is_before(2, &["(", ",", "="])
}

/// The indices of the names that the words declare.
pub(super) fn declared_at(words: &[CommonWord], kind: RowKind) -> Vec<usize> {
    let text = |at: usize| words.get(at).map_or("", |word| &word.text);
    let names = |range: Range<usize>| range.filter(|at| words[*at].is_name());
    if kind == RowKind::Directive {
        let has_parameters = text(2) == "(" && !words[2].is_spaced;
        let end = if has_parameters { closer(words, 2).unwrap_or(2) } else { words.len().min(2) };
        return names(1..end).filter(|_| text(0) == "define").collect();
    }
    let is_type = |at: usize| {
        text(at).ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && !NOT_TYPES.contains(&text(at))
            && !text(at).starts_with(|c: char| c.is_ascii_digit())
    };
    let start = if kind == RowKind::Control { 2 } else { 0 };
    let (mut declared, mut depth, mut list_depth) = (Vec::new(), 0, None);
    for (at, word) in words.iter().enumerate() {
        depth += word.nesting();
        list_depth = list_depth.filter(|_| word.text != ";");
        let before = at.wrapping_sub(1);
        let is_pointer = ["*", "&"].contains(&text(before))
            && is_type(at.wrapping_sub(2))
            && (kind == RowKind::Head
                || (start..at - 1).all(is_type) && [";", "=", ","].contains(&text(at + 1)));
        // Such as `Tile<float> tile`.
        let is_after_template = text(before) == ">"
            && kind == RowKind::Statement
            && declared.is_empty()
            && (0..at).find(|it| !is_type(*it)).is_some_and(|it| it > 0 && text(it) == "<");
        let is_declared = match kind {
            _ if !word.is_name() || word.text.starts_with("__") => false,
            RowKind::Head if depth == 0 => text(at + 1) == "(" || text(before) == "struct",
            RowKind::Head if declared.is_empty() => false,
            RowKind::Control if text(0) != "for" => false,
            _ => {
                ["=", ";", ",", "[", ")", "("].contains(&text(at + 1))
                    && (is_type(before)
                        || is_pointer
                        || is_after_template
                        || list_depth == Some(depth)
                            && text(before) == ","
                            && kind != RowKind::Head)
            }
        };
        if is_declared {
            list_depth = Some(depth);
            declared.push(at);
        }
    }
    declared
}
