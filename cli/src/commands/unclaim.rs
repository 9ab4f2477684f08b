//! `weir unclaim`.

use reqwest::Method;
use serde_json::json;

use crate::client::flags::{Actor, Remote, segment};
use crate::client::views;

/// Give a task back to its candidates
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, as `weir tasks` lists it
    task: String,
    #[command(flatten)]
    actor: Actor,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/unclaim", segment(&self.task));
        let body = json!({});
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::task).await
    }
}
