//! The commands that start, change and cancel instances.

use weir_client::{InstanceId, instances};

use crate::flags::remote::Remote;
use crate::flags::request::{Once, Wait};
use crate::flags::variables::Variables;
use crate::output::views;

/// Start an instance of a process
#[derive(clap::Args)]
pub struct Start {
    /// The process's id in its model
    key: String,
    #[command(flatten)]
    variables: Variables,
    /// Your own name for the instance, by which messages can find it
    #[arg(long, value_name = "KEY")]
    business_key: Option<String>,
    /// The version to start [default: the latest]
    #[arg(long, value_name = "N")]
    process_version: Option<u32>,
    /// Jobs of a higher priority are served first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// The person on whose behalf it starts
    #[arg(long)]
    user: Option<String>,
    #[command(flatten)]
    wait: Wait,
    #[command(flatten)]
    once: Once,
}

impl Start {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = instances::start(&instances::Start {
            key: self.key,
            version: self.process_version,
            business_key: self.business_key,
            variables: self.variables.read()?,
            priority: self.priority,
            user: self.user,
        });
        remote.show(self.once.on(self.wait.on(call)), views::instance).await
    }
}

/// Set variables of an instance, and leave its others
#[derive(clap::Args)]
pub struct Set {
    /// The instance's id
    instance: InstanceId,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    wait: Wait,
}

impl Set {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let variables = self.variables.read()?;
        anyhow::ensure!(!variables.is_empty(), "give at least one variable, as NAME=VALUE");
        let call = instances::set_variables(&self.instance, &variables);
        remote.show(self.wait.on(call), views::instance).await
    }
}

/// Hold an instance still, with its jobs, timers, messages and called instances
#[derive(clap::Args)]
pub struct Suspend {
    /// The instance's id
    instance: InstanceId,
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
}

impl Suspend {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        remote.show(instances::suspend(&self.instance, self.comment.as_deref()), views::instance).await
    }
}

/// Let a suspended instance go on
#[derive(clap::Args)]
pub struct Resume {
    /// The instance's id
    instance: InstanceId,
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    wait: Wait,
}

impl Resume {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = instances::resume(&self.instance, self.comment.as_deref());
        remote.show(self.wait.on(call), views::instance).await
    }
}

/// Cancel an instance with its jobs, timers, tasks and called instances
#[derive(clap::Args)]
pub struct Finish {
    /// The instance's id
    instance: InstanceId,
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Finish {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        remote.show(instances::finish(&self.instance, self.reason.as_deref()), views::instance).await
    }
}
