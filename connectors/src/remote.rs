//! `weir.remote`: a process on another cluster, started once and awaited.

use std::time::Instant;

use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use weir_client::instances::{self, Filter, Start, State};
use weir_client::{Call, InstanceId, Page, Search};
use weir_engine::{Json, Variables};
use weir_worker::outbound::{Answer, exchange};
use weir_worker::{Failure, Job, completed, completed_with};

use crate::credentials::Credential;
use crate::inputs::Inputs;
use crate::polling::{CLEANUP_WINDOW, Polled, Progress, REQUEST_LIFETIME, REQUEST_TIMEOUT, is_tag, new_tag};
use crate::services::{Outcome, Services};

pub(super) const CLEANUP: &str = "weir.remote.cleanUp";
/// Holds the tag in the remote instance, where it outlasts the idempotency key.
const TAG_VARIABLE: &str = "weirCaller";

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    credential: String,
    tag: String,
    instance: Option<InstanceId>,
}

/// Its variables stay as the other cluster wrote them.
type Instance = instances::Instance<Variables>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outputs {
    remote_id: InstanceId,
    remote_variables: Variables,
}

pub(super) async fn call(services: &Services, job: &Job) -> Outcome {
    let inputs = Inputs(job);
    let key = inputs.required("key")?;
    let version = inputs.parsed("version", "a whole number", |text| text.parse().ok())?;
    let business_key = inputs.text("businessKey");
    let start = Start { version, business_key, ..Start::new(&key, inputs.map("variables")?) };
    let Some(mut progress) = Progress::<Checkpoint>::of(job)? else {
        let credential = inputs.required("credential")?;
        services.credential(&credential, job)?;
        return Progress::new(job, Checkpoint { credential, tag: new_tag(), instance: None }).save(CLEANUP);
    };
    let remote = Remote { services, job, credential: services.credential(&progress.state.credential, job)? };
    let polled = remote.follow(&mut progress.state, start).await;
    progress.into_outcome(polled, job, Some(CLEANUP))
}

/// Cancels the remote instance of a job that was cancelled, as a call activity cancels its child.
pub(super) async fn clean_up(services: &Services, job: &Job) -> Outcome {
    let progress = Progress::<Checkpoint>::of_cleanup(job)?;
    let remote = Remote { services, job, credential: services.credential(&progress.state.credential, job)? };
    let polled = remote.finish(&progress).await;
    progress.into_outcome(polled, job, None)
}

struct Remote<'a> {
    services: &'a Services,
    credential: &'a Credential,
    job: &'a Job,
}

impl Remote<'_> {
    async fn follow(&self, saved: &mut Checkpoint, mut start: Start<Variables>) -> Polled {
        let began = Instant::now();
        let mut instance = match self.find(saved).await? {
            Some(instance) => instance,
            // The job may have been cancelled and cleaned up by now. Nothing would then cancel a new instance.
            None if began.elapsed() > REQUEST_LIFETIME => {
                return Err(Failure::attempt("the other cluster is too slow"));
            }
            None => {
                start.variables.insert(TAG_VARIABLE.into(), Json::from_value(&saved.tag)?);
                self.send(instances::start(&start).idempotency_key(Some(saved.tag.clone()))).await?
            }
        };
        saved.instance = Some(instance.id.clone());
        instance.variables.remove(TAG_VARIABLE);
        match instance.state {
            State::Completed => {
                completed_with(&Outputs { remote_id: instance.id, remote_variables: instance.variables })
                    .map(Some)
            }
            State::Cancelled => {
                let message = format!("instance {} of `{}` was cancelled", instance.id.0, saved.credential);
                Err(Failure::bpmn_error("REMOTE_CANCELLED", message))
            }
            _ => Ok(None),
        }
    }

    async fn finish(&self, progress: &Progress<Checkpoint>) -> Polled {
        let id = match &progress.state.instance {
            Some(id) => Some(id.clone()),
            None => self.find(&progress.state).await?.map(|instance| instance.id),
        };
        let Some(id) = id else { return Ok((progress.waited() > CLEANUP_WINDOW).then(completed)) };
        let answer =
            self.exchange(instances::finish(&id, Some("The task that started it was cancelled"))).await?;
        // It may have ended, and even have been deleted.
        if !matches!(answer.status, StatusCode::CONFLICT | StatusCode::NOT_FOUND) {
            self.accepted(answer)?;
        }
        Ok(Some(completed()))
    }

    async fn find(&self, saved: &Checkpoint) -> Result<Option<Instance>, Failure> {
        if let Some(id) = &saved.instance {
            return self.send(instances::get(id).answered_as()).await.map(Some);
        } else if !is_tag(&saved.tag) {
            return Err(Failure::incident("the checkpoint has no tag"));
        }
        let search = Search { q: Some(saved.tag.clone()), ..Search::default() };
        let Page::<Instance> { items, .. } =
            self.send(instances::search(&search, &Filter::default()).answered_as()).await?;
        // Take the oldest match, since the instances that it calls may get the variable too.
        let tag = Json::from_value(&saved.tag)?;
        Ok(items.into_iter().find(|instance| instance.variables.get(TAG_VARIABLE) == Some(&tag)))
    }

    async fn send<T: DeserializeOwned>(&self, call: Call<T>) -> Result<T, Failure> {
        self.accepted(self.exchange(call).await?)?.json()
    }

    /// Goes through the worker's own HTTP client, which limits the answer's size and keeps secrets out of messages.
    async fn exchange<T>(&self, call: Call<T>) -> Result<Answer, Failure> {
        let url = &self.credential.url;
        let request = call.into_request(self.services.clients.to(url)?, url);
        exchange(self.credential.sign(request.headers(self.job.trace_headers())).timeout(REQUEST_TIMEOUT))
            .await
    }

    fn accepted(&self, answer: Answer) -> Result<Answer, Failure> {
        if answer.status.is_success() {
            return Ok(answer);
        }
        Err(answer.failure(self.credential.secrets.excerpt(&answer.body)))
    }
}
