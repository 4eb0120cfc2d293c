//! One `[[arg]]` table: what the host holds for the argument.

use super::fields::{self, Arranged, DeclaredField, FindArg, Holder};
use super::fills::{self, ZEROS};
use super::node::{CheckedTable, Node, Value};
use super::scope::Scope;
use super::shapes::{data_file, shape};
use super::slots::{Slot, Slots};
use super::{Arg, Contents, Role, checks, values};
use kparity_core::data::fill::{self, Fill};
use kparity_core::data::{Array, Element, Scalar};
use kparity_core::error::Result;

const KEYS: &[&str] = &[
    "name",
    "type",
    "fields",
    "value",
    "len",
    "shape",
    "fill",
    "file",
    "output",
    "scratch",
    "expect",
    "tolerance",
    "reference_tolerance",
    "compare",
    "allow",
    "space",
    "symbol",
    "address",
    "filter",
    "normalized",
    "as_floats",
    "null",
    "view",
    "points_to",
    "offset",
    "stride",
    "only",
    "align",
    "packed",
];
const SIDE_KEYS: &[&str] =
    &["type", "len", "shape", "padding", "space", "null", "align", "packed", "order"];

/// One `[[arg]]` with its inner tables.
pub(super) struct ArgTables<'a> {
    pub shared: CheckedTable<'a>,
    /// Indexed by slot.
    pub sides: [Option<CheckedTable<'a>>; 2],
    pub fields: Vec<DeclaredField<'a>>,
}

impl<'a> ArgTables<'a> {
    pub fn new(node: &'a Node, slots: Slots) -> Result<Self> {
        let shared = node.table(values::named("argument", node), &slots.with_keys(KEYS))?;
        shared.one_of(&["type", "fields", "points_to"])?;
        shared.one_of(&["fill", "file", "points_to"])?;
        let side = |slot: Slot| {
            shared.table(slot.key, &format!("[arg.{}] of {}", slot.key, shared.what), SIDE_KEYS)
        };
        let sides = [side(slots.0[0])?, side(slots.0[1])?];
        let tables = Self { shared, sides, fields: Vec::new() };
        let lacks = |key| tables.shared.get(key).is_none();
        if lacks("fields") {
            let forbid =
                |t: &CheckedTable| t.forbid(&["align", "packed", "order"], "it is no struct");
            tables.all().try_for_each(forbid)?;
        }
        if lacks("points_to") {
            let keys: &[&str] = if lacks("view") { &["offset", "stride"] } else { &["stride"] };
            tables.shared.forbid(
                keys,
                "`offset` is for a `view` or `points_to`, and `stride` for `points_to`",
            )?;
        }
        Ok(tables)
    }

