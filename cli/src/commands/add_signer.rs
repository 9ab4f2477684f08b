//! `weir add-signer`.

use crate::flags::verbs::Signer;

/// Add a signer to a running multi-instance task
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: Signer,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.request.send("add-signer").await
    }
}
