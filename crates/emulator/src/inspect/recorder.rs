//! Traces one block. Beside each register and each place in memory, it keeps the node that gave the value.

use std::rc::Rc;

use foldhash::HashMap;
use kparity_lang::ptx::behaviour::MemoryKind;
use kparity_lang::ptx::trace::{Node, Role, TracedInstruction, ValueTrace};

use super::calls::{CallChains, Chain};
use super::writer::{Origins, TraceWriter, Values};
use crate::arithmetic::{self, ValueType};
use crate::decode::{named_type, words_of};
use crate::lanes::{LANES, Row, Slot, lanes_in};
use crate::memory::{DeviceMemory, LOCAL_WINDOW};
use crate::observer::{MemoryAccess, Observer, WarpStep};
use crate::program::{Collective, ImageOp, Op, OpKind, Pc, Program, Space};

/// Comparing two traces of this length takes about 1 GB.
const MAX_RUNS: usize = 3 << 18;
const UNKNOWN: Origins = [Node::NONE; LANES];

/// Those of an op's sources, and of its results.
type Types = Rc<[Vec<ValueType>; 2]>;

struct Accessed {
    memory: MemoryKind,
    addresses: [u64; LANES],
    bytes: usize,
}

pub(super) struct Recorder<'a> {
    program: &'a Program,
    writer: TraceWriter<'a>,
    calls: CallChains<'a>,
    types: Vec<Option<Types>>,
    /// By chain, op, role and result.
    instructions: HashMap<(Chain, Pc, Role, usize), u32>,
    /// By warp, and then by row or by word.
    registers: Vec<Vec<Origins>>,
    local: Vec<Vec<Origins>>,
    /// By the first byte of what was stored.
    stores: HashMap<(MemoryKind, u64), Node>,
    watched: u64,
    /// The op that is running, with its sources and its access.
    step: WarpStep,
    sources: Vec<Row>,
    accessed: Option<Accessed>,
}

fn types(program: &Program, pc: Pc) -> [Vec<ValueType>; 2] {
    let (op, instruction) = (&program.ops[pc as usize], program.instruction(pc));
    let opcode = instruction.map_or("ret", |it| &it.opcode);
    let named = opcode.split('.').filter_map(named_type).map(|(of, _)| of);
    let [first, last] = [named.clone().next(), named.clone().next_back()];
    let [first, last] = [first, last].map(|of| of.unwrap_or(ValueType::Bits(32)));
    let operation =
        instruction.and_then(|it| arithmetic::operation(opcode, it.operands.len(), None));
    match (op.kind, operation) {
        (OpKind::Compute(_), Some(operation)) => [operation.sources, operation.results],
        (OpKind::Load(_) | OpKind::Store(_) | OpKind::Atomic(..), _) => {
            [vec![last; 8], vec![last; 8]]
        }
        (OpKind::Image(_), _) => [vec![last; 9], vec![first; 4]],
        _ if words_of(last) == 1 => [vec![last; 4], vec![last; 2]],
        _ => [vec![ValueType::Bits(32); 4], vec![ValueType::Bits(32); 2]],
    }
}

/// The values that these rows hold, each with its first row.
fn split<'a>(types: &'a [ValueType], rows: &'a [Row]) -> impl Iterator<Item = (usize, Values<'a>)> {
    types.iter().scan(0, |next, of| {
        let (first, words) = (*next, rows.get(*next..*next + words_of(*of))?);
        *next += words.len();
        Some((first, Values { words, of: *of }))
    })
}

impl<'a> Recorder<'a> {
    /// The trace names the last store at the address `watched`.
    pub fn new(program: &'a Program, memory: &'a DeviceMemory, watched: u64) -> Self {
        Self {
            program,
            writer: TraceWriter::new(memory, program.shared.len()),
            calls: CallChains::new(program),
            types: vec![None; program.ops.len()],
            instructions: HashMap::default(),
            registers: vec![vec![UNKNOWN; program.rows]; LANES],
            local: vec![Vec::new(); LANES],
            stores: HashMap::default(),
            watched,
            step: WarpStep { pc: 0, warp: 0, mask: 0 },
            sources: Vec::new(),
            accessed: None,
        }
    }

    pub fn into_trace(self) -> ValueTrace {
        self.writer.trace
    }

    fn origins(&self, slot: Slot) -> Origins {
        self.registers[self.step.warp][usize::from(slot)]
    }

    fn set(&mut self, slots: &[Slot], origins: &Origins) {
        for slot in slots {
            let own = &mut self.registers[self.step.warp][usize::from(*slot)];
            lanes_in(self.step.mask).for_each(|lane| own[lane] = origins[lane]);
        }
    }

