//! Reading and changing jobs. A timer, or other work that has an incident, is found by its id as a job is.

use std::time::{Duration, Instant};

use weir_engine::{Command, InstanceId, JobId, JobOutcome, Rejection, Work};
use weir_store::idempotency::IdempotencyKey;
use weir_store::jobs::{JobFilter, JobRow};
use weir_store::paging::{Page, Paging};

use super::context::Context;
use super::error::{Result, UseCaseError};
use crate::Refusal;
use crate::repository::FoundWork;

/// How long a late answer waits for the node to store that the attempt is pending.
const EARLY_ANSWER_PATIENCE: Duration = Duration::from_secs(5);

/// A job is numbered within its instance.
pub type JobRef = (InstanceId, JobId);

impl Context {
    pub async fn list_jobs(&self, filter: &JobFilter, paging: Paging) -> Result<Page<JobRow>> {
        let mut page = self.repository.list_jobs(&self.caller.tenant, filter, paging).await?;
        // An error may quote the variables of an instance that a worker can't read.
        if self.caller.is_limited_to_own_locks() {
            let works = page.items.iter_mut().filter_map(|job| job.work.as_mut());
            works.for_each(|work| (work.failure, work.incident) = (None, None));
        }
        Ok(page)
    }

    pub async fn job(&self, (instance, job): JobRef) -> Result<FoundWork> {
        let found = self.repository.find_work(&self.caller.tenant, instance, job.0).await?;
        found.ok_or(UseCaseError::UnknownJob(instance, job))
    }

    /// Ends an attempt whose handler has answered that it is pending.
    pub async fn answer_job(
        &self,
        (instance, job): JobRef,
        attempt: u32,
        outcome: JobOutcome,
        key: Option<IdempotencyKey>,
    ) -> Result<()> {
        let (command, began) = (Command::AnswerJob { job, attempt, outcome }, Instant::now());
        let mut was_pending = false;
        loop {
            let result = self.submit_command(instance, command.clone(), key.clone()).await;
            if was_pending
                || !matches!(result, Err(UseCaseError::Refused(Refusal::Rejected(Rejection::NotOpen(_)))))
            {
                return result;
            }
            let work = self
                .repository
                .find_work(&self.caller.tenant, instance, job.0)
                .await?
                .map(|found| found.work);
            match work
                .filter(|work| work.attempt == attempt && work.due_at.is_none() && work.incident.is_none())
            {
                None => return result,
                // It has become pending since the command was refused.
                Some(Work { pending_until: Some(_), .. }) => was_pending = true,
                Some(_) if began.elapsed() > EARLY_ANSWER_PATIENCE => {
                    return Err(UseCaseError::NotPendingYet);
                }
                Some(_) => tokio::time::sleep(began.elapsed().min(EARLY_ANSWER_PATIENCE / 20)).await,
            }
        }
    }

    pub async fn set_job_retries(
        &self,
        (instance, job): JobRef,
        retries: u32,
        key: Option<IdempotencyKey>,
    ) -> Result<()> {
        self.submit_command(instance, Command::SetRetries { work: job.0, retries }, key).await
    }

    pub async fn set_job_priority(
        &self,
        (instance, job): JobRef,
        priority: i32,
        key: Option<IdempotencyKey>,
    ) -> Result<()> {
        self.submit_command(instance, Command::SetPriority { job, priority }, key).await
    }
}
