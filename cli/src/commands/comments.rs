//! `weir comments`.

use crate::flags::remote::{Limit, Remote, segment};

/// List what people have said about an instance and its tasks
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
        let columns = [("TIME", "/createdAt"), ("USER", "/user"), ("TASK", "/taskId"), ("TEXT", "/text")];
        let path = format!("/instances/{}/comments", segment(&self.instance));
        self.remote.list(&path, &[], self.limit, &columns).await
    }
}