    fn in_local(&mut self, word: usize) -> &mut Origins {
        let words = &mut self.local[self.step.warp];
        words.resize(words.len().max(word + 1), UNKNOWN);
        &mut words[word]
    }

    fn add(&mut self, role: Role, result: usize, values: Values, inputs: &[Origins]) -> Origins {
        let (chain, pc) = (self.calls.of(self.step), self.step.pc);
        let instruction =
            *self.instructions.entry((chain, pc, role, result)).or_insert_with(|| {
                let all = &mut self.writer.trace.instructions;
                all.push(TracedInstruction {
                    opcode: self.program.instruction(pc).map_or("ret", |it| &it.opcode).to_owned(),
                    source: self.calls.source(chain, pc),
                    role,
                });
                all.len() as u32 - 1
            });
        self.writer.add(self.step, instruction, values, inputs)
    }

    /// The origins of the values in these sources.
    fn operands(&mut self, slots: &[Slot], rows: &[Row], types: &[ValueType]) -> Vec<Origins> {
        let mut all = Vec::new();
        for (first, values) in split(types, rows) {
            all.push(self.writer.or_given(self.step, self.origins(slots[first]), values));
        }
        all
    }

    /// Whether no op has computed it, as with a constant or a variable's own address.
    fn is_given(&self, slot: Slot) -> bool {
        self.origins(slot)[self.step.mask.trailing_zeros() as usize].run() == 0
    }

    fn compute(&mut self, op: &Op, sources: &[Row], results: &[Row], types: &Types) {
        let lane = self.step.mask.trailing_zeros() as usize;
        let is_local = |row: &Row| row.0[lane] == LOCAL_WINDOW;
        if sources.iter().chain(results).any(is_local)
            && op.sources().iter().all(|it| self.is_given(*it))
        {
            return self.set(op.results(), &UNKNOWN);
        }
        let shown = match op.kind {
            OpKind::Image(ImageOp::Texture { dimensions, .. }) => 2..2 + usize::from(dimensions),
            _ => 0..sources.len(),
        };
        let mut inputs = self.operands(&op.sources()[shown.clone()], &sources[shown], &types[0]);
        if let (OpKind::Collective(Collective::Shuffle(_)), [value, ..]) =
            (op.kind, &mut inputs[..])
        {
            let from = |lane: usize| {
                lanes_in(self.step.mask).find(|it| sources[0].0[*it] == results[0].0[lane])
            };
            *value = std::array::from_fn(|lane| value[from(lane).unwrap_or(lane)]);
        }
        inputs.extend(op.guard.map(|guard| self.origins(guard.slot)));
        for (first, values) in split(&types[1], results) {
            let origins = self.add(Role::Compute, first, values, &inputs);
            // A comparison's second result is only its opposite.
            if matches!(types[1][..], [ValueType::Pred, ValueType::Pred]) {
                return self.set(op.results(), &origins);
            }
            self.set(&op.results()[first..][..values.words.len()], &origins);
        }
    }

    /// The input that stands for an access's address.
    fn address(&mut self, op: &Op, accessed: &Accessed, byte: usize) -> Origins {
        let computed = self.origins(op.sources()[0]);
        if accessed.memory != MemoryKind::Global {
            return computed;
        }
        let half =
            |shift| Row::from_fn(|it| ((accessed.addresses[it] + byte as u64) >> shift) as u32);
        let values = Values { words: &[half(0), half(32)], of: ValueType::Bits(64) };
        self.add(Role::Place, byte, values, &[computed])
    }

    /// What stored the bytes that each lane accesses, from this one on.
    fn stored(&mut self, accessed: &Accessed, byte: usize) -> Origins {
        let mut origins = UNKNOWN;
        for lane in lanes_in(self.step.mask) {
            let at = accessed.addresses[lane] + byte as u64;
            origins[lane] = match accessed.memory {
                MemoryKind::Local => self.in_local(at as usize / 4)[lane],
                memory => {
                    let stored =
                        [at, at & !3].into_iter().find_map(|at| self.stores.get(&(memory, at)));
                    stored.copied().unwrap_or_default()
                }
            };
        }
        origins
    }

    fn keep(&mut self, accessed: &Accessed, bytes: std::ops::Range<usize>, origins: &Origins) {
        for lane in lanes_in(self.step.mask) {
            let at = accessed.addresses[lane] + bytes.start as u64;
            for at in (at..at + bytes.len() as u64).step_by(4) {
                match accessed.memory {
                    MemoryKind::Local => self.in_local(at as usize / 4)[lane] = origins[lane],
                    memory => _ = self.stores.insert((memory, at), origins[lane]),
                }
            }
            if accessed.memory == MemoryKind::Global
                && self.watched.wrapping_sub(at) < bytes.len() as u64
            {
                self.writer.trace.stored = origins[lane];
            }
        }
    }

