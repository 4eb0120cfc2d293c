//! Types, values and fills, as `[[arg]]` writes them.

use super::node::{CheckedTable, Node, Value};
use super::scope::{Scope, whole};
use kparity_core::data::fill::{self, Fill};
use kparity_core::data::{Element, Number, Scalar};
use kparity_core::error::{Error, Result};

const LANE_COUNTS: [usize; 5] = [2, 3, 4, 8, 16];
const FILLS: &[&str] = &["constant", "uniform", "normal", "iota", "values", "cycle"];

/// A scalar or a vector: `f32`, `u8x4`.
pub(super) fn vector_type(node: &Node) -> Result<(Scalar, usize)> {
    let text = node.text()?;
    let (name, lanes) = match text.split_once('x') {
        Some((name, lanes)) => (name, LANE_COUNTS.into_iter().find(|n| n.to_string() == lanes)),
        None => (text, Some(1)),
    };
    let scalar = Scalar::ALL.iter().copied().find(|scalar| scalar.name() == name);
    scalar.zip(lanes).ok_or_else(|| node.mistake(format!("unknown type `{text}`"), type_hint(text)))
}

fn type_hint(text: &str) -> String {
    let c_name = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let scalar = match c_name {
        "float" => "f32",
        "double" => "f64",
        "half" => "f16",
        "int" => "i32",
        "uint" | "unsigned" | "unsigned int" => "u32",
        "uchar" | "unsigned char" => "u8",
        _ => "",
    };
    match &text[c_name.len()..] {
        "" if !scalar.is_empty() => format!("did you mean `{scalar}`?"),
        lanes @ ("2" | "3" | "4") if !scalar.is_empty() => {
            format!("did you mean `{scalar}x{lanes}`?")
        }
        _ => "the types are i8 to i64, u8 to u64, f16, f32 and f64, \
              and vectors such as f32x4 of 2, 3, 4, 8 or 16 lanes"
            .to_owned(),
    }
}

/// "argument `y`", for a table whose keys are not checked yet.
pub(super) fn named(kind: &str, table: &Node) -> String {
    match table.name() {
        Some(name) => format!("{kind} `{name}`"),
        None => format!("this {kind}"),
    }
}

pub(super) fn unique_name<'a>(
    table: &CheckedTable,
    mut taken: impl Iterator<Item = &'a String>,
) -> Result<String> {
    let node = table.require("name", "\"x\"")?;
    let name = node.text()?;
    // Outputs are saved in files that are named after them.
    if name.is_empty() || name.contains(|c: char| c.is_control() || c == '/' || c == '\\') {
        let hint = "a name is not empty, and has no slash or control character";
        return Err(node.mistake(format!("{name:?} cannot be a name"), hint));
    }
    if taken.any(|other| other == name) {
        return Err(node.mistake(format!("the name `{name}` is used twice"), "rename one of them"));
    }
    Ok(name.to_owned())
}

/// `number` as a value of `scalar`. Floats may round, but not to infinity.
pub(super) fn fit(number: Number, scalar: Scalar) -> Result<Number> {
    let misfit = |hint| Error::input(format!("{number} does not fit in {scalar}")).hint(hint);
    let Some(range) = fill::integer_range(scalar) else {
        let value = number.as_f64();
        return match value.is_finite() && fill::round(scalar, value).is_infinite() {
            true => Err(misfit("it would become infinite".to_owned())),
            false => Ok(Number::Float(value)),
        };
    };
    whole(number).filter(|value| range.contains(value)).map(Number::Int).ok_or_else(|| {
        misfit(format!("{scalar} holds whole numbers from {} to {}", range.start, range.end - 1))
    })
}

pub(super) fn typed(node: &Node, scalar: Scalar, scope: &Scope) -> Result<Number> {
    fit(scope.number(node)?, scalar).map_err(|error| node.locate(error))
}

