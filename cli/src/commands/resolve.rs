//! `weir resolve`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Actor, Remote, segment};
use crate::flags::variables::Variables;
use crate::output::views;

/// Hand a delegated task back to its owner
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, as `weir tasks` lists it
    task: String,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    actor: Actor,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/resolve", segment(&self.task));
        let body = json!({ "variables": self.variables.read()? });
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::task).await
    }
}
