//! One HTTP call, as Weir's, Camunda's and Flowable's tasks describe it.

pub(super) mod camunda;
pub(super) mod flowable;
pub(super) mod own;
mod request;
mod statuses;

use std::collections::BTreeMap;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{CONTENT_TYPE, LOCATION, SET_COOKIE};
use reqwest::{Method, StatusCode};
use url::Url;
use weir_engine::{JobOutcome, Retry, Variables};
use weir_worker::outbound::{Answer, Secrets, exchange};
use weir_worker::{Failure, Job};

use crate::services::Services;
use request::Request;

const MOST_REDIRECTS: usize = 10;
/// How many attempts a busy server gets before the task goes on with its status.
const ATTEMPTS_WHILE_BUSY: u32 = 3;

/// An answer without the credential's secrets.
struct Reply {
    answer: Answer,
    headers: BTreeMap<String, String>,
    text: String,
    /// The body is no text in its character set, so `text` has lost some of it.
    is_binary: bool,
}

impl Services {
    /// A host that is not allowed is an incident. Any other trouble is a failed attempt.
    async fn send(&self, request: Request<'_>, timeout: Duration) -> Result<Reply, Failure> {
        let is_signed = request.credential.is_some();
        let secrets = request.credential.map(|credential| credential.secrets.clone()).unwrap_or_default();
        let origin = request.url.origin().ascii_serialization();
        let late = |_| Failure::attempt(format_args!("{origin} gave no answer within {timeout:?}"));
        let mut answer = tokio::time::timeout(timeout, self.follow(request)).await.map_err(late)??;
        if is_signed {
            // A session cookie gives the same access as the credential, so it must not become a variable.
            answer.headers.remove(SET_COOKIE);
        }
        Ok(Reply::new(answer, &secrets))
    }

    async fn follow(&self, mut request: Request<'_>) -> Result<Answer, Failure> {
        for hop in 0..=MOST_REDIRECTS {
            let credential = request.credential.filter(|credential| credential.is_for(&request.url));
            if credential.is_none() && !self.hosts.iter().any(|rule| rule.allows(&request.url)) {
                return Err(not_allowed(&request.url, hop > 0));
            }
            let mut sent = self.clients.request(request.method.clone(), request.url.clone())?;
            sent = sent.headers(request.headers.clone());
            if let Some(body) = &request.body {
                sent = sent.body(body.clone());
            }
            if let Some(credential) = credential {
                sent = credential.sign(sent);
            }
            let answer = exchange(sent).await?;
            match redirect(&request, &answer) {
                Some(url) => request.redirect(url, answer.status == StatusCode::SEE_OTHER),
                None => return Ok(answer),
            }
        }
        Err(Failure::attempt(format_args!("the call was redirected more than {MOST_REDIRECTS} times")))
    }
}

fn redirect(request: &Request, answer: &Answer) -> Option<Url> {
    let follows = match answer.status.as_u16() {
        303 | 307 | 308 => true,
        // Clients turn these into a GET, whose success would pass for that of a change never made.
        301 | 302 => matches!(request.method, Method::GET | Method::HEAD),
        _ => false,
    };
    let location = answer.header(LOCATION).filter(|_| follows && request.follows_redirects)?;
    request.url.join(location).ok().filter(request::is_callable)
}

fn not_allowed(url: &Url, was_redirected: bool) -> Failure {
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
    let how = if was_redirected { "was redirected" } else { "goes" };
    Failure::incident(format_args!(
        "the call {how} to {host}, which is not on this worker's allow-list; start the workers with --allow-host {host}"
    ))
}

impl Reply {
    fn new(mut answer: Answer, secrets: &Secrets) -> Self {
        let charset = answer.header(CONTENT_TYPE).and_then(|media| {
            let parameters = media.split(';').filter_map(|parameter| parameter.split_once('='));
            let mut charsets = parameters.filter(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
            Encoding::for_label(charsets.next()?.1.trim_matches(['"', ' ']).as_bytes())
        });
        answer.body = secrets.hide_in(answer.body);
        let (text, _, is_binary) = charset.unwrap_or(UTF_8).decode(&answer.body);
        let text = secrets.hide(&text);
        let joined = |name| {
            let values = answer.headers.get_all(name).iter();
            secrets.hide(
                &Vec::from_iter(values.map(|value| String::from_utf8_lossy(value.as_bytes()))).join(", "),
            )
        };
        let headers = answer.headers.keys().map(|name| (name.to_string(), joined(name))).collect();
        Self { answer, headers, text, is_binary }
    }

    fn status(&self) -> u16 {
        self.answer.status.as_u16()
    }

    /// Models for the Java engines look headers up by their usual spelling, such as `Content-Type`.
    fn capitalised_headers(&self) -> BTreeMap<String, &str> {
        let spelt = |name: &str| Vec::from_iter(name.split('-').map(capitalised)).join("-");
        self.headers.iter().map(|(name, value)| (spelt(name), value.as_str())).collect()
    }

    fn description(&self) -> String {
        let said = weir_worker::outbound::excerpt(self.text.as_bytes());
        format!("{} answered {}: {said}", self.answer.origin, self.answer.status)
    }

    fn failed_attempt(&self) -> Failure {
        Failure::with_retry(self.description(), self.answer.retry())
    }

    /// Its code is `HTTP` and the status, as in Flowable.
    fn bpmn_error(&self, variables: Variables) -> JobOutcome {
        let code = format!("HTTP{}", self.status());
        JobOutcome::BpmnError { code, message: Some(self.description()), variables }
    }

    /// The Java engines hand any status to the model. A server that is busy and says for how long
    /// gets a few more attempts first.
    fn wait_if_busy(&self, job: &Job) -> Result<(), Failure> {
        let is_busy = matches!(self.status(), 429 | 503) && job.attempt < ATTEMPTS_WHILE_BUSY;
        let pause = self.answer.retry_after().filter(|_| is_busy);
        pause.map_or(Ok(()), |pause| Err(Failure::with_retry(self.description(), Retry::After(pause))))
    }
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

fn variables<const N: usize>(named: [(&str, serde_json::Value); N]) -> Variables {
    named.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect()
}
