//! The place where the values part, in the user's terms, and the traps that are known.

use std::collections::BTreeSet;

use super::Parting;
use crate::profile::MatchedCode;
use kparity_lang::ptx::behaviour::MemoryKind;
use kparity_lang::ptx::trace::{Node, Role, TracedValue, ValueKind, ValueTrace};

const INPUTS_SHOWN: usize = 4;

/// The count of a shift by the value's whole width or more.
fn shifts_too_far(trace: &ValueTrace, node: Node) -> Option<u64> {
    let opcode = &trace.instruction(node).opcode;
    let width: u64 =
        opcode.strip_prefix("shl.").or(opcode.strip_prefix("shr."))?[1..].parse().ok()?;
    trace.inputs(node).nth(1).map(|count| trace.value(count).bits).filter(|count| *count >= width)
}

/// Names a byte of a side's buffer, as in `x[33]`.
pub type ElementName<'a> = &'a dyn Fn(usize, &(String, u64)) -> String;

impl Parting {
    /// A line for each side, and one for the inputs that lead there.
    pub fn lines(&self, code: &MatchedCode, element: ElementName) -> Vec<String> {
        let line = |side: usize| {
            let (trace, node) = (&self.traces[side], self.nodes[side]?);
            let row = self.rows_of(side, node).first();
            let place = row
                .map_or("no line".to_owned(), |row| self.place(code, side, node, *row).to_string());
            let (instruction, value) = (trace.instruction(node), trace.value(node));
            // A float may have come through memory as plain bits.
            let shown = |it: TracedValue| match it.kind {
                ValueKind::Integer
                    if value.as_float().is_some()
                        && instruction.name() != "cvt"
                        && instruction.name() != "tex" =>
                {
                    TracedValue { kind: value.kind, ..it }
                }
                _ => it,
            };
            let operands =
                Vec::from_iter(trace.inputs(node).map(|it| shown(trace.value(it)).to_string()));
            let what = match (instruction.role, trace.place(node)) {
                (Role::Place, Some(place)) => format!("goes to {}", element(side, &place)),
                (_, Some(place)) => format!("at {} gives {value}", element(side, &place)),
                (Role::Compute, _) if !operands.is_empty() => {
                    format!("of {} gives {value}", operands.join(", "))
                }
                _ => format!("gives {value}"),
            };
            let ([x, y, z], opcode, thread) =
                (trace.block, &instruction.opcode, trace.thread(node));
            Some(format!(
                "{place}: `{opcode}` {what}, in work-item {thread} of group ({x}, {y}, {z})"
            ))
        };
        let inputs =
            (0..2).map(|side| self.inputs(side, element)).find(|inputs| !inputs.is_empty());
        let inputs = inputs.map(|inputs| format!("from the inputs {}", inputs.join(", ")));
        let lacking = self
            .nodes
            .contains(&None)
            .then(|| "the other side has no such value on its way to the element".to_owned());
        (0..2).filter_map(line).chain(lacking).chain(inputs).collect()
    }

    fn inputs(&self, side: usize, element: ElementName) -> Vec<String> {
        let (trace, mut inputs) = (&self.traces[side], Vec::new());
        let mut waiting = BTreeSet::from_iter(self.nodes[side]);
        while let Some(node) = waiting.pop_last().filter(|_| inputs.len() < INPUTS_SHOWN) {
            waiting.extend(trace.inputs(node));
            let own = trace.instruction(node);
            let is_input =
                own.role == Role::Load(MemoryKind::Global) && !own.opcode.starts_with("ld.param");
            let input = trace.place(node).filter(|_| is_input);
            let input = input.map(|it| format!("{} = {}", element(side, &it), trace.value(node)));
            inputs.extend(input.filter(|input| !inputs.contains(input)));
        }
        inputs
    }

    /// The known mistake that the two places show, with advice.
    pub fn trap(&self) -> Option<String> {
        if let Some(count) =
            (0..2).find_map(|side| shifts_too_far(&self.traces[side], self.nodes[side]?))
        {
            return Some(format!(
                "a shift by {count}, which is the value's width or more: OpenCL takes the count modulo the width, \
                 and in CUDA the result is undefined. Keep the count below the width"
            ));
        }
        let nodes: [Node; 2] = [self.nodes[0]?, self.nodes[1]?];
        let opcodes = [0, 1].map(|side| {
            Vec::from_iter(self.traces[side].instruction(nodes[side]).opcode.split('.'))
        });
        let word = |side: usize, wanted: &[&str]| {
            opcodes[side].iter().copied().find(|it| wanted.contains(it))
        };
        let value = |side: usize, node: Node| self.traces[side].value(node).bits;
        let is_same_work = opcodes[0][0] == opcodes[1][0] && self.have_same_operands;
        let differs = |wanted: &[&str]| is_same_work && word(0, wanted) != word(1, wanted);
        let is_signed = |side: usize| word(side, &["s8", "s16", "s32", "s64"]).is_some();
        Some(match opcodes[0][0] {
            _ if opcodes.iter().any(|it| it[0] == "tex") && (0..2).any(|side| value(side, nodes[side]) == 0) => {
                "a sampler's address mode: outside the image, `CLK_ADDRESS_CLAMP` and CUDA's border mode give \
                 zero, and `CLK_ADDRESS_CLAMP_TO_EDGE` and CUDA's clamp mode repeat the edge"
            }
            "tex" if opcodes[1][0] == "tex" => {
                "the two reads of the image differ: compare their coordinates, and the address mode, the filter \
                 and the normalized coordinates of the sampler and the texture"
            }
            _ if differs(&["rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"]) && opcodes[0][0] == "cvt" => {
                "a rounding mode: a cast and OpenCL's `convert_int` round towards zero, and `rint`, `_rte` and \
                 `_rn` to the nearest"
            }
            _ if differs(&["approx", "full", "ftz"]) => "one side's instruction is approximate, or flushes subnormal numbers",
            "shr" | "div" | "rem" | "min" | "max" | "cvt" if is_same_work && is_signed(0) != is_signed(1) => {
                "one side's integer is signed, and the other's is not"
            }
            _ => return None,
        }.to_owned())
    }
}
