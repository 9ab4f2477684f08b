//! `weir nodes`.

use reqwest::Method;

use crate::flags::remote::Remote;
use crate::output::views;

/// List the workers with their load
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        self.remote.call(Method::GET, "/nodes", |request| request, |list| views::nodes(&list["items"])).await
    }
}
