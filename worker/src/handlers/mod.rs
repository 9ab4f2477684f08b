//! The code that serves job types.

mod built_in;
mod exec;
mod http;
mod protocol;
mod rule;
mod script;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use weir_broker::TypePattern;
use weir_engine::{JobInput, JobOutcome, Variables};

pub use http::install_tls;
pub use rule::{HandlerRule, RuleError};
pub use script::serve_scripts;

/// One attempt at a job.
#[derive(Clone, Debug)]
pub struct Job {
    /// The same for every attempt, so it serves as an idempotency key.
    pub id: String,
    pub job_type: Arc<str>,
    /// Counts from 1.
    pub attempt: u32,
    pub instance_id: String,
    pub input: JobInput,
}

type Call = dyn Fn(Job) -> BoxFuture<'static, JobOutcome> + Send + Sync;

/// Runs jobs. One with nothing to call completes them unread.
#[derive(Clone)]
pub struct Handler(Option<Arc<Call>>);

impl Handler {
    /// An error or a panic is a failed attempt. The function must not block its thread.
    pub fn new<F, E>(function: impl Fn(Job) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<JobOutcome, E>> + Send + 'static,
        E: std::fmt::Display,
    {
        let call = move |job| function(job).map(|result| result.unwrap_or_else(failed)).boxed();
        Self(Some(Arc::new(call)))
    }

    pub(crate) fn does_nothing(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) async fn call(&self, job: Job) -> JobOutcome {
        let Some(call) = &self.0 else { return completed() };
        let outcome = AssertUnwindSafe(async { call(job).await }).catch_unwind().await;
        outcome.unwrap_or_else(|_| failed("the handler panicked; see the worker's log"))
    }
}

/// A worker's handlers by job type. The built-ins are there from the start.
#[derive(Clone)]
pub struct Handlers(Vec<(TypePattern, Handler)>);

impl Default for Handlers {
    fn default() -> Self {
        Self(built_in::all().map(|(name, handler)| (TypePattern::new(name), handler)).into())
    }
}

impl Handlers {
    /// Serves the types that match `pattern`, in which `*` stands for any text. The most specific
    /// pattern wins, and of equals the last.
    pub fn serve(mut self, pattern: &str, handler: Handler) -> Self {
        self.0.retain(|(known, _)| known.as_str() != pattern);
        self.0.push((TypePattern::new(pattern), handler));
        self
    }

    pub(crate) fn patterns(&self) -> Vec<&str> {
        self.0.iter().map(|(pattern, _)| pattern.as_str()).collect()
    }

    pub(crate) fn of(&self, job_type: &str) -> Option<&Handler> {
        let matching = self.0.iter().filter(|(pattern, _)| pattern.matches(job_type));
        matching.max_by_key(|(pattern, _)| pattern.specificity()).map(|(_, handler)| handler)
    }
}

pub(crate) fn completed() -> JobOutcome {
    JobOutcome::Completed { variables: Variables::new(), result: None }
}

fn failed(message: impl std::fmt::Display) -> JobOutcome {
    JobOutcome::Failed { message: format!("{message:#}"), retry: true }
}

/// A failure that another attempt would only repeat.
pub(crate) fn hopeless(message: impl std::fmt::Display) -> JobOutcome {
    JobOutcome::Failed { message: message.to_string(), retry: false }
}

#[cfg(test)]
mod tests;
