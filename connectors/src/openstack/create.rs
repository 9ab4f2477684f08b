//! Creates a server or a volume exactly once, though OpenStack has no idempotency keys.
//!
//! A random tag is committed before the first request and travels in it. Every later attempt, and
//! the cleanup after a cancellation, finds by that tag what was made. A server that needs a new boot
//! volume is two creates under one tag: first the volume, then the server.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weir_worker::{Failure, Job, completed, completed_with};

use super::resource::{Kind, Resource, part};
use super::session::{Call, Reply, Session};
use super::specification::Boot;
use super::{DEFAULT_TIMEOUT, FAILED, OpenStack, QUOTA, REFUSED, specification};
use crate::inputs::Inputs;
use crate::polling::{CLEANUP_WINDOW, Polled, Progress, REQUEST_LIFETIME, is_tag, new_tag, time_since};
use crate::services::Outcome;

pub const CLEANUP: &str = "weir.openstack.cleanUp";

#[derive(Serialize, Deserialize)]
struct Creation {
    cloud: String,
    /// What is being created at present.
    kind: Kind,
    tag: String,
    id: Option<String>,
    /// When a request last went without an answer.
    unanswered: Option<Timestamp>,
    /// The code and the message of the BPMN error to throw once nothing is left.
    error: Option<(String, String)>,
    boot_volume: Option<BootVolume>,
}

#[derive(Serialize, Deserialize)]
enum BootVolume {
    Wanted,
    Made(String),
}

impl Creation {
    fn begin(cloud: String, kind: Kind, inputs: Inputs) -> Result<Self, Failure> {
        let mut creation =
            Self { cloud, kind, tag: new_tag(), id: None, unanswered: None, error: None, boot_volume: None };
        // Faulty inputs are found before anything is made.
        creation.request(inputs)?;
        if kind == Kind::Server && matches!(Boot::of(inputs)?, Boot::NewVolume) {
            (creation.kind, creation.boot_volume) = (Kind::Volume, Some(BootVolume::Wanted));
            creation.request(inputs)?;
        }
        Ok(creation)
    }

    fn request(&self, inputs: Inputs) -> Result<Value, Failure> {
        match (self.kind, &self.boot_volume) {
            (Kind::Volume, None) => specification::volume(inputs, &self.tag),
            (Kind::Volume, Some(_)) => specification::boot_volume(inputs, &self.tag),
            (Kind::Server, _) => specification::server(inputs, &self.tag, self.made_volume()),
        }
    }

    fn made_volume(&self) -> Option<&str> {
        match &self.boot_volume {
            Some(BootVolume::Made(id)) => Some(id),
            _ => None,
        }
    }

    fn outputs(&self, resource: &Resource) -> Value {
        let mut outputs = json!({ self.kind.id_name(): resource.id });
        if self.kind == Kind::Server {
            outputs["serverAddresses"] =
                resource.addresses.values().flatten().map(|it| it.addr.clone()).collect();
        }
        if let Some(id) = self.made_volume() {
            outputs["bootVolumeId"] = id.into();
        }
        outputs
    }
}

pub async fn server(openstack: &OpenStack, job: &Job) -> Outcome {
    create(openstack, job, Kind::Server).await
}

pub async fn volume(openstack: &OpenStack, job: &Job) -> Outcome {
    create(openstack, job, Kind::Volume).await
}

async fn create(openstack: &OpenStack, job: &Job, kind: Kind) -> Outcome {
    let (began, inputs) = (Instant::now(), Inputs(job));
    let timeout = inputs.timeout()?;
    let Some(mut progress) = Progress::<Creation>::of(job)? else {
        let cloud = openstack.cloud_of(job)?.cloud.name.clone();
        return Progress::new(job, Creation::begin(cloud, kind, inputs)?).save(CLEANUP);
    };
    if progress.lost_an_attempt && progress.state.id.is_none() {
        progress.state.unanswered = Some(Timestamp::now());
    }
    let session = openstack.cloud(Some(&progress.state.cloud), job)?;
    let polled = Creating { session: &session, progress: &mut progress, inputs, timeout, began }.poll().await;
    progress.into_outcome(polled, job, Some(CLEANUP))
}

