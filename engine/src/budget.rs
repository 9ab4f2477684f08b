//! How much work the steps of one batch may do.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bpmn_defs::Process;
use jiff::Timestamp;

use crate::run::Run;
use crate::state::State;
use crate::{Command, Identity, LoadError, Rejection, Saved, Start, Step, Verdict, elements};

/// Shared by the steps of a batch. Once one of them has left work for a later step, the others do only
/// a little each, so a hundred instances that spin hold up the batch hardly longer than one does.
#[derive(Debug, Default)]
pub struct StepBudget {
    is_spent: AtomicBool,
}

impl StepBudget {
    /// As [`crate::start`].
    pub fn start(
        &self,
        process: &Process,
        identity: Identity,
        start: &Start,
        now: Timestamp,
    ) -> Result<Step, Rejection> {
        let mut run = self.begin(process, State::new(identity, now.into()));
        run.index_anew();
        elements::process::start(&mut run, start)?;
        run.work().expect("a new instance has all its parts at hand");
        Ok(self.finish(run))
    }

    /// As [`crate::step`].
    pub fn step(
        &self,
        process: &Process,
        saved: &Saved,
        commands: &[&Command],
        now: Timestamp,
    ) -> Result<(Step, Vec<Verdict>), LoadError> {
        let mut run = self.begin(process, State::load(saved)?);
        run.state.advance_clock(now);
        let verdicts = run.apply_all(commands)?;
        Ok((self.finish(run), verdicts))
    }

    fn begin<'a>(&self, process: &'a Process, state: State<'a>) -> Run<'a> {
        let mut run = Run::new(process, state);
        if self.is_spent.load(Relaxed) {
            // Each command still gets the little fuel that it is always sure of.
            run.spend(i32::MAX as usize);
        }
        run
    }

    fn finish(&self, run: Run) -> Step {
        let head = &run.state.head;
        self.is_spent.fetch_or(head.has_work_left() && !head.suspended, Relaxed);
        run.finish()
    }
}
