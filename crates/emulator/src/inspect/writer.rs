//! Adds runs to a trace, in a form that both sides of a pair can compare.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use kparity_lang::ptx::trace::{Node, Role, TracedInstruction, ValueKind, ValueTrace, WarpValues};

use crate::arithmetic::ValueType;
use crate::lanes::{LANES, Row, lanes_in};
use crate::memory::{Allocation, DeviceMemory, LOCAL_WINDOW, SEGMENT_BITS, SHARED_WINDOW};
use crate::observer::WarpStep;

/// For each lane, the node that gave it a value.
pub(super) type Origins = [Node; LANES];

/// A value of one or two words in each lane.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub words: &'a [Row],
    pub of: ValueType,
}

pub(super) struct TraceWriter<'a> {
    memory: &'a DeviceMemory,
    shared_variables: u64,
    pub trace: ValueTrace,
    rows: HashMap<[u32; LANES], u32>,
    /// By warp, kind and rows.
    given: HashMap<(u8, ValueKind, [u32; 2]), usize>,
}

/// A buffer's start, as both sides know it.
fn pointer_to(name: &str) -> u64 {
    (FixedState::default().hash_one(name) >> 42 | 1 << 21) << 41 >> 1
}

impl<'a> TraceWriter<'a> {
    pub fn new(memory: &'a DeviceMemory, shared_variables: usize) -> Self {
        let (opcode, source) = Default::default();
        let given = TracedInstruction { opcode, source, role: Role::Given };
        let names = memory.allocations.iter().map(|it| &it.name);
        let (kind, halves) = (ValueKind::Integer, [0; 2]);
        let trace = ValueTrace {
            instructions: vec![given],
            runs: vec![WarpValues {
                instruction: 0,
                warp: 0,
                mask: 0,
                kind,
                halves,
                inputs_end: 0,
            }],
            rows: vec![[0; LANES]],
            buffers: names.map(|name| (name.clone(), pointer_to(name))).collect(),
            ..ValueTrace::default()
        };
        let (rows, given) = (HashMap::from_iter([([0; LANES], 0)]), HashMap::default());
        Self { memory, shared_variables: shared_variables as u64, trace, rows, given }
    }

    fn row(&mut self, row: [u32; LANES]) -> u32 {
        *self.rows.entry(row).or_insert_with(|| {
            self.trace.rows.push(row);
            self.trace.rows.len() as u32 - 1
        })
    }

    /// An address is told by its form.
    fn comparable(&mut self, step: WarpStep, values: Values) -> (ValueKind, [u32; 2]) {
        let half = |at: usize| values.words.get(at).map_or([0; LANES], |row| row.0);
        let (low, mut high) = (half(0), half(1));
        let lane = step.mask.trailing_zeros() as usize % LANES;
        let first = u64::from(high[lane]) << 32 | u64::from(low[lane]);
        let (allocation, offset) = Allocation::nearest(first);
        let stored = self.memory.allocations.get(allocation.0);
        let is_shared = (1..=self.shared_variables + 4).contains(&(first >> SEGMENT_BITS))
            && first % (1 << SEGMENT_BITS) < 1 << 16;
        let kind = match values.of {
            ValueType::F32 => ValueKind::F32,
            ValueType::F64 => ValueKind::F64,
            ValueType::Pred => ValueKind::Predicate,
            _ if stored.is_some_and(|it| offset.unsigned_abs() <= 2 * it.size as u64) => {
                let moved = self.trace.buffers[allocation.0].1.wrapping_sub(allocation.address());
                high = high.map(|it| it.wrapping_add((moved >> 32) as u32));
                ValueKind::Pointer
            }
            _ if is_shared || [SHARED_WINDOW, LOCAL_WINDOW].contains(&high[lane]) => {
                ValueKind::Address
            }
            ValueType::Signed(64) => ValueKind::Signed64,
            ValueType::Signed(_) => ValueKind::Signed32,
            _ => ValueKind::Integer,
        };
        (kind, [self.row(low), if values.words.len() > 1 { self.row(high) } else { 0 }])
    }

    /// The origins, with a run of its own for the lanes whose values nothing has computed.
    pub fn or_given(&mut self, step: WarpStep, mut origins: Origins, values: Values) -> Origins {
        if lanes_in(step.mask).any(|lane| origins[lane].run() == 0) {
            let ((kind, halves), warp) = (self.comparable(step, values), step.warp as u8);
            let run = *self.given.entry((warp, kind, halves)).or_insert_with(|| {
                let inputs_end = self.trace.inputs.len() as u32;
                let run = WarpValues { instruction: 0, warp, mask: 0, kind, halves, inputs_end };
                self.trace.runs.push(run);
                self.trace.runs.len() - 1
            });
            for lane in lanes_in(step.mask) {
                if origins[lane].run() == 0 {
                    origins[lane] = Node::new(run, lane);
                    self.trace.runs[run].mask |= 1 << lane;
                }
            }
        }
        origins
    }

    pub fn add(
        &mut self,
        step: WarpStep,
        instruction: u32,
        values: Values,
        inputs: &[Origins],
    ) -> Origins {
        let lane = step.mask.trailing_zeros() as usize % LANES;
        for input in inputs {
            // Most inputs are the same lanes of one run, and so share one row.
            let first = input[lane].in_lane(0).0;
            let row = self.row(std::array::from_fn(|lane| match step.mask >> lane & 1 {
                1 => input[lane].0.wrapping_sub(first),
                _ => lane as u32,
            }));
            self.trace.inputs.push([first, row]);
        }
        let (kind, halves) = self.comparable(step, values);
        let (warp, mask, inputs_end) = (step.warp as u8, step.mask, self.trace.inputs.len() as u32);
        self.trace.runs.push(WarpValues { instruction, warp, mask, kind, halves, inputs_end });
        std::array::from_fn(|lane| Node::new(self.trace.runs.len() - 1, lane))
    }
}
