//! Suspending an instance. What reaches it meanwhile is stored, and applied in order when it resumes.

use super::Run;
use crate::elements::armed_event;
use crate::state::{Flag, TokenId, Wait, encode};
use crate::types::{Command, CommandError, InstanceId, Job, LoadError, Rejection, Sent, SubscriptionId};

impl Run<'_> {
    pub fn suspend(&mut self) -> Result<(), LoadError> {
        self.state.head.suspended = true;
        self.tell_called(&Command::Suspend)
    }

    /// Sends a deferred event again whose variables have become invalid during the suspension. Its
    /// subscription is reopened, so that whoever delivers the event gets the rejection.
    pub fn send_again(&mut self, subscription: SubscriptionId, command: Command) -> Result<(), LoadError> {
        if let Some(id) = self.state.waiter(subscription.0)?.map(|(id, _)| id) {
            self.state.tokens[id].flags.set(Flag::Reserved, false);
            self.end_wait(id).into_iter().for_each(|wait| self.wait(id, wait));
            self.sent.push(Sent::To { instance: InstanceId(self.state.head.id), command });
        }
        Ok(())
    }

    /// Ends a suspension without applying the deferred commands.
    pub fn abandon_deferred(&mut self) -> Result<(), LoadError> {
        let deferred = self.take_deferred()?;
        self.returned.extend(deferred.into_iter().filter_map(Command::into_message));
        self.state.head.suspended = false;
        Ok(())
    }

    pub fn take_deferred(&mut self) -> Result<Vec<Command>, LoadError> {
        std::mem::take(&mut self.state.head.deferred).into_vec(&mut self.state.parts)
    }

    pub fn tell_called(&mut self, command: &Command) -> Result<(), LoadError> {
        self.state.load_all()?;
        self.sent.extend(self.state.tokens.iter().filter_map(|(_, token)| match token.wait {
            Some(Wait::Call(call)) => Some(Sent::ToCalled { call, command: command.clone() }),
            _ => None,
        }));
        Ok(())
    }

    /// Keeps a command for later, and removes the row that would send it again.
    pub fn defer(&mut self, command: &Command) -> Result<(), CommandError> {
        match command {
            Command::FinishJob { job, .. } => self.rows.jobs.remove(*job),
            Command::ReportJob { job, report } => {
                self.admit_report(*job, report)?;
                self.rows.jobs.remove(*job);
            }
            Command::AnswerJob { job, attempt, outcome } => {
                let id = self.admit_answer(*job, *attempt, outcome)?;
                self.reserve_answer(id)?;
            }
            Command::FireTimer { timer } => {
                if let Some((id, _)) = self.state.waiter(timer.0)? {
                    let _ = self.reserve_answer(id);
                }
                self.rows.timers.remove(*timer);
            }
            Command::Trigger { subscription, .. } | Command::Deliver { subscription, .. } => {
                let id = self.waiter("subscription", subscription.0, Wait::is_subscription)?;
                command.variables().map_or(Ok(()), |variables| self.admit(variables))?;
                if !self.element(id).is_some_and(armed_event::is_repeatable) {
                    self.reserve(id)?;
                    self.rows.subscriptions.remove(*subscription);
                }
            }
            Command::Called { .. } => {}
            _ => return Err(Rejection::Suspended.into()),
        }
        self.state.head.deferred.push(command.clone(), encode(command).len(), &mut self.state.parts);
        Ok(())
    }

    fn reserve(&mut self, id: TokenId) -> Result<(), Rejection> {
        match self.state.tokens[id].flags.set(Flag::Reserved, true) {
            true => Err(Rejection::NotOpen("the event has occurred already".to_owned())),
            false => Ok(()),
        }
    }

    /// The jobs for workers: none while the instance is suspended, and all once it has resumed.
    pub(super) fn offered(&self, opened: Vec<Job>) -> Vec<Job> {
        match (self.state.head.suspended, self.was_suspended) {
            (true, _) => Vec::new(),
            (false, true) => self.state.tokens.iter().filter_map(|(id, _)| self.job_row(id)).collect(),
            (false, false) => opened,
        }
    }
}
