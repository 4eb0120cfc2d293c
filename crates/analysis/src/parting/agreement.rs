//! Whether the other side has a value too.

use rayon::prelude::*;

use super::index::{is_telling, key};
use super::partners::{Against, Partners, Sample};
use kparity_lang::ptx::behaviour::MemoryKind;
use kparity_lang::ptx::trace::{LANES, Role, ValueKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Agreement {
    Agrees,
    Differs,
    /// The instruction that does the same work gives something else in the same turn, and not by chance.
    Contradicts,
    /// The other side does not run that code so often.
    Extra,
    /// It cannot be compared, so it is as right as its inputs.
    Follows,
}

/// One for each node. `partners` has each side's, and this side's come first.
pub(super) fn agreements(sides: Against, [partners, theirs]: [&[Partners]; 2]) -> Vec<Agreement> {
    let (trace, mut all) =
        (sides.own.trace, vec![Agreement::Agrees; sides.own.trace.runs.len() * LANES]);
    let of_thread = |thread: usize| {
        let mut found = Vec::new();
        for (at, (instruction, partners)) in (0..).zip(trace.instructions.iter().zip(partners)) {
            let is_parameter = instruction.opcode.starts_with("ld.param")
                && instruction.role != Role::Load(MemoryKind::Local);
            if instruction.role == Role::Given || is_parameter {
                continue;
            }
            let is_mutual =
                partners.in_step.is_some_and(|it| theirs[it as usize].in_step == Some(at));
            let test = partners.in_step.filter(|_| is_mutual && instruction.name() == "setp");
            for (turn, node) in sides.own.turns(thread, at).iter().copied().enumerate() {
                let sample = Sample { node, thread, turn };
                let agreement = match trace.run(node).kind {
                    ValueKind::Address => Agreement::Follows,
                    ValueKind::Predicate => {
                        match test.and_then(|it| sides.compare_tests(sample, it)) {
                            Some([is_equal, _]) if is_equal == partners.is_opposite => {
                                Agreement::Contradicts
                            }
                            Some(_) => continue,
                            None => Agreement::Follows,
                        }
                    }
                    _ if !is_known(sides, sample, partners) => {
                        match partners.in_step.map(|it| sides.beside(sample, it)) {
                            Some(None) => Agreement::Extra,
                            Some(_) if is_mutual && is_telling(trace.value(node)) => {
                                Agreement::Contradicts
                            }
                            _ => Agreement::Differs,
                        }
                    }
                    // A right value may go to a wrong address.
                    _ if matches!(instruction.role, Role::Store(_)) => Agreement::Follows,
                    _ => continue,
                };
                found.push((node, agreement));
            }
        }
        found
    };
    let found: Vec<_> = (0..sides.own.threads.len()).into_par_iter().map(of_thread).collect();
    found.iter().flatten().for_each(|(node, agreement)| all[node.0 as usize] = *agreement);
    // A single small value may be on the other side by chance.
    let other = sides.other.trace;
    if key(trace.value(trace.stored)) != key(other.value(other.stored)) {
        all[trace.stored.0 as usize] = Agreement::Differs;
    }
    all
}

fn is_known(sides: Against, sample: Sample, partners: &Partners) -> bool {
    if partners.in_step.is_some_and(|it| sides.is_same_in(sample, it)) {
        return true;
    }
    let role = sides.own.trace.instruction(sample.node).role;
    let is_same_store = |it: u32| {
        sides.other.trace.instructions[it as usize].role == role && sides.is_same_in(sample, it)
    };
    let theirs =
        sides.other.threads.get(sample.thread).filter(|_| role == Role::Store(MemoryKind::Global));
    if theirs.is_some_and(|it| it.makers(sides.own.near(sample.node)).any(is_same_store)) {
        return true;
    }
    // With the same turns on both sides, a value from another turn is a wrong one.
    let own = sides.own.turns(sample.thread, sides.own.trace.run(sample.node).instruction);
    if partners.in_step.is_some_and(|it| sides.other.turns(sample.thread, it).len() == own.len()) {
        return false;
    }
    let Some(theirs) = sides.other.threads.get(sample.thread) else { return false };
    let near = sides.own.near(sample.node);
    let is_shared = || theirs.makers(near).any(|it| partners.sharing.contains(&it));
    match is_telling(sides.own.trace.value(sample.node)) {
        true => theirs.makers(near.exactly()).next().is_some() || is_shared(),
        false => partners.in_step.is_none() && is_shared(),
    }
}
