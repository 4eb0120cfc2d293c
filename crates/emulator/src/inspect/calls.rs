//! The chain of calls that each lane is in.

use foldhash::HashMap;
use kparity_lang::ptx::behaviour::FileLine;

use crate::lanes::{LANES, lanes_in};
use crate::observer::WarpStep;
use crate::program::{Callee, Op, OpKind, Pc, Program};

/// 0 in the kernel itself.
pub(super) type Chain = u32;

pub(super) struct CallChains<'a> {
    program: &'a Program,
    /// The chain that each continues, and its last call.
    chains: Vec<(Chain, Pc)>,
    numbers: HashMap<(Chain, Pc), Chain>,
    by_warp: [[Chain; LANES]; LANES],
}

impl<'a> CallChains<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (numbers, by_warp) = Default::default();
        Self { program, chains: vec![(0, 0)], numbers, by_warp }
    }

    /// Lanes that run an op together are in the same call.
    pub fn of(&self, step: WarpStep) -> Chain {
        self.by_warp[step.warp][step.mask.trailing_zeros() as usize % LANES]
    }

    /// For each op that runs.
    pub fn follow(&mut self, step: WarpStep, op: &Op) {
        let callee = || self.program.calls[op.slots.detail as usize].callee;
        let next = match op.kind {
            OpKind::Return => self.chains[self.of(step) as usize].0,
            OpKind::Call if matches!(callee(), Callee::Function(_) | Callee::Pointer) => {
                let call = (self.of(step), step.pc);
                *self.numbers.entry(call).or_insert_with(|| {
                    self.chains.push(call);
                    self.chains.len() as Chain - 1
                })
            }
            _ => return,
        };
        lanes_in(step.mask).for_each(|lane| self.by_warp[step.warp][lane] = next);
    }

    /// The op's lines, and then those of the calls.
    pub fn source(&self, chain: Chain, pc: Pc) -> Vec<FileLine> {
        let outer = |(chain, _): &(Chain, Pc)| (*chain != 0).then(|| self.chains[*chain as usize]);
        let calls = std::iter::successors(Some((chain, pc)), outer);
        calls.flat_map(|(_, pc)| self.program.source(pc)).collect()
    }
}
