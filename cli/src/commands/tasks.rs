//! `weir tasks`.

use crate::flags::remote::{Limit, Remote};
use crate::flags::search::Criteria;

/// Search open user tasks
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    criteria: Criteria,
    /// The groups of --person, separated by commas
    #[arg(long, requires = "person")]
    groups: Option<String>,
    /// Only those that are due before this date or time
    #[arg(long, value_name = "TIME")]
    due_before: Option<String>,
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
        let own = [
            ("groups", &self.groups),
            ("dueBefore", &self.due_before),
            ("assignee", &self.assignee),
            ("candidateUser", &self.candidate_user),
            ("candidateGroup", &self.candidate_group),
        ];
        let filters = self.criteria.with(["createdAfter", "createdBefore"], &own);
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
