//! `weir delegate`.

use reqwest::Method;
use serde_json::json;

use crate::client::flags::{Actor, Remote, segment};
use crate::client::views;

/// Lend a task to somebody, who resolves it to hand it back
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, as `weir tasks` lists it
    task: String,
    /// Who gets it
    assignee: String,
    #[command(flatten)]
    actor: Actor,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/delegate", segment(&self.task));
        let body = json!({ "assignee": self.assignee });
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::task).await
    }
}
