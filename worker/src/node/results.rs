//! Commits the results of jobs, as many at once as are waiting.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use weir_engine::{JobOutcome, JobRun};
use weir_store::{CommitError, Committer, LeasedJob, OnOutage, Request, Store};

use super::Event;
use crate::handlers::hopeless;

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
pub enum Fate {
    Completed,
    Failed,
    /// The job had been cancelled or moved, or it goes on in a later attempt.
    Uncounted,
}

struct Tag {
    attempt: Attempt,
    fate: Fate,
    /// It stands for a result that could not be stored.
    is_substitute: bool,
}

pub async fn commit(
    store: Store,
    node: Arc<str>,
    mut results: mpsc::UnboundedReceiver<Vec<(Attempt, JobOutcome)>>,
    events: mpsc::UnboundedSender<Event>,
) {
    let mut committer = Committer::new(store, OnOutage::Keep);
    let push = |committer: &mut Committer<Tag>, attempt: Attempt, outcome, is_substitute| {
        let fate = match outcome {
            JobOutcome::Failed { .. } => Fate::Failed,
            JobOutcome::Pending { .. } => Fate::Uncounted,
            _ => Fate::Completed,
        };
        let run = JobRun { node: node.clone(), handler_time: attempt.took };
        let request = Request::finish_job(attempt.job, attempt.number, outcome, run);
        committer.push(request, Tag { attempt, fate, is_substitute });
    };
    loop {
        let first = tokio::select! {
            biased;
            Some(first) = results.recv() => Some(first),
            () = committer.ready() => None,
        };
        for (attempt, outcome) in
            first.into_iter().chain(std::iter::from_fn(|| results.try_recv().ok())).flatten()
        {
            push(&mut committer, attempt, outcome, false);
        }
        committer.ready().await;
        let round = committer.run_once().await;
        let mut fates = Vec::with_capacity(round.replies.len());
        for (Tag { attempt, fate, is_substitute }, reply) in round.replies {
            match reply {
                Ok(_) => fates.push((attempt.job.lease, fate)),
                Err(CommitError::Store(error)) if !is_substitute => {
                    let failure = hopeless(format_args!("the job's result can't be stored: {error}"));
                    push(&mut committer, attempt, failure, true);
                }
                Err(_) => fates.push((attempt.job.lease, Fate::Uncounted)),
            }
        }
        if !fates.is_empty() {
            let _ = events.send(Event::Committed(fates, round.news));
        }
    }
}
