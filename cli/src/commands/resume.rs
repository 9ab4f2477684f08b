//! `weir resume`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Remote, Wait, segment};
use crate::output::views;

/// Let a suspended instance go on
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/resume", segment(&self.instance));
        let body = json!({ "comment": self.comment });
        self.remote
            .call(Method::POST, &path, |request| self.wait.on(request).json(&body), views::instance)
            .await
    }
}
