//! What the commit path takes, and what it answers.

use std::time::Duration;

use bpmn_defs::ElementIndex;
use weir_engine::{Command, InstanceId, JobId, JobOutcome, JobRun, Report, Start, Variables};
use weir_protocol::{DefinitionId, SignalId, Tenant};
use weir_store::commit::{Comment, Fence};
use weir_store::definitions::DefinitionRef;
use weir_store::idempotency::{IdempotencyKey, Replay};
use weir_store::jobs::LeasedJob;
use weir_store::messages::Address;
use weir_store::relay::OrderingKey;

use super::{KeepOffer, KeptJob};
use crate::repository::Instance;
use crate::{CommitError, Refusal};

/// An action, with whatever makes sure that it happens only once.
#[derive(Debug)]
pub struct Request {
    pub(crate) action: Action,
    pub(crate) fence: Fence,
    pub(crate) comment: Option<Box<Comment>>,
    /// If it fails, the later requests with this key are not committed.
    pub(crate) ordering: Option<OrderingKey>,
    pub(crate) offer: Option<KeepOffer>,
}

#[derive(Debug)]
pub enum Action {
    /// Starts all of them or none.
    Start(Vec<NewInstance>),
    /// With a tenant, another tenant's instance counts as unknown.
    Command {
        instance: InstanceId,
        tenant: Option<Tenant>,
        command: Command,
    },
    Signal {
        tenant: Tenant,
        name: String,
        variables: Variables,
    },
    HoldMessage {
        address: Address,
        variables: Variables,
        ttl: Duration,
    },
}

#[derive(Clone, Debug)]
pub struct NewInstance {
    pub definition: DefinitionRef,
    pub start: Start,
}

impl NewInstance {
    /// An instance that begins at one of its definition's start events.
    pub fn at(definition: DefinitionId, event: ElementIndex, start: Start) -> Self {
        Self { definition: DefinitionRef::Id(definition), start: Start { at: Some(event), ..start } }
    }
}

impl Request {
    /// A request that is repeated with the same key is answered without being applied again.
    pub fn new(action: Action, key: Option<IdempotencyKey>) -> Self {
        Self::fenced(action, key.map_or(Fence::None, Fence::Key))
    }

    pub fn with_comment(self, person: &str, content: Option<String>) -> Self {
        Self { comment: content.map(|content| Box::new(Comment { person: person.into(), content })), ..self }
    }

    /// The command counts only while this user holds the lock of one of its instance's jobs.
    pub fn while_locked_by(self, user: String, worker: Option<String>) -> Self {
        Self { fence: Fence::Lock { user, worker }, ..self }
    }

    pub(crate) fn fenced(action: Action, fence: Fence) -> Self {
        Self { action, fence, comment: None, ordering: None, offer: None }
    }

    /// A job's result, which counts only while the job is still on that node under that lease.
    pub fn finish_job(job: LeasedJob, attempt: u32, outcome: JobOutcome, run: JobRun) -> Self {
        let command = Command::FinishJob { job: job.job, attempt, outcome, run };
        Self::command(job.instance, command, Fence::Lease(job, attempt))
    }

    /// For a job's result. The reply has the job that the node has kept, if it has.
    pub fn with_offer(self, offer: Option<KeepOffer>) -> Self {
        Self { offer, ..self }
    }

    /// An external worker's result, which counts only while that worker is the last to have locked the job.
    pub fn report_job(tenant: Tenant, instance: InstanceId, job: JobId, report: Report) -> Self {
        let fence = Fence::Report { job, worker: report.worker.to_string() };
        let command = Command::ReportJob { job, report: Box::new(report) };
        Self::fenced(Action::Command { instance, tenant: Some(tenant), command }, fence)
    }

    pub(crate) fn command(instance: InstanceId, command: Command, fence: Fence) -> Self {
        Self::fenced(Action::Command { instance, tenant: None, command }, fence)
    }

    pub(crate) fn instance(&self) -> Option<InstanceId> {
        match self.action {
            Action::Command { instance, .. } => Some(instance),
            _ => None,
        }
    }

    /// How much of a batch it takes up: one per instance, and more for large variables.
    pub fn weight(&self) -> usize {
        const BYTES_PER_UNIT: usize = 4 << 10;
        let instances = if let Action::Start(starts) = &self.action { starts.len().max(1) } else { 1 };
        instances + self.variable_bytes() / BYTES_PER_UNIT
    }

    /// Whether storing it may take longer than a whole commit of small requests. A signal writes a row
    /// for each of its receivers.
    pub fn is_bulky(&self) -> bool {
        matches!(self.action, Action::Signal { .. }) || self.variable_bytes() > 256 << 10
    }

    fn variable_bytes(&self) -> usize {
        let of = |variables: &Variables| variables.values().map(|value| value.as_str().len()).sum();
        match &self.action {
            Action::Start(starts) => starts.iter().map(|new| of(&new.start.variables)).sum(),
            Action::Signal { variables, .. } | Action::HoldMessage { variables, .. } => of(variables),
            Action::Command { command, .. } => command.variables().map_or(0, of),
        }
    }
}

pub type Reply = Result<Accepted, CommitError>;

/// The request is committed.
#[derive(Debug, Default)]
pub struct Accepted {
    /// The instances that it started or changed.
    pub instances: Vec<InstanceId>,
    /// A lone new instance as it was committed, which saves reading it back.
    pub started: Option<Box<Instance>>,
    /// The signal that it sent.
    pub signal: Option<SignalId>,
    pub kept: Option<KeptJob>,
}

impl Accepted {
    pub(crate) fn of(instances: Vec<InstanceId>) -> Self {
        Self { instances, ..Self::default() }
    }

    /// The answer to a request that repeats one which started or changed instances.
    pub fn again(replay: Replay) -> Reply {
        Ok(Self::of(replay.map_err(|_| Refusal::KeyReused)?.into_iter().map(InstanceId).collect()))
    }
}
