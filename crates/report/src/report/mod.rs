//! Results as text, a file for each format.

mod answers;
pub mod changes;
mod check;
pub mod columns;
mod details;
mod diff;
mod document;
pub mod escape;
mod figures;
mod fleet;
mod histogram;
pub mod html;
mod indent;
mod junit;
mod markdown;
mod matrix;
mod next;
mod summary;
mod terminal;
pub mod units;

pub use check::check;
pub use details::{answer_details, details, warnings};
pub use diff::{Diff, Listing, diff};
pub use document::Document;
pub use html::html;
pub use junit::junit;
pub use markdown::markdown;
pub use next::to_explain;
pub use terminal::{table, tables};
