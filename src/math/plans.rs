//! The pairs that are generated for one function.

use std::collections::BTreeMap;

use super::MathFunction;
use super::builds::result_bits;
use super::cpu_value::to_bits;
use super::differences::Differences;
use kparity_core::data::{Array, Element, Number, Scalar};
use kparity_model::pair::{
    Arg, Build, Checks, Contents, Plan, Role, Side, SideSpec, Space, Step, View, Work,
};

const GROUP: u64 = 128;
/// Enough to fill the largest GPU.
const MOST_ITEMS: u64 = 1 << 18;
/// A search holds four buffers of this many 32-bit results: 2 GiB.
const MOST_KEPT: u64 = 1 << 27;
const TIMED_ROUNDS: u64 = 1024;

/// `count` inputs, by index. `count` is a power of two, and at least the size of a group.
#[derive(Debug, Clone, Copy)]
pub(super) struct InputRange {
    pub first: u64,
    pub stride: u64,
    pub count: u64,
}

impl InputRange {
    pub fn up_to(count: u64) -> Self {
        Self { first: 0, stride: 1, count }
    }

    /// A range that begins with these two indices. The others are not used.
    pub fn through([first, second]: [u64; 2]) -> Self {
        Self { first, stride: second.wrapping_sub(first), count: GROUP }
    }

    /// The number of work-items. Each has counters of its own, so each gets many inputs.
    fn items(self) -> u64 {
        (self.count / 64).clamp(GROUP, MOST_ITEMS)
    }
}

/// What `evaluate` stores beside its checksums.
#[derive(Clone, Copy)]
enum Keep {
    Nothing,
    Results,
    InputsToo,
}

