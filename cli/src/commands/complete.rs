//! `weir complete`.

use reqwest::Method;
use serde_json::json;

use crate::client::flags::{Once, Remote, Wait, segment};
use crate::client::variables::Variables;
use crate::client::views;

/// Complete a user task
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, as `weir tasks` lists it
    task: String,
    #[command(flatten)]
    variables: Variables,
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// The person who did the task
    #[arg(long)]
    user: Option<String>,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    once: Once,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/complete", segment(&self.task));
        let body = json!({ "variables": self.variables.read()?, "comment": self.comment, "user": self.user });
        let fill = |request| self.once.on(self.wait.on(request)).json(&body);
        self.remote.call(Method::POST, &path, fill, views::instance).await
    }
}