/// One value for each lane, from a list or from one number for them all.
fn lanes(node: &Node, member: (Scalar, usize), scope: &Scope) -> Result<Vec<Number>> {
    let (scalar, count) = member;
    match &node.value {
        Value::List(items) if items.len() == count => {
            items.iter().map(|item| typed(item, scalar, scope)).collect()
        }
        Value::List(items) => Err(node.mistake(
            format!(
                "{} values do not make one {}",
                items.len(),
                Element::Vector { scalar, lanes: count }
            ),
            "give one value for each lane; a buffer takes fill = { values = [...] }",
        )),
        _ => Ok(vec![typed(node, scalar, scope)?; count]),
    }
}

/// How many numbers a `values` fill lists.
pub(super) fn listed_count(fill: &Node) -> Option<usize> {
    fill.child("values").map(|values| flatten(values).len())
}

/// The numbers in a list that may be written in rows.
pub(super) fn flatten(node: &Node) -> Vec<&Node> {
    match &node.value {
        Value::List(items) => items.iter().flat_map(flatten).collect(),
        _ => vec![node],
    }
}

/// The fill of one member of a buffer of `len` elements.
pub(super) fn fill(
    node: &Node,
    member: (Scalar, usize),
    len: usize,
    scope: &Scope,
) -> Result<Fill> {
    let example = "write one fill, such as { uniform = [0, 1] } or { constant = 0 }";
    let Value::Table(entries) = &node.value else {
        return Err(node.mistake("a fill is a table", example));
    };
    node.table("a fill", FILLS)?;
    let [entry] = entries.as_slice() else {
        return Err(node.mistake("a fill has exactly one key", example));
    };
    let (scalar, node) = (member.0, &entry.node);
    match entry.key.as_str() {
        "constant" => constant(node, member, scope),
        "uniform" => uniform(node, scalar, scope),
        "normal" => {
            let [mean, deviation] = node.two("[mean, standard deviation]")?;
            Ok(Fill::Normal {
                mean: scope.finite(mean)?,
                deviation: scope.non_negative(deviation)?,
            })
        }
        "iota" => {
            let [start, step] = node.two("[start, step]")?;
            // An unsigned sequence may count down.
            let falls = scope.finite(step)? < 0.0 && !scalar.is_float();
            let step = typed(step, if falls { Scalar::I64 } else { scalar }, scope)?;
            Ok(Fill::Iota { start: typed(start, scalar, scope)?, step })
        }
        kind => listed(node, scalar, (kind == "values").then_some(len * member.1), scope),
    }
}

pub(super) fn constant(node: &Node, member: (Scalar, usize), scope: &Scope) -> Result<Fill> {
    let values = lanes(node, member, scope)?;
    Ok(if node.items().len() == 1 { Fill::Constant(values[0]) } else { Fill::Cycle(values) })
}

fn uniform(node: &Node, scalar: Scalar, scope: &Scope) -> Result<Fill> {
    let [low_node, high_node] = node.two("[low, high]")?;
    // The end is excluded, so it may lie just past the type: 2^64 for a u64.
    let (low, high) = (typed(low_node, scalar, scope)?, scope.wide_number(high_node)?);
    let (high, has_values) = match (fill::integer_range(scalar), whole(high)) {
        (Some(range), Some(end)) if end <= range.end => (Number::Int(end), whole(low) < Some(end)),
        _ => {
            let high = fit(high, scalar).map_err(|error| high_node.locate(error))?;
            (high, fill::float_bounds(scalar, low.as_f64(), high.as_f64()).is_some())
        }
    };
    if !has_values {
        let message = format!("no {scalar} can be drawn from {low} up to {high}");
        return Err(node.mistake(message, "write a finite [low, high], where high is excluded"));
    }
    Ok(Fill::Uniform { low, high })
}

fn listed(node: &Node, scalar: Scalar, exactly: Option<usize>, scope: &Scope) -> Result<Fill> {
    let items = flatten(node);
    if items.is_empty() {
        return Err(node.mistake("the list is empty", "give at least one value"));
    }
    if let Some(wanted) = exactly.filter(|wanted| *wanted != items.len()) {
        let message =
            format!("`values` has {} numbers, but the buffer holds {wanted}", items.len());
        return Err(node.mistake(message, "`cycle` repeats a shorter list"));
    }
    items.into_iter().map(|item| typed(item, scalar, scope)).collect::<Result<_>>().map(Fill::Cycle)
}
