//! Start requests that come over AMQP. Each goes the way of `POST /instances`.

mod dead_letter;

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;
use weir_broker::{Broker, DeadLetters, Posted, Requeuer, StartQueue};
use weir_runtime::use_cases::{Context, UseCaseError};

use crate::app::App;
use crate::http::body::KeyHeader;
use crate::http::{Cost, Problem, Who, admission, body};
use crate::v1::starts::StartRequest;

const PAUSE: Duration = Duration::from_secs(1);

/// Declares the queues, and returns the work of serving them.
pub async fn open(app: Arc<App>, broker: Broker) -> impl Future<Output = ()> {
    let first = StartQueue::open(&broker).await;
    async move {
        let (dead_letters, requeuer) = (DeadLetters::new(broker.clone()), Requeuer::new(broker.clone()));
        match first {
            Ok(queue) => serve(&app, queue, &dead_letters, &requeuer).await,
            Err(error) => tracing::warn!(%error, "start requests wait in their queue"),
        }
        loop {
            serve(&app, StartQueue::reopen(&broker).await, &dead_letters, &requeuer).await;
        }
    }
}

/// Returns when the queue is lost. RabbitMQ delivers again whatever was not acknowledged.
async fn serve(app: &App, mut queue: StartQueue, dead_letters: &DeadLetters, requeuer: &Requeuer) {
    let mut in_flight = FuturesUnordered::new();
    loop {
        tokio::select! {
            posted = queue.next() => match posted {
                Some(posted) => in_flight.push(handle(app, posted, dead_letters, requeuer)),
                None => return,
            },
            Some(()) = in_flight.next() => {}
        }
    }
}

/// Acknowledges the request once it is committed, or a copy is safe in one of the two queues.
async fn handle(app: &App, posted: Posted, dead_letters: &DeadLetters, requeuer: &Requeuer) {
    if posted.has_counted_deliveries {
        match requeuer.send(&posted).await {
            Ok(()) => return posted.ack().await,
            Err(error) => tracing::debug!(%error, "a redelivered start request keeps its delivery count"),
        }
    }
    let problem = loop {
        match start(app, &posted).await {
            Ok(()) => return posted.ack().await,
            Err(problem) if problem.is_temporary() => tokio::time::sleep(PAUSE).await,
            Err(problem) => break problem,
        }
    };
    let letter = dead_letter::redacted(&app.access.redactor(token(&posted)), &posted, &problem);
    tracing::warn!(code = letter.code, "a start request goes to the dead-letter queue");
    while let Err(error) = dead_letters.send(&letter).await {
        tracing::warn!(%error, "a refused start request waits for the dead-letter queue");
        tokio::time::sleep(10 * PAUSE).await;
    }
    posted.ack().await;
}

/// With or without `Bearer` before it.
fn token(posted: &Posted) -> Option<&str> {
    posted.authorization.as_deref()?.split_whitespace().last()
}

async fn start(app: &App, posted: &Posted) -> Result<(), Problem> {
    let missing = || Problem::malformed("token_required", "send a token in the header `authorization`");
    let caller = app.access.identify(token(posted).ok_or_else(missing)?).await?;
    Who::PRODUCERS.check(&caller)?;
    let message_id = posted.message_id.as_deref().filter(|id| !id.is_empty()).ok_or_else(|| {
        let detail = "set the property `message_id`, by which a repeat is recognised";
        Problem::malformed("message_id_required", detail)
    })?;
    if posted.body.len() > admission::MAX_BODY_BYTES {
        return Err(admission::too_large());
    }
    let new = body::parse::<StartRequest>(&posted.body)?.by(&caller)?;
    // No header holds a NUL, so message ids and Idempotency-Keys are never mistaken for each other.
    let key = KeyHeader::new(&caller, &format!("\0{message_id}"), "").for_content([&*posted.body]);
    let _permit = app.admission.permit(&caller.tenant, Cost::Command).await?;
    let ctx =
        Context::new(&app.runtime, caller, weir_runtime::traces::from_headers(|name| posted.header(name)));
    let started = timeout(app.admission.limits.request_timeout, ctx.start_instances(vec![new], key)).await;
    Ok(started.unwrap_or(Err(UseCaseError::CommitUnanswered)).map(drop)?)
}