/// Builds a plan. A method that adds an argument returns its index.
pub(super) struct PlanBuilder<'a> {
    function: &'a MathFunction,
    seed: u64,
    args: Vec<Arg>,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(function: &'a MathFunction, seed: u64) -> Self {
        Self { function, seed, args: Vec::new() }
    }

    /// Each side writes the checksums of its results to `sums`.
    pub fn sweep(mut self, evaluators: &[Build; 2], range: InputRange) -> Plan {
        let sums = self.output("sums", Scalar::U64, range.items());
        let results = self.scratch("results", result_bits(self.function), 1);
        let inputs = self.scratch("inputs", Scalar::U64, 1);
        let step = self.evaluate(range, Keep::Nothing, [sums, results, inputs]);
        self.on_each(evaluators, step)
    }

    /// Each side writes its `results`, and three words for each of their `inputs`.
    pub fn probe(mut self, evaluators: &[Build; 2], range: InputRange) -> Plan {
        let sums = self.scratch("sums", Scalar::U64, range.items());
        let results = self.output("results", result_bits(self.function), range.count);
        let inputs = self.output("inputs", Scalar::U64, 3 * range.count);
        let step = self.evaluate(range, Keep::InputsToo, [sums, results, inputs]);
        self.on_each(evaluators, step)
    }

    /// Calls the function on typical values, with as many work-items as a sweep of `range`.
    pub fn timing(mut self, evaluators: &[Build; 2], range: InputRange) -> Plan {
        let mut args = Vec::new();
        for (place, name) in ["x", "y", "z"].into_iter().enumerate() {
            let bits = match self.function.arguments.get(place) {
                Some(scalar) if scalar.is_float() => to_bits(
                    *scalar,
                    Number::Float(self.function.timed_value / (1.0 + 0.7 * place as f64)),
                ),
                _ => 3 + 2 * place as u64,
            };
            args.push(self.value(name, bits));
        }
        args.push(self.value("rounds", TIMED_ROUNDS));
        args.push(self.output("folded", result_bits(self.function), range.items()));
        self.on_each(evaluators, step("repeat", args, range.items()))
    }

    /// Runs two evaluators and a comparer, all of one API, over the first `count` inputs, a chunk at
    /// a time. Each side takes half of the chunks and writes its `totals`.
    pub fn search(mut self, builds: [Build; 3], count: u64) -> Plan {
        let chunk = InputRange::up_to((count / 4).min(MOST_KEPT));
        let sums = self.scratch("sums", Scalar::U64, chunk.items());
        let inputs = self.scratch("inputs", Scalar::U64, 1);
        let results = ["results_a", "results_b"]
            .map(|name| self.scratch(name, result_bits(self.function), chunk.count));
        let (tallies, gather) = self.tallies(chunk);
        let shared = self.evaluate(chunk, Keep::Results, [sums, results[0], inputs]).args;
        let [seed, _, stride, items, rounds, keep, ..] = shared[..] else {
            unreachable!("`evaluate` takes nine arguments")
        };
        let halves = [0..count / 2, count / 2..count].map(|half| {
            let mut steps = Vec::new();
            for first in half.step_by(chunk.count as usize) {
                let range =
                    [seed, self.value(&format!("first_{first}"), first), stride, items, rounds];
                for (build, own) in results.into_iter().enumerate() {
                    let args = [&range[..], &[keep, sums, own, inputs]].concat();
                    steps.push(Step { build, ..step("evaluate", args, chunk.items()) });
                }
                let args = [&range[..], &results, &[tallies]].concat();
                steps.push(Step { build: 2, ..step("compare", args, chunk.items()) });
            }
            steps.push(Step { build: 2, ..gather.clone() });
            (builds.to_vec(), steps)
        });
        self.finish(halves)
    }

    /// Compares results that the host holds. Both sides write the same `totals`.
    pub fn compare_results(
        mut self,
        comparer: &Build,
        range: InputRange,
        results: &[Vec<u64>; 2],
    ) -> Plan {
        let mut args = self.range(range);
        for (name, bits) in ["results_a", "results_b"].into_iter().zip(results) {
            let array: Array = match result_bits(self.function) {
                Scalar::U32 => bits.iter().map(|word| *word as u32).collect::<Vec<_>>().into(),
                _ => bits.clone().into(),
            };
            let (element, shape) = (array.element.clone(), array.shape.clone());
            args.push(self.add(name, element, shape, Contents::Data(array), Role::Input));
        }
        let (tallies, gather) = self.tallies(range);
        args.push(tallies);
        let side = (vec![comparer.clone()], vec![step("compare", args, range.items()), gather]);
        self.finish([side.clone(), side])
    }

    fn range(&mut self, range: InputRange) -> Vec<usize> {
        let InputRange { first, stride, count } = range;
        let values = [self.seed, first, stride, range.items(), count / range.items()];
        let names = ["seed", "first", "stride", "items", "rounds"];
        names.into_iter().zip(values).map(|(name, value)| self.value(name, value)).collect()
    }

    fn evaluate(&mut self, range: InputRange, keep: Keep, buffers: [usize; 3]) -> Step {
        let args =
            [self.range(range), vec![self.value("keep", keep as u64)], buffers.into()].concat();
        step("evaluate", args, range.items())
    }

    /// A tally for each work-item, and the step that merges them into `totals`.
    fn tallies(&mut self, range: InputRange) -> (usize, Step) {
        let count = self.value("count", range.items() / GROUP);
        let tallies =
            self.scratch("tallies", Scalar::U64, range.items() * Differences::WORDS as u64);
        let totals = self.output("totals", Scalar::U64, GROUP * Differences::WORDS as u64);
        (tallies, step("gather", vec![count, tallies, totals], GROUP))
    }

    fn value(&mut self, name: &str, value: u64) -> usize {
        let contents = Contents::Data(vec![value].into());
        self.add(name, Element::scalar(Scalar::U64), Vec::new(), contents, Role::Input)
    }

    fn scratch(&mut self, name: &str, scalar: Scalar, len: u64) -> usize {
        self.add(name, Element::scalar(scalar), vec![len as usize], Contents::Blank, Role::Scratch)
    }

    fn output(&mut self, name: &str, scalar: Scalar, len: u64) -> usize {
        let role = Role::Output(Checks::default());
        self.add(name, Element::scalar(scalar), vec![len as usize], Contents::Blank, role)
    }

    fn add(
        &mut self,
        name: &str,
        element: Element,
        shape: Vec<usize>,
        contents: Contents,
        role: Role,
    ) -> usize {
        self.args.push(Arg { name: name.to_owned(), element, shape, contents, role });
        self.args.len() - 1
    }

    fn on_each(self, evaluators: &[Build; 2], step: Step) -> Plan {
        self.finish(evaluators.clone().map(|build| (vec![build], vec![step.clone()])))
    }

    fn finish(self, sides: [(Vec<Build>, Vec<Step>); 2]) -> Plan {
        let view = |arg: &Arg| {
            let space = if arg.shape.is_empty() { Space::Value } else { Space::Global };
            View::new(arg.element.clone(), arg.shape.clone(), space)
        };
        let sides = sides.map(|(builds, steps)| Side {
            api: builds[0].api,
            slot: builds[0].api as usize,
            spec: SideSpec::of(builds[0].api),
            device: None,
            views: self.args.iter().map(view).collect(),
            builds,
            steps,
            repeats: Vec::new(),
        });
        Plan {
            name: self.function.id(),
            selector: None,
            description: String::new(),
            guards: None,
            tags: Vec::new(),
            params: BTreeMap::new(),
            changed_defines: BTreeMap::new(),
            swept: Vec::new(),
            seed: self.seed,
            args: self.args,
            sides,
            band: None,
            known: None,
            references: Vec::new(),
            work: Work::default(),
            awkward: Vec::new(),
        }
    }
}

fn step(entry: &str, args: Vec<usize>, items: u64) -> Step {
    Step {
        name: entry.to_owned(),
        build: 0,
        entry: entry.to_owned(),
        args,
        global: vec![items as usize],
        local: Some(vec![GROUP as usize]),
        ..Step::default()
    }
}
