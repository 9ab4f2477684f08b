//! Jobs: their priorities, their attempts and their results.

use std::sync::Arc;
use std::time::Duration;

use bpmn_defs::expr::Change;
use bpmn_defs::model::{DEFAULT_JOB_PRIORITY, JobPolicy, Setting};
use bpmn_defs::time::RetryCycle;
use bpmn_defs::{ElementIndex, Json, Variables};

use super::attempts::{job_policy, retry_cycle};
use super::{Progress, Run, Stop, element_id};
use crate::elements::raise;
use crate::limits::{MAX_CHECKPOINT_BYTES, MAX_MESSAGE_CHARS};
use crate::state::{
    Answer, Flag, InlineOrPart, JobExtras, JobState, Micros, Role, Stage, Token, TokenId, Wait,
};
use crate::text::abridge;
use crate::types::{
    Checkpoint, JobId, JobOutcome, JobRun, LoadError, Raised, Retry, SCRIPT_JOB_TYPE, Sent, TimerId,
};

/// A thousand years, so that a due time stays one that can be stored.
const LONGEST_PAUSE: Duration = Duration::from_hours(1000 * 365 * 24);

pub(crate) struct JobRequest {
    pub job_type: Arc<str>,
    pub is_code: bool,
    pub answer: Answer,
    pub extras: JobExtras,
}

impl<'a> Run<'a> {
    pub(super) fn policy(&self, id: TokenId) -> Option<(ElementIndex, &'a JobPolicy)> {
        job_policy(self.process, &self.state.tokens[id])
    }

    pub(super) fn open_job(&mut self, id: TokenId, request: JobRequest) {
        let JobRequest { job_type, is_code, answer, extras } = request;
        if is_code && self.is_exclusive(id) {
            self.pin_moment(id)
        } else {
            self.unpin_moment(id)
        }
        if self.state.tokens[id].job.as_ref().is_some_and(|job| job.job_type != job_type) {
            self.order_cleanup(id);
        }
        let mut retried = self.state.tokens[id].job.take();
        if let Some(extras) = retried.as_mut().and_then(|job| job.extras.take()) {
            extras.release(&mut self.state.parts);
        }
        let mut job = match retried.filter(|job| job.job_type == job_type) {
            Some(job) => JobState { failures: 0, retries: None, locked_until: None, ..*job },
            None => JobState { id: JobId(self.new_id(id)), job_type, ..JobState::default() },
        };
        let policy = self.policy(id);
        job.priority = match policy {
            Some((_, JobPolicy { priority: Some(Setting::Fixed(priority)), .. })) => *priority,
            _ => DEFAULT_JOB_PRIORITY,
        };
        job.extras =
            (extras != JobExtras::default()).then(|| InlineOrPart::new(extras, &mut self.state.parts));
        (job.ready, job.answer) = (self.now(), answer);
        self.state.tokens[id].job = Some(Box::new(job));
        let is_computed = |policy: &JobPolicy| {
            matches!(policy.priority, Some(Setting::Computed(_)))
                || matches!(policy.retries, Some(Setting::Computed(_)))
        };
        match policy
            .filter(|(_, policy)| is_computed(policy) && self.state.tokens[id].role != Role::JobPolicy)
        {
            Some((element, _)) => {
                self.wait(id, Wait::JobPolicy);
                self.spawn(Token::new(id, element, Role::JobPolicy, Stage::ComputeJobPolicy));
            }
            None => self.offer_job(id),
        }
    }

    /// Computes a job's priority and retry cycle. It has a token of its own, because these expressions may
    /// call beans while the evaluation that needs the job is still under way.
    pub(super) fn compute_job_policy(&mut self, id: TokenId) -> Progress {
        let Some((_, policy)) = self.policy(id) else { unreachable!("a job is ranked by its element") };
        let (priority, retries) = self.evaluate(id, |it| {
            // As in Camunda 7, the default stands in for what needs a variable that is not set.
            let priority = policy.priority.as_ref();
            let priority =
                priority.map(|priority| it.unless_unset(|it| it.integer("the job's priority", priority)));
            let priority = priority.transpose()?.flatten().unwrap_or(DEFAULT_JOB_PRIORITY);
            let Some(Setting::Computed(retries)) = &policy.retries else { return Ok((priority, None)) };
            let retries = it.unless_unset(|it| it.text(Some(retries)))?.flatten();
            retries.as_deref().map(RetryCycle::parse).transpose()?;
            Ok((priority, retries))
        })?;
        let owner = self.state.tokens.parent(id);
        self.remove(id)?;
        self.end_wait(owner);
        let job = self.job(owner);
        (job.priority, job.retries) = (priority, retries);
        self.offer_job(owner);
        Ok(())
    }

