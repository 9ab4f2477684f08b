//! `weir instances`.

use crate::client::flags::{Limit, Remote};

/// List running and ended instances, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those of this process
    #[arg(long)]
    key: Option<String>,
    /// Only those that are active, suspended, completed or cancelled
    #[arg(long)]
    state: Option<String>,
    /// Only those with this business key
    #[arg(long, value_name = "KEY")]
    business_key: Option<String>,
    /// Only those that this instance called
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let filters = [
            ("key", &self.key),
            ("state", &self.state),
            ("businessKey", &self.business_key),
            ("parentId", &self.parent),
        ];
        let columns = [
            ("ID", "/id"),
            ("KEY", "/key"),
            ("VERSION", "/version"),
            ("BUSINESS KEY", "/businessKey"),
            ("STATE", "/state"),
            ("STARTED", "/startedAt"),
            ("WAITS AT", "/active"),
        ];
        self.remote.list("/instances", &filters, self.limit, &columns).await
    }
}