    /// The shared table, then the sides' tables. A key that the shared table lacks is taken from a
    /// side.
    pub fn all(&self) -> impl Iterator<Item = &CheckedTable<'a>> {
        [&self.shared].into_iter().chain(self.sides.iter().flatten())
    }

    /// The table of one side, if there is one, and then the shared table.
    pub fn of_side(&self, slot: Slot) -> Vec<&CheckedTable<'a>> {
        self.sides[slot.index].iter().chain([&self.shared]).collect()
    }

    /// Refuses every key but `keys` and those that any argument may have.
    pub fn allow_only(&self, keys: &[&str], reason: &str) -> Result<()> {
        let always = ["name", "type", "space", "only", "null"];
        let others =
            KEYS.iter().copied().filter(|key| !keys.contains(key) && !always.contains(key));
        let others = Vec::from_iter(others.chain(["padding"]));
        self.all().try_for_each(|table| table.forbid(&others, reason))
    }

    /// The scalar or vector that the first of `tables` with a `type` gives.
    pub fn vector<'t>(
        tables: impl IntoIterator<Item = &'t CheckedTable<'t>>,
    ) -> Result<Option<Element>> {
        let node = tables.into_iter().find_map(|table| table.get("type"));
        let vector = node.map(values::vector_type).transpose()?;
        Ok(vector.map(|(scalar, lanes)| Element::Vector { scalar, lanes }))
    }

    /// An argument with contents of its own, or a null pointer.
    pub fn arg(&mut self, name: String, find: FindArg, seed: u64, scope: &Scope) -> Result<Arg> {
        if self.shared.flag("null")? {
            self.allow_only(&[], "a null pointer has no size and no contents")?;
            let element = Self::vector([&self.shared])?.unwrap_or(Element::scalar(Scalar::U8));
            let (shape, contents) = (vec![1], Contents::Blank);
            return Ok(Arg { name, element, shape, contents, role: Role::Input });
        }
        self.fields = fields::read(&self.shared, 0, find, scope)?;
        let host = self.host(scope)?;
        let (shape, contents) = if self.shared.get("points_to").is_some() {
            self.pointers(&host.element, scope)?
        } else if self.is_value() {
            (Vec::new(), self.value(&name, &host, seed, scope)?)
        } else {
            self.buffer(&host, seed, scope)?
        };
        let members = Vec::from_iter(host.members.iter().map(|field| field.table.clone()));
        let role = checks::role(&self.shared, &members, &host.element, &shape, scope)?;
        Ok(Arg { name, element: host.element, shape, contents, role })
    }

    fn host(&self, scope: &Scope) -> Result<Arranged<'_, 'a>> {
        if self.fields.is_empty() {
            let element = match self.shared.get("points_to") {
                Some(_) => Element::scalar(Scalar::U64),
                None => Self::vector(self.all())?
                    .ok_or_else(|| self.shared.missing("type", "\"f32\""))?,
            };
            return Ok(Arranged { element, members: Vec::new() });
        }
        let holder = Holder::Host { is_output: self.shared.flag("output")? };
        let host = fields::arrange(&self.fields, &[&self.shared], holder, scope)?;
        for field in fields::innermost(&self.fields) {
            if !host.members.iter().any(|member| std::ptr::eq(*member, field)) {
                let keys = ["value", "fill", "from", "tolerance", "reference_tolerance"];
                field
                    .table
                    .forbid(&keys, "in an output, one side's own field counts as padding")?;
            }
        }
        Ok(host)
    }

    fn is_value(&self) -> bool {
        let has = |table: &CheckedTable, keys: &[&str]| keys.iter().any(|k| table.get(k).is_some());
        let has_value =
            |field: &&DeclaredField| field.is_pointer() || has(&field.table, &["value", "from"]);
        has(&self.shared, &["value"])
            || (fields::innermost(&self.fields).iter().any(has_value)
                && !self.all().any(|table| has(table, &["len", "shape", "file"])))
    }

    fn value(&self, name: &str, host: &Arranged, seed: u64, scope: &Scope) -> Result<Contents> {
        let reason = "a scalar has `value`; a buffer has `len`, `shape` or `file`, and a `fill`";
        self.all().try_for_each(|table| table.forbid(&["len", "shape", "fill", "file"], reason))?;
        let fills = if self.fields.is_empty() {
            let value = self.shared.require("value", "0")?;
            vec![values::constant(value, host.element.members()[0], scope)?]
        } else {
            self.shared.forbid(&["value"], "give each field its own `value`")?;
            let given = fills::of_struct(&self.shared, host, 1, seed, scope)?;
            let require = |(fill, field): (Option<Fill>, &&DeclaredField)| {
                fill.ok_or_else(|| field.table.missing("value", "0"))
            };
            given.into_iter().zip(&host.members).map(require).collect::<Result<_>>()?
        };
        let write = |bytes: &mut [u8]| {
            fill::write(&fills, &host.element, seed, name, bytes);
            Ok(())
        };
        Array::build(host.element.clone(), Vec::new(), write).map(Contents::Data)
    }

    /// A buffer of pointers. The host holds zeros: only a device knows the addresses.
    fn pointers(&self, element: &Element, scope: &Scope) -> Result<(Vec<usize>, Contents)> {
        let keys = ["points_to", "offset", "stride", "len", "shape", "symbol", "scratch"];
        self.allow_only(&keys, "it holds pointers; the buffers that they name hold the values")?;
        let listed = ["points_to", "offset"].map(|key| self.shared.items(key).len());
        let shape = self.declared_shape(element, scope)?;
        Ok((shape.unwrap_or(vec![listed[0].max(listed[1]).max(1)]), Contents::Fill(vec![ZEROS])))
    }

    fn buffer(&self, host: &Arranged, seed: u64, scope: &Scope) -> Result<(Vec<usize>, Contents)> {
        let element = &host.element;
        let declared = self.declared_shape(element, scope)?;
        if let Some(node) = self.shared.get("file") {
            let reason = "the argument's `file` gives every field";
            host.members
                .iter()
                .try_for_each(|f| f.table.forbid(&["value", "fill", "from"], reason))?;
            let (path, shape) = data_file(node, element, declared.as_deref(), scope)?;
            return Ok((shape, Contents::File(path)));
        }
        if let Some(Value::Data(data)) = self.shared.get("fill").map(|fill| &fill.value) {
            let data = self.reshape(data, element, declared)?;
            return Ok((data.shape.clone(), Contents::Data(data)));
        }
        let shape = declared.or_else(|| self.listed_shape(host)).ok_or_else(|| {
            let message = format!("{} has no value and no size", self.shared.what);
            let hint = "a scalar has `value`; a buffer has `len`, `shape` or `file`";
            self.shared.node.mistake(message, hint)
        })?;
        let contents = self.fills(host, shape.iter().product(), seed, scope)?;
        Ok((shape, contents))
    }

    /// The shared size. Without one, a side's size, preferring a side whose element has the host's
    /// number of lanes.
    fn declared_shape(&self, element: &Element, scope: &Scope) -> Result<Option<Vec<usize>>> {
        let has_other_lanes = |table: &&CheckedTable| {
            let own = table.get("type").and_then(|node| values::vector_type(node).ok());
            own.is_some_and(|(_, lanes)| lanes != element.lane_count())
        };
        let mut tables = Vec::from_iter(self.all());
        tables.sort_by_key(has_other_lanes);
        tables.iter().find_map(|table| shape(table, element, scope).transpose()).transpose()
    }

    /// Regroups a flat list of scalars from Rust into the declared elements.
    fn reshape(&self, data: &Array, element: &Element, shape: Option<Vec<usize>>) -> Result<Array> {
        let mut shaped = data.clone();
        shaped.element = element.clone();
        shaped.shape = shape.unwrap_or(vec![(data.len() / element.lane_count()).max(1)]);
        let same_scalar = shaped.layout().dense_scalar() == data.layout().dense_scalar();
        if same_scalar && shaped.len() * element.lane_count() == data.len() {
            return Ok(shaped);
        }
        let (what, count, given) = (&self.shared.what, data.len(), &data.element);
        Err(self.shared.node.mistake(
            format!("{what} is {:?} of {element}, but is given {count} of {given}", shaped.shape),
            "give one value for each lane, of the argument's own type",
        ))
    }

    /// The shape that a `values` fill implies.
    fn listed_shape(&self, host: &Arranged) -> Option<Vec<usize>> {
        host.element.members().into_iter().enumerate().find_map(|(member, (_, lanes))| {
            let own = host.members.get(member).and_then(|field| field.table.get("fill"));
            Some(vec![values::listed_count(own.or(self.shared.get("fill"))?)?.div_ceil(lanes)])
        })
    }

    fn fills(&self, host: &Arranged, len: usize, seed: u64, scope: &Scope) -> Result<Contents> {
        let fills = if self.fields.is_empty() {
            let member = host.element.members()[0];
            vec![self.shared.read("fill", |node| values::fill(node, member, len, scope))?]
        } else {
            fills::of_struct(&self.shared, host, len, seed, scope)?
        };
        // Poison would overwrite the pointers of a blank output.
        let has_pointers = fields::innermost(&self.fields).iter().any(|field| field.is_pointer());
        if fills.iter().all(Option::is_none) && !has_pointers {
            return Ok(Contents::Blank);
        }
        Ok(Contents::Fill(fills.into_iter().map(|fill| fill.unwrap_or(ZEROS)).collect()))
    }
}
