//! The type whose methods are the use cases, and the steps that they share when they change something.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use weir_engine::{Actor, Command, InstanceId, TraceContext};
use weir_store::StoreError;
use weir_store::idempotency::IdempotencyKey;

use super::caller::Caller;
use super::error::Result;
use crate::Runtime;
use crate::commit::{Accepted, Action, NewInstance, Request};
use crate::traces::{Span, SpanKind};

/// After this long, a use case answers and its effects go on without it.
const EFFECTS_TIMEOUT: Duration = Duration::from_secs(5);

/// The runtime as one caller may use it.
pub struct Context {
    pub runtime: Runtime,
    pub caller: Caller,
    /// What the caller has sent along. The instances that it starts become part of that trace.
    pub trace: Option<TraceContext>,
}

impl std::ops::Deref for Context {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl Context {
    pub fn new(runtime: &Runtime, caller: Caller, trace: Option<TraceContext>) -> Self {
        Self { runtime: runtime.clone(), caller, trace }
    }

    /// Every use case that changes an instance commits through here.
    pub(super) async fn submit(&self, mut request: Request) -> Result<Accepted> {
        let spans = self.trace_starts(&mut request.action);
        let reply = self.commits.commit(&self.caller.tenant, request).await;
        for (item, span) in spans {
            span.set("weir.tenant", self.caller.tenant.0.clone());
            match reply.as_ref().map(|accepted| accepted.instances.get(item)) {
                Ok(Some(instance)) => span.set("weir.instance.id", instance.to_string()),
                Ok(None) => {}
                Err(error) => span.fail(error),
            }
        }
        Ok(reply?)
    }

    /// Gives each new instance its trace context. Returns the spans that are recorded, by the instances' places.
    fn trace_starts(&self, action: &mut Action) -> Vec<(usize, Span)> {
        let Action::Start(starts) = action else { return Vec::new() };
        let start_span = |(item, new): (usize, &mut NewInstance)| {
            new.start.trace.clone_from(&self.trace);
            Some((item, Span::start("start", SpanKind::Server, &mut new.start.trace)?))
        };
        starts.iter_mut().enumerate().filter_map(start_span).collect()
    }

    pub(super) async fn submit_command(
        &self,
        instance: InstanceId,
        command: Command,
        key: Option<IdempotencyKey>,
    ) -> Result<()> {
        self.submit(self.command_request(instance, command, key)).await.map(drop)
    }

    /// If the command's actor has a comment, it is stored with the instance in the same commit.
    pub(super) fn command_request(
        &self,
        instance: InstanceId,
        command: Command,
        key: Option<IdempotencyKey>,
    ) -> Request {
        let Actor { user, comment, .. } = command.actor().cloned().unwrap_or_default();
        let action = Action::Command { instance, tenant: Some(self.caller.tenant.clone()), command };
        Request::new(action, key).with_comment(&user.unwrap_or_default(), comment)
    }

    /// Records the key of a request that has no commit of its own. Fails if another request has used it.
    pub async fn record_idempotency_key(&self, key: Option<IdempotencyKey>) -> Result<()> {
        self.submit(Request::new(Action::Start(Vec::new()), key)).await.map(drop)
    }
}

/// Waits until a committed command has reached the other instances that it affects, so that the caller's
/// next request finds them changed. Returns false if that takes too long or can't be checked.
pub(super) async fn wait_for_effects<F>(have_arrived: impl Fn() -> F) -> bool
where
    F: Future<Output = Result<bool, StoreError>>,
{
    let began = Instant::now();
    loop {
        match have_arrived().await {
            Ok(false) if began.elapsed() < EFFECTS_TIMEOUT => sleep(began.elapsed() / 4).await,
            outcome => return outcome.unwrap_or(false),
        }
    }
}
