//! `weir assign`.

use reqwest::Method;
use serde_json::json;

use crate::client::flags::{Actor, Remote, segment};
use crate::client::views;

/// Give a task to somebody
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
        let path = format!("/tasks/{}/assign", segment(&self.task));
        let body = json!({ "assignee": self.assignee });
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::task).await
    }
}
