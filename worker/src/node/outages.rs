//! Applies the pauses of unavailable handlers to the node's queue and its limits.

use weir_engine::JobOutcome;
use weir_store::jobs::GivenBack;

use super::Node;
use crate::handler_api::Unavailable;
use crate::scheduler::Job;

impl Node {
    /// Returns the attempt's outcome if it has to fail after all.
    pub(super) fn refuse(&mut self, job: &Job, unavailable: Unavailable, started: f64) -> Option<JobOutcome> {
        let Unavailable { cause, retry_after, failure } = unavailable;
        let retry_after = retry_after.unwrap_or_default().as_secs_f64();
        if !self.outages.refuse(job, cause, retry_after, started, self.now()) {
            return Some(failure);
        }
        self.give_back(std::slice::from_ref(job), GivenBack::Refused);
        None
    }

    /// Jobs of a paused type don't wait here, since another node's handler may be available.
    pub(super) fn apply_outages(&mut self) {
        let now = self.now();
        self.outages.advance(now);
        let paused = self.outages.limits(&self.scheduler, now);
        let barred = self.scheduler.take_barred(&paused);
        self.give_back(&barred, GivenBack::Unstarted);
        let own = &self.context.settings.handlers.limits;
        if self.scheduler.limits[own.len()..] != paused {
            self.scheduler.limits.splice(own.len().., paused);
            self.reporter.now();
        }
    }
}
