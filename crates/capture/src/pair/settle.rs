//! Choosing among the faithful ways to write a pair. No tolerance changes here.

use super::agreement;
use super::replay::{Trials, unordered_where_failed};
use super::toml_text::Keys;
use crate::joint::Joint;
use kparity_core::error::Result;
use kparity_model::results::{PairResult, Verdict, Weakness};

impl Trials<'_> {
    /// Runs the pair with the outputs' recorded contents. Those make a kernel look as if it updated them
    /// in place, which has stricter rules. So if that does not pass, outputs that are never read start blank.
    pub fn settle(&mut self, joint: &mut Joint, code: &[Keys; 2]) -> Result<PairResult> {
        let mut result = self.run(joint, code.each_ref(), false)?.result;
        let has_change = joint.outputs().any(|it| joint.operands(it.operands)[0].has_changed());
        if agreement(&result) != Verdict::Pass || !has_change {
            let mut blank = joint.clone();
            blank
                .launches
                .iter_mut()
                .zip(code)
                .for_each(|(launch, code)| self.blank_outputs(launch, code));
            let tried = self.run(&blank, code.each_ref(), false)?.result;
            if agreement(&tried) == Verdict::Pass || is_trivial(&tried) {
                (*joint, result) = (blank, tried);
            }
        }
        if agreement(&result) == Verdict::Fail && joint.has_equal_outputs() {
            let other = joint.starting_as_second();
            let tried = self.run(&other, code.each_ref(), false)?.result;
            if agreement(&tried) == Verdict::Pass {
                (*joint, result) = (other, tried);
            }
        }
        // One side's order may be the same in each replay, and still not be the other's.
        let may_reorder = joint.launches.iter().any(|it| it.code.signature.uses_result_of_atomic);
        if may_reorder && agreement(&result) == Verdict::Fail {
            let sorted = unordered_where_failed(joint, &result);
            let tried = self.run(&sorted, code.each_ref(), false)?.result;
            if agreement(&tried) == Verdict::Pass {
                (*joint, result) = (sorted, tried);
            }
        }
        if is_trivial(&result) {
            joint.launches[0].operands.iter_mut().for_each(|it| it.is_trivial = it.is_written);
            result = self.run(joint, code.each_ref(), false)?.result;
        }
        Ok(result)
    }
}

fn is_trivial(result: &PairResult) -> bool {
    result.agreement.outputs.iter().any(|it| matches!(it.weakness, Some(Weakness::Trivial { .. })))
}
