//! One type for two operands, so that a pair file can give both sides the same argument.

use crate::launch::{Operand, OperandKind};
use kparity_core::data::layout::{Layout, Mapping, Packing};
use kparity_core::data::{Element, Field, Scalar};
use kparity_model::pair::{Sampling, limits};

/// So many of one element.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub element: Element,
    pub len: usize,
}

#[derive(Debug, Clone)]
pub struct Common {
    /// The part that both sides have.
    pub host: Run,
    /// How each side's bytes are read.
    pub sides: [Run; 2],
    pub mapping: Mapping,
}

impl Run {
    pub fn of(operand: &Operand) -> Self {
        Self { element: operand.element.clone(), len: operand.len }
    }

    /// All of an operand's bytes, in another element.
    fn over(operand: &Operand, element: &Element) -> Self {
        let stride = Layout::new(element, operand.packing).stride;
        Self { element: element.clone(), len: operand.before.len() / stride }
    }

    pub fn lanes(&self) -> usize {
        self.len * self.element.lane_count()
    }
}

impl Common {
    pub fn alone(operand: &Operand) -> Self {
        Self::same([Run::of(operand), Run::of(operand)])
    }

    fn same(sides: [Run; 2]) -> Self {
        let host = Run { element: sides[0].element.clone(), len: sides[0].len.min(sides[1].len) };
        Self { host, sides, mapping: Mapping::ByElement }
    }

    pub fn of(both: [&Operand; 2]) -> Option<Self> {
        let [a, b] = both;
        if a.is_image() || b.is_image() {
            return Self::with_image(both);
        }
        let sides = [typed_by(a, b), typed_by(b, a)];
        let [own, theirs] = [0, 1].map(|at| Layout::new(&sides[at].element, both[at].packing));
        let is_same = Layout::new(&sides[0].element, b.packing) == theirs;
        let has_pointers = !a.pointer_lanes.is_empty() || !b.pointer_lanes.is_empty();
        let common = match (a.is_buffer(), b.is_buffer()) {
            (true, true) if !has_pointers => {
                let rows = Self::of_rows(both, &sides).filter(|_| is_same);
                let is_dense = own.dense_scalar().filter(|it| theirs.dense_scalar() == Some(*it));
                let in_scalars =
                    |scalar| Self::same(both.map(|it| Run::over(it, &Element::scalar(scalar))));
                let converted = || {
                    Self::converted(&sides)
                        .filter(|it| is_dense.is_none() || it.mapping == Mapping::ByElement)
                };
                rows.or_else(|| is_same.then(|| Self::in_first_element(&sides)))
                    .or_else(converted)
                    .or(is_dense.map(in_scalars))?
            }
            (is_buffer, other)
                if is_buffer == other && is_same && a.pointer_lanes == b.pointer_lanes =>
            {
                Self::in_first_element(&sides)
            }
            _ => return None,
        };
        Some(common).filter(|it| it.host.len > 0)
    }

    fn in_first_element([a, b]: &[Run; 2]) -> Self {
        Self::same([a.clone(), Run { element: a.element.clone(), len: b.len }])
    }

    /// As in `float3` against `float4`, or `float` against `double`.
    fn converted(sides: &[Run; 2]) -> Option<Self> {
        let vector = |run: &Run| match run.element {
            Element::Vector { scalar, lanes } => Some((scalar, lanes)),
            Element::Struct(_) => None,
        };
        let [(a, a_lanes), (b, b_lanes)] = [vector(&sides[0])?, vector(&sides[1])?];
        let is_by_element =
            sides[0].len == sides[1].len && (a_lanes == b_lanes || a_lanes * b_lanes == 3 * 4);
        let is_flat = sides[0].lanes() == sides[1].lanes();
        // Floats are compared with the narrower one's tolerance, and integers must fit.
        let width = |it: Scalar| if it.is_float() { usize::MAX - it.size() } else { it.size() };
        let is_second = (width(b), b_lanes) > (width(a), a_lanes);
        let (host, mapping) =
            (sides[usize::from(is_second)].clone(), Mapping::between(sides[0].len, sides[1].len));
        (a.is_float() == b.is_float() && (is_by_element || is_flat)).then(|| Self {
            host,
            sides: sides.clone(),
            mapping,
        })
    }

