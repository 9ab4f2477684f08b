//! `weir tasks`.

use crate::client::flags::{Limit, Remote};

/// List open user tasks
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
    /// Only those assigned to this person
    #[arg(long, value_name = "USER")]
    assignee: Option<String>,
    /// Only those offered to this person
    #[arg(long, value_name = "USER")]
    candidate_user: Option<String>,
    /// Only those offered to this group
    #[arg(long, value_name = "GROUP")]
    candidate_group: Option<String>,
    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let filters = [
            ("instanceId", &self.instance),
            ("key", &self.key),
            ("elementId", &self.element),
            ("assignee", &self.assignee),
            ("candidateUser", &self.candidate_user),
            ("candidateGroup", &self.candidate_group),
        ];
        let columns = [
            ("ID", "/id"),
            ("KEY", "/key"),
            ("ELEMENT", "/elementId"),
            ("NAME", "/name"),
            ("ASSIGNEE", "/assignee"),
            ("GROUPS", "/candidateGroups"),
            ("DUE", "/dueAt"),
        ];
        self.remote.list("/tasks", &filters, self.limit, &columns).await
    }
}
