//! The two ways to run an instance: start it, or apply commands to its saved state.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bpmn_defs::Process;
use jiff::Timestamp;

use crate::elements;
use crate::run::Run;
use crate::state::State;
use crate::types::{Command, Identity, LoadError, Rejection, Saved, Start, Step, Verdict};

/// The work that the steps of one batch may do together. Once one step has run out of fuel, the others do
/// only a little each. So a hundred looping instances delay the batch hardly longer than one does.
#[derive(Debug, Default)]
pub struct StepBudget {
    is_spent: AtomicBool,
}

impl StepBudget {
    /// Creates an instance and runs it to its first waits.
    pub fn start(
        &self,
        process: &Process,
        identity: Identity,
        start: &Start,
        now: Timestamp,
    ) -> Result<Step, Rejection> {
        let mut run = self.begin(process, State::new(identity, now.into()));
        run.indexer.texts_changed = true;
        elements::process::start(&mut run, start)?;
        run.work().expect("a new instance has all its parts at hand");
        Ok(self.finish(run))
    }

    /// Applies commands in order. Each has a verdict, and a rejected one changes nothing.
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
            // Each command still gets its minimum of fuel.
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
