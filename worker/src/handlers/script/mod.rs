//! A model's JavaScript, run by QuickJS with no access to files, the network or other scripts.

mod batching;
mod host;
mod isolation;
mod methods;
mod prelude;
mod reuse;
mod sandbox;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use bpmn_defs::expr::Property;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use weir_engine::{JobOutcome, Json, Reads, Script, TraceContext, Variables};

pub use isolation::serve_scripts;

use crate::handler_api::{Handler, Job, Wiring, failed, non_retryable};
use batching::Batcher;
use isolation::Runners;

/// More than one, so that a few scripts that spin until their limit don't stall the others.
const SCRIPTS_PER_CORE: usize = 4;

#[derive(Default, Serialize, Deserialize)]
struct Request {
    tenant: String,
    source: Arc<str>,
    properties: BTreeMap<Property, Json>,
    locals: BTreeSet<String>,
    variables: Variables,
    withheld: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    outcome: JobOutcome,
    printed: Vec<String>,
    /// It read a variable that was withheld, so the rest of this reply is void.
    lacks_variables: bool,
}

impl From<JobOutcome> for Reply {
    fn from(outcome: JobOutcome) -> Self {
        Self { outcome, printed: Vec::new(), lacks_variables: false }
    }
}

impl Handler {
    /// Runs scripts in child processes of `program`, which must call [`serve_scripts`] when it is
    /// given `argument`. Unlike a thread, a process can be stopped inside a slow built-in function.
    pub fn isolated_scripts(program: PathBuf, argument: &'static str) -> Self {
        let batcher = Arc::new(Batcher::new(Runners::new(program, argument)));
        handler(move |request| batcher.clone().run(request))
    }
}

/// Runs scripts on this process's threads.
pub(super) fn in_process() -> Handler {
    let busy_threads = Arc::new(Semaphore::new(cores() * SCRIPTS_PER_CORE));
    handler(move |request| {
        let turn = busy_threads.clone().acquire_owned();
        async move {
            let _turn = turn.await;
            let run = tokio::task::spawn_blocking(|| reuse::run(request, sandbox::MAX_CPU_TIME));
            run.await.unwrap_or_else(|error| failed(error).into())
        }
    })
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

fn handler<F: Future<Output = Reply> + Send + 'static>(
    run: impl Fn(Request) -> F + Send + Sync + 'static,
) -> Handler {
    let run = Arc::new(run);
    let call = move |Job { mut input, instance_id, .. }, wiring: Wiring| {
        let run = run.clone();
        async move {
            let reply = loop {
                let Some(Script { source, properties, locals, withheld }) = input.script else {
                    return non_retryable("this job has no script to run").into();
                };
                let request = Request {
                    tenant: input.tenant,
                    source,
                    properties,
                    locals,
                    variables: input.variables,
                    withheld,
                };
                let reply = run(request).await;
                if !reply.lacks_variables {
                    break reply;
                }
                // It has had no effect, so it runs again with all variables.
                input = match wiring.reload(Reads::All, &[]).await {
                    Ok(input) => input,
                    Err(ended) => return ended,
                };
            };
            for text in reply.printed {
                tracing::info!(
                    instance = instance_id,
                    element = &*input.element_id,
                    trace_id = input.trace.as_ref().map(TraceContext::trace_id),
                    text,
                    "a script printed"
                );
            }
            reply.outcome.into()
        }
    };
    Handler::wired(call).reading(Reads::Mentioned)
}

#[cfg(test)]
mod tests;
