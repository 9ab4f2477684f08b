//! What an external worker does with a job: report on it, or change its lock. A worker's token must not
//! reach the jobs that nodes serve.

use std::time::Duration;

use jiff::Timestamp;
use weir_engine::{Ending, Report};
use weir_store::jobs::{Claim, Relock};

use super::context::Context;
use super::error::{Result, UseCaseError};
use super::jobs::JobRef;
use crate::Refusal;
use crate::commit::Request;
use crate::repository::FoundWork;

impl Context {
    /// A test for the jobs that an external worker has, has had, or could fetch.
    pub async fn external_task_test(&self) -> Result<impl Fn(&FoundWork) -> bool + use<>> {
        let served = self.store.served_types().await?;
        Ok(move |FoundWork { work, lock, .. }: &FoundWork| {
            work.job_type.as_ref().is_some_and(|job_type| lock.is_some() || !served.is_for_nodes(job_type))
        })
    }

    pub async fn external_task(&self, (instance, job): JobRef) -> Result<FoundWork> {
        let found = self.repository.find_work(&self.caller.tenant, instance, job.0).await?;
        found.filter(self.external_task_test().await?).ok_or(UseCaseError::UnknownExternalTask(instance, job))
    }

    /// External workers have no metrics port and no log of Weir's, so their attempts are recorded here.
    pub async fn report_external_task(&self, (instance, job): JobRef, report: Report) -> Result<()> {
        let worker = report.worker.clone();
        let failure = match &report.ending {
            Ending::Failed { failure, .. } => Some(failure.message.clone().unwrap_or_default()),
            _ => None,
        };
        match self.submit(Request::report_job(self.caller.tenant.clone(), instance, job, report)).await {
            Err(UseCaseError::Refused(Refusal::Stale | Refusal::UnknownInstance(_))) => {
                return self.explain_missing_lock((instance, job), &worker).await;
            }
            reply => reply?,
        };
        let outcome = if failure.is_some() { "failed" } else { "completed" };
        metrics::counter!("weir_external_attempts_total", "outcome" => outcome).increment(1);
        if let Some(cause) = failure {
            let job = format_args!("{instance}-{}", job.0);
            tracing::warn!(%instance, %job, worker = &*worker, cause, "an external task failed");
        }
        Ok(())
    }

    /// Takes or extends a lock.
    pub async fn lock_external_task(
        &self,
        (instance, job): JobRef,
        worker: &str,
        duration: Duration,
        how: Relock,
    ) -> Result<()> {
        if how == Relock::Take {
            // Once a node serves the job's type, only a lock that still holds can be renewed.
            let mut task = self.external_task((instance, job)).await?;
            if task.lock.take_if(|lock| lock.until <= Timestamp::now()).is_some()
                && !self.external_task_test().await?(&task)
            {
                return Err(UseCaseError::UnknownExternalTask(instance, job));
            }
        }
        let claim = Claim { instance, job, worker, user: &self.caller.user, duration };
        match self.store.relock(&self.caller.tenant, claim, how).await? {
            true => Ok(()),
            false => self.explain_missing_lock((instance, job), worker).await,
        }
    }

    pub async fn unlock_external_task(&self, (instance, job): JobRef) -> Result<()> {
        self.external_task((instance, job)).await?;
        self.hub.announce(self.store.unlock(instance, job).await?);
        Ok(())
    }

    /// Always fails, with the reason why the task is not this worker's.
    async fn explain_missing_lock(&self, id: JobRef, worker: &str) -> Result<()> {
        let task = self.external_task(id).await?;
        let cause = match task.lock {
            Some(lock) if lock.worker == worker => "its lock has expired".to_owned(),
            Some(lock) => format!("it is locked by worker '{}'", lock.worker),
            None if task.work.incident.is_some() => "it has no retries left".to_owned(),
            None if task.work.is_suspended => "its instance is suspended".to_owned(),
            None => "it is not locked, or a node has it".to_owned(),
        };
        Err(UseCaseError::NotLocked { instance: id.0, job: id.1, worker: worker.into(), cause })
    }
}
