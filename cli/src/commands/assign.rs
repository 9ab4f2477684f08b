//! `weir assign`.

use crate::flags::verbs::Handover;

/// Give a task to somebody
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Handover,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.request.send("assign").await
    }
}
