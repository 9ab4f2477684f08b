//! `weir jobs`.

use crate::flags::remote::{Limit, Remote};

/// List the jobs that wait for a worker or for their next attempt, or are on a worker
#[derive(clap::Args)]
pub struct Args {
    /// Only those of this instance
    #[arg(long, value_name = "ID")]
    instance: Option<String>,
    /// Only those of this job type
    #[arg(long)]
    r#type: Option<String>,
    /// Only those in this state
    #[arg(long, value_parser = ["ready", "placed", "locked", "waiting"])]
    state: Option<String>,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let filters = [("instanceId", &self.instance), ("type", &self.r#type), ("state", &self.state)];
        let columns = [
            ("ID", "/id"),
            ("TYPE", "/type"),
            ("STATE", "/state"),
            ("WORKER", "/worker"),
            ("ATTEMPT", "/attempt"),
            ("LEFT", "/attemptsLeft"),
            ("READY", "/readyAt"),
            ("ERROR", "/error"),
        ];
        self.remote.list("/jobs", &filters, self.limit, &columns).await
    }
}
