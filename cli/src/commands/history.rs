//! `weir history`.

use crate::flags::remote::{Limit, Remote, segment};

/// List the elements that an instance has visited
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let columns = [
            ("ELEMENT", "/elementId"),
            ("STATE", "/state"),
            ("STARTED", "/startedAt"),
            ("ENDED", "/endedAt"),
            ("NODE", "/node"),
            ("USER", "/user"),
            ("ROLLED BACK", "/rolledBack"),
            ("MOVE", "/move/type"),
            ("BY", "/move/user"),
            ("WHY", "/move/comment"),
        ];
        self.remote
            .list(&format!("/instances/{}/history", segment(&self.instance)), &[], self.limit, &columns)
            .await
    }
}
