//! Attaches a volume to a server and detaches it. The volume's state says what is left to do.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use weir_worker::{Failure, Job, completed, completed_with};

use super::resource::{Kind, Resource};
use super::session::{Call, Reply, Session};
use super::{FAILED, OpenStack, REFUSED};
use crate::inputs::Inputs;
use crate::polling::{Polled, Progress};
use crate::services::Outcome;

const ATTACHMENTS: &str = "os-volume_attachments";

struct Attachment {
    session: Arc<Session>,
    server: String,
    volume: String,
    timeout: Duration,
}

pub async fn attach(openstack: &OpenStack, job: &Job) -> Outcome {
    // The state is whether Nova has accepted the request.
    let mut progress = Progress::or_new(job, false)?;
    let polled = Attachment::of(openstack, job)?.attach(&mut progress).await;
    progress.into_outcome(polled, job, None)
}

pub async fn detach(openstack: &OpenStack, job: &Job) -> Outcome {
    let progress = Progress::or_new(job, ())?;
    let polled = Attachment::of(openstack, job)?.detach(&progress).await;
    progress.into_outcome(polled, job, None)
}

impl Attachment {
    fn of(openstack: &OpenStack, job: &Job) -> Result<Self, Failure> {
        let inputs = Inputs(job);
        let (server, volume) = (inputs.id(Kind::Server.id_name())?, inputs.id(Kind::Volume.id_name())?);
        Ok(Self { session: openstack.cloud_of(job)?, server, volume, timeout: inputs.timeout()? })
    }

    async fn read(&self) -> Result<Option<Resource>, Failure> {
        self.session.get(Kind::Volume, &self.volume).await
    }

    async fn attach(&self, progress: &mut Progress<bool>) -> Polled {
        let error =
            |code, what: &str| Failure::bpmn_error(code, format_args!("volume {} {what}", self.volume));
        let volume = self.read().await?.ok_or_else(|| error(REFUSED, "does not exist"))?;
        let mut obstacle = format!("it is {}", volume.status);
        match volume.attachment_to(&self.server) {
            _ if !volume.is_settled() => {}
            Some(attachment) => {
                return completed_with(&json!({ "volumeDevice": attachment.device })).map(Some);
            }
            None if self.is_under_way(&volume).await? => obstacle = "Nova is still attaching it".into(),
            // Nova accepts first, and a failure in the hypervisor only sets the volume back.
            None if progress.state => return Err(error(FAILED, &format!("was not attached: {obstacle}"))),
            None => {
                let body = json!({ "volumeAttachment": { "volumeId": self.volume } });
                let path = ["servers", &self.server, ATTACHMENTS];
                let (body, microversion) = (Some(&body), volume.microversion_to_attach());
                let call = Call { body, microversion, ..Call::new(Kind::Server, Method::POST, &path) };
                let reply = self.session.send(call).await?;
                match reply.status() {
                    200..300 => {
                        progress.state = true;
                        return Ok(None);
                    }
                    _ if self.is_transient(&reply, &volume).await? => obstacle = reply.message,
                    400 | 404 => return Err(error(REFUSED, &format!("was not attached: {}", reply.message))),
                    _ => return Err(reply.failure()),
                }
            }
        }
        match progress.waited() > self.timeout {
            true => Err(error(FAILED, &format!("was not attached within {:?}: {obstacle}", self.timeout))),
            false => Ok(None),
        }
    }

    /// The status of a multiattach volume is that of its latest change, which may have been another
    /// server's. So only Nova knows whether it is still attaching the volume to this one.
    async fn is_under_way(&self, volume: &Resource) -> Result<bool, Failure> {
        if !volume.is_multiattach() {
            return Ok(false);
        }
        let path = ["servers", &self.server, ATTACHMENTS, &self.volume];
        let reply = self.session.send(Call::new(Kind::Server, Method::GET, &path)).await?;
        if reply.status() == 404 { Ok(false) } else { reply.accepted().map(|_| true) }
    }

    async fn detach(&self, progress: &Progress<()>) -> Polled {
        let Some(volume) = self.read().await? else { return Ok(Some(completed())) };
        let mut obstacle = format!("it is {}", volume.status);
        match volume.attachment_to(&self.server) {
            _ if !volume.is_settled() => {}
            None => return Ok(Some(completed())),
            Some(_) => {
                let path = ["servers", &self.server, ATTACHMENTS, &self.volume];
                let reply = self.session.send(Call::new(Kind::Server, Method::DELETE, &path)).await?;
                match reply.status() {
                    200..300 | 404 => {}
                    _ if self.is_transient(&reply, &volume).await? => obstacle = reply.message,
                    _ => return Err(reply.failure()),
                }
            }
        }
        let (volume, timeout) = (&self.volume, self.timeout);
        match progress.waited() > timeout {
            true => Err(Failure::incident(format_args!(
                "volume {volume} is not detached after {timeout:?}: {obstacle}"
            ))),
            false => Ok(None),
        }
    }

    /// Whether a refusal came from the server's state, or from another request that is taking effect.
    async fn is_transient(&self, reply: &Reply, before: &Resource) -> Result<bool, Failure> {
        Ok(match reply.status() {
            409 => true,
            400 => self.read().await?.is_none_or(|now| {
                now.status != before.status || now.attachments.len() != before.attachments.len()
            }),
            _ => false,
        })
    }
}
