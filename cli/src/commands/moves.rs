//! The commands that move an instance: on, back, or to any element.

use weir_client::InstanceId;
use weir_client::instances::Instance;
use weir_client::moves::{self, JumpTarget, RollbackTarget};

use crate::flags::remote::Remote;
use crate::flags::request::{Actor, Place, Wait};
use crate::flags::variables::Variables;
use crate::output::table::{Columns, Table, cell, columns};
use crate::output::views;

/// Complete an instance's open user task or receive task
#[derive(clap::Args)]
pub struct Next {
    /// The instance's id
    instance: InstanceId,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,
}

impl Next {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = moves::next(&self.instance, &self.place.into(), &self.variables.read()?);
        remote.show(self.actor.on(self.wait.on(call)), views::instance).await
    }
}

#[derive(clap::Args)]
struct Undo {
    /// Run the compensation handlers of what is rolled back
    #[arg(long)]
    compensate: bool,
    /// Only show what would be cancelled and opened
    #[arg(long)]
    dry_run: bool,
}

impl From<Undo> for moves::Undo {
    fn from(Undo { compensate, dry_run }: Undo) -> Self {
        Self { compensate, dry_run }
    }
}

/// Go back over the user tasks that an instance has visited
#[derive(clap::Args)]
pub struct Rollback {
    /// The instance's id
    instance: InstanceId,
    /// How many user tasks to go back
    #[arg(long, value_name = "N", default_value = "1")]
    steps: u32,
    #[command(flatten)]
    undo: Undo,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,
}

impl Rollback {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = moves::rollback(&self.instance, &self.place.into(), self.steps, &self.undo.into());
        remote.show(self.actor.on(self.wait.on(call)), moved).await
    }
}

/// Take back an approval while nobody has acted on the next task
#[derive(clap::Args)]
pub struct Withdraw {
    /// The instance's id
    instance: InstanceId,
    /// The completed task, if not the user's latest
    #[arg(long, value_name = "ID")]
    element: Option<String>,
    #[command(flatten)]
    undo: Undo,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,
}

impl Withdraw {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = moves::withdraw(&self.instance, self.element.as_deref(), &self.undo.into());
        remote.show(self.actor.on(self.wait.on(call)), moved).await
    }
}

/// Move an instance to any activity or gateway
#[derive(clap::Args)]
pub struct Jump {
    /// The instance's id
    instance: InstanceId,
    /// The id of the activity or gateway
    to: String,
    #[command(flatten)]
    variables: Variables,
    /// Only show what would be cancelled and opened
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    actor: Actor,
    #[command(flatten)]
    wait: Wait,
}

impl Jump {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call =
            moves::jump(&self.instance, &self.place.into(), &self.to, &self.variables.read()?, self.dry_run);
        remote.show(self.actor.on(self.wait.on(call)), moved).await
    }
}

/// The instance after a move, or what a dry run says of the move.
fn moved(instance: &Instance) -> Table {
    let Some(dry_run) = &instance.dry_run else { return views::instance(instance) };
    let mut table = Table::new(["Would cancel", &cell(&dry_run.cancels)]);
    table.row(["Would open", &cell(&dry_run.opens)]);
    table
}

/// List where an instance can be rolled back to, and where it can jump
#[derive(clap::Args)]
pub struct Targets {
    /// The instance's id
    instance: InstanceId,
    #[command(flatten)]
    place: Place,
}

impl Targets {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let rollback: Columns<RollbackTarget> =
            columns![from = "ROLL BACK FROM", task_id = "TASK", steps, opens, cancels];
        let jump: Columns<JumpTarget> = columns![from = "JUMP FROM", task_id = "TASK", to, cancels];
        let view = |targets: &moves::Targets| {
            format!("{}\n\n{}", Table::of(&targets.rollback, rollback), Table::of(&targets.jump, jump))
        };
        remote.show(moves::targets(&self.instance, &self.place.into()), view).await
    }
}
