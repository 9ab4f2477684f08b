//! Servers and volumes: reading, finding by tag, and deleting.

use std::collections::{BTreeMap, HashMap};

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use weir_engine::Json;
use weir_worker::Failure;

use super::session::{Call, Session};

/// Volumes have no tags, so the tag goes in their metadata under this key.
pub(super) const TAG_KEY: &str = "weir-tag";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Server,
    Volume,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.choose("server", "volume")
    }

    pub fn collection(self) -> &'static str {
        self.choose("servers", "volumes")
    }

    /// The name of the task's input and output that hold the resource's id.
    pub fn id_name(self) -> &'static str {
        self.choose("serverId", "volumeId")
    }

    pub fn service_types(self) -> &'static [&'static str] {
        self.choose(&["compute"], &["block-storage", "volumev3"])
    }

    /// Nova takes tags at creation from 2.52. Later versions change the answers.
    pub fn microversion(self) -> &'static str {
        self.choose("compute 2.52", "volume 3.0")
    }

    fn choose<T>(self, server: T, volume: T) -> T {
        if self == Self::Server { server } else { volume }
    }
}

/// A server or a volume, with the fields of both.
#[derive(Deserialize)]
pub(super) struct Resource {
    pub id: String,
    pub status: String,
    #[serde(alias = "created_at")]
    created: Option<String>,
    #[serde(rename = "OS-EXT-STS:task_state")]
    task: Option<String>,
    tags: Option<Vec<String>>,
    metadata: Option<HashMap<String, Value>>,
    pub fault: Option<Fault>,
    /// By network.
    #[serde(default)]
    pub addresses: BTreeMap<String, Vec<Address>>,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    multiattach: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Fault {
    pub code: u16,
    pub message: String,
}

#[derive(Deserialize)]
pub(super) struct Address {
    pub addr: String,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    pub server_id: Option<String>,
    pub device: Option<String>,
}

impl Resource {
    pub fn has_failed(&self) -> bool {
        self.status.to_ascii_lowercase().starts_with("error")
    }

    pub fn attachment_to(&self, server: &str) -> Option<&Attachment> {
        self.attachments.iter().find(|attachment| attachment.server_id.as_deref() == Some(server))
    }

    /// Whether a volume may be attached to several servers at once.
    pub fn is_multiattach(&self) -> bool {
        self.multiattach == Some(true)
    }

    /// For a request to Nova that attaches this volume. Nova refuses a multiattach volume before
    /// 2.60, and a cloud that has none need not know that version.
    pub fn microversion_to_attach(&self) -> &'static str {
        if self.is_multiattach() { "compute 2.60" } else { Kind::Server.microversion() }
    }

    /// Whether a volume has no change under way.
    pub fn is_settled(&self) -> bool {
        matches!(&*self.status, "available" | "in-use") || self.has_failed()
    }

    fn is_gone(&self) -> bool {
        matches!(&*self.status, "DELETED" | "SOFT_DELETED" | "deleted")
    }

    fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().flatten().any(|it| it == tag)
            || self.metadata.as_ref().and_then(|metadata| metadata.get(TAG_KEY)).is_some_and(|it| it == tag)
    }
}

/// The part of an answer that stands under `key`.
pub(super) fn part<T: serde::de::DeserializeOwned>(
    parts: &HashMap<String, Json>,
    key: &str,
) -> Result<T, Failure> {
    let parsed = parts.get(key).and_then(|part| part.parse().ok());
    parsed.ok_or_else(|| {
        Failure::attempt(format_args!("the cloud's answer has no `{key}` in the form expected"))
    })
}

impl Session {
    /// `None` if it is gone.
    pub async fn get(&self, kind: Kind, id: &str) -> Result<Option<Resource>, Failure> {
        let reply = self.send(Call::new(kind, Method::GET, &[kind.collection(), id])).await?;
        if reply.status() == 404 {
            return Ok(None);
        }
        let resource: Resource = part(&reply.accepted()?.json()?, kind.name())?;
        Ok(Some(resource).filter(|resource| !resource.is_gone()))
    }

