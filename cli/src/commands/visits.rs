//! `weir visits`.

use crate::flags::remote::{Limit, Remote};
use crate::flags::search::Criteria;

/// Search the history of all instances for visits that have ended
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    criteria: Criteria,
    /// Only those of user tasks
    #[arg(long)]
    tasks: bool,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let tasks = self.tasks.then(|| "true".into());
        let filters = self.criteria.with(["endedAfter", "endedBefore"], &[("tasks", &tasks)]);
        let columns = [
            ("INSTANCE", "/instanceId"),
            ("KEY", "/key"),
            ("ELEMENT", "/elementId"),
            ("STATE", "/state"),
            ("ENDED", "/endedAt"),
            ("USER", "/user"),
        ];
        self.remote.list("/history", &filters, self.limit, &columns).await
    }
}
