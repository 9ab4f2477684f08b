//! Commits the results of jobs, as many at once as are waiting.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use weir_engine::{JobOutcome, JobRun};
use weir_runtime::CommitError;
use weir_runtime::commit::{Committer, OnOutage, Request};
use weir_runtime::repository::Repository;
use weir_store::jobs::LeasedJob;

use super::Event;
use crate::handler_api::non_retryable;

const PAUSE_FOR_UNSTORABLE: Duration = Duration::from_secs(10);

/// An attempt that has ended.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub job: LeasedJob,
    pub number: u32,
    /// How long it held its slot before the handler began.
    pub loading: Duration,
    pub took: Duration,
}

impl Attempt {
    /// One that took no time.
    pub fn new(job: LeasedJob, number: u32) -> Self {
        Self { job, number, loading: Duration::ZERO, took: Duration::ZERO }
    }
}

/// What became of a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Completed,
    Failed,
    /// The job had been cancelled or moved, or it goes on in a later attempt.
    Uncounted,
}

struct Tag {
    attempt: Attempt,
    verdict: Verdict,
    content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Result,
    /// An incident in place of a result that could not be stored.
    Incident,
    /// Storing the incident failed too, so keep retrying: no other node will take this job.
    IncidentAgain,
}

pub async fn commit(
    repository: Repository,
    node: Arc<str>,
    mut results: mpsc::UnboundedReceiver<Vec<(Attempt, JobOutcome)>>,
    events: mpsc::UnboundedSender<Event>,
) {
    let mut committer = Committer::new(repository, OnOutage::Keep);
    let push = |committer: &mut Committer<Tag>, attempt: Attempt, outcome, content| {
        let verdict = match outcome {
            JobOutcome::Failed { .. } => Verdict::Failed,
            JobOutcome::Pending { .. } => Verdict::Uncounted,
            _ => Verdict::Completed,
        };
        let run = JobRun { node: node.clone(), handler_time: attempt.took };
        let request = Request::finish_job(attempt.job, attempt.number, outcome, run);
        committer.push(request, Tag { attempt, verdict, content });
    };
    let mut unstorable: VecDeque<(Instant, Attempt, JobOutcome)> = VecDeque::new();
    loop {
        let next_try = unstorable.front().map(|(at, ..)| *at);
        let first = tokio::select! {
            biased;
            Some(first) = results.recv() => Some(first),
            () = committer.ready() => None,
            Some(()) = OptionFuture::from(next_try.map(sleep_until)) => None,
        };
        for (attempt, outcome) in
            first.into_iter().chain(std::iter::from_fn(|| results.try_recv().ok())).flatten()
        {
            push(&mut committer, attempt, outcome, Content::Result);
        }
        while let Some((_, attempt, incident)) = unstorable.pop_front_if(|(at, ..)| *at <= Instant::now()) {
            push(&mut committer, attempt, incident, Content::IncidentAgain);
        }
        committer.ready().await;
        let round = committer.run_once().await;
        let mut verdicts = Vec::with_capacity(round.replies.len());
        for (Tag { attempt, verdict, content }, reply) in round.replies {
            if let Err(CommitError::Store(error)) = &reply {
                let incident = non_retryable(format_args!("the job's result can't be stored: {error}"));
                if content == Content::Result {
                    push(&mut committer, attempt, incident, Content::Incident);
                    continue;
                }
                unstorable.push_back((Instant::now() + PAUSE_FOR_UNSTORABLE, attempt, incident));
            }
            if content != Content::IncidentAgain {
                verdicts.push((attempt.job.lease, if reply.is_ok() { verdict } else { Verdict::Uncounted }));
            }
        }
        if !verdicts.is_empty() || !round.notification.is_empty() {
            let _ = events.send(Event::Committed(verdicts, round.notification));
        }
    }
}
