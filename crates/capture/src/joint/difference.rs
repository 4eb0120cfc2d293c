//! How far apart two operands' values were in the two programs. It only points the way: a pair's run judges.

use std::ops::Range;

use rayon::prelude::*;

use super::common::Common;
use crate::launch::Operand;
use kparity_core::data::layout::{Layout, Mapping};
use kparity_core::data::{Number, Scalar};
use kparity_core::stats::median;

/// Errors up to this are taken for rounding.
pub const ROUNDING: f64 = 1e-4;
pub const LAST_BITS: f64 = 1e-6;
const SAMPLED_LANES: usize = 4096;
/// Near zero, an error is measured against this share of a usual value.
const FLOOR: f64 = 0.1;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    Before,
    /// Only the lanes that a side has changed count.
    After,
}

#[derive(Debug, Clone)]
pub struct Difference {
    /// Relative. Integers that differ have 1.
    pub error: f64,
    /// `None` for a total.
    pub element: Option<usize>,
    pub values: [Number; 2],
    /// Where each side has the lane.
    pub bytes: [Range<usize>; 2],
}

pub struct Comparer<'a> {
    operands: [&'a Operand; 2],
    common: &'a Common,
    layouts: [[Layout; 2]; 2],
    /// The scalar of a side whose lanes follow one another as the host's do.
    dense: [Option<Scalar>; 2],
    moment: Moment,
}

impl Difference {
    pub fn of_totals(totals: [f64; 2]) -> Option<Self> {
        let values = totals.map(Number::Float);
        Some(Self { error: error(values, 0.0), element: None, values, bytes: [0..0, 0..0] })
            .filter(|it| it.error > 0.0)
    }
}

impl<'a> Comparer<'a> {
    pub fn new(operands: [&'a Operand; 2], common: &'a Common, moment: Moment) -> Self {
        let layouts = [0, 1].map(|side| common.layouts(side, operands[side].packing));
        let dense = layouts.each_ref().map(|[host, own]| {
            own.dense_scalar()
                .filter(|_| common.mapping == Mapping::Flat || host.lanes.len() == own.lanes.len())
        });
        Self { operands, common, layouts, dense, moment }
    }

    fn locate(&self, side: usize, lane: usize) -> Option<(usize, Scalar)> {
        if let Some(scalar) = self.dense[side] {
            return Some((lane * scalar.size(), scalar));
        }
        let [host, own] = &self.layouts[side];
        let width = host.lanes.len();
        Some(own.locate(self.common.mapping.source_lane(own, host, lane / width, lane % width)?))
    }

    /// `None` for a lane that does not count.
    fn values(&self, lane: usize) -> Option<[Number; 2]> {
        let pointers = &self.operands[0].pointer_lanes;
        if !pointers.is_empty() && pointers.contains(&(lane % self.layouts[0][0].lanes.len())) {
            return None;
        }
        let read = |side: usize| {
            let ((at, scalar), own) = (self.locate(side, lane)?, self.operands[side]);
            let [before, after] =
                [&own.before[at..][..scalar.size()], &own.after[at..][..scalar.size()]];
            Some(match self.moment {
                Moment::Before => (scalar.read(before), true),
                Moment::After => (scalar.read(after), before.iter().ne(after)),
            })
        };
        let ((a, a_counts), (b, b_counts)) = (read(0)?, read(1)?);
        (a_counts || b_counts).then_some([a, b])
    }

    /// Of all that count, a sample in which not both are zero.
    fn sample(&self) -> Vec<[Number; 2]> {
        let lanes = self.common.host.lanes();
        let all =
            (0..lanes).step_by((lanes / SAMPLED_LANES) | 1).filter_map(|lane| self.values(lane));
        all.filter(|both| both.iter().any(|it| it.as_f64() != 0.0)).collect()
    }

    fn floor(sample: &[[Number; 2]]) -> f64 {
        let sizes = sample.iter().map(|[a, b]| a.as_f64().abs().min(b.as_f64().abs()));
        FLOOR * median(sizes.filter(|size| size.is_finite())).unwrap_or_default()
    }

    /// The share of a sample that is equal but for rounding. `None` if it has only zeros.
    pub fn likeness(&self) -> Option<f64> {
        let sample = self.sample();
        let floor = Self::floor(&sample);
        let close = sample.iter().filter(|both| error(**both, floor) <= 10.0 * ROUNDING).count();
        (!sample.is_empty()).then(|| close as f64 / sample.len() as f64)
    }

    /// The first of the largest. `None` if all are equal.
    pub fn largest(&self) -> Option<Difference> {
        let [a, b] = self
            .operands
            .map(|it| if self.moment == Moment::Before { &*it.before } else { &*it.after });
        if self.layouts[0] == self.layouts[1] && a == b {
            return None;
        }
        let floor = Self::floor(&self.sample());
        let lanes = (0..self.common.host.lanes()).into_par_iter().with_min_len(SAMPLED_LANES);
        let errors = lanes.filter_map(|lane| Some((error(self.values(lane)?, floor), lane)));
        let (error, lane) = errors
            .filter(|it| it.0 > 0.0)
            .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)))?;
        let bytes = |side| self.locate(side, lane).map(|(at, scalar)| at..at + scalar.size());
        let element = Some(lane / self.common.host.element.lane_count());
        Some(Difference {
            error,
            element,
            values: self.values(lane)?,
            bytes: [bytes(0)?, bytes(1)?],
        })
    }
}

fn error(values: [Number; 2], floor: f64) -> f64 {
    match values {
        [a, b] if a == b => 0.0,
        [Number::Float(a), Number::Float(b)] if a.is_nan() && b.is_nan() => 0.0,
        // `min` also turns the NaN of an infinity into 1.
        [Number::Float(a), Number::Float(b)] => {
            ((a - b).abs() / (a.abs().max(b.abs()) + floor)).min(1.0)
        }
        _ => 1.0,
    }
}
