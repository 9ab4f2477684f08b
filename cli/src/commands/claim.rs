//! `weir claim`.

use crate::flags::verbs::Claim;

/// Become the assignee of a task
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Claim,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.request.send("claim").await
    }
}
