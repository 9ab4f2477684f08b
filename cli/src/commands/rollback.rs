//! `weir rollback`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Actor, Pick, Remote, Wait, segment};
use crate::output::views;

/// Go back over the user tasks that an instance has visited
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    /// How many user tasks to go back
    #[arg(long, value_name = "N", default_value = "1")]
    steps: u32,
    /// Run the compensation handlers of what is rolled back
    #[arg(long)]
    compensate: bool,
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
        let path = format!("/instances/{}/rollback", segment(&self.instance));
        let body = json!({
            "steps": self.steps,
            "elementId": self.pick.element,
            "taskId": self.pick.task,
            "compensate": self.compensate,
            "dryRun": self.dry_run,
        });
        self.remote
            .call(Method::POST, &path, |request| self.actor.on(self.wait.on(request), body), views::moved)
            .await
    }
}
