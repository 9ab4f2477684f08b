//! Reading and changing jobs. A timer, or other work that has an incident, is found by its id as a job is.

use weir_engine::{Command, InstanceId, JobId};
use weir_store::idempotency::IdempotencyKey;
use weir_store::jobs::{JobFilter, JobRow};
use weir_store::paging::{Page, Paging};

use super::context::Context;
use super::error::{Result, UseCaseError};
use crate::repository::FoundWork;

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
