//! What a command line changes in the pairs that it selects.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::side_spec::name_and_value;
use super::{Math, Sides};

/// The values that `--set` and `--sweep` give to params and defines, by name.
pub(super) type SetValues<'a> = BTreeMap<&'a str, &'a str>;

#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub set: Vec<Setting>,
    pub sweeps: Vec<Sweep>,
    pub math: Option<Math>,
    pub seed: u64,
    pub sides: Sides,
    /// A side with both a `binary` and a `source` is built from its source.
    pub prefers_source: bool,
}

/// `NAME=VALUE`, for a param or a define.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

/// `NAME=V1,V2`, for a param or a define.
#[derive(Debug, Clone, PartialEq)]
pub struct Sweep {
    pub name: String,
    pub values: Vec<String>,
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = name_and_value(text, "NAME=VALUE")?;
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, list) = name_and_value(text, "NAME=V1,V2")?;
        // The comma in `min(a, b)` does not end a value.
        let mut depth = 0isize;
        let values = list.split(|c| {
            depth += isize::from(c == '(') - isize::from(c == ')');
            c == ',' && depth == 0
        });
        let values: Vec<String> = values.map(|value| value.trim().to_owned()).collect();
        if values.iter().any(String::is_empty) {
            return Err(format!("the sweep of `{name}` has an empty value"));
        }
        Ok(Self { name: name.to_owned(), values })
    }
}
