//! Measuring a pair with changed sides, in the same way as `run` measures any pair.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::cause_search::{Measurer, Outcome};
use super::change::{self, Aim, ChangeAction, SideChange, Variant};
use super::leads::{Inspector, Leads};
use super::measurement::{AnswerMatch, Gap, Measurement};
use crate::session::{HostData, Session};
use kparity_core::error::Result;
use kparity_lang::ptx;
use kparity_model::compiled::Code;
use kparity_model::pair::{Api, Build, Plan, Program, Side, Step};
use kparity_model::results::{FailureKind, PairResult, Reason, SideId};
use kparity_runtime::device::{Observed, Question};

pub(super) struct DeviceMeasurer<'a> {
    session: Session,
    plan: Plan,
    data: HostData,
    first: &'a PairResult,
    /// Earlier measurements, by the fingerprint of their plan.
    seen: HashMap<u64, Outcome>,
    announce: &'a dyn Fn(&str),
}

impl<'a> DeviceMeasurer<'a> {
    /// `first` is the result of the unchanged `plan`.
    pub fn new(
        session: Session,
        plan: &Plan,
        first: &'a PairResult,
        announce: &'a dyn Fn(&str),
    ) -> Result<Self> {
        // A changed side is compared only with the other side, and its ratio is not held to a band.
        let plan = Plan {
            awkward: Vec::new(),
            references: Vec::new(),
            band: None,
            known: None,
            ..plan.clone()
        };
        Ok(Self {
            data: HostData::new(&plan)?,
            session,
            plan,
            first,
            seen: HashMap::new(),
            announce,
        })
    }

    fn changed(&self, changes: &[SideChange]) -> Plan {
        Plan { sides: change::apply(&self.plan.sides, changes), ..self.plan.clone() }
    }

    fn codes(&mut self, side: &Side) -> Result<Vec<Code>, String> {
        match self.session.codes(side).map_err(|error| error.message().to_owned())? {
            Some(codes) => codes.map_err(|fault| failure(fault.kind, &fault.message)),
            None => Err("there is no compiler for it".into()),
        }
    }

    /// A hash that is equal for plans that run the same code with the same launches.
    fn fingerprint(&mut self, plan: &Plan) -> Result<u64, String> {
        let mut hasher = DefaultHasher::new();
        for side in &plan.sides {
            for (build, code) in side.builds.iter().zip(self.codes(side)?) {
                match code.ptx {
                    _ if side.api == Api::Cuda && !code.cubin.is_empty() => {
                        code.cubin.hash(&mut hasher)
                    }
                    // The driver still has to compile the PTX, and the flags affect the result.
                    Some(ptx) => (ptx, &build.flags).hash(&mut hasher),
                    None => build.hash(&mut hasher),
                }
            }
            for step in &side.steps {
                (&step.local, &step.global, &step.entry, step.shared_bytes).hash(&mut hasher);
            }
            format!("{:?}", side.views).hash(&mut hasher);
        }
        Ok(hasher.finish())
    }

    fn outcome(&mut self, plan: &Plan) -> Outcome {
        if self.seen.is_empty() {
            let unchanged = self.fingerprint(&self.plan.clone())?;
            self.seen.insert(unchanged, Ok(Measurement::of(self.first)));
        }
        let fingerprint = self.fingerprint(plan)?;
        if let Some(earlier) = self.seen.get(&fingerprint) {
            return earlier.clone();
        }
        // Most changes do not mend wrong answers, and their times are of no use.
        let differ = |it: &Measurement| it.answers == AnswerMatch::Differ;
        let untimed = differ(&Measurement::of(self.first)).then(|| self.run(plan, false));
        let untimed = untimed.filter(|outcome| outcome.as_ref().map_or(true, differ));
        let outcome = untimed.unwrap_or_else(|| self.run(plan, true));
        let outcome = outcome.and_then(|measurement| self.check_races(plan).map(|()| measurement));
        self.seen.insert(fingerprint, outcome.clone());
        outcome
    }

    fn run(&mut self, plan: &Plan, may_time: bool) -> Outcome {
        let usual = self.session.settings.timing;
        self.session.settings.timing &= may_time;
        let measured = self.session.run_on(plan, Some(&self.data));
        self.session.settings.timing = usual;
        let result = measured.map_err(|error| error.message().to_owned())?.result;
        let failed = result.error.as_ref().map(|error| failure(error.kind, &error.message));
        failed.map_or_else(|| Ok(Measurement::of(&result)), Err)
    }

