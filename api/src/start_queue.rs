//! Start requests that come over AMQP. Each goes the way of `POST /instances`.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_broker::{DeadLetter, DeadLetters, Posted, Requeuer, StartQueue};
use weir_runtime::NotCommitted;
use weir_store::{Action, Request};

use super::access::Redactor;
use super::body::{self, KeyHeader};
use super::starts::StartRequest;
use super::{App, AppState, Problem, Routes, Who, intake};
use crate::admission::serve_in_time;

const PAUSE: Duration = Duration::from_secs(1);
/// A header has to fit into one frame, and a reason can quote the request.
const REASON_CHARS: usize = 1_000;

pub fn routes() -> Routes {
    Routes::new().open_to(Who::PRODUCERS, routes!(get_start_queue))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Queues {
    queue: String,
    dead_letter_queue: String,
}

/// Names the RabbitMQ queue that takes start requests, and the one for those that are refused.
#[utoipa::path(get, path = "/start-queue", responses((status = OK, body = Queues)))]
async fn get_start_queue(State(app): AppState) -> Json<Queues> {
    Json(Queues { queue: app.broker.start_queue(), dead_letter_queue: app.broker.dead_letter_queue() })
}

/// Declares the queues, and returns the work of serving them.
pub async fn open(app: Arc<App>) -> impl Future<Output = ()> {
    let first = StartQueue::open(&app.broker).await;
    async move {
        let (dead_letters, requeuer) =
            (DeadLetters::new(app.broker.clone()), Requeuer::new(app.broker.clone()));
        match first {
            Ok(queue) => serve(&app, queue, &dead_letters, &requeuer).await,
            Err(error) => tracing::warn!(%error, "start requests wait in their queue"),
        }
        loop {
            serve(&app, StartQueue::reopen(&app.broker).await, &dead_letters, &requeuer).await;
        }
    }
}

/// Returns when the queue is lost. RabbitMQ delivers again whatever was in hand.
async fn serve(app: &App, mut queue: StartQueue, dead_letters: &DeadLetters, requeuer: &Requeuer) {
    let mut in_hand = FuturesUnordered::new();
    loop {
        tokio::select! {
            posted = queue.next() => match posted {
                Some(posted) => in_hand.push(settle(app, posted, dead_letters, requeuer)),
                None => return,
            },
            Some(()) = in_hand.next() => {}
        }
    }
}

/// Acknowledges the request once it is committed, or a copy is safe in one of the two queues.
async fn settle(app: &App, posted: Posted, dead_letters: &DeadLetters, requeuer: &Requeuer) {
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
    let letter = dead_letter(&app.access.redactor(token(&posted)), &posted, &problem);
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
    let caller = app.access.admit(token(posted).ok_or_else(missing)?, Who::PRODUCERS).await?;
    let message_id = posted.message_id.as_deref().filter(|id| !id.is_empty()).ok_or_else(|| {
        Problem::malformed(
            "message_id_required",
            "set the property `message_id`, by which a repeat is recognised",
        )
    })?;
    if posted.body.len() > intake::MAX_BODY_BYTES {
        return Err(intake::too_large());
    }
    let new = body::parse::<StartRequest>(&posted.body)?.by(&caller)?;
    let tenant = caller.tenant.clone();
    // No header holds a NUL, so message ids and Idempotency-Keys are never mistaken for each other.
    let key = KeyHeader::new(caller, &format!("\0{message_id}"), "").for_content([&*posted.body]);
    let turn = app.admission.commands.take(&tenant, 1).await?;
    let commit = app.commits.commit(&tenant, Request::new(Action::Start(vec![new]), key));
    let reply = serve_in_time(turn, app.admission.limits.request_timeout, commit).await;
    Ok(reply.unwrap_or(Err(NotCommitted::Unanswered)).map(drop)?)
}

/// None of the producer's headers goes along, and a token is taken out wherever else it was put.
fn dead_letter(redactor: &Redactor, posted: &Posted, problem: &Problem) -> DeadLetter {
    let mut body = redactor.redact(&encoding_rs::UTF_8.decode(&posted.body).0);
    // Bytes that are not text grow on the way, and RabbitMQ must not find the letter too large.
    body.truncate(body.floor_char_boundary(posted.body.len().max(1 << 20)));
    DeadLetter {
        message_id: posted.message_id.as_deref().map(|id| redactor.redact(id)),
        correlation_id: posted.correlation_id.as_deref().map(|id| redactor.redact(id)),
        body,
        code: problem.code(),
        reason: redactor.redact(problem.detail()).chars().take(REASON_CHARS).collect(),
    }
}
