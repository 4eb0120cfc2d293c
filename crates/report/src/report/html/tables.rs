//! Tables, and the coloured badges that show verdicts.

use maud::{Markup, html};

use crate::report::columns::{Align, Columns, TableCell};

pub(super) fn badge(cell: &TableCell) -> Markup {
    html! {
        @match cell.tone {
            Some(tone) => span.badge.(tone) { (cell.text) },
            None => (cell.text),
        }
    }
}

pub fn table(columns: &Columns) -> Markup {
    let right = |column: usize| columns.headers[column].1 == Align::Right;
    html! {
        @if !columns.rows.is_empty() {
            div.scroll { table {
                thead { tr {
                    @for (at, (header, _)) in columns.headers.iter().enumerate() { th.right[right(at)] { (header) } }
                } }
                tbody { @for row in &columns.rows {
                    tr { @for (at, cell) in row.iter().enumerate() { td.right[right(at)] { (badge(cell)) } } }
                } }
            } }
        }
    }
}
