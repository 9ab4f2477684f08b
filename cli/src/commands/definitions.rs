//! `weir definitions`.

use crate::flags::remote::{Limit, Remote};
use crate::output::views;

/// List the deployed versions of processes
#[derive(clap::Args)]
pub struct Args {
    /// Only those of this process
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.remote.list("/definitions", &[("key", &self.key)], self.limit, &views::DEFINITION_COLUMNS).await
    }
}
