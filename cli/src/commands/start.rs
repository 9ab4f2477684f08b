//! `weir start`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Once, Remote, Wait};
use crate::flags::variables::Variables;
use crate::output::views;

/// Start an instance of a process
#[derive(clap::Args)]
pub struct Args {
    /// The process's id in its model
    key: String,
    #[command(flatten)]
    variables: Variables,
    /// Your own name for the instance, by which messages can find it
    #[arg(long, value_name = "KEY")]
    business_key: Option<String>,
    /// The version to start [default: the latest]
    #[arg(long, value_name = "N")]
    process_version: Option<u32>,
    /// Jobs of a higher priority are served first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// The person on whose behalf it starts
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
        let body = json!({
            "key": self.key,
            "version": self.process_version,
            "businessKey": self.business_key,
            "variables": self.variables.read()?,
            "priority": self.priority,
            "user": self.user,
        });
        let fill = |request| self.once.on(self.wait.on(request)).json(&body);
        self.remote.call(Method::POST, "/instances", fill, views::instance).await
    }
}
