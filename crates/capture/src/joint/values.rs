//! The small inputs that the two launches both have by name or by place, but with different values.

use super::Joint;
use crate::launch::OperandKind;
use crate::twins::names::{likeness, stem};
use kparity_core::data::{Number, Scalar};

/// A buffer with more lanes is data, and no list of settings.
const MOST_LANES: usize = 64;

/// One lane of an operand that has no twin.
#[derive(Clone)]
pub struct Setting {
    pub name: String,
    pub value: Number,
    operand: usize,
    /// Its index among the lanes of its name.
    index: usize,
    at: usize,
    scalar: Scalar,
    /// Its parameter's place, if that is no struct.
    place: Option<usize>,
}

impl Setting {
    /// Its value, with no more precision than `other` has.
    fn as_in(&self, other: &Self) -> String {
        let (mut bytes, scalar) =
            ([0; 8], if other.scalar.is_float() { other.scalar } else { self.scalar });
        scalar.write(self.value, &mut bytes);
        scalar.read(&bytes).to_string()
    }
}

impl<'a> Joint<'a> {
    pub fn unequal_settings(&self) -> Vec<[Setting; 2]> {
        let (own, theirs) = (self.settings(0), self.settings(1));
        let is_same_list = self.launches[0].parameters.len() == self.launches[1].parameters.len();
        let twin = |it: &Setting| {
            let mut fitting = theirs.iter().filter(|other| {
                other.index == it.index && other.scalar.is_float() == it.scalar.is_float()
            });
            let by_name = fitting.clone().find(|other| likeness(&it.name, &other.name) == 1.0);
            by_name.or_else(|| {
                fitting.find(|other| is_same_list && it.place.is_some() && other.place == it.place)
            })
        };
        let both = own.iter().filter_map(|it| Some([it.clone(), twin(it)?.clone()]));
        both.filter(|[a, b]| a.as_in(b) != b.as_in(a)).collect()
    }

    /// The second side gets the first side's value.
    pub fn with_equal(&self, [from, to]: &[Setting; 2]) -> Self {
        let mut this = self.clone();
        let operand = &mut this.launches[1].operands[to.operand];
        let mut bytes = operand.before.to_vec();
        to.scalar.write(from.value, &mut bytes[to.at..]);
        operand.before = bytes.into();
        operand.after = operand.before.clone();
        this
    }

    fn settings(&self, side: usize) -> Vec<Setting> {
        let mut all = Vec::new();
        for (operand, own) in self.lone(side).filter(|(_, it)| it.has_contents() && !it.is_written)
        {
            let (layout, members) = (own.layout(), own.element.member_names());
            if own.kind != OperandKind::Value && (own.len > 1 || layout.lanes.len() > MOST_LANES) {
                continue;
            }
            let place = self.launches[side]
                .parameters
                .iter()
                .position(|it| *it == operand)
                .filter(|_| members.is_empty());
            for (member, lanes) in own.element.member_lanes().enumerate() {
                let name = members.get(member).map_or(&*own.name, |name| stem(name));
                all.extend(
                    lanes.enumerate().filter(|(_, lane)| !own.pointer_lanes.contains(lane)).map(
                        |(index, lane)| {
                            let (at, scalar) = layout.locate(lane);
                            Setting {
                                name: name.into(),
                                value: scalar.read(&own.before[at..]),
                                operand,
                                index,
                                at,
                                scalar,
                                place,
                            }
                        },
                    ),
                );
            }
        }
        all
    }
}