    /// Makes the next attempt ready for a worker.
    pub fn offer_job(&mut self, id: TokenId) {
        // A script that format 2 stored has no moment yet.
        let is_script = &*self.job(id).job_type == SCRIPT_JOB_TYPE;
        if is_script && self.is_exclusive(id) && !self.state.tokens[id].flags.has(Flag::Exclusive) {
            self.pin_moment(id);
        }
        if self.state.tokens[id].flags.has(Flag::Exclusive) {
            self.offer_exclusive_job(id)
        } else {
            self.begin_attempt(id)
        }
    }

    pub(super) fn begin_attempt(&mut self, id: TokenId) {
        let now = self.now();
        let job = self.job(id);
        (job.attempt, job.ready) = (job.attempt + 1, now);
        let wait = Wait::Job(job.id);
        self.wait(id, wait);
    }

    pub(super) fn job(&mut self, id: TokenId) -> &mut JobState {
        self.state.tokens[id].job.as_mut().expect("a token keeps its job until an attempt succeeds")
    }

    pub fn finish_job(&mut self, id: TokenId, outcome: &JobOutcome, run: &JobRun) -> Result<(), LoadError> {
        self.end_wait(id);
        let (ready, head) = (self.job(id).ready, &mut self.state.head);
        head.clock.handler_ran(ready, run.handler_time, head.open.jobs > 0);
        let token = &mut self.state.tokens[id];
        if let Some(visit) =
            token.visit.as_mut().filter(|visit| visit.node.is_none() || token.stage == Stage::Execute)
        {
            visit.node = Some(run.node.clone());
        }
        self.apply_outcome(id, outcome)
    }

    pub(super) fn apply_outcome(&mut self, id: TokenId, outcome: &JobOutcome) -> Result<(), LoadError> {
        if let JobOutcome::Completed { variables, .. } | JobOutcome::BpmnError { variables, .. } = outcome
            && let Err(message) = self.check_variables(variables)
        {
            self.raise_incident(id, &message);
            return Ok(());
        }
        let ruled = self.apply_error_rules(id, outcome)?;
        // Keep the checkpoint of a failed attempt, even if a rule turns the failure into a BPMN error.
        let is_open = |outcome| {
            matches!(
                outcome,
                &JobOutcome::Failed { .. } | &JobOutcome::Pending { .. } | &JobOutcome::AnswersLater { .. }
            )
        };
        if !is_open(outcome) && !ruled.as_ref().is_some_and(is_open) {
            self.job(id).checkpoint = None;
        }
        match ruled.as_ref().unwrap_or(outcome) {
            JobOutcome::Completed { variables, result } => self.answer(id, variables, result.clone())?,
            JobOutcome::Scripted { changes, result } => {
                if self.apply_script(id, changes)? {
                    self.answer(id, &Variables::new(), Some(result.clone()))?;
                }
            }
            JobOutcome::ScriptThrew { changes, code, message } => {
                let error = Raised::error(code, message);
                if !raise::is_caught(self, id, &error) || self.apply_script(id, changes)? {
                    self.throw(id, &error, &Variables::new())?;
                }
            }
            JobOutcome::BpmnError { code, message, variables } => {
                self.throw(id, &Raised::error(code, message), variables)?
            }
            JobOutcome::Failed { message, retry } => self.fail(id, message, *retry),
            JobOutcome::Pending { pause, checkpoint } => self.postpone(id, *pause, checkpoint),
            JobOutcome::AnswersLater { time_limit } => self.await_answer(id, *time_limit),
        }
        Ok(())
    }

