//! `weir jump`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Actor, Pick, Remote, Wait, segment};
use crate::flags::variables::Variables;
use crate::output::views;

/// Move an instance to any activity or gateway
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    /// The id of the activity or gateway
    to: String,
    #[command(flatten)]
    variables: Variables,
    /// Only show what would be cancelled and opened
    #[arg(long)]
    dry_run: bool,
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
        let path = format!("/instances/{}/jump", segment(&self.instance));
        let body = json!({
            "to": self.to,
            "from": self.pick.element,
            "taskId": self.pick.task,
            "variables": self.variables.read()?,
            "dryRun": self.dry_run,
        });
        self.remote
            .call(Method::POST, &path, |request| self.actor.on(self.wait.on(request), body), views::moved)
            .await
    }
}
