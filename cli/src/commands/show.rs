//! `weir show`.

use reqwest::Method;

use crate::client::flags::{Remote, Wait, segment};
use crate::client::views;

/// Show an instance: its state, where it waits, its incidents and its variables
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}", segment(&self.instance));
        self.remote.call(Method::GET, &path, |request| self.wait.on(request), views::instance).await
    }
}
