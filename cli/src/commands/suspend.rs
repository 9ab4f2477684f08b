//! `weir suspend`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Remote, segment};
use crate::output::views;

/// Hold an instance still, with its jobs, timers, messages and called instances
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/suspend", segment(&self.instance));
        let body = json!({ "comment": self.comment });
        self.remote.call(Method::POST, &path, |request| request.json(&body), views::instance).await
    }
}
