//! The arguments and the request of commands that differ only in their verb.

use reqwest::Method;
use serde_json::json;

use super::remote::{Actor, Pick, Remote, segment};
use super::variables::value;
use crate::output::views;

#[derive(clap::Args)]
pub struct Claim {
    /// The task's id, as `weir tasks` lists it
    task: String,
    #[command(flatten)]
    actor: Actor,

    #[command(flatten)]
    remote: Remote,
}

impl Claim {
    pub async fn send(self, verb: &str) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/{verb}", segment(&self.task));
        let body = json!({});
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::task).await
    }
}

#[derive(clap::Args)]
pub struct Handover {
    /// The task's id, as `weir tasks` lists it
    task: String,
    /// Who gets it
    assignee: String,
    #[command(flatten)]
    actor: Actor,

    #[command(flatten)]
    remote: Remote,
}

impl Handover {
    pub async fn send(self, verb: &str) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/{verb}", segment(&self.task));
        let body = json!({ "assignee": self.assignee });
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::task).await
    }
}

#[derive(clap::Args)]
pub struct Signer {
    /// The instance's id
    instance: String,
    /// An item of the loop's collection: JSON if it reads as JSON, and text otherwise
    signer: String,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    actor: Actor,

    #[command(flatten)]
    remote: Remote,
}

impl Signer {
    pub async fn send(self, verb: &str) -> anyhow::Result<()> {
        let path = format!("/instances/{}/{verb}", segment(&self.instance));
        let body = json!({
            "signer": value(&self.signer),
            "elementId": self.pick.element,
            "taskId": self.pick.task,
        });
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::instance).await
    }
}
