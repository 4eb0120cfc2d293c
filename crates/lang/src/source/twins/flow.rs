//! Which rows a row depends on: those that govern it, and those that set its names.

use super::rows::{RowKind, ancestors};
use super::symbols::SymbolKind;
use super::{LEAST_WEIGHT, Twins};

/// The part of a row's weight that goes to the row that governs or calls it, to a jump that can skip it,
/// to the last row that sets a name which it uses, to another such row, and to a row on its line.
const TO_PARENT: f64 = 0.9;
const TO_JUMP: f64 = 0.9;
const TO_LAST_SETTER: f64 = 0.85;
const TO_SETTER: f64 = 0.7;
const TO_NEIGHBOUR: f64 = 0.95;
/// A name that is set in more rows than this passes weight only to the nearest.
const MOST_SETTERS: usize = 8;

impl Twins {
    /// The loops and branches around a row, from the inside.
    pub fn governors(&self, side: usize, row: usize) -> impl Iterator<Item = usize> {
        let rows = self.rows(side);
        ancestors(rows, row).filter(|row| rows[*row].kind == RowKind::Control)
    }

    /// The rows that give a symbol its value: for a function, those that return one.
    fn all_setters(&self, side: usize, symbol: usize) -> Vec<usize> {
        let (rows, own) = (self.rows(side), &self.code[side].symbols[symbol]);
        let returns = (own.row..rows[own.row].next)
            .filter(|it| own.kind == SymbolKind::Function && rows[*it].starts_with(&["return"]));
        let assigning = own.users.iter().copied().filter(|it| rows[*it].assigned.contains(&symbol));
        [own.row].into_iter().chain(returns).chain(assigning).collect()
    }

    /// The rows that set the names which a row uses. Those that differ from the other side come first.
    pub fn setters(&self, side: usize, row: usize) -> Vec<usize> {
        let last = |symbol| self.all_setters(side, symbol).into_iter().rfind(|it| *it < row);
        let mut setters = Vec::from_iter(self.rows(side)[row].symbols().filter_map(last));
        setters.retain(|it| self.rows(side)[*it].kind != RowKind::Head);
        setters.sort_by_key(|setter| !self.differs(side, *setter));
        setters
    }

    /// For each function or macro of the side's own that a row calls inside an index: its last row.
    pub fn index_functions(&self, side: usize, row: usize) -> Vec<usize> {
        let mut depth = 0;
        let in_index = self.rows(side)[row].words.iter().filter(|it| {
            depth += i32::from(it.text == "[") - i32::from(it.text == "]");
            depth > 0
        });
        let symbols = in_index.filter_map(|it| Some(&self.code[side].symbols[it.symbol?]));
        let functions = symbols.filter(|it| it.kind == SymbolKind::Function);
        functions.map(|it| self.rows(side)[it.row].next - 1).collect()
    }

    /// Whether it is a `for` whose head has only its own counter, numbers and macros.
    pub fn is_fixed_loop(&self, side: usize, row: usize) -> bool {
        let own = &self.rows(side)[row];
        let is_fixed = |word: &super::words::CommonWord| match word.symbol {
            Some(it) => {
                own.declared.contains(&it) || self.code[side].symbols[it].kind == SymbolKind::Macro
            }
            None => {
                word.is(&["for", "int", "unsigned int"])
                    || !word.text.contains(['x', 'y', 'z', '_']) && !word.is_name()
            }
        };
        own.starts_with(&["for"]) && own.words.iter().all(is_fixed)
    }

    /// The declarations of what these rows index.
    pub fn array_declarations(&self, side: usize, rows: &[usize]) -> Vec<usize> {
        let pairs = rows.iter().flat_map(|row| self.rows(side)[*row].words.windows(2));
        let indexed = pairs.filter(|it| it[1].text == "[").filter_map(|it| it[0].symbol);
        let declarations = indexed.map(|it| self.code[side].symbols[it].row);
        declarations.filter(|row| self.rows(side)[*row].kind != RowKind::Head).collect()
    }

    /// The rows that a row depends on, each with the part of the weight that it gets.
    fn sources_of(&self, side: usize, row: usize) -> Vec<(usize, f64)> {
        let (rows, own) = (self.rows(side), &self.rows(side)[row]);
        if own.kind == RowKind::Head {
            let name = own.declared.first().filter(|_| own.function == Some(row));
            let calls = name.into_iter().flat_map(|it| &self.code[side].symbols[*it].users);
            return calls.map(|call| (*call, 1.0)).collect();
        }
        let mut all = Vec::from_iter(own.parent.map(|parent| (parent, TO_PARENT)));
        // A compiler's line for an instruction covers all rows on it, and a pragma is for the next row.
        all.extend(
            self.by_line[side][&(own.file, *own.lines.start())]
                .iter()
                .map(|it| (*it, TO_NEIGHBOUR)),
        );
        all.extend(
            row.checked_sub(1).filter(|it| rows[*it].starts_with(&["pragma"])).map(|it| (it, 1.0)),
        );
        let before = own.parent.map_or(row, |parent| parent + 1)..row;
        let jumps = before.chain((row..own.next).filter(|_| own.is_loop()));
        let jumps = jumps.filter(|it| rows[*it].starts_with(&["break", "continue", "return"]));
        all.extend(jumps.map(|it| (it, if it > row { 1.0 } else { TO_JUMP })));
        let branch = before_else(rows, row);
        all.extend(branch.map(|it| (it, 1.0)));
        for symbol in own.symbols() {
            let mut setters = self.all_setters(side, symbol);
            all.extend(setters.iter().rfind(|it| **it < row).map(|it| (*it, TO_LAST_SETTER)));
            setters[1..].sort_by_key(|it| it.abs_diff(row));
            all.extend(setters.into_iter().take(MOST_SETTERS).map(|it| (it, TO_SETTER)));
        }
        all
    }

    /// Passes a part of each row's weight on to the rows that it depends on.
    pub(super) fn spread(&self, side: usize, mut weights: Vec<f64>) -> Vec<f64> {
        let mut waiting =
            Vec::from_iter((0..weights.len()).filter(|it| weights[*it] > LEAST_WEIGHT));
        while let Some(at) = (0..waiting.len()).max_by_key(|at| weights[waiting[*at]].to_bits()) {
            let row = waiting.swap_remove(at);
            for (source, part) in self.sources_of(side, row) {
                if weights[row] * part > weights[source].max(LEAST_WEIGHT) {
                    weights[source] = weights[row] * part;
                    waiting.extend((!waiting.contains(&source)).then_some(source));
                }
            }
        }
        weights
    }
}

/// The `if` of an `else`.
fn before_else(rows: &[super::CodeRow], row: usize) -> Option<usize> {
    let own = Some(&rows[row]).filter(|own| own.starts_with(&["else"]))?;
    (0..row).rfind(|it| rows[*it].parent == own.parent)
}
