//! A struct's `fields`, as the host and each side have them.

use super::node::{CheckedTable, Node, suggest, too_many};
use super::scope::Scope;
use super::slots::Slot;
use super::{Arg, limits, values};
use kparity_core::data::{Element, Field, Scalar};
use kparity_core::error::Result;

const KEYS: &[&str] = &[
    "name",
    "type",
    "fields",
    "len",
    "value",
    "fill",
    "from",
    "points_to",
    "offset",
    "stride",
    "null",
    "tolerance",
    "reference_tolerance",
    "only",
    "align",
    "packed",
];
const SIDE_KEYS: &[&str] = &["type", "len", "align", "packed", "order"];
const NUMBER_KEYS: &[&str] = &["type", "value", "fill", "from", "tolerance", "reference_tolerance"];

/// Finds the argument that a `from` names.
pub(super) type FindArg<'f> = &'f dyn Fn(&Node) -> Result<Arg>;

pub(super) struct DeclaredField<'a> {
    pub table: CheckedTable<'a>,
    /// Indexed by slot.
    sides: [Option<CheckedTable<'a>>; 2],
    name: String,
    only: Option<Slot>,
    len: Option<usize>,
    pub kind: FieldKind<'a>,
}

pub(super) enum FieldKind<'a> {
    /// A scalar or a vector, with the argument that its `from` names.
    Numbers(Scalar, usize, Option<Box<Arg>>),
    Pointer,
    Struct(Vec<DeclaredField<'a>>),
}

/// Whose struct is meant.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    /// What cannot be compared is left out of an output: pointers, and one side's own fields.
    Host {
        is_output: bool,
    },
    Side(Slot),
}

/// A struct, and the field of each of its members. In an array of structs, a field has several.
pub(super) struct Arranged<'f, 'a> {
    pub element: Element,
    pub members: Vec<&'f DeclaredField<'a>>,
}

pub(super) fn read<'a>(
    owner: &CheckedTable<'a>,
    depth: usize,
    find: FindArg,
    scope: &Scope,
) -> Result<Vec<DeclaredField<'a>>> {
    let Some(list) = owner.get("fields") else { return Ok(Vec::new()) };
    if depth == limits::NESTING {
        return Err(list.locate(too_many(depth + 1, "nested structs", limits::NESTING)));
    }
    let mut fields = Vec::<DeclaredField>::new();
    for item in list.at_most(limits::FIELDS, "fields")? {
        let what = format!("{} of {}", values::named("field", item), owner.what);
        let table = item.table(what, &scope.slots.with_keys(KEYS))?;
        let name = values::unique_name(&table, fields.iter().map(|field| &field.name))?;
        let side =
            |slot: Slot| table.table(slot.key, &format!("{} in {slot}", table.what), SIDE_KEYS);
        let sides = [side(scope.slots.0[0])?, side(scope.slots.0[1])?];
        let kind = kind(&table, depth, find, scope)?;
        let mut len = table.read("len", |node| scope.count(node, 1))?;
        match &kind {
            FieldKind::Numbers(_, lanes, Some(source)) if !source.shape.is_empty() => {
                let is_same_type = table.get("type").is_none();
                let given = source.len() * source.element.lane_count();
                len =
                    len.or(Some(if is_same_type { source.len() } else { given.div_ceil(*lanes) }));
            }
            FieldKind::Numbers(..) => {}
            _ => sides.iter().flatten().try_for_each(|side| {
                side.forbid(&["type"], "only a scalar or a vector has a `type`")
            })?,
        }
        fields.push(DeclaredField {
            only: scope.slots.only(&table)?,
            table,
            sides,
            name,
            len,
            kind,
        });
    }
    if fields.is_empty() {
        return Err(list.mistake("a struct needs a field", "add { name = \"x\", type = \"f32\" }"));
    }
    Ok(fields)
}

fn kind<'a>(
    table: &CheckedTable<'a>,
    depth: usize,
    find: FindArg,
    scope: &Scope,
) -> Result<FieldKind<'a>> {
    table.one_of(&["value", "fill", "from", "fields", "points_to"])?;
    if table.get("points_to").is_none() {
        table.forbid(&["offset", "stride"], "only a field with `points_to` has them")?;
    }
    if table.flag("null")? {
        table.forbid(&["value", "fill", "from", "fields", "points_to"], "it is a null pointer")?;
        return Ok(FieldKind::Pointer);
    }
    if table.get("points_to").is_some() {
        table.forbid(NUMBER_KEYS, "a pointer has the type of the buffer that it names")?;
        return Ok(FieldKind::Pointer);
    }
    if table.get("fields").is_some() {
        table.forbid(NUMBER_KEYS, "give it to each of the inner fields")?;
        return read(table, depth + 1, find, scope).map(FieldKind::Struct);
    }
    let source = table.read("from", find)?.map(Box::new);
    let (scalar, lanes) = match (table.get("type"), &source) {
        (None, Some(source)) => source.element.members()[0],
        _ => values::vector_type(table.require("type", "\"f32\"")?)?,
    };
    Ok(FieldKind::Numbers(scalar, lanes, source))
}