    /// For pitched memory. An element is a row, which is longer on a side that pads it.
    fn of_rows(both: [&Operand; 2], sides: &[Run; 2]) -> Option<Self> {
        let pitched = both.into_iter().find(|it| it.pitch.is_some())?;
        let ([width, pitch], item) = (pitched.pitch?, &sides[0].element);
        let (len, stride) =
            (pitched.before.len() / pitch, Layout::new(item, pitched.packing).stride);
        let rows = |bytes: usize| {
            let row = Field { len: Some(bytes / stride), ..Field::new("row", item.clone()) };
            let fits = bytes >= width
                && bytes.is_multiple_of(stride)
                && row.lane_count() <= limits::STRUCT_LANES;
            (fits && matches!(item, Element::Vector { .. }))
                .then(|| Run { element: Element::Struct(vec![row]), len })
        };
        let [a, b] = both
            .map(|it| it.before.len())
            .map(|size| rows(size / len).filter(|_| size.is_multiple_of(len)));
        let common = Self { host: rows(width)?, sides: [a?, b?], mapping: Mapping::ByElement };
        Some(common).filter(|it| it.sides[0] != it.sides[1])
    }

    /// The other is an image too, or a buffer with the same numbers.
    fn with_image(both: [&Operand; 2]) -> Option<Self> {
        let [image, other] = if both[0].is_image() { both } else { [both[1], both[0]] };
        let scalar = |operand: &Operand| operand.layout().dense_scalar();
        let fits = match (&image.kind, &other.kind) {
            (OperandKind::Image { shape, .. }, OperandKind::Image { shape: theirs, .. }) => {
                shape == theirs && image.element == other.element && sampling(both).is_some()
            }
            _ => {
                other.kind == OperandKind::Global
                    && (other.is_guess || scalar(image) == scalar(other))
            }
        };
        let is_kept = |it: &Operand| !it.is_guess && matches!(it.element, Element::Vector { .. });
        let sides =
            both.map(|it| if is_kept(it) { Run::of(it) } else { Run::over(it, &image.element) });
        let (is_whole, mapping) = (
            image.before.len() == other.before.len(),
            Mapping::between(sides[0].len, sides[1].len),
        );
        (fits && is_whole).then(|| Self { host: Run::of(image), sides, mapping })
    }

    /// The host's layout and a side's, with the lanes that they share.
    pub fn layouts(&self, side: usize, packing: Packing) -> [Layout; 2] {
        Layout::matched(&self.host.element, &self.sides[side].element, packing)
    }
}

/// How images are read. `None` if they differ in it, since an argument has one sampling.
pub fn sampling<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> Option<Sampling> {
    let (mut given, mut floats) = (Vec::new(), Vec::new());
    for operand in operands {
        if let OperandKind::Image { sampling, as_floats, is_surface: false, .. } = operand.kind {
            given.extend(sampling);
            floats.push(as_floats);
        }
    }
    let is_one = given.windows(2).all(|two| two[0] == two[1])
        && floats.windows(2).all(|two| two[0] == two[1]);
    is_one
        .then(|| Sampling { as_floats: floats.contains(&true), ..given.pop().unwrap_or_default() })
}

/// A buffer whose type is a guess, or is only bytes, takes its twin's.
fn typed_by(own: &Operand, twin: &Operand) -> Run {
    let scalar = |it: &Operand| it.layout().dense_scalar();
    let knowledge = |it: &Operand| match (it.is_guess, scalar(it)) {
        (true, scalar) => u8::from(scalar.is_some_and(Scalar::is_float)),
        (false, Some(Scalar::U8 | Scalar::I8)) if own.before.len() == twin.before.len() => 2,
        _ => 3,
    };
    let is_plain = [own, twin].iter().all(|it| it.is_buffer() && it.pointer_lanes.is_empty());
    if is_plain && knowledge(own) < knowledge(twin) {
        Run::over(own, &twin.element)
    } else {
        Run::of(own)
    }
}