    /// The resources that have the tag, oldest first.
    pub async fn find(&self, kind: Kind, tag: &str) -> Result<Vec<Resource>, Failure> {
        let filter = kind.choose(("tags", tag.to_owned()), ("metadata", json!({ TAG_KEY: tag }).to_string()));
        let (mut query, mut found) = (vec![filter], Vec::new());
        loop {
            let path = [kind.collection(), "detail"];
            let call = Call { query: &query, ..Call::new(kind, Method::GET, &path) };
            let parts = self.send(call).await?.accepted()?.json()?;
            let page: Vec<Resource> = part(&parts, kind.collection())?;
            let links: Vec<Value> = part(&parts, &format!("{}_links", kind.collection())).unwrap_or_default();
            // Only the marker is taken from the link, whose host may lie behind the cloud's proxy.
            let has_more = links.iter().any(|link| link["rel"] == "next");
            let marker = page.last().filter(|_| has_more).map(|last| last.id.clone());
            // An operator can switch a filter off, and it is then ignored in silence.
            found.extend(page.into_iter().filter(|resource| resource.has_tag(tag) && !resource.is_gone()));
            let Some(marker) = marker else { break };
            query.truncate(1);
            query.push(("marker", marker));
        }
        found.sort_by(|a, b| (&a.created, &a.id).cmp(&(&b.created, &b.id)));
        Ok(found)
    }

    /// Frees a boot volume whose server is gone. If a server is deleted while it is being built,
    /// Nova may leave the volume reserved for good, and Cinder then refuses to delete it.
    pub async fn release(&self, volume: &Resource) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Listed {
            id: String,
            volume_id: String,
        }
        fn call<'a>(method: Method, path: &'a [&'a str]) -> Call<'a> {
            // It is the first version in which attachments are resources of their own.
            Call { microversion: "volume 3.27", ..Call::new(Kind::Volume, method, path) }
        }
        if !matches!(&*volume.status, "reserved" | "attaching" | "in-use") {
            return Ok(());
        }
        let query = [("volume_id", volume.id.clone())];
        let answer =
            self.send(Call { query: &query, ..call(Method::GET, &["attachments"]) }).await?.accepted()?;
        let listed: Vec<Listed> = part(&answer.json()?, "attachments")?;
        for attachment in listed.into_iter().filter(|attachment| attachment.volume_id == volume.id) {
            let reply = self.send(call(Method::DELETE, &["attachments", &attachment.id])).await?;
            // Nova may be removing it at the same time.
            if !matches!(reply.status(), 400 | 404 | 409) {
                reply.accepted()?;
            }
        }
        Ok(())
    }

    /// Asks for its deletion, if its state allows that. Returns what it is still waiting for.
    pub async fn delete(&self, kind: Kind, resource: &Resource) -> Result<String, Failure> {
        let described = format!("{} {} is {}", kind.name(), resource.id, resource.status);
        let is_ready = match (kind, &*resource.status) {
            (Kind::Server, _) => resource.task.as_deref() != Some("deleting"),
            (Kind::Volume, "error_deleting") => return Err(Failure::incident(described)),
            (Kind::Volume, status) => status == "available" || resource.has_failed(),
        };
        if !is_ready {
            return Ok(described);
        }
        let reply = self.send(Call::new(kind, Method::DELETE, &[kind.collection(), &resource.id])).await?;
        match reply.status() {
            200..300 | 404 => Ok(described),
            // Either it has changed since it was read, or it has a snapshot or the like.
            400 if self.get(kind, &resource.id).await?.is_none_or(|now| now.status != resource.status) => {
                Ok(described)
            }
            409 => Ok(format!("{described}: {}", reply.message)),
            _ => Err(reply.failure()),
        }
    }
}
