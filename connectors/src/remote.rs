//! `weir.remote`: a process on another cluster, started once and awaited.

use std::time::Instant;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use weir_engine::{Json, Variables};
use weir_worker::outbound::{Answer, below, exchange};
use weir_worker::{Failure, Job, completed, completed_with};

use super::credentials::Credential;
use super::inputs::Inputs;
use super::progress::{AFTERMATH, Look, Progress, REQUEST_TIMEOUT, SETTLING, is_tag, new_tag};
use crate::services::{Outcome, Services};

pub(super) const CLEANUP: &str = "weir.remote.cleanUp";
/// Holds the tag in the remote instance, where it outlasts the idempotency key.
const TAG_VARIABLE: &str = "weirCaller";

#[derive(Serialize, Deserialize)]
struct Call {
    credential: String,
    tag: String,
    instance: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    key: String,
    version: Option<u32>,
    business_key: Option<String>,
    variables: Variables,
}

#[derive(Deserialize)]
struct Instance {
    id: String,
    state: String,
    variables: Variables,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outputs {
    remote_id: String,
    remote_variables: Variables,
}

pub(super) async fn call(services: &Services, job: &Job) -> Outcome {
    let inputs = Inputs(job);
    let start = Start {
        key: inputs.required("key")?,
        version: inputs.parsed("version", "a whole number", |text| text.parse().ok())?,
        business_key: inputs.text("businessKey"),
        variables: inputs.map("variables")?,
    };
    let Some(mut progress) = Progress::<Call>::of(job)? else {
        let credential = inputs.required("credential")?;
        services.credential(&credential, job)?;
        return Progress::new(job, Call { credential, tag: new_tag(), instance: None }).save(CLEANUP);
    };
    let remote = Remote { services, credential: services.credential(&progress.state.credential, job)? };
    let look = remote.follow(&mut progress.state, start).await;
    progress.conclude(look, job, Some(CLEANUP))
}

/// Finishes the remote instance of a job that was cancelled, as a call activity does its own.
pub(super) async fn clean_up(services: &Services, job: &Job) -> Outcome {
    let progress = Progress::<Call>::of_cleanup(job)?;
    let remote = Remote { services, credential: services.credential(&progress.state.credential, job)? };
    let look = remote.finish(&progress).await;
    progress.conclude(look, job, None)
}

struct Remote<'a> {
    services: &'a Services,
    credential: &'a Credential,
}

impl Remote<'_> {
    async fn follow(&self, call: &mut Call, mut start: Start) -> Look {
        let began = Instant::now();
        let mut instance = match self.find(call).await? {
            Some(instance) => instance,
            // After so long the job may have been cancelled, and its cleanup be over.
            None if began.elapsed() > SETTLING => {
                return Err(Failure::attempt("the other cluster is too slow"));
            }
            None => {
                start.variables.insert(TAG_VARIABLE.into(), Json::from_value(&call.tag)?);
                let request =
                    self.request(Method::POST, &["instances"])?.header("Idempotency-Key", &call.tag);
                self.accepted(exchange(request.json(&start)).await?)?.json()?
            }
        };
        call.instance = Some(instance.id.clone());
        instance.variables.remove(TAG_VARIABLE);
        match instance.state.as_str() {
            "completed" => {
                completed_with(&Outputs { remote_id: instance.id, remote_variables: instance.variables })
                    .map(Some)
            }
            "cancelled" => {
                let message = format!("instance {} of `{}` was cancelled", instance.id, call.credential);
                Err(Failure::bpmn_error("REMOTE_CANCELLED", message))
            }
            _ => Ok(None),
        }
    }

    async fn finish(&self, progress: &Progress<Call>) -> Look {
        let id = match &progress.state.instance {
            Some(id) => Some(id.clone()),
            None => self.find(&progress.state).await?.map(|instance| instance.id),
        };
        let Some(id) = id else { return Ok((progress.waited() > AFTERMATH).then(completed)) };
        let request = self.request(Method::POST, &["instances", &id, "finish"])?;
        let reason = serde_json::json!({ "reason": "The task that started it was cancelled" });
        let answer = exchange(request.json(&reason)).await?;
        // It may have ended, and even have been deleted.
        if !matches!(answer.status, StatusCode::CONFLICT | StatusCode::NOT_FOUND) {
            self.accepted(answer)?;
        }
        Ok(Some(completed()))
    }

    async fn find(&self, call: &Call) -> Result<Option<Instance>, Failure> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Instance>,
        }
        if let Some(id) = &call.instance {
            let request = self.request(Method::GET, &["instances", id])?;
            return self.accepted(exchange(request).await?)?.json().map(Some);
        } else if !is_tag(&call.tag) {
            return Err(Failure::incident("the checkpoint has no tag"));
        }
        let request = self.request(Method::GET, &["instances"])?.query(&[("q", &call.tag)]);
        let List { items } = self.accepted(exchange(request).await?)?.json()?;
        // The oldest, since instances that it calls may be given the variable too.
        let tag = Json::from_value(&call.tag)?;
        Ok(items.into_iter().find(|instance| instance.variables.get(TAG_VARIABLE) == Some(&tag)))
    }

    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        let url = below(&below(&self.credential.url, &["v1"]), path);
        Ok(self.credential.sign(self.services.clients.request(method, url)?).timeout(REQUEST_TIMEOUT))
    }

    fn accepted(&self, answer: Answer) -> Result<Answer, Failure> {
        if answer.status.is_success() {
            return Ok(answer);
        }
        Err(answer.failure(self.credential.secrets.excerpt(&answer.body)))
    }
}
