//! Writing JSON.

use std::fmt::Display;

pub fn text(raw: &str) -> String {
    let mut quoted = String::from('"');
    for c in raw.chars() {
        match c {
            '"' | '\\' | '\0'..' ' => quoted += &format!("\\u{:04x}", c as u32),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(","))
}

pub fn or_null(value: Option<impl Display>) -> String {
    value.map_or("null".into(), |it| it.to_string())
}

/// Each value must be JSON already.
macro_rules! object {
    ($($key:ident: $value:expr),* $(,)?) => {
        format!("{{{}}}", [$(format!("\"{}\":{}", stringify!($key), $value)),*].join(","))
    };
}
pub(crate) use object;
