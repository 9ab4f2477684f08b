//! Checks a command, hands it to the token that waits for it, and lets the instance move.

use bpmn_defs::expr::Scope;
use bpmn_defs::model::MAX_NAME_CHARS;

use crate::elements::{call_activity, catch_event, process, timer_event};
use crate::moves::{jump, rollback, withdraw};
use crate::people::{handover, open, signers};
use crate::run::Run;
use crate::state::{Lineage, TokenId, Wait, page_of};
use crate::text::abridge;
use crate::types::{Command, CommandError, JobOutcome, LoadError, MoveKind, Rejection, Status, Verdict};

/// The id of the job, timer, task or other wait that a command names.
fn target(command: &Command) -> Option<i64> {
    match command {
        Command::FinishJob { job, .. } | Command::AnswerJob { job, .. } | Command::ReportJob { job, .. } => {
            Some(job.0)
        }
        Command::FireTimer { timer } => Some(timer.0),
        Command::RetryIncident { incident } => Some(incident.0),
        Command::Trigger { subscription, .. } | Command::Deliver { subscription, .. } => Some(subscription.0),
        Command::Called { call, .. } => Some(call.0),
        other => other.task().map(|task| task.0),
    }
}

impl Run<'_> {
    pub fn apply_all(&mut self, commands: &[&Command]) -> Result<Vec<Verdict>, LoadError> {
        self.state.load_pages(commands.iter().filter_map(|command| target(command)).map(page_of))?;
        if !self.state.head.code.unqueued_pages.is_empty() {
            self.queue_scripts_of_format_2()?;
        }
        let mut verdicts = Vec::with_capacity(commands.len());
        for command in commands {
            let user = command.actor().and_then(|by| by.user.as_deref());
            (self.user, self.lineage) = (user.map(|user| abridge(user, MAX_NAME_CHARS)), Lineage::default());
            self.earlier_work = self.state.head.agenda.stack.len();
            verdicts.push(match self.apply(command) {
                Ok(()) => Ok(self.work()?),
                Err(CommandError::Rejected(rejection)) => Err(rejection),
                Err(CommandError::Load(error)) => return Err(error),
            });
        }
        Ok(verdicts)
    }

    fn apply(&mut self, command: &Command) -> Result<(), CommandError> {
        if self.state.head.status != Status::Active {
            return Err(Rejection::Ended.into());
        }
        match command {
            Command::Suspend => self.suspend()?,
            Command::Resume => self.unsuspend()?,
            Command::Interrupt => {
                self.terminate(vec![TokenId::ROOT])?;
                // Its caller has moved on, and will never resume it.
                if self.state.head.suspended {
                    self.unsuspend()?;
                }
            }
            Command::Finish { by } => {
                self.note_reason(vec![TokenId::ROOT], MoveKind::Finish, by)?;
                process::cancel(self)?;
            }
            Command::Cancel => process::cancel(self)?,
            Command::SetVariables { variables } => {
                self.admit(variables)?;
                self.set_admitted(TokenId::ROOT, variables);
                self.mark_corrected(TokenId::ROOT, variables.keys());
            }
            Command::EditVariables { variables, removed } => {
                self.admit(variables)?;
                self.set_admitted(TokenId::ROOT, variables);
                removed.iter().for_each(|name| self.remove_variable(TokenId::ROOT, Scope::Local, name));
                self.mark_corrected(TokenId::ROOT, variables.keys().chain(removed));
            }
            // An attempt that becomes pending moves nothing, and its answer may come during the suspension.
            Command::FinishJob { job, attempt, outcome, run }
                if !self.state.head.suspended || matches!(outcome, JobOutcome::AnswersLater { .. }) =>
            {
                let id = self.waiter("job", job.0, |wait| matches!(wait, Wait::Job(_)))?;
                if self.state.tokens[id].job.as_ref().is_none_or(|job| job.attempt != *attempt) {
                    return Err(Rejection::NotOpen(format!("attempt {attempt} of job {job} is over")).into());
                }
                self.resume_event(id);
                self.finish_job(id, outcome, run)?;
            }
            Command::AnswerJob { job, attempt, outcome: outcome @ JobOutcome::AnswersLater { .. } } => {
                let id = self.admit_answer(*job, *attempt, outcome)?;
                self.reserve_answer(id)?;
                self.take_answer(id, outcome)?;
            }
            Command::FinishJob { .. } => self.defer(command)?,
            _ if self.state.head.suspended => self.defer(command)?,
            Command::AnswerJob { job, attempt, outcome } => {
                let id = self.admit_answer(*job, *attempt, outcome)?;
                self.take_answer(id, outcome)?;
            }
            Command::ReportJob { job, report } => self.take_report(*job, report)?,
            Command::SetRetries { work, retries } => self.set_retries(*work, *retries)?,
            Command::SetPriority { job, priority } => self.set_priority(*job, *priority)?,
            Command::FireTimer { timer } if self.state.head.agenda.timer == Some(*timer) => {
                self.clear_yield_timer();
            }
            Command::FireTimer { timer } => {
                let id = self.waiter("timer", timer.0, |wait| {
                    matches!(wait, Wait::Timer { .. } | Wait::Backoff { .. } | Wait::Answer { .. })
                })?;
                if matches!(self.state.tokens[id].wait, Some(Wait::Answer { .. })) {
                    return Ok(self.give_up_on_answer(id)?);
                }
                match self.end_wait(id) {
                    Some(Wait::Timer { due, cycle, .. }) => timer_event::fire(self, id, due, cycle)?,
                    _ => {
                        self.resume_failed_event(id);
                        self.offer_job(id)
                    }
                }
            }
            Command::CompleteTask { task, variables, by } => open::complete(self, *task, variables, by)?,
            Command::Next { at, variables, by } => open::next(self, at, variables, by)?,
            Command::ActOnTask { task, action, variables, by } => {
                handover::act(self, *task, action, variables, by)?
            }
            Command::AddSigner { at, signer, .. } => signers::add(self, at, signer)?,
            Command::RemoveSigner { at, signer, by } => signers::remove(self, at, signer, by)?,
            Command::Rollback { from, steps, compensate, by } => {
                rollback::roll_back(self, from, *steps, *compensate, by)?
            }
            Command::Withdraw { element_id, compensate, by } => {
                withdraw::withdraw(self, element_id.as_deref(), *compensate, by)?
            }
            Command::Jump { from, to, variables, by } => jump::jump(self, from, to, variables, by)?,
            Command::RetryIncident { incident } => {
                let id = self.waiter("incident", incident.0, |wait| matches!(wait, Wait::Incident { .. }))?;
                self.retry(id)?;
            }
            Command::Trigger { subscription, variables } => {
                let id = self.waiter("subscription", subscription.0, Wait::is_subscription)?;
                self.admit(variables)?;
                catch_event::occur(self, id, variables)?;
            }
            Command::Deliver { subscription, message } => {
                let id = self.waiter("subscription", subscription.0, Wait::is_subscription)?;
                catch_event::deliver(self, id, message)?;
            }
            Command::Called { call, event } => {
                let id = self.waiter("call", call.0, |wait| matches!(wait, Wait::Call(_)))?;
                call_activity::apply_event(self, id, event)?;
            }
        }
        Ok(())
    }

    fn unsuspend(&mut self) -> Result<(), LoadError> {
        let deferred = self.take_deferred()?;
        self.tell_called(&Command::Resume)?;
        self.state.head.suspended = false;
        let verdicts = self.apply_all(&deferred.iter().collect::<Vec<_>>())?;
        for (command, verdict) in deferred.into_iter().zip(verdicts) {
            match (command, verdict) {
                (_, Ok(())) => {}
                (
                    Command::ReportJob { job, .. } | Command::AnswerJob { job, .. },
                    Err(Rejection::Invalid(message)),
                ) => self.fail_report(job, &message)?,
                (
                    command @ (Command::Trigger { subscription, .. } | Command::Deliver { subscription, .. }),
                    Err(Rejection::Invalid(_)),
                ) => self.send_again(subscription, command)?,
                (command, Err(_)) => self.returned.extend(command.into_message()),
            }
        }
        Ok(())
    }
}
