//! `weir next`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Actor, Pick, Remote, Wait, segment};
use crate::flags::variables::Variables;
use crate::output::views;

/// Complete an instance's open user task or receive task
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/next", segment(&self.instance));
        let body = json!({
            "elementId": self.pick.element,
            "taskId": self.pick.task,
            "variables": self.variables.read()?,
        });
        self.remote
            .call(Method::POST, &path, |request| self.actor.on(self.wait.on(request), body), views::instance)
            .await
    }
}
