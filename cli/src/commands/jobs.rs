//! The commands for jobs and incidents.

use weir_client::jobs::{self, Answered, BpmnError, Failure, Filter, Incident, Job};
use weir_client::{IncidentId, InstanceId, JobId};

use crate::flags::remote::{Limit, Remote};
use crate::flags::request::{Once, Wait};
use crate::flags::search::Criteria;
use crate::flags::variables::Variables;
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
    #[arg(long, value_parser = ["ready", "placed", "locked", "waiting", "pending"])]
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

/// Complete or fail a job that is pending
#[derive(clap::Args)]
pub struct Answer {
    /// The job's id, as `weir jobs` lists it
    job: JobId,
    #[command(flatten)]
    variables: Variables,
    /// The number of the attempt that is pending
    #[arg(long, value_name = "N")]
    attempt: u32,
    /// Throw a BPMN error with this code
    #[arg(long, value_name = "CODE", conflicts_with = "failure")]
    bpmn_error: Option<String>,
    /// Fail the attempt with this message
    #[arg(long, value_name = "MESSAGE")]
    failure: Option<String>,
    /// Raise an incident at once
    #[arg(long, requires = "failure")]
    no_retry: bool,
    #[command(flatten)]
    once: Once,
}

impl Answer {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let answer = jobs::Answer {
            attempt: self.attempt,
            variables: self.variables.read()?,
            bpmn_error: self.bpmn_error.map(|code| BpmnError { code }),
            failure: self.failure.map(|message| Failure { message, retry: !self.no_retry }),
        };
        let view =
            |Answered { id, attempt }: &Answered| format!("Answered attempt {attempt} of job {}", id.0);
        remote.show(self.once.on(jobs::answer(&self.job, &answer)), view).await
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
