//! Attempts whose handlers give their answers later, through the API.
//!
//! Such an attempt is still under way. So it keeps the lock on code if it has it, but it needs no node.

use std::time::Duration;

use super::Run;
use crate::state::{TokenId, Wait};
use crate::types::{CommandError, JobId, JobOutcome, LoadError, Rejection, Retry, TimerId};

impl Run<'_> {
    pub(super) fn await_answer(&mut self, id: TokenId, time_limit: Duration) {
        let (job, timer, due) = (self.job(id).id, TimerId(self.new_id(id)), self.end_of_pause(time_limit));
        if self.has_code_lock() {
            self.pass_lock_to(job);
        }
        self.wait(id, Wait::Answer { job, id: timer, due, is_reserved: false });
    }

    /// The token whose attempt waits for this answer.
    pub fn admit_answer(
        &mut self,
        job: JobId,
        attempt: u32,
        outcome: &JobOutcome,
    ) -> Result<TokenId, CommandError> {
        let found = self.state.token_of_work(job.0)?;
        let is_pending = |id: &TokenId| {
            let token = &self.state.tokens[*id];
            matches!(token.wait, Some(Wait::Answer { job: waiting, .. }) if waiting == job)
                && token.job.as_ref().is_some_and(|job| job.attempt == attempt)
        };
        let not_pending = || Rejection::NotOpen(format!("attempt {attempt} of job {job} is not pending"));
        let id = found.filter(is_pending).ok_or_else(not_pending)?;
        if let JobOutcome::Completed { variables, .. } | JobOutcome::BpmnError { variables, .. } = outcome {
            self.check_variables(variables).map_err(Rejection::Invalid)?;
        }
        Ok(id)
    }

    /// During a suspension only the first answer, or the end of the time limit, is kept for later.
    pub fn reserve_answer(&mut self, id: TokenId) -> Result<(), Rejection> {
        match &mut self.state.tokens[id].wait {
            Some(Wait::Answer { is_reserved: true, .. }) => {
                Err(Rejection::NotOpen("the attempt has had its answer, or its time is up".into()))
            }
            Some(Wait::Answer { is_reserved, .. }) => {
                *is_reserved = true;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn take_answer(&mut self, id: TokenId, outcome: &JobOutcome) -> Result<(), LoadError> {
        self.resume_event(id);
        self.end_wait(id);
        self.apply_outcome(id, outcome)
    }

    pub fn give_up_on_answer(&mut self, id: TokenId) -> Result<(), LoadError> {
        let message = "the job was pending, and no answer came within its time limit".into();
        self.take_answer(id, &JobOutcome::Failed { message, retry: Retry::ByPolicy })
    }
}
