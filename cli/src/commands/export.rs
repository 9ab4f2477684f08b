//! `weir export`.

use std::io::Write;

use reqwest::Method;

use crate::exit::Lacking;
use crate::flags::remote::Remote;
use crate::output::terminal::Closed;

/// Print the file that a process was deployed from, byte for byte
#[derive(clap::Args)]
pub struct Args {
    /// The id of the process
    key: String,
    /// The latest, if absent
    #[arg(long)]
    version: Option<i64>,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.remote.client()?;
        let versions = client.list("/definitions", &[("key", &self.key)], usize::MAX).await?.items;
        let wanted = versions.iter().rfind(|it| self.version.is_none_or(|version| it["version"] == version));
        let id = wanted.and_then(|it| it["id"].as_str()).ok_or(Lacking::Definition)?;
        let file = client.fetch(client.request(Method::GET, &format!("/definitions/{id}/xml"))).await?;
        Ok(std::io::stdout()
            .write_all(&file)
            .and_then(|()| std::io::stdout().flush())
            .map_err(|error| Closed(error.kind()))?)
    }
}
