//! Handlers at a URL.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode};
use url::Url;

use super::{answer, protocol};
use crate::handler_api::{Ended, Failure, Handler, Job, Unavailable, completed, failed};
use crate::outbound::{Clients, NoAnswer, excerpt, try_exchange};

pub(super) fn handler(url: Url) -> reqwest::Result<Handler> {
    let client = Clients::default().to(&url)?.clone();
    Ok(Handler::wired(move |job, _| post(client.clone(), url.clone(), job)))
}

async fn post(client: Client, url: Url, job: Job) -> Ended {
    let body = match protocol::encode(&job) {
        Ok(body) => body,
        Err(cause) => return failed(cause).into(),
    };
    let request =
        client.post(url).header(CONTENT_TYPE, "application/json").header("Idempotency-Key", &job.id);
    let answer = match try_exchange(request.headers(job.trace_headers()).body(body)).await {
        Ok(answer) => answer,
        Err(NoAnswer::Unreachable(cause)) => {
            return Ended::Unavailable(Unavailable { failure: failed(&cause), cause, retry_after: None });
        }
        Err(NoAnswer::Failed(failure)) => return failure.0.into(),
    };
    let cause = || format!("the handler at {} answered {}", answer.origin, answer.status);
    let failure = || {
        Failure::with_retry(format_args!("{}, not 200: {}", cause(), excerpt(&answer.body)), answer.retry()).0
    };
    match answer.status {
        StatusCode::OK => answer::outcome(&answer.body).unwrap_or_else(failed).into(),
        StatusCode::NO_CONTENT => completed().into(),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Ended::Unavailable(Unavailable {
            cause: cause(),
            retry_after: answer.retry_after(),
            failure: failure(),
        }),
        _ => failure().into(),
    }
}