    fn load(&mut self, op: &Op, accessed: &Accessed, results: &[Row], types: &Types) {
        for (first, values) in split(&types[1], results) {
            let inputs = [self.address(op, accessed, 4 * first), self.stored(accessed, 4 * first)];
            let origins = self.add(Role::Load(accessed.memory), first, values, &inputs);
            self.set(&op.results()[first..][..values.words.len()], &origins);
        }
    }

    /// The values are in the sources from the one with the index `from`.
    fn store(&mut self, op: &Op, accessed: &Accessed, from: usize, sources: &[Row], types: &Types) {
        let rows = &sources[from..sources.len().min(from + accessed.bytes.div_ceil(4))];
        let operands = self.operands(&op.sources()[from..], rows, &types[0]);
        for ((first, values), operand) in split(&types[0], rows).zip(operands) {
            let mut inputs = vec![self.address(op, accessed, 4 * first), operand];
            if matches!(op.kind, OpKind::Atomic(..)) {
                inputs.push(self.stored(accessed, 4 * first));
            }
            let origins = self.add(Role::Store(accessed.memory), first, values, &inputs);
            let bytes = 4 * first..accessed.bytes.min(4 * (first + values.words.len()));
            self.keep(accessed, bytes, &origins);
        }
    }

    /// An access to a variable or to a call's argument.
    fn copy(&mut self, op: &Op, accessed: &Accessed) {
        for (word, slot) in op.results().iter().enumerate() {
            let origins = self.stored(accessed, 4 * word);
            self.set(&[*slot], &origins);
        }
        for (word, slot) in op.sources()[2..].iter().enumerate().take(accessed.bytes.div_ceil(4)) {
            self.keep(accessed, 4 * word..4 * word + 4, &self.origins(*slot));
        }
    }
}

impl Observer for Recorder<'_> {
    fn before(&mut self, step: WarpStep, op: &Op, rows: &[Row]) {
        (self.step, self.accessed) = (step, None);
        self.calls.follow(step, op);
        self.sources.clear();
        self.sources.extend(op.sources().iter().map(|slot| rows[usize::from(*slot)]));
    }

    fn access(&mut self, access: &MemoryAccess) {
        let memory = match access.space {
            Space::Shared => MemoryKind::Shared,
            Space::Local => MemoryKind::Local,
            _ => MemoryKind::Global,
        };
        let new = Accessed { memory, addresses: [0; LANES], bytes: access.bytes };
        let addresses = &mut self.accessed.get_or_insert(new).addresses;
        lanes_in(access.step.mask).for_each(|lane| addresses[lane] = access.address(lane));
    }

    fn after(&mut self, op: &Op, rows: &[Row]) {
        let accessed = self.accessed.take();
        if matches!(op.kind, OpKind::Copy) {
            return self.set(op.results(), &self.origins(op.sources()[0]));
        }
        let is_variable =
            |it: &&Accessed| it.memory == MemoryKind::Local && self.is_given(op.sources()[0]);
        if let Some(accessed) = accessed.as_ref().filter(is_variable) {
            return self.copy(op, accessed);
        }
        let (program, pc) = (self.program, self.step.pc);
        let types =
            self.types[pc as usize].get_or_insert_with(|| types(program, pc).into()).clone();
        let results = Vec::from_iter(op.results().iter().map(|slot| rows[usize::from(*slot)]));
        let sources = std::mem::take(&mut self.sources);
        match (op.kind, &accessed) {
            (OpKind::Load(_), Some(accessed)) => self.load(op, accessed, &results, &types),
            (OpKind::Store(_), Some(accessed)) => self.store(op, accessed, 2, &sources, &types),
            (OpKind::Atomic(..), Some(accessed)) => {
                self.store(op, accessed, 2, &sources, &types);
                self.load(op, accessed, &results, &types);
            }
            (OpKind::Image(ImageOp::Surface(it)), Some(accessed)) if it.is_write => {
                self.store(op, accessed, 5, &sources, &types);
            }
            _ => self.compute(op, &sources, &results, &types),
        }
        self.sources = sources;
    }

    fn passed(&mut self, step: WarpStep, from: usize, to: usize) {
        self.step = step;
        let (origins, own) = (*self.in_local(from), self.in_local(to));
        lanes_in(step.mask).for_each(|lane| own[lane] = origins[lane]);
    }

    fn has_seen_enough(&self) -> bool {
        self.writer.trace.runs.len() > MAX_RUNS
    }
}
