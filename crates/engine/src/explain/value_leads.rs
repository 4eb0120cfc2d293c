//! Leads for a wrong answer: one wrong element, traced on both sides.

use super::leads::{Inspector, Leads, Sources};
use super::suspects::Suspects;
use kparity_analysis::parting::Parting;
use kparity_analysis::profile::MatchedCode;
use kparity_core::data::layout::Layout;
use kparity_lang::ptx::behaviour::SeenHazard;
use kparity_lang::ptx::trace::ValueTrace;
use kparity_model::pair::Compare;
use kparity_model::results::{Against, Cause, Evidence, Reason, SideId};
use kparity_runtime::device::{Observed, Question};

/// How many launches back a value is followed.
const MOST_LAUNCHES: usize = 6;
/// The weight of each row, if there is no trace.
const UNTRACED: f64 = 0.5;

pub(super) fn untraced() -> Cause {
    let fix = "no change makes the answers agree, so the kernels may compute different things; start from the first mismatch";
    Cause::new(Reason::Unexplained, fix.into())
}

impl Inspector<'_> {
    pub fn value_leads(mut self) -> Leads {
        let (sources, mut leads) = (Sources::of(self.plan), Leads::default());
        let mut weights = sources.code.twins.no_weights();
        leads.cause = Some(match self.parting(&sources.code) {
            Ok((element, parting)) => {
                weights = parting.weights(&sources.code);
                let cause;
                (cause, leads.sure_places) =
                    self.value_cause(&sources.code, &element, &parting, &mut weights);
                cause
            }
            Err(why) => {
                leads.notes.push(format!("no wrong value was traced: {why}"));
                weights.iter_mut().for_each(|side| side.fill(UNTRACED));
                untraced()
            }
        });
        let suspects =
            || Suspects::of(sources, &weights, self.sides_to_change(), Reason::SourceDifference);
        let traced = leads.cause.as_ref().map_or(&[][..], |cause| &cause.places);
        Leads {
            suspects: self.has_sources().then(suspects).map(|it| it.with_lines(traced)),
            ..leads
        }
    }

    /// The side that is known to be wrong, or else both.
    fn sides_to_change(&self) -> Vec<SideId> {
        let checks = self.first.agreement.outputs.iter().flat_map(|output| &output.checks);
        let failed = checks
            .filter(|it| it.comparison.mismatches > 0 && it.against != Against::NoNan)
            .map(|it| it.side);
        let wrong = Vec::from_iter(failed.chain(self.first.error.as_ref().map(|error| error.side)));
        let sides = Vec::from_iter(SideId::BOTH.into_iter().filter(|side| wrong.contains(side)));
        if sides.is_empty() { SideId::BOTH.into() } else { sides }
    }

    /// The first wrong element: its buffer, and its byte there on each side.
    fn wrong_element(&self) -> Result<(String, [u64; 2]), String> {
        let mut outputs = self.first.agreement.outputs.iter();
        let found = outputs.find_map(|output| Some((&output.name, output.between.worst.as_ref()?)));
        let (name, mismatch) = found.ok_or("the sides have no answers that differ")?;
        let index = self
            .plan
            .args
            .iter()
            .position(|arg| arg.name == *name)
            .expect("an output is an argument");
        let arg = &self.plan.args[index];
        if arg.checks().is_some_and(|checks| checks.compare != Compare::Each) {
            return Err(format!("the elements of `{name}` are not compared one by one"));
        }
        let lanes = arg.element.lane_count();
        let lane =
            (0..lanes).find(|lane| arg.element.lane_name(*lane) == mismatch.lane).unwrap_or(0);
        let bytes = self.plan.sides.each_ref().map(|side| {
            let view = &side.views[index];
            let [_, layout] = Layout::matched(&arg.element, &view.element, side.api.packing());
            let in_element = if view.len() == arg.len() { layout.lanes.len() } else { lanes };
            layout.locate(mismatch.index * in_element + lane.min(in_element - 1)).0 as u64
        });
        Ok((name.clone(), bytes))
    }

    fn trace_both(
        &mut self,
        buffer: &str,
        bytes: [u64; 2],
        before: [usize; 2],
    ) -> Result<[ValueTrace; 2], String> {
        let mut trace = |side: SideId| {
            let question = Question::History {
                buffer: buffer.to_owned(),
                byte: bytes[side.index()],
                before: before[side.index()],
                unoptimised: self.session.unoptimised_ptx(&self.plan.sides[side.index()]),
            };
            match self.session.observe(self.plan, side, self.data, question) {
                Ok(Observed::History(trace)) => Ok(trace),
                Ok(other) => unreachable!("the wrong answer: {other:?}"),
                Err(why) => {
                    Err(format!("{} cannot be emulated for it: {why}", self.first.side_name(side)))
                }
            }
        };
        Ok([trace(SideId::A)?, trace(SideId::B)?])
    }

    /// From the launch in which the values part, with the name of the wrong element.
    fn parting(&mut self, code: &MatchedCode) -> Result<(String, Parting), String> {
        let (buffer, bytes) = self.wrong_element()?;
        let mut parting = Parting::of(code, self.trace_both(&buffer, bytes, [usize::MAX; 2])?);
        for _ in 0..MOST_LAUNCHES {
            let launches = parting.traces().each_ref().map(|it| it.launch);
            let place = parting.earlier_place().filter(|_| !launches.contains(&0));
            let earlier = place.map(|(buffer, byte)| self.trace_both(&buffer, [byte; 2], launches));
            let Some(Ok(earlier)) = earlier else { break };
            let earlier = Parting::of(code, earlier);
            if earlier.agrees() {
                break;
            }
            parting = earlier;
        }
        Ok((self.element(0, &(buffer, bytes[0])), parting))
    }

    fn element(&self, side: usize, (buffer, byte): &(String, u64)) -> String {
        let (side, index) =
            (&self.plan.sides[side], self.plan.args.iter().position(|arg| arg.name == *buffer));
        match index.map(|index| side.views[index].layout(side.api).stride as u64) {
            Some(stride) if byte.is_multiple_of(stride) => format!("{buffer}[{}]", byte / stride),
            Some(stride) => format!("byte {} of {buffer}[{}]", byte % stride, byte / stride),
            None => format!("byte {byte} of {buffer}"),
        }
    }

    /// With the number of its places that are better than any difference between the sources.
    fn value_cause(
        &self,
        code: &MatchedCode,
        element: &str,
        parting: &Parting,
        weights: &mut [Vec<f64>; 2],
    ) -> (Cause, usize) {
        let hazard = |side: usize| Some((side, parting.traces()[side].hazard.as_ref()?));
        if let Some((side, hazard)) = (0..2).find_map(hazard) {
            return (hazard_cause(code, side, hazard, weights), hazard.places.len());
        }
        if parting.agrees() {
            let fix = format!(
                "both sides give {element} the same value on the emulator, which fuses nothing and has one order. No change \
                 of fusion or of approximate instructions mends it on the GPU, and no atomic writes it. What is left is a \
                 race in global memory, undefined behaviour, or the driver"
            );
            return (Cause::new(Reason::Unexplained, fix), 0);
        }
        let lines = parting.lines(code, &|side, place| self.element(side, place)).join("\n  ");
        let part = if parting.is_accumulated() {
            " Atomics write it, and only one group's part was traced."
        } else {
            ""
        };
        let (sides, trap) = (self.sides_to_change(), parting.trap());
        let mut cause = Cause {
            side: sides.first().copied().filter(|_| sides.len() == 1),
            evidence: Some(Evidence::Located),
            detail: Some(format!(
                "{element} is wrong. In its group, the values first part here:{part}\n  {lines}"
            )),
            ..Cause::new(
                Reason::ValuesPart,
                trap.clone().unwrap_or("compare the two sides there".into()),
            )
        };
        let mut blamed = parting.blamed(code);
        blamed.sort_by_key(|place| cause.side.is_some_and(|wrong| wrong != place.side));
        cause.add_places(blamed);
        (cause, if trap.is_some() { sides.len() } else { 0 })
    }
}

fn hazard_cause(
    code: &MatchedCode,
    side: usize,
    hazard: &SeenHazard,
    weights: &mut [Vec<f64>; 2],
) -> Cause {
    let rows = Vec::from_iter(
        hazard.places.iter().filter_map(|source| code.rows(side, source).first().copied()),
    );
    rows.iter().for_each(|row| weights[side][*row] = 1.0);
    // The barrier that this side lacks is a row of the other side's.
    for row in code.twins.rows_with(1 - side, &["__syncthreads()", "__syncwarp"]) {
        weights[1 - side][row] = 1.0;
    }
    let mut cause = Cause {
        side: Some(SideId::BOTH[side]),
        evidence: Some(Evidence::Located),
        detail: Some(hazard.message.clone()),
        ..Cause::new(Reason::Hazard, "`kparity run --sanitize` shows each such place".into())
    };
    cause.add_places(rows.into_iter().map(|row| code.place(side, row)));
    cause
}
