//! Takes in external workers' reports, and operators' changes to their jobs.

use std::time::Duration;

use bpmn_defs::Variables;

use super::Run;
use crate::state::{Answer, Flag, TokenId, Wait};
use crate::types::{
    CommandError, Ending, Failure, JobId, JobOutcome, JobRun, LoadError, Pause, Rejection, Report, Retry,
};

const UNEXPLAINED: &str = "the external task has no retries left";

impl Run<'_> {
    /// The token that waits for the job, if the report's variables may be set.
    pub(super) fn admit_report(&mut self, job: JobId, report: &Report) -> Result<TokenId, CommandError> {
        let id = self.waiter("job", job.0, |wait| matches!(wait, Wait::Job(_)))?;
        self.admit(&report.variables)?;
        self.check_variables_in(id, &report.locals).map_err(Rejection::Invalid)?;
        Ok(id)
    }

    /// Raises an incident for a report or a late answer that was deferred during a suspension and is rejected now.
    pub fn fail_report(&mut self, job: JobId, message: &str) -> Result<(), LoadError> {
        if let Some(id) = self.state.token_of_work(job.0)? {
            self.end_wait(id);
            self.raise_incident(id, message);
        }
        Ok(())
    }

    pub fn take_report(&mut self, job: JobId, report: &Report) -> Result<(), CommandError> {
        let id = self.admit_report(job, report)?;
        self.resume_event(id);
        let outcome = self.outcome_of(id, report);
        self.finish_job(id, &outcome, &JobRun { node: report.worker.clone(), handler_time: Duration::ZERO })?;
        // As in Camunda 7, error rules have seen the count from before this failure.
        if let Ending::Failed { failure, pause } = &report.ending
            && self.state.tokens.get(id).is_some_and(|token| token.job.is_some())
        {
            let known = self.failure(id);
            (known.message, known.retries) = (failure.message.clone(), failure.retries);
            if matches!(self.state.tokens[id].wait, Some(Wait::Job(_) | Wait::Incident { .. })) {
                self.job(id).locked_until = Some(self.end_of_pause(*pause));
                self.pauses.push(Pause { job, worker: report.worker.clone(), duration: *pause });
            }
        }
        Ok(())
    }

    fn outcome_of(&mut self, id: TokenId, Report { variables, locals, ending, .. }: &Report) -> JobOutcome {
        // The variables are set before the locals, which would otherwise catch those of the same name.
        let is_passed_on =
            matches!(ending, Ending::BpmnError { .. }) || self.job(id).answer == Answer::Connector;
        let passed_on = if is_passed_on { variables.clone() } else { Variables::new() };
        if !is_passed_on {
            self.set_admitted(id, variables);
        }
        self.set_admitted_in(id, locals);
        match ending {
            Ending::Completed => JobOutcome::Completed { variables: passed_on, result: None },
            Ending::BpmnError { code, message } => {
                JobOutcome::BpmnError { code: code.clone(), message: message.clone(), variables: passed_on }
            }
            Ending::Failed { failure: Failure { message, details, retries }, pause } => {
                let known = self.failure(id);
                known.details = details.clone().or(known.details.take());
                // The store delays the job's row, except for an exclusive job, which would hold the lock
                // meanwhile.
                let is_exclusive = self.state.tokens[id].flags.has(Flag::Exclusive);
                let pause = if is_exclusive { *pause } else { Duration::ZERO };
                let retry = if *retries > Some(0) { Retry::After(pause) } else { Retry::Never };
                JobOutcome::Failed { message: message.as_deref().unwrap_or(UNEXPLAINED).to_owned(), retry }
            }
        }
    }

    /// Setting 0 retries raises an incident, and any other number resolves one.
    pub fn set_retries(&mut self, work: i64, retries: u32) -> Result<(), CommandError> {
        let id = self.state.token_of_work(work)?.ok_or_else(|| not_open(work))?;
        let token = &self.state.tokens[id];
        match (&token.wait, retries) {
            (Some(Wait::Incident { .. }), 1..) => self.retry(id)?,
            (Some(Wait::Job(_) | Wait::Answer { .. } | Wait::Backoff { .. }), 0) => {
                self.end_wait(id);
                let message = self.failure(id).message.clone();
                self.raise_incident(id, message.as_deref().unwrap_or(UNEXPLAINED));
            }
            (Some(Wait::Incident { .. } | Wait::Job(_) | Wait::Answer { .. } | Wait::Backoff { .. }), _) => {}
            _ => return Err(Rejection::Invalid("only a job or an incident has retries".into()).into()),
        }
        if self.state.tokens[id].job.is_some() {
            self.failure(id).retries = Some(retries);
        }
        Ok(())
    }

    /// The caller moves the job's row in its queue.
    pub fn set_priority(&mut self, job: JobId, priority: i32) -> Result<(), CommandError> {
        let id = self.state.token_of_work(job.0)?.filter(|&id| self.state.tokens[id].job.is_some());
        let own = priority.saturating_sub(self.state.head.priority);
        self.job(id.ok_or_else(|| not_open(job.0))?).priority = own;
        Ok(())
    }

    fn failure(&mut self, id: TokenId) -> &mut Failure {
        self.job(id).failure.get_or_insert_default()
    }
}

fn not_open(job: i64) -> Rejection {
    Rejection::NotOpen(format!("job {job} is not open"))
}
