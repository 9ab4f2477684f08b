//! What a handler is: it gets a [`Job`], and ends with an outcome or a [`Failure`].

mod failure;
mod typed;
mod wiring;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use reqwest::header::{HeaderMap, HeaderName};
use weir_engine::{JobInput, JobOutcome, Needs, Reads, TraceContext, Variables};
use weir_runtime::traces;

pub use failure::Failure;
pub use typed::completed_with;
pub(crate) use wiring::LoadInput;
pub use wiring::{Ended, Unavailable, Wiring};

/// One attempt at a job.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The same for every attempt, so it serves as an idempotency key.
    pub id: String,
    pub job_type: Arc<str>,
    /// Counts from 1.
    pub attempt: u32,
    /// A node that held this attempt was lost, and may have begun it.
    pub is_rescued: bool,
    /// Job ids are unique only within one cluster, which this identifies.
    pub cluster_id: Arc<str>,
    pub instance_id: String,
    pub input: JobInput,
    /// What to pass on to the systems that the handler calls.
    pub trace: Option<TraceContext>,
}

impl Job {
    /// `traceparent` and `tracestate`, if the job is part of a trace.
    pub fn trace_headers(&self) -> HeaderMap {
        let headers = self.trace.iter().flat_map(traces::headers);
        headers
            .filter_map(|(name, value)| Some((HeaderName::from_static(name), value.parse().ok()?)))
            .collect()
    }
}

type Call = dyn Fn(Job, Wiring) -> BoxFuture<'static, Ended> + Send + Sync;

/// Runs jobs. An attempt whose time is up, or whose job is cancelled, is dropped at an `await`.
#[derive(Clone)]
pub struct Handler {
    /// `None` completes each job without loading its input.
    call: Option<Arc<Call>>,
    pub(crate) timeout: Option<Duration>,
    /// The call applies the time limit itself.
    keeps_time: bool,
    pub(crate) needs: Needs,
}

impl Handler {
    pub(crate) const NOOP: Self = Self {
        call: None,
        timeout: None,
        keeps_time: false,
        needs: Needs { reads: Reads::All, omitted: Vec::new() },
    };

    /// An error or a panic is a failed attempt. The function must not block its thread.
    pub fn new<F, E>(function: impl Fn(Job) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<JobOutcome, E>> + Send + 'static,
        E: std::fmt::Display,
    {
        Self::fallible(move |job| function(job).map(|result| result.map_err(Failure::attempt)))
    }

    /// Like [`Self::new`], but the [`Failure`] says whether and when the job is tried again.
    pub fn fallible<F>(function: impl Fn(Job) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<JobOutcome, Failure>> + Send + 'static,
    {
        Self::wired(move |job, _| function(job).map(|result| result.unwrap_or_else(JobOutcome::from).into()))
    }

    /// For a handler that can be [`Unavailable`], or that reads further variables while it runs.
    pub fn wired<F: Future<Output = Ended> + Send + 'static>(
        function: impl Fn(Job, Wiring) -> F + Send + Sync + 'static,
    ) -> Self {
        Self { call: Some(Arc::new(move |job, wiring| function(job, wiring).boxed())), ..Self::NOOP }
    }

    pub(crate) fn keeping_time(self) -> Self {
        Self { keeps_time: true, ..self }
    }

    /// Declares which variables the handler reads, so that the others are not loaded.
    pub fn reading(mut self, reads: Reads) -> Self {
        self.needs.reads = reads;
        self
    }

    pub(crate) fn with_timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    pub(crate) fn does_nothing(&self) -> bool {
        self.call.is_none()
    }

    pub(crate) async fn call(&self, job: Job, load: Arc<LoadInput>) -> Ended {
        let Some(call) = &self.call else { return completed().into() };
        let wiring = Wiring { time_limit: self.timeout, omitted: self.needs.omitted.clone(), load };
        let ended = AssertUnwindSafe(async { call(job, wiring).await }).catch_unwind().map(|ended| {
            ended.unwrap_or_else(|_| failed("the handler panicked; see the worker's log").into())
        });
        let Some(limit) = self.timeout.filter(|_| !self.keeps_time) else { return ended.await };
        tokio::time::timeout(limit, ended).await.unwrap_or_else(|_| timed_out(limit).into())
    }
}

pub(crate) fn timed_out(limit: Duration) -> JobOutcome {
    failed(format_args!("the handler gave no answer within {limit:?}, the worker's --handler-timeout"))
}

/// A success that sets no variables.
pub fn completed() -> JobOutcome {
    JobOutcome::Completed { variables: Variables::new(), result: None }
}

pub(crate) fn failed(message: impl std::fmt::Display) -> JobOutcome {
    Failure::attempt(message).into()
}

/// A failure that another attempt would only repeat.
pub(crate) fn non_retryable(message: impl std::fmt::Display) -> JobOutcome {
    Failure::incident(message).into()
}
