//! Applies the pauses of unavailable handlers to the node's queue and its limits.

use weir_engine::JobOutcome;
use weir_protocol::Limit;

use super::Node;
use crate::handler_api::Unavailable;
use crate::scheduler::{Job, Refused};

impl Node {
    /// Returns the attempt's outcome if it has to fail after all.
    pub(super) fn refuse(&mut self, job: Job, unavailable: Unavailable, started: f64) -> Option<JobOutcome> {
        let Unavailable { cause, retry_after, failure } = unavailable;
        let retry_after = retry_after.unwrap_or_default().as_secs_f64();
        match self.outages.refuse(job, cause, retry_after, started, self.now()) {
            // Counting a hop marks it as refused before.
            Refused::GiveBack(job) => self.give_back(&[job], true),
            Refused::SetAside => {}
            Refused::Fail => return Some(failure),
        }
        None
    }

    /// Jobs of a paused type don't wait here, since another node's handler may be available.
    pub(super) fn apply_outages(&mut self) {
        let now = self.now();
        let mut jobs = self.outages.advance(now, self.is_draining());
        let paused: Vec<Limit> = self.outages.limits(now).collect();
        jobs.extend(self.scheduler.take_barred(&paused));
        self.give_back(&jobs, false);
        let own = &self.context.settings.handlers.limits;
        if self.scheduler.limits[own.len()..] != paused {
            self.scheduler.limits.splice(own.len().., paused);
            self.reporter.now();
        }
    }
}
