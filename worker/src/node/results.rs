//! Commits the results of jobs, as many at once as are waiting.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use weir_engine::{JobOutcome, JobRun, TraceContext};
use weir_runtime::CommitError;
use weir_runtime::commit::{Committer, KeepOffer, KeptJob, OnOutage, Request};
use weir_runtime::repository::Repository;
use weir_store::jobs::LeasedJob;

use super::Event;
use crate::handler_api::non_retryable;

const PAUSE_FOR_UNSTORABLE: Duration = Duration::from_secs(10);

/// An attempt that has ended.
#[derive(Clone)]
pub struct Attempt {
    pub job: LeasedJob,
    pub number: u32,
    /// How long it held its slot before the handler began.
    pub loading: Duration,
    pub took: Duration,
    pub trace: Option<TraceContext>,
}

impl Attempt {
    /// One that took no time.
    pub fn new(job: LeasedJob, number: u32) -> Self {
        Self { job, number, loading: Duration::ZERO, took: Duration::ZERO, trace: None }
    }
}

/// A result on its way to a committer.
pub struct Finished {
    pub attempt: Attempt,
    pub outcome: JobOutcome,
    pub offer: Option<KeepOffer>,
    /// By the scheduler's clock.
    pub at: f64,
}

/// A result that the committer is done with.
pub struct Settled {
    pub job: LeasedJob,
    pub verdict: Verdict,
    pub kept: Option<KeptJob>,
}

/// What became of a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Completed,
    Failed,
    /// The job had been cancelled or moved, or it goes on elsewhere.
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
    mut results: mpsc::UnboundedReceiver<Vec<Finished>>,
    events: mpsc::UnboundedSender<Event>,
) {
    let mut committer = Committer::new(repository, OnOutage::Keep);
    let push = |committer: &mut Committer<Tag>, attempt: Attempt, outcome, offer, content| {
        let verdict = match outcome {
            JobOutcome::Failed { .. } => Verdict::Failed,
            JobOutcome::Pending { .. } | JobOutcome::AnswersLater { .. } => Verdict::Uncounted,
            _ => Verdict::Completed,
        };
        let run = JobRun { node: node.clone(), handler_time: attempt.took };
        let request = Request::finish_job(attempt.job, attempt.number, outcome, run);
        committer.push(request.with_offer(offer), Tag { attempt, verdict, content });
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
        for Finished { attempt, outcome, offer, .. } in
            first.into_iter().chain(std::iter::from_fn(|| results.try_recv().ok())).flatten()
        {
            push(&mut committer, attempt, outcome, offer, Content::Result);
        }
        while let Some((_, attempt, incident)) = unstorable.pop_front_if(|(at, ..)| *at <= Instant::now()) {
            push(&mut committer, attempt, incident, None, Content::IncidentAgain);
        }
        committer.ready().await;
        let round = committer.run_once().await;
        let mut settled = Vec::with_capacity(round.replies.len());
        for (Tag { attempt, verdict, content }, reply) in round.replies {
            if let Err(CommitError::Store(error)) = &reply {
                let incident = non_retryable(format_args!("the job's result can't be stored: {error}"));
                if content == Content::Result {
                    push(&mut committer, attempt, incident, None, Content::Incident);
                    continue;
                }
                unstorable.push_back((Instant::now() + PAUSE_FOR_UNSTORABLE, attempt.clone(), incident));
            }
            if content != Content::IncidentAgain {
                let (verdict, kept) =
                    reply.map_or((Verdict::Uncounted, None), |accepted| (verdict, accepted.kept));
                settled.push(Settled { job: attempt.job, verdict, kept });
            }
        }
        if !settled.is_empty() || !round.notification.is_empty() {
            let _ = events.send(Event::Committed(settled, round.notification));
        }
    }
}
