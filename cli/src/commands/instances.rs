//! `weir instances`.

use crate::flags::remote::{Limit, Remote};
use crate::flags::search::Criteria;

/// Search running and ended instances
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    criteria: Criteria,
    /// Only those that are active, suspended, completed or cancelled
    #[arg(long)]
    state: Option<String>,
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
        let own = [("state", &self.state), ("parentId", &self.parent)];
        let filters = self.criteria.with(["startedAfter", "startedBefore"], &own);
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
