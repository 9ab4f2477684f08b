//! Why a use case failed.

use weir_engine::{InstanceId, JobId, Rejection};
use weir_store::StoreError;
use weir_store::idempotency::KeyReused;
use weir_store::messages::Receiver;

use super::caller::Role;
use crate::Overloaded;
use crate::{CommitError, Refusal};

pub(super) type Result<T, E = UseCaseError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum UseCaseError {
    /// The commit or the engine refused the request, and nothing changed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Overloaded(#[from] Overloaded),
    #[error(transparent)]
    Panicked(#[from] tokio::task::JoinError),
    #[error("the database did not answer in time and may still commit")]
    CommitUnanswered,
    /// The request's content can't be used.
    #[error("{0}")]
    Invalid(String),
    #[error("user: only a producer or an admin may name another user, and your role is {0}")]
    CannotActForOthers(Role),

    #[error("{}", summary(.0))]
    InvalidModel(Vec<ModelFault>),
    #[error("a start event of process {key:?} can't be set up: {reason}")]
    InvalidStartEvent { key: String, reason: String },

    #[error("no open task has this id")]
    UnknownTask,
    #[error("job {0}-{number} does not exist", number = .1.0)]
    UnknownJob(InstanceId, JobId),
    #[error("the attempt is still running, and its handler has not answered `pending`; repeat the request")]
    NotPendingYet,
    #[error("external task {0}-{number} does not exist", number = .1.0)]
    UnknownExternalTask(InstanceId, JobId),
    #[error("the execution {0} has ended, or never existed")]
    UnknownExecution(String),
    #[error("external task {instance}-{} is not held by worker '{worker}': {cause}", .job.0)]
    NotLocked { instance: InstanceId, job: JobId, worker: String, cause: String },
    #[error("a worker reaches variables only where its token's user holds the lock of an external task")]
    LockRequired,

    #[error("nothing waits for this {name:?} message")]
    NoReceiver { name: String },
    #[error("several receivers wait for this {name:?} message")]
    AmbiguousMessage { name: String, receivers: Vec<Receiver> },
    #[error("more than {0} executions wait for this message; narrow it, or send a signal")]
    TooManyReceivers(usize),
    #[error("held messages are still on their way to the receivers; repeat the request")]
    HeldMessagesPending,
    #[error("the message reached {reached} of {all} receivers")]
    PartlyDelivered { reached: usize, all: usize, cause: Box<Self> },
    #[error(
        "{count} of the signal's receivers did not take it, and any others did; \
         instance {instance} has an incident for it: {cause}"
    )]
    SignalRejected { count: i64, instance: InstanceId, cause: String },
}

/// An error or a warning in one file of a deployment.
#[derive(Debug)]
pub struct ModelFault {
    pub file: Option<String>,
    pub fault: bpmn_defs::Fault,
}

fn summary(faults: &[ModelFault]) -> String {
    let [ModelFault { file, fault }, others @ ..] = faults else { return String::new() };
    let file = file.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
    let more = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
    format!("{file}line {}: {}{more}", fault.line, fault.message)
}

impl From<Rejection> for UseCaseError {
    fn from(rejection: Rejection) -> Self {
        Refusal::Rejected(rejection).into()
    }
}

impl From<KeyReused> for UseCaseError {
    fn from(_: KeyReused) -> Self {
        Refusal::KeyReused.into()
    }
}

impl From<CommitError> for UseCaseError {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Refused(refusal) => refusal.into(),
            CommitError::Store(error) => error.into(),
            CommitError::Overloaded(overloaded) => overloaded.into(),
            CommitError::Unanswered => Self::CommitUnanswered,
        }
    }
}
