//! The handlers that come with a worker, and the choice of one for each job type.

mod answer;
mod built_in;
mod exec;
mod process_group;
mod program;
mod protocol;
mod rule;
mod script;
mod stream;
mod url;

use std::sync::Arc;
use std::time::Duration;

use weir_protocol::{Limit, TypePattern};

use crate::handler_api::Handler;
pub use rule::{HandlerRule, RuleError};
pub use script::serve_scripts;

pub const DEFAULT_OUTAGE_LIMIT: Duration = Duration::from_hours(1);

/// A worker's handlers by job type. Those built-ins that need no network are there from the start.
///
/// In a pattern `*` stands for any text. The most specific pattern wins, and of equals the last.
#[derive(Clone)]
pub struct Handlers {
    served: Vec<(TypePattern, Handler)>,
    /// The connectors. They serve only the types that no pattern of `served` matches.
    services: Vec<(&'static str, Handler)>,
    timeouts: Vec<(TypePattern, Duration)>,
    omissions: Vec<(TypePattern, String)>,
    streams: Vec<Arc<stream::Stream>>,
    pub(crate) limits: Vec<Limit>,
    pub(crate) outage_limit: Duration,
}

impl Default for Handlers {
    fn default() -> Self {
        let served = built_in::all().map(|(name, handler)| (TypePattern::new(name), handler)).into();
        let (services, timeouts, omissions, streams, limits) = Default::default();
        Self { served, services, timeouts, omissions, streams, limits, outage_limit: DEFAULT_OUTAGE_LIMIT }
    }
}

impl Handlers {
    pub fn serve(mut self, pattern: &str, handler: Handler) -> Self {
        self.served.retain(|(known, _)| known.as_str() != pattern);
        self.served.push((TypePattern::new(pattern), handler));
        self
    }

    /// Adds the built-ins that call other services: give it the `Services` of `weir-connectors`.
    pub fn with_services(self, services: impl Into<Vec<(&'static str, Handler)>>) -> Self {
        Self { services: services.into(), ..self }
    }

    /// Removes the connectors whose types match, and so leaves their jobs to other nodes.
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

    /// Sets how long a handler may be unavailable before its jobs use up attempts.
    pub fn outage_limit(self, outage_limit: Duration) -> Self {
        Self { outage_limit, ..self }
    }

    /// Starts the `stream:` programs, so that the first jobs don't wait for them. An error comes up again with a job.
    pub(crate) fn start_programs(&self) {
        self.streams.iter().for_each(|stream| drop(stream.process()));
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

#[cfg(test)]
mod tests;
