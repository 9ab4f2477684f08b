//! The code that serves job types.

mod answer;
mod built_in;
mod exec;
mod failure;
mod process_group;
mod protocol;
mod rule;
mod script;
mod typed;
mod url;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use weir_broker::{Limit, TypePattern};
use weir_engine::{JobInput, JobOutcome, Needs, Reads, Variables};

pub use failure::Failure;
pub(crate) use protocol::excerpt;
pub use rule::{HandlerRule, RuleError};
pub use script::serve_scripts;
pub(crate) use typed::completed_with;

use crate::Services;

/// One attempt at a job.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The same for every attempt, so it serves as an idempotency key.
    pub id: String,
    pub job_type: Arc<str>,
    /// Counts from 1.
    pub attempt: u32,
    /// A node was lost with this attempt, and may have begun it.
    pub is_rescued: bool,
    /// Tells apart the clusters, whose jobs have the same ids.
    pub cluster_id: Arc<str>,
    pub instance_id: String,
    pub input: JobInput,
}

/// It has no outcome if it lacks variables that were withheld.
type Call = dyn Fn(Job) -> BoxFuture<'static, Option<JobOutcome>> + Send + Sync;

/// Runs jobs. An attempt whose time is up, or whose job is cancelled, is dropped at an `await`.
#[derive(Clone)]
pub struct Handler {
    /// With nothing to call, it completes jobs unread.
    call: Option<Arc<Call>>,
    timeout: Option<Duration>,
    pub(crate) needs: Needs,
}

impl Handler {
    const NOOP: Self =
        Self { call: None, timeout: None, needs: Needs { reads: Reads::All, omitted: Vec::new() } };

    /// An error or a panic is a failed attempt. The function must not block its thread.
    pub fn new<F, E>(function: impl Fn(Job) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<JobOutcome, E>> + Send + 'static,
        E: std::fmt::Display,
    {
        Self::fallible(move |job| function(job).map(|result| result.map_err(Failure::attempt)))
    }

    pub(crate) fn fallible<F>(function: impl Fn(Job) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<JobOutcome, Failure>> + Send + 'static,
    {
        let call =
            move |job| function(job).map(|result| Some(result.unwrap_or_else(JobOutcome::from))).boxed();
        Self { call: Some(Arc::new(call)), ..Self::NOOP }
    }

    pub(crate) fn reading(mut self, reads: Reads) -> Self {
        self.needs.reads = reads;
        self
    }

    pub(crate) fn does_nothing(&self) -> bool {
        self.call.is_none()
    }

    pub(crate) async fn call(&self, job: Job) -> Option<JobOutcome> {
        let Some(call) = &self.call else { return Some(completed()) };
        let outcome = AssertUnwindSafe(async { call(job).await }).catch_unwind().map(|outcome| {
            outcome.unwrap_or_else(|_| Some(failed("the handler panicked; see the worker's log")))
        });
        let Some(limit) = self.timeout else { return outcome.await };
        tokio::time::timeout(limit, outcome).await.unwrap_or_else(|_| {
            Some(failed(format_args!(
                "the handler gave no answer within {limit:?}, the worker's --handler-timeout"
            )))
        })
    }
}

/// A worker's handlers by job type. Those built-ins that need no network are there from the start.
///
/// In a pattern `*` stands for any text. The most specific pattern wins, and of equals the last.
#[derive(Clone)]
pub struct Handlers {
    served: Vec<(TypePattern, Handler)>,
    /// They serve what no pattern of `served` matches.
    services: Vec<(&'static str, Handler)>,
    timeouts: Vec<(TypePattern, Duration)>,
    omissions: Vec<(TypePattern, String)>,
    pub(crate) limits: Vec<Limit>,
}

impl Default for Handlers {
    fn default() -> Self {
        let served = built_in::all().map(|(name, handler)| (TypePattern::new(name), handler)).into();
        Self { served, services: Vec::new(), timeouts: Vec::new(), omissions: Vec::new(), limits: Vec::new() }
    }
}

impl Handlers {
    pub fn serve(mut self, pattern: &str, handler: Handler) -> Self {
        self.served.retain(|(known, _)| known.as_str() != pattern);
        self.served.push((TypePattern::new(pattern), handler));
        self
    }

    /// Adds the built-ins that call other services: HTTP, OpenStack and other clusters.
    pub fn with_services(self, services: Services) -> Self {
        Self { services: services.into_handlers(), ..self }
    }

    /// Leaves those of the services' types that match to other nodes.
    pub fn without_services(mut self, pattern: &str) -> Self {
        let pattern = TypePattern::new(pattern);
        self.services.retain(|(name, _)| !pattern.matches(name));
        self
    }

    /// Limits the time of each attempt at the types that match.
    pub fn timeout(mut self, pattern: &str, limit: Duration) -> Self {
        self.timeouts.push((TypePattern::new(pattern), limit));
        self
    }

    /// Leaves a variable out of the jobs of the types that match, and so saves reading and sending it.
    pub fn omit(mut self, pattern: &str, variable: &str) -> Self {
        self.omissions.push((TypePattern::new(pattern), variable.into()));
        self
    }

    /// Runs at most this many jobs at once of the types that match, all together.
    pub fn limit(mut self, pattern: &str, jobs: std::num::NonZero<u32>) -> Self {
        self.limits.push(Limit { types: TypePattern::new(pattern), jobs: jobs.get() });
        self
    }

    pub(crate) fn patterns(&self) -> Vec<&str> {
        let services = self.services.iter().map(|(name, _)| *name);
        self.served.iter().map(|(pattern, _)| pattern.as_str()).chain(services).collect()
    }

    pub(crate) fn of(&self, job_type: &str) -> Option<Handler> {
        let mut handler = most_specific(&self.served, job_type).or_else(|| self.service(job_type))?.clone();
        handler.timeout = most_specific(&self.timeouts, job_type).copied().or(handler.timeout);
        let omissions = self.omissions.iter().filter(|(pattern, _)| pattern.matches(job_type));
        handler.needs.omitted = omissions.map(|(_, variable)| variable.clone()).collect();
        Some(handler)
    }

    fn service(&self, name: &str) -> Option<&Handler> {
        self.services.iter().find(|(known, _)| *known == name).map(|(_, handler)| handler)
    }
}

fn most_specific<'a, T>(rows: &'a [(TypePattern, T)], job_type: &str) -> Option<&'a T> {
    let matching = rows.iter().filter(|(pattern, _)| pattern.matches(job_type));
    matching.max_by_key(|(pattern, _)| pattern.specificity()).map(|(_, value)| value)
}

pub(crate) fn completed() -> JobOutcome {
    JobOutcome::Completed { variables: Variables::new(), result: None }
}

fn failed(message: impl std::fmt::Display) -> JobOutcome {
    Failure::attempt(message).into()
}

/// A failure that another attempt would only repeat.
pub(crate) fn hopeless(message: impl std::fmt::Display) -> JobOutcome {
    Failure::incident(message).into()
}

#[cfg(test)]
mod tests;
