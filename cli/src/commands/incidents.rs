//! `weir incidents`.

use crate::client::flags::{Limit, Remote};

/// List open incidents
#[derive(clap::Args)]
pub struct Args {
    /// Only those of this instance
    #[arg(long, value_name = "ID")]
    instance: Option<String>,
    /// Only those of this process
    #[arg(long)]
    key: Option<String>,
    /// Only those at this element
    #[arg(long, value_name = "ID")]
    element: Option<String>,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let filters = [("instanceId", &self.instance), ("key", &self.key), ("elementId", &self.element)];
        let columns = [
            ("ID", "/id"),
            ("KEY", "/key"),
            ("ELEMENT", "/elementId"),
            ("RAISED", "/createdAt"),
            ("MESSAGE", "/message"),
        ];
        self.remote.list("/incidents", &filters, self.limit, &columns).await
    }
}
