//! `weir unclaim`.

use crate::flags::verbs::Claim;

/// Give a task back to its candidates
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Claim,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.request.send("unclaim").await
    }
}
