//! `weir drain`.

use reqwest::Method;

use crate::flags::remote::{Remote, segment};
use crate::output::views;

/// Give a worker no more jobs, and move those that it has not started
#[derive(clap::Args)]
pub struct Args {
    /// The worker's name
    node: String,
    /// Give it jobs again
    #[arg(long)]
    undo: bool,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/nodes/{}/{}", segment(&self.node), if self.undo { "resume" } else { "drain" });
        self.remote.call(Method::POST, &path, |request| request, views::node).await
    }
}
