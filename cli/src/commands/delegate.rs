//! `weir delegate`.

use crate::flags::verbs::Handover;

/// Lend a task to somebody, who resolves it to hand it back
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Handover,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.request.send("delegate").await
    }
}
