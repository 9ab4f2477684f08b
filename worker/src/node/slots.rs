//! A job's way through a slot: start, finish, commit.

use futures_util::FutureExt;
use weir_broker::Transport;
use weir_engine::JobOutcome;
use weir_protocol::Notification;
use weir_runtime::commit::KeptJob;

use super::Node;
use super::results::{Attempt, Finished, Settled, Verdict};
use crate::handler_api::{Ended, completed};
use crate::scheduler::{Ending, Job};

/// A committer keeps at most one core busy. A cluster has one on each node, but `weir serve` has only one node.
/// So when more results than this wait there, a second committer takes every other instance.
const MOST_FOR_ONE_COMMITTER: u32 = 128;
/// A commit costs as much as dozens of its results. So while more jobs than this wait for a slot, results wait
/// for each other. The jobs that follow them lose nothing, since they would only join the queue.
const LONG_QUEUE: usize = 32;
/// In seconds. It bounds the delay for all else that a result causes, such as the end of its instance.
const LONGEST_GATHERING: f64 = 0.01;

impl Node {
    /// Starts what there is room for.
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
                    let snapshot = self.leases.take_snapshot(leased.lease);
                    let running = self.runner.clone().run(handler, job.clone(), leased, snapshot);
                    self.running.spawn(running.map(|(attempt, ended)| (job, attempt, ended)));
                }
            }
        }
    }

    /// When the results that have been gathered must go to a committer, if there are any.
    pub(super) fn commit_due(&self) -> Option<f64> {
        let is_gathering = self.scheduler.queued() > LONG_QUEUE.max(self.finished.len());
        let wait = if is_gathering { LONGEST_GATHERING } else { 0.0 };
        self.finished.first().map(|first| first.at + wait)
    }

    pub(super) fn commit_if_due(&mut self) {
        if self.commit_due().is_none_or(|due| due > self.now()) {
            return;
        }
        let is_split = matches!(self.context.transport, Transport::InProcess(_))
            && self.committing > MOST_FOR_ONE_COMMITTER;
        let shares = self.finished.drain(..).partition(|it| !is_split || it.attempt.job.instance.0 % 2 == 0);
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
        let was_just_full = self.scheduler.is_just_full();
        self.scheduler.finish(attempt.job.lease, ending, now);
        let offer = match outcome {
            None
            | Some(
                JobOutcome::Failed { .. } | JobOutcome::Pending { .. } | JobOutcome::AnswersLater { .. },
            ) => None,
            Some(_) if !self.is_accepting() => None,
            Some(_) => self.scheduler.offer(attempt.job.lease, &job.job_type, now),
        };
        if was_just_full && offer.is_none() {
            self.reporter.now();
        } else {
            self.reporter.soon();
        }
        if let Some(outcome) = outcome {
            self.meters.note_end(&job.job_type, &attempt, &outcome);
            self.committing += 1;
            self.finished.push(Finished { attempt, outcome, offer, at: now });
        }
    }

    pub(super) fn settle(&mut self, settled: Vec<Settled>, notification: Notification) {
        let count = |wanted| settled.iter().filter(|it| it.verdict == wanted).count() as u64;
        let (completed, failed) = (count(Verdict::Completed), count(Verdict::Failed));
        let kept = settled.iter().filter(|it| it.kept.is_some()).count();
        self.scheduler.totals.completed += completed;
        self.scheduler.totals.failed += failed;
        self.scheduler.totals.kept += kept as u64;
        self.meters.completed.increment(completed);
        self.meters.failed.increment(failed);
        self.meters.kept.increment(kept as u64);
        self.committing -= settled.len() as u32;
        // If every job was kept, the dispatchers have nothing to do.
        if kept < settled.len() || !notification.is_empty() {
            self.reporter.tell(notification);
        } else {
            self.reporter.soon();
        }
        let (now, mut maybe_kept) = (self.now(), Vec::new());
        for Settled { job, verdict, kept } in settled {
            let had_offer = self.scheduler.end_offer(job.lease);
            match (kept, verdict) {
                (Some(KeptJob { job_type, ticket, snapshot }), _) => {
                    self.leases.hand_on(&ticket, snapshot);
                    self.scheduler.enqueue(&job_type, ticket, now);
                }
                (None, Verdict::Completed | Verdict::Failed) => self.leases.release(job.lease),
                (None, Verdict::Uncounted) => {
                    self.leases.discard(job.lease);
                    // A result is also stale when it is sent again because the answer to its commit was lost.
                    maybe_kept.extend(had_offer.then_some(job));
                }
            }
        }
        if !maybe_kept.is_empty() {
            let (store, id) = (self.context.repository.store.clone(), self.id);
            self.releases.spawn(async move { store.give_back_successors(id, &maybe_kept).await });
        }
    }
}
