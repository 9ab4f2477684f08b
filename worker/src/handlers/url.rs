//! Handlers at a URL.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode};
use url::Url;
use weir_engine::JobOutcome;

use super::{answer, protocol};
use crate::handler_api::{Failure, Handler, Job};
use crate::outbound::{Clients, excerpt, exchange};

pub(super) fn handler(url: Url) -> reqwest::Result<Handler> {
    let client = Clients::default().to(&url)?.clone();
    Ok(Handler::fallible(move |job| post(client.clone(), url.clone(), job)))
}

async fn post(client: Client, url: Url, job: Job) -> Result<JobOutcome, Failure> {
    let request =
        client.post(url).header(CONTENT_TYPE, "application/json").header("Idempotency-Key", &job.id);
    let answer = exchange(request.body(protocol::encode(&job).map_err(Failure::attempt)?)).await?;
    if answer.status == StatusCode::OK {
        return answer::outcome(&answer.body).map_err(Failure::attempt);
    }
    let (origin, status, said) = (&answer.origin, answer.status, excerpt(&answer.body));
    let message = format!("the handler at {origin} answered {status}, not 200: {said}");
    Err(Failure::with_retry(message, answer.retry()))
}
