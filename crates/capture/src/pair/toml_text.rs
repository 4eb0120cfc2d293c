//! Values and tables as a pair file writes them, with keys in the order given.

use kparity_core::data::{Number, Scalar};

/// Each value is TOML already.
pub type Keys = Vec<(&'static str, String)>;

pub fn text(raw: &str) -> String {
    toml::Value::from(raw).to_string()
}

/// For a key in which `{` starts an expression.
pub fn template(raw: &str) -> String {
    text(&raw.replace('{', "{{").replace('}', "}}"))
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(", "))
}

/// A list of one item is the item alone.
pub fn one_or_list(mut items: Vec<String>) -> String {
    if items.len() == 1 { items.remove(0) } else { list(items) }
}

pub fn table<'a>(keys: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entry = |(key, value): (&str, String)| match key
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        true => format!("{key} = {value}"),
        false => format!("{} = {value}", text(key)),
    };
    format!("{{ {} }}", Vec::from_iter(keys.into_iter().map(entry)).join(", "))
}

pub fn section(heading: &str, keys: &Keys) -> String {
    format!("\n{heading}\n")
        + &String::from_iter(keys.iter().map(|(key, value)| format!("{key} = {value}\n")))
}

/// The shortest text that gives these very bits back.
pub fn number(scalar: Scalar, bytes: &[u8]) -> String {
    match scalar.read(bytes) {
        Number::Int(value) if i64::try_from(value).is_err() => text(&value.to_string()),
        Number::Int(value) => value.to_string(),
        Number::Float(value) if !value.is_finite() => toml::Value::from(value).to_string(),
        Number::Float(value) => {
            let short = format!("{:?}", value as f32);
            let is_exact = scalar != Scalar::F64
                && short.parse().is_ok_and(|back: f64| back as f32 == value as f32);
            if is_exact { short } else { format!("{value:?}") }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_float_is_read_back_with_its_own_bits() {
        // The last one's shortest text, read as a double, rounds to its neighbour.
        let special = [0.1, -0.0, f32::MAX, f32::NEG_INFINITY, 1e-45, f32::from_bits(0x15ae43fd)];
        for value in
            special.into_iter().chain((0..0x7f80_0000).step_by(999_983).map(f32::from_bits))
        {
            let read: toml::Value = number(Scalar::F32, &value.to_ne_bytes()).parse().unwrap();
            assert_eq!((read.as_float().unwrap() as f32).to_bits(), value.to_bits());
        }
        assert_eq!(number(Scalar::U64, &[0xff; 8]), "\"18446744073709551615\"");
    }
}
