//! `weir finish`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Remote, segment};
use crate::output::views;

/// Cancel an instance with its jobs, timers, tasks and called instances
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/finish", segment(&self.instance));
        let body = json!({ "reason": self.reason });
        self.remote.call(Method::POST, &path, |request| request.json(&body), views::instance).await
    }
}
