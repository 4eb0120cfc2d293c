//! Finds the names that stand for each other: those that are most often in the same place of two twins.

use std::collections::BTreeMap;

use similar::DiffOp;

use super::forms::RowForm;
use super::rows::RowKind;
use super::symbols::{SideCode, Symbol, SymbolKind};
use super::words::CommonWord;
use crate::source::line_diff;

/// The votes for two names: from a use in twins of one shape or of two, from declarations that are
/// equal or are not, from the same place in two lists of parameters likewise, and from being spelled alike.
/// One wrong use must not outvote a declaration, or the mistake would look like another name.
const USE: [f64; 2] = [1.0, 0.6];
const DECLARATION: [f64; 2] = [1.5, 0.5];
const PARAMETER: [f64; 2] = [1.2, 0.4];
const SAME_SPELLING: f64 = 1.0;
/// For two defines.
const SAME_VALUE: f64 = 1.0;
/// For two functions, from each pair of twins in them.
const BODY: f64 = 0.3;
/// The votes that are needed. A name that can be written out does not need a partner.
const ENOUGH: f64 = 0.5;
const ENOUGH_IF_FOLDABLE: f64 = 1.1;

/// For each of one side's symbols: its group. A group has the symbols of both sides that stand for each
/// other, and no two of one side that a row can use together.
#[derive(Default)]
pub(super) struct Names(Vec<Option<usize>>);

impl Names {
    pub fn group(&self, symbol: usize) -> Option<usize> {
        *self.0.get(symbol)?
    }

    pub fn key(&self, word: &CommonWord) -> String {
        match word.symbol.and_then(|it| self.group(it)) {
            Some(group) => format!("#{group}"),
            None if word.is(&["fmin", "fmax", "fabs"]) => word.text[1..].to_owned(),
            None => word.text.clone(),
        }
    }
}

type Votes = BTreeMap<[usize; 2], f64>;

fn parameters<'a>(head: &'a [&'a str]) -> Option<&'a [&'a str]> {
    head.rsplit(|word| *word == "(").next()
}

fn add_votes(votes: &mut Votes, code: &[SideCode; 2], rows: [usize; 2], [a, b]: [&RowForm; 2]) {
    let shapes = [a.shape(), b.shape()];
    let unequal_keys = a.keys.iter().zip(&b.keys).filter(|(a, b)| a != b).count();
    let declares = |side: usize, symbol| code[side].rows[rows[side]].declared.contains(&symbol);
    for change in line_diff::changes(&shapes[0], &shapes[1]) {
        let DiffOp::Equal { old_index, new_index, len } = change else { continue };
        for (own, theirs) in a.words[old_index..][..len].iter().zip(&b.words[new_index..]) {
            let Some((own, theirs)) = own.symbol.zip(theirs.symbol) else { continue };
            let is_unlike = shapes[0] != shapes[1];
            *votes.entry([own, theirs]).or_default() += match a.kind {
                _ if !declares(0, own) && !declares(1, theirs) => {
                    let is_call = code[0].symbols[own].kind == SymbolKind::Function;
                    USE[usize::from(is_unlike && !is_call)]
                }
                RowKind::Head if code[0].symbols[own].kind == SymbolKind::Function => BODY,
                RowKind::Head if a.function.is_none() || a.function != b.function => 0.0,
                RowKind::Head => {
                    PARAMETER[usize::from(parameters(&shapes[0]) != parameters(&shapes[1]))]
                }
                _ => DECLARATION[usize::from(is_unlike || unequal_keys > 1)],
            };
        }
    }
    if let Some((own, theirs)) = code[0].function_of(rows[0]).zip(code[1].function_of(rows[1])) {
        *votes.entry([own, theirs]).or_default() += BODY * a.likeness(b);
    }
}

/// `is_foldable` gets a side and a symbol.
pub(super) fn match_names(
    code: &[SideCode; 2],
    forms: &[Vec<RowForm>; 2],
    pairs: &[[usize; 2]],
    is_foldable: impl Fn(usize, usize) -> bool,
) -> [Names; 2] {
    let mut votes = Votes::new();
    pairs
        .iter()
        .for_each(|&[a, b]| add_votes(&mut votes, code, [a, b], [&forms[0][a], &forms[1][b]]));
    let [first, second] = code.each_ref().map(|side| &side.symbols);
    let global = |all: &'_ [Symbol]| {
        let all = all.iter().enumerate().filter(|(_, it)| it.kind != SymbolKind::Variable);
        BTreeMap::from_iter(all.map(|(at, it)| (it.name.clone(), at)))
    };
    let theirs = global(second);
    for pair in global(first).iter().filter_map(|(name, own)| Some([*own, *theirs.get(name)?])) {
        *votes.entry(pair).or_default() += BODY;
    }
    let mut votes = Vec::from_iter(votes.into_iter().map(|([a, b], count)| {
        let [own, theirs] = [&forms[0][first[a].row], &forms[1][second[b].row]];
        let is_define = first[a].kind == SymbolKind::Macro && own.kind == RowKind::Directive;
        let spelling = if first[a].name == second[b].name { SAME_SPELLING } else { 0.0 };
        let value =
            if is_define && own.keys.get(2..) == theirs.keys.get(2..) { SAME_VALUE } else { 0.0 };
        ([a, b], count + spelling + value)
    }));
    votes.retain(|&([a, b], count)| {
        let enough =
            if is_foldable(0, a) || is_foldable(1, b) { ENOUGH_IF_FOLDABLE } else { ENOUGH };
        (first[a].kind, &first[a].vector) == (second[b].kind, &second[b].vector) && count >= enough
    });
    votes.sort_by(|a, b| b.1.total_cmp(&a.1));
    grouped([first, second], votes.into_iter().map(|(pair, _)| pair))
}

/// Takes the pairs in their order. Two groups are never joined.
fn grouped(symbols: [&Vec<Symbol>; 2], pairs: impl Iterator<Item = [usize; 2]>) -> [Names; 2] {
    let mut names = symbols.map(|all| Names(vec![None; all.len()]));
    let mut groups = Vec::<[Vec<usize>; 2]>::new();
    for pair in pairs {
        let group = match [0, 1].map(|side| names[side].0[pair[side]]) {
            [Some(_), Some(_)] => continue,
            [a, b] => a.or(b).unwrap_or(groups.len()),
        };
        groups.resize(groups.len().max(group + 1), Default::default());
        for side in 0..2 {
            let scope = |symbol: usize| &symbols[side][symbol].scope;
            let own = scope(pair[side]);
            let meets = |it: &usize| scope(*it).start < own.end && own.start < scope(*it).end;
            if !groups[group][side].iter().any(meets) {
                groups[group][side].push(pair[side]);
                names[side].0[pair[side]] = Some(group);
            }
        }
    }
    names
}
