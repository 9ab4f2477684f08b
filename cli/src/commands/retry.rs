//! `weir retry`.

use reqwest::Method;

use crate::flags::remote::{Remote, Wait, segment};
use crate::output::views;

/// Close an incident and try again what failed
#[derive(clap::Args)]
pub struct Args {
    /// The incident's id, as `weir incidents` lists it
    incident: String,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/incidents/{}/retry", segment(&self.incident));
        self.remote.call(Method::POST, &path, |request| self.wait.on(request), views::instance).await
    }
}