/// `fields` as `holder` has them. `tables` are those of their owner: its side's, and then the shared.
pub(super) fn arrange<'f, 'a>(
    fields: &'f [DeclaredField<'a>],
    tables: &[&CheckedTable],
    holder: Holder,
    scope: &Scope,
) -> Result<Arranged<'f, 'a>> {
    let owner = tables[tables.len() - 1];
    let (mut arranged, mut members, mut lanes) = (Vec::new(), Vec::new(), 0usize);
    for declared in held(fields, tables, holder)? {
        let own = declared.tables(holder);
        let len = first(&own, "len").map(|node| scope.count(node, 1)).transpose()?;
        let len = len.or(declared.len);
        let (element, inner) = match &declared.kind {
            FieldKind::Pointer => (Element::scalar(Scalar::U64), Vec::new()),
            FieldKind::Numbers(scalar, lanes, _) => {
                let own = first(&own, "type").map(values::vector_type).transpose()?;
                let (scalar, lanes) = own.unwrap_or((*scalar, *lanes));
                (Element::Vector { scalar, lanes }, Vec::new())
            }
            FieldKind::Struct(inner) => {
                let Arranged { element, members } = arrange(inner, &own, holder, scope)?;
                (element, members)
            }
        };
        lanes = lanes.saturating_add(element.lane_count().saturating_mul(len.unwrap_or(1)));
        if lanes > limits::STRUCT_LANES {
            let error = too_many(lanes, "lanes in a struct", limits::STRUCT_LANES);
            return Err(declared.table.node.locate(error));
        }
        let mut field = Field { len, ..Field::new(&declared.name, element) };
        if inner.is_empty() {
            own[0].forbid(&["order"], "only a struct has an `order`")?;
            (field.align, field.packed) = attributes(&own, scope)?;
            members.push(declared);
        }
        members.extend(inner.repeat(field.count()));
        arranged.push(field);
    }
    let (align, packed) = attributes(tables, scope)?;
    arranged.iter_mut().for_each(|field| field.packed |= packed);
    let Some(first) = arranged.first_mut() else {
        return Err(match holder {
            Holder::Side(slot) => owner.node.mistake(
                format!("{} has no field in {slot}", owner.what),
                "move `only` from the fields to their struct",
            ),
            Holder::Host { .. } => owner.node.mistake(
                format!("{} has no field that can be compared", owner.what),
                "pointers are not compared: give `output = true` to the buffers that they name",
            ),
        });
    };
    first.align = first.align.max(align);
    Ok(Arranged { element: Element::Struct(arranged), members })
}

/// The fields that `holder` has, in its order.
fn held<'f, 'a>(
    fields: &'f [DeclaredField<'a>],
    tables: &[&CheckedTable],
    holder: Holder,
) -> Result<Vec<&'f DeclaredField<'a>>> {
    let mut rest = Vec::from_iter(fields.iter().filter(|field| field.is_held_by(holder)));
    let Some(order) = first(tables, "order") else { return Ok(rest) };
    let mut ordered = Vec::new();
    for item in order.items() {
        let name = item.text()?;
        let position = rest.iter().position(|field| field.name == name).ok_or_else(|| {
            let message = format!("this side has no field `{name}`, or it is listed twice");
            item.mistake(message, suggest(name, rest.iter().map(|field| &*field.name)))
        })?;
        ordered.push(rest.remove(position));
    }
    match rest.first() {
        None => Ok(ordered),
        Some(field) => Err(order.mistake(
            format!("`order` lacks the field `{}`", field.name),
            "list every field, or give `only` to one that this side does not have",
        )),
    }
}

fn first<'a>(tables: &[&CheckedTable<'a>], key: &str) -> Option<&'a Node> {
    tables.iter().find_map(|table| table.get(key))
}

/// `align` and `packed`.
fn attributes(tables: &[&CheckedTable], scope: &Scope) -> Result<(usize, bool)> {
    let packed = first(tables, "packed").map_or(Ok(false), Node::flag)?;
    let Some(node) = first(tables, "align") else { return Ok((1, packed)) };
    match scope.count(node, 1)? {
        bytes if bytes.is_power_of_two() && bytes <= limits::ALIGNMENT => Ok((bytes, packed)),
        bytes => Err(node.mistake(
            format!("{bytes} bytes cannot be an alignment"),
            format!("write a power of two, up to {}", limits::ALIGNMENT),
        )),
    }
}

/// Every field that is not a struct, however deep.
pub(super) fn innermost<'f, 'a>(fields: &'f [DeclaredField<'a>]) -> Vec<&'f DeclaredField<'a>> {
    let of_field = |field: &'f DeclaredField<'a>| match &field.kind {
        FieldKind::Struct(inner) => innermost(inner),
        _ => vec![field],
    };
    fields.iter().flat_map(of_field).collect()
}

impl<'a> DeclaredField<'a> {
    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, FieldKind::Pointer)
    }

    fn is_held_by(&self, holder: Holder) -> bool {
        let is_held = match holder {
            Holder::Host { is_output } => !is_output || (self.only.is_none() && !self.is_pointer()),
            Holder::Side(slot) => self.only.is_none_or(|only| only == slot),
        };
        match (&self.kind, holder) {
            (FieldKind::Struct(inner), Holder::Host { .. }) => {
                is_held && inner.iter().any(|field| field.is_held_by(holder))
            }
            _ => is_held,
        }
    }

    /// The table of `holder`'s side, if there is one, and then the shared one.
    fn tables(&self, holder: Holder) -> Vec<&CheckedTable<'a>> {
        let own = match holder {
            Holder::Host { .. } => None,
            Holder::Side(slot) => self.sides[slot.index].as_ref(),
        };
        own.into_iter().chain([&self.table]).collect()
    }
}
