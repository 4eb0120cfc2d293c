//! What the profiles say about a gap in time, in the user's terms.

use super::leads::Inspector;
use super::measurement::Gap;
use super::time_leads::{LEAST_SHARE, Profile};
use kparity_analysis::judge::limits::GpuRates;
use kparity_analysis::profile::CostComparison;
use kparity_analysis::profile::launch::LaunchFill;
use kparity_analysis::profile::stalls::StallComparison;
use kparity_model::pair::{Side, Step};
use kparity_model::results::{Cause, Evidence, Reason, SideId};

/// With this part of the other side's occupancy, a side may lack the warps to hide its latency.
const LOW_OCCUPANCY: f64 = 0.8;

impl Inspector<'_> {
    pub fn seconds(&self, side: SideId) -> f64 {
        self.first.sides[side.index()].median_us.unwrap_or(0.0) / 1e6
    }

    pub fn lacks_warps(&self, slow: SideId) -> bool {
        let [own, other] =
            [slow, slow.other()].map(|side| self.first.sides[side.index()].resources.occupancy);
        own.zip(other).is_some_and(|(own, other)| own <= LOW_OCCUPANCY * other)
    }

    pub fn time_cause(&self, gap: Gap, profile: &Profile) -> Cause {
        let names = SideId::BOTH.map(|side| self.first.side_name(side));
        let (other, mut detail) = (&names[gap.slow.other().index()], Vec::new());
        let top = profile.counts.and_then(|costs| costs.excesses.first());
        if let Some((costs, top)) = profile.counts.zip(top) {
            let weighty =
                costs.excesses.iter().take(3).filter(|it| it.share >= LEAST_SHARE.min(top.share));
            detail.extend(weighty.map(|excess| costs.sentence(excess, other)));
            if top.reason == Reason::Instructions {
                detail.push(costs.side_by_side(top, [&names[0], &names[1]]));
            }
        }
        detail.extend(profile.stalls.and_then(StallComparison::sentence));
        let (code, fix) = match top.map(|top| top.reason) {
            None if self.lacks_warps(gap.slow) => {
                let [own, theirs] = [gap.slow, gap.slow.other()].map(|side| {
                    let used = self.first.sides[side.index()].resources;
                    format!(
                        "{:.0}% with {} registers and {} bytes of shared memory",
                        100.0 * used.occupancy.unwrap_or(0.0),
                        used.registers.unwrap_or(0),
                        used.shared_bytes.unwrap_or(0)
                    )
                });
                (
                    Reason::Occupancy,
                    format!(
                        "its occupancy is {own}, against {theirs} in {other}, so fewer warps hide its latency"
                    ),
                )
            }
            Some(Reason::MemoryAccess | Reason::SharedMemory) if !profile.counts.zip(top).is_some_and(|(costs, top)| costs.is_scattered(top)) => {
                (top.map_or(Reason::Other, |top| top.reason), "it makes more accesses: compare the loops around that code, and where each side keeps the data".into())
            }
            reason => reason
                .map_or((Reason::SourceDifference, advice(Reason::Other).into()), |it| {
                    (it, advice(it).into())
                }),
        };
        Cause {
            side: Some(gap.slow),
            evidence: (!detail.is_empty()).then_some(Evidence::Measured),
            detail: (!detail.is_empty()).then(|| detail.join("\n")),
            ..Cause::new(code, fix)
        }
    }

    pub fn launch_note(&self, id: SideId, costs: &CostComparison, rates: GpuRates) -> String {
        let side: &Side = &self.plan.sides[id.index()];
        let threads = |step: &&Step| step.rounded_global().iter().product::<usize>();
        let largest = side.steps.iter().max_by_key(threads);
        let group = largest
            .and_then(|step| step.local.as_ref())
            .map(|local| local.iter().product::<usize>());
        let result = &self.first.sides[id.index()];
        let warps = rates.warps_in_processor as f64;
        let fill = LaunchFill {
            groups: largest.map_or(0, |step| threads(&step)) / group.unwrap_or(1),
            resident: group
                .zip(result.resources.occupancy)
                .map(|(group, it)| (it * warps / group.div_ceil(32) as f64).round() as usize),
            occupancy: result.resources.occupancy,
        };
        let bytes = side.reached().iter().map(|arg| side.views[*arg].size(side.api)).sum();
        format!(
            "{}: {}",
            self.first.side_name(id),
            costs.launch_figures(id.index(), &fill, bytes, self.seconds(id), rates)
        )
    }
}

fn advice(reason: Reason) -> &'static str {
    match reason {
        Reason::MemoryAccess => {
            "let neighbouring work-items use neighbouring addresses, and read each value once"
        }
        Reason::SharedMemory => {
            "let the lanes of a warp use different banks, for example by padding each row by one word"
        }
        Reason::ConstantMemory => {
            "constant memory is quick only if a warp reads one address: keep this data in global or shared memory"
        }
        Reason::LocalMemory => {
            "index the array only with constants, so that it can stay in registers"
        }
        Reason::Atomics => "use the GPU's own atomic, or add up inside the group first",
        Reason::Barriers => "remove the fences or barriers that the other side does without",
        Reason::Divergence => "let the lanes of a warp take the same path",
        Reason::DoublePrecision => "compute in `float` there, as the other side does",
        Reason::WideIntegers => "use 32-bit integers there, as the other side does",
        _ => "compare that code with the other side's",
    }
}
