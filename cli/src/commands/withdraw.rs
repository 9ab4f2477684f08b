//! `weir withdraw`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Actor, Remote, Wait, segment};
use crate::output::views;

/// Take back an approval while nobody has acted on the next task
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    /// The completed task, if not the user's latest
    #[arg(long, value_name = "ID")]
    element: Option<String>,
    /// Run the compensation handlers of what is rolled back
    #[arg(long)]
    compensate: bool,
    /// Only show what would be cancelled and opened
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/withdraw", segment(&self.instance));
        let body = json!({
            "elementId": self.element,
            "compensate": self.compensate,
            "dryRun": self.dry_run,
        });
        self.remote
            .call(Method::POST, &path, |request| self.actor.on(self.wait.on(request), body), views::moved)
            .await
    }
}
