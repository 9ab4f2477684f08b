//! A job's way through a slot: start, finish, commit.

use futures_util::FutureExt;
use weir_broker::Transport;
use weir_engine::JobOutcome;
use weir_protocol::Notification;

use super::Node;
use super::results::{Attempt, Verdict};
use crate::handler_api::{Ended, completed};
use crate::scheduler::{Ending, Job};

/// A committer keeps at most one core busy. A cluster has one on each node, but `weir serve` has only one node.
/// So when more results than this wait there, a second committer takes every other instance.
const MOST_FOR_ONE_COMMITTER: u32 = 128;

impl Node {
    /// Starts what there is room for, and passes on what has finished.
    pub(super) fn fill_slots(&mut self) {
        let now = self.now();
        while let Some(job) = self.scheduler.start_next(now) {
            self.meters.note_start(&job.job_type, f64::from(job.ticket.waited) + now - job.arrived);
            let leased = self.leases.leased(&job.ticket);
            match self.context.settings.handlers.of(&job.job_type) {
                // With no effects it needs neither inputs nor a check: the commit's fence is enough.
                Some(handler) if handler.does_nothing() => {
                    let attempt = Attempt::new(leased, job.ticket.attempt);
                    self.finish((job, attempt, completed().into()));
                }
                handler => {
                    let running = self.runner.clone().run(handler, job.clone(), leased);
                    self.running.spawn(running.map(|(attempt, ended)| (job, attempt, ended)));
                }
            }
        }
        let is_split = matches!(self.context.transport, Transport::InProcess(_))
            && self.committing > MOST_FOR_ONE_COMMITTER;
        let shares =
            self.finished.drain(..).partition(|(attempt, _)| !is_split || attempt.job.instance.0 % 2 == 0);
        for (committer, share) in self.committers.iter().zip(<[Vec<_>; 2]>::from(shares)) {
            if !share.is_empty() {
                let _ = committer.send(share);
            }
        }
    }

    /// Frees the slot at once. The result commits meanwhile.
    pub(super) fn finish(&mut self, (job, attempt, ended): (Job, Attempt, Ended)) {
        let (now, took) = (self.now(), (attempt.loading + attempt.took).as_secs_f64());
        let outcome = match ended {
            Ended::Cancelled => {
                self.leases.discard(attempt.job.lease);
                None
            }
            Ended::Unavailable(unavailable) => self.refuse(&job, unavailable, now - took),
            Ended::Outcome(outcome) => {
                self.outages.note_answer(&job, now - took);
                Some(outcome)
            }
        };
        let ending = match &outcome {
            None => Ending::Skipped,
            Some(JobOutcome::Failed { .. }) => Ending::Failed,
            Some(_) => Ending::Succeeded { took },
        };
        if self.scheduler.is_just_full() {
            self.reporter.now();
        } else {
            self.reporter.soon();
        }
        self.scheduler.finish(attempt.job.lease, ending, now);
        if let Some(outcome) = outcome {
            self.meters.note_end(&job.job_type, &attempt, &outcome);
            self.committing += 1;
            self.finished.push((attempt, outcome));
        }
    }

    pub(super) fn settle(&mut self, verdicts: Vec<(i64, Verdict)>, notification: Notification) {
        let count = |wanted| verdicts.iter().filter(|(_, verdict)| *verdict == wanted).count() as u64;
        let (completed, failed) = (count(Verdict::Completed), count(Verdict::Failed));
        self.scheduler.totals.completed += completed;
        self.scheduler.totals.failed += failed;
        self.meters.completed.increment(completed);
        self.meters.failed.increment(failed);
        self.committing -= verdicts.len() as u32;
        for (lease, verdict) in verdicts {
            match verdict {
                Verdict::Completed | Verdict::Failed => self.leases.release(lease),
                Verdict::Uncounted => self.leases.discard(lease),
            }
        }
        self.reporter.tell(notification);
    }
}