pub async fn clean_up(openstack: &OpenStack, job: &Job) -> Outcome {
    let progress = Progress::<Creation>::of_cleanup(job)?;
    if !is_tag(&progress.state.tag) {
        return Err(Failure::incident("the checkpoint has no tag"));
    }
    let session = openstack.cloud(Some(&progress.state.cloud), job)?;
    // If a create request went unanswered, it may still take effect, so keep looking for a while.
    let Creation { id, unanswered, .. } = &progress.state;
    let is_over = (id.is_some() && unanswered.is_none()) || progress.waited() > CLEANUP_WINDOW;
    let polled = delete_tagged(&session, &progress, None, DEFAULT_TIMEOUT).await;
    let polled = polled.map(|is_clean| (is_clean && is_over).then(completed));
    progress.into_outcome(polled, job, None)
}

/// Deletes everything with the tag except `spared`, and returns whether there was nothing. A boot volume
/// is in use until its server is gone, so it comes second.
async fn delete_tagged(
    session: &Session,
    progress: &Progress<Creation>,
    spared: Option<&str>,
    timeout: Duration,
) -> Result<bool, Failure> {
    let state = &progress.state;
    let boot_volume = state.made_volume().map(|id| (Kind::Volume, Some(id), spared.and(Some(id))));
    for (kind, id, spared) in [(state.kind, state.id.as_deref(), spared)].into_iter().chain(boot_volume) {
        let mut left = session.find(kind, &state.tag).await?;
        // Nova's lists skip what is in a cell that is out of reach.
        if let Some(id) = id.filter(|id| spared.is_none() && left.iter().all(|found| found.id != *id)) {
            left.extend(session.get(kind, id).await?);
        }
        left.retain(|resource| Some(&*resource.id) != spared);
        for resource in &left {
            if kind != state.kind {
                session.release(resource).await?;
            }
            let obstacle = session.delete(kind, resource).await?;
            if progress.waited() > timeout.max(DEFAULT_TIMEOUT) {
                return Err(Failure::incident(format_args!("it can't be deleted: {obstacle}")));
            }
        }
        if !left.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}

struct Creating<'a> {
    session: &'a Session,
    progress: &'a mut Progress<Creation>,
    inputs: Inputs<'a>,
    timeout: Duration,
    began: Instant,
}

