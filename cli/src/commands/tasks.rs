//! The commands for user tasks.

use weir_client::instances::Instance;
use weir_client::tasks::{self, Filter, Task};
use weir_client::{Call, InstanceId, TaskId};

use crate::flags::remote::{Limit, Remote};
use crate::flags::request::{Actor, Place, Wait};
use crate::flags::search::Criteria;
use crate::flags::variables::{Variables, value};
use crate::output::table::{Columns, Table, columns};
use crate::output::views;

/// Search open user tasks
#[derive(clap::Args)]
pub struct List {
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
}

impl List {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let Self { groups, due_before, assignee, candidate_user, candidate_group, .. } = self;
        let filter = Filter { groups, due_before, assignee, candidate_user, candidate_group };
        let columns: Columns<Task> = columns![
            id,
            key,
            element_id = "ELEMENT",
            name,
            assignee,
            candidate_groups = "GROUPS",
            due_at = "DUE"
        ];
        remote.list(tasks::search(&self.criteria.into(), &filter), self.limit, columns).await
    }
}

/// Complete a user task
#[derive(clap::Args)]
pub struct Complete {
    /// The task's id, as `weir tasks` lists it
    task: TaskId,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,
}

impl Complete {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = tasks::complete(&self.task, &self.variables.read()?);
        remote.show(self.actor.on(self.wait.on(call)), views::instance).await
    }
}

#[derive(clap::Args)]
pub struct Claim {
    /// The task's id, as `weir tasks` lists it
    task: TaskId,
    #[command(flatten)]
    actor: Actor,
}

impl Claim {
    pub async fn run(self, remote: Remote, verb: fn(&TaskId) -> Call<Task>) -> anyhow::Result<()> {
        remote.show(self.actor.on(verb(&self.task)), view).await
    }
}

#[derive(clap::Args)]
pub struct Handover {
    /// The task's id, as `weir tasks` lists it
    task: TaskId,
    /// Who gets it
    assignee: String,
    #[command(flatten)]
    actor: Actor,
}

impl Handover {
    pub async fn run(self, remote: Remote, verb: fn(&TaskId, &str) -> Call<Task>) -> anyhow::Result<()> {
        remote.show(self.actor.on(verb(&self.task, &self.assignee)), view).await
    }
}

/// Hand a delegated task back to its owner
#[derive(clap::Args)]
pub struct Resolve {
    /// The task's id, as `weir tasks` lists it
    task: TaskId,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    actor: Actor,
}

impl Resolve {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = tasks::resolve(&self.task, &self.variables.read()?);
        remote.show(self.actor.on(call), view).await
    }
}

/// Comment on an open task
#[derive(clap::Args)]
pub struct Comment {
    /// The task's id, as `weir tasks` lists it
    task: TaskId,
    text: String,
    /// The person to act for
    #[arg(long)]
    user: Option<String>,
}

impl Comment {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        remote.show(tasks::comment(&self.task, self.user.as_deref(), &self.text), view).await
    }
}

type SignerRoute = fn(&InstanceId, &weir_client::moves::Place, &serde_json::Value) -> Call<Instance>;

#[derive(clap::Args)]
pub struct Signer {
    /// The instance's id
    instance: InstanceId,
    /// An item of the loop's collection: JSON if it reads as JSON, and text otherwise
    signer: String,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    actor: Actor,
}

impl Signer {
    pub async fn run(self, remote: Remote, verb: SignerRoute) -> anyhow::Result<()> {
        let call = verb(&self.instance, &self.place.into(), &value(&self.signer));
        remote.show(self.actor.on(call), views::instance).await
    }
}

fn view(task: &Task) -> Table {
    let columns: Columns<Task> = columns![id, element_id = "ELEMENT", assignee, owner, delegation];
    Table::of([task], columns)
}
