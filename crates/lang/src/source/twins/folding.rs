//! Writes out what only one side has a name for: a macro, a type, a variable that is set once, or a function
//! that only returns an expression. The two sides' rows can then be equal.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::brackets;
use super::rows::{RowKind, ancestors};
use super::symbols::{SideCode, SymbolKind, is_assignment};
use super::words::{CommonWord, closer, list};

const MOST_NESTED: usize = 8;
const MOST_WORDS: usize = 400;
/// A variable of such a type changes the value that it is given.
const CONVERTING: [&str; 9] =
    ["double", "long", "size_t", "short", "char", "half", "volatile", "__shared__", "__constant__"];

/// OpenCL's functions that CUDA lacks.
static BUILT_INS: LazyLock<HashMap<String, Definition>> = LazyLock::new(|| {
    let code = SideCode::of(&["#define clamp(a, b, c) min(max(a, b), c)
        #define mad(a, b, c) a * b + c
        #define mad24(a, b, c) a * b + c
        #define mul24(a, b) a * b
        #define mix(a, b, c) a + (b - a) * c
        #define select(a, b, c) c ? b : a
        #define convert_float(a) (float)a
        #define convert_int(a) (int)a
        #define convert_uint(a) (uint)a
        #define atomic_inc(a) atomic_add(a, 1)
        #define atomic_dec(a) atomic_sub(a, 1)"
        .into()]);
    let define = |row: &super::CodeRow| {
        let definition = definition(&code, row.declared[0]).expect("it is a macro");
        (row.words[1].text.clone(), Definition { is_text: false, ..definition })
    };
    code.rows.iter().map(define).collect()
});

#[derive(Clone)]
pub(super) struct Definition {
    parameters: Option<Vec<String>>,
    body: Vec<CommonWord>,
    /// A macro puts no brackets around its body or its arguments.
    is_text: bool,
}

/// The symbols that are written out.
#[derive(Default)]
pub(super) struct Folding(HashMap<usize, Definition>);

pub(super) fn definition(code: &SideCode, symbol: usize) -> Option<Definition> {
    let own = &code.symbols[symbol];
    let row = Some(&code.rows[own.row]).filter(|row| row.declared[0] == symbol)?;
    let names = || row.declared[1..].iter().map(|it| code.symbols[*it].name.clone()).collect();
    let parameters = (own.kind == SymbolKind::Function).then(names);
    let body = match (row.kind, own.kind) {
        (RowKind::Directive, _) => {
            // Which of several definitions holds depends on conditions.
            let is_only = code.symbols.iter().filter(|it| it.name == own.name).count() == 1;
            let start = if parameters.is_some() { closer(&row.words, 2)? + 1 } else { 2 };
            Some(&row.words[start..])
                .filter(|body| is_only && !body.iter().any(|it| it.text == ";"))?
        }
        (RowKind::Statement, SymbolKind::Macro) => match &row.words[..] {
            [first, body @ .., name, _]
                if first.text == "typedef" && name.symbol == Some(symbol) =>
            {
                body
            }
            [first, _, _, body @ .., _] if first.text == "using" => body,
            _ => return None,
        },
        (RowKind::Head, SymbolKind::Function) => {
            let (last, before) = code.rows[own.row + 1..row.next].split_last()?;
            let is_named_value = |it: &super::CodeRow| {
                it.kind == RowKind::Statement
                    && it.declared.first().is_some_and(|it| definition(code, *it).is_some())
            };
            let is_expression = last.starts_with(&["return"]) && before.iter().all(is_named_value);
            last.words.get(1..last.words.len() - 1).filter(|_| is_expression)?
        }
        (RowKind::Statement, SymbolKind::Variable) if own.vector.is_none() => {
            let name = row.words.iter().position(|it| it.symbol == Some(symbol))?;
            let converts = |it: &CommonWord| CONVERTING.iter().any(|name| it.text.contains(name));
            let [equals, body @ .., _] = &row.words[name + 1..] else { return None };
            let is_plain = equals.text == "=" && !row.words[..name].iter().any(converts);
            Some(body).filter(|body| is_plain && is_same_at_each_use(code, symbol, body))?
        }
        _ => return None,
    };
    let is_text = row.kind == RowKind::Directive || own.kind == SymbolKind::Macro;
    (!body.is_empty()).then(|| Definition { parameters, body: body.to_vec(), is_text })
}

