//! The commands for jobs and incidents.

use weir_client::jobs::{self, Filter, Incident, Job};
use weir_client::{IncidentId, InstanceId};

use crate::flags::remote::{Limit, Remote};
use crate::flags::request::Wait;
use crate::flags::search::Criteria;
use crate::output::table::{Columns, columns};
use crate::output::views;

/// List the jobs that wait for a worker or for their next attempt, or are on a worker
#[derive(clap::Args)]
pub struct List {
    /// Only those of this instance
    #[arg(long, value_name = "ID")]
    instance: Option<InstanceId>,
    /// Only those of this job type
    #[arg(long)]
    r#type: Option<String>,
    /// Only those in this state
    #[arg(long, value_parser = ["ready", "placed", "locked", "waiting"])]
    state: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

impl List {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let filter = Filter { instance_id: self.instance, r#type: self.r#type, state: self.state };
        let columns: Columns<Job> = columns![
            id,
            r#type = "TYPE",
            state,
            worker,
            attempt,
            attempts_left = "LEFT",
            ready_at = "READY",
            error
        ];
        remote.list(jobs::list(&filter), self.limit, columns).await
    }
}

/// Search open incidents
#[derive(clap::Args)]
pub struct Incidents {
    #[command(flatten)]
    criteria: Criteria,
    #[command(flatten)]
    limit: Limit,
}

impl Incidents {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let columns: Columns<Incident> =
            columns![id, key, element_id = "ELEMENT", created_at = "RAISED", message];
        remote.list(jobs::incidents(&self.criteria.into()), self.limit, columns).await
    }
}

/// Close an incident and try again what failed
#[derive(clap::Args)]
pub struct Retry {
    /// The incident's id, as `weir incidents` lists it
    incident: IncidentId,
    #[command(flatten)]
    wait: Wait,
}

impl Retry {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        remote.show(self.wait.on(jobs::retry(&self.incident)), views::instance).await
    }
}