impl Creating<'_> {
    async fn poll(&mut self) -> Polled {
        let Creation { kind, tag, id, error, .. } = &self.progress.state;
        if let Some((code, message)) = error {
            let is_clean = delete_tagged(self.session, self.progress, None, self.timeout).await?;
            return if is_clean { Err(Failure::bpmn_error(code, message)) } else { Ok(None) };
        }
        let found = match id {
            Some(id) => self.session.get(*kind, id).await?,
            None => self.session.find(*kind, tag).await?.into_iter().next(),
        };
        match (found, id.is_some()) {
            (Some(resource), _) => self.check_status(resource).await,
            (None, true) => self.give_up(FAILED, "was deleted before it was ready"),
            (None, false) => self.request_creation().await,
        }
    }

    async fn request_creation(&mut self) -> Polled {
        let Creation { kind, unanswered, .. } = self.progress.state;
        if unanswered.is_some_and(|when| time_since(when) < REQUEST_LIFETIME) {
            return Ok(None);
        }
        let mut body = self.progress.state.request(self.inputs)?;
        specification::resolve_flavor(self.session, &mut body).await?;
        let boot_volume = match specification::boot_volume_id(&body) {
            Some(id) => self.session.get(Kind::Volume, id).await?,
            None => None,
        };
        let microversion = boot_volume.map_or(kind.microversion(), |volume| volume.microversion_to_attach());
        // After so long another node may have the job, or it may be cancelled and its cleanup over.
        if self.began.elapsed() > REQUEST_LIFETIME {
            return Err(Failure::attempt("the cloud is too slow to answer"));
        }
        let path = [kind.collection()];
        let call = Call { body: Some(&body), microversion, ..Call::new(kind, Method::POST, &path) };
        let reply = self.session.send(call).await;
        if !reply.as_ref().is_ok_and(|reply| reply.status() < 500) {
            self.progress.state.unanswered = Some(Timestamp::now());
            self.progress.count_wait_as_failing();
        }
        let reply = reply?;
        if let Some(code) = refusal(&reply) {
            return self.give_up(code, format_args!("was refused: {}", reply.message));
        }
        if reply.status() == 403 && reply.message.contains("zero disk") {
            let remedy = "set the input `bootVolumeSize` or `bootVolumeId`";
            let said = &reply.message;
            return Err(Failure::incident(format_args!("the flavour has no disk, so {remedy}: {said}")));
        }
        let created: Value = part(&reply.accepted()?.json()?, kind.name())?;
        self.adopt(created["id"].as_str());
        Ok(None)
    }

    fn adopt(&mut self, id: Option<&str>) {
        if self.progress.state.id.is_none() {
            self.progress.state.id = id.map(Into::into);
            self.progress.begin_to_wait();
        }
    }

    async fn check_status(&mut self, resource: Resource) -> Polled {
        self.adopt(Some(&resource.id));
        let status = &resource.status;
        if matches!(&**status, "ACTIVE" | "available") {
            let is_alone =
                delete_tagged(self.session, self.progress, Some(&resource.id), self.timeout).await?;
            return if is_alone { self.go_on_from(&resource) } else { Ok(None) };
        }
        match &resource.fault {
            // In a burst Nova accepts more than the quota allows, and finds out later.
            Some(fault) if resource.has_failed() => {
                let code = if fault.code == 413 || is_about_quota(&fault.message) { QUOTA } else { FAILED };
                self.give_up(code, format_args!("failed: {:.500}", fault.message))
            }
            _ if resource.has_failed() => self.give_up(FAILED, format_args!("ended in the state {status}")),
            _ if self.progress.waited() > self.timeout => {
                self.give_up(FAILED, format!("was still {status} after {:?}", self.timeout))
            }
            _ => Ok(None),
        }
    }

    /// Completes the job, or turns from a boot volume that is ready to its server.
    fn go_on_from(&mut self, ready: &Resource) -> Polled {
        let state = &mut self.progress.state;
        if !matches!(state.boot_volume, Some(BootVolume::Wanted)) {
            return completed_with(&state.outputs(ready)).map(Some);
        }
        (state.kind, state.id, state.unanswered) = (Kind::Server, None, None);
        state.boot_volume = Some(BootVolume::Made(ready.id.clone()));
        self.progress.begin_to_wait();
        Ok(None)
    }

    /// Notes a BPMN error. It is thrown once everything with the tag is deleted.
    fn give_up(&mut self, code: &str, what: impl std::fmt::Display) -> Polled {
        let state = &mut self.progress.state;
        state.error = Some((code.into(), format!("the {} {what}", state.kind.name())));
        self.progress.begin_to_wait();
        Ok(None)
    }
}

/// The code of the BPMN error for a request that the cloud will not carry out.
fn refusal(reply: &Reply) -> Option<&'static str> {
    match reply.status() {
        413 => Some(QUOTA),
        // Nova says 403 for a policy too, which is the operator's business.
        403 if is_about_quota(&reply.message) || reply.message.contains("exceeded") => Some(QUOTA),
        400 | 404 | 409 => Some(REFUSED),
        _ => None,
    }
}

fn is_about_quota(message: &str) -> bool {
    message.to_ascii_lowercase().contains("quota")
}