/// Whether the expression would give the variable's value, at about the same cost, wherever that is used.
fn is_same_at_each_use(code: &SideCode, symbol: usize, body: &[CommonWord]) -> bool {
    let (own, rows) = (&code.symbols[symbol], &code.rows);
    let loops = own.users.iter().flat_map(|user| ancestors(rows, *user).chain([*user]));
    let loop_end =
        loops.filter(|it| *it > own.row && rows[*it].is_loop()).map(|it| rows[it].next).max();
    let reads = body.iter().any(|it| it.text == "[");
    let calls =
        body.windows(2).any(|it| it[1].text == "(" && it[0].text.ends_with(char::is_alphanumeric));
    let end = own.users.last().copied().max(loop_end).unwrap_or(0).max(own.row + 1);
    let disturbs = |row: &super::CodeRow| {
        body.iter().filter_map(|it| it.symbol).any(|it| row.assigned.contains(&it))
            || reads && row.has_word(&["__syncthreads()"])
    };
    let acts = |it: &CommonWord| is_assignment(it) || it.text == "{" || it.text.starts_with("atom");
    !(loop_end.is_some() && (reads || calls)
        || body.iter().any(acts)
        || own.users.iter().any(|user| rows[*user].assigned.contains(&symbol))
        || rows[own.row + 1..end].iter().any(disturbs))
}

impl Folding {
    /// `definitions` has one entry for each symbol.
    pub fn of(
        code: &SideCode,
        definitions: &[Option<Definition>],
        is_private: impl Fn(usize) -> bool,
    ) -> Self {
        let is_folded = |symbol: usize| definitions[symbol].is_some() && is_private(symbol);
        let folded = |symbol: usize| {
            let is_wanted = is_folded(symbol)
                || code.function_of(code.symbols[symbol].row).is_some_and(is_folded);
            Some((symbol, definitions[symbol].clone().filter(|_| is_wanted)?))
        };
        Self((0..code.symbols.len()).filter_map(folded).collect())
    }

    /// Whether the row is only a part of the rows that use its name.
    pub fn has_row(&self, code: &SideCode, row: usize) -> bool {
        let names =
            code.rows[row].declared.first().copied().into_iter().chain(code.function_of(row));
        names.into_iter().any(|symbol| self.0.contains_key(&symbol))
    }

    pub fn has(&self, symbol: usize) -> bool {
        self.0.contains_key(&symbol)
    }

    /// Each word keeps the row and the line that it comes from.
    pub fn written_out(&self, words: &[CommonWord]) -> Vec<CommonWord> {
        let mut all = self.expand(words, MOST_NESTED);
        brackets::remove_needless(&mut all, |added| added.range.is_empty());
        all
    }

    fn expand(&self, words: &[CommonWord], depth: usize) -> Vec<CommonWord> {
        let (mut all, mut at) = (Vec::new(), 0);
        while at < words.len() {
            let may_grow = depth > 0 && all.len() < MOST_WORDS;
            let (count, new) = may_grow
                .then(|| self.use_of(&words[at..], depth - 1))
                .flatten()
                .unwrap_or_else(|| (1, vec![words[at].clone()]));
            all.extend(new);
            at += count;
        }
        all
    }

    /// If the words start with a folded name: how many of them are its use, and what they stand for.
    fn use_of(&self, words: &[CommonWord], depth: usize) -> Option<(usize, Vec<CommonWord>)> {
        let name = &words[0];
        let own = name.symbol.map_or_else(|| BUILT_INS.get(&name.text), |it| self.0.get(&it))?;
        let bracketed = |mut words: Vec<CommonWord>| {
            let [mut open, mut close] = ["(", ")"].map(|text| name.replaced_by(text));
            (open.range, close.range, close.is_spaced) = (0..0, 0..0, false);
            words[0].is_spaced = false;
            if own.is_text { words } else { [vec![open], words, vec![close]].concat() }
        };
        let (mut count, mut arguments) = (1, Vec::new());
        if let Some(parameters) = &own.parameters {
            count = closer(words, 1).filter(|_| words[1].text == "(")? + 1;
            let given =
                Some(list(&words[2..count - 1])).filter(|it| it.len() == parameters.len())?;
            let given = given.into_iter().map(|it| self.expand(it, depth));
            arguments = Vec::from_iter(parameters.iter().zip(given));
        }
        let mut body = own.body.clone();
        for word in body.iter_mut().filter(|_| name.symbol.is_none()) {
            (word.row, word.line, word.symbol) = (name.row, name.line, None);
        }
        let (mut all, mut is_member) = (Vec::new(), false);
        for word in self.expand(&body, depth) {
            let (start, argument) = (all.len(), arguments.iter().find(|it| *it.0 == word.text));
            match argument.filter(|_| !is_member) {
                Some((_, given)) => all.extend(bracketed(given.clone())),
                None => all.push(word.clone()),
            }
            (all[start].is_spaced, is_member) = (word.is_spaced, word.is(&[".", "->"]));
            // Each use of a parameter repeats its argument, so nested calls grow without bound.
            (all.len() <= 4 * MOST_WORDS).then_some(())?;
        }
        let mut all = bracketed(all);
        all[0].is_spaced = name.is_spaced;
        Some((count, all))
    }
}