    /// One run with right answers does not show that a side is safe with fewer barriers or fences.
    fn check_races(&mut self, plan: &Plan) -> Result<(), String> {
        let waits =
            |side: &Side| change::texts(side).iter().map(|text| text.waits()).sum::<usize>();
        for id in SideId::BOTH {
            let side = &plan.sides[id.index()];
            if !change::has_source(side) || waits(side) >= waits(&self.plan.sides[id.index()]) {
                continue;
            }
            match self.session.observe(plan, id, &self.data, Question::Hazard) {
                Ok(Observed::Hazard(None)) => {}
                Ok(_) => return Err("the emulator finds a race".into()),
                Err(_) => return Err("it cannot be checked for races".into()),
            }
        }
        Ok(())
    }

    /// A side that runs the PTX, arguments and launches of `guest` through the API of `host`.
    fn transplant(&mut self, guest: &Side, host: &Side) -> Option<Side> {
        // The host would pad the arguments by its own API's rules, which the guest's code ignores.
        let codes = self.codes(guest).ok().filter(|_| guest.is_padded_as_in(host.api))?;
        let build = |code: &Code| {
            let text = code.ptx.clone().filter(|ptx| ptx::is_portable(ptx))?;
            Some(Build {
                program: Program::Ptx { name: format!("{}.ptx", guest.api.key()), text },
                entries: code.kernels.iter().map(|kernel| kernel.symbol.clone()).collect(),
                defines: Default::default(),
                flags: Vec::new(),
                ..host.builds[0].clone()
            })
        };
        let step = |step: &Step| {
            let entry = codes[step.build].kernel(&step.entry)?.symbol.clone();
            let needs_cuda = step.cooperative || step.cluster.is_some();
            (if host.api == Api::OpenCl { !needs_cuda } else { step.local.is_some() })
                .then(|| Step { entry, ..step.clone() })
        };
        Some(Side {
            builds: codes.iter().map(build).collect::<Option<_>>()?,
            steps: guest.steps.iter().map(step).collect::<Option<_>>()?,
            views: guest.views.clone(),
            repeats: guest.repeats.clone(),
            ..host.clone()
        })
    }
}

impl Measurer for DeviceMeasurer<'_> {
    fn measure(&mut self, sets: &[Vec<SideChange>]) -> Vec<Outcome> {
        (self.announce)("compiling experiments");
        let plans = Vec::from_iter(sets.iter().map(|set| self.changed(set)));
        // Building them together only saves time. A build error is reported later, with its plan.
        let _ = self.session.build(&[&plans[..], std::slice::from_ref(&self.plan)].concat());
        let measure = |(set, plan): (&Vec<SideChange>, &Plan)| {
            (self.announce)(set.last().map_or("", |change| &change.variant.title));
            self.outcome(plan)
        };
        sets.iter().zip(&plans).map(measure).collect()
    }

    fn time_leads(&mut self, gap: Gap, kept: &[SideChange], now: &Measurement) -> Leads {
        (self.announce)("profiling both sides");
        let (plan, first) = (&self.changed(kept), self.first);
        let lines = |plan: &Plan| {
            Vec::from_iter(
                plan.sides.iter().flat_map(change::texts).map(|it| it.text.lines().count()),
            )
        };
        let have_moved = lines(plan) != lines(&self.plan);
        let mut leads = Inspector { session: &mut self.session, plan, data: &self.data, first }
            .time_leads(gap, now);
        if let Some(detail) =
            leads.cause.as_mut().and_then(|it| it.detail.as_mut()).filter(|_| have_moved)
        {
            *detail +=
                "\nThese line numbers are those of the files with the earlier patches applied.";
        }
        leads
    }

    fn value_leads(&mut self) -> Leads {
        (self.announce)("tracing a wrong element on the emulator");
        let Self { session, plan, data, first, .. } = self;
        Inspector { session, plan, data, first }.value_leads()
    }

    fn swaps(&mut self, kept: &[SideChange]) -> Vec<SideChange> {
        let sides = change::apply(&self.plan.sides, kept);
        let swap = |id: SideId| {
            let (host, guest) = (&sides[id.index()], &sides[id.other().index()]);
            let side = (host.api != guest.api).then(|| self.transplant(guest, host))??;
            let variant = Variant {
                title: format!("{}'s PTX", guest.api),
                aim: Aim::MatchEither,
                action: ChangeAction::Replace(Box::new(side)),
            };
            Some(SideChange {
                experiment: "swap",
                reason: Reason::FrontEnd,
                side: id,
                variant,
                other_places: Vec::new(),
            })
        };
        SideId::BOTH.into_iter().filter_map(swap).collect()
    }
}

/// The failure in one line, short enough for a table.
fn failure(kind: FailureKind, message: &str) -> String {
    let line = message.lines().find(|line| line.contains("error")).or(message.lines().next());
    format!("{}: {:.60}", format!("{kind:?}").to_lowercase(), line.unwrap_or_default())
}
