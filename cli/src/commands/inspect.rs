//! The commands that show instances and their history.

use jiff::Timestamp;
use weir_client::InstanceId;
use weir_client::instances::{self, Comment, Filter, Instance, Visit};

use crate::flags::remote::{Limit, Remote};
use crate::flags::request::Wait;
use crate::flags::search::Criteria;
use crate::output::table::{Columns, cell, columns};
use crate::output::timeline::Timeline;
use crate::output::{progress, terminal, views};

/// The most that a timeline shows. An instance that loops may have millions.
const MOST_VISITS: usize = 20_000;

/// Search running and ended instances
#[derive(clap::Args)]
pub struct Instances {
    #[command(flatten)]
    criteria: Criteria,
    /// Only those that are active, suspended, completed or cancelled
    #[arg(long)]
    state: Option<String>,
    /// Only those that this instance called
    #[arg(long, value_name = "ID")]
    parent: Option<InstanceId>,
    #[command(flatten)]
    limit: Limit,
}

impl Instances {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let filter = Filter { state: self.state, parent_id: self.parent };
        let columns: Columns<Instance> =
            columns![id, key, version, business_key, state, started_at = "STARTED", active = "WAITS AT"];
        remote.list(instances::search(&self.criteria.into(), &filter), self.limit, columns).await
    }
}

/// Show an instance: its state, where it waits, its incidents, its variables and its timeline
#[derive(clap::Args)]
pub struct Show {
    /// The instance's id
    instance: InstanceId,
    #[command(flatten)]
    wait: Wait,
}

impl Show {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = self.wait.on(instances::get(&self.instance));
        if remote.json {
            return remote.show(call, views::instance).await;
        }
        let client = remote.client()?;
        let history = client.list(instances::history(&self.instance), MOST_VISITS);
        let reading = async { anyhow::Ok((client.send(call).await?, history.await?)) };
        let (instance, history) = progress::spin("Waiting for the instance", reading).await?;
        let incidents = instance.incidents.iter().map(|incident| incident.element_id.clone());
        let timeline = Timeline::new(history.items, incidents.collect(), Timestamp::now());
        terminal::print(format_args!("{}\n\n{timeline}", views::instance(&instance)))?;
        if history.next.is_some() {
            eprintln!("The timeline ends after {MOST_VISITS} visits; `weir history` lists them all.");
        }
        Ok(())
    }
}

/// List the elements that an instance has visited
#[derive(clap::Args)]
pub struct History {
    /// The instance's id
    instance: InstanceId,
    #[command(flatten)]
    limit: Limit,
}

impl History {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let columns: Columns<Visit> = &[
            ("ELEMENT", |it| cell(&it.element_id)),
            ("STATE", |it| cell(&it.state)),
            ("STARTED", |it| cell(&it.started_at)),
            ("ENDED", |it| cell(&it.ended_at)),
            ("NODE", |it| cell(&it.node)),
            ("USER", |it| cell(&it.user)),
            ("ROLLED BACK", |it| cell(&it.rolled_back)),
            ("MOVE", |it| cell(&it.moved.as_ref().map(|moved| &moved.r#type))),
            ("BY", |it| cell(&it.moved.as_ref().map(|moved| &moved.user))),
            ("WHY", |it| cell(&it.moved.as_ref().map(|moved| &moved.comment))),
        ];
        remote.list(instances::history(&self.instance), self.limit, columns).await
    }
}

/// Search the history of all instances for visits that have ended
#[derive(clap::Args)]
pub struct Visits {
    #[command(flatten)]
    criteria: Criteria,
    /// Only those of user tasks
    #[arg(long)]
    tasks: bool,
    #[command(flatten)]
    limit: Limit,
}

impl Visits {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let columns: Columns<Visit> =
            columns![instance_id = "INSTANCE", key, element_id = "ELEMENT", state, ended_at = "ENDED", user];
        remote.list(instances::search_history(&self.criteria.into(), self.tasks), self.limit, columns).await
    }
}

/// List what people have said about an instance and its tasks
#[derive(clap::Args)]
pub struct Comments {
    /// The instance's id
    instance: InstanceId,
    #[command(flatten)]
    limit: Limit,
}

impl Comments {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let columns: Columns<Comment> = columns![created_at = "TIME", user, task_id = "TASK", text];
        remote.list(instances::comments(&self.instance), self.limit, columns).await
    }
}
