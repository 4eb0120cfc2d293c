//! A row in the form in which it is compared with the other side's rows.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::brackets;
use super::folding::Folding;
use super::names::Names;
use super::rows::{CodeRow, RowKind};
use super::symbols::SideCode;
use super::words::CommonWord;

/// Rows that declare one name are at least this much alike.
const SAME_DECLARED: f64 = 0.8;
/// For rows of functions that are not each other's twins.
const IN_OTHER_FUNCTION: f64 = 0.85;

pub(super) struct RowForm {
    pub words: Vec<CommonWord>,
    pub type_words: usize,
    /// One for each word. It is the same for two names that stand for each other.
    pub keys: Vec<String>,
    /// The same with `_` for each declared name, or for a vector its type.
    shape: Vec<String>,
    /// Sorted hashes of the keys, and of the shape.
    bags: [Vec<u64>; 2],
    pub kind: RowKind,
    /// The groups of the name that it declares, and of its function.
    pub declared: Option<usize>,
    pub function: Option<usize>,
}

impl RowForm {
    pub fn of(code: &SideCode, row: usize, folding: &Folding, names: &Names) -> Self {
        let CodeRow { words, type_words, kind, declared, .. } = &code.rows[row];
        let (own_type, rest) = words.split_at(*type_words);
        let [own_type, mut rest] = [own_type, rest].map(|part| folding.written_out(part));
        brackets::remove_needless(&mut rest, |_| true);
        put_steps_last(&mut rest);
        let (type_words, words) = (own_type.len(), [own_type, rest].concat());
        let shape = |word: &CommonWord| match word.symbol {
            Some(it) => format!("_{}", code.symbols[it].vector.as_deref().unwrap_or_default()),
            None => names.key(word),
        };
        let mut this = Self {
            keys: words.iter().map(|word| names.key(word)).collect(),
            shape: words.iter().map(shape).collect(),
            words,
            type_words,
            bags: Default::default(),
            kind: *kind,
            declared: declared.first().and_then(|it| names.group(*it)),
            function: code.function_of(row).and_then(|it| names.group(it)),
        };
        this.bags = [this.keys(), this.shape()].map(|texts| {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            let mut bag = Vec::from_iter(texts.iter().map(|text| hasher.hash_one(text)));
            bag.sort_unstable();
            bag
        });
        this
    }

    pub fn keys(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    pub fn shape(&self) -> Vec<&str> {
        self.shape.iter().map(String::as_str).collect()
    }

    /// The index of the first word that is compared. A type counts only against a type.
    pub fn start_against(&self, other: &Self) -> usize {
        if other.type_words == 0 { self.type_words } else { 0 }
    }

    /// From 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        if self.kind != other.kind || self.kind == RowKind::Control && self.keys[0] != other.keys[0]
        {
            return 0.0;
        }
        let both = self.bags.iter().zip(&other.bags).map(|(a, b)| shared(a, b)).sum::<usize>();
        let by_words = both as f64 / (self.keys.len() + other.keys.len()) as f64;
        match self.declared.zip(other.declared) {
            _ if self.function != other.function => IN_OTHER_FUNCTION * by_words,
            Some((own, theirs)) if own == theirs => by_words.max(SAME_DECLARED),
            _ => by_words,
        }
    }
}

fn shared(a: &[u64], b: &[u64]) -> usize {
    let (mut i, mut j, mut count) = (0, 0, 0);
    while let Some((x, y)) = a.get(i).zip(b.get(j)) {
        (i, j, count) =
            (i + usize::from(x <= y), j + usize::from(y <= x), count + usize::from(x == y));
    }
    count
}

/// Where its value is not used, `++i` becomes `i++`.
fn put_steps_last(words: &mut [CommonWord]) {
    for at in 0..words.len().saturating_sub(2) {
        let is_alone =
            (at == 0 || words[at - 1].is(&[";", ","])) && words[at + 2].is(&[";", ")", ","]);
        if is_alone && words[at].is(&["++", "--"]) {
            words.swap(at, at + 1);
        }
    }
}
