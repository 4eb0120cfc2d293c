//! The pair format's type for some bytes: the declared one if it fits them, or else a guess.

use std::collections::BTreeSet;

use crate::record::log::RecordedPointer;
use kparity_core::data::layout::{Layout, Packing};
use kparity_core::data::{Element, Field, Scalar};
use kparity_lang::source::data_type::DataType;
use kparity_model::pair::limits;

const WORD: usize = 8;
/// An element of unknown type may hold this many pointers.
const LONGEST_PATTERN: usize = 32;
const GUESSED_FROM: usize = 4096;

/// An element, with the declared type and the name of each of its lanes.
pub struct Typed {
    pub element: Element,
    pub layout: Layout,
    pub lanes: Vec<(DataType, String)>,
    pub is_guess: bool,
}

impl Typed {
    fn new(element: Element, members: &[&DataType], packing: Packing, is_guess: bool) -> Self {
        let (names, mut lanes) = (element.member_names(), Vec::new());
        for (at, range) in element.member_lanes().enumerate() {
            let of = members.get(at).map_or(DataType::Unknown, |it| (*it).clone());
            lanes.resize(range.end, (of, names.get(at).cloned().unwrap_or_default()));
        }
        Self { layout: Layout::new(&element, packing), element, lanes, is_guess }
    }

    pub fn declared(of: &DataType, packing: Packing) -> Option<Self> {
        let mut members = Vec::new();
        let element =
            element(of, &mut members).filter(|it| it.lane_count() <= limits::STRUCT_LANES)?;
        let this = Self::new(element, &members, packing, false);
        (Some(this.layout.stride) == of.layout(packing).map(|(size, _)| size)).then_some(this)
    }

    pub fn bytes() -> Self {
        Self::new(Element::scalar(Scalar::U8), &[], Packing::Packed, false)
    }

    /// For a value, whose one element is all its bytes.
    pub fn guess_value(bytes: &[u8], pointers: &[RecordedPointer]) -> Self {
        let places = BTreeSet::from_iter(pointers.iter().map(|it| it.0));
        let element = match (bytes.len(), places.is_empty()) {
            (1 | 2 | 4 | 8, true) => Element::scalar(guess_scalar(bytes, bytes.len())),
            _ => words(bytes, &places),
        };
        Self::new(element, &[], Packing::Cuda, true)
    }

    pub fn guess_buffer(bytes: &[u8], pointers: &[RecordedPointer]) -> Self {
        let element = if pointers.is_empty() {
            let is_double = bytes.len().is_multiple_of(8)
                && guess_scalar(bytes, 8).is_float()
                && !guess_scalar(bytes, 4).is_float();
            let size = if is_double {
                8
            } else if bytes.len().is_multiple_of(4) {
                4
            } else {
                1
            };
            Element::scalar(guess_scalar(bytes, size))
        } else {
            let stride = pointer_period(bytes, pointers);
            let places = BTreeSet::from_iter(pointers.iter().map(|it| it.0 % stride));
            if stride == WORD {
                Element::scalar(Scalar::U64)
            } else {
                words(&bytes[..stride], &places)
            }
        };
        Self::new(element, &[], Packing::Cuda, true)
    }

    /// The lane that holds a pointer at this byte of an array. The recording library knows no types, so
    /// this is `None` for a number that only looked like an address or a texture.
    pub fn pointer_lane(&self, at: usize, is_image: bool) -> Option<usize> {
        let is_there =
            |lane: &kparity_core::data::layout::Lane| lane.offset == at % self.layout.stride;
        let lane = self.layout.lanes.iter().position(is_there)?;
        let is_address = match self.lanes[lane].0 {
            DataType::Number(Scalar::U64 | Scalar::I64, 1) | DataType::Pointer { .. } => !is_image,
            DataType::Number(..) => false,
            _ => self.layout.lanes[lane].scalar.size() == WORD,
        };
        is_address.then_some(lane)
    }
}

/// `members` gets the declared type of each of the element's members.
fn element<'a>(of: &'a DataType, members: &mut Vec<&'a DataType>) -> Option<Element> {
    let DataType::Struct(own) = of else {
        members.push(of);
        return match of {
            DataType::Number(scalar, lanes) => {
                Some(Element::Vector { scalar: *scalar, lanes: *lanes })
            }
            DataType::Unknown => None,
            _ => Some(Element::scalar(Scalar::U64)),
        };
    };
    let mut fields = Vec::<Field>::new();
    for (at, member) in own.members.iter().enumerate() {
        let mut inner = Vec::new();
        let element = element(&member.of, &mut inner)?;
        let is_taken =
            member.name.is_empty() || fields.iter().any(|field| field.name == member.name);
        let name = if is_taken { format!("member{at}") } else { member.name.clone() };
        let align = member.align.max(own.align.filter(|_| at == 0)).unwrap_or(1);
        let field = Field { name, element, len: member.len, align, packed: own.is_packed };
        members.extend(inner.repeat(if matches!(member.of, DataType::Struct(_)) {
            field.count()
        } else {
            1
        }));
        fields.push(field);
    }
    (1..=limits::FIELDS).contains(&fields.len()).then_some(Element::Struct(fields))
}

/// A struct of plain words, with a field for the pointer at each of `places`.
fn words(bytes: &[u8], places: &BTreeSet<usize>) -> Element {
    let scalar = if bytes.len().is_multiple_of(4) { Scalar::U32 } else { Scalar::U8 };
    let (mut fields, mut start) = (Vec::new(), 0);
    for end in places.iter().copied().chain([bytes.len()]) {
        let len = Some((end - start) / scalar.size());
        fields.extend(
            (end > start).then(|| Field { len, ..Field::vector(format!("at{start}"), scalar, 1) }),
        );
        fields
            .extend((end < bytes.len()).then(|| Field::vector(format!("at{end}"), Scalar::U64, 1)));
        start = end + WORD;
    }
    Element::Struct(fields)
}

/// The shortest stride at which each element has pointers, or nulls, in the same places.
fn pointer_period(bytes: &[u8], pointers: &[RecordedPointer]) -> usize {
    let all = BTreeSet::from_iter(pointers.iter().map(|it| it.0));
    let fits = |stride: &usize| {
        let places = BTreeSet::from_iter(all.iter().map(|at| at % stride));
        let is_pointer = |at: usize| all.contains(&at) || bytes[at..at + WORD] == [0; WORD];
        let mut starts = (0..bytes.len() / stride).map(|index| index * stride);
        bytes.len().is_multiple_of(*stride)
            && starts.all(|start| places.iter().all(|at| is_pointer(start + at)))
    };
    let distances = pointers.iter().skip(1).take(LONGEST_PATTERN).map(|it| it.0 - pointers[0].0);
    [WORD].into_iter().chain(distances).find(fits).unwrap_or(bytes.len())
}

/// Floats, if nearly all that are not zero have a usual magnitude.
fn guess_scalar(bytes: &[u8], size: usize) -> Scalar {
    let (float, integer) = match size {
        1 => return Scalar::U8,
        2 => return Scalar::U16,
        4 => (Scalar::F32, Scalar::I32),
        _ => (Scalar::F64, Scalar::I64),
    };
    let step = (bytes.len() / size / GUESSED_FROM) | 1;
    let sizes = bytes.chunks_exact(size).step_by(step).map(|it| float.read(it).as_f64().abs());
    let sizes = Vec::from_iter(sizes.filter(|size| *size != 0.0));
    let usual = sizes.iter().filter(|size| (1e-15..1e15).contains(*size)).count();
    if 10 * usual > 9 * sizes.len() { float } else { integer }
}