    /// Returns false if a change has raised an incident.
    fn apply_script(&mut self, id: TokenId, changes: &[Change]) -> Result<bool, LoadError> {
        match changes.iter().try_for_each(|change| self.apply_change(id, change.clone())) {
            Err(Stop::Load(error)) => Err(error),
            Err(Stop::Incident(message)) => {
                self.raise_incident(id, &message);
                Ok(false)
            }
            _ => Ok(true),
        }
    }

    fn throw(&mut self, id: TokenId, error: &Raised, variables: &Variables) -> Result<(), LoadError> {
        if !raise::raise(self, id, error, variables)? {
            self.raise_incident(id, &raise::uncaught(error));
        }
        Ok(())
    }

    fn answer(&mut self, id: TokenId, variables: &Variables, result: Option<Json>) -> Result<(), LoadError> {
        let answer = self.job(id).answer;
        let memo = self.state.tokens[id].memo.take().map(|memo| memo.take(&mut self.state.parts));
        let mut memo = memo.transpose()?.unwrap_or_default();
        let result = result.unwrap_or_else(Json::null);
        match answer {
            Answer::Value => memo.values.push(result),
            Answer::Bean => memo.replay.answer(result),
            Answer::Connector => memo.values.push(Json::from_value(variables).unwrap_or(result)),
        }
        memo.answered = true;
        self.forget_work(id);
        self.state.tokens[id].memo = Some(InlineOrPart::Here(Box::new(memo)));
        self.schedule(id);
        if answer != Answer::Connector {
            self.set_admitted(id, variables);
        }
        Ok(())
    }

    fn fail(&mut self, id: TokenId, message: &str, retry: Retry) {
        let cycle = retry_cycle(self.process, &self.state.tokens[id]);
        let job = self.job(id);
        (job.failures, job.locked_until) = (job.failures + 1, None);
        let granted = job.granted_attempts().map(|attempts| attempts - 1);
        let delay = match granted {
            Some(left) => (left > 0).then(|| cycle.pause(job.failures)),
            None => cycle.delay(job.failures),
        };
        let delay = match retry {
            Retry::Never => None,
            Retry::ByPolicy => delay,
            Retry::NotBefore(least) => delay.map(|delay| delay.max(least)),
            Retry::After(delay) => Some(delay),
        };
        let failure = job.failure.get_or_insert_default();
        failure.message = Some(abridge(message, MAX_MESSAGE_CHARS));
        failure.retries = granted.filter(|_| delay.is_some());
        match delay {
            Some(delay) => self.offer_job_after(id, delay),
            None => self.raise_incident(id, message),
        }
    }

    fn postpone(&mut self, id: TokenId, pause: Duration, checkpoint: &Checkpoint) {
        if checkpoint.state.as_str().len() > MAX_CHECKPOINT_BYTES {
            return self
                .raise_incident(id, &format!("a checkpoint takes up to {MAX_CHECKPOINT_BYTES} bytes"));
        }
        let job = self.job(id);
        (job.failures, job.checkpoint) = (0, Some(checkpoint.clone()));
        job.failure = None;
        self.offer_job_after(id, pause);
    }

    fn offer_job_after(&mut self, id: TokenId, pause: Duration) {
        self.release_for_retry(id);
        if pause.is_zero() {
            self.resume_failed_event(id);
            return self.offer_job(id);
        }
        let (timer, due) = (TimerId(self.new_id(id)), self.end_of_pause(pause));
        self.wait(id, Wait::Backoff { id: timer, due });
    }

    pub(super) fn end_of_pause(&self, pause: Duration) -> Micros {
        Micros(self.now().0 + pause.min(LONGEST_PAUSE).as_micros() as i64)
    }

    /// Asks for the cleanup of an unfinished job that is about to be dropped, if its checkpoint names one.
    pub(super) fn order_cleanup(&mut self, id: TokenId) {
        let token = &mut self.state.tokens[id];
        if let Some(Checkpoint { state, cleanup: Some(job_type) }) =
            token.job.as_mut().and_then(|job| job.checkpoint.take())
        {
            self.sent.push(Sent::Cleanup {
                job_type,
                element_id: element_id(self.process, token),
                checkpoint: state,
            });
        }
    }
}
