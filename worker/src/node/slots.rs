//! A job's way through a slot: start, finish, commit.

use weir_engine::JobOutcome;
use weir_store::News;

use super::Node;
use super::results::{Attempt, Fate};
use crate::handler_api::completed;
use crate::scheduler::Ending;

impl Node {
    /// Starts what there is room for, and passes on what has finished.
    pub(super) fn fill_slots(&mut self) {
        let now = self.now();
        while let Some(job) = self.table.start_next(now) {
            self.meters.note_start(&job.job_type, f64::from(job.ticket.waited) + now - job.arrived);
            let leased = self.custody.leased(&job.ticket);
            match self.site.handlers.of(&job.job_type) {
                // With no effects it needs neither inputs nor a check: the commit's fence is enough.
                Some(handler) if handler.does_nothing() => {
                    let attempt = Attempt::new(leased, job.ticket.attempt);
                    self.finish((attempt, Some(completed())));
                }
                handler => drop(self.running.spawn(self.runner.clone().run(handler, job, leased))),
            }
        }
        if !self.finished.is_empty() {
            let _ = self.results.send(std::mem::take(&mut self.finished));
        }
    }

    /// Frees the slot at once. The result commits meanwhile.
    pub(super) fn finish(&mut self, (attempt, outcome): (Attempt, Option<JobOutcome>)) {
        let ending = match &outcome {
            None => Ending::Skipped,
            Some(JobOutcome::Failed { .. }) => Ending::Failed,
            Some(_) => Ending::Succeeded { took: (attempt.loading + attempt.took).as_secs_f64() },
        };
        if self.table.is_just_full() {
            self.reporter.now();
        } else {
            self.reporter.soon();
        }
        let job_type = self.table.finish(attempt.job.lease, ending, self.now());
        match outcome {
            Some(outcome) => {
                job_type.inspect(|job_type| self.meters.note_end(job_type, &attempt, &outcome));
                self.committing += 1;
                self.finished.push((attempt, outcome));
            }
            None => self.custody.discard(attempt.job.lease),
        }
    }

    pub(super) fn settle(&mut self, fates: Vec<(i64, Fate)>, news: News) {
        let count = |wanted| fates.iter().filter(|(_, fate)| *fate == wanted).count() as u64;
        let (completed, failed) = (count(Fate::Completed), count(Fate::Failed));
        self.table.totals.completed += completed;
        self.table.totals.failed += failed;
        self.meters.completed.increment(completed);
        self.meters.failed.increment(failed);
        self.committing -= fates.len() as u32;
        for (lease, fate) in fates {
            match fate {
                Fate::Completed | Fate::Failed => self.custody.let_go(lease),
                Fate::Uncounted => self.custody.discard(lease),
            }
        }
        self.reporter.tell(news);
    }
}
