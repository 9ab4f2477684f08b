//! `weir complete`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Actor, Remote, Wait, segment};
use crate::flags::variables::Variables;
use crate::output::views;

/// Complete a user task
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, as `weir tasks` lists it
    task: String,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/complete", segment(&self.task));
        let body = json!({ "variables": self.variables.read()? });
        self.remote
            .call(Method::POST, &path, |request| self.actor.on(self.wait.on(request), body), views::instance)
            .await
    }
}
