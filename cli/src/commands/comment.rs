//! `weir comment`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Remote, segment};
use crate::output::views;

/// Comment on an open task
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, as `weir tasks` lists it
    task: String,
    text: String,
    /// The person to act for
    #[arg(long)]
    user: Option<String>,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/tasks/{}/comment", segment(&self.task));
        let body = json!({ "comment": self.text, "user": self.user });
        self.remote.call(Method::POST, &path, |request| request.json(&body), views::task).await
    }
}
