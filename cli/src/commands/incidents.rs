//! `weir incidents`.

use crate::flags::remote::{Limit, Remote};
use crate::flags::search::Criteria;

/// Search open incidents
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    criteria: Criteria,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let filters = self.criteria.with(["createdAfter", "createdBefore"], &[]);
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
