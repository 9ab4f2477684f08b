//! `weir jobs`.

use crate::client::flags::{Limit, Remote};

/// List the jobs that wait for a worker or are on one
#[derive(clap::Args)]
pub struct Args {
    /// Only those of this instance
    #[arg(long, value_name = "ID")]
    instance: Option<String>,
    /// Only those of this job type
    #[arg(long)]
    r#type: Option<String>,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let filters = [("instanceId", &self.instance), ("type", &self.r#type)];
        let columns = [
            ("ID", "/id"),
            ("TYPE", "/type"),
            ("STATE", "/state"),
            ("WORKER", "/worker"),
            ("ATTEMPT", "/attempt"),
            ("READY", "/readyAt"),
        ];
        self.remote.list("/jobs", &filters, self.limit, &columns).await
    }
}
