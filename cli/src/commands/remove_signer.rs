//! `weir remove-signer`.

use crate::flags::verbs::Signer;

/// Remove a signer who has not signed yet
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Signer,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.request.send("remove-signer").await
    }
}
